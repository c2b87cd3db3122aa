"""Effects that no column has alone: an item's price in one quarter, or with one vendor."""

from itertools import combinations

import numpy as np
import pandas as pd

from auditkit.model.design import Facet, Factor, combine, learn_factor
from auditkit.model.inputs import Inputs, Schema

PERIODS = (730, 365, 91, 28, 7, 1)
BANDS = (6, 24)
PENALTIES = (0.5, 3.0, 20.0)
LEADING_CODES = 3
MOST_FACETS = 24
MOST_FACTORS = 8
FARTHEST = 8  # spreads
LEAST_GAIN = 0.01
LEAST_EVIDENCE = 3.0  # standard errors


def find_combinations(
    schema: Schema, inputs: Inputs, residuals: np.ndarray, rows: np.ndarray, leading: list[int]
) -> list[tuple[Factor, float]]:
    """Factors, each with its penalty, that lower the leave-one-out error of the residuals.

    `residuals` are in spreads, and `rows` are those to search.
    `leading` lists the codes, the most telling first.
    """
    searched = inputs.take(rows)
    codes = [Facet(at) for at in leading[:MOST_FACETS]]
    bands = _bands(schema, searched)[:MOST_FACETS]
    candidates: list[tuple[Facet, ...]] = [(band,) for band in bands]
    candidates += [(code, band) for code in codes[:LEADING_CODES] for band in bands]
    candidates += [pair for pair in combinations(codes, 2) if pair[0] in codes[:LEADING_CODES]]
    levels = {
        at: pd.factorize(combine(facets, searched))[0] for at, facets in enumerate(candidates)
    }
    left = np.clip(residuals[rows], -FARTHEST, FARTHEST)
    found: list[tuple[Factor, float]] = []
    while levels and len(found) < MOST_FACTORS:
        gains = {at: _gain(groups, left) for at, groups in levels.items()}
        levels = {at: levels[at] for at in levels if gains[at][0] >= LEAST_GAIN}
        if levels:
            best = max(levels, key=lambda at: gains[at][0])
            groups, penalty = levels.pop(best), gains[best][1]
            left = left - (np.bincount(groups, left) / (np.bincount(groups) + penalty))[groups]
            found.append((learn_factor(candidates[best], inputs), penalty))
    return found


def _bands(schema: Schema, inputs: Inputs) -> list[Facet]:
    facets = []
    for at, number in enumerate(schema.numbers):
        if number.is_date:
            span = number.highest - number.lowest
            facets += [Facet(at, days=days) for days in PERIODS if 2 * days <= span]
        elif number.highest > number.lowest and not np.isnan(inputs.numbers[:, at]).all():
            for bands in BANDS:
                cuts = np.nanquantile(inputs.numbers[:, at], np.arange(1, bands) / bands)
                facets.append(Facet(at, edges=np.unique(cuts)))
    return facets


def _gain(groups: np.ndarray, residuals: np.ndarray) -> tuple[float, float]:
    """The share of the squared error that the groups' other rows foretell, at the best penalty."""
    others = np.bincount(groups, residuals)[groups] - residuals
    peers = np.bincount(groups)[groups] - 1
    best = 0.0, 0.0
    for penalty in PENALTIES:
        guess = others / (peers + penalty)
        saved = guess * (2 * residuals - guess)
        if saved.sum() > LEAST_EVIDENCE * np.sqrt(saved @ saved):
            best = max(best, (float(saved.sum() / (residuals @ residuals)), penalty))
    return best
