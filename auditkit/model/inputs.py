"""A table's predicting columns as arrays: numbers, and codes counted from 0."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from auditkit.dates import date_part, serial_days
from auditkit.keys import code_key
from auditkit.lexicon import senses, words
from auditkit.model import tuning
from auditkit.records.columns import Columns
from auditkit.records.fit import Part
from auditkit.records.ledger import Kind

NEW = -1
SMALLEST, LARGEST = 1e-30, 1e30  # beyond any real figure, and safe to square


@dataclass(frozen=True)
class Inputs:
    """The predictors of some rows."""

    numbers: np.ndarray  # rows x numbers; NaN where empty; a date is its serial number
    codes: np.ndarray  # rows x codes; NEW where no normal row had the code

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.numbers.T[:, rows].T, self.codes.T[:, rows].T)

    def turns(self, codes: list[int]) -> np.ndarray:
        """Each row's place when sorted by these codes, then by the numbers.

        Dealt out in this order, like rows fall into different folds, and no fold is lucky.
        """
        keys = [np.arange(len(self)), *self.numbers.T[::-1], *self.codes.T[codes[::-1]]]
        turns = np.empty(len(self), dtype=np.intp)
        turns[np.lexsort(keys)] = keys[0]
        return turns

    def without_code(self, code: int) -> Self:
        """With one level for all rows in this code."""
        codes = self.codes.copy(order="F")
        codes[:, code] = 0
        return replace(self, codes=codes)


@dataclass(frozen=True)
class NumberColumn:
    """A numeric or date predictor, with its range among the normal rows."""

    column: str
    is_date: bool
    lowest: float
    highest: float
    is_period: bool = False  # a year or a week number, which tells the time where no date does

    @property
    def tells_time(self) -> bool:
        return self.is_date or self.is_period

    def ahead(self, values: np.ndarray) -> np.ndarray:
        """How long after the normal rows each value comes. 0 if it does not, or is mis-keyed."""
        ahead = values - self.highest
        return np.where(
            (ahead > 0) & (self.is_date | (ahead <= tuning.MOST_PERIODS_AHEAD)), ahead, 0
        )


@dataclass(frozen=True)
class CodeColumn:
    """A categorical predictor: a column of codes, or a part of a date such as its weekday."""

    column: str
    part: Part
    levels: tuple[str, ...]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {level: at for at, level in enumerate(self.levels)}


@dataclass(frozen=True)
class Encoder:
    """Turns a table's predicting columns into `Inputs`."""

    numbers: tuple[NumberColumn, ...]
    codes: tuple[CodeColumn, ...]
    country: str | None

    @classmethod
    def learn(
        cls, table: pd.DataFrame, using: tuple[str, ...], country: str | None, pool_holidays: bool
    ) -> tuple[Self, Inputs]:
        """Also encodes the table. With `pool_holidays`, a new holiday borrows from the others."""
        numbers, dated = [], any(kind_of(table[column]) == "date" for column in using)
        parts: list[tuple[str, Part]] = []
        for column in using:
            kind = kind_of(table[column])
            if kind == "code":
                parts.append((column, "code"))
                continue
            values = number_values(table[column], kind == "date")
            known = values[~np.isnan(values)]
            lowest, highest = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
            is_period = not dated and bool(senses(column) & {"calendar"} or "week" in words(column))
            numbers.append(NumberColumn(column, kind == "date", lowest, highest, is_period))
            if kind == "date":
                wanted: dict[Part, bool] = {
                    "weekday": True,
                    "month": highest - lowest >= tuning.DAYS_FOR_SEASON,
                    "holiday": bool(country),
                    "day off": bool(country) and pool_holidays,
                }
                parts += [(column, part) for part in wanted if wanted[part]]
        keys = [_keys(table[column], part, country) for column, part in parts]
        codes = (
            CodeColumn(*part, tuple(sorted(set(distinct))))
            for part, (_, distinct) in zip(parts, keys, strict=True)
        )
        encoder = cls(tuple(numbers), tuple(codes), country)
        return encoder, encoder._encoded(table, keys)

    @property
    def clock(self) -> int | None:
        """The position of the first number that tells the time."""
        return next((at for at, number in enumerate(self.numbers) if number.tells_time), None)

    @property
    def own_codes(self) -> list[int]:
        """Positions of the codes that are columns of the ledger."""
        return [at for at, code in enumerate(self.codes) if code.part == "code"]

    def encode(self, table: pd.DataFrame) -> Inputs:
        keys = [_keys(table[code.column], code.part, self.country) for code in self.codes]
        return self._encoded(table, keys)

    def _encoded(self, table: pd.DataFrame, keys: list[tuple[np.ndarray, list[str]]]) -> Inputs:
        numbers = np.empty((len(table), len(self.numbers)), order="F")
        for at, number in enumerate(self.numbers):
            numbers[:, at] = number_values(table[number.column], number.is_date)
        codes = np.empty((len(table), len(self.codes)), dtype=np.int32, order="F")
        for at, (rows, distinct) in enumerate(keys):
            positions = self.codes[at].positions
            codes[:, at] = np.array([positions.get(key, NEW) for key in distinct])[rows]
        return Inputs(numbers, codes)


def amounts_of(table: pd.DataFrame, columns: Columns) -> np.ndarray:
    """The target's values; NaN where it has none."""
    return number_values(table[columns.target], is_date=False)


def kind_of(values: pd.Series) -> Kind:
    if pd.api.types.is_datetime64_any_dtype(values):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(values) else "code"


def number_values(cells: pd.Series, is_date: bool) -> np.ndarray:
    values = serial_days(cells) if is_date else cells.to_numpy(dtype=float, na_value=np.nan)
    bounded = np.where(np.abs(values) < SMALLEST, 0.0, values.clip(-LARGEST, LARGEST))
    return np.where(np.isfinite(values), bounded, np.nan)


def _keys(cells: pd.Series, part: str, country: str | None) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the distinct cells, and the key of each of those."""
    values = cells if part == "code" else date_part(cells, part, country)
    rows, distinct = pd.factorize(values, use_na_sentinel=False)
    return rows, code_key(pd.Series(distinct)).tolist()
