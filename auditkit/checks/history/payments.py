"""Each party's payments in date order, for the checks that set a party against its own history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import PARTY, Key, Scope, day_quantiles
from auditkit.checks.strength import tempered
from auditkit.keys import BLANK, NO_DAY, joint_ids, run_starts
from auditkit.records.evidence import Evidence

T = TypeVar("T")
Found = tuple[list[Evidence], int]  # with the number of subjects that were compared
BUYER: Key = ("buyer",)
PAIR: Key = ("party", "buyer")
OTHER_SUBJECTS = 3  # a buyer's needs change more readily than a party's prices
MOST_IF_EXPLAINED = 1.5
TWO_WAY, FEWEST_BACK = 0.3, 3  # the share of a party's rows that go the other way, and their number
SMALL_PARTY = 100  # payments


@dataclass(frozen=True, eq=False)
class LedgerFacts:
    """What a partition must know of the whole ledger."""

    reversals: np.ndarray
    sign: int  # of a payment; a bank statement writes them as negative
    first_day: int
    last_day: int
    by_day: pd.Series  # rows

    def share_before(self, days: np.ndarray) -> np.ndarray:
        """The ledger's own clock, which runs fast in a busy season: its rows before each day."""
        before = np.append(0, self.by_day.to_numpy().cumsum())
        return before[self.by_day.index.searchsorted(days)] / max(before[-1], 1)


@dataclass(frozen=True)
class Runs:
    """Items that are sorted by group, with the groups numbered from 0."""

    group: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return run_starts(self.group)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(np.append(self.starts, len(self.group)))

    @cached_property
    def place(self) -> np.ndarray:
        """Each item's place in its group, from 0."""
        return np.arange(len(self.group)) - self.starts[self.group]

    def total(self, values: Any) -> np.ndarray:
        return np.bincount(self.group, values, len(self.starts))

    def median(self, values: np.ndarray) -> np.ndarray:
        """By group, passing over NaN."""
        return pd.Series(values).groupby(self.group).median().to_numpy()

    def running(self, values: np.ndarray) -> np.ndarray:
        """The sum of each item and those before it in its group."""
        return pd.Series(values).groupby(self.group).cumsum().to_numpy()

    def shifted(self, values: np.ndarray, by: int) -> np.ndarray:
        """The value `by` places earlier in the group, or NaN."""
        place = self.place - by
        inside = (place >= 0) & (place < self.lengths[self.group])
        return np.where(inside, np.roll(values, by), np.nan)

    def best(self, values: np.ndarray) -> np.ndarray:
        """The first item of each group that has its highest value."""
        return np.lexsort((-values.round(9), self.group))[self.starts]


def numbered(*keys: np.ndarray) -> np.ndarray:
    """Numbers from 0 for the runs in which all the keys stay the same."""
    changes = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.append(0, np.cumsum(changes))[: len(keys[0])]


@dataclass(frozen=True)
class Histories(Runs):
    """Unreversed payments, by subject and currency, then by day and size."""

    entries: Entries
    facts: LedgerFacts
    roles: Key
    at: np.ndarray  # positions in `entries`

    @classmethod
    def of(
        cls, entries: Entries, facts: LedgerFacts, roles: Key = PARTY, dated: bool = False
    ) -> "Histories":
        """A subject is a value of each of the `roles`."""
        ids = [entries.ids(entries.columns.roles[role]) for role in roles]
        usable = standing(entries, facts.reversals)
        back = usable & (entries.units * facts.sign < 0)
        usable &= ~back & ~_two_way(ids[0] + 1, usable, back)
        usable &= np.all([each != BLANK for each in ids], axis=0)
        at = np.flatnonzero(usable & (entries.day != NO_DAY) if dated else usable)
        subject = joint_ids(entries.currency[at], *(each[at] for each in ids))
        order = np.lexsort((np.abs(entries.units[at]), entries.day[at], subject))
        return cls(subject[order], entries, facts, roles, at[order])

    @staticmethod
    def scan(entries: Entries, facts: LedgerFacts, work: Callable[["Histories"], T]) -> T:
        """`work` on the parties' dated payments."""
        return work(entries.shared(Histories.of, facts, PARTY, True))

    @cached_property
    def size(self) -> np.ndarray:
        return np.abs(self.entries.units[self.at]).astype(float)

    @cached_property
    def day(self) -> np.ndarray:
        return self.entries.day[self.at]

    @cached_property
    def first_of_size(self) -> np.ndarray:
        """The items that are their subject's first of an amount."""
        return ~pd.Series(joint_ids(self.group, self.size)).duplicated().to_numpy()

    @cached_property
    def distinct_sizes(self) -> np.ndarray:
        return self.total(self.first_of_size).astype(np.int64)

    @cached_property
    def by_day(self) -> Runs:
        """The rows, grouped by subject and day."""
        return Runs(numbered(self.group, self.day))

    @cached_property
    def days(self) -> Runs:
        """The groups of `by_day`, grouped by subject."""
        return Runs(self.group[self.by_day.starts])

    @cached_property
    def levels(self) -> np.ndarray:
        """The mean log size on each of `days`. The lines of one day are one observation."""
        return self.by_day.total(np.log(self.size)) / self.by_day.lengths

    @cached_property
    def small(self) -> np.ndarray:
        """The subjects with few enough payments to be one person's invention."""
        return self.lengths <= SMALL_PARTY

    def paid_between(self, after: np.ndarray, before: np.ndarray) -> np.ndarray:
        """By subject: whether it has a payment, in any currency, between those days."""
        subject = self.entries.agreeing(self.at, self._columns) * 2**33
        moments, own = np.sort(subject + self.day), subject[self.starts]
        return moments.searchsorted(own + before) > moments.searchsorted(own + after, "right")

    def unless_explained(self, strength: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """By subject. Size counts for little where a quantity accounts for most `chosen` items."""
        entries = self.entries
        if not entries.has_quantity:
            return strength
        clear = ~entries.weak[self.at]
        if clear.any():
            clear &= (entries.results["verdict"] == "clear").to_numpy()[self.at]
        explained = 2 * self.total(chosen & clear) > self.total(chosen)
        return np.where(explained, np.minimum(strength / 2, MOST_IF_EXPLAINED), strength)

    @property
    def _columns(self) -> list[str]:
        return [self.entries.columns.roles[role] for role in self.roles]

    def lead_in(self, item: int, sentence: str) -> str:
        """The sentence, after the name of the item's subject."""
        subject = " with ".join(self.entries.name(name, self.at[item]) for name in self._columns)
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
        item[self.at] = np.arange(len(self.at))
        group, money = self.group[chosen], self.size if money is None else money
        return self.entries.evidence(
            self.at[chosen], group, money[chosen], lambda at: describe(item[at]), strength[group]
        )


def _two_way(party: np.ndarray, rows: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The rows of parties that money goes to and comes from, as between a client's own accounts."""
    returned = np.bincount(party, back)
    return ((returned >= FEWEST_BACK) & (returned >= TWO_WAY * np.bincount(party, rows)))[party]


def scan_histories(
    scope: Scope,
    scan: Callable[..., Found],
    *arguments: Any,
    roles: Key = PARTY,
    dated: bool = True,
) -> Found:
    """Maps `scan` over the `Histories`, which reach back into any earlier file."""
    scope = scope.with_earlier
    facts = scope.shared(ledger_facts)
    return added(scope.map(_scan, facts, roles, dated, scan, arguments, by=roles))


def scan_subjects(
    scope: Scope, scan: Callable[..., Found], *others: Key, dated: bool = True
) -> list[Evidence]:
    """`tempered` evidence on each party and, if there are buyers, on those `others`."""
    found: dict[tuple[int, ...], Evidence] = {}
    for roles in (PARTY, *others) if scope.columns.buyer else (PARTY,):
        for one in tempered(*scan_histories(scope, scan, roles=roles, dated=dated)):
            if roles != PARTY:
                one = replace(one, among=(one.among or 1) * OTHER_SUBJECTS)
            best = found.setdefault(one.records, one)
            found[one.records] = max(best, one, key=lambda each: each.surprise(1))
    return list(found.values())


def added(parts: Sequence[Found]) -> Found:
    return [each for found, _ in parts for each in found], sum(number for _, number in parts)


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
    scan: Callable[..., Found],
    arguments: tuple[Any, ...],
) -> Found:
    histories = entries.shared(Histories.of, facts, roles, dated)
    return scan(histories, *arguments) if len(histories.at) else ([], 0)
