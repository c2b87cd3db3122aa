"""Ledger rows as the checks see them: arrays of amounts, days and codes, each worked out once."""

import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from auditkit.checks.parameters import read_parameters
from auditkit.checks.wording import named, when
from auditkit.keys import (
    BLANK,
    Runs,
    canonical_order,
    code_ids,
    currency_ids,
    day_numbers,
    distinct_within,
    joint_ids,
    sizes,
    sort_order,
)
from auditkit.phrases import money
from auditkit.records.columns import Columns
from auditkit.records.evidence import Evidence
from auditkit.records.ledger import Source
from auditkit.records.places import place_names
from auditkit.records.scored import ScoredRows
from auditkit.settings import Settings

T = TypeVar("T")
UNITS = 1000  # money is compared in whole thousandths, the smallest coin that any currency has
LARGEST = 2.0**62 / UNITS
WIDE_RANGE = 1.0  # times the expectation
ROUTINE_ROWS = 20
NO_NUMBER = ("", "-", "--", "?", "0", "n/a", "na", "none", "null", "nil", "tba", "tbc", "unknown")
ROUNDED_BY_EXCEL = r"\d\.\d{1,5}e\+\d\d"  # what is left of a long number, such as 2.03E+11


def to_units(amounts: Any) -> Any:
    return np.rint(np.clip(amounts, -LARGEST, LARGEST) * UNITS).astype(np.int64)


class Entries:
    """One partition's rows. Arrays are by position, and `records` gives each row's number."""

    def __init__(
        self,
        rows: ScoredRows,
        columns: Columns,
        settings: Settings,
        earlier: Sequence[Source] = (),  # the files of any rows with negative record numbers
        blank_currency: str = "",
    ) -> None:
        self.rows, self.columns, self.settings, self._earlier = rows, columns, settings, earlier
        self.table, self.results = rows.ledger.table, rows.results
        self.records = self.table.index.to_numpy()
        self.tested = (self.results["role"] == "tested").to_numpy()
        self.parameters = read_parameters(settings)
        amount = self.table[columns.target].to_numpy(dtype=float)
        self.units: np.ndarray = to_units(np.where(np.abs(amount) < LARGEST, amount, 0))
        ids, names = currency_ids(self.table, columns.currency)
        names = np.where(names == "", blank_currency, names)
        self.currencies, merged = np.unique(names, return_inverse=True)
        self.currency: np.ndarray = merged[ids]
        self.day = day_numbers(self.table, columns.date)
        self._ids: dict[str | None, np.ndarray] = {None: np.zeros(len(rows), dtype=np.int64)}
        self._cells: dict[str | None, Any] = {}
        self._shared: dict[Hashable, Any] = {}

    def codes(self, column: str) -> tuple[np.ndarray, pd.Index]:
        """A number for each row's code, or BLANK, and the `code_key` that each stands for."""
        return self.shared(_codes, column)

    def ids(self, column: str | None) -> np.ndarray:
        """A number for each value, or BLANK. With no such column, all rows are alike."""
        if column not in self._ids:
            values = self.table[column]
            is_text = values.dtype.kind not in "fiuM"
            self._ids[column] = (self.codes(str(column)) if is_text else pd.factorize(values))[0]
        return self._ids[column]

    def agreeing(self, at: np.ndarray, names: Iterable[str], *more: np.ndarray) -> np.ndarray:
        """For the rows `at`, numbers that are equal where those columns and `more` all are."""
        return joint_ids(*more, *(self.ids(name)[at] for name in names))

    def among(self, records: np.ndarray) -> np.ndarray:
        """The positions of those records that are in this partition."""
        return np.flatnonzero(self.table.index.isin(records))

    def positions(self, pairs: np.ndarray) -> np.ndarray:
        """The positions of those pairs of records that are in this partition."""
        found = self.table.index.get_indexer(pairs.ravel()).reshape(-1, 2)
        return found[(found >= 0).all(axis=1)]

    def in_date_order(self, at: np.ndarray, *within: np.ndarray) -> np.ndarray:
        """The positions `at` by date and then by their other cells, whatever the file's order.

        Any keys `within`, which have a value for each of those positions, come before the date.
        """
        order = sort_order(*within, self.day[at])
        at, ties = at[order], Runs(*(key[order] for key in (*within, self.day[at]))).group
        tied = np.flatnonzero(sizes(ties) > 1)
        if len(tied):
            first = filter(None, (self.columns.date, self.columns.document))
            by_cells = tied[canonical_order(self.table.iloc[at[tied]], first)]
            at[tied] = at[by_cells[sort_order(ties[by_cells])]]
        return at

    def shared(self, work: Callable[..., T], *arguments: Hashable) -> T:
        """The result of `work(self, *arguments)`, which several checks need, done once."""
        if (work, arguments) not in self._shared:
            # A result that held these entries would keep every partition in memory, in a cycle.
            self._shared[work, arguments] = work(weakref.proxy(self), *arguments)
        return self._shared[work, arguments]

    @property
    def has_quantity(self) -> bool:
        return any(self.table[name].dtype.kind in "fiu" for name in self.details)

    def in_currency(self, name: str) -> np.ndarray:
        return (self.currencies == name)[self.currency]

    @cached_property
    def weak(self) -> np.ndarray:
        """Rows with no range, one too wide to show a doubled amount, or no like rows behind it.

        With no quantity, a wide range only says how large a kind of row tends to be.
        """
        # An earlier file's rows have none of these.
        said = self.results.reindex(columns=["weak", "unsupported", "expected", "low", "high"])
        sound = said["weak"].eq(False) & said["unsupported"].ne(True) & said["high"].notna()
        if not self.has_quantity:
            sound &= said["high"] - said["low"] <= WIDE_RANGE * said["expected"].abs()
        return ~sound.to_numpy()

    @property
    def party(self) -> np.ndarray:
        return self.ids(self.columns.party)

    @cached_property
    def document_text(self) -> pd.Series:
        """Document numbers, trimmed and by position; "" where the cell is empty."""
        values = self.table[self.columns.document].reset_index(drop=True)
        if values.dtype.kind == "f":
            return values.astype("str").str.removesuffix(".0").fillna("")
        return values.astype("str").str.strip().fillna("")

    @cached_property
    def document(self) -> np.ndarray:
        """A number for each document; BLANK for a filler such as N/A, or with no such column."""
        if self.columns.document is None:
            return np.full(len(self.table), BLANK)
        ids, keys = pd.factorize(self.document_text.str.lower())
        filler = keys.isin(NO_NUMBER) | keys.str.fullmatch(ROUNDED_BY_EXCEL)
        return np.where(filler[ids], BLANK, ids)

    @cached_property
    def details(self) -> list[str]:
        """The modelled columns, and the buyer, which say what a row was for."""
        parts = (self.columns.party, self.columns.document, self.columns.currency)
        using = dict.fromkeys(filter(None, (*self.columns.using, self.columns.buyer)))
        return [name for name in using if name not in parts and self.table[name].dtype.kind != "M"]

    def same_details(self, pairs: np.ndarray) -> np.ndarray:
        """Whether the two rows of each pair agree in all the `details`."""
        same = np.ones(len(pairs), dtype=bool)
        for name in self.details if len(pairs) else ():
            same &= np.equal(*self.ids(name)[pairs.T])
        return same

    @cached_property
    def charge(self) -> np.ndarray:
        """Equal for rows with the same party, currency and amount."""
        return joint_ids(self.party, self.currency, self.units)

    @cached_property
    def repeated(self) -> np.ndarray:
        """Rows whose party has another row of the same amount."""
        return (sizes(self.charge) > 1) & (self.units != 0) & (self.party != BLANK)

    def money(self, units: float, at: int) -> str:
        """An amount in the currency of the row `at`."""
        return money(float(units) / UNITS, self.currencies[self.currency[at]])

    def in_all(self, at: np.ndarray) -> str:
        """The money in rows of one currency. Debits and credits must not cancel here."""
        units = self.units[at]
        signs = ", ignoring signs" if (units < 0).any() else ""
        return f"{self.money(np.abs(units).sum(dtype=float), at[0])} in all{signs}"

    def name(self, column: str | None, at: int) -> str:
        """A cell after its column's name: Vendor 'Acme'."""
        if column not in self._cells:
            self._cells[column] = self.table[column].array
        return named(column, self._cells[column][at])

    def lead_in(self, at: int, sentence: str) -> str:
        """The sentence, after the name of the row's party if it has one."""
        if self.columns.party is None or self.party[at] == BLANK:
            return sentence[:1].upper() + sentence[1:]
        return f"{self.name(self.columns.party, at)}: {sentence}"

    def evidence(
        self,
        at: np.ndarray,
        group: np.ndarray,
        units: np.ndarray,
        describe: Callable[[np.ndarray], str],
        strength: np.ndarray | float = 0.0,
        normal_too: bool = False,
        by_party: bool = False,
        among: np.ndarray | float | None = None,
        **more: Any,
    ) -> list[Evidence]:
        """Evidence for each group of the rows `at` that has a tested row, a currency at a time.

        `units` is each row's share of the money in question; `strength` and `among` may be by row
        too. A group's reason is `describe` of its positions, which keep their order in `at`.
        With `normal_too`, a group needs no tested row. With `by_party`, its party is its `cause`.
        `more` are further fields of `Evidence`.
        """
        if not len(at):
            return []
        group = joint_ids(group, self.currency[at])
        order = sort_order(group)
        order = order[(np.bincount(group, weights=self.tested[at] | normal_too) > 0)[group[order]]]
        groups, rows = Runs(group[order]), at[order]
        amounts = (groups.total(units[order].astype(float)) / UNITS).tolist()
        strengths, amongs = (
            np.broadcast_to(np.array(each), at.shape)[order[groups.starts]].tolist()
            for each in (strength, among)
        )
        found = []
        for n, (start, end) in enumerate(pairwise([*groups.starts.tolist(), len(rows)])):
            members = rows[start:end]
            records, reason = self.records[members].tolist(), describe(members)
            if min(records) < 0:
                places = self.rows.ledger.places.loc[[max(one for one in records if one < 0)]]
                reason += f" See {place_names(self._earlier, places, name_files=True)[0]}."
            if by_party and self.columns.party:
                more["cause"] = self.name(self.columns.party, members[0]).casefold()
            own = tuple(one for one in records if one >= 0)
            currency, weight = self.currencies[self.currency[members[0]]], round(strengths[n], 6)
            found.append(
                Evidence(reason, own, amounts[n], currency, weight, among=amongs[n], **more)
            )
        return found

    def evidence_of_pairs(
        self,
        pairs: np.ndarray,
        describe: Callable[[int], str],
        strength: np.ndarray,
        among: np.ndarray | None = None,
        by_party: bool = False,
    ) -> list[Evidence]:
        """As `evidence`, with the second row's size at stake. `describe` takes a pair's index."""
        index = {(first, second): n for n, (first, second) in enumerate(pairs.tolist())}
        return self.evidence(
            pairs.ravel(),
            np.arange(pairs.size) // 2,
            (np.abs(self.units[pairs]) * [0, 1]).ravel(),
            lambda pair: describe(index[pair[0], pair[1]]),
            strength.repeat(2),
            by_party=by_party,
            among=None if among is None else among.repeat(2),
        )

    def evidence_by_party(self, at: np.ndarray, what: str) -> list[Evidence]:
        """That each party's rows among `at` are `what`. A row with no party stands alone.

        The strength is the number of different amounts, for the check to turn into a rarity. It is
        zero for a party that does this as a routine.
        """

        def describe(members: np.ndarray) -> str:
            first, days = members[0], when(self.day[members])
            if len(members) == 1:
                sentence = f"{self.money(self.units[first], first)}{days} is {what}."
            else:
                sentence = f"{len(members):,} rows{days} are each {what}; {self.in_all(members)}."
            return self.lead_in(first, sentence)

        at = self.in_date_order(at)
        alone = (self.party[at] == BLANK) | (self.columns.party is None)
        group = np.where(alone, -1 - at, self.party[at])
        amounts = distinct_within(joint_ids(group), self.units[at])
        amounts *= sizes(joint_ids(group)) <= ROUTINE_ROWS
        return self.evidence(at, group, np.abs(self.units[at]), describe, amounts)


def _codes(entries: Entries, column: str) -> tuple[np.ndarray, pd.Index]:
    return code_ids(entries.table[column])
