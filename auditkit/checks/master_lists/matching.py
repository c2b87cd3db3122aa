"""Finds the column of the ledger and the column of a list that hold the same values.

Every likely pair is counted, and a column with a code and a name in each cell also by each of them.
The pair that matches the most rows wins, with a preference for headings that fit and for codes over
names. Numbers match other numbers by chance, so small ones count only under a heading that fits,
and none count under the heading of another kind of subject. The less that a pair's headings fit,
the more values it must have in common: a short list shares a country or a term with any ledger.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.master_lists.lists import (
    ACCOUNTS,
    BALANCES,
    NOT_A_NAME,
    PARTIES,
    STAFF,
    ListKind,
    MasterList,
    holds_labels,
    is_id,
)
from auditkit.checks.master_lists.pairing import (
    among,
    as_number,
    keys_for,
    lost_zeros,
    paired,
    spellings,
)
from auditkit.checks.master_lists.parts import WHOLE, CellPart, parts_in
from auditkit.checks.scope import Scope
from auditkit.errors import find_name, fold
from auditkit.keys import as_text
from auditkit.lexicon import PRIVATE_SENSES, senses

KINDS = (PARTIES, STAFF, ACCOUNTS)
LEAST_SHARE = 0.05  # of the rows; fewer matches than this may be chance
FEWEST_VALUES = (1, 3, 10)  # in common, by how many of a pair's two headings do not fit
# Each multiplies a pair's share. Accounts often have one name, so their codes count for more.
FITS, CODED, CODED_ACCOUNT, SAME_HEADING = 2, 1.1, 1.5, 1.04
NO_SUBJECT = {"description", "invoice", "order", "quantity", "calendar", "amount"}
NO_SUBJECT |= NOT_A_NAME | PRIVATE_SENSES


class KeyColumn(NamedTuple):
    """A column of the ledger or of a list, and the part of its cells that is compared."""

    kind: ListKind
    name: str
    part: CellPart = WHOLE

    def __str__(self) -> str:
        return self.name if self.part == WHOLE else f"the {self.part.noun} in {self.name}"

    def loosely(self, cells: pd.Series) -> pd.DataFrame:
        """By position, the forms in which a cell may be found. Either is enough to count it."""
        cells = self.part.of(cells.reset_index(drop=True))
        return pd.DataFrame({"bare": self.kind.key(cells), "number": as_number(cells)})


class PairCount(NamedTuple):
    """How far a column of the ledger agrees with one of a list."""

    filled: int  # rows
    coded: int  # of those, the rows with a digit
    matched: int
    telling: int  # of those, the rows that are unlikely to match by chance
    values: frozenset[str]  # as many of those that match as may be asked for

    def merge(self, other: "PairCount") -> "PairCount":
        filled, coded, matched, telling = np.add(self[:-1], other[:-1]).tolist()
        return PairCount(filled, coded, matched, telling, self.values | other.values)

    def is_beyond_chance(self, doubts: int, fits: bool, listed: int) -> bool:
        """A short list may be mostly found in the ledger, and still match few of its rows."""
        values = min(len(self.values), FEWEST_VALUES[-1])
        least = 0 if not doubts and 2 * values > listed else LEAST_SHARE * self.filled
        small_numbers_tell = fits and (not doubts or values == FEWEST_VALUES[-1])
        rows = self.matched if small_numbers_tell else self.telling
        return values >= FEWEST_VALUES[doubts] and rows >= max(least, 1)


@dataclass(frozen=True, eq=False)
class Lookup:
    """A ledger's column, and the key for the text of each of its cells."""

    name: str
    keys: pd.Series


@dataclass(frozen=True, eq=False)
class Match:
    """A ledger's column and the list's column that it is looked up in."""

    column: KeyColumn
    listed_in: KeyColumn
    cells: pd.Series  # of the list's column
    keys: pd.Series  # of those cells, by position
    lookup: Lookup
    warnings: tuple[str, ...]
    counts: pd.Series  # of the ledger's rows, by column and text; a row may name two accounts
    elsewhere: tuple[pd.Series, ...] = ()  # the column of another list that the ledger draws on

    def __str__(self) -> str:
        return f"{self.column} = {self.listed_in}"

    @cached_property
    def rows(self) -> pd.Series:
        """How many rows of the ledger have each key. Blank cells have none."""
        rows = self.counts[self.counts.index.get_level_values(0) == self.column.name].droplevel(0)
        return rows.groupby(self.lookup.keys).sum().drop("", errors="ignore")

    @cached_property
    def missing(self) -> pd.Index:
        """The heading counts as listed: a bare column of names has its first one read as that."""
        keys, bare = self.lookup.keys, self.column.kind.key
        listed, own = [self.keys], self.column.part.of(keys.index.to_series())
        for cells in (self.listed_in.part.of(pd.Series([self.listed_in.name])), *self.elsewhere):
            others = spellings(cells, bare)
            if among(bare(own), others["bare"]).any():
                theirs = keys_for(own, paired(spellings(own, bare), others))
                listed.append(keys[among(theirs, others["key"])])
        return self.rows.index[~among(self.rows.index, pd.concat(listed))]

    @property
    def share(self) -> float:
        return 1 - self.rows[self.missing].sum() / self.rows.sum()


def how_to_name(kind: ListKind) -> str:
    """The option that takes the ledger's column and then the list's."""
    return f"--test-params {kind.parameter}=COL=COL"


def master_lists(scope: Scope) -> dict[ListKind, MasterList]:
    given = {kind: scope.tables[kind.option] for kind in KINDS if kind.option in scope.tables}
    parameters, headings = scope.parameters, [n for one in given.values() for n in one.kinds]
    for name in (*parameters.status_column, *parameters.start_column, *parameters.end_column):
        find_name(name, dict.fromkeys(headings), "list column")
    return {kind: MasterList(kind, ledger, parameters) for kind, ledger in given.items()}


def matches(scope: Scope) -> dict[ListKind, Match]:
    """For each list that some column of the ledger matches."""
    lists = scope.shared(master_lists)
    found = {kind: match for kind in lists if (match := best_match(scope, lists[kind]))}
    parties, staff = found.get(PARTIES), found.get(STAFF)
    if parties and staff and parties.column.name == staff.column.name:
        # Where firms and employees are paid from one ledger, a payee may be on either list.
        for kind, other in ((PARTIES, staff), (STAFF, parties)):
            found[kind] = replace(found[kind], elsewhere=(other.listed_in.part.of(other.cells),))
    return found


def other_account(scope: Scope, match: Match) -> Match | None:
    """Where each row names two accounts, the list's match with the second column."""
    for name in _read_with(scope, match.column)[1:]:
        lookup = replace(match.lookup, name=name)
        return replace(match, column=match.column._replace(name=name), lookup=lookup)
    return None


def _read_with(scope: Scope, column: KeyColumn) -> list[str]:
    both = (scope.columns.account, scope.columns.contra) if column.kind.of_accounts else ()
    return list(filter(None, dict.fromkeys((column.name, *(both * (column.name in both))))))


def keys_of(entries: Entries, lookup: Lookup) -> pd.Series:
    """By position. Ask for it through `Entries.shared`."""
    return keys_for(entries.table[lookup.name], lookup.keys)


def rows_of(entries: Entries, lookup: Lookup, keys: pd.Index) -> np.ndarray:
    return np.flatnonzero(among(entries.shared(keys_of, lookup), keys))


def best_match(scope: Scope, listed: MasterList) -> Match | None:
    cells = _offered(scope, listed)
    scores = _scores(scope, listed, cells)
    if not scores:
        return None
    column, listed_in = max(scores, key=scores.__getitem__)
    counts = scope.add_up(_rows_by_text, _read_with(scope, column))
    texts = counts.index.unique(1)
    own, theirs = column.part.of(texts.to_series()), listed_in.part.of(cells[listed_in.name])
    spelt, known = spellings(own, listed.kind.key), listed.spellings(theirs)
    lookup = Lookup(column.name, keys_for(own, paired(spelt, known)).set_axis(texts))
    keys = keys_for(theirs, known["key"])
    warnings = (*lost_zeros(spelt, known, listed.name), *lost_zeros(known, spelt, "the ledger"))
    return Match(column, listed_in, cells[listed_in.name], keys, lookup, warnings, counts)


def _scores(
    scope: Scope, listed: MasterList, cells: dict[str, pd.Series]
) -> dict[tuple[KeyColumn, KeyColumn], float]:
    """For each pair of a ledger's column and a list's that agree by more than chance."""
    kind, fits = listed.kind, candidates(scope, listed.kind)
    if not fits or not cells:
        return {}
    values = pd.concat(scope.map(_distinct, [name for name in fits if fits[name]]))
    columns = [
        KeyColumn(kind, name, part)
        for name in fits
        for part in (parts_in(values[name]) if fits[name] else (WHOLE,))
    ]
    offered = [KeyColumn(kind, name, part) for name in cells for part in parts_in(cells[name])]
    forms = {one: one.loosely(cells[one.name]) for one in offered}
    coded = {one for one in offered if _holds_codes(one, offered, cells[one.name])}
    parts = zip(*scope.map(_count_matches, columns, list(forms.values())), strict=True)
    counts = [reduce(PairCount.merge, each) for each in parts]
    pairs = dict(zip(product(columns, offered), counts, strict=True))
    headed = [name for name in cells if listed.names_subject(name)] or list(cells)[:1]
    roles = {scope.columns.roles.get(role) for role in kind.roles}
    fullest = max(count.filled * fits[column.name] for (column, _), count in pairs.items())
    codes = [forms[one]["bare"] for one in coded if one.name in headed]
    scores = {}
    for (column, listed_in), count in pairs.items():
        keys, same = forms[listed_in]["bare"], fold(column.name) == fold(listed_in.name)
        doubts = [not fits[column.name] and column.name not in roles, listed_in.name not in headed]
        if not count.is_beyond_chance(sum(doubts), fits[column.name] or same, len(keys)):
            continue
        if column.part.noun == listed_in.part.noun == "name":  # both have a code to go by
            continue
        for_codes = CODED ** (listed_in in coded)
        if kind.of_accounts:  # one with no code is found by its name, if no two share a name
            merges = any(keys[one != ""].nunique() < one[one != ""].nunique() for one in codes)
            for_codes = CODED_ACCOUNT ** ((listed_in in coded and count.coded >= fullest) - merges)
        bonus = FITS ** fits[column.name] * for_codes * SAME_HEADING**same
        # A column that is nearly always blank is a poorer guide than one that is filled.
        scores[column, listed_in] = count.matched / count.filled * count.filled**0.25 * bonus
    return scores


def candidates(scope: Scope, kind: ListKind) -> dict[str, bool]:
    """The ledger's columns that may name the list's subjects, and whether each heading says so."""
    columns = scope.columns
    if named := _named(scope, kind)[0]:
        return {find_name(named, scope.names, "column"): True}
    if kind.of_accounts and columns.contra:
        return dict.fromkeys((str(columns.account), columns.contra), True)
    roles = [columns.roles[role] for role in kind.roles if role in columns.roles]
    taken = {columns.target, columns.currency, columns.date, columns.document, columns.entry}
    fits = {
        name: bool(senses(name) & kind.senses) or (name in roles and not _names_another(name, kind))
        for name in dict.fromkeys((*roles, *scope.names))
        if name in roles or not (name in taken or senses(name) & NO_SUBJECT)
    }
    return {name: fit for name, fit in fits.items() if fit or name in roles or kind != BALANCES}


def _offered(scope: Scope, listed: MasterList) -> dict[str, pd.Series]:
    """The list's columns to try. A trial balance may have an account on any number of rows."""
    every = dict(listed.table.items())
    if named := _named(scope, listed.kind)[1]:
        every |= listed.identifiers
        name = find_name(named, every, f"{listed.kind.title} column")
        return {name: every[name]}
    return every if listed.kind == BALANCES else listed.identifiers


def _named(scope: Scope, kind: ListKind) -> tuple[str, str]:
    """The ledger's column and the list's, from "Vendor = Name". Either may be left out."""
    given = getattr(scope.parameters, kind.parameter) or ""
    own, _, listed = (given, "", "") if given in scope.names else given.partition("=")
    return own.strip(), listed.strip()


def _holds_codes(column: KeyColumn, offered: list[KeyColumn], cells: pd.Series) -> bool:
    """By the values too, as Account may stand over names, and Vendor over numbers."""
    if any(one.name == column.name and one.part != WHOLE for one in offered):
        return column.part.noun != "name"
    word = r"\S+" if is_id(column.name) and not column.kind.of_accounts else r"\S*\d\S*"
    return as_text(cells.dropna()).str.strip().str.fullmatch(word).mean() > 0.9


def _names_another(heading: str, kind: ListKind) -> bool:
    return any(senses(heading) & (other.senses - kind.senses) for other in KINDS)


def _distinct(entries: Entries, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(entries.table[name].unique()) for name in names})


def _count_matches(
    entries: Entries, columns: list[KeyColumn], listed: list[pd.DataFrame]
) -> list[PairCount]:
    """For each of the ledger's columns in turn, against each of the list's."""
    counts = []
    for column in columns:
        cells = entries.table[column.name]
        by_cell = (cells if _may_be_codes(entries, column.name) else cells[:0]).value_counts()
        own = column.loosely(by_cell.index.to_series())
        keys = own["bare"]
        rows = by_cell.to_numpy() * (keys != "").to_numpy()
        by_chance = "[0-9]+|." if _names_another(column.name, column.kind) else "[0-9]{1,3}|."
        coded, telling = keys.str.contains("[0-9]"), ~keys.str.fullmatch(by_chance)
        for forms in listed:
            found = np.any([among(own[n], one[one != ""]) for n, one in forms.items()], axis=0)
            values = frozenset(keys[found].unique()[: FEWEST_VALUES[-1]])
            sums = (int(rows[at].sum()) for at in (..., coded, found, found & telling))
            counts.append(PairCount._make((*sums, values)))
    return counts


def _may_be_codes(entries: Entries, column: str) -> bool:
    if entries.rows.ledger.kinds.get(column) == "date":
        return False
    return column in entries.columns.roles.values() or holds_labels(entries.table[column])


def _rows_by_text(entries: Entries, names: list[str]) -> pd.Series:
    return pd.concat({name: as_text(entries.table[name]).value_counts() for name in names})
