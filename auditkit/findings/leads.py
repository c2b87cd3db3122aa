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
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from auditkit.checks.entries import UNITS
from auditkit.checks.scope import AmountSizes, Scope
from auditkit.phrases import count, money, series
from auditkit.records.evidence import CheckResult, Evidence
from auditkit.records.findings import PRIORITIES
from auditkit.records.leads import Lead, Sign, Stake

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
QUOTED = re.compile(r"'[^']*'")


@dataclass(frozen=True)
class WeighedSign:
    """A sign with its family, its surprise, and log10 of its money over the yardstick."""

    sign: Sign
    family: str
    surprise: float
    money: float

    @property
    def evidence(self) -> Evidence:
        return self.sign.evidence

    @property
    def weight(self) -> float:
        return _weight(self.surprise, self.money)


@dataclass(eq=False)
class Cluster:
    """The signs of one lead as they are gathered. The first has the most rows."""

    signs: list[WeighedSign]
    support: list[tuple[WeighedSign, int]] = field(default_factory=list)  # and the rows it covers

    def takes(self, part: WeighedSign) -> bool:
        first = self.signs[0]
        if 2 * part.evidence.rows >= first.evidence.rows:
            return True
        one_matter = part.family == first.family or first.evidence.rows <= FEW_ROWS
        # A flagged row is often surer than the price rise that explains it.
        surer = not part.evidence.modelled and part.surprise > max(first.surprise, 0) + COINCIDENCE
        return one_matter and part.weight <= first.weight and not surer


class LeadDraft(NamedTuple):
    """A lead that has no number or priority yet."""

    lead: Lead
    surprise: float
    weight: float


def rank_leads(checks: Iterable[CheckResult], scope: Scope) -> tuple[Lead, ...]:
    drafts = [_draft(cluster) for cluster in _merged(list(_weighed(checks, scope)))]
    place: Counter[str] = Counter()
    ranked = []
    for lead, surprise, weight in sorted(drafts, key=lambda one: (-one.weight, one.lead.reason)):
        main = lead.signs[0]
        if not (main.evidence.modelled or main.evidence.material_by_nature):
            place[main.test] += 1
            weight -= CROWDING * math.log10(place[main.test])
        priority = _priority(surprise, weight, lead.at_stake, scope.settings.materiality)
        ranked.append((PRIORITIES.index(priority), -weight, lead))
    ranked.sort(key=lambda each: each[:2])
    return tuple(
        replace(lead, number=number, priority=PRIORITIES[rank])
        for number, (rank, _, lead) in enumerate(ranked, 1)
    )


def stakes(leads: Iterable[Lead]) -> tuple[Stake, ...]:
    """The money in the high and medium leads, by kind, the largest first."""
    amounts: dict[tuple[str, str], list[float]] = {}
    for lead in leads:
        if lead.priority != "low":
            amounts.setdefault((lead.kind, lead.currency), []).append(lead.at_stake)
    found = (Stake(*key, len(each), round(math.fsum(each), 3)) for key, each in amounts.items())
    return tuple(sorted(found, key=lambda stake: -stake.at_stake))


def _weighed(checks: Iterable[CheckResult], scope: Scope) -> Iterator[WeighedSign]:
    yardsticks = {name: _yardstick(sizes, scope.counts.rows) for name, sizes in scope.sizes.items()}
    for check in checks:
        for evidence in (*_by_cause(check.patterns), *check.patterns):
            yardstick = yardsticks.get(evidence.currency or scope.blank_currency, 1.0)
            surprise = evidence.surprise(scope.counts.rows)
            share = abs(evidence.amount) / yardstick or NO_MONEY
            share = max(share, BY_NATURE * evidence.material_by_nature)
            sign = Sign(check.name, check.title, evidence)
            yield WeighedSign(sign, check.family, surprise, math.log10(share))


def _yardstick(sizes: AmountSizes, rows: int) -> float:
    """With no exchange rates, each currency is measured as if the whole ledger were in it."""
    total = sizes.winsorised_mean(BUT_GIANTS) * min(rows, MOST_ROWS)
    return max(SHARE_OF_TOTAL * total, SHARE_OF_MEDIAN * sizes.quantile(0.5)) / UNITS


def _by_cause(found: Iterable[Evidence]) -> Iterator[Evidence]:
    """One piece of evidence for each run of pieces that share a cause and are of like size.

    A breach is kept apart from what may be coincidences, so that it is not lost among them.
    """
    runs: dict[tuple[str, str, bool], list[list[Evidence]]] = defaultdict(list)
    for one in sorted(found, key=lambda one: (-abs(one.amount), one.reason)):
        if one.cause:
            own = runs[one.cause, one.currency, one.among == 1]
            if not own or abs(one.amount) * LIKE_SIZE < abs(own[-1][0].amount):
                own.append([])
            own[-1].append(one)
    for first, *rest in (run for own in runs.values() for run in own if run[1:]):
        best = max(first, *rest, key=lambda one: one.surprise(1))
        more = [abs(one.amount) for one in rest]
        sums = more if len(more) <= MOST_NAMED else [math.fsum(more)]
        yield replace(
            best,
            reason=f"{first.reason} It has {count(len(rest), 'more such case')}, with "
            f"{series(money(each, first.currency) for each in sums)} in question.",
            records=tuple(dict.fromkeys(at for one in (first, *rest) for at in one.records)),
            amount=abs(first.amount) + math.fsum(more),
        )


def _merged(signs: list[WeighedSign]) -> list[Cluster]:
    signs.sort(key=lambda one: (-one.evidence.rows, -one.weight, one.evidence.reason))
    clusters: list[Cluster] = []
    holding: dict[int, list[Cluster]] = defaultdict(list)

    def overlaps(part: WeighedSign) -> Counter[Cluster]:
        return Counter(each for record in part.evidence.records for each in holding.get(record, ()))

    for part in (one for one in signs if not one.evidence.supporting):
        hosts = [
            host
            for host, shared in overlaps(part).items()
            if 2 * shared > part.evidence.rows and host.takes(part)
        ]
        if hosts:
            max(hosts, key=lambda host: host.signs[0].weight).signs.append(part)
            continue
        clusters.append(Cluster([part]))
        for record in part.evidence.records:
            holding[record].append(clusters[-1])
    for part in (one for one in signs if one.evidence.supporting):
        for host, shared in overlaps(part).items():
            if 2 * shared >= host.signs[0].evidence.rows:
                host.support.append((part, shared))
    return clusters


def _draft(cluster: Cluster) -> LeadDraft:
    main, *others = sorted(cluster.signs, key=lambda one: -one.weight)
    records = tuple(dict.fromkeys(at for one in (main, *others) for at in one.evidence.records))
    adding: dict[str, tuple[float, WeighedSign]] = {}
    for one, rows in (*((one, one.evidence.rows) for one in cluster.signs), *cluster.support):
        added = min(one.evidence.strength - COINCIDENCE, MOST_ADDED) * rows / max(len(records), 1)
        if added > adding.get(one.family, (0,))[0]:
            adding[one.family] = added, one
    surprise = max(
        one.surprise + sum(added for family, (added, _) in adding.items() if family != one.family)
        for one in cluster.signs
        if one is main or 2 * one.evidence.rows >= len(records)
    )
    adding.pop(main.family, None)
    at_stake = round(abs(main.evidence.amount), 3)
    independent = [one for _, one in sorted(adding.values(), key=lambda pair: -pair[0])]
    everything = (main, *independent, *others, *(one for one, _ in cluster.support))
    signs = tuple({id(one): one.sign for one in everything}.values())
    reason = _reason([one.evidence.reason for one in (main, *independent)])
    weight = _weight(surprise, main.money)
    if not main.evidence.modelled and main.evidence.among != 1:
        weight -= MANY_ROWS * math.log10(max(len(records) / 2, 1))
    lead = Lead(0, "", records, at_stake, main.evidence.currency, reason, signs)
    return LeadDraft(lead, round(surprise, 4), round(weight, 6))


def _reason(reasons: list[str]) -> str:
    """The first, and if that is one sentence, the next that is too. A subject is named once."""
    first, *others = reasons
    second = next((one for one in others if ". " not in QUOTED.sub("", one)), "")
    if not second or ". " in QUOTED.sub("", first):
        return first
    subject, named, rest = second.partition("': ")
    if named and subject in first:
        second = rest[0].upper() + rest[1:]
    return f"{first} {second}"


def _weight(surprise: float, money: float) -> float:
    if surprise < 0:
        return surprise + min(money, MOST_IF_CHANCE)
    return SLOPE * min(surprise, SURE) + money


def _priority(surprise: float, weight: float, at_stake: float, materiality: float) -> str:
    if materiality and at_stake:
        weight = math.inf if at_stake >= materiality else -math.inf
    reached = (name for name, bar in BARS.items() if surprise >= bar[0] and weight >= bar[1])
    return next(reached, "low")
