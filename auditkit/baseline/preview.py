"""How a ledger was read and what would be chosen, before anything is fitted."""

from dataclasses import dataclass, field, replace

import numpy as np

from auditkit.baseline.inputs import AuditInputs, survey
from auditkit.baseline.plan import is_by_entry, make_plan
from auditkit.errors import InputError
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Ledger, Population
from auditkit.settings import FOR_FITTING

ROWS_SHOWN = 4
MOST_MARKS = 30


@dataclass(frozen=True)
class Preview:
    """What `inspect` and the page show before a run. It is small, whatever the ledger's size."""

    ledger: Ledger  # the first few rows, with the reader's warnings
    population: Population
    reference: Population | None
    marks: dict[str, dict[str, int]]  # the columns with few values, and the rows having each
    choices: tuple[Choice, ...]
    columns: Columns | None = None
    problem: str | None = None  # why no columns could be chosen
    warnings: tuple[str, ...] = ()  # about the columns
    leaky: dict[str, str] = field(default_factory=dict)  # why a column gives the amount away


def make_preview(inputs: AuditInputs) -> Preview:
    ledger = survey(inputs.ledger, inputs.settings)
    first = ledger.take(np.arange(len(ledger.table)) < ROWS_SHOWN)
    seen = Preview(first, *inputs.populations(), _possible_marks(ledger), ledger.choices)
    try:
        plan = inputs.step(make_plan, FOR_FITTING)
    except InputError as error:
        return replace(seen, problem=str(error))
    if is_by_entry(plan.columns, inputs.settings):
        plan = plan.with_no_predictors()
    return replace(
        seen, choices=plan.choices, columns=plan.columns, warnings=plan.warnings, leaky=plan.leaky
    )


def _possible_marks(ledger: Ledger) -> dict[str, dict[str, int]]:
    marks = {}
    for name, cells in ledger.table.items():
        if (
            ledger.kinds[name] != "date"
            and cells.head(500).nunique() <= MOST_MARKS
            and cells.count()
        ):
            counts = cells.value_counts().head(MOST_MARKS)
            typed = "{:.15g}".format if cells.dtype.kind == "f" else str
            marks[name] = dict(zip(map(typed, counts.index), counts, strict=True))
    return marks
