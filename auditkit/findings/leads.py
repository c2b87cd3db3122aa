"""Merges the checks' evidence into leads, and ranks them by evidence and money.

Merging. Evidence joins a lead that holds most of its rows if it is about half of that lead's rows
or more. A smaller part joins only if it is no weightier or surer than the lead, and is of the same
family or the lead has few rows. So a price rise takes in its own flagged rows, but not a duplicate
among them. Only direct overlap counts, so leads do not chain. Supporting evidence joins the leads
that it covers, and adds no rows.

Evidence. A lead's *surprise* is how far it goes beyond chance, in powers of ten: at 0, chance gives
one such lead in a ledger like this, and at 2, one in a hundred such ledgers. It is the `strength`
of one sign less log10 of its `among`, plus the strongest sign of each other family, in proportion
to the share of the lead's rows that it covers.

Money. What is at stake is that of the weightiest sign. It is set against a *yardstick* for each
currency: a hundredth of a percent of the ledger's total, or more in a small ledger. What is
material by nature counts as a little more than that, at least.

Rank. A lead's *weight* is log10 of its money over the yardstick, plus its surprise, which counts
for only `SLOPE` above 0 and no further than `SURE`. Unless it rests on the model, it loses a little
for each weightier lead of its check, as a sign that keeps turning up is a habit of this ledger. It
also loses if its money is only the sum of many rows. Each priority needs both a surprise and a
weight (`BARS`), so neither size alone nor a certain trifle is high. With `--materiality`, a lead
with less at stake is low, and one with more needs only the surprise.

The tail. After a test's first `MOST_LOW` low leads, those that chance could explain become one
lead, and so do rows that only differ from their expectation by little. A breach stays apart, as
does a possible second payment, which can be recovered, and a lead that a reviewer has noted.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from auditkit.checks.entries import UNITS
from auditkit.checks.scope import AmountSizes, Scope
from auditkit.phrases import count, joined_reasons, money, series
from auditkit.records.evidence import CheckResult, Evidence, as_one
from auditkit.records.findings import PRIORITIES
from auditkit.records.leads import Lead, Sign, Stake
from auditkit.records.review import Review

BARS = {"high": (1.8, 1.5), "medium": (0.0, 0.75)}  # the least surprise and weight
SLOPE, SURE = 0.4, 4.0
MOST_IF_CHANCE = 1.3  # of money, in powers of ten, for evidence that chance could explain
MANY_ROWS = 0.4  # the power of their number by which the sum of many rows is discounted
CROWDING = 0.6  # times log10 of a lead's place among those of its check is taken off its weight
COINCIDENCE = 0.7  # is taken off each further sign, as there are many that might have joined
MOST_ADDED = 1.5  # by one further sign, as no two are wholly independent
SHARE_OF_TOTAL, SHARE_OF_MEDIAN = 1e-4, 0.02  # the yardstick is the larger of these
BUT_GIANTS = 0.995  # the quantile above which amounts add no more to that total
MOST_ROWS = 40_000  # count towards that total, so that a vast ledger still has leads
BY_NATURE = 2  # yardsticks
NO_MONEY = 0.1  # of the yardstick, where none can be named, as for a gap
FEW_ROWS = 12
LIKE_SIZE = 2.5  # the ratio of the largest to the smallest sum that one cause puts together
MOST_NAMED = 5  # further cases whose sums a reason gives one by one
MOST_LOW = 50


class WeighedSign(NamedTuple):
    """A sign with its family, its surprise, and log10 of its money over the yardstick."""

    sign: Sign
    evidence: Evidence
    rows: int
    family: str
    surprise: float
    money: float
    weight: float


class Cluster:
    """The signs of one lead as they are gathered. The first has the most rows."""

    def __init__(self, first: WeighedSign) -> None:
        self.first, self.signs = first, [first]
        self.support: list[tuple[WeighedSign, int]] = []  # each with the rows that it covers

    def takes(self, part: WeighedSign) -> bool:
        first = self.first
        if 2 * part.rows >= first.rows:
            return True
        one_matter = part.family == first.family or first.rows <= FEW_ROWS
        # A flagged row is often surer than the price rise that explains it.
        surer = not part.evidence.modelled and part.surprise > max(first.surprise, 0) + COINCIDENCE
        return one_matter and part.weight <= first.weight and not surer


class Draft(NamedTuple):
    """A lead that has no number or priority yet."""

    weight: float
    surprise: float
    records: tuple[int, ...]
    reason: str
    signs: tuple[Sign, ...]
    slight: bool  # it may be pooled, if it is low
    pooled: bool = False


def rank_leads(
    checks: Iterable[CheckResult], scope: Scope, review: Review | None = None
) -> tuple[Lead, ...]:
    drafts = map(_draft, _merged(list(_weighed(checks, scope))))
    place: Counter[str] = Counter()
    ranked: dict[str, list[tuple[float, Draft]]] = {priority: [] for priority in PRIORITIES}
    for draft in sorted(drafts, key=lambda one: (-one.weight, one.reason)):
        main, weight = draft.signs[0], draft.weight
        if not (main.evidence.modelled or main.evidence.material_by_nature):
            place[main.test] += 1
            weight -= CROWDING * math.log10(place[main.test])
        priority = _priority(draft.surprise, weight, _at_stake(draft), scope.settings.materiality)
        ranked[priority].append((-weight, draft))
    ordered = {name: [one for _, one in sorted(ranked[name], key=itemgetter(0))] for name in ranked}
    notes = (one.records for one in (review.earlier if review else ()) if not one.is_on_pool)
    ordered["low"] = _with_pooled_tail(ordered["low"], set(chain.from_iterable(notes)))
    leads: list[Lead] = []
    for priority, one in ((name, one) for name, own in ordered.items() for one in own):
        figures = one.records, _at_stake(one), one.signs[0].evidence.currency
        leads.append(Lead(len(leads) + 1, priority, *figures, one.reason, one.signs, one.pooled))
    return tuple(leads)


def _at_stake(draft: Draft) -> float:
    return round(abs(draft.signs[0].evidence.amount), 3)


def _with_pooled_tail(low: list[Draft], noted: set[int]) -> list[Draft]:
    place: Counter[str] = Counter()
    kept, pools = [], defaultdict(list)
    for one in low:
        main, by_chance = one.signs[0], one.surprise < 0
        place[main.test] += 1
        if one.slight and place[main.test] > MOST_LOW and noted.isdisjoint(one.records):
            pools[main.test, main.evidence.currency, by_chance].append(one)
        else:
            kept.append(one)
    return kept + [_pooled(own) if own[1:] else own[0] for own in pools.values()]


def _pooled(drafts: list[Draft]) -> Draft:
    first, main = drafts[0], drafts[0].signs[0]
    why = "chance could explain each" if first.surprise < 0 else "little is at stake in each"
    reason = (
        f"{len(drafts):,} weaker cases are listed together, as {why}. The first: {first.reason}"
    )
    records = tuple(dict.fromkeys(chain.from_iterable(one.records for one in drafts)))
    evidence = replace(as_one([one.signs[0].evidence for one in drafts], reason), records=records)
    signs = (replace(main, evidence=evidence),)
    return first._replace(records=records, reason=reason, signs=signs, pooled=True)


def stakes(leads: Iterable[Lead]) -> tuple[Stake, ...]:
    """The money in the high and medium leads, by kind, the largest first."""
    amounts: dict[tuple[str, str], list[float]] = {}
    for lead in leads:
        if lead.priority != "low":
            amounts.setdefault((lead.kind, lead.currency), []).append(lead.at_stake)
    found = (Stake(*key, len(each), round(math.fsum(each), 3)) for key, each in amounts.items())
    return tuple(sorted(found, key=lambda stake: -stake.at_stake))


def _weighed(checks: Iterable[CheckResult], scope: Scope) -> Iterator[WeighedSign]:
    rows, blank = scope.counts.rows, scope.blank_currency
    yardsticks = {name: _yardstick(sizes, rows) for name, sizes in scope.sizes.items()}
    for check in checks:
        for found in (*_by_cause(check.patterns), *check.patterns):
            share = abs(found.amount) / yardsticks.get(found.currency or blank, 1.0) or NO_MONEY
            surprise = found.surprise(rows)
            size = math.log10(max(share, BY_NATURE * found.material_by_nature))
            sign, weight = Sign(check.name, check.title, found), _weight(surprise, size)
            yield WeighedSign(sign, found, len(found.records), check.family, surprise, size, weight)


def _yardstick(sizes: AmountSizes, rows: int) -> float:
    """With no exchange rates, each currency is measured as if the whole ledger were in it."""
    total = sizes.winsorised_mean(BUT_GIANTS) * min(rows, MOST_ROWS)
    return max(SHARE_OF_TOTAL * total, SHARE_OF_MEDIAN * sizes.quantile(0.5)) / UNITS


def _by_cause(found: Iterable[Evidence]) -> Iterator[Evidence]:
    """One piece of evidence for each run of pieces that share a cause and are of like size.

    A breach is kept apart from what may be coincidences, so that it is not lost among them.
    """
    runs: dict[tuple[str, str, bool], list[list[Evidence]]] = defaultdict(list)
    caused = (one for one in found if one.cause)
    for one in sorted(caused, key=lambda one: (-abs(one.amount), one.reason)):
        own = runs[one.cause, one.currency, one.among == 1]
        if not own or abs(one.amount) * LIKE_SIZE < abs(own[-1][0].amount):
            own.append([])
        own[-1].append(one)
    for run in (run for own in runs.values() for run in own if run[1:]):
        first, more = run[0], [abs(one.amount) for one in run[1:]]
        sums = more if len(more) <= MOST_NAMED else [math.fsum(more)]
        reason = (
            f"{first.reason} It has {count(len(more), 'more such case')}, with "
            f"{series(money(each, first.currency) for each in sums)} in question."
        )
        best, whole = max(run, key=lambda one: one.surprise(1)), as_one(run, reason)
        yield replace(best, reason=reason, records=whole.records, amount=whole.amount)


def _merged(signs: list[WeighedSign]) -> list[Cluster]:
    signs.sort(
        key=lambda one: (one.evidence.supporting, -one.rows, -one.weight, one.evidence.reason)
    )
    clusters: list[Cluster] = []
    holding: dict[int, list[Cluster]] = defaultdict(list)
    for part in signs:
        records, overlaps = part.evidence.records, defaultdict[Cluster, int](int)
        for host in chain.from_iterable(filter(None, map(holding.get, records))):
            overlaps[host] += 1
        if part.evidence.supporting:
            for host, shared in overlaps.items():
                host.support += [(part, shared)] * (2 * shared >= host.first.rows)
        elif hosts := [
            h for h, shared in overlaps.items() if 2 * shared > part.rows and h.takes(part)
        ]:
            max(hosts, key=lambda host: host.first.weight).signs.append(part)
        else:
            clusters.append(Cluster(part))
            for record in records:
                holding[record].append(clusters[-1])
    return clusters


def _draft(cluster: Cluster) -> Draft:
    main, *others = own = sorted(cluster.signs, key=lambda one: -one.weight)
    records = tuple(dict.fromkeys(chain.from_iterable([one.evidence.records for one in own])))
    surprise, reason, signs = main.surprise, main.evidence.reason, [main.sign]
    if others or cluster.support:
        surprise, independent = _with_other_families(cluster, main, len(records))
        reason = joined_reasons([one.evidence.reason for one in (main, *independent)])
        everything = (main, *independent, *others, *(one for one, _ in cluster.support))
        signs = list({id(one): one.sign for one in everything}.values())
    weight = _weight(surprise, main.money)
    if not main.evidence.modelled and main.evidence.among != 1:
        weight -= MANY_ROWS * math.log10(max(len(records) / 2, 1))
    surprise = round(surprise, 4)
    slight = 0 < len(records) <= FEW_ROWS and (surprise < 0 or main.evidence.modelled)
    slight &= not any(one.family == "repeat" or one.evidence.among == 1 for one in own)
    return Draft(round(weight, 6), surprise, records, reason, tuple(signs), slight)


def _with_other_families(
    cluster: Cluster, main: WeighedSign, rows: int
) -> tuple[float, list[WeighedSign]]:
    """The lead's surprise, and the strongest sign of each family but that of the `main` one."""
    adding: dict[str, tuple[float, WeighedSign]] = {}
    for one, covered in (*((one, one.rows) for one in cluster.signs), *cluster.support):
        added = min(one.evidence.strength - COINCIDENCE, MOST_ADDED) * covered / max(rows, 1)
        if added > adding.get(one.family, (0,))[0]:
            adding[one.family] = added, one
    surprise = max(
        one.surprise + sum(added for family, (added, _) in adding.items() if family != one.family)
        for one in cluster.signs
        if one is main or 2 * one.rows >= rows
    )
    adding.pop(main.family, None)
    return surprise, [one for _, one in sorted(adding.values(), key=lambda pair: -pair[0])]


def _weight(surprise: float, money: float) -> float:
    if surprise < 0:
        return surprise + min(money, MOST_IF_CHANCE)
    return SLOPE * min(surprise, SURE) + money


def _priority(surprise: float, weight: float, at_stake: float, materiality: float) -> str:
    if materiality and at_stake:
        weight = math.inf if at_stake >= materiality else -math.inf
    reached = (name for name, bar in BARS.items() if surprise >= bar[0] and weight >= bar[1])
    return next(reached, "low")
