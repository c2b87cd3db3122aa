"""The same document, or without one the same purchase, entered more than once."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, Skipped, quiet_note, summarise
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import CHARGE, DOCUMENT, PARTY, Scope
from auditkit.checks.strength import UNSEEN, Sizes, among_as_large, capped_by_ledger
from auditkit.checks.wording import when
from auditkit.keys import (
    BLANK,
    NO_DAY,
    Runs,
    code_ids,
    distinct_within,
    joint_ids,
    sizes,
    sort_order,
)
from auditkit.lexicon import senses, words
from auditkit.phrases import series
from auditkit.records.evidence import Evidence, rarity

STANDING_DATES = 5  # a number seen on so many dates is a contract or an account, not an invoice
WEEK, SLACK = 7, 4  # days between charges on a schedule, at least, and how much that may vary
HABIT_DAYS = 3  # a purchase repeated within the day on so many days is bought in batches
BATCH_ROWS = 4
COMMON, FEWEST_COMMON = 0.1, 100  # the share of rows, and their number, at which repeats are usual
SAMPLED_VALUES = 20_000
PAYMENT_WORDS = {"payment", "cheque", "check", "chk", "remittance", "batch"}

Found = tuple[list[Evidence], int]


def run(scope: Scope) -> Outcome:
    columns = scope.columns
    if columns.document is None and columns.date is None:
        raise Skipped("No column holds a document number or a date. Pass --document or --date.")
    scope = scope.with_earlier
    reversals = scope.shared(reversed_records)
    if columns.document is not None:
        parts = scope.map(
            _same_document, reversals, scope.sizes, *_lines(scope), by=PARTY + DOCUMENT
        )
    else:
        # With no party, nothing says whose a row is. On a pay scale, many people's rows agree.
        repeats = 0 if columns.party else sum(scope.map(_count_repeats, reversals, by=CHARGE))
        often = repeats >= max(COMMON * scope.counts.rows, FEWEST_COMMON)
        days_open = 0 if often else len(scope.counts.by_day)
        parts = scope.map(_same_purchase, reversals, scope.sizes, days_open, by=CHARGE)
    found = capped_by_ledger([each for found, _ in parts for each in found], scope.counts.rows)
    summary = summarise(
        found, "set of duplicates", "sets of duplicates", "beyond the first of each"
    )
    summary += quiet_note(sum(routine for _, routine in parts), "row", "that repeat as a routine")
    fields = (columns.party, columns.document or columns.date, columns.target)
    matched = series(name for name in fields if name is not None)
    return Outcome(summary, {"matched on": matched}, found)


def _evidence(
    entries: Entries,
    at: np.ndarray,
    group: np.ndarray,
    reversals: np.ndarray,
    amounts: Sizes,
    itemised: bool = False,
) -> list[Evidence]:
    """For each `group` of the rows `at`, which is a set of duplicates."""
    at, sets = entries.in_date_order(at, group), Runs(np.sort(group))
    group, document = sets.group, entries.columns.document
    strength, among = _slip_strength(entries, at, sets), among_as_large(entries, at, amounts)
    if document is not None:
        one_day = (entries.day[at[sets.starts]] == entries.day[at[sets.ends]])[group]
        one_line_each = "invoice" in senses(document) and not itemised
        lone_slip = one_line_each & (distinct_within(joint_ids(entries.party[at]), group) == 1)
        batch = sets.lengths[group] >= np.where(lone_slip, BATCH_ROWS, 3)
        lines = one_day & (_has_single_lines(entries, at) | batch)
        among[~one_day | (~lines & one_line_each)] = 1  # a breach, which is never a coincidence
        # One payment settles several bills, of which two may well be equal.
        settles = "invoice" not in senses(document) and bool(PAYMENT_WORDS & set(words(document)))
        strength = (strength - lines - 3 * one_day * settles).clip(0)
    entry = joint_ids(entries.charge, entries.document if document else entries.day)
    cancelled = np.bincount(entry, ~standing(entries, reversals)).astype(int)[entry]

    def describe(rows: np.ndarray) -> str:
        first, telling = rows[0], entries.columns.buyer or next(iter(entries.details), None)
        what = entries.money(entries.units[first], first)
        if document is not None:
            what = f"{entries.name(document, first)} for {what}"
        elif telling and entries.ids(telling)[first] != BLANK:
            what += f" with {entries.name(telling, first)}"
        times = "twice" if len(rows) == 2 else f"{len(rows):,} times"
        omitted = f" (not counting {cancelled[first]:,} reversed)" if cancelled[first] else ""
        sentence = f"{what} is entered {times}{when(entries.day[rows])}{omitted}."
        return entries.lead_in(first, sentence)

    money = entries.units[at] * (sets.place > 0)
    return entries.evidence(at, group, money, describe, strength, by_party=True, among=among)


def _slip_strength(entries: Entries, at: np.ndarray, sets: Runs) -> np.ndarray:
    """How rare each set of the rows `at` is for its party, whose rows must all be at hand."""
    if entries.columns.party is None:
        return np.full(len(at), rarity(1, UNSEEN))
    # A habit of repeating small charges does not excuse a large one.
    place = entries.party[at] * 100 + np.log10(np.abs(entries.units[at]))
    places = np.sort(place[sets.starts])
    alike = places.searchsorted(entries.party[at] * 100 + 50) - places.searchsorted(place - 1.0001)
    return rarity(alike, sizes(entries.party + 1)[at] + UNSEEN)


def _has_single_lines(entries: Entries, at: np.ndarray) -> np.ndarray:
    """Whether each row's document also has a line that day which is not repeated."""
    near = np.flatnonzero(np.isin(entries.document, entries.document[at]))
    document = joint_ids(entries.party[near], entries.document[near], entries.day[near])
    single = sizes(joint_ids(document, entries.units[near])) == 1
    return (np.bincount(document, single) > 0)[document[near.searchsorted(at)]]


def _repeats(at: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    several = sizes(group) > 1
    return at[several], joint_ids(group[several])


def _same_document(
    entries: Entries, reversals: np.ndarray, amounts: Sizes, line_columns: list[str], itemised: bool
) -> Found:
    """The evidence, and how many tested rows were passed over as routine."""
    at = np.flatnonzero(standing(entries, reversals) & entries.repeated)
    at = at[entries.document[at] != BLANK]
    at, group = _repeats(at, joint_ids(entries.charge[at], entries.document[at]))
    if not len(at):
        return [], 0
    at, group = _repeats(at, entries.agreeing(at, line_columns, group))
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
    routine = entries.tested[at[recurring & ~repeat]].sum()
    return _evidence(entries, found, sets, reversals, amounts, itemised), int(routine)


def _recurring(entries: Entries, at: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Rows whose document number is a standing reference, as a rent's is."""
    numbered = np.flatnonzero(np.isin(entries.document, entries.document[at]))
    reference = joint_ids(entries.party[numbered], entries.document[numbered])
    dates = distinct_within(reference, entries.day[numbered])[numbered.searchsorted(at)]
    order = sort_order(group, entries.day[at])
    sets, day = Runs(group[order]), entries.day[at[order]]
    wait = day - sets.previous(day)
    wait[wait == 0] = np.nan
    least, most = (way.reduceat(wait, sets.starts) for way in (np.fmin, np.fmax))
    regular = (sets.total(wait > 0) > 1) & (least >= WEEK) & (most - least <= SLACK)
    worded = ~entries.document_text.iloc[at].str.contains(r"\d").to_numpy()
    return (dates >= STANDING_DATES) | regular[group] | worded


def _lines(scope: Scope) -> tuple[list[str], bool]:
    """Columns that tell the lines of a document apart, such as a line number or an item, and
    whether documents often have several lines.

    The columns are learnt from documents with several amounts. A row id differs on a copy too, so a
    column that almost never repeats does not count.
    """
    names = [name for name in scope.names if name not in (scope.columns.target, scope.columns.date)]
    lines, *differing = np.sum(scope.map(_differing_lines, names, by=PARTY + DOCUMENT), axis=0)
    telling = [name for name, rows in zip(names, differing, strict=True) if rows > lines / 2]
    itemised = bool(lines >= COMMON * scope.counts.rows)
    return [name for name in telling if _share_distinct(scope, name) < 0.98], itemised


def _differing_lines(entries: Entries, names: list[str]) -> list[int]:
    """The lines of documents with several amounts, then those on which each column differs."""
    at = np.flatnonzero((entries.document != BLANK) & (sizes(entries.document + 1) > 1))
    at, document = _repeats(at, joint_ids(entries.document[at], entries.party[at], entries.day[at]))
    lines = distinct_within(document, entries.units[at]) == sizes(document)
    at, document = at[lines], document[lines]
    cells = (code_ids(entries.table[name].iloc[at])[0] if len(at) else at for name in names)
    return [len(at), *(int((distinct_within(document, ids) > 1).sum()) for ids in cells)]


def _share_distinct(scope: Scope, name: str) -> float:
    """A column's distinct values as a share of its rows, from the values that hash lowest."""
    lowest = scope.add_up(_lowest_hashes, name).head(SAMPLED_VALUES)
    rows = scope.counts.rows if len(lowest) < SAMPLED_VALUES else lowest.sum()
    return len(lowest) / rows


def _lowest_hashes(entries: Entries, name: str) -> pd.Series:
    rows = entries.table[name].value_counts(sort=False)
    hashes = pd.util.hash_array(rows.index.to_numpy(), categorize=False)
    return rows.set_axis(hashes).sort_index().head(SAMPLED_VALUES)


def _count_repeats(entries: Entries, reversals: np.ndarray) -> int:
    return int((sizes(_purchases(entries, reversals)[2]) > 1).sum())


def _purchases(entries: Entries, reversals: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rows of a purchase that recurs, a number for each purchase, and one for each occasion."""
    at = np.flatnonzero(standing(entries, reversals) & entries.repeated & (entries.day != NO_DAY))
    at, purchase = _repeats(at, entries.agreeing(at, entries.details, entries.charge[at]))
    # With no party either, a time of day is all that tells two customers apart.
    moment = entries.day[at] if entries.columns.party else entries.ids(entries.columns.date)[at]
    return at, purchase, joint_ids(purchase, moment)


def _same_purchase(
    entries: Entries, reversals: np.ndarray, amounts: Sizes, days_open: int
) -> Found:
    """With no document number, only a repeat that is rare for its party and price counts.

    With no `days_open`, every repeat is routine.
    """
    at, purchase, group = _purchases(entries, reversals)
    day, repeat = entries.day[at], sizes(group) > 1
    dates = distinct_within(purchase, day)
    rare = dates * (dates - 1) / 2 <= days_open  # else two are bound to share a day
    rare &= (distinct_within(joint_ids(purchase, repeat), day) < HABIT_DAYS) & (days_open > 0)
    rare &= sizes(group) < BATCH_ROWS
    found = _evidence(entries, at[repeat & rare], group[repeat & rare], reversals, amounts)
    return found, int(entries.tested[at[repeat & ~rare]].sum())


CHECK = Check("duplicates", "Duplicates", run, family="repeat")
