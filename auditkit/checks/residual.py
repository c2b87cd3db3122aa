"""Rows whose amount lies outside the range that the model expects of them.

A row counts by its peer score. One that only moved with its peers is left to `shifts`.

Where the range is too wide to show a doubled amount, the model knows little more than a row's size.
No difference is claimed for such a row, and its size is no evidence.
Rows that only the cross-check flags support a lead, if the model is sound enough for them to be
more than large.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from auditkit.checks.entries import Entries, to_units
from auditkit.checks.new_parties import without_comparison
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import from_chance, rank_only
from auditkit.checks.wording import when
from auditkit.keys import BLANK, code_key, joint_ids
from auditkit.phrases import count, is_or_are
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.settings import THRESHOLDS

SHARE_OF_ALARMS = 4  # beside any other check; a sound model is the best evidence there is


def run(scope: Scope) -> Outcome:
    parts = scope.map(_scan, scope.known_parties, by=PARTY)
    scored, outside = np.sum([counts for counts, *_ in parts], axis=0).tolist()
    if not scored:
        raise Skipped("No row could be compared with an expectation.")
    sound, weak, rare = ([one for part in parts for one in part[kind]] for kind in (1, 2, 3))
    # A party's own history says more of a row's size than a weak model does.
    weak = rank_only(weak, RARER_RISK if scope.columns.party else 1)
    summary = (
        f"{outside:,} of the {count(scored, 'scored row')} {is_or_are(outside)} outside the "
        "expected range."
    )
    return Outcome(summary, evidence=[*_discoveries(sound, scored), *weak, *rare])


def _scan(entries: Entries, known: Collection[str]) -> tuple[Any, ...]:
    """The counts; then rows outside a sound range, outside a weak one, and only rare."""
    rows, weak = entries.rows, entries.weak
    counts = np.count_nonzero(~np.isnan(rows["score"])), np.count_nonzero(rows["outside"])
    own = (rows["outside"] | rows["apart"]) & ~rows["shared"]
    own &= ~without_comparison(entries, known, own)
    rare = rows["rare"] & ~rows["outside"] & ~weak
    at = entries.in_date_order(np.flatnonzero(own | rare))
    gap = rows["peer_difference"]
    difference = to_units(np.where(np.abs(gap[at]) >= 1, gap[at].round(2), gap[at]))  # as worded
    # A party's rows of one amount and one item are one matter.
    alone = (entries.party[at] == BLANK) | (entries.columns.party is None)
    charge = entries.agreeing(
        at, entries.details, entries.party[at], entries.units[at], gap[at] > 0
    )
    group = joint_ids(np.where(alone, -1 - at, charge))
    reasons = dict(zip(at.tolist(), entries.results["reason"].iloc[at].tolist(), strict=True))

    def differs(members: np.ndarray) -> str:
        same = f" It has {count(len(members) - 1, 'more such row')} of this amount."
        return entries.lead_in(members[0], reasons[members[0]]) + same * (len(members) > 1)

    def only_large(members: np.ndarray) -> str:
        first, times = members[0], f", entered {len(members):,} times" * (len(members) > 1)
        sentence = (
            f"{entries.money(entries.units[first], first)}{times}{when(entries.day[members])} is "
            f"{'above' if gap[first] > 0 else 'below'} its range, but the model is too weak here "
            "to say what it should have been."
        )
        return entries.lead_in(first, sentence)

    def evidence(
        chosen: np.ndarray, units: np.ndarray, describe: Callable, strength: np.ndarray, **more: Any
    ) -> list[Evidence]:
        some = (each[chosen[at]] for each in (at, group, units))
        strength = strength[chosen[at]]
        return entries.evidence(*some, describe, strength, normal_too=True, modelled=True, **more)

    sound = evidence(own & ~weak, difference, differs, from_chance(rows["peer_p"][at]))
    extremity = rows["peer_score"][at] / np.where(gap[at] > 0, 1, 2)
    return (
        counts,
        list(zip(sound, _documents(entries, sound), strict=True)),
        evidence(own & weak, np.abs(entries.units[at]), only_large, extremity),
        evidence(rare, difference, differs, from_chance(rows["forest_p"][at]), supporting=True),
    )


def _documents(entries: Entries, found: list[Evidence]) -> list[str]:
    """The `cause` of each: the lines of one party's document are one phone call."""
    if entries.columns.document is None or not found:
        return [""] * len(found)
    at = entries.table.index.get_indexer([one.records[0] for one in found])
    texts = entries.document_text.iloc[at]
    if entries.columns.party:
        texts += "\0" + code_key(entries.table[entries.columns.party].iloc[at]).array
    return texts.str.lower().where(entries.document[at] != BLANK, "").tolist()


def _discoveries(found: list[tuple[Evidence, str]], scored: int) -> list[Evidence]:
    """Chance is shared among the rows that are as far out, as in Benjamini and Hochberg's rule."""
    strengths = np.array([one.strength for one, _ in found])
    among = scored / (len(found) - np.sort(strengths).searchsorted(strengths)) / SHARE_OF_ALARMS
    return [
        replace(one, among=subjects * (1 if one.amount > 0 else RARER_RISK), cause=cause)
        for (one, cause), subjects in zip(found, among.tolist(), strict=True)
    ]


CHECK = Check(
    "residual",
    "Differs from the expectation",
    run,
    optional=False,
    family="size",
    suits="both",
    depends_on=THRESHOLDS,
)
