"""The sheets that list rows: those of the leads, similar normal ones, and the untested."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import Worksheet, location
from auditkit.records.review import ROWS_SHEET
from auditkit.render.workbook import styles
from auditkit.render.workbook.formulas import LiveFormulas
from auditkit.render.workbook.table import SheetColumn, narrow, table_sheet, words
from auditkit.render.workbook.workpaper import Workpaper, row_columns


def lead_rows_sheet(
    paper: Workpaper, live: LiveFormulas, similar_links: pd.Series
) -> tuple[Worksheet | None, pd.Series]:
    """Every row of every lead, and by a lead's number the place of its rows."""
    findings, rows = paper.findings, paper.fitting(paper.lead_rows, "rows of leads")
    if rows.empty:
        return None, pd.Series(dtype="str")
    records, rows = rows.index, rows.reset_index(drop=True)
    cells = findings.cells.loc[records].reset_index(drop=True)
    fills = rows["priority"].map(styles.FILLS).mask(rows["lead"].duplicated())
    lead = SheetColumn("Lead", rows["lead"], styles.strong(styles.WHOLE), 7, fills)
    front = [lead, *paper.place_columns(records)]
    figures = [
        *paper.figure_columns(rows),
        SheetColumn("Range from", rows["low"], paper.money),
        SheetColumn("Range to", rows["high"], paper.money),
    ]
    alike = findings.flagged["similar"].map(len).loc[similar_links.index].reindex(records)
    details = [
        SheetColumn("Similar rows", alike, styles.COUNT, links=similar_links.reindex(records)),
        words("Role", rows["role"].astype("str").str.capitalize()),
        SheetColumn("Score", rows["score"], styles.TENTHS),
        SheetColumn("Chance if normal", rows["p_value"], styles.CHANCE),
        SheetColumn("Cross-check chance", rows["forest_p"], styles.CHANCE),
    ]
    reason = SheetColumn("The row on its own", rows["reason"].astype("str"), styles.LINE, 60)

    others = [name for name in findings.columns.shared if name != findings.columns.target]
    names = list(dict.fromkeys([*paper.labels, *others]))
    own = paper.ledger_columns(cells, names, [*front, *figures, *details, reason])
    labels = list(map(narrow, own[: len(paper.labels)]))
    printed = [*front, *labels, *figures]
    columns = [*printed, *details, *own[len(labels) :], reason]

    letters = {one.heading: column_letters(at) for at, one in enumerate(columns, 1)}
    inputs = {name: letters[column.heading] for name, column in zip(names, own, strict=True)}
    _make_live(columns, live.formulas(rows, cells, inputs), len(front) + len(labels))
    name, edge = paper.name(ROWS_SHEET), column_letters(len(printed))
    area = f"A1:{edge}{len(rows) + 1}"
    sheet = table_sheet(paper.book, name, columns, frozen=(1, 2), print_area=area)
    return sheet, _blocks(name, rows["lead"].to_numpy(), edge)


def _make_live(columns: list[SheetColumn], expected: pd.Series, recorded: int) -> None:
    """`recorded` is that column's position. The expectation and the difference follow it."""
    if expected.notna().any():
        rows = pd.Series(range(2, len(expected) + 2), expected.index).astype("str")
        first, second = column_letters(recorded + 1), column_letters(recorded + 2)
        difference = (first + rows + f"-{second}" + rows).where(expected.notna())
        for at, formulas in enumerate((expected, difference), recorded + 1):
            columns[at] = replace(columns[at], formulas=formulas)


def similar_sheet(paper: Workpaper) -> tuple[Worksheet | None, pd.Series]:
    """Rows of leads, each above the normal rows most like it, and by record where each is."""
    findings, rows = paper.findings, paper.lead_rows[~paper.lead_rows.index.duplicated()]
    pairs = findings.flagged["similar"].reindex(rows.index).explode().dropna().astype(int)
    if pairs.empty:
        return None, pd.Series(dtype="str")
    records, names = pairs.index.unique(), list(findings.columns.shared)
    normal = findings.similar_cells.reindex(pairs, columns=names).set_axis(pairs.index)
    both = pd.concat([findings.cells.loc[records, names], normal])
    order = np.argsort(records.get_indexer(both.index), kind="stable")
    both, is_own = both.iloc[order], order < len(records)
    places = np.char.add("Normal: ", [*[""] * len(records), *findings.similar_places.loc[pairs]])
    front = [
        SheetColumn("Lead", rows["lead"].loc[both.index], styles.WHOLE, 7),
        *paper.place_columns(both.index),
        words("Line", np.where(is_own, "The lead's row", places[order])),
    ]
    fills = rows["priority"].loc[both.index].map(styles.FILLS).where(is_own)
    columns = [*front, *paper.ledger_columns(both, names, front)]
    name = paper.name("Similar rows")
    sheet = table_sheet(paper.book, name, [replace(column, fills=fills) for column in columns])
    return sheet, _blocks(name, both.index.to_numpy(), column_letters(len(columns)))


def _blocks(sheet: str, owners: np.ndarray, edge: str) -> pd.Series:
    """By owner, the range of its consecutive lines in a table, as far as the column `edge`."""
    owner, first, lines = np.unique(owners, return_index=True, return_counts=True)
    top, bottom = (pd.Series(at, owner).astype("str") for at in (first + 2, first + lines + 1))
    return location(sheet, "A") + top + f":{edge}" + bottom


def unscored_sheet(paper: Workpaper) -> Worksheet | None:
    rows = paper.fitting(paper.findings.unscored, "records that were not scored")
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
    rows = pd.DataFrame(map(vars, paper.fitting(population.set_aside, "rows set aside")))
    columns = [
        *row_columns(population.sources, rows),
        words("Why it is no record", rows["why"], 70),
    ]
    return table_sheet(paper.book, paper.name("Set aside"), columns, landscape=False)
