"""What like rows cost, summarised in groups that a filter on the sheet gives again.

A group is the rows that share some codes, such as the item, and perhaps a band of one number or
date. Of each, a few spans of unit price are kept, with the number of rows inside. No row is kept.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from auditkit.keys import run_starts
from auditkit.model import tuning
from auditkit.model.arrays import spaced_rows
from auditkit.model.inputs import Inputs
from auditkit.model.prices import UnitPrice
from auditkit.model.training import Trained, Training

NONE = -1
MOST_DRIVERS = 3
FEWEST_GROUPED = 4  # rows; only an item's own group may be smaller
FEWEST_BANDED = 10
TRIMMED = (0.1, 0.25)  # the shares of a group that its narrower spans leave out at each end
CODE_BITS = 20  # enough for the levels of any code


@dataclass(frozen=True)
class Comparison:
    """One way to group the normal rows, and the spans of each group's unit prices."""

    codes: tuple[int, ...]  # those that a group's rows share
    band: int  # the number or date that cuts them further, or NONE
    by_day: bool  # whether that is a date
    quantity: int  # the number that prices are a unit of, or NONE for plain amounts
    exact: int  # so many spans end at real prices; the others are widened to round figures
    keys: np.ndarray  # by group, rising
    bands: np.ndarray  # groups x (first, last)
    spans: np.ndarray  # groups x spans x (lowest, highest), the widest first
    rows: np.ndarray  # by group
    inside: np.ndarray  # groups x spans

    def prices(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        return _prices(inputs, amounts, self.quantity)

    def find(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest group, or NONE, and whether the row belongs in it."""
        keys, values = _keys(inputs, self.codes), _banded(inputs, self.band, self.by_day)
        first, end = self.keys.searchsorted(keys), self.keys.searchsorted(keys, "right")
        # Complex numbers sort by their real part, then by their imaginary one.
        starts = self.keys.searchsorted(self.keys) + 1j * self.bands[:, 0]
        group = np.maximum(starts.searchsorted(first + 1j * values, "right") - 1, first)
        group = np.where((first < end) & ~np.isnan(values), group, NONE)
        lowest, highest = self.bands[group].T
        return group, (group != NONE) & (lowest <= values) & (values <= highest)

    def counting(self, inputs: Inputs, amounts: np.ndarray) -> Self:
        """With these rows added to the counts."""
        group, belongs = self.find(inputs)
        group, prices = group[belongs], self.prices(inputs, amounts)[belongs]
        rows, inside = _counts(self.spans, group, prices)
        return replace(self, rows=self.rows + rows, inside=self.inside + inside)

    def uncounted(self) -> Self:
        return replace(self, rows=0 * self.rows, inside=0 * self.inside)


@dataclass(frozen=True)
class Precedents:
    """The evidence that reasons quote."""

    unit_price: UnitPrice
    drivers: tuple[str, ...]  # the columns that move the expectation most
    comparisons: tuple[Comparison, ...] = ()  # the plainest first; an old model file has none

    def counting(self, inputs: Inputs, amounts: np.ndarray) -> Self:
        counted = (each.counting(inputs, amounts) for each in self.comparisons)
        return replace(self, comparisons=tuple(counted))

    def uncounted(self) -> Self:
        return replace(self, comparisons=tuple(each.uncounted() for each in self.comparisons))


def learn_precedents(trained: Trained, ordinary: np.ndarray) -> Precedents:
    """One span of each group is that of its `ordinary` rows, which are inside their range."""
    training, price_list = trained.training, trained.model.prices
    inputs, amounts = training.inputs, training.amounts
    unit_price = price_list.unit_price if price_list else _steadiest_unit_price(training)
    swings = _swings(training)
    dates = {at: one.column for at, one in enumerate(training.encoder.numbers) if one.is_date}
    filters = _filters(training, swings, unit_price.quantity, bool(price_list))
    comparisons = (
        _comparison(inputs, amounts, ordinary, codes, band, band in dates, quantity, not at)
        for at, (codes, band, quantity) in enumerate(filters)
    )
    moving = [name for name in swings if name not in dates.values()]
    drivers = [name for name in moving if swings[name] > 0.1 * swings[moving[0]]][:MOST_DRIVERS]
    found = tuple(each for each in comparisons if len(each.keys))
    return Precedents(unit_price, tuple(drivers), found)


def shown_decimals(prices: np.ndarray) -> np.ndarray:
    """Two, or as many as show three digits."""
    return np.clip(_three_digits(prices), 2, 12)


def _three_digits(prices: np.ndarray) -> np.ndarray:
    """The decimals that leave three digits; negative from 1,000 up."""
    return 2 - np.floor(np.log10(np.where(np.abs(prices) > 0, np.abs(prices), 1.0)))


def _prices(inputs: Inputs, amounts: np.ndarray, quantity: int) -> np.ndarray:
    """Rounded as they are shown, with halves away from zero as on a sheet. NaN if there is none."""
    units = np.ones(len(inputs)) if quantity == NONE else inputs.numbers[:, quantity]
    prices = amounts / np.where(units != 0, units, np.nan)
    scale = 10 ** shown_decimals(prices)
    return np.sign(prices) * np.floor(np.abs(prices) * scale + 0.5 + 1e-7) / scale


def _widened(spans: np.ndarray) -> np.ndarray:
    """To three digits, so that a model file holds no row's amount. A fixed price stays as it is."""
    scale, way = 10 ** np.clip(_three_digits(spans), None, 12), np.array([-1, 1])
    wider = np.round(way * np.ceil(way * spans * scale - 1e-9) / scale, 12)
    return np.where(spans[..., :1] == spans[..., 1:], spans, wider)


def _keys(inputs: Inputs, codes: tuple[int, ...]) -> np.ndarray:
    keys = np.zeros(len(inputs), dtype=np.int64)
    for code in codes:
        keys = (keys << CODE_BITS) + inputs.codes[:, code] + 1
    return keys


def _banded(inputs: Inputs, band: int, by_day: bool) -> np.ndarray:
    values = np.zeros(len(inputs)) if band == NONE else inputs.numbers[:, band]
    return np.floor(values) if by_day else values


def _comparison(
    inputs: Inputs,
    amounts: np.ndarray,
    ordinary: np.ndarray,
    codes: tuple[int, ...],
    band: int,
    by_day: bool,
    quantity: int,
    plainest: bool,
) -> Comparison:
    keys, values = _keys(inputs, codes), _banded(inputs, band, by_day)
    prices = _prices(inputs, amounts, quantity)
    known = np.flatnonzero(~np.isnan(values + prices))
    group, firsts, bands = _groups(keys[known], values[known], band != NONE)
    order, size = known[_order_within(group, prices[known])], np.bincount(group)
    rising, first = prices[order], size.cumsum() - size
    whole, *trimmed = (
        (rising[first + cut], rising[first + size - 1 - cut])
        for cut in ((share * size).astype(int) for share in (0, *TRIMMED))
    )
    usual = np.where(ordinary[order], rising, np.nan)
    core = np.fmin.reduceat(usual, first), np.fmax.reduceat(usual, first)
    spans, exact = np.array([whole, core, *trimmed]).transpose(2, 0, 1), 2 * plainest
    spans[:, exact:] = _widened(spans[:, exact:])
    groups = firsts, bands, spans, *_counts(spans, group, prices[known])
    kept = size >= (1 if plainest else FEWEST_GROUPED)
    found = Comparison(codes, band, by_day, quantity, exact, *(each[kept] for each in groups))
    unpriced = np.flatnonzero(np.isnan(prices))  # a filter on the sheet finds these rows too
    return found.counting(inputs[unpriced], amounts[unpriced]) if kept.any() else found


def _counts(spans: np.ndarray, group: np.ndarray, prices: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows in each group, and in each of its spans."""
    inside = (
        np.bincount(group[(lowest[group] <= prices) & (prices <= highest[group])], None, len(spans))
        for lowest, highest in spans.transpose(1, 2, 0)
    )
    return np.bincount(group, None, len(spans)), np.column_stack(list(inside))


def _order_within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """By group, then by value. NumPy sorts small whole numbers far faster than `lexsort` does."""
    order = np.argsort(values)
    small = groups.astype(np.min_scalar_type(groups.max(initial=0)))
    return order[np.argsort(small[order], kind="stable")]


def _groups(keys: np.ndarray, values: np.ndarray, banded: bool) -> tuple[np.ndarray, ...]:
    """Each row's group, then each group's key and band. A key's bands have like numbers of rows."""
    group, keys = pd.factorize(keys, sort=True)
    if not banded:
        return group, keys, np.zeros((len(keys), 2))
    order, sizes = _order_within(group, values), np.bincount(group)
    keys, values, place = keys.repeat(sizes), values[order], np.arange(len(order))
    cuts = np.maximum(sizes // np.maximum(FEWEST_BANDED, np.sqrt(sizes)), 1).astype(int)
    first = (sizes.cumsum() - sizes).repeat(sizes)
    is_new = (place == first) | (values != np.roll(values, 1))
    rank = np.maximum.accumulate(place * is_new) - first  # equal values stay together
    starts = run_starts(first + rank * cuts.repeat(sizes) // sizes.repeat(sizes))
    lengths = np.diff(starts, append=len(order))
    group[order] = np.arange(len(starts)).repeat(lengths)
    return group, keys[starts], np.column_stack([values[starts], values[starts + lengths - 1]])


def _swing(training: Training, code: int) -> float:
    fit = training.regression
    return float(fit.effects[fit.design.slots[:, code]].std())


def _swings(training: Training) -> dict[str, float]:
    """How far each column moves the expectation, the furthest first."""
    encoder, fit = training.encoder, training.regression
    names = (number.column for number in encoder.numbers)
    swings = dict(zip(names, fit.spec.swings(fit.slopes), strict=True))
    for at in encoder.own_codes:
        swings[encoder.codes[at].column] = _swing(training, at)
    return dict(sorted(swings.items(), key=lambda pair: -pair[1]))


def _filters(
    training: Training, swings: dict[str, float], quantity: int, proportional: bool
) -> Iterable[tuple[tuple[int, ...], int, int]]:
    """The codes, band and quantity of each comparison. All hold the item, if it matters."""
    encoder, codes = training.encoder, training.leading_codes[:MOST_DRIVERS]
    ranked = sorted(enumerate(encoder.numbers), key=lambda pair: -swings[pair[1].column])
    numbers = [at for at, number in ranked if not number.is_date][:MOST_DRIVERS]
    bands = [NONE, *numbers, *[at for at, number in ranked if number.is_date][:1]]
    item, pair = tuple(codes[:1]), tuple(codes[:2])
    matters = any(
        len(code.levels) == 1 or swings[code.column] > training.regression.sigma / 4
        for code in (encoder.codes[at] for at in item)
    )
    shared = (item, pair) if matters else ((), item)
    priced = [(each, band, quantity) for each in shared for band in bands]
    priced += [(tuple(each), NONE, quantity) for each in (pair, codes[::2], codes)]
    calendar = [at for at, code in enumerate(encoder.codes) if code.part in ("weekday", "month")]
    seasonal = [at for at in calendar if _swing(training, at) > training.regression.sigma / 2]
    priced += [((*shared[0], at), NONE, quantity) for at in seasonal]
    plain = [(shared[0], band, NONE) for band in numbers if not proportional]
    return dict.fromkeys([*priced, *plain])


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
