"""A sheet that is one table: a frozen heading, a filter, and rows written in bulk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.errors import fold
from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.cells import FORMULA_STARTS, cells, join, rows, strings
from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import MOST_LINKS, Chunk, Worksheet
from auditkit.ooxml.styles import CellStyle
from auditkit.render.workbook import styles

CELLS_AT_A_TIME = 200_000
LONG = 10_000  # rows; past these, cells omit their optional addresses, which halves the file
WIDEST, NARROW = 40, 18
MARGIN = 2.5
BUTTON_HEIGHT = 11


@dataclass(frozen=True)
class SheetColumn:
    """One column of a table sheet. Each series is in the rows' order; its index is ignored."""

    heading: str
    values: pd.Series
    style: CellStyle
    width: float | None = None  # fitted to the values unless given; 0 hides the column
    fills: pd.Series | None = None  # a colour, or missing
    formulas: pd.Series | None = None  # whose results are the values
    links: pd.Series | None = None  # the place that each cell leads to, or missing


def words(heading: str, values: Any, width: float | None = None) -> SheetColumn:
    return SheetColumn(heading, pd.Series(values, dtype="str"), styles.WORDS, width)


def narrow(column: SheetColumn) -> SheetColumn:
    """Long names wrap, to leave room on the printed page."""
    return replace(column, width=min(fitted_width(column), NARROW)) if column.style.wrap else column


def unique(heading: str, taken: Sequence[str], mark: str) -> str:
    """The heading, with a mark if another column has it."""
    folded = {fold(name) for name in taken}
    while fold(heading) in folded:
        heading = f"{heading} ({mark})"
    return heading


def table_sheet(
    book: WorkbookWriter, name: str, columns: Sequence[SheetColumn], **options: Any
) -> Worksheet:
    """The columns side by side as a sheet. `options` are fields of `Worksheet`."""
    columns, links = _with_links(columns)
    height = len(columns[0].values)
    widths = [fitted_width(column) if column.width is None else column.width for column in columns]
    sheet = Worksheet(
        name,
        widths,
        _rows(book, columns, widths),
        f"A1:{column_letters(len(columns))}{height + 1}",
        frozen=(1, 0),
        filtered=True,
        links=links,
        landscape=True,
    )
    return replace(sheet, **options)


def column_cells(
    book: WorkbookWriter,
    column: SheetColumn,
    position: int,
    numbers: pa.Array | None,
    part: slice = slice(None),
) -> pa.Array:
    """Part of a column as XML. `position` counts from 1, and `numbers` are the rows' as text."""
    values = column.values.iloc[part]
    shade, colors = np.full(len(values), -1), []
    if column.fills is not None:
        shade, colors = pd.factorize(column.fills.iloc[part])
    variant = 2 * (shade + 1) + _looks_like_formula(values)
    style_ids = np.zeros(2 * len(colors) + 2, np.int64)
    for used in np.flatnonzero(np.bincount(variant)).tolist():
        fill = colors[used // 2 - 1] if used > 1 else column.style.fill
        style_ids[used] = book.styles.number(replace(column.style, fill=fill, quoted=used % 2 == 1))
    formulas = None if column.formulas is None else column.formulas.iloc[part]
    references = None if numbers is None else join(column_letters(position), numbers)
    return cells(values, references, strings(style_ids).take(variant), book.epoch, formulas)


def heading_cells(
    book: WorkbookWriter, columns: Sequence[SheetColumn], first: int, row: int
) -> str:
    references = [f"{column_letters(first + at)}{row}" for at in range(len(columns))]
    style_ids = [book.styles.number(_heading_style(column)) for column in columns]
    headings = pd.Series([column.heading for column in columns], dtype="str")
    return "".join(cells(headings, strings(references), strings(style_ids), book.epoch).to_pylist())


def fitted_width(column: SheetColumn) -> float:
    """Wide enough for every figure, for most text, and for the heading in two lines."""
    values, number = column.values, column.style.number or ""
    if pd.api.types.is_datetime64_dtype(values):
        needed = len(number) + 2.0
    elif pd.api.types.is_numeric_dtype(values):
        decimals = len(number.split(";")[-1].partition(".")[2]) if number else 6
        needed = len(f"{values.abs().max():,.{decimals}f}") + 2.0
    else:
        lengths = np.array(pc.utf8_length(strings(styles.spread_out(values))).drop_null())
        needed = 1.05 * np.quantile(lengths, 0.95, method="higher") + 2 if len(lengths) else 0
    longest_word = max(map(len, column.heading.split()), default=0)
    heading = max(longest_word, len(column.heading) * 0.6) + MARGIN
    return round(min(max(needed, heading), WIDEST), 1)


def _heading_style(column: SheetColumn) -> CellStyle:
    """At the top of a tall row, a heading is clear of the filter's button."""
    return replace(styles.aligned(styles.HEADING, column.style), vertical="top")


def _heights(columns: Sequence[SheetColumn], widths: Sequence[float]) -> np.ndarray | None:
    needed = []
    for column, width in zip(columns, widths, strict=True):
        if column.style.wrap:
            text = strings(column.values).fill_null("")
            letters, breaks = map(np.array, (pc.utf8_length(text), pc.count_substring(text, "\n")))
            needed.append(styles.row_height(letters, width, column.style, breaks))
    return np.max(needed, axis=0) if needed else None


def _rows(
    book: WorkbookWriter, columns: Sequence[SheetColumn], widths: Sequence[float]
) -> Iterator[Chunk]:
    headings = heading_cells(book, columns, 1, 1)
    tall = BUTTON_HEIGHT + max(
        styles.row_height(len(column.heading), width + 1, styles.HEADING)
        for column, width in zip(columns, widths, strict=True)
        if width
    )
    yield f'<row r="1" ht="{tall:g}" customHeight="1">{headings}</row>'.encode()
    heights = _heights(columns, widths)
    height, step = len(columns[0].values), max(CELLS_AT_A_TIME // len(columns), 5_000)
    for start in range(0, height, step):
        part = slice(start, min(start + step, height))
        numbers = strings(np.arange(part.start, part.stop) + 2)
        addressed = numbers if height <= LONG else None
        made = (column_cells(book, one, at, addressed, part) for at, one in enumerate(columns, 1))
        yield rows(numbers, None if heights is None else heights[part], made)


def _looks_like_formula(values: pd.Series) -> np.ndarray:
    if not isinstance(values.dtype, pd.StringDtype):
        return np.zeros(len(values), bool)
    first = pc.binary_slice(strings(values).view(pa.large_binary()), 0, 1)
    return np.array(pc.is_in(first, pa.array(FORMULA_STARTS, pa.large_binary())))


def _with_links(columns: Sequence[SheetColumn]) -> tuple[list[SheetColumn], list[tuple[str, str]]]:
    """A sheet holds only so many links. Past them, row numbers link by formula."""
    result = []
    links: list[tuple[str, str]] = []
    for position, column in enumerate(columns, 1):
        if column.links is not None and column.links.notna().any():
            places = column.links.reset_index(drop=True)
            listed = places.dropna().iloc[: MOST_LINKS - len(links)]
            letter = column_letters(position)
            addresses = join(letter, strings(listed.index.to_numpy() + 2)).to_pylist()
            links += zip(addresses, listed.tolist(), strict=True)
            column = replace(column, style=styles.linked(column.style))
            if len(listed) < places.count():
                rest = places.mask(places.index.isin(listed.index)).str.replace('"', '""')
                shown = column.values.reset_index(drop=True).astype("str")
                column = replace(column, formulas='HYPERLINK("#' + rest + '",' + shown + ")")
        result.append(column)
    return result, links
