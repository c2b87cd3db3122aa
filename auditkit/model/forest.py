"""An isolation forest: scikit-learn grows it, and it is kept and scored as plain arrays."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditkit.errors import InputError, find_name
from auditkit.model.arrays import some_rows
from auditkit.model.trees import LEAF, TreeEnsemble
from auditkit.phrases import count, series

# Growing a tree takes time in proportion to the rows on offer, though it uses only a few of them.
POOL_ROWS_PER_SAMPLE = 32
DEFAULT_SAMPLES = 256
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Forest:
    """Random trees, in which an unusual row reaches its leaf after few splits."""

    trees: TreeEnsemble  # a leaf holds its path length
    usual_length: float  # the mean path length in a random tree
    note: str

    def score(self, x: np.ndarray) -> np.ndarray:
        """The negative of scikit-learn's `score_samples`: from 0 to 1, and higher is odder."""
        lengths = self.trees.total(list(_single_precision(x.T)))
        if self.usual_length == 0:
            return np.full(len(x), 0.5)
        return 2 ** (-lengths / (len(self.trees.sizes) * self.usual_length))


def fit_forest(x: np.ndarray, seed: int, params: Mapping[str, Any]) -> Forest:
    samples = params.get("max_samples", "auto")
    samples = DEFAULT_SAMPLES if samples == "auto" else samples
    if isinstance(samples, int):
        x = x[some_rows(len(x), max(samples, DEFAULT_SAMPLES) * POOL_ROWS_PER_SAMPLE, seed)]
    grown = _grow(_single_precision(x), seed, params)
    columns, values = zip(*map(_export, grown.estimators_, grown.estimators_features_), strict=True)
    note = (
        f"The isolation forest has {count(len(columns), 'tree')}, "
        f"each grown on {grown.max_samples_:,} of the rows."
    )
    if "contamination" in params:
        note += " Its contamination parameter has no effect: --forest-threshold decides what flags."
    sizes = np.array([len(tree) for tree in columns])
    nodes = np.concatenate(columns).astype(np.int32), np.concatenate(values)
    trees = TreeEnsemble(sizes, *nodes, empty_right=np.zeros(sizes.sum(), dtype=bool))
    return Forest(trees, float(_usual_length(np.array(grown.max_samples_))), note)


def _grow(x: np.ndarray, seed: int, params: Mapping[str, Any]) -> Any:
    from sklearn.ensemble import IsolationForest

    forest = IsolationForest(random_state=seed)
    known = forest.get_params()
    forest.set_params(
        **{find_name(name, known, "forest parameter"): params[name] for name in params}
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "max_samples .* is greater than")
            return forest.fit(x)
    except ValueError as error:
        if not params:
            raise
        given = series(f"{name}={value!r}" for name, value in params.items())
        raise InputError(
            f"The forest cannot be grown with {given}: {str(error).rstrip('.')}. "
            "Correct the forest parameter, or leave it out."
        ) from error


def _export(estimator: Any, offered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A tree's columns and values. scikit-learn numbers its nodes as `TreeEnsemble` does."""
    tree = estimator.tree_
    leaf = tree.children_left == LEAF
    lengths = tree.compute_node_depths() + _usual_length(tree.n_node_samples) - 1.0
    # Rows are compared in single precision, where only a limit rounded down splits them the same.
    limits = tree.threshold.astype(np.float32)
    limits = np.where(limits > tree.threshold, np.nextafter(limits, np.float32(-np.inf)), limits)
    columns = np.where(leaf, LEAF, offered[np.where(leaf, 0, tree.feature)])
    return columns, np.where(leaf, lengths, limits)


def _usual_length(rows: np.ndarray) -> np.ndarray:
    """The mean number of random splits that isolate one of so many rows."""
    others = np.maximum(rows - 1.0, 1.0)
    return np.where(rows > 2, 2 * (np.log(others) + np.euler_gamma) - 2 * others / rows, rows - 1.0)


def _single_precision(x: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.clip(x, -LARGEST, LARGEST), dtype=np.float32)
