"""Two workbooks: the sample that the auditor fills in, and its evaluation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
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
from auditkit.render.workbook.table import SheetColumn, table_sheet, unique, words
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
        _document(book, "Plan", "Audit sample", design, passages, rows),
        items,
        *([_ledger_sheet(book, whole, entries["record"])] if whole else []),
        table_sheet(book, RECORD_SHEET, [record], hidden=True, filtered=False),
    ]
    _save(book, sheets, design, path)


def write_evaluation(found: Evaluation, returned: ReturnedSample, path: Path) -> None:
    book, design = WorkbookWriter(), found.design
    passages, (source,) = evaluation_passages(found), returned.population.sources
    name = source.path.name if source.path else ""
    passages.append(Passage("Evaluated from", [f"{name}, SHA-256 {source.sha256}."]))
    items = design.items
    columns = _item_columns(items)
    if isinstance(found, AmountEvaluation):
        money, working = styles.amount_style(items["recorded"]), [_working_sheet(book, found)]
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
        _document(book, "Evaluation", "Evaluation of the sample", design, passages),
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
    book: WorkbookWriter,
    name: str,
    title: str,
    design: SampleDesign,
    passages: Iterable[Passage],
    ledger: Ledger | None = None,
) -> Worksheet:
    page = DocumentSheet(book, name, WIDTHS)
    page.title(title)
    page.paragraphs(design.warnings, styles.WARNING)
    chosen = [f"{one.what}: {one.value} ({one.why})." for one in design.choices]
    files = [one for one in ledger.sources if one.path] if ledger else []
    read = [f"{one.path and one.path.name}: SHA-256 {one.sha256}." for one in files]
    for passage in (*passages, Passage("Chosen for you", chosen), Passage("Read", read)):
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
    columns += [SheetColumn(NOTE, entries["note"].astype("str"), styles.BLANK, 30), *own.values()]
    if design.items["stratum"].nunique() > 1:
        columns.append(words("Stratum", design.items["stratum"]))
    return table_sheet(book, SAMPLE_SHEET, columns, frozen=(1, 1), choices=choices), heading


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


def _item_columns(items: pd.DataFrame) -> list[SheetColumn]:
    return [
        SheetColumn(ITEM, items.index.to_series(), WHOLE),
        words("Place", items["place"]),
        words("Stratum", items["stratum"]),
    ]


def _working_sheet(book: WorkbookWriter, found: AmountEvaluation) -> Worksheet:
    """The Stringer bound line by line, in live formulas. Understatements follow its total."""
    design, errors = found.design, found.errors
    size, confidence = int(design.drawn.sum()), design.plan.confidence

    def limit(found: int) -> str:
        return f"BETAINV({confidence},{found + 1},{size - found})" if found < size else "1"

    basic = {
        "what": "Basic precision: the interval, for errors not found",
        "factor": found.basic_factor,
    }
    lines: list[dict[str, object]] = [
        basic | {"interval": found.interval, "factor=": f"{size}*{limit(0)}"}
    ]
    lines[0] |= {"bound": found.basic_factor * found.interval, "bound=": "H2*I2"}
    over, under = errors[errors["error"] > 0], errors[errors["error"] < 0]

    def line(item: int, what: str) -> dict[str, object]:
        at, cells = len(lines) + 2, errors.loc[item]
        formulas = {"error=": f"C{at}-D{at}", "projected=": f"E{at}*F{at}"}
        return {**cells, "item": item, "what": f"{what}, {cells['place']}", **formulas}

    for rank, item in enumerate(over.index, 1):
        at, drawn = len(lines) + 2, design.drawn[item]
        entry = line(item, "Sampled" if drawn else "Not projected")
        entry["factor="] = f"{size}*({limit(rank)}-{limit(rank - 1)})" if drawn else None
        bound = over.at[item, "projected"] * over.at[item, "factor"]
        lines.append(entry | {"bound": bound, "bound=": f"G{at}*I{at}"})
    last = len(lines) + 1
    totals = {"error": found.known, "projected": found.projected, "bound": found.upper}
    sums = {f"{name}=": f"SUM({at}2:{at}{last})" for name, at in zip(totals, "EGJ", strict=True)}
    lines.append({"what": "Known error, projected error and upper bound", **totals, **sums})
    for item in under.index:
        lines.append(line(item, "Understated, not in the totals"))

    table, money = pd.DataFrame(lines), styles.amount_style(design.items["recorded"])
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
    table = table.reindex(columns=["what", *figures, *(f"{name}=" for name in figures)])
    columns = [words("Line", table["what"], 46)] + [
        SheetColumn(
            heading, table[name].astype(float), style, formulas=table[f"{name}="].astype("str")
        )
        for name, (heading, style) in figures.items()
    ]
    fills = pd.Series(styles.PALE, table.index).where(table.index == last - 1)
    return table_sheet(
        book, "Arithmetic", [replace(one, fills=fills) for one in columns], filtered=False
    )
