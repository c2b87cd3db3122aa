"""The rows that break an exact relation, in a whole ledger or chunk by chunk."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.columns.relations.arithmetic import PREVIOUS, differences, formula, opening_balances
from auditkit.phrases import count, money, number
from auditkit.records.columns import Columns, Relation
from auditkit.records.evidence import CheckResult, Evidence
from auditkit.records.ledger import Ledger

NAME, TITLE = "recomputation", "Recomputation"
MOST_LISTED = 200
OPEN = "\0open"  # marks the rows whose opening balance lies in another chunk


@dataclass(frozen=True)
class Tested:
    """What some rows showed of one relation."""

    rows: int
    breaks: pd.DataFrame  # by record: difference, currency
    edges: pd.DataFrame  # for a balance, each account's first and last row


Recomputed = dict[Relation, Tested]


def recompute_part(ledger: Ledger, columns: Columns) -> Recomputed:
    """A relation whose columns a later file lacks is passed over."""
    part = {}
    for relation in columns.relations:
        numbers = all(ledger.kinds.get(name) == "number" for name in relation.columns)
        if numbers and relation.within in (None, *ledger.kinds):
            table = _cells(ledger, relation, columns)
            part[relation] = Tested(*_test(relation, table, columns), _edges(relation, table))
    return part


def merge_recomputed(parts: Iterable[Recomputed]) -> Recomputed:
    gathered: dict[Relation, list[Tested]] = {}
    for part in parts:
        for relation, tested in part.items():
            gathered.setdefault(relation, []).append(tested)
    return {
        relation: Tested(
            sum(each.rows for each in tested),
            pd.concat(each.breaks for each in tested),
            pd.concat(each.edges for each in tested),
        )
        for relation, tested in gathered.items()
    }


def finish_recomputed(part: Recomputed, columns: Columns) -> CheckResult:
    if not part:
        why = "No exact relation among the columns was found. None is sought when both --target "
        return CheckResult(NAME, TITLE, ran=False, summary=why + "and --using are given.")
    sentences, patterns, hit = [], [], []
    for relation, tested in part.items():
        rows, breaks = _closed(relation, tested, columns)
        outcome = f"fails in {len(breaks):,} of" if len(breaks) else "holds in all"
        sentences.append(f"{relation.result} = {formula(relation)} {outcome} {count(rows, 'row')}.")
        worst = breaks.loc[breaks["difference"].abs().nlargest(MOST_LISTED).index]
        patterns += [_pattern(relation, *fields) for fields in worst.itertuples()]
        hit.append(breaks.index.to_numpy(int))
    listed = sorted(patterns, key=lambda pattern: -pattern.amount)[:MOST_LISTED]
    return CheckResult(
        NAME,
        TITLE,
        ran=True,
        summary=" ".join(sentences),
        parameters={f"Rounding allowed in {r.result}": number(r.tolerance) for r in part},
        patterns=tuple(listed),
        left_out=sum(map(len, hit)) - len(listed),
        hit=np.unique(np.concatenate(hit)),
    )


def _cells(ledger: Ledger, relation: Relation, columns: Columns) -> pd.DataFrame:
    """An empty term counts as zero, but an unreadable one leaves its row untested."""
    names = dict.fromkeys((*relation.columns, relation.within, columns.currency))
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
    breaks = {"difference": difference[broken], "currency": currency}
    return int((~np.isnan(difference)).sum()), pd.DataFrame(breaks, index=table.index[broken])


def _edges(relation: Relation, table: pd.DataFrame) -> pd.DataFrame:
    if relation.operation != "balance":
        return pd.DataFrame()
    accounts = table[relation.within] if relation.within else pd.Series(0, index=table.index)
    first, last = ~accounts.duplicated(keep="first"), ~accounts.duplicated(keep="last")
    return table.assign(**{OPEN: last if relation.newest_first else first})[first | last]


def _closed(relation: Relation, tested: Tested, columns: Columns) -> tuple[int, pd.DataFrame]:
    """The rows tested and the breaks, with those of balances that run from chunk to chunk."""
    if tested.edges.empty:
        return tested.rows, tested.breaks.sort_index()
    rows, breaks = _test(relation, tested.edges.sort_index(), columns)
    return tested.rows + rows, pd.concat([tested.breaks, breaks]).sort_index()


def _pattern(relation: Relation, record: int, difference: float, currency: str) -> Evidence:
    """The reason gives the difference alone, as the other columns may not be for forwarding."""
    size = abs(difference)
    amount = money(size, currency) if size >= 0.01 else number(size)
    side = "more" if difference > 0 else "less"
    nearest = ", at the nearest rate" if len(relation.rates) > 1 else ""
    reason = f"{relation.result} is {amount} {side} than {formula(relation)}{nearest}."
    return Evidence(reason, (int(record),), size, currency)
