"""Adds the rest of a journal entry to evidence that names only some of its lines."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from auditkit.checks.journal.book import journal_of
from auditkit.checks.scope import Scope
from auditkit.records.evidence import Evidence

MOST_LINES = 100  # among more than this, the lines at fault would be lost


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


def _entry_by_record(scope: Scope) -> pd.Series:
    journal = scope.shared(journal_of)
    return pd.Series(journal.entry, journal.records)[journal.records >= 0]
