"""What normal rows of each item cost, for reasons that can be checked from the sheet."""

from dataclasses import dataclass

import numpy as np

from auditkit.detect.model.expectation import Learnt
from auditkit.detect.model.prices import Pricing


@dataclass(frozen=True)
class Precedents:
    """By item, with a last place for new items."""

    pricing: Pricing
    rows: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


def learn_precedents(learnt: Learnt, ordinary: np.ndarray) -> Precedents:
    """From the `ordinary` rows only, so that a flagged row is never its own precedent."""
    training, pricing = learnt.training, _pricing(learnt)
    items, prices = (
        pricing.items(training.inputs),
        pricing.prices(training.inputs, training.amounts),
    )
    size = items.max() + 2
    kept = ordinary & ~np.isnan(prices) & (training.amounts > 0)
    items, prices = items[kept], prices[kept]
    lowest, highest = np.full(size, np.inf), np.zeros(size)
    np.minimum.at(lowest, items, prices)
    np.maximum.at(highest, items, prices)
    return Precedents(pricing, np.bincount(items, minlength=size), lowest, highest)


def _pricing(learnt: Learnt) -> Pricing:
    training, prices = learnt.training, learnt.expectation.prices
    if prices is not None:
        return prices.pricing
    quantity = -1 if training.quantity is None else training.quantity
    return Pricing(quantity, next(iter(training.leading_codes), -1), training.form.ruler.unit)
