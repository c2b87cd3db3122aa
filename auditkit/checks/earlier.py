"""A ledger together with its separate reference, to find a repeat of last month's payment."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.records.ledger import Ledger
from auditkit.records.places import place_names

OVERLAP = 20  # with so many rows in both files, or half of either, they cover the same period


def with_reference(entries: Entries, reference: Ledger) -> Entries:
    """The reference's rows come first, with negative record numbers."""
    columns = entries.columns
    named = (columns.target, columns.party, columns.date, columns.document, columns.currency)
    if any(name and name not in reference.table for name in named):
        return entries
    names = entries.table.columns.intersection(reference.table.columns)
    earlier = reference.table[names].set_axis(-1 - reference.table.index)
    table = pd.concat([earlier, entries.table[names]])
    tested = np.append(np.zeros(len(earlier), dtype=bool), entries.tested)
    both = Entries(table, tested, columns, entries.settings)
    alike = both.agreeing(np.arange(len(table)), both.details, both.charge, both.document, both.day)
    copied = (both.records < 0) & np.isin(alike, alike[len(earlier) :])
    if copied.sum() >= min(OVERLAP, len(earlier) / 2, max(len(entries.table) / 2, 2)):
        both = Entries(table[~copied], tested[~copied], columns, entries.settings)

    def place(record: int) -> str:
        return place_names(reference.sources, reference.places.loc[[-1 - record]], name_files=True)[
            0
        ]

    both.place_in_reference = place
    return both
