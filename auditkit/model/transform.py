"""The scale, plain or logarithmic, on which an amount is compared with its expectation."""

from dataclasses import dataclass

import numpy as np

from auditkit.model import tuning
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
