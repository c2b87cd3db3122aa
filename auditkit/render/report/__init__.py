"""The HTML report: one file that works offline and may be forwarded."""

import base64
import hashlib
from collections import Counter
from functools import partial
from typing import Any

from auditkit.records.findings import Findings
from auditkit.render.forwardable import forwardable
from auditkit.render.report import listing, plots, thresholds
from auditkit.render.report.templating import asset, environment

__all__ = ["load_templates", "render_brief", "render_report"]

MOST_LISTED = 2000  # leads, and again flagged rows in the plots
ROWS_PER_LISTED = 5  # the file's allowance of the leads' rows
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


def render_report(findings: Findings) -> str:
    """The whole report. Where rows are long it lists fewer, to stay small enough to e-mail."""
    findings = forwardable(findings)
    template = environment().get_template("report/page.html")
    shared = _overview(findings) | (_model_sections(findings) if findings.fits else {})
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
    script = asset(*SCRIPTS)
    return {
        "findings": findings,
        "style": asset(*STYLES),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "draw": plots,
        "key_items": listing.key_items(findings),
        "leads_by_test": Counter(test for lead in findings.leads for test in lead.tests),
        "places": partial(listing.places, findings),
    }


def _model_sections(findings: Findings) -> dict[str, Any]:
    score, forest = thresholds.score_slider(findings), thresholds.forest_slider(findings)
    return {
        "has_normal": findings.scores.reference.any(),
        "comparisons": plots.column_comparisons(findings),
        "score": score,
        "forest": forest,
        "outcomes": thresholds.outcomes(findings, score, forest),
    }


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
