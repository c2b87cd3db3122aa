"""A ledger of office supplies with padded rows at known places, and a way to run the command."""

import json

import numpy as np
import pandas as pd
from click.testing import CliRunner

from auditkit.cli import main

COLUMNS = {"target": "Amount", "using": ["Quantity", "Item"]}
FLAGS = ["--target", "Amount", "--using", "Quantity,Item"]
PADDED = [7, 103, 211]  # positions; none is marked


def supplies(rows=600, seed=0, padded=PADDED):
    """Even positions are marked OK. Amount is Quantity x the Item's price, give or take 3%."""
    rng = np.random.default_rng(seed)
    item, quantity = rng.integers(8, size=rows), rng.integers(1, 40, size=rows)
    amount = quantity * (5.0 + 7 * item) * rng.lognormal(0, 0.03, rows)
    amount[list(padded)] *= 2
    return pd.DataFrame(
        {
            "Invoice": [f"S{seed}-{number:06}" for number in range(rows)],
            "Date": pd.Timestamp("2025-01-06") + pd.to_timedelta(rng.integers(300, size=rows), "D"),
            "Vendor": [f"Vendor {number}" for number in rng.integers(12, size=rows)],
            "Item": [f"Item {number}" for number in item],
            "Quantity": quantity,
            "Amount": amount.round(2),
            "Memo": [f"private remark {number}" for number in range(rows)],
            "Status": ["OK", None] * (rows // 2),
        }
    )


def saved(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    write = {".csv": table.to_csv, ".parquet": table.to_parquet, ".xlsx": table.to_excel}
    write[path.suffix](path, index=False)
    return path


def command(*words, status=0):
    ran = CliRunner().invoke(main, [str(word) for word in words], env={"AUDITKIT_DEBUG": "1"})
    if not isinstance(ran.exception, SystemExit | None):
        raise ran.exception
    assert ran.exit_code == status, ran.output
    return ran


def strict_json(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(path.read_text(encoding="utf-8"), parse_constant=refuse)
