"""The linear model that every other part builds on: a robust ridge regression with many levels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from auditkit.model import robust, tuning
from auditkit.model.arrays import dots
from auditkit.model.design import Design, DesignSpec, Term
from auditkit.model.inputs import Inputs
from auditkit.model.transform import TargetTransform

NO_PENALTY = 1e-7
MOST_DIRECT = 500  # slots; more are solved by conjugate gradients
MOST_CG_STEPS = 45
UPPER_TO_SIGMA = 0.78  # from the 80th percentile of a normal residual's size


@dataclass(frozen=True)
class Noise:
    """The residuals' standard deviation, as a power of the fitted value. New fits have no power."""

    sigma: float
    power: float = 0.0
    typical: float = 1.0  # the fitted value at which it is `sigma`
    floor: float = 0.0  # the part of the base that does not grow

    def at(self, fitted: np.ndarray) -> np.ndarray:
        base = self.floor + (1 - self.floor) * np.abs(fitted) / self.typical
        return self.sigma * base**self.power


@dataclass(frozen=True)
class LinearFeatures:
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

    def predict(self, inputs: Inputs) -> LinearFeatures:
        """The spread is wider for a rare, new or catch-all code, an empty cell and a far row."""
        design = self.spec.design(inputs)
        fitted = dots(design.dense, self.slopes[None])[:, 0] + design.indicators @ self.effects
        leverage = (dots(design.dense, self.slope_covariance) * design.dense).sum(axis=1)
        leverage += design.indicators @ self.effect_variances
        noise = self.noise.at(fitted)
        inflation = self.inflation[design.slots].max(axis=1, initial=1)
        variance = (noise * inflation) ** 2 + self.noise.sigma**2 * leverage
        for term, deviation in self.unknowns:
            variance += (term.of(inputs) * deviation) ** 2
        by_factor = (values[design.slots] for values in (self.effects, self.counts, self.roughness))
        return LinearFeatures(fitted, np.sqrt(variance), noise, *by_factor)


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
    sigma: float  # the residuals' standard deviation

    @property
    def slopes(self) -> np.ndarray:
        return self.solution[: self.design.dense.shape[1]]

    @property
    def effects(self) -> np.ndarray:
        return self.solution[self.design.dense.shape[1] :]

    @cached_property
    def fitted(self) -> np.ndarray:
        return self.design.dense @ self.slopes + self.design.indicators @ self.effects

    @property
    def residuals(self) -> np.ndarray:
        return self.response - self.fitted

    def coefficients(self) -> tuple[float, np.ndarray]:
        """The intercept, for amounts in the ledger's own unit, and each term's coefficient."""
        intercept, coefficients = self.spec.coefficients(self.slopes)
        return intercept + float(np.log(self.transform.base)), coefficients

    def solved(self) -> Self:
        weights = self.weights * self.usable
        solution = _ridge(self.design, self.response, weights, self.penalties, self.solution)
        return replace(self, solution=solution)

    def reweighed(self, *, learn: bool = True, softly: bool = False) -> Self:
        """`softly` uses Huber's weights, which cannot lose a whole rare code on the way."""
        residuals = self._adjusted_residuals()
        sigma = self._sigma(residuals) if learn else self.sigma
        if not self.adapts:
            return replace(self, sigma=sigma)
        # A code's only row keeps its weight, however dear that code is.
        sizes = np.minimum(np.abs(residuals), 4 * np.abs(self.residuals))
        reach = sigma * tuning.HALF_WEIGHT_AT
        weights = robust.huber(sizes, reach / 2) if softly else robust.cauchy(sizes, reach)
        penalties = self._penalties(sigma) if learn else self.penalties
        return replace(self, weights=weights, penalties=penalties, sigma=sigma)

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

    def leaving_out(self, rows: np.ndarray) -> Self:
        """As `without`, for cross-validation: no weight may still tell of those rows."""
        fit = self.without(rows)
        has_rare_codes = len(rows) < 100 * len(self.solution)
        return fit.reweighed(learn=False).solved() if self.adapts and has_rare_codes else fit

    def model(self) -> LinearModel:
        design, usable = self.design, self.usable
        counts = design.totals(usable.astype(float))
        gram = design.dense.T @ (design.dense * usable[:, None])
        penalties = self.penalties if self.adapts else self._penalties(self.sigma)
        sizes = np.abs(self._adjusted_residuals()) / self.sigma
        roughness = design.totals(np.minimum(sizes, tuning.MOST_ROUGHNESS) * usable)
        # The geometric mean tells a catch-all code from one with a few wrong rows.
        logs = design.totals(np.log(np.maximum(sizes, 0.1)) * usable) / (counts + 2)
        catch_all = (logs > np.log(tuning.CATCH_ALL_AT)) & (counts >= tuning.CATCH_ALL_ROWS)
        catch_all &= tuning.uses("scale inflation")
        root_mean_square = np.sqrt(design.totals(sizes**2 * usable) / np.maximum(counts, 1))
        return LinearModel(
            self.spec,
            self.slopes,
            np.linalg.inv(gram + 1e-6 * gram[0, 0] * np.eye(len(gram))),
            self.effects,
            1 / (counts + penalties[design.owners]),
            counts,
            np.divide(roughness, counts, out=np.full(len(counts), np.nan), where=counts > 1),
            np.where(catch_all, np.minimum(root_mean_square, 4 * np.exp(logs)), 1.0),
            Noise(self.sigma),
            self.spec.unknowns(self.slopes),
        )

    def _adjusted_residuals(self) -> np.ndarray:
        """Residuals, enlarged for how far each row has pulled the fit towards itself."""
        weights = self.weights * self.usable
        totals = self.design.totals(weights) + self.penalties[self.design.owners]
        others = np.maximum(totals[self.design.slots] - weights[:, None], 1e-12)
        pull = (weights[:, None] / others).sum(axis=1)
        rows = self.usable.sum()
        spare = max(rows - self.design.dense.shape[1], 1) / rows
        # Between studentised and left out: the first lets many factors explain the noise away,
        # and the second counts a rare code's whole effect as noise.
        return self.residuals * np.sqrt((1 + pull * np.clip(pull, 0.5, 2)) / spare)

    def _sigma(self, residuals: np.ndarray) -> float:
        middle, upper = np.quantile(np.abs(residuals[self.usable]), [0.5, 0.8])
        # Where most prices are exact, the median alone would write off all the others.
        upper *= UPPER_TO_SIGMA * (self.usable.sum() >= 100)
        typical = self.transform.inverse(np.median(self.fitted[self.usable], keepdims=True))
        return float(max(robust.MAD_TO_SIGMA * middle, upper, *self.transform.resolution(typical)))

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
    start = np.ones(len(response)), penalties, np.zeros(width + sum(design.sizes)), 1.0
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
    spread = max(sigma, 0.7 * fit.sigma)
    # A row that is as far from both lines has bent neither, and keeps its small weight.
    bent = usable & (errors > tuning.REJECTED_AT * spread) & (np.abs(residuals) < 0.7 * errors)
    if not bent.any() or bent.sum() > 0.4 * usable.sum():
        return fit
    solution = np.concatenate([fit.slopes + change, fit.effects])
    return replace(fit, usable=usable & ~bent, solution=solution)


def _ridge(
    design: Design,
    response: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    start: np.ndarray,
) -> np.ndarray:
    """Weighted least squares in which each factor's effects are shrunk towards zero."""
    dense, indicators = design.dense, design.indicators
    width, penalty = dense.shape[1], penalties[design.owners]
    weighted = dense * weights[:, None]
    gram = dense.T @ weighted
    gram += np.diag(1e-13 * np.diag(gram) + 1e-13 * gram[0, 0])
    cross = indicators.T @ weighted
    wanted = np.concatenate([weighted.T @ response, design.totals(weights * response)])
    if len(penalty) <= MOST_DIRECT:
        among = _pair_totals(design, weights) + np.diag(penalty)
        return np.linalg.solve(np.block([[gram, cross.T], [cross, among]]), wanted)

    # The slopes are eliminated, which leaves a system that a diagonal preconditions well.
    inverse, transposed = np.linalg.inv(gram), indicators.T
    diagonal = cross[:, 0] + penalty
    rest = wanted[width:] - cross @ (inverse @ wanted[:width])

    def product(effects: np.ndarray) -> np.ndarray:
        among = transposed @ (weights * (indicators @ effects)) + penalty * effects
        return among - cross @ (inverse @ (effects @ cross))

    shape = len(penalty), len(penalty)
    effects, _ = cg(
        LinearOperator(shape, product, dtype=float),
        rest,
        x0=np.where(cross[:, 0] > 0, start[width:], 0),
        rtol=1e-7,
        maxiter=MOST_CG_STEPS,
        M=LinearOperator(shape, lambda values: values / diagonal, dtype=float),
    )
    return np.concatenate([inverse @ (wanted[:width] - effects @ cross), effects])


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
