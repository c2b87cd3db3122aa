"""Samples of a ledger that stay small as its rows are added, however they are cut up."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from auditkit.read.net import ROWS_COMPARED
from auditkit.read.values.cells import Cells, Values, joined

CELLS_SAMPLED = 10_000
ROWS_SAMPLED = 50_000
GOLDEN = np.uint32(2**32 * (5**0.5 - 1) / 2)  # its multiples wrap round evenly, with no short cycle
RUN = 25  # neighbouring rows, in which a running balance shows
MOST_VALUES = 50  # of a trait, for each of them to matter
EXAMPLES = 5  # of each value

# By column and trait, the first rows that have each value of that trait.
Examples = dict[tuple[str, str], dict[object, np.ndarray]]


class CellSample:
    """An even sample of each column's filled cells."""

    def __init__(self) -> None:
        self.columns: dict[str, Cells] = {}
        self._draws: dict[str, np.ndarray] = {}  # a cell is kept while its draw is among the least
        self._filled: Counter[str] = Counter()

    def add(self, columns: Mapping[str, Cells]) -> None:
        for name, cells in columns.items():
            rows, before = np.flatnonzero(cells.shapes), self._filled[name]
            self._filled[name] += len(rows)
            bar = 2**32 * CELLS_SAMPLED / max(self._filled[name], 1)
            draws = np.arange(before, self._filled[name], dtype=np.uint32) * GOLDEN
            parts = [cells.take(rows[draws < bar])]
            if before:
                parts.insert(0, self.columns[name].take(self._draws[name] < bar))
                draws = np.append(self._draws[name], draws)
            self.columns[name] = joined([part.compact() for part in parts])
            self._draws[name] = draws[draws < bar]


class RowSample:
    """The first rows, even runs of later ones, and examples of every sign, currency and mark.

    The index of `table` is each row's place among all that were `added`.
    """

    def __init__(self) -> None:
        self.table, self.added = pd.DataFrame(), 0
        self._draws = np.empty(0, dtype=np.uint32)
        self._shown: defaultdict[tuple[str, str], Counter[object]] = defaultdict(Counter)

    def add(self, table: pd.DataFrame, examples: Examples, kept: Sequence[int] = ()) -> None:
        places = self.added + np.arange(len(table))
        draws = (places // RUN).astype(np.uint32) * GOLDEN * (places >= ROWS_COMPARED)
        draws[list(kept)] = 0
        for trait, found in examples.items():
            shown = self._shown[trait]
            for value, rows in found.items() if len(shown) <= MOST_VALUES else ():
                for row in rows[: EXAMPLES - shown[value]].tolist():
                    draws[max(row - 1, 0) : row + 2] = 0
                    shown[value] += 1
        self.added += len(table)
        bar = 2**32 * ROWS_SAMPLED / max(self.added, 1)
        parts = self.table[self._draws < bar], table.set_axis(places)[draws < bar]
        self.table = pd.concat([part for part in parts if len(part)] or parts[1:])
        self._draws = np.append(self._draws[self._draws < bar], draws[draws < bar])


def find_examples(columns: Mapping[str, Cells]) -> Examples:
    """The rows that a sample must not lack, as one of them can change how all are read."""
    examples: Examples = {}
    for name, cells in columns.items():
        for trait, of_values in _traits(cells.values):
            numbers, distinct = pd.factorize(of_values)
            of_rows = numbers[cells.codes]
            examples[name, trait] = {
                value: np.flatnonzero(of_rows == number)[:EXAMPLES].copy()
                for number, value in enumerate(distinct)
            }
    return examples


def _traits(values: Values) -> Iterator[tuple[str, np.ndarray]]:
    amounts = values.amounts
    yield "sign", np.sign(np.fmax(amounts.with_point, amounts.with_comma))
    if amounts.dressed.any():
        yield "currency", amounts.currency
    if len(values.text) <= MOST_VALUES:
        yield "mark", values.labels.to_numpy(zero_copy_only=False)
