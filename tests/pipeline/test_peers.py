"""Later rows move together: a row is judged by its own part, and the shared part is a lead."""

import re

import numpy as np
import pandas as pd
import pytest
from later_ledgers import CUT, JULY, USING, fit_earlier, later, purchases, raised
from typed_ledgers import invoices

import auditkit

LEDGERS = {
    "steady": {},
    "seasons": {"season": 0.4},
    "steps": {"steps": 0.2, "noise": 0.0},
}
QUOTED = re.compile(
    r"Amount [\d,.]+ is [\d,.]+ (?P<way>above|below) the .+\. The (?P<rows>\d+) other tested rows? "
    r"with Item '(?P<item>.+?)'(?:, Vendor '(?P<vendor>.+?)')? and Date (?P<first>\S+)"
    r"(?: to (?P<last>\S+))? had a median of (?P<median>[\d.]+) a unit of Quantity; "
    r"this one has (?P<own>[\d.]+)\."
)


@pytest.fixture(scope="module", params=LEDGERS)
def case(request):
    table = purchases(**LEDGERS[request.param])
    return fit_earlier(table), later(table)


@pytest.fixture(scope="module")
def steady():
    table = purchases(seed=1)
    return fit_earlier(table), later(table)


@pytest.fixture(scope="module")
def seasons():
    table = purchases(seed=2, season=0.4)
    return fit_earlier(table), later(table)


def every(table, step=50):
    return np.arange(len(table)) % step == 7


def pressing(result):
    return result.leads[result.leads["priority"] != "low"]


def test_doubled_amounts_are_high_and_untouched_ones_are_not(case):
    model, table = case
    doubled = every(table)

    high = model.score(raised(table, doubled, 2)).rows["priority"] == "high"

    assert high[doubled].mean() >= 0.85
    assert high[~doubled].mean() <= 0.01


def test_a_vendors_rise_on_an_item_that_it_mostly_supplies_leads_the_list(case):
    model, table = case
    rise = (table["Vendor"] == "Vendor 3") & (table["Item"] == "Item 3") & (table["Date"] >= JULY)

    before, result = model.score(table), model.score(raised(table, rise, 1.2))

    lead = next(one for one in result.leads[:3].itertuples() if "Vendor 3" in one.reason)
    assert set(table.index[rise]) <= set(lead.rows) and len(lead.rows) <= 1.25 * rise.sum()
    assert lead.at_stake == pytest.approx(0.2 * table["Amount"][rise].sum(), rel=0.35)
    assert len(pressing(result)) <= len(pressing(before)) + 2
    assert (result.rows["priority"][rise] == "high").sum() <= 1


@pytest.mark.parametrize("factor", [1.08, 1.3])
def test_a_market_wide_rise_is_one_lead_and_hides_no_error(steady, factor):
    model, table = steady
    rise, padded = table["Date"] >= JULY, table.index[-20]

    result = model.score(raised(raised(table, rise, factor), table.index == padded, 2))

    (market,) = result.leads["rows"][["shift" in tests for tests in result.leads["tests"]]]
    assert result.leads["rows"][1] == [padded] and padded not in market
    assert len(set(market) ^ set(table.index[rise])) < 0.1 * rise.sum()
    assert list(table.index[result.rows["priority"] == "high"]) == [padded]
    assert len(result.leads) <= len(model.score(table).leads) + 0.01 * len(table)


def test_a_market_wide_rise_of_items_with_one_row_each_makes_no_row_high():
    table = purchases(items=400, rows=2400)
    few = later(table).drop_duplicates("Item")

    result = fit_earlier(table).score(raised(few, True, 1.5))

    assert (result.rows["priority"] == "high").mean() <= 0.01
    assert len(pressing(result)["rows"].iloc[0]) > 0.9 * len(few)


@pytest.mark.parametrize("repriced", [0, 0.3])
def test_a_row_with_no_peers_is_high_unless_new_prices_are_common(repriced):
    table = purchases(items=300, rows=3000, noise=0.0)
    items = table["Item"].str[5:].astype(int)
    table = table[(items < 60) | (table["Date"] < CUT) | ~table["Item"].duplicated(keep="last")]
    new_price = (np.random.default_rng(1).random(300) < repriced)[items[later(table).index]]
    tested = raised(later(table), new_price, 1.15)
    doubled, padded = tested.index[~tested["Item"].duplicated(keep=False) & ~new_price][:2]
    tested.loc[[doubled, padded], "Amount"] *= [2, 1.15]

    priority = fit_earlier(table).score(tested).rows["priority"]

    assert list(priority[[doubled, padded]]) == ["high", "medium" if repriced else "high"]
    assert (priority.drop([doubled, padded]) == "high").mean() <= 0.01


def test_every_row_outside_its_range_is_in_some_lead(case):
    model, table = case

    result = model.score(raised(table, every(table), 1.4))

    outside = table.index[result.rows["verdict"].isin(["residual", "both"])]
    assert set(outside) <= set(result.leads["rows"].explode())


def test_only_the_peer_score_depends_on_other_rows(seasons):
    model, table = seasons
    own = ["expected", "low", "high", "score", "p_value", "verdict"]

    whole, alone = model.score(table).rows, model.score(table[-1:]).rows

    pd.testing.assert_frame_equal(alone[own], whole[own][-1:])
    assert alone["peer_score"].item() == alone["score"].item()
    assert whole["peer_score"].median() < 0.8 * whole["score"].median()


def test_rows_of_the_normal_rows_own_period_keep_their_score():
    table = purchases()
    table = raised(table, every(table), 1.5)

    rows = auditkit.audit(table, "Amount", USING, normal=table.index % 2 == 0).rows

    assert rows["peer_score"].equals(rows["score"])


@pytest.mark.parametrize("time", ["Week", "Year", None])
def test_time_may_be_a_number_or_missing(time):
    table = purchases(seed=3, rows=1500)
    days = (table["Date"] - table["Date"].min()).dt.days
    table = table.assign(Week=days // 7, Year=2000 + days // 46)
    factors = np.random.default_rng(0).lognormal(0, 0.3, 12)[table["Item"].str[5:].astype(int)]
    table = raised(table, table["Date"] >= CUT, factors)
    using = ["Quantity", "Item", *filter(None, [time])]
    tested = later(table)[["Amount", *using]]
    wrong = every(tested)

    rows = fit_earlier(table, using, date="none").score(raised(tested, wrong, 1.4)).rows

    assert wrong[np.argsort(-rows["peer_score"].to_numpy())[: wrong.sum()]].mean() >= 0.9
    assert wrong[np.argsort(-rows["score"].to_numpy())[: wrong.sum()]].mean() < 0.6


def test_the_figures_in_a_reason_are_on_the_sheet(seasons):
    model, table = seasons
    table = raised(raised(table, every(table), 1.6), every(table, 61), 0.6)
    price = table["Amount"] / table["Quantity"]

    reasons = model.score(table).rows["reason"]

    reasons = reasons[reasons.str.contains("comparable tested rows")]
    assert len(reasons) > 15
    for label, reason in reasons.items():
        said = QUOTED.fullmatch(reason)
        like = table["Date"].between(said["first"], said["last"] or said["first"])
        like &= (table["Item"] == said["item"]) & (table.index != label)
        like &= table["Vendor"] == (said["vendor"] or table["Vendor"])
        assert like.sum() == int(said["rows"])
        assert float(said["median"]) == pytest.approx(price[like].median(), abs=0.0051)
        assert float(said["own"]) == pytest.approx(price[label], abs=0.0051)
        assert (price[label] > price[like].median()) == (said["way"] == "above")


@pytest.fixture(scope="module")
def run(seasons):
    model, table = seasons
    rise = (table["Vendor"] == "Vendor 3") & (table["Date"] >= JULY)
    table = raised(raised(table, every(table), 2), rise, 1.2)
    table = pd.concat([table, table[5:8]], ignore_index=True)
    return model, table, model.score(table)


def assert_same(rows, leads, whole):
    pd.testing.assert_frame_equal(rows, whole.rows, check_dtype=False, rtol=1e-9)
    assert leads["reason"].tolist() == whole.leads["reason"].tolist()
    assert leads["rows"].map(set).tolist() == whole.leads["rows"].map(set).tolist()


def test_any_order_gives_the_same(run):
    model, table, whole = run
    result = model.score(table.sample(frac=1, random_state=0))
    assert_same(result.rows.sort_index(), result.leads, whole)


def test_a_saved_model_in_chunks_gives_the_same(run, tmp_path):
    model, table, whole = run
    table.to_parquet(tmp_path / "later.parquet")
    saved = auditkit.load(model.save(tmp_path / "a.model"))
    result = saved.score(tmp_path / "later.parquet", chunk_rows=300)
    assert_same(result.rows, result.leads, whole)


def test_dask_gives_the_same(run):
    model, table, whole = run
    dd = pytest.importorskip("dask.dataframe")
    result = model.score(dd.from_pandas(table, npartitions=3))
    assert_same(result.rows.compute(), result.leads, whole)


def test_marked_rows_in_the_same_file_give_the_same(seasons):
    model, tested = seasons
    table = purchases(seed=2, season=0.4)
    rows = auditkit.audit(table, "Amount", USING, normal=table["Date"] < CUT).rows
    pd.testing.assert_frame_equal(rows.loc[tested.index], model.score(tested).rows)


@pytest.mark.parametrize("size", [0.1, 0.2])
def test_the_stated_sensitivity_is_true_of_the_later_rows(case, size):
    model, table = case
    flagged = []
    for turn in range(8):
        wrong = np.random.default_rng(turn).random(len(table)) < 0.015
        priority = model.score(raised(table, wrong, 1 + size)).rows["priority"]
        flagged += priority[wrong].isin(["high", "medium"]).tolist()

    stated = model.score(table).sensitivity.loc[size, "overstated"]

    assert stated == pytest.approx(np.mean(flagged), abs=0.15)


def test_a_market_wide_rise_does_not_excuse_a_vendor_who_adds_more(steady):
    model, table = steady
    rise = (table["Vendor"] == "Vendor 3") & (table["Date"] >= JULY)

    result = model.score(raised(raised(table, table["Date"] >= JULY, 1.15), rise, 1.2))

    vendor, market = result.leads["rows"][:2]
    assert set(vendor) == set(table.index[rise])
    assert len(market) > 4 * len(vendor) and not set(market) & set(vendor)


def test_no_movement_is_claimed_where_the_model_is_too_weak_to_show_a_doubling():
    table = purchases(rows=1200, noise=1.0)

    leads = fit_earlier(table).score(raised(later(table), True, 1.5)).leads

    assert not leads["reason"].str.contains("moved across|any movement").any()


def test_errors_that_a_market_wide_rise_leaves_over_are_not_a_shift_of_their_own(steady):
    model, table = steady
    rise = table["Date"] >= JULY
    doubled = rise & every(table, 30)

    leads = model.score(raised(raised(table, rise, 1.2), doubled, 2)).leads

    assert sum("shift" in tests for tests in leads["tests"]) == 1
    assert all([label] in leads["rows"].tolist() for label in table.index[doubled])


def test_two_errors_and_an_honest_row_are_not_a_vendors_movement():
    table = purchases(seed=20)
    tested = later(table)

    leads = fit_earlier(table).score(raised(tested, every(tested), 2)).leads

    assert not any("shift" in tests for tests in leads["tests"])


def test_peers_that_bear_the_model_out_leave_a_row_high():
    table = invoices(seed=0)[["Date", "Supplier", "Item", "Quantity", "Net"]]
    table.loc[390, "Net"] = round(1.3 * table["Net"][390], 2)

    rows = auditkit.audit(table, normal=table.index < 300).rows

    assert rows["peer_score"][390] < rows["score"][390]
    assert list(rows.index[rows["priority"] == "high"]) == [390]
