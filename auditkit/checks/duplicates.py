"""The same document, or without one the same purchase, entered more than once."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.outcome import Outcome, Skipped, list_groups, quiet_note
from auditkit.checks.reversals import standing
from auditkit.checks.wording import when
from auditkit.keys import BLANK, NO_DAY, code_ids, distinct_within, joint_ids, sizes
from auditkit.phrases import series

STANDING_DATES = 5  # a number seen on so many dates is a contract or an account, not an invoice
WEEK, SLACK = 7, 4  # days between charges on a schedule, at least, and how much that may vary
HABIT_DAYS = 3  # a purchase repeated within the day on so many days is bought in batches
BATCH_ROWS = 4
COMMON, FEWEST_COMMON = 0.1, 100  # the share of rows, and their number, at which repeats are usual
SAMPLE = 2000


def run(entries: Entries) -> Outcome:
    columns = entries.columns
    if columns.document is None and columns.date is None:
        raise Skipped("No column holds a document number or a date. Pass --document or --date.")
    at = np.flatnonzero(entries.repeated & entries.shared(standing))
    find = _same_purchase if columns.document is None else _same_document
    at, group, routine = find(entries, at)
    copy = pd.Series(group).duplicated().to_numpy()
    listing = list_groups(
        entries, at, group, entries.units[at] * copy, lambda rows: _describe(entries, rows)
    )
    summary = listing.summary("set of duplicates", "sets of duplicates", "beyond the first of each")
    summary += quiet_note(int(entries.tested[routine].sum()), "row", "that repeat as a routine")
    fields = (columns.party, columns.document or columns.date, columns.target)
    matched = series(name for name in fields if name is not None)
    return Outcome(summary, {"matched on": matched}, listing)


def _repeats(at: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    several = sizes(group) > 1
    return at[several], joint_ids(group[several])


def _same_document(entries: Entries, at: np.ndarray) -> tuple[np.ndarray, ...]:
    """The duplicates, their sets, and the rows passed over as routine."""
    at = at[entries.document[at] != BLANK]
    at, group = _repeats(at, joint_ids(entries.charge[at], entries.document[at]))
    if not len(at):
        return at, group, at
    at, group = _repeats(at, entries.agreeing(at, _line_columns(entries), group))
    day = entries.day[at]
    # Within one day, rows that differ in what they were for are lines of one document.
    same_day = entries.agreeing(at, entries.details, group, day)
    dates = distinct_within(group, day)
    recurring = (dates > 1) & _recurring(entries, at, group)
    across_days = (dates > 1) & ~recurring
    # Two tenancies may share a reference and a rent, so a repeat at every date is routine too.
    repeat = sizes(same_day) > 1
    repeat &= ~recurring | (distinct_within(joint_ids(group, repeat), day) < HABIT_DAYS)
    found, sets = _repeats(
        at[across_days | repeat],
        joint_ids(group, np.where(across_days, BLANK, same_day))[across_days | repeat],
    )
    return found, sets, at[recurring & ~repeat]


def _recurring(entries: Entries, at: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Rows whose document number is a standing reference, as a rent's is."""
    numbered = np.flatnonzero(np.isin(entries.document, entries.document[at]))
    reference = joint_ids(entries.party[numbered], entries.document[numbered])
    dates = distinct_within(reference, entries.day[numbered])[numbered.searchsorted(at)]
    days = pd.DataFrame({"group": group, "day": entries.day[at]}).drop_duplicates()
    days = days.sort_values("day")
    gaps = days.groupby("group")["day"].diff().groupby(days["group"]).agg(["min", "max", "count"])
    regular = (gaps["count"] > 1) & (gaps["min"] >= WEEK) & (gaps["max"] - gaps["min"] <= SLACK)
    worded = ~entries.document_text.iloc[at].str.contains(r"\d").to_numpy()
    return (dates >= STANDING_DATES) | regular.to_numpy()[group] | worded


def _line_columns(entries: Entries) -> list[str]:
    """Columns that tell the lines of a document apart, such as a line number or an item.

    They are learnt from documents with several amounts. A row id differs on a copy too, so a
    column that almost never repeats does not count.
    """
    columns = entries.columns
    at = np.flatnonzero(entries.document != BLANK)
    at, document = _repeats(at, joint_ids(entries.document[at], entries.party[at], entries.day[at]))
    lines = (document < SAMPLE) & (distinct_within(document, entries.units[at]) == sizes(document))
    at, document = at[lines][: SAMPLE * 10], document[lines][: SAMPLE * 10]
    names = []
    for name in entries.table.columns.difference([columns.target, columns.date]) if len(at) else ():
        ids = code_ids(entries.table[name].iloc[at])[0]
        differs = distinct_within(document, ids) > 1
        if differs.mean() > 0.5 and entries.table[name].nunique() < 0.98 * len(entries.table):
            names.append(name)
    return names


def _same_purchase(entries: Entries, at: np.ndarray) -> tuple[np.ndarray, ...]:
    """With no document number, only a repeat that is rare for its party and price counts."""
    at = at[entries.day[at] != NO_DAY]
    at, purchase = _repeats(at, entries.agreeing(at, entries.details, entries.charge[at]))
    day = entries.day[at]
    # With no party either, a time of day is all that tells two customers apart.
    moment = day if entries.columns.party else entries.ids(entries.columns.date)[at]
    group = joint_ids(purchase, moment)
    repeat = sizes(group) > 1
    dates, days_open = distinct_within(purchase, day), len(pd.unique(entries.day))
    routine = (
        (dates * (dates - 1) / 2 > days_open)  # bought so often that two will share a day
        | (distinct_within(joint_ids(purchase, repeat), day) >= HABIT_DAYS)
        | (sizes(group) >= BATCH_ROWS)
    )
    # Nothing here says whose a row is. On a pay scale or a price list, many people's rows agree.
    if not entries.columns.party and repeat.sum() >= max(COMMON * len(entries.day), FEWEST_COMMON):
        routine[:] = True
    return at[repeat & ~routine], group[repeat & ~routine], at[repeat & routine]


def _describe(entries: Entries, rows: np.ndarray) -> str:
    first = rows[0]
    what = entries.money(entries.units[first], first)
    if entries.columns.document is not None:
        what = f"{entries.name(entries.columns.document, first)} for {what}"
    elif entries.details and pd.notna(entries.table[entries.details[0]].array[first]):
        what += f" with {entries.name(entries.details[0], first)}"
    times = "twice" if len(rows) == 2 else f"{len(rows):,} times"
    return entries.lead_in(first, f"{what} is entered {times}{when(entries.day[rows])}.")
