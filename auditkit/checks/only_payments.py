"""A large amount that is its party's only row, so that nothing says what it should have been."""

from collections.abc import Collection

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import PARTY, AmountSizes, Scope
from auditkit.checks.strength import rank_only
from auditkit.checks.wording import when
from auditkit.keys import BLANK, code_key, sizes
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.settings import THRESHOLDS

LARGE, HIGH = 0.995, 0.9  # quantiles of the ledger's amounts
STRIKING = 20  # times the second of those


def run(scope: Scope) -> Outcome:
    found = scope.collect(_scan, scope.sizes, scope.known_parties, by=PARTY)
    found = rank_only(found, 1 if any(one.strength >= STRIKING for one in found) else RARER_RISK)
    return Outcome(summarise(found, "only payment"), evidence=found)


def without_comparison(entries: Entries, known: Collection[str]) -> np.ndarray:
    """The rows that neither their party's other rows nor the model can say anything about."""
    if entries.columns.party is None:
        return np.zeros(len(entries.units), dtype=bool)
    alone = (sizes(entries.party + 1) == 1) & (entries.party != BLANK) & entries.weak
    at = np.flatnonzero(alone & entries.tested)
    alone[at] = ~code_key(entries.table[entries.columns.party].iloc[at]).isin(list(known))
    return alone & (entries.units != 0)


def _scan(
    entries: Entries, amounts: dict[str, AmountSizes], known: Collection[str]
) -> list[Evidence]:
    large, high = np.array(
        [
            [amounts[name].quantile(share) if name in amounts else 1 for name in entries.currencies]
            for share in (LARGE, HIGH)
        ]
    )[:, entries.currency]
    size = np.abs(entries.units)
    notable = entries.rows["outside"] | entries.tested & (size >= large)
    at = np.flatnonzero(without_comparison(entries, known) & notable)

    def describe(members: np.ndarray) -> str:
        row = members[0]
        return (
            f"{entries.money(entries.units[row], row)}{when(entries.day[members])} is the only "
            f"payment to {entries.name(entries.columns.party, row)}, so there is nothing to "
            "compare it with."
        )

    return entries.evidence(at, at, entries.units[at], describe, (size / high)[at], normal_too=True)


CHECK = Check(
    "only-payment",
    "A party's only payment",
    run,
    ("party",),
    False,
    family="size",
    depends_on=THRESHOLDS,
)
