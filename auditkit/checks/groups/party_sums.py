"""What each party's rows add up to, in a form that merges across chunks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.keys import BLANK, NO_DAY, code_ids, currency_ids, day_numbers
from auditkit.records.columns import Columns

# A row counts for at most this many of its usual spreads, so a wild one cannot carry a party.
NEAR_LIMIT = 3.0
FAR_LIMIT = 30.0  # for a party whose rows are nearly all past the near limit
EXAMPLES = 20  # tested records kept for each party
SMALLEST = ("first_record", "first_tested_day")


@dataclass(frozen=True)
class PartySums:
    sums: pd.DataFrame  # by `code_key` and currency
    examples: pd.Series  # the `code_key` of those records, by record


def sum_by_party(table: pd.DataFrame, judged: pd.DataFrame, columns: Columns) -> PartySums:
    if columns.party is None:
        table, judged = table.iloc[:0], judged.iloc[:0]
    values = table[columns.party or columns.target]
    party, keys = code_ids(values)
    currency, currencies = currency_ids(table, columns.currency)
    terms = _terms(table, judged, columns)
    cell = np.where(party == BLANK, np.nan, party * len(currencies) + currency)
    sums = _reduce(terms.groupby(cell))
    owner, money = np.divmod(sums.index.to_numpy(dtype=np.int64), len(currencies))
    sums["party"] = values.loc[sums["first_record"]].array
    sums.index = pd.MultiIndex.from_arrays(
        [keys[owner], currencies[money]], names=["key", "currency"]
    )
    first = _first_of_each(pd.Series(party, index=table.index)[terms["tested"] & (party != BLANK)])
    return PartySums(sums.sort_index(), pd.Series(keys[first.to_numpy()], index=first.index))


def merge_sums(parts: list[PartySums]) -> PartySums:
    stacked = pd.concat([part.sums for part in parts]).sort_values("first_record")
    levels = ["key", "currency"]
    sums = _reduce(stacked.drop(columns="party").groupby(level=levels))
    sums["party"] = stacked["party"].groupby(level=levels).first()
    return PartySums(sums, _first_of_each(pd.concat([part.examples for part in parts])))


def main_currency(sums: pd.DataFrame, rows: str) -> pd.DataFrame:
    """For each party, by key, the line of the currency with the most of those `rows`."""
    lines = sums.reset_index().sort_values(rows, ascending=False, kind="stable")
    return lines.drop_duplicates("key").set_index("key").sort_index()


def _terms(table: pd.DataFrame, judged: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Each row's share of every sum."""
    amount = table[columns.target].to_numpy(dtype=float)
    difference = amount - judged["peer_expected"].to_numpy(dtype=float)
    standard = (judged["peer_residual"] / judged["peer_spread"]).to_numpy(dtype=float)
    scored = np.isfinite(difference) & ~np.isnan(standard)
    tested = (judged["role"] == "tested").to_numpy()
    difference, standard = np.where(scored, difference, 0), np.where(scored, standard, 0)
    near, far = standard.clip(-NEAR_LIMIT, NEAR_LIMIT), standard.clip(-FAR_LIMIT, FAR_LIMIT)
    terms = {
        "rows": scored,
        "above": difference > 0,
        "below": difference < 0,
        "distant": np.abs(standard) > NEAR_LIMIT,
        "recorded": np.where(scored, amount, 0),
        "expected_size": np.where(scored, np.abs(amount - difference), 0),
        "difference": difference,
        "difference_squares": difference**2,
        "near": near,
        "near_squares": near**2,
        "far": far,
        "far_squares": far**2,
        "tested_rows": scored & tested,
        "tested_near": near * tested,
        "tested_near_squares": near**2 * tested,
        "tested_above": (difference > 0) & tested,
        "reference": ~tested,
        "tested": tested,
        "tested_amount": np.where(tested & np.isfinite(amount), amount, 0),
        "first_record": table.index.to_numpy(),
        "first_tested_day": np.where(tested, day_numbers(table, columns.date), NO_DAY),
    }
    return pd.DataFrame(terms, index=table.index, copy=False)


def _reduce(grouped: pd.api.typing.DataFrameGroupBy) -> pd.DataFrame:
    return grouped.sum().assign(**grouped[list(SMALLEST)].min())


def _first_of_each(parties: pd.Series) -> pd.Series:
    parties = parties.sort_index()
    return parties.groupby(parties).head(EXAMPLES)
