"""A rerun on the page reuses earlier steps, and gives just what a fresh run would."""

import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from journal_ledgers import EXAMPLES

from auditkit import pipeline
from auditkit.settings import parse_settings
from auditkit.steps import STEPS, Memo, ProgressBar
from auditkit.web.runner import Runner

# For each ledger, the values that a rerun may give to each option.
SHARED = {
    "confidence": [0.8, 0.999],
    "min_score": [1.5, 9],
    "top": [3, "20%"],
    "forest_threshold": [0.2, 0.001],
    "materiality": [40, 3000],
    "seed": [4],
    "country": ["GB"],
    "tests": ["duplicates,benford"],
    "test_params": ["round_unit=10"],
    "control_total": [1000],
    "objective": ["Accuracy"],
}
CHANGES = {
    "purchases.csv": SHARED
    | {
        "rule": ["Many: Quantity > 30", "Many: Quantity > 10"],
        "approval_limit": [500, 1000],
        "party_list": [EXAMPLES / "suppliers.csv"],
        "normal_before": ["2025-07-01"],
        "model": ["ols"],
        "using": ["Item"],
        "party": ["none"],
    },
    "journal.csv": SHARED
    | {
        "rule": ["Large: Debit > 9000", "Large: Debit > 20000"],
        "period_end": ["2025-06-30"],
        "trial_balance": [EXAMPLES / "trial_balance.csv"],
        "cross_check": ["envelope"],
    },
}
CUTOFFS = ("confidence", "min_score", "top")


def written(runner, ledger, options):
    path = runner.write([EXAMPLES / ledger], parse_settings(options), "json")
    result = json.loads(path.read_text(encoding="utf-8"))
    return {name: part for name, part in result.items() if name not in ("created", "seal")}


@pytest.mark.parametrize("ledger", CHANGES)
def test_after_any_change_of_one_option_a_rerun_equals_a_fresh_run(ledger, tmp_path):
    changes = [(name, value) for name, values in CHANGES[ledger].items() for value in values]
    changes += [(name, None) for name in CHANGES[ledger]][::2]
    random.Random(0).shuffle(changes)
    runner, options, results = Runner(tmp_path), {}, []

    for name, value in changes:
        options |= dict.fromkeys(CUTOFFS if name in CUTOFFS else ()) | {name: value}
        results.append(written(runner, ledger, options))
        assert results[-1] == written(Runner(tmp_path), ledger, options), options
    assert len({json.dumps(result["leads"]) for result in results}) > 5


def bulk_orders():
    """One party's far larger order, which its quantity explains unless the range is very wide."""
    rng = np.random.default_rng(0)
    quantity = np.append(rng.integers(1, 5, 400), rng.integers(50, 400, 200))
    table = pd.DataFrame(
        {
            "Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 360, 600), "D"),
            "Vendor": [f"V{at // 40}" for at in range(600)],
            "Quantity": np.where(np.arange(600) == 7, 300, quantity),
        }
    )
    return table.assign(Amount=(table["Quantity"] * rng.normal(20, 0.4, 600)).round(2))


@pytest.mark.parametrize("ledger", [*CHANGES, "payroll.csv", None])
@pytest.mark.parametrize("given", [{}, {"normal_before": "2025-07-01"}])
def test_a_test_that_reads_a_threshold_says_so(ledger, given):
    """With thresholds that flag most rows, then none, only such tests may differ."""
    memo, path = Memo(), [EXAMPLES / ledger] if ledger else bulk_orders()
    strict = {"min_score": 0.01, "forest_threshold": 0.9}
    for thresholds in ({}, strict, {"min_score": 500}, {"materiality": 1e9}):
        settings = parse_settings(given | thresholds)
        scored = pipeline.learn_and_score(path, settings, memo=memo)
        reused, _ = pipeline.find_leads(scored)
        fresh, _ = pipeline.find_leads(replace(scored, inputs=replace(scored.inputs, memo=Memo())))
        assert list(map(repr, reused)) == list(map(repr, fresh))


@pytest.mark.parametrize(
    "change", [{"confidence": 0.9}, {"materiality": 50}, {"rule": "Many: Quantity > 30"}]
)
def test_a_threshold_or_a_rule_is_changed_without_reading_or_fitting_again(change, tmp_path):
    ledger, memo = tmp_path / "purchases.csv", Memo()
    ledger.write_bytes((EXAMPLES / ledger.name).read_bytes())
    pipeline.preview([ledger], parse_settings({}), memo=memo)
    ledger.unlink()  # so not even the first run can read it

    first, second = (
        pipeline.learn_and_score([ledger], parse_settings(options), memo=memo)
        for options in ({}, change)
    )

    assert second.baseline.detector.models[0].amount is first.baseline.detector.models[0].amount
    duplicates = [
        next(check for check in pipeline.find_leads(scored)[0] if check.name == "duplicates")
        for scored in (first, second)
    ]
    assert duplicates[0] is duplicates[1]


def test_the_bar_moves_forward_through_every_step(tmp_path):
    bar, seen = ProgressBar(), []

    def progress(work, done):
        bar(work, done)
        seen.append((work, bar.share))

    pipeline.run([EXAMPLES / "purchases.csv"], parse_settings({}), tmp_path, progress)

    assert tuple(dict.fromkeys(work for work, _ in seen if work in STEPS)) == STEPS
    shares = [share for _, share in seen]
    assert shares == sorted(shares)
    assert len(set(shares)) > 2 * len(STEPS)  # it also moves from test to test


def test_a_ledger_in_chunks_can_be_rerun_too(tmp_path):
    runner, options = Runner(tmp_path), {"chunk_rows": 200}
    runner.preview([EXAMPLES / "purchases.csv"], parse_settings(options))

    for change in ({}, {"confidence": 0.8}, {"rule": "Many: Quantity > 30"}):
        rerun = written(runner, "purchases.csv", options := options | change)
    assert rerun == written(Runner(tmp_path), "purchases.csv", options)
    for kind in ("report", "workbook"):
        assert runner.write([EXAMPLES / "purchases.csv"], parse_settings(options), kind).exists()
