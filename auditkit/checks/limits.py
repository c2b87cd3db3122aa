"""The approval limit, and the ways round it: splitting a purchase, and pricing it just under."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from auditkit.checks.entries import UNITS, Entries, to_units
from auditkit.checks.protocol import Check, Outcome, Skipped, quiet_note, summarise
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import PARTY, Scope, day_quantiles
from auditkit.checks.strength import customs, from_chance, tempered
from auditkit.checks.wording import when
from auditkit.errors import find_name
from auditkit.keys import BLANK, NO_DAY, Runs, joint_ids, sizes, sort_order
from auditkit.phrases import count, money, series
from auditkit.records.evidence import Evidence


@dataclass(frozen=True)
class Limit:
    """The amount from which a purchase needs approval."""

    amount: float
    currency: str  # the one named, or else the ledger's commonest
    most: int  # the largest amount, in units, that needs no approval

    def printed(self, scope: Scope, *names: str) -> dict[str, str]:
        """The limit and those other parameters, for the workpaper."""
        shown = {"approval_limit": money(self.amount, self.currency)}
        return shown | scope.parameters.printed("limit_needs_approval", *names)


def approval_limit(scope: Scope) -> Limit:
    amount, rows = scope.settings.approval_limit, scope.counts.by_currency
    if amount is None:
        raise Skipped("No approval limit was given. Pass --approval-limit with the amount.")
    wanted, currency = scope.parameters.limit_currency, str(rows.idxmax())
    if wanted is not None and scope.columns.currency is not None:
        currency = find_name(wanted, rows.index, "currency")
    return Limit(amount, currency, int(to_units(amount)) - scope.parameters.limit_needs_approval)


LARGE_PART = 0.25  # of the limit
SHORTEST_PERIOD = 90  # days; a party's pace is not judged over less
SLOW_PACE = 0.25  # purchases a day; from a slower party, parts on one day are always listed
LIKE_SIZE = 0.75  # the pace counts purchases of at least this share of a set's smallest part
CHANCE = 0.1  # other sets are listed if the party's pace would give it fewer such sets than this
RECURRING = 4  # the same total this often is a standing order
TOGETHER = 0.15  # the share of bills that come with another, for a party with no history
NEAREST = 0.1
FEW_PARTS = 5  # more than this, at under half the limit each, are a batch of ordinary bills


def splits(scope: Scope) -> Outcome:
    limit, by_day = approval_limit(scope), scope.counts.by_day
    period = np.ptp(day_quantiles(by_day, [0.01, 0.99])) if len(by_day) else 0
    by, buyer = scope.parameters.split_by, scope.columns.buyer
    shared = [find_name(by, scope.names, "column")] if by else dict.fromkeys([buyer, None])
    sets: dict[frozenset[int], Evidence] = {}
    for column in shared:
        parts = scope.map(_splits, limit, scope.shared(reversed_records), period, column, by=PARTY)
        sets = {frozenset(one.records): one for found, _, _ in parts for one in found} | sets
    found = tempered(list(sets.values()), sum(purchases for _, _, purchases in parts))
    summary = summarise(found, "possible split purchase") + quiet_note(
        sum(routine for _, routine, _ in parts),
        "set",
        "from parties that bill often, in batches or by standing order",
    )
    parameters = limit.printed(scope, "split_days", "split_part")
    return Outcome(summary, parameters | {"split_by": by or buyer or "the party alone"}, found)


def _splits(
    entries: Entries, limit: Limit, reversals: np.ndarray, period: float, column: str | None
) -> tuple[list[Evidence], int, int]:
    """The evidence, the sets passed over as routine, and the purchases that could be large parts.

    The parts of a set agree in their party and in that `column`.
    """
    usable = standing(entries, reversals) & (entries.party != BLANK) & (entries.day != NO_DAY)
    party = joint_ids(entries.party, entries.ids(column))
    # The lines of one document on one day are one purchase.
    document = np.where(entries.document == BLANK, -1 - np.arange(len(party)), entries.document)
    at = np.flatnonzero(usable & entries.in_currency(limit.currency))
    at = at[sort_order(party[at], entries.day[at], document[at])]
    purchases = Runs(party[at], entries.day[at], document[at])
    units = purchases.total(entries.units[at].astype(float))
    parts = (units <= limit.most) & (units >= entries.parameters.split_part * limit.most)
    first = at[purchases.starts[parts]]
    own = party[first], entries.day[first], units[parts], limit.most
    in_set = np.full(len(units), -1)
    in_set[parts] = _join(*own, entries.parameters.split_days)
    set_of = np.full(len(party), -1)
    set_of[at] = in_set[purchases.group]
    unusual, strength = _weigh(*own, in_set[parts], period)

    def describe(members: np.ndarray) -> str:
        each = np.bincount(
            joint_ids(entries.day[members], document[members]), entries.units[members]
        )
        what = f"{len(each):,} purchases"
        if len(each) <= FEW_PARTS:
            what = series(money(part / UNITS) for part in each)
        if column and column == entries.columns.buyer:
            what += f" with {entries.name(column, members[0])}"
        sentence = (
            f"{what}{when(entries.day[members])} each need no approval at a limit of "
            f"{money(limit.amount)}, but total {entries.money(each.sum(), members[0])}."
        )
        return entries.lead_in(members[0], sentence)

    at = np.flatnonzero(set_of >= 0)
    routine = len(np.unique(set_of[at[~unusual[set_of[at]] & entries.tested[at]]]))
    at = entries.in_date_order(at[unusual[set_of[at]]])
    # A party that often has approval for larger bills has little reason to split one.
    over = np.bincount(entries.party + 1, entries.units > limit.most)[entries.party[at] + 1]
    strength = np.maximum(strength[set_of[at]] - np.log10(1 + over), 0)
    found = entries.evidence(at, set_of[at], entries.units[at], describe, strength)
    return found, routine, int((units[parts] >= LARGE_PART * limit.most).sum())


def _join(
    party: np.ndarray, day: np.ndarray, units: np.ndarray, most: int, days: int
) -> np.ndarray:
    """For each part, in order of party and day, the number of its set, or -1.

    A set is a run of parts that passes the limit within `days` of its first. Large parts join
    first, so that a small bill does not dilute them, and then those of one day.
    """
    numbers, found, moment = np.full(len(party), -1), 0, party * 2**33 + day
    for least, window in ((LARGE_PART * most, days), (0, 0), (0, days)):
        free = np.flatnonzero((numbers < 0) & (units >= least))
        end = moment[free].searchsorted(moment[free] + window, side="right")
        running = np.append(0, np.cumsum(units[free]))
        taken = 0
        for start in np.flatnonzero(running[end] - running[:-1] > most).tolist():
            if start >= taken:
                taken = end[start]
                numbers[free[start:taken]] = found
                found += 1
    return numbers


def _weigh(
    party: np.ndarray,
    day: np.ndarray,
    units: np.ndarray,
    most: int,
    in_set: np.ndarray,
    period: float,
) -> tuple[np.ndarray, np.ndarray]:
    """By set: whether its party's usual pace of billing leaves it unexplained, and its strength.

    It is rare for further parts to follow so soon, and for all of them to be so near the limit.
    """
    at = sort_order(in_set)[(in_set < 0).sum() :]
    sets = Runs(in_set[at])
    owner, size, total = party[at[sets.starts]], sets.lengths, sets.total(units[at])
    days, least = day[at[sets.ends]] - day[at[sets.starts]] + 1, sets.lowest(units[at]) / most
    places = np.sort(2 * party + units / most)
    alike = places.searchsorted(2 * owner + 1.5) - places.searchsorted(
        2 * owner + LIKE_SIZE * least
    )
    others, all_others = alike - size, np.bincount(party)[owner] - size
    pace = others / max(period, SHORTEST_PERIOD)
    by_chance = others * special.pdtrc(size - 2, days * pace)
    unusual = ((days == 1) & (pace < SLOW_PACE)) | (by_chance < CHANCE)
    batch = (size > FEW_PARTS) & ((total < size * most / 2) | (pace >= SLOW_PACE))
    in_other_sets = np.bincount(owner, size - 1)[owner] - (size - 1)
    follows = np.maximum(-np.expm1(-days * pace), (in_other_sets + 2 * TOGETHER) / (all_others + 2))
    # The chance of a part so near: as for the party's others, or even on a log scale.
    near = (np.log(least.clip(1 / most)) / np.log(LARGE_PART)).clip(NEAREST, 1)
    near = np.maximum(near, others / (all_others + FEW_PARTS) * (others >= FEW_PARTS))
    # Once two bills have come with the first, more are just a batch.
    strength = from_chance(follows ** np.minimum(size - 1, 2) * near ** np.minimum(size, FEW_PARTS))
    return unusual & ~batch & (sizes(joint_ids(owner, total)) < RECURRING), strength


BUNCHED = 0.01  # the chance of so many more under the limit than over it
COULD_BE_UNDER = 2  # amounts within this factor of the limit could as well have been in the band


def under_limit(scope: Scope) -> Outcome:
    limit, band = approval_limit(scope), scope.parameters.limit_band
    parts, overs, comparable = zip(*scope.map(_under_limit, limit, by=PARTY), strict=True)
    found = customs([each for part in parts for each in part], sum(comparable))
    under, over = sum(each.rows for each in found), sum(overs)
    bunched = under > 0 and special.bdtrc(under - 1, under + over, 0.5 + band / 2) < BUNCHED
    summary = (
        f"{count(under, 'tested row')} at most {band * 100:g}% under the limit of "
        f"{money(limit.amount, limit.currency)}, and {over:,} as near above it. That is "
        f"{'more' if bunched else 'no more'} under the limit than chance explains."
    )
    return Outcome(summary, limit.printed(scope, "limit_band"), found)


def _under_limit(entries: Entries, limit: Limit) -> tuple[list[Evidence], int, int]:
    """The evidence, the tested rows as near above the limit, and the rows of like size."""
    band = entries.parameters.limit_band
    units = entries.units * entries.in_currency(limit.currency)
    near = np.abs(units - to_units(limit.amount)) <= to_units(band * limit.amount)
    near &= entries.tested & (units != 0)
    what = f"at most {band * 100:g}% under the limit of {money(limit.amount)}"
    found = entries.evidence_by_party(np.flatnonzero(near & (units <= limit.most)), what)
    alike = (units >= limit.most / COULD_BE_UNDER) & (units <= limit.most * COULD_BE_UNDER)
    return found, int((near & (units > limit.most)).sum()), int(alike.sum())


CHECKS = (
    Check("splits", "Split purchases", splits, needs=("party", "date"), family="limit"),
    Check("under-limit", "Just under the limit", under_limit, family="limit"),
)
