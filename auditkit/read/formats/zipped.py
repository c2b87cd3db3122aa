"""Zipped workbooks (.xlsx, .xlsm, .xlsb and .ods), whose values calamine reads."""

import io
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from auditkit.dates import EPOCH_1900
from auditkit.errors import InputError
from auditkit.ooxml.package import Package, damaged
from auditkit.read.formats import ods, xlsx
from auditkit.read.formats.extras import Block, Extras
from auditkit.read.grid import Grid, Sheet, loaded_once, locked
from auditkit.settings import Settings

T = TypeVar("T")


def open_zipped(path: Path, settings: Settings) -> list[Sheet]:
    with Package(path) as package:
        if "content.xml" not in package and package.related("", "officeDocument") is None:
            raise InputError(
                f"{path.name} is a zip of other files, not a workbook. Unpack it first."
            )
        is_ods = "content.xml" in package
        is_xlsx = not is_ods and not package.workbook.endswith(".bin")
        epoch = xlsx.epoch(package) if is_xlsx else EPOCH_1900
        hidden_rows = ods.hidden_rows(package) if is_ods else {}
    book = _guarded(path, lambda: CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())))

    def load(name: str) -> Grid:
        title = f"Sheet {name!r} of {path.name}"
        extras = Extras(hidden=hidden_rows.get(name, []))
        if is_xlsx:
            with Package(path) as package:
                extras, scattered = xlsx.survey(package, name, settings.normal_color)
            if scattered:
                return extras.apply(title, *xlsx.scattered_cells(path, name))
        return extras.apply(title, *_guarded(path, lambda: _cells(book, name)))

    return [
        Sheet(
            path,
            tab.name,
            loaded_once(load, tab.name),
            epoch=epoch,
            hidden=tab.visible != SheetVisibleEnum.Visible,
        )
        for tab in book.sheets_metadata
        if tab.typ == SheetTypeEnum.WorkSheet
    ]


def _guarded(path: Path, read: Callable[[], T]) -> T:
    try:
        return read()
    except PasswordError as error:
        raise locked(path) from error
    except CalamineError as error:
        if "limit" in str(error) or "exceed" in str(error):
            raise ods.stray_cell(path) from error
        raise damaged(path, error) from error


def _cells(book: CalamineWorkbook, name: str) -> Block:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return np.empty((0, 0), dtype=object), np.arange(0), []
    left, width = sheet.start[1], sheet.width
    rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)  # from row 1, not column A
    numbers: list[int] = []

    def filled() -> Iterator[Sequence[object]]:
        for number, row in enumerate(rows, 1):
            if row[0] is not None or row.count(None) < width:
                numbers.append(number)
                yield row

    objects = np.fromiter(chain.from_iterable(filled()), object).reshape(-1, width)
    return objects, np.array(numbers, dtype=int), list(range(left, left + width))
