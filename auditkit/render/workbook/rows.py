"""The sheets that are lists: of the leads' rows, similar rows, tests, parties and untested rows."""

import numpy as np
import pandas as pd

from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import Worksheet, location
from auditkit.records.review import ROWS_SHEET
from auditkit.render import sections
from auditkit.render.workbook import styles
from auditkit.render.workbook.formulas import LiveFormulas
from auditkit.render.workbook.table import (
    SheetColumn,
    fill_where,
    filled,
    narrow,
    priority_fills,
    table_sheet,
    unique,
    words,
)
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
    fills = priority_fills(rows["priority"].mask(rows["lead"].duplicated()))
    lead = SheetColumn("Lead", rows["lead"], styles.strong(styles.WHOLE), 7, fills)
    front = [lead, *paper.place_columns(records)]
    figures, details = paper.figure_columns(rows), []
    if findings.fits:
        figures.append(SheetColumn("Range from", rows["low"], paper.money))
        figures.append(SheetColumn("Range to", rows["high"], paper.money))
        alike = findings.flagged["similar"].loc[similar_links.index].map(len).reindex(records)
        details = [
            SheetColumn("Similar rows", alike, styles.COUNT, links=similar_links.reindex(records)),
            words("Role", rows["role"].map({"tested": "Tested", "reference": "Normal"})),
            SheetColumn("Score", rows["score"], styles.TENTHS),
            SheetColumn("Score chance", rows["p_value"], styles.CHANCE),
            SheetColumn("Cross-check chance", rows["forest_p"], styles.CHANCE),
            words("The row on its own", rows["reason"], 60, styles.LINE),
        ]
    # With no model's figures to print, there is room for what the row says of itself.
    labels = [*paper.labels, *filter(None, [None if details else findings.columns.description])]
    others = [name for name in findings.columns.shared if name != findings.columns.target]
    names, shown = list(dict.fromkeys([*labels, *others])), len(set(labels))
    own = paper.ledger_columns(cells, names, [*front, *figures, *details])
    printed = [*front, *map(narrow, own[:shown]), *figures]
    columns = [*printed, *details[:-1], *own[shown:], *details[-1:]]

    letters = {one.heading: column_letters(at) for at, one in enumerate(columns, 1)}
    inputs = {name: letters[column.heading] for name, column in zip(names, own, strict=True)}
    expected = live.formulas(rows, cells, inputs)
    if expected.notna().any():
        at, lines = len(front) + shown + 1, pd.Series(rows.index + 2).astype("str")
        difference = column_letters(at) + lines + f"-{column_letters(at + 1)}" + lines
        columns[at] = columns[at]._replace(formulas=expected)
        columns[at + 1] = columns[at + 1]._replace(formulas=difference.where(expected.notna()))
    sheet = table_sheet(paper.book, paper.name(ROWS_SHEET), columns, len(printed), frozen=(1, 2))
    return sheet, _blocks(sheet.name, rows["lead"].to_numpy(), len(printed))


def similar_sheet(paper: Workpaper) -> tuple[Worksheet | None, pd.Series]:
    """Rows of leads, each above the rows most like it, and by record where each is."""
    findings, rows = paper.findings, paper.lead_rows[~paper.lead_rows.index.duplicated()]
    pairs = findings.flagged["similar"].reindex(rows.index).explode().dropna().astype(int)
    if pairs.empty:
        return None, pd.Series(dtype="str")
    records, names = pairs.index.unique(), list(findings.columns.shared)
    normal = findings.similar_cells.reindex(pairs, columns=names).set_axis(pairs.index)
    both = pd.concat([findings.cells.loc[records, names], normal])
    order = np.argsort(records.get_indexer(both.index), kind="stable")
    both, is_own = both.iloc[order], order < len(records)
    places = (f"Like it: {place}" for place in findings.similar_places.loc[pairs].tolist())
    lines = np.array([*["The lead's row"] * len(records), *places], object)
    front = [
        SheetColumn("Lead", rows["lead"].loc[both.index], styles.WHOLE, 7),
        *paper.place_columns(both.index),
        words("Line", lines[order]),
    ]
    fills = priority_fills(rows["priority"].loc[both.index].where(is_own))
    columns = filled([*front, *paper.ledger_columns(both, names, front)], fills)
    sheet = table_sheet(paper.book, paper.name("Similar rows"), columns)
    return sheet, _blocks(sheet.name, both.index.to_numpy(), len(columns))


def _blocks(sheet: str, owners: np.ndarray, columns: int) -> pd.Series:
    """By owner, the range of its consecutive lines in a table, over its first `columns`."""
    owner, first, lines = np.unique(owners, return_index=True, return_counts=True)
    start, edge = location(sheet, "A"), column_letters(columns)
    ends = zip((first + 2).tolist(), (first + lines + 1).tolist(), strict=True)
    return pd.Series([f"{start}{top}:{edge}{bottom}" for top, bottom in ends], owner, "str")


def checks_sheet(paper: Workpaper) -> Worksheet | None:
    """The tests with leads come first, and those that did not apply last."""
    leads = sections.leads_by_test(paper.findings)
    checks = sorted(paper.findings.checks, key=lambda one: (not one.ran, not leads[one.name]))
    counts = pd.Series([leads[check.name] if check.ran else None for check in checks], dtype=float)
    columns = [
        words("Test", [check.title for check in checks], 28, styles.strong(styles.WORDS)),
        words("Run", ["Yes" if check.ran else "Skipped" for check in checks]),
        SheetColumn("Leads", counts, styles.COUNT),
        words("Result", list(map(sections.result, checks)), 80),
        words("Parameters", ["; ".join(sections.parameters(check)) for check in checks], 40),
    ]
    return table_sheet(paper.book, paper.name("Checks"), columns) if checks else None


def parties_sheet(paper: Workpaper) -> Worksheet | None:
    """Differences from a mostly weak expectation mean little, unless a party stands out."""
    findings, parties = paper.findings, paper.fitting(paper.findings.parties, "parties")
    weak = sum(account.weakly_tested.rows for account in findings.accounts)
    if parties.empty or (2 * weak > findings.counts[0].scored and not parties["flagged"].any()):
        return None
    difference = styles.signed(paper.money)
    figures = [
        words("Stands out", np.where(parties["flagged"], "Yes", "")),
        SheetColumn("Rows", parties["rows"], styles.COUNT),
        *([words("In", parties["currency"])] if paper.several_currencies else []),
        SheetColumn("Recorded", parties["recorded"], paper.money),
        SheetColumn("Total difference", parties["difference"], styles.strong(difference)),
        SheetColumn("Interval from", parties["low"], difference),
        SheetColumn("Interval to", parties["high"], difference),
        SheetColumn("Difference as % of expected", parties["excess"], styles.signed(styles.SHARE)),
        SheetColumn("Chance", parties["p_value"], styles.CHANCE),
    ]
    heading = unique(findings.columns.party or "", [c.heading for c in figures], "ledger")
    fills = fill_where(parties["flagged"], styles.FILLS["medium"])
    columns = filled([words(heading, parties.index), *figures], fills)
    return table_sheet(paper.book, paper.name("Parties"), columns, frozen=(1, 1), landscape=False)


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
