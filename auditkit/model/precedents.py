"""What normal rows of each item cost, for reasons that can be checked from the sheet."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.model.arrays import some_rows
from auditkit.model.expectation import Learnt
from auditkit.model.prices import Pricing

MOST_COMPARED = 5000
MOST_DRIVERS = 3


@dataclass(frozen=True)
class Precedents:
    """By item, with a last place for new items."""

    pricing: Pricing
    rows: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    drivers: tuple[str, ...]  # the columns that move the expectation most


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
    return Precedents(
        pricing, np.bincount(items, minlength=size), lowest, highest, _drivers(learnt)
    )


def _drivers(learnt: Learnt) -> tuple[str, ...]:
    training = learnt.training
    schema, fit = training.schema, training.regression
    numbers = zip(schema.numbers, training.layout.swings(fit.slopes), strict=True)
    swings = {number.column: swing for number, swing in numbers if not number.is_date}
    for at in schema.own_codes:
        swings[schema.codes[at].column] = fit.effects[fit.design.slots[:, at]].std()
    telling = [name for name in swings if swings[name] > 0.1 * max(swings.values())]
    return tuple(sorted(telling, key=lambda name: -swings[name])[:MOST_DRIVERS])


def _pricing(learnt: Learnt) -> Pricing:
    """By the leading code, and per unit of whichever number makes its rows most alike."""
    training, prices = learnt.training, learnt.expectation.prices
    if prices is not None:
        return prices.pricing
    rows = some_rows(len(training.amounts), MOST_COMPARED, training.seed)
    inputs, amounts = training.inputs.take(rows), training.amounts[rows]

    def scatter(pricing: Pricing) -> float:
        logs = pd.Series(np.log(pricing.prices(inputs, amounts)))
        gaps = (logs - logs.groupby(pricing.items(inputs)).transform("median")).abs()
        return float(gaps.fillna(np.inf).quantile(0.6, "lower")) * (
            1 if pricing.quantity < 0 else 1.5
        )

    item, unit = next(iter(training.leading_codes), -1), training.form.ruler.unit
    return min((Pricing(at, item, unit) for at in training.quantities), key=scatter)
