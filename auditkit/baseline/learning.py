"""Fits the model to the normal rows, wherever they are, or takes a saved one."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from auditkit.baseline.agreement import adapted
from auditkit.baseline.inputs import AuditInputs, name_of
from auditkit.baseline.plan import Plan, RowSplit, all_tested, is_by_entry, readable
from auditkit.engine.chunks import Chunks
from auditkit.engine.sample import FIT_ROWS
from auditkit.keys import fingerprints
from auditkit.model.detector import Detector, fit_detector
from auditkit.phrases import count
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Ledger, concat
from auditkit.records.scored import renumbered
from auditkit.settings import Settings

CLEAR_TREND = 4  # standard errors
LIMIT = 3  # usual spreads, so that a few wrong rows cannot make a trend


@dataclass(frozen=True)
class HeldOut:
    """Held-out measures, found again by record number or else by the cells in `columns`.

    A row that was learnt from would vouch for itself, so these replace its ordinary measures.
    """

    measures: pd.DataFrame
    columns: tuple[str, ...] = ()

    @classmethod
    def by_cells(
        cls, measures: pd.DataFrame, table: pd.DataFrame, columns: tuple[str, ...]
    ) -> "HeldOut":
        """Equal rows vouch for each other, so all of them take the highest of their scores."""
        keyed = measures.set_axis(fingerprints(table, columns))
        keyed = keyed.sort_values("score", ascending=False, kind="stable")
        return cls(keyed[~keyed.index.duplicated()], columns)

    def find(self, table: pd.DataFrame) -> pd.DataFrame:
        """The measures of those rows of `table` that were learnt from, with its index."""
        keys = fingerprints(table, self.columns) if self.columns else table.index
        at: np.ndarray = self.measures.index.get_indexer(keys)
        return self.measures.iloc[at[at >= 0]].set_axis(table.index[at >= 0])


@dataclass(frozen=True)
class Baseline:
    """A fitted model, with the plan by which one ledger is tested against it."""

    detector: Detector
    plan: Plan
    against: str  # completes "Tested Amount in 500 rows, against ..."
    own: HeldOut | None = None  # of the ledger's own rows that were learnt from
    copies: HeldOut | None = None  # of a reference's rows, in case the ledger has them too
    # The rows learnt from, less the odd ones. Another file's have negative record numbers.
    normal: tuple[Ledger, ...] = ()
    later: bool = False  # the ledger is not the file that was learnt from
    saved: bool = False  # the model was learnt in an earlier run
    by_entry: bool = False  # a journal, whose checks test whole entries with no model of its lines

    @property
    def marked(self) -> bool:
        """Whether anyone called the rows learnt from normal. If not, they are the tested rows."""
        return self.later or self.plan.split.marks.marked

    def with_thresholds(self, settings: Settings) -> "Baseline":
        """From a fit under the default thresholds, what a fit under these would have given."""
        detector = self.detector.with_thresholds(settings, vars(settings))
        if settings.materiality:
            models = tuple(one.with_power_at(settings.materiality) for one in detector.models)
            detector = replace(detector, models=models)
        return replace(self, detector=detector)


def fit_baseline(inputs: AuditInputs, plan: Plan, trusted: bool = False) -> Baseline:
    """A `trusted` ledger is normal even if nothing in it is marked."""
    if is_by_entry(plan.columns, inputs.settings):
        plan = plan.with_no_predictors()
        if not trusted:
            return _by_entry(inputs, plan)
    if inputs.reference is not None and plan.reference is not None:
        return _from_reference(inputs, plan, inputs.reference, plan.reference)
    rows, marks = plan.rows_to_learn(inputs.ledger), plan.split.marks
    detector, held_out = _fit([rows], plan.columns, inputs, marks.marked or trusted)
    date = plan.columns.date if inputs.settings.normal_before else None
    if date and date not in plan.columns.using and _has_trend(rows.table[date], held_out):
        plan = _with_trend(plan, date)
        rows = plan.rows_to_learn(inputs.ledger)
        detector, held_out = _fit([rows], plan.columns, inputs, True)
    if len(rows.table) == FIT_ROWS:
        detector = detector.recounted(each.table for each in plan.learnable(inputs.ledger))
    against = "a robust fit of all rows, as no rows are marked normal"
    if marks.marked:
        explained = ", and those a reviewer explained" if plan.split.trusted else ""
        against = f"{_how_many(rows)} ({marks.basis}{explained})"
    normal = (_usual(rows, held_out, detector),)
    return Baseline(detector, plan, against, HeldOut(held_out), normal=normal)


def saved_baseline(inputs: AuditInputs, detector: Detector) -> Baseline:
    head = inputs.ledger.head
    columns = adapted(detector.columns, head, inputs.settings, "the model")
    learnt = count(sum(fit.before.rows for fit in detector.fits), "normal row")
    plan = Plan(all_tested(inputs), columns, head.choices)
    if columns.entry and not columns.using:
        return _by_entry(inputs, plan)
    return Baseline(detector, plan, f"a model learnt from {learnt}", later=True, saved=True)


def _by_entry(inputs: AuditInputs, plan: Plan) -> Baseline:
    """A regression on signed lines would mislead, so none is fitted unless it was asked for."""
    columns, marks = plan.columns, plan.split.marks
    no_rows = inputs.ledger.head.table.iloc[:0]
    detector, _ = fit_detector(no_rows, columns, inputs.settings, marked=False)
    against = marks.basis if marks.marked else "the journal's other entries"
    if inputs.reference is not None:
        against = f"the entries in {name_of(inputs.reference.head)}"
    return Baseline(detector, plan, against, by_entry=True)


def _from_reference(inputs: AuditInputs, plan: Plan, reference: Chunks, learnt: Plan) -> Baseline:
    columns, split = plan.columns, plan.split
    document = columns.document if columns.document in reference.head.kinds else None
    alike = tuple(dict.fromkeys(filter(None, (columns.target, *columns.using, document))))
    rows = learnt.rows_to_learn(reference)
    is_sample = len(rows.table) == FIT_ROWS
    if split.errors or inputs.settings.known is not None:
        bad = concat(inputs.ledger.map(partial(_ineligible, split), "Collecting the bad rows"))
        rows = rows.take(~fingerprints(rows.table, alike).isin(fingerprints(bad.table, alike)))
    rows = renumbered(rows, -1 - rows.table.index)
    teachers = [rows]
    if split.trusted:
        explained = inputs.ledger.fetch(split.trusted)
        teachers += [explained.take(split.reference(explained) & readable(explained, columns))]
    detector, held_out = _fit(teachers, learnt.columns, inputs, True)
    if is_sample:
        every = chain(learnt.learnable(reference), teachers[1:])
        detector = detector.recounted(each.table for each in every)
    marks = learnt.split.marks
    return Baseline(
        detector,
        plan,
        f"{_how_many(rows)} in {name_of(reference.head)}" + f" ({marks.basis})" * marks.marked,
        HeldOut(held_out[held_out.index >= 0]),
        HeldOut.by_cells(held_out.loc[rows.table.index], rows.table, alike),
        tuple(_usual(ledger, held_out, detector) for ledger in teachers),
        later=True,
    )


def _fit(
    rows: list[Ledger], columns: Columns, inputs: AuditInputs, marked: bool
) -> tuple[Detector, pd.DataFrame]:
    """Record numbers are hidden from the fit, as they depend on the tested rows in between."""
    table = pd.concat([ledger.table for ledger in rows])
    inputs.progress(f"Learning from {count(len(table), 'row')}", None)
    detector, held_out = fit_detector(
        table.reset_index(drop=True), columns, inputs.settings, marked
    )
    return detector, held_out.set_axis(table.index)


def _has_trend(dates: pd.Series, held_out: pd.DataFrame) -> bool:
    """`held_out` has the measures of the rows that were learnt from, indexed as `dates`."""
    residual = (held_out["blind_residual"] / held_out["blind_spread"]).clip(-LIMIT, LIMIT)
    days = (dates - dates.min()) / pd.Timedelta(days=1)
    both = pd.concat([days, residual], axis=1).dropna()
    if both.nunique().min() < 2:
        return False
    explained = np.corrcoef(both.to_numpy(dtype=float).T)[0, 1] ** 2
    return bool(explained * (len(both) - 2) > CLEAR_TREND**2 * (1 - explained))


def _with_trend(plan: Plan, date: str) -> Plan:
    """With the date as a predictor. Without it, inflation would flag all the later months."""
    why = "the normal rows rise or fall over time, and every tested row is later"
    columns = replace(plan.columns, using=(*plan.columns.using, date))
    choices = (*plan.choices, Choice("Trend", date, why, "--normal"))
    return replace(plan, columns=columns, choices=choices)


def _usual(rows: Ledger, held_out: pd.DataFrame, detector: Detector) -> Ledger:
    """The rows that are fit to be shown as examples of what is normal."""
    measures = held_out.loc[rows.table.index]
    inside = measures["score"] <= detector.cutoff_for(Settings.confidence)
    return rows.take((inside & ~(measures["forest_p"] < Settings.forest_threshold)).to_numpy())


def _how_many(rows: Ledger) -> str:
    sampled = "a sample of " if len(rows.table) == FIT_ROWS else ""
    return sampled + count(len(rows.table), "normal row")


def _ineligible(split: RowSplit, chunk: Ledger) -> Ledger:
    return chunk.take(~split.eligible(chunk))
