"""Parties whose rows, taken together, differ from what other parties' rows predict.

A party's level is the mean of its rows' residuals, each in units of its usual spread. It varies by
chance, less so with more rows, and because honest parties do not all charge alike. That second
variance is read from quantiles of the parties' levels, which a few odd parties cannot move.

Errors in both directions leave the level alone, so the count of distant rows is weighed as well.
So is the level of the tested rows alone, as honest normal rows would dilute a recent overcharge.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks.entries import Entries
from auditkit.checks.movements import party_movements, spread_between
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import from_chance, tempered
from auditkit.checks.wording import LARGEST_SHARE, named
from auditkit.keys import BLANK, code_hashes, code_key, joint_ids
from auditkit.phrases import count, money
from auditkit.records.evidence import Evidence
from auditkit.settings import THRESHOLDS

FALSE_ALARM = 0.05  # the chance that any party is flagged when none differs
INTERVAL = 0.95
CLOSE = 0.3  # a useful prediction is off by less than this share in half the rows
# A row counts for at most this many of its usual spreads, so a wild one cannot carry a party.
NEAR_LIMIT = 3.0
FAR_LIMIT = 30.0  # for a party whose rows are nearly all past the near limit
FEWEST_ROWS = 3  # with fewer, one wild row is the whole party
SOLID_ROWS = 10  # parties with so many rows show how honest parties differ
POOLED_ROWS = 20  # the weight of the pooled variance beside a party's own
LEAST_BETWEEN = 0.05  # honest parties are taken to differ by at least this many row spreads
LEAST_RATE_VARIANCE = 0.5  # and in their rates of distant rows, relative to the mean
QUANTILE_EFFICIENCY = 0.6  # the degrees of freedom that each party adds
# How the false alarms are shared out. A level above the expectation is the commonest risk.
ABOVE, BELOW, SCATTERED = 0.75, 0.15, 0.1
TESTED_ALONE = 0.3  # of ABOVE, where some rows are normal and others tested
BY_LEVEL, BY_SCATTER, BY_TESTED = range(3)
MONEY = ("recorded", "difference", "low", "high", "excess")


class Ranking(NamedTuple):
    """Each party in each currency, strongest evidence first, and the rows of the flagged ones."""

    parties: pd.DataFrame
    rows: pd.DataFrame


def run(scope: Scope) -> Outcome:
    party, (ranked, rows) = scope.columns.party, scope.shared(_ranking)
    compared = int((ranked["rows"] >= FEWEST_ROWS).sum())
    if compared < 2:
        raise Skipped(
            f"Fewer than two values of {party} have {FEWEST_ROWS} scored rows to compare."
        )
    flagged = ranked[ranked["flagged"]]
    summary = (
        f"{f'{len(flagged):,}' if len(flagged) else 'None'} of the {compared:,} values of {party} "
        f"with {FEWEST_ROWS} or more rows {'differ' if len(flagged) > 1 else 'differs'} from the "
        "others by more than chance and the usual differences between them explain."
    )
    parameters = {"false alarm rate": f"{FALSE_ALARM:.0%}", "interval": f"{INTERVAL:.0%}"}
    # A movement names the rows and dates, which a lead of all the party's rows would blur.
    moved = {one.cause for one in scope.shared(party_movements) if one.amount > 0}
    lines = (one for one in flagged.itertuples() if one.key not in moved or one.difference < 0)
    records, own = rows["record"].to_numpy(), rows.groupby(level=0).indices
    found = tempered([_evidence(one, records[own[one.Index]], party) for one in lines], compared)
    if ranked["close"].sum() < ranked["rows"].sum() / 2:
        # Parties that sell different things differ in size, which is no evidence.
        summary += " The other columns predict too little for that to make a lead."
        found = [replace(one, strength=0.0, supporting=True) for one in found]
    return Outcome(summary, parameters, found)


def dearer_records(scope: Scope) -> list[int]:
    """The rows of parties that are flagged for lying above the others."""
    if scope.columns.party is None:
        return []
    ranked, rows = scope.shared(_ranking)
    return rows["record"][ranked["distance"][rows.index].to_numpy() > 0].tolist()


def party_table(scope: Scope) -> pd.DataFrame:
    """A row for each party and currency, strongest evidence first."""
    shown = ["rows", *MONEY, "p_value", "flagged", "currency"]
    if scope.columns.party is None:
        return pd.DataFrame(columns=shown).astype({"flagged": bool})
    return scope.shared(_ranking).parties.set_index("party")[shown].rename_axis(scope.columns.party)


def _ranking(scope: Scope) -> Ranking:
    table = pd.concat(scope.map(_sums, by=PARTY))
    table = table.sort_values(["key", "currency"], ignore_index=True)
    sums = {name: table[name].to_numpy() for name in table.select_dtypes("number")}
    chances, distance = _weigh(sums)
    p_value, enough = chances.min(axis=0, initial=1), sums["rows"] >= FEWEST_ROWS
    flagged, ground = enough & (p_value * enough.sum() < FALSE_ALARM), chances.argmin(axis=0)
    rows = pd.DataFrame({"record": []}, index=pd.Index([], dtype="int64"))
    if flagged.any():
        rows = _beyond_others(scope, table.loc[flagged, ["key", "currency"]])
        scored = rows.dropna()
        for name, terms in _money_terms(scored["amount"], scored["expected"]).items():
            sums[name] = np.where(flagged, np.bincount(scored.index, terms, len(table)), sums[name])
        rows = rows[rows["tested"] | (ground[rows.index] != BY_TESTED)]
    size, difference = sums["rows"], sums["difference"]
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = np.maximum(sums["difference_squares"] - difference**2 / size, 0) / (size - 1)
        distinct, at = np.unique(size, return_inverse=True)
        margin = special.stdtrit(distinct - 1, (1 + INTERVAL) / 2)[at] * np.sqrt(size * variance)
    table = table.assign(
        difference=difference,
        low=difference - margin,
        high=difference + margin,
        excess=difference / np.where(sums["expected_size"] > 0, sums["expected_size"], np.nan),
        p_value=p_value,
        distance=distance,
        ground=ground,
        flagged=flagged,
    )
    return Ranking(table.iloc[np.lexsort((-np.abs(difference), -np.abs(distance), p_value))], rows)


def _money_terms(amount: np.ndarray, expected: np.ndarray) -> dict[str, np.ndarray]:
    gap = amount - expected
    return {"difference": gap, "difference_squares": gap**2, "expected_size": np.abs(expected)}


def _sums(entries: Entries) -> pd.DataFrame:
    """What the rows of each party add up to in each currency, against a fit blind to the party."""
    rows, names = entries.rows, entries.table[entries.columns.party]
    amount = entries.table[entries.columns.target].to_numpy(dtype=float)
    residual, expected = rows["blind_residual"] / rows["blind_spread"], rows["blind_expected"]
    at = np.flatnonzero(np.isfinite(amount - expected) & ~np.isnan(residual))
    amount, expected, residual, tested = amount[at], expected[at], residual[at], entries.tested[at]
    near, far = residual.clip(-NEAR_LIMIT, NEAR_LIMIT), residual.clip(-FAR_LIMIT, FAR_LIMIT)
    terms = _money_terms(amount, expected) | {
        "tested_rows": tested,
        "distant": np.abs(residual) > NEAR_LIMIT,
        "close": np.abs(amount - expected) <= CLOSE * np.abs(expected),
        "above": amount > expected,
        "below": amount < expected,
        "tested_above": (amount > expected) & tested,
        "recorded": amount,
    }
    for name, values in {"near": near, "far": far, "tested_near": near * tested}.items():
        terms |= {name: values, f"{name}_squares": values**2}
    account = joint_ids(entries.party, entries.currency)
    first = np.unique(account, return_index=True)[1]
    sums: dict[str, Any] = {
        name: np.bincount(account[at], each, len(first)) for name, each in terms.items()
    }
    sums["rows"] = np.bincount(account[at], minlength=len(first))
    spellings = pd.Series(names.array, entries.party).drop_duplicates().sort_values()
    spelt = spellings[~spellings.index.duplicated()].loc[entries.party[first]]
    sums |= {"party": spelt.array, "key": code_key(spelt).array}
    sums["currency"] = entries.currencies[entries.currency[first]]
    return pd.DataFrame(sums)[entries.party[first] != BLANK]


def _beyond_others(scope: Scope, flagged: pd.DataFrame) -> pd.DataFrame:
    """The rows of the flagged parties, by line, each expected at what other parties charge.

    The fit has seen these rows too, and is drawn towards them where they are much of an item.
    The other parties' rows of that item then lie to the opposite side, and show by how much.
    """
    parts = scope.map(_flagged_rows, flagged, scope.item)
    rows, others = (pd.concat(each) for each in zip(*parts, strict=True))
    others = others.groupby(level=0).sum()
    drawn = (others["sum"] / (others["count"] + 1)).reindex(rows["item"], fill_value=0)
    rows["expected"] *= np.exp(drawn.to_numpy())
    return rows.sort_values("record")


def _flagged_rows(
    entries: Entries, flagged: pd.DataFrame, item: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Those parties' rows and, for each item, the sum and count of the others' log residuals."""
    table, (party, keys) = entries.table, entries.codes(str(entries.columns.party))
    lines = np.full((len(keys) + 1, len(entries.currencies) + 1), -1)
    currency = pd.Index(entries.currencies).get_indexer(flagged["currency"])
    lines[keys.get_indexer(flagged["key"]), currency] = flagged.index
    line = np.where(party == BLANK, -1, lines[party, entries.currency])
    amount, expected = table[entries.columns.target].to_numpy(float), entries.rows["blind_expected"]
    items = pd.util.hash_array(entries.currencies)[entries.currency]
    items += code_hashes(table[item or entries.columns.party])  # with no item, no row is shared
    ratio = (amount / np.where(expected, expected, np.nan)).clip(1 - CLOSE, 1 / (1 - CLOSE))
    residuals = pd.Series(np.log(ratio), items)[line < 0]
    figures = {"record": entries.records, "amount": amount, "expected": expected, "item": items}
    rows = pd.DataFrame(figures | {"tested": entries.tested}, line, copy=False)[line >= 0]
    return rows, residuals.groupby(level=0).agg(["sum", "count"])


def _weigh(sums: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Grounds x parties, the chance of lying so far from the others; and each signed distance."""
    rows, chances, above = sums["rows"], np.ones((3, len(sums["rows"]))), ABOVE
    if (sums["tested_rows"] >= FEWEST_ROWS).sum() >= 2 and sums["tested_rows"].sum() < rows.sum():
        moments = np.array([sums["tested_near"], sums["tested_near_squares"]] * 2)
        signed, chance = _by_level(sums["tested_rows"], moments)
        chances[BY_TESTED] = np.where(signed > 0, chance / ABOVE / TESTED_ALONE, 1)
        above *= 1 - TESTED_ALONE
    if (at := rows >= FEWEST_ROWS).sum() < 2:
        return chances, np.zeros(len(rows))
    moments = np.array([sums[name] for name in ("near", "near_squares", "far", "far_squares")])
    distance, chance = _by_level(rows, moments)
    chances[BY_LEVEL] = chance / np.where(distance > 0, above, BELOW)
    chances[BY_SCATTER, at] = _by_count(rows[at], sums["distant"][at]) / SCATTERED
    return chances, distance


def _solid(rows: np.ndarray) -> np.ndarray:
    """The parties that show how honest ones differ."""
    return rows >= min(SOLID_ROWS, np.median(rows))


def _by_level(rows: np.ndarray, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each party's signed distance from the others in standard errors, and its one-sided chance.

    `moments` has the sums of its residuals and of their squares, within each of the two limits.
    """
    at, distance, chance = rows >= FEWEST_ROWS, np.zeros(len(rows)), np.ones(len(rows))
    rows, near, far, solid = rows[at], moments[:2, at], moments[2:, at], _solid(rows[at])
    past_limit = (np.abs(near[0] / rows) > 0.7 * NEAR_LIMIT) & (rows >= SOLID_ROWS / 2)
    total, squares = np.where(past_limit, far, near)
    pooled = (near[1] - near[0] ** 2 / rows).sum() / (rows - 1).sum()
    scatter = np.maximum(squares - total**2 / rows, 0)
    own = (scatter + POOLED_ROWS * pooled) / (rows - 1 + POOLED_ROWS)
    # Rows that repeat one amount look steady, but they are one piece of evidence, not many.
    variance = np.maximum(own, max(pooled, 0)) / rows
    level = total / rows - np.median((total / rows)[solid])
    between = spread_between(level[solid], variance[solid], LEAST_BETWEEN)
    distance[at] = level / np.sqrt(variance + between**2)
    freedom = np.minimum(rows - 1 + POOLED_ROWS, max(QUANTILE_EFFICIENCY * solid.sum(), 1))
    chance[at] = special.stdtr(freedom, -np.abs(distance[at]))
    return distance, chance


def _by_count(rows: np.ndarray, distant: np.ndarray) -> np.ndarray:
    """The chance of so many distant rows, less one, where parties' rates follow a gamma law."""
    due = rows * max(distant.sum() / rows.sum(), 2 * special.ndtr(-NEAR_LIMIT))
    beyond_chance = np.sort((((distant - due) ** 2 - due) / due**2)[_solid(rows)])
    variance = beyond_chance[:-1].sum() / len(beyond_chance)  # without the oddest party
    shape = 1 / max(variance, LEAST_RATE_VARIANCE)
    chance = special.betainc(np.maximum(distant - 1, 1), shape, due / (shape + due))
    return np.where(distant > 1, chance, 1.0)


def _evidence(line: Any, records: np.ndarray, column: str | None) -> Evidence:
    side, currency = "above" if line.near > 0 else "below", line.currency
    counted, among, noun, how = {
        BY_LEVEL: (getattr(line, side), line.rows, "row", side),
        BY_SCATTER: (line.distant, line.rows, "row", "far from"),
        BY_TESTED: (line.tested_above, line.tested_rows, "tested row", "above"),
    }[line.ground]
    share = f"{line.excess:+.1%}; " if abs(line.excess) < LARGEST_SHARE else ""
    reason = (
        f"{named(column, line.party)}: {int(counted):,} of its {count(int(among), noun)}"
        f"{f' in {currency}' * bool(currency)} are {how} what the others' rows predict. The "
        f"differences{' in all its rows' * (line.ground == BY_TESTED)} total "
        f"{money(line.difference, currency)} ({share}{INTERVAL:.0%} interval {money(line.low)} to "
        f"{money(line.high)})."
    )
    amount, strength = round(line.difference, 3), round(float(from_chance(line.p_value)), 6)
    return Evidence(reason, tuple(records.tolist()), amount, currency, strength, modelled=True)


CHECK = Check(
    "party", "Parties that differ", run, ("party",), False, family="size", depends_on=THRESHOLDS
)
