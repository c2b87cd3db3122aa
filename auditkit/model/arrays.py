"""Array routines that several models share: sampling, standardising and products."""

from dataclasses import dataclass
from typing import Self

import numpy as np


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


def spaced_among(wanted: np.ndarray, most: int) -> np.ndarray:
    """As `spaced_rows`, among the rows where `wanted` is true."""
    rows = np.flatnonzero(wanted)
    return rows[spaced_rows(len(rows), most)]


def sample_note(rows: int, most: int) -> str:
    """What follows a model's description if `some_rows` left rows out."""
    return f" It learns from a random {most:,} of the rows." if rows > most else ""


def dots(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`x @ weights.T`, without BLAS, whose last digits vary with the threads and the other rows."""
    if x.shape[1:] != weights.shape[1:]:
        raise ValueError(f"Weights of shape {weights.shape} do not fit rows of shape {x.shape}.")
    return np.einsum("ij,kj->ik", np.ascontiguousarray(x), np.ascontiguousarray(weights))
