"""Entries approved by the user who made them."""

import numpy as np

from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.signs import EntryTest, Signs, of_whole_entries


def find(journal: Journal) -> Signs:
    user, approver = journal.user, journal.codes(journal.columns.approver)
    maker, checker = (  # two blanks are not one person
        np.append(codes.plain.str.strip(), blank)[codes.ids[journal.starts]]
        for codes, blank in ((user, " "), (approver, ""))
    )

    def describe(entry: int) -> str:
        return f"was both made and approved by {user.name(journal.starts[entry])}."

    return of_whole_entries(journal, maker == checker, describe)


TEST = EntryTest(
    "self-approved",
    "Entries approved by their preparer",
    find,
    "approved by the user who made them",
    needs=("user", "approver"),
)
