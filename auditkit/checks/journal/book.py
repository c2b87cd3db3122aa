"""A journal as its tests see it: entries, each with its lines, as arrays of numbers and codes.

The partitions' lines are joined, and put in an order that depends on the cells alone.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.lines import (
    ROUNDING,
    Codes,
    Part,
    joined_codes,
    part_of,
)
from auditkit.checks.scope import Scope
from auditkit.checks.wording import date_of, named, when
from auditkit.engine.store import release_memory
from auditkit.keys import BLANK, NO_DAY, joint_ids, sizes, sort_order
from auditkit.lexicon import NARRATIVES
from auditkit.phrases import count, money
from auditkit.records.columns import Columns
from auditkit.settings import Settings

MANY_ACCOUNTS = 5  # an entry with so many, on the journal's first day, opens the books
FEWEST_CLOSED = 3
FEWEST = 3  # other entries, to make a habit
SERIES = 5  # so few entries between two accounts may be one scheme, so cannot vouch for each other
NUMBERS_AND_MARKS = rf"(?:[a-z]*[0-9][a-z0-9]*|[ -/:-@]|{NARRATIVES['month']})+"  # and months


class Journal:
    """Every entry, and those of a reference file. An entry's lines lie together, largest first.

    Habits are learnt from the `normal` entries, and signs are sought in the `tested` ones. Where
    nothing is marked, these are the same. Neither include opening or closing entries.
    """

    def __init__(self, parts: list[Part], columns: Columns, settings: Settings) -> None:
        def joined(name: str) -> np.ndarray:
            release_memory()
            return np.concatenate([part.lines.pop(name) for part in parts])

        self.columns, self.settings = columns, settings
        codes = [joined_codes(name, parts) for name in list(parts[0].codes)]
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
    def entries(self) -> np.ndarray:
        return np.arange(self.count, dtype=np.int32)

    @property
    def posted_money(self) -> np.ndarray:
        """By line: the money in all the lines of its entry that have its posting."""
        return self.money_of(first_alike(self.entry, self.posting))

    @property
    def main_money(self) -> np.ndarray:
        """By entry: the `posted_money` of its largest line, which `size` may count many times."""
        is_main = self.posting == self.posting[self.starts][self.entry]
        return np.abs(self.sum(self.units * is_main))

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
    def series(self) -> np.ndarray:
        """By entry: equal where the kind, the currency and the largest line's wording are."""
        codes = (each.ids[self.starts] for each in (self.wording, self.currency))
        return joint_ids(self.kind, *codes).astype(np.int32)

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

    def fingerprints(self, sign: int = 1) -> np.ndarray:
        """By entry: a hash of its accounts, its currencies, and its amounts times `sign`."""
        hashes = pd.util.hash_array(sign * self.units)
        hashes += self.account.ids.astype(np.uint64)
        hashes += self.currency.ids.astype(np.uint64) << 32
        return np.add.reduceat(pd.util.hash_array(hashes), self.starts).view(np.int64)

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

    def dated(self, entry: int) -> str:
        """an entry on 2025-03-31."""
        return f"{'an' if self.own[entry] else 'a reference'} entry{when(self.day[[entry]])}"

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
    parts = scope.map(part_of, scope.columns, True, by=("entry",))
    if scope.reference is not None and scope.columns.entry in scope.reference.names:
        names = tuple(parts[0].codes)
        parts += scope.reference.map(part_of, scope.columns, False, names, by=("entry",))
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
    """BLANK in place of the codes on too few lines to have habits, or too many to be a clue."""
    lines = np.bincount(ids - BLANK)
    return np.where(((lines >= FEWEST) & (lines <= len(ids) / 2))[ids - BLANK], ids, BLANK)


def last_days(months: np.ndarray) -> np.ndarray:
    return (months + 1).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) - 1
