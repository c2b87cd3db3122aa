"""Time and memory past a sheet's size, and scoring in memory beside scikit-learn.

Usage: python benchmarks/scale.py [csv|parquet] [ROWS...]
"""

import multiprocessing
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from speed import timed

BLOCK = 250_000
USING = ["Quantity", "Item", "Region"]
PRICES = np.random.default_rng(0).lognormal(3, 1, 2_000)


def purchases(first: int, rows: int) -> pd.DataFrame:
    """Twelve columns. Six rows in ten are marked OK, and one in a hundred of the rest is padded."""
    rng = np.random.default_rng(first)
    item, region = rng.zipf(1.2, rows) % len(PRICES), rng.integers(6, size=rows)
    quantity, normal = rng.integers(1, 200, size=rows), rng.random(rows) < 0.6
    padding = np.where(~normal & (rng.random(rows) < 0.01), 1.4, 1)
    price = PRICES[item] * (1 + 0.03 * region) * rng.lognormal(0, 0.04, rows) * padding

    def codes(prefix: str, numbers: np.ndarray) -> pd.Series:
        return prefix + pd.Series(pa.array(numbers).cast(pa.string()), dtype="str")

    return pd.DataFrame(
        {
            "Invoice": codes("INV-", first + np.arange(rows)),
            "Date": pa.array(
                np.datetime64("2025-01-01") + rng.integers(365, size=rows)
            ).to_pandas(),
            "Vendor": codes("Vendor ", rng.integers(5_000, size=rows)),
            "Item": codes("Item ", item),
            "Region": codes("Region ", region),
            "Buyer": codes("B", rng.integers(40, size=rows)),
            "Account": codes("6", rng.integers(100, 140, size=rows)),
            "Order": rng.integers(10**6, 10**7, size=rows),
            "Memo": codes("Delivery note ", rng.integers(10**5, size=rows)),
            "Quantity": quantity,
            "Amount": (quantity * price).round(2),
            "Status": np.where(normal, "OK", ""),
        }
    )


def write_ledger(path: Path, rows: int) -> None:
    schema = pa.Table.from_pandas(purchases(0, 10)).schema
    with (csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter)(path, schema) as file:
        for first in range(0, rows, BLOCK):
            file.write_table(pa.Table.from_pandas(purchases(first, min(BLOCK, rows - first))))


def whole_process(suffix: str, rows: int) -> tuple[float, float]:
    """Seconds and peak megabytes of `auditkit run`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"ledger.{suffix}")
        # A child's peak memory starts from its parent's, so the ledger is made elsewhere.
        maker = multiprocessing.Process(target=write_ledger, args=(path, rows))
        maker.start()
        maker.join()
        options = ["--target", "Amount", "--using", ",".join(USING), "--normal", "Status=OK"]
        command = [sys.executable, "-m", "auditkit", "run", str(path), *options, "--out", folder]
        return timed(command)


def in_memory(rows: int = 1_000_000) -> dict[str, tuple[float, float]]:
    """Seconds, and seconds of processor time, to score rows that are already loaded."""
    from sklearn.ensemble import HistGradientBoostingRegressor, IsolationForest

    import auditkit

    past, later = purchases(rows, 50_000), purchases(0, rows)
    model = auditkit.fit(past, "Amount", USING, normal="Status=OK")
    x, later_x = (
        table[[*USING, "Amount"]].apply(lambda c: c if c.dtype != "str" else c.factorize()[0])
        for table in (past, later)
    )
    forest = IsolationForest(random_state=0).fit(x)
    boosted = HistGradientBoostingRegressor(max_iter=300, early_stopping=False)
    boosted.fit(x[USING], x["Amount"])
    jobs = {
        "scikit-learn": lambda: (forest.score_samples(later_x), boosted.predict(later_x[USING])),
        "auditkit": lambda: model.score(later).rows,
    }
    times = {}
    for name, job in jobs.items():
        start, used = time.perf_counter(), time.process_time()
        job()
        times[name] = time.perf_counter() - start, time.process_time() - used
    return times


def main(suffix: str = "csv", *sizes: str) -> None:
    first = None
    for rows in map(int, sizes or (1_000_000, 10_000_000)):
        seconds, megabytes = whole_process(suffix, rows)
        first = first or seconds
        figures = f"{seconds:6.1f} s {megabytes:5.0f} MB"
        print(f"{rows:>11,} rows of {suffix}: {figures}, {seconds / first:.1f}x the first's time")
    for name, (seconds, used) in in_memory().items():
        print(f"A million rows in memory, {name}: {seconds:.1f} s ({used:.1f} s of processor)")


if __name__ == "__main__":
    main(*sys.argv[1:])
