"""Fit the linear model by reweighted least squares, so that wrong rows count for little."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from auditkit.model.design import Design
from auditkit.model.linear import Linear, Noise, noise_growth
from auditkit.model.ridge import solve
from auditkit.model.scale import Ruler
from auditkit.model.trimmed import MAD_TO_SIGMA, resistant_slopes

HALF_WEIGHT_AT = 2.5  # spreads from the fit
ROWS_PER_TERM = 100
NO_PENALTY = 1e-7
MOST_TRIMMED_TERMS = 40
MOST_ROUGHNESS = 30
PLAINLY_WILD = 3.0  # the geometric mean of a code's residuals, in spreads; 0.57 is usual
MOST_ENLARGED = 4
FEWEST_WILD = 5
UPPER_TO_SIGMA = 0.78  # from the 80th percentile of a normal residual's size
REJECTED_AT = 3.5  # spreads from the resistant line


@dataclass(frozen=True)
class Regression:
    """A fit in progress. Each step reweighs the rows by their residuals and solves again."""

    design: Design
    response: np.ndarray
    ruler: Ruler
    usable: np.ndarray
    robust: bool
    weights: np.ndarray
    penalties: np.ndarray
    solution: np.ndarray  # the slopes, then the effects
    noise: Noise

    @property
    def slopes(self) -> np.ndarray:
        return self.solution[: self.design.lines.shape[1]]

    @property
    def effects(self) -> np.ndarray:
        return self.solution[self.design.lines.shape[1] :]

    @cached_property
    def fitted(self) -> np.ndarray:
        return self.design.lines @ self.slopes + self.design.indicators @ self.effects

    def solved(self) -> Self:
        weights = self.weights * self.usable
        solution = solve(self.design, self.response, weights, self.penalties, self.solution)
        return replace(self, solution=solution)

    def reweighed(self, *, learn: bool = True, softly: bool = False) -> Self:
        """`softly` uses Huber's weights, which cannot lose a whole rare code on the way."""
        fitted = self.fitted
        residuals = self._unshrunk(fitted)
        noise = self._noise(fitted, residuals) if learn else self.noise
        if not self.robust:
            return replace(self, noise=noise)
        relative = noise.relative(fitted)
        # A code's only row keeps its weight, however dear that code is.
        sizes = np.minimum(np.abs(residuals), MOST_ENLARGED * np.abs(self.response - fitted))
        far = sizes / (noise.sigma * relative * HALF_WEIGHT_AT)
        weights = 1 / np.maximum(1, 2 * far) if softly else 1 / (1 + far**2)
        penalties = self._penalties(noise) if learn else self.penalties
        return replace(self, weights=weights / relative**2, penalties=penalties, noise=noise)

    def refined(self, steps: int, *, softly: bool = False) -> Self:
        fit = self
        for _ in range(steps if self.robust else 0):
            before, fit = fit.fitted, fit.reweighed(softly=softly).solved()
            if np.abs(fit.fitted - before).mean() < 0.01 * fit.noise.sigma:
                break
        return fit

    def extended(self, design: Design, penalties: list[float]) -> Self:
        """The fit with more factors, which come last in `design`."""
        solution = np.pad(self.solution, (0, sum(design.sizes) - sum(self.design.sizes)))
        every = np.append(self.penalties, penalties)
        return replace(self, design=design, solution=solution, penalties=every).solved().refined(4)

    def leaving_out(self, rows: np.ndarray) -> Self:
        usable = self.usable.copy()
        usable[rows] = False
        fit = replace(self, usable=usable).solved()
        # Among a code's few rows, each one's weight still tells of those left out.
        crowded = len(self.solution) * ROWS_PER_TERM > len(usable)
        return fit.reweighed(learn=False).solved() if self.robust and crowded else fit

    def finished(self) -> Linear:
        design, fitted = self.design, self.fitted
        counts = design.totals(self.usable.astype(float))
        relative = self.noise.relative(fitted)
        precision = self.usable / relative**2
        gram = design.lines.T @ (design.lines * precision[:, None])
        unsure = self.penalties if self.robust else self._penalties(self.noise)
        far = np.abs(self._unshrunk(fitted)) / (self.noise.sigma * relative)
        roughness = design.totals(np.minimum(far, MOST_ROUGHNESS) * self.usable)
        # The geometric mean tells a catch-all code from one with a few wrong rows.
        logs = design.totals(np.log(np.maximum(far, 0.1)) * self.usable)
        wild = (logs > np.log(PLAINLY_WILD) * (counts + 2)) & (counts >= FEWEST_WILD)
        sizes = np.sqrt(design.totals(far**2 * self.usable) / np.maximum(counts, 1))
        wildness = np.where(wild, np.minimum(sizes, 4 * np.exp(logs / (counts + 2))), 1.0)
        return Linear(
            self.slopes,
            self.effects,
            1 / (design.totals(precision) + unsure[design.owners]),
            counts,
            np.divide(roughness, counts, out=np.full(len(counts), np.nan), where=counts > 1),
            wildness,
            np.linalg.inv(gram + 1e-6 * gram[0, 0] * np.eye(len(gram))),
            self.noise,
        )

    def _unshrunk(self, fitted: np.ndarray) -> np.ndarray:
        """Residuals, enlarged for how far each row has pulled the fit towards itself."""
        weights = self.weights * self.usable
        totals = self.design.totals(weights) + self.penalties[self.design.owners]
        others = np.maximum(totals[self.design.slots] - weights[:, None], 1e-12)
        pull = (weights[:, None] / others).sum(axis=1)
        rows = self.usable.sum()
        spare = max(rows - self.design.lines.shape[1], 1) / rows
        # Between studentised and left out: the first lets many factors explain the noise away,
        # and the second counts a rare code's whole effect as noise.
        return (self.response - fitted) * np.sqrt((1 + pull * np.clip(pull, 0.5, 2)) / spare)

    def _noise(self, fitted: np.ndarray, residuals: np.ndarray) -> Noise:
        sizes, errors = fitted[self.usable], np.abs(residuals[self.usable])
        noise = noise_growth(sizes, errors) if self.ruler.scale == "plain" else Noise(1.0)
        middle, upper = np.quantile(errors / noise.relative(sizes), [0.5, 0.8])
        # Where most prices are exact, the median alone would write off all the others.
        sigma = max(MAD_TO_SIGMA * middle, UPPER_TO_SIGMA * upper * (len(errors) >= 100))
        least = self.ruler.least_spread(self.ruler.size(np.median(sizes, keepdims=True)))[0]
        return replace(noise, sigma=float(max(sigma, least)))

    def _penalties(self, noise: Noise) -> np.ndarray:
        """The noise's variance over that of each factor's effects (MacKay's update)."""
        design, factors = self.design, len(self.penalties)
        totals = design.totals(self.weights * self.usable)
        free = np.bincount(
            design.owners, totals / (totals + self.penalties[design.owners]), factors
        )
        squares = np.bincount(design.owners, self.effects**2, factors)
        variance = squares / np.maximum(free, 0.5)
        return np.clip(noise.sigma**2 / (variance + 1e-300), NO_PENALTY, 1e5)


def fit_regression(
    design: Design,
    response: np.ndarray,
    ruler: Ruler,
    usable: np.ndarray,
    robust: bool,
    seed: int,
    steps: int = 4,
) -> Regression:
    penalties = np.full(len(design.sizes), 0.3 if robust else NO_PENALTY)
    start = np.zeros(design.lines.shape[1] + sum(design.sizes))
    fit = Regression(
        design,
        response,
        ruler,
        usable,
        robust,
        np.ones(len(response)),
        penalties,
        start,
        Noise(1.0),
    )
    fit = fit.solved().refined(steps, softly=True)
    if robust and 1 < design.lines.shape[1] <= MOST_TRIMMED_TERMS:
        fit = _unmasked(fit, np.random.default_rng(seed))
    return fit.refined(steps) if robust else fit.reweighed()


def _unmasked(fit: Regression, rng: np.random.Generator) -> Regression:
    """Start again without the rows that a resistant fit shows to have bent the line."""
    lines, usable = fit.design.lines, fit.usable
    residuals = fit.response - fit.fitted
    change, sigma = resistant_slopes(lines[usable], residuals[usable], rng)
    errors = np.abs(residuals - lines @ change)
    spread = max(sigma, 0.7 * fit.noise.sigma) * fit.noise.relative(fit.fitted + lines @ change)
    # A row that is as far from both lines has bent neither, and keeps its small weight.
    bent = usable & (errors > REJECTED_AT * spread) & (np.abs(residuals) < 0.7 * errors)
    if not bent.any() or bent.sum() > 0.4 * usable.sum():
        return fit
    solution = fit.solution.copy()
    solution[: len(change)] += change
    return replace(fit, usable=usable & ~bent, solution=solution)
