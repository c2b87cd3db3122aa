"""The tests of the whole ledger: their results, the rows behind them, and the parties."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.ooxml.sheet import Worksheet
from auditkit.records.evidence import CheckResult, Evidence
from auditkit.render.workbook import styles
from auditkit.render.workbook.table import SheetColumn, table_sheet, unique, words
from auditkit.render.workbook.workpaper import Workpaper

NO_RECORD = -1
MOST_PARTIES = 100_000


def found(check: CheckResult) -> int:
    return len(check.patterns) + check.left_out


def checks_sheet(paper: Workpaper) -> Worksheet | None:
    checks = sorted(paper.findings.checks, key=lambda check: not check.ran)
    if not checks:
        return None
    counts = pd.Series([found(check) if check.ran else None for check in checks], dtype=float)
    parameters = (check.parameters.items() for check in checks)
    columns = [
        replace(
            words("Test", [check.title for check in checks], 28), style=styles.strong(styles.WORDS)
        ),
        words("Run", ["Yes" if check.ran else "Skipped" for check in checks]),
        SheetColumn("Patterns found", counts, styles.COUNT),
        words("Result", [_result(check) for check in checks], 80),
        words("Parameters", ["\n".join(map(": ".join, pairs)) for pairs in parameters], 48),
    ]
    return table_sheet(paper.book, paper.name("Checks"), columns)


def patterns_sheet(paper: Workpaper) -> Worksheet | None:
    """A line for each row of each pattern. The first, which is shaded, says what was found."""
    lines = pd.DataFrame(
        {
            "test": check.title,
            "number": number,
            "record": record,
            **(_lead(pattern) if not at else {}),
        }
        for check in paper.findings.checks
        for number, pattern in enumerate(check.patterns, 1)
        for at, record in enumerate(pattern.records or (NO_RECORD,))
    )
    if lines.empty:
        return None
    records = pd.Index(lines["record"])
    front = [
        words("Test", lines["test"], 26),
        SheetColumn("Pattern", lines["number"], styles.COUNT),
        words("What was found", lines["reason"], 70),
        SheetColumn("Amount in question", lines["amount"], paper.money),
        *([words("In", lines["currency"])] if paper.several_currencies else []),
        *paper.place_columns(records),
    ]
    names = [*paper.labels, paper.findings.columns.target]
    columns = [*front, *paper.ledger_columns(paper.findings.cells.reindex(records), names, front)]
    fills = pd.Series(styles.PALE, lines.index).where(lines["reason"].notna())
    columns = [replace(column, fills=fills) for column in columns]
    return table_sheet(paper.book, paper.name("Patterns"), columns)


def parties_sheet(paper: Workpaper) -> Worksheet | None:
    parties = paper.findings.parties.iloc[:MOST_PARTIES]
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


def _lead(pattern: Evidence) -> dict[str, object]:
    reason, shown = pattern.reason, len(pattern.records)
    if pattern.rows > shown > 0:
        reason += f" Rows listed here: {shown:,} of {pattern.rows:,}."
    return {"reason": reason, "amount": pattern.amount or np.nan, "currency": pattern.currency}
