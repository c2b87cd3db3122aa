"""The flagged rows and their codes, with a count of all tested rows for each code and week."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.keys import BLANK, NO_DAY, code_ids, currency_ids, day_numbers, run_starts
from auditkit.records.columns import Columns
from auditkit.records.findings import OUTSIDE

MOST_CAUSES = 12  # code columns in which a cause is looked for
WEEK_BITS = np.uint64(20)  # enough for every year of four digits
LAST_WEEK = 2**20 - 1
EVERY_ROW = ""  # stands for the whole ledger where a column is named


@dataclass(frozen=True)
class Flags:
    # By record: direction, difference, expected, tolerance, score, day, currency and tested.
    rows: pd.DataFrame
    codes: pd.DataFrame  # the same records' values of each column that may be a cause
    # A cell is a hash of a column and a code, with the week in its low bits; they are in order.
    cells: np.ndarray
    counts: np.ndarray

    def weekly(self, code: np.uint64) -> tuple[np.ndarray, np.ndarray]:
        """The weeks in which a hashed code has tested rows, and how many in each."""
        start = self.cells.searchsorted(code)
        end = self.cells.searchsorted(code | np.uint64(LAST_WEEK), side="right")
        return (self.cells[start:end] - code).astype(np.int64), self.counts[start:end]

    def records_by(self, column: str, wanted: pd.Index) -> dict[str, np.ndarray]:
        """The flagged records of each wanted `code_key` that has any, worst first."""
        order = np.argsort(-self.rows["score"].to_numpy(), kind="stable")
        ids, keys = code_ids(self.codes[column].iloc[order])
        chosen = np.append(keys.isin(wanted), False)[ids]
        records = self.rows.index.to_numpy()[order][chosen]
        groups = pd.Series(records).groupby(ids[chosen]).indices
        return {keys[code]: records[at] for code, at in groups.items()}


def gather_flags(table: pd.DataFrame, judged: pd.DataFrame, columns: Columns) -> Flags:
    outside = judged["verdict"].isin(OUTSIDE).to_numpy()
    rare = (judged["verdict"] == "forest").to_numpy() & judged["new_code"].to_numpy(dtype=bool)
    tested = ((judged["role"] == "tested") & judged["score"].notna()).to_numpy()
    day = day_numbers(table, columns.date)
    currency, currencies = currency_ids(table, columns.currency)
    at = np.flatnonzero(outside | rare)
    found = judged[["difference", "expected", "low", "high", "score"]].iloc[at]
    rows = pd.DataFrame(
        {
            # 0: inside its range, and flagged by the cross-check for a code that is new
            "direction": np.where(outside[at], np.sign(found["difference"]), 0).astype(np.int8),
            "difference": found["difference"],
            "expected": found["expected"],
            "tolerance": (found["high"] - found["low"]) / 2,
            "score": found["score"],
            "day": day[at],
            "currency": currencies[currency[at]],
            "tested": tested[at],
        }
    )
    causes = _causes(table, columns)
    week = week_of(day[tested]).astype(np.uint64)
    cells = [hash_codes(EVERY_ROW, pd.Index([EVERY_ROW]))[0] | week]
    for column in causes:
        ids, keys = code_ids(table[column])
        named = ids[tested] != BLANK
        cells.append(hash_codes(column, keys)[ids[tested][named]] | week[named])
    distinct, counts = np.unique(np.concatenate(cells), return_counts=True)
    return Flags(rows, table[causes].iloc[at], distinct, counts.astype(np.int32))


def merge_flags(parts: list[Flags]) -> Flags:
    cells = np.concatenate([part.cells for part in parts])
    order = np.argsort(cells, kind="stable")
    starts = run_starts(cells[order])
    counts = np.concatenate([part.counts for part in parts])[order]
    return Flags(
        pd.concat([part.rows for part in parts]).sort_index(),
        pd.concat([part.codes for part in parts]).sort_index(),
        cells[order][starts],
        np.add.reduceat(counts, starts, dtype=np.int32),
    )


def hash_codes(column: str, keys: pd.Index) -> np.ndarray:
    """Numbers that are the same in every process, with the low bits left free for a week."""
    hashes = pd.util.hash_array((column + "=" + keys).to_numpy(dtype=object), categorize=False)
    return hashes >> WEEK_BITS << WEEK_BITS


def week_of(day: np.ndarray) -> np.ndarray:
    """Weeks that start on Monday. Rows with no date share a week before all others."""
    return np.where(day == NO_DAY, 0, np.clip((day + 3) // 7 + LAST_WEEK // 4, 1, LAST_WEEK))


def _causes(table: pd.DataFrame, columns: Columns) -> list[str]:
    codes = [name for name in columns.using if table[name].dtype.kind not in "fiuM"]
    named = (columns.party, columns.currency, *codes)
    return list(dict.fromkeys(name for name in named if name is not None))[:MOST_CAUSES]
