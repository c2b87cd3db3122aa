"""Audit sampling from a script: a drawn sample, and what it says of its ledger."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit.api.options import workbook_path
from auditkit.errors import InputError
from auditkit.records.ledger import Population
from auditkit.render.passage import Passage
from auditkit.render.sampling import evaluation_passages, sample_passages
from auditkit.render.terminal import passage_lines, warning_lines
from auditkit.sample_pipeline import DrawnSample
from auditkit.sampling.evaluate import evaluate
from auditkit.sampling.records import AmountEvaluation, SampleDesign
from auditkit.store.outputs import write_outputs
from auditkit.store.sample_file import ReturnedSample, read_entries


class Conclusion:
    """What a sample says of its ledger. Print it for the whole account.

    `known`, `projected` and `upper` are overstatement, in money. For the test of a control they
    are the count of failures, their rate, and its upper limit.
    """

    def __init__(
        self, returned: ReturnedSample, labels: pd.Index | None = None, inputs: Iterable[Path] = ()
    ) -> None:
        found = evaluate(returned.design, returned.audited)
        self._found, self._returned, self._inputs = found, returned, inputs
        self.known, self.projected, self.upper = found.known, found.projected, found.upper
        self.acceptable = bool(found.upper <= found.design.plan.tolerable)
        amounts = found if isinstance(found, AmountEvaluation) else None
        self.known_understatement = amounts and amounts.known_understatement
        self.projected_understatement = amounts and amounts.projected_understatement
        self.classical = amounts.classical if amounts else {}
        errors = found.errors
        self.errors = errors if labels is None else errors.set_axis(labels[errors.index - 1])

    def to_excel(self, path: str | PathLike[str]) -> Path:
        """Write the evaluation, with its arithmetic in formulas."""
        from auditkit.render.workbook.sample import write_evaluation

        path, write = workbook_path(path), partial(write_evaluation, self._found, self._returned)
        write_outputs({path: write}, self._returned.population, self._inputs)
        return path

    def __repr__(self) -> str:
        return _text(self._found.design, evaluation_passages(self._found))


class Sample:
    """The rows of a ledger that are to be examined. Print it for the plan and the tie-out."""

    def __init__(self, drawn: DrawnSample) -> None:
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
        amounts, no_file = (
            read_entries(design, given, names=names),
            Population((), 0, 0, (), (), ()),
        )
        returned = ReturnedSample(design, amounts, entries["note"].fillna(""), no_file)
        return Conclusion(returned, self._labels, self._drawn.inputs.files)

    def to_excel(self, path: str | PathLike[str]) -> Path:
        """Write the workbook to fill in. An earlier one that was edited is kept as a dated copy."""
        self._drawn.write(path := workbook_path(path))
        return path

    def __repr__(self) -> str:
        return _text(self._drawn.design, sample_passages(self._drawn.design)[:-1])


def _text(design: SampleDesign, passages: list[Passage]) -> str:
    lines = (*warning_lines(design.warnings), *passage_lines(passages))
    return "\n".join(line.label + line.text for line in lines).rstrip()
