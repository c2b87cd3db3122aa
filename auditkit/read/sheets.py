"""Which sheets and files make up the ledger."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from auditkit.errors import InputError, find_name, fold
from auditkit.phrases import count, series
from auditkit.read.formats.grid import Sheet
from auditkit.read.inference import to_text
from auditkit.read.layout.header import NoHeaderThere
from auditkit.read.layout.table import Table
from auditkit.read.options import ReadOptions
from auditkit.read.values.cells import Shape
from auditkit.records.ledger import Choice
from auditkit.records.review import FINDINGS_SHEET, KEY_HEADING

COPIED_SHARE = 0.9  # of a sheet's rows found on another, to make it a copy or an extract
ALIKE_SHARE = 0.7  # of columns in common, for a sheet left out to deserve a warning


@dataclass(frozen=True)
class SheetSelection:
    """The tables of one file that are read, and what the user is told of the others."""

    tables: list[Table]
    choices: list[Choice] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def choose_sheets(sheets: list[Sheet], options: ReadOptions) -> SheetSelection:
    """The tables of one file: those named, or its largest table and any others like it."""
    wanted = options.settings.sheet
    by_name = {sheet.name: sheet for sheet in sheets if sheet.name is not None}
    _refuse_own_output(by_name)
    everything = wanted == ("all",) and "all" not in by_name
    if by_name and wanted and not everything:
        names = dict.fromkeys(find_name(name, by_name, "sheet") for name in wanted)
        return SheetSelection([Table(by_name[name], options) for name in names])
    if len(sheets) == 1:
        return SheetSelection([Table(sheets[0], options)])
    tables = _tables(sheets, options)
    main = max(tables, key=lambda table: _rank(table, tables, options))
    alike = [table for table in tables if table is main or not _differences(main, table)]
    hidden = [table for table in alike if table.sheet.hidden and table is not main]
    joined = alike if everything else _without_copies([one for one in alike if one not in hidden])
    warnings = [said for one in tables if one not in joined and (said := _left_out(one, main))]
    if len(tables) == 1:
        return SheetSelection(joined)
    why = "they have the same columns" if len(joined) > 1 else "it holds the largest table"
    listed = series(repr(table.sheet.name) for table in joined)
    return SheetSelection(
        joined, [Choice("Sheets" if joined[1:] else "Sheet", listed, why, "--sheet")], warnings
    )


def check_same_columns(first: Table, other: Table) -> None:
    if differences := _differences(first, other):
        raise InputError(
            f"{_start(other.sheet.title)} and {first.sheet.title} cannot be one ledger, as only "
            f"one of them has {series(map(repr, differences[:6]))}. "
            "Give them the same column names, or test them one at a time."
        )


def _refuse_own_output(sheets: dict[str, Sheet]) -> None:
    """Its ledger sheet holds the expected amounts, which would explain away every finding."""
    for sheet in (sheet for name, sheet in sheets.items() if FINDINGS_SHEET in name):
        if (next(sheet.grids()).find([KEY_HEADING]) == 0).any():
            raise InputError(
                f"{_start(sheet.title)} shows that this workbook was written by auditkit. Run on "
                "the original ledger, and pass this one as --reviewed to keep its notes."
            )


def _start(text: str) -> str:
    return text.replace("sheet ", "Sheet ", 1) if text.startswith("sheet ") else text


def _tables(sheets: list[Sheet], options: ReadOptions) -> list[Table]:
    """The sheets that hold anything. A header row that was named need not fit a cover sheet."""
    tables, refusals = [], []
    for sheet in sheets:
        try:
            tables.append(Table(sheet, options))
        except NoHeaderThere as refusal:
            refusals.append(refusal)
    if not tables:
        raise next(
            iter(refusals), InputError("The workbook has no worksheet. Give one with a table.")
        )
    return [table for table in tables if table.names] or tables[:1]


def _rank(table: Table, tables: list[Table], options: ReadOptions) -> tuple[int, bool, bool, int]:
    asked_for = len(options.named & set(map(fold, table.headings)))
    family = [one for one in tables if one is table or not _differences(table, one)]
    size = sum(int(one.first.likely.sum()) for one in family) * min(len(table.headings), 5)
    figures = bool((table.first.shapes == Shape.NUMBER).any())
    return asked_for, figures, not table.sheet.hidden, size


def _size(table: Table) -> int:
    return int((table.first.likely & (table.first.shapes == Shape.NUMBER).any(axis=1)).sum())


def _holds_records(table: Table, main: Table) -> bool:
    """Whether it may be more of the ledger, and is no cover sheet or short summary."""
    dated = (table.first.shapes == Shape.DATE).any(axis=1).sum()
    wide = len(table.headings) >= min(3, len(main.headings))
    return wide and (0 < _size(table) <= 2 * dated or _size(table) >= max(5, _size(main) / 10))


def _shared(one: Table, other: Table) -> float:
    first, second = (set(map(fold, table.headings)) for table in (one, other))
    return len(first & second) / max(len(first | second), 1)


def _differences(one: Table, other: Table) -> list[str]:
    """The columns that keep two tables apart. One may have a few more columns of words."""
    extra = []
    for has, lacks in ((one, other), (other, one)):
        known = set(map(fold, lacks.headings))
        extra.append(
            {name: has.first.columns[name] for name in has.headings if fold(name) not in known}
        )
    columns = extra[0] | extra[1]
    figures = any(
        2 * (cells.shapes >= Shape.NUMBER).sum() > len(cells) for cells in columns.values()
    )
    return list(columns) if figures or all(extra) or _shared(one, other) < ALIKE_SHARE else []


def _left_out(table: Table, main: Table) -> str:
    """The warning on a sheet that is not read, or "" if it is no part of a ledger."""
    unread = f"{_start(table.sheet.title)} was not read"
    if _shared(main, table) >= ALIKE_SHARE:
        why = "it is hidden" if table.sheet.hidden else "its rows are already on another sheet"
        if differences := _differences(main, table):
            why = f"only one of the two has {series(map(repr, differences[:6]))}"
        return (
            f"{unread}, though its columns are like the ledger's: {why}. "
            "To read it, name it with --sheet."
        )
    if _holds_records(table, main):
        return (
            f"{unread}. It has {count(_size(table), 'row')} of figures under other columns than "
            "the ledger's. To test them, name it with --sheet in another run."
        )
    return ""


def _without_copies(tables: list[Table]) -> list[Table]:
    if len(tables) == 1:
        return tables
    shared = sorted(set.intersection(*(set(map(fold, table.headings)) for table in tables)))
    prints = {table: _fingerprints(table, shared) for table in tables}
    kept: list[Table] = []
    for table in sorted(tables, key=lambda one: -len(prints[one])):
        seen = np.concatenate([prints[one] for one in kept] or [prints[table][:0]])
        if not kept or not len(prints[table]) or np.isin(prints[table], seen).mean() < COPIED_SHARE:
            kept.append(table)
    return [table for table in tables if table in kept]


def _fingerprints(table: Table, shared: list[str]) -> np.ndarray:
    columns = {fold(name): cells for name, cells in table.likely_cells(table.first).items()}
    text = pd.DataFrame({name: to_text(columns[name]) for name in shared})
    return pd.util.hash_pandas_object(text, index=False).to_numpy()
