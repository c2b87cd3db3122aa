"""What the checks found: pieces of evidence, and each check's result."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Evidence:
    """One matter that a check points to, such as a set of duplicates or a price rise."""

    reason: str  # names only `Columns.shared` values, as it reaches the HTML and the JSON
    records: tuple[int, ...]  # all its rows; empty where none is at fault, as with a gap
    amount: float  # the money in question
    currency: str = ""
    strength: float = 0.0
    label: str = ""  # a short name for a cause that many flagged rows share
    modelled: bool = False  # it rests on the model's expectation

    @property
    def rows(self) -> int:
        return len(self.records)


@dataclass(frozen=True)
class TableColumn:
    """How the outputs head and write one column of a check's table."""

    name: str
    heading: str
    kind: Literal["label", "count", "share", "money", "number"]


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check of the whole ledger."""

    name: str
    title: str
    ran: bool
    summary: str  # the result in a sentence or two, or why the check was skipped
    parameters: dict[str, str] = field(default_factory=dict)
    patterns: tuple[Evidence, ...] = ()  # weightiest first
    left_out: int = 0  # further patterns that are counted in the summary but not listed
    table: pd.DataFrame | None = None  # figures behind the summary, such as counts of digits
    table_title: str = ""  # checks with the same title share a sheet
    table_columns: tuple[TableColumn, ...] = ()
    headline: str = ""  # a sentence for the overall result, if the check has earned one

    @property
    def hit(self) -> np.ndarray:
        """Every record that a pattern names, in order."""
        records = chain.from_iterable(pattern.records for pattern in self.patterns)
        return np.unique(np.fromiter(records, dtype=np.int64))
