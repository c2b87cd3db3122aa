"""Ledgers for the report's and the page's tests."""

from dataclasses import replace

import numpy as np
import pandas as pd

import auditkit

PRICES = {"Toner": 35.0, "Paper": 4.2, "Desk": 310.0, "Lamp": 22.0}
PADDED, SHORT = 398, 399  # records; a CSV file shows them in rows 400 and 401
OPTIONS = {
    "target": "Amount",
    "using": ["Quantity", "Item"],
    "normal": "Status=OK",
    "party": "Vendor",
    "document": "Invoice",
    "model": "ols",
}


def purchases(rows=400, seed=0):
    """The first half is marked OK. Of the last two rows, one is far too high and one too low."""
    rng = np.random.default_rng(seed)
    item, quantity = rng.choice(list(PRICES), rows), rng.integers(1, 40, rows)
    amount = quantity * pd.Series(item).map(PRICES).to_numpy() * rng.lognormal(0, 0.05, rows)
    amount[-2:] *= [5, 0.4]
    return pd.DataFrame(
        {
            "Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(rows) % 360, "D"),
            "Invoice": [f"INV-{number}" for number in range(1000, 1000 + rows)],
            "Vendor": rng.choice([f"Vendor {letter}" for letter in "ABCDEFGH"], rows),
            "Item": item,
            "Quantity": quantity,
            "Amount": amount.round(2),
            "Bank account": [f"PRIVATE{number:05}" for number in range(rows)],
            "Status": np.where(np.arange(rows) < rows // 2, "OK", ""),
        }
    )


def findings_of(source, **options):
    return auditkit.audit(source, **OPTIONS | options).findings


def with_leads(findings, *leads):
    """The findings with leads of one's own, each given as priority, records, money and reason."""
    names = ("priority", "records", "at_stake", "reason")
    made = (
        replace(
            findings.leads[0], number=number, history=None, **dict(zip(names, lead, strict=True))
        )
        for number, lead in enumerate(leads, 1)
    )
    return replace(findings, leads=tuple(made))
