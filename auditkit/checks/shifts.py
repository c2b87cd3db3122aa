"""Many flags with one cause, such as a price rise or a new branch, reported as one finding."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks.entries import Entries
from auditkit.checks.movements import (
    ORDINARY_RISE,
    lesser_movements,
    market_movements,
    party_movements,
)
from auditkit.checks.parties import dearer_records
from auditkit.checks.protocol import Check, Outcome
from auditkit.checks.scope import Scope
from auditkit.checks.wording import LARGEST_SHARE, date_of, money_by_currency, named, when
from auditkit.keys import BLANK, NO_DAY, code_ids, joint_ids, run_starts, sizes
from auditkit.phrases import count
from auditkit.records.columns import Columns
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.records.findings import OUTSIDE
from auditkit.settings import THRESHOLDS

FEW_SHIFTS, MOST_SHIFTS = 3, 20
FALSE_ALARM = 0.001  # over every code and run of weeks that could have been chosen
WHOLE_LEDGER_SHARE = 0.5  # with no other rows to contrast with, most rows must have moved
FEWEST_FLAGS = 10
LEAST_SHARE = 0.2  # of the code's tested rows in those weeks
LEAST_CONTRAST = 4  # times the share flagged among the other tested rows
USUAL_SHARE = 0.005  # of normal rows lie beyond each end of a 99% range
LEEWAY = 1.3  # half-widths of its range that a row may lie from the shifted expectation
MOST_CAUSES = 12  # code columns in which a cause is looked for
WEEK_BITS = np.uint64(20)  # enough for every year of four digits
LAST_WEEK = 2**20 - 1
EVERY_ROW = ""  # stands for the whole ledger where a column is named


def run(scope: Scope) -> Outcome:
    """The sharper causes take their rows first."""
    found = list(scope.shared(party_movements))
    # A lead of the whole market would swallow that of a party within it.
    found += market_movements(scope, np.union1d(_records(found), dearer_records(scope)))
    flags = _merge_flags(scope.map(_gather_flags, _records(found)))
    shifts = list(islice(BurstSearch(flags).shifts(), MOST_SHIFTS))
    # Where many codes move, as in a ledger with seasons, that one does is no surprise.
    usual = max(len(shifts) / FEW_SHIFTS, 1) ** 3
    bursts = (_evidence(cause, burst, flags, scope.columns) for cause, burst in shifts)
    found += [replace(one, among=(one.among or 1) * usual) for one in bursts]
    lesser = lesser_movements(scope, _records(found))
    summary = "No large group of flags shares a cause."
    if found:
        summary = (
            f"{count(sum(each.rows for each in found), 'row')} belong to "
            f"{count(len(found), 'shift')}. One explanation, such as a new price, may cover all "
            "the rows of a shift."
        )
    if lesser:
        rows = count(sum(each.rows for each in lesser), "row")
        summary += f" Smaller movements that are shared with comparable rows hold {rows}."
    parameters = {"fewest rows": str(FEWEST_FLAGS), "least share": f"{LEAST_SHARE:.0%}"}
    return Outcome(summary, parameters, [*found, *lesser])


def _records(found: list[Evidence]) -> np.ndarray:
    return np.array([record for one in found for record in one.records], dtype=np.int64)


@dataclass(frozen=True)
class Flags:
    """The flagged rows and their codes, with a count of all tested rows for each code and week."""

    # By record: direction, difference, expected, tolerance, score, day, currency, tested, weak.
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


def _gather_flags(entries: Entries, taken: np.ndarray) -> Flags:
    """Records that are `taken` by another cause count as tested rows, but not as flags."""
    table, judged, columns = entries.table, entries.results, entries.columns
    outside = judged["verdict"].isin(OUTSIDE).to_numpy()
    rare = (judged["verdict"] == "forest").to_numpy() & judged["new_code"].to_numpy(dtype=bool)
    tested = ((judged["role"] == "tested") & judged["score"].notna()).to_numpy()
    day, currency, currencies = entries.day, entries.currency, entries.currencies
    at = np.flatnonzero((outside | rare) & ~table.index.isin(taken))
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
            "weak": entries.weak[at],
        }
    )
    causes = _causes(table, columns)
    week = _week_of(day[tested]).astype(np.uint64)
    cells = [_hash_codes(EVERY_ROW, pd.Index([EVERY_ROW]))[0] | week]
    for column in causes:
        ids, keys = code_ids(table[column])
        named = ids[tested] != BLANK
        cells.append(_hash_codes(column, keys)[ids[tested][named]] | week[named])
    distinct, counts = np.unique(np.concatenate(cells), return_counts=True)
    return Flags(rows, table[causes].iloc[at], distinct, counts.astype(np.int32))


def _merge_flags(parts: list[Flags]) -> Flags:
    if len(parts) == 1:
        return parts[0]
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


def _hash_codes(column: str, keys: pd.Index) -> np.ndarray:
    """Numbers that are the same in every process, with the low bits left free for a week."""
    hashes = pd.util.hash_array((column + "=" + keys).to_numpy(dtype=object), categorize=False)
    return hashes >> WEEK_BITS << WEEK_BITS


def _week_of(day: np.ndarray) -> np.ndarray:
    """Weeks that start on Monday. Rows with no date share a week before all others."""
    return np.where(day == NO_DAY, 0, np.clip((day + 3) // 7 + LAST_WEEK // 4, 1, LAST_WEEK))


def _causes(table: pd.DataFrame, columns: Columns) -> list[str]:
    codes = [name for name in columns.using if table[name].dtype.kind not in "fiuM"]
    named = (columns.party, columns.buyer, columns.currency, *codes)
    return list(dict.fromkeys(name for name in named if name is not None))[:MOST_CAUSES]


@dataclass(frozen=True)
class Burst:
    """Weeks in which one code's rows are flagged far too often for chance, by a like amount."""

    members: np.ndarray  # positions among the flags
    tested: int  # the code's tested rows in those weeks, flagged or not
    weight: float  # the log of the likelihood ratio against chance


def _densest_weeks(flag_weeks: np.ndarray, weeks: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    """The first and last position of the run of `weeks` that fits a raised share best."""
    flags = np.bincount(weeks.searchsorted(flag_weeks), minlength=len(weeks))
    share, first, last = LEAST_SHARE, 0, 0
    for _ in range(2):
        total = np.append(0, np.cumsum(_log_ratio(flags, rows, share)))
        last = int(np.argmax(total[1:] - np.minimum.accumulate(total[:-1])))
        first = int(np.argmin(total[: last + 1]))
        found = flags[first : last + 1].sum() / rows[first : last + 1].sum()
        share = float(np.clip(found, LEAST_SHARE, 0.95))
    return first, last


def _log_ratio(flags: np.ndarray | int, rows: np.ndarray | int, share: float) -> np.ndarray:
    hit, missed = np.log(share / USUAL_SHARE), np.log((1 - share) / (1 - USUAL_SHARE))
    return flags * hit + (rows - flags) * missed


def _share_a_change(
    difference: np.ndarray, expected: np.ndarray, tolerance: np.ndarray
) -> np.ndarray:
    """The rows that one common percentage, or else one common sum, explains."""
    ratio = _typical_ratio(difference, expected)
    leeway = LEEWAY * tolerance + 0.01
    scaled = np.abs(difference - ratio * np.abs(expected)) <= leeway * max(1 + ratio, 1)
    added = np.abs(difference - np.median(difference)) <= leeway
    return scaled if scaled.sum() >= added.sum() else added


def _typical_ratio(difference: np.ndarray, expected: np.ndarray) -> float:
    known = expected != 0
    return float(np.median(difference[known] / np.abs(expected[known]))) if known.any() else 0.0


def _chance_of(burst: Burst, flags_elsewhere: int, rows_elsewhere: int) -> float:
    """The chance of so many flags at the rate of the other tested rows; 1 if it is no contrast."""
    flags = len(burst.members)
    usual = max(flags_elsewhere / max(rows_elsewhere, 1), USUAL_SHARE)
    if flags < FEWEST_FLAGS or flags < burst.tested * max(LEAST_SHARE, LEAST_CONTRAST * usual):
        return 1.0
    return float(special.bdtrc(flags - 1, burst.tested, usual))


@dataclass(frozen=True)
class Cause:
    """A code that many flags in one direction share."""

    column: str
    code: np.uint64
    direction: int
    at: np.ndarray  # positions among the flags


class BurstSearch:
    """Takes the weightiest burst, sets its flags aside, and looks again."""

    def __init__(self, flags: Flags) -> None:
        self.flags = flags
        rows = flags.rows
        self.direction, self.tested = rows["direction"].to_numpy(), rows["tested"].to_numpy()
        self.figures = rows[["difference", "expected", "tolerance"]].to_numpy(dtype=float).T
        self.week = _week_of(rows["day"].to_numpy())
        self.free = np.ones(len(rows), dtype=bool)
        self.every_row = _hash_codes(EVERY_ROW, pd.Index([EVERY_ROW]))[0]
        weeks, tested_rows = flags.weekly(self.every_row)
        self.tested_rows = int(tested_rows.sum())
        self.choices = len(flags.cells) * len(weeks)
        self.flagged = {
            way: int((self.tested & (self.direction == way)).sum()) for way in (-1, 0, 1)
        }

    def shifts(self) -> Iterator[tuple[Cause, Burst]]:
        causes = list(self._causes())
        queue = [(-np.inf, number) for number in range(len(causes))]
        while queue:
            _, number = heapq.heappop(queue)
            cause = causes[number]
            burst = self._burst(cause)
            if burst is None:
                continue
            if queue and -burst.weight > queue[0][0]:
                heapq.heappush(queue, (-burst.weight, number))
                continue
            self.flagged[cause.direction] -= len(burst.members)
            members = self._with_reference(cause, burst.members)
            self.free[members] = False
            yield cause, Burst(members, burst.tested, burst.weight)
            heapq.heappush(queue, (-burst.weight, number))

    def _causes(self) -> Iterator[Cause]:
        for column in self.flags.codes:
            ids, keys = code_ids(self.flags.codes[column])
            codes = _hash_codes(column, keys)
            kind = joint_ids(ids, self.direction)
            many = np.flatnonzero((sizes(kind) >= FEWEST_FLAGS) & (ids != BLANK))
            groups = [many[group] for group in pd.Series(many).groupby(kind[many]).indices.values()]
            for at in sorted(groups, key=lambda at: (codes[ids[at[0]]], self.direction[at[0]])):
                yield Cause(column, codes[ids[at[0]]], int(self.direction[at[0]]), at)
        for direction in (-1, 1):
            at = np.flatnonzero(self.direction == direction)
            yield Cause(EVERY_ROW, self.every_row, direction, at)

    def _burst(self, cause: Cause) -> Burst | None:
        at = cause.at[self.free[cause.at] & self.tested[cause.at]]
        if len(at) < FEWEST_FLAGS:
            return None
        weeks, rows = self.flags.weekly(cause.code)
        first, last = _densest_weeks(self.week[at], weeks, rows)
        at = self._alike(
            cause, at[(self.week[at] >= weeks[first]) & (self.week[at] <= weeks[last])]
        )
        tested = int(rows[first : last + 1].sum())
        share = float(np.clip(len(at) / tested, USUAL_SHARE, 0.99))
        burst = Burst(at, tested, float(_log_ratio(len(at), tested, share)))
        others = self.tested_rows - tested
        if others < tested / 10 and share < WHOLE_LEDGER_SHARE:
            return None
        chance = _chance_of(burst, self.flagged[cause.direction] - len(at), others)
        return burst if chance * self.choices < FALSE_ALARM else None

    def _alike(self, cause: Cause, at: np.ndarray) -> np.ndarray:
        """A row that is off by another amount stays a finding of its own."""
        return at[_share_a_change(*self.figures[:, at])] if cause.direction and len(at) else at

    def _with_reference(self, cause: Cause, members: np.ndarray) -> np.ndarray:
        week, weeks = self.week[cause.at], self.week[members]
        during = self.free[cause.at] & (week >= weeks.min()) & (week <= weeks.max())
        joined = self._alike(cause, cause.at[during])
        return np.union1d(members, joined[~self.tested[joined]])


def _evidence(cause: Cause, burst: Burst, flags: Flags, columns: Columns) -> Evidence:
    rows = flags.rows.iloc[burst.members]
    subject = columns.target
    if cause.column != EVERY_ROW:
        subject = named(cause.column, flags.codes[cause.column].iloc[burst.members[0]])
    day, currency = rows["day"].to_numpy(), rows["currency"].to_numpy()
    difference, expected = rows["difference"].to_numpy(), rows["expected"].to_numpy()
    if cause.direction:
        ratio = abs(_typical_ratio(difference, expected))
        size = f"{ratio:.0%}" if ratio < LARGEST_SHARE else f"{ratio:,.0f} times"
        change, side = ("up", "above") if cause.direction > 0 else ("down", "below")
        label, amounts = f"{subject} {change} {size}", difference
        by = f"{size} of" if ratio < LARGEST_SHARE else size
        what = f"are {side} their range, typically by {by} the expectation. The differences"
    else:
        label, amounts = f"{subject} with a new code", difference + expected
        what = "are flagged as rare, with a code that the normal rows lack. Their amounts"
    if day.min() != NO_DAY:
        label += f" from {date_of(day.min())}"
    reason = (
        f"{subject}: {count(len(rows), 'row')}{when(day)} {what} total "
        f"{money_by_currency(amounts, currency)}. They include "
        f"{rows['tested'].sum() / burst.tested:.0%} of its tested rows"
        f"{' in those weeks' if when(day) else ''}."
    )
    main = str(rows["currency"].mode().iloc[0])
    worst = rows.index.to_numpy()[np.argsort(-np.abs(amounts), kind="stable")]
    amount = float(amounts[currency == main].sum())
    # A burst is far beyond chance, unless its rows are only rare or only large. Yet prices fall,
    # and rise a little, in most ledgers.
    sound = cause.direction and rows["weak"].mean() < 0.5
    strength = -np.log10(FALSE_ALARM) if sound else 0.0
    among = 1 if sound and _typical_ratio(difference, expected) > ORDINARY_RISE else RARER_RISK**3
    return Evidence(reason, tuple(worst.tolist()), amount, main, strength, label, True, among)


CHECK = Check("shift", "Shifts", run, optional=False, family="size", depends_on=THRESHOLDS)
