"""Whether grouping like free-text descriptions into items helps to find planted errors.

python benchmarks/descriptions.py --data ../shared/data
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from detection import marked
from sklearn.feature_extraction.text import TfidfVectorizer
from trials import Ledger, make_trial, options, show

ROWS = 9000
ALIKE = 0.6  # the cosine from which two descriptions are of one item
LEDGERS = {
    "wvu_purchase_orders": ("Amount", ["Quantity", "Category", "Supplier", "UOM"]),
    "craig_school_payables": ("Amount", ["Vendor_Name", "Account_Name"]),
    "online_retail": ("LineTotal", ["Quantity", "Country"]),  # as if it had no stock codes
}


def words(texts: pd.Series) -> pd.Series:
    """Those of three letters or more. Dates and references have digits, and are left out."""
    return texts.fillna("").str.lower().str.findall(r"\b[^\W\d]{3,}\b")


def clusters(texts: pd.Series) -> pd.Series:
    """Each text joins the commonest one that is alike by tf-idf, and that has joined no other."""
    cleaned = words(texts).str.join(" ")
    distinct = cleaned.value_counts().index
    vectors = TfidfVectorizer().fit_transform(distinct)
    alike = ((vectors @ vectors.T) >= ALIKE).tocsr()
    leader = np.full(len(distinct), -1)
    for at in range(len(distinct)):
        if leader[at] < 0:
            near = np.append(alike[at].indices, at)
            leader[near[leader[near] < 0]] = at
    return cleaned.map(pd.Series(distinct[leader], distinct))


GROUPINGS = {
    "same text": lambda texts: texts.fillna(""),
    "same words": lambda texts: words(texts).str.join(" "),
    "first two words": lambda texts: words(texts).str[:2].str.join(" "),
    "tf-idf clusters": clusters,
}


def variants(data: Path, name: str) -> Iterator[tuple[str, Ledger]]:
    target, using = LEDGERS[name]
    rows = pd.read_csv(data / "ledgers" / f"{name}.csv.gz", nrows=ROWS, low_memory=False)
    ledger = Ledger(name, rows, target, using)
    yield "no description", ledger
    for title, group in GROUPINGS.items():
        items = rows.assign(Item=group(rows["Description"]))
        yield title, replace(ledger, rows=items, using=[*using, "Item"])


def precision(ledger: Ledger, seeds: int) -> float:
    trials = (make_trial(ledger, seed) for seed in range(seeds))
    return float(np.mean([trial.precision(marked(trial)) for trial in trials]))


def main() -> None:
    given = options(__doc__, seeds=3).parse_args()
    table = {
        name: {title: precision(one, given.seeds) for title, one in variants(given.data, name)}
        for name in LEDGERS
    }
    show(pd.DataFrame(table).T)


if __name__ == "__main__":
    main()
