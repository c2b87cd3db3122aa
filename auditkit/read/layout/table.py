"""A sheet with its header found: named columns over the rows below."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from auditkit.errors import fold
from auditkit.read.formats.grid import Footprint, Grid, Sheet
from auditkit.read.layout.header import Header, column_names, find_header
from auditkit.read.layout.labels import BALANCE_LINE, STARRED, TOTAL
from auditkit.read.options import ReadOptions
from auditkit.read.values.cells import Cells, Shape, joined, matches_in

Order = dict[int, int]  # a column of the header -> where some rows hold it instead, or -1


@dataclass(frozen=True)
class Body:
    """A run of the rows below a header."""

    grid: Grid
    columns: dict[str, Cells]
    repeats_header: np.ndarray

    def text(self, row: int) -> list[str]:
        """A row's filled cells."""
        filled = (cells.label(row) for cells in self.columns.values() if cells.codes[row])
        return [label for label in filled if label]

    def says(self, pattern: str) -> np.ndarray:
        """The rows in which some cell has the pattern."""
        return np.any(matches_in(list(self.columns.values()), pattern), axis=0)

    @cached_property
    def shapes(self) -> np.ndarray:
        return Grid(dict(enumerate(self.columns.values())), self.grid.rows).shapes

    @cached_property
    def label_column(self) -> np.ndarray:
        """The first column in which each row speaks of a total or a balance, or -1."""
        found = np.full(len(self.grid), -1)
        hits = matches_in(list(self.columns.values()), f"{TOTAL}|{BALANCE_LINE}")
        for column, rows in reversed(list(enumerate(hits))):
            found[rows] = column
        return found

    @cached_property
    def starred(self) -> np.ndarray:
        """The undated rows that start with stars, as SAP's totals do."""
        stars = np.any(matches_in(list(self.columns.values())[:2], STARRED), axis=0)
        return stars & ~(self.shapes == Shape.DATE).any(axis=1)

    @cached_property
    def likely(self) -> np.ndarray:
        """The rows that are plainly records, before the columns' kinds are known."""
        widths = (self.shapes >= Shape.FILLER).sum(axis=1, dtype=np.int16)
        likely = (widths > 0) & ~self.repeats_header
        unlabelled = (self.label_column < 0) & ~self.starred
        for test in ((self.shapes >= Shape.ERROR).any(axis=1), widths > 1, unlabelled):
            if 4 * (likely & test).sum() > likely.sum():
                likely &= test
        return likely


class Table:
    """A sheet with its header found and its columns named."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self.sheet = sheet
        grids = sheet.grids()
        self.top = next(grids)
        self._rest = None if self.top.last else grids  # kept open, to spare one reading
        self.is_clean = sheet.names is not None  # every row is a record
        if sheet.names is not None:
            self.header = Header(1, dict(enumerate(sheet.names)), {})
        elif (self.top.shapes >= Shape.FILLER).any():
            self.header = find_header(self.top, options.settings.header_row, options.named)
        else:
            self.header = Header(0, {}, {})
        self.start = int(self.top.rows.searchsorted(self.header.end, side="right"))
        self.unread: dict[str, int] = {}  # names that only a later header has -> its row
        below, repeats, self._order = self._realigned(self.top.take(slice(self.start, None)), {})
        self._top_footprint = self._footprint(self.top, below)
        self.footprint = options.footprints.get(sheet.place, self._top_footprint)
        self.fields, self.unnamed, self.beside = self._extent()
        self.names = column_names(self.header.names, self.header.names.keys() | self.unnamed)
        self.first = self._body(below, repeats)

    @property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in self.names.items()}

    @property
    def headings(self) -> list[str]:
        """The names of the columns that have one in the file."""
        named = self.header.names or self.names
        return [name for position, name in self.names.items() if position in named]

    @property
    def misled(self) -> bool:
        """After the last body, whether the table has other columns than it was read with."""
        return self._extent() != (self.fields, self.unnamed, self.beside)

    def bodies(self) -> Iterator[Body]:
        yield self.first
        if self.top.last:
            return
        rest, self._rest = self._rest or islice(self.sheet.grids(), 1, None), None
        order, footprint = self._order, self._top_footprint
        with ThreadPoolExecutor(1) as thread:  # Arrow reads the next grid while this one is used
            coming = thread.submit(next, rest, None)
            while (grid := coming.result()) is not None:
                coming = thread.submit(next, rest, None)
                aligned, repeats, order = self._realigned(grid, order)
                footprint = footprint.merge(self._footprint(grid, aligned))
                yield self._body(aligned, repeats)
        self.footprint = footprint

    def spell_like(self, other: "Table") -> None:
        """Take another table's spelling of the names that differ only in case and spaces."""
        spelling = {fold(name): name for name in other.positions}
        taken = {name for name in self.positions if name in other.positions}
        for position, name in self.names.items():
            if (theirs := spelling.get(fold(name), name)) not in taken:
                self.names[position] = theirs
                taken.add(theirs)
        self.first = self._body(self.first.grid, self.first.repeats_header)

    def likely_cells(self, body: Body) -> dict[str, Cells]:
        if self.is_clean or body.likely.all():
            return body.columns
        return {name: cells.take(body.likely) for name, cells in body.columns.items()}

    def _footprint(self, lines: Grid, below: Grid) -> Footprint:
        blank = below.columns.keys() - self.header.names.keys()
        counts = np.bincount(lines.facts.get("fields", np.empty(0, dtype=int)))
        return Footprint(
            frozenset(at for at in blank if below.columns[at].shapes.any()),
            Counter({fields: int(counts[fields]) for fields in np.flatnonzero(counts).tolist()}),
        )

    def _extent(self) -> tuple[int | None, set[int], list[int]]:
        """The most fields that a line should have, the unheaded columns, and those beside it."""
        fields = None
        if counts := self.footprint.fields:
            heading = self.top.facts["fields"][np.isin(self.top.rows, list(self.header.lines))]
            fields = max(max(sorted(counts), key=counts.__getitem__), *heading.tolist(), 1)
        used = {at for at in self.footprint.unheaded if fields is None or at < fields}
        # Beyond an empty column, a block with no headings is something else, such as a pivot.
        edge = max(self.header.names, default=max(used, default=0))
        while edge + 1 in used:
            edge += 1
        apart = sorted(at for at in used if at > edge)
        beside = apart if len(apart) > 1 else []
        return fields, used.difference(beside), beside

    def _body(self, grid: Grid, repeats: np.ndarray) -> Body:
        columns = {name: grid.column(at) for at, name in self.names.items()}
        return Body(grid, columns, repeats)

    def _realigned(self, grid: Grid, order: Order) -> tuple[Grid, np.ndarray, Order]:
        """The grid with the rows under any changed repeat of the header put back in its order.

        Also the rows that repeat a line of the header, and the order in force at the grid's end.
        `order` is that at its start.
        """
        repeats, orders = np.zeros(len(grid), dtype=bool), {0: order}
        for number, line in self.header.lines.items():
            rows = self._repeats_of(number, grid)
            repeats[rows] = True
            if number == self.header.row and len(line) > 1:
                orders |= {row: self._order_under(grid, row) for row in rows.tolist()}
        distinct = list({tuple(one.items()): one for one in orders.values()}.values())
        if not any(distinct):
            return grid, repeats, {}
        numbers = [distinct.index(one) for one in orders.values()]
        which = np.repeat(numbers, np.diff([*orders, len(grid)]))
        columns, facts = dict(grid.columns), dict(grid.facts)
        for at in set().union(*distinct):
            sources = joined([grid.column(one.get(at, at)) for one in distinct])
            columns[at] = sources.take(which * len(grid) + np.arange(len(grid))).compact()
        if "fields" in facts:  # under a wider header, longer lines are no sign of shifted cells
            wider = [max(max(one, default=0) - max(self.header.names), 0) for one in distinct]
            facts["fields"] = facts["fields"] - np.array(wider)[which]
        aligned = replace(grid, columns=dict(sorted(columns.items())), facts=facts)
        return aligned, repeats, distinct[numbers[-1]]

    def _repeats_of(self, number: int, grid: Grid) -> np.ndarray:
        """The rows that have most of a header line's names in place, or its words in any order."""
        line = self.header.lines[number]
        figures = (self.top.shapes[self.top.rows.searchsorted(number)] >= Shape.NUMBER).sum()
        rows = np.flatnonzero((grid.shapes >= Shape.NUMBER).sum(axis=1, dtype=np.int16) <= figures)
        wordy, names = grid.take(rows), [name.lower() for name in line.values()]
        found = wordy.find(names)
        own = [names.index(line[at].lower()) if at in line else -2 for at in grid.columns]
        in_place = np.equal(found.T, own).sum(axis=1)
        words = np.sort(np.where(wordy.shapes < Shape.NUMBER, found.T, -1), axis=1)
        anywhere = (np.diff(words, axis=1, prepend=-1) > 0).sum(axis=1)  # each word counts once
        widths = (wordy.shapes >= Shape.FILLER).sum(axis=1)
        return rows[
            (2 * in_place > np.maximum(widths, len(line))) | (2 * anywhere > max(len(line), 2))
        ]

    def _order_under(self, grid: Grid, row: int) -> Order:
        """Where the header's columns are, below a repeat of it."""
        line = {at: name.lower() for at, name in self.header.lines[self.header.row].items()}
        names, written = list(line.values()), grid.labels(row)
        labels = {at: label.lower() for at, label in written.items()}
        places = {label: at for at, label in labels.items()}
        # A name that is gone was renamed where it stood, unless another has taken its place.
        order = {
            at: places.get(name, -1 if labels.get(at) in names else at)
            for at, name in line.items()
            if labels.get(at) != name and names.count(name) == 1
        }
        order |= {at: -1 for at in labels if at > max(self.header.names)}
        for at in order.keys() & written.keys() - set(order.values()):
            self.unread.setdefault(written[at], int(grid.rows[row]))
        return {at: source for at, source in order.items() if source != at}
