"""Each sign is found, with figures that the sheet bears out, and honest habits stay quiet."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from journal_ledgers import EXAMPLES, MAKER, books, leads_by_entry, reasons, with_entry

import auditkit
from auditkit.checks.journal import CHECKS
from auditkit.errors import InputError

PURCHASE = {"5000": 2812.44, "2000": -2812.44}


def entries(lines, account=None, side=0, **cells):
    """The numbers of the honest entries that have such a line, opening balances aside."""
    wanted = (lines.Entry != "X1") & (lines.Description != "Opening balances")
    if account:
        wanted &= (lines.Account == account) & (side * lines.Amount >= 0)
    for name, value in cells.items():
        wanted &= lines[name] == value
    return set(lines.Entry[wanted])


@pytest.mark.parametrize(
    ("check", "postings", "cells"),
    [
        ("pairings", {"5000": 2812.44, "1100": -2812.44}, {}),
        ("sides", {"2000": 2812.44, "5000": -2812.44}, {}),
        ("coding", PURCHASE, {"Description": "Carriage"}),
        ("entry-amounts", {"6300": 6012.44, "2000": -6012.44}, {"Description": "Carriage"}),
        ("users", PURCHASE, {"User": "sales"}),
        ("hours", PURCHASE, {"Entered": "2025-05-14 02:47"}),
        ("hours", PURCHASE, {"Entered": "2025-05-18 10:15"}),
        ("seldom-accounts", {"1999": 2812.44, "2000": -2812.44}, {}),
        ("seldom-accounts", {None: 2812.44, "2000": -2812.44}, {}),
        ("seldom-users", PURCHASE, {"User": "director"}),
        ("after-close", PURCHASE, {"Date": "2025-12-22", "Entered": "2026-01-07 10:15"}),
        ("backdated", PURCHASE, {"Entered": "2025-06-25 10:15"}),
        ("backdated", PURCHASE, {"Entered": "2025-04-02 10:15"}),
        ("no-description", PURCHASE, {"Description": " - "}),
        ("telling-words", PURCHASE, {"Description": "Régularisation"}),
        ("round-entries", {"5000": 3000, "2000": -3000}, {}),
        ("round-entries", {"5000": 2999, "2000": -2999}, {}),
        ("self-approved", PURCHASE, {"Approved by": "Payables"}),
    ],
)
def test_an_entry_with_one_sign_is_among_the_first_leads(check, postings, cells):
    lines = with_entry(books(), postings, **cells)
    first = leads_by_entry(lines).head(5).set_index("entry")
    assert check in first.tests["X1"]
    assert list(first["rows"]["X1"]) == list(lines.index[-2:])


def test_an_ordinary_entry_is_no_lead():
    assert "X1" not in set(leads_by_entry(with_entry(books(), PURCHASE)).entry)


def test_a_reversal_after_the_period_end_shows_both_entries():
    lines = with_entry(books(), PURCHASE, Date="2025-05-29")
    lines = with_entry(lines, {"5000": -2812.44, "2000": 2812.44}, "X2", Date="2025-06-03")
    assert reasons(lines, "reversed-entries")
    assert not reasons(lines, "reversed-entries", period_end="2025-06-30")
    leads = leads_by_entry(lines, period_end="2025-05-31").set_index("entry")
    assert {"reversed-entries", "period-end"} <= set(leads.tests["X1 X2"])


def test_a_period_end_that_is_no_date_is_refused():
    with pytest.raises(InputError, match="--period-end 2025-03-31"):
        leads_by_entry(books(), period_end="soon")


def test_an_entry_posted_twice_and_an_extra_rent_are_repeats():
    lines = with_entry(with_entry(books(), PURCHASE), PURCHASE, "X2", Date="2025-05-16")
    rent = {"6100": 5000, "1000": -5000}
    lines = with_entry(lines, rent, "X3", Date="2025-08-07", Description="Rent", User="ledger")
    found = auditkit.audit(lines).checks["repeated-entries"].patterns
    assert sorted((each.amount, each.rows) for each in found) == [(2812.44, 4), (5000, 4)]


def test_the_figures_of_a_miscoding():
    lines = with_entry(books(), {"6200": 5000, "1000": -5000}, Description="Rent", User="ledger")
    assert reasons(lines, "coding") == [
        "Entry 'X1': it debits Account '6200' under Description 'Rent'. Of the 12 other entries "
        "with a debit under that Description, 12 went to Account '6100' and none to this account."
    ]


def test_a_lead_gives_the_reason_that_says_most():
    lines = books()
    lines.loc[lines.index[lines.Account == "6100"][5], "Account"] = "1500"
    assert "11 went to Account '6100' and none to this" in leads_by_entry(lines).reason.iloc[0]


def test_the_figures_of_a_pairing_a_side_and_a_user():
    lines = with_entry(books(), {"1100": 2812.44, "5000": -2812.44}, User="ledger")
    lines = with_entry(lines, {"2000": 90.12, "5000": -90.12}, "X2")
    lines = with_entry(lines, {"5000": 3100.10, "1100": -3100.10}, "X3")
    debits, credits = entries(lines, "5000", 1) - {"X3"}, entries(lines, "1100", -1) - {"X3"}
    (pairing,) = reasons(lines, "pairings", "X3")
    assert f"in {len(debits)} other entries and that credit in {len(credits)}; none of" in pairing
    (side,) = reasons(lines, "sides")
    assert f"credited in 1 of its {len(entries(lines, '5000'))} other entries" in side
    (user,) = reasons(lines, "users")
    assert f"who made none of the {len(entries(lines, '1100', 1))} other entries" in user


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_of_every_amount_are_in_the_sheet(seed):
    lines = with_entry(books(seed), {"6300": 6012.44, "2000": -6012.44}, Description="Carriage")
    found = auditkit.audit(lines).checks["entry-amounts"].patterns
    assert len(found) > 1
    for each in found:
        number, account, _, text = re.findall(r"'([^']*)'", each.reason)
        own = lines[(lines.Account == account) & (lines.Description == text)]
        money = own.groupby("Entry").Amount.sum().abs()
        others = money.drop(number)
        assert f" with {money[number]:,.2f} against" in each.reason
        assert f"In the {len(others)} other entries" in each.reason
        assert each.reason.endswith(f"from {others.min():,.2f} to {others.max():,.2f}.")


@pytest.mark.parametrize("seed", range(4))
def test_honest_books_have_no_high_lead_and_their_routines_none_at_all(seed):
    lines = books(seed, closed=True)
    leads = leads_by_entry(lines)
    routine = lines.Description.isin(["Opening balances", "Year end", "Rent"])
    assert "high" not in set(leads.priority)
    assert not set(lines.Entry[routine]) & set(leads.entry)


def test_a_standing_order_may_fall_on_a_weekend_but_a_purchase_may_not():
    lines = with_entry(books(), PURCHASE, Date="2025-05-18").drop(columns=["Entered", "User"])
    (found,) = auditkit.audit(lines).checks["hours"].patterns
    assert found.reason.startswith("Entry 'X1': it was dated on 2025-05-18, a Sunday.")


def test_accounts_closed_one_by_one_are_quiet():
    lines = books()
    results = lines.groupby("Account").Amount.sum().round(2).loc["4000":]
    for account, balance in results.items():
        closing = {account: -balance, "3000": balance}
        lines = with_entry(lines, closing, f"C{account}", Date="2025-12-31", Description="Year end")
    assert not leads_by_entry(lines).entry.str.contains("C").any()


def test_an_entry_cannot_hide_beside_the_closing_entry():
    moved = {"4000": -9000, "5000": 3000, "6000": 3000, "6200": 3000}
    lines = with_entry(books(), moved, Date="2025-12-31", Description="Adj")
    results = lines.groupby("Account").Amount.sum().round(2).loc["4000":]
    lines = with_entry(lines, {**-results, "3000": results.sum()}, "X2", Date="2025-12-31")
    found = leads_by_entry(lines).entry.tolist()
    assert found[0] == "X1"
    assert "X2" not in found


def test_a_monthly_batch_of_thousands_of_lines_is_quiet():
    rng, lines = np.random.default_rng(0), books()
    for month in range(1, 13):
        staff = {f"7{each:04}": 900 * rng.lognormal(0, 0.2) for each in range(1000)}
        staff = {account: round(pay, 2) for account, pay in staff.items()}
        batch = {**staff, "1000": -round(sum(staff.values()), 2)}
        day = str(np.busday_offset(f"2025-{month:02}-20", 0, roll="forward"))
        lines = with_entry(lines, batch, f"B{month}", Date=day, Description="Pensions")
    assert not leads_by_entry(lines).entry.str.contains("B").any()


@pytest.mark.parametrize("how", ["marks", "reference"])
def test_a_habit_of_the_tested_entries_is_not_learnt(how):
    lines = books()
    later = lines.Date >= "2025-06-01"
    lines.loc[later & (lines.Account == "6100"), "Account"] = "6200"
    assert not any("Rent" in r for r in leads_by_entry(lines).reason)
    if how == "marks":
        result = auditkit.audit(lines, normal_before="2025-06-01")
    else:
        result = auditkit.audit(lines[later], reference=lines[~later])
    rents = [each for each in result.checks["coding"].patterns if "Rent" in each.reason]
    assert len(rents) == 7
    assert "Of the 5 normal entries" in rents[0].reason
    assert all(later[list(rows)].all() for rows in result.leads["rows"])


def test_a_new_clerk_does_not_flood_the_leads():
    lines = books()
    later = lines.Date >= "2025-06-01"
    lines.loc[later & (lines.User == "payables"), "User"] = "newcomer"
    leads = leads_by_entry(lines, normal_before="2025-06-01")
    assert leads.reason.str.contains("newcomer").any()
    assert (leads.priority != "low").sum() < 5


def test_a_reference_with_no_users_says_so():
    lines = books()
    checks = auditkit.audit(lines[900:], reference=lines[:900].drop(columns="User")).checks
    assert checks["seldom-users"].summary.startswith("The reference lacks 'User'")


def test_every_sign_is_counted_or_says_why_it_could_not_run():
    checks = auditkit.audit(books().drop(columns="Entered")).checks
    assert re.fullmatch(
        r"Entries approved .*: 0 of the \d+ tested.", checks["self-approved"].summary
    )
    assert checks["backdated"].summary.endswith("Pass --entered to name one.")
    manual = (Path(__file__).parents[2] / "docs" / "journals.md").read_text(encoding="utf-8")
    assert all(check.name in checks and f"`{check.name}`" in manual for check in CHECKS)


def test_the_example(tmp_path):
    result = auditkit.audit(EXAMPLES / "journal.csv", trial_balance=EXAMPLES / "trial_balance.csv")
    first = " ".join(result.leads.reason.head(8))
    for words in ("'Adj'", "does not balance", "7,250.00", "'1500'", "User 'sales'", "4,870.35"):
        assert words in first


def test_reports_name_no_user_or_entry_beyond_the_leads(tmp_path):
    lines = with_entry(books(), PURCHASE, User="director")
    result = auditkit.audit(
        lines.replace({"User": {"ledger": "quiet-clerk"}}), tests="seldom-users"
    )
    for report in (result.to_html(tmp_path / "a.html"), result.to_json(tmp_path / "a.json")):
        text = report.read_text(encoding="utf-8")
        assert "director" in text
        assert "quiet-clerk" not in text
        assert not re.search(r"J1\d{4}", text)


def test_the_twelve_textbook_entries(data):
    key = json.loads((data / "faults/journal_12_planted.key.json").read_text())
    lines = pd.read_csv(data / "faults/journal_12_planted.csv.gz").rename(
        columns={"Entry ID": "Entry"}
    )
    assert len(key.keys() & set(leads_by_entry(lines).entry.head(30))) >= 10


def test_the_example_is_what_its_script_makes():
    made = MAKER["make_journal"](improper=True, daily=1).to_csv(index=False, float_format="%.2f")
    assert made.splitlines() == (EXAMPLES / "journal.csv").read_text(encoding="utf-8").splitlines()


def test_slices_between_two_accounts_are_one_lead():
    lines = books()
    for day, amount in ((12, 910.15), (13, 870.25), (14, 990.35), (15, 940.45)):
        moved = {"6300": amount, "1100": -amount}
        lines = with_entry(lines, moved, f"X{day}", Date=f"2025-05-{day}")
    leads = leads_by_entry(lines)
    (lead,) = leads[leads.entry.str.contains("X")].itertuples()
    assert (len(lead.rows), lead.at_stake) == (8, 3711.2)


def test_in_a_short_journal_one_entry_in_a_dozen_is_rare_enough():
    lines = books()[:240]
    for n, amount in enumerate([9812.44, *np.arange(8) + 11.25]):
        lines = with_entry(lines, {f"90{n}": amount, "2000": -amount}, f"X{n}", Date="2025-01-14")
    assert "X0" in set(leads_by_entry(lines[["Entry", "Date", "Account", "Amount"]]).entry)


def test_a_handful_of_entries_has_no_habits():
    lines = books()[["Entry", "Date", "Account", "Amount"]]
    lines = lines[lines.Entry.isin(sorted(entries(books(), "5000"))[:5])]
    lines = with_entry(lines, {"6100": 9812.44, "2000": -9812.44}, Date="2025-01-14")
    assert leads_by_entry(lines[["Entry", "Date", "Account", "Amount"]]).empty
