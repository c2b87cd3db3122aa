"""Robust regression of dense columns: weight functions, M-estimates and least trimmed squares.

See Maronna, Martin, Yohai and Salibian-Barrera, Robust Statistics (2019), chapters 4 and 5.
"""

from collections.abc import Callable

import numpy as np

from auditkit.model import tuning
from auditkit.model.arrays import spaced_rows

MAD_TO_SIGMA = 1.4826
BIWEIGHT_REACH = 4.0  # spreads
STEPS = 12
STARTS = 400
FINALISTS = 10


def spread(residuals: np.ndarray) -> float:
    """Their standard deviation if they are normal, whatever the largest quarter are; never 0."""
    sizes = np.abs(residuals)
    return float(max(np.quantile(sizes, 0.75, method="lower") / 1.15, 1e-9 * sizes.max())) or 1e-12


def huber(residuals: np.ndarray, reach: float | np.ndarray) -> np.ndarray:
    """Weights under which a residual beyond `reach` pulls no harder."""
    return reach / np.maximum(np.abs(residuals), reach)


def cauchy(residuals: np.ndarray, reach: float | np.ndarray) -> np.ndarray:
    """Weights that are a half at `reach`, and under which a far residual hardly pulls."""
    return 1 / (1 + (residuals / reach) ** 2)


def biweight(residuals: np.ndarray, reach: float) -> np.ndarray:
    """Tukey's weights, which are zero beyond `reach`."""
    return (1 - (np.minimum(np.abs(residuals), reach) / reach) ** 2) ** 2


def m_estimate(
    x: np.ndarray,
    y: np.ndarray,
    residuals: np.ndarray,
    weigh: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    penalty: np.ndarray,
    steps: int = STEPS,
) -> np.ndarray:
    """Slopes by iteratively reweighted least squares, starting from a fit with these residuals.

    `weigh` turns residuals into the next step's weights and working response.
    """
    for _ in range(steps):
        weights, response = weigh(residuals)
        weighted = x * np.sqrt(weights)[:, None]
        slopes = np.linalg.solve(weighted.T @ weighted + penalty, x.T @ (weights * response))
        residuals = y - x @ slopes
    return slopes


def mm_estimate(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Slopes that a cluster of wrong rows cannot pull towards itself, and the residuals' scale."""
    chosen = spaced_rows(len(x), tuning.RESISTANT_ROWS)
    x, y = x[chosen], y[chosen]
    residuals, (rows, width) = y - x @ _least_trimmed_squares(x, y, rng), x.shape
    # The trimmed fit has picked the closest rows, so with few rows its scale is far too small.
    few = 1 + 1.5 * (width + 2) / max(rows - width, 1)
    sigma = MAD_TO_SIGMA * few * float(np.median(np.abs(residuals))) + 1e-300
    reach, penalty = BIWEIGHT_REACH * sigma, 1e-10 * np.eye(width)
    return m_estimate(x, y, residuals, lambda left: (biweight(left, reach), y), penalty), sigma


def _least_trimmed_squares(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fit the closest half of the rows, from many small random starts.

    A line through a far cluster can fit as well as the true one, so the line that starts from
    the most ordinary rows wins any near tie.
    """
    rows, width = x.shape
    kept = min((rows + width + 1) // 2, rows)
    starts = max(20, min(STARTS, 40_000 // rows, 40_000 // width**2))
    squares = (x[:, :, None] * x[:, None, :]).reshape(rows, -1)
    offsets = np.abs(x - np.median(x, axis=0))
    remoteness = (offsets / (np.median(offsets, axis=0) + 1e-3)).max(axis=1)
    inside = np.vstack(
        [
            _least(remoteness[None], max(kept, int(0.75 * rows))),
            _least(rng.random((starts, rows)), min(width, rows)),
        ]
    )
    for step in range(STEPS):
        grams = (inside @ squares).reshape(-1, width, width) + 1e-9 * np.eye(width)
        slopes = np.linalg.solve(grams, ((inside * y) @ x)[:, :, None])[:, :, 0]
        errors = (y - slopes @ x.T) ** 2
        inside = _least(errors, kept)
        totals = (errors * inside).sum(axis=1)
        if step == 2:
            inside = inside[[0, *np.argsort(totals, kind="stable")[:FINALISTS]]]
    return slopes[0 if totals[0] <= tuning.RESISTANT_NEAR_TIE * totals.min() else totals.argmin()]


def _least(values: np.ndarray, how_many: int) -> np.ndarray:
    """1 for the least values of each row, else 0."""
    return (values <= np.partition(values, how_many - 1)[:, how_many - 1, None]).astype(float)
