"""Debits and credits as one amount: from two columns, or from an amount and its side.

Headings suggest a pair and values decide. Under headings and marks that say nothing, a pair is
known by a running balance that follows it, or by equal totals. A doubtful pair draws a warning.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, filterfalse, product

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.lexicon import MARKS, SIDES, heading_type, meaning, plain, senses, word_senses, words
from auditkit.read.layout.totals import HALF_CENT
from auditkit.read.options import LESS, SIGNED_BY
from auditkit.records.ledger import Choice, Kind

MOST_MARKS = 8
ROWS_COMPARED = 2_000
FOLLOWING = 0.8  # the share of rows that a running balance must follow
FEWEST_MARKED = 3  # rows, in which any column may happen to have two values
FEWEST_ENTRIES = 20  # that must each balance, where not all of a journal is seen
MOST_COMPARED = 12  # columns of numbers, beyond which a table is no statement of account
SIDE_WORDS = dict.fromkeys(SIDES["debit"], 1) | dict.fromkeys(SIDES["credit"], -1)
ENDING = re.compile("[ぁ-ゖ]+")  # what Japanese grammar puts around a word
IDEOGRAPH = re.compile("[\u3040-\ud7af]")  # one or two make a whole word
FLAG_WORDS = frozenset(("ind", "indicator", "flag", "code", "kz", "kennzeichen"))
OF_ENTRIES = frozenset(("kind_of", "journal_entry", "voucher"))  # senses in Transaction type
OF_MOVES = frozenset(("money", "invoice", "inflow", "outflow"))  # senses that a side may have
OF_TRADE = frozenset(("supplier", "customer", "person", "invoice", "order", "quantity", "price"))


@dataclass(frozen=True)
class Net:
    """How to compute one signed amount, with debits positive, from two columns."""

    debit: str  # or the amount,
    credit: str  # and the column that gives its side
    signs: tuple[int, int] = (1, 1)  # -1 for a column that the file writes as negatives
    marks: dict[str, int] | None = None  # the sign that each mark of a side column stands for
    assumed: str = ""  # the mark that is taken for the debit, if nothing says which is

    @property
    def name(self) -> str:
        return f"{self.debit}{SIGNED_BY if self.marks else LESS}{self.credit}"

    def sides(self, table: pd.DataFrame) -> np.ndarray:
        """1 for a debit, -1 for a credit and NaN for a mark that is neither."""
        marks, (rows, written) = self.marks or {}, pd.factorize(table[self.credit])
        return np.array([*(marks.get(_mark(one), np.nan) for one in written), marks.get("", 1)])[
            rows
        ]

    def of(self, table: pd.DataFrame) -> pd.Series:
        if self.marks:
            return table[self.debit] * self.sides(table) + 0.0
        debit, credit = table[self.debit] * self.signs[0], table[self.credit] * self.signs[1]
        return debit.sub(credit, fill_value=0).round(6) + 0.0

    @property
    def choice(self) -> Choice:
        why = "debits count as positive and credits as negative"
        if self.assumed:
            why += f"; the mark {self.assumed.upper()} is taken for the debit"
        why += "".join(
            f"; {name} is written as negatives, so its sign is turned"
            for name, sign in zip((self.debit, self.credit), self.signs, strict=True)
            if sign < 0
        )
        return Choice("Added column", self.name, why, "--target")


class NetSearch:
    """Looks for the pair of columns, other than those to `skip`, that give a signed amount."""

    def __init__(
        self, table: pd.DataFrame, kinds: dict[str, Kind], skip: Collection[str] = ()
    ) -> None:
        self.table, self.head, self.kinds = table, table.iloc[:ROWS_COMPARED], kinds
        self.numbers = [
            name for name, kind in kinds.items() if kind == "number" and name not in skip
        ]
        self.amount = self._main_amount(self.numbers)

    @cached_property
    def sides(self) -> dict[str, set[str]]:
        """The commonest marks of each column that may give the amount's side, as it starts."""
        codes = [name for name, kind in self.kinds.items() if kind == "code" and self.amount]
        few = (name for name in codes if self.head[name].nunique() <= MOST_MARKS)
        written = {name: self.table[name].value_counts().index[:MOST_MARKS] for name in few}
        return {name: set(map(_mark, one)) for name, one in written.items()}

    def found(self) -> Net | None:
        """An obvious pair, whose net the file does not give."""
        net = self._surest
        if net is None or net.name in self.kinds:
            return None
        amounts = net.of(self.table)
        given = (
            np.isclose(self.table[name], sign * amounts, equal_nan=True).mean() > 0.9
            for name, sign in product(self.numbers, (1, -1))
            if name not in (net.debit, net.credit)
        )
        return None if any(given) else net

    def asked(self, first: str, second: str) -> Net:
        """The net of two columns that the user or a model names."""
        if first == second:
            raise InputError(
                f"--target names {first!r} twice. Name the debit and the credit column."
            )
        if self.kinds[second] == "number":
            return self._of_two(first, second)
        if net := (
            self._by_marks(first, second, names_side(second))
            or self._by_balance(first, second, self.table)
            or self._by_credit_words(first, second)
            or self._by_marks(first, second, named=True)
        ):
            return net
        written = set(_marks(self.table[second]))
        marks = _known_marks(written, named=True)
        if strange := written - marks.keys():
            two = len(written) == 2 and (strange == written or all(map(_is_word, written)))
            if two or all("invoice" in senses(mark) for mark in written):  # and no credit notes
                return _of_unknown_marks(first, second, written)
            raise InputError(
                f"Column {second!r} holds {min(strange)!r}, which is neither a debit nor a "
                f'credit. Correct it, or pass --target "{first}".'
            )
        return Net(first, second, marks=marks)

    def doubt(self) -> str:
        """A warning, where there is no pair and yet money seems to go both ways. Otherwise ""."""
        amount = self.amount
        if (
            self._surest
            or len(self.numbers) > MOST_COMPARED
            or (amount and self._is_signed(amount))
        ):
            return ""
        for pair in self._sharing_pairs():
            if amount in (None, *pair):
                return (
                    f"Columns {pair[0]!r} and {pair[1]!r} share the rows between them, and only "
                    "one can be tested. If they are money out and in, pass "
                    f'--target "{",".join(pair)}".'
                )
        if amount is None:
            return ""
        unsigned = f"Column {amount!r} is added up as written, with no credits, though"
        for name, marks in self.sides.items():
            if len(_sides_shown(marks)) == 2 and "no_side" not in senses(name):
                return (
                    f"{unsigned} column {name!r} calls some rows debits and some credits. To sign "
                    f'those, and leave its other rows unscored, pass --target "{amount},{name}".'
                )
            if self._may_be_sides(amount, name) or (
                _is_neutral(name) and self._cancels(amount, name)
            ):
                return (
                    f"{unsigned} the marks in column {name!r} may be debit and credit. "
                    f'If they are, pass --target "{amount},{name}".'
                )
        if any(
            {1, -1} <= set(signs)
            for signs in _balance_signs(self.head, self.head[amount], self.numbers)
        ):
            return (
                f"{unsigned} a running balance rises by some of its amounts and falls by others. "
                "Export the ledger with signs, or with a column that gives each row's side."
            )
        return ""

    @cached_property
    def _surest(self) -> Net | None:
        return next(filter(None, self._pairs()), None) if len(self.table) else None

    def _pairs(self) -> Iterator[Net | None]:
        """What each sort of evidence gives, the surest first."""
        yield from (self._of_two(*pair) for pair in _headed_pairs(self.numbers, "debit", "credit"))
        yield from (
            self._by_flow(*pair) for pair in _headed_pairs(self.numbers, "outflow", "inflow")
        )
        amount = str(self.amount)
        for name in sorted(self.sides, key=lambda name: not names_side(name)):
            named = names_side(name)
            if named or ("no_side" not in senses(name) and _sides_shown(self.sides[name])):
                yield self._by_marks(amount, name, named)
        if 1 < len(self.numbers) <= MOST_COMPARED:
            yield from (self._by_values(*pair) for pair in self._sharing_pairs())
            if self.sides and list(_balance_signs(self.head, self.head[amount], self.numbers)):
                for rows, name in product((self.head, self.table), self.sides):
                    yield self._by_balance(amount, name, rows)
        for name in self.sides:
            if self._may_be_sides(amount, name) and self._cancels(amount, name):
                yield _of_unknown_marks(amount, name, self._two_marks(name))

    def _main_amount(self, numbers: list[str]) -> str | None:
        """The column that a side would belong to: a full one of money, and no running balance.

        The amount comes before a fee, and the booked amount before an original one.
        """
        head = self.head
        filled = [name for name in numbers if 2 * head[name].count() > len(head)]
        money = [name for name in filled if meaning(name) == "money"]
        unknown = [name for name in filled if not meaning(name) and not heading_type(name)]

        def by_heading(name: str) -> tuple[bool, ...]:
            said = senses(name)
            return "foreign" in said, not said & {"amount", "total"}, "home" not in said

        def by_values(name: str) -> tuple[bool, ...]:
            moved = (_balance_signs(head, head[one], [name]) for one in unknown)
            return any(True for each in moved for _ in each), not (head[name] % 1 > 0).any()

        return min(
            money or unknown[:MOST_COMPARED], key=by_heading if money else by_values, default=None
        )

    def _is_signed(self, amount: str) -> bool:
        return bool((self.table[amount].to_numpy() < 0).any())

    def _of_two(self, *pair: str) -> Net:
        debit, credit = (
            -1 if (self.table[name] < 0).sum() > 9 * (self.table[name] > 0).sum() else 1
            for name in pair
        )
        return Net(pair[0], pair[1], (debit, credit))

    def _by_flow(self, out: str, into: str) -> Net | None:
        """Columns headed as out and in, if they hold the ledger's money and no row fills both."""
        filled = self.table[self.numbers].abs() > 0
        money = [name for name in self.numbers if heading_type(name) == "money"]
        others = [name for name in money if meaning(name) != "extra" and name not in (out, into)]
        unrelated = heading_type(out) == "quantity" or (filled[others].mean() > 0.5).any()
        return (
            None
            if unrelated or (filled[out] & filled[into]).mean() >= 0.1
            else self._of_two(out, into)
        )

    def _sharing_pairs(self) -> Iterator[tuple[str, str]]:
        """The pairs of columns of which nearly every row fills one, and hardly any row both."""
        rows = self.head if self.head[self.numbers].any().all() else self.table  # one starts late
        filled = (np.abs(rows[self.numbers].to_numpy(float)) > 0).astype(float)
        both = filled.T @ filled
        for first, second in combinations(range(len(self.numbers)), 2):
            alone = both[first, first], both[second, second]
            if 10 * both[first, second] < min(alone) and sum(alone) >= 0.9 * len(filled):
                yield self.numbers[first], self.numbers[second]

    def _by_values(self, first: str, second: str) -> Net | None:
        """Two columns that are headed by marks, or that a balance follows, or with equal totals."""
        others = [name for name in self.numbers if name not in (first, second)]
        marks = _known_marks({_mark(first), _mark(second)}, named=False)
        details = self._main_amount(others)  # of another amount
        sides = None if details else (marks.get(_mark(first)), marks.get(_mark(second)))
        net = self._of_two(first, second)
        amounts = net.of(self.head)
        moves = {
            np.sign(np.nansum(signs))
            for signs in _balance_signs(self.head, amounts, others)
            if abs(np.nansum(signs)) >= FOLLOWING * (len(signs) - 1)
        }
        # As on a bank statement, the debit is what lowers the balance.
        if sides == (1, -1) or -1 in moves:
            return net
        if sides == (-1, 1) or moves:
            return self._of_two(second, first)
        named = any(heading_type(one) in ("money", "quantity") for one in self.numbers)
        return net if not named and _is_journal(amounts) else None

    def _by_marks(self, amount: str, name: str, named: bool) -> Net | None:
        """An amount with no signs of its own, and a column whose values are sides.

        `named`: its heading or the user says that they are.
        """
        counts = _marks(self.table[name])
        marks = _known_marks(set(counts), named)
        known = counts.keys() & marks.keys()
        spelt_out = named and all(len(mark) > 1 for mark in known)  # DC may be a depot: C, D or E
        least = (0.6 if spelt_out else 0.95) * counts.total()
        if not known or sum(counts[mark] for mark in known) < least:
            return None
        shown = {marks[mark] for mark in known}
        if len(shown) == 1:  # some statements mark only one side, and leave the other blank
            if not self.table[name].isna().any() or not (named or known <= {"cr", "dr"}):
                return None
            marks |= {"": -shown.pop()}
        net = Net(amount, name, marks=marks)
        signed = ((self.table[amount] < 0).groupby(net.sides(self.table)).mean() > 0.5).any()
        return None if signed else net

    def _by_credit_words(self, amount: str, name: str) -> Net | None:
        """Words such as Credit note or Refund, among others that name no side."""
        written = set(_marks(self.table[name]))
        if set(_side_words(written).values()) != {-1}:
            return None
        if written <= _known_marks(written, named=True).keys():
            return None
        net = _of_unknown_marks(amount, name, written)
        negative, credit = self.table[amount] < 0, net.sides(self.table) < 0
        if negative[credit].any() or negative[~credit].mean() > 0.5:
            raise InputError(
                f"Column {amount!r} has signs already, which {name!r} would turn. "
                f'Remove them, or pass --target "{amount}".'
            )
        return net

    def _by_balance(self, amount: str, name: str, rows: pd.DataFrame) -> Net | None:
        """Marks in any language, if a running balance falls with some and rises with the others."""
        if (rows[amount] < 0).any():
            return None
        for signs in _balance_signs(rows, rows[amount], self.numbers):
            moves = pd.Series(signs, rows.index).groupby(rows[name].fillna("").map(_mark)).mean()
            if len(moves) == 2:  # the first row shows no step, and may be the only one of its side
                moves = moves.fillna(-moves.mean())
            marks = {str(mark): -int(np.sign(move)) for mark, move in moves.dropna().items()}
            if (moves.dropna().abs() >= FOLLOWING).all() and set(marks.values()) == {1, -1}:
                return Net(amount, name, marks=marks)
        return None

    def _two_marks(self, name: str) -> set[str]:
        """A column's marks, but for any that come late to join two others."""
        first = set(_marks(self.head[name]))
        return first if len(first) == 2 else self.sides[name]

    def _may_be_sides(self, amount: str, name: str) -> bool:
        """Whether a column's marks are like sides, though they are not all known as such."""
        marks, order = self._two_marks(name), list(self.kinds)
        if self._is_signed(amount):
            return False
        if len(marks) == 2 and names_side(name):
            return True
        beside = abs(order.index(name) - order.index(amount)) == 1
        if any(len(mark) > 2 or IDEOGRAPH.search(mark) for mark in marks):
            return self._may_be_side_words(amount, name, beside)
        initials = len(marks) == 2 and all(map(str.isalpha, marks))
        answers = marks & MARKS["yes"] and marks & MARKS["no"]
        if not initials or answers or abs(ord(max(marks)[-1]) - ord(min(marks)[-1])) == 1:  # A, B
            return False
        paired = marks <= _known_marks(marks, named=True).keys()
        return _is_neutral(name) and (paired or (beside and "pay" not in senses(amount)))

    def _may_be_side_words(self, amount: str, name: str, beside: bool) -> bool:
        """A word for a credit, or two of no other meaning, under a heading such as Type.

        A heading that is not known counts beside the amount, or where that is the only figure.
        Unknown words count only in a bare cash book: in a list of trade they sort what is traded.
        """
        each, marks = [word_senses(word) for word in words(name)], self._two_marks(name)
        if SIDES["others"] & {*words(name), *(marks if len(marks) == 2 else ())}:
            return False
        if any(one and (one & {"money", "no_side"} or not one & OF_ENTRIES) for one in each):
            return False
        alone = all(one == amount or heading_type(one) == "balance" for one in self.numbers)
        if "pay" in senses(amount) or not (all(each) or beside or alone):
            return False
        if -1 in _side_words(self.sides[name]).values():
            return len(self.sides[name]) > 1 or bool(self.table[name].isna().any())
        if any(senses(one) & OF_TRADE for one in self.kinds):
            return False
        rows = self.table[name].count()
        on_all = rows > FEWEST_MARKED and rows >= 0.95 * self.table[amount].count()
        return len(marks) == 2 and on_all and all(_may_be_side(mark, all(each)) for mark in marks)

    def _cancels(self, amount: str, name: str) -> bool:
        """Whether the amounts under a column's two marks balance, as a journal's do."""
        marks = self._two_marks(name)
        return len(marks) == 2 and _is_journal(_of_unknown_marks(amount, name, marks).of(self.head))


def _is_journal(amounts: pd.Series) -> bool:
    """Whether they come to nothing, and are too varied to do so by chance, as a few prices may."""
    settled = np.abs(np.nancumsum(amounts)) < HALF_CENT
    cut_short = len(amounts) == ROWS_COMPARED and settled.sum() >= FEWEST_ENTRIES
    return bool(
        settled[-ROWS_COMPARED // 10 if cut_short else -1 :].any()
    ) and amounts.abs().nunique() > max(2, amounts.count() ** 0.5)


def _of_unknown_marks(amount: str, name: str, marks: set[str]) -> Net:
    """Unknown marks are on the other side from any known word.

    Failing that, the debit is the later in the alphabet, as in D/C and S/H: the same in any file.
    """
    known = _side_words(marks) or {max(marks): 1}
    signs = dict.fromkeys(marks, -max(known.values())) | known
    debits = sorted(mark for mark, sign in signs.items() if sign > 0)
    return Net(amount, name, marks=signs, assumed="/".join(debits))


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


def _balance_signs(
    table: pd.DataFrame, moves: pd.Series, numbers: list[str]
) -> Iterator[np.ndarray]:
    """For each running balance, in either order of rows: 1 where a row's amount raises it.

    It is -1 where the amount lowers it, and NaN where it does neither.
    """
    amounts = moves.to_numpy()
    for name in numbers:
        balance = table[name].to_numpy()
        for steps in (np.diff(balance, prepend=np.nan), -np.diff(balance, append=np.nan)):
            fits = (np.abs(np.abs(steps) - np.abs(amounts)) < HALF_CENT) & (amounts != 0)
            if fits.sum() >= max(2, FOLLOWING * (len(steps) - 1)):
                yield np.where(fits, np.sign(steps * amounts), np.nan)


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
    return (
        plain("".join(word for word in words(heading) if word not in FLAG_WORDS))
        in SIDES["headings"]
    )


def _is_neutral(heading: str) -> bool:
    """Whether it says nothing of its column, or no more than Type does."""
    said = senses(heading)
    return not said or ("kind_of" in said and "no_side" not in said)


def _sides_shown(written: set[str]) -> set[int]:
    return {sign for mark, sign in _known_marks(written, named=False).items() if mark in written}


def _side_words(written: set[str]) -> dict[str, int]:
    """The sign of those marks that are whole words for a side, or for a reversal."""
    known = dict.fromkeys(SIDES["reversals"], -1) | _known_marks(written, named=False)
    return {mark: known[mark] for mark in written if mark in known and _is_word(mark)}


def _is_word(mark: str) -> bool:
    return len(mark) > 1 or bool(IDEOGRAPH.match(mark))


def _may_be_side(mark: str, phrases: bool) -> bool:
    """Whether it is a word, or one of `phrases`, with no known meaning that rules a side out."""
    said = senses(mark)
    other = "no_side" in said or (said and not said & OF_MOVES)
    listed = any(mark in one for one in MARKS.values())
    return _is_word(mark) and not (
        other or listed or re.search(r"\d" if phrases else r"[\d ]", mark)
    )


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
