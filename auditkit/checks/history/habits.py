"""The habits of an invented party. Each is common enough, so it is their number that tells.

- `consecutive`: its numbers run on from one to the next, as if it had no other customer.
- `round-party`: its amounts differ, but nearly all are roundish.
- `ceiling`: it comes near the approval limit again and again, but never passes it.
- `sole-buyer`: only one buyer deals with it, where others have several.
"""

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.history.histories import Found, Histories, scan_histories
from auditkit.checks.limits import Limit, approval_limit
from auditkit.checks.numbering import counters, has_endings
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import counted, habits
from auditkit.checks.wording import when
from auditkit.keys import BLANK
from auditkit.phrases import money, quoted

FEWEST_STEPS, MOST_SKIPPED, FOLLOWING = 2, 3, 0.7  # of the steps from one day to the next
MOST_A_DAY = 3  # rows; more are a batch that the client numbered
UNITS_OF_PRICE = (5, 10, 25, 50, 100, 250, 500, 1000, 10_000)
FEWEST_AMOUNTS, MOST_ROUND, ROUNDISH = 3, 6, 0.8
NEAR, NEAREST = 0.5, 0.8  # shares of the limit that the amounts, and the largest, must reach
FEWEST_DAYS, MOST_COUNTED = 4, 8


def consecutive(scope: Scope) -> Outcome:
    found = habits(*scan_histories(scope, _consecutive, scope.shared(has_endings)))
    summary = summarise(found, "party with consecutive numbers", "parties with consecutive numbers")
    return Outcome(summary, {"largest step": str(MOST_SKIPPED)}, found)


def _consecutive(rows: Histories, endings: bool) -> Found:
    """Numbers of one day follow on in any batch, so only the steps between days count."""
    entries, compared = rows.entries, rows.days.lengths > FEWEST_STEPS
    rows = rows.only(compared & rows.small & (rows.lengths <= MOST_A_DAY * rows.days.lengths))
    at, _, counter = entries.shared(counters, endings)
    number = np.full(len(entries.units), np.nan)
    number[at] = counter
    number, days = number[rows.at], rows.days
    lowest, highest = (way.reduceat(number, rows.by_day.starts) for way in (np.fmin, np.fmax))
    step = lowest - days.previous(highest)
    follows = days.total((step >= 1) & (step <= MOST_SKIPPED))
    listed = follows >= np.maximum(FEWEST_STEPS, FOLLOWING * (days.lengths - 1))

    def describe(items: np.ndarray) -> str:
        low, high = (items[pick(number[items])] for pick in (np.nanargmin, np.nanargmax))
        sentence = (
            f"the numbers of its {len(items):,} rows{when(rows.day[items])} mostly follow on, "
            f"from {entries.name(entries.columns.document, rows.at[low])} to "
            f"{quoted(entries.document_text.iloc[rows.at[high]])}; "
            f"{entries.in_all(rows.at[items])}."
        )
        return rows.lead_in(low, sentence)

    # A lease numbers its months in turn, so a run of differing amounts is the rarer sign.
    measure = np.minimum(follows, 4) / 4 + (rows.distinct_sizes > rows.lengths / 2)
    return rows.evidence(listed[rows.group], describe, measure), int(compared.sum())


def roundish(scope: Scope) -> Outcome:
    found = habits(*scan_histories(scope, _roundish, dated=False))
    summary = summarise(found, "party with roundish amounts", "parties with roundish amounts")
    return Outcome(summary, {"least share": f"{ROUNDISH:.0%}"}, found)


def _roundish(rows: Histories) -> Found:
    compared = rows.distinct_sizes >= FEWEST_AMOUNTS
    rows = rows.only(compared & rows.small)
    units, step = rows.entries.units[rows.at], np.zeros(len(rows.starts), dtype=np.int64)
    for each in UNITS_OF_PRICE:
        step[rows.total(units % (each * UNITS) == 0) >= ROUNDISH * rows.lengths] = each
    chosen = (step > 0)[rows.group] & (units % (np.maximum(step, 1) * UNITS)[rows.group] == 0)

    def describe(items: np.ndarray) -> str:
        party = rows.group[items[0]]
        sentence = (
            f"{len(items):,} of its {rows.lengths[party]:,} amounts are multiples of "
            f"{step[party]:,}; {rows.entries.in_all(rows.at[items])}."
        )
        return rows.lead_in(items[0], sentence)

    # By chance, an amount in cents is a multiple of the step once in 100 times the step.
    measure = np.minimum(rows.distinct_sizes, MOST_ROUND) * np.log10(np.maximum(100 * step, 1))
    return rows.evidence(chosen, describe, measure), int(compared.sum())


def ceilings(scope: Scope) -> Outcome:
    limit = approval_limit(scope)
    found = counted(*scan_histories(scope, _ceilings, limit, dated=False))
    summary = summarise(found, "party just under the limit", "parties just under the limit")
    return Outcome(summary, limit.printed(scope), found)


def _ceilings(rows: Histories, limit: Limit) -> Found:
    near = rows.entries.in_currency(limit.currency)[rows.at] & (rows.size >= NEAR * limit.most)
    amounts = near & (rows.times > 0)  # a standing charge is one decision, however often it comes
    largest, choices = rows.highest(rows.size), rows.total(amounts)
    listed = (largest >= NEAREST * limit.most) & (largest <= limit.most)
    listed &= rows.small & (choices >= FEWEST_AMOUNTS)

    def describe(items: np.ndarray) -> str:
        first, size = items[0], rows.size[items]
        sentence = (
            f"{len(items):,} of its {rows.lengths[rows.group[first]]:,} amounts lie between "
            f"{rows.money(size.min(), first)} and {rows.money(size.max(), first)}, and none is "
            f"over the limit of {money(limit.amount)}."
        )
        return rows.lead_in(first, sentence)

    # How much of the way from a tenth of the limit, on a log scale, each amount has left to go.
    left = np.log10(limit.most / rows.size).clip(0.03, 1)
    measure = rows.total(-np.log10(left) * amounts) * rows.total(near) / rows.lengths
    measure *= MOST_COUNTED / np.maximum(choices, MOST_COUNTED)
    found = rows.evidence(near & listed[rows.group], describe, measure)
    return found, int((rows.distinct_sizes >= FEWEST_AMOUNTS).sum())


def sole_buyers(scope: Scope) -> Outcome:
    found = habits(*scan_histories(scope, _sole_buyers))
    summary = summarise(found, "party with one buyer", "parties with one buyer")
    return Outcome(summary, {"fewest days": str(FEWEST_DAYS)}, found)


def _sole_buyers(rows: Histories) -> Found:
    entries, compared = rows.entries, rows.days.lengths >= FEWEST_DAYS
    buyer = entries.ids(entries.columns.buyer)[rows.at]
    first = buyer[rows.starts]
    listed = compared & rows.small & (first != BLANK) & ~rows.highest(buyer != first[rows.group])

    def describe(items: np.ndarray) -> str:
        at = rows.at[items]
        sentence = (
            f"all its {len(items):,} rows{when(rows.day[items])} have "
            f"{entries.name(entries.columns.buyer, at[0])}; {entries.in_all(at)}."
        )
        return rows.lead_in(items[0], sentence)

    measure = np.minimum(rows.days.lengths, MOST_COUNTED)
    return rows.evidence(listed[rows.group], describe, measure), int(compared.sum())


CHECKS = (
    Check("consecutive", "Consecutive invoice numbers", consecutive, ("party", "date", "document")),
    Check("round-party", "Parties with roundish amounts", roundish, ("party",), family="digits"),
    Check("ceiling", "Parties that stay under the limit", ceilings, ("party",), family="limit"),
    Check("sole-buyer", "Parties with one buyer", sole_buyers, ("party", "buyer", "date")),
)
