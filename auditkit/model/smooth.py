"""The expectation and spread that the columns give, leaving price lists aside."""

from dataclasses import dataclass

import numpy as np

from auditkit.model.boosting import Trees
from auditkit.model.design import Layout
from auditkit.model.form import Form
from auditkit.model.inputs import Inputs
from auditkit.model.learners import Learner
from auditkit.model.linear import Linear
from auditkit.model.outlook import Clues, Outlook, gather_clues
from auditkit.model.widths import Widths


@dataclass(frozen=True)
class Features:
    """Standardised columns for models that take plain numbers. A code stands as its effect."""

    centre: np.ndarray
    deviation: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        return (values - self.centre) / self.deviation


def learn_features(values: np.ndarray) -> Features:
    deviation = values.std(axis=0)
    varies = deviation > 1e-12 * np.abs(values).max(axis=0, initial=0)
    return Features(values.mean(axis=0), np.where(varies, deviation, 1.0))


def plain_columns(layout: Layout, inputs: Inputs, clues: Clues) -> np.ndarray:
    return np.column_stack([layout.terms(inputs), clues.effects])


@dataclass(frozen=True)
class Substitute:
    """Another regression, in the linear model's place."""

    features: Features
    learner: Learner


@dataclass(frozen=True)
class Smooth:
    form: Form
    layout: Layout
    linear: Linear
    corrections: Trees | None  # of the linear fit, in units of its noise
    substitute: Substitute | None
    widths: Widths

    def outlook(self, inputs: Inputs) -> Outlook:
        seen = self.form.regressors(inputs)
        clues = gather_clues(self.layout, self.linear, seen, self.layout.design(seen))
        fitted, logs, step = clues.fitted, np.zeros(len(inputs)), self.linear.noise.sigma
        if self.corrections:
            correction = self.corrections.predict(
                clues.for_expectation(seen, self.form.ruler.origin, step)
            )
            fitted = fitted + correction * clues.unit
        if self.substitute:
            columns = self.substitute.features.of(plain_columns(self.layout, seen, clues))
            fitted = self.substitute.learner.predict(columns)
        if self.widths.trees:
            logs = self.widths.trees.predict(
                clues.for_spread(seen, self.form.ruler.origin, step, fitted)
            )
        return self.form.outlook(inputs, fitted, clues.spread * self.widths.factor(logs))
