"""The opening, turnover and closing lines that a bank statement dates and fills like records.

Their words alone are not enough, as a journal's opening entry is a true record. They are known by
tying out: one balance and the records after it come to the next.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from auditkit.phrases import count, money
from auditkit.read.layout import labels
from auditkit.read.layout.rows import BALANCE, RECORD, TOTAL
from auditkit.read.layout.table import Body

HALF_CENT = 0.005
MOST_TURNOVER_LINES = 3  # of debits, of credits, and net
LONGEST_UNLABELLED = 20_000  # records in a statement whose balance lines have no known label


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


@dataclass
class BalanceLines:
    """Sets aside one table's dated balance lines, and says whether they agree with the records."""

    title: str
    agreed: list[str] = field(default_factory=list)
    differing: list[str] = field(default_factory=list)

    @staticmethod
    def possible(body: Body, why: np.ndarray, whole: bool) -> bool:
        labelled = ((body.label_column >= 0) & (why == RECORD)).any()
        return bool(labelled or (whole and len(why) <= LONGEST_UNLABELLED))

    def mark(self, body: Body, why: np.ndarray, amounts: np.ndarray, whole: bool) -> None:
        """Give them their reasons in `why`. `amounts` is signed; `whole`: the body is the table."""
        valued = ~np.isnan(amounts)
        records = np.flatnonzero((why == RECORD) & valued)
        labelled = (body.label_column >= 0) & ((why == RECORD) | (why == BALANCE)) & valued
        if labelled.any():
            labelled &= body.says(labels.BALANCE_LINE)
        if labelled.sum() == 1 and whole and _stands_alone(body, labelled, records, amounts):
            why[labelled], periods = BALANCE, []
        elif (labelled & (why == RECORD)).any():
            periods = _labelled(body, np.flatnonzero(labelled), records, amounts, whole)
        else:
            periods = _unlabelled(records, amounts) if whole and not labelled.any() else []
        for period in periods:
            why[[period.first, period.last]] = BALANCE
            why[period.turnover] = TOTAL
        self._report([one for one in periods if len(one.records)], body.grid.rows)

    def _report(self, periods: list[Period], rows: np.ndarray) -> None:
        tied = [period for period in periods if period.ties]
        if tied:
            records = count(sum(len(period.records) for period in tied), "record")
            self.agreed.append(
                f"The balances from row {rows[tied[0].first]} to row {rows[tied[-1].last]} of "
                f"{self.title} agree with the {records} between them."
            )
        self.differing += [
            f"The balances in rows {rows[period.first]} and {rows[period.last]} of {self.title} do "
            f"not agree with the {count(len(period.records), 'record')} between them: there is a "
            f"difference of {money(abs(period.gap))}."
            for period in periods
            if not period.ties
        ]


def _stands_alone(body: Body, line: np.ndarray, records: np.ndarray, amounts: np.ndarray) -> bool:
    """Whether the one balance line opens or closes a table that is no balanced journal."""
    if len(records) < 3 or abs(amounts[records].sum()) < HALF_CENT:
        return False
    ends = ((records[0], labels.OPENS), (records[-1], labels.CLOSES))
    return any(line[row] and body.says(pattern)[row] for row, pattern in ends)


def _labelled(
    body: Body, lines: np.ndarray, records: np.ndarray, amounts: np.ndarray, whole: bool
) -> list[Period]:
    """The periods, if most tie out, or if the only two lines are the table's first and last."""
    named = body.says(labels.TURNOVER)
    periods = []
    for first, last in pairwise(lines.tolist()):
        between = records[records.searchsorted(first, "right") : records.searchsorted(last)]
        period = _period(first, last, between, amounts)
        if not period.ties:
            ending = between[-MOST_TURNOVER_LINES:]
            turnover = ending[named[ending]]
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
    if not period.ties or not particular or np.isin(np.abs(ends), np.abs(moves)).any():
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
