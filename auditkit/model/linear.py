"""A fitted linear model, and what it knows about a row."""

from dataclasses import dataclass

import numpy as np

from auditkit.model.arrays import dots
from auditkit.model.design import Design

FEWEST_FOR_GROWTH = 40


@dataclass(frozen=True)
class Noise:
    """The usual residual. On the plain scale it may grow as a power of the amount."""

    sigma: float
    power: float = 0.0
    typical: float = 1.0

    def relative(self, fitted: np.ndarray) -> np.ndarray:
        return (0.2 + 0.8 * np.abs(fitted) / self.typical) ** self.power

    def at(self, fitted: np.ndarray) -> np.ndarray:
        return self.sigma * self.relative(fitted)


@dataclass(frozen=True)
class Linear:
    slopes: np.ndarray
    effects: np.ndarray  # by slot
    doubts: np.ndarray  # by slot: the variance of its effect, in units of the noise's
    counts: np.ndarray  # by slot: normal rows
    roughness: np.ndarray  # by slot: its rows' mean absolute residual, in spreads
    wildness: np.ndarray  # by slot: its residuals' size in spreads if plainly above 1, else 1
    slope_doubts: np.ndarray  # the covariance of the slopes, in the same units
    noise: Noise

    def predict(self, design: Design) -> np.ndarray:
        return dots(design.lines, self.slopes[None])[:, 0] + design.indicators @ self.effects

    def leverage(self, design: Design) -> np.ndarray:
        return (dots(design.lines, self.slope_doubts) * design.lines).sum(axis=1)

    def spread(self, design: Design, fitted: np.ndarray) -> np.ndarray:
        """Wider for a rare, new or catch-all code, and far from the normal rows."""
        doubt = self.leverage(design) + design.indicators @ self.doubts
        wild = self.wildness[design.slots].max(axis=1, initial=1)
        return self.noise.sigma * np.sqrt((wild * self.noise.relative(fitted)) ** 2 + doubt)


def noise_growth(sizes: np.ndarray, errors: np.ndarray) -> Noise:
    """How the errors grow with the amount, believed as far as the rows show it."""
    typical = float(np.median(np.abs(sizes)))
    if len(sizes) < FEWEST_FOR_GROWTH or not typical or not errors.any():
        return Noise(1.0)
    x = np.log(Noise(1.0, 1.0, typical).relative(sizes))
    y = np.log(errors + 0.1 * np.median(errors) + 1e-6 * errors.mean())
    x, y = x - x.mean(), y - y.mean()
    if x @ x < 1e-9:
        return Noise(1.0)
    power = (x @ y) / (x @ x)
    doubt = y.var() / (x @ x)
    power *= max(0.0, 1 - 4 * doubt / max(power**2, 1e-12))
    return Noise(1.0, float(np.clip(1.1 * power, 0, 1)), typical)
