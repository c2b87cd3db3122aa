"""What the columns of a master list say: who each row is, and when they could be paid."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auditkit.checks.master_lists import comparable
from auditkit.checks.master_lists.pairing import listed_spellings
from auditkit.checks.parameters import Parameters
from auditkit.columns.privacy import is_private
from auditkit.errors import InputError, fold
from auditkit.keys import NO_DAY, as_text, day_numbers
from auditkit.lexicon import LISTED, MARKS, heading_type, plain, senses, words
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
    parameter: str  # in --test-params, which names that column and the list's
    key: comparable.Form  # without punctuation, which `pairing` may yet take into account

    @property
    def of_accounts(self) -> bool:
        return "account" in self.roles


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
    comparable.account,
)
BALANCES = replace(
    ACCOUNTS, option="trial_balance", title="trial balance", parameter="trial_balance_column"
)
# Under "Vendor status", 0 means inactive. Under "Preferred vendor status" it does not.
STATUS_WORDS = {"standing", "entity", "code", *PARTIES.senses, *STAFF.senses, *ACCOUNTS.senses}


class MasterList:
    """One list as it was read. A subject may have several rows, such as one for each address."""

    def __init__(self, kind: ListKind, ledger: Ledger, parameters: Parameters) -> None:
        self.kind, self.ledger, self.table = kind, ledger, ledger.table
        self.parameters = parameters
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
        """The columns that may say who a row is, ids first. Two may stand together for a name."""
        found = [name for name in self.labels if self._identifies(name)]
        # A column with far fewer values than the list's own subject, as a default account, is not.
        own = [n for n in found if senses(n) & self.kind.senses or senses(n) == {"name"}]
        fewest = self.table[own[0]].nunique() / 2 if own else 0
        found = [name for name in found if name in own or self.table[name].nunique() >= fewest]
        ids = sorted(filter(is_id, found), key=lambda name: name not in own)
        columns = {name: self.table[name] for name in ids}
        given, family = self.headed("given_name")[:1], self.headed("family_name")[:1]
        if given and family:
            first, last = (as_text(self.table[name]) for name in (*given, *family))
            columns[f"{given[0]} and {family[0]}"] = first + " " + last
        halves = (*given, *(family if given else ()))
        return columns | {name: self.table[name] for name in found if name not in halves}

    def names_subject(self, column: str) -> bool:
        """Whether its heading is one such as Vendor, Name or No, and not Terms code."""
        said, bare = senses(column), all(senses(one) & {"code", "name"} for one in words(column))
        fits = bool(said & self.kind.senses) or (bare and "ledger_account" not in said)
        is_joined = column not in self.table  # from a first and a last name
        return is_joined or (fits and not said & {"balance", *NOT_A_NAME})

    def spellings(self, cells: pd.Series) -> pd.DataFrame:
        return listed_spellings(cells, self.kind.key, self.ledger.places["source"])

    def _identifies(self, name: str) -> bool:
        cells, said = self.table[name], senses(name)
        private = is_private(cells) and not self.kind.of_accounts  # as Kontonummer may be
        if said & NOT_A_NAME or private or 2 * cells.count() < len(cells):
            return False
        headed = is_id(name) or bool(said & {"name", *self.kind.senses})
        return cells.nunique() >= cells.count() / (10 if headed else 2)

    def named(self, parameter: str) -> list[str]:
        """Those of this list's columns that the user gave for a parameter."""
        given = set(map(fold, getattr(self.parameters, parameter)))
        return [name for name in self.ledger.kinds if fold(name) in given]

    def dated(self, parameter: str, sense: str, unless: str = "") -> str | None:
        dates = [name for name, kind in self.ledger.kinds.items() if kind == "date"]
        headed = [name for name in self.headed(sense, among=dates) if unless not in senses(name)]
        for name in self.named(parameter):
            if name not in dates:
                raise InputError(
                    f"{name!r} in {self.name} does not hold dates. Give {parameter} in "
                    "--test-params a date column."
                )
        return next(iter(self.named(parameter) or headed), None)

    @cached_property
    def start(self) -> str | None:
        """The column of hire dates, or of the dates on which the records were made."""
        if self.kind is STAFF:
            return self.dated("start_column", "hired", unless="ended")
        return self.dated("start_column", "created")

    @cached_property
    def rehired(self) -> str | None:
        dates = (name for name in self.ledger.kinds if self.ledger.kinds[name] == "date")
        return next((name for name in dates if "rehired" in senses(name)), None)

    @cached_property
    def end(self) -> str | None:
        return self.dated("end_column", "ended", unless="not_ended")

    @cached_property
    def statuses(self) -> dict[str, dict[object, bool | None]]:
        """Each column that says who is active, and whether each of its values says inactive."""
        found, named = {}, self.named("status_column")
        inactive = set(map(fold, self.parameters.inactive))
        headed = self.headed("standing", "enabled", "barred")
        for name in named or [name for name in headed if "not_standing" not in senses(name)]:
            heading = "Status" if named and not senses(name) & {"enabled", "barred"} else name
            values = self.table[name].dropna().drop_duplicates().sort_values()
            if named or len(values) <= MOST_STATUSES:
                said = {
                    value: fold(text) in inactive or _says_inactive(heading, text)
                    for value, text in zip(values, as_text(values), strict=True)
                }
                if named or any(one is not None for one in said.values()):
                    found[name] = said
        return found

    def saying(self, inactive: bool | None) -> list[tuple[str, object]]:
        """Each such value of a status, after its column. None is for those that say neither."""
        return [
            (name, value)
            for name, said in self.statuses.items()
            for value in said
            if said[value] is inactive
        ]

    @cached_property
    def inactive_by(self) -> np.ndarray:
        """For each row, the first column that says it is inactive, or ""."""
        by = np.full(len(self.table), "", dtype=object)
        for name, value in reversed(self.saying(True)):
            by[self.table[name] == value] = name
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
    """Text, whole numbers, or any numbers under a heading such as Code or Vendor."""
    if cells.dtype.kind in "fiu" and heading_type(str(cells.name)) not in ("identifier", "entity"):
        return bool((cells.dropna() % 1 == 0).all())
    return cells.dtype.kind != "M"


def is_id(heading: str) -> bool:
    return "code" in senses(heading) and "name" not in senses(heading)


def _says_inactive(heading: str, value: str) -> bool | None:
    """None where the value says neither, as Married does under Status."""
    text, said = plain(value).strip(), senses(heading)
    negated, verdicts = False, []
    for word in words(text.replace("in-", "in")):
        negated |= word in LISTED["negation"]
        if word in LISTED["inactive"] | LISTED["active"]:  # a negation reaches only this far
            verdicts.append((word in LISTED["inactive"]) != negated)
            negated = False
    if verdicts:
        return any(verdicts)
    yes, no = text in MARKS["yes"] or text == "-1", text in MARKS["no"]
    if "barred" in said:  # any reason given, such as Payment under Blocked, is a bar
        return not no and not negated and comparable.code(pd.Series([text]))[0] != ""
    about_subject = all(senses(word) & STATUS_WORDS for word in words(heading))
    if "enabled" not in said and not about_subject:
        return None
    if "enabled" not in said and text in LISTED["inactive_letters"]:
        return True
    return no if yes or no else None
