"""How the result was reached, what the test could have missed, and Benford's tables."""

from dataclasses import replace

from auditkit import phrases
from auditkit.ooxml.sheet import Sheet
from auditkit.records.fit import Fit
from auditkit.render.workbook import looks
from auditkit.render.workbook.formulas import Coefficients
from auditkit.render.workbook.looks import CHANCE, COUNT, SHARE, WORDS
from auditkit.render.workbook.page import Cell, Page
from auditkit.render.workbook.paper import Paper

WIDTHS = (36, 17, 17, 17, 17)
ESTIMATE = replace(looks.FIGURE, number="#,##0.000000")
THOUSANDTHS = replace(looks.FIGURE, number="0.000")
TERMS = {
    "Reference rows": "The rows taken as normal, from which the expectation is learnt.",
    "Range": "Where the amount of a normal row like this one would nearly always fall.",
    "Score": "The difference, in units of the usual spread of rows like this one.",
    "Chance if normal": "How often a normal row scores as high. It says nothing of the cause.",
    "Cross-check chance": "How often a normal row has as rare a combination of values.",
}


def method_sheet(paper: Paper, coefficients: Coefficients) -> Sheet:
    findings = paper.findings
    page = Page(paper.book, paper.name("Method"), WIDTHS)
    page.title("Method")
    page.text(f"auditkit {findings.version}, run {findings.created:%Y-%m-%d %H:%M}", looks.ASIDE)
    for fit in findings.fits:
        _model(page, paper, fit)
    page.section("Reperforming the expectation")
    page.text(coefficients.statement())
    if findings.choices:
        page.section("Chosen automatically")
        page.table(
            [Cell("Choice", WORDS), Cell("Why", WORDS, 3), Cell("To change it", WORDS)],
            [(f"{one.what}: {one.value}", one.why, one.flag) for one in findings.choices],
        )
    page.section("Terms")
    for term, meaning in TERMS.items():
        page.pair(term, meaning)
    page.section("Settings")
    page.text("Saved as a file and given to --settings, these lines repeat the run.", looks.ASIDE)
    page.paragraphs(findings.settings.splitlines())
    for fit in findings.fits:
        _regression(page, fit)
    return page.sheet()


def sensitivity_sheet(paper: Paper) -> Sheet:
    page = Page(paper.book, paper.name("Sensitivity"), WIDTHS)
    page.title("What the test could have missed")
    for fit in paper.findings.fits:
        result = fit.sensitivity
        page.section(_titled("Errors planted in normal rows", fit))
        page.paragraphs(result.statements)
        if result.sizes:
            page.gap()
            page.table(
                [
                    Cell("Size of the error", replace(WORDS, number="0%")),
                    Cell("Flagged if overstated", SHARE, 2),
                    Cell("Flagged if understated", SHARE, 2),
                ],
                zip(result.sizes, result.overstated, result.understated, strict=True),
            )
    if known := paper.findings.known:
        page.section("Known cases caught")
        counts = [Cell(heading, COUNT) for heading in ("Rows flagged", "Known caught", "Known")]
        page.table(
            [Cell("Threshold", WORDS), *counts, Cell("Share caught", SHARE)],
            [
                (one.threshold, one.flagged, one.caught, one.known, one.caught / (one.known or 1))
                for one in known
            ],
        )
    return page.sheet()


def benford_sheet(paper: Paper) -> Sheet | None:
    checks = [check for check in paper.findings.checks if check.table is not None]
    if not checks:
        return None
    page = Page(paper.book, paper.name("Benford"), [18] * 5)
    page.title("Leading digits")
    share = replace(SHARE, number="0.00%")
    for check in checks:
        assert check.table is not None
        page.section(check.title)
        page.text(check.summary)
        table = check.table.assign(gap=check.table["observed"] - check.table["expected"])
        for currency, part in table.groupby("currency") if "currency" in table else [("", table)]:
            page.gap()
            page.table(
                [
                    Cell(f"Digits ({currency})" if currency else "Digits", WORDS),
                    Cell("Rows", COUNT),
                    Cell("Share", share),
                    Cell("Benford's share", share),
                    Cell("Difference", looks.signed(share)),
                ],
                part[["digits", "count", "observed", "expected", "gap"]].astype(float).to_numpy(),
            )
    return page.sheet()


def _model(page: Page, paper: Paper, fit: Fit) -> None:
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
            Cell("Fit on held-out rows", WORDS, 2),
            Cell("Rows", COUNT),
            Cell("R squared", THOUSANDTHS),
            Cell("Typical difference", paper.money),
        ],
        [(stage, one.rows, one.r_squared, one.typical_error) for stage, one in stages.items()],
    )


def _regression(page: Page, fit: Fit) -> None:
    if not fit.coefficients:
        return
    page.section(_titled("Regression table", fit))
    page.text(
        f"The linear part of the model. R squared {fit.regression_r_squared:.3f}.", looks.ASIDE
    )
    page.table(
        [
            Cell("Term", WORDS),
            Cell("Estimate", ESTIMATE),
            Cell("Standard error", ESTIMATE),
            Cell("t", looks.TENTHS),
            Cell("p-value", CHANCE),
        ],
        [(c.term, c.estimate, c.standard_error, c.t, c.p_value) for c in fit.coefficients],
    )


def _titled(title: str, fit: Fit) -> str:
    return f"{title}: {fit.currency}" if fit.currency else title
