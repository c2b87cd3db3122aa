"""Finds padding among the rows learnt from, by its being on one side of the expectation.

Padded rows that are only a few spreads out pass for a heavy tail, and widen the range that should
catch them. But a heavy tail has two sides, and an honest skew thins out steadily, while padding
makes a hump on one side. Each account of the two tails' histograms is fitted by maximum likelihood.
"""

import numpy as np
from scipy.special import ndtr

from auditkit.model import tuning
from auditkit.model.calibration import at_least_rounding, log_survival, usual_score
from auditkit.model.robust import biweight

# Distances are in median scores, and each candidate is a row of shares by bin.
EDGES = np.geomspace(1, 30, 25)
_SHAPES, _SIZES = np.meshgrid(np.linspace(-0.35, 0.55, 10), np.geomspace(0.5, 4, 22))
TAILS = 1e-6 - np.diff(np.exp(log_survival(EDGES - 1, _SHAPES.ravel(), _SIZES.ravel())))
_CENTRES, _WIDTHS = np.meshgrid(np.geomspace(tuning.NEAREST_OUTLIER, 14, 9), (0.2, 0.3, 0.45))
HUMPS = np.diff(ndtr(np.log(EDGES / _CENTRES.reshape(-1, 1)) / _WIDTHS.reshape(-1, 1)))
SLOPES = -np.diff(np.exp(-(EDGES - 1) / np.geomspace(1, 12, 10)[:, None]))
SHARES = np.geomspace(0.005, 0.2, 12)  # of all the rows, in a hump or a slope
LIKELIEST_TAILS = 50
CENTRING_STEPS = 10


def padded_side(signed: np.ndarray) -> int:
    """1 if signed scores have a hump above the expectation, -1 if below, and else 0."""
    for _ in range(CENTRING_STEPS):  # on the peak, which padding moves less than the median
        weights = biweight(signed, tuning.HALF_WEIGHT_AT) + 1e-12
        signed = signed - np.average(signed, weights=weights)
    distances = signed / usual_score(at_least_rounding(np.abs(signed)))
    above, below = (np.histogram(side * distances, EDGES)[0] for side in (1, -1))
    far = EDGES[:-1] >= tuning.NEAREST_OUTLIER
    side = 1 if above[far].sum() > below[far].sum() else -1
    full, other = (above, below)[::side]
    if full[far].sum() < other[far].sum() + tuning.CLUSTER_ROWS:
        return 0
    tails = [_likelihood(counts, TAILS * max(counts.sum(), 1)) for counts in (full, other)]
    likeliest = TAILS[np.argsort(-tails[1])[:LIKELIEST_TAILS]]
    hump = _with_excess(full, other, likeliest, HUMPS * len(signed))
    if hump - tails[0].max() - tails[1].max() < tuning.HUMP_OVER_SKEW:
        return 0
    slope = _with_excess(full, other, likeliest, SLOPES * len(signed))
    return side if hump - slope >= tuning.HUMP_OVER_SLOPE else 0


def _with_excess(
    full: np.ndarray, other: np.ndarray, tails: np.ndarray, shapes: np.ndarray
) -> float:
    """The best log-likelihood of one tail on both sides, with further rows on the `full` side."""
    excess = (shapes[:, None] * SHARES[:, None]).reshape(-1, len(full))
    each_side = np.maximum((full.sum() + other.sum() - excess.sum(axis=1)) / 2, 1)
    honest = tails[:, None] * each_side[:, None]
    return float((_likelihood(other, honest) + _likelihood(full, honest + excess)).max())


def _likelihood(counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The log of Poisson's, less a constant."""
    return np.log(means) @ counts - means.sum(axis=-1)
