"""A bounded sample of the normal rows, and what its values say about each column."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditkit.columns.relations.rounding import decimals, typical_size
from auditkit.lexicon import meaning, senses
from auditkit.model.arrays import some_rows
from auditkit.records.ledger import Kind, Ledger

SAMPLE_ROWS = 12_000
LARGE = 300  # whole numbers of this size are more often money than counts


@dataclass(frozen=True)
class Column:
    """One column of the sample. Each fact is worked out when it is first asked for."""

    name: str
    kind: Kind
    position: int
    whole: pd.Series
    rows: np.ndarray

    @cached_property
    def values(self) -> pd.Series:
        return self.whole.iloc[self.rows]

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values as floats; dates count in days."""
        if self.kind == "date":
            return ((self.values - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float)
        return self.values.to_numpy(float)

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
    def decimals(self) -> int:
        return decimals(self.numbers)

    @cached_property
    def typical(self) -> float:
        return typical_size(self.numbers)

    @property
    def senses(self) -> frozenset[str]:
        return senses(self.name)

    @cached_property
    def meaning(self) -> str:
        """What a column of numbers holds: the heading's word, checked against the values."""
        said = meaning(self.name)
        if said == "id" and self.decimals:
            return ""
        if not said and self._counts_rows():
            return "id"
        return said

    @property
    def has_cents(self) -> bool:
        return self.decimals == 2

    def _counts_rows(self) -> bool:
        """Whole numbers that rise down the sheet, or that fill a run with no repeats."""
        present = self.numbers[~np.isnan(self.numbers)]
        if self.decimals or len(present) < 5 or self.distinct < len(present):
            return False
        return bool((np.diff(present) > 0).all() or np.ptp(present) < 1.05 * len(self.whole))


def profile(ledger: Ledger, normal: np.ndarray | None, exclude: Collection[str]) -> list[Column]:
    """The columns that may be chosen, seen through a sample that keeps the ledger's order."""
    if normal is None or not normal.any():
        normal = np.ones(len(ledger.table), dtype=bool)
    rows = np.flatnonzero(normal)
    rows = rows[some_rows(len(rows), SAMPLE_ROWS, seed=0)]
    return [
        Column(name, ledger.kinds[name], position, ledger.table[name], rows)
        for position, name in enumerate(ledger.table.columns)
        if name not in exclude
    ]
