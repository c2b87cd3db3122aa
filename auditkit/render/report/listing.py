"""The list of leads, and the rows that open when one is clicked."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditkit import phrases
from auditkit.records.findings import Findings
from auditkit.records.leads import Lead
from auditkit.render import sections
from auditkit.render.report.templating import chance, clip, money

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
    where: str  # its first row, and how many more


def listed_leads(findings: Findings, most_leads: int, most_rows: int) -> list[ListedLead]:
    """The first leads. One that has too many rows keeps those with the largest amounts."""
    leads, held = findings.leads[:most_leads], []
    sizes = findings.cells[findings.columns.target].abs().fillna(0).to_dict()
    for lead in leads:
        room = max(min(MOST_ROWS[lead.priority], most_rows), FEWEST_ROWS)
        held.append(sorted(sorted(lead.records, key=sizes.__getitem__, reverse=True)[:room]))
        most_rows -= len(held[-1])
    firsts = iter(sections.places(findings, (records[0] for records in held if records)))
    listed = []
    for lead, records in zip(leads, held, strict=True):
        more = f" and\xa0{len(lead.records) - 1:,}\xa0more" if len(lead.records) > 1 else ""
        listed.append(ListedLead(lead, records, next(firsts) + more if records else ""))
    return listed


def worth_listing(flagged: pd.DataFrame, limit: int) -> pd.DataFrame:
    """The worst flagged rows, with room kept for the largest differences and for each priority."""
    if len(flagged) <= limit:
        return flagged
    sizes = flagged["difference"].abs().groupby(flagged["currency"])
    ranks = (sizes.rank(ascending=False), flagged.groupby(["priority", "role"]).cumcount())
    reserved = np.minimum(*ranks).to_numpy() < limit // 20
    return flagged.iloc[np.sort(np.argsort(~reserved, kind="stable")[:limit])]


def cell_texts(cells: pd.DataFrame, names: list[str]) -> list[list[str]]:
    """Each row's cells in these columns, as they are printed."""
    return list(map(list, zip(*(_texts(cells[name]) for name in names), strict=True)))


def _texts(column: pd.Series) -> list[str]:
    """A ledger's values repeat, so each is written once."""
    at, values = pd.factorize(column)
    if column.dtype.kind == "M":
        is_timed = (values != values.normalize()).any()
        stamps = np.datetime_as_string(values.to_numpy(), "m" if is_timed else "D").tolist()
        texts = [stamp.replace("T", " ") for stamp in stamps]
    elif column.dtype.kind == "O":
        texts = [clip(text, LONGEST_CELL) for text in values.tolist()]
    else:
        numbers = values.to_numpy(float)
        has_cents = (numbers % 1 > 0).any() and np.abs(numbers - numbers.round(2)).max() < 1e-6
        texts = list(map(phrases.money if has_cents else phrases.number, numbers.tolist()))
    return np.array([*texts, ""], object)[at].tolist()


def details(findings: Findings, leads: list[ListedLead], plotted: Iterable[int]) -> dict[str, Any]:
    """What the script needs to search and open the leads, and the flagged rows in the plots."""
    columns, cells = findings.columns, findings.cells
    # The amount comes first. If the columns are too many, predictors give way.
    first = (columns.target, *columns.roles.values(), columns.currency, *columns.show)
    names = list(dict.fromkeys(filter(None, (*first, *columns.shared))))[:MOST_COLUMNS]

    def lines(table: pd.DataFrame, places: Iterable[str]) -> dict[int, list[str]]:
        parts = zip(table.index.tolist(), places, cell_texts(table, names), strict=True)
        return {record: [place, *texts] for record, place, texts in parts}

    records = sorted({*plotted}.union(*(listed.records for listed in leads)))
    flagged = findings.flagged[findings.flagged.index.isin(records)]
    alike = sorted({record for similar in flagged["similar"] for record in similar})
    return {
        "columns": [clip(name, LONGEST_CELL) for name in names],
        "numeric": [cells[name].dtype.kind not in "OM" for name in names],
        "leads": [
            {"records": records, "rows": len(lead.records), "tests": lead.tests}
            for lead, records, _ in leads
        ],
        "rows": lines(cells.loc[records], sections.places(findings, records)),
        "flagged": {row.Index: _expectation(row) for row in flagged.astype(object).itertuples()},
        "similar": lines(findings.similar_cells.loc[alike], findings.similar_places.loc[alike]),
    }


def _expectation(row: Any) -> dict[str, Any]:
    marked = " This row was marked as normal." if row.role == "reference" else ""
    return {
        "recorded": money(row.recorded, row.currency),
        "expected": money(row.expected),
        "range": f"{money(row.low)} to {money(row.high)}",
        "difference": ("+" if row.difference >= 0.005 else "") + money(row.difference),
        "score": f"{row.score:,.1f}" if row.score < 1e6 else f"{row.score:.1e}",
        "chance": chance(row.p_value),
        "rarity": chance(row.forest_p),
        "reason": clip(row.reason, LONGEST_REASON) + marked,
        "similar": [int(record) for record in row.similar],
    }
