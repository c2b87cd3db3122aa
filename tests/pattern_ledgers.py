"""Small ledgers for the classic tests, and judged frames for the findings by group."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks import CHECKS, Scope, run_checks
from auditkit.checks.parties import party_table
from auditkit.engine.partitions import InMemory, Stored
from auditkit.findings.peer_scores import without_peers
from auditkit.money_options import resolve_amounts
from auditkit.records.columns import Columns
from auditkit.records.ledger import Ledger
from auditkit.records.scored import ScoredRows
from auditkit.settings import parse_settings

CLASSIC = tuple(check.name for check in CHECKS if check.optional and check.suits != "journals")
UNSCORED = dict.fromkeys(
    (
        "expected",
        "low",
        "high",
        "difference",
        "score",
        "p_value",
        "forest_p",
        "blind_expected",
        "blind_residual",
        "blind_spread",
    ),
    np.nan,
) | {"verdict": "unscored", "reason": "", "new_code": False, "weak": False}
PAYMENTS = ["Vendor", "Invoice", "Date", "Amount"]


def payments(*rows, more=()):
    table = pd.DataFrame(list(rows), columns=[*PAYMENTS, *more])
    return table.assign(Date=pd.to_datetime(table["Date"]), Amount=table["Amount"].astype(float))


def monthly(vendor, amount, invoice="R-{month:02}", day=1):
    """A year of one standing charge."""
    return [
        (vendor, invoice.format(month=month), f"2025-{month:02}-{day:02}", amount)
        for month in range(1, 13)
    ]


def ordinary(size=2000, seed=0):
    """Weekday payments of 2025 to 40 vendors, with nothing for any test to find."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "Vendor": [f"V{number}" for number in rng.integers(40, size=size)],
            "Invoice": [f"INV-{number}" for number in 10_000 + np.arange(size)],
            "Date": np.sort(rng.choice(pd.bdate_range("2025-01-01", "2025-12-31"), size)),
            "Amount": (10 ** rng.uniform(1, 4, size)).round(2),
        }
    )


def joined(*tables):
    return pd.concat(tables, ignore_index=True)


def columns_of(table, using=()):
    roles = {"date": "Date", "party": "Vendor", "document": "Invoice", "currency": "Currency"}
    roles["buyer"] = "Buyer"
    present = {role: name for role, name in roles.items() if name in table}
    return Columns("Amount", tuple(using), **present)


def scope_of(ledger, columns, results=None, known=(), chunk_rows=None, **options):
    """With `chunk_rows`, the rows lie on disk in chunks of that size."""
    if results is None:
        results = pd.DataFrame({"role": "tested"} | UNSCORED, index=ledger.table.index)
    rows = ScoredRows(ledger, without_peers(results) if "score" in results else results)
    partitions = InMemory(rows)
    if chunk_rows:
        chunk = np.arange(len(rows)) // chunk_rows
        parts = [rows.take(np.flatnonzero(chunk == number)) for number in np.unique(chunk)]
        partitions = Stored.of(parts)
    settings = resolve_amounts(parse_settings(options), ".")
    return Scope(partitions, tuple(ledger.table), columns, settings, known)


def run_checks_on(ledger, columns, results=None, **options):
    return {each.name: each for each in run_checks(scope_of(ledger, columns, results, **options))}


def as_ledger(table):
    return Ledger("ledger", table, {}, pd.DataFrame(index=table.index), ())


def all_checks(table, tested=None, using=(), **options):
    """The classic tests, which need no model."""
    role = "tested" if tested is None else np.where(tested, "tested", "reference")
    results = pd.DataFrame({"role": role} | UNSCORED, index=table.index)
    checks = run_checks_on(as_ledger(table), columns_of(table, using), results, **options)
    return {name: check for name, check in checks.items() if name in CLASSIC}


def check(name, table, **options):
    return all_checks(table, tests=name, **options)[name]


def found(name, table, **options):
    """The records of each pattern of a test that must have run."""
    outcome = check(name, table, **options)
    assert outcome.ran, outcome.summary
    return [sorted(pattern.records) for pattern in outcome.patterns]


def priced(seed=0, vendors=200, size=10_000, noise=0.1, honest=0.0):
    """Purchases whose true expectation is in `Due`; `honest` is how vendors' prices differ."""
    rng = np.random.default_rng(seed)
    vendor, item = rng.integers(vendors, size=size), rng.integers(20, size=size)
    due = rng.lognormal(4, 1, 20)[item] * rng.integers(1, 20, size)
    own = rng.normal(0, honest, vendors)[vendor]
    return pd.DataFrame(
        {
            "Vendor": np.char.add("V", vendor.astype(str)),
            "Item": np.char.add("Item ", item.astype(str)),
            "Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=size), "D"),
            "Due": due,
            "Amount": due * np.exp(own + rng.normal(0, noise, size)),
        }
    )


def judge(table, spread=0.1, role="tested"):
    """What a detector that knew the true expectation and spread would say."""
    due, residual = table["Due"], np.log(table["Amount"] / table["Due"])
    score = residual.abs() / spread
    return pd.DataFrame(
        {
            "role": role,
            "expected": due,
            "low": due * np.exp(-2.576 * spread),
            "high": due * np.exp(2.576 * spread),
            "difference": table["Amount"] - due,
            "score": score,
            "verdict": np.select([score.isna(), score > 2.576], ["unscored", "residual"], "clear"),
            "new_code": False,
            "weak": False,
            "forest_p": 0.5,
            "reason": "",
            "p_value": 2 * special.ndtr(-score),
            "blind_expected": due,
            "blind_residual": residual,
            "blind_spread": spread,
        }
    )


def groups(table, known=(), judged=None, **options):
    """The table of parties, and the checks that rest on residuals."""
    judged, columns = judge(table) if judged is None else judged, columns_of(table, ["Item"])
    scope = scope_of(as_ledger(table), columns, judged, known, tests="none", **options)
    return SimpleNamespace(parties=party_table(scope), checks=run_checks(scope))


def named_check(result, name):
    return next(check for check in result.checks if check.name == name)


def clean_payments(seed, vendors=60):
    """A year of honest bills: skewed vendors, rents, meters, seasons, newcomers and one-offs."""
    rng = np.random.default_rng(seed)
    start, parts = pd.Timestamp("2025-01-01"), []
    for vendor in range(vendors):
        kind = rng.choice(["trade", "rent", "meter", "once"], p=[0.55, 0.1, 0.1, 0.25])
        level = rng.lognormal(6, 1.3)
        if kind in ("rent", "meter"):
            days = np.arange(12) * 30.4 + rng.uniform(0, 25) + rng.integers(0, 4, 12)
            amounts = level * np.where(np.arange(12) >= rng.integers(24), rng.uniform(1, 1.06), 1)
            if kind == "meter":
                amounts *= np.exp(0.2 * np.cos(days / 58) + rng.normal(0, 0.08, 12))
        else:
            size = 1 if kind == "once" else 2 + int(rng.lognormal(2.2, 1.1))
            days = np.sort(rng.uniform(rng.choice([0, 0, 0, rng.uniform(0, 250)]), 365, size))
            amounts = level * rng.lognormal(0, rng.uniform(0.3, 1.2), size)
        steps = rng.integers(1, rng.choice([3, 40, 40, 900, 900]), len(days))
        numbers = rng.integers(1000, 900_000) + np.cumsum(steps)
        dates = np.busday_offset(np.datetime64(start, "D") + days.astype(int), 0, roll="forward")
        amounts = amounts.round(rng.choice([2] * 9 + [-1])).clip(5)
        rows = {"Invoice": numbers.astype(str), "Date": dates, "Amount": amounts}
        parts.append(pd.DataFrame({"Vendor": f"V{vendor}"} | rows))
    table = pd.concat(parts).sort_values("Date", kind="stable", ignore_index=True)
    return table.astype({"Date": "datetime64[s]"})


def clean_purchases(seed, size=600):
    table = priced(seed, vendors=max(size // 40, 8), size=size, noise=0.05, honest=0.02)
    quantity = np.random.default_rng(seed + 1).integers(1, 20, size)
    price = table.groupby("Item")["Due"].transform("min") * table["Amount"] / table["Due"]
    table = table.assign(Quantity=quantity, Amount=(price * quantity).round(2)).drop(columns="Due")
    table["Date"] = np.busday_offset(table["Date"].to_numpy("datetime64[D]"), 0, roll="forward")
    table = table.sort_values("Date", kind="stable", ignore_index=True)
    return table.assign(Invoice=[f"P-{5000 + number}" for number in table.index])


def clean_payroll(seed, staff=30):
    """Monthly pay by grade, with overtime for some, an annual rise, joiners and leavers."""
    rng = np.random.default_rng(seed)
    rows = []
    for person in range(staff):
        grade, hourly = rng.integers(5), rng.random() < 0.4
        pay = 2200 * 1.25**grade * rng.lognormal(0, 0.06)
        for month in range(rng.choice([1] * 9 + [5]), rng.choice([13] * 9 + [9])):
            overtime = 1 + hourly * rng.exponential(0.06)
            amount = round(pay * overtime * (1.03 if month >= 4 else 1), 2)
            rows.append((f"E{person}", f"Grade {grade}", f"2025-{month:02}-25", amount))
    table = pd.DataFrame(rows, columns=["Employee", "Grade", "Date", "Amount"])
    return table.assign(Date=pd.to_datetime(table["Date"]))
