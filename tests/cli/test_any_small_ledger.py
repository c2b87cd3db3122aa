"""Whatever a small ledger holds, the command ends in a result or a refusal."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from supplies import strict_json

from auditkit.cli import main

FAR_DATES = ["0001-01-01", "1899-12-31", "1900-02-28", "3025-06-01", "9999-12-31"]
OPTIONS = [
    ["--target", "Amount"],
    ["--using", "Quantity,Item"],
    ["--normal", "Status=OK"],
    ["--normal-before", "2025-07-01"],
    ["--known", "Item=Item 0"],
    ["--party", "Vendor"],
    ["--country", "GB"],
    ["--materiality", "£50"],
    ["--approval-limit", "1 000"],
    ["--control-total", "1.000,50"],
    ["--top", "3"],
    ["--min-score", "0"],
    ["--chunk-rows", "7"],
    ["--cross-check", "ocsvm,envelope"],
]
MODELS = ["ols", "robust", "tree", "svr", "boosting"]


def random_ledger(rng):
    rows = rng.choice([rng.integers(0, 6), rng.integers(6, 41), 40], p=[0.15, 0.55, 0.3])

    def codes(stem):
        return [f"{stem} {number}" for number in rng.integers(rng.choice([1, 2, 5, 40]), size=rows)]

    quantity = rng.integers(rng.choice([-2, 0, 1]), rng.choice([2, 30]), rows)
    amounts = [
        quantity * 12.5 * rng.lognormal(0, 0.05, rows),
        quantity * 12.5,
        rng.choice(rng.integers(0, 500, rng.integers(1, 4)), rows),
        rng.normal(0, 100, rows),
        rng.lognormal(0, 8, rows),
    ][rng.integers(5)] * rng.choice([1, 1, 1, 1, -1, 1e-9, 1e13, 1e150])
    days = np.datetime64("2025-01-01") + rng.integers(rng.choice([1, 10, 365]), size=rows)
    far = rng.random(rows) < rng.choice([0, 0.05, 0.5, 1])
    table = pd.DataFrame(
        {
            "Date": np.where(far, rng.choice(FAR_DATES, rows), days.astype(str)),
            "Invoice": codes("INV"),
            "Vendor": codes("Vendor"),
            "Item": codes("Item"),
            "Quantity": quantity,
            "Currency": rng.choice(["EUR", "USD", "JPY"][: rng.choice([1, 1, 2, 3])], rows),
            "Status": np.where(rng.random(rows) < rng.choice([0.1, 0.8, 1]), "OK", ""),
            "Amount": amounts.round(rng.choice([0, 2, 2, 12])),
        }
    )
    blanks = rng.choice([0, 0.1, 0.6, 1], table.shape[1], p=[0.7, 0.2, 0.07, 0.03])
    table = table.mask(rng.random(table.shape) < blanks)
    return table[[name for name in table if name == "Amount" or rng.random() < 0.85]]


def random_options(rng):
    chosen = [word for option in OPTIONS if rng.random() < 0.12 for word in option]
    return [*chosen, "--model", str(rng.choice(MODELS))] if rng.random() < 0.3 else chosen


@pytest.mark.parametrize("seed", range(60))
def test_a_run_never_fails_through_a_fault_of_its_own(tmp_path, seed):
    rng = np.random.default_rng(seed)
    random_ledger(rng).to_csv(tmp_path / "ledger.csv", index=False)
    words = ["run", str(tmp_path / "ledger.csv"), "--out", str(tmp_path), *random_options(rng)]

    ran = CliRunner().invoke(main, words)

    assert ran.exit_code in (0, 2), (words, ran.output)
    if ran.exit_code == 0:
        assert strict_json(tmp_path / "ledger.audit.json")["population"]["records"] > 0
    else:
        assert ran.stderr.startswith("Error: ")
        assert not list(tmp_path.glob("*.audit.*"))
