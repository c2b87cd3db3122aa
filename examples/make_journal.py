"""Writes journal.csv and trial_balance.csv: a year in the books of an imaginary wholesaler.

The journal has what honest books have: opening balances, monthly rent, a payroll batch, accruals
that reverse, and a closing entry. `with_improper_entries` then adds five that deserve a question.
The trial balance is drawn up with one more entry, which the journal lacks.
"""

from pathlib import Path

import numpy as np
import pandas as pd

ACCOUNTS = {
    "1000": "Bank", "1100": "Receivables", "1500": "Equipment", "2000": "Payables",
    "2100": "Accruals", "2200": "Sales tax", "3000": "Retained earnings", "4000": "Sales",
    "5000": "Goods", "6000": "Wages", "6100": "Rent", "6200": "Repairs", "6300": "Freight",
    "6400": "Power",
}  # fmt: skip
PURCHASES = {"Goods bought": ("5000", 1500), "Repair": ("6200", 300), "Carriage": ("6300", 150)}
YEAR = 2025


def entry(day, user, text, *lines, keyed=None):
    """Each line is an account and an amount. The last is an account alone, and takes the rest."""
    *given, last = lines
    given = [(account, round(amount, 2)) for account, amount in given]
    given.append((last, round(-sum(amount for _, amount in given), 2)))
    return {"day": pd.Timestamp(day), "keyed": keyed, "user": user, "text": text, "lines": given}


def honest_entries(rng, daily=2, staff=8):
    """`daily` is the usual number of sales, and of purchases, in a working day."""
    opening = ("1000", 84_310.55), ("1100", 31_877.20), ("1500", 52_400), ("2000", -19_204.10)
    yield entry(f"{YEAR}-01-01", "ledger", "Opening balances", *opening, "3000")
    for day in pd.bdate_range(f"{YEAR}-01-02", f"{YEAR}-12-31"):
        for net in 2100 * rng.lognormal(0, 0.6, rng.poisson(daily)):
            yield entry(day, "sales", "Sales invoice", ("4000", -net), ("2200", -net / 5), "1100")
        for amount in 4400 * rng.lognormal(0, 0.6, rng.poisson(daily / 2)):
            yield entry(day, "sales", "Customer receipt", ("1000", amount), "1100")
        for text in rng.choice(list(PURCHASES), rng.poisson(daily), p=[0.6, 0.15, 0.25]):
            account, usual = PURCHASES[text]
            yield entry(day, "payables", text, (account, usual * rng.lognormal(0, 0.5)), "2000")
        for amount in 1700 * rng.lognormal(0, 0.6, rng.poisson(daily / 2)):
            yield entry(day, "payables", "Supplier payment", ("2000", amount), "1000")
    salaries = 1600 * rng.lognormal(0, 0.25, staff)
    for end in pd.date_range(f"{YEAR}-01-01", periods=12, freq="ME"):
        start, power = end - pd.offsets.MonthBegin(), 900 * rng.lognormal(0, 0.15)
        yield entry(start + pd.Timedelta(days=4), "ledger", "Rent", ("6100", 5000), "1000")
        wages = (("6000", salary * rng.lognormal(0, 0.02)) for salary in salaries)
        yield entry(end, "ledger", f"Payroll {end:%m/%Y}", *wages, "1000")
        yield entry(end, "ledger", "Power accrual", ("6400", power), "2100")
        if end.month < 12:
            after = end + pd.Timedelta(days=1)
            yield entry(after, "ledger", "Power accrual reversed", ("6400", -power), "2100")


def with_improper_entries(entries):
    rent = [each for each in entries if each["text"] == "Rent"][8]
    rent["lines"][0] = ("1500", 5000)
    late = pd.Timestamp(f"{YEAR + 1}-02-09 22:41")
    return [
        *entries,
        entry(f"{YEAR}-12-31", "director", "Adj", ("2100", 18_000), "4000", keyed=late),
        entry(f"{YEAR}-05-14", "payables", "Carriage", ("6300", 4_870.35), "2000"),
        entry(f"{YEAR}-07-22", "sales", "Supplier payment", ("2000", 3_912.80), "1000"),
        entry(f"{YEAR}-10-08", "payables", "Repair", ("6200", 412.60), "2000")
        | {"lines": [("6200", 412.60), ("2000", -142.60)]},
    ]


def closing_entry(entries):
    lines = pd.DataFrame(line for each in entries for line in each["lines"])
    results = (-lines.groupby(0)[1].sum()).loc["4000":]
    return entry(f"{YEAR}-12-31", "ledger", "Year end", *results.items(), "3000")


def as_table(entries, rng):
    """A row for each line. Entries are keyed in office hours, on their day or soon after."""
    days = pd.DatetimeIndex([each["day"] for each in entries]).to_numpy("datetime64[D]")
    keyed = np.busday_offset(days, rng.poisson(0.7, len(days)), roll="forward")
    keyed = pd.Series(keyed + rng.integers(8 * 60, 18 * 60, len(days)).astype("timedelta64[m]"))
    table = pd.DataFrame(entries)
    table["keyed"] = pd.to_datetime(table["keyed"]).fillna(keyed)
    table = table.sort_values("keyed", kind="stable", ignore_index=True).explode("lines")
    account, amount = table["lines"].str[0], table["lines"].str[1].astype(float)
    columns = {
        "Entry": "J" + (table.index + 10_001).astype(str),
        "Date": table["day"],
        "Account": account,
        "Account name": account.map(ACCOUNTS),
        "Debit": amount.where(amount > 0),
        "Credit": -amount.where(amount < 0),
        "Description": table["text"],
        "User": table["user"],
        "Approved by": "controller",
        "Entered": table["keyed"],
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def make_journal(seed=0, improper=False, **sizes):
    rng = np.random.default_rng(seed)
    entries = list(honest_entries(rng, **sizes))
    if improper:
        entries = with_improper_entries(entries)
    return as_table([*entries, closing_entry(entries)], rng)


def make_trial_balance(journal):
    """The opening balances are an entry of the journal, so every account starts from nothing."""
    moved = (journal["Debit"].fillna(0) - journal["Credit"].fillna(0)).groupby(journal["Account"])
    closing = moved.sum().reindex(list(ACCOUNTS), fill_value=0).round(2) + 0.0
    columns = {"Account name": ACCOUNTS, "Opening balance": 0.0, "Closing balance": closing}
    return pd.DataFrame(columns).rename_axis("Account").reset_index()


if __name__ == "__main__":
    here, journal = Path(__file__).parent, make_journal(improper=True, daily=1)
    journal.to_csv(here / "journal.csv", index=False, float_format="%.2f")
    withheld = pd.DataFrame({"Account": ["1500", "1000"], "Debit": [7250, 0], "Credit": [0, 7250]})
    balances = make_trial_balance(pd.concat([journal, withheld]))
    balances.to_csv(here / "trial_balance.csv", index=False, float_format="%.2f")
