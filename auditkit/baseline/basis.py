"""What a ledger is tested against: its own normal rows, or a saved model."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from auditkit.baseline.agreement import adapted
from auditkit.baseline.plan import Plan, plan, survey
from auditkit.columns.marks import Marks, choose_marks
from auditkit.engine.chunks import Chunks, Progress
from auditkit.engine.sample import FIT_ROWS, take
from auditkit.findings.examine import Examiner, Roles
from auditkit.findings.trend import has_trend
from auditkit.model.detector import Detector, fit_detector
from auditkit.phrases import count
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Ledger
from auditkit.records.review import Review
from auditkit.settings import Settings


@dataclass(frozen=True)
class Basis:
    examiner: Examiner
    against: str  # completes "Tested Amount in 500 rows, against ..."
    choices: tuple[Choice, ...]
    # The rows learnt from, less the odd ones. Another file's have negative record numbers.
    normal: tuple[Ledger, ...] = ()
    later: bool = False  # the ledger is not the file that was learnt from
    warnings: tuple[str, ...] = ()
    reference: Ledger | None = None  # all of a separate reference, if it is in memory


def own_basis(
    chunks: Chunks, settings: Settings, review: Review, progress: Progress, trusted: bool = False
) -> Basis:
    """From the ledger's normal rows. A `trusted` ledger is normal even if nothing is marked."""
    planned = plan(survey(chunks, settings), settings, review)
    roles, rows = planned.roles, planned.rows_to_learn(chunks)
    marked = roles.marks.marked
    detector, held_out = learn([rows], planned.columns, settings, marked or trusted, progress)
    date = planned.columns.date if settings.normal_before else None
    if date and date not in planned.columns.using and has_trend(rows.table[date], held_out):
        planned = _following(planned, date)
        rows = planned.rows_to_learn(chunks)
        detector, held_out = learn([rows], planned.columns, settings, True, progress)
    explained = ", and those a reviewer explained" if roles.trusted else ""
    against = (
        f"{how_many(rows)} ({roles.marks.basis}{explained})"
        if marked
        else "a robust fit of all rows, as no rows are marked normal"
    )
    examiner = Examiner(detector, planned.columns, roles, own=held_out)
    return Basis(examiner, against, planned.choices, (usual(rows, held_out, detector),))


def _following(planned: Plan, date: str) -> Plan:
    """With the date as a predictor. Without it, inflation would flag all the later months."""
    why = "the normal rows rise or fall over time, and every tested row is later"
    columns = replace(planned.columns, using=(*planned.columns.using, date))
    return Plan(planned.roles, columns, (*planned.choices, Choice("Trend", date, why, "--normal")))


def model_basis(chunks: Chunks, detector: Detector, settings: Settings, review: Review) -> Basis:
    columns = adapted(detector.columns, chunks.head, settings, "the model")
    examiner = Examiner(detector, columns, tested_roles(chunks, settings, review))
    learnt = count(sum(fit.before.rows for fit in detector.fits), "normal row")
    return Basis(examiner, f"a model learnt from {learnt}", chunks.head.choices, later=True)


def kinds_of(detector: Detector) -> dict[str, Any]:
    """The kinds that a later file should be read with."""
    columns = detector.columns
    kinds = {name: "number" for relation in columns.relations for name in relation.columns}
    parts = {columns.party: "code", columns.document: "code", columns.currency: "code"}
    parts[columns.date] = "date"
    return kinds | {name: kind for name, kind in parts.items() if name} | detector.kinds


def tested_roles(chunks: Chunks, settings: Settings, review: Review) -> Roles:
    """The roles in a ledger that is tested against something else, whatever marks it has."""
    marks = Marks()
    if settings.known is not None or settings.suspect is not None:
        unmarked = settings if settings.reference is not None else replace(settings, normal="none")
        marks = choose_marks(survey(chunks, settings), unmarked)
    return Roles.of(marks, review, settings.trust_explained)


def learn(
    rows: list[Ledger], columns: Columns, settings: Settings, marked: bool, progress: Progress
) -> tuple[Detector, pd.DataFrame]:
    """Record numbers are hidden from the fit, as they depend on the tested rows in between."""
    table = pd.concat([ledger.table for ledger in rows])
    progress(f"Learning from {count(len(table), 'row')}", None)
    detector, held_out = fit_detector(table.reset_index(drop=True), columns, settings, marked)
    return detector, held_out.set_axis(table.index)


def usual(rows: Ledger, held_out: pd.DataFrame, detector: Detector) -> Ledger:
    """The rows that are fit to be shown as examples of what is normal."""
    measures = held_out.loc[rows.table.index]
    inside = measures["score"] <= detector.cutoff_for(Settings.confidence)
    return take(rows, (inside & ~(measures["forest_p"] < detector.forest_threshold)).to_numpy())


def how_many(rows: Ledger) -> str:
    sampled = "a sample of " if len(rows.table) == FIT_ROWS else ""
    return sampled + count(len(rows.table), "normal row")
