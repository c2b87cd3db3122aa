"""A bank account, address, telephone or tax number that two parties or employees share.

A detail is a `key`, such as a street or an account's number, with `qualifiers`, such as the
postcode or the sort code. Equal keys match unless a qualifier that both have differs, so lists
that split an address or an account into different columns still match. No detail is ever printed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.checks.breaches import breaches, money_at_stake
from auditkit.checks.entries import UNITS
from auditkit.checks.master_lists import comparable
from auditkit.checks.master_lists.lists import PARTIES, STAFF, MasterList, is_id
from auditkit.checks.master_lists.matching import Match, keys_of, master_lists, matches, rows_of
from auditkit.checks.master_lists.pairing import keys_for
from auditkit.checks.protocol import Outcome, Skipped, quiet_note
from auditkit.checks.scope import Scope
from auditkit.checks.wording import named
from auditkit.columns.privacy import holds_ibans
from auditkit.keys import as_text, distinct_within, joint_ids
from auditkit.lexicon import senses, words
from auditkit.phrases import count, series
from auditkit.records.evidence import Evidence, TableColumn

Forms = Iterator[tuple[pd.Series, ...]]  # for each way of writing a detail: key, then qualifiers
Owner = tuple[int, int]  # the position of a list among those given, and of a subject's first row
MOST_NAMED = 3
IBAN = "^[ \xa0]*[A-Za-z]{2}[ \xa0]*[0-9]{2}(.{11})"  # the country and the check digits, and more
BETWEEN_NUMBERS = r"[;\n]|[A-Za-z]+:"  # as in "Phone: ... Fax: ..."
TABLE_COLUMNS = (
    TableColumn("shared", "What is shared", "label"),
    TableColumn("rows", "Rows of the lists", "label"),
)


def _bank_accounts(listed: MasterList) -> Forms:
    table, branches = listed.table, listed.headed("bank_branch")
    banks = listed.headed("bank")
    numbers = listed.headed("bank_account") + [n for n in banks if is_id(n) or len(words(n)) == 1]
    if banks or numbers or branches or listed.kind is STAFF:
        bare = ({"account"}, {"account", "number"}, {"account", "no"}, {"acct", "no"})
        numbers += [name for name in listed.labels if set(words(name)) in bare]
    numbers += [name for name in listed.labels if holds_ibans(table[name])]
    # A BIC has no digits to add to an account's.
    branch = _first(listed, [n for n in branches if not {"bic", "swift"} & set(words(n))])
    for name in dict.fromkeys(numbers):
        if name not in branches and not senses(name) & {"name", "street", "postcode", "phone"}:
            cells = as_text(table[name])
            national = cells.str.replace(IBAN, r"\1", regex=True)
            iban = comparable.code(cells.where(national != cells))
            number = comparable.serial_digits(national)
            own_branch = branch.where(iban == "", "")
            yield number, iban, comparable.code(own_branch), comparable.letters(national)
            if (own_branch != "").any():
                whole = (own_branch + " " + cells).where((own_branch != "") & (number != ""))
                yield (comparable.serial_digits(whole),)


def _addresses(listed: MasterList) -> Forms:
    others = {"not_street", "postcode", "town", "number_word", "code", "name", "phone", "kind_of"}
    lines = [name for name in listed.headed("street") if not senses(name) & others]
    seconds = [name for name in lines if name.rstrip()[-1] in "2345"]
    town, postcode = (_first(listed, listed.headed(sense)) for sense in ("town", "postcode"))
    second = _first(listed, seconds)
    for name in (name for name in lines if name not in seconds):
        line = as_text(listed.table[name])
        key = comparable.street(line)
        yield key, comparable.code(postcode), comparable.code(town), comparable.code(second)
        if (town + postcode + second != "").any():
            yield (
                comparable.street((line + " " + second + " " + town + " " + postcode)[key != ""]),
            )


def _telephones(listed: MasterList) -> Forms:
    for name in listed.headed("phone"):
        several = as_text(listed.table[name]).str.split(BETWEEN_NUMBERS, n=3, expand=True)
        for _, cells in several.items():
            yield comparable.telephone(cells), comparable.dialling_prefix(cells)


def _tax_numbers(listed: MasterList) -> Forms:
    for name in listed.labels:
        if "tax_number" in senses(name) or words(name) == ["vat"]:
            cells = listed.table[name]
            yield comparable.serial_digits(cells), comparable.letters(cells)


def _first(listed: MasterList, names: list[str]) -> pd.Series:
    return as_text(listed.table[names[0]]) if names else pd.Series("", listed.table.index, "str")


@dataclass(frozen=True)
class Detail:
    """One kind of detail. Households and firms in one building share some kinds innocently."""

    noun: str
    forms: Callable[[MasterList], Forms]
    crowd: int  # more owners than this have a head office, an agent or a filler in common
    personal: bool


DETAILS = (
    Detail("bank account", _bank_accounts, 20, True),
    Detail("tax number", _tax_numbers, 10, True),
    Detail("address", _addresses, 4, False),
    Detail("telephone number", _telephones, 4, False),
)


class Owners:
    """The subjects of one list, each known by the position of its first row."""

    def __init__(self, listed: MasterList, match: Match | None) -> None:
        self.listed, self.match, self.kind = listed, match, listed.kind
        # The ledger's own word for a subject names it, but only an id tells two namesakes apart.
        first = next(iter(listed.identifiers.items()), None)
        self.names = (match.listed_in.name, match.cells) if match else first
        ids = first if first and not is_id((self.names or first)[0]) else self.names
        own = np.arange(len(listed.table))
        self.first_row = own
        if ids is not None:
            keys = keys_for(ids[1], listed.spellings(ids[1])["key"]).to_numpy(object)
            self.first_row = np.where(
                keys == "", own, pd.Series(own).groupby(keys).transform("min")
            )

    def name(self, row: int, place: str) -> str:
        if self.names is None:
            return f"the {self.kind.noun} in {place}"
        column, cells = self.names
        return f"{named(column, cells.iloc[row])} ({place})"


def run(scope: Scope) -> Outcome:
    given, matched = scope.shared(master_lists), scope.shared(matches)
    lists = [Owners(given[kind], matched.get(kind)) for kind in (PARTIES, STAFF) if kind in given]
    shared: dict[tuple[Owner, ...], list[Detail]] = defaultdict(list)
    compared, crowds = [], 0
    for detail in DETAILS:
        if (groups := _groups(detail, lists)) is not None:
            compared.append(detail.noun)
            crowded = [set(group) for group in groups if len(group) > detail.crowd]
            crowds += len(crowded)
            for group in groups:
                if len(group) <= detail.crowd:
                    shared[group].append(detail)
    if not compared:
        raise Skipped("No column of the lists holds a bank account, address, phone or tax number.")
    places = _places(lists, shared)
    summary = f"No two parties or employees share a {series(compared).replace(' and ', ' or ')}."
    if shared:
        by_kind = Counter(detail.noun for details in shared.values() for detail in details)
        counts = ", ".join(f"{noun} {by_kind[noun]:,}" for noun in compared)
        summary = f"{count(len(shared), 'set')} of parties or employees share a detail: {counts}."
    table = pd.DataFrame(
        [
            (_nouns(found), "; ".join(places[one] for one in group))
            for group, found in shared.items()
        ],
        columns=[column.name for column in TABLE_COLUMNS],
    )
    return Outcome(
        summary + quiet_note(crowds, "detail", "that many share, as they do a head office's"),
        {"compared": series(compared)},
        _evidence(scope, lists, shared, places),
        table if shared else None,
        "Shared details",
        TABLE_COLUMNS,
    )


def _groups(detail: Detail, lists: list[Owners]) -> list[tuple[Owner, ...]] | None:
    """Each set of owners with one such detail. None if no list has a column for it."""
    forms = [
        pd.DataFrame(dict(enumerate(form)), owners.listed.table.index).assign(
            list=place, row=owners.first_row
        )
        for place, owners in enumerate(lists)
        for form in detail.forms(owners.listed)
    ]
    if not forms:
        return None
    cells = pd.concat(forms, ignore_index=True).fillna("")
    cells = cells[(cells[0] != "") & cells[0].duplicated(keep=False)]
    if cells.empty:
        return []
    group = pd.factorize(cells[0])[0]
    for name in cells.columns.drop([0, "list", "row"]):
        # A blank qualifier agrees with the others, if they all agree with each other.
        stated = pd.Series(pd.factorize(cells[name].mask(cells[name] == ""))[0]).replace(-1, np.nan)
        disputed = stated.groupby(group).transform("nunique") > 1
        group = joint_ids(group, stated.where(disputed).fillna(-1).to_numpy())
    several = (
        distinct_within(group, joint_ids(cells["list"].to_numpy(), cells["row"].to_numpy())) > 1
    )
    members = defaultdict(set)
    for number, *owner in cells[["list", "row"]][several].set_axis(group[several]).itertuples():
        members[number].add(tuple(owner))
    return _largest([tuple(sorted(owners)) for owners in members.values()])


def _largest(groups: list[tuple[Owner, ...]]) -> list[tuple[Owner, ...]]:
    """Without a set that lies within another, as one way of writing a detail may match fewer."""
    holding: dict[Owner, list[set[Owner]]] = defaultdict(list)
    kept = []
    for group in sorted(groups, key=len, reverse=True):
        if not any(larger.issuperset(group) for larger in holding[group[0]]):
            kept.append(group)
            members = set(group)
            for owner in group:
                holding[owner].append(members)
    return sorted(kept)


def _places(lists: list[Owners], shared: dict[tuple[Owner, ...], list[Detail]]) -> dict[Owner, str]:
    places = {}
    for place, owners in enumerate(lists):
        rows = sorted({row for group in shared for own, row in group if own == place})
        for row, name in zip(rows, owners.listed.places(np.array(rows, dtype=int)), strict=True):
            places[place, row] = f"{owners.kind.title} {name}"
    return places


def _evidence(
    scope: Scope,
    lists: list[Owners],
    shared: dict[tuple[Owner, ...], list[Detail]],
    places: dict[Owner, str],
) -> list[Evidence]:
    """Where a party shares with an employee, only the party's rows are in question."""
    paid = [
        _ledger_rows(scope, owners.match, [row for own, row in places if own == place])
        for place, owners in enumerate(lists)
    ]
    by_class: dict[tuple[str, bool], list[Evidence]] = defaultdict(list)
    for group, details in shared.items():
        names = [lists[own].name(row, places[own, row]) for own, row in group[:MOST_NAMED]]
        names += [f"{len(group) - MOST_NAMED:,} more"] * (len(group) > MOST_NAMED)
        said = f"{series(names)} have the same {_nouns(details)}."
        payee, across = group[0][0], group[0][0] != group[-1][0]
        by_currency: dict[str, dict[int, int]] = defaultdict(dict)
        for record, currency, units in (
            line for own, row in group if own == payee for line in paid[own].get(row, ())
        ):
            by_currency[currency][record] = units
        by_class[details[0].noun, across or details[0].personal] += [
            Evidence(
                said[0].upper() + said[1:],
                tuple(rows),
                sum(rows.values()) / UNITS,
                currency,
            )
            for currency, rows in (by_currency or {"": {}}).items()
        ]
    subjects = sum(len(np.unique(owners.first_row)) for owners in lists)
    return [
        one
        for (_, telling), found in by_class.items()
        for one in breaches(found, len(found), subjects, 1 if telling else subjects)
    ]


def _ledger_rows(scope: Scope, match: Match | None, wanted: list[int]) -> dict[int, list[tuple]]:
    """For those rows of a list: the record, currency and stake of each row in the ledger."""
    if match is None or not wanted:
        return {}
    keys = match.keys.iloc[wanted]
    entries = scope.select(rows_of, match.lookup, pd.Index(keys[keys != ""]))
    at = entries.in_date_order(np.arange(len(entries.records)))
    own = keys_of(entries, match.lookup).iloc[at]
    lines = zip(
        entries.records[at].tolist(),
        entries.currencies[entries.currency[at]],
        money_at_stake(entries, at, pd.factorize(own)[0]).tolist(),
        strict=True,
    )
    by_key = defaultdict(list)
    for key, line in zip(own, lines, strict=True):
        by_key[key].append(line)
    return {row: by_key[key] for row, key in zip(wanted, keys, strict=True)}


def _nouns(details: list[Detail]) -> str:
    return series(detail.noun for detail in details)
