"""The sheets that read as documents: Summary, Population, Sensitivity, Method, tests' figures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from auditkit import phrases
from auditkit.ooxml.sheet import Worksheet, location
from auditkit.records.review import FINDINGS_SHEET
from auditkit.render import sections
from auditkit.render.passage import COUNT, LABEL, MONEY, Passage, labels
from auditkit.render.workbook import styles
from auditkit.render.workbook.page import COLUMN_WIDTH, COLUMNS, DocumentSheet, PageCell
from auditkit.render.workbook.styles import WORDS
from auditkit.render.workbook.workpaper import Workpaper

SUMMARY_WIDTHS = (7, 11, 17, 29, COLUMN_WIDTH, COLUMN_WIDTH)
PRIORITIES = {
    "high": "Well beyond chance, with money that matters. Follow up first.",
    "medium": "Unusual in this ledger, though chance gives the odd one like it.",
    "low": "Weak evidence or little money. A long lead is not highlighted whole: filter on Lead.",
}
TERMS = {
    "Range": "Where the amount of an honest row like this one would nearly always fall.",
    "Score": "The difference, in units of the usual spread of rows like this one.",
    "Score chance": "How often an honest row scores as high. It says nothing of the cause.",
    "Cross-check chance": "How often an honest row has as rare a combination of values.",
}


def summary_sheet(paper: Workpaper, contents: Mapping[str, str]) -> Worksheet:
    """The sheet on which the workbook opens. `contents` says what each other sheet holds."""
    findings = paper.findings
    title = f"{'Journal test' if findings.columns.entry else 'Analytical review'}: {findings.name}"
    page = DocumentSheet(paper.book, paper.name("Summary"), title, paper.money, SUMMARY_WIDTHS)
    page.made(findings.created, findings.version)
    page.warn((*findings.warnings, *paper.warnings))
    page.section("Leads")
    page.text(findings.headline[0], styles.strong(styles.PROSE), height=26)
    if findings.leads:
        _first_leads(page, paper)
    page.draw(_stakes(paper), sections.earlier_notes(findings, paper.notes))
    page.draw(sections.what_was_tested(findings))
    page.draw(*sections.tie_out(findings), *sections.files(findings))
    results_end = len(page)  # the rest has a page of its own, so that the sign-off is never split
    page.draw(
        Passage("In this workbook", [paper.whereabouts], labels("", ""), list(contents.items())),
        links=[location(name, "A1") for name in contents],
    )
    if findings.leads:
        page.section("Priorities")
        for priority, meaning in PRIORITIES.items():
            page.line(_swatch(priority, 2), PageCell(meaning, WORDS, 4))
    page.sign_off(findings.objective)
    page.text(sections.CAUTION, styles.ASIDE, height=56)
    return page.sheet()._replace(page_ends=[results_end])


def _swatch(priority: str, span: int = 1) -> PageCell:
    return PageCell(priority.capitalize(), WORDS._replace(fill=styles.FILLS[priority]), span)


def _first_leads(page: DocumentSheet, paper: Workpaper) -> None:
    findings, sheet = paper.findings, paper.name(FINDINGS_SHEET)
    figures, words = (styles.aligned(styles.SUBHEADING, one) for one in (styles.COUNT, WORDS))
    headings = ("Lead", "Priority", "At stake", "Reason")
    page.line(*map(PageCell, headings, (figures, words) * 2, (1, 1, 1, 3)))
    for line, lead in enumerate(sections.first_leads(findings), 2):
        at_stake = phrases.money(lead.at_stake, lead.currency) if lead.currency else lead.at_stake
        page.line(
            PageCell(lead.number, styles.COUNT, link=location(sheet, f"A{line}")),
            _swatch(lead.priority),
            PageCell(at_stake, paper.money._replace(wrap=bool(lead.currency))),
            PageCell(lead.reason, WORDS, 3),
        )
    leads = f"all {len(findings.leads):,} leads" if findings.leads[1:] else "the lead"
    page.text(f"Review {leads} on the {sheet} sheet", link=location(sheet, "A1"))
    if hidden := int(findings.places["hidden"].loc[paper.lead_rows.index.unique()].sum()):
        page.text(
            f"The leads include {phrases.count(hidden, 'row')} hidden in the source. "
            "To see a hidden row there, clear any filter and unhide the rows."
        )


def _stakes(paper: Workpaper) -> Passage:
    lines = [
        (", in ".join(filter(None, (one.kind, one.currency))), one.leads, one.at_stake)
        for one in paper.findings.stakes
    ]
    columns = [("High and medium leads", LABEL), ("Leads", COUNT), ("At stake", MONEY)]
    return Passage("Money at stake, by kind", (), columns, lines)


def population_sheet(paper: Workpaper) -> Worksheet:
    findings, items = paper.findings, sections.key_items(paper.findings)
    page = DocumentSheet(paper.book, paper.name("Population"), "Population", paper.money)
    page.draw(items, links=paper.links(list(items.records)).fillna("").tolist())
    page.draw(*sections.breakdowns(findings), sections.blanks(findings))
    return page.sheet()


def sensitivity_sheet(paper: Workpaper) -> Worksheet | None:
    if not paper.findings.fits:
        return None
    page = DocumentSheet(paper.book, paper.name("Sensitivity"), "What could be missed")
    page.draw(*sections.sensitivity(paper.findings))
    return page.sheet()


def method_sheet(paper: Workpaper, on_formulas: str) -> Worksheet:
    findings = paper.findings
    page = DocumentSheet(paper.book, paper.name("Method"), "Method", paper.money)
    page.draw(*sections.models(findings))
    if findings.fits:
        page.draw(Passage("Reperforming the expectation", [on_formulas]))
        page.draw(Passage("Terms", (), labels("", ""), list(TERMS.items())))
    page.draw(sections.choices(findings.choices))
    page.draw(Passage("Settings", [sections.ON_SETTINGS, *findings.settings.splitlines()]))
    page.draw(*sections.regressions(findings))
    return page.sheet()


def figure_sheets(paper: Workpaper) -> Iterator[tuple[Worksheet, str]]:
    """The tests' own tables, on a sheet for each `table_title`, with what each sheet holds."""
    titled = defaultdict(list)
    for check in paper.findings.checks:
        if check.table is not None:
            titled[check.table_title or "Tables"].append(sections.figures_behind(check))
    for title, passages in titled.items():
        widths = [COLUMN_WIDTH] * max(COLUMNS, *(len(one.columns) + 1 for one in passages))
        page = DocumentSheet(paper.book, paper.name(title), title, paper.money, widths)
        page.draw(*passages)
        yield page.sheet(), f"The figures behind {phrases.series(one.title for one in passages)}."
