"""The ledger with the leads' rows marked: in the user's own sheets, or in a new one."""

from collections.abc import Sequence
from itertools import chain
from zipfile import ZIP64_LIMIT

import numpy as np
import pandas as pd

from auditkit.ooxml.cells import MOST_COLUMNS, SHEET_ROWS, join, strings
from auditkit.ooxml.editor import SheetEditor
from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import Worksheet
from auditkit.records.findings import OUTSIDE
from auditkit.records.ledger import Ledger, Source
from auditkit.records.review import LEDGER_SHEET
from auditkit.render.workbook import styles
from auditkit.render.workbook.table import (
    SheetColumn,
    column_cells,
    filled,
    heading_cells,
    plain,
    priority_fills,
    table_sheet,
    unique,
    width_of,
    words,
)
from auditkit.render.workbook.workpaper import Workpaper, row_columns

UNSCORED = "Not scored"
MOST_FILLED = 12  # rows of a low lead
REASON_WIDTH = 60
ADDED_COLUMNS = 7  # at most
BYTES_AROUND_A_CELL = 55


def mark_own_sheets(paper: Workpaper, ledger: Ledger) -> None:
    """Raises `LookupError`, with the cause, if a sheet cannot be marked."""
    marks, places = _marks(paper), paper.findings.places
    for number, source in enumerate(ledger.sources):
        here = marks[places["source"].reindex(marks.index) == number]
        if len(here):
            _mark_sheet(paper, source, here, keep_fills=ledger.colored is not None)
    paper.sheets, paper.rows = [source.sheet or "" for source in ledger.sources], places["row"]


def fits_a_sheet(ledger: Ledger) -> bool:
    """Within Excel's grid, and within the 2 GB that a part of an ordinary zip can hold."""
    rows, columns = len(ledger.table), len(ledger.kinds) + ADDED_COLUMNS
    size = rows * columns * BYTES_AROUND_A_CELL + ledger.table.memory_usage(deep=True).sum()
    return rows < SHEET_ROWS and columns <= MOST_COLUMNS and size < ZIP64_LIMIT


def ledger_sheet(paper: Workpaper, ledger: Ledger) -> Worksheet:
    """The records as they were read, with their first row numbers wherever those differ."""
    table, name = ledger.table, paper.name(LEDGER_SHEET)
    rows = pd.Series(np.arange(len(table)) + 2, table.index)
    marks = _marks(paper).reindex(table.index)
    columns = paper.ledger_columns(table, list(table.columns), [])
    if len(ledger.sources) > 1 or not np.array_equal(rows, ledger.places["row"]):
        row, *file = row_columns(ledger.sources, ledger.places)
        places = [row._replace(heading="Source row"), *file]
        columns[:0] = [one._replace(heading=unique(one.heading, table, "audit")) for one in places]
    columns = plain(filled(columns, priority_fills(marks["priority"])))
    paper.sheets, paper.rows = [name] * len(ledger.sources), rows.loc[paper.findings.places.index]
    columns += _added_columns(paper, marks, list(table.columns))
    # The reason is not printed, since the page would shrink to hold it.
    return table_sheet(paper.book, name, columns, len(columns) - 1, grid=True)


def _marks(paper: Workpaper) -> pd.DataFrame:
    """What is written beside each record that is in a lead or was not scored.

    A row takes the colour of its first lead. A long low lead would paint the ledger, so it gives
    its rows only its number, unless they are outside their range.
    """
    rows, findings = paper.lead_rows, paper.findings
    is_long = ((rows["priority"] == "low") & (rows["size"] > MOST_FILLED)).to_numpy()
    rows = rows.assign(is_filled=~is_long | rows["verdict"].isin(OUTSIDE))
    rows = rows.iloc[np.argsort(is_long, kind="stable")]
    again = rows.index.duplicated()
    rows, next_lead = rows[~again], rows["lead"][again].iloc[::-1].to_dict()
    marks = rows.loc[rows["is_filled"], ["priority", "expected", "difference", "lead"]]
    reasons = {lead.number: lead.reason for lead in paper.leads}
    said = [
        reasons[lead] + (f" Also in lead {next_lead[record]}." if record in next_lead else "")
        for record, lead in marks.pop("lead").items()
    ]
    marks = marks.assign(flag=marks["priority"].str.capitalize(), reason=pd.array(said, "str"))
    unscored = findings.unscored[["reason"]].drop(marks.index, errors="ignore")
    marks = pd.concat([marks, unscored.assign(flag=UNSCORED)])
    return marks.join(rows["lead"], how="outer")


def _added_columns(
    paper: Workpaper, marks: pd.DataFrame, taken: Sequence[str]
) -> list[SheetColumn]:
    figures = (
        words("Audit flag", marks["flag"], 13, styles.strong(styles.LINE)),
        SheetColumn("Lead", marks["lead"], styles.strong(styles.WHOLE), 8),
        SheetColumn("Expected", marks["expected"], paper.money),
        SheetColumn("Difference", marks["difference"], styles.signed(paper.money)),
    )
    reason = words("Reason", marks["reason"], REASON_WIDTH)  # unfilled, as it runs past its cell
    columns = plain([*filled(figures, priority_fills(marks["priority"])), reason])
    return [one._replace(heading=unique(one.heading, taken, "audit")) for one in columns]


def _mark_sheet(paper: Workpaper, source: Source, marks: pd.DataFrame, keep_fills: bool) -> None:
    book, header = paper.book, source.header_row
    rows = paper.findings.places.loc[marks.index, "row"].tolist()
    span = range(min(source.positions.values()) + 1, max(source.positions.values()) + 2)
    edit = SheetEditor(book, source.sheet or "", header, span, rows)
    columns = _added_columns(paper, marks, [*source.positions, *edit.table_headings()])
    new, numbers = edit.free_columns(len(columns)), strings(rows)
    if edit.sorting_leaves_out(new):
        paper.warnings += (
            f"In '{source.sheet}', the table or filter could not take in the added columns "
            f"{column_letters(new[0])} to {column_letters(new[-1])}. Sorting it would leave them "
            "beside the wrong rows, so sort the leads instead.",
        )
    made = (column_cells(book, one, at, numbers) for at, one in enumerate(columns, new[0]))
    added = dict(zip(rows, join(*chain.from_iterable(made)).to_pylist(), strict=True))
    added[header] = heading_cells(book, columns, new[0], header)
    priorities = zip(rows, marks["priority"].tolist(), strict=True)
    fills = {
        row: styles.FILLS[priority] for row, priority in priorities if priority in styles.FILLS
    }
    widths = {column.heading: width_of(column) for column in columns}
    edit.apply(new, widths, added, fills, keep_fills)
