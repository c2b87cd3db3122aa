"""The checks behind a real fit, as a user meets them."""

import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import joined, priced

import auditkit

USING = ["Due", "Item", "Vendor"]


@pytest.fixture(scope="module")
def ledger():
    """V7 always overcharged; in the second half, one price rises and a vendor appears."""
    table = priced(vendors=60, size=4000, noise=0.05)
    late = table["Date"] >= "2025-07-01"
    table["Amount"] *= np.where(table["Vendor"] == "V7", 1.08, 1)
    table["Amount"] *= np.where(
        (table["Item"] == "Item 3") & (table["Date"] >= "2025-09-01"), 1.4, 1
    )
    table.loc[table.index[late][:5], "Vendor"] = "Ghost"
    table = table.assign(Amount=table["Amount"].round(2), Invoice=[f"N{n}" for n in table.index])
    return joined(table, table[late].iloc[[9]])


def audit(ledger, **options):
    roles = {"party": "Vendor", "date": "Date", "document": "Invoice"}
    return auditkit.audit(ledger, "Amount", USING, normal_before="2025-07-01", **roles, **options)


@pytest.fixture(scope="module")
def result(ledger):
    return audit(ledger)


def test_a_vendor_who_always_overcharged_is_flagged_though_it_is_a_modelled_column(result):
    assert list(result.parties.query("flagged").index) == ["V7"]
    assert result.parties.loc["V7", "excess"] == pytest.approx(0.08, abs=0.04)


def test_the_new_vendor_the_price_rise_and_the_copy_are_one_finding_each(result):
    (new,), (shift,), (copy,) = (
        result.checks[name].patterns for name in ("new-party", "shift", "duplicates")
    )
    assert new.reason.startswith("Vendor 'Ghost'")
    assert shift.label.startswith("Item 'Item 3' up ")
    assert " from 2025-09-0" in shift.label
    assert (result.findings.flagged["shift"] == shift.label).sum() == shift.rows > 50
    assert copy.records[-1] == 4000


def test_the_classic_tests_change_no_row(ledger, result):
    pd.testing.assert_frame_equal(audit(ledger, tests="none").rows, result.rows)
