"""The whole expectation for one set of normal rows: fit, find the odd rows, fit without them."""

from dataclasses import dataclass, replace

import numpy as np

from auditkit.model.assess import Bench
from auditkit.model.boosting import MANY_ROWS
from auditkit.model.form import choose_form
from auditkit.model.inputs import Inputs, Schema
from auditkit.model.odd import odd_above
from auditkit.model.prices import PriceList
from auditkit.model.pricing import with_price_list
from auditkit.model.smooth import Smooth
from auditkit.model.tail import Tail, at_least_rounding, fit_tail
from auditkit.model.training import Recipe, Training, start_training

# Pareto shapes of honest tails. A row is dropped from the fit on stronger evidence than from the
# calibration, where a few wrong rows would raise the threshold above all the others.
HEAVIEST_KEPT = 0.4
HEAVIEST_CALIBRATED = 0.22
FEW_ODD = 0.005
MOST_WIDENED = 1.4
STEP_DAYS = 10  # prices rise in steps, so one may be this far ahead of its trend or behind it
TREND_DOUBT = 0.1


@dataclass(frozen=True)
class Expectation:
    schema: Schema
    smooth: Smooth
    prices: PriceList | None
    prices_move: bool  # whether a list lapses after the last normal row's date
    tail: Tail

    def cutoff(self, confidence: float) -> float:
        """The score below which this share of normal rows lie."""
        return self.tail.score(1 - confidence)

    def bench(self, inputs: Inputs) -> Bench:
        """Spreads grow for rows beyond the normal ones: leverage assumes that the line holds."""
        layout = self.smooth.layout
        beyond, drift = np.zeros((2, len(inputs)))
        lapsed, remote = np.zeros((2, len(inputs)), dtype=bool)
        quantity = self.prices.pricing.quantity if self.prices else -1
        slopes = layout.number_slopes(self.smooth.linear.slopes)
        for at, number in enumerate(self.schema.numbers):
            values = inputs.numbers[:, at]
            if number.is_date:
                later = values > number.highest
                days = np.where(later, STEP_DAYS + TREND_DOUBT * (values - number.highest), 0)
                drift = np.hypot(drift, slopes[at] * days)
                lapsed |= later & self.prices_move
            else:
                widths = layout.lines[at].beyond(values)
                beyond = np.maximum(beyond, widths)
                remote |= (widths > 1) & (at != quantity)
        outlook = self.smooth.outlook(inputs)
        spread = np.hypot(outlook.spread * np.minimum(1 + beyond, MOST_WIDENED), drift)
        outlook = replace(outlook, spread=spread)
        return Bench(self.smooth.form.ruler, inputs, outlook, self.prices, None, lapsed, remote)


@dataclass(frozen=True)
class Learnt:
    """An expectation, with what fitting it showed about the normal rows."""

    expectation: Expectation
    training: Training
    first: Bench  # held out, from the fit to all the rows
    held_out: Bench
    odd: np.ndarray  # left out of the fit


def learn_expectation(
    schema: Schema, inputs: Inputs, amounts: np.ndarray, recipe: Recipe, seed: int
) -> Learnt:
    form = choose_form(schema, inputs, amounts, recipe.searching, seed)
    training = start_training(schema, form, inputs, amounts, seed)
    if recipe.searching:
        training = training.with_proportion().with_combinations()
    # Odd rows are found by a robust model that is at least as flexible as the final one.
    scout = replace(recipe, robust=True, learner=None, boosting=not recipe.is_linear)
    smooth, first = _finished(training, scout)
    held_out, odd = first, _odd(first, amounts, HEAVIEST_KEPT)
    if (training.regression.usable & ~odd).sum() < training.regression.usable.sum() / 2:
        odd[:] = False
    if odd.any() or recipe != scout:
        training = training.without(odd, recipe.robust)
        if recipe == scout and len(odd) >= MANY_ROWS and odd.mean() < FEW_ODD:
            # So few rows cannot have moved the trees, whose losses are bounded.
            fit = training.regression
            linear = replace(smooth.linear, slopes=fit.slopes, effects=fit.effects)
            smooth = replace(smooth, linear=linear)
        else:
            smooth, held_out = _finished(training, recipe)
    tail = _calibrated(held_out, amounts, _odd(held_out, amounts, HEAVIEST_CALIBRATED))
    expectation = Expectation(schema, smooth, held_out.prices, _prices_move(training), tail)
    return Learnt(expectation, training, first, held_out, odd)


def _finished(training: Training, recipe: Recipe) -> tuple[Smooth, Bench]:
    smooth, bench = training.finish(recipe)
    if recipe.searching:
        bench = with_price_list(training, bench, _odd(bench, training.amounts, HEAVIEST_KEPT))
    return smooth, bench


def _odd(bench: Bench, amounts: np.ndarray, heaviest: float) -> np.ndarray:
    """Rows too far from the smooth expectation to be normal, unless a list price excuses them."""
    scores = bench.assess_smoothly(amounts).score
    odd = scores > odd_above(scores, heaviest)
    if bench.prices is not None:
        odd &= ~bench.prices.quote(bench.inputs, amounts, bench.own).matched
    return odd


def _calibrated(bench: Bench, amounts: np.ndarray, odd: np.ndarray) -> Tail:
    """Never below the scores without the price list, on which a lapsed or new item is judged."""
    listed, smooth = bench.assess(amounts).score, bench.assess_smoothly(amounts).score
    scores = np.maximum(at_least_rounding(listed[~odd]), at_least_rounding(smooth[~odd]))
    return fit_tail(scores, smooth[odd].min(initial=np.inf))


def _prices_move(training: Training) -> bool:
    """Whether the amounts have a trend of a thousandth or more over the normal rows' dates."""
    typical = 1.0 if training.form.ruler.scale == "log" else np.median(np.abs(training.amounts))
    return any(
        number.is_date and abs(coefficient) * (number.highest - number.lowest) > 1e-3 * typical
        for number, coefficient in zip(training.schema.numbers, training.slopes, strict=True)
    )
