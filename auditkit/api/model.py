"""What was learnt from the normal rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from auditkit import pipeline
from auditkit.api.options import options_for
from auditkit.api.result import Fitted, Result
from auditkit.findings.outcome import Outcome
from auditkit.model.detector import Detector
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice
from auditkit.render.outputs import write_model
from auditkit.settings import parse_settings


@dataclass(frozen=True, repr=False)
class Model(Fitted):
    """Made by `auditkit.fit` or `auditkit.load`. It holds no ledger rows."""

    _detector: Detector
    choices: tuple[Choice, ...] = ()  # what `fit` chose for you
    _inputs: Iterable[Path] = ()

    @classmethod
    def learnt(cls, outcome: Outcome) -> "Model":
        return cls(outcome.basis.examiner.detector, outcome.basis.choices, outcome.files)

    @property
    def columns(self) -> Columns:
        return self._detector.columns

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._detector.warnings

    def score(self, table: Any, **options: Any) -> Result:
        """Test a DataFrame, a Dask DataFrame or files. Thresholds stay as learnt unless given."""
        options = options_for("score", table, options)
        settings = parse_settings(options, "score")
        detector = self._detector.with_thresholds(settings, options)
        return Result(pipeline.score(detector, table, settings))

    def save(self, path: str | PathLike[str]) -> Path:
        path = Path(path).expanduser()
        write_model(self._detector, path, self._inputs)
        return path

    def __repr__(self) -> str:
        columns = self.columns
        return f"<auditkit.Model of {columns.target!r} using {list(columns.using)}>"
