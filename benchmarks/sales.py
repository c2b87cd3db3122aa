"""Real, inspected fraud: Torgo's sales reports.

30% of the inspected reports are hidden among the uninspected ones. Recall is the share of the
hidden frauds found in the top 10% of that queue; AUC separates hidden frauds from hidden oks.

python benchmarks/sales.py --data ../shared/data
"""

from pathlib import Path

import numpy as np
import pandas as pd
from detection import ranking
from sklearn.metrics import roc_auc_score
from trials import options

import auditkit


def split(data: Path, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The reports with 30% of the labels hidden, and the true labels."""
    rows = pd.read_csv(data / "sales_reports.csv.gz").dropna(subset=["Quant", "Val"])
    rows = rows.reset_index(drop=True)
    truth = rows["Insp"].to_numpy(dtype=str)
    hidden = np.random.default_rng(seed).random(len(rows)) < 0.3
    rows.loc[hidden, "Insp"] = "unkn"
    return rows, truth


def unit_price_rule(rows: pd.DataFrame) -> np.ndarray:
    """An expert's rule for this data: distance from the product's median normal unit price."""
    price = np.log(rows["Val"] / rows["Quant"])
    normal = price[rows["Insp"] == "ok"].groupby(rows["Prod"]).median()
    usual = rows["Prod"].map(normal).fillna(price.groupby(rows["Prod"]).transform("median"))
    return (price - usual).abs().to_numpy()


def auditkit_scores(rows: pd.DataFrame) -> np.ndarray:
    result = auditkit.audit(rows, target="Val", using=["Quant", "Prod"], normal="Insp=ok")
    return ranking(result.rows)


def measure(rows: pd.DataFrame, truth: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    queue = (rows["Insp"] == "unkn").to_numpy()
    truth, scores = truth[queue], scores[queue]
    top = np.argsort(-scores, kind="stable")[: len(scores) // 10]
    known = truth != "unkn"
    recall = (truth[top] == "fraud").sum() / (truth == "fraud").sum()
    return recall, roc_auc_score(truth[known] == "fraud", scores[known])


def main() -> None:
    given = options(__doc__, seeds=5).parse_args()
    splits = [split(given.data, seed) for seed in range(given.seeds)]
    for name, score in {"unit price rule": unit_price_rule, "auditkit": auditkit_scores}.items():
        recall, auc = np.transpose([measure(rows, truth, score(rows)) for rows, truth in splits])
        print(f"{name:16} recall {recall.mean():.3f} {recall.round(3)}  AUC {auc.mean():.3f}")


if __name__ == "__main__":
    main()
