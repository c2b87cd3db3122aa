"""The little that the page keeps of a preview, so that no tab holds a whole ledger."""

from dataclasses import dataclass

from auditkit.baseline.preview import Preview
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Population
from auditkit.render.report.listing import cell_texts

ROWS_SHOWN = 4
MOST_MARKS = 30


@dataclass(frozen=True)
class Outline:
    population: Population
    columns: Columns | None
    choices: tuple[Choice, ...]
    warnings: tuple[str, ...]
    first_rows: list[tuple[int, list[str]]]  # row number and cells
    marks: dict[str, dict[str, int]]  # the columns with few values, and the rows having each

    @classmethod
    def of(cls, preview: Preview) -> "Outline":
        ledger = preview.ledger
        head = ledger.table.head(ROWS_SHOWN)
        names = [column.name for column in preview.population.columns]
        cells = cell_texts(head, names)
        counts = {
            name: ledger.table[name].value_counts()
            for name in names
            if ledger.kinds[name] != "date" and ledger.table[name].head(500).nunique() <= MOST_MARKS
        }
        return cls(
            preview.population,
            preview.columns,
            preview.choices,
            ledger.warnings,
            list(zip(ledger.places["row"].head(ROWS_SHOWN).tolist(), cells, strict=True)),
            {
                name: {_spelt(value): rows for value, rows in found.head(MOST_MARKS).items()}
                for name, found in counts.items()
                if len(found)
            },
        )

    def names(self, *kinds: str) -> list[str]:
        """The columns of these kinds, or all."""
        return [each.name for each in self.population.columns if not kinds or each.kind in kinds]


def _spelt(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
