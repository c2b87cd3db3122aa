"""Rows whose amount lies outside the range that the model expects of them.

A row counts by its peer score. One that only moved with its peers is left to `shifts`.

Where the range is too wide to show a doubled amount, the model knows little more than a row's size.
No difference is claimed for such a row, and its size is no evidence.
Rows that only the cross-check flags support a lead, if the model is sound enough for them to be
more than large.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries, to_units
from auditkit.checks.only_payments import without_comparison
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import from_chance, rank_only
from auditkit.checks.wording import when
from auditkit.keys import BLANK, joint_ids
from auditkit.phrases import count, is_or_are
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.records.findings import OUTSIDE
from auditkit.settings import THRESHOLDS

SHARE_OF_ALARMS = 4  # beside any other check; a sound model is the best evidence there is


def run(scope: Scope) -> Outcome:
    counts = scope.add_up(_counts)
    scored, outside = int(counts["scored"]), int(counts["outside"])
    if not scored:
        raise Skipped("No row could be compared with an expectation.")
    sound, weak, rare = (
        [each for part in parts for each in part]
        for parts in zip(*scope.map(_scan, scope.known_parties, by=PARTY), strict=True)
    )
    # A party's own history says more of a row's size than a weak model does.
    weak = rank_only(weak, RARER_RISK if scope.columns.party else 1)
    found = [*(_by_direction(one) for one in _discoveries(sound, scored)), *weak]
    summary = (
        f"{outside:,} of the {count(scored, 'scored row')} {is_or_are(outside)} outside the "
        "expected range."
    )
    return Outcome(summary, evidence=[*found, *rare])


def _counts(entries: Entries) -> pd.Series:
    results = entries.results
    outside = results["verdict"].isin(OUTSIDE).sum()
    return pd.Series({"scored": results["score"].count(), "outside": outside})


def _scan(entries: Entries, known: Collection[str]) -> tuple[list[Evidence], ...]:
    """Rows outside a sound range, those outside a weak one, and those that are only rare."""
    results = entries.results
    verdict = results["verdict"]
    own = (verdict.isin(OUTSIDE) | results["apart"]) & ~results["shared"]
    outside = own.to_numpy() & ~without_comparison(entries, known)
    return (
        _evidence(entries, outside & ~entries.weak, "peer_p"),
        _weakly_outside(entries, outside & entries.weak),
        _evidence(
            entries, (verdict == "forest").to_numpy() & ~entries.weak, "forest_p", supporting=True
        ),
    )


def _evidence(
    entries: Entries, chosen: np.ndarray, chance: str, supporting: bool = False
) -> list[Evidence]:
    at = entries.in_date_order(np.flatnonzero(chosen))
    if not len(at):
        return []
    results = entries.results.iloc[at]
    reasons = dict(zip(at.tolist(), results["reason"].tolist(), strict=True))
    gap = results["peer_difference"].to_numpy(dtype=float)
    difference = to_units(np.where(np.abs(gap) >= 1, gap.round(2), gap))  # as the reason has it

    def describe(members: np.ndarray) -> str:
        first, more = members[0], len(members) - 1
        same = f" It has {count(more, 'more such row')} of this amount." * bool(more)
        return entries.lead_in(first, reasons[first]) + same

    group = _one_matter(entries, at, difference > 0)
    strength = from_chance(results[chance].to_numpy(dtype=float))
    found = entries.evidence(
        at,
        group,
        difference,
        describe,
        strength,
        normal_too=True,
        modelled=True,
        supporting=supporting,
    )
    # The lines of one party's document are one phone call.
    numbered = at[entries.document[at] != BLANK]
    if supporting or not len(numbered):
        return found
    texts = entries.document_text.iloc[numbered].str.lower()
    causes = {
        entries.records[row]: entries.lead_in(row, text).lower() for row, text in texts.items()
    }
    return [replace(one, cause=causes.get(one.records[0], "")) for one in found]


def _weakly_outside(entries: Entries, chosen: np.ndarray) -> list[Evidence]:
    """No difference is claimed, so the money is the row's own."""
    at = entries.in_date_order(np.flatnonzero(chosen))
    above = entries.results["peer_difference"].to_numpy(dtype=float) > 0
    score = entries.results["peer_score"].to_numpy(dtype=float)

    def describe(members: np.ndarray) -> str:
        first = members[0]
        times = f", entered {len(members):,} times" * (len(members) > 1)
        sentence = (
            f"{entries.money(entries.units[first], first)}{times}{when(entries.day[members])} is "
            f"{'above' if above[first] else 'below'} its range, but the model is too weak here to "
            "say what it should have been."
        )
        return entries.lead_in(first, sentence)

    size, measure = np.abs(entries.units[at]), (score / np.where(above, 1, 2))[at]
    group = _one_matter(entries, at, above[at])
    return entries.evidence(at, group, size, describe, measure, normal_too=True, modelled=True)


def _one_matter(entries: Entries, at: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Equal for a party's rows of one amount and one item."""
    alone = (entries.party[at] == BLANK) | (entries.columns.party is None)
    charge = entries.agreeing(at, entries.details, entries.charge[at], above)
    return joint_ids(np.where(alone, -1 - at, charge))


def _discoveries(found: list[Evidence], scored: int) -> list[Evidence]:
    """Chance is shared among the rows that are as far out, as in Benjamini and Hochberg's rule."""
    strengths = np.sort([one.strength for one in found])
    as_strong = len(found) - strengths.searchsorted([one.strength for one in found])
    return [
        replace(one, among=scored / n / SHARE_OF_ALARMS)
        for one, n in zip(found, as_strong.tolist(), strict=True)
    ]


def _by_direction(one: Evidence) -> Evidence:
    return one if one.amount > 0 else replace(one, among=(one.among or 1) * RARER_RISK)


CHECK = Check(
    "residual",
    "Differs from the expectation",
    run,
    optional=False,
    family="size",
    suits="both",
    depends_on=THRESHOLDS,
)
