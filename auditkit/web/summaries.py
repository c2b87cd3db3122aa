"""What the page shows of a preview, a run and a sample, kept without the ledger's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from auditkit.baseline.preview import Preview
from auditkit.findings.headline import worklist
from auditkit.findings.scoring import ScoredLedger
from auditkit.records.columns import Columns
from auditkit.records.leads import Lead
from auditkit.records.ledger import Choice, Population
from auditkit.records.review import Review
from auditkit.render.passage import Passage
from auditkit.render.report.listing import cell_texts

ROWS_SHOWN = 4
MOST_MARKS = 30
LEADS_SHOWN = 10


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
        ledger, marks = preview.ledger, {}
        names = [column.name for column in preview.population.columns]
        for name in (name for name in names if ledger.kinds[name] != "date"):
            if ledger.table[name].head(500).nunique() <= MOST_MARKS:
                counts = ledger.table[name].value_counts().head(MOST_MARKS)
                marks[name] = {_as_typed(value): rows for value, rows in counts.items()}
        cells = cell_texts(ledger.table.head(ROWS_SHOWN), names)
        return cls(
            preview.population,
            preview.reference,
            preview.columns,
            preview.choices,
            ledger.warnings,
            preview.warnings,
            preview.leaky,
            list(zip(ledger.places["row"].head(ROWS_SHOWN), cells, strict=True)),
            {name: counts for name, counts in marks.items() if counts},
        )


@dataclass(frozen=True)
class RunSummary:
    """What a run really used, and the first of its leads."""

    population: Population
    reference: Population | None
    columns: Columns
    materiality: float
    review: Review
    worklist: str
    leads: Sequence[Lead]

    @classmethod
    def of(cls, scored: ScoredLedger, leads: Sequence[Lead]) -> "RunSummary":
        inputs = scored.inputs
        return cls(
            *inputs.populations(),
            scored.columns,
            inputs.settings.materiality,
            inputs.review,
            worklist(leads),
            leads[:LEADS_SHOWN],
        )


@dataclass(frozen=True)
class SampleSummary:
    """The workbook of a sample or of its evaluation, and the account of it."""

    title: str
    path: Path
    warnings: Sequence[str]
    passages: Sequence[Passage]
    made: datetime = field(default_factory=datetime.now)


def _as_typed(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
