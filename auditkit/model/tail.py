"""The chance of a score, from the held-out scores of normal rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtri

SHAPES = np.array([-0.25, -0.15, -0.05, 0.02, 0.1, 0.2, 0.3, 0.4, 0.55, 0.7])
USUAL_SHAPE, SHAPE_DOUBT = 0.05, 0.13
BODY_POINTS = 400
DEFAULT_CHANCE = 0.01
TRUSTED_RANK = 10
HEAVY_POWER = 2.5
REACH = np.geomspace(0.02, 1e9, 240)  # tail points, in typical excesses


@dataclass(frozen=True)
class Tail:
    """A falling curve of log chances over rising scores."""

    scores: np.ndarray
    log_chances: np.ndarray

    def chance(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.interp(scores, self.scores, self.log_chances))

    def score(self, chance: float) -> float:
        """The score that this share of normal rows exceeds."""
        return float(np.interp(-np.log(chance), -self.log_chances, self.scores))


def fit_tail(scores: np.ndarray, cut_at: float = np.inf) -> Tail:
    """Ranks for the body, and a Pareto tail beyond the highest few.

    The tail is averaged over the shapes and sizes that those few allow, so a small reference
    cannot claim tiny chances. `cut_at` is where higher scores were removed, if any were.
    """
    falling = np.sort(scores)[::-1]
    rows = len(falling)
    top = int(max(min(rows // 8, 40), np.sqrt(rows), 1))
    start, excess = falling[top], falling[:top] - falling[top]
    typical = max(np.median(excess), excess.mean() / 4, 1e-6 * abs(start), 1e-12)
    shape, size = (grid.ravel() for grid in np.meshgrid(SHAPES, np.geomspace(0.3, 8, 40) * typical))
    prior = -0.5 * ((shape - USUAL_SHAPE) / SHAPE_DOUBT) ** 2
    belief = prior + pareto_log_density(excess, shape, size).sum(axis=1)
    if cut_at < np.inf:
        reach = np.array([max(cut_at - start, typical)])
        belief -= top * np.log(-np.expm1(_log_survival(reach, shape, size)[:, 0]))
    beyond = _log_survival(REACH * typical, shape, size) + (belief - logsumexp(belief))[:, None]

    ranks = np.unique(np.geomspace(top + 1, rows, BODY_POINTS).round().astype(int))[::-1]
    body, first = np.unique(falling[ranks - 1], return_index=True)
    body_chances = np.log(ranks[first] / (rows + 1))
    tail = Tail(
        np.concatenate([body, start + REACH * typical]),
        np.concatenate([body_chances, np.log((top + 1) / (rows + 1)) + logsumexp(beyond, axis=0)]),
    )
    known = DEFAULT_CHANCE if cut_at < np.inf else min(DEFAULT_CHANCE, TRUSTED_RANK / rows)
    power = HEAVY_POWER
    if start > 0:
        hill = 1 / (np.log(falling[:top] / start).mean() + 1e-9)
        power = max(power, hill * (1 - 2 / np.sqrt(top)))
    return _cautious(tail, known, power)


def _cautious(tail: Tail, known: float, power: float) -> Tail:
    """Past the chance that the rows can vouch for, fall no faster than this power of the score."""
    edge = tail.score(known)
    if edge <= 0:
        return tail
    inner, outer = tail.scores < edge, tail.scores > edge
    least = np.log(known) - power * np.log(tail.scores[outer] / edge)
    chances = tail.log_chances[inner], [np.log(known)], np.maximum(tail.log_chances[outer], least)
    scores = tail.scores[inner], [edge], tail.scores[outer]
    return Tail(np.concatenate(scores), np.concatenate(chances))


def at_least_rounding(scores: np.ndarray) -> np.ndarray:
    """Sorted scores, raised to what rounding alone would give, for ledgers that fit exactly."""
    shares = (np.arange(len(scores)) + 0.5) / len(scores)
    return np.maximum(np.sort(scores), 0.45 * ndtri(0.5 + shares / 2))


def pareto_log_density(excess: np.ndarray, shape: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Candidates x excesses."""
    return _log_survival(excess, shape, size) * (1 + shape[:, None]) - np.log(size)[:, None]


def _log_survival(excess: np.ndarray, shape: np.ndarray, size: np.ndarray) -> np.ndarray:
    stretched = 1 + (shape / size)[:, None] * excess
    return -np.log(np.maximum(stretched, 1e-300)) / shape[:, None]
