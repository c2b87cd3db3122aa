"""Movements that later rows share: a party's own, the whole market's, and the small remainder.

Peer scores take these movements out of single rows, so each must come back as evidence here. All
levels are logs of ratios. `shifts` reports them, with the bursts of flags that they leave.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks.entries import Entries
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import from_chance, tempered
from auditkit.checks.wording import date_of, named, when
from auditkit.keys import (
    BLANK,
    NO_DAY,
    Runs,
    code_ids,
    code_key,
    joint_ids,
    run_starts,
    sizes,
    sort_order,
)
from auditkit.model.robust import MAD_TO_SIGMA
from auditkit.model.tuning import LEAST_MOVE
from auditkit.phrases import count, money, quoted, series
from auditkit.records.evidence import RARER_RISK, Evidence

FEWEST_ROWS = 3
STEP_ROWS = 6  # on each side of a start, to show whether the party's own prices stepped there
ORDINARY_RISE = 0.08
LARGEST_PULL = 0.5  # of one row on the search for a movement's start
SPREAD_ROWS = 8  # the weight of the rows' usual spread beside a movement's own scatter
MOST_WEAK = 0.5  # of a movement's rows may be too weakly tested to say what they should have been
LEAST_SCATTER = 0.01
ALIKE = 4  # times a movement's scatter; a row that is further from it stays on its own
LEAST_BETWEEN = 0.015  # honest parties are taken to move apart by at least this
QUANTILES = (0.5, 0.75, 0.9)  # real parties have heavy tails, which the median alone would miss
FEWEST_BEYOND = 8  # a quantile is used only with so many parties beyond it
FREEDOM = 10  # of the t distribution that their movements follow
CHANCE_MOVES = 0.2  # a party's movement is listed if chance gives fewer such in a ledger
MARKET_STRENGTH = 1.2  # a market's rise is certain, but seldom anyone's fault
MOST_NAMED = 3


def figures(
    entries: Entries, at: np.ndarray, results: Iterable[str], **more: np.ndarray
) -> np.ndarray:
    """A structured array of the rows `at`, with what `shift` needs, those `results` and `more`."""
    fields = {name: entries.rows[name][at] for name in ("difference", *results)} | more
    fields |= {"record": entries.records[at], "day": entries.day[at], "weak": entries.weak[at]}
    fields["currency"] = entries.currencies.astype(object)[entries.currency[at]]
    types = [(name, values.dtype) for name, values in fields.items()]
    return np.asarray(np.rec.fromarrays(list(fields.values()), types))


def shift(reason: str, label: str, rows: np.ndarray, strength: float) -> Evidence:
    """The evidence of rows with one cause, the worst first."""
    if label and (first := rows["day"].min()) != NO_DAY:
        label += f" from {date_of(first)}"
    currency = Counter(sorted(rows["currency"])).most_common()[0][0]
    amount = round(math.fsum(rows["difference"][rows["currency"] == currency]), 3)
    worst = rows["record"][np.lexsort((rows["record"], -np.abs(rows["difference"])))].tolist()
    return Evidence(reason, tuple(worst), amount, currency, float(strength), label, True, 1)


def spread_between(level: np.ndarray, chance: np.ndarray, least: float) -> float:
    """The spread between honest parties: the least that leaves no quantile wider than chance."""
    needed = [least**2]
    for share in QUANTILES:
        if len(level) and (share == QUANTILES[0] or (1 - share) * len(level) >= FEWEST_BEYOND):
            usual = special.ndtri((1 + share) / 2)
            needed.append(float(np.quantile((level / usual) ** 2 - chance, share)))
    return float(np.sqrt(max(needed)))


def market_movements(scope: Scope, taken: list[int]) -> list[Evidence]:
    """The rise and the fall of each currency's whole market, without the records `taken`."""
    rows, found = np.concatenate(scope.map(_market_rows)), []
    rows = rows[~np.isin(rows["record"], taken)]
    rows = rows[np.argsort(rows["time"])]
    for at in groups(rows["currency"], rows["way"]):
        own, way = rows[at], rows["way"][at[0]]
        moved = own["market"] != 0
        if own["weak"].mean() > MOST_WEAK or moved.sum() < FEWEST_ROWS:
            continue
        level = np.median(own["market"][moved])
        # A flag just outside the market's periods belongs to the movement too.
        gaps = np.abs(own["residual"] - np.where(moved, own["market"], level))
        scatter = max(MAD_TO_SIGMA * np.median(gaps[moved]), LEAST_SCATTER)
        own = own[(gaps <= ALIKE * scatter) & ~own["apart"]]
        if len(own) < FEWEST_ROWS or abs(level) < LEAST_MOVE:
            continue
        # It starts where the rows before it lag most behind half its level.
        starts, lead = run_starts(own["time"]), way * (own["residual"] - level / 2)
        start = starts[np.argmin((lead.cumsum() - lead)[starts].round(9))]
        own = own[(np.arange(len(own)) >= start) | own["shared"]]
        if len(own) >= FEWEST_ROWS and way * (level := np.median(own["residual"])) >= LEAST_MOVE:
            subject, strength = scope.columns.target, MARKET_STRENGTH * (level > ORDINARY_RISE)
            reason = (
                f"{subject} has moved across the ledger: {_moved(own, level)} their expectation. "
                f"The differences total {_total(own)}."
            )
            found.append(_by_risk(shift(reason, _label(subject, level), own, strength)))
    return found


def _market_rows(entries: Entries) -> np.ndarray:
    market, residual = entries.rows["market"], entries.rows["residual"]
    at = np.flatnonzero(~np.isnan(market) & ((market != 0) | entries.rows["shared"]))
    way = np.sign(np.where(market[at] == 0, residual[at], market[at]))
    return figures(entries, at, ("residual", "market", "time", "shared", "apart"), way=way)


def lesser_movements(scope: Scope, flags: np.ndarray, codes: pd.DataFrame) -> list[Evidence]:
    """By item, the flags that are outside their range together with their peers."""
    items = codes[scope.item].fillna("") if scope.item in codes else pd.Series("", codes.index)
    names, found = items.to_numpy(), []
    for at in groups(code_ids(items)[0], flags["currency"], flags["direction"]):
        own, side = flags[at], "above" if flags["direction"][at[0]] > 0 else "below"
        subject = named(scope.item, min(names[at])) if scope.item else scope.columns.target
        reason = (
            f"{subject}: {count(len(own), 'row')}{when(own['day'])}, {side} the range as "
            f"comparable tested rows are, by {_total(own)} in all."
        )
        strength = from_chance(np.median(np.where(own["weak"], 1, own["p_value"])))
        found.append(replace(shift(reason, "", own, strength), cause=side))
    # Where many items move, that one does says little.
    among = scope.counts.rows * len(found) * RARER_RISK
    return [_by_risk(replace(one, among=among)) for one in tempered(found, scope.counts.rows)]


def party_movements(scope: Scope) -> list[Evidence]:
    """Parties whose prices part from the other parties', for some items or for all."""
    item = None if scope.item == scope.columns.party else scope.item
    found_runs = scope.map(_party_runs, item, by=PARTY) if scope.columns.party else []
    parts = list(filter(None, found_runs))
    if not parts:
        return []
    runs, rows = pd.concat(runs for runs, _ in parts), np.concatenate([rows for _, rows in parts])
    runs = runs.assign(strength=_strengths(runs))
    listed = runs[runs["notable"] & (len(runs) * 10.0 ** -runs["strength"] < CHANCE_MOVES)]
    found, by_run = [], {rows["run"][at[0]]: at for at in groups(rows["run"])}
    for _, own in listed.groupby(["party", "currency", listed["level"] > 0]):
        of_all, by_item = own[own["all items"]], own[~own["all items"]]
        own = by_item if by_item["gain"].sum() >= of_all["gain"].sum() else of_all
        at = np.concatenate([by_run[run] for run in own.index])
        found.append(_party_evidence(scope, own, rows[at]))
    return [_by_risk(one) for one in tempered(found, len(runs))]


def _party_runs(entries: Entries, item: str | None) -> tuple[pd.DataFrame, np.ndarray] | None:
    """The likeliest movement of each party in all items and in each; and the notable ones' rows."""
    results, party = entries.rows, entries.table[entries.columns.party]
    at = np.flatnonzero(~np.isnan(results["market"]) & (entries.party != BLANK))
    run = joint_ids(entries.party[at], entries.currency[at])
    # The runs of all items have even numbers, and those of one item odd ones.
    run = np.append(2 * run, 2 * joint_ids(run, entries.ids(item)[at]) + 1) if item else 2 * run
    long = sizes(run) >= FEWEST_ROWS
    if not long.any():
        return None
    base = np.where(np.isnan(results["others"]), results["market"], results["others"])
    at, run, contrast = np.resize(at, len(run))[long], run[long], results["residual"] - base
    order = sort_order(run, results["time"][at], contrast[at])
    at, run, runs = at[order], run[order], Runs(run[order])
    contrast, own = contrast[at], (results["residual"] - results["market"])[at]
    since = runs.place - _start(runs, results["time"][at], contrast)[runs.group]
    moved, near = since >= 0, np.abs(since + 0.5) < STEP_ROWS
    step = runs.median(own, near & moved) - runs.median(own, near & ~moved)

    # The movement leaves out the rows that are far from its level and from their peers too.
    gaps = np.abs(contrast - runs.median(contrast, moved)[runs.group])
    trust = SPREAD_ROWS / (SPREAD_ROWS + runs.total(moved))
    variance = trust * runs.median(results["peer_spread"][at], moved) ** 2
    variance += (1 - trust) * (MAD_TO_SIGMA * runs.median(gaps, moved)) ** 2
    alike = moved & (gaps <= ALIKE * np.sqrt(variance).clip(LEAST_SCATTER)[runs.group])
    moved &= alike | ~results["apart"][at]
    size = runs.total(moved).clip(1)
    level, own = runs.median(contrast, moved), runs.median(own, moved)

    # When one party moves, the others only seem to move the opposite way.
    chance, way, first = np.pi / 2 * variance / size, np.sign(level), at[runs.starts]
    notable = np.fmax(way * own, way * step) >= np.abs(level) / 2
    notable &= np.abs(level) >= np.maximum(LEAST_MOVE, 3 * np.sqrt(chance))
    notable &= runs.total(entries.weak[at] & moved) <= MOST_WEAK * size
    notable &= runs.total(alike) >= FEWEST_ROWS
    number = 2 * entries.records[first] + run[runs.starts] % 2  # no other partition's is the same
    found = {
        "level": level,
        "own": own,
        "chance": chance,
        "notable": notable,
        "compared": runs.total((results["followed"][at] == 1) & moved) >= size / 2,
        "gain": runs.total(contrast.clip(-LARGEST_PULL, LARGEST_PULL) * moved) ** 2 / size,
        "party": code_key(party.iloc[first]).array,
        "currency": entries.currencies[entries.currency[first]],
        "all items": number % 2 == 0,
    }
    moved &= notable[runs.group]
    at = at[moved]
    members = figures(
        entries,
        at,
        (),
        difference=results["expected"][at] * (np.exp(results["residual"][at]) - np.exp(base[at])),
        level=contrast[moved],
        run=number[runs.group[moved]],
        party=party.iloc[at].to_numpy(object),
        item=(entries.table[item] if item else party).iloc[at].to_numpy(object, na_value=""),
    )
    return pd.DataFrame(found, number)[size >= FEWEST_ROWS], members


def _start(runs: Runs, time: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """The place in each run at which it most likely moved. Its rows are in order of time."""
    rest = runs.lengths[runs.group] - runs.place
    may_start = (time != runs.previous(time)) & (rest >= FEWEST_ROWS)

    def to_end(values: np.ndarray) -> np.ndarray:
        return pd.Series(values[::-1]).groupby(runs.group[::-1]).cumsum().to_numpy()[::-1]

    def best(merit: np.ndarray) -> np.ndarray:
        return runs.best(np.where(may_start, merit, -np.inf)) - runs.starts

    # First where the rows' mean stands out most, then where a step of that size fits best.
    start = best(to_end(contrast.clip(-LARGEST_PULL, LARGEST_PULL)) ** 2 / rest)
    level = runs.median(contrast, runs.place >= start[runs.group])[runs.group]
    return best(to_end((contrast / np.where(level == 0, 1, level)).clip(-0.5, 1.5) - 0.5))


def _strengths(runs: pd.DataFrame) -> np.ndarray:
    """Against the ledger's other runs of the same kind, which show how honest parties move."""
    level, own, chance = runs[["level", "own", "chance"]].abs().to_numpy().T
    of_all, compared = runs["all items"].to_numpy(), runs["compared"].to_numpy()
    variance = chance.copy()
    for at in groups(of_all, compared):
        like, moves = at, level
        if not compared[at[0]]:  # with no other party to go by, a move may be the item's own
            like, moves = np.flatnonzero(of_all == of_all[at[0]]), own
        usual = like[moves[like] < moves[like].max()]  # the oddest must not hide itself
        variance[at] += spread_between(moves[usual], chance[usual], LEAST_BETWEEN) ** 2
    return from_chance(special.stdtr(FREEDOM, -level / np.sqrt(variance))).round(6)


def _party_evidence(scope: Scope, runs: pd.DataFrame, rows: np.ndarray) -> Evidence:
    """The money is what the party's rows have beyond the others' movement."""
    party, level = scope.columns.party, np.median(rows["level"])
    subject = named(party, min(rows["party"]))
    if not runs["all items"].any():
        items = sorted(quoted(min(rows["item"][at])) for at in groups(rows["run"]))
        more = [count(len(items) - MOST_NAMED, "other")] * (len(items) > MOST_NAMED)
        subject += f" with {scope.item} {series([*items[:MOST_NAMED], *more])}"
    others = f"other values of {party}" if runs["compared"].all() else "the other tested rows"
    reason = (
        f"{subject}: {_moved(rows, level)} their expectation, once any movement of {others} is "
        f"taken out. That comes to {_total(rows)}."
    )
    one = shift(reason, _label(subject, level), rows, runs["strength"].max())
    return replace(one, cause=runs["party"].iloc[0] if level > 0 else "")


def groups(*keys: np.ndarray) -> list[np.ndarray]:
    """The positions of each group of rows that agree in all the keys."""
    ids = joint_ids(*keys)
    order = sort_order(ids)
    return np.split(order, run_starts(ids[order]))[1:]


def _moved(rows: np.ndarray, level: float) -> str:
    return (
        f"{count(len(rows), 'row')}{when(rows['day'])} are typically "
        f"{abs(np.expm1(level)):.0%} {'above' if level > 0 else 'below'}"
    )


def _label(subject: str, level: float) -> str:
    return f"{subject} {'up' if level > 0 else 'down'} {abs(np.expm1(level)):.0%}"


def _total(rows: np.ndarray) -> str:
    return money(math.fsum(rows["difference"]), rows["currency"][0])


def _by_risk(one: Evidence) -> Evidence:
    """Prices fall in most ledgers."""
    return one if one.amount > 0 else replace(one, among=(one.among or 1) * RARER_RISK**3)
