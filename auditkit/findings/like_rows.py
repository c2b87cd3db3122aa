"""For each row outside its range, the group of like rows that best shows why."""

from dataclasses import dataclass

import numpy as np

from auditkit.model.inputs import Inputs
from auditkit.model.precedents import NONE, Comparison

PER_CONDITION = 0.96  # a comparison's merit falls so for each step away from the item alone
OFF_EXPECTATION = 0.5  # and if its prices do not take in the expected one
NEAR_SIDE = 0.5  # the least share of a group that the span must hold
AGAINST = 1e-3  # the merit of a group that speaks against the flag; any that is for it has more


@dataclass(frozen=True)
class LikeRows:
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
        vars(_best_span(at, each, inputs, amounts, expected, learnt))
        for at, each in enumerate(comparisons)
    ]
    best, rows = np.argmax([each["merit"] for each in found], axis=0), np.arange(len(amounts))
    return LikeRows(*(np.array([each[name] for each in found])[best, rows] for name in found[0]))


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
