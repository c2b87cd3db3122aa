"""Whether a ledger holds several currencies, and where each row says its own."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditkit.errors import find_name, fold, says_none
from auditkit.phrases import series
from auditkit.read.headings import meaning, words_of
from auditkit.read.layout.table import Body, Table
from auditkit.read.options import ReadOptions
from auditkit.read.values.amounts import CURRENCY, CURRENCY_CODES, CURRENCY_SIGN, currency_name
from auditkit.read.values.cells import Cells, Shape
from auditkit.read.values.text import each_distinct
from auditkit.records.ledger import Choice, Kind
from auditkit.words import word_set

ADDED = "Currency"
HEADINGS = word_set("currency ccy cur curr crcy wahrung waehrung devise monn monnaie moneda moeda")
FOREIGN = word_set("original orig foreign fx source")
HOME = word_set("base home local functional reporting converted sterling euros dollars")
MOST_CURRENCIES = 200


@dataclass(frozen=True)
class Currency:
    """A column of the file, or one added from the signs in the `signed` columns."""

    column: str
    signed: tuple[str, ...] = ()
    found: tuple[str, ...] = ()  # the currencies, if there are several
    keeps_apart: bool = False  # also with one, as this may be one part of a larger ledger
    converted: tuple[str, ...] = ()  # amounts that it does not speak of, such as Amount GBP

    def of(self, table: Table, body: Body) -> np.ndarray:
        """Each row's currency, or "" where it states none."""
        if not self.signed:
            return (
                _names(body.columns[self.column])
                if self.column in body.columns
                else np.full(len(body.grid), "", dtype=object)
            )
        signs = np.full(len(body.grid), "", dtype=object)
        for name in self.signed:
            if cells := body.columns.get(name):
                written = cells.values.amounts.currency[cells.codes]
                shown = body.grid.signs.get(table.positions[name], written)
                here = np.where(
                    written != "", written, np.where(cells.shapes == Shape.NUMBER, shown, "")
                )
                signs = np.where(signs != "", signs, here)
        return signs

    @property
    def choice(self) -> Choice:
        where = "the amounts are written in" if self.signed else "it holds"
        return Choice("Currency column", self.column, f"{where} {series(self.found)}", "--currency")


def _names(cells: Cells) -> np.ndarray:
    names = each_distinct(cells.values.labels, currency_name, object)
    names[np.isin(cells.values.shape, (Shape.DASH, Shape.FILLER, Shape.ERROR))] = ""
    return names[cells.codes]


def find_currency(
    tables: Callable[[], Iterator[Table]],
    sample: list[Table],
    kinds: dict[str, Kind],
    options: ReadOptions,
) -> Currency | None:
    told = options.settings.currency
    if says_none(told):
        return None
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    money = [name for name in numbers if meaning(name) == "money"]
    amounts = list(options.targets(kinds) or money or numbers)
    added = ADDED if fold(ADDED) not in map(fold, kinds) else f"{ADDED} of amount"
    expected = fold(added) in map(fold, (told, *options.like))
    if told is not None and fold(told) != fold(added):
        candidates = [Currency(find_name(told, kinds, "column"))]
    else:
        columns = [
            name
            for name, kind in kinds.items()
            if kind == "code" and any(_holds_currencies(name, table) for table in sample)
        ]
        candidates = [
            Currency(
                name, converted=tuple(n for n in numbers if not _is_currency_of(name, n, numbers))
            )
            for name in columns
            if any(_is_currency_of(name, one, numbers) for one in amounts)
        ]
        if expected or any(_has_signs(table, amounts) for table in sample):
            candidates.append(Currency(added, tuple(amounts)))
    for candidate in candidates:
        if found := _several(candidate, tables):
            return replace(candidate, found=found, keeps_apart=True)
    modelled = [one for one in candidates if fold(one.column) in map(fold, options.like)]
    if modelled:
        return replace(modelled[0], keeps_apart=told is not None)
    return candidates[-1] if expected and candidates else None


def _has_signs(table: Table, amounts: list[str]) -> bool:
    columns = table.first.columns
    written = (columns[name].values.amounts.dressed.any() for name in amounts if name in columns)
    return bool(table.first.grid.signs) or any(written)


def _several(candidate: Currency, tables: Callable[[], Iterator[Table]]) -> tuple[str, ...]:
    """The currencies, if there are two or more. Reads on only while there is one."""
    seen: Counter[str] = Counter()
    for table in tables():
        for body in table.bodies():
            names = candidate.of(table, body)
            seen.update(
                pd.Series(names if table.is_clean else names[body.likely]).value_counts().to_dict()
            )
            if len(seen.keys() - {""}) > 1:
                return tuple(sorted(seen.keys() - {""}))
    # Some ledgers name only the foreign currency, and leave their own blank.
    if len(seen) == 2 and 2 * seen[""] > seen.total() and not candidate.signed:
        return (max(seen), "blanks")
    return ()


def _holds_currencies(name: str, table: Table) -> bool:
    cells = table.first.columns.get(name)
    if cells is None or len(cells.values.text) > MOST_CURRENCIES:
        return False
    filled = (cells.shapes > Shape.FILLER) & (table.is_clean or table.first.likely)
    if not HEADINGS.isdisjoint(words_of(name)) and meaning(name) in ("", "identifier"):
        return 2 * (cells.shapes == Shape.NUMBER).sum() <= filled.sum()
    return bool(filled.any()) and cells.matches(rf"^(?-i:{CURRENCY})$")[filled].mean() > 0.95


def _is_currency_of(column: str, amount: str, numbers: list[str]) -> bool:
    """An original currency is not that of "Amount GBP", nor of "Amount" by "Original amount"."""
    words = set(words_of(amount))
    qualifier = set(words_of(column)) - HEADINGS - {"code", "iso", "id"}
    if re.search(CURRENCY_SIGN, amount) or any(
        re.fullmatch(CURRENCY_CODES, word.upper()) for word in words
    ):
        return False
    if qualifier & words:
        return True
    claimed = any(
        qualifier & set(words_of(other)) for other in numbers if meaning(other) == "money"
    )
    return not (claimed or qualifier & FOREIGN or words & HOME)
