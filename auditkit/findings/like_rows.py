"""Finds the group of like rows that best shows why a row is flagged, for its reason to quote.

A row outside its range is set against rows that were learnt from, and a row that is far from its
peers against other tested rows. Either group is one that a filter on the sheet finds again.
"""

from bisect import bisect_left
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.keys import joint_ids
from auditkit.model.inputs import Inputs
from auditkit.model.precedents import NONE, Comparison, shown_decimals

PER_CONDITION = 0.96  # a comparison's merit falls so for each step away from the item alone
OFF_EXPECTATION = 0.5  # and if its prices do not take in the expected one
NEAR_SIDE = 0.5  # the least share of a group that the span must hold
AGAINST = 1e-3  # the merit of a group that speaks against the flag; any that is for it has more

UNDATED = -1e18  # before every time
REACH = 4  # peers on each side, before the band is widened to whole days
LEAST_SHOWN = 0.3  # of a row's own residual must show in the quoted prices
FEWEST_OF_PARTY = 3
QUOTE = ("rows quoted", "median", "first", "last", "of party")


class LikeRows(NamedTuple):
    """By flagged row: `inside` of `others` like rows had a price in `span`, and it has `price`."""

    comparison: np.ndarray  # its position, or NONE if none tells for the flag or against it
    against: np.ndarray  # whether most of the group had much the same price as the row
    group: np.ndarray
    exact: np.ndarray  # whether the span ends at real prices
    span: np.ndarray  # rows x (lowest, highest)
    inside: np.ndarray
    others: np.ndarray
    itself: np.ndarray  # whether the row is in the group too, though not among the `others`
    price: np.ndarray
    as_credit: np.ndarray  # whether a credit's size is set against charges
    merit: np.ndarray


def like_rows(
    comparisons: tuple[Comparison, ...],
    inputs: Inputs,
    amounts: np.ndarray,
    expected: np.ndarray,
    learnt: np.ndarray,
) -> LikeRows:
    """A span that the row lies beyond, on the side of its flag, or else a narrow one that it is in.

    `learnt` marks the rows that are themselves among the normal ones.
    """
    found = [
        _best_span(at, each, inputs, amounts, expected, learnt)
        for at, each in enumerate(comparisons)
    ]
    best = np.argmax([each.merit for each in found], axis=0), np.arange(len(amounts))
    return LikeRows(*(np.array(figures)[best] for figures in zip(*found, strict=True)))


def _best_span(
    at: int,
    comparison: Comparison,
    inputs: Inputs,
    amounts: np.ndarray,
    expected: np.ndarray,
    learnt: np.ndarray,
) -> LikeRows:
    group, belongs = comparison.find(inputs)
    price, due = (comparison.prices(inputs, each) for each in (amounts, expected))
    spans, inside = comparison.spans[group], comparison.inside[group]
    lowest, highest = spans.transpose(2, 0, 1)
    as_credit = (price < 0) & (due < 0) & (lowest[:, -1] > 0)
    price, due = (np.where(as_credit, -each, each)[:, None] for each in (price, due))
    itself = learnt & belongs
    others = np.where(group == NONE, 0, comparison.rows[group] - itself)
    # A credit that was learnt from may be inside a span that its size is beyond.
    counted = (itself & as_credit)[:, None] & (lowest <= -price) & (-price <= highest)
    gap = np.select([price > due, price < due], [price - highest, lowest - price], 0)
    telling = (gap > 0) & ~counted & (others[:, None] > 0)
    telling &= inside >= NEAR_SIDE * others[:, None]

    share = (inside + 1) / (others[:, None] + 2)
    clearance = np.divide(gap, gap + highest - lowest, out=np.zeros(gap.shape), where=telling)
    astray = np.maximum(lowest - due, due - highest) > np.abs(price - due) / 4
    merit = share**2 * (2 + clearance) * np.where(astray, OFF_EXPECTATION, 1)
    merit *= PER_CONDITION ** (abs(len(comparison.codes) - 1) + (comparison.band != NONE))
    merit = np.where(telling, merit, 0)
    # Of spans that hold the same rows, the first is the one that may be exact.
    merit[:, 1:] *= (inside[:, 1:] != inside[:, :-1]) | ~telling[:, :-1]
    alike = (lowest <= price) & (price <= highest) & (inside > itself[:, None])
    alike &= (highest - lowest <= np.abs(price - due) / 2) & (others[:, None] > 0)
    merit[alike] = AGAINST
    span = merit.argmax(axis=1)
    best = np.arange(len(amounts)), span
    return LikeRows(
        np.where(merit[best] > 0, at, NONE),
        alike[best],
        group,
        span < comparison.exact,
        spans[best],
        inside[best],
        others,
        itself,
        price[:, 0],
        as_credit,
        merit[best],
    )


def like_peers(rows: pd.DataFrame, side: pd.Series) -> pd.DataFrame:
    """The QUOTE of each row in `side`, if nearby rows' median price bears out its own residual.

    `side` has those residuals, turned round where the unit price is negative.
    `rows` has the `item`, `party`, `day` and `unit price` of all the tested rows of their items.
    The rows of a row's own party are preferred.
    """
    rows = rows[rows["unit price"].notna() & rows["item"].isin(rows["item"][side.index])]
    item, party, day, price = (rows[n].to_numpy() for n in ("item", "party", "day", "unit price"))
    side = side[side.index.isin(rows.index)]
    at, quotes = rows.index.get_indexer(side.index), np.full((len(QUOTE), len(side)), np.nan)
    for of_party, fewest in enumerate((1, FEWEST_OF_PARTY)):
        group = joint_ids(item, party) if of_party else joint_ids(item)
        others, median, first, last = _medians_nearby(group, day, price, at)
        gap, smaller = price[at] - median, np.minimum(np.abs(price[at]), np.abs(median))
        shows = (others >= fewest) & (gap / side.to_numpy() > LEAST_SHOWN * smaller)
        shows &= np.not_equal(price_texts(price[at]), price_texts(median))
        quotes[:, shows] = np.array([others, median, first, last, 0 * gap + of_party])[:, shows]
    return pd.DataFrame(quotes.T, side.index, QUOTE)


def _medians_nearby(
    group: np.ndarray, day: np.ndarray, price: np.ndarray, at: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For the rows `at`: the others in a band of whole days, their median, and the band's ends."""
    days, rank = np.unique(day, return_inverse=True)
    key = group * len(days) + rank  # which sorts the rows by group and then by day
    order = np.argsort(key, kind="stable")
    keys, floor = key[order], group[at] * len(days)
    start, end, before, after = keys.searchsorted([floor, floor + len(days), key[at], key[at] + 1])
    reach = REACH * (after - before <= 2 * REACH)
    first, last = keys[np.maximum(before - reach, start)], keys[np.minimum(after + reach, end) - 1]
    end = np.where(days[first - floor] == UNDATED, end, keys.searchsorted(last, "right"))
    start, medians = keys.searchsorted(first), []
    # Many rows may share a band, so it is sorted once, and each row's own price is stepped over.
    ordered = cache(lambda start, end: np.sort(price[order[start:end]]).tolist())
    for own, *ends in zip(price[at].tolist(), start.tolist(), end.tolist(), strict=True):
        band = ordered(*ends)
        middle = max(len(band) - 2, 0) // 2, (len(band) - 1) // 2
        place = bisect_left(band, own) if band[1:] else 1
        medians.append(sum(band[each + (each >= place)] for each in middle) / 2)
    return end - start - 1, np.array(medians), days[first - floor], days[keys[end - 1] - floor]


def price_texts(prices: np.ndarray) -> list[str]:
    """To the cent or to three digits, with no idle zeros after the cents."""
    texts = []
    for price, places in zip(prices.tolist(), shown_decimals(prices).tolist(), strict=True):
        whole, _, fraction = f"{price:z,.{int(places)}f}".partition(".")
        texts.append(f"{whole}.{fraction.rstrip('0'):0<2}")
    return texts
