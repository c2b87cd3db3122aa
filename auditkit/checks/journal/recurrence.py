"""Entries that recur, each against its series: those with the same main accounts and wording.

Each sign is as strong as it is rare among entries like this one, so a shop's daily takings earn
nothing by coming together, nor a standing charge by coming again.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.book import FEWEST, SERIES, Journal, is_first
from auditkit.checks.journal.signs import PRIOR, WEAKEST, EntryTest, Signs, like_size, tail_strength
from auditkit.checks.wording import when
from auditkit.keys import BLANK, NO_DAY, Runs, joint_ids, sizes, sort_order
from auditkit.phrases import count
from auditkit.records.evidence import rarity

REPEAT_DAYS = (100, 45, 24, 10)  # each is a level; a monthly charge reaches only the second
ONE_OFF = 2  # levels more, where the entry comes just twice and so is no standing charge
SOONER = 3  # times sooner than is usual for the series
WORKING_WEEK = 5  # days
LIMITS = np.array([1.5, 2, 2.5, 3, 5, 7.5, 10])  # times a power of ten: the usual approval limits
JUST_UNDER = 0.85
LONGEST_RUN = 6  # entries; more are a way of working
SERIES_DAYS = 100  # between the entries of a short series
LARGE_SUMS = 200  # the series with most money, among which short ones are counted


def repeats(journal: Journal) -> Signs:
    at = _dated(journal)
    partner, level = _last_twins(journal, at)
    # Round sums are alike by chance more often.
    zeros = np.sum([journal.size[at] % (step * UNITS) == 0 for step in (1, 10)], axis=0)
    groupings = like_size(journal), journal.kind, journal.series
    strength = tail_strength(level[at], *(joint_ids(each[at], zeros) for each in groupings))
    at, strength = at[strength >= WEAKEST], strength[strength >= WEAKEST]
    first, description = partner[at], journal.description
    reworded = description.ids[journal.starts[at]] != description.ids[journal.starts[first]]

    def describe(i: int) -> str:
        lines = journal.lines_of(at[i])
        moves = np.bincount(journal.account.ids[lines] - BLANK, journal.units[lines]).any()
        does = "repeats" if moves else "repeats or reverses"
        under = f", under another {description.column}" if reworded[i] else ""
        return f"{does} the accounts and amounts of {journal.dated(first[i])}{under}."

    signs = Signs(at, strength, journal.size[at], describe)
    return signs.with_partners(partner).stating(days=REPEAT_DAYS[0])


def _last_twins(journal: Journal, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By entry: the last one with its accounts and amounts, and a level for how soon it follows.

    Under another description, only a repeat that is sooner than a month counts, and for less.
    """
    figures = joint_ids(journal.fingerprints()[at])
    worded = joint_ids(figures, journal.description.ids[journal.starts[at]])
    partner, level = np.zeros((2, journal.count), dtype=np.int32)
    for content, days in ((figures, REPEAT_DAYS[2:]), (worded, REPEAT_DAYS)):
        order = sort_order(content, journal.day[at])
        follows = np.flatnonzero(np.diff(content[order]) == 0)
        first, again = at[order[follows]], at[order[follows + 1]]
        reached = np.digitize(journal.day[again] - journal.day[first], days, right=True)
        higher = reached >= level[again]
        partner[again[higher]], level[again[higher]] = first[higher], reached[higher]
    level[at] += ONE_OFF * ((sizes(worded) == 2) & (level[at] > 0))
    return partner, level


def flurries(journal: Journal) -> Signs:
    """One more entry of a regular kind. Entries that come at random bunch by chance."""
    at, gap = _gaps(journal)
    series = journal.series[at]
    usual = pd.Series(gap).groupby(series).transform("median").to_numpy()
    on_time = np.bincount(series, SOONER * np.abs(gap - usual) <= usual)[series]
    is_regular = (usual >= WORKING_WEEK) & (on_time >= 2) & (2 * on_time >= sizes(series) - 1)
    runs = Runs(np.cumsum(~((SOONER * gap <= usual) & is_regular)))
    first = runs.starts
    strength = tail_strength(runs.lengths - 1, journal.kind[at[first]], series[first])

    def apart(days: float, _: int) -> str:
        return f" Such entries are usually {count(int(days), 'day')} apart."

    return _run_signs(journal, at, runs, strength, apart, usual)


def splits(journal: Journal) -> Signs:
    """Entries within days of each other, each just under a sum that might need approval.

    A busy series has many chances of such a run, and is allowed for them.
    """
    at, money = _in_series(journal), journal.main_money
    at = at[money[at] > 0]
    size = money[at]
    scale = 10 ** np.floor(np.log10(size))
    limit = np.zeros(journal.count, dtype=np.int64)
    limit[at] = scale * LIMITS.take(LIMITS.searchsorted(size / scale, "right"), mode="clip")
    at = at[size >= JUST_UNDER * limit[at]]
    at = at[sort_order(journal.series[at], limit[at], journal.day[at])]
    gap = journal.day[at] - Runs(journal.series[at], limit[at]).previous(journal.day[at])
    is_close, size = gap <= WORKING_WEEK, money[at]
    runs = Runs(np.cumsum(~is_close))

    # Each part after the first is as rare as it is for the series' other entries to come so close.
    series, parts = journal.series[at[runs.starts]], runs.lengths - 1
    others, close = (np.bincount(series, each)[series] - each for each in (runs.lengths, parts))
    chance = (close + PRIOR * max(is_close.sum(), 1) / max(len(at), 1)) / (others + PRIOR)
    strength = -parts * np.log10(chance) - np.log10(np.maximum(sizes(series) / FEWEST, 1))
    strength *= runs.lowest(size) < runs.highest(size)  # or they are repeats

    def under(units: float, entry: int) -> str:
        return f" Each is just under {journal.money(units, entry)}."

    return _run_signs(journal, at, runs, strength, under, limit[at])


def short_series(journal: Journal) -> Signs:
    """An invented payee is paid a few times, and is seen neither before nor after."""
    at, gap = _gaps(journal)
    runs, day = Runs(np.cumsum(~(gap <= SERIES_DAYS))), journal.day[at]
    wording = journal.wording.ids
    uses = np.bincount(wording[is_first(journal.entry, wording)] - BLANK)
    own = wording[journal.starts[at[runs.starts]]]
    shown = (own != BLANK) & (uses[own - BLANK] == runs.lengths)
    shown &= (runs.lengths >= FEWEST) & (runs.lengths <= SERIES)
    # What comes all through the journal, as a quarterly return does, is no short series.
    shown &= 2 * (day[runs.ends] - day[runs.starts]) <= (np.ptp(day) if len(day) else 0)
    total = runs.total(journal.size[at])
    large = total >= np.sort(total)[-LARGE_SUMS:].min(initial=np.inf)
    strength = shown * rarity(shown[large].sum(), min(LARGE_SUMS, len(at)))
    return _run_signs(journal, at, runs, strength, lambda *_: " No other entry is worded so.", at)


def fixed_amounts(journal: Journal) -> Signs:
    """A charge that stood still and then differs once. If the next follows it, it is a new rate."""
    at, gap = _gaps(journal)
    size, follows = journal.main_money[at], ~np.isnan(gap)
    same = follows & (size == np.roll(size, 1))
    after_two = follows & np.roll(same, 1)
    differs = after_two & ~same & ~np.roll(same, -1)
    strength = tail_strength(differs, 2 * journal.series[at] + after_two)
    shown = np.flatnonzero(strength >= WEAKEST)
    three, own, before = at[shown[:, None] - np.arange(3)], size[shown], size[shown - 1]
    entry = three[:, 0]

    def describe(i: int) -> str:
        posted, usual = journal.posted(journal.starts[entry[i]]), journal.money(before[i], entry[i])
        return (
            f"{posted} with {journal.money(own[i], entry[i])}{_against(journal, three[i].tolist())}"
            f", where two like entries before it both had {usual}."
        )

    return Signs(entry, strength[shown], np.abs(own - before), describe)


def _against(journal: Journal, entries: list[int]) -> str:
    """What else those entries of one series have in common, in the words of the first."""
    line, description = journal.starts[entries[0]], journal.description
    other = journal.opposite[line]
    against = f" against {journal.account.name(other)}" if other != line else ""
    under = f", under {description.name(line)}" if description.column else ""
    varies = len(set(description.ids[journal.starts[entries]])) > 1
    return f"{against}{under}{' (numbers and months aside)' * varies}"


def _dated(journal: Journal) -> np.ndarray:
    return np.flatnonzero(journal.ordinary & (journal.day != NO_DAY)).astype(np.int32)


def _in_series(journal: Journal) -> np.ndarray:
    """The dated entries. A batch whose lines are worded differently belongs to no series."""
    at, wording = _dated(journal), journal.wording.ids
    return at[journal.sum(wording != wording[journal.starts][journal.entry])[at] == 0]


def _gaps(journal: Journal) -> tuple[np.ndarray, np.ndarray]:
    """The entries by series and date, and the days since the last of the series, or else NaN."""
    at = _in_series(journal)
    at = at[sort_order(journal.series[at], journal.day[at])]
    return at, journal.day[at] - Runs(journal.series[at]).previous(journal.day[at])


def _run_signs(
    journal: Journal,
    at: np.ndarray,
    runs: Runs,
    strength: np.ndarray,
    compared: Callable[[float, int], str],
    figures: np.ndarray,
) -> Signs:
    """A sign for each entry of a run with any `strength`, for the money of the whole run.

    `compared` makes a last sentence from the entry's place in `figures`, and the entry.
    """
    shown = ((strength >= WEAKEST) & (runs.lengths <= LONGEST_RUN))[runs.group]
    entry, run = at[shown], runs.group[shown]
    total = np.bincount(run, journal.main_money[entry])[run]
    strength, figures = strength[run], figures[shown]

    def together(i: int) -> list[int]:
        return entry[run.searchsorted(run[i]) : run.searchsorted(run[i], "right")].tolist()

    def describe(i: int) -> str:
        own, line = together(i), journal.starts[entry[i]]
        return (
            f"is one of {len(own)} entries{when(journal.day[own])} that {journal.side(line)} "
            f"{journal.account.name(line)} with {journal.money(total[i], entry[i])} in all"
            f"{_against(journal, [entry[i], *own])}.{compared(figures[i], entry[i])}"
        )

    return Signs(entry, strength, total, describe, together)


POSTED = ("account", "date")
TESTS = (
    EntryTest("repeated-entries", "Entries posted twice", repeats, POSTED),
    EntryTest("fixed-amounts", "Changes to a fixed amount", fixed_amounts, POSTED),
    EntryTest("split-entries", "Entries split under a round sum", splits, POSTED),
    EntryTest("flurries", "Extra entries of a regular kind", flurries, POSTED),
    EntryTest("short-series", "Short series of entries", short_series, (*POSTED, "description")),
)
