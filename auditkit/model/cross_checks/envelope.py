"""Robust Mahalanobis distance, from a regularised minimum covariance determinant."""

from dataclasses import dataclass

import numpy as np

from auditkit.model import arrays

MOST_ROWS = 10_000
CORE_SHARE = 0.75
MOST_STEPS = 30
# The core often agrees exactly in some column, as when most quantities are 1. Without this much
# added variance, that column would decide every distance.
RIDGE = 0.01


@dataclass(frozen=True)
class Envelope:
    """An ellipse around the core of the normal rows."""

    centre: np.ndarray
    axes: np.ndarray  # a row for each axis of the ellipse, divided by the spread along it
    note: str

    def score(self, x: np.ndarray) -> np.ndarray:
        """The distance from the centre, in spreads."""
        return arrays.in_blocks(self._score, x)

    def _score(self, x: np.ndarray) -> np.ndarray:
        return np.sqrt(np.square(arrays.dots(x - self.centre, self.axes)).sum(axis=1))


def fit_envelope(x: np.ndarray, seed: int) -> Envelope:
    sample = x[arrays.some_rows(len(x), MOST_ROWS, seed)]
    offsets = sample - np.median(sample, axis=0)
    starts = (np.square(offsets).sum(axis=1), _squared_distances(sample, *_ellipse(sample)))
    ellipses = [_tighten(sample, distances) for distances in starts]
    centre, axes = max(ellipses, key=lambda ellipse: np.linalg.slogdet(ellipse[1])[1])
    note = f"The envelope is the smallest ellipse found around {CORE_SHARE:.0%} of the normal rows."
    return Envelope(centre, axes, note + arrays.sample_note(len(x), MOST_ROWS))


def _tighten(x: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Refits on the nearest rows until they stay the same (Rousseeuw's concentration steps)."""
    core = np.zeros(len(x), dtype=bool)
    for _ in range(MOST_STEPS):
        nearest = distances <= np.quantile(distances, CORE_SHARE, method="higher")
        if np.array_equal(nearest, core):
            break
        core = nearest
        ellipse = _ellipse(x[core])
        distances = _squared_distances(x, *ellipse)
    return ellipse


def _ellipse(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = x.mean(axis=0)
    offsets = x - centre
    variances, directions = np.linalg.eigh(offsets.T @ offsets / len(x))
    # With few rows for each column, the narrowest axes are narrow by chance.
    ridge = RIDGE + x.shape[1] / len(x) ** 2
    return centre, (directions / np.sqrt(np.maximum(variances, 0) + ridge)).T.copy()


def _squared_distances(x: np.ndarray, centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    return np.square((x - centre) @ axes.T).sum(axis=1)
