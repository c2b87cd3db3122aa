"""How far a regression is carried beyond the normal rows: in time, and in any other number."""

from dataclasses import replace

import numpy as np

from auditkit.model import tuning
from auditkit.model.design import Term, terms_of
from auditkit.model.inputs import Encoder, Inputs
from auditkit.model.regression import Regression

NO_DRIFT = (1.0, 1.0, 1.0)


def with_limits(encoder: Encoder, inputs: Inputs, fit: Regression, is_formula: bool) -> Regression:
    """Hold each number within the limits beyond which the rows say nothing of its effect.

    A date stops at the ends of the normal rows, unless its trend is proven. On the log scale,
    an impossible number would give an astronomical expectation, so it may go only so far beyond the
    usual rows. Exempt are a quantity that the amount is proportional to, and a formula's logs.
    """
    terms, slopes = list(fit.spec.terms), fit.spec.main_slopes(fit.slopes)
    for term, number, slope in zip(fit.spec.main_terms, encoder.numbers, slopes, strict=True):
        values, within = term.of(inputs), None
        exempt = term.function == "log" and (
            is_formula or abs(slope - 1) < tuning.UNIT_SLOPE_WITHIN
        )
        if number.is_date and tuning.uses("trend check") and not _is_proven(fit, term, values):
            within = term.lowest, term.highest
        elif fit.transform.scale == "log" and slope and not exempt:
            rising, reach = (
                np.sort(values[fit.usable]),
                np.log(tuning.MOST_EXTRAPOLATED) / abs(slope),
            )
            few = int(np.ceil(tuning.USUAL_SHARE * (len(rising) - 1)))
            within = float(rising[few] - reach), float(rising[-1 - few] + reach)
        terms[terms.index(term)] = replace(term, within=within)
    spec = replace(fit.spec, terms=tuple(terms))
    if all(
        np.array_equal(a.of(inputs), b.of(inputs))
        for a, b in zip(terms, fit.spec.terms, strict=True)
    ):
        return replace(fit, spec=spec)
    return replace(fit, spec=spec, design=spec.design(inputs)).solved()


def _is_proven(fit: Regression, term: Term, days: np.ndarray) -> bool:
    """Whether the earlier rows' trend foretells the rest clearly better than stopping it would.

    Where the rows are too few months to show a season, part of one could pass for a trend, so the
    slope must also hold steady through the first and the last rows.
    """
    ahead = _time_ahead(days, fit.usable)
    if not (later := ahead > 0).any():
        return False
    early = fit.without(later)
    rise = fit.spec.main_slopes(early.slopes)[term.number] * ahead[later]
    reach, left = tuning.HALF_WEIGHT_AT * fit.sigma, early.residuals[later]
    carried, stopped = (np.log1p((x / reach) ** 2) for x in (left, left + rise))
    saved = stopped - carried
    if saved.sum() <= tuning.TREND_EVIDENCE * np.sqrt(saved @ saved):
        return False
    ends = later, _time_ahead(-days, fit.usable) > 0
    has_seasons = term.highest - term.lowest >= tuning.DAYS_FOR_SEASON
    return has_seasons or all(_keeps_slope(fit, term, days, rows) for rows in ends)


def _time_ahead(time: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """For the latest usable rows, how long after the others they come. 0 for the others."""
    known = time[usable]
    last = np.quantile(known, tuning.TREND_LEARNT_FROM, method="lower")
    last = min(last, known[known < known.max()].max(initial=known.min()))
    return np.where(usable, np.maximum(time - last, 0), 0)


def _keeps_slope(fit: Regression, term: Term, days: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the slope among those rows is near that of all, or too uncertain to tell."""
    if rows.sum() < 3 or not np.ptp(days[rows]):
        return True
    rest, weights = fit.without(rows), fit.weights[rows]
    slope, elsewhere = (fit.spec.main_slopes(one.slopes)[term.number] for one in (fit, rest))
    left, time = rest.residuals[rows], days[rows] - np.average(days[rows], weights=weights)
    squares = weights @ time**2
    own = elsewhere + (weights * time) @ left / squares
    doubt = tuning.TREND_EVIDENCE * left.std() / np.sqrt(squares)
    return bool(abs(own - slope) <= tuning.TREND_BEND * abs(slope) + doubt)


def later_drift(
    encoder: Encoder, inputs: Inputs, fit: Regression, held_out: np.ndarray
) -> tuple[float, float, float]:
    """`AmountModel.drift`: how much larger later rows' errors are, and how much later they come.

    The latest normal rows are predicted from the earlier ones alone, which is set against their
    `held_out` fitted values from rows of all times. Rows with a later code are left aside.
    """
    if (clock := encoder.clock) is None or not tuning.uses("later drift"):
        return NO_DRIFT
    ahead = _time_ahead(terms_of(inputs, clock, logged=False)[0].of(inputs), fit.usable)
    later = ahead > 0
    seen = fit.design.totals((fit.usable & ~later).astype(float)) > 0
    judged = later & seen[fit.design.slots[:, encoder.own_codes]].all(axis=1)
    if judged.sum() < tuning.DRIFT_ROWS:
        return NO_DRIFT
    early = fit.without(later)
    slope = fit.spec.main_slopes(early.slopes)[clock] * fit.spec.main_terms[clock].is_stopped
    forward, across = (
        np.quantile(np.abs(errors), tuning.DRIFT_QUANTILE)
        for errors in ((early.residuals + slope * ahead)[judged], (fit.response - held_out)[later])
    )
    factor = float(min(forward / max(across, fit.sigma), tuning.MOST_DRIFT))
    if factor <= 1 + tuning.DRIFT_EVIDENCE / np.sqrt(judged.sum()):
        return NO_DRIFT
    return factor, float(ahead[judged].mean()), min(factor**2, tuning.MOST_DRIFT)
