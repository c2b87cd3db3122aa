"""Amounts that enter an account and never leave it, where the others do.

A supplier's invoice is credited to payables, and its payment debits the same sum. So it is with
receivables, and with clearing accounts. The journal shows which accounts work in that way.
"""

from collections.abc import Callable

import numpy as np

from auditkit.checks.journal.book import Journal, first_alike
from auditkit.checks.journal.signs import EntryTest, Signs, fitted_signs, tail_strength
from auditkit.keys import BLANK, joint_ids, sizes

EVEN = 0.3  # the strength of an unmatched amount where half are matched


def find(journal: Journal) -> Signs:
    """An entry's lines on one account are matched one by one, or else by their total."""
    first = first_alike(journal.entry, journal.posting)
    money = journal.money_of(first).astype(np.int64)
    is_first = first == journal.lines
    totals = np.flatnonzero(is_first & (money != np.abs(journal.units)))
    lines = np.append(journal.lines, totals)
    same = joint_ids(journal.account.ids[lines], np.append(np.abs(journal.units), money[totals]))
    debit = journal.debit[lines]
    is_open = np.bincount(same, debit)[same] % sizes(same) == 0
    unmatched = np.bincount(first, np.abs(journal.units) * is_open[: len(first)], len(first))
    unmatched[totals] *= is_open[len(first) :]

    at = np.flatnonzero(is_first & (journal.posting != BLANK) & journal.ordinary[journal.entry])
    shown = 2 * unmatched[at] > money[at]
    posting = journal.posting[at]
    strength = tail_strength(shown, posting)
    others, matched = np.bincount(posting) - 1, np.bincount(posting, ~shown).astype(np.int64)

    def describer(chosen: np.ndarray) -> Callable[[int], str]:
        lines, units = at[chosen], unmatched[at[chosen]]
        return lambda i: _reason(journal, lines[i], units[i], others, matched)

    return fitted_signs(journal, journal.entry[at], strength, unmatched[at], describer, EVEN)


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
