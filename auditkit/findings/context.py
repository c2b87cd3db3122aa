"""What stands beside a finding: normal rows like it, and the other tests that hit it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditkit.findings.similar import similar_rows
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.ledger import Ledger
from auditkit.records.places import place_names

MOST_COMPARED = 20_000  # the findings, from the worst down, that are given similar rows


def comparisons(
    wanted: pd.DataFrame, normal: Sequence[Ledger], columns: Columns, drivers: Sequence[str]
) -> tuple[pd.Series, pd.DataFrame, pd.Series]:
    """For each wanted row the labels of similar rows, then those rows' cells and places."""
    pool = pd.concat([ledger.table for ledger in normal]) if normal else wanted.iloc[:0]
    pool = pool[~pool.index.isin(wanted.index)].reindex(columns=wanted.columns.union(pool.columns))
    found = similar_rows(pool, wanted.head(MOST_COMPARED), columns, drivers).tolist()
    labels = pd.Index(sorted({label for row in found for label in row}), dtype="int64")
    places = [_places(ledger, labels[labels.isin(ledger.table.index)]) for ledger in normal]
    return (
        pd.Series(found + [()] * (len(wanted) - len(found)), index=wanted.index, dtype=object),
        pool.loc[labels, wanted.columns],
        pd.concat(places).loc[labels] if places else pd.Series(dtype="str"),
    )


def _places(ledger: Ledger, labels: pd.Index) -> pd.Series:
    """A separate reference's rows, which have negative labels, are named with their file."""
    names = place_names(ledger.sources, ledger.places.loc[labels], bool((labels < 0).any()))
    return pd.Series(names, index=labels, dtype="str")


def other_tests(records: pd.Index, checks: Sequence[CheckResult]) -> pd.Series:
    """For each record, the titles of the checks that hit it."""
    titles: list[tuple[str, ...]] = [()] * len(records)
    for check in checks:
        for at in np.flatnonzero(records.isin(check.hit)):
            titles[at] += (check.title,)
    return pd.Series(titles, index=records, dtype=object)
