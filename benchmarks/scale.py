"""Time and memory past a sheet's size, and scoring in memory beside scikit-learn.

Usage: python benchmarks/scale.py [csv|parquet] [ROWS...]
"""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from purchases import OPTIONS, purchases
from pyarrow import csv, parquet
from timing import in_another_process, seconds, whole_audit

BLOCK = 250_000


def block(rows: int, first: int) -> pa.Table:
    table = purchases(rows, first, large_firm=True).astype({"Date": "date32[pyarrow]"})
    return pa.Table.from_pandas(table).replace_schema_metadata()


def write_ledger(path: Path, rows: int) -> None:
    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer(path, block(10, 0).schema) as file:
        for first in range(0, rows, BLOCK):
            file.write_table(block(min(BLOCK, rows - first), first))


def from_file(suffix: str, rows: int) -> tuple[float, float]:
    """Seconds and peak megabytes of `auditkit run`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"ledger.{suffix}")
        in_another_process(write_ledger, path, rows)
        return whole_audit(path, Path(folder), OPTIONS)


def in_memory(rows: int = 1_000_000) -> dict[str, tuple[float, float]]:
    """Seconds, and seconds of processor time, to score rows that are already loaded."""
    from sklearn.ensemble import HistGradientBoostingRegressor, IsolationForest

    import auditkit

    past, later = purchases(50_000, rows, large_firm=True), purchases(rows, large_firm=True)
    model = auditkit.fit(past, **OPTIONS)
    using = list(model.columns.using)
    x, later_x = (
        table[[*using, "Amount"]].apply(lambda c: c if c.dtype != "str" else c.factorize()[0])
        for table in (past, later)
    )
    forest = IsolationForest(random_state=0).fit(x)
    boosted = HistGradientBoostingRegressor(max_iter=300, early_stopping=False)
    boosted.fit(x[using], x["Amount"])
    jobs = {
        "scikit-learn": lambda: (forest.score_samples(later_x), boosted.predict(later_x[using])),
        "auditkit": lambda: model.score(later).rows,
    }
    return {name: seconds(job) for name, job in jobs.items()}


def main(suffix: str = "csv", *sizes: str) -> None:
    first = None
    for rows in map(int, sizes or (1_000_000, 10_000_000)):
        taken, megabytes = from_file(suffix, rows)
        first = first or taken
        figures = f"{taken:6.1f} s {megabytes:5.0f} MB"
        print(f"{rows:>11,} rows of {suffix}: {figures}, {taken / first:.1f}x the first's time")
    for name, (taken, used) in in_memory().items():
        print(f"A million rows in memory, {name}: {taken:.1f} s ({used:.1f} s of processor)")


if __name__ == "__main__":
    main(*sys.argv[1:])
