"""Support vector regression with a linear and a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np

from auditkit.model import arrays
from auditkit.model.learners.line import StraightLine, fit_line, spread
from auditkit.model.robust import m_estimate
from auditkit.phrases import count

MOST_ROWS = 10_000
STEPS = 15
COST = 10.0  # the usual C
TUBE = 0.1  # the usual epsilon, in spreads of the straight line's residuals
SMOOTHING = 0.02  # rounds the corners of the loss


@dataclass(frozen=True)
class SupportVectors:
    """A straight line, bent by a weighted sum of Gaussian kernels."""

    line: StraightLine
    centres: np.ndarray  # each the mean of several rows
    weights: np.ndarray
    gamma: float
    note: str

    def predict(self, x: np.ndarray) -> np.ndarray:
        return arrays.in_blocks(self._predict, x)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        bends = arrays.dots(_kernel(x, self.centres, self.gamma), self.weights[None])
        return self.line.predict(x) + bends.ravel()


def fit_svr(x: np.ndarray, y: np.ndarray, seed: int) -> SupportVectors:
    rows = arrays.some_rows(len(x), MOST_ROWS, seed)
    sampled = arrays.sample_note(len(x), MOST_ROWS)
    x, y = x[rows], y[rows]
    line = fit_line(x, y)
    residuals = y - line.predict(x)
    unit = spread(residuals)
    centres, _ = arrays.centres_of(x)
    gamma = arrays.kernel_gamma(x)

    design = np.column_stack([_kernel(x, centres, gamma), x, np.ones(len(x))])
    bends = len(centres)
    penalty = np.eye(design.shape[1])
    penalty[:bends, :bends] = _kernel(centres, centres, gamma) + 1e-6 * np.eye(bends)
    solution = unit * _minimise(design, residuals / unit, penalty)
    note = (
        "Support vector regression bends a straight line with a Gaussian kernel. It is "
        f"approximate: the kernel rests on {count(bends, 'average')} of nearby rows."
    )
    line += StraightLine(float(solution[-1]), solution[bends:-1])
    return SupportVectors(line, centres, solution[:bends], gamma, note + sampled)


def _kernel(x: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    return np.exp(-gamma * np.maximum(arrays.squared_distances(x, centres), 0))


def _minimise(design: np.ndarray, y: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """The weights with the least penalty plus epsilon-insensitive loss.

    But for a constant, that loss is the mean distance to the tube's two walls, so reweighted least
    squares solves it in time linear in the rows. An exact solver is quadratic, and keeps rows.
    """

    def weigh(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        upper = 1 / np.hypot(residuals - TUBE, SMOOTHING)
        lower = 1 / np.hypot(residuals + TUBE, SMOOTHING)
        return COST * (lower + upper) / 2, y + TUBE * (lower - upper) / (lower + upper)

    return m_estimate(design, y, y, weigh, penalty, STEPS)
