"""What `auditkit.audit` promises of its rows."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests
from supplies import COLUMNS, PADDED, saved, supplies

import auditkit
from auditkit.records.findings import RESULT_COLUMNS

MEASURES = ["expected", "low", "high", "score", "p_value", "forest_score", "forest_p", "verdict"]


@pytest.fixture(scope="module")
def result():
    return auditkit.audit(supplies(), normal="status = ok", **COLUMNS)


def test_forged_sums_are_high_though_each_value_is_ordinary():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"X1": rng.normal(100, 15, 1000), "X2": rng.normal(100, 15, 1000)})
    table["Y"] = table["X1"] + table["X2"] + rng.normal(0, 1, 1000)
    forged = [900, 930, 960, 990]
    table.loc[forged] = [[90, 90, 215], [110, 110, 190], [88, 95, 210], [112, 104, 188]]

    rows = auditkit.audit(table, target="Y", normal=table.index < 700).rows

    assert (rows.loc[forged, "priority"] == "high").all()
    assert table["Y"].rank(pct=True)[forged].between(0.2, 0.8).all()


def test_good_leverage_points_are_inside_the_range_but_rare(data):
    table = pd.read_csv(data / "classics" / "hbk.csv")[["X1", "X2", "X3", "Y"]]

    rows = auditkit.audit(table, "Y", ["X1", "X2", "X3"], normal=table.index >= 14).rows

    assert (rows["priority"][:10] == "high").all()
    assert table["Y"][10:14].between(rows["low"][10:14], rows["high"][10:14]).all()
    assert (rows["forest_p"][10:14] < 0.1).all()


def test_rows_have_the_published_columns(result):
    rows = result.rows

    assert tuple(rows.columns) == RESULT_COLUMNS
    assert rows["role"].tolist() == ["reference", "tested"] * 300
    assert (rows["priority"][PADDED] == "high").all()
    assert ((rows["reason"] == "") == (rows["verdict"] == "clear")).all()
    assert ((rows["priority"] == "") == (rows["verdict"] == "clear")).all()


def test_high_is_benjamini_hochberg_within_each_role():
    table = supplies(4000)
    table.loc[1:300:2, "Amount"] *= np.linspace(1.03, 1.12, 150)

    rows = auditkit.audit(table, normal="Status=OK", **COLUMNS).rows

    assert {"high", "medium"} <= set(rows["priority"])
    for _, of_role in rows.groupby("role"):
        survives = multipletests(of_role["p_value"], 0.1, "fdr_bh")[0]
        outside = of_role["verdict"].isin(["both", "residual"])
        assert ((of_role["priority"] == "high") == (outside & survives)).all()


def test_tested_rows_change_neither_the_fit_nor_each_other(result):
    table = supplies()
    table.loc[1:199:2, ["Amount", "Item", "Vendor"]] = [99_999.0, "Item 99", "Vendor 99"]

    changed = auditkit.audit(table.drop(index=[3, 5]), normal="Status=OK", **COLUMNS)

    pd.testing.assert_frame_equal(changed.coefficients, result.coefficients)
    pd.testing.assert_frame_equal(changed.rows.loc[200:, MEASURES], result.rows.loc[200:, MEASURES])


def test_a_repeated_index_and_clashing_names_survive(result):
    table = supplies().rename(columns={"Memo": "score"}).set_axis(["a", "b", "c"] * 200)
    before = table.copy()

    again = auditkit.audit(table, normal=table["Status"] == "OK", **COLUMNS)
    table.iloc[PADDED[0], 0] = "changed afterwards"

    assert again.rows.index.equals(before.index)
    assert again.rows["score"].tolist() == result.rows["score"].tolist()
    worst = again.flagged.head(3)
    assert set(worst["score (input)"]) == {f"private remark {at}" for at in PADDED}
    assert set(worst["Invoice"]) == set(before["Invoice"].iloc[PADDED])
    assert worst["score"].is_monotonic_decreasing


def test_a_mask_follows_its_labels():
    table = supplies()

    rows = auditkit.audit(table, normal=(table["Status"] == "OK")[::-1], **COLUMNS).rows

    assert rows["role"].tolist() == ["reference", "tested"] * 300


def test_with_nothing_marked_every_row_is_tested_and_the_result_says_so():
    result = auditkit.audit(supplies().drop(columns="Status"), **COLUMNS)

    assert (result.rows["role"] == "tested").all()
    assert set(result.flagged.index[:3]) == set(PADDED)
    assert "no rows are marked normal" in repr(result)


def test_an_unreadable_cell_is_named_and_every_cent_is_accounted_for(tmp_path):
    table = supplies().astype({"Amount": object, "Quantity": object})
    table.loc[10, "Quantity"], table.loc[11, "Amount"], table.loc[13, "Amount"] = (
        "#REF!",
        "12..5",
        None,
    )
    cents = round(100 * supplies()["Amount"].drop([11, 13]).sum())

    result = auditkit.audit(saved(table, tmp_path / "ledger.xlsx"), normal="Status=OK", **COLUMNS)

    rows, (account,) = result.rows, result.findings.accounts
    assert rows.index[rows["verdict"] == "unscored"].tolist() == [10, 11, 13]
    assert "E12" in rows["reason"][10] and "F13" in rows["reason"][11] and rows["reason"][13]
    assert result.fits[0].before.rows == 299
    assert (account.reference.rows, account.tested.rows, account.unscored.rows) == (299, 298, 3)
    assert account.records.amount * 100 == cents


def test_currencies_are_never_added():
    table = supplies().assign(Currency=["EUR", "EUR", "JPY", "JPY"] * 150)
    table.loc[table["Currency"] == "JPY", "Amount"] *= 100
    totals = table.groupby("Currency")["Amount"].sum()
    control = f"EUR={totals['EUR']:.2f}; JPY={totals['JPY'] - 5:.2f}"

    findings = auditkit.audit(table, normal="Status=OK", control_total=control, **COLUMNS).findings

    assert [(each.currency, each.control_difference) for each in findings.accounts] == [
        ("EUR", 0),
        ("JPY", 5),
    ]
    assert "5.00 JPY more than the control total" in " ".join(findings.warnings)


def test_known_rows_are_never_fitted_on_and_are_counted():
    table = supplies().assign(Case=None)
    table.loc[[*PADDED, 0], "Case"] = "fraud"

    result = auditkit.audit(table, normal="Status=OK", known="Case=fraud", **COLUMNS)

    assert result.fits[0].before.rows == 299 and result.rows["role"][0] == "tested"
    high = result.findings.known[0]
    assert (high.caught, high.known) == (3, 4)
    assert high.flagged == (result.rows.query("role == 'tested'")["priority"] == "high").sum()


@pytest.mark.parametrize(("top", "flagged"), [(2, 2), (25, 25), ("4%", 12), (5000, 300)])
def test_top_flags_that_many_tested_rows(top, flagged):
    rows = auditkit.audit(supplies(), normal="Status=OK", top=top, **COLUMNS).rows

    assert rows.query("role == 'tested'")["priority"].isin(["high", "medium"]).sum() == flagged


def test_a_heading_with_a_comma_needs_no_quotes():
    table = supplies().rename(columns={"Quantity": "Quantity, boxes"})

    assert auditkit.audit(table, "Amount", "Quantity, boxes,Item").columns.using == (
        "Quantity, boxes",
        "Item",
    )


def test_the_summary_says_which_unflagged_rows_it_holds():
    result = auditkit.audit(supplies(12_000), normal="Status=OK", **COLUMNS)

    findings, tested = result.findings, result.rows.query("role == 'tested'")
    promised = (tested["score"] > findings.near_score) | (
        tested["forest_p"] < findings.near_forest_p
    )
    assert 1000 < promised.sum() < len(tested)
    assert tested.index[promised].isin([*findings.near.index, *findings.flagged.index]).all()
    assert findings.scores.tested.sum() == findings.residuals.reference.sum() == 6000


def test_similar_rows_are_normal_and_of_the_same_item(result):
    findings = result.findings

    similar = findings.similar_cells.loc[list(findings.flagged["similar"][PADDED[0]])]

    assert len(similar) == 3 and (similar["Status"] == "OK").all()
    assert (similar["Item"] == supplies()["Item"][PADDED[0]]).all()
    assert findings.similar_places[similar.index[0]] == f"row {similar.index[0] + 2}"


def test_similar_rows_share_the_code_that_sets_the_price():
    result = auditkit.audit(supplies(), target="Amount", using=["Quantity", "Item", "Vendor"])

    for record in PADDED:
        similar = supplies().loc[list(result.findings.flagged["similar"][record])]
        assert similar["Item"].tolist() == [supplies()["Item"][record]] * 3
