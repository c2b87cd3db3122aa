"""Regressions that can stand in for the default expectation: `--model tree`, `svr` and `mlp`.

Each starts from a straight line, so that all of them extrapolate. The user may also supply a
scikit-learn regressor.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from auditkit.errors import InputError, find_name
from auditkit.model.arrays import dots, sample_note, some_rows
from auditkit.model.nonlinear import (
    Network,
    centres_of,
    in_blocks,
    kernel_gamma,
    squared_distances,
    train_network,
)
from auditkit.model.robust import huber, m_estimate, spread
from auditkit.phrases import count
from auditkit.settings import MODELS

HUBER = 1.345  # in spreads: residuals beyond this pull no harder
WILD = 4.0  # in spreads: a learner sees larger residuals as only this large

# The model tree
MOST_DEPTH = 6
FEWEST_LEAF_ROWS = 10
SEARCH_ROWS = 2_000
SEARCH_SLOPES = 10
CUTS = 15
RIDGE = 1.0  # holds a group's slopes near its parent's where its own rows say little

# Support vectors
SVR_STEPS = 15
COST = 10.0  # the usual C
TUBE = 0.1  # the usual epsilon, in spreads of the straight line's residuals
SMOOTHING = 0.02  # rounds the corners of the loss

LAYERS = (64, 32)  # of the perceptron
FIX = f"Pass another scikit-learn regressor, or one of: {', '.join(MODELS)}."


@dataclass(frozen=True)
class StraightLine:
    """A linear function of the columns."""

    intercept: float
    slopes: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.intercept + dots(x, self.slopes[None]).ravel()

    def __add__(self, other: "StraightLine") -> "StraightLine":
        return StraightLine(self.intercept + other.intercept, self.slopes + other.slopes)


def fit_line(x: np.ndarray, y: np.ndarray, ridge: float = 1e-3) -> StraightLine:
    """Huber regression, with slopes shrunk as if `ridge` more rows had shown none."""
    centre, level = x.mean(axis=0), float(np.median(y))
    design = np.column_stack([np.ones(len(x)), x - centre])
    penalty = np.diag([0.0] + [ridge] * x.shape[1])
    y = y - level
    solution = m_estimate(
        design, y, y, lambda left: (huber(left, HUBER * spread(left)), y), penalty
    )
    return StraightLine(float(level + solution[0] - centre @ solution[1:]), solution[1:])


def tamed(residuals: np.ndarray) -> np.ndarray:
    """The residuals in spreads, with the wild ones pulled in."""
    return np.clip(residuals / spread(residuals), -WILD, WILD)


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
    root = _grow(x, y, fit_line(x, y), MOST_DEPTH, seed)
    note = "A model tree splits the rows into groups and fits a robust regression in each."
    return ModelTree(root, note)


def _grow(
    x: np.ndarray, y: np.ndarray, line: StraightLine, depth: int, seed: int
) -> Branch | StraightLine:
    if depth == 0 or len(x) < 2 * FEWEST_LEAF_ROWS:
        return line
    residuals = y - line.predict(x)
    rows = some_rows(len(x), SEARCH_ROWS, seed)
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


@dataclass(frozen=True)
class SupportVectors:
    """A straight line, bent by a weighted sum of Gaussian kernels."""

    line: StraightLine
    centres: np.ndarray  # each the mean of several rows
    weights: np.ndarray
    gamma: float
    note: str

    @in_blocks
    def predict(self, x: np.ndarray) -> np.ndarray:
        bends = dots(_kernel(x, self.centres, self.gamma), self.weights[None])
        return self.line.predict(x) + bends.ravel()


def fit_svr(x: np.ndarray, y: np.ndarray, seed: int) -> SupportVectors:
    line = fit_line(x, y)
    residuals = y - line.predict(x)
    unit = spread(residuals)
    centres, _ = centres_of(x)
    gamma = kernel_gamma(x)

    design = np.column_stack([_kernel(x, centres, gamma), x, np.ones(len(x))])
    bends = len(centres)
    penalty = np.eye(design.shape[1])
    penalty[:bends, :bends] = _kernel(centres, centres, gamma) + 1e-6 * np.eye(bends)
    solution = unit * _minimise(design, residuals / unit, penalty)
    note = (
        "Support vector regression bends a straight line with a Gaussian kernel. It is "
        f"approximate: the kernel rests on {count(bends, 'average')} of nearby rows."
    )
    line += StraightLine(float(solution[-1]), solution[bends:-1])
    return SupportVectors(line, centres, solution[:bends], gamma, note)


def _kernel(x: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    return np.exp(-gamma * np.maximum(squared_distances(x, centres), 0))


def _minimise(design: np.ndarray, y: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """The weights with the least penalty plus epsilon-insensitive loss.

    But for a constant, that loss is the mean distance to the tube's two walls, so reweighted least
    squares solves it in time linear in the rows. An exact solver is quadratic, and keeps rows.
    """

    def weigh(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        upper = 1 / np.hypot(residuals - TUBE, SMOOTHING)
        lower = 1 / np.hypot(residuals + TUBE, SMOOTHING)
        return COST * (lower + upper) / 2, y + TUBE * (lower - upper) / (lower + upper)

    return m_estimate(design, y, y, weigh, penalty, SVR_STEPS)


@dataclass(frozen=True)
class Perceptron:
    """A straight line plus the output of a small network."""

    line: StraightLine
    network: Network
    unit: float  # what an output of 1 adds to the line
    note: str

    @in_blocks
    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.line.predict(x) + self.unit * self.network.outputs(x).ravel()


def fit_mlp(x: np.ndarray, y: np.ndarray, seed: int) -> Perceptron:
    line = fit_line(x, y)
    residuals = _without_outliers(x, y, seed) - line.predict(x)
    unit = float(residuals.std())
    network = train_network(x, residuals[:, None] / (unit or 1), LAYERS, seed)
    note = (
        "A neural network (two ReLU layers, stopped early) learns what a straight line leaves "
        "unexplained."
    )
    return Perceptron(line, network, unit, note)


def _without_outliers(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """`y`, with wild values pulled in towards a robust fit, as training is by least squares."""
    rough = fit_tree(x, y, seed).predict(x)
    return rough + spread(y - rough) * tamed(y - rough)


@dataclass(frozen=True)
class Supplied:
    """A fitted copy of the user's own regressor."""

    regressor: Any
    note: str

    def predict(self, x: np.ndarray) -> np.ndarray:
        if not len(x):
            return np.empty(0)
        try:
            expected = np.asarray(self.regressor.predict(x), dtype=float).reshape(len(x))
        except ValueError as error:
            raise _refusal(self.regressor, error) from error
        if not np.isfinite(expected).all():
            raise _refusal(self.regressor, "it gave no finite expectation for some rows")
        return expected


def fit_supplied(regressor: Any, x: np.ndarray, y: np.ndarray, seed: int) -> Supplied:
    """Fits a copy, seeded if the user gave no seed. Its first warning goes into the note."""
    from sklearn.base import BaseEstimator, clone, is_regressor

    if not isinstance(regressor, BaseEstimator) or not is_regressor(regressor):
        raise InputError(f"The model {regressor!r} is not a scikit-learn regressor object. {FIX}")
    copy = clone(regressor)
    for name, value in copy.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: seed})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            copy.fit(x, y)
        except ValueError as error:
            raise _refusal(regressor, error) from error
    note = f"The expectation comes from the supplied {type(regressor).__name__}."
    if caught:
        note += f" It warned: {' '.join(str(caught[0].message).split())}"
    return Supplied(copy, note)


def _refusal(regressor: Any, cause: object) -> InputError:
    name = type(regressor).__name__
    return InputError(f"The supplied {name} cannot be used: {str(cause).rstrip('.')}. {FIX}")


Learner = ModelTree | SupportVectors | Perceptron | Supplied
LEARNERS: dict[str, tuple[Callable[..., Learner], int]] = {  # each with the most rows that it takes
    "tree": (fit_tree, 40_000),
    "svr": (fit_svr, 10_000),
    "mlp": (fit_mlp, 30_000),
}


def fit_learner(name_or_regressor: Any, x: np.ndarray, y: np.ndarray, seed: int) -> Learner:
    """Learns `y`, which may hold outliers, from finite and standardised columns."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if x.shape[1] == 0:
        return ModelTree(fit_line(x, y), "With no other columns, the usual amount is expected.")
    if not isinstance(name_or_regressor, str):
        return fit_supplied(name_or_regressor, x, y, seed)
    fit, most = LEARNERS[find_name(name_or_regressor, LEARNERS, "model")]
    rows = some_rows(len(x), most, seed)
    with threadpool_limits(1):  # sums split among threads differ in their last digits
        learner = fit(x[rows], y[rows], seed)
    return replace(learner, note=learner.note + sample_note(len(x), most))
