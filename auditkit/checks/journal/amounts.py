"""An amount far from those of the same kind of entry.

Entries are alike if they have the same two accounts, the same wording, or the same accounts and
description. For each likeness, the logarithms of the other entries' amounts give a Student's t
prediction interval. The money in question is what lies beyond that interval or beyond all the
others, whichever is more.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from scipy.special import stdtr

from auditkit.checks.journal.book import FEWEST, Journal, first_alike, recurring
from auditkit.checks.journal.signs import EntryTest, Signs, at_least, fitted_signs, strongest
from auditkit.keys import BLANK, joint_ids

PRIOR_SPREAD = 0.9  # counts as one more entry, so that a few like amounts prove little
FAR_BELOW = 1.5  # times less than the least of its kind; some entry has to be the smallest
MOST_FREEDOM = 10  # degrees; real amounts have heavier tails than a log-normal's


def find(journal: Journal) -> Signs:
    return strongest(*_likenesses(journal))


def _likenesses(journal: Journal) -> Iterator[Signs]:
    description = journal.description

    def against(line: int, money: str) -> str:
        other = journal.account.name(journal.opposite[line])
        return f"{journal.posted(line)} with {money} against {other}"

    def described(line: int, money: str) -> str:
        return f"{against(line, money)}, under {description.name(line)}"

    def worded(line: int, money: str) -> str:
        return f"{journal.side(line)}s {money} under {description.name(line)}"

    posting, under = journal.posting, f" under that {description.column}"
    flow = posting, journal.across(posting)
    likenesses = (
        ((recurring(description.ids), *flow), described, under),
        ((recurring(journal.wording.ids),), worded, f"{under}, numbers and months aside"),
        (flow, against, ""),
    )
    for (codes, does, likeness), side in product(likenesses, (journal.units < 0, journal.debit)):
        lines = np.flatnonzero(side & (codes[0] != BLANK) & (codes[-1] != BLANK)).astype(np.int32)
        kind = joint_ids(*(code[lines] for code in (*codes, journal.currency.ids))).astype(np.int32)
        reason = partial(_reason, journal, does, likeness)
        yield _compare(journal, lines, kind, reason, does is described or not description.column)


def _compare(
    journal: Journal, lines: np.ndarray, kind: np.ndarray, reason: Callable[..., str], closest: bool
) -> Signs:
    """Sets the money of each `kind` in an entry, over those `lines`, against the other entries'.

    Small sums are posted to any account, so one is too low only by the `closest` likeness.
    """
    first = first_alike(journal.entry[lines], kind)
    at = first == np.arange(len(first))
    money = np.bincount(first, np.abs(journal.units[lines]), len(first))[at]
    lines, kind, normal = lines[at], kind[at], journal.normal[journal.entry[lines[at]]]

    # An amount within one standard deviation of its kind's mean is looked at no further.
    logs = np.log(money)
    count, total, squares = (np.bincount(kind, normal * logs**power) for power in (0, 1, 2))
    mean = total / np.maximum(count, 1)
    variance = squares / np.maximum(count, 1) - mean**2
    at = np.flatnonzero(
        ((logs - mean[kind]) ** 2 > variance[kind]) & (count[kind] - normal >= FEWEST)
    )
    least, most = (sign * _largest_other(sign * money, kind, normal, at) for sign in (-1, 1))
    lines, money, kind, normal, logs = lines[at], money[at], kind[at], normal[at], logs[at]

    others = count[kind] - normal
    mean = (total[kind] - normal * logs) / others
    variance = np.maximum(squares[kind] - normal * logs**2 - others * mean**2, 0) + PRIOR_SPREAD**2
    spread, is_high = np.sqrt(variance * (others + 1)) / others, logs > mean
    distance = np.abs(logs - mean) / spread
    # The tail is at least as heavy as the amounts that lie further out, bar one, show it to be.
    further = np.maximum(at_least(distance.round(9), 2 * kind + is_high) - 2, 0)
    chance = stdtr(np.minimum(others, MOST_FREEDOM), -distance) + further / others
    shortfall = (least - money) * (FAR_BELOW * money < least) * closest
    by_chance = np.exp(mean + np.sqrt(2 * np.log(others)) * spread)  # the largest of so many
    excess = np.where(is_high, money - np.minimum(most, by_chance), shortfall)

    def describer(at: np.ndarray) -> Callable[[int], str]:
        figures = np.column_stack([each[at] for each in (lines, others, money, least, most)])
        return lambda i: reason(*figures[i])

    return fitted_signs(
        journal, journal.entry[lines], -np.log10(chance), excess.round(-1), describer
    )


def _largest_other(
    values: np.ndarray, kind: np.ndarray, normal: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """For the values `at`: the largest of the other normal values of their kind."""
    top, second = np.full((2, kind.max(initial=0) + 1), -np.inf)
    np.maximum.at(top, kind[normal], values[normal])
    is_top = normal & (values == top[kind])
    np.maximum.at(second, kind[normal & ~is_top], values[normal & ~is_top])
    is_alone = is_top[at] & (np.bincount(kind, is_top)[kind[at]] == 1)
    return np.where(is_alone, second[kind[at]], top[kind[at]])


def _reason(
    journal: Journal, does: Callable[[int, str], str], likeness: str, *figures: float
) -> str:
    line, others = map(int, figures[:2])
    money, least, most = (journal.money(units, journal.entry[line]) for units in figures[2:])
    return (
        f"{does(line, money)}. In the {journal.others(others)} that do so{likeness}, the amount is "
        f"{least if least == most else f'from {least} to {most}'}."
    )


TEST = EntryTest("entry-amounts", "Amounts unusual for their kind", find, ("account",))
