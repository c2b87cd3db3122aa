"""Amounts that are exact multiples of a large unit, as estimates and invented figures are."""

from functools import partial

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries, to_units
from auditkit.checks.protocol import Check, Outcome, quiet_note, total
from auditkit.checks.scope import CHARGE, Scope
from auditkit.checks.strength import customs
from auditkit.keys import BLANK, NO_DAY, distinct_within, joint_ids
from auditkit.phrases import count, number
from auditkit.records.evidence import Evidence

ROUTINE = 0.2  # with this share round, the unit is too small for the currency or the trade
FEWEST_ROUTINE = 30
RECURRING_MONTHS = 3


def run(scope: Scope) -> Outcome:
    counts = scope.add_up(_counts)
    usual = counts.index[counts["round"] >= np.maximum(ROUTINE * counts["large"], FEWEST_ROUTINE)]
    parts = scope.map(_scan, usual, by=CHARGE)
    found = customs([each for found, _ in parts for each in found], counts["large"].sum())
    rows, what = sum(each.rows for each in found), _what(scope.parameters.round_unit)
    summary = f"No tested row is listed as {what}."
    if rows:
        verb = "is" if rows == 1 else "are each"
        summary = f"{count(rows, 'tested row')} {verb} {what}; {total(found)} in all."
    summary += quiet_note(sum(part[1] for part in parts), "row", "of recurring round charges")
    summary += quiet_note(
        int(counts.loc[usual, "tested"].sum()),
        "row",
        f"in a currency where over {ROUTINE:.0%} of such amounts are round; "
        "set a larger unit with --test-params round_unit=N",
    )
    return Outcome(summary, scope.parameters.printed("round_unit"), found)


def _what(unit: float) -> str:
    return f"a multiple of {number(unit)}"


def _large_and_round(entries: Entries) -> tuple[np.ndarray, np.ndarray]:
    unit = max(to_units(entries.parameters.round_unit), 1)
    large = np.abs(entries.units) >= unit
    return large, large & (entries.units % unit == 0)


def _counts(entries: Entries) -> pd.DataFrame:
    large, is_round = _large_and_round(entries)
    kinds = {"large": large, "round": is_round, "tested": is_round & entries.tested}
    rows = partial(np.bincount, entries.currency, minlength=len(entries.currencies))
    return pd.DataFrame({kind: rows(own) for kind, own in kinds.items()}, entries.currencies)


def _scan(entries: Entries, usual: pd.Index) -> tuple[list[Evidence], int]:
    """The evidence outside the `usual` currencies, and how many rows recur."""
    is_round = _large_and_round(entries)[1] & ~np.isin(entries.currencies, usual)[entries.currency]
    at = np.flatnonzero(is_round)
    recurring, tested = _recurring(entries, at), entries.tested[at]
    found = entries.evidence_by_party(at[tested & ~recurring], _what(entries.parameters.round_unit))
    return found, int((tested & recurring).sum())


def _recurring(entries: Entries, at: np.ndarray) -> np.ndarray:
    """The same amount to the same party, about once a month, as rent and retainers are."""
    day = entries.day[at]
    month = day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    months = distinct_within(entries.charge[at], np.where(day == NO_DAY, -1 - at, month))
    if entries.columns.party is None:  # only a steady pace shows that the rows are one charge
        once = distinct_within(joint_ids(entries.charge[at], month), at) == 1
        steady = np.bincount(entries.charge[at], once)[entries.charge[at]] >= months - 1
        return (months >= RECURRING_MONTHS) & steady & (day != NO_DAY)
    return (months >= RECURRING_MONTHS) & (entries.party[at] != BLANK)


CHECK = Check("round", "Round amounts", run, family="digits")
