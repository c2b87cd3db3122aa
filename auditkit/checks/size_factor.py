"""A party's largest amount, when it is many times its second largest."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries, to_units
from auditkit.checks.outcome import Outcome, list_groups, require
from auditkit.checks.reversals import standing
from auditkit.checks.wording import when
from auditkit.keys import BLANK, joint_ids
from auditkit.phrases import number


def run(entries: Entries) -> Outcome:
    require(entries, "party")
    parameters = entries.parameters
    # A bank statement writes payments as negative, so the commoner sign is the one tested.
    sign = -1 if (entries.units < 0).sum() > (entries.units > 0).sum() else 1
    size = entries.units * sign
    at = np.flatnonzero(entries.shared(standing) & (size > 0) & (entries.party != BLANK))
    group = joint_ids(entries.party[at], entries.currency[at])
    rows = np.bincount(group)
    largest, second = _two_largest(group, size[at])
    found = (rows >= parameters.size_rows) & (largest >= parameters.size_ratio * second)
    top = found[group] & (size[at] == largest[group]) & (size[at] >= _minimum(entries, at, size))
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

    listing = list_groups(entries, at[top], at[top], entries.units[at[top]], describe)
    printed = parameters.printed("size_ratio", "size_rows")
    minimum = parameters.size_minimum
    printed["size_minimum"] = "the median amount" if minimum is None else number(minimum)
    printed["tie for largest"] = "a factor of 1"
    return Outcome(listing.summary("outsized amount"), printed, listing)


def _two_largest(group: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    largest, second = np.zeros((2, group.max(initial=-1) + 1), dtype=np.int64)
    np.maximum.at(largest, group, size)
    below = size < largest[group]
    np.maximum.at(second, group[below], size[below])
    return largest, np.where(np.bincount(group, ~below) > 1, largest, second)


def _minimum(entries: Entries, at: np.ndarray, size: np.ndarray) -> np.ndarray:
    """For each row, the least amount worth listing, in units."""
    if entries.parameters.size_minimum is not None:
        return to_units(entries.parameters.size_minimum)
    currency = entries.currency[at]
    return pd.Series(size[at]).groupby(currency).transform("median").to_numpy()
