"""Zipped workbooks (.xlsx, .xlsm, .xlsb and .ods), whose values calamine reads.

Up to `ZippedWorkbook.sheets`, nothing here needs numpy or pandas.
"""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from threading import Event, main_thread
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError, iterparse

import python_calamine as calamine

from auditkit.errors import InputError, fold
from auditkit.ooxml.package import Package, damaged
from auditkit.read.files import locked
from auditkit.read.formats import xlsx
from auditkit.read.formats.extras import Extras, Rows
from auditkit.settings import Settings

if TYPE_CHECKING:
    from auditkit.read.formats.grid import Grid, Sheet

ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ODS_HIDDEN = rb'visibility="(?:collapse|filter)"'
ODS_FAR_RIGHT = (
    rb'columns-repeated="(?:[2-9]\d{3}|\d{5,})"\s*/>\s*<table:table-cell [^>]*value-type'
)


class ZippedWorkbook:
    """An open workbook. `color` is the fill to look for."""

    def __init__(self, path: Path, color: str | None) -> None:
        self.path, self.color = path, color
        with Package(path) as package:
            is_ods = "content.xml" in package
            if not is_ods and package.related("", "officeDocument") is None:
                raise InputError(
                    f"{path.name} is a zip of other files, not a workbook. Unpack it first."
                )
            self.is_xlsx = not is_ods and not package.workbook.endswith(".bin")
            self.from_1904 = self.is_xlsx and xlsx.flag(package, "workbookPr", "date1904")
            self.hidden_rows = _ods_hidden_rows(package) if is_ods else {}
        with _refusing(path):
            self.book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        self.tabs = {
            tab.name: tab.visible != calamine.SheetVisibleEnum.Visible
            for tab in self.book.sheets_metadata
            if tab.typ == calamine.SheetTypeEnum.WorkSheet
        }  # whether each is hidden
        self.parsed: dict[str, tuple[Extras, calamine.CalamineSheet | None]] = {}

    def parse(self, name: str) -> tuple[Extras, calamine.CalamineSheet | None]:
        """A sheet's extras, and its values unless they are too scattered for calamine."""
        extras, scattered = Extras(hidden=self.hidden_rows.get(name, [])), False
        if self.is_xlsx:
            with Package(self.path) as package:
                extras, scattered = xlsx.survey(package, name, self.color)
        if scattered:
            return extras, None
        with _refusing(self.path):
            return extras, self.book.get_sheet_by_name(name, load_merged_cells=False)

    def sheets(self) -> list["Sheet"]:
        from auditkit.read.formats.grid import held_sheet

        return [
            held_sheet(self.path, name, self._grid, name, hidden=hidden, from_1904=self.from_1904)
            for name, hidden in self.tabs.items()
        ]

    def _grid(self, name: str) -> "Grid":
        from auditkit.read.formats.grid import dense_grid, sparse_grid

        title = f"Sheet {name!r} of {self.path.name}"
        extras, sheet = self.parsed.pop(name) if name in self.parsed else self.parse(name)
        if sheet is None or sheet.start is None or sheet.end is None:
            return sparse_grid(title, {} if sheet else _scattered_rows(self.path, name), extras)
        down, across = range(1, sheet.end[0] + 2), range(sheet.start[1], sheet.end[1] + 1)
        cells = chain.from_iterable(sheet.iter_rows(preserve_errors=True, empty_as_none=True))
        del sheet  # so that its memory is freed with the last row
        return dense_grid(title, cells, down, across, extras)


def parse_ahead(path: Path, settings: Settings, asked_for: Event) -> ZippedWorkbook:
    """The workbook, with as many of the wanted sheets parsed as there was time for."""
    workbook = ZippedWorkbook(path, settings.normal_color)
    named = [name for name in workbook.tabs if fold(name) in map(fold, settings.sheet)]
    for name in named or workbook.tabs:
        if asked_for.is_set() or not main_thread().is_alive():
            break
        with suppress(InputError):  # the reader meets the fault again, if it needs this sheet
            workbook.parsed[name] = workbook.parse(name)
    return workbook


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError as error:
        raise locked(path) from error
    except calamine.CalamineError as error:
        too_large = "limit" in str(error) or "exceed" in str(error)
        raise (_stray_cell(path) if too_large else damaged(path, error)) from error


def _scattered_rows(path: Path, sheet: str) -> Rows:
    """The filled cells alone, by a slower reader that holds nothing else."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        source = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet]
        source.reset_dimensions()
        return {
            number: {at: value for at, value in enumerate(row) if value is not None}
            for number, row in enumerate(source.iter_rows(values_only=True), 1)
            if row and row.count(None) < len(row)
        }


def _stray_cell(path: Path) -> InputError:
    return InputError(
        f"{path.name} has a stray cell far from its table, which makes the sheet too large to "
        "read. Press Ctrl+End to find the cell and delete it, or save the file as .xlsx."
    )


def _ods_hidden_rows(package: Package) -> dict[str, list[int]]:
    """The hidden and filtered rows that hold something, by sheet."""
    content = package.read("content.xml")  # if it is encrypted, neither search finds anything
    if re.search(ODS_FAR_RIGHT, content):
        raise _stray_cell(package.path)
    found: dict[str, list[int]] = {}
    hidden: list[int] = []
    row = 1
    try:
        for _, element in iterparse(io.BytesIO(content)) if re.search(ODS_HIDDEN, content) else ():
            if element.tag == f"{ODS_TABLE}table-row":
                repeats = int(element.get(f"{ODS_TABLE}number-rows-repeated", 1))
                visible = element.get(f"{ODS_TABLE}visibility", "visible") == "visible"
                if not visible and any(map(len, element)):
                    hidden.extend(range(row, row + repeats))
                row += repeats
                element.clear()
            elif element.tag == f"{ODS_TABLE}table":
                found[element.get(f"{ODS_TABLE}name", "")], hidden, row = hidden, [], 1
    except ParseError as error:
        raise damaged(package.path, "content.xml is not whole") from error
    return found
