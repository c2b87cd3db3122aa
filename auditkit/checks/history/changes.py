"""A party or a buyer whose dealings change in time.

- `rise`: amounts that step or creep up, beyond their own scatter and ordinary inflation.
- `dormant`: a long silence, and then amounts much larger than before.
- `surge`: far more days with a row in one month than the pace in the others allows.
"""

import numpy as np
from scipy import special

from auditkit.checks.entries import to_units
from auditkit.checks.history.histories import (
    BUYER,
    LEAST_STRENGTH,
    PAIR,
    Found,
    Histories,
    scan_subjects,
    size_check,
)
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import exponential_tail, from_chance, student_tail
from auditkit.checks.wording import when
from auditkit.keys import Runs, joint_ids, sizes
from auditkit.phrases import count
from auditkit.records.evidence import RARER_RISK

FEWEST_BEFORE, FEWEST_AFTER = 3, 2  # days with a row
SHORTEST_HISTORY = 55  # days
YEARLY_RISE = 0.04  # honest prices move by about this in a year, and at any review
PRICE_FREEDOM = 8  # and by much more now and then, as a t distribution allows
MIX = 0.4  # of its scatter: how far the level moves as a party sells other things
LEAST_RISE = 1.1
CREEP_BASE = 0.25  # the share of a creeping charge's days that show its first level


def rises(scope: Scope) -> Outcome:
    found = scan_subjects(scope, _rises, PARTY, PAIR, BUYER)
    summary = summarise(found, "rising charge", money_is="above the earlier level")
    return Outcome(summary, {"least rise": f"{LEAST_RISE - 1:.0%}"}, found)


def _rises(rows: Histories) -> Found:
    compared = rows.days.lengths >= FEWEST_BEFORE + FEWEST_AFTER
    rows = rows.only(compared & (rows.day[rows.ends] - rows.day[rows.starts] >= SHORTEST_HISTORY))
    days, day = rows.days, rows.day[rows.by_day.starts]
    level, years = _centred(days, rows.levels), (day[days.ends] - day[days.starts]) / 365.25
    step = _best_step(days, level)
    stepping, step_error = _rise(days, level, days.place >= step[days.group], years / 2)
    creeping, creep_error = _rise(days, level, day, years)
    creeps = creep_error < step_error
    # Any of several days might have been the first of a step.
    strength = np.where(creeps, creeping - np.log10(2), stepping - np.log10(days.lengths) / 2)
    start = np.where(creeps, np.maximum(np.ceil(CREEP_BASE * days.lengths), 2), step)
    later = days.place[rows.by_day.group] >= start[rows.group]
    strength = rows.unless_explained(strength, later)
    strong = (strength >= LEAST_STRENGTH)[rows.group]
    before, after = (rows.median(rows.size, strong & side) for side in (~later, later))

    def describe(items: np.ndarray) -> str:
        first, party = items[0], rows.group[items[0]]
        sentence = (
            f"its amounts {'creep' if creeps[party] else 'step'} up, and the {len(items):,}"
            f"{when(rows.day[items])} have a median of {rows.money(after[party], first)}, against "
            f"{rows.money(before[party], first)} for the {rows.lengths[party] - len(items):,} "
            "before."
        )
        return rows.lead_in(first, sentence)

    chosen = later & (after >= LEAST_RISE * before)[rows.group]
    excess = rows.size * (1 - before / after)[rows.group]
    return rows.evidence(chosen, describe, strength, excess), len(rows.starts)


def _centred(days: Runs, values: np.ndarray) -> np.ndarray:
    return values - (days.total(values) / days.lengths)[days.group]


def _best_step(days: Runs, level: np.ndarray) -> np.ndarray:
    """How many days come before the best split into two levels. `level` is centred."""
    before, after = days.place, days.lengths[days.group] - days.place
    shortfall = level - level.cumsum()  # the sum returns to zero with each subject
    possible = (before >= FEWEST_BEFORE) & (after >= FEWEST_AFTER)
    gain = shortfall / np.sqrt(np.maximum(before * after, 1))
    return before[days.best(np.where(possible, gain, -np.inf))]


def _regress(days: Runs, level: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fits a rising shape, such as a step or the date, to each subject's centred levels.

    Gives the rise from first day to last, its variance as a multiple of a day's, and the residuals.
    """
    shape = _centred(days, shape)
    span, squares = shape[days.ends] - shape[days.starts], days.total(shape**2)
    slope = days.total(shape * level) / squares
    return slope * span, span**2 / squares, level - slope[days.group] * shape


def _rise(
    days: Runs, level: np.ndarray, shape: np.ndarray, years: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A rise's strength, where honest prices have had `years` to move, and its squared error."""
    rise, weight, residual = _regress(days, level, shape)
    error, freedom = days.total(residual**2), days.lengths - 2
    # Seasons make neighbouring days alike, so that they tell less than their number suggests.
    alike = (days.total(residual * days.previous(residual, 0)) / (error + 1e-12)).clip(0, 0.9)
    chance = weight * error / freedom * (1 + alike) / (1 - alike)
    honest = (YEARLY_RISE * np.maximum(years, 1)) ** 2 + MIX**2 * error / freedom
    freedom = (chance + honest) ** 2 / (chance**2 / freedom + honest**2 / PRICE_FREEDOM)
    return student_tail(rise / np.sqrt(chance + honest), freedom), error


SILENCE = 0.2  # of the ledger's period, or else a year
SHORTEST_SILENCE, USUAL_WAIT = 45, 60  # days; the second counts as one wait of every party
LEAST_RATIO = 2  # of the largest earlier amount
USUAL_SPREAD, USUAL_WEIGHT = 0.8, 4  # of log amounts, and the days that this is worth
MOST_FROM_SILENCE = 1.5  # seasons and projects make long silences common
LARGE = 0.75  # a quantile of the ledger's amounts; after a trial charge, any is many times as large


def returns(scope: Scope) -> Outcome:
    found = [
        one
        for one in scan_subjects(scope, _returns, PARTY, BUYER)
        if to_units(one.amount / one.rows) >= scope.sizes[one.currency].quantile(LARGE)
    ]
    summary = summarise(found, "dormant party that returns", "dormant parties that return")
    return Outcome(summary, {"least ratio": str(LEAST_RATIO)}, found)


def _returns(rows: Histories) -> Found:
    compared, facts = int((rows.days.lengths > 1).sum()), rows.facts
    long = np.clip(SILENCE * (facts.last_day - facts.first_day), SHORTEST_SILENCE, 365)
    waits = np.nan_to_num(rows.day - rows.previous(rows.day))
    back = rows.best(waits)
    silence = waits[back]
    silent = (silence >= long) & (rows.place[back] > 1)
    if silent.any():
        silent &= ~rows.paid_between(rows.day[back - 1], rows.day[back])
    earlier, silence, rows = rows.place[back][silent], silence[silent], rows.only(silent)
    since, days = rows.place >= earlier[rows.group], rows.days.lengths
    largest = rows.highest(rows.size * ~since)
    large = since & (rows.size >= LEAST_RATIO * largest[rows.group])
    other_waits = rows.day[rows.ends] - rows.day[rows.starts] - silence + USUAL_WAIT
    # Any of the party's waits might have been the longest.
    quiet = exponential_tail(silence, other_waits, days - 1) - np.log10(days)
    strength = quiet.clip(0, MOST_FROM_SILENCE) + _larger(rows, since[rows.by_day.starts])
    strength = rows.unless_explained(strength, large)
    listed = (strength >= LEAST_STRENGTH) & (2 * rows.total(large) >= rows.total(since))

    def describe(items: np.ndarray) -> str:
        first, party = items[0], rows.group[items[0]]
        sentence = (
            f"after {silence[party]:,.0f} days with none, {count(len(items), 'large amount')}"
            f"{when(rows.day[items])}, {rows.money(rows.size[items].sum(), first)} in all; before "
            f"that it had {earlier[party]:,} of at most {rows.money(largest[party], first)}."
        )
        return rows.lead_in(first, sentence)

    return rows.evidence(large & listed[rows.group], describe, strength), compared


def _larger(rows: Histories, later: np.ndarray) -> np.ndarray:
    """The strength of Student's test that the `later` of the days have larger amounts."""
    rise, weight, residual = _regress(rows.days, _centred(rows.days, rows.levels), later)
    freedom = rows.days.lengths - 2 + USUAL_WEIGHT
    variance = (rows.days.total(residual**2) + USUAL_WEIGHT * USUAL_SPREAD**2) / freedom
    return student_tail(rise / np.sqrt(weight * variance), freedom)


WINDOW, FEWEST_WINDOWS = 30, 4  # days; and the windows that the party's other rows must span
FEWEST_INSIDE, FEWEST_OUTSIDE, LEAST_PACE = 5, 4, 3  # days with a row; and the ratio of paces


def surges(scope: Scope) -> Outcome:
    # Projects and seasons make surges too.
    found = scan_subjects(scope, _surges, PARTY, PAIR, BUYER, doubt=RARER_RISK)
    summary = summarise(found, "surge", money_is="above the usual pace")
    return Outcome(summary, {"window": f"{WINDOW} days"}, found)


def _surges(rows: Histories) -> Found:
    compared = rows.day[rows.ends] + 1 - rows.day[rows.starts] >= FEWEST_WINDOWS * WINDOW
    compared &= rows.days.lengths >= FEWEST_OUTSIDE
    rows = rows.only(compared & rows.small & (rows.days.lengths >= FEWEST_INSIDE + FEWEST_OUTSIDE))
    days, day = rows.days, rows.day[rows.by_day.starts]
    moment = days.group * 2**33 + day
    within = moment.searchsorted(moment + WINDOW) - np.arange(len(day))
    inside, start = days.highest(within), day[days.best(within)]
    begin, end, clock = day[days.starts], day[days.ends] + 1, rows.facts.share_before
    busy = (clock(start + WINDOW) - clock(start)) / (clock(end) - clock(begin))
    share = np.maximum(WINDOW / (end - begin), busy).clip(max=1)
    usual = (days.lengths - inside) * share / np.maximum(1 - share, 0.01)
    # The scan statistic's tail, nearly: the window might have begun on any of the days.
    strength = from_chance(days.lengths * special.bdtrc(inside - 2, days.lengths - 1, share))
    listed = (inside >= np.maximum(FEWEST_INSIDE, LEAST_PACE * usual)) & (
        (days.lengths - inside >= FEWEST_OUTSIDE) & (strength >= LEAST_STRENGTH)
    )
    since = rows.day - start[rows.group]
    chosen = listed[rows.group] & (since >= 0) & (since < WINDOW)
    # Where many buyers turn to a party at once, it is that party's season.
    buyer = rows.entries.ids(rows.entries.columns.buyer)[rows.at]
    own = sizes(joint_ids(rows.group, buyer, chosen)) * chosen
    chosen &= (2 * rows.highest(own) >= rows.total(chosen))[rows.group]

    def describe(items: np.ndarray) -> str:
        party = rows.group[items[0]]
        sentence = (
            f"{len(items):,} rows{when(rows.day[items])}, "
            f"{rows.money(rows.size[items].sum(), items[0])} in all, against only "
            f"{rows.lengths[party] - len(items):,} others in {end[party] - begin[party]:,} days."
        )
        return rows.lead_in(items[0], sentence)

    excess = rows.size * (1 - usual / inside)[rows.group]
    return rows.evidence(chosen, describe, strength, excess), int(compared.sum())


CHECKS = (
    size_check("rise", "Charges that step or creep up", rises, "date"),
    size_check("dormant", "Dormant parties that return", returns, "date"),
    Check("surge", "Surges", surges, ("party", "date"), family="timing"),
)
