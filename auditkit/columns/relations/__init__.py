"""Finds the exact relations among columns: sums, products, rates and running balances."""

import numpy as np

from auditkit.columns.relations.arithmetic import Values
from auditkit.columns.relations.balances import find_balances
from auditkit.columns.relations.evidence import FEWEST_ROWS, NumberSample
from auditkit.columns.relations.products import find_products
from auditkit.columns.relations.rates import find_rates
from auditkit.columns.relations.sums import find_sums
from auditkit.model.arrays import some_rows
from auditkit.records.columns import Relation
from auditkit.records.ledger import Ledger

__all__ = ["find_relations"]

SAMPLE_ROWS = 1500


def find_relations(ledger: Ledger, normal: Values) -> tuple[Relation, ...]:
    """`normal` holds some normal rows of the columns to search, in the sheet's order."""
    columns = {name: values for name, values in normal.items() if name != ledger.net}
    length = max(map(len, columns.values()), default=0)
    if len(columns) < 2 or length < FEWEST_ROWS:
        return ()
    balances = find_balances(ledger, list(columns))
    rows = some_rows(length, SAMPLE_ROWS, seed=0)
    rest = {
        name: np.where(np.isinf(values[rows]), np.nan, values[rows])
        for name, values in columns.items()
        if all(name != balance.result for balance in balances)
    }
    within_rows = _within_rows(NumberSample(rest)) if len(rest) > 1 else []
    order = list(columns)
    return tuple(sorted(within_rows + balances, key=lambda relation: order.index(relation.result)))


def _within_rows(sample: NumberSample) -> list[Relation]:
    """The plainest kinds come first, and a column is the result of one relation only.

    So with Gross = Net + Tax and Tax = 20% of Net, Gross = 1.2 x Net is not stated as well.
    """
    found: list[Relation] = []

    def accept(relations: list[Relation]) -> None:
        for relation in relations:
            if _is_new(relation, found):
                found.append(relation)

    products = find_products(sample)[::-1]
    accept([r for r in products if r.factor == 1 and max(r.steps) <= 0])
    sums = find_sums(sample, [relation.result for relation in found])
    found += [r for r in sums if not any(set(r.columns) <= set(f.columns) for f in found)]
    accept([relation for relation in products if abs(relation.factor) in (1, 0.01)])
    for name in reversed(list(sample.values)):
        if all(name != relation.result for relation in found):
            accept(find_rates(sample, name))
    accept(products)
    return found


def _is_new(relation: Relation, found: list[Relation]) -> bool:
    """Its result is neither given already nor among the columns that its terms come from."""
    sources = set(relation.terms)
    for _ in found:
        sources.update(*(other.terms for other in found if other.result in sources))
    return relation.result not in sources | {other.result for other in found}
