"""Which of the rows taken as normal are too far out to be so."""

import numpy as np

from auditkit.model.tail import at_least_rounding, pareto_log_density

WRONG_SHARES = np.array([0.0, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.45, 0.6])
BINS = 120
USUAL_MEDIAN = 0.6  # of honest scores; where many rows fit exactly, theirs is misleadingly low
NEAREST_WRONG = 4  # times the median
SIZE_DOUBT = 0.3  # an honest tail's size is about the median, give or take this in its log
LEAST_EVIDENCE = 4.0  # in log-likelihood
LEAST_ODDS = 2.0


def odd_above(scores: np.ndarray, heaviest: float) -> float:
    """The score beyond which a row is likelier wrong than part of even a heavy tail.

    The upper half of the scores is fitted as a Pareto tail, of shape `heaviest` at most, mixed
    with wrong rows whose size could be of any order. Infinite if the tail alone explains them.
    """
    rising = at_least_rounding(scores)
    middle, upper_tenth = (rising[int(share * len(rising)) - 1] for share in (0.5, 0.9))
    middle = max(middle, min(USUAL_MEDIAN, upper_tenth))
    nearest = NEAREST_WRONG * middle
    if rising[-1] <= nearest:
        return np.inf
    counts, edges = np.histogram(np.log(rising[rising > middle]), BINS)
    starts, points = np.exp(edges[:-1] - 1e-9), np.exp((edges[:-1] + edges[1:]) / 2)
    starts, points, counts = starts[counts > 0], points[counts > 0], counts[counts > 0]

    grids = np.meshgrid(np.linspace(0.01, heaviest, 5), np.geomspace(0.3, 8, 40) * middle)
    shape, size = (grid.ravel() for grid in grids)
    honest = np.exp(pareto_log_density(points - middle, shape, size))
    wrong = (points > nearest) / (points * max(np.log(rising[-1] / nearest), 1.0))
    shares = WRONG_SHARES[:, None, None]
    fits = np.log((1 - shares) * honest + shares * wrong + 1e-300) @ counts
    fits -= 0.5 * (np.log(size / middle) / SIZE_DOUBT) ** 2
    if fits.max() - fits[0].max() < LEAST_EVIDENCE:
        return np.inf
    at, tail = np.unravel_index(fits.argmax(), fits.shape)
    share = WRONG_SHARES[at]
    likelier = share * wrong > LEAST_ODDS * (1 - share) * honest[tail]
    return float(starts[likelier].min(initial=np.inf))
