"""The optional cross-checks: a robust ellipse, a one-class SVM and an autoencoder."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from auditkit.model.arrays import dots, sample_note, some_rows
from auditkit.model.nonlinear import (
    Network,
    centres_of,
    in_blocks,
    kernel_gamma,
    squared_distances,
    train_network,
)
from auditkit.phrases import count

# The envelope
CORE_SHARE = 0.75
MOST_STEPS = 30
# The core often agrees exactly in some column, as when most quantities are 1. Without this much
# added variance, that column would decide every distance.
RIDGE = 0.01

# The autoencoder
TRAINING_ROWS = 8_000
NOISE = 0.5
WIDTH = 32


@dataclass(frozen=True)
class Envelope:
    """An ellipse around the core of the rows: a regularised minimum covariance determinant."""

    centre: np.ndarray
    axes: np.ndarray  # a row for each axis of the ellipse, divided by the spread along it
    note: str

    @in_blocks
    def score(self, x: np.ndarray) -> np.ndarray:
        """The distance from the centre, in spreads."""
        return np.sqrt(np.square(dots(x - self.centre, self.axes)).sum(axis=1))


def fit_envelope(x: np.ndarray, seed: int) -> Envelope:
    offsets = x - np.median(x, axis=0)
    starts = (np.square(offsets).sum(axis=1), _mahalanobis(x, *_ellipse(x)))
    ellipses = [_tighten(x, distances) for distances in starts]
    centre, axes = max(ellipses, key=lambda ellipse: np.linalg.slogdet(ellipse[1])[1])
    note = f"The envelope is the smallest ellipse found around {CORE_SHARE:.0%} of the rows."
    return Envelope(centre, axes, note)


def _tighten(x: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Refits on the nearest rows until they stay the same (Rousseeuw's concentration steps)."""
    core = np.zeros(len(x), dtype=bool)
    for _ in range(MOST_STEPS):
        nearest = distances <= np.quantile(distances, CORE_SHARE, method="higher")
        if np.array_equal(nearest, core):
            break
        core = nearest
        ellipse = _ellipse(x[core])
        distances = _mahalanobis(x, *ellipse)
    return ellipse


def _ellipse(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = x.mean(axis=0)
    offsets = x - centre
    variances, directions = np.linalg.eigh(offsets.T @ offsets / len(x))
    # With few rows for each column, the narrowest axes are narrow by chance.
    ridge = RIDGE + x.shape[1] / len(x) ** 2
    return centre, (directions / np.sqrt(np.maximum(variances, 0) + ridge)).T.copy()


def _mahalanobis(x: np.ndarray, centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Squared."""
    return np.square((x - centre) @ axes.T).sum(axis=1)


@dataclass(frozen=True)
class OneClassSvm:
    """A weighted sum of Gaussian kernels, which is low far from the normal rows."""

    centres: np.ndarray  # the support vectors, each the mean of several rows
    weights: np.ndarray  # positive, and they sum to 1
    gamma: float
    note: str

    @in_blocks
    def score(self, x: np.ndarray) -> np.ndarray:
        """Minus the log of the kernel sum, which still ranks rows where the sum itself is 0."""
        exponents = self.gamma * squared_distances(x, self.centres)
        nearest = exponents.min(axis=1, keepdims=True)
        total = dots(np.exp(nearest - exponents), self.weights[None])
        return (nearest - np.log(total)).ravel()


def fit_ocsvm(x: np.ndarray, seed: int) -> OneClassSvm:
    from sklearn.svm import OneClassSVM

    centres, sizes = centres_of(x)
    gamma = kernel_gamma(x)
    machine = OneClassSVM(gamma=gamma).fit(centres, sample_weight=sizes)
    weights = machine.dual_coef_[0]
    note = (
        "The one-class support vector machine is approximate: it is fitted on "
        f"{count(len(centres), 'average')} of nearby rows."
    )
    return OneClassSvm(machine.support_vectors_, weights / weights.sum(), gamma, note)


@dataclass(frozen=True)
class Autoencoder:
    """A denoising autoencoder, which scores a row by its reconstruction error."""

    network: Network
    note: str

    @in_blocks
    def score(self, x: np.ndarray) -> np.ndarray:
        """The distance from a row to its rebuilt copy."""
        return np.sqrt(np.square(self.network.outputs(x) - x).sum(axis=1))


def fit_autoencoder(x: np.ndarray, seed: int) -> Autoencoder:
    """Trains on noisy copies of the rows.

    With one or two columns, no middle layer is narrow enough to stop a network from copying its
    input. Noise makes it pull every row towards the normal ones instead.
    """
    clean = np.resize(x, (TRAINING_ROWS, x.shape[1]))
    noisy = clean + np.random.default_rng(seed).normal(scale=NOISE, size=clean.shape)
    middle = min(max(x.shape[1] // 2, 4), WIDTH // 2)
    note = "The autoencoder is a small network that rebuilds each row from a noisy copy."
    return Autoencoder(train_network(noisy, clean, (WIDTH, middle, WIDTH), seed), note)


Novelty = Envelope | OneClassSvm | Autoencoder
METHODS: dict[str, tuple[Callable[..., Novelty], int]] = {  # each with the most rows that it takes
    "envelope": (fit_envelope, 10_000),
    "ocsvm": (fit_ocsvm, 20_000),
    "autoencoder": (fit_autoencoder, TRAINING_ROWS),
}


def fit_novelty(name: str, x: np.ndarray, seed: int) -> Novelty:
    fit, most = METHODS[name]
    with threadpool_limits(1):  # sums split among threads differ in their last digits
        detector = fit(x[some_rows(len(x), most, seed)], seed)
    return replace(detector, note=detector.note + sample_note(len(x), most))
