"""Which rows each currency's model can learn from."""

import numpy as np
import pandas as pd

from auditkit.keys import canonical_order, code_key
from auditkit.phrases import count, number
from auditkit.records.columns import Columns

FEWEST_ROWS = 8


def amounts_of(table: pd.DataFrame, columns: Columns) -> np.ndarray:
    amounts = table[columns.target].to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(amounts), amounts, np.nan)


def by_currency(
    table: pd.DataFrame, columns: Columns, wanted: np.ndarray
) -> dict[str, tuple[str, np.ndarray]]:
    """By each currency's key: how the ledger writes it, and the positions of its wanted rows."""
    rows = np.flatnonzero(wanted)
    if columns.currency is None:
        return {"": ("", rows)}
    names = table[columns.currency].iloc[rows].astype("str").fillna("")
    groups = names.groupby(code_key(names).to_numpy()).indices
    return {str(key): (names.iloc[at[0]], rows[at]) for key, at in groups.items()}


def fit_to_learn(
    table: pd.DataFrame, columns: Columns, marked: bool
) -> tuple[list[tuple[str, np.ndarray]], str]:
    """Each currency that can be modelled, the commonest first, or else why none can.

    The rows are sorted by their values, so that their order in the ledger changes no fit.
    """
    amounts, target = amounts_of(table, columns), columns.target
    order = canonical_order(table, (target, *columns.using))
    found = by_currency(table.iloc[order], columns, ~np.isnan(amounts[order])).values()
    groups = sorted(((name, order[at]) for name, at in found), key=lambda g: -len(g[1]))
    enough = [(currency, rows) for currency, rows in groups if len(rows) >= FEWEST_ROWS]
    kind = "normal row" if marked else "row"
    if not enough:
        most = count(len(groups[0][1]) if groups else 0, kind)
        where = " in any one currency" if columns.currency else ""
        fix = "Take more rows as normal." if marked else "Use a longer ledger."
        return [], (
            f"Too few {kind}s to learn from: {most} with a figure in {target}{where}, and at least "
            f"{FEWEST_ROWS} are needed. {fix}"
        )
    varied = [(currency, rows) for currency, rows in enough if np.ptp(amounts[rows]) > 0]
    if not varied:
        return [], (
            f"{target} is constant: it is {number(amounts[enough[0][1][0]])} in every {kind}, so "
            "there is nothing to learn. Choose another column with --target."
        )
    return varied, ""
