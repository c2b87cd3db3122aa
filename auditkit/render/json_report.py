"""Findings as strict JSON. Of the ledger's cells it carries only `Columns.shared`."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import orjson
import pandas as pd

from auditkit.records.checks import Check
from auditkit.records.findings import RESULT_COLUMNS, Findings
from auditkit.records.ledger import ColumnTotal, Population
from auditkit.records.places import file_names

FORMAT = 1


def render_json(findings: Findings) -> bytes:
    places = dict(zip(findings.places.index, _places(findings), strict=True))
    summary = {
        "format": FORMAT,
        "name": findings.name,
        "version": findings.version,
        "created": findings.created.isoformat(timespec="seconds"),
        "objective": findings.objective,
        "warnings": findings.warnings,
        "headline": findings.headline,
        "settings": findings.settings,
        "choices": findings.choices,
        "population": population_json(findings.population),
        "columns": findings.columns,
        "tie_out": findings.accounts,
        "counts": findings.counts,
        "forest_threshold": findings.forest_threshold,
        "materiality": findings.materiality,
        "fits": findings.fits,
        "histograms": {
            "signed_score": findings.residuals,
            "score": findings.scores,
            "minus_log10_forest_p": findings.forest_scores,
        },
        "known": findings.known,
        "checks": [_check(check, places) for check in findings.checks],
        "unmatched_notes": len(findings.review.unmatched),
        "all_rows_at": findings.all_rows_at,
    }
    lists = {
        "parties": _records(findings.parties.rename_axis("party").reset_index()),
        "flagged": _flagged(findings, places),
        "unscored": _rows(findings, findings.unscored[["role", "recorded", "reason"]], places),
    }
    # A row to a line is easy to search, and half the size of indented text.
    pieces = [_dumps(summary, orjson.OPT_INDENT_2).removesuffix(b"\n}")]
    for name, rows in lists.items():
        lines = b",".join(b"\n    " + _dumps(row) for row in rows)
        pieces += [f',\n  "{name}": ['.encode(), lines, b"\n  ]"]
    return b"".join([*pieces, b"\n}\n"])


def population_json(population: Population) -> dict[str, Any]:
    """How the ledger was read. `sheet` and `header_row` are those of the first source."""
    sources = population.sources
    files = file_names(sources)
    return {
        "sheet": sources[0].sheet,
        "header_row": sources[0].header_row,
        "records": population.records,
        "hidden": population.hidden,
        "columns": [_column(column) for column in population.columns],
        "set_aside": [
            {"row": int(row.row), "why": row.why}
            | ({"rows": row.rows} if row.rows > 1 else {})
            | ({"file": files[row.source], "sheet": sources[row.source].sheet} if files[1:] else {})
            for row in population.set_aside
        ],
        "sum_checks": list(population.sum_checks),
        "sources": [
            {"file": file, "sheet": one.sheet, "header_row": one.header_row, "sha256": one.sha256}
            for file, one in zip(files, sources, strict=True)
        ],
    }


def _column(column: ColumnTotal) -> dict[str, Any]:
    """Different currencies are never added, so with several there is no `total`."""
    totals = {currency: f"{total:z.2f}" for currency, total in column.totals.items()}
    total = next(iter(totals.values())) if len(totals) == 1 else None
    by_currency = {"totals": totals} if any(totals) else {}
    return {"name": column.name, "kind": column.kind, "total": total, **by_currency}


def _places(findings: Findings) -> list[dict[str, Any]]:
    sources = findings.population.sources
    files = zip(sources, file_names(sources), strict=True)
    origins = [{"sheet": source.sheet, "file": file} for source, file in files]
    places = zip(findings.places["row"].tolist(), findings.places["source"].tolist(), strict=True)
    return [{"row": row, **origins[source]} for row, source in places]


def _flagged(findings: Findings, places: Mapping[int, dict]) -> list[dict[str, Any]]:
    flagged, notes = findings.flagged, findings.review.notes
    cells = _cells(findings, findings.similar_cells)
    similar = {
        label: {"place": place, "cells": cells[label]}
        for label, place in findings.similar_places.items()
    }
    names = ["priority", "verdict", "recorded", *RESULT_COLUMNS, "currency", "shift", "also"]
    rows = _rows(findings, flagged[list(dict.fromkeys(names))], places)
    for row, record, labels in zip(rows, flagged.index, flagged["similar"], strict=True):
        row["status"] = notes[record].status if record in notes else None
        row["similar"] = [similar[label] for label in labels]
    return rows


def _rows(
    findings: Findings, results: pd.DataFrame, places: Mapping[int, dict]
) -> list[dict[str, Any]]:
    cells = _cells(findings, findings.cells.loc[results.index])
    return [
        {**places[record], **row, "cells": cells[record]}
        for record, row in zip(results.index, _records(results), strict=True)
    ]


def _cells(findings: Findings, cells: pd.DataFrame) -> dict[int, dict[str, Any]]:
    shared = [name for name in findings.columns.shared if name in cells]
    return dict(zip(cells.index, _records(cells[shared]), strict=True))


def _check(check: Check, places: Mapping[int, dict]) -> dict[str, Any]:
    patterns = [
        vars(pattern) | {"records": [places[record] for record in pattern.records]}
        for pattern in check.patterns
    ]
    table = None if check.table is None else _records(check.table)
    described = {name: value for name, value in vars(check).items() if name != "hit"}
    return described | {"patterns": patterns, "table": table}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    names = list(map(str, table.columns))
    columns = [_values(column) for _, column in table.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _values(column: pd.Series) -> list[Any]:
    if pd.api.types.is_datetime64_any_dtype(column):
        column = column.dt.strftime("%Y-%m-%dT%H:%M:%S").str.removesuffix("T00:00:00")
    return column.tolist()


def _dumps(value: Any, option: int = 0) -> bytes:
    """orjson writes null for NaN and infinity, and dataclasses as objects."""
    return orjson.dumps(value, _plain, option)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Decimal):
        return f"{value:zf}"
    raise TypeError
