"""The first page: the first leads, the money at stake, the tie-out, and the sign-off."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from auditkit import phrases
from auditkit.ooxml.sheet import Worksheet, location
from auditkit.records.findings import Findings
from auditkit.records.ledger import Population
from auditkit.records.places import file_names
from auditkit.records.review import FINDINGS_SHEET
from auditkit.render.workbook import styles
from auditkit.render.workbook.page import DocumentSheet, PageCell
from auditkit.render.workbook.styles import BLANK, COUNT, WORDS
from auditkit.render.workbook.workpaper import Workpaper

WIDTHS = (6, 10, 16, 12, 12, 12, 12, 12, 12)
LABEL = 3  # columns that a label spans
FIRST_LEADS, FIRST_LOW_LEADS = 10, 3
MOST_LINES = 8
LEGEND = {
    "high": "Well beyond chance, with money that matters. Follow up first.",
    "medium": "Unusual in this ledger, though chance gives the odd one like it.",
    "low": "Weak evidence or little money. A long lead fills only its rows that are out of range.",
}
CAUTION = (
    "A lead says that rows differ from the expectation, not why. They are no random "
    "sample, so do not project their errors onto the ledger. This workbook supports "
    "documentation of an analytical procedure; the conclusion is the auditor's."
)


def summary_sheet(paper: Workpaper, contents: Mapping[str, str]) -> Worksheet:
    """The sheet on which the workbook opens. `contents` says what each other sheet holds."""
    findings = paper.findings
    page = DocumentSheet(paper.book, paper.name("Summary"), WIDTHS, LABEL)
    page.title(f"Analytical review: {findings.name}")
    page.text(
        f"Run {findings.created:%Y-%m-%d %H:%M} with auditkit {findings.version}", styles.ASIDE
    )
    for warning in (*findings.warnings, *paper.warnings):
        page.gap(4)
        page.text(warning, styles.WARNING, height=22)
    worklist, *tested = findings.headline
    page.section("Result")
    page.text(worklist, styles.strong(styles.PROSE))
    _first_leads(page, paper)
    _stakes(page, paper)
    _earlier_review(page, paper)
    page.section("What was tested")
    page.paragraphs(tested)
    if hidden := int(findings.places.loc[paper.lead_rows.index.unique(), "hidden"].sum()):
        page.text(
            f"The leads include {phrases.count(hidden, 'row')} hidden in the source. "
            "To see a hidden row there, clear any filter and unhide the rows."
        )
    _tie_out(page, paper)
    page.section("In this workbook")
    page.text(paper.whereabouts)
    for name, holds in contents.items():
        page.pair(PageCell(name, styles.linked(WORDS), link=location(name, "A1")), holds)
    if findings.leads:
        page.section("Legend")
        for priority, meaning in LEGEND.items():
            page.pair(_swatch(priority), meaning)
    _sign_off(page, findings)
    return page.sheet()


def _swatch(priority: str) -> PageCell:
    return PageCell(priority.capitalize(), replace(WORDS, fill=styles.FILLS[priority]))


def _first_leads(page: DocumentSheet, paper: Workpaper) -> None:
    leads, sheet = paper.findings.leads, paper.name(FINDINGS_SHEET)
    if not leads:
        return
    page.gap()
    headings = [PageCell("Lead", COUNT), PageCell("Priority", WORDS), PageCell("At stake", COUNT)]
    page.table([*headings, PageCell("Reason", WORDS, 6)], [])
    pressing = [lead for lead in leads[:FIRST_LEADS] if lead.priority != "low"]
    for line, lead in enumerate(pressing or leads[:FIRST_LOW_LEADS], 2):
        at_stake = phrases.money(lead.at_stake, lead.currency) if lead.currency else lead.at_stake
        page.line(
            PageCell(lead.number, styles.linked(COUNT), link=location(sheet, f"A{line}")),
            _swatch(lead.priority),
            PageCell(at_stake, replace(paper.money, wrap=bool(lead.currency))),
            PageCell(lead.reason, WORDS, 6),
        )
    text = f"Review {'the lead' if len(leads) == 1 else f'all {len(leads):,} leads'} in {sheet}"
    page.line(PageCell(text, styles.linked(styles.PROSE), len(WIDTHS), location(sheet, "A1")))


def _stakes(page: DocumentSheet, paper: Workpaper) -> None:
    if stakes := paper.findings.stakes:
        page.section("Money at stake, by kind")
        kind = PageCell("High and medium leads", WORDS, 6)
        page.table(
            [kind, PageCell("Leads", COUNT), PageCell("At stake", paper.money, 2)],
            [
                (", in ".join(filter(None, (one.kind, one.currency))), one.leads, one.at_stake)
                for one in stakes
            ],
        )


def _earlier_review(page: DocumentSheet, paper: Workpaper) -> None:
    placed, lost = paper.notes, len(paper.findings.review.unmatched)
    changed = sum(bool(one.change) for one in placed.by_lead.values())
    lines = {
        "Beside a lead that is as it was": len(placed.by_lead) - changed,
        "Beside a lead that has changed: see the column Since the note": changed,
        "In Earlier notes: it is not among the leads": len(placed.left_over) - lost,
        "In Earlier notes: its rows changed or have gone": lost,
    }
    if any(lines.values()):
        page.section("Notes from the earlier review")
        columns = [PageCell("Where they are", WORDS, 8), PageCell("Notes", COUNT)]
        page.table(columns, [line for line in lines.items() if line[1]])


def _tie_out(page: DocumentSheet, paper: Workpaper) -> None:
    population = paper.findings.population
    page.section("Tie-out")
    for account in paper.findings.accounts:
        parts = {"Reference": account.reference, "Tested": account.tested}
        parts["Not scored"] = account.unscored
        columns = [
            PageCell(paper.findings.columns.target, WORDS, 6),
            PageCell("Rows", COUNT),
            PageCell(f"Amount in {account.currency}".removesuffix(" in "), paper.money, 2),
        ]
        sides = (
            {"Debits": account.debits, "Credits": account.credits} if account.is_two_sided else {}
        )
        # The two sides cancel out, so the other lines' amounts would say nothing.
        lines = [(name, one.rows, None if sides else one.amount) for name, one in parts.items()]
        page.table(columns, lines, ("All records", account.records.rows, account.records.amount))
        for side, one in sides.items():
            page.under(columns, (side, one.rows, one.amount))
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
        [PageCell("Rows in the file", WORDS, 8), PageCell("Rows", COUNT)],
        lines,
        total=("All rows, less the headings", population.records + population.rows_set_aside),
    )


def _sign_off(page: DocumentSheet, findings: Findings) -> None:
    page.section("Sign-off")
    for label, text in (("Objective", findings.objective), ("Conclusion", "")):
        page.pair(label, text, BLANK, height=40)
    for label in ("Prepared by", "Reviewed by"):
        date = (PageCell("Date", WORDS), PageCell(None, replace(BLANK, number="yyyy-mm-dd"), 2))
        page.line(PageCell(label, WORDS, LABEL), PageCell(None, BLANK, 3), *date, height=24)
    page.pair("Extent of review", "", BLANK, height=24)
    page.gap()
    page.text(CAUTION, styles.ASIDE)
