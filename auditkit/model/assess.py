"""Set recorded amounts against an outlook."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auditkit.model.inputs import Inputs
from auditkit.model.outlook import Outlook
from auditkit.model.prices import PriceList
from auditkit.model.scale import Ruler
from auditkit.model.signs import expected_sign

FIRM_BELOW = 0.05  # a list is firm if an honest row is off it less often than this
SHORT_LIST = 4
NARROWING = 0.35  # the power of that chance by which a list narrows the spread


@dataclass(frozen=True)
class Assessment:
    expected: np.ndarray
    sign: np.ndarray
    residual: np.ndarray  # on the model's scale, like the spread
    spread: np.ndarray

    @property
    def score(self) -> np.ndarray:
        return np.abs(self.residual) / self.spread


@dataclass(frozen=True)
class Bench:
    """Rows, with all that is needed to assess any amounts for them."""

    ruler: Ruler
    inputs: Inputs
    outlook: Outlook
    prices: PriceList | None = None
    own: np.ndarray | None = None  # for normal rows: the amounts with which they are on the list
    lapsed: np.ndarray | None = None  # rows so late that prices may have moved on
    remote: np.ndarray | None = None  # rows so unlike the normal ones that no list covers them

    def take(self, rows: np.ndarray) -> Self:
        own = None if self.own is None else self.own[rows]
        inputs, outlook = self.inputs.take(rows), self.outlook.take(rows)
        return type(self)(self.ruler, inputs, outlook, self.prices, own)

    def assess_smoothly(self, amounts: np.ndarray) -> Assessment:
        """As if there were no price list."""
        return replace(self, prices=None).assess(amounts)

    def assess(self, amounts: np.ndarray) -> Assessment:
        ruler, spread = self.ruler, self.outlook.spread
        sign, size = expected_sign(self.outlook.signs, amounts), ruler.size(self.outlook.fitted)
        if self.prices is not None:
            quote = self.prices.quote(self.inputs, amounts, self.own)
            covered = ~np.isnan(quote.size) & (True if self.remote is None else ~self.remote)
            current = covered & (True if self.lapsed is None else ~self.lapsed)
            off_list = np.where(current, quote.off_list, 1.0)
            # On a long list almost any amount is near some price, which must not excuse it.
            to_list, to_fit = (np.abs(np.abs(amounts) - np.abs(at)) for at in (quote.size, size))
            telling = (quote.choices <= SHORT_LIST) | (to_list >= 0.8 * to_fit)
            listed = (covered & quote.matched) | (telling & (off_list < FIRM_BELOW))
            size = np.where(listed, np.copysign(quote.size, size), size)
            spread = spread * off_list**NARROWING
        expected = sign * size + 0.0
        spread = np.maximum(spread * (sign != 0), ruler.least_spread(expected))
        return Assessment(expected, sign, ruler.residual(amounts, expected), spread)
