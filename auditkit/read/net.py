"""Debits and credits as one amount: from two columns, or from an amount and its side.

Headings suggest a pair and values decide. Under headings that say nothing, two columns are a pair
if each row fills one and a running balance follows them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations, filterfalse, product

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.lexicon import SIDES, heading_type, meaning, plain, senses, word_senses, words
from auditkit.read.options import LESS, SIGNED_BY
from auditkit.records.ledger import Choice, Kind

MOST_MARKS = 8
ROWS_COMPARED = 2_000
MOST_COMPARED = 12  # columns of numbers, beyond which a table is no statement of account
ANY_MARK = SIDES["debit"] | SIDES["credit"] | set("".join(SIDES["pairs"]))
ENDING = re.compile("[ぁ-ゖ]+")  # what Japanese grammar puts around a word
FLAG_WORDS = frozenset(("ind", "indicator", "flag", "code", "kz", "kennzeichen"))


@dataclass(frozen=True)
class Net:
    """How to compute one signed amount, with debits positive, from two columns."""

    debit: str  # or the amount,
    credit: str  # and the column that gives its side
    signs: tuple[int, int] = (1, 1)  # -1 for a column that the file writes as negatives
    marks: dict[str, int] | None = None  # the sign that each mark of a side column stands for

    @property
    def name(self) -> str:
        return f"{self.debit}{SIGNED_BY if self.marks else LESS}{self.credit}"

    def of(self, table: pd.DataFrame) -> pd.Series:
        """The net amounts. One whose mark is neither side is missing."""
        if self.marks:
            rows, written = pd.factorize(table[self.credit])
            signs = [self.marks.get(_mark(one), np.nan) for one in written]
            return table[self.debit] * np.array([*signs, self.marks.get("", 1)])[rows] + 0.0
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


def asked_net(table: pd.DataFrame, kinds: dict[str, Kind], first: str, second: str) -> Net:
    """The net of two columns that the user or a model names."""
    if first == second:
        raise InputError(f"--target names {first!r} twice. Name the debit and the credit column.")
    if kinds[second] == "number":
        return _of_two(table, first, second)
    if net := _side_by_marks(table, first, second):
        return net
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    written = set(_marks(table[second]))
    marks = _known_marks(written, named=True)
    if strange := written - marks.keys():
        if net := _side_by_balance(table, first, second, numbers):
            return net
        raise InputError(
            f"Column {second!r} holds {min(strange)!r}, which is neither a debit nor a "
            f'credit. Correct it, or pass --target "{first}".'
        )
    return Net(first, second, marks=marks)


def find_net(table: pd.DataFrame, kinds: dict[str, Kind], skip: Collection[str]) -> Net | None:
    """An obvious pair of columns, other than those to `skip`, whose net the file does not give."""
    numbers = [name for name, kind in kinds.items() if kind == "number" and name not in skip]
    codes = [name for name, kind in kinds.items() if kind == "code"]
    if table.empty or not numbers:
        return None
    net = next(_pairs(table, numbers, codes), None)
    if net is None or net.name in kinds:
        return None
    amounts = net.of(table)
    given = (
        np.isclose(table[name], sign * amounts, equal_nan=True).mean() > 0.9
        for name, sign in product(numbers, (1, -1))
        if name not in (net.debit, net.credit)
    )
    return None if any(given) else net


def _pairs(table: pd.DataFrame, numbers: list[str], codes: list[str]) -> Iterator[Net]:
    """The pairs that fit, the surest first."""
    money = [name for name in numbers if heading_type(name) == "money"]
    for sides in (("debit", "credit"), ("outflow", "inflow")):
        for pair in _headed_pairs(numbers, *sides):
            others = table[
                [name for name in money if meaning(name) != "extra" and name not in pair]
            ]
            unrelated = (
                heading_type(pair[0]) == "quantity" or ((others.abs() > 0).mean() > 0.5).any()
            )
            if sides[0] == "debit" or (not unrelated and _one_a_row(table, *pair)):
                yield _of_two(table, *pair)
    amount = _main_amount(table, numbers)
    head = table.iloc[:ROWS_COMPARED]
    few = [name for name in codes if amount and head[name].nunique() <= MOST_MARKS]
    for name in sorted(few, key=lambda name: not names_side(name)):
        likely = names_side(name) or _marks(head[name]).keys() & ANY_MARK
        if likely and (net := _side_by_marks(table, str(amount), name)):
            yield net
    if 1 < len(numbers) <= MOST_COMPARED:
        for first, second in combinations(numbers, 2):
            if _one_a_row(head, first, second) and (
                net := _by_values(head, first, second, numbers)
            ):
                yield net
        for name in few:
            if net := _side_by_balance(head, str(amount), name, numbers):
                yield net


def _of_two(table: pd.DataFrame, *pair: str) -> Net:
    debit, credit = (
        -1 if (table[name] < 0).sum() > 9 * (table[name] > 0).sum() else 1 for name in pair
    )
    return Net(pair[0], pair[1], (debit, credit))


def _headed_pairs(numbers: list[str], *sides: str) -> Iterator[tuple[str, str]]:
    """Headings that differ only in the side they name."""
    debits: dict[tuple[str, ...], str] = {}
    credits: dict[tuple[str, ...], str] = {}
    for name in numbers:
        for side, found in zip(sides, (debits, credits), strict=True):
            if side in senses(name) and heading_type(name) != "balance":
                rest = (one for one in words(name) if not word_senses(one) & {side, "amount"})
                found.setdefault(tuple(filterfalse(ENDING.fullmatch, rest)), name)
    pairs = ((debits[rest], credits[rest]) for rest in debits if rest in credits)
    return (pair for pair in pairs if pair[0] != pair[1])


def _one_a_row(table: pd.DataFrame, first: str, second: str) -> bool:
    return bool(((table[first].abs() > 0) & (table[second].abs() > 0)).mean() < 0.1)


def _by_values(table: pd.DataFrame, first: str, second: str, numbers: list[str]) -> Net | None:
    """Two columns that share out the rows, if a balance follows them or their totals are equal."""
    filled = table[[first, second]].abs() > 0
    if not filled.any().all() or filled.any(axis=1).mean() < 0.9:
        return None
    net = _of_two(table, first, second)
    amounts = net.of(table)
    if direction := _moves_a_balance(table, net, numbers):
        # As on a bank statement, the debit is what lowers the balance.
        return net if direction < 0 else _of_two(table, second, first)
    # Equal totals also come of a yes-or-no column and its opposite.
    journal = abs(amounts.sum()) < 0.005 and amounts.abs().nunique() > 2
    return (
        net
        if journal and not any(heading_type(one) in ("money", "quantity") for one in numbers)
        else None
    )


def _moves_a_balance(table: pd.DataFrame, net: Net, numbers: list[str]) -> int:
    """1 if some column mostly rises by the net, in either order of rows; -1 if it falls."""
    moves = net.of(table).to_numpy()
    for name in (one for one in numbers if one not in (net.debit, net.credit)):
        steps = np.diff(table[name].to_numpy())
        for sign, expected in product((1, -1), (moves[1:], -moves[:-1])):
            fits = (np.abs(steps - sign * expected) < 0.005) & (expected != 0)
            if fits.sum() >= max(2, 0.8 * len(steps)):
                return sign
    return 0


def _main_amount(table: pd.DataFrame, numbers: list[str]) -> str | None:
    """The column that a side would belong to: the first full one that may be money."""
    filled = [name for name in numbers if table[name].notna().mean() > 0.5]
    money = [name for name in filled if meaning(name) == "money"]
    unknown = [name for name in filled if not meaning(name) and not heading_type(name)]
    with_cents = [name for name in unknown if (table[name] % 1 > 0).any()]
    return next(iter(money or with_cents or unknown), None)


def _mark(written: str) -> str:
    return plain(written).rstrip(".")


def _marks(sides: pd.Series) -> Counter[str]:
    """How many rows have each mark."""
    counts: Counter[str] = Counter()
    for written, rows in sides.value_counts().items():
        counts[_mark(str(written))] += rows
    return counts


def names_side(heading: str) -> bool:
    """Whether a heading, such as Dr/Cr, says that its column gives each row's side."""
    return "".join(word for word in words(heading) if word not in FLAG_WORDS) in SIDES["headings"]


def _known_marks(written: set[str], named: bool) -> dict[str, int]:
    """The sign of every word for a side, and of the pair of letters that fits `written` best."""
    marks = dict.fromkeys(SIDES["debit"], 1) | dict.fromkeys(SIDES["credit"], -1)
    listed = sorted(SIDES["pairs"]) + (sorted(SIDES["headed_pairs"]) if named else [])
    debit, credit = max(
        (pair.split("/") for pair in listed), key=lambda pair: len(written.intersection(pair))
    )
    return marks | {debit: 1, credit: -1} if named or {debit, credit} <= written else marks


def _side_by_marks(table: pd.DataFrame, amount: str, name: str) -> Net | None:
    """An amount with no signs of its own, and a column whose values are sides."""
    counts, named = _marks(table[name]), names_side(name)
    if not named and "no_side" in senses(name):
        return None
    marks = _known_marks(set(counts), named)
    known = counts.keys() & marks.keys()
    spelt_out = named and all(len(mark) > 1 for mark in known)  # DC may be a depot: C, D or E
    least = (0.6 if spelt_out else 0.95) * counts.total()
    if not known or sum(counts[mark] for mark in known) < least:
        return None
    shown = {marks[mark] for mark in known}
    if len(shown) == 1:  # some statements mark only one side, and leave the other blank
        if not table[name].isna().any() or not (named or known <= {"cr", "dr"}):
            return None
        marks |= {"": -shown.pop()}
    net = Net(amount, name, marks=marks)
    signs = net.of(table.assign(**{amount: 1.0}))
    signed = ((table[amount] < 0).groupby(signs).mean() > 0.5).any()
    return None if signed else net


def _side_by_balance(table: pd.DataFrame, amount: str, name: str, numbers: list[str]) -> Net | None:
    """Two marks in any language, if a running balance falls with one and rises with the other."""
    marks = sorted(_marks(table[name]))
    if len(marks) != 2 or (table[amount] < 0).any():
        return None
    net = Net(amount, name, marks={marks[0]: 1, marks[1]: -1})
    direction = _moves_a_balance(table, net, numbers)
    turned = {marks[0]: -direction, marks[1]: direction}
    return Net(amount, name, marks=turned) if direction else None
