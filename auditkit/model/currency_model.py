"""The whole model of one currency: how it is fitted, and the measures that it gives a row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from auditkit.keys import joint_ids
from auditkit.model import sensitivity, summary
from auditkit.model.arrays import spaced_among
from auditkit.model.cross_checks import CrossCheck, CrossCheckFit
from auditkit.model.expectation import AmountModel, LocationScaleModel
from auditkit.model.inputs import NEW, Inputs
from auditkit.model.precedents import Precedents, learn_precedents
from auditkit.model.prediction import Prediction, Residuals
from auditkit.model.signs import ANY_SIGN
from auditkit.model.training import FitPlan, Trained, Training, plan_for, start_training, train
from auditkit.records.columns import Columns
from auditkit.records.fit import Fit
from auditkit.settings import Settings

MEASURES = (
    *("expected", "score", "p_value", "forest_score", "forest_p", "sign", "spread", "new_code"),
    *("blind_expected", "blind_residual", "blind_spread"),
)


@dataclass(frozen=True)
class PartyBlindModel:
    """A fit that cannot see the party, so that no party is excused by its name."""

    code: int  # the party's position among the codes
    smooth: LocationScaleModel

    def predict(self, inputs: Inputs) -> Prediction:
        return self.smooth.predict(inputs.without_code(self.code))


@dataclass(frozen=True)
class CurrencyModel:
    """All that was learnt from the normal rows of one currency."""

    amount: AmountModel
    party_blind: PartyBlindModel | None  # needed only if the party is one of the columns used
    cross_check: CrossCheck
    precedents: Precedents
    power: sensitivity.PowerCurve
    fit: Fit
    credit_score: float | None = None  # the least score of a credit, if no ordinary row was one

    def measure(self, table: pd.DataFrame, amounts: np.ndarray) -> np.ndarray:
        """MEASURES x rows."""
        inputs = self.amount.encoder.encode(table)
        prediction = self.amount.predict(inputs)
        blind = self.party_blind.predict(inputs) if self.party_blind else prediction
        return self._measures(prediction.residuals(amounts), blind, inputs, amounts)

    def limits(self, expected: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The range: the amounts whose score is the cutoff."""
        transform, reach = self.amount.smooth.transform, self.fit.cutoff * spread
        return transform.amount_at(expected, -reach), transform.amount_at(expected, reach)

    def chance(self, expected: np.ndarray, spread: np.ndarray, materiality: float) -> np.ndarray:
        """The chance that a normal row is outside its range by a material amount."""
        if not materiality:
            return np.full(len(expected), self.fit.chance)
        transform = self.amount.smooth.transform
        sides = [transform.residual(expected + way * materiality, expected) for way in (-1, 1)]
        scores = np.maximum(np.abs(sides) / spread, self.fit.cutoff)
        return self.amount.calibration.chance(scores).mean(axis=0)

    def with_cutoff(self, cutoff: float) -> Self:
        chance = float(self.amount.calibration.chance(np.array(cutoff)))
        found = self.power.at(cutoff, self.fit.currency)
        return replace(self, fit=replace(self.fit, cutoff=cutoff, chance=chance, sensitivity=found))

    def with_power_at(self, materiality: float) -> Self:
        """With the errors planted again, if this model was not read from a file."""
        if self.power.trial is None:
            return self
        power = self.power.trial.power(materiality)
        found = power.at(self.fit.cutoff, self.fit.currency)
        return replace(self, power=power, fit=replace(self.fit, sensitivity=found))

    def _without_credits(self, own: Residuals, amounts: np.ndarray) -> Residuals:
        """Expect no credit, unless a textbook formula does, and let none pass as ordinary."""
        negative = (own.expected < 0) & (self.fit.formula is None)
        expected, sign = np.where(negative, 0.0, own.expected), np.where(negative, 0.0, own.sign)
        residual = self.amount.smooth.transform.residual(amounts, expected)
        most = np.where((amounts < 0) & (expected >= 0), -residual / self.credit_score, np.inf)
        # Raising an impossible expectation to 0 must not make its row look ordinary.
        shrunk = np.divide(
            residual, own.residual, out=np.ones(len(sign)), where=negative & (amounts > 0)
        )
        return Residuals(expected, sign, residual, np.minimum(own.spread * shrunk, most))

    def _measures(
        self, own: Residuals, blind: Prediction, inputs: Inputs, amounts: np.ndarray
    ) -> np.ndarray:
        own = own if self.credit_score is None else self._without_credits(own, amounts)
        # A price list would excuse a party's habitual price as surely as its name would.
        unaware = blind.smooth_residuals(amounts)
        new = (inputs.codes[:, self.amount.encoder.own_codes] == NEW).any(axis=1)
        return np.array(
            [
                *(own.expected, own.score, self.amount.calibration.chance(own.score)),
                *self.cross_check.measure(inputs, amounts),
                *(own.sign, own.spread, new, unaware.expected, unaware.residual, unaware.spread),
            ]
        )


def fit_currency(
    table: pd.DataFrame, columns: Columns, settings: Settings, marked: bool, currency: str
) -> tuple[CurrencyModel, np.ndarray]:
    """The model, and the MEASURES of its rows from fits that left them out."""
    started, plan = start_training(table, columns, settings), plan_for(settings.model)
    second_opinion = CrossCheckFit(started, columns.target, settings)
    trained = train(started, plan)
    amount, training, kept = trained.model, trained.training, ~trained.outliers
    inputs, amounts = training.inputs, training.amounts
    cutoff, held_out = amount.cutoff(Settings.confidence), trained.held_out.residuals(amounts)
    if plan.is_linear and not marked:
        held_out = _on_the_formula(held_out, amount.predict(inputs).residuals(amounts))
    power = _power_curve(trained, table, settings, cutoff)
    party_blind, blind = _party_blind(training, columns.party, plan) or (None, trained.held_out)
    precedents = learn_precedents(trained, held_out.score <= cutoff)
    cross_check = second_opinion.result(trained.outliers)
    fit = Fit(
        currency,
        settings.model if isinstance(settings.model, str) else type(settings.model).__name__,
        training.spec.transform.scale,
        (*summary.describe(trained, columns.target, plan.robust), *cross_check.notes),
        summary.coefficients(training, table),
        summary.r_squared(training.regression),
        summary.quality(trained.first, amounts),
        summary.quality(trained.held_out[kept], amounts[kept]),
        cutoff,
        1 - Settings.confidence,
        power.at(cutoff, currency),
        summary.formula(training) if plan.is_linear else None,
    )
    first_credit = min(1 / (len(amounts) + 1), (1 - Settings.confidence) / 2)
    has_credits = ((amounts < 0) & (held_out.score <= cutoff)).any()
    has_credits |= (amount.smooth.signs.expected < 0).any() and amounts.min() < 0
    credit_score = None if has_credits else amount.calibration.score(first_credit)
    model = CurrencyModel(amount, party_blind, cross_check, precedents, power, fit, credit_score)
    measures = model._measures(held_out, blind, inputs, amounts)
    return model, measures[:, _first_twins(inputs, amounts)]


def _first_twins(inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
    """For each row, the first that equals it. Twins fall into different folds, but must agree."""
    twins = joint_ids(amounts, *inputs.numbers.T, *inputs.codes.T)
    return np.unique(twins, return_index=True)[1][twins]


def _power_curve(
    trained: Trained, table: pd.DataFrame, settings: Settings, cutoff: float
) -> sensitivity.PowerCurve:
    training, amounts = trained.training, trained.training.amounts
    usual = (amounts != 0) & ~trained.outliers
    rows = spaced_among(usual if usual.any() else amounts != 0, sensitivity.MOST_ROWS)
    codes = table[[training.encoder.codes[at].column for at in training.leading_codes]]
    trial = sensitivity.Trial(trained.held_out[rows], amounts[rows], codes.iloc[rows], cutoff)
    return trial.power(settings.materiality)


def _party_blind(
    training: Training, party: str | None, plan: FitPlan
) -> tuple[PartyBlindModel, Prediction] | None:
    encoder, spec = training.encoder, training.spec
    code = next((at for at in encoder.own_codes if encoder.codes[at].column == party), None)
    if code is None:
        return None
    if spec.signs and spec.signs.code == code:  # with the party hidden, nothing tells the sign
        spec = replace(spec, signs=ANY_SIGN)
    inputs = training.inputs.without_code(code)
    fit = spec.fit(inputs, training.amounts, training.seed, steps=2)
    blind = replace(training, spec=spec, inputs=inputs, regression=fit)
    smooth, held_out = blind.completed(plan).finish(FitPlan(rough=True))
    return PartyBlindModel(code, smooth), held_out


def _on_the_formula(held_out: Residuals, final: Residuals) -> Residuals:
    """Show rows against the final fit, which a reviewer can reperform.

    A far row keeps its held-out score: as with studentised residuals, its spread shrinks by as
    much as it pulled the fit. A row that all but made its own fit stays as it was held out.
    """
    far = (np.maximum(held_out.score, final.score) > 1) & (held_out.residual != 0)
    pull = np.divide(final.residual, held_out.residual, out=np.ones(len(far)), where=far)
    moved = (pull > 0.1) & (pull < 4)
    return Residuals(
        np.where(moved, final.expected, held_out.expected),
        np.where(moved, final.sign, held_out.sign),
        np.where(moved, final.residual, held_out.residual),
        held_out.spread * np.where(moved, pull, 1.0),
    )
