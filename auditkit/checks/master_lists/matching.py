"""Finds the column of the ledger and the column of a list that hold the same values.

Every likely pair is counted, and a column with a code and a name in each cell also by each of them.
The pair that matches the most rows wins, with a preference for headings that fit and for codes over
names. Numbers match other numbers by chance, so small ones count only under a heading that fits,
and none count under the heading of another kind of subject.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
from auditkit.checks.master_lists.parts import WHOLE, CellPart, parts_in
from auditkit.checks.scope import Scope
from auditkit.errors import find_name, fold
from auditkit.keys import as_text
from auditkit.lexicon import PRIVATE_SENSES, senses

KINDS = (PARTIES, STAFF, ACCOUNTS)
LEAST_SHARE = 0.05  # of the rows; fewer matches than this may be chance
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

    def keys(self, cells: pd.Series) -> pd.Series:
        """By position."""
        return self.kind.key(self.part.of(cells.reset_index(drop=True)))


@dataclass(frozen=True, eq=False)
class Match:
    """A ledger's column and the list's column that it is looked up in."""

    column: KeyColumn
    listed_in: KeyColumn
    cells: pd.Series  # of the list's column
    keys: pd.Series  # of those cells, by position
    rows: pd.Series  # how many rows of the ledger have each key; blank cells have none
    elsewhere: pd.Series | None = None  # the keys of another list that the column draws on

    def __str__(self) -> str:
        return f"{self.column} = {self.listed_in}"

    @cached_property
    def missing(self) -> pd.Index:
        """The heading counts as listed: a bare column of names has its first one read as that."""
        heading = self.listed_in.keys(pd.Series([self.listed_in.name]))
        listed = pd.concat([self.keys, heading, self.elsewhere])
        return self.rows.index[~_among(self.rows.index, listed)]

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
            others = other.listed_in._replace(kind=kind).keys(other.cells)
            found[kind] = replace(found[kind], elsewhere=others)
    return found


def other_account(scope: Scope, match: Match) -> Match | None:
    """Where each row names two accounts, the list's match with the second column."""
    others = {scope.columns.account, scope.columns.contra} - {match.column.name}
    if not match.column.kind.of_accounts or len(others) > 1 or not (name := others.pop()):
        return None
    column = match.column._replace(name=name)
    return replace(match, column=column, rows=scope.add_up(_rows_by_key, column))


def keys_of(entries: Entries, column: KeyColumn) -> pd.Series:
    """By position. Ask for it through `Entries.shared`."""
    return column.keys(entries.table[column.name])


def rows_of(entries: Entries, column: KeyColumn, keys: pd.Index) -> np.ndarray:
    return np.flatnonzero(_among(entries.shared(keys_of, column), keys))


def _among(keys: pd.Series | pd.Index, listed: pd.Series | pd.Index) -> np.ndarray:
    """As `isin`, which would make a Python object of each listed text."""
    return np.asarray(pc.is_in(*(pa.array(each, pa.large_string()) for each in (keys, listed))))


def best_match(scope: Scope, listed: MasterList) -> Match | None:
    kind, fits, cells = listed.kind, candidates(scope, listed.kind), _offered(scope, listed)
    if not fits or not cells:
        return None
    values = pd.concat(scope.map(_distinct, [name for name in fits if fits[name]]))
    columns = [
        KeyColumn(kind, name, part)
        for name in fits
        for part in (parts_in(values[name]) if fits[name] else (WHOLE,))
    ]
    offered = [KeyColumn(kind, name, part) for name in cells for part in parts_in(cells[name])]
    keys = {one: one.keys(cells[one.name]) for one in offered}
    coded = {one for one in offered if _holds_codes(one, offered, cells[one.name])}
    counts = scope.add_up(_count_matches, columns, [own[own != ""] for own in keys.values()])
    fullest = max(counts.loc[at, 0].iloc[0] * fits[one.name] for at, one in enumerate(columns))
    scores = {}
    for pair, (filled, matched, telling) in zip(
        product(columns, offered), counts.to_numpy(), strict=True
    ):
        column, listed_in = pair
        same = fold(column.name) == fold(listed_in.name)
        if (matched if fits[column.name] or same else telling) < max(LEAST_SHARE * filled, 1):
            continue
        if column.part.noun == listed_in.part.noun == "name":  # both have a code to go by
            continue
        for_codes = CODED
        if kind.of_accounts:  # one that has no code must still be found
            for_codes = 1 if filled < fullest or (keys[listed_in] == "").any() else CODED_ACCOUNT
        bonus = FITS ** fits[column.name] * for_codes ** (listed_in in coded)
        # A column that is nearly always blank is a poorer guide than one that is filled.
        scores[pair] = matched / filled * filled**0.25 * bonus * SAME_HEADING**same
    if not scores:
        return None
    column, listed_in = max(scores, key=scores.__getitem__)
    rows = scope.add_up(_rows_by_key, column)
    return Match(column, listed_in, cells[listed_in.name], keys[listed_in], rows)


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
    entries: Entries, columns: list[KeyColumn], listed: list[pd.Series]
) -> pd.DataFrame:
    """For each pair of columns, by position: the filled rows, those matched, and not by chance."""
    counts = {}
    for at, column in enumerate(columns):
        rows = pd.Series([], pd.Index([], dtype="str"), dtype="int64")
        if _may_be_codes(entries, column.name):
            rows = _rows_by_key(entries, column)
        by_chance = "[0-9]+|." if _names_another(column.name, column.kind) else "[0-9]{1,3}|."
        telling = ~rows.index.str.fullmatch(by_chance)
        for place, keys in enumerate(listed):
            found = _among(rows.index, keys)
            counts[at, place] = rows.sum(), rows[found].sum(), rows[found & telling].sum()
    return pd.DataFrame(list(counts.values()), pd.MultiIndex.from_tuples(counts))


def _may_be_codes(entries: Entries, column: str) -> bool:
    if entries.rows.ledger.kinds.get(column) == "date":
        return False
    return column in entries.columns.roles.values() or holds_labels(entries.table[column])


def _rows_by_key(entries: Entries, column: KeyColumn) -> pd.Series:
    rows = entries.table[column.name].value_counts()
    keys = column.keys(rows.index.to_series())
    return rows.groupby(keys.array).sum().drop("", errors="ignore")
