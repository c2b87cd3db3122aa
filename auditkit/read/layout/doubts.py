"""Signs that a file is not what it seems, which the reader must not pass over in silence."""

import numpy as np

from auditkit.ooxml.references import column_letters
from auditkit.phrases import count, series
from auditkit.read.layout.rows import FIGURES, RECORD, SECOND_HEADER
from auditkit.read.layout.table import Body, Table
from auditkit.read.layout.totals import MOST_LISTED
from auditkit.read.values.cells import Cells, Shape
from auditkit.records.ledger import Kind, Ledger


def spilled(chunk: Ledger, table: Table, body: Body) -> Ledger:
    """The chunk with no figures for lines that run past the last column.

    An unquoted 1,234.50 or Smith, Jones pushes every later cell one column along.
    """
    if table.fields is None:
        return chunk
    long = body.grid.facts["fields"] > table.fields
    if not long.any():
        return chunk
    columns = body.grid.columns
    signs = [cells.shapes > Shape.EMPTY for at, cells in columns.items() if at >= table.fields]
    if 2 * long.sum() < len(long):  # the extra field may be empty, but a number is seen in halves
        signs += [
            long
            & columns[at].matches(r"^\D{0,2}\d{1,3}$")
            & columns[at + 1].matches(r"^\d{3}(?:\.\d+)?$")
            for at in columns
            if at + 1 in columns
        ]
    rows = np.flatnonzero(np.any(signs, axis=0)).tolist() if signs else []
    why = {
        row: f"Row {body.grid.rows[row]} has more fields than the header, so its cells may be in "
        "the wrong columns; look for a separator that is not in quote marks."
        for row in rows
    }
    for name, kind in chunk.kinds.items():
        if why and kind == "number":
            chunk.table.loc[rows, name] = np.nan
            chunk.unreadable.setdefault(name, {}).update(why)
    return chunk


def doubts(table: Table, body: Body, why: np.ndarray, kinds: dict[str, Kind]) -> list[str]:
    title, rows, records, last = table.sheet.title, body.grid.rows, why == RECORD, body.grid.last
    found = []
    if (why == FIGURES).any():
        found.append(
            f"Figures stand apart below the table in {listed_rows(rows[why == FIGURES])} of "
            f"{title}. They were set aside; if they are records, fill in their other columns."
        )
    if (why == SECOND_HEADER).any():
        found.append(
            f"Another table seems to start in {listed_rows(rows[why == SECOND_HEADER])} of "
            f"{title}. Any records in it are read under the first table's column names; if they do "
            "not belong there, move it to a sheet of its own."
        )
    if last and table.unread:
        found.append(
            f"A second header in row {min(table.unread.values())} of {title} adds "
            f"{series(map(repr, table.unread))}, which was not read. To keep it, give every part "
            "of the table the same columns."
        )
    fields = body.grid.facts.get("fields")
    if fields is not None and table.fields and records.any():
        long, ends = records & (fields > table.fields), fields[records]
        if 0 < 2 * long.sum() < len(ends):
            found.append(
                f"There are more fields than the header has in {listed_rows(rows[long])} of "
                f"{title}. Check for a separator that is not in quote marks."
            )
        if last and records[-1] and len(ends) > 1 and ends[-1] < ends[:-1].min():
            found.append(
                f"The last row of {title} is incomplete. The file may have been cut short."
            )
    if body is table.first:
        found += _records_above(table)
        if table.beside:
            first, final = column_letters(table.beside[0] + 1), column_letters(table.beside[-1] + 1)
            found.append(
                f"Columns {first} to {final} of {title} stand apart from the table and have no "
                "headings, so they were not read."
            )
        dates = (name for name in body.columns if kinds.get(name) == "date")
        found += [
            f"In column {name!r} of {title}, dates after the 12th are text and the others are "
            "stored dates, so a spreadsheet may have swapped the day and month of those. "
            "Check them against the source, or give the original export."
            for name in dates
            if _half_converted(body.columns[name])
        ]
    return found


def listed_rows(rows: np.ndarray) -> str:
    more = [f"{len(rows) - MOST_LISTED:,} more"] if len(rows) > MOST_LISTED else []
    return f"row{'s' * (len(rows) > 1)} {series([*map(str, rows[:MOST_LISTED]), *more])}"


def _records_above(table: Table) -> list[str]:
    shapes = table.top.take(slice(table.start)).shapes
    full = (shapes >= Shape.FILLER).sum(axis=1) >= max(3, len(table.headings) / 2)
    rows = int((full & (shapes >= Shape.NUMBER).any(axis=1)).sum())
    if rows < 3:
        return []
    return [
        f"{count(rows, 'row')} with figures stand above the header of {table.sheet.title} "
        f"(row {table.header.row}) and were set aside. If they are the ledger, pass --header-row."
    ]


def _half_converted(cells: Cells) -> bool:
    """Whether a spreadsheet in the wrong locale took only the dates that it could misread."""
    values, held = cells.values, cells.counts > 0
    stored = values.date[held & ~np.isnat(values.date)]
    written = held & (values.shape == Shape.DATE) & np.isnat(values.date)
    if not len(stored) or not written.any():
        return False
    days = (stored.astype("datetime64[D]") - stored.astype("datetime64[M]")).astype(int) + 1
    one_way = np.isnat(values.dates.day_first) != np.isnat(values.dates.month_first)
    return bool(days.max() <= 12 and one_way[written].all())
