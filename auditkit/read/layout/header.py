"""Finding the header among titles and notes, and naming the columns."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from auditkit.errors import InputError, fold
from auditkit.lexicon import senses
from auditkit.ooxml.references import column_letters
from auditkit.read.formats.grid import Grid
from auditkit.read.values.amounts import CURRENCY, UNIT
from auditkit.read.values.cells import Shape

ROWS_SEARCHED = 100  # not counting blank ones
ROWS_PROFILED = 1_000
FEW_RECORDS = 5
YEAR = re.compile(r"(?:19[5-9]|20\d)\d")
UNITS = re.compile(rf"[(\[]?(?:{CURRENCY}|{UNIT}|-)? ?(?:['’]?000s?|[km])?[)\]]?", re.IGNORECASE)

Labels = dict[int, str]  # a row's text, by position
MOST_HEADING_DIGITS = 8  # as in a date


class NoHeaderThere(InputError):
    """The row named as the header is empty."""


@dataclass(frozen=True)
class Header:
    """The rows that name a table's columns."""

    row: int  # 0 if there is none
    names: Labels  # blank headings are left out
    lines: dict[int, Labels]  # its rows by number, with any upper row and row of units
    titles: tuple[Labels, ...] = ()  # the filled rows above it

    @property
    def end(self) -> int:
        return max(self.lines, default=self.row)


def find_header(grid: Grid, told: int | None, wanted: Collection[str]) -> Header:
    """The header of a grid that holds something. `wanted` are the columns that the user names."""
    filled = np.flatnonzero((grid.shapes >= Shape.FILLER).any(axis=1))
    if told == 0:
        return Header(0, {}, {})
    if told is not None and told not in grid.rows[filled]:
        raise NoHeaderThere(
            f"Row {told} is empty, so it cannot be the header. "
            "Pass --header-row with the number that Excel shows beside the column names."
        )
    above = int((grid.rows[filled] < (told or 0)).sum())
    sample = _HeaderSearch(grid.take(filled[: above + ROWS_PROFILED]))
    best = above if told else sample.best_row()
    if not told and sample.is_record(best):
        if (known := sample.known_headings()) is None:
            return Header(0, {}, {})
        best = known
    upper, lower = sample.pair(best, look_below=not told)
    lines = {int(sample.grid.rows[row]): sample.grid.labels(row) for row in {upper, lower}}
    if sample.is_units(lower + 1):
        lines[int(sample.grid.rows[lower + 1])] = sample.grid.labels(lower + 1)
    names = sample.grid.labels(lower)
    if upper != lower:
        names = _joined(sample.grid.labels(upper), names, {fold(name) for name in wanted})
    titles = tuple(map(sample.grid.labels, range(max(upper - ROWS_SEARCHED, 0), upper)))
    return Header(int(sample.grid.rows[lower]), names, lines, titles)


def column_names(headings: Labels, positions: Collection[int]) -> Labels:
    """A distinct name for each position: "Amount", "Amount (2)", "Column F"."""
    names: Labels = {}
    taken: set[str] = set()
    for position in sorted(positions):
        heading = " ".join(headings.get(position, "").split())
        stem = heading or f"Column {column_letters(position + 1)}"
        name, copies = stem, 1
        while name in taken:
            copies += 1
            name = f"{stem} ({copies})"
        taken.add(name)
        names[position] = name
    return names


class _HeaderSearch:
    """The first filled rows, and what each column holds in the fuller of them."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        shapes = grid.shapes
        self.filled = shapes >= Shape.FILLER
        self.figures = shapes >= Shape.ERROR
        self.widths = self.filled.sum(axis=1)
        self.width = float(np.quantile(self.widths, 0.9, method="lower"))
        full = self.widths >= 0.6 * self.width
        records = full & self.figures.any(axis=1)
        records = records if records.any() else full
        self.records = records
        self.used = self.filled[records].any(axis=0)
        figures = self.figures[records].sum(axis=0)
        # One figure among many records may be a preamble's, which says nothing of its column.
        self.typed = (figures > (records.sum() > FEW_RECORDS)) & (
            2 * figures >= self.filled[records].sum(axis=0)
        )
        dated = (shapes[records] == Shape.DATE).sum(axis=0) * 2 > figures
        # Cells that look like the figures below them.
        self.alike = self.typed & (shapes == np.where(dated, Shape.DATE, Shape.NUMBER))

    def best_row(self) -> int:
        """The first row that puts most names over the columns, above all over those of figures."""
        named = self.filled & ~self.alike
        score = 2 * (named & self.typed).sum(axis=1) + (named & self.used).sum(axis=1)
        score -= 2 * self.alike.sum(axis=1) + (named & self.figures).sum(axis=1)
        wide = np.flatnonzero(self.widths >= max(min(self.width, 2), self.width / 2))[
            :ROWS_SEARCHED
        ]
        # A header stands above the records, so one odd record far down cannot win.
        records = np.flatnonzero(self.alike[wide].sum(axis=1) * 2 > self.typed.sum())
        names = np.flatnonzero(~self.alike[wide].any(axis=1))
        if not len(names) or (len(records) and names[0] > records[-1]):
            return int(wide[0])
        wide = wide[: records[-1]] if len(records) and records[-1] else wide
        close = wide[score[wide] >= score[wide].max() - self.used.sum() // 12]
        best = max(close[:2] if close[0] + 1 in close else close[:1], key=score.__getitem__)
        return self._first_of_repeats(int(best))

    def _first_of_repeats(self, row: int) -> int:
        """Where exports were pasted together, a later header may be the fuller."""
        names = self.grid.labels(row).values()
        hits = (self.grid.take(slice(row)).find(names) >= 0).sum(axis=0)
        above = np.flatnonzero((2 * hits > len(names)) & ~self.figures[:row].any(axis=1))
        return int(above[0]) if len(above) and self.figures[above[0] : row].any() else row

    def known_headings(self) -> int | None:
        """An early row of words alone, several of which are known as headings."""
        for row in np.flatnonzero(~self.figures[:FEW_RECORDS].any(axis=1)).tolist():
            known = [label for label in self.grid.labels(row).values() if senses(label)]
            if len(known) >= 3 and self.widths[row] >= self.width and self.figures[row:].any():
                return row
        return None

    def _record_cells(self, row: int) -> int:
        """How many of a row's cells are like the figures below. Years over amounts are names."""
        labels, positions = self.grid.labels(row), np.array(list(self.grid.columns))
        return sum(not YEAR.fullmatch(labels[at]) for at in positions[self.alike[row]])

    def is_record(self, row: int) -> bool:
        return not self._counts_columns(row, 0) and 2 * self._record_cells(row) > self.typed.sum()

    def _counts_columns(self, row: int, start: int) -> bool:
        labels = list(self.grid.labels(row).values())
        return len(labels) > 2 and labels == [str(start + at) for at in range(len(labels))]

    def _speaks_as_records(self, row: int) -> bool:
        """Whether most of its words are also those of records, though it has no figures."""
        others = self.records & (np.arange(len(self.grid)) != row)
        words = np.flatnonzero(self.filled[row] & ~self.typed)
        columns = list(self.grid.columns.values())
        shared = sum(columns[at].codes[row] in columns[at].codes[others] for at in words)
        return not self.records[row] and 2 * shared > len(words)

    def is_units(self, row: int) -> bool:
        """Whether it gives the columns' units, or numbers them, also those of words."""
        if row >= len(self.grid):
            return False
        numbers_words = self._counts_columns(row, 1) and (self.filled[row] & ~self.typed).any()
        return numbers_words or all(map(UNITS.fullmatch, self.grid.labels(row).values()))

    def pair(self, row: int, look_below: bool) -> tuple[int, int]:
        """The upper and lower rows of the header, which are the same if it has one."""
        if look_below and self._is_pair(row, row + 1) and not self.is_units(row + 1):
            return row, row + 1
        return (row - 1, row) if self._is_pair(row - 1, row) else (row, row)

    def _is_pair(self, upper: int, lower: int) -> bool:
        rows = self.grid.rows
        if upper < 0 or lower + 1 >= len(rows) or rows[lower] != rows[upper] + 1:
            return False
        over, under = self.filled[upper], self.filled[lower]
        if self.alike[upper].any() or self._record_cells(lower) or self._speaks_as_records(lower):
            return False
        if under.sum() < 2 or not (under & self.typed).any():
            return False
        above, below = (list(self.grid.labels(row).values()) for row in (upper, lower))
        if any(label.isdigit() and not YEAR.fullmatch(label) for label in above):
            return False
        repeats = len(set(below)) < len(below)
        if len(above) == 1:  # one group name, unless it is a title in the first column
            return repeats and not over[under.argmax()]
        spans = (under[:-1] & under[1:] & ~over[1:]).any() or len(set(above)) < len(above)
        merged_down = 0 < len(set(above) & set(below)) < len(set(above))
        if spans and (repeats or merged_down or (over & ~under & self.used).any()):
            return True
        names_figures = 2 * (under & self.typed & ~self.figures[lower]).sum() > self.typed.sum()
        full_width = len(above) >= max(3, 0.6 * self.used.sum())
        return bool(names_figures and full_width and not self._is_among_words(lower))

    def _is_among_words(self, row: int) -> bool:
        """Whether it is a record of a list with few figures, as one with IBANs or telephones is."""
        below = self.figures[row + 1 :][self.widths[row + 1 :] >= 0.6 * self.width].any(axis=1)
        digits = (sum(map(str.isdigit, label)) for label in self.grid.labels(row).values())
        return 2 * below.sum() <= len(below) or max(digits) > MOST_HEADING_DIGITS


def _joined(upper: Labels, lower: Labels, wanted: set[str]) -> Labels:
    """Names from two rows. A group name that spans columns is added only where it is needed."""
    groups: dict[int, int] = {}  # position -> the position of the name above it
    for position in sorted(upper.keys() | lower.keys()):
        left = groups.get(position - 1)
        if position in upper:
            same = left is not None and upper[left] == upper[position]
            groups[position] = left if same and left is not None else position
        elif left is not None and position - 1 in lower:
            groups[position] = left
    spans, repeats = Counter(groups.values()), Counter(lower.values())
    names = upper | lower
    for position, group in groups.items():
        if position in lower and lower[position] != upper[group]:
            both = f"{upper[group]} {lower[position]}"
            wrapped = spans[group] == 1 and fold(lower[position]) not in wanted
            if wrapped or repeats[lower[position]] > 1 or fold(both) in wanted:
                names[position] = both
    return names
