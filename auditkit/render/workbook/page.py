"""A sheet that reads as a document: headings, paragraphs and small tables on one grid."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

import pandas as pd

from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.cells import FORMULA_STARTS, contents
from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import Chunk, Worksheet
from auditkit.ooxml.styles import CellStyle
from auditkit.render.passage import (
    CHANCE,
    COUNT,
    LABEL,
    MONEY,
    NUMBER,
    SHARE,
    Cell,
    Passage,
    TotalLine,
)
from auditkit.render.workbook import styles

COLUMN_WIDTH, COLUMNS = 18, 6  # a figure takes one column
KINDS = {
    LABEL: styles.WORDS,
    COUNT: styles.COUNT,
    SHARE: styles.SHARE,
    NUMBER: styles.FIGURE._replace(number="#,##0.000000"),
    CHANCE: styles.CHANCE,
}


class PageCell(NamedTuple):
    """One cell of a `DocumentSheet`, which may span several columns."""

    value: Cell
    style: CellStyle
    span: int = 1
    link: str | None = None


class DocumentSheet:
    """Builds a sheet a line at a time, from the top. `money` is the style of its amounts."""

    def __init__(
        self,
        book: WorkbookWriter,
        name: str,
        title: str,
        money: CellStyle = styles.MONEY,
        widths: Sequence[float] = (COLUMN_WIDTH,) * COLUMNS,
    ) -> None:
        self._book, self._name, self._widths = book, name, widths
        self._kinds = KINDS | {MONEY: money}
        self._rows: list[tuple[float, list[tuple[str, Cell]]]] = []  # height, start tags and values
        self._merged: list[str] = []
        self._links: list[tuple[str, str]] = []
        self.text(title, styles.TITLE)

    def __len__(self) -> int:
        return len(self._rows)

    def line(self, *line: PageCell, height: float = 0) -> None:
        """Add a row. Excel does not fit a row to merged cells, so its height is estimated."""
        row, at = len(self._rows) + 1, 0
        cells: list[tuple[str, Cell]] = []
        for value, style, span, link in line:
            places = [f"{column_letters(at + n + 1)}{row}" for n in range(span)]
            text = value if isinstance(value, str) else ""
            look = styles.linked(style) if link else style
            look = look._replace(quoted=True) if text.startswith(FORMULA_STARTS) else look
            number = self._book.styles.number(look)
            cells.append((f'<c r="{places[0]}" s="{number}"', value))
            cells += [(f'<c r="{place}" s="{number}"', None) for place in places[1:]]
            self._merged += [f"{places[0]}:{places[-1]}"] if span > 1 else []
            self._links += [(places[0], link)] if link else []
            width = sum(self._widths[at : at + span])
            height = max(height, styles.row_height(len(text), width, style, text.count("\n")))
            at += span
        self._rows.append((min(height, styles.TALLEST), cells))

    def text(
        self, text: str, style: CellStyle = styles.PROSE, height: float = 0, link: str | None = None
    ) -> None:
        self.line(PageCell(text, style, len(self._widths), link), height=height)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.line(height=4)
            self.text(warning, styles.WARNING, height=22)

    def section(self, title: str) -> None:
        self.text(title, styles.SECTION, height=32)
        self.line(height=4)

    def draw(self, *passages: Passage, links: Sequence[str] = ()) -> None:
        """`links` are the places to which the first cell of each line leads."""
        for passage in passages:
            if passage.sentences or passage.rows:
                self.section(passage.title)
            for sentence in passage.sentences:
                self.text(sentence)
            if passage.rows:
                self._table(passage, links)

    def made(self, when: datetime, version: str) -> None:
        self.text(f"Run {when:%Y-%m-%d %H:%M} with auditkit {version}", styles.ASIDE)

    def sign_off(self, objective: str = "") -> None:
        self.section("Sign-off")
        words, blank = styles.WORDS, styles.BLANK
        for label, text in {
            "Objective": objective,
            "Conclusion": "",
            "Extent of review": "",
        }.items():
            self.line(PageCell(label, words, 2), PageCell(text, blank, 4), height=40)
        date = (PageCell("Date", words), PageCell(None, blank._replace(number="yyyy-mm-dd")))
        for label in ("Prepared by", "Reviewed by"):
            self.line(PageCell(label, words, 2), PageCell(None, blank, 2), *date, height=24)

    def sheet(self) -> Worksheet:
        extent = f"A1:{column_letters(len(self._widths))}{len(self._rows)}"
        return Worksheet(
            self._name, self._widths, self._xml(), extent, merged=self._merged, links=self._links
        )

    def _table(self, passage: Passage, links: Sequence[str]) -> None:
        looks, spans = [self._kinds[kind] for kind in passage.kinds], self._spans(passage)
        if passage.headings:
            above = (styles.aligned(styles.SUBHEADING, look) for look in looks)
            self.line(*map(PageCell, passage.headings, above, spans))
        for at, values in enumerate(passage.rows):
            own = map(styles.strong, looks) if isinstance(values, TotalLine) else looks
            first, *rest = map(PageCell, values, own, spans)
            self.line(first._replace(link=links[at]) if links else first, *rest)

    def _spans(self, passage: Passage) -> list[int]:
        """The grid's spare columns go, one by one, to the words that are most cramped."""
        spans, wordy = [1] * len(passage.columns), (kind == LABEL for kind in passage.kinds)
        longest = [
            max(len(str(cell)) for cell in cells) if is_wordy else 0
            for cells, is_wordy in zip(zip(*passage.rows, strict=True), wordy, strict=True)
        ]
        while sum(spans) < len(self._widths):
            ends = zip(spans, accumulate(spans), strict=True)
            rooms = (sum(self._widths[end - span : end]) - 3 for span, end in ends)
            cramped = [letters / room for letters, room in zip(longest, rooms, strict=True)]
            spans[cramped.index(max(cramped))] += 1
        return spans

    def _xml(self) -> Iterator[Chunk]:
        values = [value for _, cells in self._rows for _, value in cells]
        texts = pd.Series([one for one in values if isinstance(one, str)], dtype="str")
        numbers = pd.Series([one for one in values if not isinstance(one, str)], dtype=float)
        text, number = (
            iter(contents(one, self._book.epoch).to_pylist()) for one in (texts, numbers)
        )
        rows = (
            f'<row r="{row}" ht="{height:g}" customHeight="1">'
            + "".join(tag + next(text if isinstance(one, str) else number) for tag, one in cells)
            + "</row>"
            for row, (height, cells) in enumerate(self._rows, 1)
        )
        yield "".join(rows).encode()
