"""Rows of raw cells, as any format gives them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from auditkit.dates import EPOCH_1900
from auditkit.errors import InputError
from auditkit.read.values.cells import Cells

MOST_COLUMNS = 2_000
MOST_CELLS = 100_000_000  # held in memory at once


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

    def labels(self, row: int) -> dict[int, str]:
        """The text of a row's filled cells, by position."""
        found = {at: cells.label(row) for at, cells in self.columns.items() if cells.codes[row]}
        return {at: label for at, label in found.items() if label}

    @cached_property
    def shapes(self) -> np.ndarray:
        """The `Shape` of every cell, rows by columns."""
        shapes = [cells.shapes for cells in self.columns.values()]
        return np.array(shapes, dtype=np.int8).reshape(len(shapes), len(self)).T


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
    def place(self) -> tuple[Path | None, str | None]:
        return self.path, self.name

    @property
    def title(self) -> str:
        """How a sentence refers to it."""
        if self.path is None:
            return "the table"
        return self.path.name if self.name is None else f"sheet {self.name!r} of {self.path.name}"


def loaded_once(load: Callable[..., Grid], *arguments: object) -> Callable[[], Iterator[Grid]]:
    """`Sheet.grids` for a sheet that is held whole, and read only when first asked for."""
    grid = cache(partial(load, *arguments))
    return lambda: iter([grid()])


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


def cut_short(path: Path, error: object) -> InputError:
    """The refusal of a text or Parquet file that cannot be read to its end."""
    return InputError(f"{path.name} is damaged or cut short ({error}). Export it again.")


def locked(path: Path) -> InputError:
    return InputError(
        f"{path.name} is protected by a password. Open it and save a copy with no password."
    )
