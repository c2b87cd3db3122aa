"""The cross-checks beside scikit-learn's own detectors, by AUC on the ODDS outlier data sets.

python benchmarks/odds.py --data ../shared/data/odds
"""

import argparse
import time
import timeit
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from auditkit.model.cross_checks import fit_cross_check
from auditkit.settings import CROSS_CHECKS, Settings

RIVALS = {
    "forest": lambda seed: IsolationForest(random_state=seed),
    "ocsvm": lambda seed: OneClassSVM(),
    "envelope": lambda seed: EllipticEnvelope(random_state=seed),
}


def trial(table: pd.DataFrame, names: Iterable[str], seed: int) -> Iterator[tuple[str, str, float]]:
    """Fits on 60% of the rows, outliers included, and ranks the other 40%."""
    x, outlier = table.drop(columns="outlier").to_numpy(), table["outlier"]
    train, test, _, truth = train_test_split(
        x, outlier, test_size=0.4, stratify=outlier, random_state=seed
    )
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)
    for name in names:
        scores = fit_cross_check(name, train, Settings(seed=seed)).score(test)
        yield name, "auditkit", roc_auc_score(truth, scores)
        if name in RIVALS:
            with warnings.catch_warnings(action="ignore"):  # of singular covariances
                scores = -RIVALS[name](seed).fit(train).score_samples(test)
            yield name, "scikit-learn", roc_auc_score(truth, scores)


def measure(folder: Path, seeds: int, names: Iterable[str] = CROSS_CHECKS) -> pd.DataFrame:
    """The mean AUC over the seeds: a row for each data set, a column for each detector."""
    results = [
        (path.name.removesuffix(".csv.gz"), *result)
        for path in sorted(folder.glob("*.csv.gz"))
        for seed in range(seeds)
        for result in trial(pd.read_csv(path), names, seed)
    ]
    table = pd.DataFrame(results, columns=["data", "check", "by", "auc"])
    return table.pivot_table("auc", index="data", columns=["check", "by"], sort=False)


def forest_speedup(rows: int, columns: int) -> float:
    """How many times as fast the same forest scores here as in scikit-learn, at best of three."""
    x = np.random.default_rng(0).normal(size=(rows, columns))
    ours = fit_cross_check("forest", x[:5000], Settings()).score
    theirs = IsolationForest(random_state=0).fit(x[:5000]).score_samples
    seconds = [
        min(timeit.repeat(partial(score, x), timer=time.process_time, number=1, repeat=3))
        for score in (ours, theirs)
    ]
    return seconds[1] / seconds[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of ODDS .csv.gz files")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    if not any(options.data.glob("*.csv.gz")):
        parser.error(f"{options.data} holds no .csv.gz files")
    table = measure(options.data, options.seeds)
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
    for columns in (4, 12, 100):
        speedup = forest_speedup(100_000, columns)
        print(f"Forest scoring, 100,000 rows x {columns}: {speedup:.1f}x scikit-learn's speed")


if __name__ == "__main__":
    main()
