"""How a ledger was read and what would be chosen, before anything is fitted."""

from dataclasses import dataclass, field

from auditkit.baseline.inputs import AuditInputs, survey
from auditkit.baseline.plan import make_plan
from auditkit.errors import InputError
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Ledger, Population
from auditkit.settings import FOR_FITTING


@dataclass(frozen=True)
class Preview:
    """What `inspect` and the page show before a run."""

    ledger: Ledger  # a sample, if it is too large to hold
    population: Population
    reference: Population | None
    choices: tuple[Choice, ...]
    columns: Columns | None = None
    problem: str | None = None  # why no columns could be chosen
    warnings: tuple[str, ...] = ()  # about the columns; the ledger has its own
    leaky: dict[str, str] = field(default_factory=dict)  # why a column gives the amount away


def make_preview(inputs: AuditInputs) -> Preview:
    ledger, (population, reference) = survey(inputs.ledger, inputs.settings), inputs.populations()
    try:
        plan = inputs.step(make_plan, FOR_FITTING)
    except InputError as error:
        return Preview(ledger, population, reference, ledger.choices, problem=str(error))
    return Preview(
        ledger, population, reference, plan.choices, plan.columns, None, plan.warnings, plan.leaky
    )
