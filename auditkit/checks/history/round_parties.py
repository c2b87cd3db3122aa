"""A party whose amounts differ but are nearly all roundish, as invented ones are."""

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.history.payments import Found, Histories, scan_histories
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import habits

STEPS = (5, 10, 25, 50, 100, 250, 500, 1000, 10_000)
FEWEST_AMOUNTS, MOST_COUNTED, SHARE = 3, 6, 0.8


def run(scope: Scope) -> Outcome:
    found = habits(*scan_histories(scope, _scan, dated=False))
    summary = summarise(found, "party with roundish amounts", "parties with roundish amounts")
    return Outcome(summary, {"least share": f"{SHARE:.0%}"}, found)


def _scan(rows: Histories) -> Found:
    step = np.zeros(len(rows.starts))
    for each in STEPS:
        step[rows.total(rows.size % (each * UNITS) == 0) >= SHARE * rows.lengths] = each
    compared = rows.distinct_sizes >= FEWEST_AMOUNTS
    chosen = ((step > 0) & compared & rows.small)[rows.group]
    chosen &= rows.size % (np.maximum(step, 1) * UNITS)[rows.group] == 0

    def describe(items: np.ndarray) -> str:
        party = rows.group[items[0]]
        sentence = (
            f"{len(items):,} of its {rows.lengths[party]:,} payments are multiples of "
            f"{step[party]:,.0f}; {rows.entries.in_all(rows.at[items])}."
        )
        return rows.entries.lead_in(rows.at[items[0]], sentence)

    # By chance, an amount in cents is a multiple of the step once in 100 times the step.
    measure = np.minimum(rows.distinct_sizes, MOST_COUNTED) * np.log10(np.maximum(100 * step, 1))
    return rows.evidence(chosen, describe, measure), int(compared.sum())


CHECK = Check("round-party", "Parties with roundish amounts", run, ("party",), family="digits")
