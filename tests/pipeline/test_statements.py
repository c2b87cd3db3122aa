"""What the outputs say of a run is true of it, and is said once."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from supplies import COLUMNS, FLAGS, command, saved, supplies

import auditkit

JOURNAL = Path(__file__).parents[2] / "examples" / "journal.csv"


@pytest.fixture(scope="module")
def scattered():
    """Nothing explains these amounts. Vendor 0 has one far above its others, on a Sunday."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Date": rng.choice(pd.bdate_range("2025-01-06", periods=200), 600),
            "Vendor": [f"Vendor {number}" for number in rng.integers(1, 30, size=600)],
            "Amount": rng.lognormal(4, 1, 600).round(2),
        }
    )
    table.loc[:5, "Vendor"] = "Vendor 0"
    table.loc[:5, "Amount"] = [2326.0, 100.0, 91.1, 83.2, 95.3, 88.4]
    table.loc[0, "Date"] = pd.Timestamp("2025-03-09")
    return table


def test_a_run_says_what_its_materiality_did_to_ranges_and_to_leads():
    found = auditkit.audit(supplies(), materiality=1e6, tests="none", **COLUMNS)
    said = " ".join(found.findings.headline)

    assert (found.rows["high"] - found.rows["expected"]).min() == pytest.approx(1e6)
    assert said.startswith("No test gave a lead.") and "at least that wide either way" in said
    assert "Leads for sums under 1,000,000.00 are low priority." in said


def test_a_threshold_that_a_journal_cannot_use_is_not_ignored_in_silence():
    assert not auditkit.audit(JOURNAL).findings.warnings
    (warning,) = auditkit.audit(JOURNAL, confidence=0.9).findings.warnings
    assert "--confidence changed nothing" in warning


def test_a_rerun_prints_each_leads_status_and_where_the_notes_went(tmp_path):
    words = ("run", saved(supplies(), tmp_path / "ledger.csv"), "--out", tmp_path, *FLAGS)
    assert "earlier review" not in command(*words).output
    book = openpyxl.load_workbook(tmp_path / "ledger.audit.xlsx")
    status = next(cell for cell in book["Findings"][1] if cell.value == "Status")
    status.offset(1).value = "Explained"
    book.save(tmp_path / "ledger.audit.xlsx")

    printed = " ".join(command(*words).output.split())
    assert printed.count("Status: Explained.") == 1
    assert "Beside a lead that is as it was 1" in printed


def test_a_lead_says_each_sign_once_and_gives_one_figure_for_one_ratio(scattered, tmp_path):
    book = auditkit.audit(scattered).to_excel(tmp_path / "found.xlsx")
    lead = pd.read_excel(book, "Findings", engine="openpyxl").set_index("Row").loc[2]
    said = f"{lead['Reason']} {lead['Further signs']}"

    assert "a Sunday" in lead["Reason"] and said.count("a Sunday") == 1
    assert said.count("23.3 times") == 2 and ".;" not in said


def test_parties_are_not_listed_against_an_expectation_that_says_little(scattered, tmp_path):
    found = auditkit.audit(scattered)

    assert len(found.parties) == 30
    assert "Parties" not in openpyxl.load_workbook(found.to_excel(tmp_path / "a.xlsx")).sheetnames


def test_rows_that_are_only_rare_are_not_set_beside_unlike_ones():
    table = supplies(2000, padded=[100])
    rare = table.index[:8]
    table.loc[rare, ["Item", "Quantity", "Amount"]] = "Safe", 90, 90_000.0
    flagged = auditkit.audit(table, normal="none", **COLUMNS).findings.flagged

    assert set(flagged["priority"][rare]) == {"low"}
    assert set(flagged["similar"][rare]) == {()} and len(flagged["similar"][100]) == 3


def test_the_sign_off_shares_a_printed_page_only_with_the_list_of_sheets(scattered, tmp_path):
    summary = openpyxl.load_workbook(auditkit.audit(scattered).to_excel(tmp_path / "a.xlsx"))[
        "Summary"
    ]
    (page_end,) = summary.row_breaks.brk

    assert summary.cell(page_end.id + 1, 1).value == "In this workbook"


def test_a_journal_is_previewed_with_the_choices_of_its_run_and_keeps_those_of_reading(tmp_path):
    table = pd.read_csv(JOURNAL, dtype=str)
    heads = list(table.columns[:2])
    table.loc[table.duplicated(heads), heads] = None
    path = saved(table, tmp_path / "journal.csv")
    previewed, ran = command("inspect", path), command("run", path, "--out", tmp_path)

    for printed in (previewed.output, ran.output):
        assert "Filled down" in printed and "Predictors" not in printed
