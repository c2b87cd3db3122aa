"""The result of testing a ledger."""

from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from auditkit.baseline.reviews import find_review
from auditkit.errors import InputError
from auditkit.findings.outcome import Outcome
from auditkit.model.detector import Detector
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import Findings
from auditkit.records.fit import Coefficient, Fit
from auditkit.records.ledger import Choice
from auditkit.render.outputs import on_a_sheet, other_inputs, write_book, write_html, write_json
from auditkit.store.outputs import write_outputs


class Fitted:
    """What a model and a result both tell of the fit."""

    _detector: Detector

    @property
    def fits(self) -> tuple[Fit, ...]:
        """For each currency: the method, the quality of the fit and the cutoff."""
        return self._detector.fits

    @property
    def coefficients(self) -> pd.DataFrame:
        """The regression table, by term."""
        names = [field.name for field in fields(Coefficient)]
        tables = [pd.DataFrame(map(asdict, fit.coefficients), columns=names) for fit in self.fits]
        return self._by_currency([table.set_index("term") for table in tables])

    @property
    def sensitivity(self) -> pd.DataFrame:
        """The share of planted errors that were flagged, by size: 0.2 is an error of 20%."""
        tables = [
            pd.DataFrame(
                {"overstated": planted.overstated, "understated": planted.understated},
                index=pd.Index(planted.sizes, name="size"),
            )
            for planted in (fit.sensitivity for fit in self.fits)
        ]
        return self._by_currency(tables)

    def _by_currency(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        currencies = [fit.currency for fit in self.fits]
        return pd.concat(tables, keys=currencies, names=["currency"]) if tables[1:] else tables[0]


class Result(Fitted):
    """Made by `auditkit.audit` or `Model.score`. Each part is worked out when first used."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._detector = outcome.basis.examiner.detector

    @property
    def rows(self) -> pd.DataFrame:
        """Every row's result, with the input's index and order. A Dask frame gives a Dask frame."""
        return self._outcome.rows

    @property
    def flagged(self) -> pd.DataFrame:
        """The rows that have a priority, worst first, with the input's columns."""
        return self._outcome.flagged

    @property
    def parties(self) -> pd.DataFrame:
        """A row for each party, strongest evidence first."""
        parties, party = self._outcome.groups.parties, self.columns.party
        if party is None:
            return parties
        return parties.set_axis(self._outcome.chunks.as_given(party, parties.index))

    @property
    def checks(self) -> dict[str, CheckResult]:
        """The classic tests and the patterns, by name. Their `records` count the rows from 0."""
        return {check.name: check for check in self._outcome.checks}

    @property
    def columns(self) -> Columns:
        return self._outcome.basis.examiner.columns

    @property
    def choices(self) -> tuple[Choice, ...]:
        """What was chosen for you, each with the option that overrides it."""
        return self._outcome.basis.choices

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.findings.warnings

    @property
    def findings(self) -> Findings:
        """All that the outputs show, such as the tie-out in `accounts`."""
        return self._outcome.findings

    def to_excel(self, path: str | PathLike[str]) -> Path:
        """Write the workbook. A reviewer's notes in one that it replaces carry over."""
        outcome, path = self._outcome, _ending_in(path, ".xlsx", ".xlsm")
        review = find_review(outcome.chunks, outcome.settings, [path])
        findings = self.findings if review == outcome.review else outcome.findings_with(review)
        return self._write(path, partial(write_book, findings, on_a_sheet(outcome)))

    def to_html(self, path: str | PathLike[str]) -> Path:
        return self._write(Path(path).expanduser(), partial(write_html, self.findings))

    def to_json(self, path: str | PathLike[str]) -> Path:
        return self._write(Path(path).expanduser(), partial(write_json, self.findings))

    def _write(self, path: Path, writer: Callable[[Path], Any]) -> Path:
        inputs = other_inputs(self._outcome.settings)
        write_outputs({path: writer}, self._outcome.part.population, inputs)
        return path

    def __repr__(self) -> str:
        return "\n".join((*self.warnings, *self.findings.headline))

    def _repr_html_(self) -> str:
        from auditkit.render.report import render_brief

        return render_brief(self.findings)


def _ending_in(given: str | PathLike[str], *suffixes: str) -> Path:
    path = Path(given).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Excel would not open {path.name}. End the name with {suffixes[0]}.")
    return path
