"""Small ledgers for the classic tests, and judged frames for the findings by group."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks import CHECKS, Scope, run_checks
from auditkit.checks.parties import party_table
from auditkit.engine.partitions import InMemory, OnDisk, Scratch, spill
from auditkit.money_options import resolve_amounts
from auditkit.records.columns import Columns
from auditkit.records.ledger import Ledger
from auditkit.records.scored import ScoredRows
from auditkit.settings import parse_settings

CLASSIC = tuple(check.name for check in CHECKS if check.optional)
UNSCORED = dict.fromkeys(
    (
        "expected",
        "low",
        "high",
        "difference",
        "score",
        "p_value",
        "forest_p",
        "peer_expected",
        "peer_residual",
        "peer_spread",
    ),
    np.nan,
) | {"verdict": "unscored", "reason": "", "new_code": False}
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
    present = {role: name for role, name in roles.items() if name in table}
    return Columns("Amount", tuple(using), **present)


def scope_of(ledger, columns, results=None, known=(), chunk_rows=None, **options):
    """With `chunk_rows`, the rows lie on disk in chunks of that size."""
    if results is None:
        results = pd.DataFrame({"role": "tested"} | UNSCORED, index=ledger.table.index)
    rows = ScoredRows(ledger, results)
    partitions = InMemory(rows)
    if chunk_rows:
        scratch, chunk = Scratch(), np.arange(len(rows)) // chunk_rows
        parts = (rows.take(np.flatnonzero(chunk == number)) for number in np.unique(chunk))
        partitions = OnDisk(scratch, [spill(scratch.path, part) for part in parts])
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
            "reason": "",
            "p_value": 2 * special.ndtr(-score),
            "peer_expected": due,
            "peer_residual": residual,
            "peer_spread": spread,
        }
    )


def groups(table, known=(), judged=None, **options):
    """The table of parties, and the checks that rest on residuals."""
    judged, columns = judge(table) if judged is None else judged, columns_of(table, ["Item"])
    scope = scope_of(as_ledger(table), columns, judged, known, tests="none", **options)
    return SimpleNamespace(parties=party_table(scope), checks=run_checks(scope))


def named_check(result, name):
    return next(check for check in result.checks if check.name == name)
