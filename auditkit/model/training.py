"""Fit the model of an amount, and predict every normal row from a fit that left it out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from auditkit.model import tuning
from auditkit.model.arrays import Standardiser
from auditkit.model.boosting import boost
from auditkit.model.calibration import (
    Calibration,
    at_least_rounding,
    calibrate,
    outlier_cutoff,
    padded_side,
)
from auditkit.model.expectation import (
    AmountModel,
    LocationScaleModel,
    MeanModel,
    mean_features,
    plain_columns,
    scale_features,
)
from auditkit.model.inputs import Encoder, Inputs, amounts_of
from auditkit.model.prediction import Prediction
from auditkit.model.prices import ListedPrediction, UnitPrice, with_price_list
from auditkit.model.regression import LinearFeatures, Regression
from auditkit.model.scale import fit_scale
from auditkit.model.selection import (
    ModelSpec,
    choose_spec,
    find_offset,
    with_combinations,
)
from auditkit.model.signs import KEEP_SIGN
from auditkit.model.trends import later_drift, with_limits
from auditkit.records.columns import Columns
from auditkit.settings import Settings


class FitPlan(NamedTuple):
    """The steps that a `--model` is made of."""

    robust: bool = True
    boosting: bool = False
    searching: bool = False  # for an interaction, an offset, combinations and a price list
    learner: Any = None
    rough: bool = False  # only sums over many rows are wanted, so a few trees give the spread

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

    @cached_property
    def regressors(self) -> Inputs:
        return self.spec.offset.hide(self.inputs) if self.spec.offset else self.inputs

    @property
    def slopes(self) -> np.ndarray:
        """Of each number, in its own unit."""
        return self.regression.spec.main_slopes(self.regression.slopes)

    @cached_property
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
        return replace(self, spec=spec, regression=spec.fit(self.inputs, self.amounts, self.seed))

    def completed(self, plan: FitPlan) -> Self:
        """With any combinations of columns, and with limits on each number."""
        fit = self.regression
        if plan.searching and tuning.uses("combinations"):
            fit = with_combinations(self.encoder, self.regressors, fit, self.leading_codes)
        fit = with_limits(self.encoder, self.regressors, fit, plan.is_linear)
        return replace(self, regression=fit)

    def without(self, outliers: np.ndarray, plan: FitPlan) -> Self:
        fit = self.regression
        if plan.robust:
            fit = fit.without(outliers).refined(2)
        else:
            fit = replace(fit, usable=self.spec.has_size(self.amounts) & ~outliers)
        if not plan.is_linear:
            return replace(self, regression=fit)
        from auditkit.model.inference import textbook_fit

        fit, tests = textbook_fit(fit, self.inputs, plan.robust)
        return replace(self, regression=fit, tests=tests)

    @cached_property
    def turns(self) -> np.ndarray:
        return self.inputs.turns(self.leading_codes)

    @cached_property
    def cross_validated(self) -> LinearFeatures:
        """Each row's figures from a regression that left its fold out."""
        fit, inputs = self.regression, self.regressors
        folds = tuning.SMALL_FOLDS if len(inputs) <= tuning.SMALL_ROWS else tuning.FOLDS
        masks = [self.turns % folds == fold for fold in range(min(folds, len(inputs)))]
        parts = [
            fit.without(held).model().predict(inputs[held], fit.design[held]) for held in masks
        ]
        order = np.empty(len(inputs), dtype=np.intp)
        order[np.concatenate([np.flatnonzero(held) for held in masks])] = np.arange(len(inputs))
        return LinearFeatures(
            *(np.hstack([x.T for x in each]).take(order, -1).T for each in zip(*parts, strict=True))
        )

    def finish(self, plan: FitPlan) -> tuple[LocationScaleModel, Prediction]:
        """The model, and the normal rows as fits that left them out predict them."""
        fit, spec, inputs, amounts = self.regression, self.spec, self.inputs, self.amounts
        linear, mean, turns = self.cross_validated, MeanModel(fit.model()), self.turns
        fitted = linear.fitted
        # Rows that were chosen by their amount say little about each item's own spread.
        by_row = not spec.offset and tuning.uses("scale model")
        if plan.boosting and tuning.uses("boosting"):
            farthest = tuning.CORRECTION_FARTHEST
            left = np.clip((fit.response - linear.fitted) / linear.noise, -farthest, farthest)
            features = mean_features(self.regressors, linear, fit.sigma)
            gain = tuning.CORRECTION_GAIN if plan.searching and by_row else tuning.BOOSTING_GAIN
            trees, corrections = boost(
                features, left, fit.usable, turns, tuning.CORRECTION_TREES, gain
            )
            mean, fitted = replace(mean, corrections=trees), fitted + corrections * linear.noise
        if plan.learner is not None:
            mean, fitted = self._with_learner(mean, plan.learner)
        signs = spec.signs.held_out(inputs, amounts) if spec.signs else KEEP_SIGN.lookup(inputs)

        def prediction(spread: np.ndarray) -> Prediction:
            found = Prediction(spec.transform, fitted, spread, signs)
            return spec.offset.add_to(found, inputs) if spec.offset else found

        features = scale_features(self.regressors, linear, fitted, fit.sigma) if by_row else []
        scale, factors = fit_scale(
            prediction(linear.spread), amounts, features, fit.usable, turns, plan.rough
        )
        table = spec.signs.table() if spec.signs else KEEP_SIGN
        model = LocationScaleModel(spec.transform, table, spec.offset, mean, scale)
        return model, prediction(linear.spread * factors)

    def _with_learner(self, mean: MeanModel, learner: Any) -> tuple[MeanModel, np.ndarray]:
        from auditkit.model.learners import fit_learner

        fit, folds = self.regression, self.turns % tuning.FOLDS
        columns = plain_columns(fit.spec, self.regressors, self.cross_validated)
        standardiser = Standardiser.learn(columns[fit.usable])
        x, fitted = standardiser.of(columns), np.empty(len(columns))
        for fold in np.unique(folds):
            rest = fit.usable & (folds != fold)
            trial = fit_learner(learner, x[rest], fit.response[rest], self.seed)
            fitted[folds == fold] = trial.predict(x[folds == fold])
        final = fit_learner(learner, x[fit.usable], fit.response[fit.usable], self.seed)
        return replace(mean, learner=(standardiser, final)), fitted


class Trained(NamedTuple):
    """A fitted model, with what fitting it showed about the normal rows."""

    model: AmountModel
    training: Training
    first: Prediction  # held out, from the fit to all the rows
    held_out: Prediction
    outliers: np.ndarray  # too far from the rest to learn from
    padded_side: int  # 1 or -1 if the rows above or below the fit did not set the range, else 0


def start_training(table: pd.DataFrame, columns: Columns, settings: Settings) -> Training:
    """Choose the form of the regression, and fit it."""
    plan, seed = plan_for(settings.model), settings.seed
    encoder, inputs = Encoder.learn(table, columns.using, settings.country, not plan.is_linear)
    amounts = amounts_of(table, columns)
    may_interact = plan.searching and tuning.uses("interaction")
    spec = choose_spec(encoder, inputs, amounts, may_interact, seed)
    training = Training(encoder, spec, inputs, amounts, spec.fit(inputs, amounts, seed), seed)
    return (training.with_offset() if plan.searching else training).completed(plan)


def train(training: Training, plan: FitPlan) -> Trained:
    """Add the trees and any price list, find the outliers, and calibrate."""
    amounts, usable = training.amounts, training.regression.usable
    # Outliers are found by a robust model that is at least as flexible as the final one.
    smooth, first = training.finish(plan._replace(learner=None, boosting=not plan.is_linear))
    scores = first.residuals(amounts).score
    outliers = scores > outlier_cutoff(scores, tuning.HEAVIEST_FITTED)
    if plan.searching and tuning.uses("price lists"):
        ways, narrows = training.unit_prices(), not training.spec.offset
        first = with_price_list(first, training.inputs, amounts, outliers, ways, narrows)
        outliers &= ~first.is_listed(amounts)
    outliers &= (usable & ~outliers).sum() >= usable.sum() / 2
    held_out, rejected = first, training.spec.has_size(amounts) & ~usable
    if not plan.boosting:  # else the outliers already have next to no weight
        training = training.without(outliers, plan)
        smooth, held_out = training.finish(plan)
    side, calibration = _calibration(held_out, amounts, rejected)
    prices = held_out.prices if isinstance(held_out, ListedPrediction) else None
    encoder, fitted = training.encoder, training.cross_validated.fitted
    drift = later_drift(encoder, training.regressors, training.regression, fitted)
    model = AmountModel(encoder, smooth, prices, _has_trend(training), calibration, drift=drift)
    return Trained(model, training, first, held_out, outliers, side)


def _calibration(
    held_out: Prediction, amounts: np.ndarray, rejected: np.ndarray
) -> tuple[int, Calibration]:
    """The side on which rows look padded, if any; and the calibration, which leaves that side out.

    It is never below the scores without the price list, on which a lapsed or new item is judged.
    A cluster that the resistant start `rejected` is left out too, if it stands clear of the rest.
    """
    smooth, listed = held_out.smooth_residuals(amounts), held_out.is_listed(amounts)
    sides = np.sign(smooth.residual) * ~listed  # a list price is no sign of padding
    sides[sides == 0] = np.resize([1, -1], (sides == 0).sum())
    side = padded_side(sides * smooth.score) if tuning.uses("one-sided check") else 0
    scores, clean = smooth.score, sides != side
    kept = clean & (listed | (scores <= outlier_cutoff(scores[clean], tuning.HEAVIEST_CALIBRATED)))
    cluster = clean & (scores > tuning.CLUSTER_GAP * scores[clean & ~rejected].max())
    if cluster.sum() >= tuning.CLUSTER_ROWS:
        kept &= ~cluster
    both = (at_least_rounding(one[kept]) for one in (held_out.residuals(amounts).score, scores))
    return side, calibrate(np.maximum(*both), scores[clean & ~kept].min(initial=np.inf))


def _has_trend(training: Training) -> bool:
    """Whether the amounts move by a thousandth or more over the normal rows' dates."""
    is_log = training.spec.transform.scale == "log"
    typical = 1.0 if is_log else np.median(np.abs(training.amounts))
    return any(
        number.tells_time and abs(slope) * (number.highest - number.lowest) > 1e-3 * typical
        for number, slope in zip(training.encoder.numbers, training.slopes, strict=True)
    )
