"""The fitted model of an amount: it predicts any row's expectation and spread."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from auditkit.model import tuning
from auditkit.model.arrays import Standardiser
from auditkit.model.boosting import Feature
from auditkit.model.calibration import Calibration
from auditkit.model.design import DesignSpec, Term, term_values
from auditkit.model.inputs import Encoder, Inputs, number_values
from auditkit.model.prediction import Prediction, TargetTransform
from auditkit.model.prices import ListedPrediction, PriceList
from auditkit.model.regression import LinearFeatures, LinearModel
from auditkit.model.scale import ScaleModel
from auditkit.model.signs import SignTable
from auditkit.model.trees import TreeEnsemble

if TYPE_CHECKING:
    from auditkit.model.learners import Learner


@dataclass(frozen=True)
class Offset:
    """A term whose coefficient is fixed at 1: the log of a quantity that the amount follows."""

    term: Term

    def hide(self, inputs: Inputs) -> Inputs:
        """The inputs with a constant quantity, so that nothing learns another slope for it."""
        numbers = inputs.numbers.copy(order="F")
        numbers[:, self.term.number] = 1.0
        return replace(inputs, numbers=numbers)

    def add_to(self, prediction: Prediction, inputs: Inputs) -> Prediction:
        unknown = np.isnan(inputs.numbers[:, self.term.number]) * self.term.deviation
        fitted = prediction.fitted + self.term.of(inputs)
        return replace(prediction, fitted=fitted, spread=np.hypot(prediction.spread, unknown))


@dataclass(frozen=True)
class MeanModel:
    """The fitted value: a linear model, which trees may correct or another learner replace."""

    linear: LinearModel
    corrections: TreeEnsemble | None = None  # in units of the linear model's noise
    learner: tuple[Standardiser, "Learner"] | None = None

    def predict(self, inputs: Inputs, linear: LinearFeatures) -> np.ndarray:
        if self.learner:
            standardiser, learner = self.learner
            return learner.predict(standardiser.of(plain_columns(self.linear.spec, inputs, linear)))
        if self.corrections:
            columns = [feature.values for feature in mean_features(inputs, linear)]
            return linear.fitted + self.corrections.total(columns) * linear.noise
        return linear.fitted


@dataclass(frozen=True)
class LocationScaleModel:
    """The expectation and spread that the columns give, leaving price lists aside."""

    transform: TargetTransform
    signs: SignTable
    offset: Offset | None
    mean: MeanModel
    scale: ScaleModel

    def predict(self, inputs: Inputs) -> Prediction:
        seen = self.offset.hide(inputs) if self.offset else inputs
        linear = self.mean.linear.predict(seen)
        fitted = self.mean.predict(seen, linear)
        spread = linear.spread * self.scale.predict(scale_features(seen, linear, fitted))
        prediction = Prediction(self.transform, fitted, spread, self.signs.lookup(inputs))
        return self.offset.add_to(prediction, inputs) if self.offset else prediction


@dataclass(frozen=True)
class AmountModel:
    """All that is needed to score an amount. `tuning` explains the three constants."""

    encoder: Encoder
    smooth: LocationScaleModel
    prices: PriceList | None
    prices_lapse: bool  # whether the list stops narrowing after the last normal row's date
    calibration: Calibration
    most_widened: float = tuning.MOST_WIDENED
    step_days: float = tuning.STEP_DAYS
    trend_doubt: float = tuning.TREND_DOUBT
    # A factor on the spread, the time after the normal rows at which it applies, and its limit.
    drift: tuple[float, float, float] = (1.0, 1.0, 1.0)

    def cutoff(self, confidence: float) -> float:
        """The score below which this share of normal rows lie."""
        return self.calibration.score(1 - confidence)

    def drift_in(self, table: pd.DataFrame) -> np.ndarray:
        """The factor by which each row's spread was widened for coming later."""
        clocks = (one for one in self.encoder.numbers if one.tells_time)
        ahead = [one.ahead(number_values(table[one.column], one.is_date)) for one in clocks]
        return self._drift(np.max([np.zeros(len(table)), *ahead], axis=0))

    def _drift(self, time_ahead: np.ndarray) -> np.ndarray:
        """Later rows' variance grows as a random walk's does."""
        factor, time, most = self.drift
        return np.minimum(np.sqrt(1 + (factor**2 - 1) * time_ahead / time), most)

    def predict(self, inputs: Inputs) -> Prediction:
        """Spreads grow for rows beyond the normal ones: leverage assumes that the line holds."""
        linear = self.smooth.mean.linear
        beyond, drift, time_ahead = np.zeros((3, len(inputs)))
        remote = np.zeros(len(inputs), dtype=bool)
        quantity = self.prices.unit_price.quantity if self.prices else -1
        slopes = linear.spec.main_slopes(linear.slopes)
        for at, number in enumerate(self.encoder.numbers):
            if number.tells_time:
                ahead = number.ahead(inputs.numbers[:, at])
                step = self.step_days if number.is_date else 1
                doubtful = np.where(ahead > 0, step + self.trend_doubt * ahead, 0)
                drift = np.hypot(drift, slopes[at] * doubtful)
                time_ahead = np.maximum(time_ahead, ahead)
            if not number.is_date:
                widths = linear.spec.main_terms[at].beyond(inputs)
                beyond = np.maximum(beyond, widths)
                remote |= (widths > 1) & (at != quantity)
        smooth = self.smooth.predict(inputs)
        widened = smooth.spread * np.minimum(1 + beyond, self.most_widened)
        smooth = replace(smooth, spread=np.hypot(widened * self._drift(time_ahead), drift))
        if self.prices is None:
            return smooth
        lapsed = (time_ahead > 0) & self.prices_lapse
        return ListedPrediction(
            **vars(smooth), prices=self.prices, inputs=inputs, lapsed=lapsed, remote=remote
        )


def plain_columns(spec: DesignSpec, inputs: Inputs, linear: LinearFeatures) -> np.ndarray:
    """What a learner sees: the terms, and each code as its effect."""
    return np.column_stack([term_values(spec.terms, inputs), linear.effects])


def mean_features(inputs: Inputs, linear: LinearFeatures, sigma: float = 1.0) -> list[Feature]:
    """What correcting trees see. `sigma` matters only while trees are grown."""
    return [
        *map(Feature, inputs.numbers.T),
        Feature(linear.fitted, sigma / 2),
        *(Feature(effects, sigma / 2) for effects in linear.effects.T),
        *(Feature(counts, 1, logged=True) for counts in linear.counts.T[: inputs.codes.shape[1]]),
    ]


def scale_features(
    inputs: Inputs,
    linear: LinearFeatures,
    fitted: np.ndarray,
    sigma: float = 1.0,
) -> list[Feature]:
    """What the scale model's trees see."""
    return [
        *mean_features(inputs, linear, sigma),
        *(Feature(roughness, 1, logged=True) for roughness in linear.roughness.T),
        Feature(linear.spread, sigma, logged=True),
        Feature((fitted - linear.fitted) / linear.noise, 0.5),
    ]
