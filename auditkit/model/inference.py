"""The textbook fits behind `--model ols` and `robust`, and their t-tests, by statsmodels."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from auditkit.model import tuning
from auditkit.model.design import term_values
from auditkit.model.inputs import Inputs
from auditkit.model.regression import NO_PENALTY, Regression


def textbook_fit(
    fit: Regression, inputs: Inputs, robust: bool
) -> tuple[Regression, np.ndarray | None]:
    """Least squares or Huber's regression of the usable rows, with no effect shrunk.

    Also gives the standard error, t and p-value of the intercept, each term and each slot; NaN
    where the rows cannot tell that coefficient from others. There are none if statsmodels cannot
    fit the design: least squares is then solved sparsely, and a robust fit stays as it was.
    """
    penalties, usable = np.full(len(fit.penalties), NO_PENALTY), fit.usable
    plain = replace(fit, adapts=False, weights=np.ones(len(usable)), penalties=penalties)
    width = len(fit.spec.terms) + len(fit.solution)
    cells = width * int(usable.sum())
    most_work = tuning.HUBER_WORK if robust else tuning.OLS_WORK
    if cells > tuning.TEXTBOOK_CELLS or cells * width > most_work:
        start = replace(plain, solution=np.zeros(len(fit.solution)))
        return (fit if robust else start.solved().reweighed()), None

    from statsmodels.regression.linear_model import OLS
    from statsmodels.robust.robust_linear_model import RLM

    x, contrasts = _full_design(fit, inputs)
    strengths, directions = np.linalg.eigh(x.T @ x)
    basis = directions[:, strengths > 1e-12 * strengths.max()]  # drops what is collinear
    shift = np.log(fit.transform.base)
    x, reduced, y = x @ basis, contrasts @ basis, fit.response[usable] + shift
    sizes = np.linalg.norm(contrasts, axis=1)
    estimable = np.linalg.norm(contrasts - reduced @ basis.T, axis=1) < 1e-6 * sizes
    if robust and len(x) <= x.shape[1]:
        return fit, None
    with warnings.catch_warnings(action="ignore"):  # of an exact fit
        result = RLM(y, x).fit() if robust else OLS(y, x, hasconst=True).fit()
        tested = result.t_test(reduced)
    if robust:
        if not result.scale > tuning.HUBER_LEAST_SCALE * fit.sigma:
            return fit, None
        plain.weights[usable] = result.weights
    tests = np.column_stack([np.ravel(part) for part in (tested.sd, tested.tvalue, tested.pvalue)])
    tests[~(estimable & (tests[:, 0] > 0) & np.isfinite(tests[:, 0]))] = np.nan
    effects = (reduced @ result.params)[1 + len(fit.spec.terms) :]
    rest = result.fittedvalues - shift - (fit.design.indicators @ effects)[usable]
    slopes = np.linalg.lstsq(fit.design.dense[usable], rest)[0]
    return replace(plain, solution=np.concatenate([slopes, effects])).reweighed(), tests


def _full_design(fit: Regression, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """The usable rows with a column for the constant, each term and each slot; and the contrasts.

    Those turn the columns' coefficients into the ones reported: a term's in its own unit, and a
    level's effect as its distance from the mean of the code's levels (sum coding).
    """
    design = fit.design[fit.usable]
    values = term_values(fit.spec.terms, inputs[fit.usable])
    centre, varies = values.mean(axis=0), np.ptp(values, axis=0) > 0
    weight = np.divide(1, values.std(axis=0), out=np.zeros(len(centre)), where=varies)
    levels = design.indicators.toarray()
    x = np.column_stack([np.ones(len(values)), (values - centre) * weight, levels])
    seen = levels.any(axis=0)
    shares = seen / np.bincount(design.owners, seen)[design.owners]
    siblings = design.owners[:, None] == design.owners
    effects = seen[:, None] * (np.eye(len(seen)) - siblings * shares)
    contrasts = block_diag([[1.0]], np.diag(weight), effects)
    contrasts[0, 1:] = np.concatenate([-centre * weight, shares])
    return x, contrasts
