"""Whether a ledger holds several currencies, and where each row says its own."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from auditkit.errors import find_name, fold, says_none
from auditkit.lexicon import (
    currency_in_heading,
    currency_name,
    heading_type,
    meaning,
    senses,
    word_senses,
    words,
)
from auditkit.phrases import series
from auditkit.read.layout.table import Body, Table
from auditkit.read.options import ReadOptions, among
from auditkit.read.values.amounts import CURRENCY
from auditkit.read.values.cells import Cells, Shape
from auditkit.read.values.text import each_distinct
from auditkit.records.ledger import Choice, Kind, currencies_differ

ADDED = "Currency"
MOST_CURRENCIES = 200


@dataclass(frozen=True)
class CurrencyColumn:
    """Where each row states its currency: in a column, or by the signs in the `signed` ones."""

    column: str
    signed: tuple[str, ...] = ()
    found: tuple[str, ...] = ()  # the currencies, if there are several
    keeps_apart: bool = False  # also with one, as this may be one part of a larger ledger
    converted: tuple[str, ...] = ()  # amounts that it does not speak of, such as Amount GBP

    def of(self, table: Table, body: Body) -> np.ndarray:
        """Each row's currency, or "" where it states none."""
        if not self.signed:
            return _names(body.grid.column(table.positions.get(self.column, -1)))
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


@dataclass(frozen=True)
class Currencies:
    """The currencies of a ledger's amounts."""

    column: CurrencyColumn | None = None  # if the amounts are kept apart by it
    sole: str | None = None
    foreign: dict[str, str] = field(default_factory=dict)  # as `Ledger.foreign`


def showing_currencies(cells: Mapping[str, Cells], kinds: dict[str, Kind]) -> set[str]:
    """By a sample of their cells, the columns of currencies."""
    codes = (name for name in kinds if kinds[name] == "code")
    return {name for name in codes if _holds_currencies(name, cells[name])}


def with_signs(body: Body, kinds: dict[str, Kind]) -> set[str]:
    """The columns of numbers in which any cell has a currency sign."""
    numbers = (name for name in body.columns if kinds.get(name) == "number")
    amounts = {name: body.columns[name].values.amounts for name in numbers}
    return {name for name, one in amounts.items() if (one.currency[one.dressed] != "").any()}


def find_currencies(
    tables: Callable[[], Iterator[Table]],
    sample: list[Table],
    kinds: dict[str, Kind],
    showing: set[str],
    options: ReadOptions,
) -> Currencies:
    """Unless the original amount is asked for, a booked amount in one currency comes before it."""
    told = options.settings.currency
    if says_none(told):
        return Currencies()
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    money = [name for name in numbers if heading_type(name) == "money"]
    modelled = [name for name in money if among(options.like, name)]
    amounts = list(options.targets(kinds) or modelled or money or numbers)
    added = ADDED if fold(ADDED) not in map(fold, kinds) else f"{ADDED} of amount"
    expected = fold(added) in map(fold, (told, *options.like))
    columns = _currency_columns(showing, kinds, numbers)
    if told is not None and fold(told) != fold(added):
        columns = [CurrencyColumn(find_name(told, kinds, "column"))]
    elif expected or set(amounts) & showing or any(one.first.grid.signs for one in sample):
        originals = [name for name in amounts if "foreign" in senses(name)]
        others = tuple(name for name in numbers if originals and name not in originals)
        columns.append(CurrencyColumn(added, tuple(originals or amounts), converted=others))
    foreign: dict[str, str] = {}
    stated: set[str] = set()
    candidates = []
    for column in columns:
        found = _currencies_in(column, tables)
        booked = [name for name in column.converted if _is_booked(name, sample)]
        own = [name for name in amounts if name not in column.converted and name not in foreign]
        asked = among(options.like, column.column) and not set(booked) & set(options.like)
        if len(found) > 1 and (not own or (set(booked) & set(amounts) and not asked)):
            foreign |= {
                name: column.column
                for name in numbers
                if name not in column.converted and heading_type(name) in ("money", "")
            }
        elif own and len(found) > 1:
            return Currencies(replace(column, found=found, keeps_apart=True), None, foreign)
        elif own:
            stated.update(found)
            candidates.append(column)
    for name in amounts:
        if name not in foreign:
            stated |= {
                currency_in_heading(name),
                *(_in_formats(name, table) for table in sample),
            } - {""}
    sole = _sole(stated)
    if known := [one for one in candidates if among(options.like, one.column)]:
        return Currencies(replace(known[0], keeps_apart=told is not None), sole, foreign)
    needed = added in foreign.values() or (expected and candidates)
    return Currencies(columns[-1] if needed else None, sole, foreign)


def _currency_columns(
    showing: set[str], kinds: dict[str, Kind], numbers: list[str]
) -> list[CurrencyColumn]:
    """Where the headings of several do not say whose they are, each is that of its neighbour."""
    names = [name for name, kind in kinds.items() if kind == "code" and name in showing]
    own = {name: [n for n in numbers if _is_currency_of(name, n, numbers)] for name in names}
    if len(names) > 1 and all(one == numbers for one in own.values()):
        order = list(kinds)
        for step in (1, -1):
            beside = {name: order[order.index(name) + step :][:1] for name in names}
            if all(one and one[0] in numbers for one in beside.values()):
                own = beside
    return [
        CurrencyColumn(name, converted=tuple(n for n in numbers if n not in own[name]))
        for name in names
    ]


def _is_booked(name: str, sample: list[Table]) -> bool:
    """Whether it is the amount of the whole record, which every record has."""
    whole = meaning(name) == "money" and senses(name) & {"amount", "total", "debit", "credit"}
    if senses(name) and not whole:
        return False
    filled = [
        table.likely_cells(table.first)[name].shapes == Shape.NUMBER
        for table in sample
        if name in table.positions
    ]
    return bool(senses(name) & {"debit", "credit"}) or np.concatenate(filled or [[0]]).mean() > 0.9


def _sole(stated: set[str]) -> str | None:
    """The one currency that all these name, by its code if any gives that."""
    best = max(sorted(stated), key=len, default=None)
    return None if any(currencies_differ(best, one) for one in stated) else best


def _in_formats(name: str, table: Table) -> str:
    return table.top.currencies.get(table.positions.get(name, -1), "")


def _currencies_in(
    candidate: CurrencyColumn, tables: Callable[[], Iterator[Table]]
) -> tuple[str, ...]:
    """The currencies that it states. Reads on only while there is one."""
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
    return tuple(seen.keys() - {""})


def _holds_currencies(name: str, cells: Cells) -> bool:
    if len(cells.values.labels.unique()) > MOST_CURRENCIES:
        return False
    filled = cells.shapes > Shape.FILLER
    if "currency" in senses(name) and heading_type(name) in ("", "identifier"):
        return 2 * (cells.shapes == Shape.NUMBER).sum() <= filled.sum()
    return bool(filled.any()) and cells.matches(rf"^(?-i:{CURRENCY})$")[filled].mean() > 0.95


def _is_currency_of(column: str, amount: str, numbers: list[str]) -> bool:
    """An original currency is not that of "Amount GBP", nor of "Amount" by "Original amount"."""
    qualifier = {word for word in words(column) if "currency" not in word_senses(word)}
    qualifier -= {"code", "iso", "id", "in", "of", "de"}
    if currency_in_heading(amount):
        return False
    if qualifier & set(words(amount)):
        return True
    money = [one for one in numbers if heading_type(one) == "money"]
    originals = [one for one in money if senses(one) & {"currency", "home"} == {"currency"}]
    if originals and not qualifier:  # such as Amount in transaction currency
        return amount in originals
    claimed = any(qualifier & set(words(one)) for one in money)
    if "home" in senses(column):
        return "home" in senses(amount) or not claimed
    return not (claimed or "foreign" in senses(column) or "home" in senses(amount))
