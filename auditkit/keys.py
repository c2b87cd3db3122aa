"""Keys by which rows are compared, grouped and ordered: codes, currencies, days and whole rows."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

BLANK = -1
NO_DAY = np.iinfo(np.int32).max  # sorts after every date


def as_text(cells: pd.Series) -> pd.Series:
    """Codes as they were typed, even if they were read as numbers. An empty cell is ""."""
    text = cells.astype("str").fillna("")
    return text.str.removesuffix(".0") if cells.dtype.kind == "f" else text


def code_key(values: pd.Series) -> pd.Series:
    """Codes without regard to case or outer spaces. An empty cell is the code ""."""
    return values.astype("str").fillna("").str.strip().str.lower()


def code_ids(values: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """A number for each row's code, or BLANK, and the `code_key` that each number stands for."""
    spelling, spellings = pd.factorize(values)
    keys = spellings.astype("str").str.strip().str.lower()
    named, ids = np.flatnonzero(keys != ""), np.full(len(keys) + 1, BLANK)
    ids[named], distinct = pd.factorize(keys.take(named))
    return ids[spelling], distinct


def code_hashes(values: pd.Series) -> np.ndarray:
    """A number for each row's `code_key` that is the same in every process."""
    ids, keys = code_ids(values)
    return pd.util.hash_array(np.append(keys.to_numpy(object), ""), categorize=False)[ids]


def currency_ids(table: pd.DataFrame, column: str | None) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row's currency, and their names. The name is "" where none is stated."""
    if column is None or not len(table):
        return np.zeros(len(table), dtype=np.int64), np.array([""], dtype=object)
    ids, names = pd.factorize(table[column].astype("str").fillna(""), sort=True)
    return ids, np.asarray(names, dtype=object)


def day_numbers(table: pd.DataFrame, column: str | None) -> np.ndarray:
    """Days since 1970, or NO_DAY."""
    if column is None:
        return np.full(len(table), NO_DAY, dtype=np.int64)
    days = table[column].to_numpy(dtype="datetime64[D]")
    return np.where(np.isnat(days), NO_DAY, days.astype(np.int64))


def joint_ids(*parts: np.ndarray) -> np.ndarray:
    """Numbers from 0, in order of appearance, that are equal just where all the parts are."""
    joint = np.zeros(len(parts[0]), dtype=np.int64)
    for part in map(np.asarray, parts):
        room = 2**62 // (int(joint.max(initial=0)) + 1)
        if _span(part) > room:
            joint = pd.factorize(joint)[0] if room < len(part) else joint
            part = pd.factorize(part, use_na_sentinel=False)[0]
        joint = joint * _span(part) + _from_zero(part)
    return pd.factorize(joint)[0]


def sort_order(*keys: np.ndarray) -> np.ndarray:
    """The positions that sort by the first key, then by the next. Ties keep their order.

    Sorting each key with the position in its low bits is many times faster than `np.lexsort`.
    """
    order = position = np.arange(len(keys[0]))
    bits = len(position).bit_length()
    for key in reversed(keys):
        if _span(key) > 2 ** (62 - bits):
            key = np.unique(key, return_inverse=True)[1]
        order = order[np.sort(_from_zero(key)[order] << bits | position) & (2**bits - 1)]
    return order


def _span(values: np.ndarray) -> int:
    """How many whole numbers lie from the least value to the greatest; vast for other types."""
    if values.dtype.kind not in "ib":
        return 2**64
    return int(values.max()) - int(values.min()) + 1 if len(values) else 1


def _from_zero(values: np.ndarray) -> np.ndarray:
    return np.subtract(values, values.min() if len(values) else 0, dtype=np.int64)


def sizes(ids: np.ndarray) -> np.ndarray:
    """For each row, how many rows share its number."""
    return np.bincount(ids)[ids]


def distinct_within(ids: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, how many different values the rows that share its number have."""
    shares = 1 / sizes(joint_ids(ids, values))
    return np.rint(np.bincount(ids, weights=shares)).astype(np.int64)[ids]


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))


class Runs:
    """Sorted items, grouped into the runs in which all the keys stay the same."""

    def __init__(self, *keys: np.ndarray) -> None:
        begins = np.ones(len(keys[0]), dtype=bool)
        begins[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
        self.starts = np.flatnonzero(begins)
        self.lengths = np.diff(self.starts, append=len(begins))
        self.ends = self.starts + self.lengths - 1  # the last item of each
        self.group = np.cumsum(begins) - 1  # by item

    @cached_property
    def place(self) -> np.ndarray:
        """Each item's place in its group, from 0."""
        return np.arange(len(self.group)) - self.starts[self.group]

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def lowest(self, values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, self.starts)

    def highest(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts)

    def median(self, values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Of each group's `chosen` items, or NaN if it has none."""
        group, values = self.group[chosen], values[chosen]
        rising = np.append(values[sort_order(group, values)], np.nan)
        counts = np.bincount(group, minlength=len(self.starts))
        starts = counts.cumsum() - counts
        middle = (rising[starts + (counts - 1) // 2] + rising[starts + counts // 2]) / 2
        return np.where(counts > 0, middle, np.nan)

    def previous(self, values: np.ndarray, first: float = np.nan) -> np.ndarray:
        """The value of the item before, or `first` at the start of a group."""
        before = np.append(first, values[:-1])
        before[self.starts] = first
        return before

    def best(self, values: np.ndarray) -> np.ndarray:
        """The first item of each group that has its highest value."""
        values = values.round(9)
        top = np.flatnonzero(values == self.highest(values)[self.group])
        return top[top.searchsorted(self.starts)]


def fingerprints(table: pd.DataFrame, names: Iterable[str]) -> pd.Index:
    """A hash of each row, the same for rows that agree in these columns."""
    cells = pd.DataFrame({name: _hashable(table[name]) for name in names})
    return pd.Index(pd.util.hash_pandas_object(cells, index=False))


def canonical_order(table: pd.DataFrame, first: Iterable[str] = ()) -> np.ndarray:
    """The positions that sort the rows by their values: the columns `first`, then the others.

    Work that draws rows at random sorts them so beforehand. Its result then depends neither on
    the order in which the rows came, nor on the unit of their amounts.
    """
    rank = np.zeros(len(table), dtype=np.int64)
    for name in dict.fromkeys((*first, *table.columns)):
        tied = np.flatnonzero(sizes(rank) > 1)
        if not len(tied):
            break
        ids = np.zeros(len(table), dtype=np.int64)
        ids[tied] = pd.factorize(_comparable(table[name].iloc[tied]), sort=True)[0] + 1
        rank = np.unique(rank * (len(table) + 1) + ids, return_inverse=True)[1]
    return sort_order(rank)


def _hashable(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "fiuM":
        return _comparable(values)
    return pd.Series(code_hashes(values), values.index)


def _comparable(values: pd.Series) -> pd.Series:
    if pd.api.types.is_datetime64_any_dtype(values):
        return values.dt.round("s").dt.as_unit("s")
    if pd.api.types.is_numeric_dtype(values):
        # A sheet and its export may differ in the last digit; adding zero unifies -0.0 and 0.0.
        return values.round(6) + 0.0
    return code_key(values)
