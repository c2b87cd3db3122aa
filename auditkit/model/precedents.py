"""What normal rows of each item cost, for reasons that can be checked from the sheet."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.model import tuning
from auditkit.model.arrays import spaced_rows
from auditkit.model.prices import UnitPrice
from auditkit.model.training import Trained, Training

MOST_DRIVERS = 3


@dataclass(frozen=True)
class Precedents:
    """The lowest and highest unit price of each item, with a last place for new items."""

    unit_price: UnitPrice
    rows: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    drivers: tuple[str, ...]  # the columns that move the expectation most


def learn_precedents(trained: Trained, ordinary: np.ndarray) -> Precedents:
    """From the `ordinary` rows only, so that a flagged row is never its own precedent."""
    training, price_list = trained.training, trained.model.prices
    inputs, amounts = training.inputs, training.amounts
    unit_price = price_list.unit_price if price_list else _steadiest_unit_price(training)
    items, prices = unit_price.items(inputs), unit_price.prices(inputs, amounts)
    size, kept = items.max() + 2, ordinary & ~np.isnan(prices) & (amounts > 0)
    lowest, highest = np.full(size, np.inf), np.zeros(size)
    np.minimum.at(lowest, items[kept], prices[kept])
    np.maximum.at(highest, items[kept], prices[kept])
    rows = np.bincount(items[kept], minlength=size)
    return Precedents(unit_price, rows, lowest, highest, _drivers(training))


def _drivers(training: Training) -> tuple[str, ...]:
    encoder, fit = training.encoder, training.regression
    numbers = zip(encoder.numbers, fit.spec.swings(fit.slopes), strict=True)
    swings = {number.column: swing for number, swing in numbers if not number.is_date}
    for at in encoder.own_codes:
        swings[encoder.codes[at].column] = fit.effects[fit.design.slots[:, at]].std()
    telling = [name for name in swings if swings[name] > 0.1 * max(swings.values())]
    return tuple(sorted(telling, key=lambda name: -swings[name])[:MOST_DRIVERS])


def _steadiest_unit_price(training: Training) -> UnitPrice:
    """By the leading code, and per unit of whichever number makes its rows most alike."""
    rows = spaced_rows(len(training.amounts), tuning.SELECTION_ROWS)
    inputs, amounts = training.inputs[rows], training.amounts[rows]

    def scatter(unit_price: UnitPrice) -> float:
        logs = pd.Series(np.log(unit_price.prices(inputs, amounts)))
        gaps = (logs - logs.groupby(unit_price.items(inputs)).transform("median")).abs()
        handicap = 1 if unit_price.quantity < 0 else 1.5
        return handicap * float(gaps.fillna(np.inf).quantile(0.6, "lower"))

    return min(training.unit_prices()[0], key=scatter)
