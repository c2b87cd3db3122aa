"""What a test of entries hands back, and how rare a sign is in this journal."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from auditkit.checks.journal.book import Journal
from auditkit.keys import distinct_within, joint_ids, run_starts, sort_order
from auditkit.records.evidence import rarity

WEAKEST = 0.7  # a sign that more than one entry in five shows is none
ROUTINE_MONTHS = 3  # a kind of entry that shows a sign in so many months does so by habit
FEWEST_PEERS = 100  # the largest entries count as being of one size
PRIOR = 4  # entries that the wider group counts for
PLAIN_ENTRY = 4  # accounts, such as a cost, its tax and two ways of paying; more make a batch


class Signs(NamedTuple):
    """The entries that show one sign. Arrays are by sign, and `describe` takes a place in them."""

    entry: np.ndarray
    strength: np.ndarray
    units: np.ndarray  # the money in question
    describe: Callable[[int], str]  # completes "Entry 'J1042': it ..."
    together: Callable[[int], Sequence[int]] | None = None  # the entries of the same matter
    supporting: bool = False  # the sign is too common by chance to make a lead alone
    parameters: dict[str, str] | None = None

    def with_partners(self, partner: np.ndarray) -> "Signs":
        """`partner` is, by entry, the other entry of the same matter."""
        pairs = np.column_stack([self.entry, partner[self.entry]])
        return self._replace(together=lambda at: pairs[at].tolist())

    def stating(self, **parameters: object) -> "Signs":
        return self._replace(
            parameters={name.replace("_", " "): str(value) for name, value in parameters.items()}
        )


class EntryTest(NamedTuple):
    """One test of whole entries."""

    name: str
    title: str
    find: Callable[[Journal], Signs]
    needs: tuple[str, ...] = ()


def counted_signs(
    journal: Journal,
    level: np.ndarray,
    describe: Callable[..., str],
    *figures: np.ndarray,
    peers: np.ndarray | None = None,
    monthly: np.ndarray | None = None,
) -> Signs:
    """The entries with a `level` above 0, each as strong as it is rare to reach that level.

    `describe` takes an entry and its `figures`. An entry is compared with its `peers`, or with all.
    A kind of entry that shows the sign month after month, as rent is round, is routine and does not
    count. For a sign of the period end, `monthly` is the level if every month were a period.
    """
    kind, at = journal.kind, np.flatnonzero((level > 0) & journal.ordinary)
    shown = np.flatnonzero(((level if monthly is None else monthly) > 0) & journal.normal)
    months = np.zeros(kind.max() + 1)
    months[kind[shown]] = distinct_within(kind[shown], journal.month[shown])
    in_kind = rarity(
        np.bincount(kind[shown], minlength=len(months)), np.bincount(kind, journal.normal)
    )
    is_rare = ((months < ROUTINE_MONTHS) | (in_kind >= WEAKEST))[kind[at]]
    peers = np.zeros(journal.count, dtype=np.int8) if peers is None else peers
    alike = at_least(level[at] * is_rare, peers[at])
    strength = rarity(alike, np.bincount(peers, journal.ordinary)[peers[at]]) * is_rare
    kept = np.column_stack([at, *(each[at] for each in figures)]).astype(np.int32)
    return Signs(kept[:, 0], strength, journal.size[at], lambda i: describe(*kept[i].tolist()))


def fitted_signs(
    journal: Journal,
    entry: np.ndarray,
    strength: np.ndarray,
    units: np.ndarray,
    describer: Callable[[np.ndarray], Callable[[int], str]],
    weakest: float = WEAKEST,
) -> Signs:
    """The weightiest line of each entry that has one with any strength.

    The arrays describe some lines. `describer` is given the places of those that are chosen, and
    keeps only what it needs to describe them. A batch has as many chances of an odd line as it has
    accounts, and is allowed for them.
    """
    at = np.flatnonzero((strength >= weakest) & (units > 0) & journal.ordinary[entry])
    strength = strength[at] - np.log10(np.maximum(journal.postings[entry[at]] / PLAIN_ENTRY, 1))
    at, strength = at[strength >= weakest], strength[strength >= weakest]
    best = _weightiest(entry[at], strength, units[at])
    return Signs(entry[at[best]], strength[best], units[at[best]], describer(at[best]))


def strongest(*ways: Signs) -> Signs:
    """For each entry, the weightiest of the `fitted_signs` that were found in several ways.

    Of those about the same money, the first gives the reason, so the plainest should come first.
    """
    entry, fitted, units = (np.concatenate([way[n] for way in ways]) for n in range(3))
    describers, starts = (
        [way.describe for way in ways],
        np.cumsum([0, *(len(w.entry) for w in ways)]),
    )
    best = _weightiest(entry, fitted, units)
    matter = joint_ids(entry, units)
    told = np.unique(matter, return_index=True)[1][matter[best]]

    def describe(i: int) -> str:
        way = starts.searchsorted(told[i], "right") - 1
        return describers[way](told[i] - starts[way])

    return Signs(entry[best], fitted[best], units[best], describe)


def like_size(journal: Journal) -> np.ndarray:
    """Peers, for a sign that large entries show more often. Their size must not count twice."""
    large = np.sort(journal.size)[-FEWEST_PEERS:][0]
    digits = np.log10(np.clip(journal.size, 1, max(large, 1))).astype(np.int64)
    return joint_ids(digits, journal.currency.ids[journal.starts])


def tail_strength(level: np.ndarray, *groupings: np.ndarray) -> np.ndarray:
    """How rare it is for another of its group to reach each level; 0 for a level of 0.

    The groupings go from wide to narrow. The share in each is the prior for that in the next.
    """
    at = np.flatnonzero(level)
    chance = at_least(level[at], np.zeros_like(at)) / max(len(level), 1)
    for groups in groupings:
        others = np.bincount(groups)[groups[at]] - 1
        chance = (at_least(level[at], groups[at]) - 1 + PRIOR * chance) / (others + PRIOR)
    strength = np.zeros(len(level))
    strength[at] = -np.log10(chance)
    return strength


def at_least(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each value, how many of the values of its group are as high."""
    width = len(values) + 1
    keys = groups.astype(np.int64) * width + np.unique(values, return_inverse=True)[1]
    ordered = np.sort(keys)
    return ordered.searchsorted((keys // width + 1) * width) - ordered.searchsorted(keys)


def _weightiest(entry: np.ndarray, strength: np.ndarray, units: np.ndarray) -> np.ndarray:
    order = sort_order(entry, -np.rint(1e4 * (strength + np.log10(units))).astype(np.int64))
    return order[run_starts(entry[order])]
