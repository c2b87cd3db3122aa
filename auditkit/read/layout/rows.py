"""Sorting a table's rows into records and the rest.

Most rows are settled at once: they hold an amount, fill the columns that records fill, and say
nothing of totals. Only the others go before the `Judge`, one by one.
"""

import math

import numpy as np

from auditkit.read.headings import meaning
from auditkit.read.layout.judge import BLANK, RECORD, REPEATED, RULED, Judge, Row
from auditkit.read.layout.labels import TOTAL
from auditkit.read.layout.sums import Printed, Reached, Sums, in_units
from auditkit.read.layout.table import Body
from auditkit.read.values.cells import Shape
from auditkit.records.ledger import Kind

KEY_SHARE = 0.7  # a column filled in this share of records is one that records are known by
RECURRING = 4


class Profile:
    """What a table's records look like."""

    def __init__(self, first: Body, kinds: dict[str, Kind], targets: tuple[str, ...]) -> None:
        names = list(first.columns)
        numbers = [name for name in names if kinds[name] == "number"]
        moving = [name for name in numbers if name in targets or meaning(name) != "balance"]
        self.money = [name for name in moving if name in targets or meaning(name) == "money"]
        self.summed = self.money or [name for name in moving if meaning(name) != "rate"]
        self.amounts = np.isin(names, moving or numbers)
        self.dates = np.array([kinds[name] == "date" for name in names], dtype=bool)
        records = first.likely & self.has_amount(first)
        present = (self._present(first) & ~np.isin(names, numbers))[records]
        present = present[present.any(axis=1)]
        common = 4 * len(present) > records.sum()
        if common:  # a summary below the table says nothing of its records
            widths = present.sum(axis=1)
            present = present[: np.flatnonzero(widths >= np.median(widths))[-1] + 1]
        self.keys = (present.sum(axis=0) >= KEY_SHARE * len(present)) & common
        self.is_dated = bool((self.keys & self.dates).any())

    def _present(self, body: Body) -> np.ndarray:
        return (body.shapes >= Shape.FILLER) & ~(self.dates & (body.shapes == Shape.WORDS))

    def has_amount(self, body: Body) -> np.ndarray:
        """True throughout in a table that has no amounts."""
        shapes = body.shapes[:, self.amounts]
        return ((shapes == Shape.NUMBER) | (shapes == Shape.ERROR)).any(
            axis=1
        ) | ~self.amounts.any()

    def measure(self, body: Body) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`Row.keys`, `Row.has` and `Row.undated` for every row."""
        present, label = self._present(body) & self.keys, body.label_column
        in_key = np.append(self.keys, False)[label]
        has = present.sum(axis=1) - (in_key & present[np.arange(len(label)), label])
        undated = self.is_dated & ~present[:, self.dates].any(axis=1)
        return self.keys.sum() - in_key, has, undated


class Rows:
    """What is known of all the rows of a body at once."""

    def __init__(self, body: Body, profile: Profile, amounts: np.ndarray, last: bool) -> None:
        self.body, self.amounts = body, amounts
        self.misplaced = profile.dates | profile.amounts
        self.keys, self.has, self.undated = profile.measure(body)
        self.amount = profile.has_amount(body)
        self.why = np.full(len(amounts), RECORD, dtype=object)
        self.why[(body.shapes <= Shape.DASH).all(axis=1)] = RULED
        self.why[~body.shapes.any(axis=1)] = BLANK
        self.why[body.repeats_header] = REPEATED
        # The last column counts the records.
        self.units = np.column_stack((in_units(amounts), np.ones(len(amounts), dtype=np.int64)))
        self.label = np.where(self._named_total(), -1, body.label_column)
        unlabelled = (self.why == RECORD) & self.amount & (self.label < 0)
        vendors = (self.why == RECORD) & (self.has == self.keys) & (self.has > 0)  # Total Security
        self.leads = self._unlabelled_totals(unlabelled | vendors & self.amount, profile.is_dated)
        self.plain = unlabelled & ~self.leads & (2 * self.has >= self.keys + self.undated)
        if last and not profile.keys.any() and self.plain.any():
            self.plain[np.flatnonzero(self.plain)[-1]] = False  # it may be their total
        self.end = np.flatnonzero(self.plain).max(initial=-1) if last else len(amounts)

    def _named_total(self) -> np.ndarray:
        """Complete rows of a supplier or a category called Total: it recurs, and sums nothing."""
        named = np.zeros(len(self.why), dtype=bool)
        label = self.body.label_column
        complete = (self.why == RECORD) & self.amount & (self.has == self.keys) & (label >= 0)
        if not self.amounts.size or complete.sum() < RECURRING:
            return named
        others = self.units[:, :-1] * ((self.why == RECORD) & (label < 0))[:, None]
        columns = list(self.body.columns.values())
        for column in np.unique(label[complete]):
            cells = columns[column]
            codes = np.where(complete & (label == column) & cells.matches(TOTAL), cells.codes, 0)
            counts = np.bincount(codes)
            sums = np.bincount(codes, _near_a_sum(self.units[:, :-1], others, label >= 0))
            named |= (codes > 0) & ((counts >= RECURRING) & (4 * sums < counts))[codes]
        return named

    def _unlabelled_totals(self, among: np.ndarray, dated: bool) -> np.ndarray:
        """The rows that total those below them. Rows that total those above are made bare."""
        # A dated row that lacks one cell may be a payment of the invoices above it.
        incomplete = self.has + (dated & ~self.undated) < self.keys
        closes = _regular_subtotals(self.units, among, incomplete)
        leads = _regular_subtotals(self.units[::-1], among[::-1], incomplete[::-1])[::-1]
        if leads.sum() > closes.sum():
            return leads
        self.has[closes] = 0
        return np.zeros_like(leads)

    def row(self, at: int, reached: Reached) -> Row:
        figures = enumerate(zip(self.amounts[at].tolist(), self.units[at].tolist(), strict=False))
        amounts = {column: units for column, (amount, units) in figures if not math.isnan(amount)}
        label = self.label[at]
        return Row(
            self.body,
            at,
            label=list(self.body.columns.values())[label].label(at) if label >= 0 else "",
            label_misplaced=bool(self.misplaced[label]),
            keys=int(self.keys[at]),
            has=int(self.has[at]),
            undated=bool(self.undated[at]),
            amount=bool(self.amount[at]),
            leads=bool(self.leads[at]),
            at_end=at > self.end,
            printed=Printed(int(self.body.grid.rows[at]), amounts, reached),
        )


class Sorter:
    """Gives each row of one table its reason to be set aside, a run of rows at a time."""

    def __init__(self, first: Body, kinds: dict[str, Kind], targets: tuple[str, ...]) -> None:
        self.profile = Profile(first, kinds, targets)
        self.sums = Sums(self.profile.summed, every=bool(self.profile.money))
        self.judge = Judge(self.sums, first)
        self.reached = self.sums.start

    def sort(self, body: Body, amounts: np.ndarray, last: bool) -> np.ndarray:
        """A reason for each row. `amounts` holds the columns that `sums` checks."""
        rows = Rows(body, self.profile, amounts, last)
        why, units, plain = rows.why, rows.units, rows.plain
        self.judge.largest = max(self.judge.largest, np.abs(units[plain, :-1]).max(initial=0))
        running = np.cumsum(units * plain[:, None], axis=0)
        offset = np.array([*self.reached.sums, self.reached.records])
        after_gap = np.diff(body.grid.rows, prepend=body.grid.rows[:1]) > 1
        # Workbooks leave their blank rows out, so a gap may also come before a plain row.
        for at in np.flatnonzero(~plain | after_gap).tolist():
            reached = _reached(offset + running[at] - units[at] * plain[at])
            if why[at] or after_gap[at]:
                self.sums.add_break(reached, section=False)
            if not why[at] and not plain[at]:
                why[at] = self.judge(rows.row(at, reached))
                offset += units[at] * (why[at] == RECORD)
        self.reached = _reached(offset + running[-1:].sum(axis=0))
        return why


def _regular_subtotals(units: np.ndarray, among: np.ndarray, incomplete: np.ndarray) -> np.ndarray:
    """Incomplete rows that each sum the complete ones above, if most incomplete rows do.

    Such subtotals have no label and repeat much of their group's row, as in a department's name.
    """
    rows = np.flatnonzero(among & incomplete)
    found = np.zeros(len(among), dtype=bool)
    if not len(rows):
        return found
    running = np.cumsum(units * (among & ~incomplete)[:, None], axis=0)[rows]
    above = np.diff(running, axis=0, prepend=0)
    own = units[rows, :-1]
    adds_up = (above[:, :-1] == own).all(axis=1) & own.any(axis=1)
    telling = above[adds_up, -1].sum() - adds_up.sum()  # one equal amount above proves nothing
    found[rows[adds_up]] = 2 * adds_up.sum() > len(rows) and telling >= 2
    return found


def _near_a_sum(units: np.ndarray, others: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The labelled rows that come close to the `others` just above, just below or all above."""
    rows = np.flatnonzero(labelled)
    running = np.cumsum(others, axis=0)
    runs = np.diff(running[rows], axis=0, prepend=0, append=running[-1:])
    gaps = np.abs(np.array([runs[:-1], runs[1:], running[rows]]) - units[rows])
    near = np.zeros(len(labelled), dtype=bool)
    near[rows] = (gaps < np.abs(units[rows]) / 500).any(axis=(0, 2))
    return near


def _reached(running: np.ndarray) -> Reached:
    *sums, records = running.tolist()
    return Reached(sums, records)
