"""Rows of raw cells, as any format gives them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.dates import EPOCH_1900, EPOCH_1904
from auditkit.errors import InputError
from auditkit.read.formats.extras import Extras, Rows
from auditkit.read.values.cells import (
    NO_STORED_VALUE,
    TEXT,
    Cells,
    Shape,
    Values,
    from_objects,
    no_cells,
)

MOST_COLUMNS = 2_000
MOST_CELLS = 100_000_000  # held in memory at once

Place = tuple[Path | None, str | None]  # a file, and a sheet in it


@dataclass(frozen=True)
class Grid:
    """A run of a sheet's rows. Rows and columns with nothing in them may be left out."""

    columns: dict[int, Cells]  # by position, counting from 0
    rows: np.ndarray  # as Excel numbers them
    # What else the format knows of each row: hidden, colored, fields (in a line of text).
    facts: dict[str, np.ndarray] = field(default_factory=dict)
    # By position: the currency that each cell's number format shows, if formats show several.
    signs: dict[int, np.ndarray] = field(default_factory=dict)
    currencies: dict[int, str] = field(default_factory=dict)  # by position, if the file has one
    last: bool = True  # of its sheet

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray | slice) -> "Grid":
        return replace(
            self,
            columns={position: cells.take(rows) for position, cells in self.columns.items()},
            rows=self.rows[rows],
            facts={name: fact[rows] for name, fact in self.facts.items()},
            signs={position: signs[rows] for position, signs in self.signs.items()},
        )

    def column(self, position: int) -> Cells:
        return self.columns[position] if position in self.columns else no_cells(len(self))

    def labels(self, row: int) -> dict[int, str]:
        """The text of a row's filled cells, by position."""
        found = {at: cells.label(row) for at, cells in self.columns.items() if cells.codes[row]}
        return {at: label for at, label in found.items() if label}

    def find(self, texts: Iterable[str]) -> np.ndarray:
        """Which of the texts each cell is, in any letter case, or -1; columns by rows."""
        wanted = pc.utf8_lower(pa.array(texts, TEXT))
        written = (pc.utf8_lower(one.values.text.take(one.codes)) for one in self.columns.values())
        found = [pc.index_in(text, wanted).fill_null(-1).to_numpy() for text in written]
        return np.array(found, dtype=np.int32).reshape(len(found), len(self))

    @cached_property
    def shapes(self) -> np.ndarray:
        """The `Shape` of every cell, rows by columns."""
        shapes = [cells.shapes for cells in self.columns.values()]
        return np.array(shapes, dtype=np.int8).reshape(len(shapes), len(self)).T


@dataclass(frozen=True)
class Footprint:
    """How far some rows reach across their sheet."""

    unheaded: frozenset[int]  # the positions that they fill, and that have no heading
    fields: Counter[int]  # how many lines of text have each count of fields

    def merge(self, other: "Footprint") -> "Footprint":
        return Footprint(self.unheaded | other.unheaded, self.fields + other.fields)


@dataclass(frozen=True)
class Sheet:
    """A sheet of a workbook, a text or Parquet file, or a DataFrame."""

    path: Path | None
    name: str | None
    grids: Callable[[], Iterator[Grid]]  # from the top, each time it is called; never none
    names: tuple[str, ...] | None = None  # for a format that names its columns
    separator: str | None = None
    encoding: str | None = None  # of text, unless it was given
    epoch: np.datetime64 = EPOCH_1900
    hidden: bool = False
    partition: tuple[tuple[str, str], ...] = ()  # columns that its folders' names give

    @property
    def place(self) -> Place:
        return self.path, self.name

    @property
    def title(self) -> str:
        """How a sentence refers to it."""
        if self.path is None:
            return "the table"
        return self.path.name if self.name is None else f"sheet {self.name!r} of {self.path.name}"


def held_sheet(
    path: Path,
    name: str | None,
    load: Callable[..., Grid],
    *arguments: object,
    hidden: bool = False,
    from_1904: bool = False,
) -> Sheet:
    """A sheet that is held whole, and loaded only when it is first asked for."""
    grid, epoch = cache(partial(load, *arguments)), EPOCH_1904 if from_1904 else EPOCH_1900
    return Sheet(path, name, lambda: iter([grid()]), epoch=epoch, hidden=hidden)


def sparse_grid(title: str, rows: Rows, extras: Extras) -> Grid:
    positions = sorted({position for row in rows.values() for position in row})
    check_size(title, len(rows), len(positions))
    objects = (row.get(at) for row in rows.values() for at in positions)
    return dense_grid(title, objects, list(rows), positions, extras)


def dense_grid(
    title: str,
    objects: Iterable[object],
    down: Sequence[int],
    across: Sequence[int],
    extras: Extras,
) -> Grid:
    """A grid from a rectangle of Python values, row by row, in which None is empty."""
    cells = from_objects(chain(objects, [NO_STORED_VALUE]))
    codes = cells.codes[:-1].reshape(len(down), len(across))
    filled = codes.any(axis=1)
    codes, rows, positions = codes[filled], np.array(down, int)[filled], np.array(across, int)
    if extras.uncalculated:  # such cells read as empty, so they may lie outside the rectangle
        in_row, in_column = np.array(extras.uncalculated).T
        inner = np.isin(rows := np.union1d(rows, in_row), np.array(down)[filled])
        within = np.isin(positions := np.union1d(positions, in_column), across)
        known, codes = codes, np.zeros((len(rows), len(positions)), codes.dtype)
        codes[np.ix_(inner, within)] = known
        codes[rows.searchsorted(in_row), positions.searchsorted(in_column)] = cells.codes[-1]
    raw = {at: one for at, one in zip(positions.tolist(), codes.T, strict=True) if one.any()}
    check_size(title, len(rows), len(raw))
    for first, last, position in extras.merged:
        start, end = np.searchsorted(rows, (first, last + 1))
        # A label merged down several rows belongs to each; an amount must be counted once.
        if start < end and position in raw and not _is_amount(cells.values, raw[position][start]):
            raw[position][start:end] = raw[position][start]
    facts = {"hidden": np.isin(rows, extras.hidden)}
    if extras.colored is not None:
        facts["colored"] = _colored_rows(extras.colored, rows, list(raw))
    signs = {
        position: np.array([by_row.get(row, "") for row in rows.tolist()], dtype=object)
        for position, by_row in extras.signs.items()
    }
    columns = {position: Cells(cells.values, one).compact() for position, one in raw.items()}
    return Grid(columns, rows, facts, signs, extras.currencies)


def _is_amount(values: Values, code: int) -> bool:
    text = values.text[code].as_py()  # 0610 is a code
    return values.shape[code] == Shape.NUMBER and bool(not text or re.search(r"[.,]\d", text))


def _colored_rows(cells: list[tuple[int, int]], rows: np.ndarray, used: list[int]) -> np.ndarray:
    """A row is marked by a fill on any of its cells, unless that fill runs down the column."""
    down, across = np.array(cells, dtype=int).reshape(-1, 2).T
    positions, counts = np.unique(across[np.isin(down, rows)], return_counts=True)
    painted = positions[counts >= len(rows) - 1]
    if np.isin(used, painted).all():
        painted = painted[:0]
    return np.isin(rows, down[~np.isin(across, painted)])


def check_size(title: str, rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"{title} has {columns:,} columns, past the limit of {MOST_COLUMNS:,}. "
            "Export only the columns that the test needs."
        )
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"{title} has more than {MOST_CELLS:,} cells, the limit for one table in memory. "
            "Export fewer columns, or split it into several CSV or Parquet files."
        )
