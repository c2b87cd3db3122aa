"""A forwarded file names nobody whom no finding shows, and holds no bank account or address."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report_ledgers import PADDED, findings_of, purchases

import auditkit
from auditkit.render.forwardable import forwardable
from auditkit.render.json_report import render_json
from auditkit.render.report import render_brief, render_report

EXAMPLES = Path(__file__).parents[2] / "examples"


def forwarded(findings):
    json = b"".join(render_json(findings)).decode()
    return (render_report(findings) + render_brief(findings) + json).lower()


def on_findings(findings):
    return sorted({*findings.flagged.index}.union(*(lead.records for lead in findings.leads)))


def test_a_payroll_report_names_only_the_employees_of_its_findings():
    table = pd.read_csv(EXAMPLES / "payroll.csv")
    findings = auditkit.audit(table).findings
    employees, text = table[findings.columns.party], forwarded(findings)

    named = {name for name in employees if name.lower() in text}

    assert set(employees[findings.flagged.index]) <= named <= set(employees[on_findings(findings)])
    assert len(named) < len(table) / 5


@pytest.mark.parametrize("model", ["ols", "auto"])
def test_no_route_names_a_code_that_no_finding_shows(model):
    rng = np.random.default_rng(1)
    table = purchases().assign(
        Vendor=[f"O'Seller {n:02}q" for n in rng.integers(40, size=400)],
        Zuständig=[f"Clerk {n:02}q" for n in rng.integers(30, size=400)],
    )
    table.loc[300:305, "Amount"] = np.nan
    using = ["Quantity", "Item", "Vendor", "Zuständig"]
    findings = findings_of(table, using=using, model=model, min_score=8, forest_threshold=1e-9)
    text = forwarded(findings)

    for column in ("Vendor", "Zuständig", "Invoice"):
        unshown = set(table[column]) - set(table.loc[on_findings(findings), column])
        assert len(unshown) > 10
        assert [name for name in unshown if name.lower().removeprefix("o'") in text] == []
        assert table.loc[PADDED, column].lower().removeprefix("o'") in text
    assert forwardable(findings).fits[0].formula is None
    for part in forwardable(findings).profile.breakdowns:
        assert part.table["total"].sum() == pytest.approx(table["Amount"].sum())
    assert forwardable(findings).parties["flagged"].all()


@pytest.mark.parametrize(("heading", "kept"), [("Item code", True), ("Account manager", False)])
def test_only_an_impersonal_code_keeps_every_level_and_its_formula(heading, kept):
    table = purchases().rename(columns={"Item": heading})
    findings = findings_of(
        table, using=["Quantity", heading], top=1, forest_threshold=1e-9, tests="none"
    )

    assert (forwardable(findings).fits[0].coefficients == findings.fits[0].coefficients) == kept
    assert (forwardable(findings).fits[0].formula is not None) == kept


def test_a_similar_row_names_no_other_party_than_the_findings_own(findings):
    similar = forwardable(findings).similar_cells["Vendor"]

    for record, labels in findings.flagged["similar"].items():
        assert set(similar[list(labels)]) <= {findings.cells.loc[record, "Vendor"], "(withheld)"}
    assert similar.nunique() > 1


def test_a_sentence_keeps_only_the_names_that_a_finding_shows(findings):
    shown = findings.cells.loc[PADDED, "Vendor"]
    said = f"Above all in Vendor 'Jones' Yard', Vendor '{shown}' and Vendor 'O'Neil'."

    assert forwardable(replace(findings, warnings=(said,))).warnings == (
        f"Above all in Vendor (withheld), Vendor '{shown}' and Vendor (withheld).",
    )


def iban(number):
    account = f"37040044{number:010}"
    return f"DE{98 - int(account + '131400') % 97:02}{account}"


@pytest.mark.parametrize(
    ("heading", "write"),
    [("Tili", iban), ("Bank account", "55-77-{:04}".format), ("Address", "{} Elm Road".format)],
)
@pytest.mark.parametrize("role", ["using", "party"])
def test_a_bank_account_or_an_address_is_not_printed_even_on_a_finding(heading, write, role):
    values = [write(n % 6) for n in range(398)] + [write(77)] * 2  # new on the padded rows
    options = {"using": ["Quantity", "Item", heading]} if role == "using" else {"party": heading}

    text = forwarded(findings_of(purchases().assign(**{heading: values}), **options))

    assert [value for value in set(values) if value.lower() in text] == []
