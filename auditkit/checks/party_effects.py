"""How far each party lies from the others, allowing for honest differences between them.

A party's level is the mean of its rows' residuals, each in units of its usual spread. It varies by
chance, less so with more rows, and because honest parties do not all charge alike. That second
variance is read from quantiles of the parties' levels, which a few odd parties cannot move.

Errors in both directions leave the level alone, so the count of distant rows is weighed as well.
So is the level of the tested rows alone, as honest normal rows would dilute a recent overcharge.
"""

import numpy as np
import pandas as pd
from scipy import special

# A row counts for at most this many of its usual spreads, so a wild one cannot carry a party.
NEAR_LIMIT = 3.0
FAR_LIMIT = 30.0  # for a party whose rows are nearly all past the near limit
FEWEST_ROWS = 3  # with fewer, one wild row is the whole party
SOLID_ROWS = 10  # parties with so many rows show how honest parties differ
FEWEST_BEYOND = 8  # a quantile is used only with so many parties beyond it
QUANTILES = (0.5, 0.75, 0.9)  # real parties have heavy tails, which the median alone would miss
POOLED_ROWS = 20  # the weight of the pooled variance beside a party's own
LEAST_BETWEEN = 0.05  # honest parties are taken to differ by at least this many row spreads
# How the false alarms are shared out. A level above the expectation is the commonest risk.
ABOVE, BELOW, SCATTERED = 0.75, 0.15, 0.1
TESTED_ALONE = 0.3  # of ABOVE, where some rows are normal and others tested
LEAST_RATE_VARIANCE = 0.5  # and in their rates of distant rows, relative to the mean
QUANTILE_EFFICIENCY = 0.6  # the degrees of freedom that each party adds


def residual_terms(standardised: np.ndarray, scored: np.ndarray, tested: np.ndarray) -> dict:
    """Each row's share of the sums that `weigh` needs. An unscored row's residual is zero."""
    near, far = standardised.clip(-NEAR_LIMIT, NEAR_LIMIT), standardised.clip(-FAR_LIMIT, FAR_LIMIT)
    return {
        "rows": scored,
        "distant": np.abs(standardised) > NEAR_LIMIT,
        "near": near,
        "near_squares": near**2,
        "far": far,
        "far_squares": far**2,
        "tested_rows": scored & tested,
        "tested_near": near * tested,
        "tested_near_squares": near**2 * tested,
    }


def weigh(sums: pd.DataFrame) -> pd.DataFrame:
    """By party: `p_value`, signed `distance`, and its `ground`: level, scattered or tested."""
    chances = pd.DataFrame(1.0, index=sums.index, columns=["level", "scattered", "tested"])
    distance, above = pd.Series(0.0, index=sums.index), ABOVE
    tested, solid = _comparable(_tested_alone(sums))
    if len(tested) >= 2 and sums["tested_rows"].sum() < sums["rows"].sum():
        signed, chance = _by_level(tested, solid)
        chances.loc[tested.index, "tested"] = np.where(signed > 0, chance / ABOVE / TESTED_ALONE, 1)
        above *= 1 - TESTED_ALONE
    sums, solid = _comparable(sums)
    if len(sums) >= 2:
        signed, chance = _by_level(sums, solid)
        distance.loc[sums.index] = signed
        chances.loc[sums.index, "level"] = chance / np.where(signed > 0, above, BELOW)
        chances.loc[sums.index, "scattered"] = _by_count(sums, solid) / SCATTERED
    p_value, ground = (
        chances.min(axis=1).clip(upper=1),
        chances.columns[chances.to_numpy().argmin(1)],
    )
    return pd.DataFrame({"p_value": p_value, "distance": distance, "ground": ground})


def _comparable(sums: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The parties with enough rows, and which of them show how honest parties differ."""
    sums = sums[sums["rows"] >= FEWEST_ROWS]
    return sums, (sums["rows"] >= min(SOLID_ROWS, sums["rows"].median())).to_numpy()


def _tested_alone(sums: pd.DataFrame) -> pd.DataFrame:
    near, squares = sums["tested_near"], sums["tested_near_squares"]
    return sums.assign(
        rows=sums["tested_rows"], near=near, near_squares=squares, far=near, far_squares=squares
    )


def _by_level(sums: pd.DataFrame, solid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each party's signed distance from the others in standard errors, and its one-sided chance."""
    level, chance = _levels(sums)
    level = level - np.median(level[solid])
    distance = level / np.sqrt(chance + spread_between(level[solid], chance[solid]) ** 2)
    among_parties = max(QUANTILE_EFFICIENCY * solid.sum(), 1)
    freedom = np.minimum(sums["rows"].to_numpy() - 1 + POOLED_ROWS, among_parties)
    return distance, special.stdtr(freedom, -np.abs(distance))


def _by_count(sums: pd.DataFrame, solid: np.ndarray) -> np.ndarray:
    """The chance of so many distant rows, less one, where parties' rates follow a gamma law."""
    rows, distant = sums["rows"].to_numpy(dtype=float), sums["distant"].to_numpy(dtype=float)
    due = rows * max(distant.sum() / rows.sum(), 2 * special.ndtr(-NEAR_LIMIT))
    beyond_chance = np.sort((((distant - due) ** 2 - due) / due**2)[solid])
    variance = beyond_chance[:-1].sum() / len(beyond_chance)  # without the oddest party
    shape = 1 / max(variance, LEAST_RATE_VARIANCE)
    chance = special.betainc(np.maximum(distant - 1, 1), shape, due / (shape + due))
    return np.where(distant > 1, chance, 1.0)


def _levels(sums: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each party's level, and the variance that it has by chance."""
    rows = sums["rows"].to_numpy(dtype=float)
    past_limit = (np.abs(sums["near"] / rows) > 0.7 * NEAR_LIMIT) & (rows >= SOLID_ROWS / 2)
    total = np.where(past_limit, sums["far"], sums["near"])
    squares = np.where(past_limit, sums["far_squares"], sums["near_squares"])
    scatter = np.maximum(squares - total**2 / rows, 0)
    pooled = (sums["near_squares"] - sums["near"] ** 2 / rows).sum() / (rows - 1).sum()
    own = (scatter + POOLED_ROWS * pooled) / (rows - 1 + POOLED_ROWS)
    # Rows that repeat one amount look steady, but they are one piece of evidence, not many.
    return total / rows, np.maximum(own, max(pooled, 0)) / rows


def spread_between(level: np.ndarray, chance: np.ndarray, least: float = LEAST_BETWEEN) -> float:
    """The spread between honest parties: the least that leaves no quantile wider than chance."""
    needed = [least**2]
    for share in QUANTILES:
        if share == QUANTILES[0] or (1 - share) * len(level) >= FEWEST_BEYOND:
            usual = special.ndtri((1 + share) / 2)
            needed.append(float(np.quantile((level / usual) ** 2 - chance, share)))
    return float(np.sqrt(max(needed)))
