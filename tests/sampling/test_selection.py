"""What is drawn, what is set apart, and how often the bound holds."""

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit import InputError
from auditkit.sampling.evaluate import evaluate
from auditkit.sampling.records import SampleDesign, SamplePlan
from auditkit.sampling.select import select

every_method = pytest.mark.parametrize("method", ["units", "random", "stratified"])


def skewed(rows=2_000, seed=0):
    """Whole amounts and few vendors, so that many rows are alike in every cell."""
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(4, 1.6, rows).round() + 1
    table = pd.DataFrame({"Vendor": rng.choice(list("ABC"), rows), "Amount": amounts})
    return table.set_axis([f"r{at}" for at in range(rows)])


@every_method
def test_the_same_records_give_the_same_sample_in_any_order(method):
    def labels(table, seed):
        options = {"materiality": 30_000, "method": method, "seed": seed}
        return set(auditkit.sample(table, "Amount", **options).items.index)

    ledger = skewed()
    assert labels(ledger, 1) == labels(ledger.sample(frac=1, random_state=1).iloc[:, ::-1], 1)
    assert labels(ledger, 1) != labels(ledger, 2)


@every_method
def test_a_shuffled_file_read_in_chunks_gives_the_same_rows(method, tmp_path):
    ledger = skewed().rename_axis("Ref").reset_index()
    ledger.sample(frac=1, random_state=1).to_csv(path := tmp_path / "l.csv", index=False)
    options = {"materiality": 30_000, "method": method}
    chunked = auditkit.sample(path, chunk_rows=300, **options)
    assert set(chunked.items["Ref"]) == set(auditkit.sample(ledger, **options).items["Ref"])


@every_method
@pytest.mark.parametrize("seed", range(12))
def test_any_small_ledger_is_tied_out_and_a_clean_sample_meets_its_plan(method, seed):
    rng = np.random.default_rng(seed)
    ledger = skewed(int(rng.choice([1, 2, 3, 12, 60, 400])), seed)
    total = ledger["Amount"].sum()
    materiality = total * rng.choice([0.001, 0.05, 0.3, 2, 5])
    drawn = auditkit.sample(ledger, "Amount", materiality=materiality, method=method, seed=seed)
    amounts = drawn.items["Amount"]

    assert drawn.items.index.is_unique
    assert set(ledger.index[ledger["Amount"] >= drawn.interval]) <= set(amounts.index)
    assert drawn.strata[["records", "total", "examined"]].sum().tolist() == [
        len(ledger),
        total,
        len(amounts),
    ]
    clean, wrong = drawn.evaluate(amounts), drawn.evaluate(amounts * 0)
    assert clean.projected == 0 and clean.upper <= materiality
    assert wrong.known == amounts.sum() and wrong.upper >= wrong.projected * (1 - 1e-12)
    assert f"{len(amounts)} item" in str(drawn) and "Upper bound" in str(wrong)


def test_credits_zeros_and_unreadable_amounts_are_set_apart(tmp_path):
    amounts = [*map(str, range(101, 201)), "-40.50", "-9.50", "0", "", "see note"]
    table = pd.DataFrame({"Ref": [f"R{at}" for at in range(105)], "Vendor": "A", "Amount": amounts})
    table.to_csv(path := tmp_path / "l.csv", index=False)
    drawn = auditkit.sample(path, materiality=1)
    assert len(drawn.items) == 100
    assert "1 amount could not be read" in drawn.warnings[-1] and "see note" in drawn.warnings[-1]
    assert drawn.strata[["records", "total"]].T.to_dict("list") == {
        "Key items": [100, 15_050],
        "Credits": [2, -50],
        "Zeros": [1, 0],
        "Blank or unreadable": [2, None],
    }


def test_currencies_are_never_mixed():
    ledger = skewed().assign(Currency=["EUR", "USD"] * 1_000)
    with pytest.raises(InputError, match="--in-currency EUR"):
        auditkit.sample(ledger, "Amount", materiality=20_000)
    drawn = auditkit.sample(ledger, "Amount", materiality=20_000, in_currency="usd")
    assert set(drawn.items["Currency"]) == {"USD"}
    assert drawn.strata.loc["In EUR", "total"] == ledger["Amount"].iloc[::2].sum()
    assert "20,000.00 USD" in str(drawn)


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({}, "Give --materiality"),
        ({"materiality": 50, "expected_error": 50}, "less than --materiality"),
        ({"materiality": 50, "expected_error": -1}, "zero or more"),
        ({"materiality": 50, "confidence": 0.05}, "such as 95%"),
        ({"materiality": 50, "expected_rate": "1%"}, "--expected-error"),
        ({"materiality": 50, "in_currency": "EUR"}, "states no currency"),
        ({"tolerable_rate": "5%", "expected_rate": "5%"}, "less than --tolerable-rate"),
        ({"tolerable_rate": "5%", "method": "stratified"}, "Leave out"),
        ({"materiality": 50, "model": "ols"}, "not sample"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(options, fix):
    with pytest.raises(InputError, match=fix):
        auditkit.sample(skewed(50), "Amount", **options)


def test_a_ledger_of_credits_is_refused():
    with pytest.raises(InputError, match="No amount is above zero"):
        auditkit.sample(pd.DataFrame({"Amount": [-1.5, -2.5]}), "Amount", materiality=1)


def test_a_size_too_small_to_conclude_is_warned_of_before_the_work_is_done():
    assert "even if no error" in auditkit.sample(skewed(), materiality=9_000, size=20).warnings[0]
    assert not auditkit.sample(skewed(), materiality=90_000, size=20).warnings


def test_a_missing_or_blank_amount_gives_no_conclusion():
    drawn = auditkit.sample(skewed(), "Amount", materiality=90_000)
    amounts = drawn.items["Amount"]
    for audited in (amounts.iloc[1:], amounts.mask(amounts.index == amounts.index[0])):
        with pytest.raises(InputError, match=f"1 item is blank.*'{amounts.index[0]}'"):
            drawn.evaluate(audited)
    assert drawn.evaluate(skewed()["Amount"].iloc[::-1]).projected == 0


def test_repeated_labels_need_the_items_own_order():
    drawn = auditkit.sample(skewed().set_axis([0, 1] * 1_000), "Amount", materiality=90_000)
    assert drawn.evaluate(drawn.items["Amount"] - 1).known == len(drawn.items)
    with pytest.raises(InputError, match="labels repeat"):
        drawn.evaluate(drawn.items["Amount"].iloc[1:])


def study(recorded, true, method, size, draws):
    """The share of the draws whose bound holds, and their projections' bias in standard errors."""
    frame = pd.DataFrame({"recorded": recorded, "currency": "", "reviewed": False, "cells": 0})
    truth, found = (recorded - true).clip(lower=0).sum(), []
    for seed in range(draws):
        plan = SamplePlan(method, 0.95, np.inf, size=size, seed=seed)
        drawn = select(frame.assign(label=0), plan)
        design = SampleDesign(plan, "", "Amount", "", drawn.strata, drawn.interval, drawn.items)
        found.append(evaluate(design, true[drawn.items.index]))
    projected = pd.Series([one.projected for one in found])
    held = np.mean([one.upper >= truth for one in found])
    return held, (projected.mean() - truth) / projected.sem()


@every_method
def test_the_bound_holds_and_the_projection_is_unbiased(method):
    # Items that are wholly wrong are the bound's hardest case.
    recorded = skewed()["Amount"]
    true = recorded.mask(np.random.default_rng(1).random(len(recorded)) < 0.06, 0)
    held, bias = study(recorded, true, method, 100, 200)
    assert held >= 0.94 and abs(bias) < 3


@every_method
def test_the_bound_holds_where_errors_are_few(data, method):
    books = pd.read_csv(data / "sampling" / "jfa_buildit.csv.gz")
    held, bias = study(books["bookValue"], books["auditValue"], method, 200, 100)
    assert held >= 0.94 and abs(bias) < 3
