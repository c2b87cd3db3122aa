"""Whether each column holds numbers, dates, codes or free text, and its cells converted to that."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from auditkit.dates import EPOCH_1900
from auditkit.lexicon import heading_type, senses
from auditkit.read.conventions import EITHER, FIRST, Conventions, OpenQuestion, readings, two_ways
from auditkit.read.layout.table import Body, Table
from auditkit.read.net import names_side
from auditkit.read.options import ReadOptions
from auditkit.read.samples import CellSample
from auditkit.read.values.amounts import LIKE_AMOUNT, NIL
from auditkit.read.values.cells import Cells, Shape, from_objects, joined, no_cells
from auditkit.read.values.dates import dates_from_numbers
from auditkit.read.values.text import matches
from auditkit.records.ledger import Kind

MEASURES = ("money", "balance", "rate", "quantity")
FIGURE = r"^\D{0,8}\d[\d.,' ]*\D{0,8}$"
MANY_DATES = 5  # to overrule a heading that promises amounts
LONG_NUMBER = 1e11  # whole numbers this long, all of one length, are card or account numbers


class ColumnSample:
    """A sample of one column's filled cells, from which its kind is told.

    `typed`: the column comes from a DataFrame, where a number is meant as one.
    """

    def __init__(self, name: str, cells: Cells, typed: bool) -> None:
        self.name, self.says, self.cells, self.typed = name, heading_type(name), cells, typed
        self.values, self.shape = self.cells.values, self.cells.values.shape
        self.filled = self.count((self.shape > Shape.FILLER) & (self.shape != Shape.ERROR))
        self.stored = self.count(~np.isnan(self.values.number))
        amounts = self.values.amounts
        self.numbers = np.where(
            np.isnan(amounts.with_point), amounts.with_comma, amounts.with_point
        )
        self.numbers[amounts.doubtful] = np.nan
        self.numeric = self.count(
            ~np.isnan(self.numbers) | (self.shape == Shape.NUMBER) & ~amounts.dressed
        )

    def count(self, values: np.ndarray) -> int:
        """How many cells hold these of the distinct values."""
        return int(self.cells.counts @ values)

    def having(self, pattern: str, among: np.ndarray) -> np.ndarray:
        """Those `among` the distinct values whose text has the pattern."""
        return among & matches(self.values.text, pattern) if among.any() else among

    def kind(self) -> Kind:
        if not self.filled:
            return "date" if self.says == "date" else "number" if self.says in MEASURES else "code"
        if self.is_date():
            return "date"
        if (names_side(self.name) and self.distinct <= 2) or self.is_unread_date():
            return "code"
        if self.is_number() or self.is_unreadable_amount():
            return "number"
        words = 1 + self.count(pc.count_substring(self.values.text, " ").to_numpy()) / self.filled
        narrative = "description" in senses(self.name)
        return (
            "text"
            if 2 * self.distinct > self.filled and words >= (2 if narrative else 6)
            else "code"
        )

    @cached_property
    def distinct(self) -> int:
        return len(self.values.labels.filter(self.cells.counts > 0).unique())

    @cached_property
    def whole(self) -> np.ndarray:
        """The whole numbers that are written with no cents, sign or separator."""
        whole = (self.numbers == np.floor(self.numbers)) & ~self.values.amounts.dressed
        exponent = self.having(r"^\d+e\d+$", self.shape == Shape.NUMBER)  # a code, as 12E3 is
        return whole & ~self.having(r"\.\d\d", whole) | exponent

    def is_date(self) -> bool:
        if self.says == "identifier":  # a sort code looks like a date
            return 2 * self.count(~np.isnat(self.values.date)) > self.filled
        if self.says == "date" or Shape.DATE in self.shape:
            dated = pd.notna(self.values.dates.day_first) | pd.notna(self.values.dates.month_first)
            if 2 * self.count(dated & (self.shape == Shape.DATE)) > self.filled:
                return True
        numbers = np.where(self.typed and self.stored, np.nan, self.numbers)
        if self.says == "date":
            days = self.count(pd.notna(dates_from_numbers(numbers, EPOCH_1900)))
            return 5 * (self.count(dated) + days * (2 * days > self.numeric)) >= self.filled
        # 20240131 is known by its form, as few other runs of digits all fit it.
        long = (numbers > 1e7) & (numbers < 1e8) & ~self.values.amounts.dressed
        packed = self.cells.counts[long] @ pd.notna(dates_from_numbers(numbers[long], EPOCH_1900))
        least = 0.98 * (self.filled - self.count(numbers == 0))
        return self.says != "entity" and packed >= max(least, MANY_DATES if self.says else 1)

    def is_unread_date(self) -> bool:
        """Whether a column that is no date still has a date's heading, and a date's digits."""
        if (
            self.says != "date"
            or "date_last" not in senses(self.name)
            or (self.typed and self.stored)
        ):
            return False
        with_digits = self.having(r"\d", self.shape == Shape.WORDS)
        return 2 * self.count(np.where(self.whole, self.numbers >= 1e4, with_digits)) > self.filled

    def is_number(self) -> bool:
        if self.says in MEASURES:
            return 4 * self.numeric >= self.filled
        if 2 * self.numeric <= self.filled:
            return False
        meant = self.typed and self.stored > 0
        if self.count(self.whole) < 0.98 * self.numeric:
            meant = meant and "ledger_account" not in senses(self.name)  # as 6100.1 is a code
            return self.says != "identifier" or meant or bool((self.numbers < 0).any())
        if self.says in ("identifier", "entity"):
            return False
        if self.typed:
            return meant
        lengths = np.unique(np.floor(np.log10(self.numbers[self.numbers > 0])))
        long = (
            len(lengths) == 1
            and 2 * self.count(self.whole & (self.numbers >= LONG_NUMBER)) > self.numeric
        )
        numbered = self.count(self.having(r"^\S*\d\S*$", self.shape == Shape.WORDS))
        padded = self.having(r"^0\d+$", self.whole).any()
        return not long and not padded and 50 * numbered <= self.filled + 50

    def is_unreadable_amount(self) -> bool:
        """Such a column stays one of numbers, so that each of its cells is reported."""
        odd = (self.shape == Shape.WORDS).any() or self.values.amounts.dressed.any()
        if not odd or self.says not in ("", *MEASURES):
            return False
        if self.says == "money" and "amount" in senses(self.name):
            return 2 * self.count(self.having(FIGURE, self.shape != Shape.DATE)) > self.filled
        return self.count(self.having(LIKE_AMOUNT, self.shape != Shape.DATE)) > 0.9 * self.filled


def to_text(cells: Cells) -> pd.api.extensions.ExtensionArray:
    missing = np.isin(cells.values.shape, (Shape.EMPTY, Shape.ERROR))[cells.codes]
    return pd.array(cells.values.labels.take(pa.array(cells.codes, mask=missing)), dtype="str")


def _dates(cells: Cells, dates: np.ndarray, epoch: np.datetime64) -> np.ndarray:
    """The distinct `dates`, with those that are written as numbers."""
    counted = (cells.values.shape == Shape.NUMBER) & np.isnat(dates)
    if counted.any():
        dates[counted] = dates_from_numbers(cells.values.amounts.with_point[counted], epoch)
    return dates


def _amounts(cells: Cells, numbers: np.ndarray, says: str) -> np.ndarray:
    """The distinct `numbers`, in the light of the column's other cells and its heading."""
    text, amounts = cells.values.text, cells.values.amounts
    if not amounts.dressed.any():
        return numbers
    doubtful = amounts.doubtful
    if says in ("money", "balance"):  # a letter is a side, but K may stand for thousands
        doubtful = doubtful & matches(text, "K$")
    elif says == "quantity":
        hours = matches(text, r"^[\d.,]+ ?H$")
        numbers[hours], doubtful = np.abs(numbers[hours]), doubtful & ~hours
    numbers[matches(text, NIL)] = 0
    numbers[doubtful | _in_other_units(amounts.unit, cells.counts)] = np.nan
    return numbers


def _in_other_units(unit: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Hours among days cannot be added to them, nor a percentage to amounts."""
    usual = pd.Series(counts).groupby(unit).sum().drop("", errors="ignore")
    if usual.empty:
        return np.zeros(len(unit), dtype=bool)
    stray_percent = usual.idxmax() == "%" and 2 * usual.max() < counts[1:].sum()
    return (unit != "") & ((unit != usual.idxmax()) | stray_percent)


class TypeInference:
    """Gives each column its kind, and converts it the same way in every sheet, file and chunk.

    The kinds are told from `cells`, and the conventions from the start of the `first` tables. All
    the `tables` are looked through only in doubt.
    """

    def __init__(
        self,
        cells: CellSample,
        first: list[Table],
        tables: Callable[[], Iterator[Table]],
        options: ReadOptions,
    ) -> None:
        self.options, self._typed = options, first[0].sheet.path is None
        self._guessed, self.warnings = self._guess(cells)
        self.kinds = dict(self._guessed)
        self._lettered = self._with_debits(cells)
        self.conventions = Conventions(tables, self.kinds, options)
        for table in first:
            self._settle(table)

    def agrees_with(self, cells: CellSample) -> bool:
        """Whether a fuller sample would have the columns read in the same way."""
        return self._guess(cells)[0] == self._guessed and self._with_debits(cells) == self._lettered

    def _with_debits(self, cells: CellSample) -> set[str]:
        numbers = (name for name, kind in self._guessed.items() if kind == "number")
        return {name for name in numbers if cells.columns[name].values.amounts.debits}

    def _guess(self, cells: CellSample) -> tuple[dict[str, Kind], list[str]]:
        """The kinds that those cells show, unless they were told, and any warnings."""
        names = list(cells.columns)
        told, warnings = self.options.kinds(names), []
        for name in (name for name in names if name not in told):
            sample = ColumnSample(name, cells.columns[name], self._typed)
            told[name] = sample.kind()
            if told[name] == "code" and sample.is_unread_date():
                warnings.append(
                    f"Column {name!r} is headed as a date, but its values cannot be read as "
                    "dates, so they are kept as codes. Write them in a form such as 2024-01-31."
                )
        if pair := self.options.pair(names):  # its second holds credits, or each row's side
            shapes = cells.columns[pair[1]].shapes
            numbers, filled = (shapes >= Shape.ERROR).sum(), (shapes > Shape.FILLER).sum()
            told[pair[1]] = "code" if 2 * numbers < filled else "number"
        return {name: told[name] for name in names}, warnings

    def _settle(self, table: Table) -> None:
        """Ask now about the columns that matter, and leave as text those that do not."""
        for name in table.positions:
            kind = self.kinds[name]
            if kind not in ("number", "date"):
                continue
            try:
                self._answer(table, table.first, name)
            except OpenQuestion as question:
                if self.options.preview:
                    self.warnings.append(str(question))
                    self.conventions.settled[table.sheet.place, name] = FIRST
                elif self.options.needs(name, kind, self.kinds):
                    raise
                else:
                    self.kinds[name] = "text"
                    self.warnings.append(f"{question.warning} Until then it is left as text.")

    def _answer(self, table: Table, body: Body, name: str) -> int:
        cells, rows = body.columns[name], body.grid.rows
        if not table.is_clean and not body.likely.all():
            kind = self.kinds[name]
            telling = body.likely | two_ways(cells, kind)[cells.codes] & (body.label_column >= 0)
            cells, rows = cells.take(telling), rows[telling]
        return self.conventions.answer(table, name, cells, rows)

    def convert(self, table: Table, body: Body, name: str) -> tuple[ArrayLike, np.ndarray]:
        """A typed column, and which of its cells could not be read."""
        kind, cells = self.kinds[name], body.columns.get(name) or no_cells(len(body.grid))
        if kind in ("code", "text"):
            return to_text(cells), cells.shapes == Shape.ERROR
        answer = self._answer(table, body, name) if name in body.columns else EITHER
        if name in self._lettered and not cells.values.amounts.debits:
            # Beside a debit, as elsewhere in their column, letters are credits and not hours.
            cells = joined([cells, from_objects(["0 D"])]).take(slice(len(cells)))
        both = readings(cells, kind)
        values = (
            np.where(pd.isna(both[0]), both[1], both[0])
            if answer == EITHER
            else both[answer].copy()
        )
        if kind == "date":
            values = _dates(cells, values, table.sheet.epoch)
        else:
            values = _amounts(cells, values, heading_type(name))
        unreadable = pd.isna(values) & (cells.values.shape > Shape.DASH)
        if kind == "date" and unreadable.any():  # some systems write no date as zeros
            unreadable &= ~matches(cells.values.text, r"^0[-0./: ]*$") & (cells.values.number != 0)
        return values[cells.codes], unreadable[cells.codes]
