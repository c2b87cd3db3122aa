"""A fitted model as the API offers it: to score later files with, and to save."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from auditkit import pipeline
from auditkit.api.options import options_for
from auditkit.api.result import Fitted, Result
from auditkit.baseline.inputs import AuditInputs
from auditkit.baseline.learning import Baseline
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
    _warnings: tuple[str, ...] = ()  # about the ledger that was learnt from

    @classmethod
    def learnt(cls, inputs: AuditInputs, baseline: Baseline) -> "Model":
        said = (*baseline.plan.warnings, *inputs.review.warnings, *inputs.ledger.head.warnings)
        return cls(baseline.detector, baseline.plan.choices, inputs.files, said)

    @property
    def columns(self) -> Columns:
        return self._detector.columns

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*self._warnings, *self._detector.warnings)

    def score(self, table: Any, **options: Any) -> Result:
        """Test a DataFrame, a Dask DataFrame or files. Thresholds stay as learnt unless given."""
        options = options_for("score", table, options)
        settings = parse_settings(options, "score")
        return Result(pipeline.score(self._detector, table, settings, options))

    def save(self, path: str | PathLike[str]) -> Path:
        path = Path(path).expanduser()
        write_model(self._detector, path, self._inputs)
        return path

    def __repr__(self) -> str:
        columns = self.columns
        return f"<auditkit.Model of {columns.target!r} using {list(columns.using)}>"
