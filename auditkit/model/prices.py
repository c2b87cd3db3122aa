"""Price lists: the unit prices at which each item has really been sold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditkit.model.inputs import Inputs

ITEM_STRIDE = 4096.0  # above any span of log prices, so one sorted key holds item and price
WIDEST_MATCH = 0.002
COMMON_SHARE = 0.08  # of an item's rows, before an odd-looking price counts as listed


@dataclass(frozen=True)
class Pricing:
    """Which column is the quantity and which the item; -1 for none."""

    quantity: int
    item: int
    unit: float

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
        return np.clip(rounding, 1e-6, WIDEST_MATCH)

    def repeats(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        """How many other rows have each row's item and price."""
        keys, reach = self.keys(inputs, amounts), self.tolerance(amounts)
        rising = np.sort(keys)
        same = np.searchsorted(rising, keys + reach, "right") - np.searchsorted(
            rising, keys - reach
        )
        return np.where(np.isnan(keys), 0, same - 1)


@dataclass(frozen=True)
class Quote:
    """What a list says of each row."""

    size: np.ndarray  # quantity x the nearest list price; NaN where the item has no list
    matched: np.ndarray
    off_list: np.ndarray  # the chance that an honest row of the item is off the list
    choices: np.ndarray  # how many prices the item has


@dataclass(frozen=True)
class PriceList:
    pricing: Pricing
    items: np.ndarray  # of each entry; entries are sorted by item, then price
    prices: np.ndarray
    counts: np.ndarray
    rows: np.ndarray  # by item, with a last place for new items
    misses: np.ndarray  # by item: rows whose price no other row had
    narrows: bool  # whether an item that keeps to its list is given a narrower spread

    @cached_property
    def _entries(self) -> np.ndarray:
        return _key(self.items, self.prices)

    @cached_property
    def _choices(self) -> np.ndarray:
        return np.bincount(self.items, minlength=len(self.rows))

    def quote(self, inputs: Inputs, amounts: np.ndarray, own: np.ndarray | None) -> Quote:
        """`own` holds the amounts with which these rows are listed (0 if not), to skip them."""
        pricing, entries = self.pricing, self._entries
        items, keys = pricing.items(inputs), pricing.keys(inputs, amounts)
        around = np.searchsorted(entries, keys)[:, None] + np.arange(-2, 2)
        near = around.clip(0, len(entries) - 1).astype(np.intp)
        others, rows, misses = self.counts[near], self.rows[items], self.misses[items]
        if own is not None:
            own_keys = pricing.keys(inputs, own)
            others = others - (entries[near] == own_keys[:, None])
            rows = rows - ~np.isnan(own_keys)
            misses = misses - (~np.isnan(own_keys) & (pricing.repeats(inputs, own) == 0))
        usable = (others > 0) & (self.items[near] == items[:, None]) & ~np.isnan(keys)[:, None]
        distances = np.where(usable, np.abs(entries[near] - keys[:, None]), np.inf)
        each, nearest = np.arange(len(keys)), distances.argmin(axis=1)
        distance = distances[each, nearest]
        size = self.prices[near[each, nearest]] * pricing.quantities(inputs)
        return Quote(
            np.where(np.isfinite(distance), size, np.nan),
            distance <= pricing.tolerance(amounts),
            np.clip((misses + 1) / (rows * self.narrows + 1), 1e-3, 1),
            self._choices[items],
        )


def listed_amounts(
    pricing: Pricing, inputs: Inputs, amounts: np.ndarray, odd: np.ndarray
) -> np.ndarray:
    """The amounts that may enter a list, else 0. A few rows padded alike vouch for nothing."""
    items = pricing.items(inputs)
    repeats = pricing.repeats(inputs, amounts)
    common = (repeats >= 2) & (repeats >= COMMON_SHARE * np.bincount(items)[items])
    return np.where(odd & ~common, 0.0, amounts)


def learn_price_list(
    pricing: Pricing, inputs: Inputs, listed: np.ndarray, narrows: bool
) -> PriceList:
    items, keys = pricing.items(inputs), pricing.keys(inputs, listed)
    priced = np.flatnonzero(~np.isnan(keys))
    _, first, counts = np.unique(keys[priced], return_index=True, return_counts=True)
    alone = pricing.repeats(inputs, listed)[priced] == 0
    rows, misses = (
        np.bincount(items[priced], weights, items.max() + 2) for weights in (None, alone)
    )
    entries = priced[first]
    prices = pricing.prices(inputs, listed)[entries]
    return PriceList(pricing, items[entries], prices, counts, rows, misses, narrows)


def _key(items: np.ndarray, prices: np.ndarray) -> np.ndarray:
    return items * ITEM_STRIDE + np.round(np.log(prices), 7)
