"""The list of rows that are not records."""

import numpy as np

from auditkit.read.layout.judge import BLANK
from auditkit.read.layout.table import Table
from auditkit.read.values.cells import Shape
from auditkit.records.ledger import SetAside

LONGEST_LISTED_GAP = 10_000  # a longer run of blank rows is one entry


def above_records(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the rows down to the end of the header, and their reasons."""
    rows, header = table.top.rows[: table.start], table.header
    why = np.full(len(rows), "a title or note above the header", dtype=object)
    why[~(table.top.take(slice(table.start)).shapes > Shape.EMPTY).any(axis=1)] = BLANK
    why[np.isin(rows, list(header.lines))] = "the upper row of the header"
    why[rows > header.row] = "units under the header"
    why[rows == header.row] = ""
    return rows, why


def set_aside(source: int, after: int, rows: np.ndarray, why: np.ndarray) -> list[SetAside]:
    """Entries for the rows with a reason, and for the blank ones left out since row `after`."""
    aside = np.flatnonzero(why != "")
    entries = [SetAside(source, int(rows[at]), why[at]) for at in aside]
    before = np.append(after, rows[:-1])
    for at in np.flatnonzero(rows - before > 1):
        first, last = int(before[at]) + 1, int(rows[at]) - 1
        if last - first < LONGEST_LISTED_GAP:
            entries += [SetAside(source, row, BLANK) for row in range(first, last + 1)]
        else:
            entries.append(
                SetAside(source, first, f"blank rows, down to row {last}", last - first + 1)
            )
    return sorted(entries, key=lambda entry: entry.row)
