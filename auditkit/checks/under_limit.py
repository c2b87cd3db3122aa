"""Amounts in a narrow band under the approval limit, beside those just over it."""

import numpy as np
from scipy import special

from auditkit.checks.entries import Entries, to_units
from auditkit.checks.limit import Limit, approval_limit, printed
from auditkit.checks.protocol import Check, Outcome
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import customs
from auditkit.phrases import count, money
from auditkit.records.evidence import Evidence

CHANCE = 0.01
LIKE_SIZE = 2  # amounts within this factor of the limit could as well have been in the band


def run(scope: Scope) -> Outcome:
    limit, band = approval_limit(scope), scope.parameters.limit_band
    found = scope.collect(_just_under, limit, by=PARTY)
    found = customs(found, sum(scope.map(_count_like_size, limit)))
    under, over = sum(each.rows for each in found), sum(scope.map(_count_just_over, limit))
    bunched = under > 0 and special.bdtrc(under - 1, under + over, 0.5 + band / 2) < CHANCE
    summary = (
        f"{count(under, 'tested row')} within {band * 100:g}% under the limit of "
        f"{money(limit.amount, limit.currency)}, and {over:,} as near above it. That is "
        f"{'more' if bunched else 'no more'} under the limit than chance explains."
    )
    return Outcome(summary, printed(scope, limit, "limit_band"), found)


def _near(entries: Entries, limit: Limit) -> np.ndarray:
    """The tested rows within the band on either side of the limit."""
    band = to_units(entries.parameters.limit_band * limit.amount)
    near = np.abs(entries.units - to_units(limit.amount)) <= band
    return near & entries.tested & (entries.currencies == limit.currency)[entries.currency]


def _just_under(entries: Entries, limit: Limit) -> list[Evidence]:
    at = np.flatnonzero(_near(entries, limit) & (entries.units <= limit.most))
    band = f"{entries.parameters.limit_band * 100:g}%"
    return entries.evidence_by_party(at, f"within {band} under the limit of {money(limit.amount)}")


def _count_like_size(entries: Entries, limit: Limit) -> int:
    like = (entries.units >= limit.most / LIKE_SIZE) & (entries.units <= limit.most * LIKE_SIZE)
    return int((like & (entries.currencies == limit.currency)[entries.currency]).sum())


def _count_just_over(entries: Entries, limit: Limit) -> int:
    return int((_near(entries, limit) & (entries.units > limit.most)).sum())


CHECK = Check("under-limit", "Just under the limit", run, family="limit")
