"""Leads that a reviewer has settled are a stratum of their own, whose errors are not projected."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import auditkit
from auditkit import InputError

SAMPLES = Path(__file__).parents[1] / "workbook" / "samples"
PADDED, RUSHED, UNSETTLED = 410, 430, 450


@pytest.fixture(scope="module")
def ledger():
    """Three rows are far too dear, and the later rows of one item are all a third dearer."""
    rng = np.random.default_rng(0)
    item, quantity = np.resize(list("ABCDE"), 600), rng.integers(5, 20, 600)
    amount = quantity * 10 * rng.lognormal(0, 0.02, 600)
    amount[[PADDED, RUSHED, UNSETTLED]] *= [9, 7, 5]
    amount[404::5] *= 1.3
    status = np.where(np.arange(600) < 400, "OK", None)
    return pd.DataFrame(
        {"Item": item, "Qty": quantity, "Amount": amount.round(2), "Status": status}
    )


@pytest.fixture(scope="module")
def reviewed(ledger, tmp_path_factory):
    """Every lead is marked Explained, bar one Error and one left Open."""
    result = auditkit.audit(ledger, "Amount", ["Qty", "Item"], normal="Status=OK", tests="none")
    result.to_excel(path := tmp_path_factory.mktemp("review") / "l.xlsx")
    book = openpyxl.load_workbook(path)
    headings, *lines = book["Findings"].iter_rows()
    at = [cell.value for cell in headings].index("Status")
    for line, rows in zip(lines, result.leads["rows"], strict=True):
        line[at].value = {(PADDED,): "Error", (UNSETTLED,): "Open"}.get(tuple(rows), "Explained")
    book.save(path)
    return path


def test_errors_in_settled_leads_are_known_and_only_the_rest_is_sampled(ledger, reviewed):
    drawn = auditkit.sample(ledger, "Amount", materiality=9_000, size=30, reviewed=reviewed)
    leads = drawn.strata.loc["Reviewed leads"]
    audited = drawn.items["Amount"].drop(RUSHED)  # explained, so taken as correct
    clean = drawn.evaluate(audited)
    audited[PADDED] -= 800
    found = drawn.evaluate(audited)

    assert len(drawn.items) == 30 + leads["records"]
    assert drawn.interval == pytest.approx((ledger["Amount"].sum() - float(leads["total"])) / 30)
    assert (found.known, found.projected) == (800, 800)
    assert found.upper == pytest.approx(clean.upper + 800)


def test_an_error_does_not_say_how_large_it_is(ledger, reviewed):
    drawn = auditkit.sample(ledger, "Amount", materiality=9_000, reviewed=reviewed)
    with pytest.raises(InputError, match=f"1 item is blank.*label {PADDED}"):
        drawn.evaluate(drawn.items["Amount"].drop(PADDED))


def test_open_leads_and_those_of_many_rows_are_still_sampled(ledger, reviewed):
    drawn = auditkit.sample(ledger, "Amount", materiality=9_000, reviewed=reviewed)
    strata = drawn.evaluate(drawn.items["Amount"] * 0).errors["stratum"]
    examined = set(strata.index[strata == "Reviewed leads"])
    assert {PADDED, RUSHED} <= examined and UNSETTLED not in examined
    assert len(examined & set(range(404, 600, 5))) < 5
    assert "does not vouch for each amount" in drawn.warnings[0]


def test_a_reviewed_workbook_of_version_1_serves(tmp_path):
    options = {"materiality": 9_000, "reviewed": SAMPLES / "reviewed-v1.xlsx"}
    path = auditkit.sample(SAMPLES / "ledger-v1.csv", **options).to_excel(tmp_path / "s.xlsx")
    items = pd.read_excel(path, "Sample", engine="openpyxl", keep_default_na=False)
    leads = items[items["Stratum"] == "Reviewed leads"]
    assert leads[["Row", "Audited amount", "Audit note"]].to_numpy().tolist() == [
        [132, 1075.31, "Explained; Rush order; PO 17"],
        [142, "", "Error; Keyed twice"],
    ]
