"""A party whose payments step up, or creep up, beyond its own scatter and ordinary inflation."""

from typing import NamedTuple

import numpy as np
from scipy import special

from auditkit.checks.history.payments import BUYER, PAIR, Found, Histories, Runs, scan_subjects
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import from_chance
from auditkit.checks.wording import when
from auditkit.phrases import count
from auditkit.settings import THRESHOLDS

FEWEST_BEFORE, FEWEST_AFTER = 3, 2  # days with a payment
SHORTEST_HISTORY = 0.15  # years
YEARLY_RISE = 0.04  # honest prices move by about this in a year, and at any review
PRICE_FREEDOM = 8  # and by much more now and then, as a t distribution allows
MIX = 0.4  # of its scatter: how far the level moves as a party sells other things
LEAST_RISE, LEAST_STRENGTH = 1.1, 1.5
CREEP_BASE = 0.25  # the share of a creeping charge's days that show its first level


class Change(NamedTuple):
    """By party: the strength of a rise, the squared error that it leaves, and its first day."""

    strength: np.ndarray
    error: np.ndarray
    start: np.ndarray


def run(scope: Scope) -> Outcome:
    found = scan_subjects(scope, _scan, BUYER, PAIR)
    summary = summarise(found, "rising charge", money_is="above the earlier level")
    return Outcome(summary, {"least rise": f"{LEAST_RISE - 1:.0%}"}, found)


def _scan(rows: Histories) -> Found:
    days, day = rows.days, rows.day[rows.by_day.starts]
    level = rows.levels - (days.total(rows.levels) / days.lengths)[days.group]
    years = (day - day[days.starts][days.group]) / 365.25
    step, creep = _step(days, level, years), _creep(days, level, years)
    creeps = creep.error < step.error
    strength, _, start = np.where(creeps, creep, step)
    later = days.place[rows.by_day.group] >= start[rows.group]
    before, after = (rows.median(np.where(side, rows.size, np.nan)) for side in (~later, later))
    compared = days.lengths >= FEWEST_BEFORE + FEWEST_AFTER
    compared &= years[days.starts + days.lengths - 1] >= SHORTEST_HISTORY
    strength = rows.unless_explained(strength, later)
    listed = compared & (strength >= LEAST_STRENGTH) & (after >= LEAST_RISE * before)

    def describe(items: np.ndarray) -> str:
        first, party = items[0], rows.group[items[0]]
        sentence = (
            f"its payments {'creep' if creeps[party] else 'step'} up, and the {len(items):,}"
            f"{when(rows.day[items])} have a median of {rows.money(after[party], first)}, against "
            f"{rows.money(before[party], first)} for the "
            f"{count(rows.lengths[party] - len(items), 'payment')} before."
        )
        return rows.lead_in(first, sentence)

    excess = rows.size * (1 - before / after)[rows.group]
    found = rows.evidence(later & listed[rows.group], describe, strength, excess)
    return found, int(compared.sum())


def _step(days: Runs, level: np.ndarray, years: np.ndarray) -> Change:
    """The best split into two levels. `level` has a mean of zero for each party."""
    before, length = days.place, days.lengths[days.group]
    after, earlier = length - before, days.running(level) - level
    weight = length / np.maximum(before * after, 1)
    rise = -earlier * weight
    possible = (before >= FEWEST_BEFORE) & (after >= FEWEST_AFTER) & (rise > 0)
    at = days.best(np.where(possible, rise**2 / weight, -1))
    is_after = before >= before[at][days.group]
    fitted = (is_after - (after / length)[at][days.group]) * rise[at][days.group]
    span = years[days.starts + days.lengths - 1] / 2
    strength, error = _weigh(days, level - fitted, rise[at] * possible[at], weight[at], span)
    # Any of several days might have been the first.
    return Change(strength - np.log10(days.lengths) / 2, error, before[at])


def _creep(days: Runs, level: np.ndarray, years: np.ndarray) -> Change:
    span = years[days.starts + days.lengths - 1]
    time = years - (days.total(years) / days.lengths)[days.group]
    squares = np.maximum(days.total(time**2), 1e-9)
    slope = days.total(time * level) / squares
    residual = level - slope[days.group] * time
    strength, error = _weigh(days, residual, slope * span, span**2 / squares, span)
    return Change(strength - np.log10(2), error, np.maximum(np.ceil(CREEP_BASE * days.lengths), 2))


def _weigh(
    days: Runs, residual: np.ndarray, rise: np.ndarray, weight: np.ndarray, years: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A rise's strength, if its variance is `weight` times a day's, and the squared error."""
    error, freedom = days.total(residual**2), np.maximum(days.lengths - 2, 1)
    # Seasons make neighbouring days alike, so that they tell less than their number suggests.
    alike = days.total(np.nan_to_num(residual * days.shifted(residual, 1))) / (error + 1e-12)
    alike = alike.clip(0, 0.9)
    chance = weight * error / freedom * (1 + alike) / (1 - alike)
    honest = (YEARLY_RISE * np.maximum(years, 1)) ** 2 + MIX**2 * error / freedom
    freedom = (chance + honest) ** 2 / (chance**2 / freedom + honest**2 / PRICE_FREEDOM)
    return from_chance(special.stdtr(freedom, -rise / np.sqrt(chance + honest))), error


CHECK = Check(
    "rise",
    "Charges that step or creep up",
    run,
    ("party", "date"),
    family="size",
    depends_on=THRESHOLDS,
)
