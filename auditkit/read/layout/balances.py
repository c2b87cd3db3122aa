"""The opening, turnover and closing lines that a bank statement dates and fills like records.

Their words alone are not enough, as a journal's opening entry is a true record. They are known by
tying out: one balance and the records after it come to the next.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from auditkit.phrases import count, money
from auditkit.read.layout import labels
from auditkit.read.layout.rows import BALANCE, RECORD, TOTAL
from auditkit.read.layout.table import Body
from auditkit.read.layout.totals import HALF_CENT

MOST_TURNOVER_LINES = 3  # of debits, of credits, and net
ROWS_NEAR = 1_000  # to either end of a table; farther records may equal a balance by chance


@dataclass(frozen=True)
class Period:
    """The rows from one balance line to the next, by their place in the body."""

    first: int
    last: int
    records: np.ndarray
    turnover: np.ndarray
    gap: float  # by how much the balances and the records differ

    @property
    def ties(self) -> bool:
        return abs(self.gap) < HALF_CENT

    @property
    def reasons(self) -> dict[int, int]:
        return {self.first: BALANCE, self.last: BALANCE} | dict.fromkeys(self.turnover, TOTAL)


@dataclass(frozen=True)
class StatementRows:
    """A run of a statement's rows. One row may stand for many records of earlier runs."""

    numbers: np.ndarray
    amounts: np.ndarray  # signed
    counts: np.ndarray  # of the records that each row stands for
    balance: np.ndarray  # labelled as a balance
    turnover: np.ndarray  # labelled as turnover

    def take(self, rows: np.ndarray | slice) -> "StatementRows":
        return StatementRows(*(column[rows] for column in vars(self).values()))

    def summed(self, rows: slice) -> "StatementRows":
        """The records among some rows as two rows: all rises, and all falls."""
        amounts, counts = self.amounts[rows], self.counts[rows]
        sides = (counts > 0) & (amounts > 0), (counts > 0) & (amounts <= 0)
        sums, tallies = (np.array([one[side].sum() for side in sides]) for one in (amounts, counts))
        return StatementRows(np.zeros(2, dtype=int), sums, tallies, *np.zeros((2, 2), dtype=bool))

    def since(self, line: int) -> "StatementRows":
        """A balance line, and the sums of the records after it."""
        balance = replace(self.take(slice(line, line + 1)), counts=np.zeros(1, dtype=int))
        return _joined([balance, self.summed(slice(line + 1, None))])

    def abridged(self) -> "StatementRows":
        """The records near either end, and the sums of those between."""
        records = self.take(self.counts > 0)
        if len(records.counts) <= 2 * ROWS_NEAR:
            return records
        top, bottom = records.take(slice(ROWS_NEAR)), records.take(slice(-ROWS_NEAR, None))
        return _joined([top, records.summed(slice(ROWS_NEAR, -ROWS_NEAR)), bottom])


def statement_rows(body: Body, why: np.ndarray, amounts: np.ndarray) -> StatementRows:
    valued = ~np.isnan(amounts)
    balance = turnover = (body.label_column >= 0) & ((why == RECORD) | (why == BALANCE)) & valued
    if balance.any():
        balance, turnover = balance & body.says(labels.BALANCE_LINE), body.says(labels.TURNOVER)
    counts = ((why == RECORD) & valued).astype(int)
    return StatementRows(body.grid.rows, amounts, counts, balance, turnover)


def _joined(runs: list[StatementRows]) -> StatementRows:
    return StatementRows(
        *map(np.concatenate, zip(*(vars(run).values() for run in runs), strict=True))
    )


@dataclass
class BalanceLines:
    """Sets aside one table's dated balance lines, and says whether they agree with the records."""

    title: str
    differing: list[str] = field(default_factory=list)
    tied: list[tuple[int, int, int]] = field(default_factory=list)  # two rows, and their records
    open: StatementRows | None = None  # from the last balance line of an earlier chunk
    planned: dict[int, int] = field(default_factory=dict)  # the reasons of unlabelled lines, by row
    records: StatementRows | None = None  # so far, abridged
    labelled: bool = False  # whether any row so far is labelled as a balance

    def follow(self, rows: StatementRows) -> None:
        self.labelled |= bool(rows.balance.any())
        self.records = (_joined([self.records, rows]) if self.records else rows).abridged()

    def unlabelled(self) -> StatementRows | None:
        """The records that were followed, if the first and the last are balance lines."""
        rows = None if self.labelled else self.records
        return rows if rows and _unlabelled(np.flatnonzero(rows.counts), rows.amounts) else None

    def plan(self, rows: StatementRows) -> None:
        """Before the first row is marked, take note of a table's `unlabelled` lines."""
        for period in _unlabelled(np.flatnonzero(rows.counts), rows.amounts):
            self.planned |= {rows.numbers[at]: why for at, why in period.reasons.items()}
            self._report(period, rows)

    def mark(self, body: Body, why: np.ndarray, own: StatementRows, first: bool) -> None:
        """Give them their reasons in `why`. The body may be its table's `first`."""
        for at in np.flatnonzero(np.isin(own.numbers, list(self.planned))):
            why[at] = self.planned[own.numbers[at]]
        rows = _joined([self.open, own]) if self.open else own
        start = len(rows.numbers) - len(why)
        reasons = np.append(np.full(start, BALANCE), why)
        records, lines = np.flatnonzero(rows.counts), np.flatnonzero(rows.balance)
        if len(lines) == 1 and not start:
            if _stands_alone(body, lines[0], records, own.amounts, first):
                reasons[lines] = BALANCE
        elif (reasons[lines] == RECORD).any():
            for period in _labelled(rows, lines, records, (first or start > 0) and body.grid.last):
                reasons[list(period.reasons)] = list(period.reasons.values())
                self._report(period, rows)
        why[:] = reasons[start:]
        aside = lines[reasons[lines] == BALANCE]
        self.open = rows.since(aside[-1]) if len(aside) else None

    def _report(self, period: Period, rows: StatementRows) -> None:
        first, last = rows.numbers[[period.first, period.last]].tolist()
        records = int(rows.counts[period.records].sum())
        if records and period.ties:
            self.tied.append((first, last, records))
        elif records:
            self.differing.append(
                f"The balances in rows {first} and {last} of {self.title} do not agree with the "
                f"{count(records, 'record')} between them: there is a difference of "
                f"{money(abs(period.gap))}."
            )

    @property
    def agreed(self) -> list[str]:
        if not self.tied:
            return []
        firsts, lasts, records = zip(*self.tied, strict=True)
        return [
            f"The balances from row {firsts[0]} to row {lasts[-1]} of {self.title} agree with "
            f"the {count(sum(records), 'record')} between them."
        ]


def _stands_alone(
    body: Body, line: int, records: np.ndarray, amounts: np.ndarray, first: bool
) -> bool:
    """Whether the one balance line is at an end of a table that is no balanced journal."""
    if len(records) < 3 or abs(amounts[records].sum()) < HALF_CENT:
        return False
    top, bottom = first and line == records[0], body.grid.last and line == records[-1]
    opens, closes = (body.says(pattern)[line] for pattern in (labels.OPENS, labels.CLOSES))
    return bool((top and opens) or ((top or bottom) and closes))  # the newest may come first


def _labelled(
    rows: StatementRows, lines: np.ndarray, records: np.ndarray, whole: bool
) -> list[Period]:
    """The periods, if most tie out, or if the only two lines are the table's first and last."""
    periods, amounts = [], rows.amounts
    for first, last in pairwise(lines.tolist()):
        between = records[records.searchsorted(first, "right") : records.searchsorted(last)]
        period = _period(first, last, between, amounts)
        if not period.ties:
            ending = between[-MOST_TURNOVER_LINES:]
            turnover = ending[rows.turnover[ending]]
            between = np.setdiff1d(between, turnover)
            period = Period(first, last, between, turnover, _gap(first, last, between, amounts))
        periods.append(period)
    moving = [one.ties for one in periods if abs(amounts[one.records].sum()) > HALF_CENT]
    encloses = whole and len(lines) == 2 and lines[0] <= records[0] and lines[1] >= records[-1]
    return periods if encloses or (moving and 2 * sum(moving) >= len(moving)) else []


def _unlabelled(records: np.ndarray, amounts: np.ndarray) -> list[Period]:
    """The first and last rows, if they tie out with a figure too particular to do so by chance."""
    if len(records) < 5:
        return []
    period = _period(int(records[0]), int(records[-1]), records[1:-1], amounts)
    ends, moves = amounts[records[[0, -1]]], amounts[period.records]
    particular = np.abs(ends).max() >= 10 and (np.rint(ends * 100) % 100).any()
    recurs = abs(ends[0]) == abs(ends[1]) or np.isin(np.abs(moves), np.abs(ends)).any()
    if not period.ties or not particular or recurs:
        return []
    # Every journal nets to nothing, and a last payment may clear the invoices above it.
    follows = abs(abs(ends[1] - ends[0]) - abs(moves.sum())) < HALF_CENT
    balanced = abs(ends.sum() + moves.sum()) < HALF_CENT
    return [period] if follows and not balanced and moves.min() < 0 < moves.max() else []


def _period(first: int, last: int, between: np.ndarray, amounts: np.ndarray) -> Period:
    """The period, with as many turnover lines at its end as make it tie out."""
    for lines in range(min(MOST_TURNOVER_LINES + 1, len(between))):
        records, turnover = np.split(between, [len(between) - lines])
        moves = amounts[records]
        sums = np.abs([moves[moves > 0].sum(), moves[moves < 0].sum(), moves.sum()])
        summing = np.abs(np.abs(amounts[turnover])[:, None] - sums) < HALF_CENT
        period = Period(first, last, records, turnover, _gap(first, last, records, amounts))
        if period.ties and summing.any(axis=1).all():
            return period
    return Period(first, last, between, between[:0], _gap(first, last, between, amounts))


def _gap(first: int, last: int, records: np.ndarray, amounts: np.ndarray) -> float:
    """The newest row may come first, and a balance carried down stands on the other side."""
    top, bottom, moved = amounts[first], amounts[last], amounts[records].sum()
    return float(min(top + moved - bottom, bottom + moved - top, top + moved + bottom, key=abs))
