"""Ledgers made straight from typed columns, with no reading involved."""

import numpy as np
import pandas as pd
from pattern_ledgers import run_checks_on

from auditkit.records.ledger import Ledger

KINDS = {"M": "date", "f": "number", "i": "number"}


def typed_ledger(columns, **fields):
    table = pd.DataFrame(columns)
    kinds = {name: KINDS.get(values.dtype.kind, "code") for name, values in table.items()}
    dtypes = {"number": float, "code": "str"}
    table = table.astype({name: dtypes[kind] for name, kind in kinds.items() if kind in dtypes})
    places = pd.DataFrame({"source": 0, "row": table.index + 2, "hidden": False})
    return Ledger("ledger", table, kinds, places, (), **fields)


def cents(rng, rows, typical=200.0, spread=0.8):
    return (typical * rng.lognormal(0, spread, rows)).round(2)


def invoices(rows=400, seed=0):
    """Eight items at haggled prices; Net = Quantity x Unit price, and tax is 0, 5 or 20%."""
    rng = np.random.default_rng(seed)
    item = rng.integers(0, 8, rows)
    quantity = rng.integers(1, 40, rows)
    price = (3 * 1.8**item * rng.lognormal(0, 0.03, rows)).round(2)
    net = (quantity * price).round(2)
    tax = (net * np.array([0.2, 0.05, 0.2, 0])[item % 4]).round(2)
    return pd.DataFrame(
        {
            "Invoice": [f"A-{1000 + row}" for row in range(rows)],
            "Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(rows) % 360, "D"),
            "Supplier": [f"Firm {firm}" for firm in rng.integers(0, 12, rows)],
            "Item": [f"Part {part}" for part in item],
            "Quantity": quantity,
            "Unit price": price,
            "Net": net,
            "Tax": tax,
            "Gross": (net + tax).round(2),
        }
    )


def payslips(rows=400, seed=0):
    """Pay follows grade and hours; the tax is progressive, so no exact rate gives it."""
    rng = np.random.default_rng(seed)
    grade = rng.integers(0, 6, rows)
    hours = rng.integers(100, 190, rows)
    gross = (hours * 12 * 1.3**grade * rng.lognormal(0, 0.02, rows)).round(2)
    tax = (0.2 * (gross - 1000).clip(0) + 0.2 * (gross - 4000).clip(0)).round(2)
    pension = (0.05 * gross).round(2)
    return pd.DataFrame(
        {
            "Grade": [f"G{each}" for each in grade],
            "Hours": hours,
            "Gross pay": gross,
            "Income tax": tax,
            "Pension": pension,
            "Net pay": (gross - tax - pension).round(2),
        }
    )


def loans(rows=400, seed=0, months=(24, 36, 60)):
    """The instalment is the annuity that repays the principal."""
    rng = np.random.default_rng(seed)
    principal = cents(rng, rows, 12_000, 0.6).round(-2)
    rate, term = rng.uniform(3, 14, rows).round(2), rng.choice(months, rows)
    instalment = principal * rate / 1200 / (1 - (1 + rate / 1200) ** -term)
    return pd.DataFrame(
        {
            "loan_amount": principal,
            "term": term,
            "interest_rate": rate,
            "payment": instalment.round(2),
        }
    )


def price_list(rows=60, seed=0):
    """Prices in whole units, and a small discount that has no column, so no product is exact."""
    rng = np.random.default_rng(seed)
    item, quantity = rng.integers(0, 3, rows), rng.integers(1, 30, rows)
    price = (90 * 2.0**item * rng.lognormal(0, 0.04, rows)).round()
    amount = (quantity * price * rng.uniform(0.96, 1, rows)).round(2)
    return pd.DataFrame(
        {
            "Item": [f"Part {n}" for n in item],
            "Quantity": quantity,
            "Unit price": price,
            "Amount": amount,
        }
    )


def recompute(ledger, columns, **options):
    return run_checks_on(ledger, columns, tests="none", **options)["recomputation"]
