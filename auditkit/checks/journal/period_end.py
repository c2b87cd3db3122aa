"""Entries dated at the end of a period, and those keyed in after it had ended."""

import numpy as np

from auditkit.checks.journal.backdating import days_late
from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.signs import EntryTest, Signs, of_whole_entries
from auditkit.checks.wording import date_of
from auditkit.columns.marks import parse_day
from auditkit.keys import NO_DAY
from auditkit.phrases import count
from auditkit.settings import Settings

LAST_DAYS = 3  # so that a period which ends on a Sunday has a last working day


def given_end(settings: Settings) -> int | None:
    """`--period-end` as a day number."""
    if settings.period_end is None:
        return None
    day = parse_day(settings.period_end, settings.day_first, "--period-end")
    return int(day.to_datetime64().astype("datetime64[D]").astype(np.int64))


def next_end(journal: Journal) -> tuple[np.ndarray, dict[str, str]]:
    """By entry: the end of its period, or NO_DAY. Then the parameter, as a workpaper prints it."""
    given = given_end(journal.settings)
    if given is not None:
        return np.where(journal.day <= given, given, NO_DAY), {"period_end": date_of(given)}
    dated = journal.day != NO_DAY
    last = journal.month[dated & journal.own].max(initial=0)
    month = np.minimum(journal.month // 3 * 3 + 2, np.maximum(last, journal.month))
    end = (month + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) - 1
    return np.where(dated, end, NO_DAY), {"period_end": "each quarter's end, and the last month's"}


def find_at_end(journal: Journal) -> Signs:
    end, parameters = next_end(journal)
    early = end - journal.day

    def describe(entry: int) -> str:
        return f"is dated {date_of(journal.day[entry])}, at the end of a period."

    level = np.maximum(LAST_DAYS - early, 0) * (end != NO_DAY)
    return of_whole_entries(journal, level, describe, **parameters)


def find_after_close(journal: Journal) -> Signs:
    end, parameters = next_end(journal)
    late = days_late(journal, end)

    def describe(entry: int) -> str:
        return (
            f"was entered on {date_of(journal.keyed[entry])}, {count(late[entry], 'day')} after "
            f"its period ended on {date_of(end[entry])}."
        )

    return of_whole_entries(journal, late.clip(0), describe, **parameters)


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
    "made after the end of the period in which they are dated",
    needs=("date", "entered"),
    family="timing",
)
