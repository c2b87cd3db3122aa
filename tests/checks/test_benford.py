import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import all_checks, check


def amounts(values):
    return pd.DataFrame({"Amount": np.round(values, 2)})


def conforming(size, seed=0):
    return 10 ** np.random.default_rng(seed).uniform(1, 5, size)


def test_leading_digits_are_exact_where_floats_are_not():
    # In floating point, 1000 / 10**3 and its like can fall just under the digit.
    edges = [10, 99.99, 100, 999.99, 1000, 2900, 5.8e7, 9.99, 0, -300, np.nan]
    base = conforming(1000)
    before = check("benford-two", amounts(base)).table.set_index("digits")["count"]
    after = check("benford-two", amounts([*base, *edges])).table.set_index("digits")["count"]
    assert (after - before)[after != before].to_dict() == {10: 3, 29: 1, 58: 1, 99: 2}


def test_the_deviation_is_the_mean_over_all_nine_bins():
    even = [
        (digit + 0.01 * n) * 10**power
        for digit in range(1, 10)
        for power in (1, 2, 3, 4)
        for n in range(0, 100, 4)
    ]
    outcome = check("benford", amounts(even))
    expected = np.abs(1 / 9 - np.log10(1 + 1 / np.arange(1, 10))).mean()
    assert float(outcome.parameters["MAD"]) == pytest.approx(expected, abs=1e-6)
    assert "depart from" in outcome.summary
    assert outcome.patterns[0].records == ()


@pytest.mark.parametrize("size", [300, 1000])
def test_true_benford_data_is_rarely_rejected_at_any_count(size):
    # The fixed bands alone reject nearly all of these on two digits.
    runs = [all_checks(amounts(conforming(size, seed)), tests="benford") for seed in range(30)]
    assert all(outcome.ran for run in runs for outcome in run.values())
    assert sum(bool(outcome.patterns) for run in runs for outcome in run.values()) <= 3


def test_a_spike_under_a_limit_is_named():
    padded = np.append(conforming(5000), np.random.default_rng(1).uniform(4800, 4999, 600))
    spikes = check("benford-two", amounts(padded)).patterns[:2]
    for digits in ("48", "49"):
        rows = [at for at, amount in enumerate(padded) if f"{amount:.2f}".startswith(digits)]
        (spike,) = (one for one in spikes if f"with {digits} ({len(rows)} rows" in one.reason)
        assert list(spike.records) == rows


@pytest.mark.parametrize(
    ("values", "why"),
    [
        (conforming(60), "at least 100 amounts"),
        (np.random.default_rng(0).normal(3000, 400, 2000), "two orders of magnitude"),
        (25_000 * (1 + np.random.default_rng(0).pareto(0.8, 2000)), "a floor"),
        (np.random.default_rng(0).choice(conforming(40), 2000), "a few prices"),
    ],
)
def test_no_verdict_where_the_law_does_not_apply(values, why):
    outcome = check("benford", amounts(values))
    assert not outcome.ran
    assert why in outcome.summary


def test_small_amounts_stay_in_when_dropping_them_would_bend_the_digits():
    outcome = check("benford", amounts(np.random.default_rng(0).lognormal(3, 1.5, 20_000)))
    assert outcome.parameters["benford_minimum"] == "0.1"
    assert "close conformity" in outcome.summary or "chance" in outcome.summary


def test_each_currency_is_tested_alone():
    table = amounts(conforming(2050)).assign(Currency=["EUR"] * 2000 + ["USD"] * 50)
    outcome = check("benford", table)
    assert outcome.table.groupby("currency")["count"].sum().to_dict() == {"EUR": 2000}
    assert "USD: Benford's law does not apply" in outcome.summary


def test_corporate_payments_agree_with_benford_py(data):
    # benford_py 0.5.0: first_digits on the amounts of 10 or more, in whole cents.
    table = pd.read_csv(data / "ledgers" / "corporate_payments.csv.gz", usecols=["Amount"])
    checks = all_checks(table, tests="benford")
    assert float(checks["benford"].parameters["MAD"]) == pytest.approx(0.014642, abs=1e-6)
    assert float(checks["benford-two"].parameters["MAD"]) == pytest.approx(0.002430, abs=1e-6)
    assert "nonconformity" in checks["benford-two"].summary
