"""The distribution of normal rows' scores: the chance of any score, outliers, and padding.

Tails are generalised Pareto, as in Coles, An Introduction to Statistical Modeling of Extreme
Values (2001), chapter 4.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from auditkit.model import tuning
from auditkit.model.robust import biweight

BODY_POINTS = 400
TAIL_POINTS = np.geomspace(0.02, 1e9, 240)  # in typical excesses
TAIL_SIZES = np.geomspace(0.3, 8, 40)  # the candidates, in typical excesses
DEFAULT_CHANCE = 0.01
BINS = 120

# For `padded_side`. Distances are in median scores, and each candidate is a row of shares by bin.
EDGES = np.geomspace(1, 30, 25)
_CENTRES, _WIDTHS = np.meshgrid(np.geomspace(tuning.NEAREST_OUTLIER, 14, 9), (0.2, 0.3, 0.45))
HUMPS = np.diff(ndtr(np.log(EDGES / _CENTRES.reshape(-1, 1)) / _WIDTHS.reshape(-1, 1)))
SLOPES = -np.diff(np.exp(-(EDGES - 1) / np.geomspace(1, 12, 10)[:, None]))
SHARES = np.geomspace(0.005, 0.2, 12)  # of all the rows, in a hump or a slope
LIKELIEST_TAILS = 50
CENTRING_STEPS = 10


@dataclass(frozen=True)
class Calibration:
    """The survival function of normal rows' scores: falling log chances over rising scores."""

    scores: np.ndarray
    log_chances: np.ndarray

    def chance(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.interp(scores, self.scores, self.log_chances))

    def score(self, chance: float) -> float:
        """The score that this share of normal rows exceeds."""
        return float(np.interp(-np.log(chance), -self.log_chances, self.scores))


def calibrate(scores: np.ndarray, cut_at: float = np.inf) -> Calibration:
    """Ranks for the body, and a Pareto tail beyond the highest few.

    The tail is averaged over the shapes and sizes that those few allow, so a small reference
    cannot claim tiny chances. `cut_at` is where higher scores were removed, if any were.
    """
    falling = np.sort(scores)[::-1]
    rows = len(falling)
    top = int(max(min(rows // 8, 40), np.sqrt(rows), 1))
    start, excess = falling[top], falling[:top] - falling[top]
    typical = max(np.median(excess), excess.mean() / 4, 1e-6 * abs(start), 1e-12)
    shape, size = (grid.ravel() for grid in np.meshgrid(tuning.TAIL_SHAPES, TAIL_SIZES * typical))
    prior = -0.5 * ((shape - tuning.USUAL_SHAPE) / tuning.SHAPE_DOUBT) ** 2
    posterior = prior + _log_density(excess, shape, size).sum(axis=1)
    if cut_at < np.inf:
        reach = np.array([max(cut_at - start, typical)])
        posterior -= top * np.log(-np.expm1(_log_survival(reach, shape, size)[:, 0]))
    posterior -= logsumexp(posterior)
    beyond = _log_survival(TAIL_POINTS * typical, shape, size) + posterior[:, None]

    ranks = np.unique(np.geomspace(top + 1, rows, BODY_POINTS).round().astype(int))[::-1]
    body, first = np.unique(falling[ranks - 1], return_index=True)
    body_chances = np.log(ranks[first] / (rows + 1))
    curve = Calibration(
        np.concatenate([body, start + TAIL_POINTS * typical]),
        np.concatenate([body_chances, np.log((top + 1) / (rows + 1)) + logsumexp(beyond, axis=0)]),
    )
    known = DEFAULT_CHANCE if cut_at < np.inf else min(DEFAULT_CHANCE, tuning.TRUSTED_RANK / rows)
    power = tuning.HEAVY_POWER
    if start > 0:
        hill = 1 / (np.log(falling[:top] / start).mean() + 1e-9)
        power = max(power, hill * (1 - 2 / np.sqrt(top)))
    return _cautious(curve, known, power)


def _cautious(curve: Calibration, known: float, power: float) -> Calibration:
    """Past the chance that the rows can vouch for, fall no faster than this power of the score."""
    edge = curve.score(known)
    if edge <= 0:
        return curve
    inner, outer = curve.scores < edge, curve.scores > edge
    least = np.log(known) - power * np.log(curve.scores[outer] / edge)
    chances = curve.log_chances[inner], [np.log(known)], np.maximum(curve.log_chances[outer], least)
    scores = curve.scores[inner], [edge], curve.scores[outer]
    return Calibration(np.concatenate(scores), np.concatenate(chances))


def outlier_cutoff(scores: np.ndarray, heaviest: float) -> float:
    """The score beyond which a row is likelier wrong than part of even a heavy tail.

    The upper half of the scores is fitted as a Pareto tail, of shape `heaviest` at most, mixed
    with wrong rows whose size could be of any order. Infinite if the tail alone explains them.
    """
    rising = at_least_rounding(scores)
    middle = _usual_score(rising)
    nearest = tuning.NEAREST_OUTLIER * middle
    if rising[-1] <= nearest:
        return np.inf
    logs = np.log(rising[rising > middle])
    counts, edges = np.histogram(logs, BINS, (logs[0], max(logs[-1], logs[0] + 1e-6)))
    starts, points = np.exp(edges[:-1] - 1e-9), np.exp((edges[:-1] + edges[1:]) / 2)
    starts, points, counts = starts[counts > 0], points[counts > 0], counts[counts > 0]

    grids = np.meshgrid(np.linspace(0.01, heaviest, 5), TAIL_SIZES * middle)
    shape, size = (grid.ravel() for grid in grids)
    honest = np.exp(_log_density(points - middle, shape, size))
    wrong = (points > nearest) / (points * max(np.log(rising[-1] / nearest), 1.0))
    shares = np.array(tuning.OUTLIER_SHARES)[:, None, None]
    fits = np.log((1 - shares) * honest + shares * wrong + 1e-300) @ counts
    fits -= 0.5 * (np.log(size / middle) / tuning.TAIL_SIZE_DOUBT) ** 2
    if fits.max() - fits[0].max() < tuning.OUTLIER_EVIDENCE:
        return np.inf
    at, tail = np.unravel_index(fits.argmax(), fits.shape)
    share = tuning.OUTLIER_SHARES[at]
    likelier = share * wrong > tuning.OUTLIER_ODDS * (1 - share) * honest[tail]
    return float(starts[likelier].min(initial=np.inf))


def at_least_rounding(scores: np.ndarray) -> np.ndarray:
    """Sorted scores, raised to what rounding alone would give, for ledgers that fit exactly."""
    shares = (np.arange(len(scores)) + 0.5) / len(scores)
    return np.maximum(np.sort(scores), 0.45 * ndtri(0.5 + shares / 2))


def _usual_score(rising: np.ndarray) -> float:
    """The median of sorted scores, unless so many rows fit exactly that it would mislead."""
    middle, upper_tenth = (rising[int(share * len(rising)) - 1] for share in (0.5, 0.9))
    return float(max(middle, min(tuning.USUAL_MEDIAN, upper_tenth)))


def _log_density(excess: np.ndarray, shape: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Candidates x excesses."""
    return _log_survival(excess, shape, size) * (1 + shape[:, None]) - np.log(size)[:, None]


def _log_survival(excess: np.ndarray, shape: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Of generalised Pareto tails: candidates x excesses."""
    stretched = 1 + (shape / size)[:, None] * excess
    return -np.log(np.maximum(stretched, 1e-300)) / shape[:, None]


def padded_side(signed: np.ndarray) -> int:
    """1 if signed scores have a hump above the expectation, -1 if below, and else 0.

    Padded rows that are only a few spreads out pass for a heavy tail, and widen the range that
    should catch them. But a heavy tail has two sides, and an honest skew thins out steadily, while
    padding makes a hump on one side. Each account of the two tails' histograms is fitted.
    """
    for _ in range(CENTRING_STEPS):  # on the peak, which padding moves less than the median
        weights = biweight(signed, tuning.HALF_WEIGHT_AT) + 1e-12
        signed = signed - np.average(signed, weights=weights)
    distances = signed / _usual_score(at_least_rounding(np.abs(signed)))
    above, below = (np.histogram(side * distances, EDGES)[0] for side in (1, -1))
    far = EDGES[:-1] >= tuning.NEAREST_OUTLIER
    side = 1 if above[far].sum() > below[far].sum() else -1
    full, other = (above, below)[::side]
    if full[far].sum() < other[far].sum() + tuning.CLUSTER_ROWS:
        return 0
    shapes, sizes = np.meshgrid(np.linspace(-0.35, 0.55, 10), np.geomspace(0.5, 4, 22))
    candidates = 1e-6 - np.diff(np.exp(_log_survival(EDGES - 1, shapes.ravel(), sizes.ravel())))
    tails = [_likelihood(counts, candidates * max(counts.sum(), 1)) for counts in (full, other)]
    likeliest = candidates[np.argsort(-tails[1])[:LIKELIEST_TAILS]]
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
