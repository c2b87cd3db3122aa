"""Findings that rest on several rows, or on a test other than the residual."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Evidence:
    """One finding of a check, such as a set of duplicates or a price rise."""

    reason: str  # names only `Columns.shared` values, as it reaches the HTML and the JSON
    records: tuple[int, ...]  # empty where no row is at fault, as with a gap in a series
    amount: float  # the money in question
    currency: str = ""
    rows: int = 0  # how many rows it rests on; `records` may hold only the first of them
    label: str = ""  # a shift's short name, which its rows carry in `Findings.flagged`


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one test of the whole ledger."""

    name: str  # as `--tests` spells it; also "recomputation", "party", "new-party" and "shift"
    title: str
    ran: bool
    summary: str  # the result in a sentence or two, or why the test was skipped
    parameters: dict[str, str] = field(default_factory=dict)
    patterns: tuple[Evidence, ...] = ()  # weightiest first
    left_out: int = 0  # further patterns that are counted in the summary but not listed
    table: pd.DataFrame | None = None  # Benford: any currency, digits, count, observed, expected
    # Every record that the check hit, whether or not a listed pattern names it.
    hit: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64), compare=False)
