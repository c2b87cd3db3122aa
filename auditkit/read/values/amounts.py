"""Amounts written as text: 1,234.50, 1.234,50 €, (12.50), 12.50-, 12.50 CR."""

import re
from dataclasses import dataclass
from functools import partial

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
DEBIT, CREDIT = "dr|db|debit|soll|af", "cr|credit|haben|bij"
AFTER = rf"(?:{EITHER_SIDE}|(?:{DEBIT}|{CREDIT})\.?|{UNIT})*"
EXPONENT = r"(?:e[-+]?\d{1,3})?"


def _digits(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}'’ ]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    return rf"(?:(?:\d+|{grouped}|{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+){EXPONENT}"


WITH_POINT, WITH_COMMA = _digits(".", ","), _digits(",", ".")
FORMATTED = r"\d+(?:[.,' ]\d{3})*[.,]\d{2,3}"
SIDE_LETTER = r"(?-i:[SHDCK])"  # Soll, Haben, debit, credit, Kredit
AMOUNT = (
    rf"^{BEFORE}(?:{WITH_POINT}|{WITH_COMMA})"
    rf"(?:{AFTER}(?: {SIDE_LETTER})?| (?:{SHORT_CURRENCY}){AFTER})$|"
    rf"^(?:{SIDE_LETTER} )?{BEFORE}(?:(?:{SHORT_CURRENCY})[ {MINUS}]*)?"
    rf"{FORMATTED}{AFTER}(?:{SIDE_LETTER}|s)?$"
)
# What a person would take for money, whatever stands around the digits.
LIKE_AMOUNT = r"^\D{0,6}\d+(?:[.,' ]\d{3})*[.,]\d\d\D{0,6}$"
PLAIN = rf"^-?(?:\d+\.?\d*|\.\d+){EXPONENT}$"
NIL = rf"^(?:{CURRENCY})? *[{MINUS}] *(?:{CURRENCY})?$"  # how accounting formats show zero


@dataclass(frozen=True)
class Amounts:
    """Each entry read with a decimal point and with a decimal comma; NaN where it cannot be."""

    with_point: np.ndarray
    with_comma: np.ndarray
    dressed: np.ndarray  # written with more than digits, a point and a leading minus
    currency: np.ndarray  # "" where none is written
    unit: np.ndarray
    doubtful: np.ndarray  # read with a letter as its side, though the letter may mean another thing
    debits: bool  # some entry has the letter for a debit, so other letters are credits


def _read_affix(affix: str, debits: bool) -> tuple[float, str, str]:
    """The factor, the currency and the unit in "(£|)" or "| CR". The bar stands for the digits.

    Credits are negative, and the factor is NaN if the signs make no sense. In a column with
    `debits`, a small h is a side and no hour.
    """
    side = re.search(
        rf"^{SIDE_LETTER}(?= )|(?<=[| ]){'[SHDCKsh]' if debits else SIDE_LETTER}$", affix
    )
    affix = affix[: side.start()] + affix[side.end() :] if side else affix
    currency = re.search(rf"{CURRENCY}|\b(?:{SHORT_CURRENCY})(?![a-z])", affix, re.IGNORECASE)
    rest = affix.replace(currency[0] if currency else "", "")
    rest = re.sub(CURRENCY, "", rest, flags=re.IGNORECASE).lower()
    unit = re.search(UNIT.lower(), re.sub(CREDIT, "", rest))
    minuses = sum(map(rest.count, f"{MINUS}△▲"))
    negative = minuses or re.search(rf"\(|{CREDIT}", rest) or (side and side[0] in "HhCK")
    senseless = minuses > 1 or rest.count("(") != rest.count(")")
    size = 0.01 if "%" in rest else 1.0  # as a spreadsheet stores it
    return (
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


def read_amounts(text: pa.Array, candidates: np.ndarray) -> Amounts:
    """Read the `candidates`, which match `AMOUNT`."""
    with_point, with_comma = np.full((2, len(text)), np.nan)
    currency, unit = np.broadcast_to(np.array("", object), (2, len(text)))
    dressed, doubtful = candidates.copy(), np.zeros(len(text), dtype=bool)
    debits = False
    if candidates.any():
        plain = candidates & matches(text, PLAIN)
        dressed &= ~plain
        with_point[plain] = _floats(text.filter(plain))
        point = pc.find_substring(text, ".").to_numpy()
        either = plain & (point == pc.binary_length(text).to_numpy() - 4)
        either[either] = matches(text.filter(either), r"^-?[1-9]\d{0,2}\.\d{3}$")
        with_comma = np.where(point < 0, with_point, np.nan)
        with_comma[either] = np.rint(with_point[either] * 1000)
    if dressed.any():
        # In 12.- and 12,- the dash stands for no cents, and is no minus.
        written = pc.replace_substring_regex(text.filter(dressed), rf"(\d[.,])[{MINUS}]+", r"\100")
        parts = pc.extract_regex(
            written, r"(?i)^(?P<a>(?:[a-z]\.|S/\.|[^\d.,])*)(?P<b>.*\d)[.,]?(?P<c>\D*)$"
        )
        before, digits, after = (parts.field(name) for name in "abc")
        bar = pa.scalar("|", before.type)
        around = pc.binary_join_element_wise(before, after, bar)
        debits = bool(matches(around, r"[| ](?:s|(?-i:D))$").any())
        affixes = each_distinct(around, partial(_read_affix, debits=debits), object)
        with_point[dressed] = affixes[:, 0].astype(float) * _magnitudes(digits, WITH_POINT, ".")
        with_comma[dressed] = affixes[:, 0].astype(float) * _magnitudes(digits, WITH_COMMA, ",")
        currency, unit = currency.copy(), unit.copy()
        currency[dressed], unit[dressed] = affixes[:, 1], affixes[:, 2]
        # 8 H and 1.25K may have units. A side follows cents, or has debits by it.
        lettered = matches(around, rf"^{SIDE_LETTER} |[| ]{SIDE_LETTER}$")
        if lettered.any() and not debits:
            doubtful[dressed] = lettered & ~matches(written, r"[.,]\d\d ?[HC]$")
    return Amounts(with_point, with_comma, dressed, currency, unit, doubtful, debits)


def read_amount(written: str, decimal: str | None = None) -> float:
    """One amount that a user typed, or NaN. 1,234 has a thousands comma unless `decimal` says."""
    text = clean(pa.array([written]))
    amounts = read_amounts(text, matches(text, AMOUNT))
    with_point, with_comma = float(amounts.with_point[0]), float(amounts.with_comma[0])
    first, second = (with_comma, with_point) if decimal == "," else (with_point, with_comma)
    return np.nan if amounts.doubtful[0] else second if np.isnan(first) else first
