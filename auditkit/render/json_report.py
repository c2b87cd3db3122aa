"""Findings as strict JSON. Of the ledger's cells it carries only `Columns.shared`."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import is_dataclass
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from auditkit.findings.notes import LeadNote, place_notes
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import RESULT_COLUMNS, Findings
from auditkit.records.leads import Lead
from auditkit.records.ledger import ColumnTotal, Population
from auditkit.records.places import file_names
from auditkit.render.forwardable import forwardable
from auditkit.settings import COLUMN_ROLES

FORMAT = 1
BLOCK_ROWS = 10_000

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def render_json(findings: Findings) -> Iterator[bytes]:
    """In pieces, with a row to a line: that is easy to search, and half the size of indenting."""
    notes = place_notes(findings.review, findings.leads).by_lead
    findings = forwardable(findings)
    summary = json.dumps(_plain(_summary(findings)), ensure_ascii=False, indent=2)
    yield summary.removesuffix("\n}").encode()
    lists: dict[str, tuple[Any, Callable[[Any], list]]] = {
        "leads": (findings.leads, partial(_leads, findings, notes)),
        "checks": (findings.checks, partial(_checks, findings)),
        "parties": (findings.parties.rename_axis("party").reset_index(), _records),
        "flagged": (findings.flagged, partial(_flagged, findings)),
        "unscored": (findings.unscored[["role", "recorded", "reason"]], partial(_rows, findings)),
    }
    for name, (table, as_objects) in lists.items():
        yield f',\n  "{name}": ['.encode()
        for start in range(0, len(table), BLOCK_ROWS):
            rows = as_objects(table[start : start + BLOCK_ROWS])
            yield (("," if start else "") + "\n    " + ",\n    ".join(map(_encode, rows))).encode()
        yield b"\n  ]"
    yield b"\n}\n"


def _summary(findings: Findings) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "name": findings.name,
        "version": findings.version,
        "created": findings.created.isoformat(timespec="seconds"),
        "objective": findings.objective,
        "warnings": findings.warnings,
        "headline": findings.headline,
        "at_stake": findings.stakes,
        "profile": _profile(findings),
        "settings": findings.settings,
        "choices": findings.choices,
        "population": population_json(findings.population),
        "reference": findings.reference and population_json(findings.reference),
        "columns": _columns(findings.columns),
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
        "unmatched_notes": len(findings.review.unmatched),
        "all_rows_at": findings.all_rows_at,
    }


def _columns(columns: Columns) -> dict[str, Any]:
    """Each role is a member of its own, and null where no column fills it."""
    described = {name: value for name, value in vars(columns).items() if name != "roles"}
    return described | {role: columns.roles.get(role) for role in COLUMN_ROLES}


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


def _places(findings: Findings, records: pd.Index) -> list[dict[str, Any]]:
    sources = findings.population.sources
    files = file_names(sources)
    places = findings.places.loc[records, ["row", "source", "hidden"]].to_numpy(np.int64).tolist()
    return [
        {"row": row, "sheet": sources[at].sheet, "file": files[at]}
        | ({"hidden": True} if hidden else {})
        for row, at, hidden in places
    ]


def _flagged(findings: Findings, flagged: pd.DataFrame) -> list[dict[str, Any]]:
    labels = list({label for row in flagged["similar"] for label in row})
    places = findings.similar_places.loc[labels].tolist()
    found = zip(labels, places, _cells(findings, findings.similar_cells.loc[labels]), strict=True)
    similar = {label: {"place": place, "cells": cells} for label, place, cells in found}
    names = ["priority", "verdict", "recorded", *RESULT_COLUMNS, "currency", "shift", "also"]
    rows, notes = _rows(findings, flagged[list(dict.fromkeys(names))]), findings.review.notes
    cells = _cells(findings, findings.cells.loc[flagged.index])
    for row, record, own, alike in zip(rows, flagged.index, cells, flagged["similar"], strict=True):
        row["cells"] = own
        row["status"] = notes[record].status if record in notes else None
        row["similar"] = [similar[label] for label in alike]
    return rows


def _rows(findings: Findings, results: pd.DataFrame) -> list[dict[str, Any]]:
    pieces = zip(_places(findings, results.index), _records(results), strict=True)
    return [place | result for place, result in pieces]


def _cells(findings: Findings, cells: pd.DataFrame) -> list[dict[str, Any]]:
    return _records(cells[list(findings.columns.shared)])


def _leads(
    findings: Findings, notes: dict[int, LeadNote], leads: Sequence[Lead]
) -> list[dict[str, Any]]:
    """`rows` are Excel's row numbers. With several sheets or files, `sources` says whose."""
    places = findings.places.loc[[at for lead in leads for at in lead.records]]
    rows, sources = iter(places["row"].tolist()), iter(places["source"].tolist())
    several = len(findings.population.sources) > 1
    return [
        {
            "lead": lead.number,
            "priority": lead.priority,
            "tests": lead.tests,
            "rows": list(islice(rows, len(lead.records))),
            **({"sources": list(islice(sources, len(lead.records)))} if several else {}),
            "at_stake": _plain(lead.at_stake),
            "currency": lead.currency,
            "reason": lead.reason,
            "status": notes[lead.number].note.status if lead.number in notes else None,
            "changed": notes[lead.number].change if lead.number in notes else "",
        }
        for lead in leads
    ]


def _profile(findings: Findings) -> dict[str, Any]:
    profile = findings.profile
    items = findings.cells.loc[list(profile.key_items), [findings.columns.target]]
    return {
        "breakdowns": {each.title: _records(each.table) for each in profile.breakdowns},
        "blanks": profile.blanks,
        "zeros": profile.zeros,
        "key_items": _rows(findings, items.set_axis(["recorded"], axis=1)),
    }


def _checks(findings: Findings, checks: Sequence[CheckResult]) -> list[dict[str, Any]]:
    return [_check(findings, check) for check in checks]


def _check(findings: Findings, check: CheckResult) -> dict[str, Any]:
    records = pd.Index([at for pattern in check.patterns for at in pattern.records], dtype="int64")
    places = iter(_places(findings, records))
    patterns = [
        {name: getattr(pattern, name) for name in ("reason", "currency", "rows", "label")}
        | {"amount": _plain(pattern.amount), "records": list(islice(places, pattern.rows))}
        for pattern in check.patterns
    ]
    table = None if check.table is None else _records(check.table)
    names = ("name", "title", "ran", "summary", "parameters", "left_out")
    described = {name: getattr(check, name) for name in names}
    return described | {"patterns": patterns, "table": table}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    names = list(map(str, table.columns))
    columns = [_values(column) for _, column in table.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _values(column: pd.Series) -> list[Any]:
    if pd.api.types.is_datetime64_any_dtype(column):
        column = column.dt.strftime("%Y-%m-%dT%H:%M:%S").str.removesuffix("T00:00:00")
    missing = ~np.isfinite(column) if column.dtype.kind == "f" else column.isna()
    return column.astype(object).mask(missing, None).tolist() if missing.any() else column.tolist()


def _plain(value: Any) -> Any:
    """As JSON has it: records become objects, and a figure that is not finite becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Decimal):
        return f"{value:zf}"
    return None if isinstance(value, float) and not math.isfinite(value) else value
