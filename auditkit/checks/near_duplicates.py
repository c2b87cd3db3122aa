"""One payment entered twice under a mistyped or different number, or under another party."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.duplicates import SLACK, WEEK
from auditkit.checks.entries import Entries
from auditkit.checks.numbering import counters, has_endings, issued_in
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import CHARGE, DOCUMENT, Scope
from auditkit.checks.strength import UNSEEN, among_as_large, capped_by_ledger
from auditkit.checks.typos import CHANCY, in_one_batch, plain, slip, spells_date
from auditkit.checks.wording import when
from auditkit.keys import BLANK, NO_DAY, code_key, distinct_within, joint_ids, sizes
from auditkit.records.evidence import Evidence, rarity

FEW = 3  # an amount that a party charges more often than this is a standing price
APART = 4  # two rows at a standing price must be this many times nearer than their neighbours
SHORTEST_SHARED = 5  # two suppliers may well use the same short number


class Pair(NamedTuple):
    """The positions of two rows that may be one payment."""

    first: int
    second: int
    note: str  # what makes them alike; empty where the parties differ
    chancy: bool  # two honest bills may be as alike


def run(scope: Scope) -> Outcome:
    scope = scope.with_earlier
    reversals, endings = scope.shared(reversed_records), scope.shared(has_endings)
    by_charge = scope.map(_same_party, reversals, by=CHARGE)
    found = [each for evidence, _ in by_charge for each in evidence]
    found += scope.collect(_other_party, reversals, by=DOCUMENT)
    close = np.concatenate([pairs for _, pairs in by_charge])
    if len(close):
        found += _close_in_time(
            _with_context(scope, close[:, :2], endings), close, reversals, endings
        )
    found = among_as_large(capped_by_ledger(found, scope.counts.rows), scope.sizes)
    summary = summarise(found, "near-duplicate pair", money_is="in the second of each")
    return Outcome(summary, scope.parameters.printed("duplicate_days"), found)


def _usable(entries: Entries, reversals: np.ndarray) -> np.ndarray:
    return standing(entries, reversals) & (entries.document != BLANK)


def _same_party(entries: Entries, reversals: np.ndarray) -> tuple[list[Evidence], np.ndarray]:
    """Evidence of respelt numbers, and the pairs that may be slips.

    Each such pair is two records, and whether they are their party's only rows of that amount.
    """
    at = entries.in_date_order(np.flatnonzero(_usable(entries, reversals) & entries.repeated))
    # Exact copies are the other test's, so each document stands here once, as a tested row if any.
    at = at[np.argsort(~entries.tested[at], kind="stable")]
    at = at[~pd.Series(joint_ids(entries.charge[at], entries.document[at])).duplicated()]
    at = at[sizes(entries.charge[at]) > 1]
    at = at[np.lexsort((entries.tested[at], entries.day[at], entries.charge[at]))]
    respelt = _evidence(entries, _respelt(entries, at, plain(entries.document_text.iloc[at])))
    pair = _neighbours(entries, at)
    records, only_two = entries.records[at], sizes(entries.charge[at]) == 2
    return respelt, np.column_stack([records[pair], records[pair + 1], only_two[pair]])


def _evidence(entries: Entries, pairs: Iterable[Pair]) -> list[Evidence]:
    found = list(pairs)
    at = np.array([pair[:2] for pair in found], dtype=np.int64).reshape(-1, 2)
    notes = {pair[:2]: pair.note for pair in found}
    chancy = np.array([pair.chancy for pair in found], dtype=bool)
    party = entries.party[at]
    own = (party[:, 0] == party[:, 1]) & (entries.columns.party is not None)
    strength = rarity(np.where(own, sizes(joint_ids(party[:, 0], own)), 1) ** 1.5, UNSEEN)
    return [
        each
        for some, among in ((~chancy, 1), (chancy, None))
        for each in entries.evidence_of_pairs(
            at[some],
            entries.units[at[some]] * [0, 1],
            lambda pair: _describe(entries, pair, notes[pair[0], pair[1]]),
            strength[some],
            among=among,
            by_party=True,
        )
    ]


def _respelt(entries: Entries, at: np.ndarray, numbers: pd.Series) -> Iterator[Pair]:
    """Numbers that differ only in punctuation, spaces or leading zeros, however far apart."""
    group = joint_ids(entries.charge[at], pd.factorize(numbers)[0])
    first = at[np.unique(group, return_index=True)[1]][group]
    for one in np.flatnonzero((first != at) & (numbers != "").to_numpy()):
        yield Pair(first[one], at[one], "The numbers differ only in punctuation or zeros.", False)


def _with_context(scope: Scope, pairs: np.ndarray, endings: bool) -> Entries:
    """The pairs' rows, the other lines of their documents, and the numbers on either side."""
    own = scope.select(Entries.among, pairs.ravel())
    numbers = counters(own, endings).number
    near = np.concatenate([numbers - 1, numbers, numbers + 1])
    return scope.select(_around, pd.Index(code_key(own.document_text).unique()), near, endings)


def _around(
    entries: Entries, documents: pd.Index, numbers: np.ndarray, endings: bool
) -> np.ndarray:
    at, _, number = counters(entries, endings)
    lines = np.flatnonzero(documents.get_indexer(code_key(entries.document_text)) >= 0)
    return np.union1d(lines, at[np.isin(number, numbers)])


def _close_in_time(
    entries: Entries, close: np.ndarray, reversals: np.ndarray, endings: bool
) -> list[Evidence]:
    """Of rows that follow each other among a party's rows of one amount, those that look alike."""
    first, second = entries.positions(close[:, :2]).T
    totals = _document_totals(entries, reversals)
    whole = totals[first] == totals[second]
    first, second, day = first[whole], second[whole], entries.day
    issued = issued_in(entries, endings)
    may_slip = (issued[first] == BLANK) | (issued[first] != issued[second])
    twice = (close[whole, 2] == 1) & (entries.columns.party is not None)
    twice &= (day[first] == day[second]) & (day[first] != NO_DAY)
    for name in entries.details if twice.any() else ():
        twice &= entries.ids(name)[first] == entries.ids(name)[second]
    ones, others = (plain(entries.document_text.iloc[at]).tolist() for at in (first, second))
    pairs = []
    for n in np.flatnonzero(may_slip | twice):
        if may_slip[n] and (how := slip(ones[n], others[n], day[first[n]], day[second[n]])):
            pairs.append(Pair(first[n], second[n], f"The numbers differ {how}.", how in CHANCY))
        elif twice[n] and ones[n] != others[n] and not in_one_batch(ones[n], others[n]):
            pairs.append(Pair(first[n], second[n], "It has no other row of this amount.", True))
    return _evidence(entries, pairs)


def _document_totals(entries: Entries, reversals: np.ndarray) -> np.ndarray:
    """For each row, the sum of its document's distinct amounts. One shared line is no match."""
    document = joint_ids(entries.party, entries.document)
    shares = (
        entries.units * standing(entries, reversals) / sizes(joint_ids(document, entries.units))
    )
    return np.rint(np.bincount(document, weights=shares))[document]


def _neighbours(entries: Entries, at: np.ndarray) -> np.ndarray:
    """The places in `at` where a row and the next are unusually close for their amount."""
    if len(at) < 2:
        return at[:0]
    charge = entries.charge[at]
    gap = np.where(np.diff(charge) == 0, np.diff(entries.day[at]), np.inf)
    around = np.minimum(np.append(np.inf, gap[:-1]), np.append(gap[1:], np.inf))[: len(gap)]
    alone = np.isfinite(gap) & (APART * (gap + 1) <= around)
    with np.errstate(invalid="ignore"):
        on_schedule = (gap >= WEEK) & (np.abs(gap - around) <= SLACK)
    rare = (sizes(charge)[1:] <= FEW) & ~on_schedule
    habit = np.bincount(charge[1:], alone & (gap == 0))[charge[1:]] > 1
    close = (gap <= entries.parameters.duplicate_days) & (rare | (alone & ~habit))
    return np.flatnonzero(close & (entries.tested[at[1:]] | entries.tested[at[:-1]]))


def _other_party(entries: Entries, reversals: np.ndarray) -> list[Evidence]:
    """A number that only two rows have, with one amount but two parties."""
    at = np.flatnonzero(_usable(entries, reversals))
    at = at[(sizes(entries.document + 1)[at] == 2) & (entries.party[at] != BLANK)]
    at = at[entries.document_text.iloc[at].str.len().to_numpy() >= SHORTEST_SHARED]
    at = entries.in_date_order(at)
    group = joint_ids(entries.document[at], entries.currency[at], entries.units[at])
    two = distinct_within(group, entries.party[at]) == 2
    pairs = at[two][np.argsort(group[two], kind="stable")].reshape(-1, 2)
    near = np.ptp(entries.day[pairs], axis=1) <= entries.parameters.duplicate_days
    numbers = entries.document_text.iloc[pairs[near, 0]].tolist()
    return _evidence(
        entries,
        (
            Pair(first, second, "", spells_date(number, entries.day[first]))
            for (first, second), number in zip(pairs[near], numbers, strict=True)
        ),
    )


def _describe(entries: Entries, pair: np.ndarray, note: str) -> str:
    first, second = pair
    columns, days = entries.columns, entries.day[pair]
    amount = entries.money(entries.units[first], first)
    number = entries.name(columns.document, first)
    if not note:
        parties = f"{entries.name(columns.party, first)} and {entries.name(columns.party, second)}"
        return f"{number} for {amount}{when(days)} is entered under both {parties}."
    sentence = (
        f"{amount} is entered under {number}{when(days[:1])} and under "
        f"{entries.name(columns.document, second)}{when(days[1:])}. {note}"
    )
    return entries.lead_in(first, sentence)


CHECK = Check("near-duplicates", "Near duplicates", run, needs=("document",), family="repeat")
