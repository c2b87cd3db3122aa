"""The HTML report: one file that works offline and may be forwarded."""

import base64
import hashlib
from collections import defaultdict
from pathlib import Path
from typing import Any

from auditkit.records.findings import Findings
from auditkit.render import sections
from auditkit.render.forwardable import forwardable
from auditkit.render.passage import Passage, labels
from auditkit.render.report import listing, plots, thresholds
from auditkit.render.report.templating import asset, environment

__all__ = ["load_templates", "render_brief", "render_report", "write_report"]

MOST_LISTED = 2000  # leads, and again flagged rows in the plots
ROWS_PER_LISTED = 5  # the file's allowance of the leads' rows
MOST_LINES = 50  # of rows set aside, and again of those not scored
MOST_BYTES = 4_500_000
LISTED_IN_BRIEF = 5
STYLES = ("theme.css", "report/report.css", "report/chart.css")
SCRIPTS = ("report/leads.js", "report/detail.js", "report/thresholds.js")


def load_templates() -> None:
    """Compile the report's templates ahead of time. They are kept, so this is done only once."""
    jinja = environment()
    for name in jinja.list_templates(["html"]):
        if name.startswith("report/") and name != "report/brief.html":
            jinja.get_template(name)


def write_report(findings: Findings, path: Path) -> None:
    path.write_text(render_report(findings), encoding="utf-8")


def render_report(findings: Findings) -> str:
    """The whole report. Where rows are long it lists fewer, to stay small enough to e-mail."""
    findings = forwardable(findings)
    template = environment().get_template("report/page.html")
    shared = _overview(findings) | (_thresholds(findings) if findings.fits else {})
    limit = MOST_LISTED
    while True:
        html = template.render(shared, **_listed(findings, limit))
        excess = len(html.encode()) / MOST_BYTES
        if excess <= 1 or limit == 0:
            return html
        limit = int(limit * 0.8 / excess)


def render_brief(findings: Findings) -> str:
    """The first leads and a few lines on what was tested, for a notebook."""
    findings = forwardable(findings)
    leads = findings.leads[:LISTED_IN_BRIEF]
    return environment().get_template("report/brief.html").render(findings=findings, leads=leads)


def _overview(findings: Findings) -> dict[str, Any]:
    """What every report needs, even one of a ledger too small for a model."""
    script, leads_by_test = asset(*SCRIPTS), sections.leads_by_test(findings)
    featured, quiet, skipped = [], [], defaultdict(list)
    for check in findings.checks:
        if not check.ran:
            skipped[check.summary].append(check.title)
        elif leads_by_test[check.name] or check.table is not None:
            featured.append(check)
        else:
            quiet.append((check.title, check.summary, "; ".join(sections.parameters(check))))
    reasons = [("; ".join(titles), why) for why, titles in skipped.items()]
    return {
        "findings": findings,
        "style": asset(*STYLES),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "sections": sections,
        "draw": plots,
        "others": sections.comparable_rows(findings),
        "leads_by_test": leads_by_test,
        "featured": sorted(featured, key=lambda check: not leads_by_test[check.name]),
        "quiet": Passage("Tests with no lead", (), labels("Test", "Result", "Parameters"), quiet),
        "skipped": Passage("Tests that did not apply", (), labels("Test", "Why"), reasons),
        "set_aside": sections.set_aside(findings.population, MOST_LINES),
        "unscored": _unscored(findings),
    }


def _unscored(findings: Findings) -> Passage:
    reasons = findings.unscored["reason"].head(MOST_LINES)
    lines = list(zip(sections.places(findings, reasons.index), reasons, strict=True))
    if more := sum(account.unscored.rows for account in findings.accounts) - len(lines):
        lines.append((f"and {more:,} more", ""))
    return Passage("Not scored", (), labels("", ""), lines)


def _thresholds(findings: Findings) -> dict[str, Any]:
    score, forest = thresholds.score_slider(findings), thresholds.forest_slider(findings)
    outcomes = thresholds.outcomes(findings, score, forest)
    return {"score": score, "forest": forest, "outcomes": outcomes}


def _listed(findings: Findings, limit: int) -> dict[str, Any]:
    """The parts whose size depends on how much is listed."""
    leads = listing.listed_leads(findings, limit, limit * ROWS_PER_LISTED)
    plotted = listing.worth_listing(findings.flagged, limit)
    return {
        "leads": leads,
        "plotted": len(plotted),
        "details": listing.details(findings, leads, plotted.index),
        "plots": plots.row_plots(findings, plotted) if findings.fits else {},
    }
