"""A network that learns to rebuild normal rows, and rebuilds others badly."""

from dataclasses import dataclass

import numpy as np

from auditkit.model import arrays
from auditkit.model.network import Network, train_network

TRAINING_ROWS = 8_000
NOISE = 0.5
WIDTH = 32


@dataclass(frozen=True)
class Autoencoder:
    """A denoising autoencoder, which scores a row by its reconstruction error."""

    network: Network
    note: str

    def score(self, x: np.ndarray) -> np.ndarray:
        """The distance from a row to its rebuilt copy."""
        return arrays.in_blocks(self._score, x)

    def _score(self, x: np.ndarray) -> np.ndarray:
        return np.sqrt(np.square(self.network.outputs(x) - x).sum(axis=1))


def fit_autoencoder(x: np.ndarray, seed: int) -> Autoencoder:
    """Trains on noisy copies of the rows.

    With one or two columns, no middle layer is narrow enough to stop a network from copying its
    input. Noise makes it pull every row towards the normal ones instead.
    """
    clean = x[np.resize(arrays.some_rows(len(x), TRAINING_ROWS, seed), TRAINING_ROWS)]
    noisy = clean + np.random.default_rng(seed).normal(scale=NOISE, size=clean.shape)
    middle = min(max(x.shape[1] // 2, 4), WIDTH // 2)
    note = "The autoencoder is a small network that rebuilds each row from a noisy copy."
    return Autoencoder(
        network=train_network(noisy, clean, (WIDTH, middle, WIDTH), seed),
        note=note + arrays.sample_note(len(x), TRAINING_ROWS),
    )
