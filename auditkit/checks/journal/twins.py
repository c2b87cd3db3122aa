"""Entries that another repeats line for line, or undoes just after the period end."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.checks.journal.book import Journal
from auditkit.checks.journal.period_end import month_ends, period_ends
from auditkit.checks.journal.signs import EntryTest, Signs, of_whole_entries
from auditkit.checks.wording import when
from auditkit.keys import NO_DAY, joint_ids, sizes

REPEAT_DAYS = 20  # less than a month, so that a monthly charge is no repeat
SOONER = 5  # times sooner than is usual for a standing charge
REVERSAL_DAYS = 31  # on either side of the period end


def find_repeats(journal: Journal) -> Signs:
    """A standing charge counts only if it comes much too soon, and does so just once."""
    content = joint_ids(_fingerprints(journal, 1), journal.description.ids[journal.starts])
    order = np.lexsort((journal.day, content))
    follows = content[order[1:]] == content[order[:-1]]
    first, again = order[:-1][follows], order[1:][follows]
    gap, series = journal.day[again] - journal.day[first], content[again]
    gaps, span = (np.bincount(series, each)[series] for each in (None, gap))
    within = np.where(gaps > 1, np.minimum(span / gaps / SOONER, REPEAT_DAYS), REPEAT_DAYS)
    soon = (gap <= within) & (journal.day[again] != NO_DAY)
    partner, level = np.zeros((2, journal.count), dtype=np.int64)
    partner[again], level[again] = first, soon & (np.bincount(series, soon)[series] == 1)

    def describe(entry: int) -> str:
        return f"repeats the accounts and amounts of {_dated(journal, partner[entry])}."

    signs = of_whole_entries(journal, level, describe, {"days": str(REPEAT_DAYS)})
    return replace(signs, partner=partner[signs.entry])


def find_reversals(journal: Journal) -> Signs:
    """With no `--period-end`, every month is a period."""
    end, parameters = period_ends(journal)
    partner, monthly = (
        _reversal(journal, day) for day in (end, month_ends(journal, journal.month))
    )
    if journal.settings.period_end is None:
        partner, parameters = monthly, {"period_end": "each month's end"}
    # Money that goes to and fro in the same sums all year is no reversal.
    level = (partner >= 0) & (sizes(joint_ids(_fingerprints(journal, 1))) <= 2)

    def describe(entry: int) -> str:
        return f"is reversed after its period's end, by {_dated(journal, partner[entry])}."

    signs = of_whole_entries(journal, level, describe, parameters, monthly=monthly >= 0)
    return replace(signs, partner=partner[signs.entry])


def _reversal(journal: Journal, end: np.ndarray) -> np.ndarray:
    """By entry: the first that undoes it after that `end`, or -1."""
    entries = pd.DataFrame({"entry": np.arange(journal.count), "day": journal.day})
    before = entries.assign(day=end, content=_fingerprints(journal, -1))
    before = before[(end != NO_DAY) & (end - journal.day < REVERSAL_DAYS)]
    pairs = pd.merge_asof(
        before.sort_values("day", kind="stable"),
        entries.assign(content=_fingerprints(journal, 1)).sort_values("day", kind="stable"),
        on="day",
        by="content",
        suffixes=("", "_after"),
        tolerance=REVERSAL_DAYS,
        allow_exact_matches=False,
        direction="forward",
    ).dropna()
    partner = np.full(journal.count, -1)
    partner[pairs["entry"]] = pairs["entry_after"]
    return partner


def _dated(journal: Journal, entry: int) -> str:
    return f"{'an' if journal.own[entry] else 'a reference'} entry{when(journal.day[[entry]])}"


def _fingerprints(journal: Journal, sign: int) -> np.ndarray:
    """By entry: a hash of its accounts and amounts, the latter multiplied by `sign`."""
    lines = pd.DataFrame({"account": journal.account.ids, "units": sign * journal.units})
    hashes = pd.util.hash_pandas_object(lines, index=False).to_numpy()
    return np.add.reduceat(hashes, journal.starts).view(np.int64)


REPEATS = EntryTest(
    "repeated-entries",
    "Entries posted twice",
    find_repeats,
    f"that repeat another within {REPEAT_DAYS} days",
    needs=("account", "date"),
    family="repeat",
)
REVERSALS = EntryTest(
    "reversed-entries",
    "Entries reversed after the period end",
    find_reversals,
    "reversed just after the end of their period",
    needs=("account", "date"),
    family="repeat",
)
