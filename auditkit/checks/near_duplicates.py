"""One payment entered twice under a mistyped or different number, or under another party."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.duplicates import SLACK, WEEK
from auditkit.checks.entries import Entries
from auditkit.checks.numbering import issued_in
from auditkit.checks.outcome import Outcome, list_pairs, require
from auditkit.checks.reversals import standing
from auditkit.checks.typos import in_one_batch, plain, slip
from auditkit.checks.wording import when
from auditkit.keys import BLANK, NO_DAY, distinct_within, joint_ids, run_starts, sizes

FEW = 3  # an amount that a party charges more often than this is a standing price
APART = 4  # two rows at a standing price must be this many times nearer than their neighbours
SHORTEST_SHARED = 5  # two suppliers may well use the same short number


class Pair(NamedTuple):
    first: int
    second: int
    note: str  # what makes them alike; empty where the parties differ
    doubt: int  # pairs with less are listed first


def run(entries: Entries) -> Outcome:
    require(entries, "document")
    usable = entries.shared(standing) & (entries.document != BLANK)
    at = np.flatnonzero(usable & entries.repeated)
    # Exact copies are the other test's, so each document stands here once, as a tested row if any.
    at = at[np.argsort(~entries.tested[at], kind="stable")]
    at = at[~pd.Series(joint_ids(entries.charge[at], entries.document[at])).duplicated()]
    at = at[sizes(entries.charge[at]) > 1]
    at = at[np.lexsort((at, entries.day[at], entries.charge[at]))]
    numbers = plain(entries.document_text.iloc[at])
    found = [
        *_respelt(entries, at, numbers),
        *_close_in_time(entries, at, numbers),
        *_other_party(entries, np.flatnonzero(usable)),
    ]
    pairs = np.array([pair[:2] for pair in found], dtype=np.int64).reshape(-1, 2)
    notes = {pair[:2]: pair.note for pair in found}
    listing = list_pairs(
        entries,
        pairs,
        entries.units[pairs] * [0, 1],
        lambda pair: _describe(entries, pair, notes[pair[0], pair[1]]),
        np.array([pair.doubt for pair in found]),
    )
    summary = listing.summary("near-duplicate pair", money_is="in the second of each")
    return Outcome(summary, entries.parameters.printed("duplicate_days"), listing)


def _respelt(entries: Entries, at: np.ndarray, numbers: pd.Series) -> Iterator[Pair]:
    """Numbers that differ only in punctuation, spaces or leading zeros, however far apart."""
    group = joint_ids(entries.charge[at], pd.factorize(numbers)[0])
    first = at[np.unique(group, return_index=True)[1]][group]
    for one in np.flatnonzero((first != at) & (numbers != "").to_numpy()):
        yield Pair(first[one], at[one], "The numbers differ only in punctuation or zeros.", 0)


def _close_in_time(entries: Entries, at: np.ndarray, numbers: pd.Series) -> Iterator[Pair]:
    """Rows that follow each other among a party's rows of one amount. `at` is in that order."""
    pair = _neighbours(entries, at)
    if not len(pair):
        return
    total = _document_totals(entries)
    pair = pair[total[at[pair]] == total[at[pair + 1]]]
    first, second, day = at[pair], at[pair + 1], entries.day
    issued = issued_in(entries)
    may_slip = (issued[first] == BLANK) | (issued[first] != issued[second])
    twice = (sizes(entries.charge[at])[pair] == 2) & (entries.columns.party is not None)
    twice &= (day[first] == day[second]) & (day[first] != NO_DAY)
    for name in entries.details if twice.any() else ():
        twice &= entries.ids(name)[first] == entries.ids(name)[second]
    ones, others = numbers.iloc[pair].tolist(), numbers.iloc[pair + 1].tolist()
    for n in np.flatnonzero(may_slip | twice):
        if may_slip[n] and (how := slip(ones[n], others[n], day[first[n]], day[second[n]])):
            yield Pair(first[n], second[n], f"The numbers differ {how}.", 0)
        elif twice[n] and ones[n] != others[n] and not in_one_batch(ones[n], others[n]):
            yield Pair(first[n], second[n], "It has no other row of this amount.", 1)


def _document_totals(entries: Entries) -> np.ndarray:
    """For each row, the sum of its document's distinct amounts. One shared line is no match."""
    document = joint_ids(entries.party, entries.document)
    shares = entries.units * entries.shared(standing) / sizes(joint_ids(document, entries.units))
    return np.rint(np.bincount(document, weights=shares))[document]


def _neighbours(entries: Entries, at: np.ndarray) -> np.ndarray:
    """The places in `at` where a row and the next are unusually close for their amount."""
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


def _other_party(entries: Entries, at: np.ndarray) -> Iterator[Pair]:
    """A number that only two rows have, with one amount but two parties."""
    at = at[(sizes(entries.document + 1)[at] == 2) & (entries.party[at] != BLANK)]
    at = at[entries.document_text.iloc[at].str.len().to_numpy() >= SHORTEST_SHARED]
    group = joint_ids(entries.document[at], entries.currency[at], entries.units[at])
    two = distinct_within(group, entries.party[at]) == 2
    order = np.argsort(group[two], kind="stable")
    at = at[two][order]
    for start in run_starts(group[two][order]):
        if np.ptp(entries.day[at[start : start + 2]]) <= entries.parameters.duplicate_days:
            yield Pair(at[start], at[start + 1], "", 0)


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
