"""What the columns of a master list say: who each row is, and when they could be paid."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditkit.checks.master_lists import comparable
from auditkit.columns.privacy import is_private
from auditkit.keys import NO_DAY, as_text, day_numbers
from auditkit.lexicon import LISTED, MARKS, plain, senses, words
from auditkit.records.ledger import Ledger
from auditkit.records.places import place_names

MOST_STATUSES = 12
NEVER = -NO_DAY  # a day before all others
NOT_A_NAME = {"attribute", "note", "standing", "enabled", "barred", "town", "bank", "line"}


@dataclass(frozen=True)
class ListKind:
    """What one of the options lists, and how a ledger's column for it is told."""

    option: str
    title: str
    noun: str
    plural: str
    senses: frozenset[str]  # of a heading that names such a subject
    roles: tuple[str, ...]  # that its column in the ledger may have
    parameter: str  # in --test-params, which names that column
    key: Callable[[pd.Series], pd.Series]


PARTIES = ListKind(
    "party_list",
    "party list",
    "party",
    "parties",
    frozenset({"supplier", "customer"}),
    ("party",),
    "party_column",
    comparable.firm,
)
STAFF = ListKind(
    "staff_list",
    "staff list",
    "employee",
    "employees",
    frozenset({"person", "buyer"}),
    ("buyer", "party", "user"),
    "staff_column",
    comparable.person,
)
ACCOUNTS = ListKind(
    "account_list",
    "chart of accounts",
    "account",
    "accounts",
    frozenset({"ledger_account"}),
    ("account",),
    "account_column",
    comparable.firm,
)
# Under "Vendor status", 0 means inactive. Under "Preferred vendor status" it does not.
STATUS_WORDS = {"standing", "entity", "code", *PARTIES.senses, *STAFF.senses, *ACCOUNTS.senses}


class MasterList:
    """One list as it was read. A subject may have several rows, such as one for each address."""

    def __init__(self, kind: ListKind, ledger: Ledger) -> None:
        self.kind, self.ledger, self.table = kind, ledger, ledger.table
        self.labels = [name for name in ledger.kinds if holds_labels(self.table[name])]

    @property
    def name(self) -> str:
        return f"the {self.kind.title}"

    def headed(self, *meant: str, among: Collection[str] | None = None) -> list[str]:
        """The columns, of text or codes by default, whose heading has any of those senses."""
        return [n for n in (self.labels if among is None else among) if senses(n) & set(meant)]

    def places(self, at: np.ndarray) -> list[str]:
        return place_names(self.ledger.sources, self.ledger.places.iloc[at])

    @cached_property
    def identifiers(self) -> dict[str, pd.Series]:
        """The columns that may say who a row is, ids first. Some stand for two columns together."""
        found = {name: self.table[name] for name in self.labels if self._identifies(name)}
        ids = [name for name in found if is_id(name)]
        ids.sort(key=lambda name: not senses(name) & self.kind.senses)
        given, family = self.headed("given_name")[:1], self.headed("family_name")[:1]
        names = [name for name in found if name not in (*ids, *given, *(family if given else ()))]
        pairs = [(*given, *family)] if given and family else []
        pairs += [(ids[0], name) for name in names[:2] if ids and self.kind is ACCOUNTS]
        joined = {
            f"{first} and {second}": as_text(self.table[first]) + " " + as_text(self.table[second])
            for first, second in pairs
        }
        return {name: found[name] for name in ids} | joined | {name: found[name] for name in names}

    def _identifies(self, name: str) -> bool:
        cells, said = self.table[name], senses(name)
        if said & NOT_A_NAME or is_private(cells) or 2 * cells.count() < len(cells):
            return False
        headed = is_id(name) or bool(said & {"name", *self.kind.senses})
        return cells.nunique() >= cells.count() / (10 if headed else 2)

    def dated(self, *meant: str, unless: str = "") -> str | None:
        dates = [name for name, kind in self.ledger.kinds.items() if kind == "date"]
        return next((n for n in self.headed(*meant, among=dates) if unless not in senses(n)), None)

    @cached_property
    def start(self) -> str | None:
        """The column of hire dates, or of the dates on which the records were made."""
        return self.dated("hired", unless="ended") if self.kind is STAFF else self.dated("created")

    @cached_property
    def end(self) -> str | None:
        return self.dated("ended", unless="not_ended")

    @cached_property
    def statuses(self) -> dict[str, list]:
        """Each column that says who is active, with those of its values that say inactive."""
        found = {}
        for name in self.headed("standing", "enabled", "barred"):
            rows = self.table[name].value_counts().sort_index()
            said = {value: _says_inactive(name, value) for value in rows.index[:MOST_STATUSES]}
            if len(rows) <= MOST_STATUSES and any(one is not None for one in said.values()):
                found[name] = [value for value, inactive in said.items() if inactive]
        return found

    @cached_property
    def inactive_by(self) -> np.ndarray:
        """For each row, the first column that says it is inactive, or ""."""
        by = np.full(len(self.table), "", dtype=object)
        for name, values in reversed(self.statuses.items()):
            by[self.table[name].isin(values)] = name
        return by

    @cached_property
    def first_days(self) -> np.ndarray:
        days = day_numbers(self.table, self.start)
        return np.where(days == NO_DAY, NEVER, days)

    @cached_property
    def last_days(self) -> np.ndarray:
        """NO_DAY for a row that is still active, and NEVER for one that is not but has no date."""
        days = day_numbers(self.table, self.end)
        # An end before the start is that of an earlier spell, or a filler such as 1900-01-01.
        days = np.where(days < np.maximum(self.first_days, 0), NO_DAY, days)
        return np.where((days == NO_DAY) & (self.inactive_by != ""), NEVER, days)


def holds_labels(cells: pd.Series) -> bool:
    """Text, or whole numbers."""
    if cells.dtype.kind in "fiu":
        return bool((cells.dropna() % 1 == 0).all())
    return cells.dtype.kind != "M"


def is_id(heading: str) -> bool:
    return "code" in senses(heading) and "name" not in senses(heading)


def _says_inactive(heading: str, value: object) -> bool | None:
    """None where the value says neither, as Married does under Status."""
    text = plain(f"{value:g}" if isinstance(value, float) else str(value)).strip()
    said, spelt = senses(heading), set(words(text))
    negated = bool(spelt & LISTED["negation"])
    if spelt & LISTED["inactive"]:
        return not negated
    if spelt & LISTED["active"]:
        return negated
    yes, no = text in MARKS["yes"] or text == "-1", text in MARKS["no"]
    if "barred" in said:  # any reason given, such as Payment under Blocked, is a bar
        return not no and not negated and comparable.code(pd.Series([text]))[0] != ""
    about_subject = all(senses(word) & STATUS_WORDS for word in words(heading))
    if "enabled" not in said and not about_subject:
        return None
    if "enabled" not in said and text in LISTED["inactive_letters"]:
        return True
    return no if yes or no else None
