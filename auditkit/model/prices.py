"""Price lists: the unit prices at which each item has really been sold."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from auditkit.model import tuning
from auditkit.model.arrays import spaced_rows
from auditkit.model.inputs import Inputs
from auditkit.model.prediction import Prediction, Residuals
from auditkit.model.sensitivity import average_precision, misstated

ITEM_STRIDE = 4096.0  # above any span of log prices, so one sorted key holds item and price


@dataclass(frozen=True)
class UnitPrice:
    """How a row's unit price is read: which number is the quantity, and which code the item."""

    quantity: int  # or -1 for none, like the item
    item: int
    unit: float  # what the amounts are rounded to
    widest_match: float = tuning.WIDEST_MATCH

    def quantities(self, inputs: Inputs) -> np.ndarray:
        """NaN where a unit price makes no sense."""
        if self.quantity < 0:
            return np.ones(len(inputs))
        sizes = np.abs(inputs.numbers[:, self.quantity])
        return np.where(sizes > 0, sizes, np.nan)

    def items(self, inputs: Inputs) -> np.ndarray:
        return inputs.codes[:, self.item] if self.item >= 0 else np.zeros(len(inputs), np.int32)

    def prices(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        return np.where(amounts != 0, np.abs(amounts), np.nan) / self.quantities(inputs)

    def keys(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        return _key(self.items(inputs), self.prices(inputs, amounts))

    def tolerance(self, amounts: np.ndarray) -> np.ndarray:
        """What rounding the amount does to its log price."""
        rounding = 0.75 * self.unit / np.maximum(np.abs(amounts), self.unit)
        return np.clip(rounding, 1e-6, self.widest_match)

    def repeats(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        """How many other rows have each row's item and price."""
        keys, reach = self.keys(inputs, amounts), self.tolerance(amounts)
        rising = np.sort(keys)
        same = rising.searchsorted(keys + reach, "right") - rising.searchsorted(keys - reach)
        return np.where(np.isnan(keys), 0, same - 1)


class Quote(NamedTuple):
    """What a price list says of each row."""

    size: np.ndarray  # quantity x the nearest list price; NaN where the item has no list
    matched: np.ndarray
    off_list: np.ndarray  # the chance that an honest row of the item is off the list
    choices: np.ndarray  # how many prices the item has


@dataclass(frozen=True)
class PriceList:
    """The unit prices of the normal rows, by item. `tuning` explains the last five fields."""

    unit_price: UnitPrice
    items: np.ndarray  # of each entry; entries are sorted by item, then price
    prices: np.ndarray
    counts: np.ndarray
    rows: np.ndarray  # by item, with a last place for new items
    misses: np.ndarray  # by item: rows whose price no other row had
    narrows: bool  # whether an item that keeps to its list is given a narrower spread
    firm_below: float = tuning.FIRM_BELOW
    short_list: int = tuning.SHORT_LIST
    nearness: float = tuning.LIST_NEARNESS
    narrowing: float = tuning.LIST_NARROWING
    least_off_list: float = tuning.LEAST_OFF_LIST

    @cached_property
    def _entries(self) -> np.ndarray:
        return _key(self.items, self.prices)

    def quote(self, inputs: Inputs, amounts: np.ndarray, own: np.ndarray | None) -> Quote:
        """`own` holds the amounts with which these rows are listed (0 if not), to skip them."""
        unit_price, entries = self.unit_price, self._entries
        items, keys = unit_price.items(inputs), unit_price.keys(inputs, amounts)
        around = np.searchsorted(entries, keys)[:, None] + np.arange(-2, 2)
        near = around.clip(0, len(entries) - 1).astype(np.intp)
        others, rows, misses = self.counts[near], self.rows[items], self.misses[items]
        if own is not None:
            own_keys = unit_price.keys(inputs, own)
            others = others - (entries[near] == own_keys[:, None])
            rows = rows - ~np.isnan(own_keys)
            misses = misses - (~np.isnan(own_keys) & (unit_price.repeats(inputs, own) == 0))
        usable = (others > 0) & (self.items[near] == items[:, None]) & ~np.isnan(keys)[:, None]
        distances = np.where(usable, np.abs(entries[near] - keys[:, None]), np.inf)
        each, nearest = np.arange(len(keys)), distances.argmin(axis=1)
        distance = distances[each, nearest]
        size = self.prices[near[each, nearest]] * unit_price.quantities(inputs)
        return Quote(
            np.where(np.isfinite(distance), size, np.nan),
            distance <= unit_price.tolerance(amounts),
            np.clip((misses + 1) / (rows * self.narrows + 1), self.least_off_list, 1),
            np.bincount(self.items, minlength=len(self.rows))[items],
        )


@dataclass(frozen=True)
class ListedPrediction(Prediction):
    """A prediction that gives way to a list price, and narrows where items keep to their list."""

    prices: PriceList
    inputs: Inputs
    own: np.ndarray | None = None  # for normal rows: the amounts with which they are on the list
    lapsed: np.ndarray | bool = False  # rows so late that prices may have moved on
    remote: np.ndarray | bool = False  # rows so unlike the normal ones that no list covers them

    def quote(self, amounts: np.ndarray) -> Quote:
        return self.prices.quote(self.inputs, amounts, self.own)

    def is_listed(self, amounts: np.ndarray) -> np.ndarray:
        return self.quote(amounts).matched

    def residuals(self, amounts: np.ndarray) -> Residuals:
        prices, quote, size = self.prices, self.quote(amounts), self.transform.inverse(self.fitted)
        covered = ~(np.isnan(quote.size) | self.remote)
        off_list = np.where(~covered | self.lapsed, 1.0, quote.off_list)
        # On a long list almost any amount is near some price, which must not excuse it.
        to_list, to_fit = (np.abs(np.abs(amounts) - np.abs(at)) for at in (quote.size, size))
        telling = (quote.choices <= prices.short_list) | (to_list >= prices.nearness * to_fit)
        listed = (covered & quote.matched) | (telling & (off_list < prices.firm_below))
        size = np.where(listed, np.copysign(quote.size, size), size)
        return self._residuals(amounts, size, self.spread * off_list**prices.narrowing)


def with_price_list(
    smooth: Prediction,
    inputs: Inputs,
    amounts: np.ndarray,
    outliers: np.ndarray,
    candidates: list[list[UnitPrice]],
    narrows: bool,
) -> Prediction:
    """The held-out prediction with the list that best tells planted errors, if any list helps.

    `candidates` has the ways to read a unit price, for each code that may be the item.
    """
    rows, best = spaced_rows(len(amounts), tuning.MOST_PLANTED), smooth
    for ways in candidates:
        shares = [np.mean(way.repeats(inputs[rows], amounts[rows]) > 0) for way in ways]
        unit_price, repeated = ways[np.argmax(shares)], max(shares)
        if repeated < tuning.LEAST_REPEATED:
            continue
        listed = _listed_amounts(unit_price, inputs, amounts, outliers)
        if np.isnan(unit_price.keys(inputs, listed)).all():
            continue
        prices = _price_list(unit_price, inputs, listed, narrows)
        rival = ListedPrediction(**vars(smooth), prices=prices, inputs=inputs, own=listed)
        honest = rows[(listed[rows] != 0) | (amounts[rows] == 0)]
        wrong = _careful_errors(prices, inputs[honest], amounts[honest])
        old, new = (average_precision(p[honest], amounts[honest], wrong) for p in (best, rival))
        # Where nearly every price is on the list, a tie goes to the list, which explains more.
        wins_ties = repeated > 0.95 and best is smooth
        if new - old > (-1 if wins_ties else 1) * tuning.PRICE_LIST_GAIN:
            best = rival
    return best


def _listed_amounts(
    unit_price: UnitPrice, inputs: Inputs, amounts: np.ndarray, outliers: np.ndarray
) -> np.ndarray:
    """The amounts that may enter a list, else 0. A few rows padded alike vouch for nothing."""
    items, repeats = unit_price.items(inputs), unit_price.repeats(inputs, amounts)
    common = (repeats >= 2) & (repeats >= tuning.COMMON_PRICE * np.bincount(items)[items])
    return np.where(outliers & ~common, 0.0, amounts)


def _price_list(
    unit_price: UnitPrice, inputs: Inputs, listed: np.ndarray, narrows: bool
) -> PriceList:
    items, keys = unit_price.items(inputs), unit_price.keys(inputs, listed)
    priced = np.flatnonzero(~np.isnan(keys))
    _, first, counts = np.unique(keys[priced], return_index=True, return_counts=True)
    alone = unit_price.repeats(inputs, listed)[priced] == 0
    rows, misses = (np.bincount(items[priced], each, items.max() + 2) for each in (None, alone))
    entries = priced[first]
    prices = unit_price.prices(inputs, listed)[entries]
    return PriceList(unit_price, items[entries], prices, counts, rows, misses, narrows)


def _careful_errors(prices: PriceList, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
    """Errors that use a price which some item really has: the worst case for a list."""
    wrong, known = misstated(amounts), np.unique(prices.prices)
    wanted = prices.unit_price.prices(inputs, wrong)
    change = known[np.minimum(np.searchsorted(known, wanted), len(known) - 1)] / wanted
    return np.where(np.abs(np.log(change)) < 0.05, wrong * change, wrong)


def _key(items: np.ndarray, prices: np.ndarray) -> np.ndarray:
    return items * ITEM_STRIDE + np.round(np.log(prices), 7)
