"""Two workbooks: the sample that the auditor fills in, and its evaluation."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.cells import SHEET_ROWS
from auditkit.ooxml.sheet import Worksheet, location
from auditkit.records.ledger import Ledger
from auditkit.records.review import LEDGER_SHEET
from auditkit.render.passage import Passage
from auditkit.render.sampling import evaluation_passages, sample_passages
from auditkit.render.workbook import styles
from auditkit.render.workbook.ledger import fits_a_sheet
from auditkit.render.workbook.page import DocumentSheet
from auditkit.render.workbook.table import (
    SheetColumn,
    fill_where,
    filled,
    narrow,
    plain,
    table_sheet,
    unique,
    width_of,
    words,
)
from auditkit.render.workbook.workpaper import row_columns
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
from auditkit.version import VERSION

PRINTED_WIDTH = 190  # letters; with more columns, print would be too small to read
FACTOR = styles.FIGURE._replace(number="#,##0.0000")


def write_sample(
    design: SampleDesign, entries: pd.DataFrame, rows: Ledger, whole: Ledger | None, path: Path
) -> None:
    """`rows` holds the records of the `entries`, and `whole` the ledger, if it is in memory."""
    if len(entries) >= SHEET_ROWS:
        raise InputError("The sample is too large for a sheet. Raise --materiality, or set --size.")
    book = WorkbookWriter(path)
    whole = whole if whole and fits_a_sheet(whole) else None
    items, amount_heading = _sample_sheet(book, design, entries, rows, whole)
    passages = sample_passages(design)
    where = (
        f"The {LEDGER_SHEET} sheet holds every record as it was read, with the items marked."
        if whole
        else "The ledger itself is not in this workbook; row numbers are the source's."
    )
    passages[-1] = passages[-1]._replace(sentences=[*passages[-1].sentences, where])
    record = words("The design of this sample. Do not edit.", record_cells(design, amount_heading))
    sheets = [items, *([_ledger_sheet(book, whole, entries["record"])] if whole else [])]
    sheets.append(table_sheet(book, RECORD_SHEET, [record], hidden=True, filtered=False))
    _save(book, "Audit sample", design, passages, sheets)


def write_evaluation(found: Evaluation, returned: ReturnedSample, path: Path) -> None:
    book, design = WorkbookWriter(path), found.design
    passages = evaluation_passages(found)
    files = [
        f"{one.path.name}, SHA-256 {one.sha256}." for one in returned.population.sources if one.path
    ]
    passages.append(Passage("Evaluated from", files))
    items = design.items
    columns = [
        SheetColumn(ITEM, items.index.to_series(), styles.WHOLE),
        words("Where", items["place"]),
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
    fills = fill_where(items.index.isin(found.errors.index), styles.FILLS["medium"])
    columns = filled([*columns, words(NOTE, returned.notes, 50)], fills)
    sheets = [*working, table_sheet(book, "Items", columns)]
    _save(book, "Evaluation of the sample", design, passages, sheets, concludes=True)


def _save(
    book: WorkbookWriter,
    title: str,
    design: SampleDesign,
    passages: Iterable[Passage],
    sheets: Iterable[Worksheet],
    concludes: bool = False,
) -> None:
    """The passages make a first sheet, before the others."""
    page = DocumentSheet(book, "Summary", title)
    page.made(datetime.now(), VERSION)
    page.warn(design.warnings)
    chosen = [f"{one.what}: {one.value} ({one.why})." for one in design.choices]
    page.draw(*passages, Passage("Chosen for you", chosen), Passage("Read", design.reading))
    if concludes:
        page.sign_off()
    with book:
        for sheet in (page.sheet(), *sheets):
            book.add_sheet(sheet._replace(footer=design.source))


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
        row = row._replace(links=location(LEDGER_SHEET, "A") + lines.astype("str"))
    columns = [SheetColumn(ITEM, entries.index.to_series(), styles.WHOLE), row, *source]
    taken = [*(one.heading for one in columns), AUDITED, RESULT, NOTE, "Stratum"]
    own = _own_columns(rows.table.loc[records], taken)
    heading = None
    if design.target is None:
        result = words(RESULT, [""] * len(entries), 12, styles.BLANK)
        columns.append(result._replace(choices=(PASS, FAIL)))
    else:
        money = styles.amount_style(design.items["recorded"])
        amount = own.pop(design.target)._replace(style=money)
        audited = SheetColumn(AUDITED, entries["audited"], money._replace(fill=styles.ENTRY), 18)
        columns, heading = [*columns, amount, audited], amount.heading
    columns += [words(NOTE, entries["note"], 24, styles.BLANK), *map(narrow, own.values())]
    if design.items["stratum"].nunique() > 1:
        columns.append(words("Stratum", design.items["stratum"]))
    printed = int((np.cumsum(list(map(width_of, columns))) <= PRINTED_WIDTH).sum())
    return table_sheet(book, SAMPLE_SHEET, columns, printed, frozen=(1, 1)), heading


def _ledger_sheet(book: WorkbookWriter, ledger: Ledger, records: pd.Series) -> Worksheet:
    numbers = pd.Series(records.index, records).reindex(ledger.table.index)
    front = [SheetColumn(ITEM, numbers, styles.WHOLE), *row_columns(ledger.sources, ledger.places)]
    own = _own_columns(ledger.table, [*(one.heading for one in front), AUDITED, RESULT])
    columns = filled([*front, *own.values()], fill_where(numbers.notna(), styles.FILLS["low"]))
    return table_sheet(book, LEDGER_SHEET, plain(columns), grid=True)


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
        "item": (ITEM, styles.WHOLE),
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
    columns = filled(columns, fill_where(is_total, styles.PALE))
    return table_sheet(book, "Arithmetic", columns, filtered=False)
