"""Amounts that enter an account and never leave it, where the others do.

A supplier's invoice is credited to payables, and its payment debits the same sum. So it is with
receivables, and with clearing accounts. The journal shows which accounts work in that way.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from auditkit.checks.journal.book import FEWEST, Journal, first_alike
from auditkit.checks.journal.signs import EntryTest, Signs, fitted_signs, tail_strength
from auditkit.keys import BLANK, joint_ids, sizes

EVEN = 0.3  # the strength of an unmatched amount where half are matched
MIXER = np.int64(0x2545F4914F6CDD1D)  # odd, so no two amounts have the same multiple


def find(journal: Journal) -> Signs:
    """A sign must be rare in its month and in its series too.

    The last month's invoices are still open, and a payment run settles many at once.
    """
    at, unmatched, shown = _unmatched(journal)
    entry, posting = journal.entry[at], journal.posting[at]
    month = journal.month[entry]
    monthly, alike = (joint_ids(posting, each) for each in (month, journal.series[entry]))
    strength = np.minimum(*(tail_strength(shown, posting, each) for each in (monthly, alike)))
    # In the first and last months the match may lie outside the journal, so it takes peers to tell.
    is_edge = np.isin(month, (month.min(initial=2**30), month.max(initial=0)))
    strength *= ~is_edge | (sizes(monthly) > FEWEST)
    others, matched = np.bincount(posting) - 1, np.bincount(posting, ~shown).astype(np.int64)
    strength *= (matched >= FEWEST)[posting]

    def describer(chosen: np.ndarray) -> Callable[[int], str]:
        lines, units = at[chosen], unmatched[chosen]
        return lambda i: _reason(journal, lines[i], units[i], others, matched)

    return fitted_signs(journal, entry, strength, unmatched, describer, EVEN)


def _unmatched(journal: Journal) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry's first line with each posting, its unmatched money, and whether that is most.

    Postings that are seldom matched are left out.
    """
    first = first_alike(journal.entry, journal.posting)
    unmatched = np.bincount(first, np.abs(journal.units) * _is_open(journal, first), len(first))
    shown = 2 * unmatched > np.bincount(first, np.abs(journal.units), len(first))
    at = (first == journal.lines) & (journal.posting != BLANK) & journal.ordinary[journal.entry]
    posting = journal.posting[at]
    at[at] = (2 * np.bincount(posting, shown[at]) <= np.bincount(posting) + 2)[posting]
    return journal.lines[at], unmatched[at], shown[at]


def _is_open(journal: Journal, first: np.ndarray) -> np.ndarray:
    """By line: whether the account's other side has neither it nor its posting's total."""
    heads = np.unique(first[first != journal.lines])
    totals = np.bincount(first, journal.units)[heads].astype(np.int64)
    units = np.append(journal.units, totals)
    keys = np.abs(units) * MIXER
    keys += np.append(journal.account.ids, journal.account.ids[heads])
    debit = units > 0
    del units
    is_open = np.empty(len(keys), dtype=bool)
    for side in (debit, ~debit):
        is_open[side] = ~pd.Index(keys[side]).isin(keys[~side])
    whole = np.ones(len(first), dtype=bool)
    whole[heads] = is_open[len(first) :]
    return is_open[: len(first)] & whole[first]


def _reason(
    journal: Journal, line: int, units: float, others: np.ndarray, matched: np.ndarray
) -> str:
    posting, opposite = journal.posting[line], "credit" if journal.debit[line] else "debit"
    return (
        f"{journal.posted(line)} with {journal.money(units, journal.entry[line])} that no "
        f"{opposite} to that account matches. Of the {others[posting]:,} other entries that "
        f"{journal.side(line)} it, {matched[posting]:,} have a match."
    )


TEST = EntryTest("unmatched", "Amounts that nothing matches", find, ("account",))
