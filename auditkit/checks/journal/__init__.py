"""The checks of a general ledger, whose subject is the whole entry.

`lines.py` and `book.py` gather the lines into entries, and `completeness.py` tests that none are
missing. Every other test is a function that finds its `Signs`, listed as an `EntryTest` in
`habits.py`, `amounts.py`, `matching.py`, `recurrence.py` or `standards.py`. `weighing.py` adds
them up and makes evidence of them, and `cross_check.py` gives a second opinion.
"""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from auditkit.checks.journal import completeness, cross_check, weighing
from auditkit.checks.journal.book import journal_of
from auditkit.checks.scope import Scope
from auditkit.records.evidence import Evidence

CHECKS = (*completeness.CHECKS, *weighing.CHECKS, cross_check.CHECK)
MOST_LINES = 100  # among more than this, the lines at fault would be lost
UNUSED_BALANCES = (
    "The trial balance was not used, as the ledger is not read as a journal. Pass --entry with the "
    "column that numbers the entries."
)


def with_whole_entries(found: Sequence[Evidence], scope: Scope) -> list[Evidence]:
    """The lines at fault stay first.

    Evidence from several entries is about their account, party or rule, and a model's is about one
    line. Those are left as they are.
    """

    def widened(one: Evidence) -> Evidence:
        if one.modelled or not 0 < one.rows < MOST_LINES:
            return one
        entry, *others = scope.shared(_entry_by_record).loc[list(one.records)].unique()
        whole = () if others else scope.shared(journal_of).records_of(entry)
        if len(whole) > MOST_LINES:
            return one
        return replace(one, records=tuple(dict.fromkeys((*one.records, *whole))))

    return [widened(one) for one in found]


def release(scope: Scope) -> None:
    """Drops the lines once the tests have run, so that the outputs have their memory."""
    scope.forget(journal_of, weighing.weigh, _entry_by_record)


def _entry_by_record(scope: Scope) -> pd.Series:
    journal = scope.shared(journal_of)
    return pd.Series(journal.entry, journal.records)[journal.records >= 0]
