"""The Findings sheet, and the notes that no longer belong to a finding."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.ooxml.cells import SHEET_ROWS
from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import Worksheet
from auditkit.records import review
from auditkit.records.findings import Findings
from auditkit.records.review import Note
from auditkit.render.workbook import styles
from auditkit.render.workbook.formulas import LiveFormulas
from auditkit.render.workbook.table import SheetColumn, fitted_width, table_sheet, words
from auditkit.render.workbook.workpaper import Workpaper
from auditkit.store.review import describe
from auditkit.store.review_keys import make_keys

NO_NOTE = Note("", "", "")
KEYED_ROWS = 100
LABEL_WIDTH = 24
NOTE_WIDTHS = (11, 28, 16)
VERDICTS = {"both": "Both tests", "residual": "Expectation", "forest": "Cross-check"}


def listed(findings: Findings) -> pd.DataFrame:
    """The flagged rows that fit on a sheet."""
    return findings.flagged.iloc[: SHEET_ROWS - 1]


def findings_sheet(paper: Workpaper, live: LiveFormulas) -> Worksheet:
    """The flagged rows. What a reviewer works with is printed; details lie to its right."""
    findings, rows = paper.findings, listed(paper.findings)
    cells, priority = findings.cells.loc[rows.index], rows["priority"].astype("str")
    label = priority.str.capitalize()
    front = [
        SheetColumn("Priority", label, styles.strong(styles.WORDS), 10, priority.map(styles.FILLS)),
        *paper.place_columns(rows.index),
    ]
    figures = [
        SheetColumn(review.RECORDED_HEADING, rows["recorded"], paper.money),
        SheetColumn("Expected", rows["expected"], paper.money),
        SheetColumn("Difference", rows["difference"], styles.signed(styles.strong(paper.money))),
        words("Reason", rows["reason"], 58),
    ]
    notes = _note_columns(findings.review.notes.get(at, NO_NOTE) for at in rows.index.tolist())
    details, key = _detail_columns(paper, rows), _key_column(_keys(findings, rows.index))
    role = words("Role", rows["role"].astype("str").str.capitalize())
    (figures if (rows["role"] == "reference").any() else details).append(role)

    others = [name for name in findings.columns.shared if name != findings.columns.target]
    names = list(dict.fromkeys([*paper.labels, *others]))
    own = paper.ledger_columns(cells, names, [*front, *figures, *notes, *details, key])
    labels = [_narrow(column) for column in own[: len(paper.labels)]]
    printed = [*front, *labels, *figures, *notes]
    columns = [*printed, *details, *own[len(labels) :], key]

    letters = {one.heading: column_letters(at) for at, one in enumerate(columns, 1)}
    inputs = {name: letters[column.heading] for name, column in zip(names, own, strict=True)}
    _make_live(columns, live.formulas(rows, cells, inputs), len(front) + len(labels))
    return table_sheet(
        paper.book,
        paper.name(review.FINDINGS_SHEET),
        columns,
        frozen=(1, 2),
        choices=_status_choices(columns),
        print_area=f"A1:{column_letters(len(printed))}{len(rows) + 1}",
    )


def earlier_notes_sheet(paper: Workpaper) -> Worksheet | None:
    findings, work = paper.findings, paper.findings.review
    quiet = pd.Index(list(work.notes), dtype=int).difference(listed(findings).index)
    if not len(quiet) and not work.unmatched:
        return None
    gone = len(work.unmatched)
    why = ["Its row changed, or is not in this ledger"] * gone
    why += ["Its row is not among this run's findings"] * len(quiet)
    descriptions = [*(text for text, _ in work.unmatched), *_describe(paper, quiet)]
    columns = [
        words("Why it is here", why, 24),
        words(review.DESCRIPTION_HEADING, descriptions, 70),
        *_note_columns(
            [*(note for _, note in work.unmatched), *map(work.notes.__getitem__, quiet)]
        ),
        _key_column([*(work.unmatched_keys or [""] * gone), *_keys(findings, quiet)]),
    ]
    name = paper.name(review.EARLIER_SHEET)
    return table_sheet(paper.book, name, columns, choices=_status_choices(columns))


def keys_sheet(paper: Workpaper) -> Worksheet:
    """Hidden keys of rows from all through the ledger, by which a later run recognises it."""
    findings = paper.findings
    records = findings.cells.index.sort_values()
    unflagged = records.difference(findings.flagged.index)  # the least likely to be corrected
    records = unflagged if len(unflagged) else records
    positions = np.linspace(0, len(records) - 1, min(len(records), KEYED_ROWS)).astype(int)
    keys = pd.Series(_keys(findings, records[positions]), dtype="str")
    column = SheetColumn("Keys of some of the ledger's rows", keys, styles.CELL)
    name = paper.name(review.KEYS_SHEET)
    return table_sheet(paper.book, name, [column], filtered=False, frozen=(0, 0), hidden=True)


def _describe(paper: Workpaper, records: pd.Index) -> list[str]:
    cells = paper.findings.cells.loc[records]
    shown = {column.heading: column.values for column in paper.place_columns(records)}
    shown |= {name: cells[name] for name in paper.labels if name not in shown}
    shown[review.RECORDED_HEADING] = cells[paper.findings.columns.target]
    lines = zip(*(values.tolist() for values in shown.values()), strict=True)
    return [describe(zip(shown, line, strict=True)) for line in lines]


def _narrow(column: SheetColumn) -> SheetColumn:
    """Long names wrap, to leave the printed page to the reason and the notes."""
    return (
        replace(column, width=min(fitted_width(column), LABEL_WIDTH))
        if column.style.wrap
        else column
    )


def _detail_columns(paper: Workpaper, rows: pd.DataFrame) -> list[SheetColumn]:
    where = paper.findings.similar_places.to_dict()
    optional = (
        words("Also hit by", ["; ".join(titles) for titles in rows["also"]], 26),
        words("Shift", rows["shift"], 30),
        words("Similar normal rows", ["; ".join(map(where.get, at)) for at in rows["similar"]], 26),
    )
    return [
        SheetColumn("Range from", rows["low"], paper.money),
        SheetColumn("Range to", rows["high"], paper.money),
        SheetColumn("Score", rows["score"], styles.TENTHS),
        SheetColumn("Chance if normal", rows["p_value"], styles.CHANCE),
        SheetColumn("Cross-check chance", rows["forest_p"], styles.CHANCE),
        words("Flagged by", rows["verdict"].astype("str").map(VERDICTS)),
        *(column for column in optional if (column.values > "").any()),
    ]


def _make_live(columns: list[SheetColumn], expected: pd.Series, recorded: int) -> None:
    """`recorded` is that column's position. The expectation and the difference follow it."""
    if expected.notna().any():
        rows = pd.Series(range(2, len(expected) + 2), expected.index).astype("str")
        first, second = column_letters(recorded + 1), column_letters(recorded + 2)
        difference = (first + rows + f"-{second}" + rows).where(expected.notna())
        for at, formulas in enumerate((expected, difference), recorded + 1):
            columns[at] = replace(columns[at], formulas=formulas)


def _note_columns(notes: Iterable[Note]) -> list[SheetColumn]:
    texts = pd.DataFrame([vars(note) for note in notes], columns=list(vars(NO_NOTE)), dtype="str")
    parts = zip(review.NOTE_HEADINGS, texts.columns, NOTE_WIDTHS, strict=True)
    return [
        SheetColumn(heading, texts[part], styles.BLANK, width) for heading, part, width in parts
    ]


def _keys(findings: Findings, records: pd.Index) -> list[str]:
    return make_keys(findings.cells, records.tolist(), findings.columns.target)


def _key_column(keys: Sequence[str]) -> SheetColumn:
    """Hidden, but inside the filter's range, so that it moves with its row."""
    return SheetColumn(review.KEY_HEADING, pd.Series(keys, dtype="str"), styles.CELL, 0)


def _status_choices(columns: Sequence[SheetColumn]) -> dict[str, Sequence[str]]:
    at = [column.heading for column in columns].index(review.NOTE_HEADINGS[0])
    letter = column_letters(at + 1)
    return {f"{letter}2:{letter}{max(len(columns[0].values), 1) + 1}": review.STATUSES}
