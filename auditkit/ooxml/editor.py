"""Edits an existing sheet: fills some of its rows and adds columns. Other rows are not parsed."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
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
BLOCK = 2 * 2**20  # bytes; the thread that compresses them waits for Python between blocks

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

    The sheet is unpacked once, into a temporary file, so it takes no memory however long it is.
    A sheet that cannot take the edit raises `LookupError`.
    """

    def __init__(
        self, book: WorkbookWriter, name: str, header: int, columns: range, rows: Iterable[int]
    ) -> None:
        assert book.package
        self._book, self._name, self._header, self._columns = book, name, header, columns
        self._part = book.package.sheets[name]
        self._unpacked = book.scratch_file()
        wanted = sorted({header, *rows} - {0})
        self._unpack(wanted, renumber=False)
        if len(self._rows) < len(wanted):
            self._unpack(wanted, renumber=True)
        if missing := wanted[len(self._rows) :]:
            raise LookupError(f"it has no row {missing[0]}")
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
            taken |= _used_columns(self._blocks(), first)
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
        chunks = chain([head.encode()], self._spliced(edits), [tail.encode()])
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

    def _unpack(self, wanted: Sequence[int], renumber: bool) -> None:
        """Keep the XML before and after the rows, and the `wanted` rows up to any missing one."""
        assert self._book.package
        stream = self._book.package.stream(self._part, BLOCK)
        first = next(stream, b"")
        opening = re.search(rf"<({markup.PREFIX})sheetData\b".encode(), first)
        if not opening:
            raise LookupError("its cells are in an unusual encoding")
        self._prefix, self._head = opening[1].decode(), first[: opening.start()].decode()
        blocks = _whole_rows(first[opening.start() :], stream, self._prefix)
        self._rows: dict[int, RowMarkup] = {}
        self._sizes: list[int] = []
        self._unpacked.seek(0)
        for block in _numbered(blocks, self._prefix) if renumber else blocks:
            self._find(wanted, block)
            self._sizes.append(self._unpacked.write(block))
        _, closing, tail = block.rpartition(f"</{self._prefix}sheetData".encode())
        self._sizes[-1] -= len(closing + tail)
        # Saved views have filters of their own, which are left alone.
        self._tail, self._views = SAVED_VIEWS.split((closing + tail).decode(), maxsplit=1)

    def _find(self, wanted: Sequence[int], block: bytes) -> None:
        end, closing = 0, f"</{self._prefix}row".encode()
        for number in islice(wanted, len(self._rows), None):
            start = block.find(f'<{self._prefix}row r="{number}"'.encode(), end)
            if start < 0:
                return
            inner = end = block.index(b">", start) + 1
            tag = block[start:inner].decode()
            if not tag.endswith("/>"):
                end = block.index(b">", block.index(closing, inner)) + 1
            tag, cells = SPANS.sub("", tag).replace("/>", ">"), _cells(block[inner:end].decode())
            self._rows[number] = RowMarkup(len(self._sizes), start, end, tag, cells)

    def _blocks(self) -> Iterator[bytes]:
        self._unpacked.seek(0)
        return map(self._unpacked.read, self._sizes)

    def _spliced(self, edits: Mapping[int, list[tuple[int, int, bytes]]]) -> Iterator[bytes]:
        """Each block, with other bytes in place of those between each start and end."""
        for number, block in enumerate(self._blocks()):
            pieces: list[bytes | memoryview] = []
            view, at = memoryview(block), 0
            for start, end, xml in edits[number]:
                pieces += (view[at:start], xml)
                at = end
            yield b"".join((*pieces, view[at:]))


def _whole_rows(rest: bytes, stream: Iterator[bytes], prefix: str) -> Iterator[bytes]:
    """A sheet's XML in blocks that each end with a row, but for the last."""
    for block in stream:
        before, closing, after = block.partition(f"</{prefix}row>".encode())
        if closing:
            yield b"".join((rest, before, closing))
        rest = after if closing else rest + block
    yield rest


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


def _numbered(blocks: Iterable[bytes], prefix: str) -> Iterator[bytes]:
    """The blocks with each row's number as its first attribute, which is where most have it."""
    number = 0

    def renumbered(found: re.Match[bytes]) -> bytes:
        nonlocal number
        tag = found[0].decode()
        number = int(markup.attribute(tag, "r") or number + 1)
        rest = markup.with_attribute(tag, "r", None).removeprefix(f"<{prefix}row")
        return f'<{prefix}row r="{number}"{rest}'.encode()

    row = re.compile(rf"<{prefix}row(?=[\s/>])[^>]*>".encode())
    return (row.sub(renumbered, block) for block in blocks)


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
