"""Many flags with one cause, such as a price rise or a new branch, reported as one finding."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.checks.groups import bursts
from auditkit.checks.groups.bursts import FEWEST_FLAGS, Burst
from auditkit.checks.groups.flags import EVERY_ROW, Flags, hash_codes, week_of
from auditkit.checks.groups.parties import LARGEST_SHARE
from auditkit.checks.wording import date_of, first_records, money_by_currency, named, when
from auditkit.keys import BLANK, NO_DAY, code_ids, joint_ids, sizes
from auditkit.phrases import count
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult, Evidence

NAME, TITLE = "shift", "Shifts"
MOST_SHIFTS = 20
FALSE_ALARM = 0.001  # over every code and run of weeks that could have been chosen
WHOLE_LEDGER_SHARE = 0.5  # with no other rows to contrast with, most rows must have moved


@dataclass(frozen=True)
class Cause:
    """A code that many flags in one direction share."""

    column: str
    code: np.uint64
    direction: int
    at: np.ndarray  # positions among the flags


class Search:
    """Takes the weightiest burst, sets its flags aside, and looks again."""

    def __init__(self, flags: Flags) -> None:
        self.flags = flags
        rows = flags.rows
        self.direction, self.tested = rows["direction"].to_numpy(), rows["tested"].to_numpy()
        self.figures = rows[["difference", "expected", "tolerance"]].to_numpy(dtype=float).T
        self.week = week_of(rows["day"].to_numpy())
        self.free = np.ones(len(rows), dtype=bool)
        self.every_row = hash_codes(EVERY_ROW, pd.Index([EVERY_ROW]))[0]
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
            codes = hash_codes(column, keys)
            kind = joint_ids(ids, self.direction)
            many = np.flatnonzero((sizes(kind) >= FEWEST_FLAGS) & (ids != BLANK))
            for group in pd.Series(many).groupby(kind[many]).indices.values():
                at = many[group]
                yield Cause(column, codes[ids[at[0]]], int(self.direction[at[0]]), at)
        for direction in (-1, 1):
            at = np.flatnonzero(self.direction == direction)
            yield Cause(EVERY_ROW, self.every_row, direction, at)

    def _burst(self, cause: Cause) -> Burst | None:
        at = cause.at[self.free[cause.at] & self.tested[cause.at]]
        if len(at) < FEWEST_FLAGS:
            return None
        weeks, rows = self.flags.weekly(cause.code)
        first, last = bursts.densest_weeks(self.week[at], weeks, rows)
        at = self._alike(
            cause, at[(self.week[at] >= weeks[first]) & (self.week[at] <= weeks[last])]
        )
        tested = int(rows[first : last + 1].sum())
        share = float(np.clip(len(at) / tested, bursts.USUAL_SHARE, 0.99))
        burst = Burst(at, tested, float(bursts.log_ratio(len(at), tested, share)))
        others = self.tested_rows - tested
        if others < tested / 10 and share < WHOLE_LEDGER_SHARE:
            return None
        chance = bursts.chance_of(burst, self.flagged[cause.direction] - len(at), others)
        return burst if chance * self.choices < FALSE_ALARM else None

    def _alike(self, cause: Cause, at: np.ndarray) -> np.ndarray:
        """A row that is off by another amount stays a finding of its own."""
        return at[bursts.alike(*self.figures[:, at])] if cause.direction and len(at) else at

    def _with_reference(self, cause: Cause, members: np.ndarray) -> np.ndarray:
        week, weeks = self.week[cause.at], self.week[members]
        during = self.free[cause.at] & (week >= weeks.min()) & (week <= weeks.max())
        joined = self._alike(cause, cause.at[during])
        return np.union1d(members, joined[~self.tested[joined]])


def find_shifts(flags: Flags, columns: Columns) -> tuple[CheckResult, pd.Series]:
    """The check, and for each record that belongs to a shift, its label."""
    patterns, labels = [], np.full(len(flags.rows), "", dtype=object)
    for cause, burst in Search(flags).shifts():
        patterns.append(_pattern(cause, burst, flags, columns))
        labels[burst.members] = patterns[-1].label
        if len(patterns) == MOST_SHIFTS:
            break
    shift_of = pd.Series(labels, index=flags.rows.index, dtype="str")[labels != ""]
    summary = "No large group of flags shares a cause."
    if patterns:
        summary = (
            f"{count(len(shift_of), 'flagged row')} belong to {count(len(patterns), 'shift')}. "
            "One explanation, such as a new price, may cover all the rows of a shift."
        )
    parameters = {"fewest rows": str(FEWEST_FLAGS), "least share": f"{bursts.LEAST_SHARE:.0%}"}
    hit = shift_of.index.to_numpy()
    return CheckResult(NAME, TITLE, True, summary, parameters, tuple(patterns), hit=hit), shift_of


def _pattern(cause: Cause, burst: Burst, flags: Flags, columns: Columns) -> Evidence:
    rows = flags.rows.iloc[burst.members]
    subject = columns.target
    if cause.column != EVERY_ROW:
        subject = named(cause.column, flags.codes[cause.column].iloc[burst.members[0]])
    day, currency = rows["day"].to_numpy(), rows["currency"].to_numpy()
    difference, expected = rows["difference"].to_numpy(), rows["expected"].to_numpy()
    if cause.direction:
        ratio = abs(bursts.typical_ratio(difference, expected))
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
        f"{' in that time' if when(day) else ''}."
    )
    main = str(rows["currency"].mode().iloc[0])
    worst = rows.index.to_numpy()[np.argsort(-np.abs(amounts), kind="stable")]
    amount = float(amounts[currency == main].sum())
    return Evidence(reason, first_records(worst), amount, main, len(rows), label)
