"""Ledgers whose true relation is known."""

import numpy as np
import pandas as pd

OUTSIDE = ["both", "residual"]
USING = ["Quantity", "Item"]


def purchases(rows, seed=0, items=8, noise=0.03):
    """Amount = Quantity x the item's price, give or take `noise`. Prices ignore the seed."""
    rng = np.random.default_rng(seed)
    prices = np.random.default_rng(99).lognormal(3, 0.8, items).round(2)
    item, quantity = rng.integers(items, size=rows), rng.integers(1, 60, size=rows)
    amount = quantity * prices[item] * np.exp(rng.normal(0, noise, rows))
    names = [f"Item {number}" for number in item]
    return pd.DataFrame({"Item": names, "Quantity": quantity, "Amount": amount.round(2)})


def scaled(table, rows, factor, column="Amount"):
    values = table[column].astype(float)
    return table.assign(**{column: values.mask(table.index.isin(rows), (values * factor).round(2))})


def outside(rows):
    return rows["verdict"].isin(OUTSIDE)
