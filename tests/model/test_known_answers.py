import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from simulated import USING, outside, purchases

import auditkit


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("marked", [True, False])
def test_forged_sums_are_high_though_each_column_is_ordinary(noise, marked):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.uniform(50, 150, (600, 2)).round(2), columns=["X1", "X2"])
    table["Y"] = (table["X1"] + table["X2"] + rng.normal(0, noise, 600)).round(2)
    forged = table.index[(table.index >= 400) & ((table["Y"] - 200).abs() > 25)][:8]
    table.loc[forged, "Y"] = rng.uniform(195, 205, 8).round(2)
    normal = pd.Series(table.index < 400) if marked else None

    rows = auditkit.audit(table, target="Y", normal=normal).rows

    assert (rows.loc[forged, "priority"] == "high").all()
    assert (rows.drop(forged)["priority"] == "high").sum() <= 2
    by_size = table["Y"].sort_values().index
    assert not set(forged) & {*by_size[:100], *by_size[-100:]}


@pytest.mark.parametrize("name", ["Longley", "Norris", "Pontius"])
def test_least_squares_matches_nist(data, name):
    certified = json.loads((data / "nist" / "certified.json").read_text())[name]
    table = pd.read_csv(data / "nist" / f"{name}.csv")

    model = auditkit.fit(table, certified["target"], certified["using"], model="ols")

    assert model.coefficients["estimate"].to_dict() == pytest.approx(
        certified["coefficients"], rel=1e-7, abs=0
    )
    assert model.fits[0].regression_r_squared == pytest.approx(certified["r_squared"], rel=1e-10)
    slopes = pd.Series(certified["coefficients"])
    line = slopes["intercept"] + table[certified["using"]] @ slopes[certified["using"]]
    np.testing.assert_allclose(model.score(table).rows["expected"], line, rtol=1e-7)


def overlapping_codes(rows=300):
    """Each vendor sells mostly one item, so their effects are hard to tell apart."""
    table, rng = purchases(rows, items=4, noise=0.1), np.random.default_rng(0)
    usual = table["Item"].str.replace("Item", "Vendor")
    return table.assign(Vendor=usual.mask(rng.random(rows) < 0.1, usual.shift(1, fill_value="V")))


@pytest.mark.parametrize(("model", "theirs"), [("ols", smf.ols), ("robust", smf.rlm)])
def test_every_figure_in_the_table_is_statsmodels_own(model, theirs):
    table = overlapping_codes()
    formula = "np.log(Amount) ~ np.log(Quantity) + C(Item, Sum) + C(Vendor, Sum)"
    full = theirs(formula, table).fit()

    ours = auditkit.fit(table, "Amount", [*USING, "Vendor"], model=model).coefficients

    names = full.params.index.str.replace(r"C\((\w+), Sum\)\[S\.(.+)\]", r"\1: \2", regex=True)
    names = names.str.replace("np.log", "ln").str.replace("Intercept", "intercept")
    figures = np.column_stack([full.params, full.bse, full.tvalues, full.pvalues])
    np.testing.assert_allclose(ours.loc[names], figures, rtol=1e-5, atol=1e-12)
    assert ours.notna().all(axis=None)


def test_an_effect_that_the_rows_cannot_tell_from_another_has_no_p_value():
    table = purchases(300)
    table["Range"] = np.where(table["Item"] < "Item 3", "Basic", "Premium")
    full = smf.ols("np.log(Amount) ~ np.log(Quantity) + C(Item)", table).fit()

    ours = auditkit.fit(table, "Amount", [*USING, "Range"], model="ols").coefficients

    assert ours["p_value"].dropna().index.tolist() == ["ln(Quantity)"]
    assert ours["standard_error"]["ln(Quantity)"] == pytest.approx(full.bse["np.log(Quantity)"])


@pytest.mark.parametrize(("model", "items"), [("auto", 8), ("ols", 900), ("robust", 900)])
def test_a_fit_that_statsmodels_did_not_make_has_estimates_only(model, items):
    table = auditkit.fit(purchases(3000, items=items), "Amount", USING, model=model).coefficients

    assert table["estimate"]["ln(Quantity)"] == pytest.approx(1, abs=0.01)
    assert table.drop(columns="estimate").isna().all(axis=None)


def test_hbk_tells_wrong_rows_from_rows_that_are_only_far_out(data):
    table = pd.read_csv(data / "classics" / "hbk.csv")

    rows = auditkit.audit(table, "Y", ["X1", "X2", "X3"], normal=pd.Series(table.index >= 14)).rows

    assert (rows["priority"][:10] == "high").all()
    assert not outside(rows)[10:14].any()
    assert (rows["forest_p"][10:14] < 0.1).all()


def classic(data, name):
    known = json.loads((data / "classics" / "known_outliers.json").read_text())[name]
    table = pd.read_csv(data / "classics" / f"{name}.csv")
    rows = auditkit.audit(table, known["target"], known["using"]).rows
    return rows.set_axis(rows.index + 1), known["outliers"]


@pytest.mark.parametrize("name", ["hbk", "starsCYG", "telef", "stackloss", "wood"])
def test_published_outliers_lead_with_nothing_marked(data, name):
    rows, outliers = classic(data, name)
    assert set(rows["score"].nlargest(len(outliers)).index) == set(outliers)


@pytest.mark.parametrize("name", ["hbk", "starsCYG", "telef", "wood"])
def test_clustered_outliers_do_not_mask_each_other(data, name):
    rows, outliers = classic(data, name)
    assert outside(rows)[outliers].all()


def test_salinity_leads_with_its_main_outlier(data):
    assert classic(data, "salinity")[0]["score"].idxmax() == 16
