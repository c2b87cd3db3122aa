"""Weighted least squares in which each factor's effects are shrunk towards zero."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from auditkit.model.design import Design

MOST_DIRECT = 500
MOST_STEPS = 45


def solve(
    design: Design,
    response: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """The slopes followed by the effects. `penalties` has one figure for each factor."""
    lines, indicators = design.lines, design.indicators
    width, penalty = lines.shape[1], penalties[design.owners]
    weighted = lines * weights[:, None]
    gram = lines.T @ weighted
    gram += np.diag(1e-13 * np.diag(gram) + 1e-13 * gram[0, 0])
    cross = indicators.T @ weighted
    wanted = np.concatenate([weighted.T @ response, design.totals(weights * response)])
    if len(penalty) <= MOST_DIRECT:
        among = _pair_totals(design, weights) + np.diag(penalty)
        return np.linalg.solve(np.block([[gram, cross.T], [cross, among]]), wanted)

    # The slopes are eliminated, which leaves a system that a diagonal preconditions well.
    inverse, transposed = np.linalg.inv(gram), indicators.T
    diagonal = cross[:, 0] + penalty
    rest = wanted[width:] - cross @ (inverse @ wanted[:width])

    def product(effects: np.ndarray) -> np.ndarray:
        among = transposed @ (weights * (indicators @ effects)) + penalty * effects
        return among - cross @ (inverse @ (effects @ cross))

    shape = len(penalty), len(penalty)
    effects, _ = cg(
        LinearOperator(shape, product, dtype=float),
        rest,
        x0=np.where(cross[:, 0] > 0, start[width:], 0),
        rtol=1e-7,
        maxiter=MOST_STEPS,
        M=LinearOperator(shape, lambda values: values / diagonal, dtype=float),
    )
    return np.concatenate([inverse @ (wanted[:width] - effects @ cross), effects])


def _pair_totals(design: Design, weights: np.ndarray) -> np.ndarray:
    """The weight that each two slots have in common."""
    size = sum(design.sizes)
    totals = np.zeros(size * size)
    for first in range(len(design.sizes)):
        for second in range(first):
            pairs = design.slots[:, first] * size + design.slots[:, second]
            totals += np.bincount(pairs, weights, size * size)
    half = totals.reshape(size, size)
    return half + half.T + np.diag(design.totals(weights))
