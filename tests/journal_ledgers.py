"""Journals for the tests: the example's honest books, and ways to alter them."""

import runpy
from functools import cache
from pathlib import Path

import pandas as pd

import auditkit

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
MAKER = runpy.run_path(str(EXAMPLES / "make_journal.py"))


@cache
def _books(seed, daily):
    lines = MAKER["make_journal"](seed, daily=daily)
    amount = lines.pop("Debit").fillna(0) - lines.pop("Credit").fillna(0)
    return lines.assign(Amount=amount)


def books(seed=0, closed=False, daily=1):
    """A year of honest entries, with one signed amount."""
    lines = _books(seed, daily).copy()
    return lines if closed else lines[lines.Description != "Year end"].reset_index(drop=True)


def with_entry(lines, postings, number="X1", **cells):
    """With one more entry. Unless `cells` say otherwise, it is as ordinary as a purchase."""
    usual = {
        "Entry": number,
        "Date": "2025-05-14",
        "Description": "Goods bought",
        "User": "payables",
        "Approved by": "controller",
    } | cells
    usual.setdefault("Entered", f"{usual['Date']} 10:15")
    usual |= {name: pd.Timestamp(usual[name]) for name in ("Date", "Entered")}
    added = pd.DataFrame({**usual, "Account": list(postings), "Amount": list(postings.values())})
    return pd.concat([lines, added], ignore_index=True)


def leads_by_entry(lines, **options):
    """The leads that have rows, each with the numbers of its entries."""
    leads = auditkit.audit(lines, **options).leads
    leads = leads[leads["rows"].map(len) > 0]
    return leads.assign(
        entry=[" ".join(lines.Entry[rows].unique()) for rows in leads["rows"].map(list)]
    )


def reasons(lines, check, number="X1", **options):
    """What one check says of one entry."""
    found = auditkit.audit(lines, **options).checks[check].patterns
    return [each.reason for each in found if f"'{number}'" in each.reason]
