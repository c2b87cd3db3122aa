"""Finds the column of the ledger and the column of a list that hold the same values.

Every likely pair is counted. The pair that matches the most rows wins, with a preference for ids
over names and for headings that fit. Numbers match other numbers by chance, so small ones count
only under a heading that fits, and none count under the heading of another kind of subject.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.checks.entries import Entries
from auditkit.checks.master_lists.lists import (
    ACCOUNTS,
    NOT_A_NAME,
    PARTIES,
    STAFF,
    ListKind,
    MasterList,
    holds_labels,
    is_id,
)
from auditkit.checks.scope import Scope
from auditkit.errors import find_name, fold
from auditkit.lexicon import PRIVATE_SENSES, senses

KINDS = (PARTIES, STAFF, ACCOUNTS)
LEAST_SHARE = 0.05  # of the rows; fewer matches than this may be chance
FITS, ID = 0.3, 0.1  # what a fitting heading and an id add to a pair's share, as parts of it
NO_SUBJECT = {"description", "invoice", "order", "quantity", "calendar", "amount"}
NO_SUBJECT |= NOT_A_NAME | PRIVATE_SENSES


@dataclass(frozen=True, eq=False)
class Match:
    """A ledger's column and the list's column that it is looked up in."""

    kind: ListKind
    column: str
    listed_in: str
    keys: pd.Series  # of the list's rows, by position
    rows: pd.Series  # how many rows of the ledger have each key; blank cells have none
    elsewhere: pd.Series | None = None  # the keys of another list that the column draws on

    @cached_property
    def missing(self) -> pd.Index:
        """The heading counts as listed: a bare column of names has its first one read as that."""
        heading = self.kind.key(pd.Series([self.listed_in]))
        listed = pd.concat([self.keys, heading, self.elsewhere])
        return self.rows.index[~_among(self.rows.index, listed)]

    @property
    def share(self) -> float:
        return 1 - self.rows[self.missing].sum() / self.rows.sum()


def master_lists(scope: Scope) -> dict[ListKind, MasterList]:
    given = (kind for kind in KINDS if kind.option in scope.tables)
    return {kind: MasterList(kind, scope.tables[kind.option]) for kind in given}


def matches(scope: Scope) -> dict[ListKind, Match]:
    """For each list that some column of the ledger matches."""
    lists = scope.shared(master_lists)
    found = {kind: match for kind in lists if (match := _best_match(scope, lists[kind]))}
    if {PARTIES, STAFF} <= found.keys() and found[PARTIES].column == found[STAFF].column:
        # Where firms and employees are paid from one ledger, a payee may be on either list.
        for kind, other in ((PARTIES, STAFF), (STAFF, PARTIES)):
            others = lists[other].identifiers[found[other].listed_in]
            found[kind] = replace(found[kind], elsewhere=kind.key(others))
    return found


def other_account(scope: Scope, match: Match) -> Match | None:
    """Where each row names two accounts, the chart's match with the second column."""
    others = {scope.columns.account, scope.columns.contra} - {match.column}
    if match.kind is not ACCOUNTS or len(others) > 1 or not (column := others.pop()):
        return None
    return replace(match, column=column, rows=scope.add_up(_rows_by_key, ACCOUNTS, column))


def keys_of(entries: Entries, kind: ListKind, column: str) -> pd.Series:
    """By position. Ask for it through `Entries.shared`."""
    return kind.key(entries.table[column].reset_index(drop=True))


def rows_of(entries: Entries, kind: ListKind, column: str, keys: pd.Index) -> np.ndarray:
    return np.flatnonzero(_among(entries.shared(keys_of, kind, column), keys))


def _among(keys: pd.Series | pd.Index, listed: pd.Series | pd.Index) -> np.ndarray:
    """As `isin`, which would make a Python object of each listed text."""
    return np.asarray(pc.is_in(*(pa.array(each, pa.large_string()) for each in (keys, listed))))


def _best_match(scope: Scope, listed: MasterList) -> Match | None:
    kind, columns = listed.kind, candidates(scope, listed.kind)
    keys = {name: kind.key(cells) for name, cells in listed.identifiers.items()}
    if not columns or not keys:
        return None
    filled_keys = {name: pd.Index(one[one != ""]) for name, one in keys.items()}
    counts = scope.add_up(_count_matches, kind, columns, filled_keys)
    scores = {}
    for column, fits in columns.items():
        for name in keys:
            filled, matched, telling = counts.loc[column, name]
            fit = fits or fold(column) == fold(name)
            # A column that is nearly always blank is a poorer guide than one that is filled.
            coverage = (filled / max(scope.counts.rows, 1)) ** 0.25
            if (matched if fit else telling) >= max(LEAST_SHARE * filled, 1):
                bonus = 1 + FITS * fit + ID * is_id(name) + ID / 2 * (fold(column) == fold(name))
                scores[column, name] = matched / filled * coverage * bonus
    if not scores:
        return None
    column, name = max(scores, key=scores.__getitem__)
    rows = scope.add_up(_rows_by_key, kind, column)
    return Match(kind, column, name, keys[name].reset_index(drop=True), rows)


def candidates(scope: Scope, kind: ListKind) -> dict[str, bool]:
    """The ledger's columns that may name the list's subjects, and whether each heading says so."""
    columns = scope.columns
    if (named := getattr(scope.parameters, kind.parameter)) is not None:
        return {find_name(named, scope.names, "column"): True}
    roles = [columns.roles[role] for role in kind.roles if role in columns.roles]
    taken = {columns.target, columns.currency, columns.date, columns.document, columns.entry}
    return {
        name: bool(senses(name) & kind.senses) or (name in roles and not _names_another(name, kind))
        for name in dict.fromkeys((*roles, *scope.names))
        if name in roles or not (name in taken or senses(name) & NO_SUBJECT)
    }


def _names_another(heading: str, kind: ListKind) -> bool:
    return any(senses(heading) & other.senses for other in KINDS if other != kind)


def _count_matches(
    entries: Entries, kind: ListKind, columns: dict[str, bool], listed: dict[str, pd.Index]
) -> pd.DataFrame:
    """For each pair of columns: the filled rows, those matched, and those not by chance."""
    counts = {}
    for column in columns:
        rows = pd.Series([], pd.Index([], dtype="str"), dtype="int64")
        if entries.rows.ledger.kinds.get(column) != "date" and _may_be_codes(entries, column):
            rows = _rows_by_key(entries, kind, column)
        by_chance = "[0-9]+|." if _names_another(column, kind) else "[0-9]{1,3}|."
        telling = ~rows.index.str.fullmatch(by_chance)
        for name, keys in listed.items():
            found = _among(rows.index, keys)
            counts[column, name] = rows.sum(), rows[found].sum(), rows[found & telling].sum()
    return pd.DataFrame(list(counts.values()), pd.MultiIndex.from_tuples(counts))


def _may_be_codes(entries: Entries, column: str) -> bool:
    return column in entries.columns.roles.values() or holds_labels(entries.table[column])


def _rows_by_key(entries: Entries, kind: ListKind, column: str) -> pd.Series:
    return entries.shared(keys_of, kind, column).value_counts().drop("", errors="ignore")
