"""Entries dated long before, or after, the day on which they were keyed in."""

import numpy as np

from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.signs import EntryTest, Signs, of_whole_entries
from auditkit.checks.protocol import Skipped
from auditkit.checks.wording import date_of
from auditkit.keys import NO_DAY

DAYS_APART = 14  # books are often written up a week or two late


def days_late(journal: Journal, day: np.ndarray) -> np.ndarray:
    """By entry: how long after that day it was keyed in, or 0 if either is unknown."""
    if journal.columns.entered == journal.columns.date:
        raise Skipped("The ledger has only one date. Pass --date and --entered to name two.")
    return np.where((day == NO_DAY) | (journal.keyed == NO_DAY), 0, journal.keyed - day)


def find(journal: Journal) -> Signs:
    late = days_late(journal, journal.day)

    def describe(entry: int) -> str:
        return (
            f"was entered on {date_of(journal.keyed[entry])}, {abs(late[entry]):,} days "
            f"{'after' if late[entry] > 0 else 'before'} its date of {date_of(journal.day[entry])}."
        )

    level = (np.abs(late) - DAYS_APART).clip(0)
    return of_whole_entries(journal, level, describe, {"days_apart": str(DAYS_APART)})


TEST = EntryTest(
    "backdated",
    "Backdated and post-dated entries",
    find,
    f"dated more than {DAYS_APART} days from when they were made",
    needs=("date", "entered"),
    family="timing",
)
