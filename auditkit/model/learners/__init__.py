"""Regressions that can stand in for the default expectation."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from auditkit.errors import find_name
from auditkit.model.learners.line import fit_line
from auditkit.model.learners.mlp import fit_mlp
from auditkit.model.learners.supplied import fit_supplied
from auditkit.model.learners.svr import fit_svr
from auditkit.model.learners.tree import ModelTree, fit_tree


class Learner(Protocol):
    """A fitted regression of standardised columns."""

    @property
    def note(self) -> str:
        """The method in a sentence or two, with any sampling or approximation."""

    def predict(self, x: np.ndarray) -> np.ndarray: ...


LEARNERS: dict[str, Callable[..., Learner]] = {"tree": fit_tree, "svr": fit_svr, "mlp": fit_mlp}


def fit_learner(name_or_regressor: Any, x: np.ndarray, y: np.ndarray, seed: int) -> Learner:
    """Learns `y`, which may hold outliers, from finite and standardised columns."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if x.shape[1] == 0:
        return ModelTree(fit_line(x, y), "With no other columns, the usual amount is expected.")
    if not isinstance(name_or_regressor, str):
        return fit_supplied(name_or_regressor, x, y, seed)
    fit = LEARNERS[find_name(name_or_regressor, LEARNERS, "model")]
    with threadpool_limits(1):  # sums split among threads differ in their last digits
        return fit(x, y, seed)
