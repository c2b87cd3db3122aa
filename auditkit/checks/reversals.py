"""Entries cancelled by an equal and opposite one. Other tests leave these pairs out."""

from functools import partial

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, Skipped, summarise
from auditkit.checks.scope import CHARGE, Scope
from auditkit.checks.strength import rank_only
from auditkit.checks.wording import when
from auditkit.keys import BLANK, NO_DAY, joint_ids
from auditkit.phrases import count
from auditkit.records.evidence import RARER_RISK, Evidence

TWO_SIDED = 0.25  # with this share on each side, credits are the other half of entries
ROUTINE = 0.2  # with this share of rows paired, the pairs are how the ledger settles its items
FEWEST_ROUTINE = 20


def run(scope: Scope) -> Outcome:
    if scope.columns.party is None and scope.columns.document is None:
        raise Skipped("No column holds a party or a document number. Pass --party or --document.")
    parameters, rows = scope.parameters.printed("reversal_days"), scope.counts.rows
    pairs = scope.shared(reversed_records)
    if len(pairs) >= FEWEST_ROUTINE and pairs.size > ROUTINE * rows:
        summary = (
            f"{pairs.size / rows:.0%} of the rows are cancelled by an equal and opposite row. "
            "That is routine in this ledger, so the pairs are not listed."
        )
        return Outcome(summary, parameters)
    found = scope.collect(_evidence, pairs, by=CHARGE)
    late = sum(each.strength > 0 for each in found)
    # The two rows cancel, so no money is lost, and they strengthen no other sign.
    found = rank_only(found, RARER_RISK**2)
    summary = summarise(found, "reversal", money_is="reversed")
    if late:
        summary += f" A month end lies between the two rows of {count(late, 'pair')}."
    return Outcome(summary, parameters, found)


def reversed_records(scope: Scope) -> np.ndarray:
    """The records of each entry and its reversal, one to one, as two columns."""
    counts = scope.counts
    rarer_side = min(counts.debits, counts.credits)
    if not rarer_side:
        return np.empty((0, 2), dtype=np.int64)
    two_sided = rarer_side >= max(TWO_SIDED * counts.rows, FEWEST_ROUTINE)
    return np.concatenate(scope.map(_pair_up, two_sided, by=CHARGE))


def standing(entries: Entries, reversals: np.ndarray) -> np.ndarray:
    """Rows with an amount that is not among the `reversed_records`."""
    return (entries.units != 0) & ~entries.table.index.isin(reversals.ravel())


def _evidence(entries: Entries, reversals: np.ndarray) -> list[Evidence]:
    pairs = entries.positions(reversals)
    period_ends = _crosses(entries.day[pairs], "M").astype(int) + _crosses(entries.day[pairs], "Y")
    reversed_units = np.abs(entries.units[pairs]) * [1, 0]
    describe = partial(_describe, entries)
    return entries.evidence_of_pairs(pairs, reversed_units, describe, period_ends)


def _pair_up(entries: Entries, two_sided: bool) -> np.ndarray:
    """Rows of one document pair first, however far apart; the rest pair within `reversal_days`."""
    units = entries.units
    at = np.flatnonzero((units != 0) & (entries.party != BLANK))
    key = joint_ids(np.abs(units[at]), entries.party[at], entries.currency[at])
    at = entries.in_date_order(at[_on_both_sides(key, units[at])])
    key = joint_ids(np.abs(units[at]), entries.party[at], entries.currency[at])
    document = entries.document[at]
    codes = [name for name in entries.details if entries.table[name].dtype.kind not in "fiu"]
    detail = entries.agreeing(at, codes, key)
    numbered = document != BLANK
    same = joint_ids(detail if two_sided else key, document)
    pairs = _match(entries, at[numbered], same[numbered], NO_DAY)
    if entries.columns.party is not None or (codes and entries.columns.document is not None):
        free = ~np.isin(at, pairs)
        near = _match(entries, at[free], detail[free], entries.parameters.reversal_days)
        pairs = np.concatenate([pairs, near])
    first, second = pairs.T
    one_entry = entries.document[first] == entries.document[second]
    one_entry &= entries.day[first] == entries.day[second]
    return entries.records[pairs[~one_entry] if two_sided else pairs]


def _on_both_sides(key: np.ndarray, units: np.ndarray) -> np.ndarray:
    return (np.bincount(key, units > 0) * np.bincount(key, units < 0) > 0)[key]


def _match(entries: Entries, at: np.ndarray, key: np.ndarray, most_days: int) -> np.ndarray:
    """In date order, each row cancels the latest open row of its key that has the other sign."""
    both = _on_both_sides(key, entries.units[at])
    at, key = at[both], key[both]
    order = np.lexsort((entries.day[at], key))
    at, key = at[order], key[order]
    pairs: list[tuple[int, int]] = []
    waiting: list[tuple[int, int]] = []
    side = (BLANK, False)
    rows = at.tolist(), key.tolist(), (entries.units[at] > 0).tolist(), entries.day[at].tolist()
    for row, group, positive, day in zip(*rows, strict=True):
        if waiting and side == (group, not positive) and day - waiting[-1][1] <= most_days:
            pairs.append((waiting.pop()[0], row))
            continue
        if side != (group, positive):
            waiting, side = [], (group, positive)
        waiting.append((row, day))
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)


def _crosses(days: np.ndarray, period: str) -> np.ndarray:
    periods = days.astype("datetime64[D]").astype(f"datetime64[{period}]")
    return (periods[:, 0] != periods[:, 1]) & (days != NO_DAY).all(axis=1)


def _describe(entries: Entries, pair: np.ndarray) -> str:
    first, days = pair[0], entries.day[pair]
    sentence = f"{entries.money(entries.units[first], first)}{when(days[:1])}"
    if entries.document[first] != BLANK:
        sentence += f" ({entries.name(entries.columns.document, first)})"
    sentence += f" was reversed{when(days[1:])}"
    if _crosses(days[None], "M")[0]:
        sentence += f", after the {'year' if _crosses(days[None], 'Y')[0] else 'month'} end"
    return entries.lead_in(first, sentence + ".")


CHECK = Check("reversals", "Reversals", run, family="repeat")
