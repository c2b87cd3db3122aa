"""Amounts that stand far above the others of their party or buyer, whenever they came.

- `unusual-amount`: a wide gap, on a log scale, between a subject's few largest and the rest.
- `size-factor`: the classic relative size factor, the largest amount over the second largest.
- `buyer-pays-more`: one buyer's amounts with a party, against those of its other buyers.
"""

import numpy as np
from scipy import special

from auditkit.checks.entries import to_units
from auditkit.checks.history.histories import (
    BUYER,
    LEAST_STRENGTH,
    PAIR,
    Found,
    Histories,
    scan_histories,
    scan_subjects,
    size_check,
)
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.strength import customs, exponential_tail, student_tail
from auditkit.checks.wording import when
from auditkit.keys import joint_ids
from auditkit.phrases import count, number, series

MOST_APART = 4  # amounts that may stand apart together
SECOND_LINE = 0.6  # is taken off for each further one, as several are likelier another kind of bill
FEWEST_OTHERS, MOST_GAPS = 3, 20
UPPER = 0.7  # of the other amounts show the spread; the smallest say nothing of the largest
USUAL_SPREAD, USUAL_GAPS = 0.4, 2  # of log amounts, and the gaps that this is worth
STEADY, MOST_ODDS = 0.7, 3  # a spread that counts neither way; and the most that another can count
LEAST_RATIO = 1.5


def unusual_amounts(scope: Scope) -> Outcome:
    found = scan_subjects(scope, _unusual_amounts, PARTY, BUYER, dated=False)
    summary = summarise(found, "unusual amount or set", "unusual amounts or sets", "over the usual")
    return Outcome(summary, {"least ratio": number(LEAST_RATIO)}, found)


def _largest(rows: Histories, subjects: np.ndarray, how_many: int) -> np.ndarray:
    """A row of items for each of the subjects, by falling size. The last repeats to fill it."""
    places = rows.ends[subjects, None] - np.arange(how_many)
    return rows.by_size[np.maximum(places, rows.starts[subjects, None])]


def _unusual_amounts(rows: Histories) -> Found:
    compared = rows.lengths > FEWEST_OTHERS
    # The lines of one day and number are one purchase, such as a fare with its fees: no history.
    document = rows.entries.document[rows.at]
    several = (rows.days.lengths > 1) | rows.highest(document != document[rows.starts][rows.group])
    subjects = np.flatnonzero(compared & (several | (rows.facts.first_day == rows.facts.last_day)))
    size = rows.size[_largest(rows, subjects, MOST_APART + MOST_GAPS + 1)]
    strengths = _gap_strengths(size, rows.lengths[subjects, None])
    strength, edge = np.zeros(len(rows.starts)), np.full(len(rows.starts), np.inf)
    strength[subjects] = strengths.max(axis=1)
    edge[subjects] = size[np.arange(len(size)), strengths.argmax(axis=1) + 1]
    top = rows.size > edge[rows.group]
    strength = rows.unless_explained(strength, top)
    listed = (strength >= LEAST_STRENGTH)[rows.group]
    usual = rows.median(rows.size, listed & ~top)

    def describe(items: np.ndarray) -> str:
        first, subject = items[0], rows.group[items[0]]
        amounts = series(rows.money(each, first) for each in rows.size[items])
        tenths = np.round if len(items) == 1 else np.floor
        ratio = tenths(rows.size[items].min() / edge[subject] * 10) / 10
        sentence = (
            f"{amounts}{when(rows.day[items])} {'is' if len(items) == 1 else 'are each at least'} "
            f"{number(ratio)} times the largest of its "
            f"{count(rows.lengths[subject] - len(items), 'other amount')}, "
            f"{rows.money(edge[subject], first)}; their median is "
            f"{rows.money(usual[subject], first)}."
        )
        return rows.lead_in(first, sentence)

    found = rows.evidence(listed & top, describe, strength, rows.size - usual[rows.group])
    return found, int(compared.sum())


def _gap_strengths(size: np.ndarray, length: np.ndarray) -> np.ndarray:
    """For the gap under each of a subject's largest amounts, against the gaps that come next.

    Small fees beside large fares therefore make no difference.
    """
    ratio, place = size[:, :-1] / size[:, 1:], np.arange(MOST_APART)
    # Over the gap between their normal scores, each gap is about exponential with one mean.
    score = special.ndtri((np.arange(size.shape[1]) + 0.625) / (length + 1.25))
    gap = np.nan_to_num(np.log(ratio) / np.diff(score))
    gaps = np.ceil((length - place - 2) * UPPER).astype(int).clip(0, MOST_GAPS)
    running = gap.cumsum(axis=1)
    below = np.take_along_axis(running, place + gaps, axis=1) - running[:, place]
    total, gaps = below + USUAL_GAPS * USUAL_SPREAD, gaps + USUAL_GAPS
    strength = exponential_tail(gap[:, place], total, gaps) - SECOND_LINE * place
    # A jump is rarer among steady amounts than among scattered ones, whose tails are long.
    strength += np.log10(STEADY / np.clip(total / gaps, STEADY / MOST_ODDS, STEADY * MOST_ODDS))
    # Repeated prices leave no gaps, which must not make a modest step look vast.
    strength = np.minimum(strength, 2 + 5 * np.log10(ratio[:, place]))
    apart = length - place - 1 >= np.maximum(FEWEST_OTHERS, place + 1)
    return np.where(apart & (ratio[:, place] >= LEAST_RATIO), strength, 0)


def size_factors(scope: Scope) -> Outcome:
    minimum = scope.parameters.size_minimum
    least = {
        currency: sizes.quantile(0.5) if minimum is None else to_units(minimum)
        for currency, sizes in scope.sizes.items()
    }
    found = customs(scan_histories(scope, _size_factors, least, dated=False)[0], scope.counts.rows)
    printed = scope.parameters.printed("size_ratio", "size_rows")
    printed["size_minimum"] = "the median amount" if minimum is None else number(minimum)
    printed["tie for largest"] = "a factor of 1"
    summary = summarise(found, "outsized amount", money_is="above the next largest")
    return Outcome(summary, printed, found)


def _size_factors(rows: Histories, least: dict[str, float]) -> Found:
    """`least` is the smallest size worth listing in each currency."""
    entries, parameters = rows.entries, rows.entries.parameters
    largest, second = rows.size[_largest(rows, np.arange(len(rows.starts)), 2)].T
    minimum = np.array([least.get(name, 0) for name in entries.currencies])
    listed = (rows.lengths >= parameters.size_rows) & (largest >= parameters.size_ratio * second)
    listed &= largest >= minimum[entries.currency[rows.at[rows.starts]]]

    def describe(items: np.ndarray) -> str:
        item, party = items[0], rows.group[items[0]]
        sentence = (
            f"{rows.money(largest[party], item)}{when(rows.day[items])} is "
            f"{number(round(largest[party] / second[party], 1))} times the next largest of its "
            f"{rows.lengths[party]:,} rows, which is {rows.money(second[party], item)}."
        )
        return rows.lead_in(item, sentence)

    # Like factors count as equal, so that a factor which many parties have is not rare.
    measure = np.floor(2 * np.log10(largest / second))
    chosen = listed[rows.group] & (rows.size == largest[rows.group])
    return rows.evidence(chosen, describe, measure, rows.size - second[rows.group]), 0


OWN_DAYS, OTHERS_DAYS = 3, 5  # the fewest that are compared
NEEDS, LEAST_SPREAD = 0.4, 0.05  # honest buyers differ by this share of a party's spread, at least
OTHER_GOODS = 6  # times as much is rather a different purchase than a higher price
MOST_FREEDOM, LEAST_PREMIUM = 20, 1.15


def generous_buyers(scope: Scope) -> Outcome:
    found = scan_subjects(scope, _generous_buyers, PAIR)
    summary = summarise(found, "buyer who pays more", "buyers who pay more", "above the others")
    return Outcome(summary, {"least ratio": str(LEAST_PREMIUM)}, found)


def _generous_buyers(rows: Histories) -> Found:
    entries, days, first = rows.entries, rows.days, rows.at[rows.starts]
    party = joint_ids(entries.party[first], entries.currency[first])
    own, own_sum, own_squares = days.lengths, days.total(rows.levels), days.total(rows.levels**2)
    logs = rows.total(np.log(rows.size))
    others, other_sum, other_squares, other_rows, other_logs = (
        np.bincount(party, each)[party] - each
        for each in (own, own_sum, own_squares, rows.lengths, logs)
    )
    typical, usual = np.exp(logs / rows.lengths), np.exp(other_logs / np.maximum(other_rows, 1))
    other_goods = typical > OTHER_GOODS * usual
    compared = (own >= OWN_DAYS) & (others >= OTHERS_DAYS)
    compared &= rows.small | ~other_goods  # a standing account is no one's secret
    others = np.maximum(others, 1)
    freedom = np.maximum(own + others - 2, 1)
    error = own_squares - own_sum**2 / own + other_squares - other_sum**2 / others
    variance = error.clip(0) / freedom * (1 / own + 1 / others + NEEDS**2) + LEAST_SPREAD**2
    distance = (own_sum / own - other_sum / others) / np.sqrt(variance)
    distance *= compared & (typical >= LEAST_PREMIUM * usual)
    strength = student_tail(distance, np.minimum(freedom, MOST_FREEDOM)).round(5)
    strength = rows.unless_explained(strength, np.ones(len(rows.at), dtype=bool))
    strength = np.where(other_goods, strength / 2, strength)

    def describe(items: np.ndarray) -> str:
        pair = rows.group[items[0]]
        sentence = (
            f"its {len(items):,} amounts are typically {rows.money(typical[pair], items[0])}, "
            f"against {rows.money(usual[pair], items[0])} for the {other_rows[pair]:,.0f} by other "
            "buyers (geometric means)."
        )
        return rows.lead_in(items[0], sentence)

    excess = (rows.size * (1 - usual / typical)[rows.group]).round()
    chosen = (strength >= LEAST_STRENGTH)[rows.group]
    return rows.evidence(chosen, describe, strength, excess), int(compared.sum())


CHECKS = (
    size_check("unusual-amount", "Far above the party's usual", unusual_amounts),
    Check("size-factor", "Relative size factor", size_factors, ("party",), family="size"),
    size_check("buyer-pays-more", "Buyers who pay more", generous_buyers, "buyer", "date"),
)
