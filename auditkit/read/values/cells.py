"""A column of raw cells, held as its distinct values so that each is looked at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, islice, repeat
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.read.values.amounts import AMOUNT, NIL, Amounts, read_amounts
from auditkit.read.values.dates import DATE, NO_DATE, STAMP, Dates, read_dates
from auditkit.read.values.text import clean, matches

NO_STORED_VALUE = "#FORMULA!"  # stands for a formula that was saved without its result
ERROR = r"^(?:#(?:[A-Z/0]{3,12}[!?]|N/A|NV|GETTING_DATA)|#{3,}|Err:\d{3})$"
FILLER = r"^(?:n/?a|n\.a\.?|nan|nat|<na>|null|none|nil|tb[acd]|\?+|\\N|[-+]?inf(?:inity)?)$"
RULE = r"^[-=_* ]{2,}$"
LARGEST_WHOLE = 2**53
TEXT = pa.large_string()
# How each type of Python value is stored. Any other is first turned into one of these.
STORED = {
    type(None): TEXT,
    str: TEXT,
    float: pa.float64(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
}
OBJECTS_AT_ONCE = 20_000  # few enough to stay in the processor's cache


class Shape(IntEnum):
    """What a cell looks like. Those from FILLER on count as filled."""

    EMPTY = 0
    DASH = 1  # a dash for nothing, or a ruled line
    FILLER = 2  # n/a: a name among codes, and unreadable among amounts
    WORDS = 3
    ERROR = 4
    NUMBER = 5
    DATE = 6


@dataclass(frozen=True)
class Values:
    """A column's distinct values: text, stored numbers and stored dates. The first is empty."""

    text: pa.Array  # "" unless it is text
    number: np.ndarray
    date: np.ndarray
    shape: np.ndarray

    def take(self, places: np.ndarray) -> "Values":
        return Values(
            self.text.take(places), self.number[places], self.date[places], self.shape[places]
        )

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
        if pc.any(pc.ends_with(labels, ".0")).as_py():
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
        text = self.text[index].as_py()
        return (
            text
            if text or not self.shape[index]
            else self.take(np.array([index])).labels[0].as_py()
        )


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
        codes, held = pd.factorize(np.append(0, self.codes))
        return Cells(self.values.take(held), codes[1:].astype(np.int32))

    def label(self, row: int) -> str:
        return self.values.label(int(self.codes[row]))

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


def matches_in(columns: list[Cells], pattern: str) -> list[np.ndarray]:
    """`Cells.matches` for each column, compiling the pattern only once."""
    if not columns:
        return []
    found = matches(pa.concat_arrays([one.values.text for one in columns]), pattern)
    starts = accumulate((len(one.values.text) for one in columns), initial=0)
    return [found[start + one.codes] for start, one in zip(starts, columns, strict=False)]


def joined(columns: Sequence[Cells]) -> Cells:
    """The columns end to end."""
    parts = [one.values for one in columns]
    values = Values(
        pa.concat_arrays([part.text for part in parts]),
        np.concatenate([part.number for part in parts]),
        np.concatenate([part.date for part in parts]),
        np.concatenate([part.shape for part in parts]),
    )
    starts = accumulate((len(part.text) for part in parts), initial=0)
    codes = [
        (one.codes + start) * (one.codes > 0) for start, one in zip(starts, columns, strict=False)
    ]
    return Cells(values, np.concatenate(codes))


def no_cells(rows: int) -> Cells:
    return from_arrays([pa.nulls(rows, TEXT)])[0]


def from_arrays(arrays: Iterable[pa.Array | pa.ChunkedArray]) -> list[Cells]:
    """Cells from columns of text, numbers or dates.

    They are made together, as compiling a pattern costs more than most searches.
    """
    columns = list(map(_stored_cells, arrays))
    if columns:
        shapes = _text_shapes(pa.concat_arrays([one.values.text for one in columns]))
        for one in columns:
            own, shapes = np.split(shapes, [len(one.values.shape)])
            one.values.shape[:] += own
    return columns


def _stored_cells(array: pa.Array | pa.ChunkedArray) -> Cells:
    """Cells in which only stored numbers and dates have their shape."""
    whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    encoded = whole.dictionary_encode()
    distinct = pa.concat_arrays([pa.nulls(1, array.type), encoded.dictionary])
    text = pa.repeat(pa.scalar("", TEXT), len(distinct))
    number, stamp = (np.broadcast_to(none, len(distinct)) for none in (np.nan, NO_DATE))
    if pa.types.is_floating(array.type):
        number = distinct.to_numpy(zero_copy_only=False)
    elif pa.types.is_temporal(array.type):
        stamp = distinct.to_numpy(zero_copy_only=False).astype(STAMP)
    else:
        text = clean(distinct)
    shape = np.int8(Shape.NUMBER) * ~np.isnan(number) + np.int8(Shape.DATE) * ~np.isnat(stamp)
    return Cells(Values(text, number, stamp, shape), encoded.indices.fill_null(-1).to_numpy() + 1)


def _text_shapes(text: pa.Array) -> np.ndarray:
    shape = np.zeros(len(text), dtype=np.int8)
    left = np.flatnonzero(pc.binary_length(text).to_numpy())
    shape[left] = Shape.WORDS
    for found, pattern in ((Shape.NUMBER, AMOUNT), (Shape.DATE, DATE)):
        hit = matches(text.take(left), pattern)
        shape[left[hit]], left = found, left[~hit]
    rare = {Shape.FILLER: FILLER, Shape.DASH: f"{NIL}|{RULE}", Shape.ERROR: ERROR}
    left = left[matches(text.take(left), "|".join(rare.values()))]
    for found, pattern in rare.items():
        shape[left[matches(text.take(left), pattern)]] = found
    return shape


def from_objects(objects: Iterable[object]) -> Cells:
    """Cells from Python values of any mix of types; None is empty."""
    objects, numbered = iter(objects), {one: number for number, one in enumerate(STORED)}
    parts: list[list[pa.Array]] = [[] for _ in STORED]
    kinds = [np.zeros(0, np.int8)]

    def kinds_of(block: np.ndarray) -> np.ndarray:
        numbers = map(numbered.get, map(type, block.tolist()), repeat(len(STORED)))
        return np.frombuffer(bytearray(numbers), np.int8)

    while len(block := np.fromiter(islice(objects, OBJECTS_AT_ONCE), object)):
        kind = kinds_of(block)
        other = kind >= numbered[datetime]  # a datetime may have a zone
        block[other] = np.fromiter(map(_plain, block[other]), object)
        kind[other] = kinds_of(block[other])
        kinds.append(kind)
        for number, stored in enumerate(STORED.values()):
            parts[number].append(pa.array(block[kind == number], stored))
    by_kind = joined(from_arrays(map(pa.chunked_array, parts, STORED.values())))
    codes = np.empty_like(by_kind.codes)
    codes[np.concatenate(kinds).argsort(kind="stable")] = by_kind.codes
    return Cells(by_kind.values, codes)


def _plain(value: object) -> object:
    """Any value as a float, a date with no zone, or text."""
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time())
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, int | np.integer):
        return float(value) if abs(int(value)) <= LARGEST_WHOLE else str(value)
    if isinstance(value, timedelta):
        return value / timedelta(days=1)
    return float(value) if isinstance(value, Real | Decimal) else str(value)
