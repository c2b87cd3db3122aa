"""Gradient boosting, kept only if it helps on held-out rows. LightGBM grows the trees."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditkit.model import tuning
from auditkit.model.trees import LEAF, TreeEnsemble

# One thread a model, and models side by side: the result is then the same on any machine.
REPEATABLE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}


@dataclass(frozen=True)
class Feature:
    """A column for trees, and the grid that it is rounded to while they are grown.

    A held-out figure is a little low where the row left out was high, and trees would learn to
    read that from its last digits.
    """

    values: np.ndarray
    step: float = 0.0  # 0 for no rounding
    origin: float = 0.0
    logged: bool = False  # the grid is then of half units in the log

    def rounded(self) -> np.ndarray:
        if not self.step:
            return self.values
        steps = (self.values - self.origin) / self.step
        return np.round(2 * np.log(steps + 0.01) if self.logged else steps)

    def unrounded(self, limit: float) -> float:
        """The limit that splits the values as this one splits the rounded values."""
        if not self.step:
            return limit
        edge = np.floor(min(limit, 1e200)) + 0.5
        steps = np.exp(min(edge / 2, 400)) - 0.01 if self.logged else edge
        return float(self.origin + self.step * steps)


def boost(
    features: list[Feature],
    response: np.ndarray,
    usable: np.ndarray,
    folds: np.ndarray,
    goal: dict[str, Any],
    least_gain: float,
    keep: bool = True,
) -> tuple[TreeEnsemble | None, np.ndarray]:
    """The trees and every row's held-out prediction, or None and zeros if they do not help.

    Without `keep`, only the predictions are made.
    """
    rows, held_out = int(usable.sum()), np.zeros(len(response))
    if rows < tuning.BOOSTING_ROWS:
        return None, held_out
    import lightgbm

    params = {"boost_from_average": False, **REPEATABLE, **goal}
    x = np.column_stack([feature.rounded() for feature in features])
    folds = folds % (tuning.FOLDS if rows < tuning.MANY_ROWS else 3)
    if rows > tuning.MOST_SEARCHED:
        drawn = np.random.default_rng(0).random(len(usable)) < tuning.MOST_SEARCHED / rows
        usable = usable & drawn
    names = np.unique(folds[usable])
    data = lightgbm.Dataset(x[usable], response[usable], params=params).construct()
    if not any(data.feature_num_bin(at) for at in range(data.num_feature())):
        return None, held_out

    def part(chosen: np.ndarray) -> Any:
        return data.subset(np.flatnonzero(chosen[usable]).tolist()).construct()

    trials = [lightgbm.Booster(params, part(folds != name)) for name in names]
    judges = trials[:1] if rows >= tuning.ONE_TRIAL_ROWS else trials
    for trial, name in zip(judges, names, strict=False):
        trial.add_valid(part(folds == name), "held out")
    rounds = _best_rounds(judges, least_gain + tuning.BOOSTING_LUCK / rows)
    if not rounds:
        return None, held_out
    final = [lightgbm.Booster(params, part(usable))] if keep else []
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda booster: _grow(booster, rounds), final + trials))
    for trial, name in zip(trials, names, strict=True):
        held = folds == name
        held_out[held] = trial.predict(x[held], num_iteration=rounds, raw_score=True)
    return (_exported(final[0], features) if keep else None), held_out


def _best_rounds(trials: list[Any], least_gain: float) -> int:
    def loss() -> float:
        return float(np.mean([trial.eval_valid()[0][2] for trial in trials]))

    losses, patience = [loss()], tuning.BOOSTING_PATIENCE
    while len(losses) <= tuning.BOOSTING_ROUNDS:
        for trial in trials:
            trial.update()
        losses.append(loss())
        saved = losses[-1 - patience] - losses[-1] if len(losses) > patience else np.inf
        if saved < tuning.BOOSTING_SLOWEST * losses[0]:
            break
    best = int(np.argmin(losses))
    return best if losses[best] < (1 - least_gain) * losses[0] else 0


def _grow(booster: Any, rounds: int) -> None:
    booster.reset_parameter({"verbosity": -1})  # LightGBM keeps this setting for each thread
    for _ in range(rounds - booster.current_iteration()):
        booster.update()


def _exported(booster: Any, features: list[Feature]) -> TreeEnsemble:
    def nodes(node: dict[str, Any]) -> Iterator[tuple[int, float, bool]]:
        if "leaf_value" in node:
            yield LEAF, node["leaf_value"], False
            return
        column, limit = node["split_feature"], node["threshold"]
        # Where LightGBM saw no empty cell, it reads one as 0.
        empty_right = not node["default_left"] if node["missing_type"] == "NaN" else limit < 0
        yield column, features[column].unrounded(limit), empty_right
        yield from nodes(node["left_child"])
        yield from nodes(node["right_child"])

    trees = [list(nodes(tree["tree_structure"])) for tree in booster.dump_model()["tree_info"]]
    columns, values, empty_right = zip(*(node for tree in trees for node in tree), strict=True)
    sizes = np.array([len(tree) for tree in trees])
    return TreeEnsemble(sizes, np.array(columns), np.array(values, float), np.array(empty_right))
