"""A sheet that is one table: a frozen heading, a filter, and rows written in bulk."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.errors import fold
from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.cells import FORMULA_STARTS, Piece, as_bytes, contents, join, strings
from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import MOST_LINKS, Chunk, Worksheet
from auditkit.ooxml.styles import CellStyle
from auditkit.render.workbook import styles

CELLS_AT_A_TIME = 100_000
LONG = 10_000  # rows; past these, cells omit their optional addresses, which halves the file
WIDEST, NARROW = 40, 18
MARGIN = 2.5
BUTTON_HEIGHT = 11
FIRST_BYTES = pa.array(FORMULA_STARTS, pa.large_binary())


class SheetColumn(NamedTuple):
    """One column of a table sheet. Each series is in the rows' order; its index is ignored."""

    heading: str
    values: pd.Series
    style: CellStyle
    width: float | None = None  # fitted to the values unless given; 0 hides the column
    fills: pd.Categorical | None = None  # a colour, or missing
    formulas: pd.Series | None = None  # whose results are the values
    links: pd.Series | None = None  # the place that each cell leads to, or missing
    choices: Sequence[str] = ()  # for a drop-down list


def words(
    heading: str, values: Any, width: float | None = None, style: CellStyle = styles.WORDS
) -> SheetColumn:
    return SheetColumn(heading, pd.Series(values, dtype="str"), style, width)


def fill_where(wanted: Any, color: str) -> pd.Categorical:
    return pd.Categorical.from_codes(np.where(wanted, 0, -1), [color])


def priority_fills(priorities: Any) -> pd.Categorical:
    """The colour of each priority, and none where it is missing."""
    codes, found = pd.factorize(pd.Series(priorities, dtype="str"))
    return pd.Categorical.from_codes(codes, [styles.FILLS[priority] for priority in found])


def filled(columns: Iterable[SheetColumn], fills: pd.Categorical) -> list[SheetColumn]:
    return [column._replace(fills=fills) for column in columns]


def plain(columns: Iterable[SheetColumn]) -> list[SheetColumn]:
    """As a ledger has them: with no rule under a cell, and one line to a row."""
    return [one._replace(style=one.style._replace(below=None, wrap=False)) for one in columns]


def narrow(column: SheetColumn) -> SheetColumn:
    """Long names wrap, to leave room on the printed page."""
    return column._replace(width=min(width_of(column), NARROW)) if column.style.wrap else column


def unique(heading: str, taken: Iterable[str], mark: str) -> str:
    """The heading, with a mark if another column has it."""
    folded = set(map(fold, taken))
    while fold(heading) in folded:
        heading = f"{heading} ({mark})"
    return heading


def table_sheet(
    book: WorkbookWriter,
    name: str,
    columns: Sequence[SheetColumn],
    printed: int | None = None,
    **options: Any,
) -> Worksheet:
    """The columns side by side, of which the first are `printed`. `options` are of `Worksheet`."""
    columns, links = _with_links(columns)
    last, widths = len(columns[0].values) + 1, list(map(width_of, columns))
    rows, extent = _rows(book, columns, widths), f"A1:{column_letters(len(columns))}{last}"
    for letter, column in zip(
        map(column_letters, range(1, len(columns) + 1)), columns, strict=True
    ):
        if column.choices:
            options["choices"] = f"{letter}2:{letter}{max(last, 2)}", column.choices
    if printed:
        options["print_area"] = f"A1:{column_letters(printed)}{last}"
    sheet = Worksheet(name, widths, rows, extent, frozen=(1, 0), filtered=True, landscape=True)
    return sheet._replace(links=links, **options)


def column_cells(
    book: WorkbookWriter,
    column: SheetColumn,
    position: int,
    numbers: pa.Array | None,
    part: slice = slice(None),
) -> list[Piece]:
    """Part of a column as pieces of XML. `position` counts from 1, and `numbers` are the rows'.

    With no `numbers`, each cell lies straight after the one before it in its row.
    """
    values, fills, style = column.values.iloc[part], column.fills, column.style
    colors = [style.fill, *(() if fills is None else fills.categories)]
    variant = _looks_like_formula(values) + (0 if fills is None else 2 * (fills.codes[part] + 1))
    start = "<c" if numbers is None else '"'
    looks, used = [""] * (2 * len(colors)), np.flatnonzero(np.bincount(variant)).tolist()
    for at in used:
        number = book.styles.number(style._replace(fill=colors[at // 2], quoted=at % 2 == 1))
        looks[at] = f'{start} s="{number}"'
    look = looks[used[0]] if len(used) == 1 else strings(looks).take(variant)
    address = [] if numbers is None else [f'<c r="{column_letters(position)}', numbers]
    formulas = None if column.formulas is None else column.formulas.iloc[part]
    return [*address, look, contents(values, book.epoch, formulas)]


def heading_cells(
    book: WorkbookWriter, columns: Sequence[SheetColumn], first: int, row: int
) -> str:
    headings = contents(pd.Series([one.heading for one in columns], dtype="str"), book.epoch)
    looks = (book.styles.number(styles.aligned(styles.HEADING, one.style)) for one in columns)
    cells = enumerate(zip(looks, headings.to_pylist(), strict=True), first)
    return "".join(f'<c r="{column_letters(at)}{row}" s="{s}"{text}' for at, (s, text) in cells)


def width_of(column: SheetColumn) -> float:
    """Unless it is given: enough for every figure, most text, and the heading in two lines."""
    if column.width is not None:
        return column.width
    values, number = column.values, column.style.number or ""
    if values.dtype.kind == "M":
        needed = len(number) + 2.0
    elif values.dtype.kind == "O":
        some = strings(values.iloc[:: len(values) // styles.SAMPLE + 1])
        lengths = np.sort(pc.utf8_length(some).drop_null().to_numpy())
        needed = 1.05 * lengths[int(0.95 * len(lengths))] + 2 if len(lengths) else 0
    else:
        decimals = len(number.split(";")[-1].partition(".")[2]) if number else 6
        largest = np.fmax.reduce(np.abs(values.to_numpy(float, na_value=np.nan)), initial=0)
        needed = len(f"{largest:,.{decimals}f}") + 2.0
    longest_word = max(map(len, column.heading.split()), default=0)
    heading = max(longest_word, len(column.heading) * 0.6) + MARGIN
    return round(min(max(needed, heading), WIDEST), 1)


def _rows(
    book: WorkbookWriter, columns: Sequence[SheetColumn], widths: Sequence[float]
) -> Iterator[Chunk]:
    """A row is as tall as its wrapped text needs, and still grows when it is typed into."""
    tall, heights = 0, []
    for column, width in zip(columns, widths, strict=True):
        if width:
            tall = max(tall, styles.row_height(len(column.heading), width + 1, styles.HEADING))
        if column.style.wrap:
            text = strings(column.values).fill_null("")
            letters, breaks = map(np.array, (pc.utf8_length(text), pc.count_substring(text, "\n")))
            heights.append(styles.row_height(letters, width, column.style, breaks))
    # At the top of a tall row, a heading is clear of the filter's button.
    first = f'<row r="1" ht="{min(tall + BUTTON_HEIGHT, styles.TALLEST):g}" customHeight="1">'
    yield f"{first}{heading_cells(book, columns, 1, 1)}</row>".encode()
    length, step = len(columns[0].values), max(CELLS_AT_A_TIME // len(columns), 5_000)
    for start in range(0, length, step):
        part = slice(start, min(start + step, length))
        numbers = strings(np.arange(part.start, part.stop) + 2)
        pieces: list[Piece] = ['<row r="', numbers]
        if heights:
            needed = np.max([each[part] for each in heights], axis=0).clip(max=styles.TALLEST)
            pieces += ['" ht="', strings(needed.astype(int))]
        pieces.append('">')
        for at, column in enumerate(columns, 1):
            pieces += column_cells(book, column, at, numbers if length <= LONG else None, part)
        yield as_bytes(join(*pieces, "</row>"))


def _looks_like_formula(values: pd.Series) -> np.ndarray:
    """1 for a text that Excel would take for a formula once someone edits its cell, else 0."""
    if values.dtype.kind != "O":
        return np.zeros(len(values), np.int8)
    first = pc.binary_slice(strings(values).view(pa.large_binary()), 0, 1)
    return np.array(pc.is_in(first, FIRST_BYTES), np.int8)


def _with_links(columns: Sequence[SheetColumn]) -> tuple[list[SheetColumn], list[tuple[str, str]]]:
    """A sheet holds only so many links. Past them, row numbers link by formula."""
    result = []
    links: list[tuple[str, str]] = []
    for position, column in enumerate(columns, 1):
        if column.links is not None and len(lines := np.flatnonzero(column.links.notna())):
            listed, letter = lines[: MOST_LINKS - len(links)], column_letters(position)
            addresses = (f"{letter}{line + 2}" for line in listed.tolist())
            links += zip(addresses, column.links.iloc[listed].tolist(), strict=True)
            if len(listed) < len(lines):
                rest = column.links.reset_index(drop=True).str.replace('"', '""')
                rest[listed] = None
                shown = column.values.reset_index(drop=True).astype("str")
                column = column._replace(formulas='HYPERLINK("#' + rest + '",' + shown + ")")
            column = column._replace(style=styles.linked(column.style))
        result.append(column)
    return result, links
