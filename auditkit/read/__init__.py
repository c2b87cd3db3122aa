"""From files or a DataFrame to a `Ledger`: typed records, and a reason for every other row."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from auditkit.errors import InputError
from auditkit.read.formats import open_file
from auditkit.read.formats.frames import open_frame
from auditkit.read.layout.table import Table
from auditkit.read.options import ReadOptions, among
from auditkit.read.reader import LedgerReader, sha256
from auditkit.read.sheets import SheetSelection, check_same_columns, choose_sheets
from auditkit.read.values.amounts import read_amount
from auditkit.records.ledger import Kind, Ledger, concat
from auditkit.settings import Settings

__all__ = ["read_amount", "read_chunks", "read_ledger", "sheet_names"]

Files = str | PathLike[str] | Sequence[str | PathLike[str]]

CHUNK_ROWS = 200_000


def read_ledger(
    source: Files | pd.DataFrame,
    settings: Settings,
    like: Mapping[str, Kind] | None = None,
    *,
    preview: bool = False,
) -> Ledger:
    """The whole ledger. `like` gives the kinds that a model or another file expects.

    With `preview`, a doubt over the decimal mark or the order of day and month is a warning
    instead of a refusal; such a ledger is for showing, not for testing.
    """
    options = ReadOptions(settings, like or {}, preview)
    if isinstance(source, pd.DataFrame):
        name, files = "ledger", [SheetSelection([Table(open_frame(source), options)])]
    else:
        paths = _paths(source)
        name, files = _name(paths), [_open(path, options, None) for path in paths]
    tables = list(_alike((table for file in files for table in file.tables), options))
    named = {heading for table in tables for heading in table.headings}
    unnamed = {name for table in tables for name in table.positions} - named
    reader = LedgerReader(name, tables, lambda: iter(tables), options)
    ledger = _without_empty(concat(reader.chunks()), unnamed)
    if ledger.table.empty and tables[0].sheet.path:
        raise _no_records(tables[0])
    if not like:
        _check_named_columns(ledger, options)
    return replace(
        ledger,
        choices=(*dict.fromkeys(one for file in files for one in file.choices), *ledger.choices),
        warnings=(*(one for file in files for one in file.warnings), *ledger.warnings),
    )


def read_chunks(
    paths: Files, settings: Settings, like: Mapping[str, Kind] | None = None, rows: int = CHUNK_ROWS
) -> Iterator[Ledger]:
    """The ledger in chunks of about `rows` records, all typed as the first is.

    A chunk lists the sources so far and its own set-aside rows. Choices and warnings may repeat.
    """
    options, files = ReadOptions(settings, like or {}), _paths(paths)
    opening = _open(files[0], options, rows)

    def opened() -> Iterator[Table]:
        yield from opening.tables
        for path in files[1:]:
            yield from _open(path, options, rows).tables

    def tables() -> Iterator[Table]:
        return _alike(opened(), options)

    reader = LedgerReader(_name(files), [next(tables())], tables, options)
    for chunk in reader.chunks():
        choices, warnings = (*opening.choices, *chunk.choices), (*opening.warnings, *chunk.warnings)
        yield replace(chunk, choices=choices, warnings=warnings)
    if not reader.records:
        raise _no_records(opening.tables[0])


def sheet_names(path: str | PathLike[str]) -> list[str]:
    """A workbook's worksheets in order, hidden ones too. A text or Parquet file has none."""
    sheets = open_file(Path(path), Settings(), CHUNK_ROWS)
    return [sheet.name for sheet in sheets if sheet.name is not None]


def _paths(source: Files) -> list[Path]:
    paths = [Path(one) for one in ([source] if isinstance(source, str | PathLike) else source)]
    if not paths:
        raise InputError("No ledger was given. Name a workbook, a CSV or a Parquet file.")
    return paths


def _name(paths: list[Path]) -> str:
    return Path(re.sub(r"\.gz$", "", paths[0].name, flags=re.IGNORECASE)).stem


def _open(path: Path, options: ReadOptions, rows: int | None) -> SheetSelection:
    return choose_sheets(open_file(path, options.settings, rows), options)


def _alike(tables: Iterable[Table], options: ReadOptions) -> Iterator[Table]:
    """The tables under the first one's names, refusing any that cannot be part of this ledger."""
    first: Table | None = None
    seen: dict[object, str] = {}
    for table in tables:
        sheet = table.sheet
        if options.settings.normal_color and "colored" not in table.top.facts:
            raise InputError(
                f"Fill colours cannot be read from {sheet.title}. Save it as .xlsx, or mark the "
                "normal rows in a column and pass --normal."
            )
        if first is None:
            if not table.names:
                raise _no_records(table)
            first = table
        else:
            check_same_columns(first, table)
            table.spell_like(first)
        if sheet.path and len(table.first.grid):
            key = (sha256(sheet.path), sheet.name, sheet.partition)
            if key in seen:
                raise InputError(
                    f"{sheet.title} is the same as {seen[key]}, so every record would count twice. "
                    "Leave one out."
                )
            seen[key] = sheet.title
        yield table


def _without_empty(ledger: Ledger, unnamed: set[str]) -> Ledger:
    """The ledger without those `unnamed` columns in which no record has anything."""
    empty = {name for name in unnamed - set(ledger.unreadable) if ledger.table[name].isna().all()}
    kinds = {name: kind for name, kind in ledger.kinds.items() if name not in empty}
    sources = tuple(
        replace(one, positions={name: at for name, at in one.positions.items() if name in kinds})
        for one in ledger.sources
    )
    return replace(ledger, table=ledger.table[list(kinds)], kinds=kinds, sources=sources)


def _check_named_columns(ledger: Ledger, options: ReadOptions) -> None:
    """Refuse an amount or a date column of which not one cell can be read."""
    flags = dict.fromkeys(options.targets(ledger.kinds), "--target")
    flags |= dict.fromkeys(among(ledger.kinds, options.settings.date), "--date")
    for name, flag in flags.items():
        if name in ledger.unreadable and ledger.table[name].isna().all():
            raise InputError(
                f"Column {name!r} holds no {ledger.kinds[name]} that can be read. "
                f"{next(iter(ledger.unreadable[name].values()))} "
                f"Correct the column, or name another with {flag}."
            )


def _no_records(table: Table) -> InputError:
    where = f" below the header in row {table.header.row}" if table.header.row else ""
    return InputError(
        f"There are no records in {table.sheet.title}{where}. "
        "Check the export, or point to the table with --sheet and --header-row."
    )
