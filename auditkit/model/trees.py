"""Decision trees kept as plain arrays, whichever library grew them.

No row walks down a tree. Each leaf is a box, with an interval in every column, and has one bit. A
table for each column gives the bits of the boxes that a value lies in, so the bits left after all
columns are the row's leaves. A whole forest then takes a few array operations, for any number of
rows. The idea is that of Lucchese and others, QuickScorer (2015).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

LEAF = -1
BLOCK_WORDS = 1 << 15  # rows x words at a time, which stay in the processor's cache
GROUP_NODES = 24_000  # a table grows as the square of its trees' nodes


@dataclass(frozen=True)
class TreeEnsemble:
    """The nodes of all trees, end to end. A split is followed by its left side, then its right."""

    sizes: np.ndarray  # nodes in each tree
    columns: np.ndarray  # the column that a node splits on, or LEAF
    values: np.ndarray  # a split sends larger values right; a leaf holds its prediction
    empty_right: np.ndarray  # whether a split sends NaN right

    @classmethod
    def mean_of(cls, ensembles: Sequence[Self]) -> Self:
        parts = zip(
            *((e.sizes, e.columns, e.values, e.empty_right) for e in ensembles), strict=True
        )
        sizes, columns, values, empty_right = map(np.concatenate, parts)
        values[columns == LEAF] /= len(ensembles)
        return cls(sizes, columns, values, empty_right)

    def total(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """For each row, the sum of the leaves that it reaches."""
        return np.sum([group.total(columns) for group in self._groups], axis=0)

    def __getstate__(self) -> dict[str, np.ndarray]:
        """Without the tables, which are quicker to build again than to send."""
        return {name: value for name, value in vars(self).items() if name != "_groups"}

    @cached_property
    def _groups(self) -> list["LeafTables"]:
        tree = np.repeat(np.arange(len(self.sizes)), self.sizes)
        group = (np.cumsum(self.sizes) // GROUP_NODES)[tree]
        arrays = tree, self.columns, self.values, self.empty_right
        return [LeafTables(*(x[group == each] for x in arrays)) for each in np.unique(group)]


class LeafTables:
    """The leaves of some trees as bits. No two trees share a word, so a row has one bit in each."""

    def __init__(
        self, tree: np.ndarray, columns: np.ndarray, values: np.ndarray, empty_right: np.ndarray
    ) -> None:
        """Each array is by node."""
        is_leaf = columns == LEAF
        place = np.arange(is_leaf.sum()) - np.searchsorted(tree[is_leaf], tree[is_leaf])
        self.word_type = np.min_scalar_type(1 << min(int(place.max()), 63))
        width = 8 * self.word_type.itemsize
        word = np.cumsum(place % width == 0) - 1
        bit = (1 << (place % width).astype(self.word_type)).astype(self.word_type)
        self.leaves = np.zeros((word[-1] + 1, width + 1))  # the last is for a word with no bit
        self.leaves[word, place % width] = values[is_leaf]

        self.tables = {}
        splits, leaves, is_right = _ancestors(is_leaf)
        for column in np.unique(columns[~is_leaf]).tolist():
            own = columns[splits] == column
            split, leaf, right = splits[own], leaves[own], is_right[own]
            limits = np.unique(np.append(values[columns == column], np.inf))
            above = limits.searchsorted(values[split]) + 1  # the first bin that goes right
            first, end = np.zeros(len(bit), dtype=np.intp), np.full(len(bit), len(limits))
            np.maximum.at(first, leaf[right], above[right])
            np.minimum.at(end, leaf[~right], above[~right])
            table = np.zeros((len(limits) + 1, len(self.leaves)), dtype=self.word_type)
            for edge in (first, np.maximum(first, end)):
                np.bitwise_xor.at(table, (edge, word), bit)
            np.bitwise_xor.accumulate(table, out=table)
            takes_empty = np.ones(len(bit), dtype=bool)  # NaN sorts into the last bin
            takes_empty[leaf[right != empty_right[split]]] = False
            np.bitwise_or.at(table[-1], word[takes_empty], bit[takes_empty])
            self.tables[column] = limits, table

    def total(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        bins = [(table, at.searchsorted(columns[c])) for c, (at, table) in self.tables.items()]
        if not bins:
            return np.full(len(columns[0]), self.leaves.sum())
        totals, step = np.empty(len(columns[0])), BLOCK_WORDS // len(self.leaves) + 1
        starts = np.arange(0, self.leaves.size, self.leaves.shape[1])
        for start in range(0, len(totals), step):
            block = slice(start, start + step)
            words, *others = (table.take(rows[block], axis=0) for table, rows in bins)
            for other in others:
                words &= other
            words -= 1  # which sets the bits below the one that is left
            reached = self.leaves.take(np.bitwise_count(words) + starts, mode="clip")
            totals[block] = np.einsum("ij->i", reached)
        return totals


def _ancestors(is_leaf: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of a split and a leaf below it, and whether that leaf is on its right."""
    # Nodes with equally many sides left open form chains: a split, its right child, and so on.
    steps = np.where(is_leaf, -1, 1)
    chains = np.argsort(np.cumsum(steps) - steps, kind="stable")
    at, ends = np.flatnonzero(~is_leaf[chains]), np.flatnonzero(is_leaf[chains])
    before = np.cumsum(is_leaf) - is_leaf  # leaves, by node
    split, right, last = chains[at], chains[at + 1], chains[ends[ends.searchsorted(at)]]
    below = before[last] + 1 - before[split]
    leaves = np.arange(below.sum()) + np.repeat(before[split] - np.cumsum(below) + below, below)
    return split.repeat(below), leaves, leaves >= before[right].repeat(below)
