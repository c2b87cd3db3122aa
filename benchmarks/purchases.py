"""A simulated purchase ledger of any size, for the benchmarks of speed."""

import numpy as np
import pandas as pd
import pyarrow as pa

OPTIONS = {"target": "Amount", "using": "Quantity,Item,Region", "normal": "Status=OK"}
PRICES = np.random.default_rng(0).lognormal(3, 1, 2_000)


def purchases(rows: int, first: int = 0, large_firm: bool = False) -> pd.DataFrame:
    """Twelve columns. Six rows in ten are marked OK, and one in a hundred of the rest is padded.

    A small firm buys 60 items from 800 vendors. A large one buys 2,000 items, most of them
    rarely, from 5,000. `first` numbers the first row and seeds the draw, so that a long ledger
    can be made in blocks.
    """
    rng = np.random.default_rng(first)
    item = rng.zipf(1.2, rows) % len(PRICES) if large_firm else rng.integers(60, size=rows)
    region, quantity = rng.integers(6, size=rows), rng.integers(1, 200, size=rows)
    normal = rng.random(rows) < 0.6
    padding = np.where(~normal & (rng.random(rows) < 0.01), 1.4, 1)
    price = PRICES[item] * (1 + 0.03 * region) * rng.lognormal(0, 0.04, rows) * padding
    return pd.DataFrame(
        {
            "Invoice": _codes("INV-", 100_000 + first + np.arange(rows)),
            "Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=rows), "D"),
            "Vendor": _codes("Vendor ", rng.integers(5_000 if large_firm else 800, size=rows)),
            "Item": _codes("Item ", item),
            "Region": _codes("Region ", region),
            "Buyer": _codes("B", rng.integers(40, size=rows)),
            "Account": _codes("6", rng.integers(100, 140, size=rows)),
            "Order": rng.integers(10**6, 10**7, size=rows),
            "Memo": _codes("Delivery note ", rng.integers(10**5, size=rows)),
            "Quantity": quantity,
            "Amount": (quantity * price).round(2),
            "Status": np.where(normal, "OK", None),
        }
    )


def _codes(prefix: str, numbers: np.ndarray) -> pd.Series:
    return prefix + pd.Series(pa.array(numbers).cast(pa.string()), dtype="str")
