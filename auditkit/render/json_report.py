"""Findings as strict JSON. Of the ledger's cells it carries only `Columns.shared`."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditkit.records.findings import RESULT_COLUMNS, Findings
from auditkit.records.ledger import ColumnTotal, Population
from auditkit.records.places import file_names
from auditkit.render.forwardable import RedactedFindings, forwardable
from auditkit.settings import COLUMN_ROLES

FORMAT = 1
BLOCK_ROWS = 10_000

Member = dict[str, Any]

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode


def write_json(findings: Findings, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(render_json(findings))


def render_json(findings: Findings) -> Iterator[bytes]:
    """In pieces, with a line to each member, lead or row: easy to search, and quick to write."""
    findings = forwardable(findings)
    summary = _plain(_summary(findings))
    items = findings.cells[findings.columns.target].loc[list(findings.profile.key_items)]
    summary["profile"]["key_items"] = list(_rows(findings, items.to_frame("recorded")))
    members = (f'\n  "{name}": {_encode(value)}' for name, value in summary.items())
    yield ("{" + ",".join(members)).encode()
    lists = {
        "leads": _leads(findings),
        "checks": _checks(findings),
        "parties": _records(findings.parties.rename_axis("party").reset_index()),
        "flagged": _flagged(findings),
        "unscored": _rows(findings, findings.unscored[["role", "recorded", "reason"]]),
    }
    for name, rows in lists.items():
        yield f',\n  "{name}": ['.encode()
        before = "\n    "
        while lines := ",\n    ".join(map(_encode, islice(rows, BLOCK_ROWS))):
            yield (before + lines).encode()
            before = ",\n    "
        yield b"\n  ]"
    yield b"\n}\n"


def _summary(findings: Findings) -> Member:
    columns, profile = findings.columns, findings.profile
    return {
        "format": FORMAT,
        "name": findings.name,
        "version": findings.version,
        "created": findings.created.isoformat(timespec="seconds"),
        "objective": findings.objective,
        "warnings": findings.warnings,
        "headline": findings.headline,
        "at_stake": findings.stakes,
        "profile": {
            "breakdowns": {one.title: list(_records(one.table)) for one in profile.breakdowns},
            "blanks": profile.blanks,
            "zeros": profile.zeros,
        },
        "settings": findings.settings,
        "choices": findings.choices,
        "population": population_json(findings.population),
        "reference": findings.reference and population_json(findings.reference),
        # Each role is a member of its own, and null where no column fills it.
        "columns": {name: value for name, value in vars(columns).items() if name != "roles"}
        | {role: columns.roles.get(role) for role in COLUMN_ROLES},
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


def population_json(population: Population) -> Member:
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


def _column(column: ColumnTotal) -> Member:
    """Different currencies are never added, so with several there is no `total`."""
    totals = {currency: f"{total:z.2f}" for currency, total in column.totals.items()}
    total = next(iter(totals.values())) if len(totals) == 1 else None
    by_currency = {"totals": totals} if any(totals) else {}
    return {"name": column.name, "kind": column.kind, "total": total, **by_currency}


def _places(findings: Findings, records: Sequence[int] | pd.Index) -> Iterator[Member]:
    sources, places = findings.population.sources, findings.places
    files, found = file_names(sources), places.index.get_indexer(np.asarray(records, np.int64))
    parts = (places[name].to_numpy()[found].tolist() for name in ("row", "source", "hidden"))
    for row, at, hidden in zip(*parts, strict=True):
        place = {"row": row, "sheet": sources[at].sheet, "file": files[at]}
        yield place | {"hidden": True} if hidden else place


def _leads(findings: RedactedFindings) -> Iterator[Member]:
    """`rows` are Excel's row numbers. With several sheets or files, `sources` says whose."""
    places = findings.places.loc[[at for lead in findings.leads for at in lead.records]]
    rows, sources = iter(places["row"].tolist()), iter(places["source"].tolist())
    several = len(findings.population.sources) > 1
    for lead in findings.leads:
        noted = findings.notes.get(lead.number)
        yield {
            "lead": lead.number,
            "priority": lead.priority,
            "tests": lead.tests,
            "rows": list(islice(rows, len(lead.records))),
            **({"sources": list(islice(sources, len(lead.records)))} if several else {}),
            "at_stake": _plain(lead.at_stake),
            "currency": lead.currency,
            "reason": lead.reason,
            "status": noted.note.status if noted else None,
            "changed": noted.change if noted else "",
        }


def _checks(findings: Findings) -> Iterator[Member]:
    names = ("name", "title", "ran", "summary", "parameters", "left_out")
    records = [at for check in findings.checks for one in check.patterns for at in one.records]
    places = _places(findings, records)
    for check in findings.checks:
        patterns = [
            {
                "reason": one.reason,
                "currency": one.currency,
                "rows": one.rows,
                "label": one.label,
                "amount": _plain(one.amount),
                "records": list(islice(places, one.rows)),
            }
            for one in check.patterns
        ]
        table = None if check.table is None else list(_records(check.table))
        described = {name: getattr(check, name) for name in names}
        yield described | {"patterns": patterns, "table": table}


def _flagged(findings: Findings) -> Iterator[Member]:
    flagged, notes, alike = findings.flagged, findings.review.notes, findings.similar_cells
    found = zip(findings.similar_places.loc[alike.index].tolist(), _records(alike), strict=True)
    described = ({"place": place, "cells": cells} for place, cells in found)
    similar = dict(zip(alike.index.tolist(), described, strict=True))
    names = ["priority", "verdict", "recorded", *RESULT_COLUMNS, "currency", "shift", "also"]
    rows = _rows(findings, flagged[list(dict.fromkeys(names))])
    parts = (flagged.index, _records(findings.cells.loc[flagged.index]), flagged["similar"])
    for row, record, cells, labels in zip(rows, *parts, strict=True):
        status = notes[record].status if record in notes else None
        yield row | {"cells": cells, "status": status, "similar": [similar[at] for at in labels]}


def _rows(findings: Findings, results: pd.DataFrame) -> Iterator[Member]:
    lines = zip(_places(findings, results.index), _records(results), strict=True)
    return (place | result for place, result in lines)


def _records(table: pd.DataFrame) -> Iterator[Member]:
    names = list(map(str, table.columns))
    for start in range(0, len(table), BLOCK_ROWS):
        columns = [_values(column) for _, column in table[start : start + BLOCK_ROWS].items()]
        yield from (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def _values(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "M":
        stamps = np.datetime_as_string(column.to_numpy(), "s").tolist()
        return [None if one == "NaT" else one.removesuffix("T00:00:00") for one in stamps]
    if column.dtype.kind == "f":
        return [value if math.isfinite(value) else None for value in column.tolist()]
    return column.to_numpy(object, na_value=None).tolist()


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
