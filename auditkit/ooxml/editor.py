"""Edits an existing sheet: fills some of its rows and adds columns. Other rows are not parsed."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from openpyxl.utils import absolute_coordinate, range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.table import TableColumn

from auditkit.ooxml import markup
from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.cells import MOST_COLUMNS, SHEET_ROWS
from auditkit.ooxml.references import column_letters, column_number
from auditkit.ooxml.sheet import column_xml

# A cell's attributes before its reference, its column, its other attributes, and its content.
CELL = re.compile(
    rf"""<{markup.PREFIX}c\b([^>]*?)(?:\sr\s*=\s*["']([A-Z]+)\d+["']([^>]*?))?"""
    rf"(?:/>|>(.*?)</{markup.PREFIX}c\s*>)",
    re.DOTALL,
)
SPANS = re.compile(r"""\sspans\s*=\s*["'][^"']*["']""")
SAVED_VIEWS = re.compile(rf"(?=<{markup.PREFIX}customSheetViews\b)|\Z")
BLOCK = 4 * 2**20  # bytes; the thread that compresses them waits for Python between blocks

Restyle = Callable[[str], str]


class CellRange(NamedTuple):
    """A rectangle of cells. Columns and rows count from 1, and all four edges lie inside it."""

    left: int
    top: int
    right: int
    bottom: int

    def __str__(self) -> str:
        return f"{column_letters(self.left)}{self.top}:{column_letters(self.right)}{self.bottom}"


class RowMarkup(NamedTuple):
    """One `row` element of a sheet, taken apart."""

    block: int
    start: int  # in that block's bytes
    end: int
    tag: str
    cells: dict[int, tuple[str, str]]  # column, counting from 1 -> attributes bar `r`, content


class SheetEditor:
    """An edit to the header and the given rows of a ledger that spans `columns` (from 1).

    The sheet is held in blocks of whole rows, and each is let go once it is written.
    A sheet that cannot take the edit raises `LookupError`.
    """

    def __init__(
        self, book: WorkbookWriter, name: str, header: int, columns: range, rows: Iterable[int]
    ) -> None:
        assert book.package
        self._book, self._name, self._header, self._columns = book, name, header, columns
        self._part = book.package.sheets[name]
        self._prefix, blocks = _row_blocks(book.package.stream(self._part, BLOCK))
        start = blocks[0].index(f"<{self._prefix}sheetData".encode())
        self._head, blocks[0] = blocks[0][:start].decode(), blocks[0][start:]
        blocks[-1], closing, tail = blocks[-1].rpartition(f"</{self._prefix}sheetData".encode())
        # Saved views have filters of their own, which are left alone.
        self._tail, self._views = SAVED_VIEWS.split((closing + tail).decode(), maxsplit=1)
        self._blocks, wanted = blocks, sorted({header, *rows} - {0})
        try:
            self._rows = self._find(wanted)
        except LookupError:
            _number_rows(blocks, self._prefix)
            self._rows = self._find(wanted)
        links = book.package.relationships(self._part).values()
        self._tables = {to.target: book.text(to.target) for to in links if to.kind == "table"}

    def table_headings(self) -> list[str]:
        """The names of its Excel tables' columns. Excel calls a table that repeats one corrupt."""
        tags = markup.start_tags("tableColumn").findall("".join(self._tables.values()))
        return [unescape(markup.attribute(tag, "name") or "") for tag in tags]

    def free_columns(self, count: int) -> range:
        """The nearest columns right of the ledger that are clear of values, merges and tables."""
        rows = list(self._rows)
        tables = [cells for xml in self._tables.values() for cells in _ranges(xml, "table")]
        merged = _ranges(self._tail, "mergeCell")
        held = (at for row in self._rows.values() for at, cell in row.cells.items() if cell[1])
        across = (
            cells.right
            for cells in merged
            if bisect_left(rows, cells.top) < bisect_left(rows, cells.bottom + 1)
        )
        first = max(self._columns[-1], *held, *across, 0) + 1
        # A table or filter that takes the columns in covers them down to its own last row.
        own = (*tables, *_ranges(self._tail, "autoFilter"))
        bottom = max(rows[-1], *(cells.bottom for cells in own if cells.top == self._header), 0)
        taken = {
            column
            for cells in (*merged, *tables)
            if cells.top <= bottom and cells.bottom >= rows[0]
            for column in range(max(cells.left, first), cells.right + 1)
        }
        if [cells.right for cells in _ranges(self._head, "dimension")] != [first - 1]:
            taken |= _used_columns(self._blocks, first)
        for column in sorted(taken):
            first = column + 1 if column < first + count else first
        if first + count - 1 > MOST_COLUMNS:
            raise LookupError("it has no free columns")
        return range(first, first + count)

    def sorting_leaves_out(self, new: range) -> bool:
        """Whether the ledger is in a table or filter that cannot take these columns in."""
        tables = [(xml, "table") for xml in self._tables.values()]
        return any(
            cells.top <= max(self._rows) <= cells.bottom
            and cells.left <= self._columns[-1]
            and not self._widened(xml, name, new)
            for xml, name in (*tables, (self._tail, "autoFilter"))
            for cells in _ranges(xml, name)
        )

    def apply(
        self,
        new: range,
        widths: Mapping[str, float],
        added: Mapping[int, str],
        fills: Mapping[int, str],
        keep_fills: bool,
    ) -> None:
        """`widths` is by new heading; `added` has the new cells' XML and `fills` a colour, by row.

        With `keep_fills`, a cell that has a fill of its own keeps it.
        """
        for part, xml in self._tables.items():
            if cells := self._widened(xml, "table", new):
                xml = markup.set_attribute(_with_columns(xml, list(widths)), "table", "ref", cells)
                self._book.replace(part, self._widen_filter(xml, new))
        head = _with_widths(self._head, new, list(widths.values()))
        tail = self._widen_filter(self._tail, new) + self._views
        fill = partial(self._filled, keep=keep_fills)
        restyles = {color: cache(partial(fill, color=color)) for color in set(fills.values())}

        edits = defaultdict(list)
        for number, row in self._rows.items():
            xml = self._row(number, row, new, added[number], restyles.get(fills.get(number, "")))
            edits[row.block].append((row.start, row.end, xml.encode()))
        chunks = chain([head.encode()], _spliced(self._blocks, edits), [tail.encode()])
        self._book.rewrite_sheet(self._part, chunks)

    def _widened(self, xml: str, name: str, new: range) -> CellRange | None:
        """A table's or filter's range with the new columns, if it is headed as they are.

        A table that a query fills must keep the query's columns.
        """
        if markup.attribute(xml, "tableType") not in (None, "worksheet"):
            return None
        if markup.attribute(xml, "headerRowCount") == "0":
            return None
        for cells in _ranges(xml, name):
            if cells.top == self._header and cells.right >= new[0] - 1 and cells.left < new[0]:
                return cells._replace(right=max(cells.right, new[-1]))
        return None

    def _widen_filter(self, xml: str, new: range) -> str:
        """Take the new columns into the filter, so that sorting moves them with their rows."""
        cells = self._widened(xml, "autoFilter", new)
        if not cells:
            return xml
        self._book.redefine(self._name, "_FilterDatabase", absolute_coordinate(str(cells)))
        for order in _ranges(xml, "sortState")[:1]:
            xml = markup.set_attribute(xml, "sortState", "ref", order._replace(right=cells.right))
        return markup.set_attribute(xml, "autoFilter", "ref", cells)

    def _row(
        self, number: int, row: RowMarkup, new: range, added: str, restyle: Restyle | None
    ) -> str:
        cells = dict.fromkeys(self._columns, ("", "")) | row.cells if restyle else row.cells
        c, written = f"{self._prefix}c", {}
        for column, (attributes, content) in cells.items():
            if restyle and column in self._columns:
                attributes = restyle(attributes)
            if column not in new:
                start = f'<{c} r="{column_letters(column)}{number}"{attributes}'
                written[column] = f"{start}>{content}</{c}>" if content else f"{start}/>"
        written[new[0]] = markup.qualify(added, self._prefix)
        return "".join(
            (row.tag, *map(written.__getitem__, sorted(written)), f"</{self._prefix}row>")
        )

    def _filled(self, attributes: str, color: str, keep: bool) -> str:
        style = self._book.styles.filled(int(markup.attribute(attributes, "s") or 0), color, keep)
        return markup.with_attribute(f"{attributes}>", "s", style)[:-1]

    def _find(self, numbers: Sequence[int]) -> dict[int, RowMarkup]:
        block, end, found = 0, 0, {}
        closing = f"</{self._prefix}row".encode()
        for number in numbers:
            opening = f'<{self._prefix}row r="{number}"'.encode()
            while (start := self._blocks[block].find(opening, end)) < 0:
                block, end = block + 1, 0
                if block == len(self._blocks):
                    raise LookupError(f"it has no row {number}")
            data = self._blocks[block]
            inner = end = data.index(b">", start) + 1
            tag = data[start:inner].decode()
            if not tag.endswith("/>"):
                end = data.index(b">", data.index(closing, inner)) + 1
            tag = SPANS.sub("", tag).replace("/>", ">")
            found[number] = RowMarkup(block, start, end, tag, _cells(data[inner:end].decode()))
        return found


def _row_blocks(stream: Iterator[bytes]) -> tuple[str, list[bytes]]:
    """The prefix of a sheet's elements, and its XML in blocks that each end with a row."""
    rest = next(stream, b"")
    opening = re.search(rf"<({markup.PREFIX})sheetData\b".encode(), rest)
    if not opening:
        raise LookupError("its cells are in an unusual encoding")
    closing, blocks = b"</%srow>" % opening[1], []
    for block in stream:
        whole, found, after = block.partition(closing)
        if found:
            blocks.append(b"".join((rest, whole, found)))
        rest = after if found else rest + block
    return opening[1].decode(), [*blocks, rest]


def _spliced(
    blocks: list[bytes], edits: Mapping[int, list[tuple[int, int, bytes]]]
) -> Iterator[bytes]:
    """Each block, with other bytes in place of those between each start and end."""
    for number in range(len(blocks)):
        data, blocks[number] = memoryview(blocks[number]), b""
        pieces: list[bytes | memoryview] = []
        at = 0
        for start, end, xml in edits[number]:
            pieces += (data[at:start], xml)
            at = end
        yield b"".join((*pieces, data[at:]))


def _cells(xml: str) -> dict[int, tuple[str, str]]:
    found, column = {}, 0
    for before, letters, after, content in CELL.findall(xml):
        column = column_number(letters) if letters else column + 1
        found[column] = before + after, content
    return found


def _used_columns(blocks: Iterable[bytes], first: int) -> set[int]:
    """The columns, from `first` on, in which some cell has content."""
    earlier = "|".join(map(column_letters, range(1, first)))
    cell = rf""" r=["'](?!(?:{earlier})\d)([A-Z]+)\d[^>]*(?<!/)>(?!</)"""
    letters = {one for block in blocks for one in re.findall(cell.encode(), block)}
    return {column_number(one.decode()) for one in letters}


def _number_rows(blocks: list[bytes], prefix: str) -> None:
    """Give each row its number as its first attribute, which is where most sheets have it."""
    number = 0

    def renumbered(found: re.Match[bytes]) -> bytes:
        nonlocal number
        tag = found[0].decode()
        number = int(markup.attribute(tag, "r") or number + 1)
        rest = markup.with_attribute(tag, "r", None).removeprefix(f"<{prefix}row")
        return f'<{prefix}row r="{number}"{rest}'.encode()

    for at, block in enumerate(blocks):
        blocks[at] = re.sub(rf"<{prefix}row(?=[\s/>])[^>]*>".encode(), renumbered, block)


def _ranges(xml: str, name: str) -> list[CellRange]:
    """The range of each element of this name. One that cannot be read is passed over."""
    found = []
    for tag in markup.start_tags(name).findall(xml):
        with suppress(ValueError):
            left, top, right, bottom = range_boundaries(markup.attribute(tag, "ref") or "A1")
            found.append(
                CellRange(left or 1, top or 1, right or MOST_COLUMNS, bottom or SHEET_ROWS)
            )
    return found


def _with_columns(table: str, headings: Sequence[str]) -> str:
    """A table's XML, with more columns in its list."""
    own = markup.children(table, "tableColumns", "tableColumn")
    last_id = max(int(markup.attribute(entry, "id") or 0) for entry in own)
    added = (TableColumn(id=at, name=name) for at, name in enumerate(headings, last_id + 1))
    table = markup.append(table, "tableColumns", "".join(map(markup.serialised, added)))
    return markup.set_attribute(table, "tableColumns", "count", len(own) + len(headings))


def _with_widths(head: str, new: range, widths: Sequence[float]) -> str:
    """A sheet's XML up to its cells, with the new columns in its extent and given their widths."""
    for cells in _ranges(head, "dimension"):
        extent = cells._replace(right=max(cells.right, new[-1]))
        head = markup.set_attribute(head, "dimension", "ref", extent)
    prefix = markup.prefix_of(head)
    before, after = [], []
    for entry in markup.children(head, "cols", "col"):
        first, last = (int(markup.attribute(entry, end) or 0) for end in ("min", "max"))
        if first < new[0]:
            before.append(markup.set_attribute(entry, "col", "max", min(last, new[0] - 1)))
        if last > new[-1]:
            after.append(markup.set_attribute(entry, "col", "min", max(first, new[-1] + 1)))
    start, _, _, end = markup.locate(head, "cols") or (len(head),) * 4
    entries = "".join((*before, *map(column_xml, new, widths), *after))
    return head[:start] + markup.qualify(f"<cols>{entries}</cols>", prefix) + head[end:]
