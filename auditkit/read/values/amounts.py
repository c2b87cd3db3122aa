"""Amounts written as text: 1,234.50, 1.234,50 €, (12.50), 12.50-, 12.50 CR."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.lexicon import CURRENCY_CODES, CURRENCY_SIGN, currency_name
from auditkit.read.values.text import clean, each_distinct, matches

CURRENCY = (
    rf"{CURRENCY_SIGN}|euros?|{CURRENCY_CODES}|kr\.?|S?Fr\.|Rs\.?|\bR |zł|Kč|"
    r"руб\.?|грн\.?|лв\.?|人民币"
)
# Beside digits these also make codes, such as RM101, so they count only on a formatted amount.
SHORT_CURRENCY = r"RM|Rp\.?|R|S/\.?|KSh|TL|lei|(?-i:Ft)"
UNIT = r"%|kg|km|kWh|lbs?|gal|h|hrs?|hours?|days?|pcs|ea|units?"

MINUS = "-−–—"
# Â, œ and the replacement character are what a wrong encoding leaves of a currency sign.
EITHER_SIDE = rf"[{MINUS}△▲+() Âœ\x{{FFFD}}]|{CURRENCY}"
BEFORE = rf"(?:{EITHER_SIDE}|[CD]R |'-)*"  # some exports guard a minus against Excel
AFTER = rf"(?:{EITHER_SIDE}|[CD]R\.?|DB|{UNIT})*"
EXPONENT = r"(?:e[-+]?\d{1,3})?"


def _digits(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}'’ ]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return rf"(?:(?:\d+|{grouped}|{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+){EXPONENT}"


WITH_POINT, WITH_COMMA = _digits(".", ","), _digits(",", ".")
FORMATTED = r"\d+(?:[.,' ]\d{3})*[.,]\d{2,3}"
SIDE_LETTER = r"(?-i:[SHDCK])"  # Soll, Haben, debit, credit, Kredit
AMOUNT = (
    rf"^{BEFORE}(?:{WITH_POINT}|{WITH_COMMA}){AFTER}(?: {SIDE_LETTER})?$|"
    rf"^{BEFORE}(?:(?:{SHORT_CURRENCY})[ {MINUS}]*)?{FORMATTED}{AFTER}{SIDE_LETTER}?$|"
    rf"^{BEFORE}(?:{WITH_POINT}|{WITH_COMMA}) (?:{SHORT_CURRENCY}){AFTER}$"
)
# What a person would take for money, whatever stands around the digits.
LIKE_AMOUNT = r"^\D{0,6}\d+(?:[.,' ]\d{3})*[.,]\d\d\D{0,6}$"
PLAIN = rf"^-?(?:\d+\.?\d*|\.\d+){EXPONENT}$"
NIL = rf"^(?:{CURRENCY})? *[{MINUS}] *(?:{CURRENCY})?$"  # how accounting formats show zero


class Affix(NamedTuple):
    """What the characters around the digits say."""

    factor: float  # -1 for a negative; NaN if they make no sense
    currency: str
    unit: str


@dataclass(frozen=True)
class Amounts:
    """Each entry read with a decimal point and with a decimal comma; NaN where it cannot be."""

    with_point: np.ndarray
    with_comma: np.ndarray
    currency: np.ndarray  # "" where none is written
    unit: np.ndarray
    dressed: np.ndarray  # written with more than digits, a point and a leading minus


def read_affix(affix: str) -> Affix:
    """Interpret "(£|)" or "| CR", where the bar stands for the digits. Credits are negative."""
    letter = affix[-1] if re.search(rf"[| ]{SIDE_LETTER}$", affix) else ""
    affix = affix.removesuffix(letter)
    currency = re.search(rf"{CURRENCY}|\b(?:{SHORT_CURRENCY})(?![a-z])", affix, re.IGNORECASE)
    rest = affix.replace(currency[0] if currency else "", "").lower()
    rest = re.sub(CURRENCY, "", rest, flags=re.IGNORECASE)
    unit = re.search(UNIT, rest, re.IGNORECASE)
    minuses = sum(map(rest.count, f"{MINUS}△▲"))
    negative = minuses or "(" in rest or "cr" in rest or letter in ("H", "C", "K")
    senseless = minuses > 1 or rest.count("(") != rest.count(")")
    size = 0.01 if "%" in rest else 1.0  # as a spreadsheet stores it
    return Affix(
        np.nan if senseless else -size if negative else size,
        currency_name(currency[0]) if currency else "",
        unit[0].rstrip("s") if unit else "",
    )


def _floats(text: pa.Array) -> np.ndarray:
    values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _magnitudes(digits: pa.Array, pattern: str, decimal: str) -> np.ndarray:
    fits = matches(digits, rf"^{pattern}$")
    bare = pc.replace_substring_regex(digits.filter(fits), rf"[^\deE+\-{decimal}]", "")
    values = np.full(len(digits), np.nan)
    values[fits] = _floats(pc.replace_substring(bare, ",", "."))
    return values


def _no_side(text: pa.Array) -> np.ndarray:
    """Letters that may be units, as in 8 H or 1.25K. A side follows cents, or has debits by it."""
    lettered = matches(text, rf"[\d ]{SIDE_LETTER}$")
    if not lettered.any() or matches(text, r"(?-i:[\d ][SD])$").any():
        return np.zeros(len(text), dtype=bool)
    return lettered & ~matches(text, r"[.,]\d\d ?[HC]$")


def read_amounts(text: pa.Array, candidates: np.ndarray) -> Amounts:
    """Read the `candidates`, which match `AMOUNT`."""
    with_point, with_comma = np.full((2, len(text)), np.nan)
    currency, unit = np.full((2, len(text)), "", dtype=object)
    if not candidates.any():
        return Amounts(with_point, with_comma, currency, unit, candidates)
    plain = candidates & matches(text, PLAIN)
    with_point[plain] = _floats(text.filter(plain))
    whole = plain & ~matches(text, r"\.")
    with_comma[whole] = with_point[whole]
    either = plain & matches(text, r"^-?[1-9]\d{0,2}\.\d{3}$")
    with_comma[either] = np.rint(with_point[either] * 1000)

    dressed = candidates & ~plain
    if dressed.any():
        # In 12.- and 12,- the dash stands for no cents, and is no minus.
        written = pc.replace_substring_regex(text.filter(dressed), rf"(\d[.,])[{MINUS}]+", r"\100")
        parts = pc.extract_regex(
            written, r"(?i)^(?P<a>(?:[a-z]\.|S/\.|[^\d.,])*)(?P<b>.*\d)[.,]?(?P<c>\D*)$"
        )
        before, digits, after = (parts.field(name) for name in "abc")
        bar = pa.scalar("|", before.type)
        affixes = each_distinct(pc.binary_join_element_wise(before, after, bar), read_affix, object)
        factor = np.where(_no_side(written), np.nan, affixes[:, 0].astype(float))
        with_point[dressed] = factor * _magnitudes(digits, WITH_POINT, ".")
        with_comma[dressed] = factor * _magnitudes(digits, WITH_COMMA, ",")
        currency[dressed], unit[dressed] = affixes[:, 1], affixes[:, 2]
    return Amounts(with_point, with_comma, currency, unit, dressed)


def read_amount(written: str, decimal: str | None = None) -> float:
    """One amount that a user typed, or NaN. 1,234 has a thousands comma unless `decimal` says."""
    text = clean(pa.array([written]))
    amounts = read_amounts(text, matches(text, AMOUNT))
    with_point, with_comma = float(amounts.with_point[0]), float(amounts.with_comma[0])
    first, second = (with_comma, with_point) if decimal == "," else (with_point, with_comma)
    return second if np.isnan(first) else first
