import numpy as np
import pandas as pd
import pytest

from auditkit.keys import Runs, joint_ids, sort_order

KINDS = [[0, 1, 2], [-(2**63), 0, 2**63 - 1], [0, 2**40, 7], [True, False], [0.5, -1e300, 2.0]]


def keys(seed):
    rng = np.random.default_rng(seed)
    return [rng.choice(KINDS[kind], 40 * (seed % 5)) for kind in rng.integers(len(KINDS), size=4)]


@pytest.mark.parametrize("seed", range(20))
def test_keys_of_any_width_sort_and_group_as_numpy_and_pandas_do(seed):
    parts = keys(seed)
    assert sort_order(*parts).tolist() == np.lexsort(parts[::-1]).tolist()
    groups = pd.DataFrame(dict(enumerate(parts))).groupby([0, 1, 2, 3], sort=False).ngroup()
    assert joint_ids(*parts).tolist() == groups.tolist()


def test_runs_sum_up_each_group():
    runs, values = Runs(np.array([7, 7, 7, 7, 3, 9])), np.array([4.0, 9, 1, 9, 5, 2])
    assert runs.total(values).tolist() == [23, 5, 2]
    assert runs.best(values).tolist() == [1, 4, 5]
    np.testing.assert_equal(runs.median(values, values != 5), [6.5, np.nan, 2])
    np.testing.assert_equal(runs.previous(values, 0), [0, 4, 9, 1, 0, 0])
