"""A sheet with its header found: named columns over the rows below."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from auditkit.errors import fold
from auditkit.read.grid import Grid, Sheet
from auditkit.read.layout.header import Header, column_names, find_header
from auditkit.read.layout.labels import BALANCE_LINE, TOTAL
from auditkit.read.options import ReadOptions
from auditkit.read.values.cells import Cells, Shape, no_cells


@dataclass(frozen=True)
class Body:
    """A run of the rows below a header."""

    grid: Grid
    columns: dict[str, Cells]
    header: Header

    def text(self, row: int) -> list[str]:
        """A row's filled cells."""
        filled = (cells.label(row) for cells in self.columns.values() if cells.codes[row])
        return [label for label in filled if label]

    @cached_property
    def shapes(self) -> np.ndarray:
        return Grid(dict(enumerate(self.columns.values())), self.grid.rows).shapes

    @cached_property
    def label_column(self) -> np.ndarray:
        """The first column in which each row speaks of a total or a balance, or -1."""
        found = np.full(len(self.grid), -1)
        for column, cells in reversed(list(enumerate(self.columns.values()))):
            found[cells.matches(f"{TOTAL}|{BALANCE_LINE}")] = column
        return found

    @cached_property
    def repeats_header(self) -> np.ndarray:
        repeats = np.zeros(len(self.grid), dtype=bool)
        for line in self.header.lines.values():
            shared = line.keys() & self.grid.columns.keys()
            same = sum(self.grid.columns[at].equals(line[at]).astype(int) for at in shared)
            filled = (self.shapes >= Shape.FILLER).sum(axis=1)
            repeats |= (2 * same > len(line)) & (2 * same > filled)
        return repeats

    @cached_property
    def likely(self) -> np.ndarray:
        """The rows that are plainly records, before the columns' kinds are known."""
        widths = (self.shapes >= Shape.FILLER).sum(axis=1)
        likely = (widths > 0) & ~self.repeats_header
        for test in ((self.shapes >= Shape.ERROR).any(axis=1), widths > 1, self.label_column < 0):
            if 4 * (likely & test).sum() > likely.sum():
                likely &= test
        return likely


class Table:
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet = sheet
        grids = sheet.grids()
        self.top = next(grids)
        self._second = next(grids, None)
        self._rest: Iterator[Grid] | None = grids
        self.is_clean = sheet.names is not None  # every row is a record
        if sheet.names is not None:
            self.header = Header(1, dict(enumerate(sheet.names)), {})
        elif (self.top.shapes >= Shape.FILLER).any():
            self.header = find_header(self.top, options.settings.header_row, options.named)
        else:
            self.header = Header(0, {}, {})
        self.start = int(self.top.rows.searchsorted(self.header.end, side="right"))
        below = self.top.take(slice(self.start, None))
        self.beside: list[int] = []  # the positions of other things on the sheet
        self.fields = self._usual_fields()
        self.names = column_names(
            self.header.names, self.header.names.keys() | self._unnamed(below)
        )
        self.first = self._body(below)

    @property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in self.names.items()}

    @property
    def headings(self) -> list[str]:
        """The names of the columns that have one in the file."""
        named = self.header.names or self.names
        return [name for position, name in self.names.items() if position in named]

    def bodies(self) -> Iterator[Body]:
        yield self.first
        if self._second is None:
            return
        rest, self._rest = self._rest, None
        later = chain([self._second], rest) if rest else islice(self.sheet.grids(), 1, None)
        yield from map(self._body, later)

    def spell_like(self, other: "Table") -> None:
        """Take another table's spelling of the names that differ only in case and spaces."""
        spelling = {fold(name): name for name in other.positions}
        taken = {name for name in self.positions if name in other.positions}
        for position, name in self.names.items():
            if (theirs := spelling.get(fold(name), name)) not in taken:
                self.names[position] = theirs
                taken.add(theirs)
        self.first = self._body(self.first.grid)

    def likely_cells(self, body: Body) -> dict[str, Cells]:
        if self.is_clean or body.likely.all():
            return body.columns
        return {name: cells.take(body.likely) for name, cells in body.columns.items()}

    def _usual_fields(self) -> int | None:
        """The most fields that a line of a text file should have."""
        fields = self.top.facts.get("fields")
        if fields is None or not len(fields):
            return None
        heading = fields[np.isin(self.top.rows, list(self.header.lines))]
        return max(int(np.bincount(fields).argmax()), *heading.tolist(), 1)

    def _unnamed(self, below: Grid) -> set[int]:
        blank = below.columns.keys() - self.header.names.keys()
        within = {at for at in blank if self.fields is None or at < self.fields}
        used = {at for at in within if below.columns[at].shapes.any()}
        # Beyond an empty column, a block with no headings is something else, such as a pivot.
        edge = max(self.header.names, default=max(used, default=0))
        while edge + 1 in used:
            edge += 1
        beside = {at for at in used if at > edge}
        self.beside = sorted(beside) if len(beside) > 1 else []
        return used.difference(self.beside)

    def _body(self, grid: Grid) -> Body:
        absent = no_cells(len(grid))
        columns = {name: grid.columns.get(at, absent) for at, name in self.names.items()}
        return Body(grid, columns, self.header)
