"""Sorting a table's rows into records and the rest.

Most rows are settled at once: they hold an amount, fill the columns that records fill, and say
nothing of totals. Only the others go before the `Judge`, one by one.
"""

import numpy as np

from auditkit.read.cells import Shape
from auditkit.read.headings import meaning
from auditkit.read.layout.judge import BLANK, RECORD, REPEATED, RULED, Judge, Row
from auditkit.read.layout.sums import Printed, Reached, Sums, in_units
from auditkit.read.layout.table import Body
from auditkit.records.ledger import Kind

KEY_SHARE = 0.7  # a column filled in this share of records is one that records are known by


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
        undated = (self.keys & self.dates).any() & ~present[:, self.dates].any(axis=1)
        return self.keys.sum() - in_key, has, undated


class Sorter:
    """Gives each row of one table its reason to be set aside, a run of rows at a time."""

    def __init__(self, first: Body, kinds: dict[str, Kind], targets: tuple[str, ...]) -> None:
        self.profile = Profile(first, kinds, targets)
        self.sums = Sums(self.profile.summed, every=bool(self.profile.money))
        self.judge = Judge(self.sums, first)
        self.reached = self.sums.start

    def sort(self, body: Body, amounts: np.ndarray, last: bool) -> np.ndarray:
        """A reason for each row. `amounts` holds the columns that `sums` checks."""
        profile, label = self.profile, body.label_column
        keys, has, undated = profile.measure(body)
        amount = profile.has_amount(body)
        why = np.full(len(label), RECORD, dtype=object)
        why[(body.shapes <= Shape.DASH).all(axis=1)] = RULED
        why[~body.shapes.any(axis=1)] = BLANK
        why[body.repeats_header] = REPEATED
        # The last column counts the records.
        units = np.column_stack((in_units(amounts), np.ones(len(label), dtype=np.int64)))
        unlabelled = (why == RECORD) & amount & (label < 0)
        has[_regular_subtotals(units, unlabelled, has < keys)] = 0
        plain = unlabelled & (2 * has >= keys + undated)
        if last and not profile.keys.any() and plain.any():
            plain[np.flatnonzero(plain)[-1]] = False  # among bare figures, it may be their total
        end = np.flatnonzero(plain).max(initial=-1) if last else len(plain)

        self.judge.largest = max(self.judge.largest, np.abs(units[plain, :-1]).max(initial=0))
        running = np.cumsum(units * plain[:, None], axis=0)
        offset = np.array([*self.reached.sums, self.reached.records])
        after_gap = np.diff(body.grid.rows, prepend=body.grid.rows[:1]) > 1
        columns, misplaced = list(body.columns.values()), profile.dates | profile.amounts
        for at in np.flatnonzero(~plain).tolist():
            reached = _reached(offset + running[at])
            if why[at] or after_gap[at]:
                self.sums.add_break(reached, section=False)
            if why[at]:
                continue
            filled = np.flatnonzero(~np.isnan(amounts[at])).tolist()
            printed = Printed(
                int(body.grid.rows[at]), {n: int(units[at, n]) for n in filled}, reached
            )
            text = columns[label[at]].label(at) if label[at] >= 0 else ""
            facts = int(keys[at]), int(has[at]), bool(undated[at]), bool(amount[at]), at > end
            why[at] = self.judge(Row(body, at, text, misplaced[label[at]], *facts, printed))
            if why[at] == RECORD:
                offset += units[at]
        self.reached = _reached(offset + running[-1:].sum(axis=0))
        return why


def _regular_subtotals(units: np.ndarray, among: np.ndarray, incomplete: np.ndarray) -> np.ndarray:
    """Incomplete rows that each sum the complete ones above, if most incomplete rows do.

    Such subtotals have no label and repeat much of their group's row, as in a department's name.
    """
    rows = np.flatnonzero(among & incomplete)
    if not len(rows):
        return rows
    running = np.cumsum(units * (among & ~incomplete)[:, None], axis=0)[rows]
    above = np.diff(running, axis=0, prepend=0)
    own = units[rows, :-1]
    adds_up = (above[:, :-1] == own).all(axis=1) & own.any(axis=1)
    telling = above[adds_up, -1].sum() - adds_up.sum()  # one equal amount above proves nothing
    return rows[adds_up] if 2 * adds_up.sum() > len(rows) and telling >= 2 else rows[:0]


def _reached(running: np.ndarray) -> Reached:
    *sums, records = running.tolist()
    return Reached(sums, records)
