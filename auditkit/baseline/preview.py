"""How a ledger was read and what would be chosen, before anything is fitted."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

from auditkit.baseline.plan import plan, survey
from auditkit.engine.chunks import Chunks, Progress, silent
from auditkit.engine.opening import open_ledger
from auditkit.errors import InputError
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Ledger, Population, population
from auditkit.records.review import Review
from auditkit.settings import Settings


@dataclass(frozen=True)
class Preview:
    ledger: Ledger  # a sample, if it is too large to hold
    population: Population
    choices: tuple[Choice, ...]
    columns: Columns | None
    problem: str | None  # why no columns could be chosen


def preview(source: Any, settings: Settings, progress: Progress = silent) -> Preview:
    """Only a refusal to read raises."""
    chunks = open_ledger(source, settings, progress, preview=True)
    ledger, counted = survey(chunks, settings), _counted(chunks)
    try:
        planned = plan(ledger, settings, Review())
    except InputError as error:
        return Preview(ledger, counted, ledger.choices, None, str(error))
    return Preview(ledger, counted, planned.choices, planned.columns, None)


def read_only(
    source: Any, settings: Settings, progress: Progress = silent
) -> tuple[Population, tuple[str, ...]]:
    """The population and the reader's warnings, with nothing chosen."""
    chunks = open_ledger(source, settings, progress, preview=True)
    return _counted(chunks), chunks.head.warnings


def _counted(chunks: Chunks) -> Population:
    return reduce(Population.merge, chunks.map(population, "Adding up"))
