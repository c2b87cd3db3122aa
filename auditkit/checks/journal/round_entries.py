"""Entries whose total is round, as estimates and invented figures are, or ends in nines."""

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.signs import EntryTest, Signs, of_whole_entries
from auditkit.keys import joint_ids

FEWEST_ZEROS = 2
MOST_DIGITS = 3  # before the zeros: 1,234,500 is not round


def find(journal: Journal) -> Signs:
    """An entry is compared with those of its own size: large sums are more often round."""
    size = np.minimum(journal.size, 2.0**62).astype(np.int64)
    whole = -(-size // UNITS) + (size % (1000 * UNITS) == 999 * UNITS)
    exact = (size % UNITS == 0) | (size % (1000 * UNITS) == 999_990)
    digits = np.log10(np.maximum(whole, 1)).astype(np.int64) + 1
    zeros = sum(whole % 10**power == 0 for power in range(1, 16))
    is_round = exact & (zeros >= FEWEST_ZEROS) & (digits - zeros <= MOST_DIGITS)

    def describe(entry: int) -> str:
        what = "a round sum" if size[entry] == whole[entry] * UNITS else "just under a round sum"
        return f"is for {journal.money(size[entry], entry)}, {what}."

    peers = joint_ids(digits, journal.currency.ids[journal.starts])
    return of_whole_entries(journal, zeros * is_round, describe, peers=peers)


TEST = EntryTest(
    "round-entries",
    "Entries for round sums",
    find,
    "for a round sum, or one that ends in 999",
    family="digits",
)
