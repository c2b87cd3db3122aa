"""Rows dated on a weekend or a public holiday, where the business does not work on such days."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.parameters import DAY_NAMES
from auditkit.checks.protocol import Check, Outcome, Skipped, quiet_note, summarise
from auditkit.checks.scope import CHARGE, Scope, day_quantiles
from auditkit.checks.wording import date_of
from auditkit.dates import holiday_names, weekend_days
from auditkit.keys import BLANK, NO_DAY, distinct_within, joint_ids, sizes
from auditkit.phrases import series
from auditkit.records.evidence import RARER_RISK, rarity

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


def run(scope: Scope) -> Outcome:
    by_day = scope.counts.by_day
    if by_day.empty:
        raise Skipped(f"{scope.columns.date} is empty. Pass --date to name another column.")
    weekend, calendar = _weekend(scope), _calendar(by_day, scope.settings.country)
    worked = _worked(calendar, weekend)
    days_off = _days_off(calendar, weekend, worked)
    entries = scope.select(_unusual, calendar, days_off, by=CHARGE)
    passed_over = sum(scope.map(_count_tested_on, days_off)) - len(entries.records)

    def describe(members: np.ndarray) -> str:
        first, date = members[0], entries.day[members[0]]
        name = calendar.at[date, "holiday"] or f"a {WEEKDAYS[(date + THURSDAY) % 7]}"
        dated = f"dated {date_of(date)}, {name}"
        if len(members) > 1:
            return f"{len(members):,} rows are {dated}; {entries.in_all(members)}."
        return entries.lead_in(first, f"{entries.money(entries.units[first], first)} is {dated}.")

    at = entries.in_date_order(np.arange(len(entries.records)))
    strength = rarity(len(at) + passed_over, scope.counts.rows)
    found = entries.evidence(
        at,
        entries.day[at],
        np.abs(entries.units[at]),
        describe,
        strength,
        among=scope.counts.rows * RARER_RISK,
    )
    summary = summarise(found, "day off with postings", "days off with postings")
    if worked:
        names = series((*WEEKDAYS, "most public holiday")[kind] + "s" for kind in worked)
        summary += f" Rows on {names} are usual in this ledger, so they are not listed."
    summary += quiet_note(passed_over, "row", "on a party's usual day or a monthly schedule")
    parameters = {
        "weekend": ",".join(DAY_NAMES[kind].title() for kind in weekend),
        "holidays": scope.settings.country or "none; pass --country",
    }
    return Outcome(summary, parameters, found)


def _unusual(entries: Entries, calendar: pd.DataFrame, days_off: pd.Index) -> np.ndarray:
    at = np.flatnonzero(np.isin(entries.day, days_off))
    routine = _party_works(entries, at, calendar) | _scheduled(entries, at, calendar["rows"])
    return at[~routine & entries.tested[at]]


def _count_tested_on(entries: Entries, days: pd.Index) -> int:
    return int((entries.tested & np.isin(entries.day, days)).sum())


def _weekend(scope: Scope) -> tuple[int, ...]:
    country = scope.settings.country
    if scope.parameters.weekend is not None or country is None:
        return scope.parameters.weekend or (5, 6)
    middle = day_quantiles(scope.counts.by_day, [0.5]).astype("datetime64[D]")[0]
    return weekend_days(country, around=middle.item())


def _calendar(rows: pd.Series, country: str | None) -> pd.DataFrame:
    """By day: its rows, holiday and kind, and whether the ledger covers it."""
    first, last = day_quantiles(rows, [0.005, 0.995])
    months = np.unique(rows.index.to_numpy().astype("datetime64[D]").astype("datetime64[M]"))
    days = np.unique(months.astype("datetime64[D]").astype(np.int64)[:, None] + np.arange(31))
    holiday = np.full(len(days), "", dtype=object)
    if country is not None:
        holiday = holiday_names(pd.Series(days.astype("datetime64[D]")), country).to_numpy()
    return pd.DataFrame(
        {
            "rows": rows.reindex(days, fill_value=0),
            "holiday": holiday,
            "kind": np.where(holiday == "", (days + THURSDAY) % 7, HOLIDAY),
            "covered": (days >= first) & (days <= last),
        }
    )


def _working_day(calendar: pd.DataFrame, weekend: tuple[int, ...]) -> float:
    """The mean number of rows on a working day."""
    rows = calendar["rows"][calendar["covered"] & ~calendar["kind"].isin((*weekend, HOLIDAY))]
    return float(rows.mean()) if len(rows) else 0.0


def _days_off(calendar: pd.DataFrame, weekend: tuple[int, ...], worked: list[int]) -> pd.Index:
    """A business that works on most holidays may still close on some."""
    closed = np.isin((calendar.index + THURSDAY) % 7, list(set(weekend) - set(worked)))
    still = calendar["rows"] <= CLOSED * _working_day(calendar, weekend)
    off = (calendar["kind"] == HOLIDAY) & (still | (HOLIDAY not in worked))
    return calendar.index[closed | off]


def _worked(calendar: pd.DataFrame, weekend: tuple[int, ...]) -> list[int]:
    """The kinds of day off on which this ledger usually has rows."""
    covered, usual = calendar[calendar["covered"]], _working_day(calendar, weekend)
    kinds, rows = covered["kind"].to_numpy(), covered["rows"].to_numpy()
    worked = []
    for kind in (*weekend, HOLIDAY):
        on_kind = rows[kinds == kind]
        dates = int((on_kind > 0).sum())
        # A short ledger may hold only one or two such days, but many rows on them.
        if dates >= FEWEST_DATES or (dates == len(on_kind) and on_kind.sum() >= 5 * FEWEST_DATES):
            steady = dates >= STEADY * len(on_kind)
            if on_kind.mean() >= (STEADY_VOLUME if steady else BUSY) * usual:
                worked.append(kind)
    return worked


def _party_works(entries: Entries, at: np.ndarray, calendar: pd.DataFrame) -> np.ndarray:
    day, party = entries.day[at], entries.party[at]
    kind = calendar["kind"].reindex(day).to_numpy()
    dates = distinct_within(joint_ids(party, kind), day)
    possible = np.bincount(calendar["kind"][calendar["covered"]], minlength=HOLIDAY + 1)[kind]
    steady = dates >= np.maximum(PARTY_DATES, PARTY_STEADY * possible)
    return steady & (party != BLANK) & (entries.columns.party is not None)


def _scheduled(entries: Entries, at: np.ndarray, by_day: pd.Series) -> np.ndarray:
    """Rows that fall on a fixed day of the month, whatever day of the week that is."""
    if not len(at):
        return np.zeros(0, dtype=bool)
    dates, rows = by_day.index.to_numpy()[by_day > 0], by_day.to_numpy()[by_day > 0]
    of_month, month = _day_of_month(dates)
    months = distinct_within(of_month, month)
    batch = (np.bincount(of_month, rows)[of_month] >= BATCH * rows.sum()) & (
        months >= RECURRING_MONTHS
    )
    scheduled = batch[dates.searchsorted(entries.day[at])]
    peers = np.flatnonzero(np.isin(entries.charge, entries.charge[at]) & (entries.day != NO_DAY))
    date = dates.searchsorted(entries.day[peers])
    schedule = joint_ids(entries.charge[peers], of_month[date])
    steady = distinct_within(schedule, month[date]) >= RECURRING_MONTHS
    steady &= sizes(schedule) >= sizes(entries.charge[peers]) / 2
    return scheduled | steady[peers.searchsorted(at)]


def _day_of_month(days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The day of the month, which is 0 for the last, and the month."""
    dates = days.astype("datetime64[D]")
    month = dates.astype("datetime64[M]")
    last = (dates + 1).astype("datetime64[M]") != month
    return np.where(last, 0, (dates - month).astype(np.int64) + 1), month.astype(np.int64)


CHECK = Check("weekend", "Weekend and holiday postings", run, needs=("date",), family="timing")
