"""Live formulas for the expected amounts, so that a reviewer can reperform them."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.dates import EPOCH_1900, date_part
from auditkit.keys import code_key
from auditkit.ooxml.cells import FIRST_DAY
from auditkit.ooxml.sheet import Worksheet, location
from auditkit.phrases import count
from auditkit.records.fit import CodeTerm, Formula, NumberTerm
from auditkit.render.workbook import styles
from auditkit.render.workbook.table import SheetColumn, table_sheet, words
from auditkit.render.workbook.workpaper import Workpaper

LONGEST_FORMULA = 8_192
TOLERANCE = 1e-9
# Excel's lookup takes * ? ~ as wildcards, collapses spaces, equates some accented letters and
# fails past 255 characters. It is exact for printable ASCII words with single spaces.
PLAIN_CODE = re.compile(r"(?=.{1,255}\Z)[!-)+->@-}]+(?: [!-)+->@-}]+)*")
CYCLES = {
    "month": (
        "MONTH({})",
        "january february march april may june july august september october november december",
    ),
    "weekday": ("WEEKDAY({},2)", "monday tuesday wednesday thursday friday saturday sunday"),
}
EMPTY = "(none)"


class FormulaTerm(NamedTuple):
    """One term of a linear model, for each row: as formula text, and as Excel's result."""

    text: pd.Series
    value: pd.Series


class CoefficientTable:
    """The lines of the Coefficients sheet: currency, column, term, coefficient."""

    def __init__(self, sheet: str) -> None:
        self.sheet, self.currency = sheet, ""
        self.lines: list[tuple[str, str, str, float]] = []

    def add(self, column: str, term: str, coefficient: float) -> str:
        """Add a line, and return its coefficient's cell."""
        self.lines.append((self.currency, column, term, coefficient))
        return location(self.sheet, f"$C${len(self.lines) + 1}")

    def block(self, column: str, effects: dict[str, float], first: str) -> str:
        """Add lines, and return their range from column `first` to the coefficients."""
        top = len(self.lines) + 2
        self.lines += [(self.currency, column, *effect) for effect in effects.items()]
        return location(self.sheet, f"${first}${top}:$C${len(self.lines) + 1}")


class LiveFormulas:
    """Makes the formulas of the leads' rows, and then the sheet that they refer to."""

    def __init__(self, paper: Workpaper) -> None:
        self._paper = paper
        self._table = CoefficientTable(paper.name("Coefficients"))
        self._live = self._fixed = 0

    def formulas(
        self, rows: pd.DataFrame, cells: pd.DataFrame, letters: Mapping[str, str]
    ) -> pd.Series:
        """For each line of a sheet, a formula that gives its expectation, or missing.

        `rows` are numbered from 0. `letters` has the column in which each of the ledger's is shown.
        A formula refers to its own line alone, so the sheet can be sorted.
        """
        formulas = pd.Series(None, rows.index, dtype="str")
        for fit in self._paper.findings.fits:
            if fit.formula:
                own = rows[(rows["role"] == "tested") & (rows["currency"] == fit.currency)]
                own, self._table.currency = own[own["expected"].notna()], fit.currency
                lines = pd.Series(own.index + 2, own.index).astype("str")
                terms = self._terms(fit.formula, cells.loc[own.index], letters, lines)
                formulas[own.index] = _combined(fit.formula, list(terms), own)
        self._live = int(formulas.notna().sum())
        self._fixed = int(rows["expected"].count()) - self._live
        return formulas

    def statement(self) -> str:
        if not self._table.lines:
            return (
                "This model is too intricate for a formula. With the models ols and robust, "
                "expected amounts are live formulas over a sheet of coefficients."
            )
        text = (
            f"In {count(self._live, 'row')} of leads, Expected is a live formula over the "
            f"{self._table.sheet} sheet and the row's own cells. "
            "An unlisted code adds nothing."
        )
        if self._fixed:
            text += (
                f" In {self._fixed:,} it is a plain value. A row that the model learnt from is "
                "scored by a fit that left it out, which has other coefficients."
            )
        return text

    def sheet(self) -> Worksheet | None:
        """It has no filter, since sorting it would break the formulas."""
        if not self._table.lines:
            return None
        currencies, names, terms, values = zip(*self._table.lines, strict=True)
        style = styles.FIGURE._replace(number="0.00000000")
        columns = [
            words("Column", names, 30),
            words("Term or code", terms, 40),
            SheetColumn("Coefficient", pd.Series(values, dtype=float), style),
            *([words("Currency", currencies)] if any(currencies) else []),
        ]
        name = self._table.sheet
        return table_sheet(self._paper.book, name, columns, filtered=False, landscape=False)

    def _terms(
        self, formula: Formula, cells: pd.DataFrame, letters: Mapping[str, str], lines: pd.Series
    ) -> Iterator[FormulaTerm]:
        coefficients, epoch = self._table, self._paper.book.epoch
        intercept = coefficients.add("Every row", "Intercept", formula.intercept)
        yield FormulaTerm(*(pd.Series(one, cells.index) for one in (intercept, formula.intercept)))
        for number in formula.numbers:
            references = letters[number.column] + lines
            yield _number_term(coefficients, number, cells[number.column], references, epoch)
        for code in formula.codes:
            values = cells[code.column]
            if code.part != "code":
                values = date_part(values, code.part, formula.country)
            yield _code_term(coefficients, code, code_key(values), letters[code.column] + lines)


def _combined(formula: Formula, terms: list[FormulaTerm], rows: pd.DataFrame) -> pd.Series:
    """A formula is kept only where it gives the figure that was reported."""
    text = reduce(lambda before, term: before + "+" + term, (term.text for term in terms))
    value = np.sum([term.value.to_numpy(float) for term in terms], axis=0)
    if formula.scale == "log":
        text, value = "EXP(" + text + ")", np.exp(value)
    sign = rows["sign"]
    text = text.where(sign == 1, sign.astype(int).astype("str") + "*(" + text + ")")
    agrees = np.isclose(sign * value, rows["expected"], rtol=TOLERANCE, atol=TOLERANCE)
    return text.where(agrees & (text.str.len() < LONGEST_FORMULA))


def _number_term(
    coefficients: CoefficientTable,
    term: NumberTerm,
    values: pd.Series,
    cells: pd.Series,
    epoch: np.datetime64,
) -> FormulaTerm:
    """`cells` are the references of `values`. Only branches that some row takes are written."""
    operand, unit, empty = cells, "Per unit", values.isna()
    if values.dtype.kind == "M":
        day, unit = np.timedelta64(1, "D"), "Per day since 1899-12-30"
        values = (values.where(values >= max(epoch, FIRST_DAY)) - EPOCH_1900) / day
        if epoch != EPOCH_1900:
            operand = "(" + cells + f"+{(epoch - EPOCH_1900) // day})"
    if term.within:
        labels = ("Lowest value that counts", "Highest value that counts")
        first, last = map(coefficients.add, [term.column] * 2, labels, term.within)
        operand, values = f"MEDIAN({first}," + operand + f",{last})", values.clip(*term.within)
    zero = values == 0
    if term.scale == "log":
        operand, unit = "LN(ABS(" + operand + "))", "Per unit of its logarithm"
        values = np.log(values.abs().mask(zero))
    text = coefficients.add(term.column, unit, term.coefficient) + "*" + operand
    value = term.coefficient * values
    cases = [("If it is empty", '=""', empty, term.if_empty)]
    cases += [("If it is zero", "=0", zero, term.if_zero)] if term.scale == "log" else []
    for label, test, rows, effect in reversed(cases):
        if rows.any():
            instead = coefficients.add(term.column, label, effect)
            text = "IF(" + cells + f"{test},{instead}," + text + ")"
            value = value.mask(rows, effect)
    return FormulaTerm(text, value)


def _code_term(
    coefficients: CoefficientTable, term: CodeTerm, keys: pd.Series, cells: pd.Series
) -> FormulaTerm:
    """Codes are looked up where that is exact. Any other points straight at its coefficient."""
    column = term.column if term.part == "code" else f"{term.column} ({term.part})"
    text = pd.Series("0", keys.index)
    if term.part in CYCLES:
        position, names = CYCLES[term.part]
        plain = {name: term.effects.get(name, 0.0) for name in names.split()}
        before, _, after = position.partition("{}")
        lookup = f"INDEX({coefficients.block(column, plain, 'C')},{before}" + cells + f"{after})"
        text = text.mask(keys != "", lookup)
    else:
        findable = term.effects if term.part == "code" else {}
        plain = {key: findable[key] for key in sorted(findable) if PLAIN_CODE.fullmatch(key)}
        if plain:
            table = coefficients.block(column, plain, "B")
            lookup = "IFERROR(VLOOKUP(TRIM(" + cells + f"),{table},2,FALSE),0)"
            text = text.mask(keys.map(PLAIN_CODE.fullmatch).notna(), lookup)
    direct = {
        key: coefficients.add(column, key or EMPTY, effect)
        for key, effect in term.effects.items()
        if key not in plain
    }
    return FormulaTerm(
        keys.map(direct).astype("str").fillna(text), keys.map(term.effects).fillna(0.0)
    )
