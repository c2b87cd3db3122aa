import pandas as pd
import pytest
from pattern_ledgers import all_checks, check, found, joined, monthly, ordinary, payments


def test_a_copy_is_one_pattern_with_the_money_paid_twice():
    table = payments(
        ("Acme", "A-100", "2025-03-03", 250.10),
        ("Bolt", "A-100", "2025-05-06", 250.10),
        (" ACME", "a-100 ", "2025-03-03", 0.1 + 250),
        ("Acme", "A-100", "2025-03-20", 250.10),
    )
    (pattern,) = check("duplicates", table).patterns
    assert pattern.records == (0, 2, 3)
    assert pattern.amount == pytest.approx(500.20)
    assert pattern.reason == (
        "Vendor 'Acme': Invoice 'A-100' for 250.10 is entered 3 times "
        "from 2025-03-03 to 2025-03-20."
    )


@pytest.mark.parametrize("invoice", ["R-{month:02}", "{month:02}-2025", "LEASE 7", "R{month}"])
@pytest.mark.parametrize("months", [3, 12])
def test_monthly_rent_is_no_duplicate_of_any_kind(invoice, months):
    table = payments(*monthly("Landlord", 2000, invoice)[:months])
    assert found("duplicates", table) == found("near-duplicates", table) == []


@pytest.mark.parametrize("invoice", ["R-{month:02}", "LEASE 7"])
def test_rent_paid_twice_in_one_month_is_a_duplicate(invoice):
    rent = monthly("Landlord", 2000, invoice)
    assert found("duplicates", payments(*rent, rent[4])) == [[4, 12]]


@pytest.mark.parametrize("blank", [None, "", " ", "N/A", "0"])
def test_blank_numbers_never_match(blank):
    table = payments(*[("Acme", blank, "2025-03-03", 80)] * 2, ("Acme", "7", "2025-03-04", 9))
    assert found("duplicates", table) == found("near-duplicates", table) == []


def test_blank_parties_zero_amounts_and_other_currencies_never_match():
    table = payments(
        *[(None, "1", "2025-03-03", 80, "EUR")] * 2,
        *[("Acme", "2", "2025-03-03", 0, "EUR")] * 2,
        ("Acme", "3", "2025-03-03", 80, "EUR"),
        ("Acme", "3", "2025-03-03", 80, "USD"),
        more=["Currency"],
    )
    assert found("duplicates", table) == []


def test_lines_of_one_invoice_are_told_apart_by_a_modelled_column():
    table = payments(
        ("Acme", "A-1", "2025-03-03", 80, "Toner"),
        ("Acme", "A-1", "2025-03-03", 80, "Paper"),
        more=["Item"],
    )
    assert found("duplicates", table, using=["Item"]) == []


def test_lines_are_told_apart_by_a_line_number_but_not_by_a_row_id():
    lines = [("A-1", 10, 1), ("A-1", 20, 2), ("A-2", 80, 1), ("A-2", 80, 2)]
    lines += [("A-3", 55, 1), ("A-3", 55, 1)]
    table = payments(
        *[("Acme", number, "2025-03-03", amount, line) for number, amount, line in lines],
        more=["Line"],
    )
    assert found("duplicates", table.assign(Id=range(6))) == [[4, 5]]


def test_a_pattern_needs_a_tested_row_but_may_lean_on_reference_rows():
    table = payments(*[("Acme", "1", "2025-03-03", 80)] * 2, *[("Bolt", "2", "2025-03-03", 9)] * 2)
    assert found("duplicates", table, tested=[0, 0, 0, 1]) == [[2, 3]]


def test_without_numbers_a_rare_repeat_counts_and_a_habit_does_not():
    days = pd.bdate_range("2025-01-01", periods=5).astype(str)
    fares = [("Rail", None, day, 12.5) for day in days for _ in range(2)]
    twice = [("Acme", None, "2025-03-03", 812.4)] * 2
    table = joined(payments(*twice, *fares, *monthly("Landlord", 2000)), ordinary())
    outcome = check("duplicates", table.drop(columns="Invoice"))
    assert [pattern.records for pattern in outcome.patterns] == [(0, 1)]
    assert "Not listed: 10 rows" in outcome.summary


@pytest.mark.parametrize(
    ("typed", "how"),
    [
        ("INV10482", "only in punctuation or zeros"),
        ("inv 0010482", "only in punctuation or zeros"),
        ("INV-14082", "by two swapped characters"),
        ("INV-10428", "by two swapped characters"),
        ("INV-10482A", "by one added character"),
        ("INV-1042", "by one added character"),
        ("INV-1O482", "in one character"),
        ("INV-17482", "in one character"),
        ("INV-10487", "in one character"),
        ("10482", "only by letters"),
        ("INV-10482 copy", "by an added word"),
    ],
)
def test_a_mistyped_number_is_a_near_duplicate(typed, how):
    table = payments(("Acme", "INV-10482", "2025-03-03", 731), ("Acme", typed, "2025-03-12", 731))
    checks = all_checks(table)
    (pattern,) = checks["near-duplicates"].patterns
    assert (pattern.records, pattern.amount) == ((0, 1), 731)
    assert pattern.reason.endswith(f"The numbers differ {how}.")
    assert checks["duplicates"].patterns == ()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("INV-10482", "2025-03-03", 731), ("INV-10483", "2025-03-03", 731)),  # consecutive
        (("INV-10489", "2025-03-03", 731), ("INV-10490", "2025-03-03", 731)),
        (("10482A", "2025-03-03", 731), ("10482B", "2025-03-03", 731)),  # instalments
        (("030325", "2025-03-03", 731), ("030725", "2025-03-07", 731)),  # made from the date
        (("2025-03-R7", "2025-03-01", 731), ("2025-04-R7", "2025-04-01", 731)),
        (("INV-10482", "2025-03-03", 731), ("INV-14082", "2025-03-03", 732)),
        (("INV-10482", "2025-03-03", 731), ("INV-14082", "2025-09-03", 731)),
    ],
)
def test_look_alikes_of_a_mistyped_number_stay_quiet(first, second):
    assert found("near-duplicates", payments(("Acme", *first), ("Acme", *second))) == []


def test_three_monthly_charges_whose_numbers_look_alike_stay_quiet():
    rows = [("Lease", f"88{3 * month}2", f"2025-0{month}-15", 912.5) for month in (1, 2, 3)]
    assert found("near-duplicates", payments(*rows)) == []


def test_a_slip_is_found_among_standing_charges():
    table = payments(
        *monthly("Landlord", 2000, "R-70{month:02}"), ("Landlord", "R-7005A", "2025-05-03", 2000)
    )
    assert found("near-duplicates", table) == [[4, 12]]


def test_one_payment_under_two_numbers_or_two_parties():
    table = payments(
        ("Acme", "A-10482", "2025-03-03", 731),
        ("Acme", "PO 77", "2025-03-03", 731),
        ("Bolt", "B-55012", "2025-04-04", 90),
        ("Bolt Ltd", "B-55012", "2025-04-18", 90),
    )
    assert found("near-duplicates", table) == [[2, 3], [0, 1]]


def test_a_reversed_entry_and_its_replacement_are_no_duplicate():
    table = payments(
        ("Acme", "A-1", "2025-03-28", 500),
        ("Acme", "A-1", "2025-04-02", -500),
        ("Acme", "A-1", "2025-04-03", 500),
    )
    checks = all_checks(table)
    (pattern,) = checks["reversals"].patterns
    assert (pattern.records, pattern.amount) == ((0, 1), 500)
    assert pattern.reason.endswith("was reversed on 2025-04-02, after the month end.")
    assert checks["duplicates"].patterns == ()


def test_one_reversal_cancels_only_one_of_three_copies():
    table = payments(*[("Acme", "A-1", "2025-03-03", 500)] * 3, ("Acme", "C-9", "2025-03-05", -500))
    assert found("reversals", table) == [[2, 3]]
    (pattern,) = check("duplicates", table).patterns
    assert pattern.records == (0, 1)
    assert pattern.reason.endswith("is entered twice on 2025-03-03 (not counting 1 reversed).")


def test_a_reversal_prefers_its_own_document_and_others_keep_to_the_window():
    table = payments(
        ("Acme", "A-1", "2025-01-03", 500),
        ("Acme", "A-2", "2025-03-03", 500),
        ("Acme", "A-1", "2025-03-04", -500),
        ("Acme", "C-1", "2025-04-03", -500),
        ("Bolt", "C-2", "2025-03-03", -500),
    )
    assert found("reversals", table) == [[0, 2]]
    assert found("reversals", table, test_params={"reversal_days": 31}) == [[0, 2], [1, 3]]


def test_the_two_sides_of_journal_entries_are_no_reversals():
    debits = ordinary(100).assign(Account="Expense")
    table = joined(debits, debits.assign(Amount=-debits["Amount"], Account="Bank"))
    assert found("reversals", table, using=["Account"]) == found("reversals", table) == []


def test_a_journal_posted_twice_is_a_duplicate_though_its_sides_cancel():
    debits = ordinary(100)
    debits = joined(debits, debits.iloc[[7]])
    table = joined(debits, debits.assign(Amount=-debits["Amount"]))
    assert sorted(found("duplicates", table)) == [[7, 100], [108, 201]]


def test_two_numbers_that_were_both_issued_are_no_slip_but_a_taken_number_is():
    table = ordinary(400)
    table.loc[[124, 142], ["Vendor", "Amount"]] = ("Acme", 731)
    slip = table.iloc[[213]].assign(Invoice="INV-10231")
    assert found("near-duplicates", joined(table, slip)) == [[213, 400]]


def test_invoices_that_share_only_one_line_are_no_near_duplicates():
    lines = [("INV-10482", 731), ("INV-10482", 20), ("INV-14082", 731), ("INV-14082", 55)]
    table = payments(*[("Acme", number, "2025-03-03", amount) for number, amount in lines])
    assert found("near-duplicates", table) == []


def test_people_on_one_pay_scale_who_were_hired_together_are_no_duplicates():
    days = pd.date_range("2000-01-03", periods=60, freq="90D").repeat(2)
    staff = pd.DataFrame({"Date": days, "Amount": 40_000.0 + days.year * 7 + days.month})
    assert found("duplicates", staff) == []
    assert found("duplicates", staff[:5]) == [[2, 3], [0, 1]]


def test_an_invoice_entered_three_times_is_as_sure_as_one_entered_twice():
    row = ("Acme", "7001", "2025-03-03", 315.9)
    twice, thrice = (
        check("duplicates", joined(payments(*[row] * times), ordinary(400))).patterns[0]
        for times in (2, 3)
    )
    assert (thrice.among, thrice.amount) == (1, pytest.approx(631.8))
    assert thrice.strength == pytest.approx(twice.strength, abs=0.01)
