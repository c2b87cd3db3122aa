"""Learn from a ledger's earlier rows, and find errors planted in its later ones.

This is harder than the random split of detection.py, because prices move and new items appear.
Rows are ranked by `peer_score`. The rivals' columns, and `score`, are average precisions too.

python benchmarks/later.py --data ../shared/data
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from rivals import RIVALS
from trials import DATES, Ledger, Trial, make_trial, options, real_ledgers, show, unseen_ledgers

import auditkit

FIRST = 30  # leads that an auditor has time to follow up
COMPARED = ("log-ols", "log-boosting", "lightgbm")
OTHER_TIMES = {  # of ledgers that are short in time, or give it only as a year
    "montgomery_payroll": "year_first_hired",
    "nyc_taxi": "pickup",
    "nyc_taxi: total": "pickup",
    "scms_shipments: Line Item Insurance (USD)": "Delivered to Client Date",
}
SIMULATED = {  # how prices move, and the column in which the model is given the time
    "steady": ("Date",),
    "seasons": ("Date",),
    "steps": ("Date",),
    "random walk, by week": ("Week",),
    "random walk, undated": (),
}


def simulated(kind: str, rows: int = 5000, items: int = 40, days: int = 450) -> Ledger:
    """Purchases from twelve vendors. Some items, and one more vendor, appear only late."""
    rng = np.random.default_rng(1)
    day, shares = np.sort(rng.integers(days, size=rows)), 1 / np.arange(1, items + 1)
    item = rng.choice(items, rows, p=shares / shares.sum())
    item = np.where((item % 7 == 6) & (day < 0.7 * days), 0, item)
    vendor = np.where(rng.random(rows) < 0.6, item % 12, rng.integers(12, size=rows))
    vendor = np.where((day > 0.75 * days) & (rng.random(rows) < 0.08), 12, vendor)
    shocks = rng.normal(0, 1, (items, days))
    phase = 2 * np.pi * np.arange(days) / 365 + rng.normal(0, 0.7, (items, 1))
    movement, noise = {
        "steady": (0 * shocks, 0.05),
        "seasons": (rng.uniform(0.1, 0.5, (items, 1)) * np.cos(phase), 0.05),
        "steps": (((0.06 + 0.1 * shocks) * (rng.random(shocks.shape) < 1 / 150)).cumsum(1), 0),
    }.get(kind, (0.012 * shocks.cumsum(axis=1), 0.03))
    price = rng.normal(3, 1, items)[item] + rng.normal(0, 0.02, 13)[vendor] + movement[item, day]
    quantity = rng.integers(1, 60, rows)
    table = {
        "Date": pd.Timestamp("2024-06-01") + pd.to_timedelta(day, "D"),
        "Week": day // 7,
        "Item": [f"Item {number}" for number in item],
        "Vendor": [f"Vendor {number}" for number in vendor],
        "Quantity": quantity,
        "Amount": (quantity * np.exp(price + rng.normal(0, noise, rows)).round(2)).round(2),
    }
    using = ["Quantity", "Item", "Vendor", *SIMULATED[kind]]
    return Ledger(kind, pd.DataFrame(table), "Amount", using)


def ledgers(data: Path, which: str) -> Iterator[tuple[Ledger, str]]:
    """Each ledger with the column by which it is split."""
    if which == "simulated":
        return ((simulated(kind), "Date") for kind in SIMULATED)
    times = DATES if which == "dated" else OTHER_TIMES
    found = (*real_ledgers(data), *(unseen_ledgers(data) if which == "other" else ()))
    return ((ledger, times[ledger.name]) for ledger in found if ledger.name in times)


def money_found(leads: pd.DataFrame, errors: np.ndarray) -> float:
    """The planted money in the first leads, over the most that as many single rows could hold.

    A lead counts only if half its rows are planted, so a lead of everything finds nothing.
    """
    pointed = [
        rows for rows in leads["rows"][:FIRST] if 2 * np.count_nonzero(errors[rows]) >= len(rows)
    ]
    return errors[list(set().union(*pointed))].sum() / np.sort(errors)[-FIRST:].sum()


def measure(trial: Trial, rivals: list[str]) -> dict[str, float]:
    result = auditkit.audit(trial.tested, trial.target, trial.using, reference=trial.reference)
    rows, recorded = result.rows, trial.tested[trial.target].to_numpy()
    high = rows["priority"].eq("high").to_numpy()
    doubled = trial.planted & (recorded >= 1.99 * trial.true)
    return {
        "precision": trial.precision(rows["peer_score"].fillna(0)),
        "money found": money_found(result.leads, np.abs(recorded - trial.true)),
        "doubled and high": high[doubled].mean() if doubled.any() else np.nan,
        "untouched and high": high[~trial.planted].mean(),
        "score": trial.precision(rows["score"].fillna(0)),
        **{name: trial.precision(RIVALS[name](trial)) for name in rivals},
    }


def main() -> None:
    parser = options(__doc__, seeds=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--ledgers", choices=("dated", "other", "simulated"), default="dated")
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(COMPARED))
    given = parser.parse_args()
    seeds, means = range(given.first_seed, given.first_seed + given.seeds), {}
    for ledger, time in ledgers(given.data, given.ledgers):
        trials = (make_trial(ledger, seed, date=time) for seed in seeds)
        means[ledger.name] = pd.DataFrame(measure(one, given.rivals) for one in trials).mean()
    show(pd.DataFrame(means).T)


if __name__ == "__main__":
    main()
