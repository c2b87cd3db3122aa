"""What each optional step of the `auto` model is worth: every benchmark, with that step off.

The first line gives the whole model's figures, and each other line the change without one step.
Figures are average precision, but for three: "sales" is the recall of sales.py, "false alarms" the
share of clean simulated rows outside the 99% range, and "seconds" processor time. "own rates",
"catch-all" and "discount" are simulated.

python benchmarks/ablation.py --data ../shared/data
"""

import json
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import calibration
import numpy as np
import pandas as pd
import sales
from detection import marked, precision, ranking
from sklearn.metrics import average_precision_score
from trials import (
    Ledger,
    Recipe,
    corrupted,
    dated_ledgers,
    later_trial,
    make_trial,
    options,
    real_ledgers,
    simulated_ledgers,
    unseen_ledgers,
)

import auditkit
from auditkit.model import tuning

Benchmark = Callable[[], float]


def planted(ledgers: list[Ledger], recipe: Recipe, seeds: int) -> float:
    return precision(ledgers, {"auditkit": marked}, range(seeds), recipe)["auditkit"].mean()


def real_frauds(rows: pd.DataFrame, truth: np.ndarray) -> float:
    return sales.measure(rows, truth, sales.auditkit_scores(rows))[0]


def textbook(folder: Path) -> float:
    """How well the published outliers of small data sets lead, with nothing marked."""
    found = []
    for name, known in json.loads((folder / "known_outliers.json").read_text()).items():
        table = pd.read_csv(folder / f"{name}.csv")
        rows = auditkit.audit(table, known["target"], known["using"]).rows
        found.append(
            average_precision_score((rows.index + 1).isin(known["outliers"]), ranking(rows))
        )
    return np.mean(found)


def false_alarms(seeds: int) -> float:
    runs = [(noise, seed) for noise in calibration.NOISES for seed in range(3 * seeds)]
    return np.mean([calibration.false_alarms(500, *run)["outside range"] for run in runs])


def benchmarks(data: Path, seeds: int, most_rows: int) -> dict[str, Benchmark]:
    def thinned(ledgers: Iterable[Ledger]) -> list[Ledger]:
        return [
            replace(ledger, rows=ledger.rows.sample(most_rows, random_state=0))
            if len(ledger.rows) > most_rows
            else ledger
            for ledger in ledgers
        ]

    real = thinned(real_ledgers(data))
    return {
        "random split": partial(planted, real, make_trial, seeds),
        "unseen": partial(planted, thinned(unseen_ledgers(data)), make_trial, seeds),
        "wrong normals": partial(planted, real, corrupted, seeds),
        "later rows": partial(planted, thinned(dated_ledgers(data)), later_trial, seeds),
        "sales": partial(real_frauds, *sales.split(data, 0)),
        "textbook": partial(textbook, data / "classics"),
        **{one.name: partial(planted, [one], make_trial, seeds) for one in simulated_ledgers()},
        "false alarms": partial(false_alarms, seeds),
    }


def measure(chosen: dict[str, Benchmark], *steps_off: str) -> pd.Series:
    print("Without:", ", ".join(steps_off) or "nothing", file=sys.stderr)
    start = time.process_time()
    with tuning.without(*steps_off):
        figures = {name: benchmark() for name, benchmark in chosen.items()}
    return pd.Series(figures | {"seconds": round(time.process_time() - start)})


def main() -> None:
    parser = options(__doc__, seeds=2)
    parser.add_argument("--rows", type=int, default=15_000, help="the most taken from a ledger")
    steps = list(tuning.OPTIONAL_STEPS)
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    given = parser.parse_args()
    chosen = benchmarks(given.data, given.seeds, given.rows)
    whole = measure(chosen)
    changes = {f"no {step}": measure(chosen, step) - whole for step in given.steps}
    print(pd.DataFrame({"whole model": whole, **changes}).T.round(3).to_string())


if __name__ == "__main__":
    main()
