"""The rows that break an exact relation among the columns, such as Net + VAT = Gross."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.breaches import MOST_CASES
from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.checks.strength import UNSEEN
from auditkit.checks.wording import named
from auditkit.columns.relations import PREVIOUS, differences, formula, opening_balances
from auditkit.phrases import count, money, number
from auditkit.records.columns import Columns, Relation
from auditkit.records.evidence import Evidence, as_one, rarity
from auditkit.records.ledger import Ledger

LAPSED = 0.1  # a relation that fails in this share of rows has one cause, such as a new rate
OPEN = "\0open"  # marks the rows whose opening balance lies in another chunk


class Recomputed(NamedTuple):
    """What one chunk showed of one relation."""

    rows: int
    breaks: pd.DataFrame  # by record: difference, currency, party
    edges: pd.DataFrame  # for a balance, each account's first and last row


def run(scope: Scope) -> Outcome:
    by_relation: dict[Relation, list[Recomputed]] = {}
    for part in scope.map(_recompute):
        for relation, recomputed in part.items():
            by_relation.setdefault(relation, []).append(recomputed)
    if not by_relation:
        raise Skipped("No exact relation among the columns was found.")
    sentences, found = [], []
    for relation, parts in by_relation.items():
        rows, breaks = _closed(relation, parts, scope.columns)
        outcome = f"fails in {len(breaks):,} of" if len(breaks) else "holds in all"
        sentences.append(f"{relation.result} = {formula(relation)} {outcome} {count(rows, 'row')}.")
        strength = round(float(rarity(len(breaks), rows + UNSEEN)) + 0.5, 6)
        cases = list(_evidence(relation, breaks, strength, scope))
        lapsed = len(cases) > max(MOST_CASES, LAPSED * rows)
        found += _by_currency(cases, sentences[-1]) if lapsed else cases
    parameters = {f"Rounding allowed in {r.result}": number(r.tolerance) for r in by_relation}
    broken = count(len({record for each in found for record in each.records}), "row")
    headline = f"Recomputing one column from the others gives another figure in {broken}."
    return Outcome(" ".join(sentences), parameters, found, headline=headline * bool(found))


def _recompute(entries: Entries) -> dict[Relation, Recomputed]:
    """A relation whose columns a later file lacks is passed over."""
    ledger, columns, part = entries.rows.ledger, entries.columns, {}
    for relation in columns.relations:
        numbers = all(ledger.kinds.get(name) == "number" for name in relation.columns)
        if numbers and relation.within in (None, *ledger.kinds):
            table = _cells(ledger, relation, columns)
            part[relation] = Recomputed(*_test(relation, table, columns), _edges(relation, table))
    return part


def _cells(ledger: Ledger, relation: Relation, columns: Columns) -> pd.DataFrame:
    """An empty term counts as zero, but an unreadable one leaves its row untested."""
    names = dict.fromkeys((*relation.columns, relation.within, columns.currency, columns.party))
    table = ledger.table[[name for name in names if name in ledger.kinds]]
    unreadable = [record for name in relation.terms for record in ledger.unreadable.get(name, ())]
    table[relation.result] = table[relation.result].mask(table.index.isin(unreadable))
    return table


def _test(relation: Relation, table: pd.DataFrame, columns: Columns) -> tuple[int, pd.DataFrame]:
    values = {name: table[name].to_numpy(float) for name in relation.columns}
    if relation.operation == "balance":
        values[PREVIOUS] = opening_balances(relation, table)
    difference = differences(relation, values)
    if OPEN in table:
        difference[~table[OPEN].to_numpy(bool)] = np.nan
    broken = np.abs(difference) > 0
    currency = table[columns.currency][broken].fillna("") if columns.currency in table else ""
    party = table[columns.party][broken] if columns.party in table else None
    breaks = {"difference": difference[broken], "currency": currency, "party": party}
    return int((~np.isnan(difference)).sum()), pd.DataFrame(breaks, index=table.index[broken])


def _edges(relation: Relation, table: pd.DataFrame) -> pd.DataFrame:
    if relation.operation != "balance":
        return pd.DataFrame()
    accounts = table[relation.within] if relation.within else pd.Series(0, index=table.index)
    first, last = ~accounts.duplicated(keep="first"), ~accounts.duplicated(keep="last")
    return table.assign(**{OPEN: last if relation.newest_first else first})[first | last]


def _closed(
    relation: Relation, parts: list[Recomputed], columns: Columns
) -> tuple[int, pd.DataFrame]:
    """The rows tested and the breaks, with those of balances that run from chunk to chunk."""
    tested = [(part.rows, part.breaks) for part in parts]
    edges = pd.concat(part.edges for part in parts)
    if not edges.empty:
        tested.append(_test(relation, edges.sort_index(), columns))
    return sum(rows for rows, _ in tested), pd.concat(breaks for _, breaks in tested).sort_index()


def _evidence(
    relation: Relation, breaks: pd.DataFrame, strength: float, scope: Scope
) -> Iterator[Evidence]:
    """The reason gives the difference alone, as the other columns may not be for forwarding."""
    due = formula(relation) + ", at the nearest rate" * (len(relation.rates) > 1)
    for record, difference, currency, party in breaks.astype(object).itertuples():
        size, currency = abs(difference), currency or scope.blank_currency
        amount = money(size, currency) if size >= 0.01 else number(size)
        reason = f"{relation.result} is {amount} {'more' if difference > 0 else 'less'} than {due}."
        if pd.notna(party):
            reason = f"{named(scope.columns.party, party)}: {reason}"
        yield Evidence(reason, (int(record),), size, currency, strength, among=1)


def _by_currency(cases: list[Evidence], outcome: str) -> list[Evidence]:
    """The cases of each currency as one, the largest first."""
    groups: dict[str, list[Evidence]] = {}
    for one in sorted(cases, key=lambda one: (-one.amount, one.reason)):
        groups.setdefault(one.currency, []).append(one)
    said = f"{outcome} So many failures may have one cause, such as a new rate. The largest:"
    return [as_one(own, f"{said} {own[0].reason}") for own in groups.values()]


CHECK = Check("recomputation", "Recomputation", run, optional=False, suits="both")
