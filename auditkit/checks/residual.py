"""Rows whose amount lies outside the range that the model expects of them.

Where the range is too wide to show a doubled amount, the model knows little more than a row's size.
Such a row is only as strong as it is rare among the ledger's rows, so it cannot be high alone.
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
from auditkit.checks.strength import counted, from_chance
from auditkit.keys import BLANK, joint_ids
from auditkit.phrases import count, is_or_are
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.records.findings import OUTSIDE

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
    found = [_by_direction(one) for one in (*_discoveries(sound, scored), *counted(weak, scored))]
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
    verdict = entries.results["verdict"]
    outside = verdict.isin(OUTSIDE).to_numpy() & ~without_comparison(entries, known)
    return (
        _evidence(entries, outside & ~entries.weak, "p_value"),
        _evidence(entries, outside & entries.weak, "p_value"),
        _evidence(
            entries, (verdict == "forest").to_numpy() & ~entries.weak, "forest_p", supporting=True
        ),
    )


def _evidence(
    entries: Entries, chosen: np.ndarray, chance: str, supporting: bool = False
) -> list[Evidence]:
    """A party's rows of one amount and one item are one matter."""
    at = entries.in_date_order(np.flatnonzero(chosen))
    if not len(at):
        return []
    results = entries.results.iloc[at]
    reasons = dict(zip(at.tolist(), results["reason"].tolist(), strict=True))
    difference = to_units(results["difference"].to_numpy(dtype=float))
    alone = (entries.party[at] == BLANK) | (entries.columns.party is None)
    charge = entries.agreeing(at, entries.details, entries.charge[at], difference > 0)

    def describe(members: np.ndarray) -> str:
        first, more = members[0], len(members) - 1
        same = f" It has {count(more, 'more such row')} of this amount." * bool(more)
        return entries.lead_in(first, reasons[first]) + same

    group = joint_ids(np.where(alone, -1 - at, charge))
    strength = from_chance(results[chance].to_numpy(dtype=float))
    return entries.evidence(
        at,
        group,
        difference,
        describe,
        strength,
        normal_too=True,
        modelled=True,
        supporting=supporting,
    )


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
    "residual", "Differs from the expectation", run, optional=False, family="size", suits="both"
)
