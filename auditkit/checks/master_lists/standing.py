"""Rows whose party, employee or account is missing from its list, or was not active that day."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditkit.checks.breaches import breaches, entry_name, in_all, money_at_stake
from auditkit.checks.entries import Entries
from auditkit.checks.master_lists.lists import (
    ACCOUNTS,
    MOST_STATUSES,
    NEVER,
    PARTIES,
    STAFF,
    ListKind,
    MasterList,
)
from auditkit.checks.master_lists.matching import (
    Lookup,
    Match,
    candidates,
    how_to_name,
    keys_of,
    master_lists,
    matches,
    other_account,
    rows_of,
)
from auditkit.checks.master_lists.parts import WHOLE
from auditkit.checks.protocol import Outcome, Skipped, Unusable, total
from auditkit.checks.scope import Scope
from auditkit.checks.wording import date_of, named, when
from auditkit.keys import NO_DAY, day_numbers
from auditkit.phrases import count, series
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.records.ledger import Choice
from auditkit.settings import flag

MOSTLY, FEW_MISSING = 0.5, 5  # a list that matches fewer rows and lacks more values is incomplete
FINAL_PAY_DAYS = 14  # or until the end of the month of leaving
FIX = "name the ledger's column and the list's with {}"
SPAN = 2**33  # more than the days from NEVER to NO_DAY


@dataclass(frozen=True)
class Spells:
    """The periods in which each subject of a list was active, to look a row's day up in."""

    subjects: pd.Index  # their keys
    subject: np.ndarray  # of each spell, rising, as a position in `subjects`
    first: np.ndarray  # rising within a subject
    last: np.ndarray  # the latest end of this spell and the subject's earlier ones
    row: np.ndarray  # the spell's position in the list

    @classmethod
    def of(cls, keys: pd.Series, first: np.ndarray, last: np.ndarray) -> "Spells":
        subject, subjects = pd.factorize(keys.mask(keys == ""))
        row = np.lexsort((last, first, subject))
        row = row[subject[row] >= 0]
        latest = pd.Series(last[row]).groupby(subject[row]).cummax().to_numpy()
        return cls(pd.Index(subjects), subject[row], first[row], latest, row)

    def find(self, keys: pd.Series, days: np.ndarray) -> np.ndarray:
        """The last spell to have begun by each day, or else the first; -1 for an unlisted key."""
        subject = self.subjects.get_indexer(keys)
        begun = np.searchsorted(self.subject * SPAN + self.first, subject * SPAN + days, "right")
        return np.where(subject < 0, -1, np.maximum(begun - 1, self.subject.searchsorted(subject)))


class ListedRows:
    """Some rows of the ledger in date order, with the key that each has in a list."""

    def __init__(self, entries: Entries, match: Match) -> None:
        self.entries, self.match = entries, match
        self.at = entries.in_date_order(np.arange(len(entries.records)))
        self.keys = keys_of(entries, match.lookup)
        self.subject = pd.factorize(self.keys)[0]

    def evidence(self, wanted: np.ndarray, fault: Callable[[int], str]) -> list[Evidence]:
        """For each subject with `wanted` rows. `fault` follows its name, given its first row."""
        entries, at = self.entries, self.at[wanted[self.at]]

        def describe(members: np.ndarray) -> str:
            first, rows = members[0], count(len(members), "row")
            entry = entry_name(entries, first)
            where = f", {'starting ' * (len(members) > 1)}in {entry}" * bool(entry)
            return (
                f"{entries.name(self.match.column.name, first)} {fault(first)}. It has {rows}"
                f"{when(entries.day[members])}, {in_all(entries, members)}{where}."
            )

        units = money_at_stake(entries, at, self.subject[at])
        return entries.evidence(at, self.subject[at], units, describe, normal_too=True)

    def breaches(
        self, wanted: np.ndarray, fault: Callable[[int], str], innocent: float = 1
    ) -> list[Evidence]:
        subjects = len(self.match.rows)
        return breaches(self.evidence(wanted, fault), self.count(wanted), subjects, innocent)

    def count(self, wanted: np.ndarray) -> int:
        return len(np.unique(self.subject[wanted]))

    def summary(self, wanted: np.ndarray, evidence: list[Evidence], what: str) -> str:
        """`what` follows "has" or "have"."""
        kind, subjects = self.match.column.kind, self.count(wanted)
        if not subjects:
            return f"No {kind.noun} has rows {what}."
        return (
            f"{count(subjects, kind.noun, kind.plural)} {'has' if subjects == 1 else 'have'} "
            f"{count(int(wanted.sum()), 'row')} {what}, with {total(evidence)} in all."
        )


def looked_up(
    test: Callable[[MasterList, Match, Scope], Outcome], kind: ListKind, scope: Scope
) -> Outcome:
    """Runs a test on the column that matches the list, and on a row's other account too."""
    listed, match = scope.shared(master_lists)[kind], scope.shared(matches).get(kind)
    if match is None:
        # Against a ledger of purchases, a staff list may be meant for shared details alone.
        both = kind is not ACCOUNTS and {PARTIES.option, STAFF.option} <= scope.tables.keys()
        is_quiet = test is not unlisted or (both and not any(candidates(scope, kind).values()))
        raise (Skipped if is_quiet else Unusable)(
            f"No column of the ledger matches {listed.name}, so no row was looked up in it. "
            f"Check the {flag(kind.option)} file, or {FIX.format(how_to_name(kind))}."
        )
    first, other = test(listed, match, scope), other_account(scope, match)
    if other is None:
        return first
    try:
        second = test(listed, other, scope)
    except Unusable as why:
        return replace(first, warnings=(*first.warnings, str(why)))
    return replace(
        first,
        summary=f"{first.summary} Second account: {second.summary}",
        evidence=(*first.evidence, *second.evidence),
        choices=(*first.choices, *second.choices),
    )


def unlisted(listed: MasterList, match: Match, scope: Scope) -> Outcome:
    kind = listed.kind
    filled, missing = int(match.rows.sum()), int(match.rows[match.missing].sum())
    matched = f"{filled - missing:,} of {count(filled, 'row')} ({_percent(match.share)})"
    compared = f"{match.column} matches {match.listed_in}"
    if match.column.part != WHOLE:
        compared = compared[0].upper() + compared[1:]
    if match.share < MOSTLY and len(match.missing) > FEW_MISSING:
        raise Unusable(
            f"{compared} in {listed.name} in only {matched}, so the "
            f"{len(match.missing):,} values that it lacks are not leads. Give "
            f"{flag(kind.option)} the whole list, or {FIX.format(how_to_name(kind))}."
        )
    rows = ListedRows(scope.select(rows_of, match.lookup, match.missing), match)
    every = np.ones(len(rows.at), dtype=bool)
    found = rows.breaches(every, lambda _: f"is not in {listed.name}")
    blank, column = scope.counts.rows - filled, match.column.name
    summary = (
        f"{compared} in {matched}. "
        + rows.summary(every, found, f"but no place in {listed.name}")
        + f" {count(blank, 'row')} with no {column} could not be looked up." * bool(blank)
    )
    why = f"their values match in {matched}"
    choice = Choice(kind.title.capitalize(), str(match), why, how_to_name(kind))
    read = {"rows in the list": f"{len(listed.table):,}"}
    return Outcome(
        summary, read, found, warnings=(*_unread(listed), *match.warnings), choices=(choice,)
    )


def inactive(listed: MasterList, match: Match, scope: Scope) -> Outcome:
    """An employee is active from the hire date. A party's own start is `just_created`'s matter."""
    kind = listed.kind
    start = listed.start if kind is STAFF else None
    dated = [name for name in (start, listed.end) if name and scope.columns.date]
    if not dated and not listed.statuses:
        dates = "hire or leaving dates" if kind is STAFF else "closing dates"
        raise Skipped(
            f"No column of {listed.name} says who is active, and there are no {dates} to compare "
            "with the ledger's. Give --test-params status_column=COL and inactive=VALUE, or "
            "end_column=COL."
        )
    first = listed.first_days if start else np.full(len(match.keys), NEVER)
    by_status = np.where(listed.inactive_by != "", NEVER, NO_DAY)
    last = listed.last_days if scope.columns.date else by_status
    # One row may hold two spells: a date of rehiring that follows the leaving date starts another.
    again = day_numbers(listed.table, listed.rehired if dated else None)
    back = match.keys.where((again != NO_DAY) & (again > last) & (last != NEVER), "")
    spells = Spells.of(
        pd.concat([match.keys, back]), np.append(first, again), np.append(last, by_status)
    )
    rows = ListedRows(scope.select(_outside, match.lookup, spells), match)
    day, spell = rows.entries.day, spells.find(rows.keys, rows.entries.day)
    early, ended = day < spells.first[spell], spells.last[spell]

    def fault(at: int) -> str:
        row = spells.row[spell[at]] % len(match.keys)
        if ended[at] == NEVER:
            status = listed.inactive_by[row]
            value = named(status, listed.table[status].iloc[row])
            return f"is inactive in {listed.name}, with {value}"
        return f"has rows after its {listed.end} in {listed.name}, {date_of(ended[at])}"

    def too_early(at: int) -> str:
        return f"has rows before its {start} in {listed.name}, {date_of(spells.first[spell[at]])}"

    final = _final_pay(day, spell, ended) & ~early & (kind is STAFF)
    found = rows.breaches(early, too_early) + rows.breaches(~early & ~final, fault)
    what = "outside their employment" if kind is STAFF else "while inactive"
    summary = rows.summary(~final, found, what)
    if leavers := rows.count(final):
        summary += f" {count(leavers, 'leaver')} had what may be final pay, which is low priority."
    if not listed.end and not listed.statuses:
        summary += (
            " No leaving date or status was found: name one with --test-params end_column=COL."
        )
    if unclear := _values(listed, None):
        summary += f" Taken as active: {unclear}. To change that, use --test-params inactive=VALUE."
    found += rows.evidence(final, lambda at: f"{fault(at)}, which may be final pay")
    return Outcome(summary, _columns_read(listed, dated), found)


def just_created(listed: MasterList, match: Match, scope: Scope) -> Outcome:
    if listed.start is None:
        raise Skipped(
            f"No column of {listed.name} holds the date when each record was created. Name one "
            "with --test-params start_column=COL."
        )
    within = scope.parameters.created_days
    created = pd.Series(listed.first_days).groupby(match.keys).min().drop("", errors="ignore")
    created = created[(created != NEVER) & ~_loaded_in_bulk(created)]
    rows = ListedRows(scope.select(_soon_after, match.lookup, created + within), match)
    made = created.reindex(rows.keys).to_numpy(np.int64)

    def fault(at: int) -> str:
        days = rows.entries.day[at] - made[at]
        gap = f"{count(abs(days), 'day')} {'before' if days > 0 else 'after'}"
        return (
            f"was added to {listed.name} on {date_of(made[at])}, "
            f"{gap if days else 'the day of'} its first row"
        )

    every = np.ones(len(made), dtype=bool)
    found = rows.breaches(every, fault, RARER_RISK)
    summary = rows.summary(
        every, found, f"dated no later than {count(within, 'day')} after creation"
    )
    return Outcome(
        summary, {"created": listed.start} | scope.parameters.printed("created_days"), found
    )


def _outside(entries: Entries, lookup: Lookup, spells: Spells) -> np.ndarray:
    day, spell = entries.day, spells.find(entries.shared(keys_of, lookup), entries.day)
    outside = (day < spells.first[spell]) | (day > spells.last[spell])
    return np.flatnonzero(
        (spell >= 0) & np.where(day == NO_DAY, spells.last[spell] == NEVER, outside)
    )


def _soon_after(entries: Entries, lookup: Lookup, until: pd.Series) -> np.ndarray:
    last = until.reindex(entries.shared(keys_of, lookup)).to_numpy(float)
    return np.flatnonzero(entries.day <= last)


def _final_pay(day: np.ndarray, spell: np.ndarray, left: np.ndarray) -> np.ndarray:
    """The rows of the first day after leaving, if that is soon or in the same month."""
    months = np.stack([day, left]).astype("datetime64[D]").astype("datetime64[M]")
    soon = (day - left <= FINAL_PAY_DAYS) | (months[0] == months[1])
    after = pd.Series(np.where(day > left, day, NO_DAY))
    return soon & (day == after.groupby(spell).transform("min").to_numpy())


def _loaded_in_bulk(created: pd.Series) -> pd.Series:
    """A day on which a fifth of the list was created is the day of a move to a new system."""
    return created.map(created.value_counts()) >= max(len(created) / 5, FEW_MISSING)


def _columns_read(listed: MasterList, dated: list[str]) -> dict[str, str]:
    read = {
        "dates": series(dated),
        "status": series(listed.statuses),
        "inactive": _values(listed, True),
    }
    return {what: text or "none" for what, text in read.items()}


def _values(listed: MasterList, inactive: bool | None) -> str:
    return series(named(*each) for each in listed.saying(inactive)[:MOST_STATUSES])


def _unread(listed: MasterList) -> tuple[str, ...]:
    """A date that cannot be read would leave a leaver active in silence."""
    dates = listed.headed("hired", "ended", "created", among=listed.ledger.kinds)
    dates += filter(None, (listed.start, listed.end))
    about = (one for one in listed.ledger.warnings if any(repr(name) in one for name in dates))
    return tuple(f"In {listed.name}: {warning}" for warning in about)


def _percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 1000 + 1e-6) / 10:g}%"
