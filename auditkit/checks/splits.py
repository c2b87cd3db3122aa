"""Purchases from one party that each need no approval, but together would."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.limit import Limit, approval_limit, printed
from auditkit.checks.protocol import Check, Outcome, quiet_note, summarise
from auditkit.checks.reversals import reversed_records, standing
from auditkit.checks.scope import PARTY, Scope, day_quantiles
from auditkit.checks.strength import from_chance, tempered
from auditkit.checks.wording import when
from auditkit.errors import find_name
from auditkit.keys import BLANK, NO_DAY, joint_ids, sizes
from auditkit.phrases import money, series
from auditkit.records.evidence import Evidence

LARGE_PART = 0.25  # of the limit
SHORTEST_PERIOD = 90  # days; a party's pace is not judged over less
SLOW_PACE = 0.25  # purchases a day; from a slower party, parts on one day are always listed
LIKE_SIZE = 0.75  # the pace counts purchases of at least this share of a set's smallest part
CHANCE = 0.1  # other sets are listed if the party's pace would give it fewer such sets than this
RECURRING = 4  # the same total this often is a standing order
TOGETHER = 0.15  # the share of bills that come with another, for a party with no history
NEAREST = 0.1
FEW_PARTS = 5  # more than this, at under half the limit each, are a batch of ordinary bills


def run(scope: Scope) -> Outcome:
    limit, by_day = approval_limit(scope), scope.counts.by_day
    period = np.ptp(day_quantiles(by_day, [0.01, 0.99])) if len(by_day) else 0
    by = scope.parameters.split_by
    also = [[find_name(by, scope.names, "column")]] if by else [[]]
    if not by and scope.columns.buyer:
        also.insert(0, [scope.columns.buyer])
    reversals = scope.shared(reversed_records)
    sets: dict[frozenset[int], Evidence] = {}
    for names in also:
        parts = scope.map(_scan, limit, reversals, period, names, by=PARTY)
        sets = {frozenset(one.records): one for found, _, _ in parts for one in found} | sets
    found = tempered(list(sets.values()), sum(purchases for _, _, purchases in parts))
    summary = summarise(found, "possible split purchase") + quiet_note(
        sum(routine for _, routine, _ in parts),
        "set",
        "from parties that bill often, in batches or by standing order",
    )
    parameters = printed(scope, limit, "split_days", "split_part")
    parameters["split_by"] = by or scope.columns.buyer or "the party alone"
    return Outcome(summary, parameters, found)


def _scan(
    entries: Entries, limit: Limit, reversals: np.ndarray, period: float, names: list[str]
) -> tuple[list[Evidence], int, int]:
    """The evidence, the sets passed over as routine, and the purchases that could be large parts.

    The parts of a set agree in the columns `names`.
    """
    usable = standing(entries, reversals) & (entries.party != BLANK) & (entries.day != NO_DAY)
    at = np.flatnonzero(usable & (entries.currencies == limit.currency)[entries.currency])
    at, purchase, parts = _parts(entries, at, limit.most, names)
    parts["set"] = _join(parts, limit.most, entries.parameters.split_days)
    sets = _sum_up(parts)
    group = pd.Series(parts["set"].reindex(purchase).to_numpy(), index=at)
    at = entries.in_date_order(at[group >= 0])
    group = group.loc[at].to_numpy()
    listed, strength = (each[group] for each in _weigh(sets, parts, period, limit.most))
    # A party that often has approval for larger bills has little reason to split one.
    over = np.bincount(entries.party + 1, entries.units > limit.most)[entries.party[at] + 1]
    strength = np.maximum(strength - np.log10(1 + over), 0)
    describe = partial(_describe, entries, limit, names)
    large = int((parts["units"] >= LARGE_PART * limit.most).sum())
    found = entries.evidence(
        at[listed], group[listed], entries.units[at[listed]], describe, strength[listed]
    )
    return found, len(np.unique(group[~listed & entries.tested[at]])), large


def _parts(
    entries: Entries, at: np.ndarray, most: int, names: list[str]
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """The rows of purchases that could be parts, each row's purchase, and those purchases.

    Purchases come in order of party and day.
    """
    party = entries.agreeing(at, names, entries.party[at])
    purchase = joint_ids(party, _purchases(entries, at))
    total = np.bincount(purchase, weights=entries.units[at])[purchase]
    fits = (total <= most) & (total >= entries.parameters.split_part * most)
    at, purchase = at[fits], purchase[fits]
    parts = pd.DataFrame(
        {"party": party[fits], "day": entries.day[at], "units": total[fits]}, index=purchase
    )
    return at, purchase, parts[~parts.index.duplicated()].sort_values(["party", "day"])


def _purchases(entries: Entries, at: np.ndarray) -> np.ndarray:
    """The lines of one document on one day are one purchase."""
    document = entries.document[at]
    return joint_ids(entries.day[at], np.where(document == BLANK, -1 - at, document))


def _join(parts: pd.DataFrame, most: int, days: int) -> np.ndarray:
    """For each part, the number of its set, or -1.

    A set is a run of parts that passes the limit within `days` of its first. Large parts join
    first, so that a small bill does not dilute them, and then those of one day.
    """
    numbers, found = np.full(len(parts), -1), 0
    moment = parts["party"].to_numpy() * 2**33 + parts["day"].to_numpy()
    units = parts["units"].to_numpy()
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


def _sum_up(parts: pd.DataFrame) -> pd.DataFrame:
    sets = parts[parts["set"] >= 0].groupby("set")
    return pd.DataFrame(
        {
            "party": sets["party"].first(),
            "parts": sets.size(),
            "units": sets["units"].sum(),
            "least": sets["units"].min(),
            "days": sets["day"].max() - sets["day"].min() + 1,
        }
    )


def _weigh(
    sets: pd.DataFrame, parts: pd.DataFrame, period: float, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The sets that their party's usual pace of billing does not explain, and their strengths.

    It is rare for further parts to follow so soon, and for all of them to be so near the limit.
    """
    if sets.empty:
        return np.zeros(0, dtype=bool), np.zeros(0)
    party, size, days = (sets[name].to_numpy() for name in ("party", "parts", "days"))
    others = _as_large(parts, party, LIKE_SIZE * sets["least"].to_numpy() / most, most) - size
    pace = others / max(period, SHORTEST_PERIOD)
    by_chance = others * special.pdtrc(size - 2, days * pace)
    unusual = ((days == 1) & (pace < SLOW_PACE)) | (by_chance < CHANCE)
    units = sets["units"].to_numpy()
    batch = (size > FEW_PARTS) & ((units < size * most / 2) | (pace >= SLOW_PACE))
    in_other_sets = np.bincount(party, size - 1)[party] - (size - 1)
    all_others = np.bincount(parts["party"])[party] - size
    follows = np.maximum(-np.expm1(-days * pace), (in_other_sets + 2 * TOGETHER) / (all_others + 2))
    # The chance of a part so near: as for the party's others, or even on a log scale.
    near = (np.log(sets["least"].to_numpy().clip(1) / most) / np.log(LARGE_PART)).clip(NEAREST, 1)
    near = np.maximum(near, others / (all_others + FEW_PARTS) * (others >= FEW_PARTS))
    # Once two bills have come with the first, more are just a batch.
    strength = from_chance(follows ** np.minimum(size - 1, 2) * near ** np.minimum(size, FEW_PARTS))
    return unusual & ~batch & (sizes(joint_ids(party, units)) < RECURRING), strength


def _as_large(parts: pd.DataFrame, party: np.ndarray, share: np.ndarray, most: int) -> np.ndarray:
    """How many parts each of those parties has of at least that share of the limit."""
    places = np.sort(2 * parts["party"].to_numpy() + parts["units"].to_numpy() / most)
    return places.searchsorted(2 * party + 1.5) - places.searchsorted(2 * party + share)


def _describe(entries: Entries, limit: Limit, names: list[str], members: np.ndarray) -> str:
    first = members[0]
    units = np.bincount(_purchases(entries, members), weights=entries.units[members])
    what = f"{len(units):,} purchases"
    if len(units) <= FEW_PARTS:
        what = series(money(part / UNITS) for part in units)
    if entries.columns.buyer in names:
        what += f" with {entries.name(entries.columns.buyer, first)}"
    sentence = (
        f"{what}{when(entries.day[members])} each need no approval at a limit of "
        f"{money(limit.amount)}, but total {entries.money(units.sum(), first)}."
    )
    return entries.lead_in(first, sentence)


CHECK = Check("splits", "Split purchases", run, needs=("party", "date"), family="limit")
