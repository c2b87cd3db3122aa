"""Reasons for rows that are far from their peers, in figures that a filter on the sheet repeats."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.findings.reasons import cell_texts, day_text, full_text, price_text
from auditkit.model.inputs import NumberColumn
from auditkit.phrases import count, money, series

UNDATED = -1e18  # before every time
REACH = 4  # rows on each side, before the band is widened to whole days
LEAST_SHOWN = 0.3  # of a row's own residual must show in the quoted prices
FEWEST_OF_PARTY = 3
QUOTE = ("rows quoted", "median", "first", "last", "of party")


def quotes(rows: pd.DataFrame, side: pd.Series) -> pd.DataFrame:
    """The QUOTE of each row in `side`, if nearby rows' median price bears out its own residual.

    `side` has those residuals, turned round where the unit price is negative.
    `rows` has the `item`, `party`, `day` and `unit price` of all the tested rows of their items.
    The rows of a row's own party are preferred.
    """
    rows = rows[rows["unit price"].notna() & rows["item"].isin(rows["item"][side.index])]
    found: dict[int, tuple[float, ...]] = {}
    for keys, fewest in ((["item"], 1), (["item", "party"], FEWEST_OF_PARTY)):
        ordered = rows.sort_values([*keys, "day", "unit price"])
        group = ordered.groupby(keys, sort=False).ngroup().to_numpy()
        days, prices = ordered["day"].to_numpy(), ordered["unit price"].to_numpy()
        bands: dict[tuple[int, int], np.ndarray] = {}
        for record, way, at in zip(
            side.index, side, ordered.index.get_indexer(side.index), strict=True
        ):
            if at < 0:
                continue
            start, end = _band(group, days, at)
            if (start, end) not in bands:
                bands[start, end] = np.sort(prices[start:end])
            if (others := end - start - 1) < fewest:
                continue
            band = bands[start, end]
            middle = np.array([(others - 1) // 2, others // 2])
            median = band[middle + (middle >= band.searchsorted(prices[at]))].mean()
            differs = price_text(prices[at]) != price_text(median)
            if differs and (prices[at] - median) / way > LEAST_SHOWN * min(
                abs(prices[at]), abs(median)
            ):
                found[record] = others, median, days[start], days[end - 1], len(keys) - 1
    return pd.DataFrame(list(found.values()), pd.Index(found, dtype="int64"), QUOTE, dtype=float)


def _band(group: np.ndarray, days: np.ndarray, at: int) -> tuple[int, int]:
    """The positions of whole days around a row; its whole group if some have no date."""
    start, end = group.searchsorted(group[at]), group.searchsorted(group[at], "right")
    own = days[start:end]
    before, after = (own.searchsorted(days[at], side) for side in ("left", "right"))
    reach = REACH * (after - before <= 2 * REACH)
    first, last = own[max(before - reach, 0)], own[min(after + reach, len(own)) - 1]
    if first == UNDATED:
        return start, end
    return start + own.searchsorted(first), start + own.searchsorted(last, "right")


@dataclass(frozen=True)
class PeerWording:
    """The columns that a reason names."""

    target: str
    codes: tuple[str, ...]  # the item and the currency
    party: str | None
    time: NumberColumn | None
    quantity: NumberColumn | None

    def reasons(self, table: pd.DataFrame, figures: pd.DataFrame) -> list[str]:
        """`figures` has the rows' results, each with its `unit price` and QUOTE."""
        cells = {name: cell_texts(table[name]) for name in filter(None, (*self.codes, self.party))}
        per = f" a unit of {self.quantity.column}" if self.quantity else ""
        said = []
        for at, row in enumerate(figures.to_dict("records")):
            amount, gap = row["recorded"], row["peer_difference"]
            how = f"{money(abs(gap))} {'above' if gap > 0 else 'below'}"
            if amount - min(gap, 0) < 0:
                how = f"a credit {money(abs(gap))} {'smaller' if gap > 0 else 'larger'} than"
            first = (
                f"{self.target} {money(amount)} is {how} the {money(amount - gap)} that comparable "
                f"tested rows point to (the normal rows alone give {money(row['expected'])})."
            )
            if np.isnan(row["median"]):
                said.append(f"{first} No group of like rows bears this out, so the flag is weak.")
                continue
            names = [*self.codes, *[self.party] * int(row["of party"])]
            shared = [cells[name][at] for name in names if name]
            if self.time and row["first"] != UNDATED:
                ends = map(
                    day_text if self.time.is_date else full_text, (row["first"], row["last"])
                )
                shared.append(f"{self.time.column} {' to '.join(dict.fromkeys(ends))}")
            said.append(
                f"{first} The {count(int(row['rows quoted']), 'other tested row')}"
                f"{f' with {series(shared)}' * bool(shared)} had a median of "
                f"{price_text(row['median'])}{per}; this one has {price_text(row['unit price'])}."
            )
        return said
