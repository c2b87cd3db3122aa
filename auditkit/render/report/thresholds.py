"""The report's two threshold sliders, and what a rerun would find at each of their steps.

A slider stops where `Findings.flagged` and `near` no longer hold every row that it could flag,
so its figures are exact.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditkit.phrases import number
from auditkit.records.findings import OUTSIDE, Findings
from auditkit.render.report.chart import Chart, even_axis, round_step
from auditkit.render.report.plots import count_plot, rarity, rarity_axis
from auditkit.render.report.templating import chance

MOST_SCORE_STEPS = 120
FOREST_STEPS = (8, 6, 5, 4, 3, 2.5, 2, 1.5, 1.2, 1)  # in each power of ten
MOST_CURRENCIES = 6


class Slider(NamedTuple):
    """A threshold that the reader can move. Its steps run from most rows flagged to fewest."""

    flag: str
    values: list[float]
    labels: list[str]
    start: int  # the step that the run used
    places: list[float]  # on the chart
    chart: Chart


def score_slider(findings: Findings) -> Slider:
    cutoff = min(fit.cutoff for fit in findings.fits)
    axis = even_axis("Score", 0, max(findings.scores.edges[-1], cutoff * 1.2))
    step = round_step(axis.high, MOST_SCORE_STEPS)
    steps = np.round(np.arange(1, int(axis.high / step) + 1) * step, 9)
    covered = steps[(steps >= findings.near_score) & (np.abs(steps - cutoff) > step / 2)]
    values = sorted([*covered.tolist(), cutoff])
    chart = count_plot(axis, findings.scores)
    labels, places = [number(value) for value in values], axis.place(values).round(1).tolist()
    return Slider("--min-score", values, labels, values.index(cutoff), places, chart)


def forest_slider(findings: Findings) -> Slider:
    threshold = findings.forest_threshold
    axis = rarity_axis(max(findings.forest_scores.edges[-1], float(rarity(threshold))))
    steps = [float(f"{digits}e-{power}") for power in range(1, 10) for digits in FOREST_STEPS]
    covered = [p for p in steps if 10**-axis.high <= p <= findings.near_forest_p]
    values = sorted({*covered, threshold}, reverse=True)
    labels, places = list(map(chance, values)), axis.place(rarity(values)).round(1).tolist()
    chart = count_plot(axis, findings.forest_scores)
    return Slider("--forest-threshold", values, labels, values.index(threshold), places, chart)


def outcomes(findings: Findings, score: Slider, forest: Slider) -> dict[str, Any]:
    """The tested rows flagged, and their money, by step of `score` and then of `forest`."""
    needed = ["role", "verdict", "score", "forest_p", "difference", "recorded", "currency"]
    rows = pd.concat([findings.flagged[needed], findings.near[needed]])
    rows = rows[rows["role"] == "tested"]
    busiest = sorted(findings.accounts, key=lambda account: -account.tested.rows)
    currencies = [account.currency for account in busiest[:MOST_CURRENCIES]]
    in_currency = [(rows["currency"] == currency).to_numpy() for currency in currencies]
    scores, difference, recorded = (
        rows[name].to_numpy(float) for name in ("score", "difference", "recorded")
    )
    material = np.abs(difference) >= findings.materiality
    as_run = rows["verdict"].isin(OUTSIDE).to_numpy()
    # The forest flags a row at this many of its steps, counting from the loosest.
    depth = (rows["forest_p"].to_numpy(float)[:, None] < forest.values).sum(axis=1) * material
    everywhere = len(forest.values)

    def at_score(outside: np.ndarray) -> dict[str, Any]:
        reach = np.where(outside, everywhere, depth)

        def by_forest_step(weights: np.ndarray | None) -> np.ndarray:
            return np.bincount(reach, weights, everywhere + 1)[:0:-1].cumsum()[::-1]

        def total(wanted: np.ndarray) -> list[float]:
            return [
                round(float(difference[wanted & here].round(2).sum()), 2) for here in in_currency
            ]

        return {
            "outside": int(outside.sum()),
            "above": total(outside & (difference > 0)),
            "below": total(outside & (difference < 0)),
            "flagged": by_forest_step(None).tolist(),
            "recorded": [by_forest_step(recorded * here).round(2).tolist() for here in in_currency],
        }

    steps = [
        at_score(as_run if step == score.start else material & (scores > value))
        for step, value in enumerate(score.values)
    ]
    # Of a ledger too large for memory, not every flagged row is at hand.
    tested = next(count for count in findings.counts if count.role == "tested")
    exact = steps[score.start]["flagged"][forest.start] == tested.high + tested.medium + tested.low
    return {"currencies": currencies, "steps": steps, "exact": exact}
