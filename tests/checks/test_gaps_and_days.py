import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import check, found, joined, monthly, ordinary, payments


def numbered(numbers):
    return ordinary(len(numbers)).assign(Invoice=numbers)


def reasons(table, **options):
    outcome = check("gaps", table, **options)
    assert outcome.ran, outcome.summary
    return [pattern.reason for pattern in outcome.patterns]


@pytest.mark.parametrize("form", ["{}", "CHQ-{:06}", "{:04}/2025", "25-{:04}-IN"])
def test_gaps_are_named_by_their_neighbours_largest_first(form):
    table = numbered([form.format(n) for n in range(90, 130) if n not in (95, 111, 112, 113)])
    low, high = form.format(110), form.format(114)
    first, second = reasons(table.sample(frac=1, random_state=0))
    assert first == f"3 numbers are missing between Invoice '{low}' and '{high}'."
    assert second.startswith("1 number is missing")


def test_numbers_stored_as_numbers_and_a_step_of_ten():
    table = numbered([10.0 * n for n in range(1, 30) if n != 7])
    assert reasons(table, test_params={"gap_step": 10}) == [
        "1 number is missing between Invoice '60' and '80'."
    ]


def test_each_series_and_each_years_range_is_tested_alone():
    numbers = [
        f"{stem}{n}" for stem in ("A", "B") for n in (*range(2401, 2420), *range(9501, 9520))
    ]
    assert reasons(numbered(numbers * 2)) == []


def test_a_credit_note_fills_the_number_that_it_borrowed():
    assert reasons(numbered([f"C{n}" if n % 9 == 0 else str(n) for n in range(100, 200)])) == []


def test_suppliers_numbers_have_natural_gaps():
    scattered = numbered(np.random.default_rng(0).integers(10**5, size=300).astype(str))
    rent = [row for row in monthly("Landlord", 2000) if row[1] != "R-05"]
    assert not check("gaps", scattered).ran
    assert not check("gaps", joined(payments(*rent), scattered.head(20))).ran


def test_a_gap_among_reference_rows_is_not_reported():
    table = numbered([str(n) for n in range(1, 43) if n not in (5, 35)])
    assert reasons(table, tested=np.arange(40) >= 20) == [
        "1 number is missing between Invoice '34' and '36'."
    ]


def with_dates(*dates, base=None):
    rows = [(f"New {n}", None, date, 70 + n) for n, date in enumerate(dates)]
    return joined(payments(*rows), ordinary() if base is None else base)


def test_weekend_rows_stand_out_in_a_weekday_ledger():
    outcome = check("weekend", with_dates("2025-03-08", "2025-03-09", "2025-03-10"))
    assert sorted(outcome.hit) == [0, 1]
    assert outcome.patterns[0].reason == "Vendor 'New 1': 71.00 is dated 2025-03-09, a Sunday."


def test_a_shop_that_opens_on_sunday_has_only_its_saturday_finding():
    days = pd.date_range("2025-01-01", "2025-12-31")
    days = days[days.day_of_week != 5]
    table = with_dates("2025-03-08", base=ordinary(len(days)).assign(Date=days))
    assert found("weekend", table) == [[0]]
    assert "Sundays are usual" in check("weekend", table).summary


def test_the_two_sides_of_a_weekend_journal_do_not_cancel():
    journal = payments(("Acme", "J1", "2025-03-08", 400), ("Bank", "J1", "2025-03-08", -400))
    (pattern,) = check("weekend", joined(journal, ordinary())).patterns
    assert pattern.reason.endswith("a Saturday; 800.00 in all, ignoring signs.")


def test_one_branch_may_work_on_sundays():
    sundays = pd.date_range("2025-01-05", periods=30, freq="7D")
    branch = ordinary(30, seed=1).assign(Vendor="Kiosk", Date=sundays)
    assert found("weekend", with_dates("2025-03-09", base=joined(ordinary(), branch))) == [[0]]


def test_rent_and_month_end_batches_may_fall_on_a_weekend():
    ends = pd.date_range("2025-01-31", periods=12, freq="ME").repeat(60)
    base = joined(
        ordinary(), payments(*monthly("Landlord", 2000)), ordinary(720, 1).assign(Date=ends)
    )
    assert found("weekend", base) == []


def test_holidays_and_weekends_follow_the_country():
    base = ordinary()
    closed = pd.to_datetime(
        [
            "2025-01-01",
            "2025-04-18",
            "2025-04-21",
            "2025-08-25",
            "2025-05-05",
            "2025-05-26",
            "2025-12-25",
            "2025-12-26",
        ]
    )
    table = with_dates("2025-05-05", base=base[~base["Date"].isin(closed)])
    assert found("weekend", table) == []
    (pattern,) = check("weekend", table, country="GB").patterns
    assert pattern.reason.endswith("2025-05-05, May Day.")
    assert found("weekend", base, country="GB") == []  # this one works on holidays
    assert check("weekend", table, country="SA").parameters["weekend"] == "Fri,Sat"


def test_the_weekend_can_be_named():
    base = ordinary().assign(Date=lambda table: table["Date"] - pd.Timedelta(days=1))
    table = with_dates("2025-03-07", "2025-03-09", base=base)
    assert found("weekend", table, test_params="weekend=Fri,Sat") == [[0]]


def test_a_business_that_works_most_holidays_may_close_at_christmas():
    base = ordinary(6000)
    table = with_dates("2025-12-25", base=base[base["Date"] != "2025-12-25"])
    assert found("weekend", table, country="US") == [[0]]


def test_where_gaps_are_common_the_longest_are_leads_and_a_table_has_all():
    table = numbered([str(n) for n in range(1, 1000) if n % 10 and n not in (501, 502)])
    outcome = check("gaps", table)
    assert outcome.table.iloc[0].tolist() == ["499", "503", 3]
    assert (len(outcome.table), outcome.table["missing"].sum()) == (99, 101)
    assert sum(not pattern.supporting for pattern in outcome.patterns) == 50
