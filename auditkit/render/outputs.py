"""Writes the workbook, the report and the JSON, without harm to inputs or earlier work."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from auditkit import worker
from auditkit.baseline.inputs import AuditInputs
from auditkit.engine.opening import paths_of
from auditkit.errors import InputError
from auditkit.findings.scoring import ScoredLedger
from auditkit.model.detector import Detector
from auditkit.ooxml.cells import SHEET_ROWS
from auditkit.read.files import LEDGERS, ledger_files
from auditkit.records.findings import Findings
from auditkit.records.ledger import Ledger
from auditkit.render.forwardable import forwardable
from auditkit.render.json_report import write_json
from auditkit.render.report import load_templates, write_report
from auditkit.render.row_files import staged, write_part
from auditkit.render.workbook import suffix_for, write_workbook
from auditkit.settings import FILE_OPTIONS, Settings
from auditkit.steps import WRITING
from auditkit.store.outputs import check_outputs, write_outputs


@dataclass(frozen=True)
class Written:
    """The findings of a run, and the files that now hold them."""

    findings: Findings
    ledger: Ledger | None
    workbook: Path
    html: Path
    json: Path
    rows: Path | None  # every row's result, if the workbook cannot hold them
    kept: tuple[Path, ...]  # dated copies of the outputs that were replaced

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.workbook, self.html, self.json, *([self.rows] if self.rows else []))


def output_paths(out: Path, name: str, *suffixes: str) -> list[Path]:
    return [out / f"{name}.audit{suffix}" for suffix in suffixes]


def other_inputs(settings: Settings) -> list[Path]:
    """The files besides the ledger that no output may replace."""
    return ledger_files(path for name in FILE_OPTIONS for path in paths_of(getattr(settings, name)))


def replaced_workbooks(inputs: AuditInputs, out: Path | None) -> list[Path]:
    """Those that a run into `out` may replace. An open one is refused now, before long work."""
    if out is None:
        return []
    paths = output_paths(out, inputs.ledger.head.name, ".xlsx", ".xlsm", ".html", ".json")
    check_outputs(paths, other_inputs(inputs.settings))
    return paths[:2]


def on_a_sheet(inputs: AuditInputs) -> Ledger | None:
    """The ledger, if a sheet can hold it."""
    ledger = inputs.ledger.whole
    fits = ledger is not None and (len(ledger.table) < SHEET_ROWS or ledger.sources[0].sheet)
    return ledger if fits else None


def prepare_to_write(inputs: AuditInputs) -> None:
    """Have the worker get ready for the report while the tests run, if memory is to spare."""
    if inputs.ledger.whole is None:
        worker.stop()
    worker.submit(load_templates)


def write_all(findings: Findings, scored: ScoredLedger, out: Path) -> Written:
    """The workbook, the report and the JSON, and every row's result if no sheet can hold it."""
    inputs = scored.inputs
    ledger = on_a_sheet(inputs)
    suffix = ".xlsx" if ledger is None else suffix_for(ledger)
    book, page, data, rows = output_paths(out, findings.name, suffix, ".html", ".json", ".rows")
    findings = replace(findings, all_rows_at=rows.name if ledger is None else None)
    redacted = forwardable(findings)
    writers = {
        book: partial(write_workbook, findings, ledger),
        page: partial(write_report, redacted),
        data: partial(write_json, redacted),
    }
    write = partial(write_outputs, writers, findings.population, other_inputs(inputs.settings))
    inputs.progress(WRITING, None)
    if ledger is not None:
        return Written(findings, ledger, book, page, data, None, write())
    with staged(rows) as folder:
        part = partial(write_part, folder, scored.columns, scored.cuts)
        list(scored.partitions.map(part, step=WRITING))
        kept = write()
        dated = next((path.with_suffix(".rows") for path in kept if path.suffix == ".json"), None)
        if dated and rows.exists():
            kept += (rows.rename(dated),)
    return Written(findings, inputs.ledger.whole, book, page, data, rows, kept)


def check_model_path(path: Path, inputs: Iterable[Path]) -> None:
    check_outputs([path], inputs)
    if path.exists() and path.name.lower().endswith(LEDGERS):
        raise InputError(f"{path} would be lost. Save the model as {path.stem}.auditkit instead.")


def write_model(detector: Detector, path: Path, inputs: Iterable[Path]) -> None:
    from auditkit.store.model_file import save_model

    check_model_path(path, inputs)
    write_outputs({path: partial(save_model, detector)}, None, inputs)
