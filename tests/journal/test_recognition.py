"""Which ledgers are journals, and which column has which role."""

import numpy as np
import pandas as pd
import pytest
from journal_ledgers import books
from typed_ledgers import invoices

import auditkit

JOURNAL_ROLES = {"entry", "user", "approver", "entered", "description"}


def test_a_journal_is_recognised_and_each_choice_is_printed():
    result = auditkit.audit(books())
    chosen = {choice.flag: choice.value for choice in result.choices}
    assert (
        chosen.items()
        >= {
            "--entry": "Entry",
            "--date": "Date",
            "--account": "Account",
            "--user": "User",
            "--approver": "Approved by",
            "--entered": "Entered",
            "--description": "Description",
        }.items()
    )
    assert "not for journals" in result.checks["duplicates"].summary
    assert "duplicates" not in [check.name for check in result.findings.checks]


def test_the_entry_and_the_account_are_known_by_their_values():
    lines = books()[["User", "Account", "Date", "Entry", "Amount"]].sample(frac=1, random_state=0)
    columns = auditkit.audit(
        lines.set_axis(["Foo", "Bar", "Date", "Baz", "Amount"], axis=1)
    ).columns
    assert (columns.entry, columns.account) == ("Baz", "Bar")


def test_the_account_is_the_code_that_its_names_stand_for():
    lines = books()[:600][["Entry", "Date", "Account", "Account name", "Amount"]]
    lines["Account name"] += np.resize(["", "", " (old)"], len(lines))
    lines["Section code"] = np.where(lines.Account < "4000", "10", "20")
    lines["Site code"] = np.random.default_rng(0).integers(10, 25, len(lines)).astype(str)
    assert auditkit.audit(lines.rename(columns={"Account": "Head no"})).columns.account == "Head no"
    assert auditkit.audit(lines.drop(columns="Account")).columns.account == "Account name"


def test_the_date_in_the_books_is_told_from_the_posting_time():
    lines = books().rename(columns={"Date": "Effective date", "Entered": "Posted date"})
    columns = auditkit.audit(lines[lines.columns[::-1]]).columns
    assert (columns.date, columns.entered) == ("Effective date", "Posted date")


def invoices_and_their_payments():
    bills = invoices(120)[["Invoice", "Date", "Supplier", "Net"]]
    paid = bills.assign(Net=-bills.Net, Date=bills.Date + pd.Timedelta(days=30))
    return pd.concat([bills, paid], ignore_index=True)


def statement_with_returned_payments():
    rows = invoices(120)[["Invoice", "Date", "Supplier", "Net"]]
    rows["Net"] *= np.resize([1, -1], len(rows))
    return pd.concat([rows, rows[:10].assign(Net=-rows.Net[:10])], ignore_index=True)


@pytest.mark.parametrize(
    "ledger", [invoices, invoices_and_their_payments, statement_with_returned_payments]
)
def test_a_list_is_no_journal(ledger):
    result = auditkit.audit(ledger().assign(User="ana", Description="Parts"))
    assert not JOURNAL_ROLES & result.columns.roles.keys()
    assert "duplicates" in result.checks
    assert "balance" not in result.checks


def test_a_journal_can_be_tested_as_a_list():
    lines = books()[:200]
    skipped = auditkit.audit(lines, tests="reversals").checks["reversals"]
    assert not skipped.ran
    assert "--entry none" in skipped.summary
    assert auditkit.audit(lines, tests="reversals", entry="none").checks["reversals"].ran


def test_numbers_that_start_anew_each_month_are_different_entries():
    lines = books()
    month = lines.Date.dt.month
    renumbered = lines.assign(Entry=lines.Entry.groupby(month).rank(method="dense").astype(int))
    summary = auditkit.audit(renumbered.rename(columns={"Entry": "Entry no"})).checks["balance"]
    assert f"has {lines.Entry.nunique()} entries" in summary.summary


def test_a_ledger_by_account_with_no_numbers_is_tested_by_day():
    lines = books().sort_values("Account")[["Date", "Account", "Amount"]]
    result = auditkit.audit(lines)
    assert "Every entry balances" in result.checks["balance"].summary
    assert all(lines.Amount[list(rows)].sum().round(2) == 0 for rows in result.leads["rows"])


def test_lines_with_no_number_still_belong_to_an_entry():
    lines = books()
    lines.loc[lines.Entry == "J10050", "Entry"] = None
    assert (
        f"has {books().Entry.nunique()} entries" in auditkit.audit(lines).checks["balance"].summary
    )


@pytest.mark.parametrize(
    ("name", "entry", "account"),
    [
        ("journals/fec_istea.txt", "EcritureNum", "CompteNum"),
        ("journals/aleutian_school_fy2019.csv.gz", "TransactionNo", "Object_Code"),
        ("journals/dynamics_gl.xlsx", "Document No.", "G/L Account No."),
        ("faults/quickbooks_journal.csv", "Num", "Account"),
        ("exports/journal_cr_line_ends.csv", "JournalNumber", "AccountName"),
        ("faults/datev_60.csv", "Belegfeld 1", "Konto"),
    ],
)
def test_real_exports(data, name, entry, account):
    columns = auditkit.audit(data / name).columns
    assert (columns.entry, columns.account) == (entry, account)
