"""Entries cancelled by an equal and opposite one. Other tests leave these pairs out."""

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, Skipped, summarise
from auditkit.checks.scope import CHARGE, Scope
from auditkit.checks.strength import rank_only
from auditkit.checks.wording import when
from auditkit.keys import BLANK, NO_DAY, joint_ids, sort_order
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
    """The strength is the number of period ends between the two rows: a month's, a year's."""
    pairs = entries.positions(reversals)
    days = entries.day[pairs].astype("datetime64[D]")
    crossed = sum(np.not_equal(*days.astype(f"datetime64[{unit}]").T) * 1 for unit in "MY")
    period_ends = crossed * (entries.day[pairs] != NO_DAY).all(axis=1)

    def describe(n: int) -> str:
        first, second = pairs[n]
        sentence = entries.money(entries.units[first], first) + when(entries.day[first, None])
        if entries.document[first] != BLANK:
            sentence += f" ({entries.name(entries.columns.document, first)})"
        late = ("", ", after the month end", ", after the year end")[period_ends[n]]
        sentence += f" was reversed{when(entries.day[second, None])}{late}."
        return entries.lead_in(first, sentence)

    return entries.evidence_of_pairs(pairs, describe, period_ends)


def _pair_up(entries: Entries, two_sided: bool) -> np.ndarray:
    """Rows of one document pair first, however far apart; the rest pair within `reversal_days`."""
    units = entries.units
    at = np.flatnonzero((units != 0) & (entries.party != BLANK))
    key = joint_ids(np.abs(units[at]), entries.party[at], entries.currency[at])
    both = _on_both_sides(key, units[at])
    at = entries.in_date_order(at[both], key[both])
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
    order = sort_order(key, entries.day[at])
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


CHECK = Check("reversals", "Reversals", run, family="repeat")
