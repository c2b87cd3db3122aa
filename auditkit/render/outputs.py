"""Writes an outcome's workbook, report and JSON, without harm to inputs or earlier work."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from auditkit.engine.chunks import Chunks
from auditkit.engine.opening import paths_of
from auditkit.engine.row_files import staged
from auditkit.errors import InputError
from auditkit.findings.outcome import Outcome
from auditkit.model.detector import Detector
from auditkit.ooxml.cells import SHEET_ROWS
from auditkit.read.files import ledger_files
from auditkit.read.suffixes import LEDGERS
from auditkit.records.findings import Findings
from auditkit.records.ledger import Ledger
from auditkit.settings import Settings
from auditkit.store.outputs import check_outputs, write_outputs


@dataclass(frozen=True)
class Written:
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
    return ledger_files(paths_of(settings.reference))


def replaced_workbooks(out: Path | None, chunks: Chunks, settings: Settings) -> list[Path]:
    """Those that a run into `out` may replace. An open one is refused now, before long work."""
    if out is None:
        return []
    paths = output_paths(out, chunks.head.name, ".xlsx", ".xlsm", ".html", ".json")
    check_outputs(paths, other_inputs(settings))
    return paths[:2]


def on_a_sheet(outcome: Outcome) -> Ledger | None:
    """The ledger, if a sheet can hold it."""
    ledger = outcome.ledger
    fits = ledger is not None and (len(ledger.table) < SHEET_ROWS or ledger.sources[0].sheet)
    return ledger if fits else None


def write_all(outcome: Outcome, out: Path) -> Written:
    from auditkit.render.workbook import suffix_for

    ledger = on_a_sheet(outcome)
    suffix = ".xlsx" if ledger is None else suffix_for(ledger)
    book, page, data, rows = output_paths(
        out, outcome.chunks.head.name, suffix, ".html", ".json", ".rows"
    )

    def write() -> tuple[Path, ...]:
        findings = outcome.findings
        outcome.progress("Writing", None)
        writers = {
            book: partial(write_book, findings, ledger),
            page: partial(write_html, findings),
            data: partial(write_json, findings),
        }
        return write_outputs(writers, findings.population, other_inputs(outcome.settings))

    if ledger is not None:
        return Written(outcome.findings, ledger, book, page, data, None, write())
    with staged(rows) as folder:
        outcome.all_rows_at = rows.name
        outcome.save_rows(folder)
        kept = write()
        dated = next((path.with_suffix(".rows") for path in kept if path.suffix == ".json"), None)
        if dated and rows.exists():
            kept += (rows.rename(dated),)
    return Written(outcome.findings, outcome.ledger, book, page, data, rows, kept)


def write_book(findings: Findings, ledger: Ledger | None, path: Path) -> None:
    from auditkit.render.workbook import write_workbook

    write_workbook(findings, ledger, path)


def write_html(findings: Findings, path: Path) -> None:
    from auditkit.render.report import render_report

    path.write_text(render_report(findings), encoding="utf-8")


def write_json(findings: Findings, path: Path) -> None:
    from auditkit.render.json_report import render_json

    with path.open("wb") as file:
        file.writelines(render_json(findings))


def check_model_path(path: Path, inputs: Iterable[Path]) -> None:
    check_outputs([path], inputs)
    if path.exists() and path.name.lower().endswith(LEDGERS):
        raise InputError(f"{path} would be lost. Save the model as {path.stem}.auditkit instead.")


def write_model(detector: Detector, path: Path, inputs: Iterable[Path]) -> None:
    from auditkit.store.model_file import save_model

    check_model_path(path, inputs)
    write_outputs({path: partial(save_model, detector)}, None, inputs)
