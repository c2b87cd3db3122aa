"""A fitted model as a reviewer reads it: in words, as a table, and as a spreadsheet formula."""

import numpy as np
import pandas as pd

from auditkit.model import tuning
from auditkit.model.design import Binning, Term, term_values
from auditkit.model.inputs import Encoder
from auditkit.model.prediction import Prediction
from auditkit.model.regression import Regression
from auditkit.model.training import Trained, Training
from auditkit.phrases import count, series
from auditkit.records.fit import CodeTerm, Coefficient, Formula, NumberTerm, Quality

MOST_LEVELS_LISTED = 12


def describe(trained: Trained, target: str, robust: bool) -> list[str]:
    """The method, in sentences."""
    model, spec = trained.model, trained.training.spec
    encoder, mean = model.encoder, model.smooth.mean
    used = [number.column for number in encoder.numbers] + [code.column for code in encoder.codes]
    columns = series(dict.fromkeys(used))
    kind = "A robust" if robust else "A least-squares"
    response = f"the logarithm of {target}" if spec.transform.scale == "log" else target
    said = [f"{kind} regression of {response} on {columns or 'a constant alone'}."]
    if trained.training.tests is not None:
        rows = count(int(trained.training.regression.usable.sum()), "row")
        said.append(
            f"statsmodels' {'RLM, with Huber weights,' if robust else 'OLS'} fitted it to {rows}."
            + " A code's effect is measured from the mean of all its values." * bool(encoder.codes)
        )
    if spec.offset:
        quantity = encoder.numbers[spec.offset.term.number].column
        said.append(f"{target} is taken as proportional to {quantity}.")
    if spec.interaction:
        slope, code = encoder.numbers[spec.interaction.number], encoder.codes[spec.interaction.code]
        said.append(f"{slope.column} has its own slope for each {code.column}.")
    if combined := mean.linear.spec.factors[len(encoder.codes) :]:
        names = (" with ".join(_group_name(encoder, by) for by in f.groupings) for f in combined)
        said.append(f"It also has an effect for each {'; '.join(dict.fromkeys(names))}.")
    for term in mean.linear.spec.main_terms:
        if term.is_stopped:
            date = encoder.numbers[term.number].column
            said.append(f"No trend in {date} is carried beyond the dates that were learnt from.")
    if mean.corrections:
        said.append("Boosted trees correct what the regression leaves.")
    if mean.learner:
        said.append(f"Another model gives the expectation. {mean.learner[1].note}")
    if model.prices:
        item = model.prices.unit_price.item
        whose = f" of the same {encoder.codes[item].column}" if item >= 0 else ""
        said.append(f"A price that other rows{whose} had is accepted as expected.")
    said.append(
        "A second model gives each row its own usual spread."
        if model.smooth.scale.trees
        else "The usual spread is wider for rare codes and for rows unlike those learnt from."
    )
    if outliers := int(trained.outliers.sum()):
        rows = count(outliers, "row")
        said.append(f"The fit sets aside {rows} too far from the rest to learn from.")
    said.append("The range is set by how far rows fall from fits that left them out.")
    if trained.padded_side:
        many, few = ("above", "below")[:: trained.padded_side]
        said.append(
            f"A cluster of those rows lies well {many} the expectation, with nothing like it "
            f"{few}. So that they cannot hide each other, only the rows {few} set the range."
        )
    return said


def quality(held_out: Prediction, amounts: np.ndarray) -> Quality:
    """Of the fitted values alone: a list price is chosen after seeing the amount."""
    expected, transform = held_out.smooth_residuals(amounts).expected, held_out.transform
    sizes, fitted = amounts, expected
    if transform.scale == "log":
        sizes, fitted = (transform.forward(np.abs(x[amounts != 0])) for x in (amounts, expected))
    explained = 1 - np.square(sizes - fitted).mean() / sizes.var() if sizes.var() else 0.0
    return Quality(len(amounts), float(explained), float(np.median(np.abs(amounts - expected))))


def r_squared(fit: Regression) -> float:
    """Of the linear fit, under its own weights."""
    weights = fit.weights * fit.usable
    total = weights @ (fit.response - np.average(fit.response, weights=weights)) ** 2
    return float(1 - weights @ fit.residuals**2 / total) if total else np.nan


def coefficients(training: Training, table: pd.DataFrame) -> tuple[Coefficient, ...]:
    """The intercept, the terms and each code's commonest levels, with statsmodels' tests if any."""
    fit, encoder = training.regression, training.encoder
    intercept, slopes = fit.coefficients()
    estimates = np.concatenate([[intercept], slopes, fit.effects])
    tests = np.full((len(estimates), 3), np.nan) if training.tests is None else training.tests
    names = {0: "intercept"}
    varies = np.ptp(term_values(fit.spec.terms, training.regressors[fit.usable]), axis=0) > 0
    names |= {1 + at: _term_name(encoder, t) for at, t in enumerate(fit.spec.terms) if varies[at]}
    for at, code in enumerate(encoder.codes):
        levels = training.inputs.codes[fit.usable, at]
        _, first, counts = np.unique(levels, return_index=True, return_counts=True)
        name = code.column if code.part == "code" else f"{code.column}, {code.part}"
        commonest = first[np.argsort(-counts, kind="stable")[:MOST_LEVELS_LISTED]]
        for row in np.flatnonzero(fit.usable)[commonest]:
            key = code.levels[training.inputs.codes[row, at]]
            label = table[code.column].iloc[row] if code.part == "code" and key else key.title()
            names[1 + len(slopes) + fit.design.slots[row, at]] = f"{name}: {label or '(none)'}"
    return tuple(Coefficient(names[at], float(estimates[at]), *tests[at].tolist()) for at in names)


def formula(training: Training) -> Formula:
    fit, encoder = training.regression, training.encoder
    intercept, slopes = fit.coefficients()
    numbers = []
    for main, slope in zip(fit.spec.main_terms, training.slopes.tolist(), strict=True):
        own = [at for at, term in enumerate(fit.spec.terms) if term.number == main.number]
        special = np.array([fit.spec.terms[at].apply(np.array([np.nan, 0.0])) for at in own], float)
        if_empty, if_zero = (slopes[own] @ special).tolist()
        column, logged = encoder.numbers[main.number].column, main.function == "log"
        numbers.append(
            NumberTerm(column, "log" if logged else "plain", slope, if_empty, if_zero, main.within)
        )
    codes = []
    for at, code in enumerate(encoder.codes):
        effects = fit.spec.by_level(at, fit.effects, len(code.levels))[:-1].tolist()
        codes.append(CodeTerm(code.column, code.part, dict(zip(code.levels, effects, strict=True))))
    return Formula(fit.transform.scale, intercept, (*numbers,), (*codes,), encoder.country)


def _term_name(encoder: Encoder, term: Term) -> str:
    number = encoder.numbers[term.number]
    if term.only:
        code = encoder.codes[term.only[0]]
        return f"{number.column}, more for {code.column}: {code.levels[term.only[1]]}"
    value = "{}, per day" if number.is_date else "{}"
    names = {"value": value, "log": "ln({})", "is empty": "{} is empty", "is zero": "{} is 0"}
    return names[term.function].format(number.column)


def _group_name(encoder: Encoder, grouping: Binning) -> str:
    if grouping.is_code:
        return encoder.codes[grouping.source].column
    period = tuning.PERIODS[grouping.days] if grouping.days else "band"
    return f"{period} of {encoder.numbers[grouping.source].column}"
