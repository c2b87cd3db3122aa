"""What must not change a fit: the order of the rows, and the unit of money."""

import numpy as np
import pandas as pd
import pytest
from simulated import purchases, scaled

from auditkit.errors import InputError
from auditkit.findings.peer_scores import without_peers
from auditkit.findings.reasons import reasons
from auditkit.model.detector import fit_detector
from auditkit.records.columns import Columns
from auditkit.settings import Settings

COLUMNS = Columns("Amount", ("Quantity", "Item", "Date"))


def ledger(seed):
    """Fixed and haggled prices, repeated rows, a few errors, and whole amounts for odd seeds."""
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([40, 300, 900]))
    fixed, haggled = purchases(rows, seed, noise=0), purchases(rows, seed, noise=0.2)
    table = fixed.where(fixed["Item"] < "Item 4", haggled)
    table = scaled(table, range(0, rows, 37), 1.7).round({"Amount": 0 if seed % 2 else 2})
    table["Date"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(300, size=rows), "D")
    return pd.concat([table, table[:10]], ignore_index=True)


def fitted(table, seed):
    settings = Settings(model=["auto", "auto", "auto", "robust"][seed % 4])
    detector, held_out = fit_detector(table, COLUMNS, settings, marked=False)
    return detector, detector.judge(table, held_out)


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_the_rows_changes_nothing(seed):
    table = ledger(seed)
    (one, first), (two, second) = (
        fitted(t, seed) for t in (table, table.sample(frac=1, random_state=1))
    )

    pd.testing.assert_frame_equal(first, second.sort_index(), check_exact=True)
    pd.testing.assert_frame_equal(one.measure(table), two.measure(table), check_exact=True)


@pytest.mark.parametrize("seed", range(6))
def test_money_in_cents_gives_the_same_findings(seed):
    table = ledger(seed)
    (_, units), (_, cents) = (fitted(t, seed) for t in (table, scaled(table, table.index, 100)))

    assert units["verdict"].equals(cents["verdict"])
    np.testing.assert_allclose(cents["score"], units["score"], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(cents["expected"], 100 * units["expected"], rtol=1e-6)


@pytest.mark.parametrize(
    ("table", "why"),
    [
        (ledger(0)[:0], "Too few rows"),
        (ledger(0)[:5], "Too few rows"),
        (ledger(0).assign(Amount=7.0), "Amount is constant"),
    ],
)
def test_with_nothing_to_learn_from_every_row_is_unscored(table, why):
    detector, judged = fitted(table, 0)

    assert detector.fits == ()
    assert why in detector.warnings[0]
    assert (judged["verdict"] == "unscored").all()
    assert (
        reasons(detector, table, without_peers(judged), np.ones(len(table), bool), True)[0]
        .str.contains(why)
        .all()
    )
    assert detector.measure(table)["score"].isna().all()
    with pytest.raises(InputError, match=why):
        detector.require_fit()


@pytest.mark.parametrize("seed", [1, 2])
def test_the_seed_does_not_move_the_leading_findings(seed):
    table = ledger(0)
    leading = (
        set(fit_detector(table, COLUMNS, Settings(seed=each), False)[1]["score"].nlargest(30).index)
        for each in (0, seed)
    )
    assert len(set.intersection(*leading)) >= 28
