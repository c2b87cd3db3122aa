"""A ledger as it was read: typed records, where each came from, and what was set aside."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Kind = Literal["number", "date", "code", "text"]

LARGEST_EXACT = 2.0**53 / 100  # past this, a float holds no cents
SHARED_SIGNS = {
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP",
    "¥": "JPY CNY",
    "KR": "SEK NOK DKK ISK",
    "RS": "INR PKR LKR NPR MUR",
}


@dataclass(frozen=True)
class Choice:
    """Something decided for the user, and the flag that overrides it."""

    what: str  # "Amount"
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

    @property
    def headings(self) -> str:
        return f"headings in row {self.header_row}" if self.header_row else "no headings"


@dataclass(frozen=True)
class SetAside:
    """A row of the file that is not a record."""

    source: int
    row: int
    why: str
    rows: int = 1  # more only for a long run of blank rows, which starts at `row`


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
    sides: tuple[str, ...] = ()  # the columns that `net` is made of
    converted: tuple[str, ...] = ()  # amounts that are not in the `currency` of their row
    decimal: str | None = None  # the decimal mark of its amounts, where the file shows one
    sole_currency: str | None = None  # the one currency of its amounts, where the file states it
    # Amounts in several currencies that stand beside the booked ones -> their currency column.
    foreign: dict[str, str] = field(default_factory=dict)

    def take(self, wanted: np.ndarray) -> "Ledger":
        """The records where `wanted` is true, under the same numbers."""
        if wanted.all():
            return self
        table = self.table[wanted]
        unreadable = {
            name: {record: why for record, why in cells.items() if record in table.index}
            for name, cells in self.unreadable.items()
        }
        return replace(
            self,
            table=table,
            places=self.places[wanted],
            unreadable={name: cells for name, cells in unreadable.items() if cells},
            colored=None if self.colored is None else self.colored[wanted],
        )


def concat(ledgers: Iterable[Ledger]) -> Ledger:
    """Chunks of one ledger, or some records of each, as one."""
    chunks = list(ledgers)
    if len(chunks) == 1:
        return chunks[0]
    sources: tuple[Source, ...] = ()
    unreadable: dict[str, dict[int, str]] = {}
    for chunk in chunks:
        sources += chunk.sources[len(sources) :]
        for name, cells in chunk.unreadable.items():
            unreadable.setdefault(name, {}).update(cells)
    kinds = {name: kind for chunk in chunks for name, kind in chunk.kinds.items()}
    colored = [chunk.colored for chunk in chunks if chunk.colored is not None]
    return replace(
        chunks[-1],
        table=pd.concat([chunk.table for chunk in chunks]),
        kinds=kinds,
        places=pd.concat([chunk.places for chunk in chunks]),
        sources=sources,
        set_aside=tuple(entry for chunk in chunks for entry in chunk.set_aside),
        unreadable=unreadable,
        colored=pd.concat(colored) if colored else None,
        choices=tuple(dict.fromkeys(choice for chunk in chunks for choice in chunk.choices)),
        sum_checks=tuple(check for chunk in chunks for check in chunk.sum_checks),
        warnings=tuple(dict.fromkeys(warning for chunk in chunks for warning in chunk.warnings)),
    )


def currencies_differ(one: str | None, other: str | None) -> bool:
    """Whether two stated currencies cannot be the same. A sign such as $ may be any of several."""
    if not one or not other:
        return False
    first, second = ({name, *SHARED_SIGNS.get(name, "").split()} for name in (one, other))
    return first.isdisjoint(second)


@dataclass(frozen=True)
class ColumnTotal:
    """The exact total of one column."""

    name: str
    kind: Kind
    totals: dict[str, Decimal]  # by currency, "" if there is only one; empty unless a number

    def merge(self, other: "ColumnTotal") -> "ColumnTotal":
        totals = dict(self.totals)
        for currency, total in other.totals.items():
            totals[currency] = totals.get(currency, Decimal(0)) + total
        return replace(self, totals=totals)


@dataclass(frozen=True)
class Population:
    """The counts and column totals of a ledger, as `inspect` shows them."""

    sources: tuple[Source, ...]
    records: int
    hidden: int
    columns: tuple[ColumnTotal, ...]
    set_aside: tuple[SetAside, ...]
    sum_checks: tuple[str, ...]

    @property
    def rows_set_aside(self) -> int:
        return sum(each.rows for each in self.set_aside)

    def merge(self, other: "Population") -> "Population":
        """This and a later chunk of the same ledger, as one."""
        later = {column.name: column for column in other.columns}
        return Population(
            sources=self.sources + other.sources[len(self.sources) :],
            records=self.records + other.records,
            hidden=self.hidden + other.hidden,
            columns=tuple(
                one.merge(later.get(one.name, replace(one, totals={}))) for one in self.columns
            ),
            set_aside=self.set_aside + other.set_aside,
            sum_checks=self.sum_checks + other.sum_checks,
        )


def exact_total(values: ArrayLike) -> Decimal:
    """The sum of the amounts as they were written, with no floating-point drift.

    Each is taken to six decimals and missing ones are skipped, so the totals of parts add up to
    the total of the whole. The result has two decimals unless the amounts have more.
    """
    amounts = np.asarray(values, dtype=float)
    amounts = amounts[np.isfinite(amounts)]
    huge = np.abs(amounts) >= LARGEST_EXACT
    millionths = sum(int(amount) for amount in amounts[huge]) * 10**6
    amounts = amounts[~huge]
    cents = np.rint(amounts * 100)
    # Summed in two halves, so that no count of rows overflows 64 bits.
    high, low = np.divmod(cents.astype(np.int64), 2**26)
    millionths += (int(high.sum()) * 2**26 + int(low.sum())) * 10**4
    millionths += int(np.rint((amounts - cents / 100) * 1e6).sum())
    places = next(n for n in range(2, 7) if millionths % 10 ** (6 - n) == 0)
    return Decimal(f"{millionths // 10 ** (6 - places)}e-{places}")


def totals_by_currency(values: pd.Series, currencies: pd.Series | None) -> dict[str, Decimal]:
    """Exact totals. The key is "" with a single currency, and for rows that state none."""
    if currencies is None:
        return {"": exact_total(values)}
    groups = values.groupby(currencies.fillna(""))
    return {str(currency): exact_total(group) for currency, group in groups}


def population(ledger: Ledger) -> Population:
    """The counts and totals of a ledger or of one chunk; `Population.merge` joins chunks."""
    table = ledger.table

    def totals(name: str) -> dict[str, Decimal]:
        currency = None if name in ledger.converted else ledger.foreign.get(name, ledger.currency)
        return totals_by_currency(table[name], table[currency] if currency else None)

    columns = tuple(
        ColumnTotal(name, kind, totals(name) if kind == "number" else {})
        for name, kind in ledger.kinds.items()
    )
    hidden = int(ledger.places["hidden"].sum())
    return Population(
        ledger.sources, len(table), hidden, columns, ledger.set_aside, ledger.sum_checks
    )
