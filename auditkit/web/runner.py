"""Does the page's long work: previews, runs, their files and samples.

It keeps the steps of the last ledger only, so its memory does not grow with the runs. A run's files
are written when they are first asked for. If other work has displaced its steps by then, they are
taken again from the same uploads and settings, which gives the same result.
"""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, TypeVar

from auditkit import pipeline, sample_pipeline
from auditkit.baseline.preview import Preview
from auditkit.errors import InputError
from auditkit.findings.assemble import assemble
from auditkit.findings.headline import worklist
from auditkit.findings.scoring import ScoredLedger
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import Findings
from auditkit.records.leads import Lead
from auditkit.records.ledger import Population
from auditkit.records.review import Review
from auditkit.render import outputs
from auditkit.render.json_report import write_json
from auditkit.render.report import write_report
from auditkit.render.sampling import Passage, evaluation_passages, sample_passages
from auditkit.render.workbook import suffix_for, write_workbook
from auditkit.settings import Settings
from auditkit.steps import WRITING, Memo, ProgressBar
from auditkit.store.outputs import write_outputs
from auditkit.web.labels import labelled, with_labels

T = TypeVar("T")
Tested = tuple[ScoredLedger, tuple[CheckResult, ...], tuple[Lead, ...]]
LEADS_SHOWN = 10
OUTPUTS = ("report", "workbook", "json")
FLAG_IN_REPORT = re.compile(r'(?<=<code class="flag">)--[a-z-]+(?=</code>)')


@dataclass(frozen=True)
class RunSummary:
    """What a run really used, and the first of its leads. It holds none of the ledger's rows."""

    population: Population
    reference: Population | None
    columns: Columns
    materiality: float
    review: Review
    worklist: str
    leads: Sequence[Lead]


@dataclass(frozen=True)
class SampleSummary:
    """The workbook of a sample or of its evaluation, and the account of it."""

    title: str
    path: Path
    warnings: Sequence[str]
    passages: Sequence[Passage]
    made: datetime = field(default_factory=datetime.now)


@dataclass
class Runner:
    """One thread that takes all tabs' jobs in turn. Call its other methods through `start`."""

    folder: Path
    bar: ProgressBar = field(default_factory=ProgressBar)  # of the job under way
    _memo: Memo = field(default_factory=Memo)
    _thread: ThreadPoolExecutor = field(default_factory=partial(ThreadPoolExecutor, 1))
    _stopped: bool = False

    def start(self, work: Callable[..., T], *arguments: Any) -> Future[T]:
        def job() -> T:
            self.bar = ProgressBar()
            return work(*arguments)

        return self._thread.submit(job)

    def stop(self) -> None:
        """Stop at the next step, and wait for that, so that nothing is written afterwards."""
        self._stopped = True
        self._thread.shutdown(cancel_futures=True)

    def preview(self, ledger: Sequence[Path], settings: Settings) -> Preview:
        return pipeline.preview(ledger, settings, self._progress, self._memo)

    def run(self, ledger: Sequence[Path], settings: Settings) -> RunSummary:
        scored, _, leads = self._tested(ledger, settings)
        inputs, (population, reference) = scored.inputs, scored.inputs.populations()
        used = population, reference, scored.columns, inputs.settings.materiality, inputs.review
        return RunSummary(*used, worklist(leads), leads[:LEADS_SHOWN])

    def write(self, ledger: Sequence[Path], settings: Settings, kind: str) -> Path:
        """One of a run's `OUTPUTS`, in a new folder. Those for people name the page's fields."""
        scored, checks, leads = self._tested(ledger, settings)
        self._progress(WRITING, None)
        findings = self._memo.reuse("findings", (ledger, settings), assemble, scored, checks, leads)
        sheet = outputs.on_a_sheet(scored.inputs)
        self._progress(WRITING, 0.5)
        suffix, write = {
            "report": (".html", partial(_write_report, with_labels(findings))),
            "workbook": (
                ".xlsx" if sheet is None else suffix_for(sheet),
                partial(write_workbook, with_labels(findings), sheet),
            ),
            "json": (".json", partial(write_json, findings)),
        }[kind]
        (path,) = outputs.output_paths(self._new_folder(), findings.name, suffix)
        write_outputs({path: write}, findings.population)
        return path

    def draw(self, ledger: Sequence[Path], settings: Settings) -> SampleSummary:
        drawn = sample_pipeline.draw(ledger, settings, self._progress)
        drawn.write(path := drawn.path_in(self._new_folder()))
        design = drawn.design
        title = f"Sample of {design.source}"
        return SampleSummary(title, path, design.warnings, sample_passages(design))

    def evaluate(self, workbook: Path) -> SampleSummary:
        found, path, _ = sample_pipeline.conclude(workbook, self._new_folder())
        title = f"Evaluation of {workbook.name}"
        return SampleSummary(title, path, found.design.warnings, evaluation_passages(found))

    def _tested(self, ledger: Sequence[Path], settings: Settings) -> Tested:
        def test() -> Tested:
            scored = pipeline.learn_and_score(ledger, settings, self._progress, memo=self._memo)
            return scored, *pipeline.find_leads(scored)

        return self._memo.reuse("run", (ledger, settings), test)

    def _progress(self, work: str, done: float | None) -> None:
        if self._stopped:
            raise InputError("auditkit was stopped. Start it again with: auditkit ui")
        self.bar(work, done)

    def _new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))


def _write_report(findings: Findings, path: Path) -> None:
    write_report(findings, path)
    html = FLAG_IN_REPORT.sub(lambda flag: labelled(flag[0]), path.read_text(encoding="utf-8"))
    path.write_text(html, encoding="utf-8")
