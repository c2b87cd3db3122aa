"""Gaussian kernels and small neural networks, for the optional models and cross-checks.

Neither keeps a ledger's rows: a kernel rests on the means of nearby rows, and a network is trained
by scikit-learn and then kept as plain arrays.
"""

import heapq
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np

from auditkit.model.arrays import dots

BLOCK_ROWS = 2048
MOST_CENTRES = 256
FEWEST_ROWS_PER_CENTRE = 3
MOST_EPOCHS = 300
MOST_ROWS_SEEN = 600_000  # over all epochs
PATIENCE = 10  # epochs with no gain on the held-back rows
FEWEST_HELD_BACK = 2  # scikit-learn needs this many to score an epoch
# Standardised values are held within this, so that one wild cell cannot steer a network.
REACH = 6.0

Measure = Callable[[Any, np.ndarray], np.ndarray]


def in_blocks(measure: Measure) -> Measure:
    """Makes a method that gives one figure for each row take a few at a time, to save memory."""

    @wraps(measure)
    def blockwise(model: Any, x: np.ndarray) -> np.ndarray:
        blocks = np.array_split(np.ascontiguousarray(x, dtype=float), len(x) // BLOCK_ROWS + 1)
        return np.concatenate([measure(model, block) for block in blocks])

    return blockwise


def squared_distances(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = dots(x, -2 * centres)
    distances += np.square(x).sum(axis=1, keepdims=True)
    distances += np.square(centres).sum(axis=1)
    return distances


def kernel_gamma(x: np.ndarray) -> float:
    """Twice scikit-learn's default, whose kernel is too wide to follow a curved cloud of rows."""
    return 2 / max(float(x.var(axis=0).sum()), 1.0)


def centres_of(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and sizes of groups of nearby rows, for a kernel model to keep instead of rows.

    The most scattered group is cut in two until there are enough. Unlike k-means, this never
    leaves a row on its own.
    """
    groups = [(0.0, 0, x)]
    for turn in range(1, MOST_CENTRES):
        rows = groups[0][2]
        if len(rows) < 2 * FEWEST_ROWS_PER_CENTRE:
            break
        heapq.heappop(groups)
        for side, half in enumerate(_halves(rows)):
            divisible = len(half) >= 2 * FEWEST_ROWS_PER_CENTRE
            scatter = len(half) * half.var(axis=0).sum() if divisible else -1.0
            heapq.heappush(groups, (-scatter, 2 * turn + side, half))
    members = [rows for _, _, rows in groups]
    return np.array([rows.mean(axis=0) for rows in members]), np.array(list(map(len, members)))


def _halves(rows: np.ndarray) -> list[np.ndarray]:
    """The rows on either side of the mean of their widest column."""
    widest = rows[:, rows.var(axis=0).round(9).argmax()]  # standardised columns tie
    below = int(np.count_nonzero(widest < widest.mean()))
    below = min(max(below, FEWEST_ROWS_PER_CENTRE), len(rows) - FEWEST_ROWS_PER_CENTRE)
    return np.split(rows[widest.argsort(kind="stable")], [below])


@dataclass(frozen=True)
class Network:
    """The layers of a trained network."""

    weights: tuple[np.ndarray, ...]  # for each layer, a row for each of its units
    biases: tuple[np.ndarray, ...]
    reach: float = REACH

    def outputs(self, x: np.ndarray) -> np.ndarray:
        *hidden, last = zip(self.weights, self.biases, strict=True)
        x = np.clip(x, -self.reach, self.reach)
        for weights, biases in hidden:
            x = np.maximum(dots(x, weights) + biases, 0)
        return dots(x, last[0]) + last[1]


def train_network(x: np.ndarray, y: np.ndarray, layers: tuple[int, ...], seed: int) -> Network:
    """Trains on most rows, and keeps the epoch that did best on the rest."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    rows = len(x)
    held_back = min(max(rows // 5, FEWEST_HELD_BACK), 2000, rows)
    network = MLPRegressor(
        hidden_layer_sizes=layers,
        activation="relu",
        learning_rate_init=0.005,
        batch_size=min(max(16, rows // 16), 256, max(rows - held_back, 1)),
        max_iter=min(MOST_EPOCHS, MOST_ROWS_SEEN // rows),
        early_stopping=rows > 2 * FEWEST_HELD_BACK,
        validation_fraction=(held_back - 0.5) / rows,  # scikit-learn rounds the count up
        n_iter_no_change=PATIENCE,
        random_state=seed,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        # scikit-learn would swallow Ctrl-C and hand back a half-trained network.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            network.fit(np.clip(x, -REACH, REACH), y.ravel() if y.shape[1] == 1 else y)
        except UserWarning as warning:
            raise warning.__context__ or warning from None
    return Network(tuple(layer.T.copy() for layer in network.coefs_), tuple(network.intercepts_))
