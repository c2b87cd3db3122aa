"""How likely one code is, given another, as learnt from the normal entries less the entry itself.

The chance of a value is that of meeting one at least as rare in the same context: the Good-Turing
estimate. An account that meets a new partner every week therefore earns nothing by meeting another.
To that is added the chance that even an unbroken habit is broken, which is fitted to the journal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditkit.checks.journal.book import Journal, first_of
from auditkit.checks.journal.signs import WEAKEST, Signs, at_least
from auditkit.keys import BLANK, joint_ids, run_starts
from auditkit.records.evidence import rarity

FEWEST = 3  # other entries, to make a habit
MOST_ALIKE = 0.1  # a value that a larger share of them have is part of the habit
HABIT_MONTHS = 5  # and so is one that comes in so many months, as a payroll does
PLAIN_ENTRY = 4  # accounts, such as a cost, its tax and two ways of paying; more make a batch


@dataclass(frozen=True)
class Habit:
    """For each line that was given: how the other normal entries with its context behave."""

    others: np.ndarray  # entries with the context
    alike: np.ndarray  # those among them that have the value too
    strength: np.ndarray
    entry: np.ndarray  # in order
    context: np.ndarray
    value: np.ndarray
    entries: np.ndarray  # `alike`, and the line's own entry if that is normal

    def usual(self, at: int) -> tuple[int, int]:
        """A line with the commonest value of that context, and how many other entries have it."""
        line = self._commonest[self.context[at]]
        own = slice(*self.entry.searchsorted([self.entry[at], self.entry[at] + 1]))
        has_it = (self.context[own] == self.context[at]) & (self.value[own] == self.value[line])
        return line, int(self.alike[own][has_it][0] if has_it.any() else self.entries[line])

    @cached_property
    def _commonest(self) -> np.ndarray:
        order = np.lexsort((-self.value, self.entries))
        commonest = np.zeros(self.context.max() + 1, dtype=np.int64)
        commonest[self.context[order]] = order
        return commonest


def habit(journal: Journal, entry: np.ndarray, context: np.ndarray, value: np.ndarray) -> Habit:
    """The three arrays describe some lines. One with a BLANK context or value is passed over."""
    usable = (context != BLANK) & (value != BLANK)
    context = joint_ids(np.where(usable, context, BLANK))
    pair, normal = joint_ids(context, value), journal.normal[entry] & usable
    once = normal & first_of(entry, pair)
    entries = np.bincount(pair, once)[pair]
    others = np.bincount(context, normal & first_of(entry, context))[context] - normal
    alike = entries - normal
    # Counted with the entry in, so that a tested entry and a normal one are treated alike.
    rarer = at_least(-(entries + ~normal), context, once) - normal
    judged = usable & (others >= FEWEST)
    unbroken = (
        judged & once & (np.bincount(context, once & (entries == 1))[context] == (alike == 0))
    )
    breaks = (1 + (alike[unbroken] == 0).sum()) / (1 + (1 / others[unbroken]).sum())
    breaks = min(breaks, 1)
    chance = np.minimum((rarer + breaks) / (others + breaks), 1)
    months = np.bincount(pair, normal & first_of(pair, normal, journal.month[entry]))[pair]
    is_habit = (alike > MOST_ALIKE * others) | (months >= HABIT_MONTHS)
    strength = -np.log10(chance) * (judged & ~is_habit)
    return Habit(others.astype(int), alike.astype(int), strength, entry, context, value, entries)


def of_lines(
    journal: Journal, strength: np.ndarray, units: np.ndarray, describe: Callable[[int], str]
) -> Signs:
    """The weightiest line of each entry that has one with any strength. `describe` takes a line.

    A batch has as many chances of an odd line as it has accounts, and is allowed for them. The
    result is then moved half way to its counted rarity among the entries, and never beyond.
    """
    strength = strength - np.log10(np.maximum(journal.postings / PLAIN_ENTRY, 1))[journal.entry]
    at = np.flatnonzero((strength >= WEAKEST) & (units > 0))
    at = at[np.lexsort((-(strength[at] + np.log10(units[at])).round(6), journal.entry[at]))]
    at = at[run_starts(journal.entry[at])]
    entry, fitted = journal.entry[at], strength[at].round(6)
    itself = ~journal.normal[entry]
    as_strong = at_least(fitted, np.zeros_like(at), ~itself)
    counted = rarity(as_strong + itself, journal.normal.sum() + itself)
    strength = np.minimum((fitted + counted) / 2, counted)
    return Signs(entry, strength, units[at], lambda i: describe(at[i]))


def within(code: np.ndarray, *more: np.ndarray) -> np.ndarray:
    """A context made of a code and further keys. It is BLANK where the code is."""
    return np.where(code == BLANK, BLANK, joint_ids(code, *more))
