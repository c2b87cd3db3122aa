import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from auditkit.errors import InputError
from auditkit.model import learners
from auditkit.model.learners import LEARNERS, StraightLine, fit_learner
from auditkit.model.nonlinear import kernel_gamma

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
X, LATER = RANDOM.uniform(-2, 2, (1500, 3)), RANDOM.uniform(-2, 2, (300, 3))
NOISE = RANDOM.normal(size=len(X))


def straight(x):
    return 500 + 30 * x[:, 0] - 10 * x[:, 1]


def bent(x):
    return straight(x) + 20 * np.abs(x[:, 0]) + 5 * x[:, 1] * x[:, 2]


def error(learner, x, truth):
    return np.abs(learner.predict(x) - truth(x)).mean()


@pytest.mark.parametrize("name", LEARNERS)
def test_a_bent_relation_is_learnt_despite_outliers(name):
    y = bent(X) + NOISE
    y[:75] += 1e6

    assert error(LinearRegression().fit(X, bent(X)), LATER, bent) > 10
    assert error(fit_learner(name, X, y, seed=0), LATER, bent) < 1.5


@pytest.mark.parametrize("name", LEARNERS)
def test_a_straight_relation_carries_on_past_the_normal_rows(name):
    learner = fit_learner(name, X, straight(X) + NOISE, seed=0)

    assert error(learner, 3 * LATER, straight) < 3


@pytest.mark.parametrize("name", LEARNERS)
def test_ten_exact_rows_are_enough(name):
    assert error(fit_learner(name, X[:10], straight(X[:10]), seed=0), LATER, straight) < 0.1


@pytest.mark.parametrize("name", LEARNERS)
def test_with_no_columns_the_usual_value_is_expected(name):
    learner = fit_learner(name, X[:, :0], 40 + NOISE, seed=0)

    assert learner.predict(LATER[:2, :0]) == pytest.approx([40, 40], abs=0.2)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
@pytest.mark.parametrize("name", LEARNERS)
def test_the_unit_of_the_target_does_not_matter(name, unit):
    x, y = X[:200], (bent(X) + NOISE)[:200]
    scaled = fit_learner(name, x, unit * y, seed=0).predict(LATER) / unit

    assert scaled == pytest.approx(fit_learner(name, x, y, seed=0).predict(LATER), rel=1e-4)


def test_the_tree_finds_two_tariffs():
    dearer = X[:, 2] > 0.7
    root = fit_learner("tree", X, np.where(dearer, 50, 20) * X[:, 0] + NOISE, seed=0).root

    assert (root.column, root.limit) == (2, pytest.approx(0.7, abs=0.01))
    assert root.below.predict(np.array([[1.0, 0, 0]])) == pytest.approx(20, abs=0.3)
    assert root.above.predict(np.array([[1.0, 0, 1]])) == pytest.approx(50, abs=0.3)


def test_the_tree_does_not_split_on_noise():
    assert isinstance(fit_learner("tree", X, straight(X) + NOISE, seed=0).root, StraightLine)


def test_reweighting_reaches_the_exact_support_vector_solution():
    x = X[:150]
    y = np.sin(2 * x[:, 0]) + 0.2 * NOISE[:150]
    exact = SVR(C=learners.COST, epsilon=learners.TUBE, gamma=kernel_gamma(x)).fit(x, y)
    kernel = learners._kernel(x, x, kernel_gamma(x))
    weights = learners._minimise(kernel, y - exact.intercept_, kernel)

    assert kernel @ weights + exact.intercept_ == pytest.approx(exact.predict(x), abs=0.05)


def test_an_interrupt_stops_the_network(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPRegressor, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit_learner("mlp", X[:50], bent(X[:50]), seed=0)


def test_a_supplied_regressor_is_copied_and_seeded():
    regressor = make_pipeline(StandardScaler(), RandomForestRegressor(n_estimators=3))
    first, again, other = (
        fit_learner(regressor, X, bent(X), seed).predict(LATER) for seed in (1, 1, 2)
    )

    assert first.tolist() == again.tolist() != other.tolist()
    assert regressor[-1].random_state is None
    assert not hasattr(regressor[-1], "estimators_")


def test_a_supplied_regressors_warning_goes_into_the_note():
    assert "converged" in fit_learner(MLPRegressor(max_iter=1), X, bent(X), seed=0).note


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "not a scikit-learn regressor"),
        (LinearRegression, "not a scikit-learn regressor"),
        (GammaRegressor(), "GammaRegressor cannot be used"),
        ("trees", "Did you mean 'tree'"),
    ],
)
def test_an_unusable_model_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        fit_learner(model, X, NOISE, seed=0)


def test_an_expectation_that_is_not_finite_is_refused():
    regressor = TransformedTargetRegressor(func=np.log, inverse_func=np.exp)
    learner = fit_learner(regressor, X, np.exp(X[:, 0]), seed=0)

    with np.errstate(over="ignore"), pytest.raises(InputError, match="no finite expectation"):
        learner.predict(np.array([[1e4, 0, 0]]))
