"""A column of raw cells, held as its distinct values so that each is looked at once."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import IntEnum
from functools import cached_property
from itertools import accumulate
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.read.values.amounts import AMOUNT, NIL, PLAIN, Amounts, read_amounts
from auditkit.read.values.dates import DATE, ISO, NO_DATE, STAMP, Dates, read_dates
from auditkit.read.values.text import clean, matches

NO_STORED_VALUE = "#FORMULA!"  # stands for a formula that was saved without its result
ERROR = r"^(?:#(?:[A-Z/0]{3,12}[!?]|N/A|NV|GETTING_DATA)|#{3,}|Err:\d{3})$"
FILLER = r"^(?:n/?a|n\.a\.?|nan|nat|<na>|null|none|nil|tb[acd]|\?+|\\N|[-+]?inf(?:inity)?)$"
RULE = r"^[-=_* ]{2,}$"
FEW_VALUES = 20_000
LARGEST_WHOLE = 2**53


class Shape(IntEnum):
    """What a cell looks like. Those from FILLER on count as filled."""

    EMPTY = 0
    DASH = 1  # a dash for nothing, or a ruled line
    FILLER = 2  # n/a: a name among codes, and unreadable among amounts
    WORDS = 3
    ERROR = 4
    NUMBER = 5
    DATE = 6


PATTERNS = (
    (Shape.NUMBER, AMOUNT),
    (Shape.DATE, DATE),
    (Shape.DASH, f"{NIL}|{RULE}"),
    (Shape.FILLER, FILLER),
)
# Among few values, compiling the long patterns costs more than the search. These often spare it.
SHORT_CUTS = (
    (Shape.NUMBER, PLAIN),
    (Shape.DATE, ISO),
    (Shape.FILLER, FILLER),
    (Shape.WORDS, r"^\D*[a-z]{5}\D*$|^[a-z ]+$"),
)


@dataclass(frozen=True)
class Values:
    """A column's distinct values: text, stored numbers and stored dates. The first is empty."""

    text: pa.Array  # "" unless it is text
    number: np.ndarray
    date: np.ndarray

    @cached_property
    def error(self) -> np.ndarray:
        return matches(self.text, ERROR)

    @cached_property
    def blank(self) -> np.ndarray:
        no_text = pc.binary_length(self.text).to_numpy() == 0
        return no_text & np.isnan(self.number) & np.isnat(self.date)

    @cached_property
    def shape(self) -> np.ndarray:
        shape = np.zeros(len(self.text), dtype=np.int8)
        left = np.flatnonzero(pc.binary_length(self.text).to_numpy())
        shape[left] = Shape.WORDS
        for found, pattern in (*(SHORT_CUTS if len(left) < FEW_VALUES else ()), *PATTERNS):
            if len(left):
                hit = matches(self.text.take(left), pattern)
                shape[left[hit]], left = found, left[~hit]
        shape[self.error] = Shape.ERROR
        shape[~np.isnan(self.number)] = Shape.NUMBER
        shape[~np.isnat(self.date)] = Shape.DATE
        return shape

    @cached_property
    def amounts(self) -> Amounts:
        stored = np.isfinite(self.number)
        amounts = read_amounts(self.text, (self.shape == Shape.NUMBER) & np.isnan(self.number))
        amounts.with_point[stored] = amounts.with_comma[stored] = self.number[stored]
        return amounts

    @cached_property
    def dates(self) -> Dates:
        stored = ~np.isnat(self.date)
        dates = read_dates(self.text, (self.shape == Shape.DATE) & ~stored)
        dates.day_first[stored] = dates.month_first[stored] = self.date[stored]
        return dates

    @cached_property
    def labels(self) -> pa.Array:
        """Every value as text. 6100, 6100.0 and "6100.0" are all "6100"."""
        labels = self.text
        if matches(labels, r"^\d+\.0$").any():
            labels = pc.replace_substring_regex(labels, r"^(\d+)\.0$", r"\1")
        whole = (self.number == np.floor(self.number)) & (np.abs(self.number) < 1e18)
        other = ~np.isnan(self.number) & ~whole
        dated = ~np.isnat(self.date)
        days = self.date.astype("datetime64[D]")
        timed = dated & (self.date != days)
        for where, stored in (
            (whole, self.number[whole].astype(np.int64)),
            (other, self.number[other]),
            (dated, days[dated]),
            (timed, self.date[timed].astype("datetime64[s]")),
        ):
            if len(stored):
                written = pa.array(stored).cast(labels.type)
                labels = pc.replace_with_mask(labels, pa.array(where), written)
        return labels

    def label(self, index: int) -> str:
        """One value as text, without writing out all the others."""
        if text := self.text[index].as_py():
            return text
        if self.blank[index]:
            return ""
        one = slice(index, index + 1)
        return Values(self.text[one], self.number[one], self.date[one]).labels[0].as_py()


@dataclass(frozen=True)
class Cells:
    """A column of raw cells: its distinct values, and which of them each row holds."""

    values: Values
    codes: np.ndarray  # each row's position in `values`

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray | slice) -> "Cells":
        return Cells(self.values, self.codes[rows])

    def compact(self) -> "Cells":
        """The same cells, without the values that no row holds."""
        held, codes = np.unique(np.append(0, self.codes), return_inverse=True)
        if len(held) == len(self.values.text):
            return self
        values = Values(
            self.values.text.take(held), self.values.number[held], self.values.date[held]
        )
        return Cells(values, codes[1:])

    def label(self, row: int) -> str:
        return self.values.label(int(self.codes[row]))

    def equals(self, text: str) -> np.ndarray:
        return pc.equal(self.values.text, text).to_numpy(zero_copy_only=False)[self.codes]

    def among(self, lowercase: list[str]) -> np.ndarray:
        """The rows whose text is one of these, in any letter case."""
        text = self.values.text
        found = pc.is_in(pc.utf8_lower(text), pa.array(lowercase, text.type))
        return found.to_numpy(zero_copy_only=False)[self.codes]

    def matches(self, pattern: str) -> np.ndarray:
        """The rows whose text has the pattern."""
        return matches(self.values.text, pattern)[self.codes]

    @property
    def shapes(self) -> np.ndarray:
        return self.values.shape[self.codes]

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows hold each value."""
        return np.bincount(self.codes, minlength=len(self.values.text))


def _cells(
    codes: np.ndarray,
    size: int,
    text: pa.Array | None = None,
    number: np.ndarray | None = None,
    date: np.ndarray | None = None,
) -> Cells:
    """Cells from `size` values and codes into them, in which -1 is empty."""
    empty = pa.scalar("", pa.large_string())
    values = Values(
        pa.repeat(empty, size + 1)
        if text is None
        else pa.concat_arrays([pa.repeat(empty, 1), clean(text)]),
        np.full(size + 1, np.nan) if number is None else np.append(np.nan, number),
        np.full(size + 1, NO_DATE) if date is None else np.append(NO_DATE, date.astype(STAMP)),
    )
    return Cells(values, codes + 1)


def matches_in(columns: list[Cells], pattern: str) -> list[np.ndarray]:
    """`Cells.matches` for each column, compiling the pattern only once."""
    if not columns:
        return []
    found = matches(pa.concat_arrays([one.values.text for one in columns]), pattern)
    starts = accumulate((len(one.values.text) for one in columns), initial=0)
    return [found[start + one.codes] for start, one in zip(starts, columns, strict=False)]


def pick(columns: list[Cells], which: np.ndarray) -> Cells:
    """Each row's cell from the one of `columns` that `which` numbers."""
    parts = [one.values for one in columns]
    values = Values(
        pa.concat_arrays([part.text for part in parts]),
        np.concatenate([part.number for part in parts]),
        np.concatenate([part.date for part in parts]),
    )
    offsets = np.cumsum([0, *(len(part.text) for part in parts)])
    codes = np.array([one.codes for one in columns])[which, np.arange(len(which))]
    return Cells(values, np.where(codes, codes + offsets[which], 0)).compact()


def no_cells(rows: int) -> Cells:
    return _cells(np.full(rows, -1), 0)


def from_text(text: pa.Array | pa.ChunkedArray) -> Cells:
    whole = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    encoded = whole.dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    return _cells(codes, len(encoded.dictionary), text=encoded.dictionary)


def from_numbers(numbers: np.ndarray) -> Cells:
    return _cells(np.arange(len(numbers)), len(numbers), number=numbers)


def from_dates(dates: np.ndarray) -> Cells:
    return _cells(np.arange(len(dates)), len(dates), date=dates)


def _plain(value: object) -> object:
    """Any value as a float, a datetime with no zone, or text."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, int | np.integer) and abs(int(value)) > LARGEST_WHOLE:
        return str(value)
    if isinstance(value, timedelta):
        return value / timedelta(days=1)
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time())
    if isinstance(value, date):
        return datetime(value.year, value.month, value.day)
    return str(value)


def from_objects(objects: np.ndarray) -> Cells:
    """Cells from Python values of any mix of types; None is empty."""
    try:
        codes, distinct = pd.factorize(objects)
    except TypeError:  # error cells and lists have no hash
        hashable = (one if one.__hash__ else str(one) for one in objects)
        codes, distinct = pd.factorize(np.fromiter(hashable, object, len(objects)))
    types = np.fromiter(map(type, distinct), object, len(distinct))
    other = np.flatnonzero((types != np.array(str)) & (types != np.array(float)))
    distinct[other] = np.fromiter(map(_plain, distinct[other]), object, len(other))
    types[other] = np.fromiter(map(type, distinct[other]), object, len(other))
    is_text, is_number, is_date = (types == np.array(one) for one in (str, float, datetime))
    number, stamps = np.full(len(distinct), np.nan), np.full(len(distinct), NO_DATE)
    number[is_number] = distinct[is_number]
    stamps[is_date] = pa.array(distinct[is_date], pa.timestamp("us")).to_numpy()
    text = pa.array(distinct, pa.large_string(), mask=~is_text)
    return _cells(codes, len(distinct), text, number, stamps)
