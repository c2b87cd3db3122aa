"""Whether a fit has left a trend over time in its residuals."""

import numpy as np
import pandas as pd

CLEAR_TREND = 4  # standard errors
LIMIT = 3  # usual spreads, so that a few wrong rows cannot make a trend


def has_trend(dates: pd.Series, held_out: pd.DataFrame) -> bool:
    """`held_out` has the measures of the rows that were learnt from, indexed as `dates`."""
    residual = (held_out["peer_residual"] / held_out["peer_spread"]).clip(-LIMIT, LIMIT)
    days = (dates - dates.min()) / pd.Timedelta(days=1)
    both = pd.concat([days, residual], axis=1).dropna()
    if both.nunique().min() < 2:
        return False
    explained = np.corrcoef(both.to_numpy(dtype=float).T)[0, 1] ** 2
    return bool(explained * (len(both) - 2) > CLEAR_TREND**2 * (1 - explained))
