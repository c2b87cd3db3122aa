"""An entry made at an hour, or on a day, when its user does not usually work.

With no time of entry, the date in the books stands in. A month's first and last days are then
passed over, as entries are dated on them whatever the weekday.
"""

import numpy as np
import pandas as pd

from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.habits import habit, of_lines
from auditkit.checks.journal.signs import ROUTINE_MONTHS, EntryTest, Signs
from auditkit.dates import holiday_names
from auditkit.keys import BLANK, NO_DAY, distinct_within, joint_ids, sizes

SELDOM = 0.02  # of the entries; with so few days and watches, chance leaves some of them thin
WATCH = 4  # hours: the day is cut into six
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", "holiday")


def find(journal: Journal) -> Signs:
    entered, country, verb = pd.Series(journal.entered), journal.settings.country, "entered"
    if journal.columns.entered is None:
        known = (journal.day != NO_DAY) & (np.abs(journal.day_of_month) != 1)
        entered, verb = pd.Series(journal.day.astype("datetime64[D]")).where(known), "dated"
    weekday = entered.dt.day_of_week
    if country:
        weekday = weekday.mask(holiday_names(entered, country) != "", DAYS.index("holiday"))
    weekday = weekday.mask(_scheduled(journal, entered.dt.day.to_numpy()))
    watch = (entered.dt.hour // WATCH).where(entered != entered.dt.normalize())
    has_user = journal.columns.user is not None
    users = journal.user.ids if has_user else np.zeros_like(journal.entry)
    days, watches = (
        habit(journal, journal.entry, users, part.fillna(BLANK).to_numpy(int)[journal.entry])
        for part in (weekday, watch)
    )
    by_day, by_watch = (it.strength * (it.alike <= SELDOM * it.others) for it in (days, watches))

    def describe(line: int) -> str:
        whose = f" by {journal.user.name(line)}" if has_user else ""
        time = entered.iat[journal.entry[line]]
        if by_day[line] >= by_watch[line]:
            day = days.value[line]
            usually, then = days, "on such a day"
            made = f"on {time.isoformat()[:10]}, a {DAYS[day]}"
        else:
            start = watches.value[line] * WATCH
            usually, then = watches, f"between {start:02}:00 and {start + WATCH:02}:00"
            made = f"at {time.hour:02}:{time.minute:02}"
        return (
            f"was {verb} {made}. Of the {journal.others(usually.others[line])}{whose}, "
            f"{usually.alike[line] or 'none'} {'were' if usually.alike[line] > 1 else 'was'} "
            f"{verb} {then}."
        )

    return of_lines(journal, np.maximum(by_day, by_watch), journal.size[journal.entry], describe)


def _scheduled(journal: Journal, day_of_month: np.ndarray) -> np.ndarray:
    """By entry: its kind mostly falls on that day of the month, as a standing order does."""
    slot = joint_ids(journal.kind, day_of_month)
    months = distinct_within(slot, journal.month)
    return (months >= ROUTINE_MONTHS) & (2 * sizes(slot) > sizes(journal.kind))


TEST = EntryTest(
    "hours",
    "Entries outside usual hours",
    find,
    "made at an hour or on a day that is unusual for their user",
    needs=("date",),
    family="timing",
)
