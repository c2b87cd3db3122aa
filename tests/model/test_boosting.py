"""Trees kept as arrays must predict what scikit-learn's own do."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from auditkit.model import tuning
from auditkit.model.boosting import Feature, boost

ROWS = 1500
EVERY, TURNS = np.ones(ROWS, dtype=bool), np.arange(ROWS)


def features(seed):
    rng = np.random.default_rng(seed)
    plain, gridded, logged = rng.lognormal(size=(3, ROWS))
    plain[::7], logged[::5] = np.nan, np.nan
    return [Feature(plain), Feature(gridded, 0.3), Feature(logged, 0.5, logged=True)]


@pytest.mark.parametrize("params", [tuning.CORRECTION_TREES, tuning.SCALE_TREES])
def test_the_arrays_predict_as_scikit_learn_does(params, monkeypatch):
    monkeypatch.setattr(tuning, "ONE_TRIAL_ROWS", 0)  # so that every fold has as many trees
    learnt, fresh = features(0), features(1)
    fresh[1].values[::9] = np.nan  # a column that had no empty cell
    y = 1 + sum(np.nan_to_num(feature.values, nan=3).clip(0, 2) for feature in learnt)

    trees, held_out = boost(learnt, y, EVERY, TURNS, params)

    x, later = (np.column_stack([one.rounded() for one in each]) for each in (learnt, fresh))
    rounds, each_fold = len(trees.sizes) // 3, []
    for fold in range(3):
        theirs = HistGradientBoostingRegressor(**params | {"max_iter": rounds}, random_state=0)
        predicted = theirs.fit(x[fold != TURNS % 3], y[fold != TURNS % 3]).predict(later)
        each_fold.append(np.log(predicted) if params["loss"] == "gamma" else predicted)
    found = trees.total([feature.values for feature in fresh])
    np.testing.assert_allclose(found, np.mean(each_fold, axis=0))
    assert np.corrcoef(held_out, y)[0, 1] > 0.9


def test_noise_gets_no_trees():
    y = np.random.default_rng(5).normal(size=ROWS)
    columns = [*features(0), Feature(np.full(ROWS, np.nan))]

    trees, held_out = boost(columns, y, EVERY, TURNS, tuning.CORRECTION_TREES)

    assert trees is None
    assert not held_out.any()


def test_an_optional_step_can_be_switched_off_for_a_while():
    with tuning.without("boosting"):
        assert (tuning.uses("boosting"), tuning.uses("price lists")) == (False, True)
    assert tuning.uses("boosting")
    with pytest.raises(ValueError, match="bosting"), tuning.without("bosting"):
        pass
