"""What a test of entries hands back, and how rare a sign is in this journal."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from auditkit.checks.journal.book import Journal
from auditkit.checks.protocol import Family
from auditkit.keys import distinct_within
from auditkit.records.evidence import rarity

WEAKEST = 0.7  # a sign that more than one entry in five shows is none
ROUTINE_MONTHS = 3  # a kind of entry that shows a sign in so many months does so by habit


@dataclass(frozen=True)
class Signs:
    """The entries that show one sign. Arrays are by sign, and `describe` takes a place in them."""

    entry: np.ndarray
    strength: np.ndarray
    units: np.ndarray  # the money in question
    describe: Callable[[int], str]  # completes "Entry 'J1042': it ..."
    partner: np.ndarray | None = None  # another entry that belongs to the same matter
    parameters: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EntryTest:
    """One test of whole entries."""

    name: str
    title: str
    find: Callable[[Journal], Signs]
    showing: str  # completes "Entries ..."
    needs: tuple[str, ...] = ()
    family: Family = ""
    supporting: bool = False  # the sign is too common by chance to make a lead alone
    explains: tuple[str, ...] = ()  # tests of its family that see the same fact but say less of it


def graded(
    journal: Journal,
    level: np.ndarray,
    peers: np.ndarray | None = None,
    monthly: np.ndarray | None = None,
) -> np.ndarray:
    """By entry: how rare it is to show a sign at its `level` or higher. Level 0 shows none.

    An entry is compared with the normal entries among its `peers`, or with all. A kind of entry
    that shows the sign month after month, as rent is round, is routine and does not count. For a
    sign of the period end, `monthly` is the level if every month were a period.
    """
    monthly = level if monthly is None else monthly
    shown = np.flatnonzero((monthly > 0) & journal.normal)
    months = np.zeros(journal.count)
    months[journal.kind[shown]] = distinct_within(journal.kind[shown], journal.month[shown])
    in_kind = _rarity_within(journal, monthly > 0, journal.kind)
    is_routine = (months[journal.kind] >= ROUTINE_MONTHS) & (in_kind < WEAKEST)
    peers = np.zeros(journal.count, dtype=np.int64) if peers is None else peers
    return _rarity_within(journal, level * ~is_routine, peers)


def of_whole_entries(
    journal: Journal,
    level: np.ndarray,
    describe: Callable[[int], str],
    parameters: dict[str, str] | None = None,
    **comparing: np.ndarray,
) -> Signs:
    """The entries with a `level` above 0, each in question as a whole. `describe` takes one."""
    at = np.flatnonzero(level > 0)
    strength = graded(journal, level, **comparing)[at]
    return Signs(at, strength, journal.size[at], lambda i: describe(at[i]), None, parameters or {})


def at_least(values: np.ndarray, groups: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """For each value, how many of the `counted` values of its group are as high."""
    ranks = np.unique(values, return_inverse=True)[1]
    width = len(values) + 1
    keys = groups * width + ranks
    ordered = np.sort(keys[counted])
    return ordered.searchsorted((groups + 1) * width) - ordered.searchsorted(keys)


def _rarity_within(journal: Journal, level: np.ndarray, groups: np.ndarray) -> np.ndarray:
    itself = ~journal.normal
    alike = at_least(level, groups, journal.normal) + itself
    return rarity(alike, np.bincount(groups, journal.normal)[groups] + itself)
