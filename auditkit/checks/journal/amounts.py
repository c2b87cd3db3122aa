"""An amount far above those of the same kind of entry.

A kind is an account, its side and the main account on the other side, narrowed by the description
where enough entries share one. The logarithms of the other entries' amounts give a Student's t
prediction interval, and the entry's own amount takes no part in it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.habits import FEWEST, first_of, money_of, of_lines, within
from auditkit.checks.journal.signs import EntryTest, Signs
from auditkit.keys import BLANK, joint_ids

PRIOR_SPREAD = 0.3  # counts as one more entry, so that a fixed charge may change a little
MOST_FREEDOM = 4  # degrees; real amounts have heavier tails than a log-normal's


class Comparison(NamedTuple):
    """By line: its entry's money of that kind, set against the other normal entries'."""

    kind: np.ndarray
    money: np.ndarray
    counted: np.ndarray  # one line for each normal entry and kind
    others: np.ndarray
    usual: np.ndarray  # their geometric mean
    strength: np.ndarray


def find(journal: Journal) -> Signs:
    flow = within(journal.posting, journal.posting[journal.opposite], journal.currency.ids)
    kinds = {
        f" under {likeness}": np.where(flow == BLANK, BLANK, within(wording, flow))
        for likeness, wording in journal.wordings.items()
    } | {"": flow}
    compared = [_compare(journal, kind) for kind in kinds.values()]
    closest = np.argmax([each.others >= FEWEST for each in compared], axis=0)
    strength = np.choose(closest, [each.strength for each in compared])
    excess = np.choose(closest, [each.money - each.usual for each in compared])
    ranges = [_Ranges(each) for each in compared]

    def describe(line: int) -> str:
        level, entry = closest[line], journal.entry[line]
        each, likeness = compared[level], list(kinds)[level]
        least, most = (journal.money(end, entry) for end in ranges[level].without(line, journal))
        under = f", under {journal.description.name(line)}" if likeness else ""
        return (
            f"{journal.posted(line)} with {journal.money(each.money[line], entry)} against "
            f"{journal.account.name(journal.opposite[line])}{under}. In the "
            f"{journal.others(each.others[line])} that do so{likeness}, the amount is "
            f"{least if least == most else f'from {least} to {most}'}."
        )

    return of_lines(journal, strength, excess.round(-1), describe)


def _compare(journal: Journal, kind: np.ndarray) -> Comparison:
    usable, kind = kind != BLANK, joint_ids(kind)
    money = money_of(journal, kind)
    normal, logs = journal.normal[journal.entry] & usable, np.log(np.maximum(money, 1))
    counted = normal & first_of(journal.entry, kind)
    others, total, squares = (
        np.bincount(kind, counted * logs**power)[kind] - normal * logs**power for power in (0, 1, 2)
    )
    count = np.maximum(others, 1)
    mean = total / count
    variance = (np.maximum(squares - count * mean**2, 0) + PRIOR_SPREAD**2) / count
    score = (logs - mean) / np.sqrt(variance * (1 + 1 / count))
    at = np.flatnonzero((others >= FEWEST) & (score > 1))
    strength = np.zeros(len(kind))
    strength[at] = -np.log10(stdtr(np.minimum(others[at], MOST_FREEDOM), -score[at]))
    return Comparison(kind, money, counted, others.astype(int), np.exp(mean), strength)


class _Ranges:
    """The normal amounts of each kind, in order."""

    def __init__(self, compared: Comparison) -> None:
        at = np.flatnonzero(compared.counted)
        self._lines = at[np.lexsort((compared.money[at], compared.kind[at]))]
        self._kinds, self._compared = compared.kind[self._lines], compared

    def without(self, line: int, journal: Journal) -> np.ndarray:
        """The least and the most of the line's kind, its own entry aside."""
        kind = self._compared.kind[line]
        first, after = self._kinds.searchsorted([kind, kind + 1])
        ends = self._lines[[first, first + 1, after - 2, after - 1]]
        return self._compared.money[ends[journal.entry[ends] != journal.entry[line]][[0, -1]]]


TEST = EntryTest(
    "entry-amounts",
    "Amounts unusual for the kind of entry",
    find,
    "with an amount far above others of their kind",
    needs=("account",),
    family="size",
)
