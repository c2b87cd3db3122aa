"""Projects the errors found in a sample onto the ledger, and bounds them.

The bound is Stringer's under every method. The t limit of a difference or ratio estimate is too
low too often where errors are few or skewed, so those estimates get a standard error and no limit.
"""

from bisect import bisect_left

import numpy as np
import pandas as pd
import scipy  # which loads `stats` only when it is first used

from auditkit.sampling.records import (
    CONTROL,
    UNITS,
    AmountEvaluation,
    ClassicalEstimate,
    ControlEvaluation,
    Evaluation,
    SampleDesign,
)

DECIMALS = 6  # a smaller difference is floating-point noise


def evaluate(design: SampleDesign, audited: pd.Series) -> Evaluation:
    """`audited` holds every item's amount or, for a control, whether it passed."""
    if design.plan.method == CONTROL:
        return _evaluate_control(design, audited.astype(bool))
    return _evaluate_amounts(design, audited.astype(float))


def stringer_factors(errors: int, size: int, confidence: float) -> np.ndarray:
    """`size` times the binomial upper limit for no error, then times each further error's step."""
    found = np.arange(errors + 1)
    limits = scipy.special.betaincinv(found + 1, size - found, confidence)
    return size * np.diff(np.where(found < size, limits, 1.0), prepend=0)


def most_failures(failures: int, size: int, records: int, confidence: float) -> int:
    """The most failures in the ledger that the sample does not rule out. It is exact."""

    def ruled_out(total: int) -> bool:
        return scipy.stats.hypergeom.cdf(failures, records, total, size) <= 1 - confidence

    return bisect_left(range(records + 1), True, lo=failures, key=ruled_out) - 1


def _evaluate_control(design: SampleDesign, passed: pd.Series) -> ControlEvaluation:
    (whole,), failed = design.strata, design.items[~passed]
    most = most_failures(len(failed), whole.examined, whole.records, design.plan.confidence)
    rate = len(failed) / whole.examined
    return ControlEvaluation(design, failed, len(failed), rate, most / whole.records)


def _evaluate_amounts(design: SampleDesign, audited: pd.Series) -> AmountEvaluation:
    items, drawn = design.items.assign(audited=audited), design.drawn
    items["error"] = (items["recorded"] - items["audited"]).round(DECIMALS)
    items["projected"] = items["error"] * items["weight"]
    over, under = items[items["error"] > 0], items[items["error"] < 0]
    certain = over[~drawn[over.index]]
    ranked = over[drawn[over.index]].sort_values("projected", ascending=False, kind="stable")
    basic, *steps = stringer_factors(len(ranked), int(drawn.sum()), design.plan.confidence)
    counted = pd.concat([ranked.assign(factor=steps), certain.assign(factor=1.0)])
    # An item overstated by more than its own amount shows that others could be.
    interval = max([design.interval, *ranked["projected"].iloc[:1]])
    return AmountEvaluation(
        design=design,
        errors=pd.concat([counted, under]),
        known=float(over["error"].sum()),
        projected=float(over["projected"].sum()),
        upper=float(basic * interval + (counted["factor"] * counted["projected"]).sum()),
        interval=interval,
        basic_factor=float(basic),
        known_understatement=float(under["error"].abs().sum()),
        projected_understatement=float(under["projected"].abs().sum()),
        classical=_classical(design, items[drawn], float(certain["error"].sum())),
    )


def _classical(
    design: SampleDesign, items: pd.DataFrame, certain: float
) -> dict[str, ClassicalEstimate]:
    """The difference estimate, and the combined ratio estimate. `certain` errors are added."""
    if design.plan.method == UNITS or len(items) < 2:
        return {}
    over, weight, recorded = items["error"].clip(lower=0), items["weight"], items["recorded"]

    def standard_error(values: pd.Series) -> float:
        """With no finite population correction, which errs on the wide side."""
        strata = (values * weight).groupby(items["stratum"])
        return float(np.sqrt((strata.var() * strata.size()).sum()))

    difference = float(weight @ over)
    ratio = difference / float(weight @ recorded)
    total = sum(float(stratum.total or 0) for stratum in design.sampled)
    return {
        "difference": ClassicalEstimate(certain + difference, standard_error(over)),
        "ratio": ClassicalEstimate(
            certain + ratio * total, standard_error(over - ratio * recorded)
        ),
    }
