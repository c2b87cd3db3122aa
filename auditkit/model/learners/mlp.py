"""A multilayer perceptron, which learns what a straight line leaves unexplained."""

from dataclasses import dataclass

import numpy as np

from auditkit.model import arrays
from auditkit.model.learners.line import StraightLine, fit_line, spread, tamed
from auditkit.model.learners.tree import fit_tree
from auditkit.model.network import Network, train_network

MOST_ROWS = 30_000
LAYERS = (64, 32)


@dataclass(frozen=True)
class Perceptron:
    """A straight line plus the output of a small network."""

    line: StraightLine
    network: Network
    unit: float  # what an output of 1 adds to the line
    note: str

    def predict(self, x: np.ndarray) -> np.ndarray:
        return arrays.in_blocks(self._predict, x)

    def _predict(self, x: np.ndarray) -> np.ndarray:
        return self.line.predict(x) + self.unit * self.network.outputs(x).ravel()


def fit_mlp(x: np.ndarray, y: np.ndarray, seed: int) -> Perceptron:
    rows = arrays.some_rows(len(x), MOST_ROWS, seed)
    sampled = arrays.sample_note(len(x), MOST_ROWS)
    x, y = x[rows], y[rows]
    line = fit_line(x, y)
    residuals = _without_outliers(x, y, seed) - line.predict(x)
    unit = float(residuals.std())
    network = train_network(x, residuals[:, None] / (unit or 1), LAYERS, seed)
    note = (
        "A neural network (two ReLU layers, stopped early) learns what a straight line leaves "
        "unexplained."
    )
    return Perceptron(line, network, unit, note + sampled)


def _without_outliers(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """`y`, with wild values pulled in towards a robust fit, as training is by least squares."""
    rough = fit_tree(x, y, seed).predict(x)
    return rough + spread(y - rough) * tamed(y - rough)
