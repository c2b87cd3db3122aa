"""The first page: what was tested and found, the tie-out, and the sign-off."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from auditkit import phrases
from auditkit.ooxml.sheet import Worksheet, location
from auditkit.records.findings import Findings, Reconciliation
from auditkit.records.ledger import Population
from auditkit.records.places import file_names
from auditkit.records.review import FINDINGS_SHEET
from auditkit.render.workbook import styles
from auditkit.render.workbook.checks import found
from auditkit.render.workbook.findings import listed
from auditkit.render.workbook.page import DocumentSheet, PageCell
from auditkit.render.workbook.styles import BLANK, COUNT, TENTHS, WORDS
from auditkit.render.workbook.workpaper import Workpaper

WIDTHS = (22, 11, 11, 11, 11, 12, 12, 12)
MOST_LINES = 8
MOST_QUOTED = 3
ROLES = {"tested": "Tested rows", "reference": "Reference rows"}
LEGEND = {
    "high": "Outside its expected range, by more than chance would explain among this many rows.",
    "medium": "Outside its expected range. Some normal rows are too, by chance.",
    "low": "Flagged by the cross-check alone, as a rare combination of values.",
}
CAUTION = (
    "A flag says that a row differs from the expectation, not why. Flagged rows are no random "
    "sample, so do not project their errors onto the ledger. This workbook supports "
    "documentation of an analytical procedure; the conclusion is the auditor's."
)


def summary_sheet(paper: Workpaper, contents: Mapping[str, str]) -> Worksheet:
    """The sheet on which the workbook opens. `contents` says what each other sheet holds."""
    findings = paper.findings
    page = DocumentSheet(paper.book, paper.name("Summary"), WIDTHS)
    page.title(f"Analytical review: {findings.name}")
    page.text(
        f"Run {findings.created:%Y-%m-%d %H:%M} with auditkit {findings.version}", styles.ASIDE
    )
    for warning in (*findings.warnings, *paper.warnings):
        page.gap(4)
        page.text(warning, styles.WARNING, height=22)
    page.section("Result")
    page.paragraphs(findings.headline)
    if hidden := int(findings.places.loc[findings.flagged.index, "hidden"].sum()):
        page.text(
            f"Rows that are hidden in the source account for {phrases.count(hidden, 'finding')}. "
            "To see a hidden row there, clear any filter and unhide the rows."
        )
    first = paper.name(FINDINGS_SHEET)
    page.line(
        PageCell("Go to the findings", styles.linked(styles.PROSE), link=location(first, "A1"))
    )
    if any(one.scored for one in findings.counts):
        _flags(page, paper)
        _money(page, paper)
    _other_tests(page, paper)
    _earlier_review(page, findings)
    _tie_out(page, paper)
    page.section("In this workbook")
    page.text(paper.whereabouts)
    for name, holds in contents.items():
        page.pair(PageCell(name, styles.linked(WORDS), link=location(name, "A1")), holds)
    _sign_off(page, findings)
    return page.sheet()


def _flags(page: DocumentSheet, paper: Workpaper) -> None:
    page.section("Flags found, beside flags expected by chance")
    counts = [PageCell(heading, COUNT) for heading in ("Scored", "High", "Medium", "Low")]
    lines = []
    for one in paper.findings.counts:
        if one.scored:
            outside = (one.high + one.medium, one.outside_by_chance)
            lines.append((ROLES[one.role], one.scored, one.high, one.medium, one.low, *outside))
    page.table(
        [
            PageCell("Rows", WORDS),
            *counts,
            PageCell("Outside the range", COUNT),
            PageCell("Expected outside by chance", TENTHS, 2),
        ],
        lines,
    )
    page.paragraphs(
        (
            f"The cross-check found {phrases.count(one.cross_check, f'{one.role} row')} rare; "
            f"{one.cross_check_by_chance:,.1f} would be expected by chance."
            for one in paper.findings.counts
            if one.scored
        ),
        styles.ASIDE,
    )
    page.gap()
    page.text("Legend", styles.aligned(styles.SUBHEADING, WORDS))
    for priority, meaning in LEGEND.items():
        swatch = replace(WORDS, bold=True, fill=styles.FILLS[priority])
        page.pair(PageCell(priority.capitalize(), swatch), meaning)


def _amount_columns(paper: Workpaper, first: str, account: Reconciliation) -> list[PageCell]:
    amount = f"Amount in {account.currency}" if account.currency else "Amount"
    return [PageCell(first, WORDS, 5), PageCell("Rows", COUNT), PageCell(amount, paper.money, 2)]


def _money(page: DocumentSheet, paper: Workpaper) -> None:
    page.section("Money above and below the expectation")
    for at, account in enumerate(paper.findings.accounts):
        above, below = account.above, account.below
        others = account.tested.rows - above.rows - below.rows
        net = above.amount + below.amount + account.unflagged_difference
        if at:
            page.gap()
        page.table(
            _amount_columns(paper, "Recorded less expected, in tested rows", account),
            [
                ("Above their range", above.rows, above.amount),
                ("Below their range", below.rows, below.amount),
                ("The other rows, net", others, account.unflagged_difference),
            ],
            total=("Net difference", account.tested.rows, net),
        )


def _other_tests(page: DocumentSheet, paper: Workpaper) -> None:
    checks = [check for check in paper.findings.checks if found(check)]
    if checks:
        page.section("Other tests with something to report")
    for check in checks:
        page.pair(check.title, check.summary)
        # Findings refer to a labelled pattern by that label, so it is spelled out here.
        for pattern in [one for one in check.patterns if one.label][:MOST_QUOTED]:
            page.pair("", pattern.reason)
    if checks:
        page.text(f"The {paper.name('Patterns')} sheet has the rows behind each.", styles.ASIDE)


def _earlier_review(page: DocumentSheet, findings: Findings) -> None:
    review = findings.review
    if not review.notes and not review.unmatched:
        return
    carried = int(listed(findings).index.isin(list(review.notes)).sum())
    page.section("Notes from the earlier review")
    page.table(
        [PageCell("Where they are", WORDS, 7), PageCell("Notes", COUNT)],
        [
            ("Beside their findings", carried),
            ("In Earlier notes: the row is not among the findings", len(review.notes) - carried),
            ("In Earlier notes: the row changed or has gone", len(review.unmatched)),
        ],
    )


def _tie_out(page: DocumentSheet, paper: Workpaper) -> None:
    population = paper.findings.population
    page.section("Tie-out")
    for account in paper.findings.accounts:
        parts = {"Reference": account.reference, "Tested": account.tested}
        parts["Not scored"] = account.unscored
        columns = _amount_columns(paper, paper.findings.columns.target, account)
        page.table(
            columns,
            [(part, total.rows, total.amount) for part, total in parts.items()],
            total=("All records", account.records.rows, account.records.amount),
        )
        if (difference := account.control_difference) is not None:
            page.under(columns, ("Control total", None, account.records.amount - difference))
            page.under(columns, ("Records less the control total", None, difference), bold=True)
        page.gap()
    _rows_read(page, paper)
    page.gap()
    if population.hidden:
        page.text(f"The records include {phrases.count(population.hidden, 'hidden row')}.")
    page.paragraphs(population.sum_checks[:MOST_LINES])
    page.gap()
    _sources(page, "Source", population)
    if paper.findings.reference:
        _sources(page, "Reference", paper.findings.reference)


def _sources(page: DocumentSheet, label: str, population: Population) -> None:
    for source, file in zip(population.sources, file_names(population.sources), strict=True):
        sheet = f", sheet {source.sheet}" if source.sheet else ""
        page.pair(label, f"{file}{sheet}; {source.headings}" if file else "A table in Python")
        if source.sha256:
            page.pair("SHA-256", source.sha256)


def _rows_read(page: DocumentSheet, paper: Workpaper) -> None:
    population = paper.findings.population
    counts: Counter[str] = Counter()
    for aside in population.set_aside:
        counts[aside.why] += aside.rows
    reasons = counts.most_common(MOST_LINES)
    lines = [("Records", population.records), *((f"Set aside: {why}", n) for why, n in reasons)]
    if rest := population.rows_set_aside - sum(rows for _, rows in reasons):
        lines.append(("Set aside for other reasons", rest))
    page.table(
        [PageCell("Rows in the file", WORDS, 7), PageCell("Rows", COUNT)],
        lines,
        total=("All rows, less the headings", population.records + population.rows_set_aside),
    )


def _sign_off(page: DocumentSheet, findings: Findings) -> None:
    page.section("Sign-off")
    for label, text in (("Objective", findings.objective), ("Conclusion", "")):
        page.line(PageCell(label, WORDS), PageCell(text, BLANK, len(WIDTHS) - 1), height=40)
    for label in ("Prepared by", "Reviewed by"):
        date = PageCell(None, replace(BLANK, number="yyyy-mm-dd"), 2)
        page.line(
            PageCell(label, WORDS),
            PageCell(None, BLANK, 4),
            PageCell("Date", WORDS),
            date,
            height=24,
        )
    page.line(
        PageCell("Extent of review", WORDS), PageCell(None, BLANK, len(WIDTHS) - 1), height=24
    )
    page.gap()
    page.text(CAUTION, styles.ASIDE)
