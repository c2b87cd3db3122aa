"""Audit sampling: how often the bound holds, and what examining the leads first does to it.

python benchmarks/sampling.py --data ../shared/data [--seeds 1000] [--study coverage|leads]
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from trials import Ledger, options, real_ledgers

import auditkit
from auditkit.sample_pipeline import MOST_EXAMINED
from auditkit.sampling.evaluate import evaluate
from auditkit.sampling.records import SampleDesign, SamplePlan
from auditkit.sampling.select import select

METHODS = ("units", "random", "stratified")
SIZES = (100, 400)
MOST_ROWS = 10_000
EXAMINED, LEAD_ROWS = 150, 30
Books = tuple[pd.Series, pd.Series]  # the recorded amounts and the true ones


def padded(true: pd.Series, share: float, least: float, most: float, seed: int = 0) -> Books:
    """This share of the positive amounts, multiplied by `least` to `most`."""
    rng = np.random.default_rng(seed)
    wrong = (rng.random(len(true)) < share) & (true > 0)
    return true.mask(wrong, (true * rng.uniform(least, most, len(true))).round(2)), true


def invented(recorded: pd.Series, share: float, seed: int = 0) -> Books:
    """This share of the rows should not be there at all, and looks like any other."""
    wrong = (np.random.default_rng(seed).random(len(recorded)) < share) & (recorded > 0)
    return recorded, recorded.mask(wrong, 0.0)


def populations(data: Path) -> Iterator[tuple[str, Books]]:
    build = pd.read_csv(data / "sampling" / "jfa_buildit.csv.gz")
    yield "BuildIt", (build["bookValue"], build["auditValue"])
    snap = pd.read_csv(data / "sampling" / "snap_qc_fy2024_payments.csv.gz")
    yield "SNAP", (snap["issued"].astype(float), snap["issued"] - snap["error_amount"])
    amounts = pd.read_csv(data / "ledgers" / "craig_school_payables.csv.gz")["Amount"]
    yield "payables, 2% padded", padded(amounts, 0.02, 1.2, 3)
    yield "payables, 5% invented", invented(amounts, 0.05)
    yield "payables, 30% padded", padded(amounts, 0.3, 1.05, 1.5)


def draws(books: Books, plan: SamplePlan, seeds: int, reviewed=False) -> pd.DataFrame:
    """The evaluation of each seed's sample. The ledger is not read again for each."""
    recorded, true = books
    frame = pd.DataFrame({"recorded": recorded, "currency": "", "reviewed": reviewed, "cells": 0})
    frame = frame.assign(label=frame.index).sort_values("recorded", ascending=False)
    lines = []
    for seed in range(seeds):
        drawn = select(frame, replace(plan, seed=seed))
        design = SampleDesign(plan, "", "Amount", "", drawn.strata, drawn.interval, drawn.items)
        found = evaluate(design, true[drawn.items.index])
        t = stats.t.ppf(plan.confidence, design.drawn.sum() - 1)
        limits = {name: it.total + t * it.standard_error for name, it in found.classical.items()}
        lines.append({"projected": found.projected, "upper": found.upper, **limits})
    return pd.DataFrame(lines)


def overstatement(books: Books) -> float:
    recorded, true = books
    return (recorded - true).clip(lower=0).sum()


def coverage(data: Path, seeds: int) -> pd.DataFrame:
    """Also that of the one-sided t limits, which auditkit does not offer."""
    lines = {}
    for name, books in populations(data):
        truth = overstatement(books)
        for method in METHODS:
            for size in SIZES:
                found = draws(books, SamplePlan(method, 0.95, np.inf, size=size), seeds) / truth
                held = (found.drop(columns="projected") >= 1).mean().add_suffix(" holds")
                lines[name, method, size] = {
                    "projected / true": found["projected"].mean(),
                    "its standard error": found["projected"].sem(),
                    "upper / true": found["upper"].mean(),
                    **held,
                }
    return pd.DataFrame(lines).T


def lead_rows(ledger: Ledger, recorded: pd.Series) -> pd.Series:
    """The rows of the first leads that can count as examined, from a run with nothing marked."""
    table = ledger.rows.assign(**{ledger.target: recorded})[[*ledger.using, ledger.target]]
    leads = auditkit.audit(table, ledger.target, ledger.using, normal="none").leads["rows"]
    rows = dict.fromkeys(
        row for rows in leads if len(rows) <= MOST_EXAMINED for row in rows if recorded[row] > 0
    )
    return pd.Series(recorded.index.isin(list(rows)[:LEAD_ROWS]), recorded.index)


def leads_first(data: Path, seeds: int) -> pd.DataFrame:
    """The same number of items examined: all sampled, or some as leads and the rest sampled."""
    lines = {}
    for ledger in real_ledgers(data):
        if len(ledger.rows) < 10 * EXAMINED:
            continue
        rows = ledger.rows.sample(min(MOST_ROWS, len(ledger.rows)), random_state=0)
        ledger = replace(ledger, rows=rows.reset_index(drop=True))
        amounts = ledger.rows[ledger.target].astype(float)
        recipes = {
            "0.3% times 5 to 10": padded(amounts, 0.003, 5, 10),
            "2% times 1.2 to 3": padded(amounts, 0.02, 1.2, 3),
            "1% invented": invented(amounts, 0.01),
        }
        for recipe, books in recipes.items():
            reviewed, truth = lead_rows(ledger, books[0]), overstatement(books)
            plan = SamplePlan("units", 0.95, np.inf, size=EXAMINED)
            alone = draws(books, plan, seeds)
            after = draws(books, replace(plan, size=EXAMINED - reviewed.sum()), seeds, reviewed)
            lines[recipe, ledger.name] = {
                "error in the leads": overstatement((books[0][reviewed], books[1][reviewed]))
                / truth,
                "bound, over that of a sample alone": after["upper"].mean() / alone["upper"].mean(),
                "holds": (after["upper"] >= truth).mean(),
            }
    return pd.DataFrame(lines).T.sort_index()


if __name__ == "__main__":
    studies = {"coverage": coverage, "leads": leads_first}
    parser = options(__doc__, seeds=1_000)
    parser.add_argument("--study", choices=studies)
    given = parser.parse_args()
    for title in [given.study] if given.study else studies:
        print(studies[title](given.data, given.seeds).round(3).to_string(), end="\n\n")
