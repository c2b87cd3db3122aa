"""Published sample sizes and limits, and small cases that can be worked on paper."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import auditkit
from auditkit.sampling.evaluate import evaluate, most_failures
from auditkit.sampling.plan import control_sample_size, reliability_factor
from auditkit.sampling.records import SampleDesign, SamplePlan, Stratum

ENDLESS = 10**8  # records, at which exact limits are the binomial ones of the tables


def evened(total, rows):
    return pd.DataFrame({"Amount": np.full(rows, total / rows)})


def by_hand(method, items, interval=0.0, records=0, total=0.0):
    strata = (Stratum("Sampled", records, total, len(items)),)
    plan = SamplePlan(method, 0.95, math.inf)
    return SampleDesign(plan, "", "Amount", "", strata, interval, items)


def attribute_sample_size(confidence, tolerable_rate, expected_rate):
    plan = SamplePlan("control", confidence, tolerable_rate, expected_rate)
    return {"n": control_sample_size(ENDLESS, plan)}


def attribute_upper_limit(confidence, n, deviations):
    rate = most_failures(deviations, n, ENDLESS, confidence) / ENDLESS
    return {"upper_percent": math.ceil(rate * 1000) / 10}


def mus_sample_size(confidence, tolerable_rate, expected_over_tolerable):
    materiality = 1e6 * tolerable_rate
    expected = materiality * expected_over_tolerable
    options = {"materiality": materiality, "expected_error": expected, "confidence": confidence}
    return {"n": len(auditkit.sample(evened(1e6, 2_000), "Amount", **options).items)}


def finite_population_sample_size(population, confidence, tolerable_rate, allowed_errors):
    options = {"tolerable_rate": tolerable_rate, "expected_rate": 0.0075 * allowed_errors}
    drawn = auditkit.sample(evened(1e6, population), confidence=confidence, **options)
    assert math.ceil(len(drawn.items) * options["expected_rate"]) == allowed_errors
    return {"n": len(drawn.items)}


def finite_population_upper_limit(population, confidence, n, errors):
    options = {"tolerable_rate": 0.05, "confidence": confidence, "size": n}
    drawn = auditkit.sample(evened(1e6, population), **options)
    return {
        "upper_rate": drawn.evaluate(pd.Series(np.arange(n) >= errors, drawn.items.index)).upper
    }


def stringer_bound_binomial(book_value, n, confidence, taints):
    options = {"materiality": book_value, "confidence": confidence, "size": n}
    drawn = auditkit.sample(evened(book_value, 1_000), "Amount", **options)
    found = drawn.evaluate(drawn.items["Amount"] * (1 - np.pad(taints[::-1], (n - len(taints), 0))))
    return {"upper_bound": found.upper, "projected": found.projected}


def mus_basic_precision_poisson(interval, confidence, factor_rounded_up_to):
    steps = math.ceil(reliability_factor(0, confidence) / factor_rounded_up_to)
    return {"basic_precision": steps * factor_rounded_up_to * interval}


def mus_projection_with_top_stratum(interval, items):
    table = pd.DataFrame(items).rename(columns={"book": "recorded"})
    table["weight"] = np.maximum(interval / table["recorded"], 1)
    table["stratum"] = np.where(table["weight"] > 1, "Sampled", "Key items")
    return {"projected": evaluate(by_hand("units", table, interval), table["audited"]).projected}


def classical_difference(data, sample, population_items, book_value, confidence, two_sided):
    rows = pd.read_csv(data).head(100)
    items = pd.DataFrame({"recorded": rows["bookValue"], "stratum": "Sampled"})
    items["weight"] = population_items / 100
    design = by_hand("random", items, 0, population_items, book_value)
    found = evaluate(design, rows["auditValue"]).classical["difference"]
    half = stats.t.ppf((1 + confidence) / 2, 99) * found.standard_error
    return {"projected": found.total, "lower": found.total - half, "upper": found.total + half}


# Cases 34 and 36 are of the mean-per-unit and regression estimates, which are not offered.
@pytest.mark.parametrize("number", [*range(1, 34), 35])
def test_published_case(data, number):
    facts = json.loads((data / "sampling" / "known_answers.json").read_text())["facts"]
    (case,) = (fact for fact in facts if fact["id"] == number)
    inputs = {k: data / "sampling" / v if k == "data" else v for k, v in case["inputs"].items()}
    got = globals()[case["kind"]](**inputs)
    for name, value in case["expected"].items():
        assert got[name] == pytest.approx(value, abs=case["tolerance"], rel=0)


def test_a_key_item_counts_at_its_own_error_and_a_sampled_one_at_its_share_of_the_interval():
    ledger = pd.DataFrame({"Amount": [50_000.0] + [100.0] * 1_000})
    drawn = auditkit.sample(ledger, "Amount", materiality=9_000, size=51)
    audited = drawn.items["Amount"].copy()
    audited.iloc[:3] = 49_300, 75, 130

    found = drawn.evaluate(audited)

    assert drawn.interval == 2_000  # 100,000 / 50
    assert (found.known, found.projected) == (725, 700 + 0.25 * 2_000)
    none, one = 1 - 0.05 ** (1 / 50), 0.09139813  # the binomial limits for 50 items
    assert found.upper == pytest.approx(700 + 100_000 * (none + 0.25 * (one - none)))
    assert (found.known_understatement, found.projected_understatement) == (30, 600)
    assert found.acceptable


def test_difference_and_ratio_estimates():
    ledger = pd.DataFrame({"Amount": np.arange(100.0, 300)})
    drawn = auditkit.sample(ledger, "Amount", materiality=9_000, size=20, method="random")
    recorded = drawn.items["Amount"]

    found = drawn.evaluate(recorded * 0.9)

    assert found.projected == pytest.approx(200 * (recorded * 0.1).mean())
    assert found.classical["difference"].standard_error == pytest.approx(20 * recorded.sem())
    assert found.classical["ratio"].total == pytest.approx(0.1 * ledger["Amount"].sum())
    assert found.classical["ratio"].standard_error == pytest.approx(0, abs=1e-6)
    assert found.upper > 3 * 10 * 299 * 0.9  # an error in the largest amount could have been missed


def test_an_error_larger_than_its_item_is_projected_whole_and_widens_the_bound():
    drawn = auditkit.sample(evened(100_000, 1_000), "Amount", materiality=9_000, size=50)
    audited = drawn.items["Amount"].copy()
    audited.iloc[0] = -200
    found = drawn.evaluate(audited)
    assert found.projected == 3 * 2_000
    assert found.upper == pytest.approx(3 * 100_000 * 0.09139813)
    assert "more than its own amount" in str(found)
