"""The HTML report: one file that works offline."""

from auditkit.render.report.page import render_brief, render_report

__all__ = ["render_brief", "render_report"]
