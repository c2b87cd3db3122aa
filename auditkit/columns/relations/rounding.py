"""How large a column's values are, and how finely they are rounded."""

import numpy as np

FINEST = 1e-6


def resolution(values: np.ndarray) -> float:
    """The largest power of ten that divides nearly all of the values, or 0 if they are unrounded.

    It is 0.01 for prices in cents, and 100 for salaries in round hundreds.
    """
    present = values[np.isfinite(values) & (values != 0)]
    present = present[:: len(present) // 2000 + 1]
    if not len(present):
        return 1.0
    found = 0.0
    for places in range(6, -10, -1):
        finer = np.abs(present - present.round(places)) > 1e-9 + 1e-13 * np.abs(present)
        if finer.sum() > 0.02 * len(present):
            break
        found = 10.0**-places
    return found


def typical_size(values: np.ndarray) -> float:
    """The median size of the values, zeros apart."""
    sizes = np.abs(values[np.abs(values) > 0])
    return float(np.median(sizes)) if len(sizes) else 0.0
