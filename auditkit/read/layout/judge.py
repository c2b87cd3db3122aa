"""Whether a doubtful row is a record, a total or a note. In doubt, an amount stays a record."""

import re
from dataclasses import dataclass
from functools import cached_property

from auditkit.errors import fold
from auditkit.read.layout import labels
from auditkit.read.layout.sums import Printed, Sums
from auditkit.read.layout.table import Body
from auditkit.read.values.cells import Shape

RECORD = ""
BLANK = "a blank row"
RULED = "a ruled line"
REPEATED = "a repeat of the header"
SECOND_HEADER = "the header of another table"
PAGE = "a page heading or footer"
TOTAL = "a total or subtotal"
BALANCE = "a balance brought or carried forward"
NOTE = "a note"
FIGURES = "figures below the table"


@dataclass(frozen=True)
class Row:
    """What is known of a doubtful row."""

    body: Body
    at: int
    label: str  # the cell that speaks of a total or a balance, if any
    label_misplaced: bool  # it stands among dates or amounts
    keys: int  # the columns that records fill, other than the label's
    has: int  # how many of them this row fills
    undated: bool
    amount: bool  # other than a running balance
    leads: bool  # it is the total of the rows below it
    at_end: bool  # no plain record follows
    printed: Printed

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


class Judge:
    """Sees one table's doubtful rows in order, and tells `sums` of its totals and breaks."""

    def __init__(self, sums: Sums, first: Body) -> None:
        self.sums = sums
        self.titles = {fold(list(title.values())) for title in first.header.titles}
        self.one_column = len(first.columns) == 1
        self.heading: list[str] = []  # the last note
        self.headed = -1  # the count of records above it
        self.bare_totals = False  # whether the table has totals with no label
        self.largest = 0  # amount in a plain record

    def __call__(self, row: Row) -> str:
        if row.leads:
            self.sums.add_total(row.printed)
            return NOTE if row.has or row.body.shapes[row.at, 0] == Shape.WORDS else TOTAL
        why = self._labelled(row) if row.label else RECORD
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

    def _labelled(self, row: Row) -> str:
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

    def _heads_account(self, row: Row) -> bool:
        """Whether an account is named here, with its opening balance beside the name."""
        shapes = row.body.shapes[row.at]
        apart = row.text[0] != row.label or row.label_is(rf"\w \((?:{labels.OPENING})")
        named = apart and shapes[shapes > Shape.EMPTY][0] == Shape.WORDS
        below = row.body.text(row.at + 1) if row.at + 1 < len(row.body.grid) else row.text
        opens = row.label_is(labels.OPENING) and self.headed < row.printed.at.records
        return bool(named and opens and row.undated and row.text[0] not in below)

    def _names_group(self, row: Row) -> bool:
        """Whether it is "Total Travel" under the heading Travel, or under a row of Travel."""
        rest = fold(re.sub(labels.TOTAL, "", row.label, flags=re.IGNORECASE)).strip(":-–")
        above = row.body.text(row.at - 1) if row.at else []
        return any(rest == fold(cell).strip(":") for cell in (*self.heading, *above))

    def _after_break(self, row: Row) -> bool:
        return row.at_end and 0 < self.sums.gap.records == row.printed.at.records

    def _with_amount(self, row: Row) -> str:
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
        return FIGURES if self._after_break(row) else RECORD

    def _sized_as_total(self, figures: Printed) -> bool:
        """A record may be the largest of all, and still be far short of their sum."""
        sums, before = figures.at.sums, self.sums.section.sums
        return any(
            abs(units) > max(self.largest, abs(sums[at] - before[at]) / 2)
            for at, units in figures.amounts.items()
        )

    def _is_header(self, row: Row) -> bool:
        """Whether, after a break, it has nothing but words, also where records have figures."""
        shapes = row.body.shapes[row.at]
        after_break = 0 < self.sums.gap.records == row.printed.at.records
        wide = len(row.text) >= max(3, 0.8 * len(shapes))
        return after_break and row.undated and wide and shapes.max() == Shape.WORDS

    def _without_amount(self, row: Row) -> str:
        few = len(row.text) <= 2
        if fold(row.text) in self.titles or ((few or row.thin) and row.says(labels.PAGE_LINE)):
            return PAGE
        if self._is_header(row):
            return SECOND_HEADER
        if self.one_column:
            return RECORD
        if len(row.text) == 1:
            only_key = row.keys == row.has == 1 and not self._after_break(row)
            return RECORD if only_key and not row.says(labels.NOTE) else NOTE
        if not row.keys:
            return RECORD
        signs = few + row.undated + self._after_break(row)
        return NOTE if row.thin or signs >= 2 else RECORD
