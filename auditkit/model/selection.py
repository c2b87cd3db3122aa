"""Model selection: the regression's scale and terms, each chosen by its error on held-out rows."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.model import tuning
from auditkit.model.arrays import spaced_among, spaced_rows
from auditkit.model.design import Binning, DesignSpec, Factor, Term, group_keys, terms_of
from auditkit.model.expectation import Offset
from auditkit.model.inputs import Encoder, Inputs
from auditkit.model.prediction import TargetTransform, rounding_unit
from auditkit.model.regression import Regression, fit_regression
from auditkit.model.signs import SignCounts, count_signs, sign_class

# Counts only. Other drivers, such as days or distance, often do have a slope under 1.
QUANTITY = re.compile(r"(?<![a-z])(quant|qty|units|pieces|pcs|menge|anzahl|aantal|cantidad)", re.I)


class Interaction(NamedTuple):
    """A slope for each value of a code, as in pay = hours x the grade's rate + expenses."""

    number: int
    code: int
    levels: int

    def terms(self) -> list[Term]:
        return [Term(self.number, "value", only=(self.code, at)) for at in range(self.levels)]


@dataclass(frozen=True)
class ModelSpec:
    """The form of a regression, before it is fitted."""

    transform: TargetTransform
    logged: tuple[bool, ...]  # for each number
    signs: SignCounts | None  # with these, the regression is of the amount's size alone
    interaction: Interaction | None = None
    offset: Offset | None = None  # with this, of the amount for each unit

    def sizes(self, amounts: np.ndarray) -> np.ndarray:
        return np.abs(amounts) if self.signs else amounts

    def has_size(self, amounts: np.ndarray) -> np.ndarray:
        """The rows that the regression can learn from."""
        return (amounts != 0) | (self.signs is None)

    def fit(self, inputs: Inputs, amounts: np.ndarray, seed: int, steps: int = 4) -> Regression:
        response, usable = self.transform.forward(self.sizes(amounts)), self.has_size(amounts)
        if self.offset:
            response, inputs = response - self.offset.term.of(inputs), self.offset.hide(inputs)
        learnt = inputs[usable]
        terms = _terms(learnt, self.logged) + (self.interaction.terms() if self.interaction else [])
        spec = DesignSpec.learn(terms, learnt)
        return fit_regression(spec, inputs, response, self.transform, usable, seed, steps)


def choose_spec(
    encoder: Encoder, inputs: Inputs, amounts: np.ndarray, may_interact: bool, seed: int
) -> ModelSpec:
    """The plain regression, unless another form is clearly likelier."""
    unit, signs = rounding_unit(amounts), count_signs(inputs, amounts)
    rows = spaced_rows(len(amounts), tuning.SELECTION_ROWS)
    inputs, amounts = inputs[rows], amounts[rows]
    plain = ModelSpec(TargetTransform("plain", unit), (False,) * len(encoder.numbers), None)
    if np.count_nonzero(amounts) < 5:
        return plain
    best, (least, fit), others = plain, _losses(plain, inputs, amounts, seed), []
    if tuning.uses("log scale"):
        logged = tuple(
            not number.tells_time and (number.lowest >= 0 or signs.number == at)
            for at, number in enumerate(encoder.numbers)
        )
        others.append(
            ModelSpec(TargetTransform("log", unit, unit, tuning.WIDEST_LOG_SPREAD), logged, signs)
        )
    if np.bincount(sign_class(amounts)).max() < 0.99 * len(amounts):
        others.append(replace(plain, signs=signs))
    if may_interact and (interaction := _interaction(encoder, inputs, fit.residuals)):
        others.append(replace(plain, interaction=interaction))
    for spec in others:
        losses, fit = _losses(spec, inputs, amounts, seed)
        if spec.transform.scale == "log":
            other = replace(spec, logged=_better_logs(encoder, spec.logged, inputs, fit))
            if other.logged != spec.logged:
                other_losses, _ = _losses(other, inputs, amounts, seed)
                if _clearly_lower(other_losses, losses):
                    spec, losses = other, other_losses
        if _clearly_lower(losses, least):
            best, least = spec, losses
    return best


def _terms(inputs: Inputs, logged: tuple[bool, ...]) -> list[Term]:
    return [term for at, log in enumerate(logged) for term in terms_of(inputs, at, log)]


def _clearly_lower(losses: np.ndarray, than: np.ndarray) -> bool:
    saved = than - losses
    margin = (1.2 + 30 / len(saved)) * saved.std() / np.sqrt(len(saved))
    return bool(saved.mean() > max(tuning.SELECTION_GAIN, margin))


def _losses(
    spec: ModelSpec, inputs: Inputs, amounts: np.ndarray, seed: int
) -> tuple[np.ndarray, Regression]:
    """Each amount's negative log-likelihood under a fit that left it out, and the whole fit."""
    with tuning.without("noise growth"):  # which the losses below do not allow for
        fit, transform = spec.fit(inputs, amounts, seed, steps=2), spec.transform
    turns = inputs.turns(np.argsort(-np.array(fit.design.sizes), kind="stable").tolist())
    folds, fitted = turns % (3 if len(amounts) > 300 else 10), np.empty(len(amounts))
    for fold in np.unique(folds):
        fitted[folds == fold] = fit.without(folds == fold).fitted[folds == fold]
    sizes, has_size = spec.sizes(amounts), spec.has_size(amounts)
    resolution = transform.resolution(sizes)
    errors = np.abs(transform.residual(sizes, transform.inverse(fitted)))
    errors = np.maximum(errors, resolution / 2)
    spread = np.quantile(errors[has_size], 0.6)
    # Student's t with 4 degrees of freedom, over one rounding unit, so that scales compare.
    scores = np.minimum(errors / spread, tuning.SELECTION_FARTHEST)
    losses = -np.log(0.375 / spread * (1 + scores**2 / 4) ** -2.5 * resolution) * has_size
    return (losses + spec.signs.loss(inputs, amounts) if spec.signs else losses), fit


def _better_logs(
    encoder: Encoder, logged: tuple[bool, ...], inputs: Inputs, fit: Regression
) -> tuple[bool, ...]:
    """Switch each number whose other form fits better, with the codes' effects held fixed."""
    root = np.sqrt(fit.weights * fit.usable)
    left = (fit.response - fit.design.indicators @ fit.effects) * root

    def error(logged: tuple[bool, ...]) -> float:
        columns = (term.of(inputs) for term in _terms(inputs, logged))
        x = np.column_stack([root, *((values - values.mean()) * root for values in columns)])
        return float(np.square(left - x @ np.linalg.lstsq(x, left)[0]).sum())

    least = error(logged)
    for at, number in enumerate(encoder.numbers[: tuning.MOST_SWITCHED]):
        other = (*logged[:at], not logged[at], *logged[at + 1 :])
        if not number.tells_time and (found := error(other)) < tuning.LOG_SWITCH_ERROR * least:
            logged, least = other, found
    return logged


def _interaction(encoder: Encoder, inputs: Inputs, residuals: np.ndarray) -> Interaction | None:
    """The number and code whose slopes explain most of the residuals, if that is much."""
    residuals = np.clip(residuals, *np.quantile(residuals, [0.02, 0.98]))
    numbers = [at for at, number in enumerate(encoder.numbers) if not number.is_date]
    most = min(tuning.INTERACTION_LEVELS, len(inputs) // tuning.INTERACTION_ROWS_PER_LEVEL)
    codes = [at for at in encoder.own_codes if 1 < len(encoder.codes[at].levels) <= most]
    best, gain = None, tuning.INTERACTION_GAIN * (residuals @ residuals)
    for code in codes[: tuning.INTERACTION_COLUMNS]:
        levels = inputs.codes[:, code]
        for number in numbers[: tuning.INTERACTION_COLUMNS]:
            values = np.nan_to_num(inputs.numbers[:, number])
            values -= (np.bincount(levels, values) / np.maximum(np.bincount(levels), 1))[levels]
            products, squares = (np.bincount(levels, values * x) for x in (residuals, values))
            if (found := (products**2 / (squares + 1e-300)).sum()) > gain:
                best, gain = Interaction(number, code, len(encoder.codes[code].levels)), found
    return best


def find_offset(encoder: Encoder, inputs: Inputs, fit: Regression) -> Offset | None:
    """A quantity whose log slope is under 1, though the regression run the other way allows 1.

    Auditors often check only the largest or smallest rows. Rows chosen by their amount flatten a
    regression, which then misjudges every row of another size.
    """
    (flattest, steepest), slopes = tuning.FLATTENED_SLOPES, fit.spec.main_slopes(fit.slopes)
    for term, number, slope in zip(fit.spec.main_terms, encoder.numbers, slopes, strict=True):
        is_quantity = term.function == "log" and QUANTITY.search(number.column)
        if is_quantity and flattest < slope < steepest:
            offset = Offset(terms_of(inputs, term.number, logged=True)[0])
            within = fit.design.within(offset.term.of(inputs), fit.usable)[fit.usable]
            noise = np.square(fit.residuals[fit.usable]).mean()
            if slope + noise / (slope * np.square(within).mean() + 1e-12) >= 1:
                return offset
    return None


def with_combinations(
    encoder: Encoder, inputs: Inputs, fit: Regression, leading_codes: list[int]
) -> Regression:
    """Add effects that no column has alone, such as an item's price in one quarter.

    Factors are added greedily, while they lower the leave-one-out error of the residuals.
    """
    rows = spaced_among(fit.usable, tuning.MOST_SEARCHED)
    searched, farthest = inputs[rows], tuning.COMBINATION_FARTHEST
    left = np.clip((fit.residuals / fit.noise.at(fit.fitted))[rows], -farthest, farthest)
    candidates = _candidate_factors(encoder, searched, leading_codes)
    levels = {at: pd.factorize(group_keys(one, searched))[0] for at, one in enumerate(candidates)}
    factors, penalties = list(fit.spec.factors), list(fit.penalties)
    for _ in range(tuning.MOST_COMBINATIONS):
        gains = {at: _gain(groups, left) for at, groups in levels.items()}
        levels = {at: levels[at] for at in levels if gains[at][0] >= tuning.COMBINATION_GAIN}
        if not levels:
            break
        best = max(levels, key=lambda at: gains[at][0])
        groups, penalty = levels.pop(best), gains[best][1]
        left = left - (np.bincount(groups, left) / (np.bincount(groups) + penalty))[groups]
        factors.append(Factor.learn(candidates[best], inputs))
        penalties.append(penalty)
    if len(factors) == len(fit.spec.factors):
        return fit
    spec = replace(fit.spec, factors=tuple(factors))
    design = spec.design(inputs)
    start = np.pad(fit.solution, (0, sum(design.sizes) - len(fit.effects)))
    fit = replace(fit, spec=spec, design=design, solution=start, penalties=np.array(penalties))
    return fit.solved().refined(4)


def _candidate_factors(
    encoder: Encoder, inputs: Inputs, leading_codes: list[int]
) -> list[tuple[Binning, ...]]:
    bands = []
    for at, number in enumerate(encoder.numbers):
        span, values = number.highest - number.lowest, inputs.numbers[:, at]
        if number.is_date:
            bands += [Binning(at, days=days) for days in tuning.PERIODS if 2 * days <= span]
        elif span and not np.isnan(values).all():
            cuts = (np.nanquantile(values, np.arange(1, n) / n) for n in tuning.BANDS)
            end = [number.highest] * number.is_period  # later periods are in a band of their own
            bands += [Binning(at, edges=np.union1d(edges, end)) for edges in cuts]
    bands = bands[: tuning.MOST_GROUPINGS]
    varied = [at for at in leading_codes if np.ptp(inputs.codes[:, at])]
    codes = [Binning(at) for at in varied[: tuning.MOST_GROUPINGS]]
    first = codes[: tuning.COMBINATION_CODES]
    return [
        *((band,) for band in bands),
        *((code, band) for code in first for band in bands),
        *(pair for pair in combinations(codes, 2) if pair[0] in first),
    ]


def _gain(groups: np.ndarray, residuals: np.ndarray) -> tuple[float, float]:
    """The share of the squared error that the groups' other rows predict, at the best penalty."""
    others = np.bincount(groups, residuals)[groups] - residuals
    peers = np.bincount(groups)[groups] - 1
    best = 0.0, 0.0
    for penalty in tuning.COMBINATION_PENALTIES:
        guess = others / (peers + penalty)
        saved = guess * (2 * residuals - guess)
        if saved.sum() > tuning.COMBINATION_EVIDENCE * np.sqrt(saved @ saved):
            best = max(best, (float(saved.sum() / (residuals @ residuals)), penalty))
    return best
