"""Learn from a ledger's earlier rows, and find errors planted in its later ones.

This is harder than the random split of detection.py, because prices move and new items appear.

python benchmarks/later.py --data ../shared/data
"""

import numpy as np
import pandas as pd
from detection import audited, ranking
from rivals import RIVALS
from trials import Trial, dated_ledgers, later_trial, options, show, trials_of

FIRST = 30  # rows that an auditor has time to follow up
COMPARED = ("log-ols", "log-boosting", "unit-boosting")


def measure(trial: Trial) -> dict[str, float]:
    """Average precision, the planted money in the first rows, and who is given a high priority."""
    rows, recorded = audited(trial), trial.tested[trial.target].to_numpy()
    scores, high = ranking(rows), rows["priority"].eq("high").to_numpy()
    errors = np.abs(recorded - trial.true)
    doubled = trial.planted & (recorded >= 1.99 * trial.true)
    first = np.argsort(-scores, kind="stable")[:FIRST]
    return {
        "auditkit": trial.precision(scores),
        **{name: trial.precision(RIVALS[name](trial)) for name in COMPARED},
        "money found": errors[first].sum() / np.sort(errors)[-FIRST:].sum(),
        "doubled and high": high[doubled].mean() if doubled.any() else np.nan,
        "untouched and high": high[~trial.planted].mean(),
    }


def main() -> None:
    given = options(__doc__, seeds=3).parse_args()
    means = {
        ledger.name: pd.DataFrame(map(measure, trials_of(ledger, later_trial, given.seeds))).mean()
        for ledger in dated_ledgers(given.data)
    }
    show(pd.DataFrame(means).T)


if __name__ == "__main__":
    main()
