"""The ways of pointing at rows. Each gives the same answer on any chunk of the ledger."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
from dateutil import parser

from auditkit.errors import InputError, find_name, fold, listed
from auditkit.records.ledger import Ledger


@dataclass(frozen=True)
class HasValue:
    column: str
    values: tuple[str, ...]  # as the ledger spells them; "" is an empty cell

    def matches(self, ledger: Ledger) -> np.ndarray:
        wanted = {mark_key(value) for value in self.values}
        codes, uniques = pd.factorize(ledger.table[self.column], use_na_sentinel=False)
        return np.array([mark_key(value) in wanted for value in uniques], dtype=bool)[codes]

    def __str__(self) -> str:
        values = " or ".join(repr(value) if value else "empty" for value in self.values)
        return f"rows where {self.column} is {values}"


@dataclass(frozen=True)
class Before:
    column: str
    day: pd.Timestamp

    def matches(self, ledger: Ledger) -> np.ndarray:
        return (ledger.table[self.column] < self.day).to_numpy(bool)

    def __str__(self) -> str:
        return f"rows where {self.column} is before {self.day:%Y-%m-%d}"


@dataclass(frozen=True)
class Colored:
    color: str

    def matches(self, ledger: Ledger) -> np.ndarray:
        if ledger.colored is None:
            return np.zeros(len(ledger.table), dtype=bool)
        return ledger.colored.to_numpy(bool)

    def __str__(self) -> str:
        return f"rows filled {self.color}"


@dataclass(frozen=True, eq=False)
class Listed:
    mask: np.ndarray  # by record

    def matches(self, ledger: Ledger) -> np.ndarray:
        return self.mask[ledger.table.index.to_numpy()]

    def __str__(self) -> str:
        return "the rows picked in the call"


Rule = HasValue | Before | Colored | Listed


def spelling(value: object) -> str:
    """A cell as the user would type it."""
    if pd.isna(value):
        return ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d}"
    return re.sub(r"^(-?\d+)\.0+$", r"\1", str(value).strip())


def mark_key(value: object) -> str:
    return fold(spelling(value))


def values_in(column: pd.Series) -> dict[str, str]:
    """Each mark's key and its commonest spelling, commonest first."""
    found: dict[str, str] = {}
    for value in column.value_counts(dropna=False).index:
        found.setdefault(mark_key(value), spelling(value))
    return found


def parse_rule(given: Any, ledger: Ledger, flag: str) -> HasValue | Listed:
    """'Status=OK', 'Status=OK,Agreed', or one boolean for each record."""
    if not isinstance(given, str):
        return _parse_mask(given, ledger, flag)
    if "=" not in given:
        raise InputError(f'{flag} {given!r} names no value. Write it as {flag} "Status=OK".')
    splits = [(given[:at], given[at + 1 :]) for at, sign in enumerate(given) if sign == "="]
    headings = {fold(name) for name in ledger.kinds}
    heading, text = next((split for split in splits if fold(split[0]) in headings), splits[0])
    column = find_name(heading.strip(), ledger.kinds, "column")
    present = values_in(ledger.table[column])
    typed = [text] if mark_key(text) in present else re.split("[,|]", text.lstrip("="))
    keys = [key if (key := mark_key(v)) in present else mark_key(v.strip(" '\"")) for v in typed]
    for value, key in zip(typed, keys, strict=True):
        if key not in present:
            offered = listed([value for value in present.values() if value])
            raise InputError(
                f"No row has {value.strip()!r} in {column!r}. Give {flag} one of the values there: "
                f"{offered or 'it is empty'}."
            )
    return HasValue(column, tuple(present[key] for key in dict.fromkeys(keys)))


def _parse_mask(given: Any, ledger: Ledger, flag: str) -> Listed:
    name = flag.removeprefix("--")
    mask = pd.Series(given) if np.ndim(given) == 1 else None
    if mask is None or not mask.dropna().isin([True, False]).all():
        raise InputError(f'Give {name}= a True or False for each row, or text such as "Status=OK".')
    if len(mask) != len(ledger.table):
        raise InputError(
            f"{name}= has {len(mask):,} values and the ledger has {len(ledger.table):,} records. "
            "Give one True or False for each."
        )
    return Listed(mask.fillna(False).to_numpy(bool))


def parse_day(given: str | date, day_first: bool | None) -> pd.Timestamp:
    """A typed date. One that reads two ways is refused, unless the user has said which."""
    if isinstance(given, date):
        return pd.Timestamp(given).tz_localize(None)
    text = given.strip()
    if re.match(r"\d{4}", text):
        orders = [False]
    else:
        orders = [True, False] if day_first is None else [day_first]
    try:
        start = datetime(1, 1, 1)
        days = {
            parser.parse(text, default=start, dayfirst=order, ignoretz=True) for order in orders
        }
    except (ValueError, OverflowError):
        days = set()
    if not days or not re.search(r"\d{4}", text):
        raise InputError(f"Cannot read {text!r} as a date. Write it as --normal-before 2025-03-31.")
    if len(days) > 1:
        first, second = sorted(days)
        raise InputError(
            f"{text!r} could be {first.day} {first:%B} or {second.day} {second:%B}. "
            f"Write --normal-before {first:%Y-%m-%d} or --normal-before {second:%Y-%m-%d}."
        )
    return pd.Timestamp(days.pop())
