"""Exact relations among columns: sums, products, rates and running balances."""

from auditkit.columns.relations.search import find_relations

__all__ = ["find_relations"]
