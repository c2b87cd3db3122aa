"""A scikit-learn regressor that the user supplies. It cannot be kept in a model file."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditkit.errors import InputError
from auditkit.settings import MODELS

FIX = f"Pass another scikit-learn regressor, or one of: {', '.join(MODELS)}."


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
