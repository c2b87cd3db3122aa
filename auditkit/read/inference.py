"""Whether each column holds numbers, dates, codes or free text, and its cells converted to that."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.dates import EPOCH_1900
from auditkit.lexicon import heading_type, senses
from auditkit.read.conventions import (
    EITHER,
    FIRST,
    Conventions,
    OpenQuestion,
    readings,
    two_ways,
)
from auditkit.read.layout.table import Body, Table
from auditkit.read.net import names_side
from auditkit.read.options import ReadOptions
from auditkit.read.values.amounts import LIKE_AMOUNT, NIL
from auditkit.read.values.cells import NO_STORED_VALUE, Cells, Shape, no_cells
from auditkit.read.values.dates import dates_from_numbers
from auditkit.read.values.text import matches
from auditkit.records.ledger import Choice, Kind

ROWS_SAMPLED = 10_000
MEASURES = ("money", "balance", "rate", "quantity")
FIGURE = r"^\D{0,8}\d[\d.,' ]*\D{0,8}$"
MANY_DATES = 5  # to overrule a heading that promises amounts
LONG_NUMBER = 1e11  # whole numbers this long, all of one length, are card or account numbers
LONGEST_QUOTED = 40


def _tally(cells: Cells) -> Counter[str]:
    """Counts of the rows that show each trait, over an even sample of the filled ones."""
    filled = np.flatnonzero(cells.shapes)
    cells = cells.take(filled[:: len(filled) // ROWS_SAMPLED + 1]).compact()
    values, shape = cells.values, cells.values.shape
    amounts, dates = values.amounts, values.dates
    numbers = np.where(np.isnan(amounts.with_point), amounts.with_comma, amounts.with_point)
    whole = (numbers == np.floor(numbers)) & ~amounts.dressed & ~matches(values.text, r"\.\d\d")
    whole |= matches(values.text, r"^\d+e\d+$")
    dated = ~(np.isnat(dates.day_first) & np.isnat(dates.month_first))
    digits = np.floor(np.log10(numbers[numbers > 0]))
    figures = like_amounts = np.zeros(len(shape), dtype=bool)
    if (shape == Shape.WORDS).any() or amounts.dressed.any():
        figures = (shape != Shape.DATE) & matches(values.text, FIGURE)
        like_amounts = figures & matches(values.text, LIKE_AMOUNT) if figures.any() else figures
    words_with_digits = (shape == Shape.WORDS) & matches(values.text, r"\d")
    day_numbers = ~np.isnat(dates_from_numbers(numbers, EPOCH_1900))
    traits = {
        "filled": (shape > Shape.FILLER) & (shape != Shape.ERROR),
        "numbers": (shape == Shape.NUMBER) & ~(np.isnan(numbers) & amounts.dressed),
        "like amounts": like_amounts,
        "figures": figures,
        "stored": ~np.isnan(values.number),
        "whole": whole,
        "negative": numbers < 0,
        "long": whole & (np.ptp(digits) == 0 if len(digits) else False) & (numbers >= LONG_NUMBER),
        "padded": matches(values.text, r"^0\d+$"),
        "numbered": (shape == Shape.WORDS) & matches(values.text, r"^\S*\d\S*$"),
        "dates": dated & (shape == Shape.DATE),
        "stored dates": ~np.isnat(values.date),
        "months": dated & (shape != Shape.DATE),
        "day numbers": day_numbers,
        "packed dates": day_numbers & (numbers > 1e7) & (numbers < 1e8) & ~amounts.dressed,
        "like dates": np.where(whole, numbers >= 1e4, words_with_digits),
        "zeros": numbers == 0,
        "gaps": pc.count_substring(values.text, " ").to_numpy(),
    }
    counts = Counter({name: int(cells.counts @ trait) for name, trait in traits.items()})
    counts.update(distinct=int((cells.counts > 0).sum()), tables=1)
    return counts


def _choose_kind(name: str, seen: Counter[str], typed: bool) -> Kind:
    """`typed`: the column comes from a DataFrame, where a number is meant as one."""
    says, filled = heading_type(name), seen["filled"]
    if not filled:
        return "date" if says == "date" else "number" if says in MEASURES else "code"
    if _is_date(name, seen, typed):
        return "date"
    two_marks = names_side(name) and seen["distinct"] <= 2 * seen["tables"]
    if two_marks or _is_unread_date(name, seen, typed):
        return "code"
    if _is_number(says, seen, typed) or _is_unreadable_amount(name, seen):
        return "number"
    words = 1 + seen["gaps"] / filled
    narrative = "description" in senses(name)
    return "text" if 2 * seen["distinct"] > filled and words >= (2 if narrative else 6) else "code"


def _is_date(name: str, seen: Counter[str], typed: bool) -> bool:
    says, filled = heading_type(name), seen["filled"]
    if says == "identifier":  # a sort code looks like a date
        return 2 * seen["stored dates"] > filled
    if 2 * seen["dates"] > filled:
        return True
    if says != "date":  # 20240131 is known by its form, as few other runs of digits all fit it
        packed = seen["packed dates"]
        fits = packed >= max(0.98 * (filled - seen["zeros"]), 1 if says == "" else MANY_DATES)
        return fits and says != "entity" and not (typed and seen["stored"])
    numbers = 0 if typed and seen["stored"] else seen["day numbers"]
    mostly_days = 2 * numbers > seen["numbers"]
    return 5 * (seen["dates"] + seen["months"] + numbers * mostly_days) >= filled


def _is_unread_date(name: str, seen: Counter[str], typed: bool) -> bool:
    """Whether a column that is no date still has a date's heading, and digits enough for one."""
    headed = heading_type(name) == "date" and "date_last" in senses(name)
    return headed and not (typed and seen["stored"]) and 2 * seen["like dates"] > seen["filled"]


def _is_number(says: str, seen: Counter[str], typed: bool) -> bool:
    numbers, filled = seen["numbers"], seen["filled"]
    if says in MEASURES:
        return 4 * numbers >= filled
    if 2 * numbers <= filled:
        return False
    if seen["whole"] < 0.98 * numbers:
        return says != "identifier" or (typed and seen["stored"] > 0) or seen["negative"] > 0
    if says in ("identifier", "entity"):
        return False
    if typed:
        return seen["stored"] > 0
    coded = seen["padded"] or 2 * seen["long"] > numbers
    return not coded and 50 * seen["numbered"] <= filled + 50


def _is_unreadable_amount(name: str, seen: Counter[str]) -> bool:
    """Such a column stays one of numbers, so that each cell is reported and none is passed over."""
    says = heading_type(name)
    if says == "money" and "amount" in senses(name):
        return 2 * seen["figures"] > seen["filled"]
    return says in ("", *MEASURES) and seen["like amounts"] > 0.9 * seen["filled"]


@dataclass(frozen=True)
class Converted:
    """A typed column, and which of its cells could not be read."""

    values: np.ndarray | pd.api.extensions.ExtensionArray
    unreadable: np.ndarray  # of bool


def to_text(cells: Cells) -> Converted:
    shapes = cells.shapes
    error = shapes == Shape.ERROR
    text = cells.values.labels.take(pa.array(cells.codes, mask=error | (shapes == Shape.EMPTY)))
    return Converted(pd.array(text, dtype="str"), error)


def to_figures(cells: Cells, kind: Kind, answer: int, epoch: np.datetime64) -> Converted:
    """Numbers or dates, under an answer to the column's question of convention."""
    both = readings(cells, kind)
    values = (
        np.where(pd.isna(both[0]), both[1], both[0]) if answer == EITHER else both[answer].copy()
    )
    shape, amounts = cells.values.shape, cells.values.amounts
    if kind == "date":
        counted = (shape == Shape.NUMBER) & np.isnat(values)
        values[counted] = dates_from_numbers(amounts.with_point[counted], epoch)
    elif amounts.dressed.any():
        values[matches(cells.values.text, NIL)] = 0
        values[_in_other_units(amounts.unit, cells.counts)] = np.nan
    unreadable = pd.isna(values) & (shape > Shape.DASH)
    if kind == "date" and unreadable.any():  # some systems write no date as zeros
        unreadable &= ~matches(cells.values.text, r"^0[-0./: ]*$") & (cells.values.number != 0)
    return Converted(values[cells.codes], unreadable[cells.codes])


def _in_other_units(unit: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Hours among days cannot be added to them, nor a percentage to amounts."""
    usual = pd.Series(counts).groupby(unit).sum().drop("", errors="ignore")
    if usual.empty:
        return np.zeros(len(unit), dtype=bool)
    stray_percent = usual.idxmax() == "%" and 2 * usual.max() < counts[1:].sum()
    return (unit != "") & ((unit != usual.idxmax()) | stray_percent)


def why_unreadable(cell: str, text: str, kind: Kind) -> str:
    if text == NO_STORED_VALUE:
        return f"Cell {cell} is a formula with no stored value; open and save the file in Excel."
    if text.startswith("#"):
        return f"Cell {cell} holds the error {text[:LONGEST_QUOTED]}."
    quoted = text if len(text) <= LONGEST_QUOTED else f"{text[:LONGEST_QUOTED]}..."
    return f"Cell {cell} holds {quoted!r}, which cannot be read as a {kind}."


class TypeInference:
    """Gives each column its kind, and converts it the same way in every sheet, file and chunk.

    The kinds are settled from `sample`. All the `tables` are looked through only in doubt.
    """

    def __init__(
        self, sample: list[Table], tables: Callable[[], Iterator[Table]], options: ReadOptions
    ) -> None:
        self.options = options
        self.warnings: list[str] = []
        names = list(dict.fromkeys(name for table in sample for name in table.positions))
        told = options.kinds(names)
        likely = [table.likely_cells(table.first) for table in sample]
        typed = sample[0].sheet.path is None
        self.kinds: dict[str, Kind] = {}
        for name in names:
            columns = (one[name] for one in likely if name in one)
            self.kinds[name] = told.get(name) or self._infer(name, columns, typed)
        if pair := options.pair(names):  # its second column holds credits, or else each row's side
            cells = [one[pair[1]] for one in likely if pair[1] in one]
            filled = sum(int((one.shapes > Shape.FILLER).sum()) for one in cells)
            numbers = sum(int((one.shapes >= Shape.ERROR).sum()) for one in cells)
            self.kinds[pair[1]] = "code" if 2 * numbers < filled else "number"
        self.conventions = Conventions(tables, self.kinds, options)
        for table in sample:
            self._settle(table)

    def _infer(self, name: str, columns: Iterator[Cells], typed: bool) -> Kind:
        seen = sum(map(_tally, columns), Counter[str]())
        kind = _choose_kind(name, seen, typed)
        if kind == "code" and _is_unread_date(name, seen, typed):
            self.warnings.append(
                f"Column {name!r} is headed as a date, but its values cannot be read as dates, so "
                "they are kept as codes. Write them in a form such as 2024-01-31."
            )
        return kind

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

    def convert(self, table: Table, body: Body, name: str) -> Converted:
        kind, cells = self.kinds[name], body.columns.get(name)
        if kind in ("code", "text"):
            return to_text(cells or no_cells(len(body.grid)))
        if cells is None:
            return to_figures(no_cells(len(body.grid)), kind, EITHER, table.sheet.epoch)
        return to_figures(cells, kind, self._answer(table, body, name), table.sheet.epoch)

    @property
    def choices(self) -> list[Choice]:
        return list(self.conventions.choices.values())
