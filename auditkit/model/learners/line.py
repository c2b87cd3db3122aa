"""The straight line that each learner starts from, so that all of them extrapolate."""

from dataclasses import dataclass

import numpy as np

from auditkit.model.arrays import dots
from auditkit.model.robust import huber, m_estimate

HUBER = 1.345  # in spreads: residuals beyond this pull no harder
WILD = 4.0  # in spreads: a learner sees larger residuals as only this large


@dataclass(frozen=True)
class StraightLine:
    """A linear function of the columns."""

    intercept: float
    slopes: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.intercept + dots(x, self.slopes[None]).ravel()

    def __add__(self, other: "StraightLine") -> "StraightLine":
        return StraightLine(self.intercept + other.intercept, self.slopes + other.slopes)


def fit_line(x: np.ndarray, y: np.ndarray, ridge: float = 1e-3) -> StraightLine:
    """Huber regression, with slopes shrunk as if `ridge` more rows had shown none."""
    centre, level = x.mean(axis=0), float(np.median(y))
    design = np.column_stack([np.ones(len(x)), x - centre])
    penalty = np.diag([0.0] + [ridge] * x.shape[1])
    y = y - level
    solution = m_estimate(
        design, y, y, lambda left: (huber(left, HUBER * spread(left)), y), penalty
    )
    return StraightLine(float(level + solution[0] - centre @ solution[1:]), solution[1:])


def spread(residuals: np.ndarray) -> float:
    """Their standard deviation if they are normal, whatever the largest quarter are; never 0."""
    sizes = np.abs(residuals)
    return float(max(np.quantile(sizes, 0.75, method="lower") / 1.15, 1e-9 * sizes.max())) or 1e-12


def tamed(residuals: np.ndarray) -> np.ndarray:
    """The residuals in spreads, with the wild ones pulled in."""
    return np.clip(residuals / spread(residuals), -WILD, WILD)
