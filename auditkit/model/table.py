"""The linear model as a reviewer reads it: statsmodels' table, and a spreadsheet formula."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import stdtr
from statsmodels.regression.linear_model import WLS

from auditkit.model.linear import Linear
from auditkit.model.training import Training
from auditkit.records.fit import CodeTerm, Coefficient, Formula, NumberTerm

MOST_LEVELS_LISTED = 12


def regression_table(
    training: Training, linear: Linear, table: pd.DataFrame
) -> tuple[tuple[Coefficient, ...], float]:
    """The coefficients and R squared. The codes are absorbed, as there may be thousands."""
    fit, design = training.regression, training.regression.design
    weights = fit.weights * fit.usable
    used, terms = weights > 0, training.layout.terms(training.seen)
    varies = np.ptp(terms[used], axis=0) > 0
    terms, names = terms[:, varies], np.array(_term_names(training), dtype=str)[varies]
    left = fit.response - design.indicators @ fit.effects
    lines = np.column_stack([np.ones(len(terms)), terms])
    sizes = np.sqrt(np.square(lines[used]).mean(axis=0))
    model = WLS(left[used], lines[used] / sizes, weights[used], hasconst=True)
    totals = design.totals(weights)
    absorbed = (totals / (totals + fit.penalties[design.owners])).sum() - len(design.sizes)
    freedom = max(used.sum() - design.lines.shape[1] - max(absorbed, 0), 1)
    model.df_resid = freedom
    with warnings.catch_warnings(action="ignore"):  # an exact fit or collinear columns
        result = model.fit()
        errors = result.bse / sizes
        for at, term in enumerate(terms.T, start=1):
            # A number that the codes nearly determine is known less well than it looks.
            overall = term - np.average(term, weights=weights)
            errors[at] *= np.sqrt(
                weights @ overall**2 / (weights @ design.within(term, weights) ** 2)
            )
        rows = list(zip(["intercept", *names], result.params / sizes, errors, strict=True))
        rows += _commonest_levels(training, linear, table)
        found = tuple(_coefficient(*row, freedom) for row in rows)
        centred = fit.response - np.average(fit.response, weights=weights)
        return found, float(1 - result.ssr / (weights @ centred**2))


def formula(training: Training, linear: Linear) -> Formula:
    layout, schema = training.layout, training.schema
    intercept, coefficients = layout.coefficients(linear.slopes)
    numbers = []
    for number, line, start in zip(schema.numbers, layout.lines, layout.starts, strict=True):
        terms = np.array(line.terms(np.array([np.nan, 0.0])), dtype=float)
        if_empty, if_zero = map(float, coefficients[start : start + len(terms)] @ terms)
        slope = float(coefficients[start])
        numbers.append(
            NumberTerm(number.column, "log" if line.logged else "plain", slope, if_empty, if_zero)
        )
    codes = []
    for at, code in enumerate(schema.codes):
        effects = layout.by_level(at, linear.effects, len(code.levels))[:-1].tolist()
        codes.append(CodeTerm(code.column, code.part, dict(zip(code.levels, effects, strict=True))))
    return Formula(training.form.ruler.scale, intercept, (*numbers,), (*codes,), schema.country)


def _term_names(training: Training) -> list[str]:
    names = []
    for number, line in zip(training.schema.numbers, training.layout.lines, strict=True):
        name = number.column
        names.append(
            f"ln({name})" if line.logged else f"{name}, per day" if number.is_date else name
        )
        names += [f"{name} is empty"] * line.marks_empty + [f"{name} is 0"] * line.marks_zero
    if crossing := training.layout.crossing:
        number, code = (
            training.schema.numbers[crossing.number],
            training.schema.codes[crossing.code],
        )
        names += [f"{number.column}, more for {code.column}: {level}" for level in code.levels]
    return names


def _commonest_levels(
    training: Training, linear: Linear, table: pd.DataFrame
) -> list[tuple[str, float, float]]:
    rows = []
    for at, code in enumerate(training.schema.codes):
        effects, doubts, counts = (
            training.layout.by_level(at, values, len(code.levels))[:-1]
            for values in (linear.effects, linear.doubts, linear.counts)
        )
        name = code.column if code.part == "code" else f"{code.column}, {code.part}"
        for level in np.argsort(-counts, kind="stable")[:MOST_LEVELS_LISTED]:
            error = linear.noise.sigma * np.sqrt(doubts[level])
            label = code.levels[level].title() or "(none)"
            if code.part == "code" and code.levels[level]:
                label = table[code.column].iloc[(training.inputs.codes[:, at] == level).argmax()]
            rows.append((f"{name}: {label}", effects[level], error))
    return rows


def _coefficient(term: str, estimate: float, error: float, freedom: float) -> Coefficient:
    t = estimate / error if 0 < error < np.inf else np.nan
    figures = estimate, error if error < np.inf else np.nan, t, 2 * stdtr(freedom, -abs(t))
    return Coefficient(str(term), *map(float, figures))
