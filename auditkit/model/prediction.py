"""Predictions, and the residuals and scores of recorded amounts, on the plain or the log scale."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from auditkit.model import tuning
from auditkit.model.inputs import Inputs
from auditkit.model.signs import sign_class
from auditkit.records.fit import Scale

LARGEST_LOG = 200.0
FINEST_SHARE = 1e-9  # of an amount: smaller differences are floating-point error


@dataclass(frozen=True)
class TargetTransform:
    """Measures differences on the plain scale, and ratios on the log scale.

    A log residual is a difference of inverse hyperbolic sines, in rounding units, so that a zero
    or a wrong sign is far from the expectation but finitely so.
    """

    scale: Scale
    unit: float  # what the amounts are rounded to
    base: float = 1.0  # the amount whose log is 0
    widest: float = np.inf  # the most that a spread can be

    def forward(self, size: np.ndarray) -> np.ndarray:
        """The response that the regression is fitted to."""
        if self.scale == "plain":
            return size
        # Whole rounding units give the same response, to the last bit, in any unit of money.
        return np.log(np.round(np.maximum(size, self.unit / 2) / self.base, 6))

    def inverse(self, response: np.ndarray) -> np.ndarray:
        if self.scale == "plain":
            return response
        return self.base * np.exp(np.minimum(response, LARGEST_LOG))

    def residual(self, recorded: np.ndarray, expected: np.ndarray) -> np.ndarray:
        if self.scale == "plain":
            return recorded - expected
        return np.arcsinh(recorded / self.unit) - np.arcsinh(expected / self.unit)

    def amount_at(self, expected: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The amount that has this residual."""
        if self.scale == "plain":
            return expected + residual
        place = np.arcsinh(expected / self.unit) + residual
        return self.unit * np.sinh(np.clip(place, -2 * LARGEST_LOG, 2 * LARGEST_LOG))

    def resolution(self, expected: np.ndarray) -> np.ndarray:
        """One rounding unit on this scale, below which no spread may fall."""
        if self.scale == "plain":
            return np.maximum(self.unit, FINEST_SHARE * np.abs(expected))
        return np.maximum(self.unit / np.hypot(expected, self.unit), FINEST_SHARE)

    def rounded(self, amounts: np.ndarray) -> np.ndarray:
        return np.round(amounts / self.unit) * self.unit


def rounding_unit(amounts: np.ndarray) -> float:
    """The power of ten, small beside the median, that nearly all the amounts are multiples of."""
    sizes = np.abs(amounts[amounts != 0])
    median = float(np.median(sizes))
    coarsest = int(np.floor(np.log10(tuning.COARSEST_UNIT * median) + 1e-9))
    for power in range(coarsest, coarsest - 8, -1):
        steps = sizes / 10.0**power
        if np.mean((np.abs(steps - np.round(steps)) < 1e-4) & (steps > 0.5)) >= 0.98:
            return 10.0**power
    return FINEST_SHARE * median


class Residuals(NamedTuple):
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

    def is_listed(self, amounts: np.ndarray) -> np.ndarray:
        """Which amounts have a price that is on a list."""
        return np.zeros(len(amounts), dtype=bool)

    def smooth_residuals(self, amounts: np.ndarray) -> Residuals:
        """From the fitted value, even where there is a price list."""
        return self._residuals(amounts, self.transform.inverse(self.fitted), self.spread)

    def _residuals(self, amounts: np.ndarray, size: np.ndarray, spread: np.ndarray) -> Residuals:
        sign = self.signs[np.arange(len(amounts)), sign_class(amounts)].astype(float)
        expected = sign * size + 0.0
        spread = np.minimum(spread, self.transform.widest) * (sign != 0)
        spread = np.maximum(spread, self.transform.resolution(expected))
        return Residuals(expected, sign, self.transform.residual(amounts, expected), spread)
