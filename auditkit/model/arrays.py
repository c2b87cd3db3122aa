"""Array routines that several models share: sampling, standardising, products and kernels."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

BLOCK_ROWS = 2048
MOST_CENTRES = 256
FEWEST_ROWS_PER_CENTRE = 3


@dataclass(frozen=True)
class Standardiser:
    """Centres columns and scales them to unit deviation."""

    centre: np.ndarray
    deviation: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray) -> Self:
        deviation = values.std(axis=0)
        varies = deviation > 1e-12 * np.abs(values).max(axis=0, initial=0)
        return cls(values.mean(axis=0), np.where(varies, deviation, 1.0))

    def of(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.deviation


def some_rows(rows: int, most: int, seed: int) -> np.ndarray:
    """The positions of all rows, or of a random `most` of them."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def spaced_rows(rows: int, most: int) -> np.ndarray:
    """The positions of all rows, or of `most` evenly spaced ones: of sorted rows, a fair sample."""
    return ((np.arange(min(rows, most)) + 0.5) * max(rows / most, 1)).astype(np.intp)


def sample_note(rows: int, most: int) -> str:
    """What follows a model's description if `some_rows` left rows out."""
    return f" It learns from a random {most:,} of the normal rows." if rows > most else ""


def in_blocks(measure: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """One figure for each row, worked out a few rows at a time to keep memory small."""
    figures = np.empty(len(x))
    for start in range(0, len(x), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        figures[block] = measure(np.ascontiguousarray(x[block], dtype=float))
    return figures


def dots(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`x @ weights.T`, without BLAS, whose last digits vary with the threads and the other rows."""
    if x.shape[1:] != weights.shape[1:]:
        raise ValueError(f"Weights of shape {weights.shape} do not fit rows of shape {x.shape}.")
    return np.einsum("ij,kj->ik", np.ascontiguousarray(x), np.ascontiguousarray(weights))


def squared_distances(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = dots(x, -2 * centres)
    distances += np.square(x).sum(axis=1, keepdims=True)
    distances += np.square(centres).sum(axis=1)
    return distances


def kernel_gamma(x: np.ndarray) -> float:
    """Twice scikit-learn's default, whose kernel is too wide to follow a curved cloud of rows."""
    return 2 / max(float(x.var(axis=0).sum()), 1.0)


def centres_of(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and sizes of groups of nearby rows, for a kernel model to keep instead of rows.

    The most scattered group is cut in two until there are enough. Unlike k-means, this never
    leaves a row on its own.
    """
    groups = [(0.0, 0, x)]
    for turn in range(1, MOST_CENTRES):
        rows = groups[0][2]
        if len(rows) < 2 * FEWEST_ROWS_PER_CENTRE:
            break
        heapq.heappop(groups)
        for side, half in enumerate(_halves(rows)):
            divisible = len(half) >= 2 * FEWEST_ROWS_PER_CENTRE
            scatter = len(half) * half.var(axis=0).sum() if divisible else -1.0
            heapq.heappush(groups, (-scatter, 2 * turn + side, half))
    members = [rows for _, _, rows in groups]
    return np.array([rows.mean(axis=0) for rows in members]), np.array(list(map(len, members)))


def _halves(rows: np.ndarray) -> list[np.ndarray]:
    """The rows on either side of the mean of their widest column."""
    widest = rows[:, rows.var(axis=0).round(9).argmax()]  # standardised columns tie
    below = int(np.count_nonzero(widest < widest.mean()))
    below = min(max(below, FEWEST_ROWS_PER_CENTRE), len(rows) - FEWEST_ROWS_PER_CENTRE)
    return np.split(rows[widest.argsort(kind="stable")], [below])
