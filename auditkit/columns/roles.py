"""Chooses the column for each role in `COLUMN_ROLES`, such as the date or the party.

A role has one ranker in `RANKERS`, which scores a column: zero if it cannot play the role, and
more the better it fits. A role without a ranker is filled only where the user names its column.
The entry is the exception: it is found by the amounts, in `journal.py`.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from auditkit.columns import journal
from auditkit.columns.profile import ColumnProfile, is_numbering, profile
from auditkit.errors import InputError, find_column_or_none
from auditkit.keys import distinct_within, sizes
from auditkit.lexicon import word_senses, words
from auditkit.records.ledger import Choice, Ledger
from auditkit.settings import COLUMN_ROLES, Settings, flag

PARTY_RANKS = {"supplier": 4, "customer": 3, "person": 2}
DOCUMENT_RANKS = {"invoice": 5, "voucher": 4, "order": 2}
Filled = Mapping[str, ColumnProfile]  # the roles that have a column so far


class Ranker(NamedTuple):
    """How the column for one role is recognised, and how the choice is announced."""

    rank: Callable[[ColumnProfile, Filled], float]
    what: str
    why: str


def choose_roles(
    ledger: Ledger,
    settings: Settings,
    profiles: list[ColumnProfile],
    target: str,
    using: tuple[str, ...],
    scan: journal.Scan | None = None,
) -> tuple[dict[str, str | None], tuple[Choice, ...]]:
    """The column for each role, and a `Choice` for each that the user left open."""
    roles = {role: _named(ledger, settings, role) for role in COLUMN_ROLES}
    for role, name in roles.items():
        if name == target:
            raise InputError(
                f"{name!r} is the amount being tested. Give {flag(role)} another column."
            )
    by_name = {column.name: column for column in profiles}
    open_roles = [role for role in RANKERS if getattr(settings, role) is None]

    def choose(role: str, taken: set[str | None] | None = None) -> None:
        if taken is None:
            taken = {name for each, name in roles.items() if each != role}
        if role == "date" and settings.normal_before is not None:
            roles[role] = date_of_all_rows(ledger, settings)
        elif role in open_roles:
            earlier = {each: by_name[name] for each, name in roles.items() if name in by_name}
            free = [c for c in profiles if c.name not in {target, ledger.currency, *taken}]
            roles[role] = _best(role, free, earlier, using)

    choose("date", set(roles.values()) - {roles["entry"], roles["entered"]})
    why = "its groups of lines balance, so this is a journal"
    if settings.entry is None or roles["entry"]:
        date = by_name.get(roles["date"] or "")
        balancing = journal.find_entry(ledger, profiles, target, date, scan)
        roles["entry"] = roles["entry"] or balancing
        for role in ("party", "contra") * (balancing is None):
            choose(role)
        for role in ("account", "document") * (roles["contra"] is not None):
            choose(role)
        if roles["contra"] and roles["account"] and not roles["entry"]:
            roles["entry"] = roles["document"] or roles["date"]
            why = "each row names both its accounts, so this is a journal"
    if roles["entry"] is not None:
        choose("entered", set())
        if roles["date"] == roles["entered"]:  # the day in the books, if another column has it
            choose("date", {roles["entered"]})
            roles["date"] = roles["date"] or roles["entered"]
        open_roles = [role for role in open_roles if role not in ("buyer", "document")]
        if settings.document is None and ledger.kinds[roles["entry"]] != "date":
            roles["document"] = roles["entry"]
    if not (roles["entry"] and roles["account"]):
        roles["contra"] = None
    others = ("user", "approver", "entered_time", "description", "party", "buyer", "document")
    for role in (*others, "account"):
        choose(role)
    account, entry = (by_name.get(roles[role] or "") for role in ("account", "entry"))
    if account and entry and "account" in open_roles and not roles["contra"]:
        free = [c for c in profiles if c.name not in {target, *roles.values()}]
        roles["account"] = journal.account_code(account, entry, free)
    choices = [
        Choice(RANKERS[role].what, name, RANKERS[role].why, flag(role))
        for role in open_roles
        if (name := roles[role])
    ]
    if settings.entry is None and roles["entry"]:
        choices.insert(0, Choice("Journal entry", roles["entry"], why, "--entry"))
    return roles, tuple(choices)


def date_of_all_rows(ledger: Ledger, settings: Settings) -> str | None:
    """The date column, for a cut-off date, which needs it before any row is known to be normal."""
    if settings.date is not None:
        return _named(ledger, settings, "date")
    others = [name for name, kind in ledger.kinds.items() if kind != "date"]
    return _best("date", profile(ledger, None, others), {}, ())


def names_a_document(column: ColumnProfile) -> bool:
    """Whether the heading is that of a document's number, as opposed to its type or amount."""
    said = column.senses
    if not said & DOCUMENT_RANKS.keys() or said & {"attribute", "account", "line"}:
        return False
    if column.distinct < max(2, min(10, column.filled / 3), column.filled / 50):
        return False  # such as a Ticket that is Adult or Child
    named = "id" in said or all(
        word_senses(word) & DOCUMENT_RANKS.keys() for word in words(column.name)
    )
    # A Payment reference may hold "Rent" and "Thanks", which number nothing.
    return named and column.is_label and column.examples.str.contains(r"\d").mean() > 0.5


def _named(ledger: Ledger, settings: Settings, role: str) -> str | None:
    given = getattr(settings, role)
    name = None if given is None else find_column_or_none(given, ledger.kinds)
    if name is not None and COLUMN_ROLES[role].kind == "date" and ledger.kinds[name] != "date":
        raise InputError(
            f"{name!r} does not hold dates. Give {flag(role)} a date column, or 'none'."
        )
    return name


def _best(
    role: str, columns: list[ColumnProfile], earlier: Filled, using: tuple[str, ...]
) -> str | None:
    """The leftmost of the columns that rank highest. Of two names for one thing, the predictor."""
    dated = COLUMN_ROLES[role].kind == "date"
    ranks = {
        column.name: RANKERS[role].rank(column, earlier)
        * (1.2 if column.name in using and not dated else 1)
        for column in columns
        if (column.kind == "date" if dated else column.is_label)
    }
    return max((name for name in ranks if ranks[name] > 0), key=ranks.__getitem__, default=None)


def _date_rank(column: ColumnProfile, earlier: Filled) -> float:
    said = column.senses
    if not column.filled or "life_date" in said:
        return 0
    plain = "date" in said and len(words(column.name)) == 1
    heading = 0 if "side_date" in said else 3 if plain else 2 if "booked" in said else 1
    effective = 1.5 * (heading == 1 and "effective" in said)  # ahead of a posting date
    mostly_filled = column.filled >= 0.8 * len(column.rows)
    return 1 + heading + effective + 4 * mostly_filled + 4 * (column.distinct > 1)


def _party_rank(column: ColumnProfile, earlier: Filled) -> float:
    said, heading = column.senses, words(column.name)
    if column.distinct < 2:
        return 0
    if heading == ["id"] or (len(heading) == 1 and "name" in said):
        # An id or a name that keeps coming back belongs to someone, not to a row.
        return float(column.filled >= 2 * column.distinct or _names_firms(column))
    if said & {"attribute", "note", "invoice", "order"} or column.filled < len(column.rows) / 2:
        return 0
    rank = max((rank for sense, rank in PARTY_RANKS.items() if sense in said), default=0)
    if not rank:
        return 0.9 * (said <= {"name"} and _names_firms(column))
    return 0 if _never_recurs(column) else rank + 0.5 * ("id" not in said)


def _buyer_rank(column: ColumnProfile, earlier: Filled) -> float:
    said = column.senses
    if said & {"attribute", "note", "supplier", "customer"} or not said & {"buyer", "person"}:
        return 0
    recurs = 2 <= column.distinct <= column.filled / 3 and column.filled >= len(column.rows) / 2
    return ("party" in earlier and recurs) * (1 + ("buyer" in said) + 0.5 * ("id" not in said))


def _document_rank(column: ColumnProfile, earlier: Filled) -> float:
    if names_a_document(column):
        rank = max(rank for sense, rank in DOCUMENT_RANKS.items() if sense in column.senses)
    elif len(words(column.name)) == 1 and "number_word" in column.senses:
        rank = 3 * (column.distinct > 0.9 * column.filled or _spans_lines(column, earlier))
    elif column.senses:
        return 0
    else:
        return is_numbering(_serials(column, 0.95 * column.filled)) or _spans_lines(column, earlier)
    return rank * (0.3 if column.filled < len(column.rows) / 2 else 1)


RANKERS = {
    "date": Ranker(_date_rank, "Date", "it best fits the date of a transaction"),
    "party": Ranker(_party_rank, "Party", "it names who each row is with"),
    "buyer": Ranker(_buyer_rank, "Buyer", "it names who bought on each row"),
    "document": Ranker(_document_rank, "Document number", "it identifies each row's document"),
    "account": Ranker(journal.account_rank, "Account", "it names the account of each row"),
    "contra": Ranker(journal.contra_rank, "Contra account", "it names each row's other account"),
    "user": Ranker(journal.user_rank, "User", "it names who made each entry"),
    "approver": Ranker(journal.approver_rank, "Approver", "it names who approved each entry"),
    "entered": Ranker(journal.entered_rank, "Entered", "it shows when each entry was keyed in"),
    "entered_time": Ranker(journal.time_rank, "Time entered", "it holds times of day"),
    "description": Ranker(journal.description_rank, "Description", "it describes each line"),
}


def _names_firms(column: ColumnProfile) -> bool:
    """Whether a good share of the values end in a legal form, such as Ltd or GmbH."""
    if column.kind != "code":
        return False
    names = [words(value.casefold().replace(".", "")) for value in column.examples]
    firms = sum(len(name) > 1 and "company" in word_senses(name[-1]) for name in names)
    return firms >= max(2, 0.2 * len(names))


def _never_recurs(column: ColumnProfile) -> bool:
    """With a row for each person and only some rows normal, every tested one would be "new"."""
    some_tested = len(column.rows) < len(column.whole)
    if not some_tested or column.distinct < 0.95 * column.filled:
        return False
    return column.whole.nunique() > 0.95 * column.whole.count()


def _spans_lines(column: ColumnProfile, earlier: Filled) -> bool:
    """Whether each code is on a few rows of a single day, as a journal entry's number is."""
    if "date" not in earlier or not len(_serials(column, column.filled / 50)):
        return False
    several = (sizes(column.codes) > 1) & (column.codes > 0)
    days = distinct_within(column.codes, np.floor(earlier["date"].numbers))[several]
    return len(days) >= column.filled / 2 and (days > 1).mean() <= 0.05


def _serials(column: ColumnProfile, fewest: float) -> np.ndarray:
    """The numbers in codes such as A-1001, if most are like that and the `fewest` differ."""
    if column.kind != "code" or column.distinct < max(10, fewest):
        return np.empty(0)
    codes = column.values.dropna().drop_duplicates()
    serials = codes[codes.str.fullmatch(r"\D{0,8}\d{1,12}")].str.replace(r"\D", "", regex=True)
    return serials.to_numpy(float) if len(serials) > 0.85 * len(codes) else np.empty(0)
