import re

import numpy as np
import pytest
from pattern_ledgers import groups, judge, named_check, priced


def raised(table, rows, factor=1.6):
    return table.assign(Amount=table["Amount"] * np.where(rows, factor, 1))


def shifts(table, judged=None):
    return named_check(groups(table, judged=judged), "shift").patterns


def test_a_price_rise_is_one_finding_and_a_padded_row_within_it_stays_alone():
    table = priced()
    rise = (table["Item"] == "Item 3") & (table["Date"] >= "2025-03-05")
    table = raised(table, rise)
    padded = table.index[rise][5]
    table.loc[padded, "Amount"] *= 3
    result = groups(table)
    (shift,) = named_check(result, "shift").patterns
    members = table.loc[list(shift.records)]
    assert shift.label.startswith("Item 'Item 3' up 6")
    assert shift.label.endswith(f"from {table.loc[rise, 'Date'].min():%Y-%m-%d}")
    assert padded not in members.index
    assert rise[members.index].all()
    assert 0.95 * rise.sum() < shift.rows == len(members)
    assert shift.amount == pytest.approx((members["Amount"] - members["Due"]).sum())


def test_a_rise_in_every_price_is_one_shift_not_one_for_each_item():
    table = priced()
    (shift,) = shifts(raised(table, table["Date"] >= "2025-10-06"))
    assert re.fullmatch(r"Amount up 6[01]% from 2025-10-06", shift.label)


def test_two_causes_are_two_shifts_with_or_without_dates():
    table = priced()
    table = raised(raised(table, table["Item"] == "Item 3"), table["Vendor"] == "V9", 0.5)
    for ledger in (table, table.drop(columns="Date")):
        labels = [shift.label.split("%")[0].rsplit(" ", 1)[0] for shift in shifts(ledger)]
        assert labels == ["Item 'Item 3' up", "Vendor 'V9' down"]


def test_a_promotion_has_an_end():
    table = priced()
    summer = (table["Item"] == "Item 3") & table["Date"].between("2025-06-02", "2025-08-31")
    (shift,) = shifts(raised(table, summer, 0.5))
    dates = table.loc[summer, "Date"]
    assert f"from {dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d} are below" in shift.reason


def test_a_new_branch_that_only_the_cross_check_flags_is_a_shift():
    table = priced()
    judged = judge(table)
    judged.loc[table["Vendor"] == "V9", ["verdict", "new_code"]] = ("forest", True)
    (shift,) = shifts(table, judged)
    assert shift.label.startswith("Vendor 'V9' with a new code from 2025-01")


@pytest.mark.parametrize("share", [0, 0.03, 0.33])
@pytest.mark.parametrize("seed", range(4))
def test_flags_scattered_by_chance_are_no_shift(share, seed):
    table = priced(seed)
    assert shifts(raised(table, np.random.default_rng(seed + 99).random(len(table)) < share)) == ()
