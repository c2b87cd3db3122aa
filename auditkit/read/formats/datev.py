"""DATEV booking batches, whose dates have a day and a month, and take their year from line 1."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from auditkit.read.grid import Grid
from auditkit.read.values.cells import from_arrays

FISCAL_YEAR_START, CURRENCY = 12, 21  # fields of the first line
DATE_COLUMN = 9  # Belegdatum


def with_full_dates(grids: Iterator[Grid]) -> Iterator[Grid]:
    """The grids of any text file. Those of a DATEV batch gain whole dates and their currency."""
    first: dict[int, str] | None = None
    for grid in grids:
        if first is None:
            first = grid.labels(0) if len(grid) else {}
        start = first.get(FISCAL_YEAR_START, "")
        is_batch = first.get(0) in ("EXTF", "DTVF") and first.get(2) == "21"
        if is_batch and re.fullmatch(r"\d{8}", start) and DATE_COLUMN in grid.columns:
            cells = grid.columns[DATE_COLUMN]
            dates = pa.array(map(partial(_dated, start), cells.values.text.to_pylist()))
            columns = grid.columns | {DATE_COLUMN: from_arrays([dates.take(cells.codes)])[0]}
            yield replace(grid, columns=columns, currencies={0: first.get(CURRENCY, "")})
        else:
            yield grid


def _dated(start: str, written: str) -> str:
    """DDMM as the date in the fiscal year that begins on `start`, which is YYYYMMDD."""
    if not re.fullmatch(r"\d{3,4}", written):
        return written
    day, month = written[:-2].zfill(2), written[-2:]
    return f"{int(start[:4]) + (month + day < start[4:])}-{month}-{day}"
