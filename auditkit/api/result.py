"""What a script gets back: the result of testing a ledger, and a fitted model."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import asdict, fields, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit import pipeline
from auditkit.api.options import options_for, workbook_path
from auditkit.baseline.inputs import AuditInputs
from auditkit.baseline.learning import Baseline
from auditkit.checks import checks_left_out, run_checks
from auditkit.checks.parties import party_table
from auditkit.findings.assemble import assemble
from auditkit.findings.leads import rank_leads
from auditkit.findings.priority import Cuts, prioritise, worst_first
from auditkit.findings.scoring import ScoredLedger
from auditkit.model.detector import Detector
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import RESULT_COLUMNS, Findings
from auditkit.records.fit import Coefficient, Fit
from auditkit.records.leads import Lead
from auditkit.records.ledger import Choice
from auditkit.records.scored import ScoredRows
from auditkit.render.json_report import write_json
from auditkit.render.outputs import (
    on_a_sheet,
    other_inputs,
    write_model,
)
from auditkit.render.report import render_brief, write_report
from auditkit.render.row_files import with_inputs
from auditkit.render.workbook import write_workbook
from auditkit.settings import parse_settings
from auditkit.store.outputs import write_outputs


class Fitted:
    """What a model and a result both tell of the fit."""

    _detector: Detector

    @property
    def fits(self) -> tuple[Fit, ...]:
        """For each currency: the method, the quality of the fit and the cutoff."""
        return self._detector.fits

    @property
    def coefficients(self) -> pd.DataFrame:
        """The regression table, by term."""
        names = [field.name for field in fields(Coefficient)]
        tables = [pd.DataFrame(map(asdict, fit.coefficients), columns=names) for fit in self.fits]
        return self._by_currency([table.set_index("term") for table in tables])

    @property
    def sensitivity(self) -> pd.DataFrame:
        """The share of planted errors that were flagged, by size: 0.2 is an error of 20%."""
        tables = [
            pd.DataFrame(
                {"overstated": planted.overstated, "understated": planted.understated},
                index=pd.Index(planted.sizes, name="size"),
            )
            for planted in (fit.sensitivity for fit in self.fits)
        ]
        return self._by_currency(tables)

    def _by_currency(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        if not tables:
            return pd.DataFrame()
        currencies = [fit.currency for fit in self.fits]
        return pd.concat(tables, keys=currencies, names=["currency"]) if tables[1:] else tables[0]


class Result(Fitted):
    """Made by `auditkit.audit` or `Model.score`. Each part is worked out when first used."""

    def __init__(self, scored: ScoredLedger) -> None:
        self._scored, self._ledger = scored, scored.inputs.ledger
        self._detector = scored.baseline.detector

    @property
    def fits(self) -> tuple[Fit, ...]:
        """As the model's. If the tested rows come later, the sensitivity is measured on them."""
        return self._scored.fits

    @cached_property
    def leads(self) -> pd.DataFrame:
        """The matters to follow up, in rank order from 1. `rows` has the input's index labels."""
        leads = self._leads
        records = pd.Index(sorted({at for lead in leads for at in lead.records}), dtype="int64")
        label = dict(zip(records, self._ledger.labels(records), strict=True))
        lines = [
            (
                one.priority,
                list(one.tests),
                [label[at] for at in one.records],
                one.at_stake,
                one.currency,
                one.reason,
            )
            for one in leads
        ]
        names = ["priority", "tests", "rows", "at_stake", "currency", "reason"]
        table = pd.DataFrame(lines, pd.RangeIndex(1, len(leads) + 1, name="lead"), names)
        return table.astype(
            {"priority": "str", "at_stake": float, "currency": "str", "reason": "str"}
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Every row's result, with the input's index and order. A Dask frame gives a Dask frame."""
        return self._ledger.gather(self._scored.partitions, partial(_results, self._scored.cuts))

    @cached_property
    def flagged(self) -> pd.DataFrame:
        """The rows that have a priority, worst first, with the input's columns."""
        rows = pd.concat(self._scored.partitions.map(partial(_flagged, self._scored.cuts)))
        rows = worst_first(rows, self._checks)[list(RESULT_COLUMNS)]
        return with_inputs(rows, self._ledger.originals(rows.index))

    @property
    def parties(self) -> pd.DataFrame:
        """A row for each party and currency, strongest evidence first."""
        parties, party = party_table(self._scored.scope), self.columns.party
        if party is None:
            return parties
        return parties.set_axis(self._ledger.as_given(party, parties.index))

    @property
    def checks(self) -> dict[str, CheckResult]:
        """Each check's result, by name. Their `records` count the rows from 0."""
        scope = self._scored.scope
        # The tests of lists are always there, and say why they did not run on a journal.
        others = checks_left_out(scope) if self.columns.entry else ()
        return {check.name: check for check in (*self._checks, *others)}

    @property
    def columns(self) -> Columns:
        return self._scored.columns

    @property
    def choices(self) -> tuple[Choice, ...]:
        """What was chosen for you, each with the option that overrides it."""
        of_checks = self._checks if self._scored.inputs.tables else ()
        return (*self._scored.baseline.plan.choices, *(one for c in of_checks for one in c.choices))

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.findings.warnings

    @cached_property
    def findings(self) -> Findings:
        """All that the outputs show, such as the tie-out in `accounts`."""
        return assemble(self._scored, self._checks, self._leads)

    def to_excel(self, path: str | PathLike[str]) -> Path:
        """Write the workbook. A reviewer's notes in one that it replaces carry over."""
        path, findings = workbook_path(path, ".xlsm"), self.findings
        inputs = self._scored.inputs.with_review([path])
        if inputs.review != findings.review:
            leads = rank_leads(self._checks, self._scored.scope, inputs.review)
            findings = assemble(replace(self._scored, inputs=inputs), self._checks, leads)
            for warning in inputs.review.warnings:
                warnings.warn(warning, stacklevel=2)
        return self._write(path, partial(write_workbook, findings, on_a_sheet(inputs)))

    def to_html(self, path: str | PathLike[str]) -> Path:
        return self._write(Path(path).expanduser(), partial(write_report, self.findings))

    def to_json(self, path: str | PathLike[str]) -> Path:
        return self._write(Path(path).expanduser(), partial(write_json, self.findings))

    @cached_property
    def _checks(self) -> tuple[CheckResult, ...]:
        return run_checks(self._scored.scope)

    @cached_property
    def _leads(self) -> tuple[Lead, ...]:
        return rank_leads(self._checks, self._scored.scope, self._scored.inputs.review)

    def _write(self, path: Path, writer: Callable[[Path], Any]) -> Path:
        inputs = other_inputs(self._scored.inputs.settings)
        write_outputs({path: writer}, self.findings.population, inputs)
        return path

    def __repr__(self) -> str:
        return "\n".join((*self.warnings, *self.findings.headline))

    def _repr_html_(self) -> str:
        return render_brief(self.findings)


class Model(Fitted):
    """Made by `auditkit.fit` or `auditkit.load`. It holds no ledger rows."""

    def __init__(
        self,
        detector: Detector,
        choices: tuple[Choice, ...] = (),  # what `fit` chose for you
        warnings: tuple[str, ...] = (),  # about the ledger that was learnt from
        inputs: Iterable[Path] = (),
    ) -> None:
        self._detector, self._inputs, self.choices = detector, inputs, choices
        self.columns, self.warnings = detector.columns, (*warnings, *detector.warnings)

    @classmethod
    def learnt(cls, inputs: AuditInputs, baseline: Baseline) -> "Model":
        said = (*baseline.plan.warnings, *inputs.review.warnings, *inputs.ledger.head.warnings)
        return cls(baseline.detector, baseline.plan.choices, said, inputs.files)

    def score(self, table: Any, **options: Any) -> Result:
        """Test a DataFrame, a Dask DataFrame or files. Thresholds stay as learnt unless given."""
        options = options_for("score", table, options)
        settings = parse_settings(options, "score")
        return Result(pipeline.score(self._detector, table, settings, options))

    def save(self, path: str | PathLike[str]) -> Path:
        write_model(self._detector, path := Path(path).expanduser(), self._inputs)
        return path

    def __repr__(self) -> str:
        return f"<auditkit.Model of {self.columns.target!r} using {list(self.columns.using)}>"


def _results(cuts: Cuts, rows: ScoredRows) -> pd.DataFrame:
    return prioritise(rows, cuts)[list(RESULT_COLUMNS)]


def _flagged(cuts: Cuts, rows: ScoredRows) -> pd.DataFrame:
    return _results(cuts, rows).loc[lambda results: results["priority"] != ""]
