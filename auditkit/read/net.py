"""Separate debit and credit columns as one amount."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.read.headings import CREDIT, DEBIT, words_of
from auditkit.read.wishes import LESS, Wishes
from auditkit.records.ledger import Choice, Kind

PHRASES = {
    ("money", "out"): DEBIT,
    ("paid", "out"): DEBIT,
    ("money", "in"): CREDIT,
    ("paid", "in"): CREDIT,
}


@dataclass(frozen=True)
class Net:
    debit: str
    credit: str
    signs: tuple[int, int]  # -1 for a column that the file writes as negatives

    @property
    def name(self) -> str:
        return f"{self.debit}{LESS}{self.credit}"

    def of(self, table: pd.DataFrame) -> pd.Series:
        debit, credit = table[self.debit] * self.signs[0], table[self.credit] * self.signs[1]
        return debit.sub(credit, fill_value=0).round(6) + 0.0

    @property
    def choice(self) -> Choice:
        turned = [
            name
            for name, sign in zip((self.debit, self.credit), self.signs, strict=True)
            if sign < 0
        ]
        why = "the two columns are the sides of one amount"
        why += "".join(
            f"; {name} is written as negatives, so its sign is turned" for name in turned
        )
        return Choice("Added column", self.name, why, "--target")


def find_net(table: pd.DataFrame, kinds: dict[str, Kind], wishes: Wishes) -> Net | None:
    """The pair that is asked for, or an obvious one whose net the file does not already give."""
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    asked = wishes.pair(kinds)
    if asked and asked[0] == asked[1]:
        raise InputError(
            f"--target names {asked[0]!r} twice. Name the debit and the credit column."
        )
    pair = asked or (None if wishes.settings.target or wishes.like else _obvious_pair(numbers))
    if pair is None:
        return None
    debit, credit = (
        -1 if (table[name] < 0).sum() > 9 * (table[name] > 0).sum() else 1 for name in pair
    )
    net = Net(*pair, (debit, credit))
    if asked:
        return net
    size = net.of(table).abs()
    given = (
        np.isclose(table[name].abs(), size, equal_nan=True).mean() > 0.9
        for name in numbers
        if name not in pair
    )
    return None if table.empty or net.name in kinds or any(given) else net


def _obvious_pair(names: list[str]) -> tuple[str, str] | None:
    """Two headings that differ only in saying debit and credit."""
    sides: dict[tuple[frozenset[str], tuple[str, ...]], str] = {}
    for name in names:
        words = words_of(name)
        if words[:2] in PHRASES:
            sides.setdefault((PHRASES[words[0], words[1]], words[2:]), name)
        for side, other in ((DEBIT, CREDIT), (CREDIT, DEBIT)):
            if not side.isdisjoint(words) and other.isdisjoint(words):
                sides.setdefault((side, tuple(word for word in words if word not in side)), name)
    pairs = (
        (name, sides[CREDIT, rest])
        for (side, rest), name in sides.items()
        if side == DEBIT and (CREDIT, rest) in sides
    )
    return next(pairs, None)
