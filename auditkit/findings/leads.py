"""Merges the checks' evidence into leads, and ranks them by evidence and money.

Merging. Evidence joins a lead that holds most of its rows if it is about half of that lead's rows
or more. A smaller part joins only if it weighs no more than the lead, and is of the same family or
the lead has few rows. So a price rise takes in its own flagged rows, but not a duplicate among
them. Only direct overlap counts, so leads do not chain. Supporting evidence joins the leads that
it covers, and adds no rows.

Evidence. A lead's *surprise* is how far it goes beyond chance, in powers of ten: at 0, chance gives
one such lead in a ledger like this, and at 2, one in a hundred such ledgers. It is the `strength`
of one sign less log10 of its `among`, plus the strongest sign of each other family, in proportion
to the share of the lead's rows that it covers.

Money. What is at stake is that of the weightiest sign. It is set against the *threshold*, which is
`--materiality` or else comes from the size of the ledger, for each currency.

Rank. The weight of a lead is its surprise, up to `SURE`, plus log10 of its money over the
threshold. A high lead needs both: a surprise of `HIGH`, and money at the threshold. Size alone is
no evidence, and nothing under `--materiality` is above low.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from auditkit.checks.entries import UNITS
from auditkit.checks.scope import Scope
from auditkit.records.evidence import CheckResult, Evidence
from auditkit.records.findings import PRIORITIES
from auditkit.records.leads import Lead, Sign, Stake

HIGH, MEDIUM, SURE = 1.8, 0.0, 2.5  # of surprise
COINCIDENCE = 0.5  # is taken off each further sign, as there are many that might have joined
MOST_ADDED = 2.0  # by one further sign, as no two are wholly independent
SHARE_OF_TOTAL, SHARE_OF_MEDIAN = 1e-4, 0.25  # the threshold is the larger of these
TRIVIAL = 0.1  # of the threshold
FEW_ROWS = 12


@dataclass(frozen=True)
class WeighedSign:
    """A sign with its family, its surprise, and log10 of its money over the threshold."""

    sign: Sign
    family: str
    surprise: float
    money: float

    @property
    def evidence(self) -> Evidence:
        return self.sign.evidence

    @property
    def weight(self) -> float:
        return min(self.surprise, SURE) + self.money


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
        return one_matter and part.weight <= first.weight


def rank_leads(checks: Iterable[CheckResult], scope: Scope) -> tuple[Lead, ...]:
    materiality = scope.settings.materiality
    judged = [_judged(cluster, materiality) for cluster in _merged(list(_weighed(checks, scope)))]
    judged.sort(key=lambda each: each[0])
    return tuple(Lead(number, *fields) for number, (_, fields) in enumerate(judged, 1))


def stakes(leads: Iterable[Lead]) -> tuple[Stake, ...]:
    """The money in the high and medium leads, by kind, the largest first."""
    amounts: dict[tuple[str, str], list[float]] = {}
    for lead in leads:
        if lead.priority != "low":
            amounts.setdefault((lead.kind, lead.currency), []).append(lead.at_stake)
    found = (Stake(*key, len(each), round(math.fsum(each), 3)) for key, each in amounts.items())
    return tuple(sorted(found, key=lambda stake: -stake.at_stake))


def _weighed(checks: Iterable[CheckResult], scope: Scope) -> Iterator[WeighedSign]:
    thresholds = {
        currency: scope.settings.materiality
        or max(SHARE_OF_TOTAL * sizes.total, SHARE_OF_MEDIAN * sizes.quantile(0.5)) / UNITS
        for currency, sizes in scope.sizes.items()
    }
    for check in checks:
        for evidence in check.patterns:
            surprise = evidence.strength - math.log10(evidence.among or max(scope.counts.rows, 1))
            # Where no money can be named, as for a gap, the evidence alone decides.
            share = abs(evidence.amount) / thresholds.get(evidence.currency, 1.0) or TRIVIAL
            sign = Sign(check.name, check.title, evidence)
            yield WeighedSign(sign, check.family, surprise, math.log10(share))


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


def _judged(cluster: Cluster, materiality: float) -> tuple[tuple, tuple]:
    """The key by which the lead is ranked, and its fields."""
    main, *others = sorted(cluster.signs, key=lambda one: -one.weight)
    records = tuple(dict.fromkeys(at for one in (main, *others) for at in one.evidence.records))
    adding: dict[str, tuple[float, WeighedSign]] = {}
    for one, rows in (*((one, one.evidence.rows) for one in others), *cluster.support):
        added = min(one.evidence.strength - COINCIDENCE, MOST_ADDED) * rows / len(records)
        if one.family != main.family and added > adding.get(one.family, (0,))[0]:
            adding[one.family] = added, one
    surprise = main.surprise + sum(added for added, _ in adding.values())
    at_stake = round(abs(main.evidence.amount), 3)
    rank = 2 if at_stake < materiality else _priority(surprise, main.money)
    independent = [one for _, one in sorted(adding.values(), key=lambda pair: -pair[0])]
    everything = (main, *independent, *others, *(one for one, _ in cluster.support))
    signs = tuple({id(one): one.sign for one in everything}.values())
    reason = " ".join(one.evidence.reason for one in (main, *independent[:1]))
    key = (rank, -round(min(surprise, SURE) + main.money, 6), reason)
    return key, (PRIORITIES[rank], records, at_stake, main.evidence.currency, reason, signs)


def _priority(surprise: float, money: float) -> int:
    if surprise >= HIGH and money >= 0:
        return 0
    return 1 if surprise >= MEDIUM and money >= math.log10(TRIVIAL) else 2
