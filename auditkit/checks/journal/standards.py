"""The signs that the auditing standards name. Each is as strong as it is rare in this journal."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.book import Journal, first_alike, last_days
from auditkit.checks.journal.lines import Codes
from auditkit.checks.journal.signs import EntryTest, Signs, counted_signs, like_size
from auditkit.checks.protocol import Skipped
from auditkit.checks.wording import date_of
from auditkit.columns.marks import parse_day
from auditkit.keys import BLANK, NO_DAY, Runs, code_key, joint_ids, sizes, sort_order
from auditkit.lexicon import NARRATIVES
from auditkit.phrases import count

FEW_OF_ACCOUNT, FEW_OF_USER = 3, 10  # other entries
SMALL_SHARE = 0.02  # of the entries: in a short journal, three uses are not few
LAST_DAYS = 3  # so that a period which ends on a Sunday has a last working day
DAYS_TO_CLOSE = 5  # in which any bookkeeper is still writing up the last days
DAYS_APART = 14  # books are often written up a week or two late
DAYS_ASTRAY, NEIGHBOURS = 10, 3  # from the dates of so many entries before and after, by number
NEW_RANGE = 30  # usual steps: a longer jump starts another range of numbers
FEWEST_ZEROS, MOST_DIGITS = 2, 3  # and the digits before them: 1,234,500 is not round
STANDING = 6  # entries with one sum and one description
REVERSAL_DAYS = 31  # on either side of the period end


def seldom_accounts(journal: Journal) -> Signs:
    return _seldom(journal, journal.account, FEW_OF_ACCOUNT, journal.posted)


def seldom_users(journal: Journal) -> Signs:
    return _seldom(journal, journal.user, FEW_OF_USER, lambda at: f"is by {journal.user.name(at)}")


def _seldom(journal: Journal, codes: Codes, few: int, has: Callable[[int], str]) -> Signs:
    ids, normal = codes.ids - BLANK, journal.normal[journal.entry]
    first = first_alike(journal.entry, ids)
    uses = np.bincount(ids[normal & (first == journal.lines)], minlength=ids.max() + 1)
    uses, few = (
        uses.astype(np.int32)[ids] - normal,
        min(few, int(SMALL_SHARE * journal.normal.sum())),
    )
    shown = ((uses <= few) | (codes.ids == BLANK)) & (journal.units != 0)
    line = journal.first_line(shown)
    level = np.maximum(few + 1 - uses[line], 1) * shown[line]

    def describe(entry: int, line: int, others: int) -> str:
        return f"{has(line)}, which is in {journal.others(others)}."

    signs = counted_signs(journal, level, describe, line, uses[line], peers=like_size(journal))
    money = np.minimum(journal.money_of(first)[line[signs.entry]], signs.units)
    return signs._replace(units=money).stating(few_uses=few)


def at_period_end(journal: Journal) -> Signs:
    end, month_end, period = _period_ends(journal)
    level, monthly = ((LAST_DAYS - day + journal.day) * (day != NO_DAY) for day in (end, month_end))

    def describe(entry: int) -> str:
        return f"is dated {date_of(journal.day[entry])}, at the end of a period."

    signs = counted_signs(journal, level, describe, monthly=monthly)._replace(supporting=True)
    return signs.stating(period_end=period, last_days=LAST_DAYS)


def after_close(journal: Journal) -> Signs:
    def describe(entry: int, end: int, late: int) -> str:
        return (
            f"was entered on {date_of(end + late)}, {count(late, 'day')} after its period ended on "
            f"{date_of(end)}."
        )

    end, month_end, period = _period_ends(journal)
    late, monthly = _days_late(journal, end), _days_late(journal, month_end) > DAYS_TO_CLOSE
    level = _doublings(late, DAYS_TO_CLOSE)
    signs = counted_signs(journal, level, describe, end, late, monthly=monthly)
    return signs.stating(period_end=period, days_to_close=DAYS_TO_CLOSE)


def backdated(journal: Journal) -> Signs:
    def describe(entry: int, late: int) -> str:
        return (
            f"was entered on {date_of(journal.day[entry] + late)}, {abs(late):,} days "
            f"{'after' if late > 0 else 'before'} its date of {date_of(journal.day[entry])}."
        )

    late = _days_late(journal, journal.day)
    level = _doublings(np.abs(late), DAYS_APART)
    return counted_signs(journal, level, describe, late).stating(days_apart=DAYS_APART)


def out_of_sequence(journal: Journal) -> Signs:
    """Numbers are given as entries are made, so they show backdating where no time is recorded."""

    def describe(entry: int, astray: int) -> str:
        return (
            f"is dated {date_of(journal.day[entry])}, but is numbered among entries of about "
            f"{date_of(journal.day[entry] + astray)}."
        )

    at, days = _in_number_order(journal)
    middle = days.rolling(NEIGHBOURS).median()
    before, after = middle.shift().fillna(-np.inf), middle.shift(-NEIGHBOURS).fillna(np.inf)
    days = days.clip(np.minimum(before, after), np.maximum(before, after)) - days
    # Where one book's numbers run on into another's, the dates start again.
    astray = np.zeros(journal.count, dtype=np.int32)
    astray[at] = days.where((before <= after + DAYS_ASTRAY) & (days.abs() < NO_DAY / 2), 0)
    del middle, before, after, days
    level = _doublings(np.abs(astray), DAYS_ASTRAY)
    # What is dated on a month's last day is often written up in the weeks after it.
    signs = counted_signs(journal, level, describe, astray, peers=1 * (journal.day_of_month == -1))
    return signs.stating(days_apart=DAYS_ASTRAY)


def _in_number_order(journal: Journal) -> tuple[np.ndarray, pd.Series]:
    """The entries by number, and their days. Each range of numbers is put long after the last."""
    numbers, number = journal.number.spellings.str.strip(), journal.number.ids[journal.starts]
    at = np.flatnonzero((number != BLANK) & (journal.day != NO_DAY) & journal.own)
    at = at[sizes(number[at]) == 1]  # numbers that start anew give no order
    series = pd.factorize(numbers.str.rstrip("0123456789"))[0][number[at]]
    digits = "0" + numbers.str.replace("(?s)^.*[^0-9]", "", regex=True).str[-18:]
    counter = digits.astype("int64[pyarrow]").to_numpy()[number[at]]
    order = sort_order(series, counter)
    steps = pd.Series(counter[order]).diff()
    ranges = Runs(series[order], (steps > NEW_RANGE * steps.median()).cumsum().to_numpy()).group
    return at[order].astype(np.int32), pd.Series(journal.day[at[order]] + ranges * NO_DAY)


def _period_ends(journal: Journal) -> tuple[np.ndarray, np.ndarray, str]:
    """By entry: the ends of its period and of its month, or NO_DAY. Then the period in words."""
    settings, month, undated = journal.settings, journal.month, journal.day == NO_DAY
    month_end = np.where(undated, NO_DAY, last_days(month))
    if settings.period_end is not None:
        given = parse_day(settings.period_end, settings.day_first, "--period-end")
        end = int(given.to_datetime64().astype("datetime64[D]").astype(np.int64))
        return np.where(journal.day <= end, end, NO_DAY), month_end, date_of(end)
    last = month[~undated & journal.own].max(initial=0)
    ends = last_days(np.minimum(month // 3 * 3 + 2, np.maximum(last, month)))
    return np.where(undated, NO_DAY, ends), month_end, "each quarter's end, and the last month's"


def _days_late(journal: Journal, day: np.ndarray) -> np.ndarray:
    """By entry: how long after that day it was keyed in, or 0 if either is unknown."""
    if journal.columns.entered == journal.columns.date:
        raise Skipped("The ledger has only one date. Pass --date and --entered to name two.")
    keyed = journal.entered.astype("datetime64[D]")
    return np.where((day == NO_DAY) | np.isnat(keyed), 0, keyed.astype(np.int64) - day)


def _doublings(days: np.ndarray, allowed: int) -> np.ndarray:
    """A level that rises with each doubling, so that a day more does not make an entry rarer."""
    return np.ceil(np.log2(np.maximum(days / allowed, 1)))


def no_description(journal: Journal) -> Signs:
    description = journal.description
    is_blank = description.matches(r"(?i)^(?:[ -/:-@]*|n/a)$") | (description.ids == BLANK)
    level = journal.sum(~is_blank) == 0
    return counted_signs(journal, level, lambda _: f"has no {description.column}.")


def telling_words(journal: Journal) -> Signs:
    def describe(entry: int, line: int) -> str:
        return f"has {journal.description.name(line)}, which suggests an adjustment."

    telling = journal.wording.matches(NARRATIVES["telling"])
    # One corrected line among hundreds does not make a batch an adjustment.
    level = journal.sum(telling * np.abs(journal.units)) >= journal.size / 2
    return counted_signs(journal, level, describe, journal.first_line(telling))


def round_sums(journal: Journal) -> Signs:
    size = np.minimum(journal.size, 2.0**62).astype(np.int64)
    whole = -(-size // UNITS) + (size % (1000 * UNITS) == 999 * UNITS)
    exact = (size % UNITS == 0) | (size % (1000 * UNITS) == 999_990)
    at = np.flatnonzero(exact & (whole % 10**FEWEST_ZEROS == 0) & (whole > 0))
    # A standing charge is no estimate, whatever account it went to.
    at = at[sizes(joint_ids(size[at], journal.description.ids[journal.starts[at]])) < STANDING]
    zeros = sum(whole[at] % 10**power == 0 for power in range(1, 16))
    level = np.zeros(journal.count)
    level[at] = zeros * (whole[at] < 10.0 ** (zeros + MOST_DIGITS))

    def describe(entry: int) -> str:
        units = journal.size[entry]
        what = "just under a round sum" if units % (10**FEWEST_ZEROS * UNITS) else "a round sum"
        return f"is for {journal.money(units, entry)}, {what}."

    return counted_signs(journal, level, describe, peers=like_size(journal))


def self_approved(journal: Journal) -> Signs:
    user, approver = journal.user, journal.codes(journal.columns.approver)
    as_user = pd.Index(code_key(user.spellings)).get_indexer(code_key(approver.spellings))
    maker, checker = user.ids[journal.starts], approver.ids[journal.starts]

    def describe(entry: int) -> str:
        return f"was both made and approved by {user.name(journal.starts[entry])}."

    level = (maker == np.append(as_user, BLANK)[checker]) & (maker != BLANK)
    return counted_signs(journal, level, describe)


def reversals(journal: Journal) -> Signs:
    """With no `--period-end`, every month is a period."""
    end, month_end, period = _period_ends(journal)
    content, undone = journal.fingerprints(), journal.fingerprints(-1)
    at = np.flatnonzero(pd.Index(undone).isin(content))
    entries = pd.DataFrame({"entry": at, "day": journal.day[at], "content": content[at]})

    def undoing(end: np.ndarray) -> np.ndarray:
        """By entry: the first that undoes it after that `end`, or -1."""
        before = entries.assign(day=end[at], content=undone[at])
        before = before[(end[at] != NO_DAY) & (end[at] - journal.day[at] < REVERSAL_DAYS)]
        pairs = pd.merge_asof(
            *(each.sort_values("day", kind="stable") for each in (before, entries)),
            on="day",
            by="content",
            tolerance=REVERSAL_DAYS,
            allow_exact_matches=False,
            direction="forward",
        ).dropna()
        partner = np.full(journal.count, -1, dtype=np.int32)
        partner[pairs["entry_x"]] = pairs["entry_y"]
        return partner

    partner = monthly = undoing(month_end)
    if journal.settings.period_end is None:
        period = "each month's end"
    else:
        partner = undoing(end)

    def describe(entry: int, other: int) -> str:
        return f"is reversed after its period's end, by {journal.dated(other)}."

    # Money that goes to and fro in the same sums all year is no reversal.
    level = partner >= 0
    level[at] &= sizes(joint_ids(content[at])) <= 2
    signs = counted_signs(journal, level, describe, partner, monthly=monthly >= 0)
    return signs.with_partners(partner).stating(period_end=period)


KEYED, POSTED, DESCRIBED = ("date", "entered"), ("account", "date"), ("description",)
TESTS = (
    EntryTest("seldom-accounts", "Seldom-used accounts", seldom_accounts, ("account",)),
    EntryTest("seldom-users", "Users who seldom post", seldom_users, ("user",)),
    EntryTest("period-end", "Entries at the period end", at_period_end, ("date",)),
    EntryTest("after-close", "Entries made after the close", after_close, KEYED),
    EntryTest("backdated", "Backdated and post-dated entries", backdated, KEYED),
    EntryTest("out-of-sequence", "Entries out of sequence", out_of_sequence, ("date",)),
    EntryTest("no-description", "Entries with no description", no_description, DESCRIBED),
    EntryTest("telling-words", "Descriptions that suggest an adjustment", telling_words, DESCRIBED),
    EntryTest("round-entries", "Entries for round sums", round_sums),
    EntryTest("self-approved", "Self-approved entries", self_approved, ("user", "approver")),
    EntryTest("reversed-entries", "Reversals after the period end", reversals, POSTED),
)
