"""A ledger as the classic tests see it: arrays by position, each worked out once."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditkit.checks.parameters import read_parameters
from auditkit.checks.wording import named
from auditkit.keys import BLANK, code_ids, currency_ids, day_numbers, joint_ids, sizes
from auditkit.phrases import money
from auditkit.records.columns import Columns
from auditkit.settings import Settings

UNITS = 1000  # money is compared in whole thousandths, the smallest coin that any currency has
LARGEST = 2.0**62 / UNITS
NO_NUMBER = ("", "-", "--", "?", "0", "n/a", "na", "none", "null", "nil", "tba", "tbc", "unknown")


def to_units(amounts: Any) -> Any:
    return np.rint(np.clip(amounts, -LARGEST, LARGEST) * UNITS).astype(np.int64)


class Entries:
    place_in_reference: Callable[[int], str]  # of a negative record, if there are any

    def __init__(
        self, table: pd.DataFrame, tested: np.ndarray, columns: Columns, settings: Settings
    ) -> None:
        self.table, self.columns, self.settings = table, columns, settings
        self.tested = np.asarray(tested, dtype=bool)
        self.parameters = read_parameters(settings)
        self.records = table.index.to_numpy()
        amount = table[columns.target].to_numpy(dtype=float)
        self.units: np.ndarray = to_units(np.where(np.abs(amount) < LARGEST, amount, 0))
        self.currency, self.currencies = currency_ids(table, columns.currency)
        self.day = day_numbers(table, columns.date)
        self._ids: dict[str | None, np.ndarray] = {None: np.zeros(len(table), dtype=np.int64)}
        self._shared: dict[Callable, Any] = {}

    def ids(self, column: str | None) -> np.ndarray:
        """A number for each value, or BLANK. With no such column, all rows are alike."""
        if column not in self._ids:
            values = self.table[column]
            is_text = values.dtype.kind not in "fiuM"
            self._ids[column] = code_ids(values)[0] if is_text else pd.factorize(values)[0]
        return self._ids[column]

    def agreeing(self, at: np.ndarray, names: Iterable[str], *more: np.ndarray) -> np.ndarray:
        """For the rows `at`, numbers that are equal where those columns and `more` all are."""
        return joint_ids(*more, *(self.ids(name)[at] for name in names))

    def shared(self, work: Callable[["Entries"], Any]) -> Any:
        """The result of work that several tests need."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return self._shared[work]

    @property
    def party(self) -> np.ndarray:
        return self.ids(self.columns.party)

    @cached_property
    def document_text(self) -> pd.Series:
        """Document numbers, trimmed and by position; "" where the cell is empty."""
        values = self.table[self.columns.document].reset_index(drop=True)
        if values.dtype.kind == "f":
            return values.astype("str").str.removesuffix(".0").fillna("")
        return values.astype("str").str.strip().fillna("")

    @cached_property
    def document(self) -> np.ndarray:
        """A number for each document; BLANK for a filler such as N/A, or with no such column."""
        if self.columns.document is None:
            return np.full(len(self.table), BLANK)
        ids, keys = code_ids(self.document_text)
        return np.where(np.append(keys.isin(NO_NUMBER), True)[ids], BLANK, ids)

    @cached_property
    def details(self) -> list[str]:
        """The modelled columns that say what a row was for."""
        parts = (self.columns.party, self.columns.document, self.columns.currency)
        using = self.columns.using
        return [name for name in using if name not in parts and self.table[name].dtype.kind != "M"]

    @cached_property
    def charge(self) -> np.ndarray:
        """Equal for rows with the same party, currency and amount."""
        return joint_ids(self.party, self.currency, self.units)

    @cached_property
    def repeated(self) -> np.ndarray:
        """Rows whose party has another row of the same amount."""
        return (sizes(self.charge) > 1) & (self.units != 0) & (self.party != BLANK)

    def money(self, units: float, at: int) -> str:
        """An amount in the currency of the row `at`."""
        return money(units / UNITS, self.currencies[self.currency[at]])

    def in_all(self, at: np.ndarray) -> str:
        """The money in rows of one currency. Debits and credits must not cancel here."""
        units = self.units[at]
        signs = ", ignoring signs" if (units < 0).any() else ""
        return f"{self.money(np.abs(units).sum(dtype=float), at[0])} in all{signs}"

    def name(self, column: str | None, at: int) -> str:
        return named(column, self.table[column].array[at])

    def lead_in(self, at: int, sentence: str) -> str:
        """The sentence, after the name of the row's party if it has one."""
        if self.columns.party is None or self.party[at] == BLANK:
            return sentence[0].upper() + sentence[1:]
        return f"{self.name(self.columns.party, at)}: {sentence}"
