"""The dates of rows.

- `weekend`: rows on a weekend or a public holiday, where the business does not work on such days.
- `dates`: a date years from the others, or another date of the row that is out of step with it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, Skipped, quiet_note, summarise
from auditkit.checks.scope import CHARGE, Scope, day_quantiles
from auditkit.checks.wording import date_of, when
from auditkit.dates import holiday_names, weekend_days
from auditkit.keys import BLANK, NO_DAY, day_numbers, distinct_within, joint_ids, sizes
from auditkit.phrases import count, series
from auditkit.records.evidence import RARER_RISK, Evidence, rarity

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HOLIDAY = len(WEEKDAYS)  # an eighth kind of day
FEWEST_DATES = 4  # before a kind of day counts as worked
BUSY = 0.25  # of a working day's rows make a kind of day a worked one
STEADY, STEADY_VOLUME = 0.75, 0.03  # as does this share of its dates, with this much of the rows
CLOSED = 0.1  # with no more than this share of a working day's rows, a holiday was not worked
PARTY_DATES, PARTY_STEADY = 8, 0.5  # the same for one party, such as a branch that opens Sundays
BATCH = 0.2  # a day of the month with this share of the rows is a batch date
RECURRING_MONTHS = 3
THURSDAY = 3  # 1 January 1970


class Calendar:
    """Every day of the months that have rows, with its holiday and the kind of day that it is."""

    def __init__(self, by_day: pd.Series, country: str | None) -> None:
        months = np.unique(by_day.index.to_numpy().astype("datetime64[D]").astype("datetime64[M]"))
        dates = np.unique(months.astype("datetime64[D]")[:, None] + np.arange(31))
        self.day, month = dates.astype(np.int64), dates.astype("datetime64[M]")
        self.month, is_last = month.astype(np.int64), (dates + 1).astype(month.dtype) != month
        self.of_month = np.where(is_last, 0, (dates - month).astype(np.int64) + 1)
        self.rows = by_day.reindex(self.day, fill_value=0).to_numpy()
        self.holiday = np.full(len(dates), "")
        if country is not None:
            self.holiday = holiday_names(pd.Series(dates), country).to_numpy()
        self.weekday = (self.day + THURSDAY) % 7
        self.kind = np.where(self.holiday == "", self.weekday, HOLIDAY)
        first, last = day_quantiles(by_day, [0.005, 0.995])
        self.covered = (self.day >= first) & (self.day <= last)

    def days_off(self, weekend: tuple[int, ...]) -> tuple[np.ndarray, list[int]]:
        """The days on which the business is shut, and the kinds of day off that it works."""
        working = self.rows[self.covered & ~np.isin(self.kind, (*weekend, HOLIDAY))]
        usual = working.mean() if len(working) else 0
        worked = [kind for kind in (*weekend, HOLIDAY) if self._is_worked(kind, usual)]
        off = np.isin(self.weekday, list(set(weekend) - set(worked)))
        # A business that works on most holidays may still close on some.
        off |= (self.kind == HOLIDAY) & ((self.rows <= CLOSED * usual) | (HOLIDAY not in worked))
        return self.day[off], worked

    def _is_worked(self, kind: int, usual: float) -> bool:
        rows = self.rows[self.covered & (self.kind == kind)]
        dates = np.count_nonzero(rows)
        # A short ledger may hold only one or two such days, but many rows on them.
        seen = dates >= FEWEST_DATES or (dates == len(rows) and rows.sum() >= 5 * FEWEST_DATES)
        share = STEADY_VOLUME if dates >= STEADY * len(rows) else BUSY
        return bool(seen and rows.mean() >= share * usual)


def days_off(scope: Scope) -> Outcome:
    by_day, country, weekend = scope.counts.by_day, scope.settings.country, scope.parameters.weekend
    if by_day.empty:
        raise Skipped(f"{scope.columns.date} is empty. Pass --date to name another column.")
    if weekend is None:
        middle = day_quantiles(by_day, [0.5]).astype("datetime64[D]")[0].item()
        weekend = weekend_days(country, around=middle) if country else (5, 6)
    calendar = Calendar(by_day, country)
    off, worked = calendar.days_off(weekend)
    entries = scope.select(_out_of_routine, calendar, off, by=CHARGE)
    tested = sum(scope.map(_count_tested_on, off))

    def describe(members: np.ndarray) -> str:
        first, date = members[0], calendar.day.searchsorted(entries.day[members[0]])
        name = calendar.holiday[date] or f"a {WEEKDAYS[calendar.weekday[date]]}"
        dated = f"dated {date_of(entries.day[first])}, {name}"
        if len(members) > 1:
            return f"{len(members):,} rows are {dated}; {entries.in_all(members)}."
        return entries.lead_in(first, f"{entries.money(entries.units[first], first)} is {dated}.")

    at, rows = entries.in_date_order(np.arange(len(entries.records))), scope.counts.rows
    day, size, strength = entries.day[at], np.abs(entries.units[at]), rarity(tested, rows)
    found = entries.evidence(at, day, size, describe, strength, among=rows * RARER_RISK)
    summary = summarise(found, "day off with postings", "days off with postings")
    if worked:
        names = series((*WEEKDAYS, "most public holiday")[kind] + "s" for kind in worked)
        summary += f" Rows on {names} are usual in this ledger, so they are not listed."
    summary += quiet_note(tested - len(at), "row", "on a party's usual day or a monthly schedule")
    parameters = {
        "weekend": ",".join(WEEKDAYS[kind][:3] for kind in weekend),
        "holidays": country or "none; pass --country",
    }
    return Outcome(summary, parameters, found)


def _count_tested_on(entries: Entries, days: np.ndarray) -> int:
    return int((entries.tested & np.isin(entries.day, days)).sum())


def _out_of_routine(entries: Entries, calendar: Calendar, off: np.ndarray) -> np.ndarray:
    """The tested rows on those days, unless their party works then or they fall due monthly."""
    is_off = np.isin(entries.day, off)
    at = np.flatnonzero(np.isin(entries.charge, entries.charge[is_off]) & (entries.day != NO_DAY))
    date, party = calendar.day.searchsorted(entries.day[at]), entries.party[at]
    kind, of_month, month = calendar.kind[date], calendar.of_month[date], calendar.month[date]
    possible = np.bincount(calendar.kind[calendar.covered], minlength=HOLIDAY + 1)[kind]
    dates = distinct_within(joint_ids(party, kind, is_off[at]), date)
    routine = dates >= np.maximum(PARTY_DATES, PARTY_STEADY * possible)
    routine &= (party != BLANK) & (entries.columns.party is not None)
    # A batch or a standing charge keeps its day of the month, whatever day of the week that is.
    rows, months = (np.bincount(calendar.of_month, n) for n in (calendar.rows, calendar.rows > 0))
    routine |= ((rows >= BATCH * rows.sum()) & (months >= RECURRING_MONTHS))[of_month]
    schedule = joint_ids(entries.charge[at], of_month)
    steady = distinct_within(schedule, month) >= RECURRING_MONTHS
    routine |= steady & (2 * sizes(schedule) >= sizes(entries.charge[at]))
    return at[is_off[at] & entries.tested[at] & ~routine]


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


def impossible_dates(scope: Scope) -> Outcome:
    parts, date, found = scope.map(_value_counts), scope.columns.date, []
    counts = {name: pd.concat(part[name] for part in parts) for name in parts[0]}
    bounds = [
        _bounds(name, rows.groupby(level=0).sum(), is_wait=name != date)
        for name, rows in counts.items()
        if rows.sum() >= FEWEST_ROWS
    ]
    if any(one.far or one.disordered for one in bounds):
        entries = scope.select(_any_wrong, bounds)
        misdated = np.any([_wrong(entries, one)[0] for one in bounds if one.column == date], axis=0)
        for one in bounds:
            # A wrong date puts every other out of step.
            far, disordered = _wrong(entries, one) & ~(misdated & (one.column != date))
            found += _evidence(entries, one, far, rarity(one.far, one.rows) + 0.5, 1)
            strength = rarity(one.disordered, one.rows)
            found += _evidence(entries, one, disordered, strength, one.rows // 10)
    summary = summarise(found, "impossible date")
    return Outcome(summary, {"least distance": f"{FAR_DAYS} days"}, found)


def _values(entries: Entries, column: str) -> np.ndarray:
    day = np.where(entries.day == NO_DAY, np.nan, entries.day)
    if column == entries.columns.date:
        return day
    other = day_numbers(entries.table, column)
    return np.where(other == NO_DAY, np.nan, other - day)


def _value_counts(entries: Entries) -> dict[str, pd.Series]:
    dates = [name for name, kind in entries.table.dtypes.items() if kind.kind == "M"]
    return {name: pd.Series(_values(entries, name)).value_counts(sort=False) for name in dates}


def _bounds(column: str, counts: pd.Series, is_wait: bool) -> Bounds:
    values, rows = counts.index.to_numpy(), counts.to_numpy()
    low, high = day_quantiles(counts, [TAIL, 1 - TAIL])
    breaks = np.flatnonzero(np.diff(values) >= max(FAR_DAYS, FAR_SPANS * (high - low)))
    low = values[breaks + 1][values[breaks + 1] <= low].max(initial=values[0])
    high = values[breaks][values[breaks] >= high].min(initial=values[-1])
    inside = rows * ((values >= low) & (values <= high))
    order = disordered = 0
    for way in (1, -1) if is_wait else ():
        along, against = int(inside[values * way > 0].sum()), int(inside[values * way < -1].sum())
        if against <= OUT_OF_ORDER * along and along >= FEWEST_ROWS:
            order, disordered = way, against
    return Bounds(column, low, high, order, int((rows - inside).sum()), disordered, int(rows.sum()))


def _wrong(entries: Entries, bounds: Bounds) -> np.ndarray:
    """The rows outside the bounds, and then those inside them but out of order."""
    values = _values(entries, bounds.column)
    far = (values < bounds.low) | (values > bounds.high)
    return np.array([far, ~far & (values * bounds.order < -1)])


def _any_wrong(entries: Entries, bounds: list[Bounds]) -> np.ndarray:
    wrong = np.any([_wrong(entries, one) for one in bounds], axis=(0, 1))
    return np.flatnonzero(wrong & entries.tested)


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

    return entries.evidence(at, day[at], np.abs(entries.units[at]), describe, strength, among=among)


CHECKS = (
    Check("dates", "Impossible dates", impossible_dates, needs=("date",), family="timing"),
    Check("weekend", "Weekend and holiday postings", days_off, needs=("date",), family="timing"),
)
