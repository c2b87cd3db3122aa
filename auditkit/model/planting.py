"""Errors planted in held-out rows, by which a part of the model must earn its place."""

import numpy as np

from auditkit.model.assess import Bench

MOST_PLANTED = 10_000
ERROR_RATE = 0.02


def misstated(amounts: np.ndarray, seed: int) -> np.ndarray:
    """Each amount wrong by anything from a tenth to tenfold, either way."""
    rng = np.random.default_rng(seed)
    sizes = np.geomspace(np.log(1.1), np.log(10), len(amounts))
    return amounts * np.exp(rng.choice([-1, 1], len(amounts)) * rng.permutation(sizes))


def precision(bench: Bench, amounts: np.ndarray, wrong: np.ndarray) -> float:
    """Average precision, if a small share of the rows had their `wrong` amounts."""
    unit = bench.ruler.unit
    wrong = np.round(wrong / unit) * unit
    honest = np.sort(bench.assess(amounts).score)
    planted = np.sort(bench.assess(wrong).score[np.abs(wrong - amounts) > unit / 2])
    if not planted.size:
        return 0.0
    found = ERROR_RATE * (1 - np.searchsorted(planted, planted) / len(planted))
    false = (1 - ERROR_RATE) * (1 - np.searchsorted(honest, planted) / len(honest))
    return float(np.mean(found / (found + false)))
