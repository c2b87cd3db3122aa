"""Dates that cannot be right: years from the others, or out of order with the row's date."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope, day_quantiles
from auditkit.checks.wording import date_of, when
from auditkit.keys import NO_DAY, day_numbers, joint_ids
from auditkit.phrases import count
from auditkit.records.evidence import Evidence, rarity

FEWEST_ROWS = 20
TAIL = 0.05  # of the rows, on each side, are left out of the usual span
FAR_DAYS, FAR_SPANS = 300, 3  # an empty stretch of both these lengths parts a date from the rest
OUT_OF_ORDER = 0.02  # an order that more of the rows break, by over a day, is no rule


class Bounds(NamedTuple):
    """The possible values of a date or, if `column` is another, of the days from it to that one."""

    column: str
    low: float
    high: float
    order: int  # 1 or -1 if nearly all the values have that sign or none; else 0
    far: int  # rows outside the bounds
    disordered: int
    rows: int


def run(scope: Scope) -> Outcome:
    counts = scope.add_up(_counts)
    bounds = [
        _bounds(str(column), rows.droplevel(0), column != scope.columns.date)
        for column, rows in counts.groupby(level=0)
        if rows.sum() >= FEWEST_ROWS
    ]
    entries = scope.select(_any_wrong, bounds)
    found, own_date = [], next((one for one in bounds if one.column == scope.columns.date), None)
    for one in bounds:
        far, disordered = _wrong(entries, one)
        if own_date not in (None, one):  # a wrong date puts every other out of step
            far, disordered = (each & ~_wrong(entries, own_date)[0] for each in (far, disordered))
        found += _evidence(entries, one, far, rarity(one.far, one.rows) + 0.5, 1)
        found += _evidence(
            entries, one, disordered, rarity(one.disordered, one.rows), one.rows // 10
        )
    summary = summarise(found, "impossible date")
    return Outcome(summary, {"least distance": f"{FAR_DAYS} days"}, found)


def _values(entries: Entries, column: str) -> np.ndarray:
    day = np.where(entries.day == NO_DAY, np.nan, entries.day)
    if column == entries.columns.date:
        return day
    other = day_numbers(entries.table, column)
    return np.where(other == NO_DAY, np.nan, other - day)


def _counts(entries: Entries) -> pd.Series:
    dates = [name for name, kind in entries.table.dtypes.items() if kind.kind == "M"]
    return pd.concat({name: pd.Series(_values(entries, name)).value_counts() for name in dates})


def _bounds(column: str, rows: pd.Series, is_wait: bool) -> Bounds:
    values, total = rows.index.to_numpy(), int(rows.sum())
    low, high = day_quantiles(rows, [TAIL, 1 - TAIL])
    breaks = np.flatnonzero(np.diff(values) >= max(FAR_DAYS, FAR_SPANS * (high - low)))
    low = values[breaks + 1][values[breaks + 1] <= low].max(initial=values[0])
    high = values[breaks][values[breaks] >= high].min(initial=values[-1])
    inside = rows[(values >= low) & (values <= high)]
    order, disordered = 0, 0
    for way in (1, -1) if is_wait else ():
        along, against = (
            int(inside[inside.index * side > (side != way)].sum()) for side in (way, -way)
        )
        if against <= OUT_OF_ORDER * along and along >= FEWEST_ROWS:
            order, disordered = way, against
    return Bounds(column, low, high, order, total - int(inside.sum()), disordered, total)


def _wrong(entries: Entries, bounds: Bounds) -> tuple[np.ndarray, np.ndarray]:
    values = _values(entries, bounds.column)
    far = (values < bounds.low) | (values > bounds.high)
    return far, ~far & (values * bounds.order < -1)


def _any_wrong(entries: Entries, bounds: list[Bounds]) -> np.ndarray:
    wrong = [side for one in bounds for side in _wrong(entries, one)]
    return np.flatnonzero(np.any(wrong, axis=0) & entries.tested)


def _evidence(
    entries: Entries, bounds: Bounds, wrong: np.ndarray, strength: float, among: int
) -> list[Evidence]:
    """Rows with the same wrong date, such as a system's filler, are one matter."""
    at, date = entries.in_date_order(np.flatnonzero(wrong)), entries.columns.date
    values, day = _values(entries, bounds.column), day_numbers(entries.table, bounds.column)

    def describe(members: np.ndarray) -> str:
        first, value = members[0], values[members[0]]
        if bounds.column == date:
            said = f"{date} is {date_of(int(value))}"
            usual = f"The other rows run{when(np.array([bounds.low, bounds.high]))}."
        else:
            # The other column may not be one for forwarding, so its value is not given.
            side = "after" if value > 0 else "before"
            apart, own = count(int(abs(value)), "day"), date_of(entries.day[first])
            said = f"{bounds.column} is {apart} {side} {date} {own}"
            if bounds.low <= value <= bounds.high:
                usual = f"Only {bounds.disordered:,} of {bounds.rows:,} rows have that order."
            else:
                widest = int(max(abs(bounds.low), abs(bounds.high)))
                usual = f"In ordinary rows they are at most {count(widest, 'day')} apart."
        if len(members) > 1:
            more = f"the same {bounds.column} in {count(len(members) - 1, 'more row')}"
            return f"{said}, with {more}; {entries.in_all(members)}. {usual}"
        amount = entries.money(entries.units[first], first)
        return entries.lead_in(first, f"on a row of {amount}, {said}. {usual}")

    size = np.abs(entries.units[at])
    return entries.evidence(at, joint_ids(day[at]), size, describe, strength, among=among)


CHECK = Check("dates", "Impossible dates", run, ("date",), family="timing")
