"""Column profiles: what the heading and a sample of the normal rows say about each column.

No fact here depends on the order of the rows or on the unit of money, so no choice does.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditkit.keys import canonical_order
from auditkit.lexicon import meaning, senses, words
from auditkit.model.arrays import some_rows
from auditkit.records.ledger import Kind, Ledger

SAMPLE_ROWS = 12_000
MONEY_DIGITS = 2.5  # money is usually written with more digits than this, and counts with fewer


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """One column, seen through some of its rows. Each fact is worked out when first asked for."""

    name: str
    kind: Kind
    position: int
    whole: pd.Series
    rows: np.ndarray  # positions in `whole`
    unreadable: int = 0  # cells among those rows that hold something, but not of the column's kind

    @cached_property
    def values(self) -> pd.Series:
        return self.whole.iloc[self.rows]

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values as floats; dates count in days."""
        if self.kind == "date":
            seconds = self.values.to_numpy("datetime64[s]") - np.datetime64(0, "s")
            return seconds / np.timedelta64(1, "D")
        return self.values.to_numpy(float)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.abs(self.numbers)

    @cached_property
    def examples(self) -> pd.Series:
        """Up to 200 of the distinct values, as text."""
        distinct = self.values.dropna().drop_duplicates()
        return distinct.iloc[:: len(distinct) // 200 + 1].astype("str")

    @cached_property
    def codes(self) -> np.ndarray:
        """A number for each distinct value; 0 is an empty cell."""
        return pd.factorize(self.values)[0] + 1

    @cached_property
    def distinct(self) -> int:
        return int(self.codes.max(initial=0))

    @cached_property
    def filled(self) -> int:
        return int(self.values.count())

    @property
    def varies(self) -> bool:
        """A value that is sometimes left empty varies too."""
        return self.distinct + (self.filled < len(self.rows)) > 1

    @cached_property
    def typical(self) -> float:
        return typical_size(self.numbers)

    @cached_property
    def unit(self) -> float:
        return resolution(self.numbers)

    @property
    def is_whole(self) -> bool:
        return self.unit >= 1

    @property
    def is_label(self) -> bool:
        """Whether its values could name things, as codes and whole numbers can."""
        if self.kind == "number":
            return self.meaning in ("id", "") and self.is_whole
        return self.kind != "date"

    @property
    def digits(self) -> float:
        """The significant digits of a typical value, less one: about 3 for 12.50 and for 1,250."""
        if not self.unit:
            return np.inf
        return round(float(np.log10(max(self.typical / self.unit, 1))), 6)

    @property
    def looks_like_money(self) -> bool:
        """Rounded, but more finely than a count."""
        return MONEY_DIGITS <= self.digits < np.inf

    @property
    def senses(self) -> frozenset[str]:
        return senses(self.name)

    @cached_property
    def meaning(self) -> str:
        """What a column of numbers holds: what the heading says, unless the values deny it."""
        said, heading = meaning(self.name), words(self.name)
        if said == "id":
            return said if self.is_whole else ""
        if said == "price" and "per" in heading:  # Hours per week are hours.
            return "quantity" if meaning(heading[0]) == "quantity" else said
        if said == "money" and self.senses == {"total"} and len(heading) > 1:
            return said if self.digits >= MONEY_DIGITS else ""  # Total visits are a count.
        if not said and self.is_whole and is_numbering(self.numbers / self.unit):
            return "id"
        return said


def is_numbering(numbers: np.ndarray) -> bool:
    """Whether whole numbers all differ, though they lie so close that chance would repeat some."""
    present = numbers[~np.isnan(numbers)]
    count = len(present)
    if count < 5 or len(np.unique(present)) < count:
        return False
    repeats_by_chance = count**2 / (2 * np.ptp(present))
    return bool(np.ptp(present) < 1.05 * count or repeats_by_chance > 7)


def profile(
    ledger: Ledger, normal: np.ndarray | None, exclude: Collection[str] = ()
) -> list[ColumnProfile]:
    """Each column that may be chosen. The same rows are sampled in whatever order they came."""
    table = ledger.table.drop(columns=list(exclude), errors="ignore")
    rows = np.arange(len(table))
    if normal is not None and normal.any():
        rows = rows[normal]
    rows = rows[canonical_order(table if len(rows) == len(table) else table.iloc[rows])]
    rows = rows[some_rows(len(rows), SAMPLE_ROWS, seed=0)]
    unreadable = {
        name: int(table.index[rows].isin(list(cells)).sum())
        for name, cells in ledger.unreadable.items()
    }
    return [
        ColumnProfile(name, ledger.kinds[name], at, table[name], rows, unreadable.get(name, 0))
        for at, name in enumerate(table.columns)
    ]


def resolution(values: np.ndarray) -> float:
    """The largest power of ten that divides nearly all of the values, or 0 if they are unrounded.

    It is 0.01 for prices in cents, and 100 for salaries in round hundreds.
    """
    present = values[np.isfinite(values) & (values != 0)]
    present = present[:: len(present) // 2000 + 1]
    if not len(present):
        return 1.0
    found = 0.0
    for places in range(6, -10, -1):
        finer = np.abs(present - present.round(places)) > 1e-9 + 1e-13 * np.abs(present)
        if finer.sum() > 0.02 * len(present):
            break
        found = 10.0**-places
    return found


def typical_size(values: np.ndarray) -> float:
    """The median size of the values, zeros apart."""
    sizes = np.abs(values[np.abs(values) > 0])
    return float(np.median(sizes)) if len(sizes) else 0.0


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's, without its sign, over the rows where both are present."""
    both = ~np.isnan(first) & ~np.isnan(second)
    if both.sum() < 3 or not np.ptp(first[both]) or not np.ptp(second[both]):
        return 0.0
    ranks = [np.searchsorted(np.sort(values), values) for values in (first[both], second[both])]
    return abs(float(np.corrcoef(ranks)[0, 1]))
