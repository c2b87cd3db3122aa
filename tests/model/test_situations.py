"""What the default model must cope with."""

import numpy as np
import pandas as pd
import pytest
from simulated import USING, outside, purchases, scaled

import auditkit
from auditkit.dates import holiday_names
from auditkit.model.detector import fit_detector
from auditkit.records.columns import Columns
from auditkit.settings import Settings


def tested(normal, table, using=USING, **options):
    return auditkit.audit(table, "Amount", using, reference=normal, **options).rows


tested.__test__ = False


def orders(*rows):
    return pd.DataFrame(rows, columns=["Item", "Quantity", "Amount"])


def test_twenty_normal_rows_are_enough():
    rows = tested(purchases(20, items=2), scaled(purchases(50, 1, items=2), [7], 1.5))
    assert rows["score"].idxmax() == 7
    assert outside(rows)[7]


def test_thousands_of_codes():
    table = scaled(purchases(3000, 1, items=3000), range(30), 1.5)
    rows = tested(purchases(15_000, items=3000), table)
    assert outside(rows)[:30].mean() > 0.9
    assert outside(rows)[30:].mean() < 0.02


def test_returns_are_ordinary_but_a_flipped_sign_is_not():
    def with_returns(table):
        sign = np.where(table.index % 10 == 0, -1, 1)
        return table.assign(Quantity=table["Quantity"] * sign, Amount=table["Amount"] * sign)

    table = scaled(with_returns(purchases(300, 1)), [10, 11], -1)
    rows = tested(with_returns(purchases(2000)), scaled(table, [20], 1.5))

    assert set(rows["score"].nlargest(3).index) == {10, 11, 20}
    assert outside(rows)[30::10].mean() < 0.1


def test_a_zero_is_expected_only_where_zeros_are_usual():
    normal = purchases(2000)
    normal.loc[(normal["Item"] == "Item 0") & (normal.index % 3 == 0), "Amount"] = 0
    rows = tested(normal, orders(("Item 0", 5, 0), ("Item 1", 5, 0)))
    assert outside(rows).tolist() == [False, True]


@pytest.mark.parametrize("rows", [200, 2000])
def test_a_fixed_price_is_held_tighter_than_a_haggled_one(rows):
    rng = np.random.default_rng(0)
    quantity, fixed = rng.integers(1, 60, rows), rng.random(rows) < 0.5
    price = 20 * np.exp(rng.normal(0, np.where(fixed, 0.004, 0.2)))
    normal = orders(
        *zip(np.where(fixed, "Stamp", "Repair"), quantity, (quantity * price).round(2), strict=True)
    )

    found = tested(normal, orders(("Stamp", 10, 230), ("Repair", 10, 230), ("Repair", 10, 900)))

    assert outside(found).tolist() == [True, False, True]


def test_either_list_price_passes_and_a_price_between_them_does_not():
    rng = np.random.default_rng(0)
    item, quantity = rng.integers(5, size=1000), rng.integers(1, 30, 1000)
    amount = quantity * (item + 1) * rng.choice([10, 20], 1000)
    normal = orders(*zip([f"Item {n}" for n in item], quantity, amount, strict=True))

    rows = tested(normal, orders(("Item 0", 4, 40), ("Item 0", 4, 80), ("Item 0", 4, 54)))

    assert rows["expected"].tolist() == pytest.approx([40, 80, 40])
    assert outside(rows).tolist() == [False, False, True]


def test_rows_padded_alike_do_not_make_a_list_price():
    padded = range(0, 1000, 40)
    rows = auditkit.audit(
        scaled(purchases(1000, items=4, noise=0), padded, 1.5), "Amount", USING
    ).rows
    assert set(rows.index[outside(rows)]) == set(padded)


def test_an_exact_ledger_forgives_a_cent_but_not_a_pound():
    table = purchases(3, 1, noise=0)
    rows = tested(purchases(400, noise=0), table.assign(Amount=table["Amount"] + [0, 0.01, 1]))
    assert outside(rows).tolist() == [False, False, True]


def test_new_codes_and_empty_cells_widen_the_range_and_say_so():
    table = orders(
        ("Item 1", 5, 1e7), ("Gold", 5, 1e7), ("Item 1", None, 1e7), ("Item 1", 900, 1e7)
    )
    rows = tested(purchases(500), table)
    width = rows["high"] / rows["low"]
    assert (width[[1, 2]] > 3 * width[0]).all()
    assert width[3] > width[0]
    assert "No normal row has Item 'Gold'" in rows["reason"][1]
    assert "Quantity is empty" in rows["reason"][2]
    assert "wider as Quantity 900 is unusually large" in rows["reason"][3]


def test_a_reason_can_be_checked_from_the_sheet():
    prices = np.linspace(34, 36, 40).round(2)
    quantities = np.random.default_rng(0).integers(1, 60, 40)
    normal = orders(*zip(["Toner"] * 40, quantities, quantities * prices, strict=True))

    row = tested(normal, orders(("Toner", 40, 1840))).iloc[0]

    gap, expected = (f"{row[name]:,.2f}" for name in ("difference", "expected"))
    assert row["reason"].startswith(
        f"Amount 1,840.00 is {gap} above the expected {expected} (range"
    )
    assert row["reason"].endswith(
        "40 normal rows with Item 'Toner' had 34.00 to 36.00 a unit of Quantity; "
        "this one has 46.00."
    )


def test_wrong_normal_rows_are_reported_and_do_not_blunt_the_test():
    wrong = range(0, 2000, 20)
    table = scaled(purchases(3000), [*wrong, 2500], 1.3)

    result = auditkit.audit(table, "Amount", USING, normal=pd.Series(table.index < 2000))

    assert (result.rows["priority"][[*wrong, 2500]] == "high").all()
    assert result.fits[0].after.rows == pytest.approx(1900, abs=5)


@pytest.mark.parametrize("quiet", [0.15, 0])
def test_ordinary_takings_on_christmas_day_are_flagged(quiet):
    days = pd.date_range("2024-01-01", "2025-12-31")
    closed = (holiday_names(pd.Series(days), "GB") != "").to_numpy()
    usual = np.where(days.day_of_week >= 5, 1600, 1000) * np.random.default_rng(0).lognormal(
        0, 0.06, len(days)
    )
    amount = usual * np.where(closed & (days != "2025-12-25"), quiet, 1)
    table = pd.DataFrame({"Date": days, "Amount": amount.round(2)}).set_index(days)

    rows = auditkit.audit(table, "Amount", ["Date"], normal_before="2025-06-01", country="GB").rows

    assert rows["priority"]["2025-12-25"] == "high"
    assert "Christmas Day" in rows["reason"]["2025-12-25"]
    assert not outside(rows)["2025-12-26"]


@pytest.mark.parametrize("noise", [0, 0.02])
def test_steady_inflation_does_not_flood_later_months(noise):
    table = purchases(4000, noise=noise)
    table["Date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(table.index * 730 // 4000, "D")
    months = (table["Date"].dt.year - 2024) * 12 + table["Date"].dt.month
    price = (table["Amount"] / table["Quantity"] * 1.008**months).round(2)
    table = scaled(table.assign(Amount=(price * table["Quantity"]).round(2)), [3900], 1.3)

    rows = auditkit.audit(table, "Amount", [*USING, "Date"], normal_before="2025-01-01").rows

    later = rows[rows["role"] == "tested"]
    assert (later["priority"] != "").mean() < 0.05
    assert later["score"].idxmax() == 3900


def test_checking_only_the_largest_rows_does_not_bend_the_price():
    table = purchases(6000, noise=0.4)
    largest = table.groupby("Item")["Amount"].rank(pct=True) > 0.5
    rows = auditkit.audit(table, "Amount", USING, normal=largest).rows
    assert outside(rows)[table["Quantity"] <= 5].mean() < 0.15


def test_an_amount_that_the_columns_do_not_explain_is_said_first():
    table = purchases(1000, noise=1.0)
    assert "too poorly to test" in auditkit.audit(table, "Amount", ["Item"]).warnings[0]
    assert not auditkit.audit(purchases(1000), "Amount", USING).warnings


def test_each_currency_has_its_own_model():
    def in_yen_too(table):
        yen = table.index % 2 == 1
        return scaled(table, table.index[yen], 150).assign(Currency=np.where(yen, "JPY", "USD"))

    table = scaled(in_yen_too(purchases(100, 1)), [0], 150)
    table.loc[2, "Currency"] = "CHF"
    rows = tested(in_yen_too(purchases(600)), table)

    assert rows["score"].idxmax() == 0
    assert rows["verdict"][2] == "unscored"
    assert outside(rows).sum() <= 4


@pytest.mark.parametrize("tail", [3, 1000])
def test_clean_ledgers_are_flagged_at_the_stated_rate(tail):
    def ledger(rows, seed):
        table = purchases(rows, seed, noise=0)
        noise = np.exp(0.05 * np.random.default_rng(seed).standard_t(tail, rows))
        return table.assign(Amount=(table["Amount"] * noise).round(2))

    runs = [tested(ledger(800, seed), ledger(2000, 100 + seed)) for seed in range(12)]

    assert 0.005 < np.mean([outside(rows).mean() for rows in runs]) < 0.015
    assert sum(rows["priority"].eq("high").any() for rows in runs) <= 2


@pytest.mark.parametrize("size", [0.05, 0.1, 0.2])
def test_stated_sensitivity_matches_errors_planted_in_fresh_rows(size):
    model = auditkit.fit(purchases(3000, noise=0.04), "Amount", USING)
    fresh = purchases(2000, 1, noise=0.04)
    found = outside(model.score(scaled(fresh, fresh.index, 1 + size)).rows).mean()
    assert model.sensitivity["overstated"][size] == pytest.approx(found, abs=0.07)


@pytest.mark.parametrize("seed", range(40))
def test_any_small_table_is_fitted_without_a_warning_or_a_gap(seed, recwarn):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([8, 12, 30, 80, 300]))
    shapes = [
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-6, 12),
        lambda: rng.integers(0, 3, rows).astype(float),
        lambda: np.where(rng.random(rows) < 0.7, 0, rng.lognormal(3, 2, rows)),
        lambda: np.where(np.arange(rows) < 2, -5.0, 7.0),
    ]
    table = pd.DataFrame(
        {
            "Amount": shapes[seed % 4](),
            "Size": shapes[rng.integers(4)](),
            "Gaps": np.where(rng.random(rows) < rng.choice([0.5, 1]), np.nan, shapes[0]()),
            "Code": rng.integers(rng.choice([1, 3, 1000]), size=rows).astype(str),
            "Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
        }
    )
    table.loc[0, "Amount"] = 1.0
    using = [name for name in table.columns[1:] if rng.random() < 0.7] or ["Size"]
    party = "Code" if seed % 3 else "none"
    model = ["auto", "auto", "ols", "robust", "tree"][seed % 5]

    found = auditkit.audit(table, "Amount", using, model=model, party=party).rows

    assert np.isfinite(found[["expected", "low", "high", "score", "p_value"]]).all(axis=None)
    beyond = (table["Amount"] < found["low"]) | (table["Amount"] > found["high"])
    assert beyond.equals(outside(found))
    assert not [str(warning.message) for warning in recwarn]


def test_a_first_credit_note_is_ordinary_where_others_have_them():
    normal = purchases(4000)
    normal = scaled(
        normal, normal.index[(normal["Item"] == "Item 0") & (normal.index % 4 == 0)], -1
    )
    rows = tested(normal, scaled(purchases(50, 1), range(50), -1))
    assert outside(rows).mean() < 0.1


def test_a_charge_for_no_quantity_is_flagged_though_another_row_has_one():
    table = purchases(2000)
    table.loc[table.index % 25 == 0, ["Quantity", "Amount"]] = 0
    table.loc[[0, 25], "Amount"] = 400
    assert outside(auditkit.audit(table, "Amount", USING).rows)[[0, 25]].all()


def test_rows_with_no_item_are_not_held_to_the_items_narrow_spread():
    def with_blanks(table):
        return table.assign(Item=table["Item"].mask(table.index % 25 == 0))

    rows = tested(with_blanks(purchases(1500, items=40)), with_blanks(purchases(2500, 1, items=40)))
    assert outside(rows)[::25].mean() < 0.05


def test_an_item_with_one_normal_row_is_not_flagged_more_than_others():
    normal, table = purchases(6000, items=3000), purchases(6000, 1, items=3000)
    once = table["Item"].map(normal["Item"].value_counts()) == 1
    assert outside(tested(normal, table))[once].mean() < 0.03


def test_a_rate_for_each_grade_plus_expenses():
    def claims(rows, seed):
        rng = np.random.default_rng(seed)
        grade, hours, miles = (rng.integers(1, most, rows) for most in (5, 40, 300))
        amount = 50 + hours * 25 * grade + 0.45 * miles + rng.normal(0, 4, rows)
        table = {"Grade": [f"G{n}" for n in grade], "Hours": hours, "Miles": miles}
        return pd.DataFrame({**table, "Amount": amount.round(2)})

    table = claims(300, 1)
    table.loc[:9, "Amount"] += 30
    rows = tested(claims(600, 0), table, ["Grade", "Hours", "Miles"])
    assert set(rows["score"].nlargest(10).index) == set(range(10))
    assert rows["reason"][:10].str.contains("above the expected").all()


def test_a_party_may_be_the_only_column():
    table = purchases(3000).rename(columns={"Item": "Vendor"})
    result = auditkit.audit(table, "Amount", ["Vendor"], party="Vendor")
    assert result.rows["score"].notna().all()
    assert len(result.parties) == 8


def test_a_column_of_zeros_with_two_amounts_in_it():
    table = purchases(130).assign(Amount=[3.0, 3.0] + [0.0] * 128)
    assert (
        outside(auditkit.audit(table, "Amount", USING).rows).tolist() == [True] * 2 + [False] * 128
    )


def test_a_listed_salary_does_not_excuse_an_impossible_year():
    rng = np.random.default_rng(0)
    grade, year = rng.integers(6, size=2000), rng.integers(1990, 2020, 2000)
    salary = 30_000 + 10_000 * grade + 3000 * ((2020 - year) // 16) + rng.choice([0, 20_000], 2000)
    normal = pd.DataFrame({"Grade": [f"G{n}" for n in grade], "Hired": year, "Amount": salary})
    table = normal[:2].assign(Hired=[year[0], 1005])

    rows = auditkit.fit(normal, "Amount", ["Grade", "Hired"]).score(table).rows

    assert rows["score"][0] == pytest.approx(0)
    assert outside(rows)[1]


def test_rows_with_no_quantity_are_seldom_flagged():
    table = purchases(2000, 1).assign(Quantity=np.nan)
    assert outside(tested(purchases(1000), table)).mean() < 0.025


@pytest.mark.parametrize("creditor", ["V00", "V07"])
def test_a_party_that_only_issues_credits_is_compared_by_size(creditor):
    vendors = [f"V{n:02}" for n in np.random.default_rng(0).integers(30, size=4000)]
    table = purchases(4000).assign(Vendor=vendors)
    table = scaled(table, table.index[table["Vendor"] == creditor], -1)
    table = scaled(table, table.index[table["Vendor"] == "V20"], 1.1)
    normal = pd.Series(table.index < 2000)

    result = auditkit.audit(table, "Amount", [*USING, "Vendor"], party="Vendor", normal=normal)

    assert result.parties.index[result.parties["flagged"]].tolist() == ["V20"]
    assert abs(result.parties["difference"][creditor]) < 1000


def dated(table, start, seed):
    days = np.random.default_rng(seed).integers(365, size=len(table))
    return table.assign(Date=pd.Timestamp(start) + pd.to_timedelta(days, "D"))


def test_a_rise_that_has_ended_is_not_projected():
    normal = dated(purchases(1000), "2024-01-01", 7)
    normal = scaled(normal, normal.index[normal["Date"] < "2024-03-01"], 0.97)
    dates = pd.to_datetime(["2025-01-06", "2025-12-29"])
    later = orders(("Item 1", 10, 100), ("Item 1", 10, 100)).assign(Date=dates)

    expected = tested(normal, later, [*USING, "Date"])["expected"]

    assert expected[1] == pytest.approx(expected[0], rel=0.01)


def test_a_steady_rise_is_projected():
    normal = dated(purchases(1000), "2024-01-01", 7)
    normal["Amount"] = (normal["Amount"] * 1.1 ** (normal["Date"].dt.day_of_year / 365)).round(2)
    dates = pd.to_datetime(["2025-01-06", "2026-01-05"])
    later = orders(("Item 1", 10, 100), ("Item 1", 10, 100)).assign(Date=dates)

    expected = tested(normal, later, [*USING, "Date"])["expected"]

    assert expected[1] / expected[0] == pytest.approx(1.1, abs=0.01)


@pytest.mark.parametrize("model", ["auto", "ols"])
@pytest.mark.parametrize("far", ["0001-01-01", "9999-12-31"])
def test_a_far_date_spoils_no_fit(far, model, recwarn):
    table = scaled(dated(purchases(300), "2024-01-01", 7), [7], 1.5)
    table["Date"] = table["Date"].astype("datetime64[s]").mask(table.index < 2, np.datetime64(far))

    detector, held_out = fit_detector(
        table, Columns("Amount", (*USING, "Date")), Settings(model=model, country="GB"), False
    )

    assert held_out["score"].idxmax() == 7
    assert np.isfinite(detector.measure(table)["score"]).all()
    assert not [str(warning.message) for warning in recwarn]


@pytest.mark.parametrize("seed", range(12))
def test_a_few_distinct_amounts_and_no_other_column(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.choice([0.0, 87.0, 312.0], rng.integers(10, 60), p=rng.dirichlet([3, 3, 3]))

    _, held_out = fit_detector(
        pd.DataFrame({"Amount": amounts}), Columns("Amount", ()), Settings(), False
    )

    assert np.isfinite(held_out["score"]).all()


@pytest.mark.parametrize("options", [{}, {"materiality": 30}, {"min_score": 50}, {"model": "ols"}])
def test_no_range_goes_below_zero_in_a_ledger_with_no_credits(options):
    def fees(rows, seed):
        rng = np.random.default_rng(seed)
        hours = rng.uniform(0, 30, rows).round(1)
        amounts = np.abs(6 + 10 * hours + rng.normal(0, 8, rows)).round(2)
        return pd.DataFrame({"Hours": hours, "Amount": amounts})

    table = fees(300, 1)
    table.loc[0] = 0.0, -1.0

    rows = tested(fees(500, 0), table, ["Hours"], **options)

    assert rows["low"][1:].min() == 0
    assert outside(rows).equals(~table["Amount"].between(rows["low"], rows["high"]))
    assert outside(rows)[0] == (options.keys() <= {"model"})


def test_materiality_changes_the_chance_of_a_flag_but_no_warning():
    columns, fresh = Columns("Amount", tuple(USING)), purchases(30_000, 1, noise=0.1)
    normal = purchases(4000, noise=0.1)
    detector, _ = fit_detector(normal, columns, Settings(materiality=400), True)

    judged = detector.judge(fresh, detector.measure(fresh))

    assert detector.warnings == ()
    assert outside(judged).mean() < 0.006
    assert judged["chance"].sum() == pytest.approx(outside(judged).sum(), rel=0.35)
    assert not fit_detector(normal, columns, Settings(materiality=1e6), True)[0].warnings


def test_two_returns_among_the_normal_rows_show_how_returns_are_booked():
    def returned(table, rows):
        return scaled(table, rows, -1).assign(
            Quantity=table["Quantity"].mask(table.index.isin(rows), -table["Quantity"])
        )

    table = scaled(returned(purchases(100, 1), range(10)), [20], -1)
    rows = tested(returned(purchases(2000), [5, 6]), table)

    assert outside(rows)[:10].sum() <= 1
    assert outside(rows)[20]


@pytest.mark.parametrize("model", ["auto", "ols"])
def test_an_impossible_number_gives_no_astronomical_expectation(model):
    rng = np.random.default_rng(0)
    days = rng.integers(-1, 12, 600).astype(float)
    cost = (300 * np.exp(0.25 * days + rng.normal(0, 0.2, 600))).round(2)
    trips = pd.DataFrame({"Days": days, "Amount": cost})
    trips.loc[0, "Days"] = 366

    learnt = auditkit.audit(trips, "Amount", ["Days"], model=model).rows
    later = tested(trips[1:], trips[:1], ["Days"], model=model)

    for rows in (learnt, later):
        assert rows["expected"].max() < 15 * cost.max()
        assert outside(rows)[0]


def test_one_stray_credit_takes_no_range_below_zero():
    rng = np.random.default_rng(0)
    hours = rng.uniform(0, 30, 500).round(1)
    fees = pd.DataFrame({"Hours": hours, "Amount": abs(6 + 10 * hours + rng.normal(0, 8, 500))})
    fees.loc[0] = 20.0, -200.0

    rows = auditkit.audit(fees.round(2), "Amount", ["Hours"]).rows

    assert rows["low"].min() == 0
    assert outside(rows)[0]


def test_the_only_row_with_an_empty_cell_gets_a_sane_expectation():
    table = purchases(120).assign(Weight=np.random.default_rng(0).uniform(1, 9, 120))
    table.loc[0, "Weight"] = np.nan

    row = auditkit.audit(table, "Amount", [*USING, "Weight"]).rows.iloc[0]

    assert table["Amount"].min() < row["expected"] < table["Amount"].max()
    assert row["high"] < 1e4 * row["expected"]


@pytest.mark.parametrize("wrong", [3, 6, 10])
def test_many_gross_errors_in_a_short_ledger_do_not_widen_its_ranges(wrong):
    rng = np.random.default_rng(wrong)
    hours = rng.permutation(np.arange(10, 50))
    fee = 200 + 30 * hours + rng.normal(0, 10, 40)
    fee[:wrong] *= rng.uniform(5, 9, wrong)

    result = auditkit.audit(pd.DataFrame({"Hours": hours, "Fee": fee.round(2)}), "Fee", ["Hours"])

    honest = result.rows.iloc[wrong:]
    assert ((honest["high"] - honest["low"]) / honest["expected"]).median() < 0.2
    high = result.leads[result.leads["priority"] == "high"]
    assert set(high["rows"].sum()) == set(range(wrong))
