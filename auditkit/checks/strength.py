"""Turns a check's own measure of its signs into their rarity in this ledger.

`subjects` is how many could have shown the sign. A `doubt` multiplies that, where honest ones
often do.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from auditkit.checks.entries import Entries
from auditkit.checks.scope import AmountSizes
from auditkit.records.evidence import RARER_RISK, Evidence, rarity

Sizes = dict[str, AmountSizes]  # by currency

MOST_BY_CHANCE = 30  # signs as strong, in one ledger
BEYOND_COUNT = 2.5  # powers of ten that a fitted tail may add to a counted rarity
NEARLY = 0.7  # of a sign's strength makes another one comparable to it
FIRST_RUNNER_UP, LAST_RUNNER_UP, MOST_DEFLATED = 3, 8, 1.3
UNSEEN = 300  # rows; a party with no habit of its own is taken to slip once in so many
FEWEST_AS_LARGE = 3
RECOVERABLE = 3  # a second payment is the commonest loss, so it has more of the false alarms
NOTABLE = 1.0  # a habit that one party in ten has is no lead of its own


def counted(found: Sequence[Evidence], subjects: float, doubt: float = 1) -> list[Evidence]:
    """`strength` comes in as any measure that orders the signs, and goes out as their rarity."""
    measures = _strengths(found)
    return _with(found, rarity(_at_least(measures, measures), subjects), max(subjects, 1) * doubt)


def customs(found: Sequence[Evidence], subjects: float) -> list[Evidence]:
    """As `counted`, for what honest parties do too, so that it is seldom the sign of a fault."""
    return counted(found, subjects, doubt=RARER_RISK)


def habits(found: Sequence[Evidence], parties: int) -> list[Evidence]:
    """As `customs`, but the commoner cases only support a lead."""
    return [
        one if one.strength >= NOTABLE and beyond_chance(one) else replace(one, supporting=True)
        for one in customs(found, parties)
    ]


def rank_only(found: Sequence[Evidence], doubt: float = 1) -> list[Evidence]:
    """For signs that can be ranked but are no evidence, such as size. They strengthen no lead."""
    measures = _strengths(found)
    ranks = _at_least(measures, measures).tolist()
    return [
        replace(one, strength=0.0, among=n * doubt) for one, n in zip(found, ranks, strict=True)
    ]


def tempered(found: Sequence[Evidence], subjects: float, doubt: float = 1) -> list[Evidence]:
    """`strength` comes from a fitted tail, and is cut back where many subjects defy that tail.

    Ledgers have bonuses, seasons and projects that no distribution foresees. What a hundred parties
    do is not rare, however unlikely the fit finds it.
    """
    fitted = _deflated(_strengths(found), subjects)
    most = rarity(_at_least(fitted, NEARLY * fitted), subjects) + BEYOND_COUNT
    return _with(found, np.minimum(fitted, most), max(subjects, 1) * doubt)


def _deflated(strengths: np.ndarray, subjects: float) -> np.ndarray:
    """Scaled down by as much as the ledger's runners-up outdo the fitted tail (genomic control).

    If the tail were right, the k-th strongest of n subjects would have a strength of log10(n / k).
    The very strongest are left out of the comparison, as they may be the faults sought.
    """
    ranks = np.arange(1, len(strengths) + 1)
    expected, seen = np.log10(max(subjects, 1) / ranks), np.sort(strengths)[::-1]
    compared = (ranks >= FIRST_RUNNER_UP) & (ranks <= LAST_RUNNER_UP) & (expected >= 1)
    if not compared.any():
        return strengths
    return strengths / np.clip(np.median(seen[compared] / expected[compared]), 1, MOST_DEFLATED)


def capped_by_ledger(found: Sequence[Evidence], rows: int) -> list[Evidence]:
    """A slip that is rare for its party is little stronger than it is rare in the whole ledger."""
    most = round(float(rarity(len(found), rows + UNSEEN / 3)) + 0.5, 6)
    return [replace(one, strength=most) if one.strength > most else one for one in found]


def beyond_chance(one: Evidence) -> bool:
    """Whether a sign is worth anyone's time: chance would not give dozens as strong here."""
    return one.surprise(1) >= -math.log10(MOST_BY_CHANCE)


def among_as_large(entries: Entries, at: np.ndarray, sizes: Sizes) -> np.ndarray:
    """The `among` of second payments that may be coincidences, as any row as large may be.

    Each currency is measured as if the whole ledger were in it.
    """
    share = rows_as_large(entries, at, sizes) / rows_as_large(entries, at, sizes, share=0)
    rows = sum(int(own.rows.sum()) for own in sizes.values())
    return np.maximum(np.rint(share * rows / RECOVERABLE), FEWEST_AS_LARGE)


def rows_as_large(entries: Entries, at: np.ndarray, sizes: Sizes, share: float = 1) -> np.ndarray:
    """For the rows `at`, how many rows of their currency have at least that share of their size."""
    least, rows = (np.abs(entries.units[at]) * share).astype(np.int64), np.ones(len(at))
    for currency, name in enumerate(entries.currencies):
        if name in sizes:
            own = entries.currency[at] == currency
            rows[own] = sizes[name].at_least(least[own])
    return rows.clip(1)


def coarseness(units: np.ndarray) -> np.ndarray:
    """The round step that each amount is a multiple of. Coarse amounts coincide more easily."""
    step = np.full(len(units), 10)
    for power in 10 ** np.arange(2, 13):
        step[units % power == 0] = power
    return step


def from_chance(chance: Any) -> Any:
    return -np.log10(np.clip(chance, 1e-99, 1))


def student_tail(t: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The strength of Student's t, on one side. Up to 1 it is no sign, and is not worked out."""
    strength, telling = np.zeros(len(t)), t > 1
    strength[telling] = from_chance(special.stdtr(freedom[telling], -t[telling]))
    return strength


def exponential_tail(value: Any, earlier_total: Any, earlier_count: Any) -> Any:
    """The strength of an exponential value whose mean is known only from earlier ones (Lomax)."""
    return earlier_count * np.log10(1 + value / earlier_total)


def _strengths(found: Sequence[Evidence]) -> np.ndarray:
    return np.array([one.strength for one in found], dtype=float)


def _at_least(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return len(values) - np.sort(values).searchsorted(bounds)


def _with(found: Sequence[Evidence], strengths: np.ndarray, among: float) -> list[Evidence]:
    return [
        replace(one, strength=round(strength, 6), among=among)
        for one, strength in zip(found, strengths.tolist(), strict=True)
    ]
