"""What the model foresees for rows, before it looks at their amounts."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from auditkit.model.design import Design, Layout
from auditkit.model.inputs import Inputs
from auditkit.model.linear import Linear


@dataclass(frozen=True)
class Outlook:
    fitted: np.ndarray  # on the model's scale
    spread: np.ndarray
    signs: np.ndarray  # rows x 3: the chances of a credit, a zero and a charge

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.fitted[rows], self.spread[rows], self.signs[rows])


@dataclass(frozen=True)
class Clues:
    """The linear model's view of rows, which the later models build on."""

    fitted: np.ndarray
    spread: np.ndarray
    unit: np.ndarray  # the noise alone, without the doubt about the fit
    effects: np.ndarray  # rows x factors, like the next two
    counts: np.ndarray
    roughness: np.ndarray

    def for_expectation(self, inputs: Inputs, origin: float, step: float) -> np.ndarray:
        """Features for trees.

        They are rounded, to a `step` of the noise's size. A held-out figure is a little low
        where the row left out was high, and trees would learn to read that.
        """
        fits = np.round(np.column_stack([self.fitted - origin, self.effects]) / (step / 2))
        counts = _coarse(self.counts[:, : inputs.codes.shape[1]])
        return np.column_stack([inputs.numbers, fits, counts])

    def for_spread(
        self, inputs: Inputs, origin: float, step: float, fitted: np.ndarray
    ) -> np.ndarray:
        correction = np.round(2 * (fitted - self.fitted) / self.unit)
        more = _coarse(self.roughness), _coarse(self.spread / step), correction
        return np.column_stack([self.for_expectation(inputs, origin, step), *more])


def _coarse(values: np.ndarray) -> np.ndarray:
    return np.round(2 * np.log(values + 0.01))


def gather_clues(layout: Layout, linear: Linear, inputs: Inputs, design: Design) -> Clues:
    fitted, slots = linear.predict(design), design.slots
    spread = np.sqrt(linear.spread(design, fitted) ** 2 + layout.gaps(inputs, linear.slopes))
    by_factor = linear.effects[slots], linear.counts[slots], linear.roughness[slots]
    return Clues(fitted, spread, linear.noise.at(fitted), *by_factor)


def join_clues(parts: list[Clues], rows: list[np.ndarray]) -> Clues:
    """The parts' rows, back in their first order."""
    order = np.argsort(np.concatenate(rows))
    columns = ([getattr(part, field.name) for part in parts] for field in fields(Clues))
    return Clues(*(np.concatenate(pieces)[order] for pieces in columns))
