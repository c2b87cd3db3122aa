"""How large a column's values are, and how finely they are written."""

import numpy as np

UNROUNDED = 7


def decimals(values: np.ndarray) -> int:
    """The decimal places that nearly all of the values need, or UNROUNDED."""
    present = values[np.isfinite(values) & (values != 0)]
    present = present[:: len(present) // 2000 + 1]
    for places in range(UNROUNDED):
        finer = np.abs(present - present.round(places)) > 1e-9 + 1e-13 * np.abs(present)
        if finer.sum() <= 0.02 * len(present):
            return places
    return UNROUNDED


def typical_size(values: np.ndarray) -> float:
    """The median size of the values, zeros apart."""
    sizes = np.abs(values[np.abs(values) > 0])
    return float(np.median(sizes)) if len(sizes) else 0.0
