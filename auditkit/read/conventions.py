"""The two things that text does not always say: the decimal mark, and day or month first.

A question is settled by the flag, then by the column's own values, then by the other columns of
its file, then by the other files. If it is still open and some cell hangs on it, it is asked.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.read.layout.table import Table
from auditkit.read.options import ReadOptions
from auditkit.read.values.cells import Cells
from auditkit.read.values.text import matches
from auditkit.records.ledger import Choice, Kind

FIRST, SECOND, EITHER = 0, 1, 2  # EITHER: a column mixes both, and each cell shows which it uses
AGREEMENT = 0.9  # the share of telling cells that makes the rest misprints
MANY = 20
BY_ITS_VALUES = "some of its values can only be read that way"


@dataclass(frozen=True)
class Question:
    """A choice between two ways to read text, and how to ask the user for it."""

    what: str
    answers: tuple[str, str]
    flag: str
    ask: str


QUESTIONS: dict[Kind, Question] = {
    "number": Question(
        "Decimal mark",
        ("point", "comma"),
        "--decimal",
        "the mark in it could be for decimals or for thousands. "
        "Pass --decimal . if the file writes 1,234.50, or --decimal , if it writes 1.234,50.",
    ),
    "date": Question(
        "Date order",
        ("day first", "month first"),
        "--day-first or --month-first",
        "its day and month cannot be told apart. Pass --day-first or --month-first.",
    ),
}


class OpenQuestion(InputError):
    """Some cell can be read in two ways."""

    def __init__(self, message: str, warning: str = "") -> None:
        super().__init__(message)
        self.warning = warning  # without the cell's value, as warnings reach forwarded reports


def readings(cells: Cells, kind: Kind) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values under the first answer and under the second."""
    if kind == "number":
        return cells.values.amounts.with_point, cells.values.amounts.with_comma
    return cells.values.dates.day_first, cells.values.dates.month_first


def two_ways(cells: Cells, kind: Kind) -> np.ndarray:
    """The distinct values that hang on the answer."""
    first, second = readings(cells, kind)
    return pd.notna(first) & pd.notna(second) & (first != second)


def _votes(cells: Cells, kind: Kind) -> Counter[int]:
    first, second = (pd.notna(one) for one in readings(cells, kind))
    only_first, only_second = cells.counts @ (first & ~second), cells.counts @ (second & ~first)
    return Counter({FIRST: int(only_first), SECOND: int(only_second)})


def _verdict(votes: Counter[int]) -> int | None:
    if not votes.total():
        return None
    answer, count = votes.most_common(1)[0]
    return answer if count >= AGREEMENT * votes.total() else EITHER


class Conventions:
    """The decimal mark and the date order of each column of a ledger."""

    def __init__(
        self, tables: Callable[[], Iterator[Table]], kinds: dict[str, Kind], options: ReadOptions
    ) -> None:
        self.tables, self.kinds = tables, kinds
        given = options.settings
        self.told: dict[Kind, int | None] = {
            "number": None if given.decimal is None else int(given.decimal == ","),
            "date": None if given.day_first is None else int(not given.day_first),
        }
        self.settled: dict[tuple[object, str], int] = {}
        self.choices: dict[tuple[str, str], Choice] = {}
        self.warnings: dict[Kind, str] = {}

    def answer(self, table: Table, name: str, cells: Cells, rows: np.ndarray) -> int:
        """How to read these cells of a column. Raises `OpenQuestion`."""
        kind, key = self.kinds[name], (table.sheet.place, name)
        if (told := self.told[kind]) is not None:
            if _verdict(_votes(cells, kind)) == 1 - told:
                self._contradicted(kind, f"{name!r} of {table.sheet.title}", told)
            return told
        hanging = two_ways(cells, kind)[cells.codes]
        if key not in self.settled:
            answer, why = _verdict(_votes(cells, kind)), BY_ITS_VALUES
            if answer is None and hanging.any():
                answer, why = self._elsewhere(table, name, cells)
            if answer is not None:
                self.settled[key] = answer
                self._note(kind, answer, why, needed=bool(hanging.any()))
        answer = self.settled.get(key, EITHER)
        if answer == EITHER and hanging.any():
            row = int(hanging.argmax())
            column, ask = f"Column {name!r} of {table.sheet.title}", QUESTIONS[kind].ask
            raise OpenQuestion(
                f"{column} holds {cells.label(row)!r} in row {rows[row]}, and {ask}",
                f"{column} holds a {kind} in row {rows[row]}, and {ask}",
            )
        return answer

    @property
    def decimal(self) -> str | None:
        """The decimal mark that was given, or that all the columns of numbers agree on."""
        shown = {one for (_, name), one in self.settled.items() if self.kinds[name] == "number"}
        answers = shown if self.told["number"] is None else {self.told["number"]}
        return "." if answers == {FIRST} else "," if answers == {SECOND} else None

    def _contradicted(self, kind: Kind, column: str, told: int) -> None:
        question = QUESTIONS[kind]
        self.warnings.setdefault(
            kind,
            f"{question.what} was given as {question.answers[told]}, but column {column} has "
            f"values that cannot be read that way. Check {question.flag}, or leave it out.",
        )

    def _note(self, kind: Kind, answer: int, why: str, needed: bool) -> None:
        question = QUESTIONS[kind]
        if answer != EITHER and (needed or kind == "date" or answer == SECOND):
            choice = Choice(question.what, question.answers[answer], why, question.flag)
            self.choices.setdefault((choice.what, choice.value), choice)

    def _elsewhere(self, table: Table, name: str, cells: Cells) -> tuple[int | None, str]:
        kind = self.kinds[name]
        own = self._survey(table, name)
        if own.get(name) is not None:
            return own[name], BY_ITS_VALUES
        found = set(own.values()) - {None}
        if len(found) == 1:
            return found.pop(), "as in the other columns"
        if found:
            return None, ""
        custom = _by_custom(table, cells, kind)
        if custom[0] is not None and kind == "number":
            return custom
        others = (one for one in self.tables() if one.sheet.place != table.sheet.place)
        found = {answer for one in others for answer in self._survey(one, name).values()} - {None}
        return (found.pop(), "as in the other sheets or files") if len(found) == 1 else custom

    def _survey(self, table: Table, name: str) -> dict[str, int | None]:
        """What each column of this kind shows, reading on until the named one shows something."""
        kind = self.kinds[name]
        votes = {one: Counter[int]() for one in table.first.columns if self.kinds.get(one) == kind}
        for body in table.bodies():
            for one in votes:
                votes[one] += _votes(body.columns[one], kind)
            if votes.get(name):
                break
        return {one: _verdict(counts) for one, counts in votes.items()}


def _by_custom(table: Table, cells: Cells, kind: Kind) -> tuple[int | None, str]:
    """An answer from habits that have no exception in practice."""
    hanging = cells.values.text.filter(two_ways(cells, kind) & (cells.counts > 0))
    if kind == "date":
        if matches(hanging, r"^\d+\. ?\d+\.").all():
            return FIRST, "dates with points put the day first"
    elif matches(hanging, r"[£$]").all():
        return FIRST, "as is usual with this currency sign"
    elif table.sheet.separator == "," and not matches(hanging, "€").any():
        return FIRST, "as is usual where commas separate the fields"
    elif len(hanging) >= MANY and (matches(cells.values.text, r"^-?\d{1,3}$") @ cells.counts):
        # Were these decimals, some would be shorter, or else the small ones would have them too.
        for answer, thousands in ((FIRST, ","), (SECOND, r"\.")):
            if matches(hanging, thousands).all():
                return answer, "the only mark in the amounts sets off thousands"
    return None, ""
