"""Sheets of rows that support the findings: similar normal rows, and rows that went untested."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.ooxml.cells import SHEET_ROWS
from auditkit.ooxml.sheet import Worksheet
from auditkit.render.workbook import styles
from auditkit.render.workbook.table import SheetColumn, table_sheet, words
from auditkit.render.workbook.workpaper import Workpaper, row_columns

MOST_COMPARED = 500


def similar_sheet(paper: Workpaper) -> Worksheet | None:
    """Each of the first findings, with the normal rows most like it underneath."""
    findings = paper.findings
    similar = findings.flagged["similar"].iloc[:MOST_COMPARED]
    similar = similar[similar.map(len) > 0]
    if similar.empty:
        return None
    names = list(findings.columns.shared)
    pairs = similar.explode().astype(int)
    normal = findings.similar_cells.reindex(pairs, columns=names).set_axis(pairs.index)
    both = pd.concat([findings.cells.loc[similar.index, names], normal])
    order = np.argsort(similar.index.get_indexer(both.index), kind="stable")
    both, is_finding = both.iloc[order], order < len(similar)
    places = [*[""] * len(similar), *findings.similar_places.loc[pairs]]
    row, *source = paper.place_columns(both.index)
    front = [
        replace(row, heading="Finding's row"),
        *source,
        words("Line", np.where(is_finding, "The finding", np.char.add("Normal: ", places)[order])),
    ]
    fills = findings.flagged["priority"].astype("str").loc[both.index].map(styles.FILLS)
    columns = [*front, *paper.ledger_columns(both, names, front)]
    columns = [replace(column, fills=fills.where(is_finding)) for column in columns]
    return table_sheet(paper.book, paper.name("Similar rows"), columns)


def unscored_sheet(paper: Workpaper) -> Worksheet | None:
    rows = paper.findings.unscored.iloc[: SHEET_ROWS - 1]
    if rows.empty:
        return None
    front = paper.place_columns(rows.index)
    back = [
        SheetColumn("Recorded", rows["recorded"], paper.money),
        words("Why", rows["reason"], 80),
    ]
    labels = paper.ledger_columns(paper.findings.cells.loc[rows.index], paper.labels, front + back)
    return table_sheet(paper.book, paper.name("Not scored"), [*front, *labels, *back])


def set_aside_sheet(paper: Workpaper) -> Worksheet | None:
    population = paper.findings.population
    if not population.set_aside:
        return None
    rows = pd.DataFrame([vars(row) for row in population.set_aside[: SHEET_ROWS - 1]])
    columns = [
        *row_columns(population.sources, rows),
        words("Why it is no record", rows["why"], 70),
    ]
    return table_sheet(paper.book, paper.name("Set aside"), columns, landscape=False)
