"""What the model alone expects of rows that come after the normal ones."""

import numpy as np
import pandas as pd
import pytest
from later_ledgers import START, fit_earlier, later, purchases, raised

import auditkit
from auditkit.model import tuning


def years(table):
    return (table["Date"] - START).dt.days / 365


def yearly_change(model, table):
    """Of the expectation, between 52 and 104 weeks after each row."""
    first, second = (
        model.score(table.assign(Date=table["Date"] + pd.Timedelta(weeks=weeks))).rows["expected"]
        for weeks in (52, 104)
    )
    return (second / first).median() - 1


def outside(model, table):
    return model.score(later(table)).rows["verdict"].isin(["residual", "both"]).mean()


@pytest.mark.parametrize("model", ["auto", "ols"])
@pytest.mark.parametrize("peak_month", [0, 1.5, 3, 7.5])
def test_nine_months_of_a_season_are_no_trend(model, peak_month):
    table = purchases(rows=800)
    table = raised(table, True, np.exp(0.4 * np.cos(2 * np.pi * (years(table) - peak_month / 12))))

    assert yearly_change(fit_earlier(table, model=model), later(table)[:50]) == pytest.approx(0)


@pytest.mark.parametrize("model", ["auto", "ols", "robust"])
@pytest.mark.parametrize("rate", [0, 0.15])
def test_only_a_real_trend_is_carried_forward(model, rate):
    table = purchases(seed=4, rows=800)
    table = raised(table, True, (1 + rate) ** years(table))

    change = yearly_change(fit_earlier(table, model=model), later(table)[:50])

    assert change == pytest.approx(rate, rel=0.2)


def test_the_range_of_later_rows_allows_for_the_drift_that_the_normal_rows_show():
    table = purchases(seed=5, items=30, rows=4000, noise=0.01)
    walks = np.random.default_rng(0).normal(0, 0.01, (30, 457)).cumsum(axis=1)
    item, day = table["Item"].str[5:].astype(int), (table["Date"] - START).dt.days
    table = raised(table, True, np.exp(walks[item, day]))
    with tuning.without("later drift"):
        narrow = fit_earlier(table)

    assert outside(fit_earlier(table), table) < 0.03 < 0.06 < outside(narrow, table)


def test_steady_prices_widen_no_range():
    table = purchases(seed=6)
    with tuning.without("later drift"):
        narrow = fit_earlier(table)

    rows = [model.score(later(table)).rows for model in (narrow, fit_earlier(table))]

    pd.testing.assert_frame_equal(*rows)


def test_an_impossible_year_is_flagged_though_no_salary_is_expected_below_zero():
    rng = np.random.default_rng(0)
    hired = rng.integers(1985, 2020, 500)
    pay = pd.DataFrame({"Hired": hired, "Pay": 900.0 * (2070 - hired) + rng.normal(0, 3000, 500)})
    model = auditkit.fit(pay.round(), "Pay", ["Hired"])

    row = model.score(pd.DataFrame({"Hired": [4000], "Pay": [60_000.0]})).rows.iloc[0]

    assert (row["expected"], row["priority"]) == (0, "high")
    assert row["high"] < 60_000


@pytest.mark.parametrize("steps", [True, False])
def test_a_week_number_tells_the_time_as_a_date_does(steps):
    table = purchases(seed=5, items=30, rows=4000, noise=0 if steps else 0.01)
    rng = np.random.default_rng(0)
    moves = 0.1 * (rng.random((30, 457)) < 0.01) if steps else rng.normal(0, 0.01, (30, 457))
    item, day = table["Item"].str[5:].astype(int), (table["Date"] - START).dt.days
    table = raised(table, True, np.exp(moves.cumsum(axis=1)[item, day])).assign(Week=day // 7)
    table = table[["Amount", "Quantity", "Item", "Week"]]

    model = auditkit.fit(table[table["Week"] < 39], "Amount", ["Quantity", "Item", "Week"])

    verdicts = model.score(table[table["Week"] >= 39]).rows["verdict"]
    assert verdicts.isin(["residual", "both"]).mean() < 0.05


def test_a_mis_keyed_year_is_not_excused_as_a_later_one():
    rng = np.random.default_rng(0)
    hired = rng.integers(1985, 2020, 500)
    pay = pd.DataFrame({"Year": hired, "Pay": 900.0 * (2070 - hired) + rng.normal(0, 3000, 500)})
    model = auditkit.fit(pay.round(), "Pay", ["Year"])

    rows = model.score(pd.DataFrame({"Year": [2021, 4000], "Pay": [44_000.0, 60_000.0]})).rows

    assert rows["priority"].tolist() == ["", "high"]
