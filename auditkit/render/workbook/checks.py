"""Sheets for the checks of the whole ledger: their results, tables and parties."""

from collections import Counter, defaultdict
from dataclasses import replace

import pandas as pd
from pandas.api.types import is_numeric_dtype

from auditkit.ooxml.sheet import Worksheet
from auditkit.phrases import series
from auditkit.records.evidence import CheckResult, TableColumn
from auditkit.render.workbook import styles
from auditkit.render.workbook.page import DocumentSheet, PageCell
from auditkit.render.workbook.table import SheetColumn, table_sheet, unique, words
from auditkit.render.workbook.workpaper import Workpaper

TABLE_WIDTH = 90


def checks_sheet(paper: Workpaper) -> Worksheet | None:
    checks = sorted(paper.findings.checks, key=lambda check: not check.ran)
    if not checks:
        return None
    leads = Counter(test for lead in paper.findings.leads for test in lead.tests)
    counts = pd.Series([leads[check.name] if check.ran else None for check in checks], dtype=float)
    parameters = (check.parameters.items() for check in checks)
    columns = [
        replace(
            words("Test", [check.title for check in checks], 28), style=styles.strong(styles.WORDS)
        ),
        words("Run", ["Yes" if check.ran else "Skipped" for check in checks]),
        SheetColumn("Leads", counts, styles.COUNT),
        words("Result", [_result(check) for check in checks], 80),
        words("Parameters", ["\n".join(map(": ".join, pairs)) for pairs in parameters], 48),
    ]
    return table_sheet(paper.book, paper.name("Checks"), columns)


def table_sheets(paper: Workpaper) -> list[tuple[Worksheet, str]]:
    """The tables that checks give, on a sheet for each `table_title`, with what each holds."""
    titled = defaultdict(list)
    for check in paper.findings.checks:
        if check.table is not None:
            titled[check.table_title or "Tables"].append(check)
    return [
        (_tables(paper, title, checks), f"The figures behind {series(c.title for c in checks)}.")
        for title, checks in titled.items()
    ]


def _tables(paper: Workpaper, title: str, checks: list[CheckResult]) -> Worksheet:
    tables = [(check, *_table(paper, check)) for check in checks]
    widest = max(len(columns) for _, columns, _ in tables)
    page = DocumentSheet(paper.book, paper.name(title), [TABLE_WIDTH / widest] * widest)
    page.title(title)
    for check, columns, lines in tables:
        page.section(check.title)
        page.text(check.summary)
        page.gap()
        page.table(columns, lines)
    return page.sheet()


def _table(paper: Workpaper, check: CheckResult) -> tuple[list[PageCell], list[tuple]]:
    """The headings and lines of a check's table. With no `table_columns`, its own names serve."""
    table = check.table
    assert table is not None
    columns = [one for one in check.table_columns if one.name in table] or [
        TableColumn(name, name, "number" if is_numeric_dtype(table[name]) else "label")
        for name in table
    ]
    kinds = {
        "label": styles.WORDS,
        "count": styles.COUNT,
        "share": replace(styles.SHARE, number="0.00%"),
        "money": paper.money,
        "number": styles.FIGURE,
    }
    values = (table[one.name] for one in columns)
    shown = (one if is_numeric_dtype(one) else one.astype("str") for one in values)
    headings = [PageCell(one.heading, kinds[one.kind]) for one in columns]
    return headings, list(zip(*shown, strict=True))


def parties_sheet(paper: Workpaper) -> Worksheet | None:
    parties = paper.fitting(paper.findings.parties, "parties")
    if parties.empty:
        return None
    difference = styles.signed(paper.money)
    figures = [
        words("Stands out", parties["flagged"].map({True: "Yes", False: ""})),
        SheetColumn("Rows", parties["rows"], styles.COUNT),
        *([words("In", parties["currency"])] if paper.several_currencies else []),
        SheetColumn("Recorded", parties["recorded"], paper.money),
        SheetColumn("Total difference", parties["difference"], styles.strong(difference)),
        SheetColumn("Interval from", parties["low"], difference),
        SheetColumn("Interval to", parties["high"], difference),
        SheetColumn(
            "Difference as % of expected", parties["excess"], styles.signed(styles.FINE_SHARE)
        ),
        SheetColumn("Chance if normal", parties["p_value"], styles.CHANCE),
    ]
    heading = unique(paper.findings.columns.party or "", [c.heading for c in figures], "ledger")
    fills = pd.Series(styles.FILLS["medium"], parties.index).where(parties["flagged"])
    columns = [replace(one, fills=fills) for one in (words(heading, parties.index), *figures)]
    return table_sheet(paper.book, paper.name("Parties"), columns, frozen=(1, 1), landscape=False)


def _result(check: CheckResult) -> str:
    if not check.left_out:
        return check.summary
    return f"{check.summary} The {len(check.patterns):,} weightiest are listed."
