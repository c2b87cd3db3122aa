"""Exact relations among columns, and the rows that break them."""

from auditkit.detect.relations.recomputation import (
    Recomputed,
    finish_recomputed,
    merge_recomputed,
    recompute_part,
)
from auditkit.detect.relations.search import find_relations

__all__ = [
    "Recomputed",
    "find_relations",
    "finish_recomputed",
    "merge_recomputed",
    "recompute_part",
]
