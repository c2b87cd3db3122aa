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


class DigitSample(NamedTuple):
    """One currency's amounts of its commoner sign, from a minimum up."""

    currency: str
    sign: int
    minimum: float
    units: np.ndarray  # rising, and to three significant digits
    rows: np.ndarray


def run(scope: Scope, digits: int) -> Outcome:
    sentences, tables, patterns = [], [], []
    parameters: dict[str, str] = {}
    for amounts in scope.shared(_amounts):
        prefix = f"{amounts.currency}: " if amounts.currency else ""
        if why := _unsuited(amounts, digits):
            sentences.append(
                f"{prefix}Benford's law does not apply, so there is no verdict: {why}."
            )
            continue
        leading = np.arange(10 ** (digits - 1), 10**digits)
        counts = np.bincount(_leading(amounts.units, digits), amounts.rows, 10**digits)[leading]
        counts, expected = counts.astype(np.int64), np.log10(1 + 1 / leading)
        tables.append((amounts.currency, leading, counts, counts / counts.sum(), expected))
        found, cutoff, verdict = _judge(counts, expected, digits, scope.settings.seed)
        sentences.append(
            f"{prefix}The {counts.sum():,} {'negative' if amounts.sign < 0 else 'positive'} "
            f"amounts of {number(amounts.minimum)} or more "
            f"{'follow' if found <= cutoff else 'depart from'} Benford's law: the mean absolute "
            f"deviation is {found:.5f} against a cut-off of {cutoff:.5f} ({verdict})."
        )
        figures = {"benford_minimum": number(amounts.minimum)}
        figures |= {"MAD": f"{found:.6f}", "cut-off": f"{cutoff:.6f}"}
        parameters |= {f"{name} {amounts.currency}".strip(): each for name, each in figures.items()}
        if found > cutoff:
            patterns += _spikes(scope, amounts, digits, counts, expected * counts.sum())
    if not tables:
        raise Skipped(" ".join(sentences) or "There are no amounts with two digits to test.")
    shown = TABLE_COLUMNS[scope.columns.currency is None :]
    names = [column.name for column in shown]
    frames = (pd.DataFrame(dict(zip(names, own[-len(names) :], strict=True))) for own in tables)
    table = pd.concat(frames, ignore_index=True)
    return Outcome(" ".join(sentences), parameters, patterns, table, "Benford", shown)


def _scale(size: np.ndarray, digits: int) -> np.ndarray:
    """The power of ten that leaves each size with so many digits."""
    return POWERS[np.maximum(POWERS.searchsorted(size, side="right") - digits, 0)]


def _leading(size: np.ndarray, digits: int) -> np.ndarray:
    return size // _scale(size, digits)


def _tally(entries: Entries) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By currency: the signed amounts, to three significant digits, and the rows of each."""
    size = np.abs(entries.units)
    units = np.sign(entries.units) * (size - size % _scale(size, 3))
    counted = size >= to_units(max(entries.parameters.benford_minimum or LOWEST, 10 / UNITS))
    return {
        name: np.unique(units[own], return_counts=True)
        for name in entries.currencies
        if (own := counted & entries.in_currency(name)).any()
    }


def _amounts(scope: Scope) -> list[DigitSample]:
    parts, found = scope.map(_tally), []
    for currency in sorted({name for part in parts for name in part}):
        tallies = (part[currency] for part in parts if currency in part)
        units, rows = map(np.concatenate, zip(*tallies, strict=True))
        sign = -1 if rows[units < 0].sum() > rows.sum() / 2 else 1
        units, rows = sign * units[sign * units > 0], rows[sign * units > 0]
        minimum, small = scope.parameters.benford_minimum, units < USUAL_MINIMUM * UNITS
        if minimum is None and rows[small].sum() <= MOST_DROPPED * rows.sum():
            minimum, units, rows = USUAL_MINIMUM, units[~small], rows[~small]
        units, same = np.unique(units, return_inverse=True)
        minimum = LOWEST if minimum is None else minimum
        found.append(DigitSample(currency, sign, minimum, units, np.bincount(same, rows)))
    return found


def _unsuited(amounts: DigitSample, digits: int) -> str:
    """Why the law does not apply to these amounts, if it does not."""
    rows, size, total = amounts.rows, amounts.units / UNITS, int(amounts.rows.sum())
    if total < FEWEST_ROWS[digits]:
        return f"it takes at least {FEWEST_ROWS[digits]} amounts, and there are {total}"
    low, high = size[np.cumsum(rows).searchsorted([0.01 * total, 0.99 * total])]
    if np.log10(high / low) < LEAST_ORDERS:
        return (
            f"nearly all the amounts lie between {number(low)} and {number(high)}, "
            "which is less than two orders of magnitude"
        )
    piled = rows[(size >= low) & (size < low * EDGE_WIDTH)].sum()
    if low > amounts.minimum * EDGE_WIDTH and piled > EDGE_SHARE * total + np.sqrt(total) / 2:
        return f"the amounts have a floor at about {number(low)}"
    commonest = np.sort(rows)[-COMMONEST:].sum()
    if commonest > COMMONEST_SHARE * total or len(rows) < min(total, 1500) / 5:
        return "the amounts cluster on a few prices"
    return ""


def _judge(
    counts: np.ndarray, expected: np.ndarray, digits: int, seed: int
) -> tuple[float, float, str]:
    """The mean absolute deviation of the shares, its cut-off, and the verdict.

    Nigrini's bands ignore the row count, so they count only past what chance would give.
    """
    draws = np.random.default_rng(seed).multinomial(counts.sum(), expected, size=DRAWS)
    found, *simulated = np.abs(np.vstack([counts, draws]) / counts.sum() - expected).mean(axis=1)
    by_chance = float(np.quantile(simulated, CONFIDENCE))
    band = VERDICTS[int(np.searchsorted(BANDS[digits], found))]
    verdict = "no more than chance gives at this count" if found <= by_chance else band
    return found, max(by_chance, BANDS[digits][-1]), verdict


def _spikes(
    scope: Scope, amounts: DigitSample, digits: int, counts: np.ndarray, due: np.ndarray
) -> list[Evidence]:
    """The three most excessive digits. They say nothing against any one row."""
    worst = np.argsort((due - counts) / np.sqrt(due), kind="stable")[:3]
    worst, currency = worst[counts[worst] > due[worst]], amounts.currency
    leading = worst + 10 ** (digits - 1)

    def too_often(which: np.ndarray) -> str:
        listed = series(
            f"{at + 10 ** (digits - 1)} ({counts[at]:,} rows, {due[at]:,.0f} expected)"
            for at in which
        )
        said = f"Amounts begin too often with {listed}. Fixed prices and limits are common causes."
        return f"{currency}: {said}" if currency else said

    # One first digit covers too much of a ledger to follow up, if two can be tested.
    # In a journal, lines that share their digits are no entry.
    if scope.columns.entry or (digits == 1 and counts.sum() >= FEWEST_ROWS[2]):
        return [Evidence(too_often(worst), (), 0.0, currency, supporting=True)]
    rows = pd.concat(scope.map(_beginning_with, leading, digits, amounts)).sort_index()
    found = []
    for at, first in zip(worst, leading, strict=True):
        if len(own := rows[_leading(rows.to_numpy(), digits) == first]):
            excess = round(own.astype(float).sum() * (1 - due[at] / counts[at]) / UNITS, 2)
            found.append(Evidence(too_often(at[None]), tuple(own.index), excess, currency))
    return found


def _beginning_with(
    entries: Entries, first: np.ndarray, digits: int, amounts: DigitSample
) -> pd.Series:
    """The sizes of the tested rows that have those leading digits, by record."""
    size = entries.units * amounts.sign * entries.in_currency(amounts.currency) * entries.tested
    at = np.flatnonzero(size >= max(to_units(amounts.minimum), 1))
    at = at[np.isin(_leading(size[at], digits), first)]
    return pd.Series(size[at], entries.records[at])


CHECKS = (
    Check("benford", "Benford's law: first digit", partial(run, digits=1), suits="both"),
    Check(
        "benford-two",
        "Benford's law: first two digits",
        partial(run, digits=2),
        chosen_with="benford",
        suits="both",
    ),
)
