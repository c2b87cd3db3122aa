"""A party whose invoice numbers run on from one to the next, as if it had no other customer."""

import numpy as np

from auditkit.checks.history.payments import Found, Histories, scan_histories
from auditkit.checks.numbering import counters, has_endings
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import habits
from auditkit.checks.wording import when
from auditkit.phrases import quoted

FEWEST_STEPS, MOST_SKIPPED, SHARE = 2, 3, 0.7  # of the steps from one day to the next
MOST_A_DAY = 3  # rows; more are a batch that the client numbered


def run(scope: Scope) -> Outcome:
    found = habits(*scan_histories(scope, _scan, scope.shared(has_endings)))
    summary = summarise(found, "party with consecutive numbers", "parties with consecutive numbers")
    return Outcome(summary, {"largest step": str(MOST_SKIPPED)}, found)


def _scan(rows: Histories, endings: bool) -> Found:
    """Numbers of one day follow on in any batch, so only the steps between days count."""
    entries, days = rows.entries, rows.days
    at, _, counter = entries.shared(counters, endings)
    number = np.full(len(entries.units), np.nan)
    number[at] = counter
    number = number[rows.at]
    lowest, highest = (way.reduceat(number, rows.by_day.starts) for way in (np.fmin, np.fmax))
    step = lowest - days.shifted(highest, 1)
    follows = days.total((step >= 1) & (step <= MOST_SKIPPED))
    listed = follows >= np.maximum(FEWEST_STEPS, SHARE * (days.lengths - 1))
    listed &= rows.small & (rows.lengths <= MOST_A_DAY * days.lengths)

    def describe(items: np.ndarray) -> str:
        low, high = (rows.at[items[pick(number[items])]] for pick in (np.nanargmin, np.nanargmax))
        sentence = (
            f"the numbers of its {len(items):,} payments{when(rows.day[items])} mostly follow on, "
            f"from {entries.name(entries.columns.document, low)} to "
            f"{quoted(entries.document_text.iloc[high])}; {entries.in_all(rows.at[items])}."
        )
        return entries.lead_in(low, sentence)

    # A lease numbers its months in turn, so a run of differing amounts is the rarer sign.
    varied = rows.distinct_sizes > rows.lengths / 2
    measure = np.minimum(follows, 4) / 4 + varied
    found = rows.evidence(listed[rows.group], describe, measure)
    return found, int((days.lengths > FEWEST_STEPS).sum())


CHECK = Check("consecutive", "Consecutive invoice numbers", run, ("party", "date", "document"))
