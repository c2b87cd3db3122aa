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
        (
            "descriptions",
            {"6100": 5000.44, "1000": -5000.44},
            {"Description": "Lease", "User": "ledger"},
        ),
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
    lead = leads_by_entry(lines, period_end="2025-05-31").iloc[0]
    assert sorted(lead.entry.split()) == ["X1", "X2"]
    assert {"reversed-entries", "period-end"} <= set(lead.tests)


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
    credits = entries(lines, "1100", -1) - {"X3"}
    (pairing,) = reasons(lines, "pairings", "X3")
    assert f"of the {len(credits)} other entries with that credit, none had this as" in pairing
    (side,) = reasons(lines, "sides")
    assert f"credited in 1 of its {len(entries(lines, '5000'))} other entries" in side
    (user,) = reasons(lines, "users")
    assert f"who made none of the {len(entries(lines, '1100', 1))} other entries" in user


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_of_every_amount_are_in_the_sheet(seed):
    lines = with_entry(books(seed), {"6300": 6012.44, "2000": -6012.44}, Description="Carriage")
    found = auditkit.audit(lines).checks["entry-amounts"].patterns
    assert any("'X1'" in each.reason for each in found)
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
    routine = lines.Description.isin(["Opening balances", "Year end", "Rent", "Power accrual"])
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


def test_a_monthly_entry_by_a_user_of_its_own_is_quiet():
    lines = books(daily=8)
    lines.loc[lines.Description.str.startswith("Payroll"), "User"] = "system"
    assert not leads_by_entry(lines).reason.str.contains("'system'").any()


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
        r"Entries with this sign: 0 of the \d+ tested.", checks["self-approved"].summary
    )
    assert checks["backdated"].summary.endswith("Pass --entered to name one.")
    manual = (Path(__file__).parents[2] / "docs" / "journals.md").read_text(encoding="utf-8")
    assert all(check.name in checks and f"`{check.name}`" in manual for check in CHECKS)


def test_the_example(tmp_path):
    result = auditkit.audit(EXAMPLES / "journal.csv", trial_balance=EXAMPLES / "trial_balance.csv")
    first = " ".join(result.leads.reason.head(8))
    for words in (
        "debits Account '2100'",
        "does not balance",
        "7,250.00",
        "'1500'",
        "User 'sales'",
        "4,870.35",
    ):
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


def test_entries_between_two_accounts_do_not_vouch_for_each_other():
    lines = books()
    for month in range(3, 8):
        moved, day = (
            {"2100": 4000.25 + 300 * month, "4000": -4000.25 - 300 * month},
            f"2025-{month}-16",
        )
        lines = with_entry(lines, moved, f"X{month}", Date=day, Description="Release")
    first = leads_by_entry(lines[["Entry", "Date", "Account", "Amount"]]).head(3)
    (lead,) = first[first.entry.str.contains("X")].itertuples()
    assert sorted(lead.entry.split()) == ["X3", "X4", "X5", "X6", "X7"]
    assert ", 4 had this as" in lead.reason


def test_a_new_account_is_expected_to_behave_as_its_class_does():
    lines = with_entry(books(), {"6500": 2812.44, "2000": -2812.44}, Description="Ink")
    lines = with_entry(lines, {"1100": 2812.44, "5100": -2812.44}, "X2", Description="Toner")
    assert not reasons(lines, "sides")
    assert reasons(lines, "sides", "X2")


def test_an_amount_can_be_far_too_low_but_being_the_smallest_is_no_sign():
    least = books().query("Account == '5000' and Amount > 0").Amount.min()
    lines = with_entry(books(), {"5000": least - 20, "2000": 20 - least})
    rent = lines.Entry == lines.Entry[lines.Account == "6100"].iloc[5]
    lines.loc[rent, "Amount"] /= 10
    first = leads_by_entry(lines).iloc[0]
    assert (list(first["rows"]), first.at_stake) == (list(lines.index[rent]), 4500)
    assert not reasons(lines, "entry-amounts")
    slip = leads_by_entry(with_entry(books(), {"5000": 12.44, "2000": -12.44})).set_index("entry")
    assert (slip.priority["X1"], slip.at_stake["X1"]) == ("low", pytest.approx(least - 12.44))


def test_a_wording_that_most_entries_have_makes_none_alike():
    lines = with_entry(books(), {"1500": 912_345.67, "2100": -912_345.67})
    lines["Description"] = "Voucher " + lines.Entry.str[1:]
    assert not reasons(lines, "entry-amounts")


def test_the_numbers_show_backdating_where_no_time_is_recorded():
    lines = books().drop(columns="Entered")
    entry = lines.Entry[(lines.Account == "5000") & (lines.Date > "2025-10-12")].iloc[0]
    day = lines.Date[lines.Entry == entry].iloc[0]
    assert not auditkit.audit(lines).checks["out-of-sequence"].patterns
    lines.loc[lines.Entry == entry, "Date"] = pd.Timestamp("2025-06-25")
    (reason,) = reasons(lines, "out-of-sequence", entry)
    assert f"dated 2025-06-25, but is numbered among entries of about {day:%Y-%m}" in reason


def test_a_repeat_is_found_under_another_description():
    again = {"Date": "2025-05-16", "Description": "Reissued"}
    lines = with_entry(with_entry(books(), PURCHASE), PURCHASE, "X2", **again)
    assert reasons(lines, "repeated-entries", "X2")


@pytest.mark.parametrize("form", ["%H:%M:%S", "%I:%M %p", "%H%M%S"])
def test_a_time_of_day_in_its_own_column_joins_the_date_of_entry(form):
    lines = with_entry(books(), PURCHASE, Entered="2025-05-14 23:47")
    times = {"Entry date": lines.Entered.dt.normalize(), "Time": lines.Entered.dt.strftime(form)}
    apart = lines.drop(columns="Entered").assign(**times)
    assert reasons(apart, "hours") == reasons(lines, "hours")
    assert "entered at 23:47" in reasons(apart, "hours")[0]


@pytest.mark.parametrize(
    "names", [("Account", "Contra account"), ("Debit account", "Credit account")]
)
def test_a_row_with_both_accounts_is_an_entry(names):
    lines = with_entry(books(), {"5000": 2812.44, "1100": -2812.44})
    lines = lines[lines.groupby("Entry").Amount.transform("size") == 2]
    debits, credits = (lines[side * lines.Amount > 0].set_index("Entry") for side in (1, -1))
    accounts = dict(zip(names, (debits.Account, credits.Account), strict=True))
    rows = debits[["Date", "Description", "Amount"]].assign(**accounts).rename_axis("Voucher no")
    result = auditkit.audit(rows.reset_index())
    assert (result.columns.account, result.columns.contra) == names
    assert f"credits of {debits.Amount.sum():,.2f}. Every" in result.checks["balance"].summary
    assert list(result.leads["rows"].iloc[0]) == [len(rows) - 1]
    assert auditkit.audit(rows.reset_index(), entry="Voucher no").columns.contra == names[1]
    for listed in (rows.assign(Supplier=np.resize(["Acme", "Birch"], len(rows))), rows):
        options = {} if "Supplier" in listed else {"entry": "none"}
        assert auditkit.audit(listed.reset_index(), **options).columns.entry is None


def test_a_saved_model_tests_a_journal_by_its_entries():
    lines = with_entry(books(), PURCHASE, User="sales")
    scored = auditkit.fit(books(1)).score(lines)
    assert scored.leads.reason.tolist() == auditkit.audit(lines).leads.reason.tolist()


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


def test_a_handful_of_entries_has_no_usual_sides():
    lines = books()[["Entry", "Date", "Account", "Amount"]]
    lines = lines[lines.Entry.isin(sorted(entries(books(), "5000"))[:5])]
    lines = with_entry(lines, {"2000": 1812.44, "5000": -1812.44}, Date="2025-01-14")
    assert leads_by_entry(lines[["Entry", "Date", "Account", "Amount"]]).empty


def test_a_line_slipped_into_a_plain_entry():
    receipt = {"1000": 4000.15, "6200": 1200.20, "1100": -5200.35}
    lines = with_entry(books(), receipt, Description="Customer receipt", User="sales")
    others = len(entries(lines, Description="Customer receipt"))
    (reason,) = reasons(lines, "extra-lines")
    assert f"posts to 3 accounts. Of the {others} other entries" in reason
    assert reason.endswith(f"none had that number, and {others} had 2 accounts.")


def test_two_signs_of_one_fact_count_once():
    lines = with_entry(books(), PURCHASE, Date="2025-06-20", Entered="2025-09-10 10:15")

    def strength(tests):
        checks = auditkit.audit(lines, tests=tests).checks.values()
        found = [one for check in checks for one in check.patterns if "'X1'" in one.reason]
        return max(one.strength for one in found)

    alone = strength("backdated"), strength("after-close")
    assert strength(["backdated", "after-close"]) == max(alone)


def test_a_test_that_is_left_out_adds_nothing():
    lines = with_entry(books(), PURCHASE, User="director", Entered="2025-05-14 02:47")
    (lead,) = leads_by_entry(lines, tests="Seldom_Users").itertuples()
    assert tuple(lead.tests) == ("seldom-users",)
    assert "02:47" not in lead.reason


def test_a_small_sum_under_its_own_description_is_not_too_low():
    lines = with_entry(
        books(), {"1000": 12.44, "1100": -12.44}, Description="Interest", User="sales"
    )
    assert not reasons(lines, "entry-amounts")


def test_a_name_in_figures_is_a_wording_of_its_own():
    lines = with_entry(books(), {"6100": 5000, "1000": -5000}, Description="Carriage")
    names = {text: f"P{n:04}" for n, text in enumerate(lines.Description.unique())}
    assert reasons(lines.replace({"Description": names}), "descriptions")


def test_each_book_may_have_its_own_range_of_numbers():
    lines = books().drop(columns="Entered").sort_values("Date", kind="stable")
    start = lines.User.map({"sales": 1000, "payables": 2000, "ledger": 3000})
    lines["Entry"] = start + (~lines.Entry.duplicated()).groupby(lines.User).cumsum()
    checks = auditkit.audit(lines).checks
    assert checks["out-of-sequence"].summary.startswith("Entries with this sign: 0 of")
    assert checks["gaps"].summary.startswith("No number is missing")


def test_an_invoice_and_its_payment_are_the_same_money():
    lines = with_entry(books(), PURCHASE, Description="Zenith")
    lines = with_entry(lines, {"2000": 2812.44, "1000": -2812.44}, "X2", Description="Zenith")
    lines["Supplier"] = lines.Description
    listed = pd.DataFrame({"Supplier": lines.Supplier.unique(), "Status": "Active", "IBAN": None})
    listed.loc[listed.Supplier == "Zenith", ["Status", "IBAN"]] = (
        "Blocked",
        "GB82WEST12345698765432",
    )
    staff = pd.DataFrame({"Employee": ["E1", "E2"], "IBAN": ["GB82WEST12345698765432", None]})
    result = auditkit.audit(
        lines, party="Supplier", party_list=listed, staff_list=staff, tests="none"
    )
    found = [one for check in result.checks.values() for one in check.patterns]
    assert [one.amount for one in found if "Zenith" in one.reason] == [2812.44, 2812.44]
