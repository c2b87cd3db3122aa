"""A model tree: rows are split into groups, and each group has its own regression."""

from dataclasses import dataclass

import numpy as np

from auditkit.model import arrays
from auditkit.model.learners.line import WILD, StraightLine, fit_line, tamed

MOST_ROWS = 40_000
MOST_DEPTH = 6
FEWEST_LEAF_ROWS = 10
SEARCH_ROWS = 2_000
SEARCH_SLOPES = 10
CUTS = 15
RIDGE = 1.0  # holds a group's slopes near its parent's where its own rows say little


@dataclass(frozen=True)
class Branch:
    """A node of a model tree, which sends rows above its limit one way and the rest another."""

    column: int
    limit: float
    below: "Branch | StraightLine"
    above: "Branch | StraightLine"

    def predict(self, x: np.ndarray) -> np.ndarray:
        above = x[:, self.column] > self.limit
        expected = np.empty(len(x))
        expected[~above] = self.below.predict(x[~above])
        expected[above] = self.above.predict(x[above])
        return expected


@dataclass(frozen=True)
class ModelTree:
    """A decision tree with a straight line in each leaf."""

    root: Branch | StraightLine
    note: str

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.root.predict(np.asarray(x, dtype=float))


def fit_tree(x: np.ndarray, y: np.ndarray, seed: int) -> ModelTree:
    rows = arrays.some_rows(len(x), MOST_ROWS, seed)
    root = _grow(x[rows], y[rows], fit_line(x[rows], y[rows]), MOST_DEPTH, seed)
    note = "A model tree splits the rows into groups and fits a robust regression in each."
    return ModelTree(root, note + arrays.sample_note(len(x), MOST_ROWS))


def _grow(
    x: np.ndarray, y: np.ndarray, line: StraightLine, depth: int, seed: int
) -> Branch | StraightLine:
    if depth == 0 or len(x) < 2 * FEWEST_LEAF_ROWS:
        return line
    residuals = y - line.predict(x)
    rows = arrays.some_rows(len(x), SEARCH_ROWS, seed)
    found = _best_split(x[rows], tamed(residuals[rows]), line)
    if found is None:
        return line
    column, limit = found
    high = x[:, column] > limit
    below, above = (
        _grow(x[side], y[side], line + _correction(x[side], residuals[side]), depth - 1, seed)
        for side in (~high, high)
    )
    return Branch(column, limit, below, above)


def _correction(x: np.ndarray, residuals: np.ndarray) -> StraightLine:
    """What a group adds to its parent's line. A small group may be nearly half outliers."""
    middle = np.median(residuals)
    reach = WILD * np.median(np.abs(residuals - middle)) / 0.6745
    return fit_line(x, residuals.clip(middle - reach, middle + reach), RIDGE)


def _best_split(
    x: np.ndarray, residuals: np.ndarray, line: StraightLine
) -> tuple[int, float] | None:
    """The split whose two regressions explain the most, if that is more than chance would."""
    strongest = np.argsort(-np.abs(line.slopes) * x.std(axis=0), kind="stable")[:SEARCH_SLOPES]
    centred = x - x.mean(axis=0)
    best, found = 0.0, None
    for column in range(x.shape[1]):
        order = x[:, column].argsort(kind="stable")
        values = x[order, column]
        sloped = centred[:, np.union1d(strongest, [column])]
        table = np.column_stack([np.ones(len(x)), sloped, residuals])[order]
        cuts = _cuts(values, np.linspace(0, len(x) - 1, CUTS + 2)[1:-1])
        if not len(cuts):
            continue
        # Try again more finely around the best of the evenly spaced cuts.
        near, step = cuts[_evidence(table, cuts).argmax()], len(x) / (CUTS + 1)
        cuts = _cuts(values, near + np.linspace(-step, step, CUTS))
        evidence = _evidence(table, cuts)
        if evidence.max() > best:
            cut = cuts[evidence.argmax()]
            best, found = evidence.max(), (column, float(values[cut - 1 : cut + 1].mean()))
    return found


def _cuts(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Positions near `places` where the sorted values change, with enough rows on both sides."""
    limits = values.take(places.round().astype(int), mode="clip")
    cuts = np.union1d(values.searchsorted(limits, "left"), values.searchsorted(limits, "right"))
    return cuts[(cuts >= FEWEST_LEAF_ROWS) & (cuts <= len(values) - FEWEST_LEAF_ROWS)]


def _evidence(table: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """How much each cut improves the Bayesian information criterion of the last column's fit."""
    rows, width = table.shape
    products = np.cumsum([part.T @ part for part in np.split(table, cuts)], axis=0)
    below, whole = products[:-1], products[-1:]
    split = _unexplained(below) + _unexplained(whole - below)
    return rows * np.log(_unexplained(whole) / split) - width * np.log(rows)


def _unexplained(products: np.ndarray) -> np.ndarray:
    """The sum of squared residuals of each ridge regression, from its table of cross-products."""
    terms = products.shape[1] - 1
    penalty = np.diag([0.0] + [RIDGE] * (terms - 1))
    links = products[:, :-1, -1:]
    explained = (links * np.linalg.solve(products[:, :-1, :-1] + penalty, links)).sum(axis=(1, 2))
    return np.maximum(products[:, -1, -1] - explained, 1e-9)
