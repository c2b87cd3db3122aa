"""Taking the rows that are not records out of a table's chunks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.read.doubts import doubts, spilled
from auditkit.read.headings import names_side
from auditkit.read.layout.aside import above_records, set_aside
from auditkit.read.layout.groups import Groups
from auditkit.read.layout.judge import RECORD
from auditkit.read.layout.rows import Sorter
from auditkit.read.layout.sums import Reached, in_units
from auditkit.read.layout.table import Body, Table
from auditkit.read.values.net import signs_of
from auditkit.read.values.typist import Typist
from auditkit.records.ledger import Choice, Ledger


class Sieve:
    def __init__(self, table: Table, typist: Typist, source: int) -> None:
        self.table, self.source = table, source
        kinds = {name: typist.kinds.get(name, "text") for name in table.positions}
        self.sorter = Sorter(table.first, kinds, typist.options.targets(typist.kinds))
        self.groups: Groups | None = None
        self.header_told = typist.options.settings.header_row is not None
        self.last_row = 0

    def records_of(self, chunk: Ledger, body: Body, last: bool) -> Ledger:
        checked = self.sorter.sums.columns
        why = self.sorter.sort(body, chunk.table[checked].to_numpy(float), last)
        chunk = spilled(chunk, self.table, body)
        rows, reasons, choices = body.grid.rows, why, []
        if self.groups is None:
            self.groups = Groups(self.table, why)
            choices = self._choices()
        if self.groups.column:
            chunk.table[self.groups.column] = self.groups.carry(body, why, last).array
            chunk.kinds[self.groups.column] = "code"
        if not self.last_row:
            rows, reasons = map(
                np.concatenate, zip(above_records(self.table), (rows, why), strict=True)
            )
        aside = set_aside(self.source, self.last_row, rows, reasons)
        self.last_row = int(rows.max(initial=self.last_row))
        keep = slice(None) if (why == RECORD).all() else why == RECORD
        frame = chunk.table[keep]
        agreed: list[str] = []
        warnings = doubts(self.table, body, why, chunk.kinds, last)
        if last:
            agreed, differing = self._sum_checks(frame, chunk.currency)
            warnings += differing
        return replace(
            chunk,
            table=frame,
            places=chunk.places[keep],
            colored=None if chunk.colored is None else chunk.colored[keep],
            set_aside=tuple(aside),
            choices=tuple(choices),
            sum_checks=tuple(agreed),
            warnings=tuple(warnings),
        )

    def _sum_checks(
        self, records: pd.DataFrame, currency: str | None
    ) -> tuple[list[str], list[str]]:
        sums = self.sorter.sums
        parts = [part[sums.columns] for _, part in records.groupby(currency)] if currency else []
        if side := next(filter(names_side, records), None):
            parts.append(records[sums.columns].mul(signs_of(records[side]), axis=0))
            parts.append(-parts[-1])
        reached = [
            Reached(in_units(part.to_numpy(float)).sum(axis=0).tolist(), len(part))
            for part in parts
        ]
        return sums.finish(self.sorter.reached, reached, self.table.sheet.title)

    def _choices(self) -> list[Choice]:
        choices, row = [], self.table.header.row
        if row != 1 and not self.header_told:
            why = "it names the columns below it" if row else "the first row looks like a record"
            choices.append(Choice("Header row", str(row or "none"), why, "--header-row"))
        if self.groups and self.groups.column:
            why = "it holds the heading that stands above each group of rows"
            what = "Added column"
            if self.groups.inline:
                what, why = "Filled down", "it is written only in the first row of each group"
            choices.append(Choice(what, self.groups.column, why, "--using"))
        return choices
