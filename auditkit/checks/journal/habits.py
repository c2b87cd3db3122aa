"""What this journal does not usually do: each code of an entry, given the rest of it.

One model serves every test here. It gives the chance of a value in a context, such as an account
under a description, from the other normal entries with that context. They leave room for a value
that they lack, as much as they have values that came only once: the Good-Turing estimate. So an
account that meets a new partner every week earns nothing by meeting another.

A sign's strength is a likelihood ratio, in powers of ten: how much likelier the value would be if
it had been picked at random. The tests look at different codes, so their strengths add.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.journal.book import SERIES, Journal, is_first, recurring
from auditkit.checks.journal.lines import Codes
from auditkit.checks.journal.signs import ROUTINE_MONTHS, EntryTest, Signs, fitted_signs, strongest
from auditkit.checks.protocol import Skipped
from auditkit.dates import holiday_names
from auditkit.keys import BLANK, NO_DAY, distinct_within, joint_ids, sizes, sort_order
from auditkit.phrases import count

BREAKS = 0.25  # entries; even a habit that was never broken leaves this much room
FEW_ALIKE, SMALL_SHARE = 10, 0.02  # a value that more entries have than both is part of the habit
HABIT_MONTHS = 6  # and so is one that comes so many months running, as a payroll does
AFTER_CLASS = r"(?s)^([0-9]|\pL*).*"  # an account's class is its first digit, or its first word
MANY_ACCOUNTS = 8  # a batch with more is no different
WATCH = 4  # hours: the day is cut into six
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday", "holiday")


class Seen(NamedTuple):
    """How the other normal entries with one line's context behave."""

    line: int
    others: int
    alike: int  # those among them that have the line's value too
    usual: int  # a line with the commonest value
    times: int  # the others that have that value

    @property
    def few(self) -> str:
        return f"{self.alike:,}" if self.alike else "none"


class Habit:
    """The chance of each line's `value` in its `context`, over that of a value picked at random.

    Both are numbers from 0, and a line with a BLANK in either has a `ratio` of 1. `prior` is the
    ratio for a value that is new to its context. A value that up to `series` entries have counts as
    one entry's. `entry` is for a habit whose "lines" are the entries themselves.
    """

    def __init__(
        self,
        journal: Journal,
        context: np.ndarray,
        value: np.ndarray,
        prior: np.ndarray | float = 1.0,
        series: int = 1,
        entry: np.ndarray | None = None,
    ) -> None:
        self.journal, self.entry = journal, journal.entry if entry is None else entry
        usable = (context != BLANK) & (value != BLANK)
        self.learnt = usable & journal.normal[self.entry]
        context = (context + 1) * usable
        self.pair = joint_ids(context, value * usable).astype(np.int32)

        # By pair of a context and a value.
        self.line = np.zeros(self.pair.max() + 1, dtype=np.int32)
        self.line[self.pair] = np.arange(len(context), dtype=np.int32)
        self.context = context[self.line]
        self.entries, self.in_context = self._count(self.pair), self._count(context)[self.context]
        weight = np.where(self.entries <= series, self.entries > 0, self.entries)
        total = self.in_context - np.bincount(self.context, self.entries - weight)[self.context]
        singles = np.bincount(self.context, weight == 1)[self.context]

        # By line, leaving its own entry out.
        alike = weight.astype(np.float32)[self.pair] - self.learnt
        others = np.maximum(total.astype(np.float32)[self.pair] - self.learnt, 0)
        room = singles.astype(np.float32)[self.pair] - (self.learnt & (alike == 0))
        room = np.minimum((room + BREAKS) / (others + BREAKS), 1)
        values = int(np.count_nonzero(np.bincount(value[self.line] + 1)[1:]))
        self.ratio = (1 - room) * values * alike / np.maximum(others, 1) + room * prior
        is_habit = ((alike > FEW_ALIKE) & (alike > SMALL_SHARE * others)) | self._is_monthly()
        self.ratio[~usable | (is_habit & (self.ratio < 1))] = 1

    @property
    def strength(self) -> np.ndarray:
        return -np.log10(self.ratio)

    def signs(
        self, units: np.ndarray, describe: Callable[[Seen], str], strength: np.ndarray | None = None
    ) -> Signs:
        def describer(at: np.ndarray) -> Callable[[int], str]:
            figures = self._figures(at)
            return lambda i: describe(Seen(*figures[i].tolist()))

        strength = self.strength if strength is None else strength
        return fitted_signs(self.journal, self.entry, strength, units, describer)

    def _count(self, key: np.ndarray) -> np.ndarray:
        """How many normal entries have each key."""
        return np.bincount(key[self.learnt & is_first(self.entry, key)], minlength=key.max() + 1)

    def _is_monthly(self) -> np.ndarray:
        """By line: whether its value, though unlikely, comes nearly every month."""
        at = np.flatnonzero(self.learnt & (self.ratio < 1))
        month = pd.Series(self.journal.month[self.entry[at]]).groupby(self.pair[at])
        months, span = month.nunique(), month.max() - month.min()
        return np.isin(self.pair, months.index[(months >= HABIT_MONTHS) & (months > 0.75 * span)])

    def _figures(self, at: np.ndarray) -> np.ndarray:
        """A row of `Seen` for each of those lines, which are of different entries."""
        pair, own = self.pair[at], self.learnt[at]
        commonest = np.zeros(self.context.max() + 1, dtype=np.int32)
        rising = sort_order(self.entries)
        commonest[self.context[rising]] = rising
        usual = commonest[self.context[pair]]
        sought = np.full(self.journal.count, BLANK, dtype=np.int32)
        sought[self.entry[at]] = usual
        has_it = np.isin(self.entry[at], self.entry[self.pair == sought[self.entry]])
        others, alike = self.in_context[pair] - own, self.entries[pair] - own
        times = self.entries[usual] - (own & has_it)
        return np.column_stack([at, others, alike, self.line[usual], times]).astype(np.int32)


def pairings(journal: Journal) -> Signs:
    """A new pair is the less likely if the two accounts' classes seldom meet."""
    posting, opposite = journal.posting, journal.opposite
    pairs = Habit(journal, posting, journal.across(posting), _by_class(journal), SERIES)

    def describe(seen: Seen) -> str:
        other = opposite[seen.line]
        return (
            f"{journal.posted(seen.line)} and {journal.posted(other)}, but of the "
            f"{journal.others(seen.others)} with that {journal.side(seen.line)}, {seen.few} had "
            f"this as the largest {journal.side(other)}."
            if seen.others
            else f"{journal.posted(seen.line)} and {journal.posted(other)}, which seldom meet."
        )

    # Each account has a say. The more surprised has a little more, and gives the reason.
    strength = pairs.strength
    strength = 0.51 * strength + 0.49 * strength[opposite]
    units = journal.posted_money
    units = np.minimum(units, units[opposite], out=units)
    return pairs.signs(units, describe, strength)


def _by_class(journal: Journal) -> np.ndarray:
    """By line: the ratio for its opposite's class, shared among the accounts of that class."""
    classes, peers = map(journal.sided, _classes(journal))
    members = np.bincount(classes[~pd.Index(journal.posting).duplicated()] - BLANK)
    share = (members[members > 0].mean() / np.maximum(members, 1)).astype(np.float32)
    opposite = journal.across(classes)
    ratio = Habit(journal, peers, opposite).ratio
    return np.where((peers == BLANK) | (opposite == BLANK), 1, ratio * share[opposite - BLANK])


def sides(journal: Journal) -> Signs:
    """An account with few entries is expected on the side that its class takes."""
    side = np.where(journal.units == 0, BLANK, journal.debit).astype(np.int8)
    prior = Habit(journal, _classes(journal)[1], side).ratio
    usually = Habit(journal, journal.account.ids, side, prior)

    def describe(seen: Seen) -> str:
        posted, sided = journal.posted(seen.line), f"{journal.side(seen.line)}ed"
        if not seen.others:
            return f"{posted}, though accounts that begin so are seldom {sided}."
        return f"{posted}, which is {sided} in {seen.few} of its {journal.others(seen.others)}."

    return usually.signs(journal.posted_money, describe)


def _classes(journal: Journal) -> tuple[np.ndarray, ...]:
    """By line: its account's class. Then the same, but BLANK where no other account is in it."""
    starts = journal.account.spellings.str.strip().str.replace(AFTER_CLASS, r"\1", regex=True)
    ids = pd.factorize(starts.str.lower(), sort=True)[0]
    shared = np.where(sizes(ids) > 1, ids, BLANK)
    return tuple(
        np.append(each, BLANK).astype(np.int32)[journal.account.ids] for each in (ids, shared)
    )


def coding(journal: Journal) -> Signs:
    if journal.columns.description is None and not journal.further_codes:
        raise Skipped("No column holds a description or a party. Pass --description to name one.")
    return strongest(*_codings(journal))


def _codings(journal: Journal) -> Iterator[Signs]:
    description = journal.description
    aside = f"{description.column}, numbers and months aside"
    if journal.columns.description is not None:
        yield _accounts_under(journal, description, description.ids, description.column)
        yield _accounts_under(journal, description, journal.wording.ids, aside)
    for codes in journal.further_codes:
        yield _accounts_under(journal, codes, codes.ids, codes.column)


def _accounts_under(journal: Journal, codes: Codes, context: np.ndarray, likeness: str) -> Signs:
    def describe(seen: Seen) -> str:
        return (
            f"{journal.posted(seen.line)} under {codes.name(seen.line)}. Of the "
            f"{journal.others(seen.others)} with a {journal.side(seen.line)} under that "
            f"{likeness}, {seen.times:,} went to {journal.account.name(seen.usual)} and {seen.few} "
            "to this account."
        )

    accounts = Habit(journal, journal.sided(recurring(context)), journal.posting)
    return accounts.signs(journal.posted_money, describe)


def extra_lines(journal: Journal) -> Signs:
    """A line that was slipped in, or left out, changes how many accounts an entry has."""
    account = np.where(journal.units == 0, BLANK, journal.account.ids)
    accounts = journal.sum(is_first(journal.entry, account) & (account != BLANK))
    accounts = np.minimum(accounts, MANY_ACCOUNTS).astype(np.int8)

    def counted(entry: int) -> str:
        how_many = int(accounts[entry])
        return count(how_many, "account") + " or more" * (how_many == MANY_ACCOUNTS)

    def describe(seen: Seen) -> str:
        return (
            f"posts to {counted(seen.line)}. Of the {journal.others(seen.others)} with its largest "
            f"debit and credit, {seen.few} had that number, and {seen.times:,} had "
            f"{counted(seen.usual)}."
        )

    usually = Habit(journal, journal.kind, accounts, entry=journal.entries)
    return usually.signs(journal.size, describe)


def descriptions(journal: Journal) -> Signs:
    description = journal.description

    def describe(seen: Seen) -> str:
        return (
            f"{journal.posted(seen.line)} under {description.name(seen.line)}. Of the "
            f"{journal.others(seen.others)} that do so, {seen.few} had that {description.column}, "
            "numbers and months aside."
        )

    usually = Habit(journal, journal.posting, journal.wording.ids)
    return usually.signs(journal.posted_money, describe)


def users(journal: Journal) -> Signs:
    def describe(seen: Seen) -> str:
        return (
            f"{journal.posted(seen.line)}, and is by {journal.user.name(seen.line)}, who made "
            f"{seen.few} of the {journal.others(seen.others)} that do so."
        )

    usually = Habit(journal, journal.posting, journal.user.ids)
    return usually.signs(journal.posted_money, describe)


def hours(journal: Journal) -> Signs:
    """With no time of entry, the date in the books stands in.

    A month's first and last days are then passed over, as entries are dated on them whatever the
    weekday. So is a kind of entry that mostly falls on one day of the month, as a standing order.
    """
    columns, country = journal.columns, journal.settings.country
    times, verb, passed_over = pd.Series(journal.entered), "entered", ", monthly ones aside"
    if columns.entered is None and columns.entered_time is None:
        known = (journal.day != NO_DAY) & (np.abs(journal.day_of_month) != 1)
        times, verb = pd.Series(journal.day.astype("datetime64[D]")).where(known), "dated"
        passed_over = ", aside from monthly ones and those on a month's first or last day"
    weekday = times.dt.day_of_week
    if country:
        weekday = weekday.mask(holiday_names(times, country) != "", DAYS.index("holiday"))
    slot = joint_ids(journal.kind, times.dt.day.fillna(0).to_numpy(int))
    is_monthly = distinct_within(slot, journal.month) >= ROUTINE_MONTHS
    weekday = weekday.mask(is_monthly & (2 * sizes(slot) > sizes(journal.kind)))
    watch = (times.dt.hour // WATCH).where(times != times.dt.normalize())
    days, watches = (part.fillna(BLANK).to_numpy(np.int8) for part in (weekday, watch))

    def compared(seen: Seen, made: str, then: str, aside: str = "") -> str:
        whose = f" by {journal.user.name(journal.starts[seen.line])}" if columns.user else ""
        return (
            f"was {verb} {made}. Of the {journal.others(seen.others)}{whose}{aside}, {seen.few} "
            f"{'were' if seen.alike > 1 else 'was'} {verb} {then}."
        )

    def on_day(seen: Seen) -> str:
        day = times.iat[seen.line].isoformat()[:10]
        return compared(seen, f"on {day}, a {DAYS[days[seen.line]]}", "on such a day", passed_over)

    def at_hour(seen: Seen) -> str:
        time, start = times.iat[seen.line], watches[seen.line] * WATCH
        then = f"between {start:02}:00 and {start + WATCH:02}:00"
        return compared(seen, f"at {time.hour:02}:{time.minute:02}", then)

    user = journal.user.ids[journal.starts] if columns.user else np.zeros_like(days)
    ways = ((days, on_day), (watches, at_hour))
    habits = ((Habit(journal, user, at, entry=journal.entries), how) for at, how in ways)
    return strongest(*(habit.signs(journal.size, how) for habit, how in habits))


POSTED, DESCRIBED = ("account",), ("account", "description")
TESTS = (
    EntryTest("pairings", "Rare pairings of accounts", pairings, POSTED),
    EntryTest("sides", "Accounts on their unusual side", sides, POSTED),
    EntryTest("coding", "Accounts that do not fit the description", coding, POSTED),
    EntryTest("descriptions", "Descriptions new to the account", descriptions, DESCRIBED),
    EntryTest("extra-lines", "Entries with extra or missing lines", extra_lines, POSTED),
    EntryTest("users", "Users outside their accounts", users, ("account", "user")),
    EntryTest("hours", "Entries on unusual days or hours", hours, ("date",)),
)
