"""Live formulas for the expected amounts, so that a reviewer can reperform them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.dates import date_part
from auditkit.keys import code_key
from auditkit.ooxml.sheet import Sheet
from auditkit.phrases import count
from auditkit.records.fit import Formula
from auditkit.render.workbook import looks
from auditkit.render.workbook.paper import Paper
from auditkit.render.workbook.table import Column, table_sheet, words
from auditkit.render.workbook.terms import Listing, Piece, code_piece, number_piece

LONGEST_FORMULA = 8_192
TOLERANCE = 1e-9


class Coefficients:
    """Makes the Findings sheet's formulas, and then the sheet that they refer to."""

    def __init__(self, paper: Paper) -> None:
        self._paper = paper
        self._listing = Listing(paper.name("Coefficients"))
        self._live = self._fixed = 0

    def formulas(
        self, rows: pd.DataFrame, cells: pd.DataFrame, letters: Mapping[str, str]
    ) -> pd.Series:
        """For each line of the Findings sheet, a formula that gives its expectation, or missing.

        `letters` has the column in which each of the ledger's is shown. A formula refers to its
        own line alone, so the sheet can be sorted.
        """
        formulas = pd.Series(None, rows.index, dtype="str")
        lines = pd.Series(np.arange(len(rows)) + 2, rows.index).astype("str")
        for fit in self._paper.findings.fits:
            own = rows[(rows["role"] == "tested") & (rows["currency"] == fit.currency)]
            if fit.formula:
                self._listing.currency = fit.currency
                pieces = self._pieces(fit.formula, cells.loc[own.index], letters, lines[own.index])
                formulas[own.index] = _combined(fit.formula, list(pieces), own)
        self._live = int(formulas.notna().sum())
        self._fixed = len(rows) - self._live
        return formulas

    def statement(self) -> str:
        if not self._listing.lines:
            return (
                "This model is too intricate for a formula. With --model ols or --model robust, "
                "expected amounts are live formulas over a sheet of coefficients."
            )
        text = (
            f"In {count(self._live, 'finding')}, Expected is a live formula over the "
            f"{self._listing.sheet} sheet and the finding's own cells. "
            "An unlisted code adds nothing."
        )
        if self._fixed:
            text += (
                f" In {self._fixed:,} it is a plain value. A row that the model learnt from is "
                "scored by a fit that left it out, which has other coefficients."
            )
        return text

    def sheet(self) -> Sheet | None:
        """It has no filter, since sorting it would break the formulas."""
        if not self._listing.lines:
            return None
        currencies, names, terms, values = zip(*self._listing.lines, strict=True)
        style = replace(looks.FIGURE, number="0.00000000")
        columns = [
            words("Column", names, 30),
            words("Term or code", terms, 40),
            Column("Coefficient", pd.Series(values, dtype=float), style),
            *([words("Currency", currencies)] if any(currencies) else []),
        ]
        name = self._listing.sheet
        return table_sheet(self._paper.book, name, columns, filtered=False, landscape=False)

    def _pieces(
        self, formula: Formula, cells: pd.DataFrame, letters: Mapping[str, str], lines: pd.Series
    ) -> Iterator[Piece]:
        listing, epoch = self._listing, self._paper.book.epoch
        intercept = listing.add("Every row", "Intercept", formula.intercept)
        yield Piece(pd.Series(intercept, cells.index), pd.Series(formula.intercept, cells.index))
        for number in formula.numbers:
            references = letters[number.column] + lines
            yield number_piece(listing, number, cells[number.column], references, epoch)
        for code in formula.codes:
            values = cells[code.column]
            if code.part != "code":
                values = date_part(values, code.part, formula.country)
            yield code_piece(listing, code, code_key(values), letters[code.column] + lines)


def _combined(formula: Formula, pieces: list[Piece], rows: pd.DataFrame) -> pd.Series:
    """A formula is kept only where it gives the figure that was reported."""
    text = (
        pieces[0].text.str.cat([piece.text for piece in pieces[1:]], sep="+")
        if pieces[1:]
        else pieces[0].text
    )
    value = np.sum([piece.value.to_numpy(float) for piece in pieces], axis=0)
    if formula.scale == "log":
        text, value = "EXP(" + text + ")", np.exp(value)
    sign = rows["sign"]
    text = text.where(sign == 1, sign.astype(int).astype("str") + "*(" + text + ")")
    agrees = np.isclose(sign * value, rows["expected"], rtol=TOLERANCE, atol=TOLERANCE)
    return text.where(agrees & (text.str.len() < LONGEST_FORMULA))
