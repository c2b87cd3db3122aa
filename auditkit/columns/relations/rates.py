"""One column as a fixed rate of another, or as one of a few, such as tax at 0, 5 or 20%."""

from dataclasses import replace

import numpy as np

from auditkit.columns.relations.arithmetic import differences
from auditkit.columns.relations.evidence import FEWEST_ROWS, NumberSample
from auditkit.model.arrays import some_rows
from auditkit.records.columns import Relation

MOST_RATES = 5
PROBE_ROWS = 40
HIGHEST_MARKUP = 1.3  # several rates above this are a price list, which the model learns


def find_rates(sample: NumberSample, result: str) -> list[Relation]:
    """The rates that give this column from each other one, the best first."""
    found = [_rates_of(sample, result, base) for base in _likely_bases(sample, result)]
    borne_out = [relation for relation in found if relation and sample.bears_out(relation)]
    return sorted(borne_out, key=lambda r: (-round(sample.share(r), 2), len(str(r.rates))))


def _likely_bases(sample: NumberSample, result: str) -> list[str]:
    """The columns whose ratio to the result keeps repeating."""
    rows = np.flatnonzero(np.abs(sample.values[result]) > 0)
    rows = rows[some_rows(len(rows), PROBE_ROWS, seed=0)]
    others = [name for name in sample.values if name != result]
    if len(rows) < FEWEST_ROWS or not others:
        return []
    with np.errstate(all="ignore"):
        bases = np.array([sample.values[name][rows] for name in others])
        logs = np.sort(np.log(np.abs(sample.values[result][rows] / bases)), axis=1)
        repeats = (np.diff(logs, axis=1) < 0.004).mean(axis=1)
    return [others[index] for index in np.argsort(-repeats)[:6] if repeats[index] >= 0.5]


def _rates_of(sample: NumberSample, result: str, base: str) -> Relation | None:
    """Take the commonest rate among the rows still unexplained, again and again."""
    amounts, bases = sample.values[result], sample.values[base]
    unit = sample.units[result]
    tolerance = 1.001 * unit if unit < 0.05 * sample.sizes[result] else sample.cent(result)
    relation = Relation(result, "rate", (base,), rates=(0.0,), tolerance=tolerance)
    left = np.flatnonzero((np.abs(amounts) > 0) & (np.abs(bases) > 0))
    fewest = max(3, 0.005 * len(left))
    rates: list[float] = []
    while len(left) >= fewest and len(rates) < MOST_RATES:
        rate = _commonest_rate(amounts[left], bases[left], tolerance)
        fits = np.abs(amounts[left] - rate * bases[left]) <= tolerance
        if len(np.unique(bases[left][fits])) < 3 or fits.sum() < fewest or not rate:
            break
        rates.append(rate)
        left = left[~fits]
    if set(rates) <= {1, -1} or (len(rates) > 1 and max(map(abs, rates)) > HIGHEST_MARKUP):
        return None
    relation = sample.with_rounding(replace(relation, rates=tuple(sorted(rates))))
    exempt = (amounts == 0) & (np.abs(differences(relation, sample.values)) > 0)
    return replace(relation, rates=(0.0, *relation.rates)) if exempt.sum() >= 2 else relation


def _commonest_rate(amounts: np.ndarray, bases: np.ndarray, tolerance: float) -> float:
    """Of rates that fit about as many rows, the one with the fewest digits."""
    rows = some_rows(len(amounts), 200, seed=0)
    amounts, bases = amounts[rows], bases[rows]
    ratios = (amounts / bases)[np.argsort(-np.abs(bases))[:PROBE_ROWS]]
    options = np.concatenate([ratios.round(places) for places in range(2, 7)])
    fits = (np.abs(amounts - options[:, None] * bases) <= tolerance).sum(axis=1)
    return float(options[np.argmax(fits >= 0.98 * fits.max())])
