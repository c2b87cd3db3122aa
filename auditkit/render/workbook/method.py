"""The Method and Sensitivity sheets: how the result was reached, and what it could have missed."""

from dataclasses import replace
from math import isfinite

from auditkit import phrases
from auditkit.ooxml.sheet import Worksheet
from auditkit.records.fit import Fit
from auditkit.render.workbook import styles
from auditkit.render.workbook.formulas import LiveFormulas
from auditkit.render.workbook.page import DocumentSheet, PageCell
from auditkit.render.workbook.styles import CHANCE, COUNT, SHARE, WORDS
from auditkit.render.workbook.workpaper import Workpaper

WIDTHS = (36, 17, 17, 17, 17)
ESTIMATE = replace(styles.FIGURE, number="#,##0.000000")
THOUSANDTHS = replace(styles.FIGURE, number="0.000")
TERMS = {
    "Reference rows": "The rows taken as normal, from which the expectation is learnt.",
    "Range": "Where the amount of a normal row like this one would nearly always fall.",
    "Score": "The difference, in units of the usual spread of rows like this one.",
    "Chance if normal": "How often a normal row scores as high. It says nothing of the cause.",
    "Cross-check chance": "How often a normal row has as rare a combination of values.",
}


def method_sheet(paper: Workpaper, live: LiveFormulas) -> Worksheet:
    findings = paper.findings
    page = DocumentSheet(paper.book, paper.name("Method"), WIDTHS)
    page.title("Method")
    page.text(f"auditkit {findings.version}, run {findings.created:%Y-%m-%d %H:%M}", styles.ASIDE)
    for fit in findings.fits:
        _model(page, paper, fit)
    if findings.fits:
        page.section("Reperforming the expectation")
        page.text(live.statement())
    else:
        page.text("No model was fitted, so no row has an expected amount.")
    if findings.choices:
        page.section("Chosen automatically")
        page.table(
            [PageCell("Choice", WORDS), PageCell("Why", WORDS, 3), PageCell("To change it", WORDS)],
            [(f"{one.what}: {one.value}", one.why, one.flag) for one in findings.choices],
        )
    if findings.fits:
        page.section("Terms")
        for term, meaning in TERMS.items():
            page.pair(term, meaning)
    page.section("Settings")
    page.text("Saved as a file and given to --settings, these lines repeat the run.", styles.ASIDE)
    page.paragraphs(findings.settings.splitlines())
    for fit in findings.fits:
        _regression(page, fit)
    return page.sheet()


def sensitivity_sheet(paper: Workpaper) -> Worksheet | None:
    if not paper.findings.fits:
        return None
    page = DocumentSheet(paper.book, paper.name("Sensitivity"), WIDTHS)
    page.title("What the test could have missed")
    for fit in paper.findings.fits:
        result = fit.sensitivity
        page.section(_titled("Errors planted in normal rows", fit))
        page.paragraphs(result.statements)
        if result.sizes:
            page.gap()
            page.table(
                [
                    PageCell("Size of the error", replace(WORDS, number="0%")),
                    PageCell("Flagged if overstated", SHARE, 2),
                    PageCell("Flagged if understated", SHARE, 2),
                ],
                zip(result.sizes, result.overstated, result.understated, strict=True),
            )
    if known := paper.findings.known:
        page.section("Known cases caught")
        counts = [PageCell(heading, COUNT) for heading in ("Rows flagged", "Known caught", "Known")]
        page.table(
            [PageCell("Threshold", WORDS), *counts, PageCell("Share caught", SHARE)],
            [
                (one.threshold, one.flagged, one.caught, one.known, one.caught / (one.known or 1))
                for one in known
            ],
        )
    return page.sheet()


def _model(page: DocumentSheet, paper: Workpaper, fit: Fit) -> None:
    findings = paper.findings
    page.section(_titled("The model", fit))
    page.paragraphs(fit.description)
    page.gap()
    page.pair("Model", f"{fit.model}, on the {fit.scale} scale")
    page.pair("Amount tested", findings.columns.target)
    page.pair("Explained by", phrases.series(findings.columns.using) or "No other column")
    page.pair(
        "Outside the range",
        f"A score above {fit.cutoff:,.2f}, as {fit.chance:.2%} of normal rows are expected to have",
    )
    page.pair("Rare, to the cross-check", f"A chance below {findings.forest_threshold:g}")
    if findings.materiality:
        page.pair("Smallest difference flagged", phrases.money(findings.materiality, fit.currency))
    page.gap()
    stages = {"With every normal row": fit.before, "Without the odd ones": fit.after}
    page.table(
        [
            PageCell("Fit on held-out rows", WORDS, 2),
            PageCell("Rows", COUNT),
            PageCell("R squared", THOUSANDTHS),
            PageCell("Typical difference", paper.money),
        ],
        [(stage, one.rows, one.r_squared, one.typical_error) for stage, one in stages.items()],
    )


def _regression(page: DocumentSheet, fit: Fit) -> None:
    if not fit.coefficients:
        return
    page.section(_titled("Regression table", fit))
    explained = fit.regression_r_squared
    r_squared = f" R squared {explained:.3f}." if isfinite(explained) else ""
    page.text(f"The linear part of the model.{r_squared}", styles.ASIDE)
    columns = [PageCell("Term", WORDS), PageCell("Estimate", ESTIMATE)]
    if any(isfinite(one.standard_error) for one in fit.coefficients):
        inference = {"Standard error": ESTIMATE, "t": styles.TENTHS, "p-value": CHANCE}
        columns += map(PageCell, inference, inference.values())
    else:
        page.text(
            "Standard errors are given for --model ols and --model robust, "
            "unless there are very many terms.",
            styles.ASIDE,
        )
    lines = [(c.term, c.estimate, c.standard_error, c.t, c.p_value) for c in fit.coefficients]
    page.table(columns, [line[: len(columns)] for line in lines])  # NaN leaves its cell empty


def _titled(title: str, fit: Fit) -> str:
    return f"{title}: {fit.currency}" if fit.currency else title
