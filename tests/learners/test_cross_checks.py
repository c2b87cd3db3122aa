import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from threadpoolctl import threadpool_limits

from auditkit.errors import InputError
from auditkit.model import trees
from auditkit.model.cross_checks import fit_cross_check
from auditkit.model.nonlinear import FEWEST_ROWS_PER_CENTRE, centres_of
from auditkit.settings import CROSS_CHECKS, Settings

ROOT = Path(__file__).parents[2]


def cloud(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


@pytest.mark.parametrize(
    ("x", "params"),
    [
        (cloud(1000, 4), {}),
        (cloud(5, 1), {}),
        (cloud(1, 2), {}),
        (np.zeros((20, 2)), {}),
        (cloud(500, 3).round(), {"n_estimators": 7, "bootstrap": True, "n_jobs": 2}),
        (cloud(500, 6), {"max_features": 0.5, "max_samples": 9000, "random_state": 5}),
        (cloud(6000, 3), {"n_estimators": 5, "max_samples": 1.0}),  # over 256 leaves a tree
    ],
)
@pytest.mark.filterwarnings("ignore:max_samples")
def test_the_forest_scores_exactly_as_scikit_learn_does(x, params, monkeypatch):
    monkeypatch.setattr(trees, "GROUP_NODES", 5000)
    theirs = IsolationForest(**{"random_state": 3} | params).fit(x)
    ours = fit_cross_check("forest", x, Settings(seed=3, forest_params=params))
    limits = theirs.estimators_[0].tree_.threshold
    on_the_limits = np.repeat(limits[:, None], x.shape[1], axis=1)
    rows = np.vstack([x, 2 * cloud(1000, x.shape[1], seed=1), on_the_limits])

    np.testing.assert_allclose(ours.score(rows), -theirs.score_samples(rows), rtol=1e-12)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_estimator": 5}, "Did you mean 'n_estimators'"),
        ({"n_estimators": 0}, "n_estimators"),
        ({"max_samples": "lots"}, "max_samples"),
        ({"max_samples": -5}, "max_samples"),
        ({"max_samples": 1e-9}, "max_samples"),
        ({"max_features": 9}, "max_features"),
    ],
)
def test_a_bad_forest_parameter_is_refused_by_name(params, message):
    with pytest.raises(InputError, match=message):
        fit_cross_check("forest", cloud(50, 2), Settings(forest_params=params))


def test_a_forest_parameter_with_no_effect_is_mentioned():
    settings = Settings(forest_params={"contamination": 0.1, "n_estimators": 3})

    assert "--forest-threshold" in fit_cross_check("forest", cloud(50, 2), settings).note


def test_an_unknown_cross_check_is_refused():
    with pytest.raises(InputError, match="Did you mean 'ocsvm'"):
        fit_cross_check("svm", cloud(50, 2), Settings())


@pytest.mark.parametrize("columns", [1, 4])
@pytest.mark.parametrize("name", CROSS_CHECKS)
def test_a_far_row_is_odder_than_nearly_all_normal_ones(name, columns):
    check = fit_cross_check(name, cloud(400, columns), Settings())
    far = np.outer([5, -5, 1e6], np.ones(columns))

    assert check.score(far).min() > np.quantile(check.score(cloud(400, columns, seed=1)), 0.98)


@pytest.mark.parametrize("name", ["ocsvm", "envelope", "autoencoder"])
def test_a_rare_combination_of_usual_values_is_odd(name):
    x = cloud(600, 1) + 0.1 * cloud(600, 2, seed=1)
    check = fit_cross_check(name, x, Settings())

    assert check.score(np.array([[1.5, -1.5]]))[0] > np.quantile(check.score(x), 0.99)


def test_a_cluster_of_outliers_does_not_stretch_the_envelope():
    x = cloud(500, 3)
    x[:100] = 8 + 0.1 * x[:100]
    scores = fit_cross_check("envelope", x, Settings()).score(x)

    assert scores[:100].min() > 2 * scores[100:].max()


@pytest.mark.parametrize("name", ["ocsvm", "envelope", "autoencoder"])
def test_sampling_is_stated(name):
    assert "learns from a random" in fit_cross_check(name, cloud(25_000, 2), Settings()).note


def test_even_a_lone_row_is_averaged_with_others():
    x = np.vstack([cloud(200, 2), [[1000, 1000]]])
    centres, sizes = centres_of(x)

    assert sizes.min() == FEWEST_ROWS_PER_CENTRE
    assert centres.max() < 340
    assert sizes @ centres == pytest.approx(x.sum(axis=0))


def test_mean_auc_on_the_odds_sets_is_no_more_than_002_behind_scikit_learns(data):
    benchmark = runpy.run_path(str(ROOT / "benchmarks" / "odds.py"))
    with threadpool_limits(1):
        table = benchmark["measure"](data / "odds", seeds=1, names=benchmark["RIVALS"])
    means = table.mean().unstack()

    assert table.shape == (8, 6)
    assert (means["auditkit"] >= means["scikit-learn"] - 0.02).all()


def test_the_boundaries_example_shows_what_the_docs_say(tmp_path):
    pytest.importorskip("matplotlib")
    example = runpy.run_path(str(ROOT / "examples" / "boundaries.py"))
    example["draw"](tmp_path / "boundaries.png")
    clusters, between = example["shapes"]()["Two clusters"], np.zeros((1, 2))
    flagged = [
        name
        for name in example["CHECKS"]
        if example["beyond_boundary"](name, clusters, between) > 0
    ]

    assert (tmp_path / "boundaries.png").read_bytes().startswith(b"\x89PNG")
    assert flagged == ["ocsvm", "forest"]
