"""The scale model, which gives each row its own spread: trees fitted to absolute residuals."""

from dataclasses import dataclass, replace

import numpy as np

from auditkit.model import tuning
from auditkit.model.arrays import spaced_among
from auditkit.model.boosting import Feature, boost
from auditkit.model.calibration import outlier_cutoff
from auditkit.model.prediction import Prediction
from auditkit.model.sensitivity import average_precision, misstated
from auditkit.model.trees import TreeEnsemble

MEAN_TO_SIGMA = 1.2533


@dataclass(frozen=True)
class ScaleModel:
    """A factor on the linear model's spread, which tells a fixed price from a haggled one."""

    overall: float
    trees: TreeEnsemble | None = None  # of the factor's log
    contrast: float = 1.0  # how far the trees are followed

    def predict(self, features: list[Feature]) -> np.ndarray | float:
        logs = self.trees.total([feature.values for feature in features]) if self.trees else 0.0
        return self.overall * np.exp(self.contrast * logs)


def fit_scale(
    held_out: Prediction,
    amounts: np.ndarray,
    features: list[Feature],
    usable: np.ndarray,
    turns: np.ndarray,
    rough: bool,
) -> tuple[ScaleModel, np.ndarray]:
    """The model, and each row's held-out factor. With no features, one factor serves all."""
    residuals, trees, logs = held_out.residuals(amounts), None, np.zeros(len(amounts))
    if features:
        learnt = usable | (residuals.expected != 0)  # outliers too: they may have a pattern
        sizes = (
            residuals.score if rough else _without_strays(residuals.score, features, learnt, turns)
        )
        sizes = np.minimum(sizes, np.quantile(sizes[learnt], 0.9995, method="lower"))
        shares = sizes / max(sizes[learnt].mean(), 1e-6) + tuning.SCALE_FLOOR
        trees, logs = boost(
            features, shares, learnt, turns, tuning.ROUGH_TREES if rough else tuning.SCALE_TREES
        )
    rows = spaced_among(usable, tuning.MOST_PLANTED)
    sample, wrong = held_out[rows], misstated(amounts[rows])

    def scaled(contrast: float) -> tuple[ScaleModel, np.ndarray]:
        scores = (residuals.score * np.exp(-contrast * logs))[usable]
        scores = scores[scores <= outlier_cutoff(scores, tuning.HEAVIEST_FITTED)]
        typical = np.minimum(scores, np.quantile(scores, 0.97)).mean()
        overall = max(MEAN_TO_SIGMA * float(typical), 1e-6)
        return ScaleModel(overall, trees, contrast), overall * np.exp(contrast * logs)

    def merit(candidate: tuple[ScaleModel, np.ndarray]) -> float:
        model, factors = candidate
        rescaled = replace(sample, spread=sample.spread * factors[rows])
        found = average_precision(rescaled, amounts[rows], wrong)
        return found - tuning.CONTRAST_GAIN * (model.contrast != 1)

    return (
        max(map(scaled, tuning.SCALE_CONTRASTS), key=merit) if trees and not rough else scaled(1.0)
    )


def _without_strays(
    scores: np.ndarray, features: list[Feature], usable: np.ndarray, turns: np.ndarray
) -> np.ndarray:
    """Discount large residuals as far as they are spread evenly over the ledger.

    Honest ones gather in some kinds of row, whose spread they should widen. Errors among the
    normal rows fall anywhere, so their rate is that of large residuals in the calmest rows.
    """
    if not tuning.uses("stray discount"):
        return scores
    large = scores > max(tuning.LARGE_RESIDUAL, 4 * np.median(scores[usable]))
    if large[usable].sum() < tuning.FEWEST_LARGE:
        gross = large & (scores > tuning.GROSS_RESIDUAL * np.quantile(scores[usable], 0.7))
        return np.where(gross, tuning.LARGE_RESIDUAL, scores)
    share = large[usable].mean()
    rates = large / share + 1e-3
    _, logs = boost(features, rates, usable, turns, tuning.STRAY_TREES)
    calm = usable & (logs <= np.quantile(logs[usable], tuning.CALM_SHARE))
    stray = np.minimum(large[calm].mean() / (share * np.exp(logs)), 1)
    return np.where(large, scores * (1 - stray) + stray, scores)
