"""The Population sheet: the largest items, and where the ledger's rows and money lie."""

from dataclasses import replace

import pandas as pd

from auditkit.ooxml.sheet import Worksheet
from auditkit.records.places import place_names
from auditkit.records.profile import Breakdown
from auditkit.render.workbook import styles
from auditkit.render.workbook.page import DocumentSheet, PageCell
from auditkit.render.workbook.styles import COUNT, WORDS
from auditkit.render.workbook.workpaper import Workpaper

WIDTHS = (16, 52, 11, 19)


def population_sheet(paper: Workpaper) -> Worksheet:
    profile = paper.findings.profile
    page = DocumentSheet(paper.book, paper.name("Population"), WIDTHS)
    page.title("Population")
    if profile.key_items:
        _key_items(page, paper)
    for breakdown in profile.breakdowns:
        _breakdown(page, paper, breakdown)
    page.section("Blanks and zeros")
    lines = [(f"{name} is blank", rows) for name, rows in profile.blanks.items()]
    lines.append((f"{paper.findings.columns.target} is zero", profile.zeros))
    page.table([PageCell("Cell", WORDS, 3), PageCell("Rows", COUNT)], lines)
    return page.sheet()


def _key_items(page: DocumentSheet, paper: Workpaper) -> None:
    findings, records = paper.findings, pd.Index(paper.findings.profile.key_items)
    page.section("Key items")
    page.text("The largest amounts. Size alone does not make a lead.", styles.ASIDE)
    columns = [
        PageCell(", ".join(paper.labels), WORDS),
        PageCell("In lead", COUNT),
        PageCell(findings.columns.target, paper.money),
    ]
    page.table([PageCell("Where", WORDS), *columns], [])
    cells, leads = findings.cells.loc[records], paper.lead_rows["lead"]
    labels = cells[paper.labels].astype("str").fillna("").to_numpy().tolist()
    lines = zip(
        place_names(findings.population.sources, findings.places.loc[records]),
        paper.links.reindex(records, fill_value=""),
        (", ".join(filter(None, texts)) for texts in labels),
        leads[~leads.index.duplicated()].reindex(records),
        cells[findings.columns.target],
        strict=True,
    )
    for place, link, *values in lines:
        where = PageCell(place, styles.linked(WORDS) if link else WORDS, link=link)
        rest = (replace(one, value=value) for one, value in zip(columns, values, strict=True))
        page.line(where, *rest)


def _breakdown(page: DocumentSheet, paper: Workpaper, breakdown: Breakdown) -> None:
    for currency, lines in breakdown.table.groupby("currency", sort=False):
        page.section(f"{breakdown.title}, in {currency}" if currency else breakdown.title)
        page.table(
            [PageCell("", WORDS, 2), PageCell("Rows", COUNT), PageCell("Total", paper.money)],
            zip(lines["label"], lines["rows"], lines["total"], strict=True),
            total=("All records", lines["rows"].sum(), round(lines["total"].sum(), 3)),
        )
