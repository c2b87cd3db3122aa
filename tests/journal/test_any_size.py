"""The same leads in any row order, in chunks and on a cluster; and no crash on an odd journal."""

import numpy as np
import pandas as pd
import pytest
from journal_ledgers import EXAMPLES, books

import auditkit


def outline(result):
    leads = result.leads
    summaries = {name: check.summary for name, check in result.checks.items()}
    rows = leads["rows"].map(sorted)
    return list(zip(leads.priority, leads.at_stake, leads.reason, rows, strict=True)), summaries


def test_any_row_order():
    lines = pd.read_csv(EXAMPLES / "journal.csv")
    shuffled = lines.sample(frac=1, random_state=1)
    assert outline(auditkit.audit(shuffled)) == outline(auditkit.audit(lines))


@pytest.mark.parametrize("options", [{}, {"normal_before": "2025-05-01"}])
def test_in_chunks(options):
    path = EXAMPLES / "journal.csv"
    whole, chunked = (auditkit.audit(path, chunk_rows=rows, **options) for rows in (None, 450))
    assert outline(chunked) == outline(whole)


def test_on_a_cluster():
    distributed = pytest.importorskip("distributed")
    import dask.dataframe as dd

    lines = pd.read_csv(EXAMPLES / "journal.csv")
    model = auditkit.fit(lines)
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client(),
    ):
        spread = outline(model.score(dd.from_pandas(lines, npartitions=3)))
    assert spread == outline(model.score(lines))


@pytest.mark.parametrize("seed", range(25))
def test_a_journal_with_holes_is_still_tested(seed, tmp_path):
    rng = np.random.default_rng(seed)
    lines = books()[: rng.choice([2, 7, 60, 400])]
    for name in lines.columns.difference(["Amount"]):
        lines[name] = lines[name].mask(rng.random(len(lines)) < rng.choice([0, 0, 0.2, 1]))
    lines["Amount"] *= rng.choice([1, 0, np.nan], len(lines), p=[0.94, 0.03, 0.03])
    lines.loc[0, "Entry"] = "J10001"
    lines.to_csv(tmp_path / "journal.csv", index=False)
    options = {"entry": "Entry", "target": "Amount", "user": "User", "account": "Account"}
    result = auditkit.audit(tmp_path / "journal.csv", **options, chunk_rows=[None, 50][seed % 2])
    debits = lines.Amount.clip(lower=0).sum()
    assert f"debits of {debits:,.2f}" in result.checks["balance"].summary
    assert (result.leads.at_stake >= 0).all()
    assert result.to_json(tmp_path / "a.json").exists()


def test_accounts_and_numbers_in_any_script():
    lines = pd.read_csv(EXAMPLES / "journal.csv")
    foreign = lines.assign(Entry="№" + lines.Entry, Account=lines.Account.astype(str) + " Счёт é")
    assert (
        auditkit.audit(foreign).leads["rows"].tolist()
        == auditkit.audit(lines).leads["rows"].tolist()
    )
