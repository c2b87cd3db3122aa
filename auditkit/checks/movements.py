"""Movements that later rows share: a party's own, the whole market's, and the small remainder.

Peer scores take these movements out of single rows, so each must come back as evidence here. All
levels are logs of ratios. `shifts` reports them, with the bursts of flags that they leave.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks.entries import Entries
from auditkit.checks.party_effects import spread_between
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import from_chance, tempered
from auditkit.checks.wording import date_of, named, when
from auditkit.keys import BLANK, NO_DAY, code_key, joint_ids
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
ALIKE = 4  # times a movement's scatter; a row that is further from it stays a finding of its own
LEAST_BETWEEN = 0.015  # honest parties are taken to move apart by at least this
FREEDOM = 10  # of the t distribution that their movements follow
CHANCE_MOVES = 0.2  # a party's movement is listed if chance gives fewer such in a ledger
MARKET_STRENGTH = 1.2  # a market's rise is certain, but seldom anyone's fault
MOST_NAMED = 3


def party_movements(scope: Scope) -> list[Evidence]:
    """Parties whose prices part from the other parties', for some items or for all."""
    if scope.columns.party is None:
        return []
    parts = [part for part in scope.map(_party_runs, scope.item, by=PARTY) if part]
    if not parts:
        return []
    runs, rows = (pd.concat(frames) for frames in zip(*parts, strict=True))
    runs = runs.assign(strength=_strengths(runs))
    listed = runs[runs["notable"] & (len(runs) * 10.0 ** -runs["strength"] < CHANCE_MOVES)]
    found = []
    for _, own in listed.groupby(["party", "currency", listed["level"] > 0]):
        of_all, by_item = own[own["all items"]], own[~own["all items"]]
        own = by_item if by_item["gain"].sum() >= of_all["gain"].sum() else of_all
        members = rows[rows["run"].isin(own.index)]
        found.append(_party_evidence(scope, own, members))
    return [_by_risk(one) for one in tempered(found, len(runs))]


def market_movements(scope: Scope, taken: np.ndarray) -> list[Evidence]:
    """The rise and the fall of each currency's whole market, without the records `taken`."""
    rows = pd.concat(scope.map(_market_rows, taken)).sort_values(["time", "residual", "difference"])
    found = []
    for (_, way), own in rows.groupby(["currency", "way"]):
        if own["weak"].mean() > MOST_WEAK:
            continue
        moved = own[own["market"] != 0]
        if len(moved) < FEWEST_ROWS or abs(level := moved["market"].median()) < LEAST_MOVE:
            continue
        # A flag just outside the market's periods belongs to the movement too.
        gaps = own["residual"] - own["market"].mask(own["market"] == 0, level)
        own = own[(gaps.abs() <= ALIKE * _scatter(gaps[moved.index])) & ~own["far"]]
        lead = (way * (own["residual"] - level / 2)).groupby(own["time"]).sum()
        own = (
            own[(own["time"] >= (lead.cumsum() - lead).idxmin()) | own["outside"]]
            if len(own)
            else own
        )
        if len(own) < FEWEST_ROWS or way * (level := own["residual"].median()) < LEAST_MOVE:
            continue
        subject = scope.columns.target
        reason = (
            f"{subject} has moved across the ledger: {_moved(own, level)} their expectation. "
            f"The differences total {_total(own)}."
        )
        strength = MARKET_STRENGTH if level > ORDINARY_RISE else 0.0
        found.append(_by_risk(_evidence(subject, reason, own, level, strength)))
    return found


def lesser_movements(scope: Scope, taken: np.ndarray) -> list[Evidence]:
    """By item, the other rows that are outside their range together with their peers."""
    rows = pd.concat(scope.map(_shared_rows, scope.item, taken))
    groups = rows.groupby([code_key(rows["item"]), "currency", rows["difference"] > 0])
    found = []
    for (_, _, above), own in groups:
        subject = named(scope.item, own["item"].min()) if scope.item else scope.columns.target
        reason = (
            f"{subject}: {count(len(own), 'row')}{when(own['day'].to_numpy())}, "
            f"{'above' if above else 'below'} the range as comparable tested rows are, by "
            f"{_total(own)} in all."
        )
        strength = float(from_chance(own["p_value"].mask(own["weak"], 1).median()))
        one = _evidence(subject, reason, own, 0.0, strength)
        found.append(replace(one, label="", cause=f"above: {above}"))
    # Where many items move, that one does says little.
    among = scope.counts.rows * len(found) * RARER_RISK
    return [_by_risk(replace(one, among=among)) for one in tempered(found, scope.counts.rows)]


def _frame(entries: Entries, at: np.ndarray, item: str | None = None) -> pd.DataFrame:
    results = entries.results.iloc[at]
    return results[["difference", "expected", "residual", "market", "time", "p_value"]].assign(
        day=entries.day[at],
        weak=entries.weak[at],
        currency=entries.currencies[entries.currency[at]],
        item=entries.table[item].iloc[at].fillna("") if item else "",
    )


def _market_rows(entries: Entries, taken: np.ndarray) -> pd.DataFrame:
    results = entries.results
    market, outside = results["market"].to_numpy(), results["shared"].to_numpy()
    at = np.flatnonzero(~np.isnan(market) & ((market != 0) | outside) & ~results.index.isin(taken))
    return _frame(entries, at).assign(
        way=np.sign(np.where(market == 0, results["residual"], market))[at],
        outside=outside[at],
        far=results["apart"].to_numpy()[at],
    )


def _shared_rows(entries: Entries, item: str | None, taken: np.ndarray) -> pd.DataFrame:
    shared = entries.results["shared"].to_numpy() & ~entries.results.index.isin(taken)
    return _frame(entries, np.flatnonzero(shared), item)


def _party_runs(entries: Entries, item: str | None) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """The likeliest movement of each party in each item and in all; and the notable ones' rows."""
    results, party = entries.results, str(entries.columns.party)
    at = np.flatnonzero(results["market"].notna().to_numpy() & (entries.party != BLANK))
    if not len(at):
        return None
    results, item = results.iloc[at], None if item == party else item
    rows = _frame(entries, at, item).assign(
        name=entries.table[party].iloc[at],
        party=code_key(entries.table[party].iloc[at]),
        base=results["others"].fillna(results["market"]),
        compared=results["followed"] == 1,
        spread=results["peer_spread"],
        apart=results["apart"],
    )
    rows["contrast"] = rows["residual"] - rows["base"]
    rows["own"] = rows["residual"] - rows["market"]
    run = rows["party"] + "\0" + rows["currency"]
    kinds = [rows.assign(run=run, **{"all items": True})]
    if item:
        kinds.append(rows.assign(run=run + "\0" + code_key(rows["item"]), **{"all items": False}))
    rows = pd.concat(kinds).reset_index(names="record").sort_values(["run", "time", "contrast"])
    rows["id"] = joint_ids(rows["run"].to_numpy())
    # First where the rows' mean stands out most, then where a step of that size fits best.
    pull = rows["pull"] = rows["contrast"].clip(-LARGEST_PULL, LARGEST_PULL)
    level = _level(rows, _from_best(rows, _to_end(rows, pull) ** 2 / _to_end(rows, pull * 0 + 1)))
    pull = (rows["contrast"] / level.mask(level == 0, 1)).clip(-0.5, 1.5) - 0.5
    moved = _from_best(rows, _to_end(rows, pull))
    before = rows[~moved].groupby("run").tail(STEP_ROWS).groupby("run")["own"].median()
    rows = rows[moved]
    step = rows.groupby("run").head(STEP_ROWS).groupby("run")["own"].median() - before
    gaps = (rows["contrast"] - _level(rows, rows["id"] >= 0)).abs()
    scatter = MAD_TO_SIGMA * gaps.groupby(rows["id"]).transform("median")
    spread = rows.groupby("id")["spread"].transform("median")
    trust = SPREAD_ROWS / (SPREAD_ROWS + rows.groupby("id")["id"].transform("size"))
    rows = rows.assign(scatter=np.sqrt(trust * spread**2 + (1 - trust) * scatter**2))
    rows["alike"] = gaps <= ALIKE * rows["scatter"].clip(lower=LEAST_SCATTER)
    rows = rows[rows["alike"] | ~rows["apart"]]
    groups = rows.groupby("run")
    runs = groups[["party", "currency", "all items"]].first()
    runs = runs.join(groups[["contrast", "own", "scatter"]].median()).rename(
        columns={"contrast": "level"}
    )
    runs = runs.assign(rows=groups.size(), compared=groups["compared"].mean() >= 0.5)
    runs["chance"] = np.pi / 2 * runs["scatter"] ** 2 / runs["rows"]
    runs["gain"] = groups["pull"].sum() ** 2 / runs["rows"]
    # When one party moves, the others only seem to move the opposite way.
    way = np.sign(runs["level"])
    itself = np.fmax(way * runs["own"], way * step.reindex(runs.index)) >= runs["level"].abs() / 2
    large = runs["level"].abs() >= np.maximum(LEAST_MOVE, 3 * np.sqrt(runs["chance"]))
    sound = (groups["weak"].mean() <= MOST_WEAK) & (groups["alike"].sum() >= FEWEST_ROWS)
    runs = runs.assign(notable=itself & large & sound)[runs["rows"] >= FEWEST_ROWS]
    return runs, rows[rows["run"].isin(runs.index[runs["notable"]])].set_index("record")


def _to_end(rows: pd.DataFrame, values: pd.Series) -> pd.Series:
    """The sum of each row's value and the later ones of its run."""
    return values[::-1].groupby(rows["id"][::-1]).cumsum()[::-1]


def _from_best(rows: pd.DataFrame, merit: pd.Series) -> pd.Series:
    """The rows of each run from the time at which starting has most merit."""
    is_start = (rows["time"].diff() != 0) | (rows["id"].diff() != 0)
    enough = _to_end(rows, rows["id"] * 0 + 1) >= FEWEST_ROWS
    best = merit.where(is_start & enough, -np.inf).round(9).groupby(rows["id"]).idxmax()
    return rows["time"] >= rows["time"].loc[best].to_numpy()[rows["id"]]


def _level(rows: pd.DataFrame, chosen: pd.Series) -> pd.Series:
    return rows["contrast"].where(chosen).groupby(rows["id"]).transform("median")


def _strengths(runs: pd.DataFrame) -> pd.Series:
    """Against the ledger's other runs of the same kind, which show how honest parties move."""
    variance = runs["chance"].copy()
    for (of_all, compared), kind in runs.groupby(["all items", "compared"]):
        # With no other party to go by, a move may be the item's, as any run's may be.
        like = kind if compared else runs[runs["all items"] == of_all]
        level, chance = like["level" if compared else "own"].abs(), like["chance"]
        usual = level < level.max()  # the oddest must not hide itself
        figures = level[usual].to_numpy(), chance[usual].to_numpy()
        between = spread_between(*figures, LEAST_BETWEEN) if usual.any() else LEAST_BETWEEN
        variance[kind.index] += between**2
    return from_chance(special.stdtr(FREEDOM, -runs["level"].abs() / np.sqrt(variance))).round(6)


def _party_evidence(scope: Scope, runs: pd.DataFrame, rows: pd.DataFrame) -> Evidence:
    """The money is what the party's rows have beyond the others' movement."""
    party, subject = scope.columns.party, named(scope.columns.party, rows["name"].min())
    if not runs["all items"].any():
        items = [quoted(name) for name in sorted(rows.groupby("run")["item"].min())]
        more = [count(len(items) - MOST_NAMED, "other")] * (len(items) > MOST_NAMED)
        subject += f" with {scope.item} {series([*items[:MOST_NAMED], *more])}"
    level = rows["contrast"].median()
    excess = rows["expected"] * (np.exp(rows["residual"]) - np.exp(rows["base"]))
    rows = rows.assign(difference=excess)
    others = f"other values of {party}" if runs["compared"].all() else "the other tested rows"
    reason = (
        f"{subject}: {_moved(rows, level)} their expectation, once any movement of {others} is "
        f"taken out. That comes to {_total(rows)}."
    )
    one = _evidence(subject, reason, rows, level, runs["strength"].max())
    return replace(one, cause=runs["party"].iloc[0] if level > 0 else "")


def _scatter(values: pd.Series) -> float:
    return max(MAD_TO_SIGMA * values.abs().median(), LEAST_SCATTER)


def _moved(rows: pd.DataFrame, level: float) -> str:
    return (
        f"{count(len(rows), 'row')}{when(rows['day'].to_numpy())} are typically "
        f"{abs(np.expm1(level)):.0%} {'above' if level > 0 else 'below'}"
    )


def _total(rows: pd.DataFrame) -> str:
    return money(_amount(rows), rows["currency"].iloc[0])


def _amount(rows: pd.DataFrame) -> float:
    return round(float(np.sort(rows["difference"].to_numpy()).sum()), 3)


def _evidence(
    subject: str, reason: str, rows: pd.DataFrame, level: float, strength: float
) -> Evidence:
    label = f"{subject} {'up' if level > 0 else 'down'} {abs(np.expm1(level)):.0%}"
    if (first := rows["day"].min()) != NO_DAY:
        label += f" from {date_of(first)}"
    worst = rows["difference"].sort_index().abs().sort_values(ascending=False, kind="stable")
    records, currency = tuple(worst.index.tolist()), rows["currency"].iloc[0]
    return Evidence(reason, records, _amount(rows), currency, float(strength), label, True, 1)


def _by_risk(one: Evidence) -> Evidence:
    """Prices fall in most ledgers."""
    return one if one.amount > 0 else replace(one, among=(one.among or 1) * RARER_RISK**3)
