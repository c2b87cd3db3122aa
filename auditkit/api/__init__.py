"""The functions that a script calls. Their options are named as the command's are."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit import pipeline, sample_pipeline
from auditkit.api.options import settings_for
from auditkit.api.result import Model, Result
from auditkit.api.sampling import Conclusion, Sample
from auditkit.render.json_report import population_json
from auditkit.store.sample_file import read_sample


def audit(table: Any, target: Any = None, using: Any = None, **options: Any) -> Result:
    """Learn from a ledger's normal rows and test the others.

    `table` is a DataFrame, a path or a list of paths. `target` is the amount to test and `using`
    the columns that should explain it; either is chosen if left out. The normal rows are named by
    `normal="Status=OK"` (or a boolean Series), `normal_before=`, `normal_color=`, `suspect=` or
    `reference=` (another table). With none of them and no mark column, every row is tested.
    """
    settings = settings_for("run", table, {"target": target, "using": using, **options})
    return Result(pipeline.learn_and_score(table, settings))


def fit(table: Any, target: Any = None, using: Any = None, **options: Any) -> Model:
    """Learn from a ledger's normal rows, or from all if it has no marks, to test later files."""
    settings = settings_for("fit", table, {"target": target, "using": using, **options})
    return Model.learnt(*pipeline.fit(table, settings))


def load(path: str | PathLike[str]) -> Model:
    """Open a saved model. The file holds no code."""
    from auditkit.store.model_file import load_model

    return Model(load_model(Path(path).expanduser()))


def inspect(table: Any, **options: Any) -> dict[str, Any]:
    """How a ledger is read, as `auditkit inspect --json` prints it."""
    settings = settings_for("inspect", table, options)
    population, doubts = pipeline.read_only(table, settings)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return population_json(population)


def compare(table: Any, target: Any = None, using: Any = None, **options: Any) -> pd.DataFrame:
    """Each model's held-out error, and its recall of errors planted in this ledger."""
    settings = settings_for("compare", table, {"target": target, "using": using, **options})
    return pipeline.compare(table, settings)[1]


def sample(table: Any, target: Any = None, **options: Any) -> Sample:
    """Plan and select a sample from a DataFrame, a path or a list of paths.

    Give `materiality=` to test amounts, or `tolerable_rate=` to test a control.
    """
    settings = settings_for("sample", table, {"target": target, **options})
    return Sample(sample_pipeline.draw(table, settings))


def evaluate(path: str | PathLike[str]) -> Conclusion:
    """Evaluate a sample workbook that has been filled in. `to_excel` writes the evaluation."""
    return Conclusion(read_sample(Path(path).expanduser()))
