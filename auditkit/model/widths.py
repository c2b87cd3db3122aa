"""A spread for each row: a model of the held-out absolute residuals."""

from dataclasses import dataclass, replace

import numpy as np

from auditkit.model.arrays import some_rows
from auditkit.model.assess import Bench
from auditkit.model.boosting import Trees, boost
from auditkit.model.planting import MOST_PLANTED, misstated, precision

MEAN_TO_SIGMA = 1.2533
LEAST_SHARE = 0.1  # added to every residual, so that no spread collapses
CONTRASTS = (1.0, 0.6, 1.4)
LEAST_GAIN = 0.01
LARGE = 3.0  # spreads
GROSS = 6.0  # times an ordinary residual
FEWEST_LARGE = 20
CALM_SHARE = 0.3
GOAL = {
    "objective": "tweedie",
    "metric": "gamma_deviance",
    "num_leaves": 15,
    "min_data_in_leaf": 20,
    "lambda_l2": 10,
}
CHANCE_GOAL = GOAL | {
    "objective": "poisson",
    "metric": "poisson",
    "learning_rate": 0.3,
    "num_leaves": 8,
    "poisson_max_delta_step": 0.3,
    "min_data_in_leaf": 40,
}


@dataclass(frozen=True)
class Widths:
    """A factor on the linear model's spread."""

    overall: float
    trees: Trees | None = None  # of its log
    contrast: float = 1.0  # how far the trees are followed

    def factor(self, logs: np.ndarray) -> np.ndarray:
        return self.overall * np.exp(self.contrast * logs)


def fit_widths(
    bench: Bench,
    amounts: np.ndarray,
    features: np.ndarray | None,
    usable: np.ndarray,
    folds: np.ndarray,
    seed: int,
) -> tuple[Widths, np.ndarray]:
    """The widths, and each row's held-out factor. With no features, one factor serves all."""
    assessed, trees, logs = bench.assess(amounts), None, np.zeros(len(amounts))
    far, learnt = assessed.score, usable
    if features is not None:
        learnt = usable | (assessed.expected != 0)  # odd rows too: they may have a pattern
        far = _without_strays(far, features, learnt, folds)
    far = np.minimum(far, np.quantile(far[learnt], 0.9995, method="lower"))
    if features is not None:
        shares = far / max(far[learnt].mean(), 1e-6) + LEAST_SHARE
        trees, logs = boost(features, shares, learnt, folds, GOAL, LEAST_GAIN)
    rows = np.flatnonzero(usable)[some_rows(int(usable.sum()), MOST_PLANTED, seed)]
    sample, wrong = bench.take(rows), misstated(amounts[rows], seed)

    def scaled(contrast: float) -> Widths:
        scores = (assessed.score * np.exp(-contrast * logs))[usable]
        typical = np.minimum(scores, np.quantile(scores, 0.97)).mean()
        return Widths(max(MEAN_TO_SIGMA * float(typical), 1e-6), trees, contrast)

    def merit(widths: Widths) -> float:
        outlook = replace(sample.outlook, spread=sample.outlook.spread * widths.factor(logs[rows]))
        found = precision(replace(sample, outlook=outlook), amounts[rows], wrong)
        return found - LEAST_GAIN * (widths.contrast != 1)

    best = max(map(scaled, CONTRASTS), key=merit) if trees else scaled(1.0)
    return best, best.factor(logs)


def _without_strays(
    far: np.ndarray, features: np.ndarray, usable: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Discount large residuals as far as they are spread evenly over the ledger.

    Honest ones gather in some kinds of row, whose spread they should widen. Errors among the
    normal rows fall anywhere, so their rate is that of large residuals in the calmest rows.
    """
    large = far > max(LARGE, 4 * np.median(far[usable]))
    if large[usable].sum() < FEWEST_LARGE:
        return np.where(large & (far > GROSS * np.quantile(far[usable], 0.7)), LARGE, far)
    share = large[usable].mean()
    rates = large / share + 1e-3
    _, logs = boost(features, rates, usable, folds, CHANCE_GOAL, LEAST_GAIN, keep=False)
    calm = usable & (logs <= np.quantile(logs[usable], CALM_SHARE))
    stray = np.minimum(large[calm].mean() / (share * np.exp(logs)), 1)
    return np.where(large, far * (1 - stray) + stray, far)
