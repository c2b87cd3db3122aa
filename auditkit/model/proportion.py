"""Amounts taken as proportional to a quantity, when the normal rows understate the slope.

Auditors often check only the largest or smallest rows. Rows chosen by their amount flatten a
regression, which then misjudges every row of another size.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from auditkit.model.design import Line, learn_line
from auditkit.model.inputs import Inputs, Schema
from auditkit.model.regression import Regression

# Counts only. Other drivers, such as days or distance, often do have a slope under 1.
QUANTITY = re.compile(r"(?<![a-z])(quant|qty|units|pieces|pcs|menge|anzahl|aantal|cantidad)", re.I)
FLATTENED = (0.5, 0.9)


@dataclass(frozen=True)
class Proportion:
    number: int  # the quantity's position among the numbers
    line: Line

    def offset(self, inputs: Inputs) -> np.ndarray:
        return self.line.terms(inputs.numbers[:, self.number])[0]

    def gap(self, inputs: Inputs) -> np.ndarray:
        return np.isnan(inputs.numbers[:, self.number]) * self.line.deviation

    def hidden(self, inputs: Inputs) -> Inputs:
        """The inputs with a constant quantity, so that nothing learns the flat slope back."""
        numbers = inputs.numbers.copy()
        numbers[:, self.number] = 1.0
        return replace(inputs, numbers=numbers)


def find_proportion(
    schema: Schema, logged: tuple[bool, ...], inputs: Inputs, fit: Regression, slopes: np.ndarray
) -> Proportion | None:
    """A quantity whose slope is under 1, though the regression run the other way allows 1."""
    for at, number in enumerate(schema.numbers):
        slope = slopes[at]
        if logged[at] and QUANTITY.search(number.column) and FLATTENED[0] < slope < FLATTENED[1]:
            found = Proportion(at, learn_line(inputs.numbers[:, at], True))
            within = fit.design.within(found.offset(inputs), fit.usable)
            noise = np.square(fit.response - fit.fitted)[fit.usable].mean()
            if slope + noise / (slope * np.square(within[fit.usable]).mean() + 1e-12) >= 1:
                return found
    return None
