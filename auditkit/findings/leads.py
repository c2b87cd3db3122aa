"""Merges the checks' evidence into leads, and ranks them by strength and money."""

import math
from collections.abc import Iterable, Sequence

from auditkit.checks.scope import Scope
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import PRIORITIES
from auditkit.records.leads import Lead, Sign, Stake


def rank_leads(checks: Iterable[CheckResult], scope: Scope) -> tuple[Lead, ...]:
    """Evidence about the same rows becomes one lead."""
    by_rows: dict[object, list[Sign]] = {}
    for check in checks:
        for evidence in check.patterns:
            sign = Sign(check.name, check.title, evidence)
            by_rows.setdefault(frozenset(evidence.records) or evidence.reason, []).append(sign)
    merged = [sorted(signs, key=lambda sign: -_weight([sign])) for signs in by_rows.values()]
    merged.sort(key=lambda signs: (-_weight(signs), signs[0].evidence.reason))
    leads = []
    for number, signs in enumerate(merged, 1):
        first = signs[0].evidence
        priority = PRIORITIES[(_strength(signs) < 4) + (_strength(signs) < 2)]
        reason = " ".join(sign.evidence.reason for sign in signs[:2])
        leads.append(
            Lead(
                number,
                priority,
                first.records,
                abs(first.amount),
                first.currency,
                reason,
                tuple(signs),
            )
        )
    return tuple(leads)


def stakes(leads: Iterable[Lead]) -> tuple[Stake, ...]:
    """The money in the high and medium leads, by kind, the largest first."""
    amounts: dict[tuple[str, str], list[float]] = {}
    for lead in leads:
        if lead.priority != "low":
            amounts.setdefault((lead.kind, lead.currency), []).append(lead.at_stake)
    found = (Stake(*key, len(each), round(math.fsum(each), 3)) for key, each in amounts.items())
    return tuple(sorted(found, key=lambda stake: -stake.at_stake))


def _strength(signs: Sequence[Sign]) -> float:
    return sum(sign.evidence.strength for sign in signs)


def _weight(signs: Sequence[Sign]) -> float:
    return min(_strength(signs), 6) + math.log10(abs(signs[0].evidence.amount) + 1)
