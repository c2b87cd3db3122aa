"""Entries against their series, and amounts against their matches."""

import openpyxl
import pandas as pd
import pytest
from journal_ledgers import books, leads_by_entry, reasons, with_entry

import auditkit


def with_series(lines, amounts, days, text, account="6200"):
    """With entries X1, X2 and so on."""
    for number, (amount, day) in enumerate(zip(amounts, days, strict=True), 1):
        postings = {account: amount, "2000": -amount}
        lines = with_entry(lines, postings, f"X{number}", Date=day, Description=text)
    return lines


def rent_of(lines, month):
    is_rent = (lines.Account == "6100") & (lines.Date.dt.month == month)
    return lines.Entry == lines.Entry[is_rent].item()


def test_an_invoice_booked_again_two_months_later():
    lines = with_series(
        books(), [4812.44] * 2, ["2025-05-14", "2025-07-16"], "Goods bought", "5000"
    )
    lead = leads_by_entry(lines).set_index("entry").loc["X1 X2"]
    assert lead.at_stake == 4812.44
    assert lead.reason.startswith(
        "Entry 'X2': it repeats the accounts and amounts of an entry on 2025-05-14."
    )


def test_one_padded_rent_is_a_lead_with_the_padding_at_stake():
    lines = books()
    padded = rent_of(lines, 8)
    lines.loc[padded, "Amount"] *= 1.07
    entry = lines.Entry[padded].iloc[0]
    assert leads_by_entry(lines).set_index("entry").at_stake[entry] == 350
    assert reasons(lines, "fixed-amounts", entry) == [
        f"Entry '{entry}': it credits Account '1000' with 5,350.00 against Account '6100', under "
        "Description 'Rent', where two like entries before it both had 5,000.00."
    ]


def test_a_rent_that_rises_and_stays_is_no_change_to_a_fixed_amount():
    lines = books()
    for month in range(8, 13):
        lines.loc[rent_of(lines, month), "Amount"] *= 1.2
    assert not auditkit.audit(lines).checks["fixed-amounts"].patterns


def test_a_quarterly_bill_made_in_three_parts_is_one_lead():
    days = ["2025-01-15", "2025-04-15", *["2025-07-15"] * 3, "2025-10-15", "2025-12-16"]
    amounts = [7410.12, 7980.55, 2510.10, 2620.20, 2430.30, 7702.81, 7655.04]
    lines = with_series(books(), amounts, days, "Audit fee", "5000")
    lead = leads_by_entry(lines).set_index("entry").loc["X3 X4 X5"]
    assert lead.at_stake == 7560.6
    assert "one of 3 entries on 2025-07-15 that" in lead.reason
    assert "with 7,560.60 in all" in lead.reason
    assert lead.reason.endswith("Such entries are usually 76 days apart.")


def test_an_invented_supplier_is_one_lead():
    days = ["2025-03-11", "2025-04-16", "2025-05-20", "2025-07-02"]
    lines = with_series(books(), [1410.12, 1620.55, 1590.10, 1877.20], days, "Zenith", "5000")
    lead = leads_by_entry(lines).head(3).set_index("entry").loc["X1 X2 X3 X4"]
    assert lead.at_stake == 6497.97
    assert "short-series" in lead.tests


@pytest.mark.parametrize("daily", [1, 2])
def test_daily_business_makes_few_runs(daily):
    leads = pd.concat(leads_by_entry(books(seed, daily=daily)) for seed in range(4))
    first = leads.tests.str[0]
    assert "flurries" not in set(first)
    assert (first == "split-entries").sum() <= 6


def invoices_and_payments():
    """Each of 120 invoices is paid in full, ten days later."""
    rows = []
    for number, day in enumerate(pd.bdate_range("2025-01-06", periods=120)):
        amount, paid = 900.13 + 17 * (number * 37 % 120), day + pd.offsets.BDay(10)
        rows += [(f"I{number}", day, "5000", amount), (f"I{number}", day, "2000", -amount)]
        rows += [(f"P{number}", paid, "2000", amount), (f"P{number}", paid, "1000", -amount)]
    return pd.DataFrame(rows, columns=["Entry", "Date", "Account", "Amount"])


def test_a_payment_with_no_invoice():
    lines = invoices_and_payments()
    assert leads_by_entry(lines).empty
    lines = lines[lines.Entry != "I60"]
    (lead,) = leads_by_entry(lines).itertuples()
    assert lead.reason == (
        "Entry 'P60': it debits Account '2000' with 1,920.13 that no credit to that account "
        "matches. Of the 119 other entries that debit it, 119 have a match."
    )


def test_lines_of_one_entry_may_be_matched_by_their_total():
    lines = invoices_and_payments()
    whole = (lines.Entry == "I60") & (lines.Account == "2000")
    parts = [lines[whole].assign(Amount=amount) for amount in (-1000.00, -920.13)]
    lines = pd.concat([lines[~whole], *parts], ignore_index=True)
    assert not auditkit.audit(lines).checks["unmatched"].patterns


def test_a_faint_sign_on_more_money_does_not_set_the_stake():
    lines = books()
    padded = rent_of(lines, 8)
    lines.loc[padded, "Amount"] *= 1.2
    lead = leads_by_entry(lines).set_index("entry").loc[lines.Entry[padded].iloc[0]]
    assert (lead.at_stake, tuple(lead.tests[:2])) == (1000, ("fixed-amounts", "round-entries"))


def test_invoices_that_are_still_open_at_the_end_are_no_leads():
    lines = invoices_and_payments()
    lines = lines[(lines.Date < "2025-06-23") & (lines.Entry != "P30")]
    assert leads_by_entry(lines).entry.iloc[0] == "I30"


def test_a_series_whose_wording_names_the_month():
    lines = books()
    is_rent = lines.Description == "Rent"
    lines.loc[is_rent, "Description"] = lines.Date[is_rent].dt.strftime("Rent %B %Y")
    lines.loc[rent_of(lines, 8), "Amount"] *= 1.07
    (found,) = auditkit.audit(lines).checks["fixed-amounts"].patterns
    assert "'Rent August 2025' (numbers and months aside), where" in found.reason


def test_a_quarterly_return_is_no_short_series():
    days = ["2025-01-15", "2025-04-15", "2025-07-15", "2025-10-15"]
    lines = with_series(books(), [7410.12, 7980.55, 7702.81, 7655.04], days, "Tax return", "2200")
    assert not auditkit.audit(lines).checks["short-series"].patterns


def test_a_wording_that_batches_have_too_is_no_short_series():
    days = ["2025-03-11", "2025-04-16", "2025-05-20"]
    lines = with_series(books(), [4410.12, 4620.55, 4590.10], days, "Zenith", "5000")
    assert auditkit.audit(lines).checks["short-series"].patterns
    lines.loc[lines.index[lines.Account == "6000"][0], "Description"] = "Zenith"
    assert not auditkit.audit(lines).checks["short-series"].patterns


def test_a_note_follows_its_entry_into_a_series(tmp_path):
    days = ["2025-03-11", "2025-04-16", "2025-05-20", "2025-07-02"]
    lines = with_series(books(), [9000, 9620.55, 9590.10, 9877.20], days, "Zenith", "5000")
    first = auditkit.audit(lines[~lines.Entry.isin(["X2", "X3", "X4"])])
    book = openpyxl.load_workbook(first.to_excel(tmp_path / "first.xlsx"))
    headings, *rows = book["Findings"].rows
    (row,) = (row for row in rows if any("'X1'" in str(cell.value) for cell in row))
    row[[cell.value for cell in headings].index("Explanation")].value = "Asked the buyer"
    book.save(tmp_path / "first.xlsx")

    again = auditkit.audit(lines, reviewed=tmp_path / "first.xlsx")
    found = pd.read_excel(again.to_excel(tmp_path / "again.xlsx"), "Findings", engine="openpyxl")
    (noted,) = found[found.Explanation == "Asked the buyer"].to_numpy()
    assert any("is one of 4 entries" in str(cell) for cell in noted)


def test_a_purchase_split_under_a_limit():
    days = ["2025-05-12", "2025-05-13", "2025-05-16"]
    lines = with_series(books(), [4910.10, 4720.20, 4880.30], days, "Repair")
    (reason,) = (
        one.reason
        for one in auditkit.audit(lines, tests="split-entries").checks["split-entries"].patterns
        if "'X" in one.reason
    )
    assert "is one of 3 entries from 2025-05-12 to 2025-05-16" in reason
    assert "with 14,510.60 in all" in reason
    assert reason.endswith("Each is just under 5,000.00.")
    over = with_series(books(), [5110.10, 5220.20, 5080.30], days, "Repair")
    assert not any(reasons(over, "split-entries", f"X{n}") for n in (1, 2, 3))


def test_an_extra_rent_of_another_amount():
    rent = {"6100": 4812.44, "1000": -4812.44}
    lines = with_entry(books(), rent, Date="2025-08-08", Description="Rent", User="ledger")
    (found,) = auditkit.audit(lines).checks["flurries"].patterns
    assert "with 9,812.44 in all" in found.reason
    assert found.reason.endswith("Such entries are usually 30 days apart.")


@pytest.mark.parametrize(("currency", "repeats"), [("EUR", True), ("USD", False)])
def test_the_same_figure_in_another_currency_is_no_repeat(currency, repeats):
    lines = with_series(
        books(), [4812.44] * 2, ["2025-05-14", "2025-05-16"], "Goods bought", "5000"
    )
    lines["Currency"] = "EUR"
    lines.loc[(lines.Entry == "X2") | (lines.Description == "Carriage"), "Currency"] = currency
    assert bool(reasons(lines, "repeated-entries", "X2")) == repeats


def test_lines_that_cancel_do_not_change_a_fixed_amount():
    lines = books()
    rent = lines[rent_of(lines, 8)]
    lines = pd.concat(
        [lines, rent.assign(Account="2100", Amount=rent.Amount / 2)], ignore_index=True
    )
    assert not auditkit.audit(lines).checks["fixed-amounts"].patterns
    assert "posts to 3 accounts" in reasons(lines, "extra-lines", rent.Entry.iloc[0])[0]


def test_an_account_with_no_matches_has_nothing_unmatched():
    lines = invoices_and_payments()
    lines.loc[(lines.Entry == "P60") & (lines.Account == "2000"), "Account"] = "2900"
    assert not reasons(lines, "unmatched", "P60")
