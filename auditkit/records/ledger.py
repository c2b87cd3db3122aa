"""A ledger as it was read: typed records, where each came from, and what was set aside."""

from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Literal

import pandas as pd

Kind = Literal["number", "date", "code", "text"]


@dataclass(frozen=True)
class Choice:
    """Something decided for the user, and the flag that overrides it."""

    what: str  # "Amount column"
    value: str  # "Net"
    why: str
    flag: str  # "--target"


@dataclass(frozen=True)
class Source:
    """One sheet of one file, or a DataFrame (no path, and its first record is row 2)."""

    path: Path | None
    sheet: str | None
    header_row: int  # as Excel shows it; the last row of a two-row header
    sha256: str | None
    positions: dict[str, int]  # column name -> sheet column, counting from 0


@dataclass(frozen=True)
class SetAside:
    """A row of the file that is not a record."""

    source: int
    row: int
    why: str


@dataclass(frozen=True)
class Ledger:
    """All of a ledger, or one chunk of it.

    `table` and `places` share an index of record numbers, which count from 0 through the whole
    ledger. Numbers are float64, dates are datetime64 with no zone, and codes and text are `str`.
    An empty or unreadable cell is missing.
    """

    name: str  # the stem of the output files
    table: pd.DataFrame
    kinds: dict[str, Kind]
    places: pd.DataFrame  # source (position in `sources`), row (as Excel shows it), hidden
    sources: tuple[Source, ...]
    set_aside: tuple[SetAside, ...] = ()
    # Column -> record -> a sentence that names the cell which could not be read.
    unreadable: dict[str, dict[int, str]] = field(default_factory=dict)
    currency: str | None = None  # the column that tells currencies apart, if there are several
    net: str | None = None  # the added column that holds debit less credit
    colored: pd.Series | None = None  # records filled with `normal_color`
    choices: tuple[Choice, ...] = ()
    sum_checks: tuple[str, ...] = ()  # sentences on printed totals that agree with the records
    warnings: tuple[str, ...] = ()  # such as a printed total that does not


@dataclass(frozen=True)
class ColumnTotal:
    name: str
    kind: Kind
    totals: dict[str, Decimal]  # by currency, "" if there is only one; empty unless a number


@dataclass(frozen=True)
class Population:
    """What `inspect` shows."""

    sources: tuple[Source, ...]
    records: int
    hidden: int
    columns: tuple[ColumnTotal, ...]
    set_aside: tuple[SetAside, ...]
    sum_checks: tuple[str, ...]
