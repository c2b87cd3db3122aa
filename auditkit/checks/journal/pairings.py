"""Accounts that are debited and credited together, though each is seldom paired with the other."""

import numpy as np

from auditkit.checks.journal.book import Journal, first_of
from auditkit.checks.journal.habits import habit, of_lines
from auditkit.checks.journal.signs import EntryTest, Signs
from auditkit.keys import BLANK

MAIN_ACCOUNTS = 8  # of each side of a batch; its smaller lines are not paired with each other


def find(journal: Journal) -> Signs:
    money = journal.money_of(journal.posting)
    debit, credit = _pairs(journal)
    entry, posting = journal.entry[debit], journal.posting
    forward = habit(journal, entry, posting[debit], posting[credit])
    backward = habit(journal, entry, posting[credit], posting[debit])
    is_usual = 2 * forward.alike > np.minimum(forward.others, backward.others)  # for either one
    both = (forward.strength + backward.strength) / 2 * ~is_usual

    # Each line is judged by its pairing with the largest line on the other side.
    pair = np.zeros(len(posting), dtype=np.int64)
    strength = np.zeros(len(posting))
    for line, other in ((debit, credit), (credit, debit)):
        at = np.flatnonzero(posting[journal.opposite[line]] == posting[other])
        pair[line[at]], strength[line[at]] = at, both[at]

    def describe(line: int) -> str:
        at = pair[line]
        return (
            f"{journal.posted(debit[at])} and {journal.posted(credit[at])}. "
            f"That debit is in {journal.others(forward.others[at])} and that credit in "
            f"{backward.others[at]:,}; {forward.alike[at] or 'none'} of them "
            f"{'have' if forward.alike[at] > 1 else 'has'} both."
        )

    return of_lines(journal, strength, np.minimum(money, money[journal.opposite]), describe)


def _pairs(journal: Journal) -> tuple[np.ndarray, np.ndarray]:
    """A debit line and a credit line for each two accounts that meet, in order of entry."""
    lines = np.flatnonzero(first_of(journal.entry, journal.posting) & (journal.posting != BLANK))
    debits, credits = lines[journal.debit[lines]], lines[~journal.debit[lines]]
    of_debits, of_credits = journal.entry[debits], journal.entry[credits]
    first, after = (of_credits.searchsorted(of_debits, side) for side in ("left", "right"))
    is_main = np.arange(len(debits)) - of_debits.searchsorted(of_debits) < MAIN_ACCOUNTS
    partners = np.where(is_main, after - first, np.minimum(after - first, MAIN_ACCOUNTS))
    step = np.arange(partners.sum()) - (partners.cumsum() - partners).repeat(partners)
    return debits.repeat(partners), credits[first.repeat(partners) + step]


TEST = EntryTest(
    "pairings",
    "Rare pairings of accounts",
    find,
    "that pair two accounts which seldom meet",
    needs=("account",),
    family="coding",
)
