"""From raw cells to a typed column, with a sentence for each cell that cannot be read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from auditkit.read.values.amounts import NIL
from auditkit.read.values.cells import NO_STORED_VALUE, Cells, Shape
from auditkit.read.values.conventions import EITHER, readings
from auditkit.read.values.dates import dates_from_numbers
from auditkit.read.values.text import matches
from auditkit.records.ledger import Kind

LONGEST_QUOTED = 40


@dataclass(frozen=True)
class Converted:
    values: np.ndarray | pd.api.extensions.ExtensionArray
    unreadable: np.ndarray  # of bool


def to_text(cells: Cells) -> Converted:
    labels, error = cells.values.labels, cells.values.error
    missing = (error | cells.values.blank)[cells.codes]
    text = labels.take(pa.array(cells.codes, mask=missing))
    return Converted(pd.array(text, dtype="str"), error[cells.codes])


def to_figures(cells: Cells, kind: Kind, answer: int, epoch: np.datetime64) -> Converted:
    """Numbers or dates, under an answer to the column's question of convention."""
    both = readings(cells, kind)
    values = (
        np.where(pd.isna(both[0]), both[1], both[0]) if answer == EITHER else both[answer].copy()
    )
    shape, amounts = cells.values.shape, cells.values.amounts
    if kind == "date":
        counted = (shape == Shape.NUMBER) & np.isnat(values)
        values[counted] = dates_from_numbers(amounts.with_point[counted], epoch)
    elif amounts.dressed.any():
        values[matches(cells.values.text, NIL)] = 0
        values[_in_other_units(amounts.unit, cells.counts)] = np.nan
    unreadable = pd.isna(values) & (shape > Shape.DASH)
    return Converted(values[cells.codes], unreadable[cells.codes])


def _in_other_units(unit: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Hours among days cannot be added to them, nor a percentage to amounts."""
    usual = pd.Series(counts).groupby(unit).sum().drop("", errors="ignore")
    if usual.empty:
        return np.zeros(len(unit), dtype=bool)
    stray_percent = usual.idxmax() == "%" and 2 * usual.max() < counts[1:].sum()
    return (unit != "") & ((unit != usual.idxmax()) | stray_percent)


def why_unreadable(cell: str, text: str, kind: Kind) -> str:
    if text == NO_STORED_VALUE:
        return f"Cell {cell} is a formula with no stored value; open and save the file in Excel."
    if text.startswith("#"):
        return f"Cell {cell} holds the error {text[:LONGEST_QUOTED]}."
    quoted = text if len(text) <= LONGEST_QUOTED else f"{text[:LONGEST_QUOTED]}..."
    return f"Cell {cell} holds {quoted!r}, which cannot be read as a {kind}."
