"""A passage of an output: described once, and drawn by the terminal, the workbook or a page."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

Cell = str | int | float | Decimal | None

# The kinds of column. All but a label hold figures.
LABEL, COUNT, MONEY, SHARE, NUMBER, CHANCE = "label", "count", "money", "share", "number", "chance"
FORMATS = {COUNT: ",.0f", MONEY: "z,.2f", SHARE: "z.1%", NUMBER: "z,.5g", CHANCE: ".4f"}
NO_FIGURE = "–"


class TotalLine(tuple[Cell, ...]):
    """A line of a table that adds up those above it."""


class Passage(NamedTuple):
    """A title, some sentences, and then a table. Any of them may be empty."""

    title: str
    sentences: Sequence[str] = ()
    columns: Sequence[tuple[str, str]] = ()  # heading and kind
    rows: Sequence[Sequence[Cell]] = ()
    records: Sequence[int] = ()  # if each line is a row of the ledger, its record

    @property
    def headings(self) -> list[str]:
        """Empty where no column has one."""
        headings = [heading for heading, _ in self.columns]
        return headings if any(headings) else []

    @property
    def kinds(self) -> list[str]:
        return [kind for _, kind in self.columns]

    @property
    def texts(self) -> list[list[str]]:
        """The rows as they are printed."""
        kinds = self.kinds
        return [list(map(printed, row, kinds)) for row in self.rows]

    def first(self, lines: int) -> "Passage":
        return self._replace(rows=self.rows[:lines])


def labels(*headings: str) -> list[tuple[str, str]]:
    return [(heading, LABEL) for heading in headings]


def printed(cell: Cell, kind: str) -> str:
    if cell is None or isinstance(cell, str) or kind == LABEL:
        return "" if cell is None else str(cell)
    if not math.isfinite(cell):
        return NO_FIGURE
    return "<0.0001" if kind == CHANCE and cell < 1e-4 else format(cell, FORMATS[kind])
