"""What an exact relation among columns gives for each row, and how it is written."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from auditkit.lexicon import meaning
from auditkit.records.columns import Relation

Values = Mapping[str, np.ndarray]
PREVIOUS = "\0previous"  # the key, among the values, of each row's opening balance


def differences(relation: Relation, values: Values) -> np.ndarray:
    """Recorded less recomputed: 0 where rounding explains it, NaN where a cell is lacking."""
    recorded = values[relation.result]
    computed, slack = _compute(relation, values)
    difference = recorded - computed
    allowed = relation.tolerance + slack + 1e-12 * np.abs(recorded)
    return np.where(np.abs(difference) <= allowed, 0.0, difference)


def opening_balances(relation: Relation, table: pd.DataFrame) -> np.ndarray:
    """The balance that each row starts from."""
    balances = table[relation.result]
    if relation.within is not None:
        balances = balances.groupby(table[relation.within], dropna=False, sort=False)
    return balances.shift(-1 if relation.newest_first else 1).to_numpy(float)


def formula(relation: Relation) -> str:
    """The right-hand side, in the ledger's own words."""
    if relation.operation == "rate":
        if max(map(abs, relation.rates)) >= 1 or meaning(relation.terms[0]) == "quantity":
            rates = " or ".join(f"{rate:g}" for rate in relation.rates)
            return f"{relation.terms[0]} x {rates}"
        return f"{' or '.join(f'{100 * r:g}%' for r in relation.rates)} of {relation.terms[0]}"
    if relation.operation == "product":
        factors = " x ".join(map(_factor, relation.terms, relation.steps))
        return factors + _scaling(relation.factor)
    signed = zip(relation.signs, relation.terms, strict=True)
    terms = " ".join(f"{'+' if sign > 0 else '-'} {term}" for sign, term in signed)
    if relation.operation == "balance":
        return f"the previous {relation.result} {terms}"
    return terms.removeprefix("+ ")


def _compute(relation: Relation, values: Values) -> tuple[np.ndarray, np.ndarray | float]:
    """The result, and how far the rounding of a product's terms could move it."""
    terms = [values[name] for name in relation.terms]
    if relation.operation == "rate":
        options = np.multiply.outer(terms[0], relation.rates)
        nearest = np.abs(options - values[relation.result][:, None]).argmin(axis=1)
        return options[np.arange(len(options)), nearest], 0.0
    if relation.operation == "product":
        factors = list(map(stepped, terms, relation.steps))
        product = relation.factor * np.prod(factors, axis=0)
        if not relation.slack:
            return product, 0.0
        widest = np.prod(np.abs(factors) + np.array(relation.slack)[:, None], axis=0)
        return product, abs(relation.factor) * widest - np.abs(product)
    total = np.zeros(len(values[relation.result]))
    if relation.operation == "balance":  # A row with no amount brings a balance forward.
        total = np.where(bool(terms) & np.isnan(terms).all(axis=0), np.nan, values[PREVIOUS])
    for sign, term in zip(relation.signs, terms, strict=True):
        total = total + sign * np.nan_to_num(term)
    return total, 0.0


def stepped(term: np.ndarray, step: float) -> np.ndarray:
    """A term as it enters a product. An empty discount or tax rate is none."""
    return 1 + step * np.nan_to_num(term) if step else term


def _factor(term: str, step: float) -> str:
    if not step:
        return term
    return f"(1 {'+' if step > 0 else '-'} {term}{'' if abs(step) == 1 else ' / 100'})"


def _scaling(factor: float) -> str:
    if factor == 1:
        return ""
    divisor = round(1 / factor, 6)
    return f" / {divisor:g}" if divisor > 1 and divisor.is_integer() else f" x {factor:g}"
