"""What a workbook knows of a sheet besides its values, and the grid made of both."""

import re
from dataclasses import dataclass, field

import numpy as np

from auditkit.read.grid import Grid, check_size
from auditkit.read.values.amounts import read_amount
from auditkit.read.values.cells import NO_STORED_VALUE, from_objects

# Python values (None is empty), the number of each row and the position of each column.
Block = tuple[np.ndarray, np.ndarray, list[int]]
Rows = dict[int, dict[int, object]]  # row -> column -> value


def as_block(title: str, rows: Rows) -> Block:
    """The filled rows and columns alone."""
    positions = sorted({position for row in rows.values() for position in row})
    check_size(title, len(rows), len(positions))
    objects = np.array([[row.get(at) for at in positions] for row in rows.values()], dtype=object)
    return objects.reshape(len(rows), len(positions)), np.fromiter(rows, int), positions


@dataclass
class Extras:
    """A sheet's hidden rows, merged cells and formats. Rows count from 1, and columns from 0."""

    hidden: list[int] = field(default_factory=list)
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # first row, last row, column
    uncalculated: list[tuple[int, int]] = field(default_factory=list)  # formulas with no value
    colored: list[tuple[int, int]] | None = None  # cells of the wanted fill; column -1 is a row
    signs: dict[int, dict[int, str]] = field(default_factory=dict)  # column -> row -> currency
    currencies: dict[int, str] = field(default_factory=dict)  # column -> its only currency

    def apply(
        self, title: str, objects: np.ndarray, rows: np.ndarray, positions: list[int]
    ) -> Grid:
        if self.uncalculated:
            objects, rows, positions = self._with_uncalculated(objects, rows, positions)
        raw = dict(zip(positions, objects.T, strict=True))
        for first, last, position in self.merged:
            start, end = np.searchsorted(rows, (first, last + 1))
            # A label merged down several rows belongs to each; an amount must be counted once.
            if start < end and position in raw and not _is_amount(raw[position][start]):
                raw[position][start:end] = raw[position][start]
        every = ((position, from_objects(column)) for position, column in raw.items())
        columns = {position: cells for position, cells in every if cells.codes.any()}
        check_size(title, len(rows), len(columns))
        facts = {"hidden": np.isin(rows, self.hidden)}
        if self.colored is not None:
            facts["colored"] = self._colored_rows(self.colored, rows, list(columns))
        signs = {
            position: np.array([by_row.get(row, "") for row in rows.tolist()], dtype=object)
            for position, by_row in self.signs.items()
        }
        return Grid(columns, rows, facts, signs, self.currencies)

    def _with_uncalculated(
        self, objects: np.ndarray, rows: np.ndarray, positions: list[int]
    ) -> Block:
        """Such cells read as empty, so they may lie outside the table of values."""
        down, across = np.array(self.uncalculated).T
        all_rows, all_positions = np.union1d(rows, down), np.union1d(positions, across).astype(int)
        grown = np.full((len(all_rows), len(all_positions)), None)
        grown[np.ix_(all_rows.searchsorted(rows), all_positions.searchsorted(positions))] = objects
        grown[all_rows.searchsorted(down), all_positions.searchsorted(across)] = NO_STORED_VALUE
        return grown, all_rows, all_positions.tolist()

    @staticmethod
    def _colored_rows(
        cells: list[tuple[int, int]], rows: np.ndarray, used: list[int]
    ) -> np.ndarray:
        """A row is marked by a fill on any of its cells, unless that fill runs down the column."""
        down, across = np.array(cells, dtype=int).reshape(-1, 2).T
        within = np.isin(down, rows)
        positions, counts = np.unique(across[within], return_counts=True)
        painted = positions[counts >= len(rows) - 1]
        if np.isin(used, painted).all():
            painted = painted[:0]
        return np.isin(rows, down[~np.isin(across, painted)])


def _is_amount(value: object) -> bool:
    if isinstance(value, str):  # 0610 is a code
        return bool(re.search(r"[.,]\d", value)) and not np.isnan(read_amount(value))
    return isinstance(value, int | float)
