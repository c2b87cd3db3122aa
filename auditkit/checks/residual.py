"""Rows whose amount lies outside the range that the model expects of them.

A row counts by its peer score. One that only moved with its peers is left to `shifts`.

Where the range is too wide to show a doubled amount, the model knows little more than a row's size.
No difference is claimed for such a row, and its size is no evidence.
Rows that only the cross-check flags support a lead, if the model is sound enough for them to be
more than large.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from auditkit.checks.entries import UNITS, Entries, to_units
from auditkit.checks.new_parties import without_comparison
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import from_chance, rank_only
from auditkit.checks.wording import named, when
from auditkit.keys import BLANK, Runs, sort_order
from auditkit.phrases import count, is_or_are
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.settings import THRESHOLDS

SHARE_OF_ALARMS = 4  # beside any other check; a sound model is the best evidence there is
SOUND, WEAK, RARE = range(3)  # outside a sound range or a weak one, or flagged by the cross-check


class Case(NamedTuple):
    """A party's flagged rows of one amount and one item, which are one matter."""

    kind: int  # SOUND, WEAK or RARE
    reason: str
    records: tuple[int, ...]
    amount: float
    currency: str
    strength: float
    cause: str  # the lines of one party's document are one phone call


def run(scope: Scope) -> Outcome:
    counts, parts = zip(*scope.map(_scan, scope.known_parties, by=PARTY), strict=True)
    scored, outside = np.sum(counts, axis=0).tolist()
    if not scored:
        raise Skipped("No row could be compared with an expectation.")
    sound, weak, rare = (
        [one for part in parts for one in part if one.kind == kind] for kind in (SOUND, WEAK, RARE)
    )
    # Chance is shared among the rows that are as far out, as in Benjamini and Hochberg's rule.
    strengths = np.array([one.strength for one in sound])
    among = scored / (len(sound) - np.sort(strengths).searchsorted(strengths)) / SHARE_OF_ALARMS
    among *= [1 if one.amount > 0 else RARER_RISK for one in sound]
    found = [
        _evidence(one, among=subjects, cause=one.cause)
        for one, subjects in zip(sound, among.tolist(), strict=True)
    ]
    # A party's own history says more of a row's size than a weak model does.
    found += rank_only([_evidence(one) for one in weak], RARER_RISK if scope.columns.party else 1)
    found += [_evidence(one, supporting=True) for one in rare]
    summary = (
        f"{outside:,} of the {count(scored, 'scored row')} {is_or_are(outside)} outside the "
        "expected range."
    )
    return Outcome(summary, evidence=found)


def _evidence(one: Case, **more: Any) -> Evidence:
    figures = one.records, one.amount, one.currency, one.strength
    return Evidence(one.reason, *figures, modelled=True, **more)


def _scan(entries: Entries, known: Collection[str]) -> tuple[tuple[int, int], list[Case]]:
    """How many rows are scored and how many outside their range, and the cases."""
    rows, weak = entries.rows, entries.weak
    counts = int((~np.isnan(rows["score"])).sum()), int(rows["outside"].sum())
    own = (rows["outside"] | rows["apart"]) & ~rows["shared"]
    own &= ~without_comparison(entries, known, own)
    at = entries.in_date_order(np.flatnonzero(own | rows["rare"] & ~rows["outside"] & ~weak))
    kind, gap = np.select([~own[at], weak[at]], [RARE, WEAK], SOUND), rows["peer_difference"][at]
    units = to_units(np.where(np.abs(gap) >= 1, gap.round(2), gap))  # as the reason has it
    units = np.where(kind == WEAK, np.abs(entries.units[at]), units)
    strength = np.choose(
        kind,
        [
            from_chance(rows["peer_p"][at]),
            rows["peer_score"][at] / np.where(gap > 0, 1, 2),  # which only ranks them
            from_chance(rows["forest_p"][at]),
        ],
    )
    alone = (entries.party[at] == BLANK) | (entries.columns.party is None)
    whose = np.where(alone, -1 - at, entries.charge[at])
    matter = entries.agreeing(at, entries.details, whose, kind, gap > 0)
    order = sort_order(matter)
    runs, members = Runs(matter[order]), at[order]
    first, amounts = order[runs.starts], runs.total(units[order].astype(float)) / UNITS
    bounds = list(map(slice, runs.starts.tolist(), (runs.ends + 1).tolist()))
    reasons = entries.results["reason"].iloc[at[first]].tolist()
    for case in np.flatnonzero(runs.lengths > 1).tolist():
        reasons[case] += f" It has {count(runs.lengths[case] - 1, 'more such row')} of this amount."
    for case in np.flatnonzero(kind[first] == WEAK).tolist():
        reasons[case] = _only_large(entries, members[bounds[case]], gap[first[case]] > 0)
    subjects, records = _subjects(entries, at[first]), entries.records[members].tolist()
    documents = zip(subjects, _documents(entries, at[first]), strict=True)
    cases = map(
        Case,
        kind[first].tolist(),
        map(str.__add__, subjects, reasons),
        (tuple(records[each]) for each in bounds),
        amounts.tolist(),
        entries.currencies[entries.currency[at[first]]].tolist(),
        strength[first].round(6).tolist(),
        (document and (subject + document).lower() for subject, document in documents),
    )
    return counts, list(cases)


def _subjects(entries: Entries, at: np.ndarray) -> list[str]:
    """What opens the reason of each row: its party, if it has one."""
    if (party := entries.columns.party) is None:
        return [""] * len(at)
    names = zip(entries.table[party].iloc[at].tolist(), entries.party[at].tolist(), strict=True)
    return [f"{named(party, name)}: " if code != BLANK else "" for name, code in names]


def _documents(entries: Entries, at: np.ndarray) -> list[str]:
    if entries.columns.document is None:
        return [""] * len(at)
    return entries.document_text.iloc[at].where(entries.document[at] != BLANK, "").tolist()


def _only_large(entries: Entries, rows: np.ndarray, above: bool) -> str:
    """No difference is claimed, so the money is the rows' own."""
    times = f", entered {len(rows):,} times" * (len(rows) > 1)
    side = "above" if above else "below"
    return (
        f"{entries.money(entries.units[rows[0]], rows[0])}{times}{when(entries.day[rows])} is "
        f"{side} its range, but the model is too weak here to say what it should have been."
    )


CHECK = Check(
    "residual",
    "Differs from the expectation",
    run,
    optional=False,
    family="size",
    suits="both",
    depends_on=THRESHOLDS,
)
