"""An amount far above those of the same kind of entry.

A kind is an account, its side and the main account on the other side, narrowed by the description
where enough entries share one. The logarithms of the other entries' amounts give a Student's t
prediction interval, and the entry's own amount takes no part in it. The money in question is
the excess over the largest of the others, or over the top of that interval if that is lower.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from auditkit.checks.journal.book import Journal, first_of
from auditkit.checks.journal.habits import FEWEST, of_lines, within
from auditkit.checks.journal.signs import EntryTest, Signs
from auditkit.keys import BLANK, joint_ids

PRIOR_SPREAD = 0.3  # counts as one more entry, so that a fixed charge may change a little
NEAR_TOP = 200  # one entry, and one more in so many, may be larger than a sign
MOST_FREEDOM = 4  # degrees; real amounts have heavier tails than a log-normal's


class AmountNorm(NamedTuple):
    """By line: its entry's money of that kind, set against the other normal entries'."""

    money: np.ndarray
    others: np.ndarray
    least: np.ndarray
    most: np.ndarray
    excess: np.ndarray
    strength: np.ndarray


def find(journal: Journal) -> Signs:
    flow = within(journal.posting, journal.posting[journal.opposite], journal.currency.ids)
    kinds = {
        f" under {likeness}": np.where(flow == BLANK, BLANK, within(wording, flow))
        for likeness, wording in journal.wordings.items()
    } | {"": flow}
    compared = [_compare(journal, kind) for kind in kinds.values()]
    closest = np.argmax([each.others >= FEWEST for each in compared], axis=0)
    best = AmountNorm(*(np.choose(closest, each) for each in zip(*compared, strict=True)))

    def describe(line: int) -> str:
        entry, likeness = journal.entry[line], list(kinds)[closest[line]]
        least, most = (journal.money(end[line], entry) for end in (best.least, best.most))
        under = f", under {journal.description.name(line)}" if likeness else ""
        return (
            f"{journal.posted(line)} with {journal.money(best.money[line], entry)} against "
            f"{journal.account.name(journal.opposite[line])}{under}. In the "
            f"{journal.others(best.others[line])} that do so{likeness}, the amount is "
            f"{least if least == most else f'from {least} to {most}'}."
        )

    return of_lines(journal, best.strength, best.excess.round(-1), describe)


def _compare(journal: Journal, kind: np.ndarray) -> AmountNorm:
    usable, kind = kind != BLANK, joint_ids(kind)
    money = journal.money_of(kind)
    normal, logs = journal.normal[journal.entry] & usable, np.log(np.maximum(money, 1))
    counted = normal & first_of(journal.entry, kind)
    others, total, squares = (
        np.bincount(kind, counted * logs**power)[kind] - normal * logs**power for power in (0, 1, 2)
    )
    count = np.maximum(others, 1)
    mean = total / count
    variance = (np.maximum(squares - count * mean**2, 0) + PRIOR_SPREAD**2) / count
    spread = np.sqrt(variance * (1 + 1 / count))

    at = np.flatnonzero((others >= FEWEST) & (logs > mean + spread))
    ordered = np.flatnonzero(counted)
    ordered = ordered[np.lexsort((money[ordered], kind[ordered]))]
    first, after = (kind[ordered].searchsorted(kind[at], side) for side in ("left", "right"))
    least, most, strength = np.zeros((3, len(kind)))
    least[at], highest = money[ordered[first]], money[ordered[after - 1]]
    most[at] = money[ordered[after - 1 - (normal[at] & (money[at] == highest))]]
    near_top = money[at] >= money[ordered[after - 2 - (after - first) // NEAR_TOP]]
    score = (logs[at] - mean[at]) / spread[at]
    strength[at] = -np.log10(stdtr(np.minimum(others[at], MOST_FREEDOM), -score)) * near_top
    excess = money - np.minimum(most, np.exp(mean + 2 * spread))
    return AmountNorm(money, others.astype(int), least, most, excess, strength)


TEST = EntryTest(
    "entry-amounts",
    "Amounts unusual for the kind of entry",
    find,
    "with an amount far above others of their kind",
    needs=("account",),
    family="size",
)
