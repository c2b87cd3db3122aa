"""How many items a sample needs, and how they are shared among strata.

Every function takes the positive amounts in falling order.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import scipy  # which loads `stats` only when it is first used

from auditkit.sampling.records import STRATIFIED, UNITS, SamplePlan

MOST_STRATA = 10
ITEMS_PER_STRATUM = 5  # on average, at least


@dataclass(frozen=True)
class Allocation:
    """The first `edges[0]` amounts are key items. Each later stratum lies between two edges."""

    edges: np.ndarray
    counts: np.ndarray  # the items to draw from each
    interval: float  # the most money that one drawn item could stand for


def reliability_factor(errors: float, confidence: float) -> float:
    """The Poisson upper limit for this many errors: 3.00 for none, at 95%."""
    return float(scipy.special.gammaincinv(1 + errors, confidence))


def planned_bound(interval: float, plan: SamplePlan) -> float:
    """The upper bound to come, if the sample projects just the expected error."""
    return interval and interval * reliability_factor(plan.expected / interval, plan.confidence)


def sample_size(amounts: np.ndarray, plan: SamplePlan) -> int:
    """The fewest items whose planned bound is within materiality, or else all of them.

    For monetary units this is the size in the usual tables, which take no credit for key items.
    """
    total = amounts.sum()

    def enough(size: int) -> bool:
        units = plan.method == UNITS
        interval = total / size if units else allocate(amounts, size, plan.method).interval
        return planned_bound(interval, plan) <= plan.tolerable

    return 1 + bisect_left(range(1, len(amounts)), True, key=enough)


def allocate(amounts: np.ndarray, size: int, method: str) -> Allocation:
    """Take every amount that reaches the interval, and share the other items among the rest.

    Each key item narrows the interval that is left, which may make a key item of the next.
    """
    if size >= len(amounts):
        return Allocation(np.array([len(amounts)]), np.array([], int), 0.0)
    intervals = np.cumsum(amounts[::-1])[::-1][:size] / np.arange(size, 0, -1)
    keys = int(np.argmax(np.append(amounts[: size - 1] < intervals[:-1], True)))
    rest, size = amounts[keys:], size - keys
    if method == UNITS:
        return Allocation(np.array([keys, len(amounts)]), np.array([size]), float(intervals[keys]))
    strata = min(MOST_STRATA, max(size // ITEMS_PER_STRATUM, 1)) if method == STRATIFIED else 1
    edges = _stratum_edges(rest, strata)
    records = np.diff(edges)
    ceilings = records * rest[edges[:-1]]  # each stratum's money, were all as large as its largest
    counts = np.minimum(records, min(2, size))  # a variance needs two
    for _ in range(size - counts.sum()):
        counts[np.argmax(ceilings / counts * (counts < records))] += 1
    return Allocation(keys + edges, counts, float((ceilings / counts).max()))


def _stratum_edges(amounts: np.ndarray, strata: int) -> np.ndarray:
    """Each new edge goes where it most lowers the strata's ceilings, and so the interval."""
    edges, at = np.array([0, len(amounts)]), np.arange(len(amounts))
    for _ in range(strata - 1):
        starts, ends = np.repeat(edges[:-1], np.diff(edges)), np.repeat(edges[1:], np.diff(edges))
        edges = np.union1d(edges, [np.argmax((amounts[starts] - amounts) * (ends - at))])
    return edges


def control_sample_size(records: int, plan: SamplePlan) -> int:
    """The fewest items whose expected failures would rule out the tolerable rate, or else all."""
    intolerable = math.ceil(round(plan.tolerable * records, 6))
    # The allowed failures rise in steps, so sizes that are enough lie among others that are not.
    for start in range(1, records, 1_000):
        sizes = np.arange(start, min(start + 1_000, records))
        allowed = np.ceil((sizes * plan.expected).round(6))
        enough = (
            scipy.stats.hypergeom.cdf(allowed, records, intolerable, sizes) <= 1 - plan.confidence
        )
        if enough.any():
            return int(sizes[enough][0])
    return records
