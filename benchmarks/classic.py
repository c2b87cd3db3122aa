"""The classic tests on real payments: their time, their findings, and Benford beside benford_py.

python benchmarks/classic.py --data ../shared/data
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import benford
import numpy as np
import pandas as pd

from auditkit.checks import run_classic
from auditkit.read import read_ledger
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.ledger import Ledger
from auditkit.settings import Settings

# Neither publisher states its approval limit, so these only exercise the two tests that need one.
RUNS = {
    "corporate_payments": (
        Columns("Amount", ("VendorNum", "Date"), date="Date", party="VendorNum", document="InvNum"),
        Settings(codes=("VendorNum", "InvNum"), country="US", approval_limit=5000),
    ),
    "birmingham_pcard": (
        Columns("ORIGINAL GROSS AMT", ("MERCHANT NAME",), date="TRANS DATE", party="CARD NUMBER"),
        Settings(
            currency="none",
            country="GB-ENG",
            approval_limit=500,
            test_params={"split_by": "MERCHANT NAME"},
        ),
    ),
}


def timed(
    ledger: Ledger, columns: Columns, settings: Settings
) -> tuple[tuple[CheckResult, ...], float]:
    """The checks with every row tested, and the processor seconds of the best of three runs."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        checks = run_classic(ledger, columns, settings, np.ones(len(ledger.table), dtype=bool))
        seconds.append(time.process_time() - start)
    return checks, min(seconds)


def beside_benford_py(check: CheckResult, amounts: pd.Series) -> str:
    """benford_py truncates floats, so it is given whole cents."""
    kept = amounts[amounts >= float(check.parameters["benford_minimum"])]
    cents = (kept * 100).round().astype("int64").to_numpy()
    digits = 1 if len(check.table) == 9 else 2
    theirs = benford.first_digits(cents, digits, decimals=0, verbose=False, show_plot=False)
    deviation = (theirs["Found"] - theirs["Expected"]).abs().mean()
    differing = (theirs["Counts"].to_numpy() != check.table["count"].to_numpy()).sum()
    return f"MAD {check.parameters['MAD']}, benford_py {deviation:.6f}; {differing} counts differ"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds ledgers/")
    parser.add_argument("--show", type=int, default=3, help="patterns to print for each test")
    options = parser.parse_args()
    for name, (columns, settings) in RUNS.items():
        ledger = read_ledger(options.data / "ledgers" / f"{name}.csv.gz", settings)
        checks, seconds = timed(ledger, columns, settings)
        tenth = replace(ledger, table=ledger.table.iloc[: len(ledger.table) // 10])
        growth = seconds / timed(tenth, columns, settings)[1]
        print(
            f"{name}: {len(ledger.table):,} rows in {seconds:.2f} s, {growth:.1f}x a tenth's time"
        )
        for check in checks:
            print(f"  {check.title}: {check.summary}")
            for pattern in check.patterns[: options.show]:
                print(f"      {pattern.reason}")
            if check.table is not None:
                print(f"      {beside_benford_py(check, ledger.table[columns.target])}")


if __name__ == "__main__":
    main()
