"""Least trimmed squares: a line that a cluster of wrong rows cannot pull towards itself."""

import numpy as np

MOST_ROWS = 600
STARTS = 400
FINALISTS = 10
STEPS = 12
NEAR_TIE = 1.6
MAD_TO_SIGMA = 1.4826
NO_WEIGHT_AT = 4.0  # spreads from the line


def resistant_slopes(
    lines: np.ndarray, response: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """An MM estimate and its scale: the trimmed fit, with all rows near it taken back in."""
    chosen = rng.permutation(len(lines))[:MOST_ROWS]
    lines, response = lines[chosen], response[chosen]
    slopes, (rows, width) = _trimmed_slopes(lines, response, rng), lines.shape
    # The trimmed fit has picked the closest rows, so with few rows its scale is far too small.
    few = 1 + 1.5 * (width + 2) / max(rows - width, 1)
    sigma = MAD_TO_SIGMA * few * float(np.median(np.abs(response - lines @ slopes))) + 1e-300
    for _ in range(STEPS):
        far = np.minimum(np.abs(response - lines @ slopes), NO_WEIGHT_AT * sigma)
        root = 1 - (far / (NO_WEIGHT_AT * sigma)) ** 2
        slopes = np.linalg.lstsq(lines * root[:, None], response * root)[0]
    return slopes, sigma


def _trimmed_slopes(
    lines: np.ndarray, response: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Fit the closest half of the rows, from many small random starts.

    A line through a far cluster can fit as well as the true one, so the line that starts from
    the most ordinary rows wins any near tie.
    """
    rows, width = lines.shape
    kept = min((rows + width + 1) // 2, rows)
    starts = max(20, min(STARTS, 40_000 // rows, 40_000 // width**2))
    squares = (lines[:, :, None] * lines[:, None, :]).reshape(rows, -1)
    offsets = np.abs(lines - np.median(lines, axis=0))
    remoteness = (offsets / (np.median(offsets, axis=0) + 1e-3)).max(axis=1)
    inside = np.vstack(
        [
            _least(remoteness[None], max(kept, int(0.75 * rows))),
            _least(rng.random((starts, rows)), min(width, rows)),
        ]
    )
    for step in range(STEPS):
        grams = (inside @ squares).reshape(-1, width, width) + 1e-9 * np.eye(width)
        slopes = np.linalg.solve(grams, ((inside * response) @ lines)[:, :, None])[:, :, 0]
        errors = (response - slopes @ lines.T) ** 2
        inside = _least(errors, kept)
        totals = (errors * inside).sum(axis=1)
        if step == 2:
            inside = inside[[0, *np.argsort(totals, kind="stable")[:FINALISTS]]]
    return slopes[0 if totals[0] <= NEAR_TIE * totals.min() else totals.argmin()]


def _least(values: np.ndarray, how_many: int) -> np.ndarray:
    """1 for the least values of each row, else 0."""
    return (values <= np.partition(values, how_many - 1)[:, how_many - 1, None]).astype(float)
