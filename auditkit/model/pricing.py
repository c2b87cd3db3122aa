"""Decide whether a ledger has a price list that earns its place on held-out rows."""

from dataclasses import replace

import numpy as np

from auditkit.model.arrays import some_rows
from auditkit.model.assess import Bench
from auditkit.model.planting import MOST_PLANTED, misstated, precision
from auditkit.model.prices import PriceList, Pricing, learn_price_list, listed_amounts
from auditkit.model.training import Training

MOST_TRIED = 2
LEAST_REPEATED = 0.25
LEAST_GAIN = 0.005
NEAR_ENOUGH = 0.05


def with_price_list(training: Training, bench: Bench, odd: np.ndarray) -> Bench:
    """The bench with the list that best tells planted errors from honest rows, if any does."""
    amounts = training.amounts
    rows = some_rows(len(amounts), MOST_PLANTED, training.seed)
    best = bench
    for pricing, repeated in _candidates(training, rows):
        listed = listed_amounts(pricing, training.inputs, amounts, odd)
        if np.isnan(pricing.keys(training.inputs, listed)).all():
            continue
        prices = learn_price_list(pricing, training.inputs, listed, not training.form.proportion)
        rival = replace(bench, prices=prices, own=listed)
        honest = rows[(listed[rows] != 0) | (amounts[rows] == 0)]
        wrong = _careful(prices, rival.take(honest), amounts[honest], training.seed)
        before, after = (precision(b.take(honest), amounts[honest], wrong) for b in (best, rival))
        # Where nearly every price is on the list, a tie goes to the list, which explains more.
        if after - before > (-LEAST_GAIN if repeated > 0.95 and best is bench else LEAST_GAIN):
            best = rival
    return best


def _candidates(training: Training, rows: np.ndarray) -> list[tuple[Pricing, float]]:
    """Ways to read a unit price under which prices repeat, and the share of rows that do."""
    inputs, amounts = training.inputs.take(rows), training.amounts[rows]
    found = []
    for item in training.leading_codes[:MOST_TRIED] or [-1]:
        ways = [
            Pricing(quantity, item, training.form.ruler.unit) for quantity in training.quantities
        ]
        shares = [float(np.mean(way.repeats(inputs, amounts) > 0)) for way in ways]
        if max(shares) >= LEAST_REPEATED:
            found.append((ways[int(np.argmax(shares))], max(shares)))
    return found


def _careful(prices: PriceList, bench: Bench, amounts: np.ndarray, seed: int) -> np.ndarray:
    """Errors that use a price which some item really has: the worst case for a list."""
    wrong, known = misstated(amounts, seed), np.unique(prices.prices)
    wanted = prices.pricing.prices(bench.inputs, wrong)
    change = known[np.minimum(np.searchsorted(known, wanted), len(known) - 1)] / wanted
    return np.where(np.abs(np.log(change)) < NEAR_ENOUGH, wrong * change, wrong)
