"""Taking the rows that are not records out of a table, and accounting for each of them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.read.inference import TypeInference
from auditkit.read.layout.balances import BalanceLines, StatementRows, statement_rows
from auditkit.read.layout.doubts import doubts, spilled
from auditkit.read.layout.groups import BlockHeadings, GroupHeadings
from auditkit.read.layout.rows import BLANK, REASONS, RECORD, RowClassifier
from auditkit.read.layout.table import Body, Table
from auditkit.read.layout.totals import MOST_LISTED, RunningSum, in_units
from auditkit.read.net import Net, NetSearch
from auditkit.records.ledger import Choice, Kind, Ledger, SetAside

LONGEST_LISTED_GAP = 10_000  # a longer run of blank rows is one entry


class RowFilter:
    """Takes the rows that are not records out of one table's chunks, giving each its reason.

    `typed` gives all the rows of a body as a chunk. An earlier reading may have found the `net`,
    and the records between `unlabelled` balance lines.
    """

    def __init__(
        self,
        table: Table,
        typed: Callable[[Body], Ledger],
        inference: TypeInference,
        net: Net | None,
        unlabelled: StatementRows | None,
    ) -> None:
        self.table, self.typed, self.unlabelled = table, typed, unlabelled
        self.net = net if net and {net.debit, net.credit} <= table.positions.keys() else None
        kinds = {name: inference.kinds.get(name, "text") for name in table.positions}
        self.classifier = RowClassifier(table, kinds, inference.options.targets(inference.kinds))
        self.balances = BalanceLines(table.sheet.title)
        self.header_told = inference.options.settings.header_row is not None
        self.last_row = 0

    def records_of(self, body: Body) -> Ledger:
        first, chunk = body is self.table.first, self.typed(body)
        summed = chunk.table[self.classifier.sums.columns].to_numpy(float)
        why = self.classifier.classify(body, summed)
        chunk = spilled(chunk, self.table, body)
        if first and not self.net:
            self.net = NetSearch(chunk.take(why == RECORD).table, chunk.kinds).found()
        statement = statement_rows(body, why, self._amounts(chunk).to_numpy())
        self.balances.follow(statement)
        if first and (whole := self.balances.unlabelled() if body.grid.last else self.unlabelled):
            self.balances.plan(whole)
        self.balances.mark(body, why, statement, first)
        if first:
            blocks = BlockHeadings(self.table, why)
            self.headings = blocks if blocks.columns else GroupHeadings(self.table, why)
        if carried := self.headings.carry(body, why):
            kinds: dict[str, Kind] = chunk.kinds | dict.fromkeys(carried, "code")
            chunk = replace(chunk, table=chunk.table.assign(**carried), kinds=kinds)
        chunk = chunk.take(why == RECORD)
        agreed, differing = self._sum_checks(chunk) if body.grid.last else ([], [])
        return replace(
            chunk,
            set_aside=self._set_aside(len(chunk.sources) - 1, body, why),
            choices=tuple(self._choices(list(carried))) if first else (),
            sum_checks=tuple(agreed),
            warnings=(*doubts(self.table, body, why, chunk.kinds), *differing),
        )

    def _amounts(self, chunk: Ledger) -> pd.Series:
        """Each row's signed amount, as far as that can be told before an amount is chosen."""
        if self.net:
            return self.net.of(chunk.table)
        summed = self.classifier.sums.columns
        return chunk.table[summed[0]] if summed else pd.Series(np.nan, chunk.table.index)

    def _set_aside(self, source: int, body: Body, why: np.ndarray) -> tuple[SetAside, ...]:
        """The rows with a reason, and the blank ones that a workbook leaves out."""
        rows = body.grid.rows
        reasons = {int(rows[at]): REASONS[why[at]] for at in np.flatnonzero(why)}
        if body is self.table.first:
            rows, reasons = self.table.top.rows, _above_records(self.table) | reasons
        entries = [SetAside(source, row, reason) for row, reason in reasons.items()]
        before = np.append(self.last_row, rows[:-1])
        for at in np.flatnonzero(rows - before > 1):
            gap = range(before[at] + 1, rows[at])
            if len(gap) <= LONGEST_LISTED_GAP:
                entries += [SetAside(source, row, REASONS[BLANK]) for row in gap]
            else:
                entries.append(
                    SetAside(source, gap[0], f"blank rows, down to row {gap[-1]}", len(gap))
                )
        self.last_row = int(rows.max(initial=self.last_row))
        return tuple(sorted(entries, key=lambda entry: entry.row))

    def _sum_checks(self, chunk: Ledger) -> tuple[list[str], list[str]]:
        """Sentences on the printed totals and balances that agree, and on those that do not."""
        sums, records = self.classifier.sums, chunk.table
        parts = []
        if sums.open and chunk.currency:
            parts += [part[sums.columns] for _, part in records.groupby(chunk.currency)]
        if sums.open and self.net and self.net.marks:
            signed = records[sums.columns].mul(self.net.sides(records), axis=0)
            parts += [signed, -signed]
        reached = [
            RunningSum(in_units(part.to_numpy(float)).sum(axis=0).tolist(), len(part))
            for part in parts
        ]
        agreed, differing = sums.finish(self.classifier.reached, reached, self.table.sheet.title)
        return agreed + self.balances.agreed, differing + self.balances.differing[:MOST_LISTED]

    def _choices(self, carried: list[str]) -> Iterator[Choice]:
        row = self.table.header.row
        if row != 1 and not self.header_told:
            why = "it names the columns below it" if row else "the first row looks like a record"
            yield Choice("Header row", str(row or "none"), why, "--header-row")
        for name in carried:
            if isinstance(self.headings, GroupHeadings) and self.headings.inline:
                why = "it is written only in the first row of each group"
                yield Choice("Filled down", name, why, "--using")
            else:
                why = "it holds the heading that stands above each group of rows"
                yield Choice("Added column", name, why, "--using")


def _above_records(table: Table) -> dict[int, str]:
    """The reasons of the rows down to the end of the header, but for its main row."""
    above, header = table.top.take(slice(table.start)), table.header
    reasons = {
        row: "a title or note above the header" if shapes.any() else REASONS[BLANK]
        for row, shapes in zip(above.rows.tolist(), above.shapes, strict=True)
    }
    for row in header.lines:
        reasons[row] = (
            "units under the header" if row > header.row else "the upper row of the header"
        )
    reasons.pop(header.row, None)
    return reasons
