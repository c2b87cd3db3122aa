"""The whole job, step by step. The command, the API and the page all call this."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit.baseline.inputs import AuditInputs, open_for_model, open_inputs
from auditkit.baseline.learning import Baseline, fit_baseline, saved_baseline
from auditkit.baseline.plan import Plan, make_plan
from auditkit.baseline.preview import Preview, make_preview
from auditkit.checks import run_checks, validate_options
from auditkit.findings.assemble import assemble
from auditkit.findings.leads import rank_leads
from auditkit.findings.scoring import ScoredLedger, score_rows, with_top
from auditkit.model.detector import Detector
from auditkit.money_options import resolve_amounts
from auditkit.read.conventions import OpenQuestion
from auditkit.records.evidence import CheckResult
from auditkit.records.leads import Lead
from auditkit.records.ledger import Population
from auditkit.render.outputs import Written, prepare_to_write, replaced_workbooks, write_all
from auditkit.settings import FOR_FITTING, FOR_SCORING, Settings
from auditkit.steps import CHOOSING, LEARNING, RANKING, SCORING, Memo, Progress, silent


def run(source: Any, settings: Settings, out: Path, progress: Progress = silent) -> Written:
    """Test a ledger, and write the workbook, the report and the JSON into `out`."""
    return report(learn_and_score(source, settings, progress, out), out)


def learn_and_score(
    source: Any,
    settings: Settings,
    progress: Progress = silent,
    out: Path | None = None,
    memo: Memo | None = None,
) -> ScoredLedger:
    """Read, choose the columns, fit the normal rows, score every row.

    Each step names the options that it depends on. Given the `memo` of an earlier run, a step is
    done again only if one of those has changed.
    """
    validate_options(resolve_amounts(settings, "."))
    inputs = open_inputs(source, settings, progress, memo)
    inputs = inputs.with_review(replaced_workbooks(inputs, out))
    progress(CHOOSING, None)
    plan = inputs.step(make_plan, FOR_FITTING)
    progress(LEARNING, None)
    baseline = inputs.step(fit_baseline, FOR_FITTING, plan)
    if out:
        prepare_to_write(inputs)
    progress(SCORING, None)
    baseline = inputs.step(_with_thresholds, FOR_SCORING, baseline)
    return ScoredLedger(inputs, baseline, inputs.step(score_rows, FOR_SCORING, baseline))


def _with_thresholds(inputs: AuditInputs, baseline: Baseline) -> Baseline:
    return with_top(inputs, baseline.with_thresholds(inputs.settings))


def find_leads(scored: ScoredLedger) -> tuple[tuple[CheckResult, ...], tuple[Lead, ...]]:
    """Run the tests, and rank what they found."""
    inputs = scored.inputs
    checks = run_checks(scored.scope, inputs.reuse("tests", Memo), inputs.progress)
    inputs.progress(RANKING, None)
    return checks, rank_leads(checks, scored.scope, inputs.review)


def report(scored: ScoredLedger, out: Path) -> Written:
    """Find the leads, and write them up."""
    checks, leads = find_leads(scored)
    findings = assemble(scored, checks, leads)
    return write_all(findings, scored, out)


def fit(
    source: Any, settings: Settings, progress: Progress = silent
) -> tuple[AuditInputs, Baseline]:
    """Learn from a ledger's normal rows, which are all of them if it has no marks."""
    inputs = open_inputs(source, settings, progress).with_review()
    baseline = fit_baseline(inputs, make_plan(inputs), trusted=True)
    baseline.detector.require_fit()
    return inputs, with_top(inputs, baseline)


def score(
    detector: Detector,
    source: Any,
    settings: Settings,
    given: Collection[str] = (),
    progress: Progress = silent,
    out: Path | None = None,
    client: Any = None,
) -> ScoredLedger:
    """Score with a saved model, here or on a Dask `client`. Only `given` thresholds change."""
    validate_options(resolve_amounts(settings, "."))
    inputs = open_for_model(source, detector, settings, progress, client, out)
    inputs = inputs.with_review(replaced_workbooks(inputs, out))
    baseline = saved_baseline(inputs, detector.with_thresholds(inputs.settings, given))
    baseline = with_top(inputs, baseline)
    return ScoredLedger(inputs, baseline, score_rows(inputs, baseline))


def preview(
    source: Any, settings: Settings, progress: Progress = silent, memo: Memo | None = None
) -> Preview:
    """How the ledger is read and what would be chosen. Only a refusal to read raises."""
    try:  # as a run would read it, so that the run can use this reading
        return make_preview(open_inputs(source, settings, progress, memo).with_review())
    except OpenQuestion:
        return make_preview(open_inputs(source, settings, progress, preview=True).with_review())


def compare(
    source: Any, settings: Settings, progress: Progress = silent
) -> tuple[Plan, pd.DataFrame]:
    """Try every model on the ledger's normal rows."""
    from auditkit.model.compare import compare

    inputs = open_inputs(source, settings, progress).with_review()
    plan = make_plan(inputs)
    table = plan.rows_to_learn(inputs.ledger).table.reset_index(drop=True)
    progress("Trying each model", None)
    return plan, compare(table, plan.columns, inputs.settings, plan.split.marks.marked)


def read_only(
    source: Any, settings: Settings, progress: Progress = silent
) -> tuple[Population, tuple[str, ...]]:
    """The population and the reader's warnings, with nothing chosen."""
    ledger = open_inputs(source, settings, progress, preview=True).ledger
    return ledger.population(), ledger.head.warnings
