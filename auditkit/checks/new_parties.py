"""Parties with no history: those that are new, and those whose only row is a large one.

A new party is absent from the normal rows or, with none marked, late to appear.
"""

from collections.abc import Collection

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.history.histories import Found, Histories, scan_histories
from auditkit.checks.protocol import Check, Outcome, Skipped, summarise, total
from auditkit.checks.scope import PARTY, AmountSizes, Scope
from auditkit.checks.strength import counted, exponential_tail, habits, rank_only
from auditkit.checks.wording import date_of, when
from auditkit.keys import BLANK, NO_DAY, distinct_within, sizes
from auditkit.lexicon import senses
from auditkit.phrases import count, is_or_are
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.settings import THRESHOLDS

LATE, SHORTEST_ABSENCE = 0.15, 45  # a share of the ledger's period and of its rows, and days
FEWEST_DAYS, LEAST_STRENGTH, PLAINLY_NEW = 3, 0.7, 2
SHORTEST_SPAN = 30  # days; a burst of rows shows no pace
LARGE, HIGH = 0.995, 0.9  # quantiles of the ledger's amounts
STRIKING = 20  # times the second of those


def run(scope: Scope) -> Outcome:
    party = scope.columns.party
    if not len(scope.known_parties):
        return _late_arrivals(scope)
    found, new, parties = zip(*scope.map(_unknown, scope.known_parties, by=PARTY), strict=True)
    evidence = counted([each for part in found for each in part], sum(parties))
    if not evidence:
        return Outcome(f"Every tested {party} is also in the normal rows.")
    summary = (
        f"{count(sum(new), 'value')} of {party} {is_or_are(sum(new))} not in the normal rows: "
        f"{count(sum(each.rows for each in evidence), 'row')}, totalling {total(evidence)}."
    )
    return Outcome(summary, evidence=evidence)


def _unknown(entries: Entries, known: Collection[str]) -> tuple[list[Evidence], int, int]:
    """The evidence, how many parties are new, and how many there are."""
    party, keys = entries.codes(str(entries.columns.party))
    # A model may have learnt from a sample, so the ledger's own normal rows count as well.
    seen = _is_known(entries, known)
    seen[BLANK] = seen[party[~entries.tested]] = True
    at = entries.in_date_order(np.flatnonzero(~seen[party]))

    def describe(members: np.ndarray) -> str:
        first, day = members[0], entries.day[members[0]]
        since = "" if day == NO_DAY else f" It first appears on {date_of(day)}."
        return (
            f"{entries.name(entries.columns.party, first)} is not in the normal rows.{since} "
            f"It has {count(len(members), 'row')}, totalling "
            f"{entries.money(entries.units[members].sum(dtype=float), first)}."
        )

    days = distinct_within(party[at], entries.day[at])
    found = entries.evidence(at, party[at], entries.units[at], describe, days)
    return found, len(np.unique(party[at])), len(keys)


def _late_arrivals(scope: Scope) -> Outcome:
    if scope.columns.date is None:
        raise Skipped(
            f"Neither marks nor dates say which values of {scope.columns.party} are new. "
            "Pass --date or --normal."
        )
    found = habits(*scan_histories(scope, _late))
    summary = summarise(found, "party that appears late", "parties that appear late")
    return Outcome(summary, evidence=found)


def _late(rows: Histories) -> Found:
    """A party is new if, at the pace of its rows, it should have been seen much earlier."""
    facts, days = rows.facts, rows.days.lengths
    first, last = rows.day[rows.starts], rows.day[rows.starts + rows.lengths - 1]
    absence = np.maximum(first - facts.first_day, 0)
    strength = exponential_tail(absence, np.maximum(last - first, SHORTEST_SPAN), days - 1)
    late = absence >= max(LATE * (facts.last_day - facts.first_day), SHORTEST_ABSENCE)
    late &= facts.share_before(first) >= LATE
    listed = late & (days >= FEWEST_DAYS) & (strength >= LEAST_STRENGTH) & rows.small
    listed &= ~rows.paid_between(first - NO_DAY, first)

    def describe(items: np.ndarray) -> str:
        at = rows.at[items]
        said = (
            f"it first appears on {date_of(rows.day[items[0]])}, and has {len(at):,} rows by "
            f"{date_of(rows.day[items[-1]])}, {rows.entries.in_all(at)}."
        )
        return rows.lead_in(items[0], said)

    found = rows.evidence(listed[rows.group], describe, np.minimum(strength, PLAINLY_NEW))
    return found, int((days >= FEWEST_DAYS).sum())


def _only_rows(scope: Scope) -> Outcome:
    found = scope.collect(_large_and_alone, scope.sizes, scope.known_parties, by=PARTY)
    found = rank_only(found, 1 if any(one.strength >= STRIKING for one in found) else RARER_RISK)
    nouns = "party with one large row", "parties with one large row"
    return Outcome(summarise(found, *nouns), evidence=found)


def without_comparison(entries: Entries, known: Collection[str], among: np.ndarray) -> np.ndarray:
    """Of the rows marked, those that neither their party's others nor the model can judge."""
    if entries.columns.party is None:
        return np.zeros(len(among), dtype=bool)
    alone = among & entries.weak & (entries.party != BLANK) & (entries.units != 0)
    alone &= sizes(entries.party - BLANK) == 1
    if len(known):
        alone &= ~(entries.tested & _is_known(entries, known)[entries.party])
    return alone


def _is_known(entries: Entries, known: Collection[str]) -> np.ndarray:
    """For each party, and last for a blank, whether the model learnt from rows of it."""
    keys, known = entries.codes(str(entries.columns.party))[1], set(known)
    return np.array([key in known for key in (*keys.tolist(), "")])


def _large_and_alone(
    entries: Entries, amounts: dict[str, AmountSizes], known: Collection[str]
) -> list[Evidence]:
    large, high = np.array(
        [
            [amounts[name].quantile(share) if name in amounts else 1 for name in entries.currencies]
            for share in (LARGE, HIGH)
        ]
    )[:, entries.currency]
    party, size = entries.columns.party, np.abs(entries.units)
    notable = entries.rows["outside"] | entries.tested & (size >= large)
    at = np.flatnonzero(without_comparison(entries, known, notable))

    def describe(members: np.ndarray) -> str:
        row = members[0]
        paid = entries.units[row] > 0 and "supplier" in senses(party)
        return (
            f"{entries.money(entries.units[row], row)}{when(entries.day[members])} is the only "
            f"{'payment to' if paid else 'row of'} {entries.name(party, row)}, so there is nothing "
            "to compare it with."
        )

    return entries.evidence(at, at, entries.units[at], describe, (size / high)[at], normal_too=True)


CHECK = Check("new-party", "New parties", run, needs=("party",), optional=False, family="party")
ONLY_ROW = Check(
    "only-payment",
    "A party's only row",
    _only_rows,
    needs=("party",),
    optional=False,
    family="size",
    depends_on=THRESHOLDS,
)
