"""Telling records from totals, headings and notes.

Most rows are settled at once: they hold an amount, fill the columns that records fill, and say
nothing of totals. Only the rest are looked at one by one. In doubt, a row with an amount stays a
record.
"""

import re
from dataclasses import dataclass

import numpy as np

from auditkit.errors import fold
from auditkit.read.cells import Shape
from auditkit.read.headings import meaning
from auditkit.read.layout import labels
from auditkit.read.layout.sums import Printed, Reached, Sums, in_units
from auditkit.read.layout.table import Body
from auditkit.records.ledger import Kind

RECORD = ""
BLANK = "a blank row"
RULED = "a ruled line"
REPEATED = "a repeat of the header"
PAGE = "a page heading or footer"
TOTAL = "a total or subtotal"
BALANCE = "a balance brought or carried forward"
NOTE = "a note"
FIGURES = "figures below the table"

KEY_SHARE = 0.8  # a column filled in this share of records is one that records are known by


@dataclass(frozen=True)
class Row:
    """What is known of a doubtful row."""

    text: dict[int, str]  # by position
    label: str  # the cell that speaks of a total or a balance, if any
    label_misplaced: bool  # it stands where records have no such words
    keys: int  # the columns that records fill, other than the label's
    has: int  # how many of them this row fills
    undated: bool
    amount: bool  # other than a running balance
    at_end: bool  # no plain record follows
    printed: Printed

    @property
    def thin(self) -> bool:
        """Whether it lacks too much of what records have."""
        if self.label:
            return self.undated or 2 * self.has <= self.keys
        return 2 * self.has < self.keys + self.undated

    def says(self, pattern: str) -> bool:
        return any(re.search(pattern, cell, re.IGNORECASE) for cell in self.text.values())


class Sorter:
    """Gives each row of one table its reason to be set aside, a run of rows at a time."""

    def __init__(self, first: Body, kinds: dict[str, Kind], targets: tuple[str, ...]) -> None:
        names = list(first.columns)
        numbers = [name for name in names if kinds[name] == "number"]
        moving = [name for name in numbers if name in targets or meaning(name) != "balance"]
        money = [name for name in moving if name in targets or meaning(name) == "money"]
        self.sums = Sums(money or [name for name in moving if meaning(name) != "rate"], bool(money))
        self.amounts = np.isin(names, moving or numbers)
        self.dates = np.array([kinds[name] == "date" for name in names], dtype=bool)
        present = self._present(first)[first.likely] & ~np.isin(names, numbers)
        present = present[present.any(axis=1)]
        common = 4 * len(present) > first.likely.sum()
        self.keys = (present.sum(axis=0) >= KEY_SHARE * len(present)) & common
        self.titles = {fold(list(title.values())) for title in first.header.titles}
        self.reached = self.sums.start
        self.recent: dict[str, dict[int, str]] = {}  # the last heading and the last record
        self.bare_totals = False  # whether the file has totals with no label
        self.largest = 0

    def _present(self, body: Body) -> np.ndarray:
        return (body.shapes >= Shape.FILLER) & ~(self.dates & (body.shapes == Shape.WORDS))

    def sort(self, body: Body, amounts: np.ndarray, last: bool) -> np.ndarray:
        """A reason for each row. `amounts` holds the columns that `sums` checks."""
        shapes, label = body.shapes, body.label_column
        present = self._present(body) & self.keys
        in_key = np.append(self.keys, False)[label]
        keys = self.keys.sum() - in_key
        has = present.sum(axis=1) - (in_key & present[np.arange(len(label)), label])
        undated = (self.keys & self.dates).any() & ~(present & self.dates).any(axis=1)
        amount = np.isin(shapes[:, self.amounts], (Shape.NUMBER, Shape.ERROR)).any(axis=1)

        why = np.full(len(label), RECORD, dtype=object)
        why[(shapes <= Shape.DASH).all(axis=1)] = RULED
        why[~shapes.any(axis=1)] = BLANK
        why[body.repeats_header] = REPEATED
        full = (2 * has >= keys + undated) if self.amounts.any() else (has == keys)
        plain = (why == RECORD) & full & (amount | ~self.amounts.any()) & (label < 0)
        if last and not self.keys.any() and plain.any():
            plain[np.flatnonzero(plain)[-1]] = False  # among bare figures, it may be their total
        end = np.flatnonzero(plain).max(initial=-1) if last else len(plain)

        units = in_units(amounts)
        self.largest = max(self.largest, np.abs(units[plain]).max(initial=0))
        running = np.cumsum(np.column_stack((units, plain)) * plain[:, None], axis=0)
        offset = np.array([*self.reached.sums, self.reached.records])
        skipped = np.diff(body.grid.rows, prepend=body.grid.rows[:1]) > 1
        columns = list(body.columns.values())
        for at in np.flatnonzero(~plain).tolist():
            *sums, records = (offset + running[at]).tolist()
            reached = Reached(sums, records)
            if why[at] or skipped[at]:
                self.sums.add_break(reached, section=False)
            if why[at]:
                continue
            figures = {
                n: int(units[at, n]) for n in np.flatnonzero(~np.isnan(amounts[at])).tolist()
            }
            row = Row(
                text=body.grid.labels(at),
                label=columns[label[at]].label(at) if label[at] >= 0 else "",
                label_misplaced=bool(self.dates[label[at]] or self.amounts[label[at]]),
                keys=int(keys[at]),
                has=int(has[at]),
                undated=bool(undated[at]),
                amount=bool(amount[at]),
                at_end=at > end,
                printed=Printed(int(body.grid.rows[at]), figures, reached),
            )
            if row.label and at and not why[at - 1]:
                self.recent[RECORD] = body.grid.labels(at - 1)
            why[at] = self._judge(row)
            if why[at] == RECORD:
                offset += np.append(units[at], 1)
        *sums, records = (offset + running[-1:].sum(axis=0)).tolist()
        self.reached = Reached(sums, records)
        return why

    def _judge(self, row: Row) -> str:
        why = self._labelled(row) if row.label else RECORD
        if why == RECORD:
            why = self._with_amount(row) if row.amount else self._without_amount(row)
        if why == TOTAL:
            self.sums.add_total(row.printed)
        elif why != RECORD:
            self.sums.add_break(row.printed.at, section=why == NOTE)
        if why == NOTE:
            self.recent[NOTE] = row.text
        return why

    def _labelled(self, row: Row) -> str:
        """A vendor called Total Security fills its row as other vendors do."""

        def label_is(pattern: str) -> bool:
            return bool(re.search(pattern, row.label, re.IGNORECASE))

        if label_is(labels.BALANCE_LINE):
            return BALANCE if (row.thin and row.keys) or not row.amount else RECORD
        names_group = self._names_group(row.label)
        only_total, surely = label_is(labels.ONLY_TOTAL), label_is(labels.SURELY_TOTAL)
        if not row.thin:
            adds_up = self.sums.closes_section(row.printed, least=1 if surely or names_group else 2)
            named = only_total or surely or names_group
            return TOTAL if (named and adds_up) or (only_total and surely) else RECORD
        lacks = row.keys - row.has
        if only_total or surely or names_group or row.label_misplaced:
            return TOTAL if row.amount or not row.at_end else NOTE
        if not row.amount:
            return RECORD
        evident = (lacks >= 2 and not row.has) or (lacks and row.at_end and not row.has)
        return TOTAL if evident or self.sums.closes_section(row.printed, least=1) else RECORD

    def _names_group(self, label: str) -> bool:
        """Whether it is "Total Travel" under the heading Travel, or under a row of Travel."""
        rest = fold(re.sub(labels.TOTAL, "", label, flags=re.IGNORECASE)).strip(":-–")
        return any(
            rest == fold(cell).strip(":") for row in self.recent.values() for cell in row.values()
        )

    def _after_break(self, row: Row) -> bool:
        return row.at_end and 0 < self.sums.gap.records == row.printed.at.records

    def _with_amount(self, row: Row) -> str:
        if not self.keys.any():
            alone = row.at_end and self.sums.closes_section(row.printed, least=3)
            return TOTAL if alone else RECORD
        if not row.thin or (row.label and not row.keys):
            return RECORD
        bare = not row.has
        if self.sums.closes_section(row.printed, least=1 if bare else 2):
            self.bare_totals |= bare
            return TOTAL
        if row.says(f"{labels.TALLY}|{labels.PAGE_LINE}"):
            return NOTE
        large = any(abs(units) > self.largest for units in row.printed.amounts.values())
        if bare and (self.bare_totals or (row.at_end and large)):
            return TOTAL
        return FIGURES if self._after_break(row) else RECORD

    def _without_amount(self, row: Row) -> str:
        few = len(row.text) <= 2
        if fold(list(row.text.values())) in self.titles:
            return PAGE
        if (few or row.thin) and row.says(labels.PAGE_LINE):
            return PAGE
        if len(self.amounts) == 1:
            return RECORD
        if len(row.text) == 1:
            only_key = row.keys == row.has == 1 and not self._after_break(row)
            return RECORD if only_key and not row.says(labels.NOTE) else NOTE
        if not self.keys.any():
            return RECORD
        return NOTE if row.thin or (few and (row.undated or self._after_break(row))) else RECORD
