"""A sheet that reads as a document: headings, paragraphs and small tables on one grid."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby, pairwise

import pandas as pd

from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.cells import FORMULA_STARTS, cells, strings
from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import Chunk, Worksheet
from auditkit.ooxml.styles import CellStyle
from auditkit.render.workbook import styles

PAGE_HEIGHT = 760  # points of these sheets that a printed page holds

Value = str | float | Decimal | None


@dataclass(frozen=True)
class PageCell:
    """One cell of a `DocumentSheet`, which may span several columns."""

    value: Value
    style: CellStyle
    span: int = 1
    link: str | None = None


class DocumentSheet:
    """Builds a sheet of headings, paragraphs and small tables, a line at a time from the top.

    The label of a `pair` spans the first `label` columns.
    """

    def __init__(
        self, book: WorkbookWriter, name: str, widths: Sequence[float], label: int = 1
    ) -> None:
        self._book, self._name, self._widths, self._label = book, name, widths, label
        self._cells: list[tuple[int, str, Value, int]] = []  # row, reference, value, style
        self._heights: list[float] = []
        self._merged: list[str] = []
        self._links: list[tuple[str, str]] = []
        self._sections: list[int] = []  # how many rows lie above each

    def line(self, *line: PageCell, height: float = 0) -> None:
        """Add a row. Excel does not fit a row to merged cells, so its height is estimated."""
        row, at = len(self._heights) + 1, 0
        for cell in line:
            places = [f"{column_letters(at + n + 1)}{row}" for n in range(cell.span)]
            text = cell.value if isinstance(cell.value, str) else ""
            look = (
                replace(cell.style, quoted=True) if text.startswith(FORMULA_STARTS) else cell.style
            )
            style = self._book.styles.number(look)
            self._cells.append((row, places[0], cell.value, style))
            self._cells += [(row, place, None, style) for place in places[1:]]
            if cell.span > 1:
                self._merged.append(f"{places[0]}:{places[-1]}")
            if cell.link:
                self._links.append((places[0], cell.link))
            width = sum(self._widths[at : at + cell.span])
            height = max(height, styles.row_height(len(text), width, cell.style, text.count("\n")))
            at += cell.span
        self._heights.append(height)

    def text(self, text: str, style: CellStyle = styles.PROSE, height: float = 0) -> None:
        self.line(PageCell(text, style, len(self._widths)), height=height)

    def paragraphs(self, texts: Iterable[str], style: CellStyle = styles.PROSE) -> None:
        for text in texts:
            self.text(text, style)

    def title(self, text: str) -> None:
        self.text(text, styles.TITLE)

    def section(self, text: str) -> None:
        self._sections.append(len(self._heights))
        self.text(text, styles.SECTION, height=32)
        self.gap(4)

    def gap(self, height: float = 8) -> None:
        self.line(height=height)

    def pair(
        self, label: str | PageCell, text: str, style: CellStyle = styles.WORDS, height: float = 0
    ) -> None:
        first = label if isinstance(label, PageCell) else PageCell(label, styles.WORDS)
        rest = PageCell(text, style, len(self._widths) - self._label)
        self.line(replace(first, span=self._label), rest, height=height)

    def table(
        self,
        columns: Sequence[PageCell],
        lines: Iterable[Sequence[Value]],
        total: Sequence[Value] = (),
    ) -> None:
        """Each of `columns` gives a heading, and the style and span of the cells below it."""
        self.line(
            *(replace(one, style=styles.aligned(styles.SUBHEADING, one.style)) for one in columns)
        )
        for values in lines:
            self.under(columns, values)
        if total:
            self.under(columns, total, bold=True)

    def under(
        self, columns: Sequence[PageCell], values: Sequence[Value], bold: bool = False
    ) -> None:
        """One line of a table."""
        looks = (styles.strong(one.style) if bold else one.style for one in columns)
        parts = zip(values, looks, columns, strict=True)
        self.line(*(PageCell(value, look, one.span) for value, look, one in parts))

    def sheet(self) -> Worksheet:
        extent = f"A1:{column_letters(len(self._widths))}{len(self._heights)}"
        sheet = Worksheet(self._name, self._widths, self._rows(), extent)
        return replace(sheet, merged=self._merged, links=self._links, breaks=self._breaks())

    def _breaks(self) -> list[int]:
        """In print, a section starts a new page rather than be split, unless it needs several."""
        breaks, used = [], 0.0
        for start, end in pairwise([0, *self._sections, len(self._heights)]):
            height = sum(self._heights[start:end])
            if height <= PAGE_HEIGHT < used + height:
                breaks.append(start)
                used = 0
            used = (used + height) % PAGE_HEIGHT
        return breaks

    def _rows(self) -> Iterator[Chunk]:
        rows, references, values, style_ids = map(list, zip(*self._cells, strict=True))
        texts = pd.Series([v if isinstance(v, str) else None for v in values], dtype="str")
        numbers = pd.Series([None if isinstance(v, str) else v for v in values], dtype=float)
        as_text, as_number = (
            cells(one, strings(references), strings(style_ids), self._book.epoch).to_pylist()
            for one in (texts, numbers)
        )
        written = [
            (as_text if isinstance(v, str) else as_number)[at] for at, v in enumerate(values)
        ]
        lines = {
            row: "".join(xml for _, xml in line)
            for row, line in groupby(zip(rows, written, strict=True), key=lambda cell: cell[0])
        }
        yield "".join(
            f'<row r="{row}" ht="{height:g}" customHeight="1">{lines.get(row, "")}</row>'
            for row, height in enumerate(self._heights, 1)
        ).encode()
