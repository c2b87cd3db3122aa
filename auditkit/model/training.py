"""Fit the model of an amount, and predict every normal row from a fit that left it out."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from auditkit.model import tuning
from auditkit.model.arrays import Standardiser
from auditkit.model.boosting import boost
from auditkit.model.calibration import Calibration, at_least_rounding, calibrate, outlier_cutoff
from auditkit.model.expectation import (
    AmountModel,
    LocationScaleModel,
    MeanModel,
    mean_features,
    plain_columns,
    scale_features,
)
from auditkit.model.inference import textbook_fit
from auditkit.model.inputs import Encoder, Inputs, amounts_of
from auditkit.model.learners import Learner, fit_learner
from auditkit.model.one_sided import padded_side
from auditkit.model.prediction import Prediction
from auditkit.model.prices import ListedPrediction, UnitPrice, with_price_list
from auditkit.model.regression import LinearFeatures, Regression
from auditkit.model.scale import fit_scale
from auditkit.model.selection import (
    ModelSpec,
    choose_spec,
    find_offset,
    later_drift,
    with_combinations,
    with_proven_trends,
)
from auditkit.model.signs import KEEP_SIGN
from auditkit.records.columns import Columns
from auditkit.settings import Settings

MOST_THREADS = 3


@dataclass(frozen=True)
class FitPlan:
    """The steps that a `--model` is made of."""

    robust: bool = True
    boosting: bool = False
    searching: bool = False  # for an interaction, an offset, combinations and a price list
    learner: Any = None

    @property
    def is_linear(self) -> bool:
        return not self.boosting and self.learner is None


def plan_for(model: Any) -> FitPlan:
    plans = {
        "auto": FitPlan(boosting=True, searching=True),
        "ols": FitPlan(robust=False),
        "robust": FitPlan(),
        "boosting": FitPlan(boosting=True),
    }
    return plans[model] if isinstance(model, str) and model in plans else FitPlan(learner=model)


@dataclass(frozen=True)
class Training:
    """The normal rows, and the linear fit that every model starts from."""

    encoder: Encoder
    spec: ModelSpec
    inputs: Inputs
    amounts: np.ndarray
    regression: Regression
    seed: int
    tests: np.ndarray | None = None  # as `textbook_fit` gives them

    @classmethod
    def start(
        cls, encoder: Encoder, spec: ModelSpec, inputs: Inputs, amounts: np.ndarray, seed: int
    ) -> Self:
        return cls(encoder, spec, inputs, amounts, spec.fit(inputs, amounts, seed), seed)

    @cached_property
    def regressors(self) -> Inputs:
        return self.spec.offset.hide(self.inputs) if self.spec.offset else self.inputs

    @property
    def slopes(self) -> np.ndarray:
        """Of each number, in its own unit."""
        return self.regression.spec.main_slopes(self.regression.slopes)

    @property
    def leading_codes(self) -> list[int]:
        """The ledger's code columns, by how much of the amount each explains."""
        fit = self.regression
        variance = fit.effects[fit.design.slots[:, : len(self.encoder.codes)]].var(axis=0)
        return sorted(self.encoder.own_codes, key=lambda at: -variance[at])

    def unit_prices(self) -> list[list[UnitPrice]]:
        """For each code that may be the item, the ways in which a unit price may be read."""
        spec, fit = self.spec, self.regression
        near_one = np.abs(self.slopes - 1) < tuning.UNIT_SLOPE_WITHIN
        quantities = np.flatnonzero(near_one & np.array(spec.logged, dtype=bool)).tolist()
        if spec.offset:
            quantities = [spec.offset.term.number]
        elif len(quantities) != 1:
            strongest = np.argsort(-fit.spec.swings(fit.slopes), kind="stable").tolist()
            numbers = [at for at in strongest if not self.encoder.numbers[at].is_date]
            quantities = [*numbers[: tuning.PRICED_QUANTITIES], -1]
        items = self.leading_codes[: tuning.PRICED_CODES] or [-1]
        return [[UnitPrice(at, item, spec.transform.unit) for at in quantities] for item in items]

    def with_offset(self) -> Self:
        offset = tuning.uses("offset") and find_offset(self.encoder, self.inputs, self.regression)
        if not offset:
            return self
        spec = replace(self.spec, offset=offset)
        return self.start(self.encoder, spec, self.inputs, self.amounts, self.seed)

    def with_combinations(self) -> Self:
        if not tuning.uses("combinations"):
            return self
        inputs, codes = self.regressors, self.leading_codes
        fit = with_combinations(self.encoder, inputs, self.regression, codes)
        return replace(self, regression=fit)

    def with_proven_trends(self) -> Self:
        if not tuning.uses("trend check"):
            return self
        fit = with_proven_trends(self.encoder, self.regressors, self.regression)
        return replace(self, regression=fit)

    def without(self, outliers: np.ndarray, plan: FitPlan) -> Self:
        fit = self.regression
        if plan.robust:
            fit = fit.without(outliers).refined(2)
        else:
            fit = replace(fit, usable=self.spec.has_size(self.amounts) & ~outliers)
        if not plan.is_linear:
            return replace(self, regression=fit)
        fit, tests = textbook_fit(fit, self.inputs, plan.robust)
        return replace(self, regression=fit, tests=tests)

    def finish(self, plan: FitPlan) -> tuple[LocationScaleModel, Prediction]:
        """The model, and the normal rows as fits that left them out predict them."""
        fit, spec, inputs, amounts = self.regression, self.spec, self.inputs, self.amounts
        turns = inputs.turns(self.leading_codes)
        folds = turns % (tuning.SMALL_FOLDS if len(inputs) <= tuning.SMALL_ROWS else tuning.FOLDS)
        linear, mean = self._cross_validated(folds), MeanModel(fit.model())
        fitted = linear.fitted
        if plan.boosting and tuning.uses("boosting"):
            farthest = tuning.CORRECTION_FARTHEST
            trees, corrections = boost(
                mean_features(self.regressors, linear, fit.sigma),
                np.clip((fit.response - linear.fitted) / linear.noise, -farthest, farthest),
                fit.usable,
                turns,
                tuning.CORRECTION_TREES,
                tuning.CORRECTION_GAIN,
            )
            mean, fitted = replace(mean, corrections=trees), fitted + corrections * linear.noise
        if plan.learner is not None:
            learner, fitted = self._learner(plan.learner, linear, folds % tuning.FOLDS)
            mean = replace(mean, learner=learner)
        signs = spec.signs.held_out(inputs, amounts) if spec.signs else KEEP_SIGN.lookup(inputs)

        def prediction(spread: np.ndarray) -> Prediction:
            found = Prediction(spec.transform, fitted, spread, signs)
            return spec.offset.add_to(found, inputs) if spec.offset else found

        # Rows that were chosen by their amount say little about each item's own spread.
        by_row = not spec.offset and tuning.uses("scale model")
        features = scale_features(self.regressors, linear, fitted, fit.sigma) if by_row else None
        scale, factors = fit_scale(prediction(linear.spread), amounts, features, fit.usable, turns)
        table = spec.signs.table() if spec.signs else KEEP_SIGN
        model = LocationScaleModel(spec.transform, table, spec.offset, mean, scale)
        return model, prediction(linear.spread * factors)

    def _cross_validated(self, folds: np.ndarray) -> LinearFeatures:
        fit, inputs, context = self.regression, self.regressors, copy_context()

        def predict(held: np.ndarray) -> LinearFeatures:
            return context.copy().run(fit.leaving_out(held).model).predict(inputs[held])

        masks = [folds == fold for fold in np.unique(folds)]
        with ThreadPoolExecutor(1 if len(folds) < tuning.MANY_ROWS else MOST_THREADS) as pool:
            parts = [vars(part).values() for part in pool.map(predict, masks)]
        order = np.argsort(np.argsort(folds, kind="stable"))
        return LinearFeatures(*(np.concatenate(each)[order] for each in zip(*parts, strict=True)))

    def _learner(
        self, learner: Any, linear: LinearFeatures, folds: np.ndarray
    ) -> tuple[tuple[Standardiser, Learner], np.ndarray]:
        fit = self.regression
        columns = plain_columns(fit.spec, self.regressors, linear)
        standardiser = Standardiser.learn(columns[fit.usable])
        x, fitted = standardiser.of(columns), np.empty(len(columns))
        for fold in np.unique(folds):
            rest = fit.usable & (folds != fold)
            trial = fit_learner(learner, x[rest], fit.response[rest], self.seed)
            fitted[folds == fold] = trial.predict(x[folds == fold])
        final = fit_learner(learner, x[fit.usable], fit.response[fit.usable], self.seed)
        return (standardiser, final), fitted


@dataclass(frozen=True)
class Trained:
    """A fitted model, with what fitting it showed about the normal rows."""

    model: AmountModel
    training: Training
    first: Prediction  # held out, from the fit to all the rows
    held_out: Prediction
    outliers: np.ndarray  # left out of the fit
    padded_side: int  # 1 or -1 if the rows above or below the fit did not set the range, else 0


def train(table: pd.DataFrame, columns: Columns, settings: Settings) -> Trained:
    """Choose the form, fit, find the outliers, fit without them, and calibrate."""
    plan, seed = plan_for(settings.model), settings.seed
    encoder = Encoder.learn(table, columns.using, settings.country, not plan.is_linear)
    inputs, amounts = encoder.encode(table), amounts_of(table, columns)
    may_interact = plan.searching and tuning.uses("interaction")
    spec = choose_spec(encoder, inputs, amounts, may_interact, seed)
    training = Training.start(encoder, spec, inputs, amounts, seed)
    if plan.searching:
        training = training.with_offset().with_combinations()
    training = training.with_proven_trends()
    # Outliers are found by a robust model that is at least as flexible as the final one.
    first_plan = replace(plan, robust=True, learner=None, boosting=not plan.is_linear)
    smooth, first = _finished(training, first_plan)
    held_out, outliers = first, _outliers(first, amounts, tuning.HEAVIEST_FITTED)
    usable = training.regression.usable
    rejected = spec.has_size(amounts) & ~usable
    if (usable & ~outliers).sum() < usable.sum() / 2 or not tuning.uses("outlier removal"):
        outliers[:] = False
    if outliers.any() or plan != first_plan or plan.is_linear:
        training = training.without(outliers, plan)
        few = len(amounts) >= tuning.MANY_ROWS and outliers.mean() < tuning.FEW_OUTLIERS
        if few and plan.boosting:
            smooth = _with_coefficients(smooth, training.regression)
        else:
            smooth, held_out = _finished(training, plan)
    prices = held_out.prices if isinstance(held_out, ListedPrediction) else None
    side, clean = _clean_half(held_out, amounts)
    calibration = _calibration(held_out[clean], amounts[clean], rejected[clean])
    model = AmountModel(encoder, smooth, prices, _has_trend(training), calibration)
    if tuning.uses("later drift"):
        factor, days = later_drift(encoder, training.regressors, training.regression)
        model = replace(model, drift=(factor, days, min(factor**2, tuning.MOST_DRIFT)))
    return Trained(model, training, first, held_out, outliers, side)


def _finished(training: Training, plan: FitPlan) -> tuple[LocationScaleModel, Prediction]:
    smooth, held_out = training.finish(plan)
    if plan.searching and tuning.uses("price lists"):
        inputs, amounts, narrows = training.inputs, training.amounts, not training.spec.offset
        outliers = _outliers(held_out, amounts, tuning.HEAVIEST_FITTED)
        held_out = with_price_list(
            held_out, inputs, amounts, outliers, training.unit_prices(), narrows
        )
    return smooth, held_out


def _with_coefficients(smooth: LocationScaleModel, fit: Regression) -> LocationScaleModel:
    """The same trees on another fit. A few rows cannot have moved them: their loss is bounded."""
    unknowns = fit.spec.unknowns(fit.slopes)
    linear = replace(smooth.mean.linear, slopes=fit.slopes, effects=fit.effects, unknowns=unknowns)
    return replace(smooth, mean=replace(smooth.mean, linear=linear))


def _outliers(held_out: Prediction, amounts: np.ndarray, heaviest: float) -> np.ndarray:
    """Rows too far from the fitted value to be normal, unless a list price excuses them."""
    scores = held_out.smooth_residuals(amounts).score
    outliers = scores > outlier_cutoff(scores, heaviest)
    if isinstance(held_out, ListedPrediction):
        outliers &= ~held_out.quote(amounts).matched
    return outliers


def _clean_half(held_out: Prediction, amounts: np.ndarray) -> tuple[int, np.ndarray]:
    """The side on which rows look padded, if any, and the rows that may set the range."""
    smooth = held_out.smooth_residuals(amounts)
    sides = np.sign(smooth.residual)
    if isinstance(held_out, ListedPrediction):  # a list price is no sign of padding
        sides *= ~held_out.quote(amounts).matched
    sides[sides == 0] = np.resize([1, -1], (sides == 0).sum())
    side = padded_side(sides * smooth.score) if tuning.uses("one-sided check") else 0
    return side, sides != side


def _calibration(held_out: Prediction, amounts: np.ndarray, rejected: np.ndarray) -> Calibration:
    """Never below the scores without the price list, on which a lapsed or new item is judged.

    A cluster that the resistant start `rejected` is left out too, if it stands clear of the rest.
    """
    listed, smooth = held_out.residuals(amounts).score, held_out.smooth_residuals(amounts).score
    kept = ~_outliers(held_out, amounts, tuning.HEAVIEST_CALIBRATED)
    cluster = smooth > tuning.CLUSTER_GAP * smooth[~rejected].max()
    if cluster.sum() >= tuning.CLUSTER_ROWS:
        kept &= ~cluster
    scores = np.maximum(at_least_rounding(listed[kept]), at_least_rounding(smooth[kept]))
    return calibrate(scores, smooth[~kept].min(initial=np.inf))


def _has_trend(training: Training) -> bool:
    """Whether the amounts move by a thousandth or more over the normal rows' dates."""
    is_log = training.spec.transform.scale == "log"
    typical = 1.0 if is_log else np.median(np.abs(training.amounts))
    return any(
        number.is_date and abs(slope) * (number.highest - number.lowest) > 1e-3 * typical
        for number, slope in zip(training.encoder.numbers, training.slopes, strict=True)
    )
