"""A party whose payments come near the approval limit again and again, but never pass it."""

import numpy as np

from auditkit.checks.history.payments import Found, Histories, scan_histories
from auditkit.checks.limit import Limit, approval_limit, printed
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import counted
from auditkit.phrases import money

NEAR, NEAREST = 0.5, 0.8  # shares of the limit that the amounts, and the largest, must reach
FEWEST_AMOUNTS, MOST_COUNTED = 3, 8


def run(scope: Scope) -> Outcome:
    limit = approval_limit(scope)
    found = counted(*scan_histories(scope, _scan, limit, dated=False))
    summary = summarise(found, "party that stays under it", "parties that stay under it")
    return Outcome(summary.replace(" it", " the limit", 1), printed(scope, limit), found)


def _scan(rows: Histories, limit: Limit) -> Found:
    entries = rows.entries
    in_currency = (entries.currencies == limit.currency)[entries.currency[rows.at]]
    near = in_currency & (rows.size >= NEAR * limit.most) & (rows.size <= limit.most)
    # A standing charge is one decision, however often it is paid.
    amounts = near & rows.first_of_size
    listed = (
        rows.small
        & (rows.total(amounts) >= FEWEST_AMOUNTS)
        & (rows.total(rows.size > limit.most) == 0)
    )

    listed &= rows.total(near & (rows.size >= NEAREST * limit.most)) > 0

    def describe(items: np.ndarray) -> str:
        first, size = items[0], rows.size[items]
        sentence = (
            f"{len(items):,} of its {rows.lengths[rows.group[first]]:,} payments lie between "
            f"{rows.money(size.min(), first)} and {rows.money(size.max(), first)}, and none is "
            f"over the limit of {money(limit.amount)}."
        )
        return entries.lead_in(rows.at[first], sentence)

    # How much of the way from a tenth of the limit, on a log scale, each amount has left to go.
    left = np.log10(limit.most / rows.size).clip(0.03, 1)
    measure = rows.total(-np.log10(left) * amounts) * rows.total(near) / rows.lengths
    measure *= np.minimum(MOST_COUNTED / np.maximum(rows.total(amounts), 1), 1)
    found = rows.evidence(near & listed[rows.group], describe, measure)
    return found, int((rows.distinct_sizes >= FEWEST_AMOUNTS).sum())


CHECK = Check("ceiling", "Parties that stay under the limit", run, ("party",), family="limit")
