"""A journal as its tests see it: entries, each with its lines, as arrays of numbers and codes.

Each partition hands back only the columns that have a role. They are joined in one process, and put
in an order that depends on the cells alone. Arrays by line are kept few and narrow, so that ten
million lines fit in memory.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.scope import Scope
from auditkit.checks.wording import date_of, named
from auditkit.columns.journal import times_of_day
from auditkit.keys import BLANK, NO_DAY, as_text, code_hashes, joint_ids, sizes, sort_order
from auditkit.lexicon import NARRATIVES, plain
from auditkit.phrases import count, money
from auditkit.records.columns import Columns
from auditkit.settings import Settings

ROUNDING = 4  # units: less than a cent
MANY_ACCOUNTS = 5  # an entry with so many, on the journal's first day, opens the books
FEWEST_CLOSED = 3
FEWEST = 3  # other entries, to make a habit
SLICE = 250_000  # texts are worked on so many at a time, as each step copies them
NUMBERS_AND_MARKS = r"(?:[a-z]*[0-9][a-z0-9]*|[ -/:-@])+"


class Codes(NamedTuple):
    """One column's values, numbered alike in any order of rows, whatever their case."""

    column: str
    ids: np.ndarray  # by line; BLANK for an empty cell
    spellings: pd.Series  # by number

    @classmethod
    def of(cls, column: str, at: np.ndarray, texts: pd.Series) -> "Codes":
        """From each line's position in `texts`, which may be BLANK."""
        ids, first = _numbered(np.concatenate([code_hashes(some) for some in _slices(texts)]))
        _release_memory()
        return cls(column, ids[at], texts.iloc[first].reset_index(drop=True))

    def name(self, line: int) -> str:
        """Account '6100'."""
        if self.ids[line] == BLANK:
            return f"a blank {self.column}"
        return named(self.column, self.spellings.iat[self.ids[line]])

    def reduced(self, pattern: str) -> "Codes":
        """The values in lower case, with no accents, and without what the pattern finds."""
        texts = pd.concat(_without(pattern, some) for some in _slices(self.spellings))
        at, distinct = pd.factorize(texts)
        return Codes.of(
            self.column, np.append(at, BLANK).astype(np.int32)[self.ids], pd.Series(distinct)
        )

    def matches(self, pattern: str) -> np.ndarray:
        """By line: whether the pattern is found in its value."""
        return np.append(self.spellings.str.contains(pattern), False)[self.ids]


class Part(NamedTuple):
    """What one partition hands back: arrays by line, and the texts that those of codes point to."""

    lines: dict[str, np.ndarray]
    codes: dict[str, tuple[np.ndarray, pd.Series]]  # the entry's number comes first


class Journal:
    """Every entry, and those of a reference file. An entry's lines lie together, largest first.

    Habits are learnt from the `normal` entries, and signs are sought in the `tested` ones. Where
    nothing is marked, these are the same. Neither include opening or closing entries.
    """

    def __init__(self, parts: list[Part], columns: Columns, settings: Settings) -> None:
        def joined(name: str) -> np.ndarray:
            _release_memory()
            return np.concatenate([part.lines.pop(name) for part in parts])

        self.columns, self.settings = columns, settings
        codes = [_joined_codes(name, parts) for name in list(parts[0].codes)]
        records, units = joined("record"), joined("units")
        keys = codes[0].ids, records < 0, joined("piece")
        order = sort_order(*keys, -np.abs(units), units > 0, *(code.ids for code in codes[1:]))
        order = order.astype(np.int32)
        begins = np.append(True, np.any([np.diff(key[order]) != 0 for key in keys], axis=0))

        # By line.
        self.entry = begins.cumsum(dtype=np.int32) - 1
        self.starts = self.lines[begins]
        self.units, self.records = units[order], records[order]
        self.debit = self.units > 0
        self._codes = {code.column: code._replace(ids=code.ids[order]) for code in codes}
        del codes, keys, records, units
        for column in filter(None, (columns.user, columns.approver, columns.description)):
            ids = self._codes[column].ids  # often given on one line of the entry
            ids[ids == BLANK] = ids[self.first_line(ids != BLANK)][self.entry[ids == BLANK]]
        self.number, self.account, self.description, self.user, self.currency = map(
            self.codes,
            (columns.entry, columns.account, columns.description, columns.user, columns.currency),
        )
        self.wording = self.description.reduced(NUMBERS_AND_MARKS)
        # A posting is an account on one side.
        self.posting = self.sided(np.where(self.units == 0, BLANK, self.account.ids))

        # By entry.
        self.count = len(self.starts)
        self.day = np.minimum.reduceat(joined("day")[order], self.starts).astype(np.int64)
        self.entered = np.fmax.reduceat(joined("entered")[order], self.starts)
        self.size = (self.sum(np.abs(self.units)) + np.abs(self.sum(self.units))) / 2
        self.own = self.records[self.starts] >= 0  # not the reference's
        tested, known = (self.sum(joined(name)[order]) > 0 for name in ("tested", "known"))
        del order
        tested &= self.own
        self.marked = not tested.all()
        self.opens, self.closes = self._opening(), self._closing()
        self.ordinary = ~self.opens & ~self.closes & (self.size > 0)
        self.tested = self.ordinary & tested
        self.tested_count = int(self.tested.sum())
        self.normal = self.ordinary & (~tested if self.marked else ~known)

    def codes(self, column: str | None) -> Codes:
        """With no such column, every line is blank."""
        blank = np.broadcast_to(np.int32(BLANK), len(self.entry))
        return self._codes.get(column or "", Codes("", blank, pd.Series([], dtype="str")))

    @property
    def further_codes(self) -> list[Codes]:
        """The party, and such predictors as a source or a department."""
        roles = self.columns.roles
        taken = {self.columns.currency, *(roles[role] for role in roles if role != "party")}
        return [codes for column, codes in self._codes.items() if column not in taken]

    def sided(self, ids: np.ndarray) -> np.ndarray:
        """By line: a number for a code together with the line's side, or BLANK if the code is."""
        return np.where(ids == BLANK, BLANK, 2 * ids + self.debit)

    @property
    def lines(self) -> np.ndarray:
        return np.arange(len(self.entry), dtype=np.int32)

    @property
    def posted_money(self) -> np.ndarray:
        """By line: the money in all the lines of its entry that have its posting."""
        return self.money_of(first_alike(self.entry, self.posting))

    @cached_property
    def postings(self) -> np.ndarray:
        """By entry: how many different accounts it debits, and credits."""
        return self.sum(is_first(self.entry, self.posting)).astype(np.int32)

    @cached_property
    def opposite(self) -> np.ndarray:
        """By line: the largest line on the other side of its entry, or else the entry's first."""
        debit, credit = self.first_line(self.debit), self.first_line(self.units < 0)
        return np.where(self.debit, credit[self.entry], debit[self.entry])

    def across(self, ids: np.ndarray) -> np.ndarray:
        """By line: the code of its `opposite`, or BLANK in an entry that has only one side."""
        return np.where(self.debit == self.debit[self.opposite], BLANK, ids[self.opposite])

    @cached_property
    def kind(self) -> np.ndarray:
        """By entry: equal where the largest debit and credit go to the same two accounts."""
        sides = self.posting[self.starts], self.posting[self.opposite[self.starts]]
        return joint_ids(np.minimum(*sides), np.maximum(*sides)).astype(np.int32)

    @cached_property
    def month(self) -> np.ndarray:
        return self.day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int32)

    @cached_property
    def day_of_month(self) -> np.ndarray:
        """By entry: counting from 1, but -1 for a month's last day."""
        day = self.day - last_days(self.month - 1)
        return np.where(self.day == last_days(self.month), -1, day).astype(np.int8)

    def _opening(self) -> np.ndarray:
        """By entry: whether it brings balances forward.

        On its file's first day, either many accounts or a word that says so is enough. At the start
        of a later month it takes both.
        """
        first = pd.Series(self.day).groupby(self.own).transform("min").to_numpy()
        on_first = (self.day == first) & (first != NO_DAY) & (first < self.day.max())
        words = self.wording, self.account.reduced(NUMBERS_AND_MARKS)
        says = self.sum(np.any([each.matches(NARRATIVES["opening"]) for each in words], axis=0)) > 0
        is_long = self.postings >= MANY_ACCOUNTS
        at_start = on_first & (says | (is_long & (sizes(self.kind) <= 2)))
        return at_start | ((self.day_of_month == 1) & says & is_long)

    def _closing(self) -> np.ndarray:
        """By entry: whether it closes accounts, on a month's last day on which several are closed.

        A closing line leaves its account at nothing. Most are also the greater part of the year's
        money on their side; any others go to the same account as those do.
        """
        at_end = self.day_of_month == -1
        at = np.flatnonzero(at_end[self.entry] & is_first(self.entry, self.posting))
        own, month, money = self.own[self.entry], self.month[self.entry], self.posted_money[at]
        monthly = joint_ids(own, self.account.ids, month).astype(np.int32)
        line = np.zeros(monthly.max() + 1, dtype=np.int64)  # one of each account and month
        line[monthly] = self.lines
        moved = pd.DataFrame({"units": np.bincount(monthly, self.units), "n": np.bincount(monthly)})
        moved = moved.assign(own=own[line], account=self.account.ids[line])
        so_far = (
            moved.iloc[sort_order(month[line])].groupby(["own", "account"]).cumsum().sort_index()
        )
        is_older = so_far["n"] > np.bincount(monthly, at_end[self.entry])
        monthly = monthly[at]
        closing = ((so_far["units"].abs() <= ROUNDING) & is_older).to_numpy()[monthly]
        closing &= money == pd.Series(money).groupby(monthly).transform("max").to_numpy()
        side = joint_ids(own, self.posting, month // 12)
        surely = closing & (2 * money > np.bincount(side, np.abs(self.units))[side[at]])
        days = joint_ids(own[at], month[at])
        closed_to = joint_ids(days, self.account.ids[self.opposite[at]])
        closing &= np.bincount(days, surely)[days] >= FEWEST_CLOSED
        closing &= np.bincount(closed_to, surely)[closed_to] > 0
        return at_end & (2 * np.bincount(self.entry[at], closing, self.count) >= self.postings)

    def sum(self, by_line: np.ndarray) -> np.ndarray:
        """By entry."""
        return np.add.reduceat(by_line, self.starts, dtype=float)

    def money_of(self, first: np.ndarray) -> np.ndarray:
        """By line: the money in all the lines that have the same `first_alike`."""
        return np.bincount(first, np.abs(self.units))[first]

    def first_line(self, wanted: np.ndarray) -> np.ndarray:
        """By entry: the largest of the `wanted` lines, or the largest of all if none is wanted."""
        first = np.minimum.reduceat(np.where(wanted, self.lines, len(wanted)), self.starts)
        return np.where(first < len(wanted), first, self.starts)

    def lines_of(self, entry: int) -> slice:
        return slice(self.starts[entry], self.starts[entry + 1] if entry + 1 < self.count else None)

    def records_of(self, *entries: int) -> tuple[int, ...]:
        records = {at for entry in entries for at in self.records[self.lines_of(entry)].tolist()}
        return tuple(sorted(records - {-1}))

    def currency_of(self, entry: int) -> str:
        currency = self.currency.ids[self.starts[entry]]
        return "" if currency == BLANK else self.currency.spellings.iat[currency]

    def money(self, units: float, entry: int) -> str:
        """An amount in the entry's currency."""
        return money(units / UNITS, self.currency_of(entry))

    def name(self, entry: int) -> str:
        """Entry 'J1042' or, if it has no number, An entry with Date '2025-03-31'."""
        if self.number.ids[self.starts[entry]] != BLANK:
            return self.number.name(self.starts[entry])
        if self.day[entry] == NO_DAY:
            return "An entry with no number"
        return f"An entry with {named(self.columns.date, date_of(self.day[entry]))}"

    def side(self, line: int) -> str:
        return "debit" if self.debit[line] else "credit"

    def posted(self, line: int) -> str:
        """debits Account '6100'."""
        return f"{self.side(line)}s {self.account.name(line)}"

    def others(self, how_many: int) -> str:
        """'23 other entries', or '23 normal entries' where some are marked so."""
        which = "normal" if self.marked else "other"
        entries = count(int(how_many), f"{which} entry", f"{which} entries")
        return entries if how_many else f"no {which} entry"


def journal_of(scope: Scope) -> Journal:
    """To be reached through `scope.shared`, so that it is built once."""
    parts = scope.map(_part, scope.columns, True, by=("entry",))
    if scope.reference is not None and scope.columns.entry in scope.reference.names:
        names = tuple(parts[0].codes)
        parts += scope.reference.map(_part, scope.columns, False, names, by=("entry",))
    return Journal(parts, scope.columns, scope.settings)


def first_alike(entry: np.ndarray, key: np.ndarray) -> np.ndarray:
    """For each line, the first line of its entry that has the same key."""
    keys = entry.astype(np.int64) << 32
    keys += key
    order = keys.argsort(kind="stable").astype(np.int32)  # quick, as the entries are in order
    keys.sort(kind="stable")
    begins = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    del keys
    first = np.empty_like(order)
    first[order] = order[begins][begins.cumsum(dtype=np.int32) - 1]
    return first


def is_first(entry: np.ndarray, key: np.ndarray) -> np.ndarray:
    return first_alike(entry, key) == np.arange(len(entry), dtype=np.int32)


def recurring(ids: np.ndarray) -> np.ndarray:
    """BLANK in place of the codes that are on too few lines to have habits."""
    return np.where((np.bincount(ids - BLANK) >= FEWEST)[ids - BLANK], ids, BLANK)


def last_days(months: np.ndarray) -> np.ndarray:
    return (months + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) - 1


def _slices(texts: pd.Series) -> Iterator[pd.Series]:
    return (texts.iloc[at : at + SLICE] for at in range(0, max(len(texts), 1), SLICE))


def _numbered(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each text, and then BLANK; and the position of a text with each number."""
    named = np.flatnonzero(hashes != code_hashes(pd.Series([""]))[0])
    ids = np.full(len(hashes) + 1, BLANK, dtype=np.int32)
    _, first, ids[named] = np.unique(hashes[named], return_index=True, return_inverse=True)
    return ids, named[first]


def _release_memory() -> None:
    """What many small arrays have freed would stay with the process, of no use to large ones."""
    pa.system_memory_pool().release_unused()


def _without(pattern: str, texts: pd.Series) -> pd.Series:
    texts = texts.str.lower()
    accented = ~texts.str.isascii()
    return texts.mask(accented, texts[accented].map(plain)).str.replace(pattern, " ", regex=True)


def _joined_codes(column: str, parts: list[Part]) -> Codes:
    _release_memory()
    at, texts = zip(*(part.codes.pop(column) for part in parts), strict=True)
    before = np.cumsum([0, *map(len, texts[:-1])], dtype=np.int32)
    for own, shift in zip(at, before, strict=True):
        own[own != BLANK] += shift
    return Codes.of(column, np.concatenate(at), pd.concat(texts, ignore_index=True))


def _part(entries: Entries, columns: Columns, own: bool, names: tuple[str, ...] = ()) -> Part:
    """A reference is asked for the `names` of the ledger's codes, and may lack some."""
    table = entries.table
    roles = (columns.account, columns.description, columns.party, columns.user, columns.approver)
    coded = (n for n in columns.using if n in table and table[n].dtype.kind not in "fiuM")
    names = names or tuple(filter(None, (columns.entry, columns.currency, *roles, *coded)))
    # A date that stands in for the entry is no number.
    held = [n for n in dict.fromkeys((*names, columns.contra)) if n in table and n != columns.date]
    cells = table[held].reindex(columns=list(dict.fromkeys((*names, *held))))
    lines = {
        "record": entries.records.astype(np.int32) if own else np.full(len(table), -1, np.int32),
        "units": entries.units,
        "day": entries.day.astype(np.int32),
        "entered": _entered(table, columns),
        "tested": entries.tested,
        "known": np.broadcast_to(entries.results.get("known", False), len(table)),
    }
    if columns.contra in cells:  # each row is an entry, and gives its second line here
        lines["piece"] = entries.day + (np.arange(len(table)) << 32)
        lines = {name: np.tile(values, 2) for name, values in lines.items()}
        lines["units"][len(table) :] *= -1
        cells = pd.concat([cells, cells.assign(**{str(columns.account): cells[columns.contra]})])
    else:
        lines["piece"] = _pieces(entries, columns.entry == columns.date)
    return Part(lines, {name: _distinct(cells[name]) for name in names})


def _distinct(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    at, values = pd.factorize(cells)
    return at.astype(np.int32), as_text(pd.Series(values))


def _entered(table: pd.DataFrame, columns: Columns) -> np.ndarray:
    """A time of day in a column of its own belongs to the date of entry, or to the only date."""
    has_time = columns.entered_time in table
    day = columns.entered or (columns.date if has_time else None)
    entered = np.asarray(table.get(day, np.datetime64("NaT")), "datetime64[s]")
    if has_time:
        entered = entered.astype("datetime64[D]") + times_of_day(table[columns.entered_time])
    return np.broadcast_to(entered, len(table))


def _pieces(entries: Entries, by_date: bool) -> np.ndarray:
    """What tells apart the entries that share a number, or that have none.

    A number that starts anew each month or year is several entries if its lines balance on most
    of their days. Lines with no number are one entry a day, less any pairs that cancel.
    """
    number, units = entries.ids(entries.columns.entry), entries.units
    unnumbered, number = (number == BLANK) | by_date, number - BLANK
    dated = joint_ids(number, entries.day)
    balances = np.abs(np.bincount(dated, units))[dated] <= ROUNDING
    days, balancing = (np.bincount(number, share / sizes(dated))[number] for share in (1, balances))
    piece = np.where(unnumbered | (balancing > days / 2 - 0.01), entries.day, 0)
    at = np.flatnonzero(unnumbered)
    alike = joint_ids(dated[at], np.abs(units[at]))
    cancels = (sizes(alike) == 2) & (np.bincount(alike, units[at])[alike] == 0)
    piece[at] += np.abs(units[at]) * cancels << 20
    return piece
