"""Amounts far above all the others of their party, or of their buyer.

The measure is the gap, on a log scale, between a subject's few largest amounts and the rest. It is
set against the gaps between the next largest, so small fees beside large fares make no difference.
"""

import numpy as np
from scipy import special

from auditkit.checks.history.payments import BUYER, Found, Histories, scan_subjects
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import exponential_tail
from auditkit.checks.wording import when
from auditkit.phrases import count, number, series
from auditkit.settings import THRESHOLDS

MOST_APART = 4  # amounts that may stand apart together
SECOND_LINE = 0.6  # is taken off for each further one, as several are likelier another kind of bill
FEWEST_OTHERS, MOST_GAPS = 3, 20
UPPER = 0.7  # of the other amounts show the spread; the smallest say nothing of the largest
USUAL_SPREAD, USUAL_GAPS = 0.4, 2  # of log amounts, and the gaps that this is worth
STEADY, MOST_ODDS = 0.7, 3  # a spread that counts neither way; and the most that another can count
LEAST_RATIO, LEAST_STRENGTH = 1.5, 1.5


def run(scope: Scope) -> Outcome:
    found = scan_subjects(scope, _scan, BUYER, dated=False)
    summary = summarise(found, "unusual amount or set", "unusual amounts or sets", "over the usual")
    return Outcome(summary, {"least ratio": number(LEAST_RATIO)}, found)


def _scan(rows: Histories) -> Found:
    order = np.lexsort((-rows.size, rows.group))
    size, place, length = rows.size[order], rows.place, rows.lengths[rows.group]
    ratio = np.nan_to_num(size / rows.shifted(size, -1), nan=1)
    # Over the gap between their normal scores, each gap is about exponential with one mean.
    score, next_score = (special.ndtri((place + n) / (length + 1.25)) for n in (0.625, 1.625))
    gap = np.log(ratio) / (next_score - score)
    gaps = np.clip(np.ceil((length - place - 2) * UPPER).astype(int), 0, MOST_GAPS)
    running = rows.running(gap)
    below = running[np.arange(len(gap)) + gaps] - running
    total, gaps = below + USUAL_GAPS * USUAL_SPREAD, gaps + USUAL_GAPS
    strength = exponential_tail(gap, total, gaps) - SECOND_LINE * place
    # A jump is rarer among steady amounts than among scattered ones, whose tails are long.
    strength += np.log10(STEADY / np.clip(total / gaps, STEADY / MOST_ODDS, STEADY * MOST_ODDS))
    # Repeated prices leave no gaps, which must not make a modest step look vast.
    strength = np.minimum(strength, 2 + 5 * np.log10(ratio))
    others = length - place - 1
    apart = (place < MOST_APART) & (others >= np.maximum(FEWEST_OTHERS, place + 1))
    # The lines of one day are one purchase, such as a fare with its fees, and no history.
    if rows.facts.first_day < rows.facts.last_day:
        apart &= (rows.days.lengths > 1)[rows.group]
    last = rows.best(np.where(apart & (ratio >= LEAST_RATIO), strength, -1))
    strength = np.where(apart & (ratio >= LEAST_RATIO), strength, 0)[last]
    top = np.zeros(len(size), dtype=bool)
    top[order] = place <= place[last][rows.group]
    strength = rows.unless_explained(strength, top)
    usual = rows.median(np.where(top, np.nan, rows.size))

    def describe(items: np.ndarray) -> str:
        first, subject = items[0], rows.group[items[0]]
        edge = last[subject]
        amounts = series(rows.money(each, first) for each in rows.size[items])
        sentence = (
            f"{amounts}{when(rows.day[items])} {'is' if len(items) == 1 else 'are each at least'} "
            f"{number(np.floor(ratio[edge] * 10) / 10)} times the largest of its "
            f"{count(others[edge], 'other payment')}, {rows.money(size[edge + 1], first)}; "
            f"their median is {rows.money(usual[subject], first)}."
        )
        return rows.lead_in(first, sentence)

    chosen = top & (strength >= LEAST_STRENGTH)[rows.group]
    found = rows.evidence(chosen, describe, strength, rows.size - usual[rows.group])
    return found, int((rows.lengths > FEWEST_OTHERS).sum())


CHECK = Check(
    "unusual-amount",
    "Far above the party's usual",
    run,
    ("party",),
    family="size",
    depends_on=THRESHOLDS,
)
