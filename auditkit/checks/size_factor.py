"""A party's largest amount, when it is many times its second largest."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries, to_units
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.wording import when
from auditkit.keys import BLANK, joint_ids
from auditkit.phrases import number
from auditkit.records.evidence import Evidence


def run(scope: Scope) -> Outcome:
    reversals, minimum = scope.shared(reversed_records), scope.parameters.size_minimum
    # A bank statement writes payments as negative, so the commoner sign is the one tested.
    sign = -1 if scope.counts.credits > scope.counts.debits else 1
    least = pd.Series(to_units(minimum or 0), scope.counts.by_currency.index)
    if minimum is None:
        least = _medians(scope.add_up(_sizes, reversals, sign))
    found = scope.collect(_scan, reversals, sign, least, by=PARTY)
    printed = scope.parameters.printed("size_ratio", "size_rows")
    printed["size_minimum"] = "the median amount" if minimum is None else number(minimum)
    printed["tie for largest"] = "a factor of 1"
    return Outcome(summarise(found, "outsized amount"), printed, found)


def _eligible(entries: Entries, reversals: np.ndarray, sign: int) -> np.ndarray:
    usable = standing(entries, reversals) & (entries.party != BLANK)
    return np.flatnonzero(usable & (entries.units * sign > 0))


def _sizes(entries: Entries, reversals: np.ndarray, sign: int) -> pd.Series:
    """How many rows have each size, by currency."""
    at = _eligible(entries, reversals, sign)
    currency = pd.Categorical.from_codes(entries.currency[at], entries.currencies)
    return pd.Series(at).groupby([currency, entries.units[at] * sign]).size()


def _medians(sizes: pd.Series) -> pd.Series:
    by_currency = sizes.groupby(level=0)
    upper_half = sizes[by_currency.cumsum() > by_currency.transform("sum") / 2]
    first = upper_half.groupby(level=0).head(1).index
    return pd.Series(first.get_level_values(1), first.get_level_values(0).astype("str"))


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

    return entries.evidence(at[top], at[top], entries.units[at[top]], describe)


def _two_largest(group: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    largest, second = np.zeros((2, group.max(initial=-1) + 1), dtype=np.int64)
    np.maximum.at(largest, group, size)
    below = size < largest[group]
    np.maximum.at(second, group[below], size[below])
    return largest, np.where(np.bincount(group, ~below) > 1, largest, second)


CHECK = Check("size-factor", "Relative size factor", run, needs=("party",), family="size")
