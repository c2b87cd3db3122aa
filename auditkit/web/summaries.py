"""What the page shows of a preview and of a finished run, kept without the ledger's rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from auditkit.pipeline import Preview, Written
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Population
from auditkit.render.report.listing import cell_texts

ROWS_SHOWN = 4
MOST_MARKS = 30


@dataclass(frozen=True)
class PreviewSummary:
    """How the ledger was read, and which columns a run would use."""

    population: Population
    reference: Population | None
    columns: Columns | None
    choices: tuple[Choice, ...]
    warnings: tuple[str, ...]  # about the reading
    column_warnings: tuple[str, ...]
    leaky: Mapping[str, str]  # the columns that would give the amount away, and why
    first_rows: list[tuple[int, list[str]]]  # row number and cells
    marks: dict[str, dict[str, int]]  # the columns with few values, and the rows having each

    @classmethod
    def of(cls, preview: Preview) -> "PreviewSummary":
        ledger = preview.ledger
        names = [column.name for column in preview.population.columns]
        cells = cell_texts(ledger.table.head(ROWS_SHOWN), names)
        counts = {
            name: ledger.table[name].value_counts()
            for name in names
            if ledger.kinds[name] != "date" and ledger.table[name].head(500).nunique() <= MOST_MARKS
        }
        return cls(
            population=preview.population,
            reference=preview.reference,
            columns=preview.columns,
            choices=preview.choices,
            warnings=ledger.warnings,
            column_warnings=preview.warnings,
            leaky=preview.leaky,
            first_rows=list(zip(ledger.places["row"].head(ROWS_SHOWN), cells, strict=True)),
            marks={
                name: {_as_typed(value): rows for value, rows in found.head(MOST_MARKS).items()}
                for name, found in counts.items()
                if len(found)
            },
        )

    def names(self, *kinds: str) -> list[str]:
        """The columns of these kinds, or all."""
        return [each.name for each in self.population.columns if not kinds or each.kind in kinds]


@dataclass(frozen=True)
class RunSummary:
    """The output files of a run, and what it really used."""

    outputs: dict[str, Path]
    population: Population
    reference: Population | None
    columns: Columns
    choices: tuple[Choice, ...]
    materiality: float
    notes_carried: int
    notes_unmatched: int

    @classmethod
    def of(cls, written: Written) -> "RunSummary":
        findings = written.findings
        return cls(
            outputs={"workbook": written.workbook, "report": written.html, "json": written.json},
            population=findings.population,
            reference=findings.reference,
            columns=findings.columns,
            choices=findings.choices,
            materiality=findings.materiality,
            notes_carried=findings.review.carried,
            notes_unmatched=len(findings.review.unmatched),
        )


def _as_typed(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
