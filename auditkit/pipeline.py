"""The whole job: read, learn, score, write. The command, the API and the page all call this."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit.baseline.basis import kinds_of, model_basis, own_basis
from auditkit.baseline.plan import Plan, plan, survey
from auditkit.baseline.preview import Preview, preview
from auditkit.baseline.reference import kinds_in, open_reference, reference_basis
from auditkit.baseline.reviews import find_review
from auditkit.baseline.top import with_top
from auditkit.checks import check_tests
from auditkit.engine.chunks import Progress, silent
from auditkit.engine.opening import open_ledger
from auditkit.findings.control import typed_totals
from auditkit.findings.outcome import Outcome
from auditkit.model.detector import Detector
from auditkit.render.outputs import Written, replaced_workbooks, write_all
from auditkit.settings import Settings

__all__ = ["Preview", "audit", "compare", "fit", "preview", "run", "score"]


def run(source: Any, settings: Settings, out: Path, progress: Progress = silent) -> Written:
    """`audit`, then write the workbook, the report and the JSON into `out`."""
    return write_all(audit(source, settings, progress, out), out)


def audit(
    source: Any, settings: Settings, progress: Progress = silent, out: Path | None = None
) -> Outcome:
    """Learn what is normal and test the ledger. Notes in its workbook in `out` carry over."""
    _check(settings)
    reference = None if settings.reference is None else open_reference(settings, progress)
    chunks = open_ledger(source, settings, progress, kinds_in(reference) if reference else None)
    review = find_review(chunks, settings, replaced_workbooks(out, chunks, settings))
    if reference is None:
        basis = own_basis(chunks, settings, review, progress)
    else:
        basis = reference_basis(chunks, reference, settings, review, progress)
    return Outcome(chunks, with_top(basis, chunks, settings.top), settings, review, progress)


def fit(source: Any, settings: Settings, progress: Progress = silent) -> Outcome:
    """Learn from a ledger's normal rows, which are all of them if it has no marks."""
    chunks = open_ledger(source, settings, progress)
    review = find_review(chunks, settings)
    basis = own_basis(chunks, settings, review, progress, trusted=True)
    return Outcome(chunks, with_top(basis, chunks, settings.top), settings, review, progress)


def score(
    detector: Detector,
    source: Any,
    settings: Settings,
    progress: Progress = silent,
    out: Path | None = None,
    client: Any = None,
) -> Outcome:
    """Test a ledger with a model that was learnt earlier, here or on a Dask `client`."""
    _check(settings)
    reading = replace(settings, currency=detector.columns.currency or settings.currency)
    chunks = open_ledger(source, reading, progress, kinds_of(detector), client)
    review = find_review(chunks, settings, replaced_workbooks(out, chunks, settings))
    basis = with_top(model_basis(chunks, detector, settings, review), chunks, settings.top)
    return Outcome(chunks, basis, settings, review, progress, learnt=False)


def compare(
    source: Any, settings: Settings, progress: Progress = silent
) -> tuple[Plan, pd.DataFrame]:
    """Try every model on the ledger's normal rows."""
    from auditkit.model.compare import compare

    chunks = open_ledger(source, settings, progress)
    planned = plan(survey(chunks, settings), settings, find_review(chunks, settings))
    table = planned.rows_to_learn(chunks).table.reset_index(drop=True)
    progress("Trying each model", None)
    return planned, compare(table, planned.columns, settings, planned.roles.marks.marked)


def _check(settings: Settings) -> None:
    """Refuse now what would otherwise be refused only after the long work."""
    check_tests(settings)
    typed_totals(settings)
