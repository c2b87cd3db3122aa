"""What a blank in the currency column stands for, where whole months were left unfilled.

Blanks among stated currencies may well mean the home currency, which no row names, so they are
compared only with each other. But where an export began to fill the column one day, keeping them
apart would cut every party's history in two.
"""

from functools import partial

import pandas as pd

from auditkit.engine.partitions import Partitions
from auditkit.keys import NO_DAY, currency_ids, day_numbers
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice
from auditkit.records.scored import ScoredRows

UNFILLED = 0.99  # the share of blanks in a month that was left unfilled
MOST = 0.8  # of the blanks lie in such months; as many of the other months' rows name one currency
FEWEST_ROWS = 100  # that name it


def blank_currency(partitions: Partitions, columns: Columns) -> str:
    """The currency that blanks are compared as, or "" if they stay apart."""
    if not (columns.currency and columns.date) or columns.entry:
        return ""
    parts = pd.concat(partitions.map(partial(_rows_by_month, columns)))
    rows = parts.groupby(level=[0, 1]).sum().unstack(fill_value=0)
    if "" not in rows or len(rows.columns) == 1:
        return ""
    unfilled = rows[""] >= UNFILLED * rows.sum(axis=1)
    filled = rows[~unfilled].sum()
    main = filled.drop("").idxmax()
    usual = filled[main] >= max(MOST * filled.sum(), FEWEST_ROWS)
    return str(main) if usual and filled[""] <= (1 - MOST) * rows[""].sum() else ""


def choices(currency: str, columns: Columns) -> tuple[Choice, ...]:
    """Says what the blanks were taken for, if anything."""
    if not currency:
        return ()
    why = f"{columns.currency} is blank for whole months, and mostly {currency} in the others"
    return (Choice("Blank currency", f"{currency} in the leads", why, "--currency"),)


def _rows_by_month(columns: Columns, rows: ScoredRows) -> pd.Series:
    table = rows.ledger.table
    day, (ids, names) = day_numbers(table, columns.date), currency_ids(table, columns.currency)
    dated = day != NO_DAY
    month = day[dated].astype("datetime64[D]").astype("datetime64[M]").astype(int)
    return pd.DataFrame({"month": month, "currency": names[ids[dated]]}).value_counts()
