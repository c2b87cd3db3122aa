"""Exact relations among columns, and the rows that break them."""

import numpy as np

from auditkit.records.checks import Check
from auditkit.records.columns import Columns, Relation
from auditkit.records.ledger import Ledger


def find_relations(ledger: Ledger, sample: dict[str, np.ndarray]) -> tuple[Relation, ...]:
    return ()


def recompute(ledger: Ledger, columns: Columns) -> Check:
    return Check("recomputation", "Recomputation", False, "No exact relation was found.")
