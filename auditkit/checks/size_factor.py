"""A party's largest amount, when it is many times its second largest."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries, to_units
from auditkit.checks.history.payments import ledger_facts
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.reversals import standing
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import customs
from auditkit.checks.wording import when
from auditkit.keys import BLANK, joint_ids
from auditkit.phrases import number
from auditkit.records.evidence import Evidence


def run(scope: Scope) -> Outcome:
    facts, minimum = scope.shared(ledger_facts), scope.parameters.size_minimum
    reversals, sign = facts.reversals, facts.sign
    least = pd.Series(
        {name: sizes.quantile(0.5) for name, sizes in scope.sizes.items()}, dtype=float
    )
    if minimum is not None:
        least[:] = to_units(minimum)
    found = customs(scope.collect(_scan, reversals, sign, least, by=PARTY), scope.counts.rows)
    printed = scope.parameters.printed("size_ratio", "size_rows")
    printed["size_minimum"] = "the median amount" if minimum is None else number(minimum)
    printed["tie for largest"] = "a factor of 1"
    return Outcome(
        summarise(found, "outsized amount", money_is="above the next largest"), printed, found
    )


def _eligible(entries: Entries, reversals: np.ndarray, sign: int) -> np.ndarray:
    usable = standing(entries, reversals) & (entries.party != BLANK)
    return np.flatnonzero(usable & (entries.units * sign > 0))


def _scan(entries: Entries, reversals: np.ndarray, sign: int, least: pd.Series) -> list[Evidence]:
    """`least` is the smallest size worth listing in each currency."""
    parameters, size = entries.parameters, entries.units * sign
    at = _eligible(entries, reversals, sign)
    group = joint_ids(entries.party[at], entries.currency[at])
    rows = np.bincount(group)
    largest, second = _two_largest(group, size[at])
    found = (rows >= parameters.size_rows) & (largest >= parameters.size_ratio * second)
    minimum = least.reindex(entries.currencies).to_numpy()[entries.currency[at]]
    top = found[group] & (size[at] == largest[group]) & (size[at] >= minimum)
    group_of = dict(zip(at[top].tolist(), group[top].tolist(), strict=True))

    def describe(members: np.ndarray) -> str:
        row = members[0]
        one = group_of[row]
        sentence = (
            f"{entries.money(entries.units[row], row)}{when(entries.day[members])} is "
            f"{number(round(largest[one] / second[one], 1))} times the next largest of its "
            f"{rows[one]:,} rows, which is {entries.money(sign * second[one], row)}."
        )
        return entries.lead_in(row, sentence)

    ratio, excess = (largest / np.maximum(second, 1))[group[top]], (largest - second)[group[top]]
    # Like factors count as equal, so that a factor which many parties have is not rare.
    return entries.evidence(at[top], at[top], excess, describe, np.floor(2 * np.log10(ratio)))


def _two_largest(group: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    largest, second = np.zeros((2, group.max(initial=-1) + 1), dtype=np.int64)
    np.maximum.at(largest, group, size)
    below = size < largest[group]
    np.maximum.at(second, group[below], size[below])
    return largest, np.where(np.bincount(group, ~below) > 1, largest, second)


CHECK = Check("size-factor", "Relative size factor", run, needs=("party",), family="size")
