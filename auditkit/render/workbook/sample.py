"""Two workbooks: the sample that the auditor fills in, and its evaluation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.cells import SHEET_ROWS
from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import Worksheet
from auditkit.records.ledger import Ledger
from auditkit.render.sampling import Figure, Passage, evaluation_passages, sample_passages
from auditkit.render.workbook import styles
from auditkit.render.workbook.ledger import fits_a_sheet
from auditkit.render.workbook.page import DocumentSheet, PageCell
from auditkit.render.workbook.table import SheetColumn, narrow, table_sheet, unique, words
from auditkit.render.workbook.workpaper import links_to, row_columns
from auditkit.sampling.records import FAIL, PASS, AmountEvaluation, Evaluation, SampleDesign
from auditkit.store.sample_file import (
    AUDITED,
    ITEM,
    NOTE,
    RECORD_SHEET,
    RESULT,
    SAMPLE_SHEET,
    ReturnedSample,
    record_cells,
)

LEDGER_SHEET = "Ledger"
WIDTHS = (44, 17, 20, 13)
PRINTED_WIDTH = 190  # letters; with more columns, print would be too small to read
WHOLE = replace(styles.FIGURE, number="0")
FACTOR = replace(styles.FIGURE, number="#,##0.0000")
MARK = styles.FILLS["low"]


def write_sample(
    design: SampleDesign, entries: pd.DataFrame, rows: Ledger, whole: Ledger | None, path: Path
) -> None:
    """`rows` holds the records of the `entries`, and `whole` the ledger, if it is in memory."""
    if len(entries) >= SHEET_ROWS:
        raise InputError("The sample is too large for a sheet. Raise --materiality, or set --size.")
    book = WorkbookWriter()
    whole = whole if whole and fits_a_sheet(whole) else None
    items, amount_heading = _sample_sheet(book, design, entries, rows, whole)
    passages = sample_passages(design)
    where = (
        f"The {LEDGER_SHEET} sheet holds every record as it was read, with the items marked."
        if whole
        else "The ledger itself is not in this workbook; row numbers are the source's."
    )
    passages[-1] = replace(passages[-1], sentences=[*passages[-1].sentences, where])
    record = words("The design of this sample. Do not edit.", record_cells(design, amount_heading))
    sheets = [
        _document(book, "Audit sample", design, passages),
        items,
        *([_ledger_sheet(book, whole, entries["record"])] if whole else []),
        table_sheet(book, RECORD_SHEET, [record], hidden=True, filtered=False),
    ]
    _save(book, sheets, design, path)


def write_evaluation(found: Evaluation, returned: ReturnedSample, path: Path) -> None:
    book, design = WorkbookWriter(), found.design
    passages = evaluation_passages(found)
    files = [
        f"{one.path.name}, SHA-256 {one.sha256}." for one in returned.population.sources if one.path
    ]
    passages.append(Passage("Evaluated from", files))
    items = design.items
    columns = [
        SheetColumn(ITEM, items.index.to_series(), WHOLE),
        words("Place", items["place"]),
        words("Stratum", items["stratum"]),
    ]
    if isinstance(found, AmountEvaluation):
        money, working = styles.amount_style(items["recorded"]), [_arithmetic_sheet(book, found)]
        columns += [
            SheetColumn("Recorded", items["recorded"], money),
            SheetColumn("Audited", returned.audited, money),
        ]
    else:
        working = []
        columns.append(words("Result", np.where(returned.audited, PASS, FAIL)))
    fills = pd.Series(styles.FILLS["medium"], items.index).where(
        items.index.isin(found.errors.index)
    )
    columns = [replace(one, fills=fills) for one in (*columns, words(NOTE, returned.notes, 50))]
    sheets = [
        _document(book, "Evaluation of the sample", design, passages),
        *working,
        table_sheet(book, "Items", columns),
    ]
    _save(book, sheets, design, path)


def _save(
    book: WorkbookWriter, sheets: Sequence[Worksheet], design: SampleDesign, path: Path
) -> None:
    for sheet in sheets:
        book.add_sheet(replace(sheet, footer=design.source, tab=styles.NAVY), sheet is sheets[0])
    book.save(path)


def _document(
    book: WorkbookWriter, title: str, design: SampleDesign, passages: Iterable[Passage]
) -> Worksheet:
    page = DocumentSheet(book, "Summary", WIDTHS)
    page.title(title)
    page.paragraphs(design.warnings, styles.WARNING)
    chosen = [f"{one.what}: {one.value} ({one.why})." for one in design.choices]
    for passage in (*passages, Passage("Chosen for you", chosen), Passage("Read", design.reading)):
        if passage.sentences or passage.rows:
            page.section(passage.title)
            page.paragraphs(passage.sentences)
        if passage.rows:
            label, *headings = passage.headings
            figures = map(_figure_column, headings, passage.rows[0][1:])
            page.table([PageCell(label, styles.WORDS), *figures], passage.rows)
    return page.sheet()


def _figure_column(heading: str, first: Figure) -> PageCell:
    return PageCell(heading, styles.COUNT if isinstance(first, int) else styles.MONEY)


def _own_columns(table: pd.DataFrame, taken: Sequence[str]) -> dict[str, SheetColumn]:
    """The ledger's columns, under headings that differ from ours and from each other."""
    columns, taken = {}, list(taken)
    for name in table.columns:
        taken.append(unique(name, taken, "ledger"))
        columns[name] = SheetColumn(taken[-1], table[name], styles.natural_style(table[name]))
    return columns


def _sample_sheet(
    book: WorkbookWriter,
    design: SampleDesign,
    entries: pd.DataFrame,
    rows: Ledger,
    whole: Ledger | None,
) -> tuple[Worksheet, str | None]:
    """The list to fill in, and the heading that it gives to the recorded amount."""
    records = pd.Index(entries["record"])
    row, *source = row_columns(rows.sources, rows.places.loc[records])
    if whole:
        lines = pd.Series(whole.table.index.get_indexer(records) + 2)
        row = replace(row, links=links_to(pd.Series(LEDGER_SHEET, lines.index), lines))
    columns = [SheetColumn(ITEM, entries.index.to_series(), WHOLE), row, *source]
    taken = [*(one.heading for one in columns), AUDITED, RESULT, NOTE, "Stratum"]
    own = _own_columns(rows.table.loc[records], taken)
    heading, choices = None, {}
    if design.target is None:
        columns.append(SheetColumn(RESULT, pd.Series("", entries.index), styles.BLANK, 12))
        letter = column_letters(len(columns))
        choices = {f"{letter}2:{letter}{len(entries) + 1}": (PASS, FAIL)}
    else:
        money = styles.amount_style(design.items["recorded"])
        amount = replace(own.pop(design.target), style=money)
        audited = SheetColumn(AUDITED, entries["audited"], replace(money, fill=styles.ENTRY), 18)
        columns, heading = [*columns, amount, audited], amount.heading
    columns += [
        SheetColumn(NOTE, entries["note"].astype("str"), styles.BLANK, 24),
        *map(narrow, own.values()),
    ]
    if design.items["stratum"].nunique() > 1:
        columns.append(words("Stratum", design.items["stratum"]))
    sheet = table_sheet(book, SAMPLE_SHEET, columns, frozen=(1, 1), choices=choices)
    printed = int((np.cumsum(sheet.widths) <= PRINTED_WIDTH).sum())
    return replace(sheet, print_area=f"A1:{column_letters(printed)}{len(entries) + 1}"), heading


def _ledger_sheet(book: WorkbookWriter, ledger: Ledger, records: pd.Series) -> Worksheet:
    numbers = pd.Series(records.index, records).reindex(ledger.table.index)
    front = [SheetColumn(ITEM, numbers, WHOLE), *row_columns(ledger.sources, ledger.places)]
    own = _own_columns(ledger.table, [*(one.heading for one in front), AUDITED, RESULT])
    fills = pd.Series(MARK, numbers.index, dtype="category").where(numbers.notna())
    columns = [
        replace(one, style=replace(one.style, below=None, wrap=False), fills=fills)
        for one in (*front, *own.values())
    ]
    return table_sheet(book, LEDGER_SHEET, columns, grid=True)


def _arithmetic_sheet(book: WorkbookWriter, found: AmountEvaluation) -> Worksheet:
    """The Stringer bound line by line, in live formulas. Understatements follow its total."""
    design, errors = found.design, found.errors.rename_axis("item").reset_index()
    size, confidence = int(design.drawn.sum()), design.plan.confidence
    errors["bound"] = errors["projected"] * errors["factor"]
    kinds = np.where(design.drawn[errors["item"]], "Projected: ", "Not projected: ")
    errors["line"] = np.where(errors["error"] > 0, kinds, "Understated, apart: ") + errors["place"]
    basic = {
        "line": "Basic precision, for errors not found",
        "interval": found.interval,
        "factor": found.basic_factor,
        "bound": found.basic_factor * found.interval,
    }
    total = {
        "line": "Known error, projected error, upper bound",
        "error": found.known,
        "projected": found.projected,
        "bound": found.upper,
    }
    over, under = (errors[sign * errors["error"] > 0].to_dict("records") for sign in (1, -1))
    table = pd.DataFrame([basic, *over, total, *under], columns=[*errors.columns, "interval"])

    # The lines start in row 2, and the columns are lettered from A in the order below.
    at, last = (table.index + 2).astype("str").to_series(index=table.index), len(over) + 2
    is_item, is_total = table["item"].notna(), table.index == last - 1
    formulas = {
        "error": ("C" + at + "-D" + at).where(is_item).mask(is_total, f"SUM(E2:E{last})"),
        "projected": ("E" + at + "*F" + at).where(is_item).mask(is_total, f"SUM(G2:G{last})"),
        "bound": ("G" + at + "*I" + at).where(is_item, "H2*I2").mask(is_total, f"SUM(J2:J{last})"),
    }
    ranks = range(1 + sum(design.drawn[one["item"]] for one in over))
    limits = [f"BETAINV({confidence},{k + 1},{size - k})" if k < size else "1" for k in ranks]
    steps = [f"{size}*({limit}-{before})" for before, limit in pairwise(["0", *limits])]
    formulas["factor"] = pd.Series(steps, dtype="str").reindex(table.index)

    money = styles.amount_style(design.items["recorded"])
    figures = {
        "item": (ITEM, WHOLE),
        "recorded": ("Recorded", money),
        "audited": ("Audited", money),
        "error": ("Error", money),
        "weight": ("Items it stands for", FACTOR),
        "projected": ("Projected error", money),
        "interval": ("Interval", money),
        "factor": ("Confidence factor", FACTOR),
        "bound": ("Adds to the bound", money),
    }
    columns = [words("Line", table["line"], 42)] + [
        SheetColumn(heading, table[name].astype(float), style, formulas=formulas.get(name))
        for name, (heading, style) in figures.items()
    ]
    fills = pd.Series(styles.PALE, table.index).where(is_total)
    columns = [replace(one, fills=fills) for one in columns]
    return table_sheet(book, "Arithmetic", columns, filtered=False)
