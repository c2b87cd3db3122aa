"""A ledger with the model that tests it. Each result is worked out when first asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from auditkit.baseline.basis import Basis
from auditkit.checks import finish_classic, run_classic
from auditkit.checks.groups import Groups, finish_groups
from auditkit.checks.recomputation import finish_recomputed
from auditkit.engine.chunks import Chunks, Progress
from auditkit.engine.row_files import finish_rows, save_rows, with_inputs
from auditkit.findings.assemble import assemble
from auditkit.findings.examine import Examiner
from auditkit.findings.part import Part
from auditkit.findings.priority import discovery_cuts, prioritise, worst_first
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import RESULT_COLUMNS, Findings
from auditkit.records.ledger import Ledger
from auditkit.records.review import Review
from auditkit.settings import Settings

T = TypeVar("T")
Work = Callable[[Ledger, pd.DataFrame], T]  # of a chunk and its judged rows


@dataclass
class Outcome:
    chunks: Chunks
    basis: Basis
    settings: Settings
    review: Review
    progress: Progress
    learnt: bool = True  # in this run, rather than loaded
    all_rows_at: str | None = None

    @property
    def ledger(self) -> Ledger | None:
        """The ledger, if it is in memory."""
        return self.chunks.whole

    @property
    def files(self) -> list[Path]:
        return [source.path for source in self.chunks.head.sources if source.path]

    @cached_property
    def rows(self) -> Any:
        """RESULT_COLUMNS for every record, with the input's index."""
        return self.chunks.gather(self._on_chunk(partial(_results, self._cuts)), "Scoring")

    @cached_property
    def flagged(self) -> pd.DataFrame:
        rows = worst_first(pd.concat(self._each(partial(_flagged, self._cuts))))
        return with_inputs(rows, self.chunks.originals(rows.index))

    @cached_property
    def part(self) -> Part:
        return reduce(Part.merge, self._each(self._summarise))

    @cached_property
    def groups(self) -> Groups:
        examiner = self.basis.examiner
        has_history = self.basis.later or examiner.roles.marks.marked
        known = examiner.detector.parties if has_history else ()
        same_party = examiner.columns.party == examiner.detector.columns.party
        return finish_groups(self.part.groups, examiner.columns, known if same_party else ())

    @cached_property
    def checks(self) -> tuple[CheckResult, ...]:
        part, examiner = self.part, self.basis.examiner
        self.progress("Running the other tests", None)
        if part.classic is not None:
            classic = finish_classic(part.classic, examiner.columns, self.settings)
        else:
            ledger = self.chunks.head
            tested = ~examiner.roles.reference(ledger)
            classic = run_classic(
                ledger, examiner.columns, self.settings, tested, self.basis.reference
            )
        return (*self.groups.checks, finish_recomputed(part.recomputed, examiner.columns), *classic)

    @cached_property
    def findings(self) -> Findings:
        return self.findings_with(self.review)

    def findings_with(self, review: Review) -> Findings:
        return assemble(self, review)

    def save_rows(self, folder: Path) -> None:
        """Write every row's result as Parquet files, in the same pass that summarises them."""
        work = partial(_save_and, self._summarise, folder, self.basis.examiner.columns.shared)
        self.part = reduce(Part.merge, self._each(work))
        finish_rows(folder, self.part.tally.cuts(), self.chunks)

    @property
    def _summarise(self) -> Work[Part]:
        return partial(Part.of, self.basis.examiner, self.settings, self.ledger is not None)

    @cached_property
    def _judged(self) -> pd.DataFrame:
        """Of a ledger in memory, which is scored only once."""
        self.progress("Scoring", None)
        return self.basis.examiner.examine(self.chunks.head)

    @cached_property
    def _cuts(self) -> dict[str, float]:
        return self.part.tally.cuts() if self.ledger is None else discovery_cuts(self._judged)

    def _on_chunk(self, work: Work[T]) -> Callable[[Ledger], T]:
        if self.ledger is None:
            return partial(_examine_and, work, self.basis.examiner)
        return lambda ledger: work(ledger, self._judged)

    def _each(self, work: Work[T]) -> Iterator[T]:
        return self.chunks.map(self._on_chunk(work), "Scoring")


def _examine_and(work: Work[T], examiner: Examiner, chunk: Ledger) -> T:
    return work(chunk, examiner.examine(chunk))


def _save_and(
    work: Work[T], folder: Path, shared: tuple[str, ...], chunk: Ledger, judged: pd.DataFrame
) -> T:
    save_rows(folder, shared, chunk, judged)
    return work(chunk, judged)


def _results(cuts: dict[str, float], chunk: Ledger, judged: pd.DataFrame) -> pd.DataFrame:
    return prioritise(judged, cuts)[list(RESULT_COLUMNS)]


def _flagged(cuts: dict[str, float], chunk: Ledger, judged: pd.DataFrame) -> pd.DataFrame:
    return _results(cuts, chunk, judged).loc[lambda rows: rows["priority"] != ""]
