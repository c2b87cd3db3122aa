"""A journal as its tests see it: entries, each with its lines, as arrays of numbers and codes.

Each partition gathers its lines into entries and keeps only the columns that have a role. The
partitions are then joined and put in an order that depends on the cells alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.scope import Key, Scope
from auditkit.checks.wording import date_of, named
from auditkit.keys import (
    BLANK,
    NO_DAY,
    code_ids,
    code_key,
    distinct_within,
    joint_ids,
    run_starts,
    sizes,
)
from auditkit.lexicon import NARRATIVES, plain
from auditkit.phrases import count, money
from auditkit.records.columns import Columns
from auditkit.settings import Settings

ENTRY: Key = ("entry",)
ROUNDING = 4  # units: less than a cent
MANY_ACCOUNTS = 5  # an entry with so many, on the journal's first day, opens the books
FEWEST_CLOSED = 3


@dataclass(frozen=True)
class Codes:
    """One column's values, numbered in alphabetical order whatever their case."""

    column: str
    ids: np.ndarray  # by line; BLANK for an empty cell
    spellings: pd.Series  # by number

    @classmethod
    def of(cls, column: str, parts: list[pd.Series]) -> "Codes":
        """From each partition's cells, as categories."""
        cells = pd.api.types.union_categoricals(parts, sort_categories=True)
        spellings = pd.Series(cells.categories, dtype="str")
        keys = code_key(spellings)
        ids = pd.factorize(keys.where(keys != ""), sort=True)[0]
        first = spellings[ids != BLANK].groupby(ids[ids != BLANK]).first()
        return cls(column, np.append(ids, BLANK)[cells.codes], first)

    def name(self, line: int) -> str:
        """Account '6100'."""
        if self.ids[line] == BLANK:
            return f"a blank {self.column}"
        return named(self.column, self.spellings.iat[self.ids[line]])

    @cached_property
    def plain(self) -> pd.Series:
        """The spellings in lower case, with no accents."""
        accented = ~self.spellings.str.isascii()
        return self.spellings.str.lower().mask(accented, self.spellings[accented].map(plain))

    def says(self, narrative: str) -> np.ndarray:
        """By line: whether its value has a word of that list in the lexicon."""
        return np.append(self.plain.str.contains(NARRATIVES[narrative]), False)[self.ids]

    def grouped(self, keys: pd.Series) -> np.ndarray:
        """By line: a number for its value's key, or BLANK if that is empty. `keys` is by value."""
        return np.append(pd.factorize(keys.where(keys != ""), sort=True)[0], BLANK)[self.ids]


class Part(NamedTuple):
    """What one partition hands back of its lines. The first of the codes is the entry's number."""

    lines: pd.DataFrame
    codes: dict[str, pd.Series]


class Journal:
    """Every entry, and those of a reference file. An entry's lines lie together, largest first."""

    def __init__(self, parts: list[Part], columns: Columns, settings: Settings) -> None:
        self.columns, self.settings = columns, settings
        codes = [Codes.of(name, [part.codes[name] for part in parts]) for name in parts[0].codes]
        table = pd.concat(part.lines for part in parts)
        lines = {name: values.to_numpy() for name, values in table.items()}
        keys = codes[0].ids, lines["record"] < 0, lines["piece"], lines["pair"]
        others = (code.ids for code in codes[1:])
        order = np.lexsort((*others, lines["units"], -np.abs(lines["units"]), *keys[::-1]))
        lines = {name: values[order] for name, values in lines.items()}

        # By line.
        self.entry = joint_ids(*(key[order] for key in keys))
        self.units, self.records = lines["units"], lines["record"]
        self.debit = self.units > 0
        self.starts = run_starts(self.entry)
        self._codes = {c.column: Codes(c.column, c.ids[order], c.spellings) for c in codes}
        for column in filter(None, (columns.user, columns.approver, columns.description)):
            ids = self._codes[column].ids  # often given on one line of the entry
            ids[ids == BLANK] = ids[self.first_line(ids != BLANK)][self.entry][ids == BLANK]

        # By entry.
        self.count = len(self.starts)
        self.day = np.minimum.reduceat(lines["day"], self.starts)
        self.entered = np.fmax.reduceat(lines["entered"], self.starts)
        keyed = self.entered.astype("datetime64[D]")
        self.keyed = np.where(np.isnat(keyed), NO_DAY, keyed.astype(np.int64))
        self.debits, self.credits = self.sum(self.units.clip(0)), self.sum((-self.units).clip(0))
        self.size = np.maximum(self.debits, self.credits)
        self.own = self.records[self.starts] >= 0  # not the reference's
        tested = self.own & (self.sum(lines["tested"]) > 0)
        self.marked = not tested.all()
        known = self.sum(lines["known"]) > 0
        ordinary = ~self.opens & ~self.closes & (self.size > 0)
        self.tested = tested & ordinary
        self.normal = ordinary & (~tested if self.marked else ~known)

    def codes(self, column: str | None) -> Codes:
        """With no such column, every line is blank."""
        if column is None or column not in self._codes:
            return Codes("", np.full(len(self.entry), BLANK), pd.Series([], dtype="str"))
        return self._codes[column]

    @cached_property
    def account(self) -> Codes:
        return self.codes(self.columns.account)

    @cached_property
    def description(self) -> Codes:
        return self.codes(self.columns.description)

    @cached_property
    def user(self) -> Codes:
        return self.codes(self.columns.user)

    @cached_property
    def currency(self) -> Codes:
        return self.codes(self.columns.currency)

    @cached_property
    def further_codes(self) -> list[Codes]:
        """The party, and such predictors as a source or a department."""
        roles = self.columns.roles
        taken = {self.columns.currency, *(roles[role] for role in roles if role != "party")}
        return [codes for column, codes in self._codes.items() if column not in taken]

    @cached_property
    def wordings(self) -> dict[str, np.ndarray]:
        """Ways in which descriptions are alike, the closest first, each with a number by line."""
        description, column = self.description, self.columns.description
        if column is None:
            return {}
        words = description.plain.str.replace(r"\S*\d\S*", "", regex=True)
        words = words.str.replace(r"\s+", " ", regex=True).str.strip()
        return {
            f"that {column}": description.ids,
            f"that {column}, numbers aside": description.grouped(words),
        }

    @cached_property
    def posting(self) -> np.ndarray:
        """By line: a number for its account and side, or BLANK if it lacks either."""
        posted = (self.account.ids != BLANK) & (self.units != 0)
        return np.where(posted, 2 * self.account.ids + self.debit, BLANK)

    @cached_property
    def postings(self) -> np.ndarray:
        """By entry: how many different accounts it debits, and credits."""
        return distinct_within(self.entry, self.posting)[self.starts]

    @cached_property
    def opposite(self) -> np.ndarray:
        """By line: the largest line on the other side of its entry, or else the entry's first."""
        debit, credit = self.first_line(self.debit), self.first_line(self.units < 0)
        return np.where(self.debit, credit[self.entry], debit[self.entry])

    @cached_property
    def kind(self) -> np.ndarray:
        """By entry: equal where the largest debit and credit go to the same two accounts."""
        sides = self.posting[self.starts], self.posting[self.opposite[self.starts]]
        return joint_ids(np.minimum(*sides), np.maximum(*sides))

    @cached_property
    def month(self) -> np.ndarray:
        return self.day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)

    @cached_property
    def day_of_month(self) -> np.ndarray:
        """By entry: counting from 1, but -1 for a month's last day."""
        dates = self.day.astype("datetime64[D]")
        is_last = (dates + 1).astype("datetime64[M]") != dates.astype("datetime64[M]")
        return np.where(is_last, -1, (dates - dates.astype("datetime64[M]")).astype(int) + 1)

    @cached_property
    def opens(self) -> np.ndarray:
        """By entry: whether it brings balances forward.

        On its file's first day, either many accounts or a word that says so is enough. At the start
        of a later month it takes both.
        """
        first = pd.Series(self.day).groupby(self.own).transform("min").to_numpy()
        on_first = (self.day == first) & (first != NO_DAY) & (first < self.day.max())
        says = self.sum(self.account.says("opening") | self.description.says("opening")) > 0
        is_long = self.postings >= MANY_ACCOUNTS
        at_start = on_first & (says | (is_long & (sizes(self.kind) <= 2)))
        return at_start | ((self.day_of_month == 1) & says & is_long)

    @cached_property
    def closes(self) -> np.ndarray:
        """By entry: whether it closes accounts, on a month's last day on which several are closed.

        A closing line leaves its account at nothing. Most are also the greater part of the year's
        money on their side; any others go to the same account as those do.
        """
        own, day = self.own[self.entry], self.day[self.entry]
        moves = pd.Series(self.units.astype(float)).groupby([own, self.account.ids, day])
        by_day, account_day = moves.sum().groupby(level=[0, 1]), moves.ngroup().to_numpy()
        emptied = (by_day.cumsum().abs() <= ROUNDING) & (by_day.cumcount() > 0)
        side = joint_ids(own, self.posting, self.month[self.entry] // 12)
        money = self.money_of(side)
        closing = emptied.to_numpy()[account_day] & first_of(self.entry, side)
        closing &= money == pd.Series(money).groupby(account_day).transform("max").to_numpy()
        surely = closing & (2 * money > np.bincount(side, np.abs(self.units))[side])
        days = joint_ids(own, day)
        closed_to = joint_ids(days, self.account.ids[self.opposite])
        closing &= np.bincount(days, surely)[days] >= FEWEST_CLOSED
        closing &= np.bincount(closed_to, surely)[closed_to] > 0
        return (self.day_of_month == -1) & (2 * self.sum(closing) >= self.postings)

    def money_of(self, key: np.ndarray) -> np.ndarray:
        """By line: the money in all the lines of its entry that have its key."""
        alike = joint_ids(self.entry, key)
        return np.bincount(alike, np.abs(self.units))[alike]

    def sum(self, by_line: np.ndarray) -> np.ndarray:
        """By entry."""
        return np.bincount(self.entry, weights=by_line)

    def as_large(self, units: np.ndarray, entries: np.ndarray, among: np.ndarray) -> np.ndarray:
        """How many entries `among` have that much money, in the currency of each of `entries`."""
        currency, found = self.currency.ids[self.starts], np.zeros(len(units))
        for each in np.unique(currency[entries]):
            ordered = np.sort(self.size[among & (currency == each)])
            at = currency[entries] == each
            found[at] = len(ordered) - ordered.searchsorted(units[at])
        return found

    def first_line(self, wanted: np.ndarray) -> np.ndarray:
        """By entry: the largest of the `wanted` lines, or the largest of all if none is wanted."""
        lines = len(wanted)
        first = np.minimum.reduceat(np.where(wanted, np.arange(lines), lines), self.starts)
        return np.where(first < lines, first, self.starts)

    def records_of(self, *entries: int) -> tuple[int, ...]:
        spans = (slice(*self.entry.searchsorted([each, each + 1])) for each in entries)
        records = np.concatenate([self.records[span] for span in spans])
        return tuple(np.sort(records[records >= 0]).tolist())

    def currency_of(self, entry: int) -> str:
        return self.currency.spellings.get(self.currency.ids[self.starts[entry]], "")

    def money(self, units: float, entry: int) -> str:
        """An amount in the entry's currency."""
        return money(units / UNITS, self.currency_of(entry))

    def name(self, entry: int) -> str:
        """Entry 'J1042' or, if it has no number, An entry with Date '2025-03-31'."""
        numbers, line = self.codes(self.columns.entry), self.starts[entry]
        if numbers.ids[line] == BLANK and self.day[entry] != NO_DAY:
            return f"An entry with {named(self.columns.date, date_of(self.day[entry]))}"
        return numbers.name(line) if numbers.ids[line] != BLANK else "An entry with no number"

    def posted(self, line: int) -> str:
        """debits Account '6100'."""
        return f"{'debits' if self.debit[line] else 'credits'} {self.account.name(line)}"

    def others(self, how_many: int) -> str:
        """'23 other entries', or '23 normal entries' where some are marked so."""
        which = "normal" if self.marked else "other"
        return (
            count(how_many, f"{which} entry", f"{which} entries")
            if how_many
            else f"no {which} entry"
        )


def journal_of(scope: Scope) -> Journal:
    """To be reached through `scope.shared`, so that it is built once."""
    columns = scope.columns
    roles = (columns.account, columns.description, columns.party, columns.user, columns.approver)
    wanted = (columns.entry, columns.currency, *roles, *scope.map(_coded)[0])
    names = tuple(dict.fromkeys(filter(None, wanted)))
    parts = scope.map(_part, names, True, by=ENTRY)
    if scope.reference is not None and columns.entry in scope.reference.names:
        parts += scope.reference.map(_part, names, False, by=ENTRY)
    return Journal(parts, columns, scope.settings)


def first_of(*keys: np.ndarray) -> np.ndarray:
    """Marks the first of the lines that agree in all the keys."""
    return ~pd.Index(joint_ids(*keys)).duplicated()


def as_text(cells: pd.Series) -> pd.Series:
    """Codes as they were typed, even if they were read as numbers."""
    text = cells.astype("str")
    return text.str.removesuffix(".0") if cells.dtype.kind == "f" else text


def _part(entries: Entries, names: tuple[str, ...], own: bool) -> Part:
    table, columns = entries.table, entries.columns
    # A reference may lack a column, and a date that stands in for the entry is no number.
    held = [name for name in names if name in table and name != columns.date]
    cells = table[held].reindex(columns=names)
    codes = {name: as_text(cells[name]).astype("category") for name in names}
    piece, pair = _pieces(entries, code_ids(cells[columns.entry])[0] == BLANK)
    entered = table.get(columns.entered, np.datetime64("NaT"))
    lines = {
        "record": entries.records if own else -1,
        "units": entries.units,
        "day": entries.day,
        "entered": np.asarray(entered, "datetime64[s]"),
        "tested": entries.tested,
        "known": entries.results.get("known", False),
        "piece": piece,
        "pair": pair,
    }
    return Part(pd.DataFrame(lines, table.index), codes)


def _coded(entries: Entries) -> list[str]:
    return [name for name in entries.columns.using if entries.table[name].dtype.kind not in "fiuM"]


def _pieces(entries: Entries, unnumbered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What tells apart the entries that share a number, or that have none.

    A number that starts anew each month or year is several entries if its lines balance on most
    of their days. Lines with no number are one entry a day, less any pairs that cancel.
    """
    number = joint_ids(entries.ids(entries.columns.entry))
    dated = joint_ids(number, entries.day)
    balances = np.abs(np.bincount(dated, entries.units))[dated] <= ROUNDING
    days, balancing = (np.bincount(number, share / sizes(dated))[number] for share in (1, balances))
    piece = np.where(unnumbered | (balancing > days / 2 - 0.01), entries.day, 0)
    alike = joint_ids(dated, np.abs(entries.units))
    cancels = (sizes(alike) == 2) & (np.bincount(alike, entries.units)[alike] == 0)
    return piece, np.where(unnumbered & cancels, np.abs(entries.units), 0)
