"""Padded rows among those learnt from must not widen the range that should catch them."""

import numpy as np
import pandas as pd
import pytest
from simulated import outside

import auditkit
from auditkit.model.calibration import padded_side

HONEST = {
    "normal": lambda rng, rows: rng.normal(0, 1, rows),
    "heavy": lambda rng, rows: 0.8 * rng.standard_t(3, rows),
    "gamma": lambda rng, rows: (rng.gamma(2, 1, rows) - 1.7) / 1.3,
    "log-normal": lambda rng, rows: 1.5 * (rng.lognormal(0, 0.6, rows) - 1),
    "discounts": lambda rng, rows: 1.6 - rng.gamma(3, 0.6, rows),
    "exact": lambda rng, rows: np.zeros(rows),
}


def wages(rows, seed, share=0.0, factors=(1.15, 1.4), noise="heavy"):
    """The ledger, and which of its rows were altered."""
    rng = np.random.default_rng(seed)
    grade, years = rng.integers(6, size=rows), rng.integers(30, size=rows)
    pay = 2000 * 1.2**grade * 1.01**years * np.exp(0.04 * HONEST[noise](rng, rows))
    altered = rng.random(rows) < share
    pay *= np.where(altered, rng.uniform(*factors, rows), 1)
    grades = [f"Grade {number}" for number in grade]
    return pd.DataFrame({"Grade": grades, "Years": years, "Pay": pay.round(2)}), altered


@pytest.mark.parametrize("rows", [10, 300, 3000, 100_000])
@pytest.mark.parametrize("noise", HONEST)
def test_honest_tails_are_not_taken_for_padding(noise, rows):
    assert padded_side(HONEST[noise](np.random.default_rng(rows), rows)) == 0


@pytest.mark.parametrize(("factors", "side"), [((1.15, 1.4), "above"), ((0.7, 0.87), "below")])
def test_with_nothing_marked_most_altered_rows_are_flagged(factors, side):
    table, altered = wages(1500, 0, 0.07, factors)

    result = auditkit.audit(table, "Pay", ["Grade", "Years"])

    flagged = outside(result.rows)
    assert flagged[altered].mean() > 0.6
    assert flagged[~altered].mean() < 0.02
    assert f"lies well {side} the expectation" in " ".join(result.findings.fits[0].description)


def test_padding_among_the_normal_rows_does_not_excuse_padding_in_tested_ones():
    (reference, _), (table, altered) = wages(1500, 1, 0.07), wages(1000, 2, 0.05)

    flagged = outside(auditkit.audit(table, "Pay", ["Grade", "Years"], reference=reference).rows)

    assert flagged[altered].mean() > 0.6
    assert flagged[~altered].mean() < 0.02


def test_a_hundred_padded_salaries_raise_the_flags(data):
    clean, padded = (
        pd.read_csv(data / "faults" / f"pay_{name}.csv") for name in ("clean", "100_padded")
    )
    altered = clean["annual_salary"] != padded["annual_salary"]

    before, after = (outside(auditkit.audit(table).rows) for table in (clean, padded))

    assert before.mean() < 0.015 and after[~altered].mean() < 0.015
    assert after[altered].mean() > 0.5
