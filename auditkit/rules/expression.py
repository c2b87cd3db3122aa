"""A rule's condition as a tree, and its value on each row of a table.

A tree can name only the operations in `OPERATIONS`, so nothing in a rule is ever run as code.
Numbers are floats, dates are days since 1970, and a blank of either is NaN. Text is without case,
accents or spare spaces, and its blank is "".
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from auditkit.dates import serial_days
from auditkit.lexicon import plain

ValueType = Literal["number", "date", "text", "condition"]
EPOCH = np.datetime64("1970-01-01")
DIGITS = r"-?[0-9]+(?:\.[0-9]+)?"  # text that can stand for a number
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True)
class Expression:
    """A column, a constant, or an operation on other expressions."""

    operation: str  # "column", "constant", or a key of `OPERATIONS`
    type: ValueType
    operands: tuple["Expression", ...] = ()
    value: Any = None  # a column's name, or a constant

    def parts(self) -> Iterator["Expression"]:
        """This expression and all those inside it, from left to right."""
        yield self
        for operand in self.operands:
            yield from operand.parts()


class Evaluator:
    """Works out expressions on one table. Each column is converted once."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self._columns: dict[str, Any] = {}

    def value(self, expression: Expression) -> Any:
        if expression.operation == "constant":
            return expression.value
        if expression.operation == "column":
            if expression.value not in self._columns:
                self._columns[expression.value] = self._column(expression)
            return self._columns[expression.value]
        with np.errstate(all="ignore"):
            return OPERATIONS[expression.operation](*map(self.value, expression.operands))

    def _column(self, column: Expression) -> Any:
        cells = self.table[column.value]
        if column.type == "text":
            return _each_distinct(comparable_text, cells)
        return serial_days(cells, EPOCH) if column.type == "date" else cells.to_numpy(float)


def comparable_text(cell: object) -> str:
    text = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    return " ".join((text.lower() if text.isascii() else plain(text)).split())


def _each_distinct(to_text: Callable[[Any], str], cells: Any) -> pd.Series:
    ids, distinct = pd.factorize(cells)
    return pd.Series(pd.array([*map(to_text, distinct.tolist()), ""], dtype="str").take(ids))


def _as_number(texts: pd.Series) -> np.ndarray:
    return texts.where(texts.str.fullmatch(DIGITS)).astype(float).to_numpy()


def _equal(left: Any, right: Any) -> Any:
    """Up to the error of binary fractions, in which 0.1 + 0.2 is not 0.3."""
    return np.isclose(left, right, rtol=1e-14, atol=1e-7)


def _add(left: Any, right: Any, sign: int = 1) -> Any:
    """A blank counts as zero, unless both are blank."""
    total = np.nan_to_num(left) + sign * np.nan_to_num(right)
    return np.where(np.isnan(left) & np.isnan(right), np.nan, total)


def _is_blank(values: Any) -> Any:
    return np.asarray(values == "") if isinstance(values, pd.Series | str) else np.isnan(values)


def _same(left: Any, right: Any) -> Any:
    if isinstance(left, pd.Series):
        return np.asarray((left == right) & (left != ""))
    return _equal(left, right)


def _among(values: Any, listed: tuple) -> np.ndarray:
    if isinstance(values, pd.Series):
        return values.isin(listed).to_numpy()
    return np.isin(np.round(values, 7), np.round(listed, 7))


def _holds(method: str, texts: pd.Series, part: str | pd.Series) -> np.ndarray:
    """`method` is one of those of `str` that look for a part."""
    if isinstance(part, str):
        search = partial(texts.str.contains, regex=False)
        return (search if method == "__contains__" else getattr(texts.str, method))(part).to_numpy()
    pairs = zip(texts.tolist(), part.tolist(), strict=True)
    return np.array([one != "" and getattr(text, method)(one) for text, one in pairs], dtype=bool)


def _calendar(part: str, days: np.ndarray) -> np.ndarray:
    moments = pd.Series(np.rint(days * 86_400).astype("datetime64[s]"))
    return getattr(moments.dt, part).to_numpy(float)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "or": np.logical_or,
    "and": np.logical_and,
    "not": np.logical_not,
    "blank": _is_blank,
    "=": _same,
    "!=": lambda left, right: ~_same(left, right) & ~(_is_blank(left) & _is_blank(right)),
    "<": lambda left, right: (left < right) & ~_equal(left, right),
    ">": lambda left, right: (left > right) & ~_equal(left, right),
    "<=": lambda left, right: (left < right) | _equal(left, right),
    ">=": lambda left, right: (left > right) | _equal(left, right),
    "in": _among,
    "contains": partial(_holds, "__contains__"),
    "starts with": partial(_holds, "startswith"),
    "ends with": partial(_holds, "endswith"),
    "+": _add,
    "-": partial(_add, sign=-1),
    "*": np.multiply,
    "/": lambda left, right: np.divide(left, np.where(right == 0, np.nan, right)),
    "date +": np.add,
    "date -": np.subtract,
    "whole days": np.floor,
    "as number": _as_number,
    "as text": partial(_each_distinct, comparable_text),
    "abs": np.abs,
    **{part: partial(_calendar, part) for part in ("year", "month", "day", "hour")},
    "weekday": lambda days: _each_distinct(lambda day: WEEKDAYS[int(day)], (days // 1 + 3) % 7),
}
