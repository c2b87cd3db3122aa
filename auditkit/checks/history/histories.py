"""Each party's or buyer's rows in date order, and how a test is run over them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import PARTY, Key, Scope, day_quantiles
from auditkit.checks.strength import beyond_chance, tempered
from auditkit.keys import BLANK, NO_DAY, Runs, joint_ids, sort_order
from auditkit.phrases import count, series
from auditkit.records.evidence import Evidence
from auditkit.settings import THRESHOLDS

Found = tuple[list[Evidence], int]  # with the number of subjects that were compared
BUYER: Key = ("buyer",)
PAIR: Key = ("party", "buyer")
OTHER_SUBJECTS = 3  # a buyer's needs change more readily than a party's prices
LEAST_STRENGTH = 1.5  # of a sign that is read from a fitted tail
EXPLAINED = 0.01  # the model's p-value from which a row's quantity accounts for its size
TWO_WAY, FEWEST_BACK = 0.3, 3  # the share of a party's rows that go the other way, and their number
SMALL_PARTY = 100  # rows


@dataclass(frozen=True, eq=False)
class LedgerFacts:
    """What a partition must know of the whole ledger."""

    reversals: np.ndarray
    sign: int  # of most amounts; a bank statement writes payments as negative
    first_day: int
    last_day: int
    by_day: pd.Series  # rows

    def share_before(self, days: np.ndarray) -> np.ndarray:
        """The ledger's own clock, which runs fast in a busy season: its rows before each day."""
        before = np.append(0, self.by_day.to_numpy().cumsum())
        return before[self.by_day.index.searchsorted(days)] / max(before[-1], 1)


class Histories(Runs):
    """Unreversed rows of the usual sign, by subject and currency, then by day and size.

    A *subject* is a value of each of the `roles`. An *item* is a place in this order, and `at`
    gives its position in the `entries`.
    """

    def __init__(
        self, entries: Entries, facts: LedgerFacts, roles: Key, at: np.ndarray, subject: np.ndarray
    ) -> None:
        super().__init__(subject)
        self.entries, self.facts, self.roles, self.at = entries, facts, roles, at
        self.size, self.day = np.abs(entries.units[at]).astype(float), entries.day[at]

    def only(self, subjects: np.ndarray) -> "Histories":
        """The histories of the subjects in that mask, which are numbered afresh."""
        kept = subjects[self.group]
        return Histories(self.entries, self.facts, self.roles, self.at[kept], self.group[kept])

    @cached_property
    def by_size(self) -> np.ndarray:
        """The items by subject and size, then by day."""
        return sort_order(self.group, np.abs(self.entries.units[self.at]))

    @cached_property
    def charges(self) -> Runs:
        """The items of `by_size`, grouped by subject and size."""
        return Runs(self.group, self.size[self.by_size])

    @cached_property
    def times(self) -> np.ndarray:
        """On the first item of each of a subject's amounts, how often that comes; else 0."""
        times = np.zeros(len(self.at), dtype=np.int64)
        times[self.by_size[self.charges.starts]] = self.charges.lengths
        return times

    @cached_property
    def distinct_sizes(self) -> np.ndarray:
        return self.total(self.times > 0)

    @cached_property
    def by_day(self) -> Runs:
        """The items, grouped by subject and day."""
        return Runs(self.group, self.day)

    @cached_property
    def days(self) -> Runs:
        """The groups of `by_day`, grouped by subject."""
        return Runs(self.group[self.by_day.starts])

    @cached_property
    def levels(self) -> np.ndarray:
        """The mean log size on each of `days`. The lines of one day are one observation."""
        return np.bincount(self.by_day.group, np.log(self.size)) / self.by_day.lengths

    @property
    def small(self) -> np.ndarray:
        """The subjects with few enough rows to be one person's invention."""
        return self.lengths <= SMALL_PARTY

    def paid_between(self, after: np.ndarray, before: np.ndarray) -> np.ndarray:
        """By subject: whether it has a row, in any currency, between those days."""
        subject = self.entries.agreeing(self.at, self._columns) * 2**33
        moments, own = np.sort(subject + self.day), subject[self.starts]
        return moments.searchsorted(own + before) > moments.searchsorted(own + after, "right")

    def unless_explained(self, strength: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """By subject. Size counts for little where a quantity accounts for most `chosen` items."""
        if not self.entries.has_quantity:
            return strength
        explained = self.entries.shared(_explained)[self.at]
        mostly = 2 * self.total(chosen & explained) > self.total(chosen)
        return np.where(mostly, np.minimum(strength / 2, LEAST_STRENGTH), strength)

    def lead_in(self, item: int, sentence: str) -> str:
        """The sentence, after the name of the item's subject, and with any rows that it omits."""
        subject = " with ".join(self.entries.name(name, self.at[item]) for name in self._columns)
        omitted = [
            count(int(rows), kind.format("row"), kind.format("rows"))
            for kind, by_subject in self._omitted.items()
            if (rows := by_subject[self.group[item]])
        ]
        if omitted:
            sentence = f"{sentence[:-1]} (not counting {series(omitted)})."
        return f"{subject}: {sentence}"

    def money(self, size: float, item: int) -> str:
        """A size as the ledger writes it, in the currency of that item."""
        return self.entries.money(size * self.facts.sign, self.at[item])

    def evidence(
        self,
        chosen: np.ndarray,
        describe: Callable[[np.ndarray], str],
        strength: np.ndarray,
        money: np.ndarray | None = None,
    ) -> list[Evidence]:
        """Evidence for each subject that has `chosen` items.

        `describe` is given those items. `strength` is by subject, and `money` by item.
        """
        item = np.zeros(len(self.entries.units), dtype=np.int64)
        item[self.at[chosen]] = np.flatnonzero(chosen)
        group, money = self.group[chosen], self.size if money is None else money
        return self.entries.evidence(
            self.at[chosen], group, money[chosen], lambda at: describe(item[at]), strength[group]
        )

    @cached_property
    def _columns(self) -> list[str]:
        return [self.entries.columns.roles[role] for role in self.roles]

    @cached_property
    def _omitted(self) -> dict[str, np.ndarray]:
        """How many of each subject's rows are not in its history, by the phrase for them."""
        units, stands = self.entries.units, standing(self.entries, self.facts.reversals)
        subject = joint_ids(*map(self.entries.ids, self._columns))
        usual, own = stands & (units * self.facts.sign > 0), subject[self.at[self.starts]]
        kinds = {
            "reversed {}": ~stands & (units != 0),
            "{} of the other sign": stands & ~usual,
            "{} with no amount": units == 0,
        }
        counts = {kind: np.bincount(subject, rows)[own] for kind, rows in kinds.items()}
        others = np.bincount(subject, usual)[own] - self.lengths
        return counts | {"{} with another currency or no date": others}


def size_check(name: str, title: str, run: Callable[[Scope], Outcome], *needs: str) -> Check:
    """A test that weighs sizes `unless_explained`, and so reads the model's ranges."""
    return Check(name, title, run, ("party", *needs), family="size", depends_on=THRESHOLDS)


def scan_histories(
    scope: Scope,
    scan: Callable[..., Found],
    *arguments: Any,
    roles: Key = PARTY,
    dated: bool = True,
) -> Found:
    """Maps `scan` over the `Histories`, which reach back into any earlier file."""
    parts = map_histories(scope, scan, *arguments, roles=roles, dated=dated)
    return [each for found, _ in parts for each in found], sum(number for _, number in parts)


def map_histories(
    scope: Scope, scan: Callable[..., Any], *arguments: Any, roles: Key = PARTY, dated: bool = True
) -> list[Any]:
    """The result for each partition that has any history. With `dated`, rows need a date."""
    scope = scope.with_earlier
    facts = scope.shared(ledger_facts)
    dated = dated and facts.by_day.sum() < scope.counts.rows  # else both kinds are the same
    parts = scope.map(_scan, facts, roles, dated, scan, arguments, by=roles)
    return [part for part in parts if part is not None]


def scan_subjects(
    scope: Scope, scan: Callable[..., Found], *roles: Key, dated: bool = True, doubt: float = 1
) -> list[Evidence]:
    """`tempered` evidence that is `beyond_chance`, on each kind of subject that the ledger has.

    Of several pieces on the same rows, the surest is kept.
    """
    found: dict[tuple[int, ...], Evidence] = {}
    for kind in (kind for kind in roles if set(kind) <= scope.columns.roles.keys()):
        factor = doubt * (1 if kind == roles[0] else OTHER_SUBJECTS)
        for one in tempered(*scan_histories(scope, scan, roles=kind, dated=dated), factor):
            best = found.setdefault(one.records, one)
            found[one.records] = max(best, one, key=lambda each: each.surprise(1))
    return list(filter(beyond_chance, found.values()))


def ledger_facts(scope: Scope) -> LedgerFacts:
    counts = scope.counts
    first, last = day_quantiles(counts.by_day, [0.01, 0.99]) if len(counts.by_day) else (0, 0)
    sign = -1 if counts.credits > counts.debits else 1
    return LedgerFacts(scope.shared(reversed_records), sign, int(first), int(last), counts.by_day)


def _scan(
    entries: Entries,
    facts: LedgerFacts,
    roles: Key,
    dated: bool,
    scan: Callable[..., Any],
    arguments: tuple[Any, ...],
) -> Any:
    histories = entries.shared(_histories, facts, roles, dated)
    return scan(histories, *arguments) if len(histories.at) else None


def _histories(entries: Entries, facts: LedgerFacts, roles: Key, dated: bool) -> Histories:
    ids = [entries.ids(entries.columns.roles[role]) for role in roles]
    usable = standing(entries, facts.reversals)
    back = usable & (entries.units * facts.sign < 0)
    usable &= ~back & ~_two_way(ids[0] + 1, usable, back)
    usable &= np.all([each != BLANK for each in ids], axis=0)
    if dated:
        usable &= entries.day != NO_DAY
    at = entries.shared(_by_day_and_size)
    at, subject = at[usable[at]], joint_ids(entries.currency, *ids)
    at = at[sort_order(subject[at])]
    return Histories(entries, facts, roles, at, subject[at])


def _by_day_and_size(entries: Entries) -> np.ndarray:
    return sort_order(entries.day, np.abs(entries.units))


def _two_way(party: np.ndarray, rows: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The rows of parties that money goes to and comes from, as between a client's own accounts."""
    returned = np.bincount(party, back)
    return ((returned >= FEWEST_BACK) & (returned >= TWO_WAY * np.bincount(party, rows)))[party]


def _explained(entries: Entries) -> np.ndarray:
    p_value = entries.results.reindex(columns=["p_value"])["p_value"]  # earlier files have none
    return ~entries.weak & (p_value > EXPLAINED).to_numpy()
