"""A one-class support vector machine with a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np

from auditkit.model import arrays
from auditkit.phrases import count

MOST_ROWS = 20_000


@dataclass(frozen=True)
class OneClassSvm:
    """A weighted sum of Gaussian kernels, which is low far from the normal rows."""

    centres: np.ndarray  # the support vectors, each the mean of several rows
    weights: np.ndarray  # positive, and they sum to 1
    gamma: float
    note: str

    def score(self, x: np.ndarray) -> np.ndarray:
        """Minus the log of the kernel sum, which still ranks rows where the sum itself is 0."""
        return arrays.in_blocks(self._score, x)

    def _score(self, x: np.ndarray) -> np.ndarray:
        exponents = self.gamma * arrays.squared_distances(x, self.centres)
        nearest = exponents.min(axis=1, keepdims=True)
        total = arrays.dots(np.exp(nearest - exponents), self.weights[None])
        return (nearest - np.log(total)).ravel()


def fit_ocsvm(x: np.ndarray, seed: int) -> OneClassSvm:
    from sklearn.svm import OneClassSVM

    sample = x[arrays.some_rows(len(x), MOST_ROWS, seed)]
    centres, sizes = arrays.centres_of(sample)
    gamma = arrays.kernel_gamma(sample)
    machine = OneClassSVM(gamma=gamma).fit(centres, sample_weight=sizes)
    weights = machine.dual_coef_[0]
    note = (
        "The one-class support vector machine is approximate: it is fitted on "
        f"{count(len(centres), 'average')} of nearby rows."
    )
    return OneClassSvm(
        centres=machine.support_vectors_,
        weights=weights / weights.sum(),
        gamma=gamma,
        note=note + arrays.sample_note(len(x), MOST_ROWS),
    )
