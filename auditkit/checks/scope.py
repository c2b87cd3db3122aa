"""The whole ledger as a check reaches it, however many partitions hold its rows."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from auditkit.checks.blank_currency import blank_currency
from auditkit.checks.entries import Entries
from auditkit.checks.parameters import Parameters, read_parameters
from auditkit.engine.packing import GroupBy
from auditkit.engine.partitions import Partitions, together
from auditkit.engine.turns import once
from auditkit.errors import fold
from auditkit.keys import NO_DAY
from auditkit.records.columns import Columns
from auditkit.records.evidence import Evidence
from auditkit.records.ledger import Ledger, Source
from auditkit.records.scored import ScoredRows, renumbered
from auditkit.settings import Settings

if TYPE_CHECKING:
    from auditkit.rules.parser import Rule

T = TypeVar("T")
# Keys by which rows are seen together. Of each, the first role that has a column applies.
Key = tuple[str, ...]
ANY_ORDER: Key = ()
PARTY: Key = ("party",)
DOCUMENT: Key = ("document",)
CHARGE: Key = ("party", "amount")  # rows of one party and one amount, whatever its sign
SPARSE = ("document", "buyer")  # often blank in most rows, which are then not kept together
# The only results that a scan may read if it groups by anything but the party.
BRIEF = ("role", "known", "weak", "unsupported", "outside", "expected", "low", "high", "p_value")

OVERLAP = 20  # with so many rows in both files, or half of either, they cover the same period


@dataclass(frozen=True)
class EarlierRows:
    """Another file's rows, in which a check may look for the first of two payments."""

    partitions: Partitions
    head: Ledger
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class RowCounts:
    """Counts over the whole ledger, by which a check judges what is usual in it."""

    rows: int
    debits: int  # rows above zero
    credits: int
    by_currency: pd.Series
    by_day: pd.Series  # of the rows that have a date, in order


@dataclass(frozen=True)
class AmountSizes:
    """The distribution of one currency's amounts, ignoring signs and zeros."""

    units: np.ndarray  # rising, and to three significant digits
    rows: np.ndarray

    @property
    def total(self) -> float:
        return float(self.units.astype(float) @ self.rows)

    def winsorised_mean(self, share: float) -> float:
        """The mean, with no amount counted as more than that quantile."""
        return float(np.average(np.minimum(self.units, self.quantile(share)), weights=self.rows))

    def quantile(self, share: float) -> float:
        return float(self.units[self.rows.cumsum().searchsorted(share * self.rows.sum())])

    def at_least(self, units: np.ndarray) -> np.ndarray:
        """How many rows are as large as each of those sizes."""
        return np.append(self.rows[::-1].cumsum()[::-1], 0)[self.units.searchsorted(_cut(units))]


@dataclass(frozen=True, eq=False)
class Scope:
    """The scored ledger, its columns and the settings, for checks to map their work over.

    A `scan` is a function of an `Entries` and any further arguments. It is called once for each
    partition, perhaps on another machine, so it must be defined at the top of a module.
    """

    partitions: Partitions
    names: tuple[str, ...]  # the ledger's columns
    columns: Columns
    settings: Settings
    known_parties: Collection[str] = ()  # the `code_key` of each party of the normal rows
    earlier: EarlierRows | None = None
    tables: Mapping[str, Ledger] = field(default_factory=dict)  # such as master lists, by option
    reference: "Scope | None" = None  # the normal rows of a separate reference
    rules: "tuple[Rule, ...]" = ()  # the auditor's own
    item: str | None = None  # the code that says most about the price
    own: "Scope | None" = None  # the ledger alone, if this scope adds earlier rows to it
    _shared: dict[Hashable, Future] = field(default_factory=dict, init=False)

    def map(self, scan: Callable[..., T], *arguments: Any, by: Key = ANY_ORDER) -> list[T]:
        """The result of `scan` for each partition. Rows that agree in `by` share a partition."""
        roles = self.columns.roles | {"amount": self.columns.target}
        role = next((role for role in by if role in roles), None)
        results = None if role == "party" else BRIEF
        key = GroupBy(roles[role], role not in SPARSE, results) if role else None
        view = self.shared(_entries_of)
        return list(self.partitions.map(partial(_call, scan, arguments), key, view))

    def collect(
        self, scan: Callable[..., Iterable[Evidence]], *arguments: Any, by: Key = ANY_ORDER
    ) -> list[Evidence]:
        """The evidence from all partitions."""
        return [each for found in self.map(scan, *arguments, by=by) for each in found]

    def add_up(self, scan: Callable[..., Any], *arguments: Any, by: Key = ANY_ORDER) -> Any:
        """The sum of the partitions' Series or frames, label by label."""
        return _added(self.map(scan, *arguments, by=by))

    def select(
        self, scan: Callable[..., np.ndarray], *arguments: Any, by: Key = ANY_ORDER
    ) -> Entries:
        """The rows whose positions `scan` gives, from all partitions, as one `Entries`."""
        return self.shared(_entries_of)(
            ScoredRows.concat(self.map(_picked, scan, arguments, by=by))
        )

    def names_test(self, *names: str) -> bool:
        """Whether `--tests` gives one of these names."""
        given = (fold(str(name).replace("_", "-")) for name in self.settings.tests or ())
        return not set(given).isdisjoint(map(fold, names))

    def shared(self, work: Callable[["Scope"], T]) -> T:
        """The result of work that several checks need, done once."""
        return once(self._shared, work, partial(work, self))

    def forget(self, *work: Callable[["Scope"], Any]) -> None:
        """Drops `shared` results that are large. They are worked out again if asked for."""
        for each in work:
            self._shared.pop(each, None)

    def together(self, jobs: Sequence[Callable[[], T]], step: str) -> list[T]:
        """The results of functions that map over this scope. One pass serves all that wait."""
        earlier = [self.earlier.partitions] if self.earlier else []
        return together(jobs, step, self.partitions, *earlier)

    @cached_property
    def parameters(self) -> Parameters:
        return read_parameters(self.settings)

    @property
    def blank_currency(self) -> str:
        """What `Entries` take a blank currency for."""
        return (self.own or self).shared(_blank_currency)

    @property
    def counts(self) -> RowCounts:
        return self.shared(_row_counts)

    @property
    def sizes(self) -> dict[str, AmountSizes]:
        """By currency."""
        return self.shared(_amount_sizes)

    @property
    def with_earlier(self) -> "Scope":
        """The ledger together with the earlier rows, on the columns that both have."""
        if self.earlier is None or missing_columns(self.earlier.head, self.columns):
            return self
        return self.shared(_with_earlier)


def missing_columns(file: Ledger, columns: Columns) -> list[str]:
    """The columns that another file would need for its rows to be set beside the ledger's."""
    needed = filter(None, (columns.target, columns.currency, *columns.roles.values()))
    return [name for name in needed if name not in file.kinds]


def day_quantiles(by_day: pd.Series, shares: Iterable[float]) -> np.ndarray:
    """The days by which those shares of the dated rows have passed."""
    ranks = np.rint(np.fromiter(shares, float) * (by_day.sum() - 1))
    return by_day.index.to_numpy()[by_day.cumsum().searchsorted(ranks, side="right")]


def _entries_of(scope: Scope) -> Callable[[ScoredRows], Entries]:
    return partial(
        Entries,
        columns=scope.columns,
        settings=scope.settings,
        earlier=scope.earlier.sources if scope.earlier else (),
        blank_currency=scope.blank_currency,
    )


def _blank_currency(scope: Scope) -> str:
    return blank_currency(scope.partitions, scope.columns)


def _call(scan: Callable[..., T], arguments: tuple[Any, ...], entries: Entries) -> T:
    return scan(entries, *arguments)


def _picked(entries: Entries, scan: Callable[..., np.ndarray], arguments: tuple) -> ScoredRows:
    return entries.rows.take(scan(entries, *arguments))


def _added(parts: Iterable[Any]) -> Any:
    stacked = pd.concat(parts)
    return stacked.groupby(level=list(range(stacked.index.nlevels))).sum()


def _row_counts(scope: Scope) -> RowCounts:
    signs, currencies, days = map(_added, zip(*scope.map(_counts), strict=True))
    return RowCounts(int(currencies.sum()), int(signs[1]), int(signs[-1]), currencies, days)


def _counts(entries: Entries) -> tuple[pd.Series, pd.Series, pd.Series]:
    signs = pd.Series({1: (entries.units > 0).sum(), -1: (entries.units < 0).sum()})
    currencies = np.bincount(entries.currency, minlength=len(entries.currencies))
    days = pd.Series(entries.day[entries.day != NO_DAY]).value_counts()
    return signs, pd.Series(currencies, entries.currencies), days


def _amount_sizes(scope: Scope) -> dict[str, AmountSizes]:
    return {
        str(currency): AmountSizes(own.index.get_level_values(1).to_numpy(), own.to_numpy())
        for currency, own in scope.add_up(_rows_by_size).groupby(level=0)
    }


def _cut(units: np.ndarray) -> np.ndarray:
    step = 10 ** np.maximum(np.log10(np.maximum(units, 1)).astype(np.int64) - 2, 0)
    return units // step * step


def _rows_by_size(entries: Entries) -> pd.Series:
    at = np.flatnonzero(entries.units)
    rows = pd.Series(at).groupby([entries.currency[at], _cut(np.abs(entries.units[at]))]).size()
    currency, size = (rows.index.get_level_values(level) for level in (0, 1))
    return rows.set_axis(pd.MultiIndex.from_arrays([entries.currencies[currency], size]))


def _with_earlier(scope: Scope) -> Scope:
    both = _including(scope, np.empty(0, dtype=np.int64))
    copied, rows = np.concatenate(both.map(_copied, by=CHARGE)), scope.counts.rows
    if len(copied) >= min(OVERLAP, (both.counts.rows - rows) / 2, max(rows / 2, 2)):
        return _including(scope, copied)
    return both


def _including(scope: Scope, left_out: np.ndarray) -> Scope:
    assert scope.earlier is not None
    names = tuple(name for name in scope.names if name in scope.earlier.head.kinds)
    change = partial(_as_earlier, names, left_out)
    partitions = scope.partitions.including(scope.earlier.partitions, change)
    return replace(scope, partitions=partitions, names=names, own=scope)


def _as_earlier(names: tuple[str, ...], left_out: np.ndarray, rows: ScoredRows) -> ScoredRows:
    """With negative record numbers, which none of the ledger's own rows can have."""
    rows = rows.take(np.flatnonzero(~(-1 - rows.results.index).isin(left_out)))
    records = -1 - rows.results.index
    ledger = renumbered(replace(rows.ledger, table=rows.ledger.table[list(names)]), records)
    return ScoredRows(ledger, pd.DataFrame({"role": "reference"}, index=records))


def _copied(entries: Entries) -> np.ndarray:
    """The earlier records that the ledger has too."""
    every = np.arange(len(entries.records))
    alike = entries.agreeing(every, entries.details, entries.charge, entries.document, entries.day)
    earlier = entries.records < 0
    return entries.records[earlier & np.isin(alike, alike[~earlier])]
