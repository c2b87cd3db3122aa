"""One list of invariants, run over every model and cross-check."""

import numpy as np
import pandas as pd
import pytest
from simulated import USING, outside, purchases, scaled
from sklearn.linear_model import Ridge

import auditkit
from auditkit.settings import CROSS_CHECKS, MODELS

OPTIONS = {
    **{model: {"model": model} for model in MODELS},
    **{check: {"cross_check": check} for check in CROSS_CHECKS[1:]},
    "two checks": {"cross_check": ["forest", "envelope"]},
    "own regressor": {"model": Ridge(1e-3)},
}
PADDED = [3, 50, 700]
NORMAL = purchases(500, seed=1)
TESTED = scaled(purchases(1500, seed=2), PADDED, 1.6)


@pytest.fixture(scope="module", params=OPTIONS)
def options(request):
    return OPTIONS[request.param]


@pytest.fixture(scope="module")
def model(options):
    return auditkit.fit(NORMAL, "Amount", USING, **options)


@pytest.fixture(scope="module")
def rows(model):
    return model.score(TESTED).rows


def test_padded_rows_lead_and_false_alarms_are_near_the_stated_rate(rows):
    assert set(rows["score"].nlargest(3).index) == set(PADDED)
    assert (rows["priority"][PADDED] == "high").all()
    assert 0.001 < outside(rows).drop(PADDED).mean() < 0.03
    assert (rows["forest_p"] < 0.01).mean() < 0.04


def test_range_score_chance_and_verdict_agree(model, rows):
    beyond = (TESTED["Amount"] < rows["low"]) | (TESTED["Amount"] > rows["high"])
    assert beyond.equals(outside(rows))
    assert beyond.equals(rows["p_value"] < 0.01)
    assert beyond.equals(rows["score"] > model.fits[0].cutoff)
    assert rows.sort_values("score")["p_value"].is_monotonic_decreasing
    assert (rows["reason"] != "").equals(rows["verdict"] != "clear")
    np.testing.assert_allclose(rows["difference"], TESTED["Amount"] - rows["expected"])


def test_a_row_is_scored_the_same_alone_or_in_any_order(model, rows):
    measures = ["expected", "low", "high", "score", "p_value", "forest_p", "reason"]
    for part in (TESTED.iloc[[50]], TESTED.sample(200, random_state=0)):
        found = model.score(part).rows[measures]
        pd.testing.assert_frame_equal(found, rows.loc[part.index, measures], rtol=1e-12)


def test_tested_rows_change_neither_the_fit_nor_each_other(options):
    table = pd.concat([NORMAL[:150], TESTED[:100]], ignore_index=True)
    normal = pd.Series(table.index < 150)
    changed = scaled(table, range(200, 250), 7).assign(
        Item=table["Item"].mask(table.index >= 240, "?")
    )

    one, two = (
        auditkit.audit(t, "Amount", USING, normal=normal, **options) for t in (table, changed)
    )

    pd.testing.assert_frame_equal(one.coefficients, two.coefficients, check_exact=True)
    measures = ["expected", "score", "p_value", "forest_score"]
    pd.testing.assert_frame_equal(one.rows[measures][:200], two.rows[measures][:200])


def test_awkward_rows_get_a_finite_score(model):
    table = pd.DataFrame(
        {
            "Item": ["Item 1", None, "New", "Item 1", "Item 1", "Item 1", "Item 1", "Item 1"],
            "Quantity": [np.nan, 3, 3, 0, -4, 1e200, 5, 5],
            "Amount": [50, 50, 50, 50, -50, 50, 0, 1e14],
        }
    )
    found = model.score(table).rows
    assert np.isfinite(found[["expected", "low", "high", "score", "p_value"]]).all(axis=None)
    assert outside(found)[[4, 6, 7]].all()


def test_a_saved_model_scores_exactly_as_the_live_one(options, model, rows, tmp_path):
    if isinstance(options.get("model"), Ridge):
        with pytest.raises(auditkit.InputError, match="cannot be saved"):
            model.save(tmp_path / "own.model")
        assert not (tmp_path / "own.model").exists()
        return
    loaded = auditkit.load(model.save(tmp_path / "saved.model"))
    pd.testing.assert_frame_equal(loaded.score(TESTED).rows, rows, check_exact=True)
