"""Predictions for some rows, and the residuals and scores of the amounts recorded in them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from auditkit.model.inputs import Inputs
from auditkit.model.signs import sign_class
from auditkit.model.transform import TargetTransform


@dataclass(frozen=True)
class Residuals:
    """How recorded amounts differ from their expectations."""

    expected: np.ndarray
    sign: np.ndarray  # by which the regression's figure was multiplied
    residual: np.ndarray  # on the model's scale, like the spread
    spread: np.ndarray

    @property
    def score(self) -> np.ndarray:
        return np.abs(self.residual) / self.spread


@dataclass(frozen=True)
class Prediction:
    """What a model predicts of rows before it sees their amounts."""

    transform: TargetTransform
    fitted: np.ndarray  # on the model's scale, like the spread
    spread: np.ndarray
    signs: np.ndarray  # rows x 3: the sign to expect if a credit, a zero or a charge is recorded

    def __getitem__(self, rows: np.ndarray) -> Self:
        fields: dict[str, Any] = vars(self)
        by_row = [name for name in fields if isinstance(fields[name], np.ndarray | Inputs)]
        return replace(self, **{name: fields[name][rows] for name in by_row})

    def residuals(self, amounts: np.ndarray) -> Residuals:
        """`prices.ListedPrediction` lets a list price stand in for the fitted value here."""
        return self.smooth_residuals(amounts)

    def smooth_residuals(self, amounts: np.ndarray) -> Residuals:
        """From the fitted value, even where there is a price list."""
        return self._residuals(amounts, self.transform.inverse(self.fitted), self.spread)

    def _residuals(self, amounts: np.ndarray, size: np.ndarray, spread: np.ndarray) -> Residuals:
        sign = self.signs[np.arange(len(amounts)), sign_class(amounts)].astype(float)
        expected = sign * size + 0.0
        spread = np.maximum(spread * (sign != 0), self.transform.resolution(expected))
        return Residuals(expected, sign, self.transform.residual(amounts, expected), spread)
