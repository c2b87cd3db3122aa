"""Parties whose rows, taken together, differ from what other parties' rows predict."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks.entries import Entries
from auditkit.checks.movements import party_movements
from auditkit.checks.party_effects import FEWEST_ROWS, residual_terms, weigh
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import tempered
from auditkit.checks.wording import LARGEST_SHARE, named
from auditkit.keys import BLANK, code_ids, code_key
from auditkit.phrases import count, money
from auditkit.records.evidence import Evidence
from auditkit.settings import THRESHOLDS

FALSE_ALARM = 0.05  # the chance that any party is flagged when none differs
INTERVAL = 0.95
CLOSE = 0.3  # a useful prediction is off by less than this share in half the rows
SHOWN = [
    "rows",
    "recorded",
    "difference",
    "low",
    "high",
    "excess",
    "p_value",
    "flagged",
    "currency",
]


def run(scope: Scope) -> Outcome:
    party, ranked = scope.columns.party, scope.shared(_ranked)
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
    moved = [one.cause for one in scope.shared(party_movements) if one.amount > 0]
    flagged = flagged[~flagged["key"].isin(moved) | (flagged["difference"] < 0)]
    found = tempered(scope.collect(_evidence, flagged, by=PARTY), compared)
    if ranked["close"].sum() < ranked["rows"].sum() / 2:
        # Parties that sell different things differ in size, which is no evidence.
        summary += " The other columns predict too little for that to make a lead."
        found = [replace(one, strength=0.0, supporting=True) for one in found]
    return Outcome(summary, parameters, found)


def dearer_records(scope: Scope) -> np.ndarray:
    """The rows of parties that are flagged for lying above the others."""
    if scope.columns.party is None:
        return np.empty(0, dtype=np.int64)
    ranked = scope.shared(_ranked)
    found = scope.collect(_evidence, ranked[ranked["flagged"] & (ranked["distance"] > 0)], by=PARTY)
    return np.array([record for one in found for record in one.records], dtype=np.int64)


def party_table(scope: Scope) -> pd.DataFrame:
    """A row for each party and currency, strongest evidence first."""
    if scope.columns.party is None:
        return pd.DataFrame(columns=SHOWN).astype({"flagged": bool})
    return scope.shared(_ranked).set_index("party")[SHOWN].rename_axis(scope.columns.party)


def _ranked(scope: Scope) -> pd.DataFrame:
    sums = pd.concat(scope.map(_sums, by=PARTY)).sort_values(["key", "currency"], ignore_index=True)
    weighed = weigh(sums)
    rows, difference = sums["rows"], sums["difference"]
    variance = (sums["difference_squares"] - difference**2 / rows).clip(lower=0) / (rows - 1)
    margin = special.stdtrit(rows - 1, (1 + INTERVAL) / 2) * np.sqrt(rows * variance)
    ranked = sums.join(weighed).assign(
        low=difference - margin,
        high=difference + margin,
        excess=difference / sums["expected_size"].where(sums["expected_size"] > 0),
        flagged=weighed["p_value"] * (rows >= FEWEST_ROWS).sum() < FALSE_ALARM,
    )
    ranked["flagged"] &= rows >= FEWEST_ROWS
    return ranked.iloc[
        np.lexsort((-difference.abs(), -ranked["distance"].abs(), ranked["p_value"]))
    ]


def _sums(entries: Entries) -> pd.DataFrame:
    """What the rows of each party add up to in each currency, against a fit blind to the party."""
    results, names = entries.results, entries.table[entries.columns.party]
    amount = entries.table[entries.columns.target].to_numpy(dtype=float)
    difference = amount - results["blind_expected"].to_numpy(dtype=float)
    standardised = (results["blind_residual"] / results["blind_spread"]).to_numpy(dtype=float)
    scored = np.isfinite(difference) & ~np.isnan(standardised)
    difference, standardised = np.where(scored, difference, 0), np.where(scored, standardised, 0)
    terms = residual_terms(standardised, scored, entries.tested) | {
        "close": scored & (np.abs(difference) <= CLOSE * np.abs(amount - difference)),
        "above": difference > 0,
        "below": difference < 0,
        "tested_above": (difference > 0) & entries.tested,
        "recorded": np.where(scored, amount, 0),
        "expected_size": np.where(scored, np.abs(amount - difference), 0),
        "difference": difference,
        "difference_squares": difference**2,
    }
    currencies = len(entries.currencies)
    account = np.where(
        entries.party == BLANK, np.nan, entries.party * currencies + entries.currency
    )
    sums = pd.DataFrame(terms, copy=False).groupby(account).sum()
    party, currency = np.divmod(sums.index.to_numpy(dtype=np.int64), currencies)
    spellings = pd.Series(names.array, entries.party).drop_duplicates().sort_values()
    spelt = spellings[~spellings.index.duplicated()].loc[party]
    return sums.assign(
        party=spelt.array, key=code_key(spelt).array, currency=entries.currencies[currency]
    )


def _evidence(entries: Entries, flagged: pd.DataFrame) -> list[Evidence]:
    if flagged.empty:
        return []
    ids, keys = code_ids(entries.table[entries.columns.party])
    found = []
    for _, line in flagged[flagged["key"].isin(keys)].iterrows():
        in_currency = (entries.currencies == line["currency"])[entries.currency]
        own = (ids == keys.get_loc(line["key"])) & in_currency
        if own.any():
            records = entries.records[own & entries.tested if line["ground"] == "tested" else own]
            reason, strength = (
                _reason(line, entries.columns.party),
                -np.log10(line["p_value"] + 1e-99),
            )
            amount, currency = round(float(line["difference"]), 3), line["currency"]
            found.append(
                Evidence(
                    reason,
                    tuple(records.tolist()),
                    amount,
                    currency,
                    round(float(strength), 6),
                    modelled=True,
                )
            )
    return found


def _reason(line: pd.Series, column: str | None) -> str:
    side = "above" if line["near"] > 0 else "below"
    counted, among, noun, how = {
        "level": (side, "rows", "row", side),
        "scattered": ("distant", "rows", "row", "far from"),
        "tested": ("tested_above", "tested_rows", "tested row", "above"),
    }[line["ground"]]
    share = f"{line['excess']:+.1%}; " if abs(line["excess"]) < LARGEST_SHARE else ""
    currency = line["currency"]
    return (
        f"{named(column, line['party'])}: {int(line[counted]):,} of its "
        f"{count(int(line[among]), noun)}{f' in {currency}' * bool(currency)} are {how} what the "
        f"others' rows predict. The differences{' in all its rows' * (among != 'rows')} total "
        f"{money(line['difference'], currency)} ({share}{INTERVAL:.0%} interval "
        f"{money(line['low'])} to {money(line['high'])})."
    )


CHECK = Check(
    "party",
    "Parties that differ",
    run,
    needs=("party",),
    optional=False,
    family="size",
    depends_on=THRESHOLDS,
)
