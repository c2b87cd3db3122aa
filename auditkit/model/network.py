"""A small ReLU network: scikit-learn trains it, and it is kept and run as plain arrays."""

import warnings
from dataclasses import dataclass

import numpy as np

from auditkit.model.arrays import dots

MOST_EPOCHS = 300
MOST_ROWS_SEEN = 600_000  # over all epochs
PATIENCE = 10  # epochs with no gain on the held-back rows
FEWEST_HELD_BACK = 2  # scikit-learn needs this many to score an epoch
# Standardised values are held within this, so that one wild cell cannot steer a network.
REACH = 6.0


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
