"""One amount entered twice under a mistyped or different number, or under another party."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.duplicates import SLACK, WEEK
from auditkit.checks.entries import Entries
from auditkit.checks.numbering import (
    CHANCY,
    at_places,
    counters,
    has_endings,
    in_one_batch,
    plain,
    slip,
    spells_date,
)
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import CHARGE, DOCUMENT, Scope
from auditkit.checks.strength import MOST_BY_CHANCE, UNSEEN, Sizes, among_as_large, capped_by_ledger
from auditkit.checks.wording import when
from auditkit.keys import BLANK, NO_DAY, Runs, distinct_within, joint_ids, sizes, sort_order
from auditkit.records.evidence import Evidence, rarity

FEW = 3  # an amount that a party charges more often than this is a standing price
APART = 4  # two rows at a standing price must be this many times nearer than their neighbours
SHORTEST_SHARED = 5  # two suppliers may well use the same short number


class Suspect(NamedTuple):
    """Two records of one party and amount that may be one bill, if the rows around them agree."""

    first: int
    second: int
    slip: str | None  # how their numbers differ, if by a slip of the hand
    lone: bool  # they are the party's only two of that amount, and agree in all but the number


def run(scope: Scope) -> Outcome:
    scope = scope.with_earlier
    reversals, endings = scope.shared(reversed_records), scope.shared(has_endings)
    parts = scope.map(_same_party, reversals, endings, by=CHARGE)
    respelt, suspected, documents, places = zip(*parts, strict=True)
    found = [each for part in respelt for each in part]
    if suspects := [each for part in suspected for each in part]:
        around = scope.select(_around, pd.concat(documents), np.concatenate(places), endings)
        found += _confirmed(around, suspects, reversals, endings, scope.sizes)
    if scope.columns.party:
        found += scope.collect(_other_party, reversals, scope.sizes, by=DOCUMENT)
    found = capped_by_ledger(found, scope.counts.rows)
    summary = summarise(found, "near-duplicate pair", money_is="in the second of each")
    return Outcome(summary, scope.parameters.printed("duplicate_days"), found)


def _same_party(
    entries: Entries, reversals: np.ndarray, endings: bool
) -> tuple[list[Evidence], list[Suspect], pd.Series, np.ndarray]:
    """Evidence of respelt numbers, and the suspects with their documents and places in a series."""
    at = np.flatnonzero(standing(entries, reversals) & entries.repeated)
    at = at[entries.document[at] != BLANK]
    # Exact copies are the other test's, so each document stands here once, as a tested row if any.
    at = at[sort_order(~entries.tested[at], entries.day[at])]
    at = at[~pd.Series(joint_ids(entries.charge[at], entries.document[at])).duplicated()]
    at = at[sizes(entries.charge[at]) > 1]
    numbers = plain(entries.document_text.iloc[at])
    alphabetical = pd.factorize(numbers, sort=True)[0]
    order = sort_order(entries.charge[at], entries.day[at], entries.tested[at], alphabetical)
    at, numbers = at[order], numbers.to_numpy()[order]
    group = joint_ids(entries.charge[at], alphabetical[order])
    first = at[np.unique(group, return_index=True)[1]][group]
    respelt = np.column_stack([first, at])[(first != at) & (numbers != "")]
    notes = ["The numbers differ only in punctuation or zeros."] * len(respelt)
    suspects = _suspects(entries, at, numbers)
    at = entries.among(np.array([one[:2] for one in suspects]).ravel())
    numbered = entries.shared(counters, endings)
    places = numbered.place[np.isin(numbered.at, at)]
    found = _evidence(entries, respelt, notes, _strength(entries, respelt), np.ones(len(respelt)))
    return found, suspects, entries.document_text.iloc[at].str.lower(), places


def _suspects(entries: Entries, at: np.ndarray, numbers: np.ndarray) -> list[Suspect]:
    """Of rows in order of charge and day, neighbours that are unusually close and look alike."""
    charges, day = Runs(entries.charge[at]), entries.day[at]
    gap = day - charges.previous(day, -np.inf)
    around = np.minimum(np.roll(gap, 1), np.roll(gap, -1))
    alone = np.isfinite(gap) & (APART * (gap + 1) <= around)
    on_schedule = (gap >= WEEK) & (around >= gap - SLACK) & (around <= gap + SLACK)
    rare = (charges.lengths <= FEW)[charges.group] & ~on_schedule
    habit = (charges.total(alone & (gap == 0)) > 1)[charges.group]
    close = (gap <= entries.parameters.duplicate_days) & (rare | (alone & ~habit))
    items = np.flatnonzero(close)[:, None] - np.array([1, 0])
    items = items[entries.tested[at[items]].any(axis=1)]
    second = items[:, 1]
    lone = (charges.lengths[charges.group[second]] == 2) & (gap[second] == 0)
    lone &= (day[second] != NO_DAY) & (entries.columns.party is not None)
    lone[lone] = entries.same_details(at[items[lone]])
    found = []
    columns = entries.records[at[items]], numbers[items], day[items], lone
    for records, (one, other), days, twice in zip(*(c.tolist() for c in columns), strict=True):
        how = slip(one, other, *days)
        twice = twice and one != other and not in_one_batch(one, other)
        if how or twice:
            found.append(Suspect(records[0], records[1], how, twice))
    return found


def _around(
    entries: Entries, documents: pd.Series, places: np.ndarray, endings: bool
) -> np.ndarray:
    """All the lines of those documents, and the numbers on either side of them."""
    lines = np.flatnonzero(entries.document_text.str.lower().isin(documents))
    return np.union1d(lines, at_places(entries, (places[:, None] + [-1, 0, 1]).ravel(), endings))


def _confirmed(
    entries: Entries, suspects: list[Suspect], reversals: np.ndarray, endings: bool, amounts: Sizes
) -> list[Evidence]:
    """The suspects whose documents are equal in total, and were not both duly issued."""
    pairs = entries.positions(np.array([one[:2] for one in suspects]))
    # One shared line is no match, so each document's distinct amounts are added up.
    document = joint_ids(entries.party, entries.document)
    lines = entries.units * standing(entries, reversals) / sizes(joint_ids(document, entries.units))
    whole = np.equal(*np.rint(np.bincount(document, lines))[document[pairs.T]])
    stem, other = _issued_in(entries, endings)[pairs.T]
    slips = np.array([one.slip for one in suspects], dtype=object)
    slips[(stem != BLANK) & (stem == other)] = None
    listed = whole & (slips.astype(bool) | [one.lone for one in suspects])
    pairs, slips = pairs[listed], slips[listed]
    chancy = [how in (None, *CHANCY) for how in slips]
    among = np.where(chancy, among_as_large(entries, pairs[:, 0], amounts), 1)
    strength = _strength(entries, pairs)
    # Unrelated numbers are so weak a sign that they are listed only where chance gives few.
    listed = slips.astype(bool) | (among <= MOST_BY_CHANCE * 10**strength)
    notes = [
        f"The numbers differ {how}." if how else "It has no other unreversed row of this amount."
        for how in slips[listed]
    ]
    return _evidence(entries, pairs[listed], notes, strength[listed], among[listed])


def _issued_in(entries: Entries, endings: bool) -> np.ndarray:
    """For each row whose number has its own place in an unbroken run, the stem; else BLANK.

    A mistyped number either lands outside any run or on another party's number.
    """
    numbered = counters(entries, endings)
    at, place = numbered.at, numbered.place
    placed = np.isin(place + 1, place) | np.isin(place - 1, place)
    placed &= distinct_within(joint_ids(place), entries.party[at]) == 1
    issued = np.full(len(entries.units), BLANK)
    issued[at[placed]] = numbered.stem[placed]
    return issued


def _strength(entries: Entries, pairs: np.ndarray) -> np.ndarray:
    """A party with many such pairs has a habit."""
    habit = sizes(joint_ids(entries.party[pairs[:, 0]])) ** (1.5 if entries.columns.party else 0)
    return rarity(habit, UNSEEN)


def _evidence(
    entries: Entries, pairs: np.ndarray, notes: list[str], strength: np.ndarray, among: np.ndarray
) -> list[Evidence]:
    """For pairs of one party, each with a note on what makes it alike."""

    def describe(n: int) -> str:
        first = pairs[n, 0]
        one, other = (
            entries.name(entries.columns.document, row) + when(entries.day[row, None])
            for row in pairs[n]
        )
        amount = entries.money(entries.units[first], first)
        sentence = f"{amount} is entered under {one} and under {other}. {notes[n]}"
        return entries.lead_in(first, sentence)

    return entries.evidence_of_pairs(pairs, describe, strength, among, by_party=True)


def _other_party(entries: Entries, reversals: np.ndarray, amounts: Sizes) -> list[Evidence]:
    """A number that only two rows have, with one amount but two parties."""
    at = np.flatnonzero(standing(entries, reversals) & (entries.document != BLANK))
    at = at[sizes(entries.document[at]) == 2]
    pairs = at[sort_order(entries.document[at])].reshape(-1, 2)
    alike = np.equal(*entries.units[pairs.T]) & np.equal(*entries.currency[pairs.T])
    alike &= np.not_equal(*entries.party[pairs.T]) & (entries.party[pairs] != BLANK).all(axis=1)
    alike &= np.ptp(entries.day[pairs], axis=1) <= entries.parameters.duplicate_days
    at = pairs[alike].ravel()
    at = at[entries.document_text.iloc[at].str.len().to_numpy() >= SHORTEST_SHARED]
    pairs = entries.in_date_order(at, entries.document[at]).reshape(-1, 2)
    first = pairs[:, 0]

    def describe(n: int) -> str:
        one, other = (entries.name(entries.columns.party, row) for row in pairs[n])
        number = entries.name(entries.columns.document, first[n])
        amount = entries.money(entries.units[first[n]], first[n]) + when(entries.day[pairs[n]])
        return f"{number} for {amount} is entered under both {one} and {other}."

    chancy = list(map(spells_date, entries.document_text.iloc[first], entries.day[first]))
    among = np.where(chancy, among_as_large(entries, first, amounts), 1)
    strength = np.full(len(pairs), rarity(1, UNSEEN))
    return entries.evidence_of_pairs(pairs, describe, strength, among, by_party=True)


CHECK = Check("near-duplicates", "Near duplicates", run, needs=("document",), family="repeat")
