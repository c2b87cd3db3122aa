"""How far each party lies from the others, allowing for honest differences between them.

A party's level is the mean of its rows' residuals, each in units of its usual spread. It varies by
chance, less so with more rows, and because honest parties do not all charge alike. That second
variance is read from quantiles of the parties' levels, which a few odd parties cannot move.
"""

import numpy as np
import pandas as pd
from scipy import special

from auditkit.detect.groups.party_sums import NEAR_LIMIT

FEWEST_ROWS = 3  # with fewer, one wild row is the whole party
SOLID_ROWS = 10  # parties with so many rows show how honest parties differ
FEWEST_BEYOND = 8  # a quantile is used only with so many parties beyond it
QUANTILES = (0.5, 0.75, 0.9)  # real parties have heavy tails, which the median alone would miss
POOLED_ROWS = 20  # the weight of the pooled variance beside a party's own
LEAST_BETWEEN = 0.05  # honest parties are taken to differ by at least this many row spreads
ABOVE_WEIGHT = 0.8  # the share of false alarms spent on parties above, the commoner risk
QUANTILE_EFFICIENCY = 0.6  # the degrees of freedom that each party adds


def weigh(sums: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each party's signed distance from the others, in standard errors, and its p-value."""
    distance, p_value = np.zeros(len(sums)), np.ones(len(sums))
    enough = (sums["rows"] >= FEWEST_ROWS).to_numpy()
    if enough.sum() < 2:
        return distance, p_value
    rows = sums["rows"].to_numpy(dtype=float)[enough]
    level, chance = _levels(sums[enough])
    solid = rows >= min(SOLID_ROWS, np.median(rows))
    level = level - np.median(level[solid])
    between = _between(level[solid], chance[solid])
    distance[enough] = level / np.sqrt(chance + between**2)
    freedom = np.minimum(rows - 1 + POOLED_ROWS, max(QUANTILE_EFFICIENCY * solid.sum(), 1))
    side = np.where(level > 0, ABOVE_WEIGHT, 1 - ABOVE_WEIGHT)
    p_value[enough] = np.minimum(special.stdtr(freedom, -np.abs(distance[enough])) / side, 1)
    return distance, p_value


def _levels(sums: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each party's level, and the variance that it has by chance."""
    rows = sums["rows"].to_numpy(dtype=float)
    past_limit = np.abs(sums["near"] / rows) > 0.7 * NEAR_LIMIT
    total = np.where(past_limit, sums["far"], sums["near"])
    squares = np.where(past_limit, sums["far_squares"], sums["near_squares"])
    scatter = np.maximum(squares - total**2 / rows, 0)
    pooled = (sums["near_squares"] - sums["near"] ** 2 / rows).sum() / (rows - 1).sum()
    own = (scatter + POOLED_ROWS * pooled) / (rows - 1 + POOLED_ROWS)
    # Rows that repeat one amount look steady, but they are one piece of evidence, not many.
    return total / rows, np.maximum(own, max(pooled, 0)) / rows


def _between(level: np.ndarray, chance: np.ndarray) -> float:
    """The spread between honest parties: the least that leaves no quantile wider than chance."""
    needed = [LEAST_BETWEEN**2]
    for share in QUANTILES:
        if share == QUANTILES[0] or (1 - share) * len(level) >= FEWEST_BEYOND:
            usual = special.ndtri((1 + share) / 2)
            needed.append(float(np.quantile((level / usual) ** 2 - chance, share)))
    return float(np.sqrt(max(needed)))
