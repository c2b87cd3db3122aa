"""Purchases whose prices move, split into the earlier rows and the later ones."""

import numpy as np
import pandas as pd

import auditkit

USING = ["Quantity", "Item", "Vendor", "Date"]
START, CUT = pd.Timestamp("2024-07-01"), pd.Timestamp("2025-04-01")
JULY = pd.Timestamp("2025-07-01")


def purchases(seed=0, rows=2000, items=12, noise=0.04, season=0.0, steps=0.0):
    """Fifteen months. Each item has a main vendor, and perhaps a season and steps in its price."""
    rng = np.random.default_rng(seed)
    day, item = np.sort(rng.integers(457, size=rows)), rng.integers(items, size=rows)
    vendor = np.where(rng.random(rows) < 0.8, item % 6, rng.integers(6, size=rows))
    jumps = rng.normal(0, steps, (items, 457)) * (rng.random((items, 457)) < 1 / 120)
    price = rng.normal(3, 0.8, items)[item] + jumps.cumsum(axis=1)[item, day]
    price += season * rng.uniform(0.5, 1, items)[item] * np.cos(2 * np.pi * day / 365)
    quantity = rng.integers(1, 40, rows)
    return pd.DataFrame(
        {
            "Date": START + pd.to_timedelta(day, "D"),
            "Item": [f"Item {number}" for number in item],
            "Vendor": [f"Vendor {number}" for number in vendor],
            "Quantity": quantity,
            "Amount": (quantity * np.exp(price + rng.normal(0, noise, rows))).round(2),
        }
    )


def raised(table, rows, factor):
    return table.assign(Amount=(table["Amount"] * np.where(rows, factor, 1)).round(2))


def later(table):
    return table[table["Date"] >= CUT]


def fit_earlier(table, using=USING, **options):
    return auditkit.fit(table[table["Date"] < CUT], "Amount", using, **options)
