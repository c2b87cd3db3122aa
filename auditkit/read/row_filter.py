"""Taking the rows that are not records out of a table, and accounting for each of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.phrases import series
from auditkit.read.inference import TypeInference
from auditkit.read.layout.balances import BalanceLines
from auditkit.read.layout.doubts import doubts, spilled
from auditkit.read.layout.groups import BlockHeadings, EntryHeads, GroupHeadings
from auditkit.read.layout.rows import BLANK, RECORD, RowClassifier
from auditkit.read.layout.table import Body, Table
from auditkit.read.layout.totals import MOST_LISTED, RunningSum, in_units
from auditkit.read.net import find_net
from auditkit.read.values.cells import Shape
from auditkit.records.ledger import Choice, Ledger, SetAside

ALL = slice(None)
LONGEST_LISTED_GAP = 10_000  # a longer run of blank rows is one entry


class RowFilter:
    """Takes the rows that are not records out of one table's chunks, giving each its reason."""

    def __init__(self, table: Table, inference: TypeInference, source: int) -> None:
        self.table, self.source = table, source
        kinds = {name: inference.kinds.get(name, "text") for name in table.positions}
        self.classifier = RowClassifier(
            table.first, kinds, inference.options.targets(inference.kinds)
        )
        self.balances = BalanceLines(table.sheet.title)
        self.header_told = inference.options.settings.header_row is not None
        self.last_row = 0

    def records_of(self, chunk: Ledger, body: Body, last: bool) -> Ledger:
        first, checked = body is self.table.first, self.classifier.sums.columns
        why = self.classifier.classify(body, chunk.table[checked].to_numpy(float), last)
        chunk = spilled(chunk, self.table, body)
        if self.balances.possible(body, why, first and last):
            amounts = self._amounts(chunk, why == RECORD).to_numpy()
            self.balances.mark(body, why, amounts, first, last)
        if first:
            self.blocks = BlockHeadings(self.table, why)
            self.groups = None if self.blocks.columns else GroupHeadings(self.table, why)
        chunk = self._with_headings(chunk, body, why, last).take(why == RECORD)
        if first:
            self.heads = EntryHeads(chunk.table, chunk.kinds, lambda: self._amounts(chunk))
        agreed, differing = self._sum_checks(chunk) if last else ([], [])
        return replace(
            chunk,
            table=self.heads.fill(chunk.table) if self.heads.columns else chunk.table,
            set_aside=self._set_aside(body, why),
            choices=tuple(self._choices()) if first else (),
            sum_checks=tuple(agreed),
            warnings=(*doubts(self.table, body, why, chunk.kinds, last), *differing),
        )

    def _amounts(self, chunk: Ledger, records: np.ndarray | slice = ALL) -> pd.Series:
        """Each row's signed amount, as far as that can be told before an amount is chosen."""
        if net := find_net(chunk.table[records], chunk.kinds, ()):
            return net.of(chunk.table)
        summed = self.classifier.sums.columns
        return chunk.table[summed[0]] if summed else pd.Series(np.nan, chunk.table.index)

    def _with_headings(self, chunk: Ledger, body: Body, why: np.ndarray, last: bool) -> Ledger:
        carried = self.blocks.carry(body, why) if self.blocks.columns else {}
        if self.groups and self.groups.column:
            carried[self.groups.column] = self.groups.carry(body, why, last)
        return replace(
            chunk,
            table=chunk.table.assign(**{name: values.array for name, values in carried.items()}),
            kinds=chunk.kinds | dict.fromkeys(carried, "code"),
        )

    def _set_aside(self, body: Body, why: np.ndarray) -> tuple[SetAside, ...]:
        rows = body.grid.rows
        if body is self.table.first:
            above, reasons = _above_records(self.table)
            rows, why = np.append(above, rows), np.append(reasons, why)
        entries = _entries(self.source, self.last_row, rows, why)
        self.last_row = int(rows.max(initial=self.last_row))
        return tuple(entries)

    def _sum_checks(self, chunk: Ledger) -> tuple[list[str], list[str]]:
        """Sentences on the printed totals and balances that agree, and on those that do not."""
        sums, records = self.classifier.sums, chunk.table
        parts = []
        if chunk.currency:
            parts += [part[sums.columns] for _, part in records.groupby(chunk.currency)]
        if sums.open and (net := find_net(records, chunk.kinds, ())) and net.marks:
            signed = records[sums.columns].mul(net.of(records.assign(**{net.debit: 1})), axis=0)
            parts += [signed, -signed]
        reached = [
            RunningSum(in_units(part.to_numpy(float)).sum(axis=0).tolist(), len(part))
            for part in parts
        ]
        agreed, differing = sums.finish(self.classifier.reached, reached, self.table.sheet.title)
        return agreed + self.balances.agreed, differing + self.balances.differing[:MOST_LISTED]

    def _choices(self) -> Iterator[Choice]:
        row = self.table.header.row
        if row != 1 and not self.header_told:
            why = "it names the columns below it" if row else "the first row looks like a record"
            yield Choice("Header row", str(row or "none"), why, "--header-row")
        added = list(self.blocks.columns.values())
        if self.groups and self.groups.inline:
            why = "it is written only in the first row of each group"
            yield Choice("Filled down", self.groups.inline, why, "--using")
        elif self.groups and self.groups.column:
            added.append(self.groups.column)
        for name in added:
            why = "it holds the heading that stands above each group of rows"
            yield Choice("Added column", name, why, "--using")
        if self.heads.columns:
            why = "they are written only on the first line of each entry"
            yield Choice("Filled down", series(self.heads.columns), why, "--using")


def _above_records(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the rows down to the end of the header, and their reasons."""
    rows, header = table.top.rows[: table.start], table.header
    why = np.full(len(rows), "a title or note above the header", dtype=object)
    why[~(table.top.take(slice(table.start)).shapes > Shape.EMPTY).any(axis=1)] = BLANK
    why[np.isin(rows, list(header.lines))] = "the upper row of the header"
    why[rows > header.row] = "units under the header"
    why[rows == header.row] = ""
    return rows, why


def _entries(source: int, after: int, rows: np.ndarray, why: np.ndarray) -> list[SetAside]:
    """Entries for the rows with a reason, and for the blank ones left out since row `after`."""
    aside = np.flatnonzero(why != "")
    entries = [SetAside(source, int(rows[at]), why[at]) for at in aside]
    before = np.append(after, rows[:-1])
    for at in np.flatnonzero(rows - before > 1):
        first, last = int(before[at]) + 1, int(rows[at]) - 1
        if last - first < LONGEST_LISTED_GAP:
            entries += [SetAside(source, row, BLANK) for row in range(first, last + 1)]
        else:
            entries.append(
                SetAside(source, first, f"blank rows, down to row {last}", last - first + 1)
            )
    return sorted(entries, key=lambda entry: entry.row)
