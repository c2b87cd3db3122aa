"""The linear model that every other part builds on: a robust ridge regression with many levels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from auditkit.model import robust, tuning
from auditkit.model.arrays import dots, spaced_among
from auditkit.model.design import Design, DesignSpec, Term
from auditkit.model.inputs import Inputs
from auditkit.model.prediction import TargetTransform

NO_PENALTY = 1e-7
MOST_DIRECT = 200  # slots; more are solved by conjugate gradients
MOST_CG_STEPS = 45
FIRST_NOISE = 0.03  # of the response's spread: a guess, which says how closely to solve at first
SIGMA_ROWS = 20_000  # that are enough to show the noise
UPPER_TO_SIGMA = 0.78  # from the 80th percentile of a normal residual's size


@dataclass(frozen=True)
class Noise:
    """The residuals' standard deviation, as a power of the fitted value."""

    sigma: float
    power: float = 0.0
    typical: float = 1.0  # the fitted value at which it is `sigma`
    floor: float = 0.0  # the part of the base that does not grow
    largest: float = np.inf  # the fitted value at which it stops: no wild number excuses itself

    @classmethod
    def learn(cls, fitted: np.ndarray, errors: np.ndarray) -> Self:
        """With a `sigma` of 1. The growth is believed as far as the rows show it."""
        typical = float(np.median(np.abs(fitted)))
        if len(fitted) < tuning.GROWTH_ROWS or not typical or not errors.any():
            return cls(1.0)
        linear = cls(1.0, 1.0, typical, tuning.GROWTH_FLOOR, 2 * float(np.abs(fitted).max()))
        x = np.log(linear.growth(fitted))
        x, y = x - x.mean(), np.log(errors + 0.1 * np.median(errors) + 1e-6 * errors.mean())
        if x @ x < 1e-9:
            return cls(1.0)
        power, variance = (x @ y) / (x @ x), y.var() / (x @ x)
        power *= max(0.0, 1 - 4 * variance / max(power**2, 1e-12))
        return replace(linear, power=float(np.clip(1.1 * power, 0, 1)))

    def growth(self, fitted: np.ndarray) -> np.ndarray:
        size = np.minimum(np.abs(fitted), self.largest)
        return (self.floor + (1 - self.floor) * size / self.typical) ** self.power

    def at(self, fitted: np.ndarray) -> np.ndarray:
        return self.sigma * self.growth(fitted)


class LinearFeatures(NamedTuple):
    """The linear model's results for some rows, from which the later models predict."""

    fitted: np.ndarray
    spread: np.ndarray  # the standard error of prediction
    noise: np.ndarray  # the noise alone, without the uncertainty of the fit
    effects: np.ndarray  # rows x factors, like the next two
    counts: np.ndarray
    roughness: np.ndarray


@dataclass(frozen=True)
class LinearModel:
    """A fitted regression. Variances are in units of the noise's variance."""

    spec: DesignSpec
    slopes: np.ndarray
    slope_covariance: np.ndarray
    effects: np.ndarray  # by slot, like the next four
    effect_variances: np.ndarray
    counts: np.ndarray  # normal rows
    roughness: np.ndarray  # their mean absolute residual, in spreads
    inflation: np.ndarray  # their residuals' size in spreads if plainly above 1, else 1
    noise: Noise
    unknowns: tuple[tuple[Term, float], ...]  # as `DesignSpec.unknowns` gives them

    def predict(self, inputs: Inputs, design: Design | None = None) -> LinearFeatures:
        """The spread is wider for a rare, new or catch-all code, an empty cell and a far row."""
        design = design or self.spec.design(inputs)
        effects, variances, counts, roughness = (
            values[design.slots.T].T
            for values in (self.effects, self.effect_variances, self.counts, self.roughness)
        )
        fitted = sum(effects.T, dots(design.dense, self.slopes[None])[:, 0])
        leverage = np.einsum("ij,ij->i", dots(design.dense, self.slope_covariance), design.dense)
        noise = self.noise.at(fitted)
        variance = (noise * self.inflation[design.slots.T].max(axis=0, initial=1)) ** 2
        variance += self.noise.sigma**2 * sum(variances.T, leverage)
        for term, deviation in self.unknowns:
            variance += (term.of(inputs) * deviation) ** 2
        return LinearFeatures(fitted, np.sqrt(variance), noise, effects, counts, roughness)


@dataclass(frozen=True)
class Regression:
    """A fit in progress. Each step reweighs the rows by their residuals and solves again."""

    spec: DesignSpec
    design: Design
    response: np.ndarray
    transform: TargetTransform
    usable: np.ndarray  # the rows to learn from
    adapts: bool  # whether the weights and the penalties are learnt, or stay as they are
    weights: np.ndarray
    penalties: np.ndarray  # for each factor: how far its effects are shrunk, in rows
    solution: np.ndarray  # the slopes, then the effects
    noise: Noise

    @property
    def sigma(self) -> float:
        return self.noise.sigma

    @property
    def slopes(self) -> np.ndarray:
        return self.solution[: self.design.dense.shape[1]]

    @property
    def effects(self) -> np.ndarray:
        return self.solution[self.design.dense.shape[1] :]

    @cached_property
    def fitted(self) -> np.ndarray:
        return self.design.dense @ self.slopes + self.design.indicators @ self.effects

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.response - self.fitted

    def coefficients(self) -> tuple[float, np.ndarray]:
        """The intercept, for amounts in the ledger's own unit, and each term's coefficient."""
        intercept, coefficients = self.spec.coefficients(self.slopes)
        return intercept + float(np.log(self.transform.base)), coefficients

    def solved(self) -> Self:
        """Weighted least squares in which each factor's effects are shrunk towards zero."""
        design, weights = self.design, self.weights * self.usable
        penalty, weighted = self.penalties[design.owners], design.dense * weights[:, None]
        gram = design.dense.T @ weighted
        # A slope that the rows cannot tell from the constant stays at 0.
        gram += np.diag(np.where(np.arange(len(gram)), 1e-11, 1e-15) * gram[0, 0])
        cross, own = design.totals(weighted), weighted.T @ self.response
        wanted = design.totals(weights * self.response)
        if len(penalty) <= MOST_DIRECT:
            among = _pair_totals(design, weights) + np.diag(penalty)
            system = np.block([[gram, cross.T], [cross, among]])
            return replace(self, solution=np.linalg.solve(system, np.concatenate([own, wanted])))

        # The slopes are eliminated, which leaves a system that a diagonal preconditions well.
        inverse = np.linalg.inv(gram)

        def product(effects: np.ndarray) -> np.ndarray:
            among = design.totals(weights * (design.indicators @ effects)) + penalty * effects
            return among - cross @ (inverse @ (effects @ cross))

        effects = _conjugate_gradients(
            product,
            wanted - cross @ (inverse @ own),
            np.where(cross[:, 0] > 0, self.effects, 0),
            cross[:, 0] + penalty,
            tuning.SOLVED_WITHIN * self.sigma**2 * self.usable.sum() * self.adapts,
        )
        return replace(self, solution=np.concatenate([inverse @ (own - effects @ cross), effects]))

    def reweighed(self, *, softly: bool = False) -> Self:
        """`softly` uses Huber's weights, which cannot lose a whole rare code on the way."""
        errors = self._errors()
        noise = self._noise(errors)
        if not self.adapts:
            return replace(self, noise=noise)
        # A code's only row keeps its weight, however dear that code is.
        sizes, growth = np.minimum(errors, 4 * np.abs(self.residuals)), noise.growth(self.fitted)
        reach = noise.sigma * growth * tuning.HALF_WEIGHT_AT
        weights = robust.huber(sizes, reach / 2) if softly else robust.cauchy(sizes, reach)
        penalties = self._penalties(noise.sigma)
        return replace(self, weights=weights / growth**2, penalties=penalties, noise=noise)

    def refined(self, steps: int, *, softly: bool = False) -> Self:
        fit = self
        for _ in range(steps):
            before, fit = fit.fitted, fit.reweighed(softly=softly).solved()
            if np.abs(fit.fitted - before).mean() < 0.01 * fit.sigma:
                break
        return fit

    def without(self, rows: np.ndarray) -> Self:
        """Solved again without the rows where `rows` is true."""
        return replace(self, usable=self.usable & ~rows).solved()

    def model(self) -> LinearModel:
        design, growth = self.design, self.noise.growth(self.fitted)
        counts, precision = design.totals(self.usable.astype(float)), self.usable / growth**2
        gram = design.dense.T @ (design.dense * precision[:, None])
        penalties = self.penalties if self.adapts else self._penalties(self.sigma)
        sizes = self._errors() / (self.sigma * growth) * self.usable
        roughness = design.totals(np.minimum(sizes, tuning.MOST_ROUGHNESS))
        # The geometric mean tells a catch-all code from one with a few wrong rows.
        usual = np.exp(design.totals(np.log(np.maximum(sizes, 0.1)) * self.usable) / (counts + 2))
        catch_all = (usual > tuning.CATCH_ALL_AT) & (counts >= tuning.CATCH_ALL_ROWS)
        inflation = np.minimum(np.sqrt(design.totals(sizes**2) / np.maximum(counts, 1)), 4 * usual)
        return LinearModel(
            self.spec,
            self.slopes,
            np.linalg.inv(gram + 1e-6 * gram[0, 0] * np.eye(len(gram))),
            self.effects,
            1 / (design.totals(precision) + penalties[design.owners]),
            counts,
            roughness / np.where(counts > 1, counts, np.nan),
            np.where(catch_all & tuning.uses("scale inflation"), inflation, 1.0),
            self.noise,
            self.spec.unknowns(self.slopes),
        )

    def _errors(self) -> np.ndarray:
        """The residuals' sizes, enlarged for how far each row has pulled the fit towards itself."""
        weights, pull = self.weights * self.usable, np.zeros(len(self.weights))
        totals = self.design.totals(weights) + self.penalties[self.design.owners]
        for slots in self.design.slots.T:
            pull += weights / np.maximum(totals[slots] - weights, 1e-12)
        rows = self.usable.sum()
        spare = max(rows - self.design.dense.shape[1], 1) / rows
        # Between studentised and left out: the first lets many factors explain the noise away,
        # and the second counts a rare code's whole effect as noise.
        return np.abs(self.residuals) * np.sqrt((1 + pull * np.clip(pull, 0.5, 2)) / spare)

    def _noise(self, errors: np.ndarray) -> Noise:
        rows = spaced_among(self.usable, SIGMA_ROWS)
        fitted, errors = self.fitted[rows], errors[rows]
        grows = self.transform.scale == "plain" and tuning.uses("noise growth")
        noise = Noise.learn(fitted, errors) if grows else Noise(1.0)
        middle, upper = np.quantile(errors / noise.growth(fitted), [0.5, 0.8])
        # Where most prices are exact, the median alone would write off all the others.
        upper *= UPPER_TO_SIGMA * (len(rows) >= 100)
        least = self.transform.resolution(self.transform.inverse(np.median(fitted, keepdims=True)))
        return replace(noise, sigma=float(max(robust.MAD_TO_SIGMA * middle, upper, *least)))

    def _penalties(self, sigma: float) -> np.ndarray:
        """The noise's variance over that of each factor's effects (MacKay's update)."""
        owners, factors = self.design.owners, len(self.penalties)
        totals = self.design.totals(self.weights * self.usable)
        free = np.bincount(owners, totals / (totals + self.penalties[owners]), factors)
        variance = np.bincount(owners, self.effects**2, factors) / np.maximum(free, 0.5)
        return 1 / np.clip(variance / sigma**2, 1e-5, 1 / NO_PENALTY)


def fit_regression(
    spec: DesignSpec,
    inputs: Inputs,
    response: np.ndarray,
    transform: TargetTransform,
    usable: np.ndarray,
    seed: int,
    steps: int = 4,
) -> Regression:
    """Huber's weights first, then a high-breakdown check of the line, then Cauchy's weights."""
    design = spec.design(inputs)
    width, penalties = design.dense.shape[1], np.full(len(design.sizes), tuning.FIRST_PENALTY)
    noise = Noise(
        FIRST_NOISE * float(robust.spread(response[usable] - np.median(response[usable])))
    )
    start = np.ones(len(response)), penalties, np.zeros(width + sum(design.sizes)), noise
    fit = Regression(spec, design, response, transform, usable, True, *start)
    fit = fit.solved().refined(steps, softly=True)
    if 1 < width <= tuning.RESISTANT_TERMS and tuning.uses("resistant start"):
        fit = _unmasked(fit, np.random.default_rng(seed))
    return fit.refined(steps)


def _unmasked(fit: Regression, rng: np.random.Generator) -> Regression:
    """Start again without the rows that a resistant fit shows to have bent the line."""
    dense, usable, residuals = fit.design.dense, fit.usable, fit.residuals
    change, sigma = robust.mm_estimate(dense[usable], residuals[usable], rng)
    errors = np.abs(residuals - dense @ change)
    spread = max(sigma, 0.7 * fit.sigma) * fit.noise.growth(fit.fitted + dense @ change)
    # A row that is as far from both lines has bent neither, and keeps its small weight.
    bent = usable & (errors > tuning.REJECTED_AT * spread) & (np.abs(residuals) < 0.7 * errors)
    if not bent.any() or bent.sum() > 0.4 * usable.sum():
        return fit
    solution = np.concatenate([fit.slopes + change, fit.effects])
    return replace(fit, usable=usable & ~bent, solution=solution)


def _conjugate_gradients(
    product: Callable[[np.ndarray], np.ndarray],
    wanted: np.ndarray,
    x: np.ndarray,
    diagonal: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Improve `x` towards `product(x) = wanted`, until a step would gain less than `tolerance`.

    SciPy's stops on the plain residual, in which the many rare codes would count for nothing.
    """
    left = wanted - product(x)
    direction = left / diagonal
    gain = left @ direction
    for _ in range(MOST_CG_STEPS):
        change = product(direction)
        if not (curvature := direction @ change) > 0:
            break
        x, left = x + gain / curvature * direction, left - gain / curvature * change
        steepest, before = left / diagonal, gain
        if (gain := left @ steepest) <= tolerance + 1e-24 * (x @ (diagonal * x)):
            break
        direction = steepest + gain / before * direction
    return x


def _pair_totals(design: Design, weights: np.ndarray) -> np.ndarray:
    """The weight that each two slots have in common."""
    size = sum(design.sizes)
    totals = np.zeros(size * size)
    for first in range(len(design.sizes)):
        for second in range(first):
            pairs = design.slots[:, first] * size + design.slots[:, second]
            totals += np.bincount(pairs, weights, size * size)
    half = totals.reshape(size, size)
    return half + half.T + np.diag(design.totals(weights))
