import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import ordinary
from supplies import command

import auditkit
from auditkit.errors import InputError

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TRADES = ["Timber", "Office", "Haulage", "Paint", "Glass", "Steel", "Tools", "Café"]
NAMES = [f"{brand} {trade}" for brand in ("Example", "Sample", "Total") for trade in TRADES]


def payments(size=240):
    """Ten payments to each of 24 vendors, which are numbered from 100 and take turns."""
    vendor = np.arange(size) % len(NAMES)
    return ordinary(size).assign(Vendor=(vendor + 100).astype(str), Quantity=vendor % 5 + 100)


def vendors(**columns):
    """Each further column is given as its usual value, or a maker of them, and the exceptions."""
    table = pd.DataFrame({"Vendor No": range(100, 100 + len(NAMES)), "Name": NAMES})
    for name, (usual, exceptions) in columns.items():
        made = usual if callable(usual) else lambda _, usual=usual: usual
        table[name.replace("_", " ")] = [exceptions.get(n, made(n)) for n in table.index]
    return table


def audit(table, **options):
    return auditkit.audit(table, target="Amount", using="none", tests="none", **options)


def found(result, name):
    check = result.checks[name]
    assert check.ran, check.summary
    return sorted(sorted(pattern.records) for pattern in check.patterns)


def rows_of(*vendor_numbers):
    return [row for row in range(240) if row % len(NAMES) in vendor_numbers]


def as_file(table, folder, name="list.csv"):
    table.to_csv(folder / name, index=False)
    return folder / name


def test_an_unlisted_party_is_one_lead_and_the_match_is_printed():
    table = payments()
    table.loc[0, "Vendor"] = None
    listed = vendors().drop(3).astype({"Vendor No": str})
    listed["Vendor No"] = "000" + listed["Vendor No"]

    result = audit(table, party_list=listed)

    (lead,) = (one for one in result.leads.itertuples() if "unlisted-party" in one.tests)
    assert sorted(lead.rows) == rows_of(3) and lead.priority == "high"
    assert lead.at_stake == pytest.approx(table["Amount"][rows_of(3)].sum())
    choice = next(one for one in result.choices if one.what == "Party list")
    assert choice.value == "Vendor = Vendor No" and "229 of 239 rows (95.8%)" in choice.why
    assert "1 row with no Vendor" in result.checks["unlisted-party"].summary


def test_names_match_whatever_their_case_spacing_and_legal_form(tmp_path):
    table = payments().assign(Vendor=[f"{name} Ltd." for name in NAMES] * 10)
    spelt = [
        f"The {name.replace('é', 'e').replace(' ', '  ').upper()} Co., Limited" for name in NAMES
    ]
    listed = pd.DataFrame({"Firma": spelt}).drop(5)
    result = audit(table, party_list=as_file(listed, tmp_path))
    assert found(result, "unlisted-party") == [rows_of(5)]


def test_an_id_is_preferred_to_a_name_unless_the_column_is_named():
    table = payments().assign(Supplier=NAMES * 10)
    table.loc[7, "Vendor"] = "999"
    assert found(audit(table, party_list=vendors()), "unlisted-party") == [[7]]
    by_name = audit(table, party_list=vendors(), test_params="party_column=supplier")
    assert found(by_name, "unlisted-party") == []


def test_the_lists_column_can_be_named_and_is_kept_in_the_settings(tmp_path):
    listed = vendors(Old_no=(lambda n: n + 100, {3: 999}))
    assert found(audit(payments(), party_list=listed), "unlisted-party") == []
    for named in ("party_column=Vendor=old no", {"party_column": "= Old no"}):
        result = audit(payments(), party_list=listed, test_params=named)
        assert found(result, "unlisted-party") == [rows_of(3)]
    with pytest.raises(InputError, match=r"no party list column 'Olde no'. Did you mean 'Old no'"):
        found(audit(payments(), party_list=listed, test_params="party_column==Olde no"), "")

    run = "run", as_file(payments(), tmp_path, "paid.csv"), "--out", tmp_path
    named = "--test-params", "party_column=Vendor=Old no"
    first = command(*run, "--party-list", as_file(listed, tmp_path), *named)
    again = command(*run, "--settings", tmp_path / "paid.audit.json")
    assert all("Vendor = Old no" in " ".join(each.output.split()) for each in (first, again))


def test_a_status_and_dates_can_be_named_too():
    table, long_ago = payments(), lambda n: pd.Timestamp(2020, 1, n + 1)
    listed = vendors(
        Status=("Active", {1: "Blocked", 2: "Gone"}),
        Flag=("A", {3: "D"}),
        From=(long_ago, {4: table["Date"][4]}),
        To=(pd.NaT, {5: pd.Timestamp(2021, 1, 1)}),
    )
    summary = audit(table, party_list=listed).checks["inactive-party"].summary
    assert "Taken as active: Status 'Gone'" in summary
    named = "status_column=Flag,inactive=D,E,start_column=From,end_column=To"
    result = audit(table, party_list=listed, test_params=named)
    assert found(result, "inactive-party") == [rows_of(3), rows_of(5)]
    assert found(result, "just-created") == [[4]]
    for wrong, said in (("end_column=Too", "Did you mean 'To'"), ("end_column=Flag", "hold dates")):
        with pytest.raises(InputError, match=said):
            found(audit(table, party_list=listed, test_params=wrong), "inactive-party")


@pytest.mark.parametrize("written", ["V{code} - {name}", "{name} (V{code})"])
@pytest.mark.parametrize("other", ["V{code}", "{name}"])
def test_a_code_and_a_name_in_one_cell_match_either(written, other):
    for own, listed in ((written, other), (other, written)):
        cells = [
            [form.format(code=n, name=name) for n, name in enumerate(NAMES)]
            for form in (own, listed)
        ]
        table, listed = payments().assign(Vendor=cells[0] * 10), pd.DataFrame({"Vendor": cells[1]})
        assert found(audit(table, party_list=listed.drop(4)), "unlisted-party") == [rows_of(4)]


@pytest.mark.parametrize("stranger", ["Depot 7", "Shop 99", "Unknown"])
def test_a_number_in_a_name_is_no_code_and_unknown_is_no_blank(stranger):
    shops = [f"Shop {n}" for n in range(len(NAMES))]
    table = payments().assign(Vendor=shops * 10)
    table.loc[5, "Vendor"] = stranger
    listed = pd.DataFrame({"Vendor No": range(len(shops)), "Name": shops})
    assert found(audit(table, party_list=listed), "unlisted-party") == [[5]]


def test_a_code_that_both_files_have_is_not_taken_for_the_party():
    accounts = [str(6100 + n % 4) for n in range(len(NAMES))]
    table = payments().assign(Vendor=NAMES * 10, **{"Account code": accounts * 10})
    listed = vendors(Account_code=(accounts.__getitem__, {}), Bank_no=("7100{:04}".format, {}))
    listed.loc[4, "Bank no"] = listed["Bank no"][0]
    result = audit(table, party_list=listed.drop(index=[1, 2, 3], columns="Vendor No"))
    assert found(result, "unlisted-party") == [rows_of(1), rows_of(2), rows_of(3)]
    assert found(result, "shared-details") == [rows_of(0, 4)]


@pytest.mark.parametrize("kept", [0, 4])
def test_a_list_that_matches_almost_nothing_is_one_warning(kept):
    listed = vendors()
    listed.loc[kept:, "Vendor No"] += 500
    result = audit(payments(), party_list=listed)
    assert not any("unlisted-party" in tests for tests in result.leads["tests"])
    assert sum("party list" in warning for warning in result.warnings) == 1


@pytest.mark.parametrize("rows", [1, 2, 5])
@pytest.mark.parametrize("first", [0, 500])
def test_a_short_list_matches_its_parties_or_nothing(rows, first):
    shared = {"Segment": list("ABCDE"), "Plant": range(7001, 7006), "Days": range(119, 124)}
    listed = vendors()[:5].assign(**shared, Status="Blocked")[:rows]
    listed["Vendor No"] += first
    table = payments().assign(Segment=shared["Segment"] * 48, Branch=np.resize([7001, 7002], 240))
    result = audit(table, party_list=listed)
    if first:
        assert any("No column of the ledger matches the party" in one for one in result.warnings)
    else:
        assert found(result, "inactive-party") == [rows_of(n) for n in range(rows)]


def test_very_many_unlisted_parties_stay_a_short_list():
    table = ordinary(900).assign(Vendor=[f"V{number % 300}" for number in range(900)])
    listed = pd.DataFrame({"Vendor": [f"V{number}" for number in range(200)]})
    patterns = found(audit(table, party_list=listed), "unlisted-party")
    assert len(patterns) == 51 and sum(map(len, patterns)) == 300


@pytest.mark.parametrize(
    ("heading", "active", "inactive"),
    [
        ("Status", "Active", "INACTIVE"),
        ("Vendor_status", "Approved", "On hold"),
        ("Status", "Not blocked", "Not active"),
        ("Status", "Not on hold", "Closed - do not use"),
        ("Status", "Active", "In-active"),
        ("Status", "A", "I"),
        ("Status", 1, 0),
        ("ActiveFlag", True, False),
        ("Active", "Y", "N"),
        ("Is_active", "1", "0"),
        ("Blocked", "No", "Yes"),
        ("Blocked", None, "Payment"),
        ("Inactive", 0, 1),
        ("Gesperrt", None, "X"),
    ],
)
def test_each_spelling_of_a_status(tmp_path, heading, active, inactive):
    other = {"PreferredVendorStatus": (True, {6: False}), "Tax_status": ("T", {})}
    other["Insurance_status"] = ("Active", {7: "Expired"})
    listed = vendors(**{heading: (active, {0: inactive, 9: inactive})}, **other)
    for given in (listed, as_file(listed, tmp_path)):
        assert found(audit(payments(), party_list=given), "inactive-party") == [
            rows_of(0),
            rows_of(9),
        ]


def test_a_party_is_inactive_only_in_all_its_rows_and_from_its_closing_date():
    table = payments()
    closed = table["Date"][120]
    listed = vendors(Status=("Active", {1: "Closed", 2: "Closed"}), Closed_on=(pd.NaT, {2: closed}))
    listed = pd.concat([listed, vendors(Status=("Active", {}))[1:2]])
    late = [row for row in rows_of(2) if table["Date"][row] > closed]
    assert found(audit(table, party_list=listed), "inactive-party") == [late]


def test_a_party_created_just_before_it_was_paid():
    table = payments()
    table.loc[[150, 230], "Vendor"] = "200"
    listed = vendors(Created=(lambda n: pd.Timestamp(2020, 1, n + 1), {}))
    listed.loc[99] = [200, "New Firm", table["Date"][150] - pd.Timedelta(days=2)]
    result = audit(table, party_list=listed)
    assert found(result, "just-created") == [[150]]
    assert "2 days before its first row" in result.checks["just-created"].patterns[0].reason
    # A list that was loaded into a new system on one day says nothing of when parties began.
    moved = listed.assign(Created=table["Date"][100])
    assert found(audit(table, party_list=moved), "just-created") == []


def test_pay_outside_employment(tmp_path):
    months = pd.DataFrame({"Pay date": pd.date_range("2025-01-01", periods=6, freq="ME")})
    table = months.merge(pd.DataFrame({"Employee": [f"E{n}" for n in range(20)]}), how="cross")
    table["Amount"] = 2000.0 + table.index % 20
    spells = dict.fromkeys(range(19), ("2020-01-15", None))
    spells |= {0: ("2020-01-15", "2025-04-30"), 2: ("2025-02-17", None)}
    spells |= {3: ("2020-01-15", "2025-06-13"), 4: ("2020-01-15", "2025-01-31")}
    lines = [(f"e-{n}", *spell) for n, spell in spells.items()] + [("e-4", "2025-03-17", None)]
    staff = pd.DataFrame(lines, columns=["Staff No", "Start date", "Termination date"])

    result = audit(table, staff_list=as_file(staff, tmp_path))

    assert found(result, "unlisted-staff") == [list(range(19, 120, 20))]
    leads = [one for one in result.leads.itertuples() if "outside-employment" in one.tests]
    pressing = {tuple(one.rows): one.priority != "low" for one in leads}
    # Too early; between two spells; after leaving; and the final pay of the month of leaving.
    assert pressing == {(2,): True, (24,): True, (80, 100): True, (103,): False}


@pytest.mark.parametrize(
    ("left", "stayed"),
    [("15/02/2020", "Present"), ("15-Feb-20", "00/00/0000"), ("20200215", "0")],
)
def test_a_few_leaving_dates_among_fillers_are_read(tmp_path, left, stayed):
    table = payments().rename(columns={"Vendor": "Employee"})
    staff = vendors(Leaving_date=(stayed, {2: left})).rename(columns={"Vendor No": "Employee"})
    result = audit(table, staff_list=as_file(staff, tmp_path))
    assert found(result, "outside-employment") == [rows_of(2)]


def test_a_rehired_employee_is_active_from_that_day():
    table = payments().rename(columns={"Vendor": "Employee"})
    left, back = pd.Timestamp(2020, 1, 1), table["Date"][50]
    staff = vendors(Left_on=(pd.NaT, {2: left}), Rehire_date=(pd.NaT, {2: back}))
    result = audit(table, staff_list=staff.rename(columns={"Vendor No": "Employee"}))
    assert found(result, "outside-employment") == [[2, 26]]


def test_staff_match_by_first_and_last_name_in_any_order():
    staff = pd.DataFrame([name.split() for name in NAMES], columns=["First name", "Surname"])
    claimants = [", ".join(name.upper().split()[::-1]) for name in NAMES] * 10
    table = payments().drop(columns="Vendor").assign(Claimant=claimants)
    assert found(audit(table, staff_list=staff.drop(2)), "unlisted-staff") == [rows_of(2)]


def test_a_payee_may_be_on_either_list():
    table = payments().assign(Vendor=NAMES * 10)
    staff = pd.DataFrame({"Employee": NAMES[16:23]})
    result = audit(table, party_list=vendors()[:16], staff_list=staff)
    assert found(result, "unlisted-party") == found(result, "unlisted-staff") == [rows_of(23)]


def test_staff_numbers_do_not_match_vendor_numbers():
    table = payments().assign(Vendor=lambda rows: "1" + rows["Vendor"])
    staff = pd.DataFrame({"Employee ID": range(1100, 1150), "Status": "Left"})
    result = audit(table, staff_list=staff)
    assert not result.checks["outside-employment"].ran
    assert any("No column of the ledger matches the staff list" in one for one in result.warnings)


@pytest.mark.parametrize("side", ["Account", "Contra account"])
def test_both_accounts_of_a_row_are_looked_up_in_the_chart(side):
    rows = payments()[["Date", "Amount"]].assign(Voucher=lambda rows: rows.index + 1)
    rows["Account"] = np.resize(["4900", "4910", "4920"], len(rows))
    rows["Contra account"] = np.resize(["1000", "1200"], len(rows))
    rows.loc[[7, 9], side] = ["4999", "1300"]
    chart = pd.DataFrame({"Account": ["1000", "1200", "4900", "4910", "4920", "1300"]})
    result = auditkit.audit(rows, account_list=chart.assign(Status=["Active"] * 5 + ["Blocked"]))
    assert result.columns.contra == "Contra account"
    for name, row in (("unlisted-account", 7), ("inactive-account", 9)):
        assert [each.records for each in result.checks[name].patterns] == [(row,)]


def test_a_journal_counts_only_one_side_of_an_entry():
    journal = pd.read_csv(EXAMPLES / "journal.csv")
    chart = pd.read_csv(EXAMPLES / "trial_balance.csv").query("Account != 2100")
    accruals = journal[journal["Account"] == 2100]
    (pattern,) = auditkit.audit(journal, account_list=chart).checks["unlisted-account"].patterns
    larger = accruals[["Debit", "Credit"]].sum().max()
    assert sorted(pattern.records) == list(accruals.index)
    assert pattern.amount == pytest.approx(larger) and f"{larger:,.2f} in " in pattern.reason


@pytest.mark.parametrize("written", ["{code}", "{code} · {name}"])
def test_accounts_outside_the_chart(written):
    chart = vendors().set_axis(["Code", "Title"], axis=1).rename(columns={"Title": "Account name"})
    accounts = [written.format(code=code, name=name) for code, name in chart.to_numpy()]
    table = payments().drop(columns="Vendor").assign(Account=accounts * 10)
    assert found(audit(table, account_list=chart.drop(4)), "unlisted-account") == [rows_of(4)]


@pytest.mark.parametrize(
    ("heading", "usual", "one", "other", "noun"),
    [
        (
            "IBAN",
            "GB00TEST000001555{:05}",
            "GB82 WEST 1234 5698 7654 32",
            "gb82west12345698765432",
            "bank account",
        ),
        ("Bank_account", "7100{:04}", "00456-789", "456789", "bank account"),
        ("VAT_No", "GB 2000 {:05}", "GB 432 1098 76", "432109876", "tax number"),
        (
            "Phones",
            "Tel: 0161 496 01{:02}",
            "Tel: 496 0777 Fax: 496 0888",
            "496-0777",
            "telephone number",
        ),
        ("Address", "{} Long Lane", "12, High Street", "12 HIGH ST.", "address"),
        (
            "Telephone",
            "01632 9601{:02}",
            "+44 (0)20 7946 0018",
            "020-7946-0018",
            "telephone number",
        ),
    ],
)
def test_a_shared_detail_is_found_and_never_printed(tmp_path, heading, usual, one, other, noun):
    fillers = dict(enumerate(["N/A", "n/a", "000000000", "000000000", "-", "-", None, None], 10))
    listed = vendors(**{heading: (usual.format, {1: one, 7: other} | fillers)})
    listed = pd.concat([listed, listed[20:]])  # a second row of one party shares with nobody

    result = audit(payments(), party_list=as_file(listed, tmp_path))

    assert found(result, "shared-details") == [rows_of(1, 7)]
    assert result.checks["shared-details"].patterns[0].reason.endswith(f"the same {noun}.")
    for path in (result.to_html(tmp_path / "r.html"), result.to_json(tmp_path / "r.json")):
        text = path.read_text(encoding="utf-8").casefold()
        assert f"the same {noun}" in text
        assert one.casefold() not in text and other.casefold() not in text


def test_what_only_looks_shared_is_quiet():
    head_office = dict.fromkeys(range(9, 16), "5 Office Park")
    listed = vendors(
        Address=("{} Long Lane".format, {0: "1 High St", 1: "1 High St"} | head_office),
        Postcode=("AB1 2CD", {0: "ZZ9 9ZZ"}),
        Address_type=("Main office", {2: "Billing only", 3: "Billing only"}),
        Sort_code=("11-22-33", {4: "44-55-66"}),
        Account_number=("7100{:04}".format, {4: "71000005", 6: "****1234", 7: "****1234"}),
        Tax_ID=("9000{:05}".format, {2: "1.23457E+11", 3: "1.23457E+11"}),
        Phone=("212-555-01{:02}".format, {8: "312-555-0109"}),
    )
    assert found(audit(payments(), party_list=listed), "shared-details") == []


def test_a_party_shares_with_an_employee_whose_list_splits_the_details_differently():
    listed = vendors(
        IBAN=(None, {3: "GB82WEST12345698765432"}), Address=(None, {5: "4 Mill Rd, Leeds, LS1 1AA"})
    )
    staff = pd.DataFrame(
        {
            "Employee ID": ["E1", "E2", "E3"],
            "Sort code": "12-34-56",
            "Account no": ["98765432", "11112222", "33334444"],
            "Street": ["1 Elm Road", "4 Mill Road", "9 Oak Road"],
            "Town": "Leeds",
            "Postcode": "LS1 1AA",
        }
    )
    result = audit(payments(), party_list=listed, staff_list=staff)
    assert found(result, "shared-details") == [rows_of(3), rows_of(5)]
    leads = [one for one in result.leads.itertuples() if "shared-details" in one.tests]
    assert {one.priority for one in leads} == {"high"} and "list" not in " ".join(result.warnings)
    assert any("Employee ID 'E1' (staff list row 2)" in one.reason for one in leads)


def test_parties_with_no_rows_that_share_an_account_are_still_reported():
    listed = vendors(Bank_account=("7100{:04}".format, {}))
    listed.loc[50], listed.loc[51] = [300, "Idle", "55501234"], [301, "Spare", "55501234"]
    result = audit(payments(), party_list=listed)
    (lead,) = (one for one in result.leads.itertuples() if "shared-details" in one.tests)
    assert lead.rows == [] and lead.priority != "low"


def example_results(ledger, **options):
    lists = {"party_list": EXAMPLES / "suppliers.csv", "staff_list": EXAMPLES / "staff.csv"}
    checks = auditkit.audit(ledger, tests="none", **lists, **options).checks
    names = ("unlisted-party", "inactive-party", "just-created", "shared-details")
    return [(checks[name].summary, [one.reason for one in checks[name].patterns]) for name in names]


def test_the_result_is_the_same_in_chunks_and_in_any_row_order(tmp_path):
    ledger = EXAMPLES / "purchases.csv"
    shuffled = as_file(pd.read_csv(ledger).sample(frac=1, random_state=0), tmp_path)
    whole = example_results(ledger)
    assert [len(reasons) for _, reasons in whole] == [1, 1, 0, 1]
    assert example_results(ledger, chunk_rows=70) == whole == example_results(shuffled)


def test_the_command_takes_lists_and_finds_them_again_from_its_settings(tmp_path):
    ledger, staff = EXAMPLES / "payroll.csv", EXAMPLES / "staff.csv"
    first = command("run", ledger, "--staff-list", staff, "--out", tmp_path)
    again = command("run", ledger, "--settings", tmp_path / "payroll.audit.json", "--out", tmp_path)
    for printed in (" ".join(run.output.split()) for run in (first, again)):
        assert "'E131' is not in the staff list" in printed and "Employee = Employee" in printed


def test_the_example_lists_are_what_their_generator_makes(tmp_path):
    runpy.run_path(str(EXAMPLES / "make_lists.py"))["write_all"](tmp_path)
    for name in ("staff.csv", "suppliers.csv"):
        assert (tmp_path / name).read_text() == (EXAMPLES / name).read_text()


def test_real_orders_to_inactive_vendors(data):
    orders, listed = (data / f"masters/adventureworks_{n}.csv.gz" for n in ("orders", "vendors"))
    result = auditkit.audit(orders, party_list=listed, using="none", tests="none")
    assert len(result.checks["inactive-party"].hit) == 203
    assert found(result, "unlisted-party") == []


def test_real_postings_outside_the_chart(data):
    ledger, chart = "journals/chugach_school_fy2019", "masters/alaska_chart_of_accounts"
    result = audit(data / f"{ledger}.csv.gz", account_list=data / f"{chart}.csv.gz")
    assert len(result.checks["unlisted-account"].hit) == 1313
