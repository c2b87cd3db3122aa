"""A journal is recognised even where its columns are chosen from a sample of the lines."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit.baseline import inputs
from auditkit.engine.sample import sample


@pytest.mark.parametrize("balanced", [True, False])
def test_long_entries_sorted_by_account(balanced, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "sample", partial(sample, size=1_500))
    rng, entries, each = np.random.default_rng(0), 1_000, 8
    amounts = rng.lognormal(5, 1, (entries, each)).round(2)
    amounts[:, -1] = -amounts[:, :-1].sum(axis=1).round(2) + (not balanced)
    number = np.arange(entries).repeat(each)
    lines = pd.DataFrame(
        {
            "Account": np.tile(np.arange(each), entries) * 100 + 4000,
            "Date": pd.Timestamp("2025-01-01") + pd.to_timedelta(number // 4, "D"),
            "Ref": [f"R{n}" for n in number],
            "Amount": amounts.ravel(),
        }
    )
    lines.sort_values("Account", kind="stable").to_csv(tmp_path / "journal.csv", index=False)
    result = auditkit.audit(tmp_path / "journal.csv", chunk_rows=2_000, tests="none")
    assert result.columns.entry == ("Ref" if balanced else None)
