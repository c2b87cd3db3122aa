import numpy as np
import pytest
from pattern_ledgers import check, found, joined, monthly, ordinary, payments

LIMIT = {"approval_limit": 5000}


def test_a_split_purchase_is_found_on_one_day_or_over_a_few():
    table = payments(
        ("Acme", "1", "2025-03-03", 4800),
        ("Acme", "2", "2025-03-03", 3000),
        ("Bolt", "3", "2025-06-02", 4900),
        ("Bolt", "4", "2025-06-04", 4900),
    )
    second, first = check("splits", table, **LIMIT).patterns
    assert (first.records, first.amount, second.records) == ((0, 1), 7800, (2, 3))
    assert "4,800.00 and 3,000.00 on 2025-03-03" in first.reason
    assert found("splits", table, **LIMIT, test_params={"split_days": 0}) == [[0, 1]]


@pytest.mark.parametrize(
    "second",
    [
        ("Bolt", "2", "2025-03-03", 3000),  # another vendor
        ("Acme", "2", "2025-03-13", 3000),  # another week
        ("Acme", "1", "2025-03-03", 3000),  # another line of one invoice
        ("Acme", "2", "2025-03-03", 5200),  # approved anyway
        ("Acme", "2", "2025-03-03", 1000),  # together at the limit, not past it
    ],
)
def test_look_alikes_of_a_split_stay_quiet(second):
    assert found("splits", payments(("Acme", "1", "2025-03-03", 4000), second), **LIMIT) == []


def test_an_amount_equal_to_the_limit_needs_approval_only_if_the_user_says_so():
    table = payments(("Acme", "1", "2025-03-03", 5000), ("Acme", "2", "2025-03-03", 2000))
    strict = {"test_params": {"limit_needs_approval": True}, **LIMIT}
    assert (found("splits", table, **LIMIT), found("splits", table, **strict)) == ([[0, 1]], [])
    assert (found("under-limit", table, **LIMIT), found("under-limit", table, **strict)) == (
        [[0]],
        [],
    )


def test_a_daily_supplier_and_two_monthly_rents_are_no_splits():
    daily = ordinary(600).assign(Vendor="Dairy", Amount=np.linspace(2600, 3400, 600).round(2))
    rents = payments(*monthly("Landlord", 3000, "A{month}"), *monthly("Landlord", 2500, "B{month}"))
    outcome = check("splits", joined(daily, rents), **LIMIT)
    assert outcome.patterns == ()
    assert "Not listed" in outcome.summary


def test_splits_can_be_confined_to_one_approver():
    table = payments(
        ("Acme", "1", "2025-03-03", 4000, "Ann"),
        ("Acme", "2", "2025-03-03", 4000, "Bo"),
        ("Acme", "3", "2025-03-03", 4100, "Bo"),
        more=["Approver"],
    )
    assert found("splits", table, **LIMIT, test_params={"split_by": "approver"}) == [[1, 2]]


def test_the_band_under_the_limit_is_set_beside_the_band_above():
    amounts = [4749.99, 4750, 4999.99, 5000.01, 5250, 5250.01]
    table = payments(*[("Acme", None, "2025-03-03", amount) for amount in amounts])
    outcome = check("under-limit", table, **LIMIT)
    assert [pattern.records for pattern in outcome.patterns] == [(1, 2)]
    assert "and 2 as near above it. That is no more" in outcome.summary
    bunched = joined(table, *[table.iloc[[2]]] * 20)
    assert "That is more under the limit" in check("under-limit", bunched, **LIMIT).summary


def test_the_limit_is_in_one_currency():
    rows = [("Acme", None, "2025-03-03", 4900, name) for name in ("EUR", "EUR", "JPY")]
    table = payments(*rows, more=["Currency"])
    assert found("under-limit", table, **LIMIT) == found("splits", table, **LIMIT) == [[0, 1]]
    assert found("under-limit", table, **LIMIT, test_params={"limit_currency": "jpy"}) == [[2]]


def test_round_amounts_leave_out_zero_near_misses_and_rent():
    amounts = {"A": 3000, "B": -7000, "C": 0, "D": 3000.01, "E": 500, "F": None}
    rows = [(vendor, None, "2025-03-03", amount) for vendor, amount in amounts.items()]
    table = payments(*rows, *monthly("Landlord", 2000))
    assert found("round", table) == [[1], [0]]
    assert found("round", table, test_params={"round_unit": 500}) == [[1], [0], [4]]


def test_round_amounts_are_not_listed_where_they_are_the_rule():
    grants = ordinary(200).assign(Amount=np.arange(1, 201) * 1000.0)
    outcome = check("round", grants)
    assert outcome.patterns == ()
    assert "round_unit" in outcome.summary


@pytest.mark.parametrize(
    ("amounts", "expected"),
    [
        ([100, 90, 1000], [[2]]),
        ([100, 90, 999.99], []),
        ([100, 1000, 1000], []),  # a tie for largest is a factor of 1
        ([100, 1000], []),  # too few rows
        ([100, 90, 80, 5000, -5000], []),  # reversed
        ([-100, -90, -1000, 5], [[2]]),  # payments written as negative
    ],
)
def test_relative_size_factor(amounts, expected):
    table = payments(*[("Acme", None, "2025-03-03", amount) for amount in amounts])
    assert found("size-factor", table) == expected


def test_a_busy_supplier_of_small_things_can_still_be_split():
    small = ordinary(300).assign(Vendor="Acme", Amount=np.linspace(510, 700, 300).round(2))
    split = payments(("Acme", "1", "2025-03-08", 4800), ("Acme", "2", "2025-03-09", 4700))
    (pattern,) = check("splits", joined(split, small), **LIMIT).patterns
    assert pattern.records == (0, 1)
