"""Debits and credits as one amount: from two columns, or from an amount and its side."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.read.headings import CREDIT, DEBIT, meaning, names_side, words_of
from auditkit.read.options import LESS, SIGNED_BY, ReadOptions
from auditkit.records.ledger import Choice, Kind

# These words also head unrelated columns, so they count only where there is no other money.
OUT = frozenset(("out", "outflow", "spent", "payment", "payments", "ausgaben", "depenses"))
IN = frozenset(("in", "inflow", "received", "receipt", "receipts", "einnahmen", "recettes"))
DEBIT_MARKS = DEBIT | {"d", "db", "s", "af"}
CREDIT_MARKS = CREDIT | {"c", "h", "bij"}


@dataclass(frozen=True)
class Net:
    debit: str  # or the amount,
    credit: str  # and the column that gives its side
    signs: tuple[int, int] = (1, 1)  # -1 for a column that the file writes as negatives

    @property
    def name(self) -> str:
        return f"{self.debit}{SIGNED_BY if names_side(self.credit) else LESS}{self.credit}"

    def of(self, table: pd.DataFrame) -> pd.Series:
        if names_side(self.credit):
            return table[self.debit] * signs_of(table[self.credit]) + 0.0
        debit, credit = table[self.debit] * self.signs[0], table[self.credit] * self.signs[1]
        return debit.sub(credit, fill_value=0).round(6) + 0.0

    @property
    def choice(self) -> Choice:
        why = "debits count as positive and credits as negative"
        why += "".join(
            f"; {name} is written as negatives, so its sign is turned"
            for name, sign in zip((self.debit, self.credit), self.signs, strict=True)
            if sign < 0
        )
        return Choice("Added column", self.name, why, "--target")


def _marks(sides: pd.Series) -> pd.Series:
    return sides.astype("str").str.lower().str.replace("é", "e").str.rstrip(".")


def _all_marks(sides: pd.Series) -> set[str]:
    return set(_marks(sides.drop_duplicates().dropna()))


def signs_of(sides: pd.Series) -> np.ndarray:
    return np.where(_marks(sides).isin(CREDIT_MARKS), -1, 1)


def find_net(
    table: pd.DataFrame, kinds: dict[str, Kind], options: ReadOptions, converted: Collection[str]
) -> Net | None:
    """The pair that is asked for, or an obvious one whose net the file does not already give."""
    if asked := options.pair(kinds):
        if asked[0] == asked[1]:
            raise InputError(
                f"--target names {asked[0]!r} twice. Name the debit and the credit column."
            )
        return _net(table, *asked)
    if options.settings.target or options.like or table.empty:
        return None
    numbers = [name for name, kind in kinds.items() if kind == "number" and name not in converted]
    money = [name for name in numbers if meaning(name) == "money"]
    for pair in (*_two_columns(table, numbers, money), *_with_sides(table, money)):
        net = _net(table, *pair)
        amounts = net.of(table)
        given = (
            np.isclose(table[name], sign * amounts, equal_nan=True).mean() > 0.9
            for name in numbers
            for sign in (1, -1)
            if name not in pair
        )
        return None if net.name in kinds or any(given) else net
    return None


def _net(table: pd.DataFrame, *pair: str) -> Net:
    if names_side(pair[1]):
        if strange := _all_marks(table[pair[1]]) - DEBIT_MARKS - CREDIT_MARKS:
            raise InputError(
                f"Column {pair[1]!r} holds {min(strange)!r}, which is neither a debit nor a "
                f'credit. Correct it, or pass --target "{pair[0]}".'
            )
        return Net(pair[0], pair[1])
    debit, credit = (
        -1 if (table[name] < 0).sum() > 9 * (table[name] > 0).sum() else 1 for name in pair
    )
    return Net(pair[0], pair[1], (debit, credit))


def _two_columns(
    table: pd.DataFrame, numbers: list[str], money: list[str]
) -> Iterator[tuple[str, str]]:
    """Headings that differ only in the side they name."""
    for sides in ((DEBIT, CREDIT), (OUT, IN)):
        debits, credits = (_by_other_words(numbers, side) for side in sides)
        for rest in filter(credits.__contains__, debits):
            pair = debits[rest], credits[rest]
            only_money = set(money) <= set(pair) and meaning(pair[0]) != "quantity"
            one_a_row = (table[list(pair)].abs() > 0).all(axis=1).mean() < 0.1
            if sides[0] is DEBIT or (only_money and one_a_row):
                yield pair


def _by_other_words(names: list[str], side: frozenset[str]) -> dict[tuple[str, ...], str]:
    found: dict[tuple[str, ...], str] = {}
    for name in names:
        if not side.isdisjoint(words := words_of(name)):
            found.setdefault(tuple(word for word in words if word not in side), name)
    return found


def _with_sides(table: pd.DataFrame, money: list[str]) -> Iterator[tuple[str, str]]:
    """The first amount, if it has no signs of its own, and a column that says D or C."""
    if not money or (table[money[0]] < 0).any():
        return
    for name in filter(names_side, table.columns):
        marks = _all_marks(table[name])
        if marks & DEBIT_MARKS and marks & CREDIT_MARKS and marks <= DEBIT_MARKS | CREDIT_MARKS:
            yield money[0], name
