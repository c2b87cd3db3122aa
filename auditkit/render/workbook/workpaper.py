"""What every sheet of the workpaper needs: the findings, the sheets' names, and where rows are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import TypeVar

import numpy as np
import pandas as pd
from openpyxl.workbook.child import INVALID_TITLE_REGEX

from auditkit.findings.notes import PlacedNotes, place_notes
from auditkit.ooxml.book import WorkbookWriter
from auditkit.ooxml.cells import SHEET_ROWS, join, strings
from auditkit.ooxml.sheet import location
from auditkit.ooxml.styles import CellStyle
from auditkit.records.findings import Findings
from auditkit.records.leads import Lead
from auditkit.records.ledger import Source
from auditkit.records.places import source_prefixes
from auditkit.records.review import RECORDED_HEADING, ROW_HEADING
from auditkit.render.sections import label_columns
from auditkit.render.workbook import styles
from auditkit.render.workbook.table import SheetColumn, unique, words

Lines = TypeVar("Lines", pd.DataFrame, tuple)

LONGEST_TITLE = 22  # Excel allows 31 letters, and a name may gain "Audit" and a number


@dataclass
class Workpaper:
    """The workbook under construction, with what its sheets share."""

    book: WorkbookWriter
    findings: Findings
    # Where it shows the records of `findings.places`: the sheet of each source, and each one's row.
    sheets: Sequence[str] = ()
    rows: pd.Series | None = None
    whereabouts: str = ""  # the same, in a sentence
    warnings: tuple[str, ...] = ()  # about the workbook itself

    def name(self, title: str) -> str:
        """The name of one of our sheets, which none of the user's has."""
        title = INVALID_TITLE_REGEX.sub(" ", title)[:LONGEST_TITLE]
        taken = {name.casefold() for name in self.book.own_names}
        names = chain([title, f"Audit {title}"], (f"Audit {title} {n}" for n in count(2)))
        return next(name for name in names if name.casefold() not in taken)

    def fitting(self, lines: Lines, what: str) -> Lines:
        """As many lines as a sheet holds, with a warning if there are more."""
        if len(lines) >= SHEET_ROWS:
            self.warnings += (
                f"A sheet holds only the first {SHEET_ROWS - 1:,} of the {len(lines):,} {what}. "
                "The JSON output lists them all.",
            )
        return lines[: SHEET_ROWS - 1]

    @cached_property
    def leads(self) -> tuple[Lead, ...]:
        return self.fitting(self.findings.leads, "leads")

    @cached_property
    def lead_rows(self) -> pd.DataFrame:
        """By record, each row of each lead in turn: its `lead`, that lead's `priority` and `size`,
        and the row's own results."""
        findings, sizes = self.findings, np.array([len(one.records) for one in self.leads], int)
        records = pd.Index([record for lead in self.leads for record in lead.records], dtype=int)
        priorities = pd.array([lead.priority for lead in self.leads], dtype="str")
        return findings.results.reindex(records).assign(
            lead=np.repeat(np.array([lead.number for lead in self.leads], int), sizes),
            priority=priorities.repeat(sizes),
            size=np.repeat(sizes, sizes),
            recorded=findings.cells[findings.columns.target].loc[records].to_numpy(),
        )

    @cached_property
    def notes(self) -> PlacedNotes:
        return place_notes(self.findings.review, self.leads)

    @cached_property
    def money(self) -> CellStyle:
        """The style of the ledger's amounts."""
        findings = self.findings
        rows = findings.sample if len(findings.sample) else findings.unscored
        return styles.amount_style(rows["recorded"])

    @property
    def several_currencies(self) -> bool:
        return any(account.currency for account in self.findings.accounts)

    @cached_property
    def labels(self) -> list[str]:
        """The few columns by which a reader knows a row."""
        return label_columns(self.findings)

    def links(self, records: Sequence[int] | pd.Index) -> pd.Series:
        """The first cell of each record's row, or missing if this workbook does not show it."""
        if self.rows is None:
            return pd.Series([None] * len(records), dtype="str")
        sources = self.findings.places["source"].reindex(records, fill_value=0).to_numpy()
        starts = strings([location(sheet, "A") for sheet in self.sheets]).take(sources)
        return pd.Series(join(starts, strings(self.rows.reindex(records))), dtype="str")

    def place_columns(self, records: pd.Index) -> list[SheetColumn]:
        """Each record's row, as a link, its file or sheet, and whether it is hidden there.

        Record -1 is a blank line.
        """
        places = self.findings.places.reindex(records)
        row, *rest = row_columns(self.findings.population.sources, places)
        if (hidden := places["hidden"].eq(True)).any():
            rest.append(words("Hidden", np.where(hidden, "Hidden row", "")))
        return [row._replace(links=self.links(records)), *rest]

    def figure_columns(self, rows: pd.DataFrame) -> list[SheetColumn]:
        """With no model, there is only the recorded amount."""
        columns = [
            SheetColumn(RECORDED_HEADING, rows["recorded"], self.money),
            SheetColumn("Expected", rows["expected"], self.money),
            SheetColumn("Difference", rows["difference"], styles.signed(self.money)),
        ]
        return columns if self.findings.fits else columns[:1]

    def ledger_columns(
        self, cells: pd.DataFrame, names: Sequence[str], beside: Sequence[SheetColumn]
    ) -> list[SheetColumn]:
        """Some of the ledger's own columns, headed so as not to be confused with those `beside`."""
        taken, columns = [column.heading for column in beside], []
        for name in names:
            amount = name == self.findings.columns.target
            style = self.money if amount else styles.natural_style(cells[name])
            columns.append(SheetColumn(unique(name, taken, "ledger"), cells[name], style))
        return columns


def row_columns(sources: Sequence[Source], places: pd.DataFrame) -> list[SheetColumn]:
    """The row number and, if the ledger has several, the file or sheet."""
    row = SheetColumn(ROW_HEADING, places["row"], styles.WHOLE)
    if len(sources) < 2:
        return [row]
    names = dict(enumerate(prefix.strip() for prefix in source_prefixes(sources)))
    return [row, words("Source", places["source"].map(names))]
