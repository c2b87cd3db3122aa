"""The list of leads, and the rows that open when one is clicked."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditkit import phrases
from auditkit.records.findings import Findings
from auditkit.records.leads import Lead
from auditkit.records.places import source_prefixes
from auditkit.render.report.templating import chance, clip, money, signed

MOST_COLUMNS = 16
LONGEST_CELL = 120
LONGEST_REASON = 900
# The rows that one lead may bring into the file. A weak lead can span most of a ledger.
MOST_ROWS = {"high": 200, "medium": 200, "low": 25}
FEWEST_ROWS = 3  # which a lead still gets once the file's allowance is spent


class ListedLead(NamedTuple):
    """A lead, and those of its rows that the report holds."""

    lead: Lead
    records: list[int]
    place: str  # of its first row


def listed_leads(findings: Findings, most_leads: int, most_rows: int) -> list[ListedLead]:
    """The first leads. One that has too many rows keeps those with the largest amounts."""
    leads, sizes = findings.leads[:most_leads], findings.cells[findings.columns.target].abs()
    held = []
    for lead in leads:
        records, room = (
            list(lead.records),
            max(min(MOST_ROWS[lead.priority], most_rows), FEWEST_ROWS),
        )
        if len(records) > room:
            records = sizes.loc[records].fillna(0).nlargest(room).index.tolist()
        held.append(sorted(records))
        most_rows -= len(records)
    firsts = iter(places(findings, [records[0] for records in held if records]))
    return [
        ListedLead(lead, records, next(firsts) if records else "")
        for lead, records in zip(leads, held, strict=True)
    ]


def worth_listing(flagged: pd.DataFrame, limit: int) -> pd.DataFrame:
    """The worst flagged rows, with room kept for the largest differences and for each priority."""
    if len(flagged) <= limit:
        return flagged
    sizes = flagged["difference"].abs().groupby(flagged["currency"])
    ranks = (sizes.rank(ascending=False), flagged.groupby(["priority", "role"]).cumcount())
    reserved = np.minimum(*ranks).to_numpy() < limit // 20
    return flagged.iloc[np.sort(np.argsort(~reserved, kind="stable")[:limit])]


def shown_columns(findings: Findings) -> list[str]:
    """The amount, then the other shared columns. If they are too many, predictors give way."""
    columns = findings.columns
    names = (columns.target, *columns.roles.values(), columns.currency, *columns.show)
    return list(dict.fromkeys(filter(None, (*names, *columns.shared))))[:MOST_COLUMNS]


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


def key_items(findings: Findings) -> tuple[list[str], list[list[str]]]:
    """The headings and lines of the table of the largest amounts."""
    columns, records = findings.columns, list(findings.profile.key_items)
    names = list(filter(None, (columns.date, columns.party, columns.currency, columns.target)))
    texts = cell_texts(findings.cells.loc[records], names)
    lines = [[place, *cells] for place, cells in zip(places(findings, records), texts, strict=True)]
    return ["Row", *names], lines


def details(findings: Findings, leads: list[ListedLead], plotted: Iterable[int]) -> dict[str, Any]:
    """What the script needs to search and open the leads, and the flagged rows in the plots."""
    names, cells = shown_columns(findings), findings.cells
    records = sorted({*plotted}.union(*(listed.records for listed in leads)))
    rows = zip(places(findings, records), cell_texts(cells.loc[records], names), strict=True)
    flagged = findings.flagged[findings.flagged.index.isin(records)]
    alike = sorted({record for similar in flagged["similar"] for record in similar})
    alike_cells = cell_texts(findings.similar_cells.loc[alike], names)
    similar = zip(findings.similar_places.loc[alike], alike_cells, strict=True)
    return {
        "columns": [clip(name, LONGEST_CELL) for name in names],
        "numeric": [pd.api.types.is_numeric_dtype(cells[name]) for name in names],
        "leads": [
            {"records": records, "rows": len(lead.records), "tests": lead.tests}
            for lead, records, _ in leads
        ],
        "rows": {at: [place, *texts] for at, (place, texts) in zip(records, rows, strict=True)},
        "flagged": {row.Index: _expectation(row) for row in flagged.itertuples()},
        "similar": {at: [place, *texts] for at, (place, texts) in zip(alike, similar, strict=True)},
    }


def _expectation(row: Any) -> dict[str, Any]:
    marked = " This row was marked as normal." if row.role == "reference" else ""
    return {
        "recorded": money(row.recorded, row.currency),
        "expected": money(row.expected),
        "range": f"{money(row.low)} to {money(row.high)}",
        "difference": signed(row.difference),
        "score": f"{row.score:,.1f}" if row.score < 1e6 else f"{row.score:.1e}",
        "chance": chance(row.p_value),
        "rarity": chance(row.forest_p),
        "reason": clip(row.reason, LONGEST_REASON) + marked,
        "similar": [int(record) for record in row.similar],
    }
