"""One list of checks for every cross-check and every learner."""

import dataclasses
from functools import cache

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from auditkit.model import cross_checks, learners
from auditkit.settings import CROSS_CHECKS, Settings
from auditkit.store.model_schema import SCHEMA

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.parametrize("name", [*CROSS_CHECKS, *learners.LEARNERS]),
]

ROWS = np.random.default_rng(0).normal(size=(300, 5))
OTHERS = np.random.default_rng(1).normal(size=(2500, 5))
AWKWARD = {
    "five rows": ROWS[:5],
    "one row": ROWS[:1],
    "one column": ROWS[:, :1],
    "all constant": np.ones((30, 2)),
    "collinear and constant": np.column_stack([ROWS[:, 0], -ROWS[:, 0], np.zeros(300)]),
    "more columns than rows": ROWS[:40].T,
}


def fit(name, x):
    if name in CROSS_CHECKS:
        return cross_checks.fit_cross_check(name, x, Settings())
    return learners.fit_learner(name, x, 100 + 10 * np.abs(x[:, 0]) + np.sin(x[:, -1]), seed=0)


@cache
def fitted(name):
    return fit(name, ROWS)


def apply(model, x):
    return model.score(x) if hasattr(model, "score") else model.predict(x)


def with_arrays(value, change):
    """A copy with each array changed. Fails on anything that a model file cannot hold."""
    if isinstance(value, np.ndarray):
        assert value.dtype.kind in "fib"
        return change(value)
    if isinstance(value, tuple):
        return tuple(with_arrays(item, change) for item in value)
    if type(value) in (str, int, float):
        return value
    assert type(value) in [kind for kind, _ in SCHEMA.values()]
    fields = dataclasses.fields(value)
    return type(value)(*(with_arrays(getattr(value, field.name), change) for field in fields))


def test_a_rows_figure_does_not_depend_on_the_other_rows(name):
    model = fitted(name)
    together = apply(model, OTHERS)

    np.testing.assert_array_equal(apply(model, OTHERS[::-7]), together[::-7])
    np.testing.assert_array_equal(apply(model, np.asfortranarray(OTHERS)), together)
    assert [apply(model, OTHERS[[row]])[0] for row in range(10)] == together[:10].tolist()
    assert apply(model, OTHERS[:0]).shape == (0,)


def test_the_thread_count_changes_nothing(name):
    with threadpool_limits(1):
        alone = apply(fit(name, ROWS), OTHERS)

    np.testing.assert_array_equal(alone, apply(fitted(name), OTHERS))


@pytest.mark.parametrize("shape", AWKWARD)
def test_awkward_columns_give_finite_figures(name, shape):
    x = AWKWARD[shape]

    assert np.isfinite(apply(fit(name, x), np.vstack([x, x + 1, x - 1e50]))).all()


def test_a_copy_made_field_by_field_agrees(name):
    copy = with_arrays(fitted(name), np.array)

    np.testing.assert_array_equal(apply(copy, OTHERS), apply(fitted(name), OTHERS))


def test_no_row_is_kept(name):
    kept = []
    with_arrays(fitted(name), lambda array: kept.append(array.ravel()))

    assert not np.isin(ROWS, np.concatenate(kept)).any()


def test_arrays_cut_short_are_refused(name):
    damaged = with_arrays(fitted(name), lambda array: array[..., :-1])

    with pytest.raises((ValueError, IndexError)):
        apply(damaged, OTHERS[:10])
