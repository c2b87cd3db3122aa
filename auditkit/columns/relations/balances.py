"""Running balances, down or up the sheet, for the whole ledger or for each account."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.columns.relations.arithmetic import PREVIOUS, opening_balances
from auditkit.columns.relations.evidence import NumberSample
from auditkit.records.columns import Relation
from auditkit.records.ledger import Ledger

PROBE_ROWS = 300
MOST_ROWS = 50_000
MOST_GROUPINGS = 6


def find_balances(ledger: Ledger, names: list[str]) -> list[Relation]:
    """A balance needs neighbouring rows, so it is sought in all rows, not the normal ones."""
    head, sample, groupings = _probe(ledger, names)
    found = []
    for name, within in _likely_balances(sample, groupings, head):
        options = [
            _fitted(sample, head, Relation(name, "balance", (), newest_first=up, within=within))
            for up in (False, True)
        ]
        merit, relation = max(options, key=lambda option: option[0])
        if merit > 0.5 and (best := _best_grouping(ledger, relation, groupings)):
            found.append(best)
    return found


def running_totals(ledger: Ledger, names: list[str]) -> set[str]:
    """The columns that mostly move by another's value, even in too few rows for a relation."""
    if len(names) < 2:
        return set()
    head, sample, groupings = _probe(ledger, names)
    return {name for name, _ in _likely_balances(sample, groupings, head)}


def _probe(ledger: Ledger, names: list[str]) -> tuple[pd.DataFrame, NumberSample, list[str]]:
    head = ledger.table.head(PROBE_ROWS)
    sample = NumberSample({name: head[name].to_numpy(float) for name in names})
    return head, sample, _groupings(ledger, head)


def _groupings(ledger: Ledger, head: pd.DataFrame) -> list[str]:
    """The codes that could be an account, those that stay the same for longest first."""
    codes = [name for name, kind in ledger.kinds.items() if kind in ("code", "text")]
    keys = {name: pd.factorize(head[name])[0] for name in codes}
    repeating = [name for name in codes if keys[name].max(initial=0) < len(head) / 3]
    return sorted(repeating, key=lambda name: np.count_nonzero(np.diff(keys[name])))[
        :MOST_GROUPINGS
    ]


def _likely_balances(
    sample: NumberSample, groupings: list[str], head: pd.DataFrame
) -> list[tuple[str, str | None]]:
    """Columns whose steps often equal another column's value, and the grouping that shows it."""
    names = list(sample.values)
    matrix = np.column_stack(list(sample.values.values()))
    cents = np.array([sample.cent(name) for name in names])
    near = 0.6 * np.minimum.outer(cents, cents)
    best: dict[str, tuple[float, str | None]] = {}
    for within in (None, *groupings):
        keys = np.zeros(len(head)) if within is None else pd.factorize(head[within])[0]
        ordered = matrix[np.argsort(keys, kind="stable")][:60]
        steps = np.abs(np.diff(ordered, axis=0))[:, :, None]
        equal = [
            np.abs(steps - np.abs(rows)[:, None, :]) < near for rows in (ordered[1:], ordered[:-1])
        ]
        for match in equal:
            match &= (steps > 0) & ~np.eye(len(names), dtype=bool)
            shares = match.any(axis=2).sum(axis=0) / max(len(steps), 1)
            for name, share in zip(names, shares, strict=True):
                if share > best.get(name, (0.5,))[0]:
                    best[name] = (share, within)
    return [(name, within) for name, (_, within) in best.items()]


def _fitted(sample: NumberSample, head: pd.DataFrame, bare: Relation) -> tuple[float, Relation]:
    terms = {name: np.nan_to_num(v) for name, v in sample.values.items() if name != bare.result}
    opened = NumberSample({**sample.values, **terms, PREVIOUS: opening_balances(bare, head)})
    relation = opened.with_missing_terms(replace(bare, tolerance=sample.cent(bare.result)))
    return (opened.share(relation) if relation.terms else 0.0), relation


def _best_grouping(ledger: Ledger, relation: Relation, groupings: list[str]) -> Relation | None:
    """The grouping that leaves the fewest breaks, as each account opens with its own balance."""
    table = ledger.table.head(MOST_ROWS)
    values = {name: table[name].to_numpy(float) for name in relation.columns}
    options = []
    for within in (None, *groupings):
        grouped = replace(relation, within=within)
        sample = NumberSample({**values, PREVIOUS: opening_balances(grouped, table)})
        if sample.bears_out(grouped):
            options.append((sample.tally(grouped)[1], grouped))
    return min(options, key=lambda option: option[0])[1] if options else None
