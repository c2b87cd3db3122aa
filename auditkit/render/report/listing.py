"""The findings table, and what opens when one of its rows is clicked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditkit import phrases
from auditkit.records.findings import OUTSIDE, Findings
from auditkit.records.places import source_prefixes
from auditkit.render.report.templating import NO_FIGURE, chance, clip, money, signed

MOST_COLUMNS = 16
LONGEST_CELL = 120
LONGEST_REASON = 900
MOST_LABELS = 3  # cells that identify a row in the table
NEAR = (
    "Not flagged in this run, but it passes the threshold that you are trying. "
    "Its cells and amounts are in the workbook."
)


class ListedRow(NamedTuple):
    """A row of the findings table, as text. What the script needs besides is in `details`."""

    record: int
    place: str
    priority: str
    labels: list[str]
    recorded: str
    expected: str
    difference: str
    score: str
    reason: str
    tags: list[str]


def worth_listing(flagged: pd.DataFrame, limit: int) -> pd.DataFrame:
    """The worst findings, with room kept for the largest differences and for each priority."""
    if len(flagged) <= limit:
        return flagged
    sizes = flagged["difference"].abs().groupby(flagged["currency"])
    ranks = (sizes.rank(ascending=False), flagged.groupby(["priority", "role"]).cumcount())
    reserved = np.minimum(*ranks).to_numpy() < limit // 20
    return flagged.iloc[np.sort(np.argsort(~reserved, kind="stable")[:limit])]


def nearest(near: pd.DataFrame, each: int) -> pd.DataFrame:
    """The rows that each slider would add first."""
    by_score = near["score"].rank(ascending=False, method="first")
    by_forest = near["forest_p"].rank(method="first")
    return near[(by_score <= each) | (by_forest <= each)].sort_values("score", ascending=False)


def shown_columns(findings: Findings) -> list[str]:
    """The shared columns. If they are too many, some that the model used give way."""
    columns = findings.columns
    named = {columns.document, columns.date, columns.party, columns.target, *columns.show}
    kept = sorted(columns.shared, key=lambda name: name not in named)[:MOST_COLUMNS]
    return [name for name in columns.shared if name in kept]


def label_columns(findings: Findings) -> list[str]:
    columns = findings.columns
    names = [name for name in (columns.date, columns.document, columns.party) if name is not None]
    return list(dict.fromkeys([*names, *columns.show, *columns.using]))[:MOST_LABELS]


def places(findings: Findings, records: Sequence[int]) -> list[str]:
    """The row number, after the file or sheet if the ledger has several, and if it is hidden."""
    prefixes = [name and f"{name}row " for name in source_prefixes(findings.population.sources)]
    at = findings.places.index.get_indexer(np.asarray(records, np.int64))
    parts = (findings.places[name].to_numpy()[at].tolist() for name in ("source", "row", "hidden"))
    return [
        f"{prefixes[source]}{row}{' (hidden)' if hidden else ''}"
        for source, row, hidden in zip(*parts, strict=True)
    ]


def cell_texts(cells: pd.DataFrame, names: list[str]) -> list[list[str]]:
    texts = [_texts(cells[name]) for name in names]
    return [[column[at] for column in texts] for at in range(len(cells))]


def _texts(values: pd.Series) -> list[str]:
    if pd.api.types.is_datetime64_any_dtype(values):
        timed = (values.dropna() != values.dropna().dt.normalize()).any()
        stamps = np.datetime_as_string(values.to_numpy(), "m" if timed else "D").tolist()
        return ["" if stamp == "NaT" else stamp.replace("T", " ") for stamp in stamps]
    if pd.api.types.is_numeric_dtype(values):
        has_cents = (values % 1 > 0).any() and (values - values.round(2)).abs().max() < 1e-6
        write = money if has_cents else phrases.number
        return [write(value) if value == value else "" for value in values.tolist()]
    return [clip(text, LONGEST_CELL) for text in values.fillna("").tolist()]


def flagged_rows(findings: Findings, rows: pd.DataFrame) -> list[ListedRow]:
    labels = cell_texts(findings.cells.loc[rows.index], label_columns(findings))
    hidden = findings.places.loc[rows.index, "hidden"]
    described = zip(rows.itertuples(), places(findings, rows.index), labels, hidden, strict=True)
    return [
        ListedRow(
            row.Index,
            place,
            row.priority,
            texts,
            money(row.recorded, row.currency),
            money(row.expected),
            signed(row.difference),
            _score(row.score),
            clip(row.reason, LONGEST_REASON),
            _tags(findings, row, is_hidden),
        )
        for row, place, texts, is_hidden in described
    ]


def near_rows(findings: Findings, rows: pd.DataFrame) -> list[ListedRow]:
    """The rows that a slider can add. They are no findings, so only place and score are given."""
    labels, blank = [""] * len(label_columns(findings)), NO_FIGURE
    return [
        ListedRow(record, place, "added", labels, blank, blank, blank, _score(score), NEAR, [])
        for (record, score), place in zip(
            rows["score"].items(), places(findings, rows.index), strict=True
        )
    ]


def _score(score: float) -> str:
    return f"{score:,.1f}" if score < 1e6 else f"{score:.1e}"


def _tags(findings: Findings, row: Any, hidden: bool) -> list[str]:
    note = findings.review.notes.get(row.Index)
    tags = (
        "Hidden in the source sheet" if hidden else "",
        "Marked as normal" if row.role == "reference" else "",
        f"Status: {note.status}" if note and note.status else "",
        f"Shift: {row.shift}" if row.shift else "",
        *(f"Also: {title}" for title in row.also),
    )
    return [clip(tag, LONGEST_CELL) for tag in tags if tag]


def details(findings: Findings, flagged: pd.DataFrame, near: pd.DataFrame) -> dict[str, Any]:
    """What the script needs to sort, filter and open the listed rows."""
    names = shown_columns(findings)
    rows = {row.Index: _scores(row, findings.materiality) for row in near.itertuples()}
    cells = cell_texts(findings.cells.loc[flagged.index], names)
    for row, texts in zip(flagged.itertuples(), cells, strict=True):
        rows[row.Index] = _scores(row, findings.materiality) | {
            "cells": texts,
            "range": f"{money(row.low)} to {money(row.high)}",
            "similar": [int(record) for record in row.similar],
            "shift": bool(row.shift),
        }
    wanted = pd.Index(sorted({record for similar in flagged["similar"] for record in similar}))
    cells = cell_texts(findings.similar_cells.loc[wanted], names)
    where = findings.similar_places.loc[wanted]
    similar = {at: [place, *texts] for at, place, texts in zip(wanted, where, cells, strict=True)}
    return {
        "columns": [clip(name, LONGEST_CELL) for name in names],
        "rows": rows,
        "similar": similar,
    }


def _scores(row: Any, materiality: float) -> dict[str, Any]:
    return {
        "chances": [chance(row.p_value), chance(row.forest_p)],
        "tested": row.role == "tested",
        "side": "above" if row.difference > 0 else "below",
        "outside": row.verdict in OUTSIDE,
        "material": abs(row.difference) >= materiality,
        "score": row.score,
        "forest": row.forest_p if row.forest_p == row.forest_p else 1,
    }
