"""Finds the history of the party or item that each of the first leads is about."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.scope import Scope
from auditkit.checks.wording import named
from auditkit.keys import code_ids, code_key
from auditkit.records.leads import History, Lead

LEADS_PLOTTED = 100
MOST_POINTS = 150  # of the subject's other rows, and again of the lead's own


def with_histories(
    leads: Sequence[Lead], cells: pd.DataFrame, scope: Scope, drivers: Sequence[str]
) -> tuple[Lead, ...]:
    """`cells` has the leads' rows, and `drivers` the columns that move the expectation most."""
    codes = [name for name in drivers if cells[name].dtype.kind not in "fiuM"]
    plotted = list(leads)
    subjects = {
        at: subject
        for at, lead in enumerate(leads[:LEADS_PLOTTED])
        if (subject := _subject(lead, cells, scope.columns.party, codes))
    }
    parts = scope.map(_rows_of, {(column, key) for column, key, _ in subjects.values()})
    for at, (column, key, name) in subjects.items():
        lead, rows = leads[at], pd.concat(part[column, key] for part in parts)
        history = _history(name, rows[rows["currency"] == lead.currency], lead)
        plotted[at] = replace(lead, history=history)
    return tuple(plotted)


def _subject(
    lead: Lead, cells: pd.DataFrame, party: str | None, drivers: list[str]
) -> tuple[str, str, str] | None:
    """The first column in which all the lead's rows agree, their code, and its name."""
    rests_on_model = lead.signs[0].evidence.modelled
    for column in filter(None, (*drivers, party) if rests_on_model else (party, *drivers)):
        values = cells.loc[list(lead.records), column]
        keys = code_key(values.drop_duplicates()).unique()
        if len(keys) == 1 and keys[0]:
            return column, keys[0], named(column, values.iloc[0])
    return None


def _rows_of(
    entries: Entries, subjects: set[tuple[str, str]]
) -> dict[tuple[str, str], pd.DataFrame]:
    columns, table = entries.columns, entries.table
    codes = {column: code_ids(table[column]) for column in {column for column, _ in subjects}}
    shown = pd.DataFrame(
        {
            "amount": table[columns.target],
            "date": table[columns.date] if columns.date else pd.NaT,
            "currency": pd.Categorical.from_codes(entries.currency, entries.currencies),
        }
    )
    found = {}
    for column, key in subjects:
        ids, keys = codes[column]
        found[column, key] = shown[ids == keys.get_loc(key)] if key in keys else shown[:0]
    return found


def _history(subject: str, rows: pd.DataFrame, lead: Lead) -> History:
    total, dated = len(rows), rows["date"].notna().any()
    rows = rows.dropna(subset=["amount", "date"] if dated else ["amount"])
    rows = rows.sort_values(["date", "amount"]) if dated else rows
    own = rows.index.isin(lead.records)
    kept = np.sort(np.concatenate([_evenly(np.flatnonzero(side)) for side in (own, ~own)]))
    dates = rows["date"].to_numpy()[kept] if dated else None
    return History(subject, dates, rows["amount"].to_numpy()[kept], own[kept], total)


def _evenly(positions: np.ndarray) -> np.ndarray:
    return positions[:: -(-len(positions) // MOST_POINTS) or 1]
