import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from auditkit import ResidualDetector
from auditkit.errors import InputError
from auditkit.settings import MODELS


def sums(rows, seed):
    """The last column is the sum of the others."""
    random = np.random.default_rng(seed)
    terms = random.uniform(100, 200, (rows, 2))
    return np.column_stack([terms, terms.sum(axis=1) + random.normal(size=rows)])


def purchases(rows, seed):
    random = np.random.default_rng(seed)
    item = pd.Series(random.choice(["Paper", "Toner", "Desk"], rows))
    quantity = random.integers(1, 30, rows)
    price = item.map({"Paper": 5, "Toner": 35, "Desk": 200}) * random.normal(1, 0.02, rows)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 365, rows), unit="D")
    return pd.DataFrame({"Amount": price * quantity, "Item": item, "Units": quantity, "Date": days})


HONEST_THEN_FORGED = np.array([[120, 150, 270], [120, 150, 300]])


@parametrize_with_checks([ResidualDetector()])
def test_scikit_learns_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the array API check skips itself
    check(estimator)


def test_column_names_are_checked_as_scikit_learn_does():
    check_dataframe_column_names_consistency("ResidualDetector", ResidualDetector())


@pytest.mark.parametrize("model", [*MODELS, LinearRegression()], ids=str)
def test_a_forged_sum_is_an_outlier(model):
    detector = ResidualDetector(model=model).fit(sums(400, seed=0))

    assert detector.predict(HONEST_THEN_FORGED).tolist() == [1, -1]


def test_the_share_of_outliers_follows_the_confidence():
    labels = ResidualDetector(confidence=0.9).fit(sums(1000, seed=0)).predict(sums(2000, seed=1))

    assert (labels == -1).mean() == pytest.approx(0.1, abs=0.03)


def test_fitted_rows_do_not_vouch_for_themselves():
    memoriser = ResidualDetector(model=KNeighborsRegressor(1), confidence=0.9)

    assert (memoriser.fit_predict(sums(500, seed=0)) == -1).mean() == pytest.approx(0.1, abs=0.03)


def test_it_ends_a_pipeline_and_ignores_y():
    pipeline = make_pipeline(SimpleImputer(), ResidualDetector())
    pipeline.fit(sums(200, seed=0), np.zeros(200))

    assert pipeline.predict(HONEST_THEN_FORGED).tolist() == [1, -1]


def test_a_table_may_hold_text_dates_and_empty_cells():
    detector = ResidualDetector("amount").fit(purchases(400, seed=0))
    later = pd.DataFrame(
        {
            "Amount": [350, 700, np.nan, 350],
            "Item": ["toner", "Toner", "Toner", None],
            "Units": 10,
            "Date": pd.Timestamp("2025-07-01"),
        },
        index=["a", "a", "b", "c"],
    )

    assert detector.predict(later).tolist() == [1, -1, -1, 1]
    assert np.isnan(detector.score_samples(later)).tolist() == [False, False, True, False]


def test_fit_predict_finds_the_wrong_rows_that_it_was_fitted_on():
    table = purchases(400, seed=0)
    table.loc[:9, "Amount"] *= 2
    labels = ResidualDetector(0).fit_predict(table)

    assert (labels[:10] == -1).all()
    assert (labels[10:] == -1).mean() < 0.03


def test_untidy_column_names_change_nothing():
    table = purchases(60, seed=0)
    untidy = table.set_axis([" Amount,  net ", "It\nem", "", "Date "], axis="columns")
    tidy_scores = ResidualDetector("Amount").fit(table).score_samples(table)
    scores = ResidualDetector(" Amount,  net ").fit(untidy).score_samples(untidy)

    assert scores.tolist() == tidy_scores.tolist()


def test_using_and_codes_take_positions():
    random = np.random.default_rng(0)
    account = random.integers(0, 3, 300)
    amount = np.array([100, 900, 300])[account] + random.normal(size=300)
    x = np.column_stack([amount, account, 1.2 * amount])
    detector = ResidualDetector(0, using=[1], codes=[1], model="ols").fit(x)

    assert detector.predict([[900, 1, 1080], [300, 1, 360]]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"target": "Amout"}, "Did you mean 'Amount'"),
        ({"target": 4}, "no column 4"),
        ({"target": "Item"}, "Item holds no amounts"),
        ({}, "Date holds no amounts"),
        ({"target": 0, "contamination": 0.7}, "contamination"),
        ({"target": 0, "confidence": 0}, "confidence"),
    ],
)
def test_bad_parameters_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        ResidualDetector(**params).fit(purchases(50, seed=0))
