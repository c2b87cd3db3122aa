"""The page's sampling steps: a sample drawn from the ledger, and the evaluation of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from auditkit import sample_pipeline
from auditkit.render.sampling import Passage, evaluation_passages, sample_passages
from auditkit.settings import parse_settings
from auditkit.web.form import SAMPLE_LABELS, Answers, reading_answers, typed_options


@dataclass(frozen=True)
class SampleOutput:
    """A workbook that the page offers, and the account of it."""

    title: str
    path: Path
    warnings: Sequence[str]
    passages: Sequence[Passage]
    made: datetime = field(default_factory=datetime.now)


def draw(ledger: list[Path], reviewed: Sequence[Path], answers: Answers, out: Path) -> SampleOutput:
    """The ledger is read as the main form says. The sample's own fields start with "sample_"."""
    options = typed_options(reading_answers(answers))
    options |= {name: answers.get(f"sample_{name}") for name in SAMPLE_LABELS}
    options["target"] = answers.get("target") or answers.get("shown_target")
    if answers.get("sample_reviewed"):
        options["reviewed"] = next(map(str, reviewed), None)
    drawn = sample_pipeline.draw(ledger, parse_settings(options, "sample"))
    drawn.write(path := drawn.path_in(out))
    design = drawn.design
    return SampleOutput(
        f"Sample of {design.source}", path, design.warnings, sample_passages(design)
    )


def evaluate(workbook: Path, out: Path) -> SampleOutput:
    found, path, _ = sample_pipeline.conclude(workbook, out)
    return SampleOutput(
        f"Evaluation of {workbook.name}", path, found.design.warnings, evaluation_passages(found)
    )
