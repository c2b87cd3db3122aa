"""Reading a ledger: auditkit beside pandas, which finds no header and checks no total.

Usage: python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from purchases import purchases
from timing import seconds

from auditkit.read import read_ledger
from auditkit.settings import Settings

RIVALS: dict[str, tuple[Callable[..., None], Callable[[Path], pd.DataFrame]]] = {
    "xlsx": (pd.DataFrame.to_excel, partial(pd.read_excel, engine="openpyxl")),
    "csv": (pd.DataFrame.to_csv, partial(pd.read_csv, parse_dates=["Date"])),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}


def median_seconds(work: Callable[[], object]) -> float:
    return sorted(seconds(work)[0] for _ in range(3))[1]


def main(rows: int) -> None:
    ledger = purchases(rows, large_firm=True)
    print(f"{rows:,} rows by {ledger.shape[1]} columns, median of three")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (write, rival) in RIVALS.items():
            path = Path(folder, f"ledger.{suffix}")
            write(ledger, path, index=False)
            if not read_ledger(path, Settings()).table["Amount"].equals(ledger["Amount"]):
                raise SystemExit(f"The amounts in the {suffix} were misread.")
            ours = median_seconds(partial(read_ledger, path, Settings()))
            theirs = median_seconds(partial(rival, path))
            print(
                f"{suffix:8} auditkit {ours:5.2f} s  pandas {theirs:5.2f} s  {theirs / ours:.2f}x"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
