"""Boosted trees that are kept only if they help on rows they have not seen."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import lightgbm
import numpy as np

MOST_ROUNDS = 200
PATIENCE = 8
MOST_FOLDS = 5
ONE_TRIAL_FROM = 4000  # rows from which one fold is enough to choose the number of trees
MANY_ROWS = 10_000
MOST_ROWS = 50_000
LEAST_ROWS = 60
LUCK = 6  # over the rows: the share of the loss that trees can save by chance
SLOWEST = 0.002  # the share of the loss that PATIENCE rounds must save


@dataclass(frozen=True)
class Trees:
    text: str  # LightGBM's model format

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.predict(features, raw_score=True))


def boost(
    features: np.ndarray,
    response: np.ndarray,
    usable: np.ndarray,
    folds: np.ndarray,
    goal: dict[str, Any],
    least_gain: float,
    keep: bool = True,
) -> tuple[Trees | None, np.ndarray]:
    """The trees and every row's held-out prediction, or None and zeros if they do not help.

    Without `keep`, only the predictions are made.
    """
    rows, held_out = int(usable.sum()), np.zeros(len(response))
    if rows < LEAST_ROWS:
        return None, held_out
    # One thread a model, and models side by side: the result is then the same on any machine.
    params = {
        "learning_rate": 0.15,
        "max_bin": 127,
        "feature_fraction": 0.7,
        "boost_from_average": False,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
        **goal,
    }
    folds = folds % (MOST_FOLDS if rows < MANY_ROWS else 3)
    if rows > MOST_ROWS:
        usable = usable & (np.random.default_rng(0).random(len(usable)) < MOST_ROWS / rows)
    names = np.unique(folds[usable])
    data = lightgbm.Dataset(features[usable], response[usable], params=params).construct()
    if not any(data.feature_num_bin(at) for at in range(data.num_feature())):
        return None, held_out

    def part(chosen: np.ndarray) -> lightgbm.Dataset:
        return data.subset(np.flatnonzero(chosen[usable]).tolist()).construct()

    trials = [lightgbm.Booster(params, part(folds != name)) for name in names]
    judges = trials[:1] if rows >= ONE_TRIAL_FROM else trials
    for trial, name in zip(judges, names, strict=False):
        trial.add_valid(part(folds == name), "held out")
    rounds = _best_rounds(judges, least_gain + LUCK / rows)
    if not rounds:
        return None, held_out
    final = [lightgbm.Booster(params, part(usable))] if keep else []
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda booster: _grow(booster, rounds), final + trials))
    for trial, name in zip(trials, names, strict=True):
        held = features[folds == name]
        held_out[folds == name] = trial.predict(held, num_iteration=rounds, raw_score=True)
    return (Trees(final[0].model_to_string()) if keep else None), held_out


def _best_rounds(trials: list[lightgbm.Booster], least_gain: float) -> int:
    def loss() -> float:
        return float(np.mean([trial.eval_valid()[0][2] for trial in trials]))

    losses = [loss()]
    while len(losses) <= MOST_ROUNDS:
        for trial in trials:
            trial.update()
        losses.append(loss())
        if len(losses) > PATIENCE and losses[-1 - PATIENCE] - losses[-1] < SLOWEST * losses[0]:
            break
    best = int(np.argmin(losses))
    return best if losses[best] < (1 - least_gain) * losses[0] else 0


def _grow(booster: lightgbm.Booster, rounds: int) -> None:
    booster.reset_parameter({"verbosity": -1})  # LightGBM keeps this setting for each thread
    for _ in range(rounds - booster.current_iteration()):
        booster.update()
