"""Gradient boosting, kept only if it helps on held-out rows. scikit-learn grows the trees."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from auditkit.model import tuning
from auditkit.model.arrays import spaced_rows
from auditkit.model.trees import LEAF, TreeEnsemble


@dataclass(frozen=True)
class Feature:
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
    least_gain: float,
    keep: bool = True,
) -> tuple[TreeEnsemble | None, np.ndarray]:
    """The trees and every row's held-out prediction, or None and zeros if they do not help.

    `params` are HistGradientBoostingRegressor's. Under a gamma or Poisson loss, a prediction is
    the log of the response. Rows are dealt into folds by their `turns`.
    Without `keep`, only the predictions are made.
    """
    rows, held_out = int(usable.sum()), np.zeros(len(response))
    if rows < tuning.BOOSTING_ROWS:
        return None, held_out
    null_loss = _null_loss(response[usable], params["loss"])
    if null_loss < 1e-12:  # the response is constant
        return None, held_out
    from sklearn.ensemble import HistGradientBoostingRegressor

    if rows > tuning.MOST_SEARCHED:
        drawn = np.flatnonzero(usable)[spaced_rows(rows, tuning.MOST_SEARCHED)]
        usable = np.isin(np.arange(len(usable)), drawn)
    x = np.column_stack([feature.rounded() for feature in features])
    parts = [turns % tuning.BOOSTING_FOLDS == at for at in range(tuning.BOOSTING_FOLDS)]
    # scikit-learn refuses a column that is empty in all the rows that it is given.
    filled = np.all([~np.isnan(x[usable & ~part]).all(axis=0) for part in parts], axis=0)
    columns = [at for at, v in enumerate(x.T) if filled[at] and np.nanmin(v) < np.nanmax(v)]
    if not columns or not all((usable & part).any() for part in parts):
        return None, held_out
    x, threads = x[:, columns], ThreadpoolController()

    def grown(learnt: np.ndarray, rounds: int = 0) -> Any:
        """With no `rounds`, until the other usable rows gain no more."""
        model = HistGradientBoostingRegressor(**params, early_stopping=not rounds, random_state=0)
        slowest = tuning.BOOSTING_SLOWEST * null_loss
        model.set_params(max_iter=rounds or tuning.BOOSTING_ROUNDS, tol=slowest)
        rest = {} if rounds else {"X_val": x[usable & ~learnt], "y_val": response[usable & ~learnt]}
        # One thread a model, and models side by side: the result is the same on any machine.
        with threads.limit(limits=1, user_api="openmp"):
            return model.fit(x[learnt], response[learnt], **rest)

    learning = [usable & ~part for part in parts] + [usable] * keep
    judged = 1 if rows >= tuning.ONE_TRIAL_ROWS else len(parts)
    # scikit-learn swaps the process's warning filters as it fits. Threads that do so at once warn
    # of it, and can leave the user with no filters.
    with (
        warnings.catch_warnings(record=True),
        ThreadPoolExecutor(len(learning) if judged == 1 else 1) as pool,
    ):
        models = list(pool.map(grown, learning[:judged]))
        longest = max(model.n_iter_ for model in models)
        scores = (np.pad(m.validation_score_, (0, longest - m.n_iter_), "edge") for m in models)
        saved = np.mean([score - score[0] for score in scores], axis=0)
        rounds = int(saved.argmax())
        if saved[rounds] <= (least_gain + tuning.BOOSTING_LUCK / rows) * null_loss:
            return None, held_out
        models += pool.map(lambda learnt: grown(learnt, rounds), learning[judged:])
    ensembles = [_exported(model, rounds, features, columns) for model in models]
    for trees, part in zip(ensembles, parts, strict=False):
        held_out[part] = trees.total([feature.values[part] for feature in features])
    return (ensembles[-1] if keep else None), held_out


def _null_loss(response: np.ndarray, loss: str) -> float:
    """The loss of predicting the mean for every row, halved as scikit-learn's losses are."""
    mean = response.mean()
    if loss == "gamma":
        return float(np.log(mean) - np.log(response).mean())
    return float(mean * (1 - np.log(mean)) if loss == "poisson" else response.var() / 2)


def _exported(model: Any, rounds: int, features: list[Feature], columns: list[int]) -> TreeEnsemble:
    """The first trees, whose nodes scikit-learn keeps in the order that `TreeEnsemble` needs.

    It has no public view of them, so a test compares these with its own predictions.
    """
    trees = [tree.nodes for (tree,) in model._predictors[:rounds]]
    nodes, sizes = np.concatenate(trees), np.array([len(tree) for tree in trees])
    on = np.where(nodes["is_leaf"], LEAF, np.take(columns, nodes["feature_idx"]))
    values = nodes["value"].copy()
    values[: sizes[0]] += model._baseline_prediction.item()
    for at in columns:
        values[on == at] = features[at].unrounded(nodes["num_threshold"][on == at])
    return TreeEnsemble(sizes, on, values, nodes["missing_go_to_left"] == 0)
