"""The findings table, and what opens when one of its rows is clicked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditkit import phrases
from auditkit.records.findings import OUTSIDE, PRIORITIES, Findings
from auditkit.records.places import source_prefixes
from auditkit.render.report.templating import chance, clip, money, signed

MOST_COLUMNS = 16
LONGEST_CELL = 120
LONGEST_REASON = 900
MOST_LABELS = 3  # cells that identify a row in the table


class Line(NamedTuple):
    """A line of the table, as text. Its figures are in `details`, for sorting and thresholds."""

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
    """The row number, after the file or sheet if the ledger has several."""
    prefixes = [name and f"{name}row " for name in source_prefixes(findings.population.sources)]
    at = findings.places.index.get_indexer(np.asarray(records, np.int64))
    sources, rows = (findings.places[name].to_numpy()[at].tolist() for name in ("source", "row"))
    return [f"{prefixes[source]}{row}" for source, row in zip(sources, rows, strict=True)]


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


def lines(findings: Findings, rows: pd.DataFrame) -> list[Line]:
    labels = cell_texts(findings.cells.loc[rows.index], label_columns(findings))
    described = zip(rows.itertuples(), places(findings, rows.index), labels, strict=True)
    return [
        Line(
            row.Index,
            place,
            row.priority if row.priority in PRIORITIES else "added",
            texts,
            money(row.recorded, row.currency),
            money(row.expected),
            signed(row.difference),
            f"{row.score:,.1f}" if row.score < 1e6 else f"{row.score:.1e}",
            clip(_reason(row), LONGEST_REASON),
            _tags(findings, row),
        )
        for row, place, texts in described
    ]


def _reason(row: Any) -> str:
    if row.priority in PRIORITIES:
        return row.reason
    return "Not flagged in this run. It passes the threshold that you are trying."


def _tags(findings: Findings, row: Any) -> list[str]:
    note = findings.review.notes.get(row.Index)
    tags = (
        "Marked as normal" if row.role == "reference" else "",
        f"Status: {note.status}" if note and note.status else "",
        f"Shift: {row.shift}" if getattr(row, "shift", "") else "",
        *(f"Also: {title}" for title in getattr(row, "also", ())),
    )
    return [clip(tag, LONGEST_CELL) for tag in tags if tag]


def details(findings: Findings, *frames: pd.DataFrame) -> dict[str, Any]:
    """What the script needs to sort, filter and open the lines of `frames`."""
    names = shown_columns(findings)
    rows = {}
    for frame in frames:
        cells = cell_texts(findings.cells.loc[frame.index], names)
        for row, texts in zip(frame.itertuples(), cells, strict=True):
            rows[row.Index] = _detail(row, texts, findings.materiality)
    wanted = pd.Index(sorted({record for row in rows.values() for record in row["similar"]}))
    # A model may have learnt from a file that lacks a column shown here.
    cells = cell_texts(findings.similar_cells.reindex(wanted, columns=names), names)
    where = findings.similar_places.loc[wanted]
    similar = {at: [place, *texts] for at, place, texts in zip(wanted, where, cells, strict=True)}
    return {
        "columns": [clip(name, LONGEST_CELL) for name in names],
        "rows": rows,
        "similar": similar,
    }


def _detail(row: Any, cells: list[str], materiality: float) -> dict[str, Any]:
    return {
        "cells": cells,
        "range": f"{money(row.low)} to {money(row.high)}",
        "chances": [chance(row.p_value), chance(row.forest_p)],
        "similar": [int(record) for record in getattr(row, "similar", ())],
        "tested": row.role == "tested",
        "shift": bool(getattr(row, "shift", "")),
        "outside": row.verdict in OUTSIDE,
        "material": abs(row.difference) >= materiality,
        "score": row.score,
        "forest": row.forest_p if row.forest_p == row.forest_p else 1,
    }
