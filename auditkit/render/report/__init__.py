"""The HTML report: one file that works offline and may be forwarded."""

import base64
import hashlib
from functools import partial
from typing import Any

from auditkit.records.findings import Findings
from auditkit.render.forwardable import forwardable
from auditkit.render.report import listing, plots, thresholds
from auditkit.render.report.templating import asset, environment

__all__ = ["render_brief", "render_report"]

MOST_LISTED = 2000
MOST_BYTES = 4_500_000
LISTED_IN_BRIEF = 5
STYLES = ("theme.css", "report/report.css", "report/chart.css")
SCRIPTS = ("report/table.js", "report/detail.js", "report/thresholds.js")


def render_report(findings: Findings) -> str:
    """The whole report. Where rows are long it lists fewer, to stay small enough to e-mail."""
    findings = forwardable(findings)
    template, shared = environment().get_template("report/page.html"), _overview(findings)
    if not findings.fits:
        return template.render(shared)
    shared |= _model_sections(findings)
    limit = MOST_LISTED
    while True:
        html = template.render(shared, **_rows(findings, limit))
        excess = len(html.encode()) / MOST_BYTES
        if excess <= 1 or limit == 0:
            return html
        limit = int(limit * 0.8 / excess)


def render_brief(findings: Findings) -> str:
    """A few lines and the worst findings, for a notebook."""
    findings = forwardable(findings)
    lines = listing.flagged_rows(findings, findings.flagged.head(LISTED_IN_BRIEF))
    return environment().get_template("report/brief.html").render(findings=findings, lines=lines)


def _overview(findings: Findings) -> dict[str, Any]:
    """What every report needs, even one of a ledger too small for a model."""
    script = asset(*SCRIPTS)
    return {
        "findings": findings,
        "style": asset(*STYLES),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "draw": plots,
        "places": partial(listing.places, findings),
    }


def _model_sections(findings: Findings) -> dict[str, Any]:
    score, forest = thresholds.score_slider(findings), thresholds.forest_slider(findings)
    return {
        "has_normal": findings.scores.reference.any(),
        "labels": listing.label_columns(findings),
        "comparisons": plots.column_comparisons(findings),
        "score": score,
        "forest": forest,
        "outcomes": thresholds.outcomes(findings, score, forest),
    }


def _rows(findings: Findings, limit: int) -> dict[str, Any]:
    """The parts whose size depends on how many findings are listed."""
    listed = listing.worth_listing(findings.flagged, limit)
    near = listing.nearest(findings.near, limit // 4)
    return {
        "lines": listing.flagged_rows(findings, listed),
        "near_lines": listing.near_rows(findings, near),
        "details": listing.details(findings, listed, near),
        "plots": plots.row_plots(findings, listed),
    }
