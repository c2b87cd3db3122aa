"""Leading digits against Benford's law. The result describes the ledger, never one row."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS, Entries, to_units
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.phrases import number, series
from auditkit.records.evidence import Evidence, TableColumn

# By the number of digits tested: Nigrini's upper bounds on the mean absolute deviation.
BANDS = {1: (0.006, 0.012, 0.015), 2: (0.0012, 0.0018, 0.0022)}
VERDICTS = ("close conformity", "acceptable conformity", "marginal conformity", "nonconformity")
FEWEST_ROWS = {1: 100, 2: 300}
CONFIDENCE, DRAWS = 0.99, 1000
USUAL_MINIMUM, LOWEST = 10.0, 0.1  # under 0.10 an amount has no second digit
MOST_DROPPED = 0.1  # dropping more than this share of small amounts would itself bend the digits
LEAST_ORDERS = 1.9  # of magnitude, spanned by the middle 98% of the amounts
EDGE_WIDTH, EDGE_SHARE = 10**0.1, 0.08  # so many amounts so near the lowest mean a floor
COMMONEST, COMMONEST_SHARE = 20, 0.5
POWERS = 10 ** np.arange(19)
TABLE_COLUMNS = (
    TableColumn("currency", "Currency", "label"),
    TableColumn("digits", "Digits", "label"),
    TableColumn("count", "Rows", "count"),
    TableColumn("observed", "Share", "share"),
    TableColumn("expected", "Benford's share", "share"),
)


class Digits(NamedTuple):
    """Which amounts are tested, and how many of their digits."""

    currency: str
    sign: int
    minimum: float
    width: int

    def of(self, entries: Entries) -> np.ndarray:
        """Each row's leading digits, or 0 if it is not among those amounts."""
        tested = entries.units * self.sign >= to_units(self.minimum)
        tested &= (entries.currencies == self.currency)[entries.currency]
        return _significant(entries.units)[1] // 10 ** (3 - self.width) * tested


def _significant(units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The power of ten of each amount, and its first three digits."""
    size = np.maximum(np.abs(units), 1)
    power = POWERS.searchsorted(size, side="right") - 1
    return power, size // POWERS[np.maximum(power - 2, 0)] * POWERS[np.maximum(2 - power, 0)]


def _tally(entries: Entries) -> pd.Series:
    """Rows by currency, sign and size, where the size keeps three significant digits."""
    at = np.flatnonzero(
        np.abs(entries.units) >= to_units(entries.parameters.benford_minimum or LOWEST)
    )
    power, leading = _significant(entries.units[at])
    shape = (len(entries.currencies), 2, len(POWERS), 1000)
    cell = np.ravel_multi_index(
        (entries.currency[at], entries.units[at] < 0, power, leading), shape
    )
    cells, counts = np.unique(cell, return_counts=True)
    currency, *rest = np.unravel_index(cells, shape)
    names = ["currency", "negative", "power", "leading"]
    index = pd.MultiIndex.from_arrays([entries.currencies[currency], *rest], names=names)
    return pd.Series(counts, index=index)


def _counts(scope: Scope) -> pd.Series:
    return scope.add_up(_tally)


def deviation(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The mean absolute deviation of the shares, over every bin, empty ones included."""
    return np.abs(counts / counts.sum(axis=-1, keepdims=True) - expected).mean(axis=-1)


def run(scope: Scope, digits: int) -> Outcome:
    sentences, tables, patterns = [], {}, []
    parameters: dict[str, str] = {}
    bins = scope.shared(_counts).rename("rows").reset_index()
    for currency, of_currency in bins.groupby("currency"):
        prefix = f"{currency}: " if currency else ""
        try:
            amounts, minimum, which = _population(of_currency, scope.parameters.benford_minimum)
            _check_applies(amounts, minimum, digits)
        except Skipped as why:
            sentences.append(
                f"{prefix}Benford's law does not apply, so there is no verdict: {why}."
            )
            continue
        table = tables[currency] = _table(amounts, digits)
        sentence, conforms, figures = _judge(table, digits, which, scope.settings.seed)
        sentences.append(prefix + sentence)
        figures = {"benford_minimum": number(minimum)} | figures
        parameters |= {f"{name} {currency}".strip(): value for name, value in figures.items()}
        if not conforms:
            spikes = _spikes(table)
            # One first digit covers too much of a ledger to follow up, if two can be tested.
            # In a journal, lines that share their digits are no entry.
            if scope.columns.entry or (digits == 1 and table["count"].sum() >= FEWEST_ROWS[2]):
                said = prefix + _too_often(spikes)
                patterns.append(Evidence(said, (), 0.0, str(currency), supporting=True))
            else:
                sign = -1 if amounts["negative"].iloc[0] else 1
                patterns += _evidence(scope, spikes, Digits(str(currency), sign, minimum, digits))
    if not tables:
        raise Skipped(" ".join(sentences) or "There are no amounts with two digits to test.")
    table = pd.concat(tables, names=["currency"]).reset_index(
        0, drop=scope.columns.currency is None
    )
    shown = tuple(column for column in TABLE_COLUMNS if column.name in table)
    return Outcome(
        " ".join(sentences), parameters, patterns, table.reset_index(drop=True), "Benford", shown
    )


def _population(bins: pd.DataFrame, minimum: float | None) -> tuple[pd.DataFrame, float, str]:
    """The amounts of the commoner sign from the minimum up, that minimum, and a name for them."""
    negative = bins["rows"][bins["negative"] == 1].sum() > bins["rows"].sum() / 2
    bins = bins[bins["negative"] == negative]
    bins = bins.assign(size=bins["leading"] * 10.0 ** bins["power"] / (100 * UNITS))
    if minimum is None:
        small = bins["size"] < USUAL_MINIMUM
        many = bins["rows"][small].sum() > MOST_DROPPED * bins["rows"].sum()
        bins, minimum = (bins, LOWEST) if many else (bins[~small], USUAL_MINIMUM)
    which = f"{'negative' if negative else 'positive'} amounts of {number(minimum)} or more"
    return bins.sort_values("size"), minimum, which


def _check_applies(amounts: pd.DataFrame, minimum: float, digits: int) -> None:
    rows, size = amounts["rows"].to_numpy(), amounts["size"].to_numpy()
    total = rows.sum()
    if total < FEWEST_ROWS[digits]:
        raise Skipped(f"it takes at least {FEWEST_ROWS[digits]} amounts, and there are {total}")
    low, high = size[np.cumsum(rows).searchsorted([0.01 * total, 0.99 * total])]
    if np.log10(high / low) < LEAST_ORDERS:
        raise Skipped(
            f"nearly all the amounts lie between {number(low)} and {number(high)}, "
            "which is less than two orders of magnitude"
        )
    piled = rows[(size >= low) & (size < low * EDGE_WIDTH)].sum()
    if low > minimum * EDGE_WIDTH and piled > EDGE_SHARE * total + np.sqrt(total) / 2:
        raise Skipped(f"the amounts have a floor at about {number(low)}")
    commonest = np.sort(rows)[-COMMONEST:].sum()
    if commonest > COMMONEST_SHARE * total or len(rows) < min(total, 1500) / 5:
        raise Skipped("the amounts cluster on a few prices")


def _table(amounts: pd.DataFrame, digits: int) -> pd.DataFrame:
    leading = np.arange(10 ** (digits - 1), 10**digits)
    first = amounts["leading"] // 10 ** (3 - digits)
    counts = np.bincount(first, amounts["rows"], minlength=10**digits)[leading].astype(np.int64)
    expected = np.log10(1 + 1 / leading)
    shares = {"observed": counts / counts.sum(), "expected": expected}
    return pd.DataFrame({"digits": leading, "count": counts} | shares)


def _judge(table: pd.DataFrame, digits: int, which: str, seed: int) -> tuple[str, bool, dict]:
    """Nigrini's bands ignore the row count, so they count only past what chance would give."""
    counts, expected = table["count"].to_numpy(), table["expected"].to_numpy()
    found = float(deviation(counts, expected))
    draws = np.random.default_rng(seed).multinomial(counts.sum(), expected, size=DRAWS)
    by_chance = float(np.quantile(deviation(draws, expected), CONFIDENCE))
    cutoff = max(by_chance, BANDS[digits][-1])
    band = VERDICTS[int(np.searchsorted(BANDS[digits], found))]
    verdict = "no more than chance gives at this count" if found <= by_chance else band
    sentence = (
        f"The {counts.sum():,} {which} {'follow' if found <= cutoff else 'depart from'} Benford's "
        f"law: the mean absolute deviation is {found:.5f} against a cut-off of {cutoff:.5f} "
        f"({verdict})."
    )
    return sentence, found <= cutoff, {"MAD": f"{found:.6f}", "cut-off": f"{cutoff:.6f}"}


def _spikes(table: pd.DataFrame) -> pd.DataFrame:
    """The three most excessive digits, with the rows that are `due` to each."""
    due = table["expected"] * table["count"].sum()
    worst = ((table["count"] - due) / np.sqrt(due)).nlargest(3)
    return table.assign(due=due).loc[worst.index[worst > 0]].set_index("digits")


def _too_often(spikes: pd.DataFrame) -> str:
    listed = series(
        f"{digits} ({rows:,} rows, {due:,.0f} expected)"
        for digits, rows, due in spikes[["count", "due"]].itertuples()
    )
    return f"Amounts begin too often with {listed}. Fixed prices and limits are common causes."


def _evidence(scope: Scope, spikes: pd.DataFrame, digits: Digits) -> list[Evidence]:
    """A spike says nothing against any one of its rows, so it has no strength."""
    rows = pd.concat(scope.map(_rows_of, spikes.index, digits)).sort_index()
    found = []
    for first, own in rows.groupby("digits"):
        excess = 1 - spikes.at[first, "due"] / spikes.at[first, "count"]
        amount = round(float(own["size"].sum() * excess) / UNITS, 2)
        prefix = f"{digits.currency}: " if digits.currency else ""
        reason = prefix + _too_often(spikes.loc[[first]])
        found.append(Evidence(reason, tuple(own.index.tolist()), amount, digits.currency))
    return found


def _rows_of(entries: Entries, spikes: pd.Index, digits: Digits) -> pd.DataFrame:
    first = digits.of(entries)
    at = np.flatnonzero(np.isin(first, spikes) & entries.tested)
    size = np.abs(entries.units[at]).astype(float)
    return pd.DataFrame({"digits": first[at], "size": size}, entries.records[at])


FIRST_DIGIT = Check("benford", "Benford's law: first digit", partial(run, digits=1), suits="both")
FIRST_TWO_DIGITS = Check(
    "benford-two",
    "Benford's law: first two digits",
    partial(run, digits=2),
    chosen_with="benford",
    suits="both",
)
