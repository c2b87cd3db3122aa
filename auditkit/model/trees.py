"""Decision trees kept as plain arrays, whichever library grew them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

LEAF = -1
BLOCK_ROWS = 65_536


@dataclass(frozen=True)
class TreeEnsemble:
    """The nodes of all trees, end to end. A split is followed by its left side, then its right."""

    sizes: np.ndarray  # nodes in each tree
    columns: np.ndarray  # the column that a node splits on, or LEAF
    values: np.ndarray  # a split sends larger values right; a leaf holds its prediction
    empty_right: np.ndarray  # whether a split sends NaN right

    def total(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """For each row, the sum of the leaves that it reaches."""
        totals = np.zeros(len(columns[0]))
        for start in range(0, len(totals), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            table = [np.ascontiguousarray(column[block]) for column in columns]
            for nodes, leaves in self._trees:
                totals[block] += leaves.take(_leaf_reached(nodes, table), mode="clip")
        return totals

    @cached_property
    def _trees(self) -> list[tuple[list[Any], np.ndarray]]:
        """Each tree's nodes from last to first, and its leaves' values."""
        ends = np.cumsum(self.sizes)[:-1]
        parts = (np.split(part, ends) for part in (self.columns, self.values, self.empty_right))
        return [
            (list(zip(*(x[::-1].tolist() for x in tree), strict=True)), tree[1][tree[0] == LEAF])
            for tree in zip(*parts, strict=True)
        ]


def _leaf_reached(nodes: list[Any], table: list[np.ndarray]) -> np.ndarray:
    """The number of each row's leaf in one tree.

    Every row is put to every split, from the leaves up. That is more work than walking down, but
    it runs on vector instructions with no branch to mispredict.
    """
    small = np.min_scalar_type(len(nodes) // 2)
    # For each finished side: how many leaves it has, and which of them each row would reach.
    sides: list[tuple[int, Any]] = []
    for column, limit, empty_right in nodes:
        if column == LEAF:
            sides.append((1, 0))
            continue
        (on_left, left), (on_right, right) = sides.pop(), sides.pop()
        goes_right = ~(table[column] <= limit) if empty_right else table[column] > limit
        reached = goes_right.view(np.uint8).astype(small, copy=False)
        if on_left + on_right > 2:
            right += on_left
            reached *= right
        if on_left > 1:  # any leaf on the right has a higher number
            np.maximum(reached, left, out=reached)
        sides.append((on_left + on_right, reached))
    ((_, reached),) = sides
    return np.asarray(reached, dtype=np.intp)
