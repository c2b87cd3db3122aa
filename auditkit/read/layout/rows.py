"""Sorting a table's rows into records, totals, notes and the rest.

Most rows are settled at once: they hold an amount, fill the columns that records fill, and say
nothing of totals. Only the others are weighed one by one, from the top down.
"""

import re
from functools import cached_property

import numpy as np

from auditkit.errors import fold
from auditkit.lexicon import heading_type
from auditkit.read.layout import labels
from auditkit.read.layout.table import Body, Table
from auditkit.read.layout.totals import PrintedTotal, RunningSum, TotalChecker, in_units
from auditkit.read.values.cells import Shape
from auditkit.records.ledger import Kind

# Why a row is no record. A column of such numbers is far quicker to search than one of sentences.
RECORD, BLANK, RULED, REPEATED, SECOND_HEADER, PAGE = range(6)
TOTAL, BALANCE, NOTE, FIGURES, HEADING = range(6, 11)
REASONS = {
    BLANK: "a blank row",
    RULED: "a ruled line",
    REPEATED: "a repeat of the header",
    SECOND_HEADER: "the header of another table",
    PAGE: "a page heading or footer",
    TOTAL: "a total or subtotal",
    BALANCE: "a balance brought or carried forward",
    NOTE: "a note",
    FIGURES: "figures below the table",
    HEADING: "a group heading",
}
KEY_SHARE = 0.7  # a column filled in this share of records is one that records are known by
RECURRING = 4


class RecordProfile:
    """What a table's records look like."""

    def __init__(self, first: Body, kinds: dict[str, Kind], targets: tuple[str, ...]) -> None:
        names = list(first.columns)
        numbers = [name for name in names if kinds[name] == "number"]
        moving = [name for name in numbers if name in targets or heading_type(name) != "balance"]
        self.money = [name for name in moving if name in targets or heading_type(name) == "money"]
        self.summed = self.money or [name for name in moving if heading_type(name) != "rate"]
        self.amounts = np.isin(names, moving or numbers)
        self.dates = np.array([kinds[name] == "date" for name in names], dtype=bool)
        records = first.likely & self.has_amount(first)
        present = (self.present(first) & ~np.isin(names, numbers))[records]
        present = present[present.any(axis=1)]
        common = 4 * len(present) > records.sum()
        if common:  # a summary below the table says nothing of its records
            widths = present.sum(axis=1)
            present = present[: np.flatnonzero(widths >= np.median(widths))[-1] + 1]
        self.keys = (present.sum(axis=0) >= KEY_SHARE * len(present)) & common
        self.is_dated = bool((self.keys & self.dates).any())

    def present(self, body: Body) -> np.ndarray:
        return (body.shapes >= Shape.FILLER) & ~(self.dates & (body.shapes == Shape.WORDS))

    def has_amount(self, body: Body) -> np.ndarray:
        """True throughout in a table that has no amounts."""
        shapes = body.shapes[:, self.amounts]
        figures = (shapes == Shape.NUMBER) | (shapes == Shape.ERROR)
        return figures.any(axis=1) | ~self.amounts.any()


class RowFacts:
    """What can be told of all the rows of a body at once, and which are plainly records."""

    def __init__(self, body: Body, profile: RecordProfile, amounts: np.ndarray) -> None:
        self.body, self.amounts, last = body, amounts, body.grid.last
        self.misplaced = profile.dates | profile.amounts
        present, label = profile.present(body) & profile.keys, body.label_column
        in_key = np.append(profile.keys, False)[label]
        self.keys = profile.keys.sum() - in_key  # the columns that records fill, but the label's
        # How many of those the row fills.
        self.has = present.sum(axis=1) - (in_key & present[np.arange(len(label)), label])
        self.undated = profile.is_dated & ~present[:, profile.dates].any(axis=1)
        self.amount = profile.has_amount(body)  # other than a running balance
        self.why = np.full(len(amounts), RECORD, dtype=np.int8)
        fullest = body.shapes.max(axis=1, initial=Shape.EMPTY)
        self.why[fullest == Shape.DASH] = RULED
        self.why[fullest == Shape.EMPTY] = BLANK
        self.why[body.repeats_header] = REPEATED
        # The last column counts the records.
        self.units = np.column_stack((in_units(amounts), np.ones(len(amounts), dtype=np.int64)))
        self.label = np.where(self._named_total(), -1, body.label_column)
        unlabelled = (self.why == RECORD) & self.amount & (self.label < 0)
        vendors = (self.why == RECORD) & (self.has == self.keys) & (self.has > 0)  # Total Security
        self.leads = self._unlabelled_totals(unlabelled | vendors & self.amount, profile.is_dated)
        self.plain = unlabelled & ~self.leads & (2 * self.has >= self.keys + self.undated)
        self.plain &= ~(self.undated & body.starred)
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
            codes = np.where(
                complete & (label == column) & cells.matches(labels.TOTAL), cells.codes, 0
            )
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


class DoubtfulRow:
    """One of the rows that are not plainly records, and the running sum that it has `reached`."""

    def __init__(self, rows: RowFacts, at: int, reached: RunningSum) -> None:
        self.body, self.at, self.leads = rows.body, at, bool(rows.leads[at])
        self.keys, self.has = int(rows.keys[at]), int(rows.has[at])
        self.amount, self.undated = bool(rows.amount[at]), bool(rows.undated[at])
        self.at_end = at > rows.end  # no plain record follows
        column = rows.label[at]  # of the cell that speaks of a total or a balance, if any
        self.label = list(self.body.columns.values())[column].label(at) if column >= 0 else ""
        self.label_misplaced = bool(rows.misplaced[column])  # it stands among dates or amounts
        filled = np.flatnonzero(~np.isnan(rows.amounts[at])).tolist()
        figures = {one: int(rows.units[at, one]) for one in filled}
        self.printed = PrintedTotal(int(self.body.grid.rows[at]), figures, reached)

    @cached_property
    def text(self) -> list[str]:
        return self.body.text(self.at)

    @property
    def thin(self) -> bool:
        """Whether it lacks too much of what records have."""
        if self.label:
            return self.undated or 2 * self.has <= self.keys
        return 2 * self.has < self.keys + self.undated

    def says(self, pattern: str) -> bool:
        return any(re.search(pattern, cell, re.IGNORECASE) for cell in self.text)

    def label_is(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.label, re.IGNORECASE))


class RowClassifier:
    """Gives each row of one table its reason to be set aside, a run of rows at a time.

    In doubt, a row with an amount stays a record. Totals and breaks are reported to `sums`.
    """

    def __init__(self, table: Table, kinds: dict[str, Kind], targets: tuple[str, ...]) -> None:
        self.profile = RecordProfile(table.first, kinds, targets)
        self.sums = TotalChecker(self.profile.summed, every=bool(self.profile.money))
        self.reached = self.sums.start
        self.titles = {fold(list(title.values())) for title in table.header.titles}
        self.one_column = len(table.names) == 1
        self.heading: list[str] = []  # the last note
        self.headed = -1  # the count of records above it
        self.bare_totals = False  # whether the table has totals with no label
        self.largest = 0  # amount in a plain record

    def classify(self, body: Body, amounts: np.ndarray) -> np.ndarray:
        """A reason for each row. `amounts` holds the columns that `sums` checks."""
        rows = RowFacts(body, self.profile, amounts)
        why, units, plain = rows.why, rows.units, rows.plain
        self.largest = max(self.largest, np.abs(units[plain, :-1]).max(initial=0))
        running = np.cumsum(units * plain[:, None], axis=0)
        offset = np.array([*self.reached.sums, self.reached.records])
        after_gap = np.diff(body.grid.rows, prepend=body.grid.rows[:1]) > 1
        # Workbooks leave their blank rows out, so a gap may also come before a plain row.
        for at in np.flatnonzero(~plain | after_gap).tolist():
            reached = _reached(offset + running[at] - units[at] * plain[at])
            if why[at] or after_gap[at]:
                self.sums.add_break(reached, section=False)
            if not why[at] and not plain[at]:
                why[at] = self._reason(DoubtfulRow(rows, at, reached))
                offset += units[at] * (why[at] == RECORD)
        self.reached = _reached(offset + running[-1:].sum(axis=0))
        return why

    def _reason(self, row: DoubtfulRow) -> int:
        if row.leads:
            self.sums.add_total(row.printed)
            return NOTE if row.has or row.body.shapes[row.at, 0] == Shape.WORDS else TOTAL
        why = self._labelled(row) if row.label else RECORD
        if why == RECORD and self._is_starred(row):
            why = TOTAL
        if why == RECORD:
            why = self._with_amount(row) if row.amount else self._without_amount(row)
        if why == TOTAL:
            self.sums.add_total(row.printed)
        elif why != RECORD:
            self.sums.add_break(row.printed.at, section=why == NOTE)
        if why == NOTE:
            self.heading = row.text
        self.headed = row.printed.at.records if why == NOTE else self.headed
        return why

    def _is_starred(self, row: DoubtfulRow) -> bool:
        figures = (row.body.shapes[row.at] == Shape.NUMBER).any()
        return bool(row.undated and figures and row.body.starred[row.at])

    def _labelled(self, row: DoubtfulRow) -> int:
        """A vendor called Total Security fills its row as other vendors do."""
        if row.label_is(labels.BALANCE_LINE):
            if row.amount and not row.thin:
                return RECORD
            return NOTE if self._heads_account(row) else BALANCE
        only_total, surely = row.label_is(labels.ONLY_TOTAL), row.label_is(labels.SURELY_TOTAL)
        adds_up = self.sums.closes_section(row.printed, least=1)
        if not row.thin:
            if only_total:
                return TOTAL if surely or self.sums.closes_section(row.printed, least=2) else RECORD
            return TOTAL if adds_up and (surely or self._names_group(row)) else RECORD
        if only_total or surely or adds_up or row.label_misplaced or self._names_group(row):
            return TOTAL
        alone = not row.has and (row.keys >= 2 or (row.keys and row.at_end))
        return TOTAL if alone and row.label_is(labels.STARTS_OR_ENDS_TOTAL) else RECORD

    def _heads_account(self, row: DoubtfulRow) -> bool:
        """Whether an account is named here, with its opening balance beside the name."""
        shapes = row.body.shapes[row.at]
        apart = row.text[0] != row.label or row.label_is(rf"\w \((?:{labels.OPENING})")
        named = apart and shapes[shapes > Shape.EMPTY][0] == Shape.WORDS
        below = row.body.text(row.at + 1) if row.at + 1 < len(row.body.grid) else row.text
        opens = row.label_is(labels.OPENING) and self.headed < row.printed.at.records
        return bool(named and opens and row.undated and row.text[0] not in below)

    def _names_group(self, row: DoubtfulRow) -> bool:
        """Whether it is "Total Travel" under the heading Travel, or under a row of Travel."""
        rest = fold(re.sub(labels.TOTAL, "", row.label, flags=re.IGNORECASE)).strip(":-–")
        above = row.body.text(row.at - 1) if row.at else []
        return any(rest == fold(cell).strip(":") for cell in (*self.heading, *above))

    def _after_break(self, row: DoubtfulRow) -> bool:
        return 0 < self.sums.gap.records == row.printed.at.records

    def _below_table(self, row: DoubtfulRow) -> bool:
        return row.at_end and self._after_break(row)

    def _with_amount(self, row: DoubtfulRow) -> int:
        if not row.keys:
            closes = row.at_end and self.sums.closes_section(row.printed, least=3)
            return TOTAL if closes else RECORD
        if not row.thin:
            return RECORD
        if not row.printed.amounts and len(row.text) == 1:
            return NOTE
        bare = not row.has and not row.label
        if self.sums.closes_section(row.printed, least=1 if bare else 2):
            self.bare_totals |= bare
            return TOTAL
        if row.says(labels.TALLY):
            return NOTE
        if bare and (self.bare_totals or (row.at_end and self._sized_as_total(row.printed))):
            return TOTAL
        return FIGURES if self._below_table(row) else RECORD

    def _sized_as_total(self, figures: PrintedTotal) -> bool:
        """A record may be the largest of all, and still be far short of their sum."""
        sums, before = figures.at.sums, self.sums.section.sums
        return any(
            abs(units) > max(self.largest, abs(sums[at] - before[at]) / 2)
            for at, units in figures.amounts.items()
        )

    def _is_header(self, row: DoubtfulRow) -> bool:
        """Whether, after a break, it has nothing but words, also where records have figures."""
        shapes = row.body.shapes[row.at]
        wide = len(row.text) >= max(3, 0.8 * len(shapes))
        return self._after_break(row) and row.undated and wide and shapes.max() == Shape.WORDS

    def _without_amount(self, row: DoubtfulRow) -> int:
        few = len(row.text) <= 2
        if fold(row.text) in self.titles or ((few or row.thin) and row.says(labels.PAGE_LINE)):
            return PAGE
        if self._is_header(row):
            return SECOND_HEADER
        if self.one_column:
            return RECORD
        if len(row.text) == 1:
            only_key = row.keys == row.has == 1 and not self._below_table(row)
            return RECORD if only_key and not row.says(labels.NOTE) else NOTE
        if not row.keys:
            return RECORD
        signs = few + row.undated + self._below_table(row)
        return NOTE if row.thin or signs >= 2 else RECORD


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
    # A figure that records have too proves nothing: the rows between may just cancel out.
    novel = adds_up & ~np.isin(own, units[among & ~incomplete, :-1]).all(axis=1)
    telling = above[novel, -1].sum() - novel.sum()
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


def _reached(running: np.ndarray) -> RunningSum:
    *sums, records = running.tolist()
    return RunningSum(sums, records)
