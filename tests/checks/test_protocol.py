import gc
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import CLASSIC, all_checks, check, joined, ordinary

from auditkit.checks.entries import Entries
from auditkit.checks.parameters import Parameters
from auditkit.errors import InputError
from auditkit.keys import fingerprints


def messy(seed, size):
    """Few distinct values, with blanks, credits and extremes, so that every test has hits."""
    rng = np.random.default_rng(seed)
    dates = ["2025-03-03", "2025-03-04", "2025-03-08", "2025-04-01", "1900-01-01", "9999-12-31"]
    choices = {
        "Vendor": ["Acme", "acme ", "Bolt", "Crux", None],
        "Invoice": ["10482", "14082", "010482", "A-1", "RENT", "9" * 30, "٣", "-", None],
        "Item": ["Toner", "Paper", None],
        "Currency": ["EUR", "EUR", "USD", None],
        "Amount": [4900, -4900, 3000, 12.5, 0, 1e300, 9e14, np.inf, np.nan],
    }
    table = pd.DataFrame(
        {name: [of[n] for n in rng.integers(len(of), size=size)] for name, of in choices.items()}
    )
    table["Date"] = rng.choice(np.array([*dates, "NaT"], dtype="datetime64[s]"), size)
    return table.astype(dict.fromkeys(list(choices)[:4], "str") | {"Amount": float})


def test_an_ordinary_ledger_runs_every_test_and_has_no_findings():
    table = ordinary().assign(Buyer=["Ann", "Bo"] * 1000)
    checks = all_checks(table, approval_limit=50_000)
    assert tuple(checks) == CLASSIC
    assert all(outcome.ran and outcome.parameters for outcome in checks.values())
    found = [each for outcome in checks.values() for each in outcome.patterns]
    assert [each.reason for each in found if each.surprise(len(table)) >= 1] == []


def test_a_skipped_test_names_the_option_that_it_lacks():
    checks = all_checks(ordinary()[["Amount"]])
    skipped = {name: outcome.summary for name, outcome in checks.items() if not outcome.ran}
    assert set(checks) - set(skipped) == {"round", "benford", "benford-two"}
    assert all("Pass --" in why for why in skipped.values())


def test_tests_are_chosen_by_name():
    assert list(all_checks(ordinary(50), tests="Round,near_duplicates")) == [
        "near-duplicates",
        "round",
    ]
    assert all_checks(ordinary(50), tests="none") == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tests": "benfrod"}, "Did you mean 'benford'"),
        ({"test_params": "round_units=5"}, "Did you mean 'round_unit'"),
        ({"test_params": "round_unit=0"}, "must be a number above zero"),
        ({"test_params": "weekend=Caturday"}, "such as Fri,Sat"),
        ({"country": "Atlantis"}, "No holidays are known"),
    ],
)
def test_bad_options_are_refused_with_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        all_checks(ordinary(50), **options)


def test_the_list_can_be_capped_but_every_set_is_counted():
    table = joined(ordinary(30), ordinary(30))
    outcome = check("duplicates", table, test_params={"listed": 4})
    assert (len(outcome.patterns), outcome.left_out, len(outcome.hit)) == (4, 26, 8)
    assert outcome.patterns[0].amount == table["Amount"].max()


@pytest.mark.parametrize("seed", range(40))
def test_any_ledger_gives_patterns_that_touch_a_tested_row(seed):
    rng = np.random.default_rng(seed)
    table = messy(seed, [0, 1, 2, 5, 40, 300][seed % 6])
    table = table.drop(
        columns=[name for name in ("Vendor", "Invoice", "Currency") if rng.random() < 0.25]
    )
    table.index = table.index * 3 + 7
    tested = rng.random(len(table)) < 0.5
    for outcome in all_checks(table, tested, ["Item"], approval_limit=5000).values():
        for pattern in outcome.patterns:
            assert set(pattern.records) <= set(outcome.hit) <= set(table.index)
            assert not pattern.records or set(pattern.records) & set(table.index[tested])
            assert "nan" not in pattern.reason


def described(checks, labels):
    """Each check's result, with rows named by `labels` instead of by position."""
    return {
        name: replace(
            outcome,
            table=None,
            patterns=tuple(
                replace(each, records=tuple(sorted(labels[list(each.records)])))
                for each in outcome.patterns
            ),
        )
        for name, outcome in checks.items()
    }


def eventful(seed, without):
    table = joined(ordinary(1500, seed).assign(Currency="EUR", Item="Paper"), messy(seed, 250))
    table = joined(
        table.drop(index=[40, 41, 700]), table[:900:90], table[7:900:70].assign(Amount=4900.0)
    )
    return table.drop(columns=list(without)), np.arange(len(table)) % 3 > 0


@pytest.mark.parametrize(
    "without", [(), ("Vendor",), ("Invoice",), ("Vendor", "Invoice"), ("Date",)]
)
@pytest.mark.parametrize("seed", range(2))
def test_every_test_gives_the_same_result_in_chunks(seed, without):
    table, tested = eventful(seed, without)
    whole, cut = (
        all_checks(table, tested, ["Item"], approval_limit=5000, chunk_rows=rows)
        for rows in (None, 400)
    )
    labels = table.index.to_numpy()
    assert described(cut, labels) == described(whole, labels)
    assert whole["duplicates"].patterns


@pytest.mark.parametrize("without", [(), ("Vendor",), ("Invoice",)])
def test_every_test_gives_the_same_result_in_any_row_order(without):
    table, _ = eventful(5, without)
    table = table.replace({"acme ": "Acme"})
    shuffled = table.sample(frac=1, random_state=0, ignore_index=True)
    one, other = (
        described(
            all_checks(rows, None, ["Item"], approval_limit=5000),
            fingerprints(rows, rows.columns).to_numpy(),
        )
        for rows in (table, shuffled)
    )
    for name in one:
        assert one[name].summary == other[name].summary
        assert set(one[name].patterns) == set(other[name].patterns)


def test_every_test_and_parameter_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "checks.md").read_text(encoding="utf-8")
    names = [*CLASSIC, *(each.name for each in fields(Parameters))]
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_no_partition_outlives_the_work_on_it():
    table, _ = eventful(0, ())
    gc.collect()
    gc.disable()  # as good as the command does, so that a cycle would hold its rows
    try:
        before = sum(isinstance(each, Entries) for each in gc.get_objects())
        all_checks(table, None, ["Item"], approval_limit=5000, chunk_rows=400)
        after = sum(isinstance(each, Entries) for each in gc.get_objects())
    finally:
        gc.enable()
    assert after == before
