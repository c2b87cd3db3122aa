"""Excel's binary format, from version 2 to 2003."""

import io
import struct
from pathlib import Path

import numpy as np
import xlrd
from xlrd.compdoc import CompDocError

from auditkit.dates import EPOCH_1900, EPOCH_1904
from auditkit.lexicon import currency_in_format
from auditkit.ooxml.package import damaged
from auditkit.read.files import locked
from auditkit.read.formats.extras import Extras, color_test
from auditkit.read.formats.grid import Grid, Sheet, dense_grid, held_sheet
from auditkit.read.values.dates import from_serials
from auditkit.settings import Settings

FAULTS = (xlrd.XLRDError, CompDocError, struct.error, LookupError, AssertionError, ValueError)
OWN_FORMATS = 164  # earlier number formats are built in, and show the currency of whoever looks
LAST_SERIAL = 2_958_465  # 31 December 9999


def open_xls(path: Path, settings: Settings) -> list[Sheet]:
    try:
        book = xlrd.open_workbook(
            file_contents=path.read_bytes(),
            logfile=io.StringIO(),
            formatting_info=True,
            ragged_rows=True,
            encoding_override=settings.encoding,
        )
    except FAULTS as error:
        raise (locked(path) if "encrypted" in str(error) else damaged(path, error)) from error
    from_1904 = bool(book.datemode)

    def load(sheet: xlrd.sheet.Sheet) -> Grid:
        objects = _objects(sheet, EPOCH_1904 if from_1904 else EPOCH_1900).flat
        title = f"Sheet {sheet.name!r} of {path.name}"
        extras = _extras(book, sheet, settings.normal_color)
        return dense_grid(title, objects, range(1, sheet.nrows + 1), range(sheet.ncols), extras)

    return [
        held_sheet(path, one.name, load, one, hidden=bool(one.visibility), from_1904=from_1904)
        for one in book.sheets()
    ]


def _objects(sheet: xlrd.sheet.Sheet, epoch: np.datetime64) -> np.ndarray:
    objects = np.full((sheet.nrows, sheet.ncols), None)
    types = np.zeros(objects.shape, dtype=np.int8)
    for row in range(sheet.nrows):
        objects[row, : sheet.row_len(row)] = sheet.row_values(row)
        types[row, : sheet.row_len(row)] = sheet.row_types(row)
    objects[np.isin(types, (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK))] = None
    for kind, spell in (
        (xlrd.XL_CELL_BOOLEAN, lambda value: "TRUE" if value else "FALSE"),
        (xlrd.XL_CELL_ERROR, lambda value: xlrd.error_text_from_code.get(value, "#N/A")),
    ):
        objects[types == kind] = [spell(value) for value in objects[types == kind]]
    dated = types == xlrd.XL_CELL_DATE
    dated[dated] = (objects[dated] >= 1) & (objects[dated] <= LAST_SERIAL - 1462)
    objects[dated] = from_serials(objects[dated].astype(float), epoch).astype(object)
    return objects


def _extras(book: xlrd.Book, sheet: xlrd.sheet.Sheet, color: str | None) -> Extras:
    extras = Extras(
        hidden=[row + 1 for row, info in sheet.rowinfo_map.items() if info.hidden],
        merged=[
            (top + 1, bottom, left)
            for top, bottom, left, _ in sheet.merged_cells
            if bottom > top + 1
        ],
    )
    formats = (book.format_map.get(style.format_key) for style in book.xf_list)
    shown = [
        currency_in_format(one.format_str or "") if one and one.format_key >= OWN_FORMATS else ""
        for one in formats
    ]
    filled = set()
    if color is not None:
        wanted = color_test(color)
        fills = (style.background for style in book.xf_list)
        colors = (
            one.fill_pattern and book.colour_map.get(one.pattern_colour_index) for one in fills
        )
        filled = {style for style, rgb in enumerate(colors) if rgb and wanted(rgb)}
    colored = []
    for row in range(sheet.nrows if filled or any(shown) else 0):
        for column, kind in enumerate(sheet.row_types(row)):
            style = sheet.cell_xf_index(row, column)
            if kind == xlrd.XL_CELL_NUMBER and shown[style]:
                extras.signs.setdefault(column, {})[row + 1] = shown[style]
            if style in filled:
                colored.append((row + 1, column))
    extras.colored = None if color is None else colored
    return extras
