"""A party that falls silent, and returns with payments much larger than before."""

import numpy as np
from scipy import special

from auditkit.checks.entries import to_units
from auditkit.checks.history.payments import BUYER, Found, Histories, scan_subjects
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import exponential_tail, from_chance
from auditkit.checks.wording import when
from auditkit.phrases import count
from auditkit.settings import THRESHOLDS

SILENCE = 0.2  # of the ledger's period, or else a year
SHORTEST_SILENCE, USUAL_WAIT = 45, 60  # days; the second counts as one wait of every party
LEAST_RATIO = 2  # of the largest earlier payment
USUAL_SPREAD, USUAL_WEIGHT = 0.8, 4  # of log amounts, and the days that this is worth
MOST_FROM_SILENCE = 1.5  # seasons and projects make long silences common
LARGE = 0.75  # a quantile of the ledger's amounts; after a trial charge, any is many times as large
LEAST_STRENGTH = 1.5


def run(scope: Scope) -> Outcome:
    found = [
        one
        for one in scan_subjects(scope, _scan, BUYER)
        if to_units(one.amount / one.rows) >= scope.sizes[one.currency].quantile(LARGE)
    ]
    summary = summarise(found, "dormant party that returns", "dormant parties that return")
    return Outcome(summary, {"least ratio": str(LEAST_RATIO)}, found)


def _scan(rows: Histories) -> Found:
    days, day, facts = rows.days, rows.day[rows.by_day.starts], rows.facts
    waits = np.nan_to_num(day - days.shifted(day, 1))
    back = days.best(waits)
    silence = waits[back]
    long = silence >= np.clip(SILENCE * (facts.last_day - facts.first_day), SHORTEST_SILENCE, 365)
    since = rows.day >= day[back][rows.group]
    largest = np.maximum.reduceat(np.where(since, 0, rows.size), rows.starts)
    large = since & (rows.size >= LEAST_RATIO * largest[rows.group])
    other_waits = days.total(waits) - silence + USUAL_WAIT
    # Any of the party's waits might have been the longest.
    quiet = exponential_tail(silence, other_waits, days.lengths - 1) - np.log10(days.lengths)
    strength = quiet.clip(0, MOST_FROM_SILENCE) + _larger(rows, days.place[back])
    strength = rows.unless_explained(strength, large)
    listed = long & (strength >= LEAST_STRENGTH) & (2 * rows.total(large) >= rows.total(since))
    earlier = rows.total(~since).astype(int)
    listed &= (earlier > 1) & ~rows.paid_between(day[back] - silence.astype(int), day[back])

    def describe(items: np.ndarray) -> str:
        first, party = items[0], rows.group[items[0]]
        sentence = (
            f"after {silence[party]:,.0f} days with none, {count(len(items), 'large payment')}"
            f"{when(rows.day[items])}, {rows.money(rows.size[items].sum(), first)} in all; before "
            f"that it had {count(earlier[party], 'payment')} of at most "
            f"{rows.money(largest[party], first)}."
        )
        return rows.lead_in(first, sentence)

    found = rows.evidence(large & listed[rows.group], describe, strength)
    return found, int((days.lengths > 1).sum())


def _larger(rows: Histories, before: np.ndarray) -> np.ndarray:
    """The strength of Student's test that the days after the first `before` have larger amounts."""
    days, level = rows.days, rows.levels
    later = days.place >= before[days.group]
    before, after = np.maximum(before, 1), days.lengths - before
    low, high = days.total(level * ~later) / before, days.total(level * later) / after
    error = days.total((level - np.where(later, high[days.group], low[days.group])) ** 2)
    freedom = before + after - 2 + USUAL_WEIGHT
    variance = (error + USUAL_WEIGHT * USUAL_SPREAD**2) / freedom * (1 / before + 1 / after)
    return from_chance(special.stdtr(freedom, (low - high) / np.sqrt(variance)))


CHECK = Check(
    "dormant",
    "Dormant parties that return",
    run,
    ("party", "date"),
    family="size",
    depends_on=THRESHOLDS,
)
