"""A payment that equals the sum of a few just before it, as when a statement is paid as a bill."""

from itertools import combinations

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.history.payments import Found, Histories, scan_histories
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import AmountSizes, Scope
from auditkit.checks.strength import (
    UNSEEN,
    among_as_large,
    capped_by_ledger,
    coarseness,
    from_chance,
)
from auditkit.checks.wording import date_of, when
from auditkit.keys import BLANK, joint_ids, sizes
from auditkit.phrases import series

LOOK_BACK, MOST_PARTS = 10, 4  # payments
LARGE, MOST_CHANCE = 0.8, 0.05  # the first is a quantile of the ledger's amounts
BLOCK = 2000  # rows at a time, to bound the memory
# By column, which of the payments before a row are added up; the fewest and latest come first.
CHOICES = np.array(
    [
        np.isin(np.arange(LOOK_BACK), some)
        for parts in range(2, MOST_PARTS + 1)
        for some in combinations(range(LOOK_BACK), parts)
    ],
    dtype=float,
).T


def run(scope: Scope) -> Outcome:
    found = capped_by_ledger(scan_histories(scope, _scan, scope.sizes)[0], scope.counts.rows)
    found = among_as_large(found, scope.sizes, whole=True)
    summary = summarise(found, "sum paid again", "sums paid again", "in the sums")
    return Outcome(summary, {"most parts": str(MOST_PARTS)}, found)


def _scan(rows: Histories, amounts: dict[str, AmountSizes]) -> Found:
    entries = rows.entries
    large = [amounts[name].quantile(LARGE) if name in amounts else 0 for name in entries.currencies]
    # Standing prices add up to each other in many ways, so no amount may be a repeated one.
    unique = sizes(joint_ids(rows.group, rows.size)) == 1
    # A statement is paid as a bill of its own, not as one line among an invoice's others.
    document = entries.document[rows.at]
    alone = (sizes(joint_ids(rows.group, document, rows.day)) == 1) | (document == BLANK)
    is_large = rows.size >= np.array(large)[entries.currency[rows.at]]
    sums = np.flatnonzero(unique & is_large & alone)
    matches = [_matches(rows, unique, sums[n : n + BLOCK]) for n in range(0, len(sums), BLOCK)]
    sets = [(items, chance) for block in matches for items, chance in block if chance < MOST_CHANCE]
    if not sets:
        return [], 0
    at = rows.at[np.concatenate([items for items, _ in sets])]
    group = np.repeat(np.arange(len(sets)), [len(items) for items, _ in sets])
    party = rows.group[[items[-1] for items, _ in sets]]
    habit = sizes(party) / (rows.lengths[party] + UNSEEN)
    strength = from_chance(np.array([chance for _, chance in sets]) + habit)
    is_sum = np.append(np.diff(group), 1) > 0

    def describe(members: np.ndarray) -> str:
        *parts, total = members
        listed = series(entries.money(entries.units[row], row) for row in parts)
        sentence = (
            f"{entries.money(entries.units[total], total)} on {date_of(entries.day[total])} is "
            f"exactly the sum of {listed}, entered{when(entries.day[parts])}."
        )
        return entries.lead_in(total, sentence)

    money = np.abs(entries.units[at]) * is_sum
    return entries.evidence(at, group, money, describe, strength[group]), 0


def _matches(
    rows: Histories, usable: np.ndarray, sums: np.ndarray
) -> list[tuple[np.ndarray, float]]:
    """The items of each match with its sum last, and the chance of a match by coincidence."""
    before = np.maximum(sums[:, None] - 1 - np.arange(LOOK_BACK), 0)
    wait = rows.day[sums, None] - rows.day[before]
    near = (np.arange(LOOK_BACK) < rows.place[sums, None]) & usable[before]
    near &= wait <= rows.entries.parameters.duplicate_days
    totals = np.where(near, rows.size[before], 4 * rows.size[sums, None]) @ CHOICES
    off = np.abs(totals - rows.size[sums, None])
    found = []
    for row in np.flatnonzero((off < UNITS / 2000).any(axis=1)):
        items = np.append(before[row, CHOICES[:, off[row].argmin()] > 0][::-1], sums[row])
        total = rows.size[sums[row]]
        rivals = (off[row] < total / 2).sum()
        found.append((items, rivals * coarseness(rows.size[items]).min() / total))
    return found


CHECK = Check("statements", "A sum paid again", run, ("party", "date"), family="repeat")
