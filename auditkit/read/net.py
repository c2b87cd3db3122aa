"""Debits and credits as one amount: from two columns, or from an amount and its side.

Headings suggest a pair and values decide. Under headings that say nothing, two columns are a pair
if each row fills one and a running balance follows them. A doubtful pair draws a warning.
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
from auditkit.read.layout.totals import HALF_CENT
from auditkit.read.options import LESS, SIGNED_BY
from auditkit.records.ledger import Choice, Kind

MOST_MARKS = 8
ROWS_COMPARED = 2_000
FOLLOWING = 0.8  # the share of rows that a running balance must follow
MOST_COMPARED = 12  # columns of numbers, beyond which a table is no statement of account
SIDE_WORDS = dict.fromkeys(SIDES["debit"], 1) | dict.fromkeys(SIDES["credit"], -1)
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
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    if net := (
        _side_by_marks(table, first, second, names_side(second))
        or _side_by_balance(table, first, second, numbers)
        or _side_by_marks(table, first, second, named=True)
    ):
        return net
    written = set(_marks(table[second]))
    marks = _known_marks(written, named=True)
    if strange := written - marks.keys():
        raise InputError(
            f"Column {second!r} holds {min(strange)!r}, which is neither a debit nor a "
            f'credit. Correct it, or pass --target "{first}".'
        )
    return Net(first, second, marks=marks)


def find_net(table: pd.DataFrame, kinds: dict[str, Kind], skip: Collection[str]) -> Net | None:
    """An obvious pair of columns, other than those to `skip`, whose net the file does not give."""
    numbers, codes = _candidates(table, kinds, skip)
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


def unsigned_doubt(table: pd.DataFrame, kinds: dict[str, Kind], skip: Collection[str]) -> str:
    """A warning, where no pair was found and yet money seems to go both ways. Otherwise ""."""
    numbers, codes = _candidates(table, kinds, skip)
    head = table.iloc[:ROWS_COMPARED]
    amount = _main_amount(table, numbers)
    signed = amount and (table[amount] < 0).any()
    if signed or len(numbers) > MOST_COMPARED or any(_pairs(head, numbers, codes)):
        return ""
    for pair in _sharing_pairs(head, numbers):
        if amount in (None, *pair):
            return (
                f"Columns {pair[0]!r} and {pair[1]!r} share the rows between them, and only one "
                f'can be tested. If they are money out and in, pass --target "{",".join(pair)}".'
            )
    if amount is None:
        return ""
    unsigned = f"Column {amount!r} is added up as written, with no credits, though"
    for name in codes:
        if len(_sides_shown(head[name])) == 2 and "no_side" not in senses(name):
            return (
                f"{unsigned} column {name!r} calls some rows debits and some credits. To sign "
                f'those, and leave its other rows unscored, pass --target "{amount},{name}".'
            )
    for signs in _balance_signs(head, head[amount].to_numpy(), numbers):
        if {1, -1} <= set(signs):
            return (
                f"{unsigned} a running balance rises by some of its amounts and falls by others. "
                "Export the ledger with signs, or with a column that gives each row's side."
            )
    return ""


def _candidates(
    table: pd.DataFrame, kinds: dict[str, Kind], skip: Collection[str]
) -> tuple[list[str], list[str]]:
    """The columns that may hold amounts, and those with few enough values to hold sides."""
    head = table.iloc[:ROWS_COMPARED]
    codes = (name for name, kind in kinds.items() if kind == "code")
    return (
        [name for name, kind in kinds.items() if kind == "number" and name not in skip],
        [name for name in codes if head[name].nunique() <= MOST_MARKS],
    )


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
    for name in sorted(codes if amount else (), key=lambda name: not names_side(name)):
        named = names_side(name)
        likely = named or ("no_side" not in senses(name) and _sides_shown(head[name]))
        if likely and (net := _side_by_marks(table, str(amount), name, named)):
            yield net
    if 1 < len(numbers) <= MOST_COMPARED:
        for pair in _sharing_pairs(head, numbers):
            if net := _by_values(head, *pair, numbers):
                yield net
        for name in codes if amount else ():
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


def _sharing_pairs(table: pd.DataFrame, numbers: list[str]) -> Iterator[tuple[str, str]]:
    """The pairs of columns of which nearly every row fills one, and hardly any row both."""
    filled = (np.abs(table[numbers].to_numpy(float)) > 0).astype(float)
    both = filled.T @ filled
    for first, second in combinations(range(len(numbers)), 2):
        alone = both[first, first], both[second, second]
        if 10 * both[first, second] < min(alone) and sum(alone) >= 0.9 * len(table):
            yield numbers[first], numbers[second]


def _by_values(table: pd.DataFrame, first: str, second: str, numbers: list[str]) -> Net | None:
    """Two columns that are headed by marks, or that a balance follows, or with equal totals."""
    marks = _known_marks({_mark(first), _mark(second)}, named=False)
    sides = marks.get(_mark(first)), marks.get(_mark(second))
    net = _of_two(table, first, second)
    amounts = net.of(table)
    others = [name for name in numbers if name not in (first, second)]
    moves = {
        np.sign(np.nansum(signs))
        for signs in _balance_signs(table, amounts.to_numpy(), others)
        if abs(np.nansum(signs)) >= FOLLOWING * (len(signs) - 1)
    }
    if _main_amount(table, others):
        sides = None, None  # they are details of another amount
    # As on a bank statement, the debit is what lowers the balance.
    if sides == (1, -1) or -1 in moves:
        return net
    if sides == (-1, 1) or moves:
        return _of_two(table, second, first)
    # Equal totals also come of a yes-or-no column and its opposite.
    journal = abs(amounts.sum()) < HALF_CENT and amounts.abs().nunique() > 2
    return (
        net
        if journal and not any(heading_type(one) in ("money", "quantity") for one in numbers)
        else None
    )


def _balance_signs(
    table: pd.DataFrame, amounts: np.ndarray, numbers: list[str]
) -> Iterator[np.ndarray]:
    """For each running balance, in either order of rows: 1 where a row's amount raises it.

    It is -1 where the amount lowers it, and NaN where it does neither.
    """
    for name in numbers:
        balance = table[name].to_numpy()
        for steps in (np.diff(balance, prepend=np.nan), -np.diff(balance, append=np.nan)):
            fits = (np.abs(np.abs(steps) - np.abs(amounts)) < HALF_CENT) & (amounts != 0)
            if fits.sum() >= max(2, FOLLOWING * (len(steps) - 1)):
                yield np.where(fits, np.sign(steps * amounts), np.nan)


def _main_amount(table: pd.DataFrame, numbers: list[str]) -> str | None:
    """The column that a side would belong to: a full one of money, and no running balance.

    The amount comes before a fee, and the booked amount before an original one.
    """
    head = table.iloc[:ROWS_COMPARED]
    filled = [name for name in numbers if head[name].notna().mean() > 0.5]
    money = [name for name in filled if meaning(name) == "money"]
    unknown = [name for name in filled if not meaning(name) and not heading_type(name)]

    def drawbacks(name: str) -> tuple[bool, ...]:
        if not money:
            moved = (_balance_signs(head, head[one].to_numpy(), [name]) for one in unknown)
            return any(len(signs) for each in moved for signs in each), not (
                head[name] % 1 > 0
            ).any()
        said = senses(name)
        return "foreign" in said, not said & {"amount", "total"}, "home" not in said

    return min(money or unknown[:MOST_COMPARED], key=drawbacks, default=None)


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


def _sides_shown(column: pd.Series) -> set[int]:
    written = set(_marks(column))
    return {sign for mark, sign in _known_marks(written, named=False).items() if mark in written}


def _known_marks(written: set[str], named: bool) -> dict[str, int]:
    """The sign of every word for a side, and of the pair of letters that fits `written` best."""
    listed = sorted(SIDES["pairs"]) + (sorted(SIDES["headed_pairs"]) if named else [])
    debit, credit = max(
        (pair.split("/") for pair in listed), key=lambda pair: len(written.intersection(pair))
    )
    phrases = {
        mark: 1 if said == {"debit"} else -1
        for mark in written
        if len(words(mark)) > 1  # such as ACH credit, but not Credit card
        and (said := senses(mark) & {"debit", "credit", "no_side"}) in ({"debit"}, {"credit"})
    }
    return (
        SIDE_WORDS
        | phrases
        | ({debit: 1, credit: -1} if named or {debit, credit} <= written else {})
    )


def _side_by_marks(table: pd.DataFrame, amount: str, name: str, named: bool) -> Net | None:
    """An amount with no signs of its own, and a column whose values are sides.

    `named`: its heading or the user says that they are.
    """
    counts = _marks(table[name])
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
    """Marks in any language, if a running balance falls with some and rises with the others."""
    if (table[amount] < 0).any():
        return None
    for signs in _balance_signs(table, table[amount].to_numpy(), numbers):
        moves = pd.Series(signs, table.index).groupby(table[name].fillna("").map(_mark)).mean()
        if len(moves) == 2:  # the first row shows no step, and may be the only one of its side
            moves = moves.fillna(-moves.mean())
        marks = {str(mark): -int(np.sign(move)) for mark, move in moves.dropna().items()}
        if (moves.dropna().abs() >= FOLLOWING).all() and set(marks.values()) == {1, -1}:
            return Net(amount, name, marks=marks)
    return None
