"""Entries dated at the end of a period, and those keyed in after it had ended."""

import numpy as np

from auditkit.checks.journal.backdating import days_late
from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.signs import EntryTest, Signs, of_whole_entries
from auditkit.checks.wording import date_of
from auditkit.columns.marks import parse_day
from auditkit.keys import NO_DAY
from auditkit.phrases import count

DAYS_TO_CLOSE = 5  # in which any bookkeeper is still writing up the last days
LAST_DAYS = 3  # so that a period which ends on a Sunday has a last working day


def period_ends(journal: Journal) -> tuple[np.ndarray, dict[str, str]]:
    """By entry: the end of its period, or NO_DAY. Then the parameter, as a workpaper prints it."""
    settings = journal.settings
    if settings.period_end is not None:
        given = parse_day(settings.period_end, settings.day_first, "--period-end")
        end = int(given.to_datetime64().astype("datetime64[D]").astype(np.int64))
        return np.where(journal.day <= end, end, NO_DAY), {"period_end": date_of(end)}
    last = journal.month[(journal.day != NO_DAY) & journal.own].max(initial=0)
    month = np.minimum(journal.month // 3 * 3 + 2, np.maximum(last, journal.month))
    return month_ends(journal, month), {"period_end": "each quarter's end, and the last month's"}


def month_ends(journal: Journal, month: np.ndarray) -> np.ndarray:
    """By entry: the last day of that month, or NO_DAY if the entry has no date."""
    end = (month + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) - 1
    return np.where(journal.day == NO_DAY, NO_DAY, end)


def find_at_end(journal: Journal) -> Signs:
    end, parameters = period_ends(journal)
    level, monthly = (
        np.maximum(LAST_DAYS - (day - journal.day), 0) * (day != NO_DAY)
        for day in (end, month_ends(journal, journal.month))
    )

    def describe(entry: int) -> str:
        return f"is dated {date_of(journal.day[entry])}, at the end of a period."

    return of_whole_entries(journal, level, describe, parameters, monthly=monthly)


def find_after_close(journal: Journal) -> Signs:
    end, parameters = period_ends(journal)
    late, monthly = (days_late(journal, day) for day in (end, month_ends(journal, journal.month)))

    def describe(entry: int) -> str:
        return (
            f"was entered on {date_of(journal.keyed[entry])}, {count(late[entry], 'day')} after "
            f"its period ended on {date_of(end[entry])}."
        )

    level, monthly = ((days - DAYS_TO_CLOSE).clip(0) for days in (late, monthly))
    return of_whole_entries(journal, level, describe, parameters, monthly=monthly)


AT_END = EntryTest(
    "period-end",
    "Entries at the period end",
    find_at_end,
    f"dated in the last {LAST_DAYS} days of a period",
    needs=("date",),
    family="timing",
    supporting=True,
)
AFTER_CLOSE = EntryTest(
    "after-close",
    "Entries made after the close",
    find_after_close,
    f"made more than {DAYS_TO_CLOSE} days after the end of their period",
    needs=("date", "entered"),
    family="timing",
)
