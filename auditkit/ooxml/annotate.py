"""Fills some rows of an existing sheet and adds columns beside them. Other rows are not parsed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from operator import iadd

from auditkit.ooxml import markup
from auditkit.ooxml.book import Book
from auditkit.ooxml.cells import MOST_COLUMNS
from auditkit.ooxml.parts import Chunk
from auditkit.ooxml.ranges import (
    last_column,
    last_merged_column,
    widen_filter,
    widen_table,
    with_widths,
)
from auditkit.ooxml.references import column_letters, column_number

# A cell's attributes before its reference, its column, its other attributes, and its content.
CELL = re.compile(
    rf"""<{markup.PREFIX}c\b([^>]*?)(?:\sr\s*=\s*["']([A-Z]+)\d+["']([^>]*?))?"""
    rf"(?:/>|>(.*?)</{markup.PREFIX}c\s*>)",
    re.DOTALL,
)
SPANS = re.compile(r"""\sspans\s*=\s*["'][^"']*["']""")
PIECES_AT_A_TIME = 200

Restyle = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Row:
    start: int  # in the sheet's bytes
    end: int
    tag: str
    cells: dict[int, tuple[str, str]]  # column, counting from 1 -> attributes bar `r`, content


class Annotation:
    """An edit to the header and the given rows of a table that spans `columns` (from 1).

    A sheet that cannot take the edit raises `LookupError`.
    """

    def __init__(
        self, book: Book, name: str, header: int, columns: range, rows: Iterable[int]
    ) -> None:
        assert book.package
        self._book, self._header, self._columns = book, header, columns
        self._part = book.package.sheets[name]
        self._data: bytes | bytearray = reduce(iadd, book.stream(self._part), bytearray())
        opening = re.search(rf"<({markup.PREFIX})sheetData\b".encode(), self._data)
        if not opening:
            raise LookupError("its cells are in an unusual encoding")
        self._prefix = opening[1].decode()
        self._start = opening.start()
        wanted = sorted({header, *rows} - {0})
        try:
            self._rows = self._find(wanted)
        except LookupError:
            self._data = _numbered(self._data, self._prefix)
            self._rows = self._find(wanted)
        self._end = self._data.rindex(f"</{self._prefix}sheetData".encode())
        self._tail = self._data[self._end :].decode()
        self._head = self._data[: self._start].decode()

    def free_columns(self, count: int) -> range:
        """The nearest columns right of the table in which no row holds anything."""
        held = (at for row in self._rows.values() for at, cell in row.cells.items() if cell[1])
        merged = last_merged_column(self._tail, list(self._rows))
        first = max(self._columns[-1], merged, max(held, default=0)) + 1
        if last_column(self._head) != first - 1:
            for taken in sorted(_used_columns(self._data, first)):
                first = taken + 1 if taken < first + count else first
        if first + count - 1 > MOST_COLUMNS:
            raise LookupError("it has no free columns")
        return range(first, first + count)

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
        package = self._book.package
        assert package
        for link in package.relationships(self._part).values():
            if link.kind == "table":
                xml = self._book.text(link.target)
                self._book.replace(link.target, widen_table(xml, self._header, new, list(widths)))
        head = with_widths(self._head, new, list(widths.values()))
        tail = widen_filter(self._tail, self._header, new)
        fill = partial(self._filled, keep=keep_fills)
        restyles = {color: cache(partial(fill, color=color)) for color in set(fills.values())}

        def edited(number: int, row: Row) -> str:
            return self._row(number, row, new, added[number], restyles.get(fills.get(number, "")))

        self._book.replace(self._part, self._chunks(head, tail, edited))

    def _chunks(self, head: str, tail: str, edited: Callable[[int, Row], str]) -> Iterator[Chunk]:
        yield head.encode()
        data, at = memoryview(self._data), self._start
        pending: list[Chunk] = []
        for number, row in self._rows.items():
            pending += (data[at : row.start], edited(number, row).encode())
            at = row.end
            if len(pending) >= PIECES_AT_A_TIME:
                yield b"".join(pending)
                pending.clear()
        yield from (*pending, data[at : self._end], tail.encode())

    def _row(self, number: int, row: Row, new: range, added: str, restyle: Restyle | None) -> str:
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

    def _find(self, numbers: Sequence[int]) -> dict[int, Row]:
        data, end, found = self._data, self._start, {}
        closing = f"</{self._prefix}row".encode()
        for number in numbers:
            start = data.find(f'<{self._prefix}row r="{number}"'.encode(), end)
            if start < 0:
                raise LookupError(f"it has no row {number}")
            inner = end = data.index(b">", start) + 1
            tag = data[start:inner].decode()
            if not tag.endswith("/>"):
                end = data.index(b">", data.index(closing, inner)) + 1
            tag = SPANS.sub("", tag).replace("/>", ">")
            found[number] = Row(start, end, tag, _cells(data[inner:end].decode()))
        return found


def _cells(xml: str) -> dict[int, tuple[str, str]]:
    found, column = {}, 0
    for before, letters, after, content in CELL.findall(xml):
        column = column_number(letters) if letters else column + 1
        found[column] = before + after, content
    return found


def _used_columns(data: bytes | bytearray, first: int) -> set[int]:
    """The columns, from `first` on, in which some cell has content."""
    earlier = "|".join(map(column_letters, range(1, first)))
    cell = rf""" r=["'](?!(?:{earlier})\d)([A-Z]+)\d[^>]*(?<!/)>(?!</)"""
    return {column_number(one.decode()) for one in set(re.findall(cell.encode(), data))}


def _numbered(data: bytes | bytearray, prefix: str) -> bytes:
    """The sheet with each row's number as its first attribute, which is where most have it."""
    number = 0

    def renumbered(found: re.Match[bytes]) -> bytes:
        nonlocal number
        tag = found[0].decode()
        number = int(markup.attribute(tag, "r") or number + 1)
        rest = markup.with_attribute(tag, "r", None).removeprefix(f"<{prefix}row")
        return f'<{prefix}row r="{number}"{rest}'.encode()

    return re.sub(rf"<{prefix}row(?=[\s/>])[^>]*>".encode(), renumbered, data)
