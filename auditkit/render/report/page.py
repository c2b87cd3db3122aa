"""Gathers the parts of the report and fills its templates."""

import base64
import hashlib
from functools import partial
from typing import Any

from auditkit.records.findings import Findings
from auditkit.render.report import listing, summary_plots, thresholds
from auditkit.render.report.profiles import profiles
from auditkit.render.report.row_plots import row_plots
from auditkit.render.report.templating import asset, environment

MOST_LISTED = 2000
MOST_BYTES = 4_500_000
LISTED_IN_BRIEF = 5
STYLES = ("theme.css", "report/report.css", "report/chart.css")
SCRIPTS = ("report/table.js", "report/detail.js", "report/thresholds.js")


def render_report(findings: Findings) -> str:
    """The whole report. Where rows are long it lists fewer, to stay small enough to e-mail."""
    template, shared = environment().get_template("report/page.html"), _overview(findings)
    limit = MOST_LISTED
    while True:
        html = template.render(shared, **_rows(findings, limit))
        excess = len(html.encode()) / MOST_BYTES
        if excess <= 1 or limit == 0:
            return html
        limit = int(limit * 0.8 / excess)


def render_brief(findings: Findings) -> str:
    """A few lines and the worst findings, for a notebook."""
    return (
        environment()
        .get_template("report/brief.html")
        .render(
            findings=findings,
            lines=listing.lines(findings, findings.flagged.head(LISTED_IN_BRIEF)),
        )
    )


def _overview(findings: Findings) -> dict[str, Any]:
    score, forest = thresholds.score_slider(findings), thresholds.forest_slider(findings)
    script = asset(*SCRIPTS)
    return {
        "findings": findings,
        "style": asset(*STYLES),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "labels": listing.label_columns(findings),
        "profiles": profiles(findings),
        "score": score,
        "forest": forest,
        "outcomes": thresholds.outcomes(findings, score, forest),
        "draw": summary_plots,
        "places": partial(listing.places, findings),
    }


def _rows(findings: Findings, limit: int) -> dict[str, Any]:
    listed = listing.worth_listing(findings.flagged, limit)
    near = listing.nearest(findings.near, limit // 4)
    return {
        "lines": listing.lines(findings, listed),
        "near_lines": listing.lines(findings, near),
        "details": listing.details(findings, listed, near),
        "plots": row_plots(findings, listed),
    }
