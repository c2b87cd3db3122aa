"""Audit sampling from a script: draw a sample, then evaluate what was found in it."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit import sample_pipeline
from auditkit.api.options import settings_for
from auditkit.errors import InputError
from auditkit.render.sampling import Passage, evaluation_passages, passage_lines, sample_passages
from auditkit.render.terminal import warning_lines
from auditkit.sampling import evaluate as statistics
from auditkit.sampling.records import AmountEvaluation, Evaluation, SampleDesign
from auditkit.store.sample_file import read_entries


class Conclusion:
    """What a sample says of its ledger. Print it for the whole account.

    `known`, `projected` and `upper` are overstatement, in money. For the test of a control they
    are the count of failures, their rate, and its upper limit.
    """

    def __init__(self, found: Evaluation, labels: pd.Index | None = None) -> None:
        self._found = found
        self.known, self.projected, self.upper = found.known, found.projected, found.upper
        self.acceptable = bool(found.upper <= found.design.plan.tolerable)
        amounts = found if isinstance(found, AmountEvaluation) else None
        self.known_understatement = amounts and amounts.known_understatement
        self.projected_understatement = amounts and amounts.projected_understatement
        self.classical = amounts.classical if amounts else {}
        errors = found.errors
        self.errors = errors if labels is None else errors.set_axis(labels[errors.index - 1])

    def __repr__(self) -> str:
        return _text(self._found.design, evaluation_passages(self._found))


class Sample:
    """The rows of a ledger that are to be examined. Print it for the plan and the tie-out."""

    def __init__(self, drawn: sample_pipeline.DrawnSample) -> None:
        self._drawn, self._records = drawn, pd.Index(drawn.entries["record"].to_numpy())
        self._labels = drawn.inputs.ledger.labels(self._records)
        self.interval, self.warnings = drawn.design.interval, drawn.design.warnings

    @cached_property
    def items(self) -> pd.DataFrame:
        """The rows to examine, with the input's index."""
        return self._drawn.inputs.ledger.originals(self._records)

    @property
    def strata(self) -> pd.DataFrame:
        """The tie-out: every record of the ledger is in one line."""
        return pd.DataFrame(map(vars, self._drawn.design.strata)).set_index("name")

    def evaluate(self, audited: pd.Series | Mapping[Any, Any]) -> Conclusion:
        """`audited` gives each item's amount by its label or, for a control, whether it passed.

        Other labels are ignored. An item that is missing or blank raises `InputError`.
        """
        design, entries = self._drawn.design, self._drawn.entries
        if not isinstance(audited, pd.Series | Mapping):
            raise InputError("Give the audited amounts as a Series with the index of `items`.")
        given = pd.Series(audited)
        if not given.index.equals(self._labels):
            given = given[given.index.isin(self._labels)]
            if not (given.index.is_unique and self._labels.is_unique):
                raise InputError(
                    "Index labels repeat, so they do not say which item is which. Give a Series "
                    "with exactly the index of `items`, in its order."
                )
            given = given.reindex(self._labels)
        given = given.astype(object).set_axis(entries.index)
        given = given.where(given.notna(), entries["audited"])
        names = pd.Series([f"label {label!r}" for label in self._labels.tolist()], entries.index)
        found = statistics.evaluate(design, read_entries(design, given, names=names))
        return Conclusion(found, self._labels)

    def to_excel(self, path: str | PathLike[str]) -> Path:
        """Write the workbook to fill in. An earlier one that was edited is kept as a dated copy."""
        path = Path(path).expanduser()
        if path.suffix.lower() != ".xlsx":
            raise InputError(f"The sample is a workbook. Name it {path.stem}.xlsx.")
        sample_pipeline.hand_over(self._drawn, path)
        return path

    def __repr__(self) -> str:
        return _text(self._drawn.design, sample_passages(self._drawn.design)[:-1])


def sample(table: Any, target: Any = None, **options: Any) -> Sample:
    """Plan and select a sample from a DataFrame, a path or a list of paths.

    Give `materiality=` to test amounts, or `tolerable_rate=` to test a control.
    """
    settings = settings_for("sample", table, {"target": target, **options})
    return Sample(sample_pipeline.draw(table, settings))


def evaluate(path: str | PathLike[str]) -> Conclusion:
    """Evaluate a sample workbook that has been filled in. It writes nothing."""
    return Conclusion(sample_pipeline.evaluate_workbook(Path(path).expanduser())[0])


def _text(design: SampleDesign, passages: list[Passage]) -> str:
    lines = (*warning_lines(design.warnings), *passage_lines(passages))
    return "\n".join(line.label + line.text for line in lines).rstrip()
