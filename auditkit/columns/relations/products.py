"""Products such as Amount = Quantity x Price x (1 - Discount)."""

from collections.abc import Iterator

import numpy as np

from auditkit.columns.relations.arithmetic import stepped
from auditkit.columns.relations.evidence import FEWEST_ROWS, NumberSample
from auditkit.model.arrays import some_rows
from auditkit.records.columns import Relation

PROBE_ROWS = 256
PAIR_ROWS = 32
MOST_TERMS = 4
PAIRS_TRIED = 3
MOST_STEPPED = 6
Factor = tuple[str, float]  # a column and its step


def find_products(sample: NumberSample) -> list[Relation]:
    factors = [(name, 0.0) for name in sample.values] + _stepped_factors(sample)
    with np.errstate(divide="ignore"):
        logs = np.log(np.abs([stepped(sample.values[name], step) for name, step in factors]))
    found = []
    for result, own in zip(sample.values, logs, strict=False):
        rows = np.flatnonzero(np.isfinite(own))
        rows = rows[some_rows(len(rows), PROBE_ROWS, seed=0)]
        others = [index for index, (name, _) in enumerate(factors) if name != result]
        if len(rows) < FEWEST_ROWS or len(others) < 2:
            continue
        probe = np.nan_to_num(logs[np.ix_(others, rows)], nan=-99, neginf=-99)
        options = [
            relation
            for picked in _likely_factors(own[rows], probe)
            if (relation := _fitted(sample, result, [factors[others[index]] for index in picked]))
        ]
        if options:
            found.append(max(options, key=lambda r: sample.share(r) - 0.002 * len(r.terms)))
    return found


def _stepped_factors(sample: NumberSample) -> list[Factor]:
    """Columns that could be a discount or a tax rate, as a fraction or a percentage."""
    factors = []
    for name, values in sample.values.items():
        distinct = np.unique(np.abs(values[~np.isnan(values)]))
        if len(distinct) and (distinct[-1] <= 1 or (distinct[-1] <= 100 and len(distinct) <= 40)):
            step = 1.0 if distinct[-1] <= 1 else 0.01
            factors.append((len(distinct), [(name, step), (name, -step)]))
    return [factor for _, pair in sorted(factors)[:MOST_STEPPED] for factor in pair]


def _likely_factors(result: np.ndarray, logs: np.ndarray) -> Iterator[list[int]]:
    """The sets of factors whose logarithms come closest to adding up to the result's."""
    first, second = np.triu_indices(len(logs), 1)
    few = slice(None, None, len(result) // PAIR_ROWS or 1)
    spreads = _spread(result[few] - logs[:, few][first] - logs[:, few][second])
    for pair in np.argsort(spreads, kind="stable")[:PAIRS_TRIED]:
        picked = [int(first[pair]), int(second[pair])]
        while len(picked) <= MOST_TERMS:
            left = result - logs[picked].sum(axis=0)
            if _spread(left) < 0.1:
                yield list(picked)
            misfits = _misfit(left - logs)
            if misfits.min() > 0.9 * _misfit(left):
                break
            picked.append(int(misfits.argmin()))


def _misfit(values: np.ndarray) -> np.ndarray:
    """How far each row of values is from constant. Unlike the spread, it sees a rare discount."""
    return np.sqrt(np.abs(values - np.median(values, axis=-1, keepdims=True))).mean(axis=-1)


def _spread(values: np.ndarray) -> np.ndarray:
    """The distance between the quartiles of each row of values."""
    ordered = np.sort(values, axis=-1)
    quarter = values.shape[-1] // 4
    return ordered[..., -1 - quarter] - ordered[..., quarter]


def _fitted(sample: NumberSample, result: str, factors: list[Factor]) -> Relation | None:
    """The product with the plainest constant that makes it hold."""
    order = list(sample.values)
    factors = sorted(factors, key=lambda factor: (factor[1] != 0, order.index(factor[0])))
    terms, steps = zip(*factors, strict=True)
    with np.errstate(all="ignore"):
        unscaled = np.prod([stepped(sample.values[name], step) for name, step in factors], axis=0)
        ratios = sample.values[result] / unscaled
    ratios = ratios[np.isfinite(ratios) & (ratios != 0)]
    if len(set(terms)) < len(terms) or not len(ratios):
        return None
    ratio = float(np.quantile(ratios, 0.5, method="nearest"))
    plain = [float(f"{ratio:.1g}"), 1 / (round(1 / ratio) or 1)]
    for constant in dict.fromkeys([*plain, *(float(f"{ratio:.{n}g}") for n in (2, 3, 4))]):
        product = Relation(result, "product", terms, factor=constant, steps=steps)
        product = sample.with_rounding(product)
        # With both a free constant and rounded terms, a rough fit would pass for an exact one.
        if (constant in plain or not product.slack) and sample.bears_out(product):
            return product
    return None
