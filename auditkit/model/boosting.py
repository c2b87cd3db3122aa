"""Gradient boosting, kept only if it helps on held-out rows. scikit-learn grows the trees.

Each fold's trees learn from the other folds, and the model is their mean. The worker process runs
`_grow`, so this module does not import pandas.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from auditkit import worker
from auditkit.model import tuning
from auditkit.model.arrays import spaced_among, spaced_rows
from auditkit.model.trees import LEAF, TreeEnsemble


class Feature(NamedTuple):
    """A column for trees, and the grid that it is rounded to while they are grown.

    A held-out figure is a little low where the row left out was high, and trees would learn to
    read that from its last digits.
    """

    values: np.ndarray
    step: float = 0.0  # 0 for no rounding
    logged: bool = False  # the grid is then of half units in the log

    def rounded(self) -> np.ndarray:
        if not self.step:
            return self.values
        steps = self.values / self.step
        return np.round(2 * np.log(steps + 0.01) if self.logged else steps)

    def unrounded(self, limits: np.ndarray) -> np.ndarray:
        """The limits that split the values as these split the rounded values."""
        if not self.step:
            return limits
        edges = np.floor(limits) + 0.5
        return self.step * (np.exp(edges / 2) - 0.01 if self.logged else edges)


def boost(
    features: list[Feature],
    response: np.ndarray,
    usable: np.ndarray,
    turns: np.ndarray,
    params: dict[str, Any],
    least_gain: float = tuning.BOOSTING_GAIN,
) -> tuple[TreeEnsemble | None, np.ndarray]:
    """The trees and every row's held-out prediction, or None and zeros if they do not help.

    `params` are HistGradientBoostingRegressor's, with `tol` as a share of the held-out loss, like
    `least_gain`. Under a gamma or Poisson loss, a prediction is the log of the response. Rows are
    dealt into folds by their `turns`.
    """
    held_out, folds = np.zeros(len(response)), turns % tuning.BOOSTING_FOLDS
    rows = spaced_among(usable, tuning.MOST_BOOSTED)
    if len(rows) < tuning.BOOSTING_ROWS or not np.ptp(response[rows]) > 1e-6:
        return None, held_out
    x = np.array([one._replace(values=one.values[rows]).rounded() for one in features])
    # scikit-learn refuses a column that is empty in all the rows that it is given.
    filled = [~np.isnan(x[:, folds[rows] == at]).all(axis=1) for at in range(folds.max() + 1)]
    columns = np.flatnonzero(np.all(filled, axis=0) & (np.fmin.reduce(x, 1) < np.fmax.reduce(x, 1)))
    some = spaced_rows(len(rows), tuning.SELECTION_ROWS)
    if not _shows_a_pattern(x[columns][:, some], response[rows[some]]):
        return None, held_out
    least_gain += tuning.BOOSTING_LUCK / len(rows)
    grown = worker.submit(_grow, x[columns].T, response[rows], folds[rows], params, least_gain)
    ensembles = [_unrounded(trees, features, columns) for trees in grown.result()]
    for fold, trees in enumerate(ensembles):
        held = np.flatnonzero(folds == fold)
        held_out[held] = trees.total([feature.values[held] for feature in features])
    return (TreeEnsemble.mean_of(ensembles) if ensembles else None), held_out


def _shows_a_pattern(columns: np.ndarray, response: np.ndarray) -> bool:
    """Whether the response or its scatter differs between some column's bands, beyond chance.

    This analysis of variance takes far less time than trees do to find nothing.
    """
    sides = [one - one.mean() for one in (response, np.abs(response - np.median(response)))]
    sides = [one / (one.std() or 1) for one in sides]
    cuts = np.arange(1, tuning.PATTERN_BANDS) * len(response) // tuning.PATTERN_BANDS
    for values in columns:
        edges = np.unique(np.sort(values)[cuts])
        bands = edges.searchsorted(values) + (values >= edges[0])  # the lowest edge may be common
        sizes = np.bincount(bands) + tuning.PATTERN_BANDS  # so that a few rows show no pattern
        between = max((np.bincount(bands, one) ** 2 / sizes).sum() for one in sides)
        if between > len(edges) + tuning.PATTERN_EVIDENCE * np.sqrt(2 * len(edges)):
            return True
    return False


def _grow(
    x: np.ndarray, y: np.ndarray, folds: np.ndarray, params: dict[str, Any], least_gain: float
) -> list[TreeEnsemble]:
    """Each fold's trees, as many as help the held-out rows; or none if they help too little."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    null_loss, parts = _null_loss(y, params["loss"]), [folds == at for at in np.unique(folds)]

    def grown(held: np.ndarray, rounds: int = 0) -> Any:
        """With no `rounds`, until the held rows gain no more."""
        model = HistGradientBoostingRegressor(**params, early_stopping=not rounds, random_state=0)
        if rounds:
            return model.set_params(max_iter=rounds).fit(x[~held], y[~held])
        model.set_params(tol=params["tol"] * null_loss)
        return model.fit(x[~held], y[~held], X_val=x[held], y_val=y[held])

    with threadpool_limits(1, "openmp"):  # so that the result is the same on any machine
        models = [grown(held) for held in (parts if len(y) < tuning.ONE_TRIAL_ROWS else parts[:1])]
        longest = max(model.n_iter_ for model in models)
        scores = (np.pad(m.validation_score_, (0, longest - m.n_iter_), "edge") for m in models)
        saved = np.mean([score - score[0] for score in scores], axis=0)
        rounds = int(saved.argmax())
        if saved[rounds] <= least_gain * null_loss:
            return []
        models += [grown(held, rounds) for held in parts[len(models) :]]
    return [_exported(model, rounds) for model in models]


def _null_loss(response: np.ndarray, loss: str) -> float:
    """The loss of predicting the mean for every row, halved as scikit-learn's losses are."""
    mean = response.mean()
    if loss == "gamma":
        return float(np.log(mean) - np.log(response).mean())
    return float(mean * (1 - np.log(mean)) if loss == "poisson" else response.var() / 2)


def _exported(model: Any, rounds: int) -> TreeEnsemble:
    """The first trees, whose nodes scikit-learn keeps in the order that `TreeEnsemble` needs.

    It has no public view of them, so a test compares these with its own predictions.
    """
    trees = [tree.nodes for (tree,) in model._predictors[:rounds]]
    is_leaf, column, limit, value, empty_left = (
        np.concatenate([tree[name] for tree in trees])
        for name in ("is_leaf", "feature_idx", "num_threshold", "value", "missing_go_to_left")
    )
    sizes = np.array([len(tree) for tree in trees])
    value[: sizes[0]] += model._baseline_prediction.item()
    nodes = np.where(is_leaf, LEAF, column), np.where(is_leaf, value, limit), empty_left == 0
    return TreeEnsemble(sizes, *nodes)


def _unrounded(trees: TreeEnsemble, features: list[Feature], columns: np.ndarray) -> TreeEnsemble:
    """Trees of all the features, from those grown on the rounded values of some."""
    on, values = np.append(columns, LEAF)[trees.columns], trees.values.copy()
    for at in columns:
        values[on == at] = features[at].unrounded(values[on == at])
    return replace(trees, columns=on, values=values)
