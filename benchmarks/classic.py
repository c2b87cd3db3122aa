"""The checks on real payments: their time, their findings, and Benford beside benford_py.

python benchmarks/classic.py --data ../shared/data
"""

from typing import Any

import benford
import pandas as pd
from timing import seconds
from trials import options, real_ledgers

import auditkit

# Neither publisher states its approval limit, so these only exercise the two tests that need one.
RUNS = {
    "corporate_payments": {
        "date": "Date",
        "party": "VendorNum",
        "document": "InvNum",
        "country": "US",
        "approval_limit": 5000,
    },
    "birmingham_pcard": {
        "date": "TRANS DATE",
        "party": "CARD NUMBER",
        "currency": "none",
        "country": "GB-ENG",
        "approval_limit": 500,
        "test_params": {"split_by": "MERCHANT NAME"},
    },
}


def checked(rows: pd.DataFrame, **given: Any) -> tuple[auditkit.Result, float]:
    """An audit of every row, and the processor seconds of its checks, after the fit."""
    result = auditkit.audit(rows, normal="none", **given)
    seconds(lambda: result.rows)
    return result, seconds(lambda: result.checks)[1]


def beside_benford_py(result: auditkit.Result, amounts: pd.Series) -> str:
    """benford_py truncates floats, so it is given whole cents."""
    check = result.checks["benford"]
    kept = amounts[amounts >= float(check.parameters["benford_minimum"])]
    cents = (kept * 100).round().astype("int64").to_numpy()
    digits = 1 if len(check.table) == 9 else 2
    theirs = benford.first_digits(cents, digits, decimals=0, verbose=False, show_plot=False)
    deviation = (theirs["Found"] - theirs["Expected"]).abs().mean()
    differing = (theirs["Counts"].to_numpy() != check.table["count"].to_numpy()).sum()
    return f"MAD {check.parameters['MAD']}, benford_py {deviation:.6f}; {differing} counts differ"


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--show", type=int, default=3, help="patterns to print for each test")
    given = parser.parse_args()
    for ledger in real_ledgers(given.data, planting=False):
        if ledger.name not in RUNS:
            continue
        rows, run = ledger.rows, {"target": ledger.target, "using": ledger.using}
        run |= RUNS[ledger.name]
        result, spent = checked(rows, **run)
        growth = spent / checked(rows.iloc[: len(rows) // 10], **run)[1]
        print(f"{ledger.name}: {len(rows):,} rows in {spent:.2f} s, {growth:.1f}x a tenth's time")
        for check in result.checks.values():
            print(f"  {check.title}: {check.summary}")
            for pattern in check.patterns[: given.show]:
                print(f"      {pattern.reason}")
        print(f"  {beside_benford_py(result, rows[ledger.target])}")


if __name__ == "__main__":
    main()
