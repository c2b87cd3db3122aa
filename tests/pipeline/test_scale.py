"""A ledger gives the same findings in memory, in chunks and on a cluster."""

import os
from pathlib import Path

import pandas as pd
import pytest
from supplies import COLUMNS, FLAGS, command, saved, strict_json, supplies

import auditkit
from auditkit import pipeline
from auditkit.engine import opening
from auditkit.findings import assemble
from auditkit.records.findings import RESULT_COLUMNS
from auditkit.render import json_report
from auditkit.settings import Settings
from auditkit.steps import silent
from auditkit.store.model_file import load_model

ROWS = 3000
SAME = ("headline", "warnings", "tie_out", "counts", "histograms", "known", "unscored", "checks")


def ledger():
    table = supplies(ROWS)
    table.loc[table["Vendor"] == "Vendor 3", "Amount"] *= 1.05
    table.loc[[40, 2001], "Amount"] = None
    table.loc[2900] = table.loc[11]  # paid twice, far apart in the file
    table.loc[1700] = table.loc[13].replace(table.at[13, "Invoice"], "S0-13")
    return table.round({"Amount": 2})


def assert_same_findings(one, other):
    for name in (*SAME, "leads"):
        assert one[name] == other[name], name
    assert one["population"] == other["population"]
    for name in ("flagged", "parties"):
        tables = [pd.DataFrame(each[name]) for each in (one, other)]
        pd.testing.assert_frame_equal(*tables, rtol=1e-9)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "supplies.auditkit"
    return auditkit.fit(supplies(seed=1, padded=[]), **COLUMNS).save(path)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def partitioned(folder, suffix):
    for number, start in enumerate(range(0, ROWS, 500)):
        saved(ledger()[start : start + 500], folder / f"part.{number}{suffix}")
    return folder


@pytest.mark.parametrize(("suffix", "options"), [(".csv", ["--top", 40]), (".parquet", [])])
def test_run_in_chunks(tmp_path, suffix, options, monkeypatch):
    monkeypatch.setattr(json_report, "BLOCK_ROWS", 50)
    path = saved(ledger(), tmp_path / f"ledger{suffix}")
    options = [*FLAGS, *options, "--known", "Invoice=S0-000007"]

    command("run", path, *options, "--out", tmp_path / "whole")
    command("run", path, *options, "--out", tmp_path / "cut", "--chunk-rows", 700)

    whole, cut = (strict_json(tmp_path / name / "ledger.audit.json") for name in ("whole", "cut"))
    assert_same_findings(whole, cut)
    rows = pd.read_parquet(tmp_path / "cut" / cut["all_rows_at"])
    assert rows["row"].tolist() == list(range(2, ROWS + 2))
    assert set(rows["row"][rows["priority"] == "high"]) == {
        row["row"] for row in whole["flagged"] if row["priority"] == "high"
    }


def test_a_long_file_is_cut_unasked_and_lists_only_its_worst_rows(tmp_path, model, monkeypatch):
    path = saved(ledger(), tmp_path / "ledger.csv")
    whole = auditkit.load(model).score(path)
    monkeypatch.setattr(opening, "SHEET_ROWS", 2000)
    monkeypatch.setattr(opening, "CHUNK_BYTES", 1)
    monkeypatch.setattr(assemble, "MOST_LISTED", 10)

    cut = auditkit.load(model).score(path)

    pd.testing.assert_frame_equal(cut.rows, whole.rows)
    pd.testing.assert_frame_equal(cut.flagged, whole.flagged)
    assert set(cut.findings.flagged.index) == set(whole.flagged["peer_score"].nlargest(10).index)
    assert cut.findings.counts == whole.findings.counts
    assert "the worst 10 are listed" in cut.warnings[-1]


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_score_on_a_cluster(tmp_path, model, client, suffix):
    folder = partitioned(tmp_path / "ledger", suffix)

    command("score", model, folder, "--out", tmp_path / "here")
    command(
        "score", model, folder, "--out", tmp_path / "there", "--scheduler", client.scheduler.address
    )

    here, there = (strict_json(tmp_path / name / "ledger.audit.json") for name in ("here", "there"))
    assert_same_findings(here, there)
    rows = pd.read_parquet(tmp_path / "there" / "ledger.audit.rows")
    pd.testing.assert_frame_equal(
        rows[list(RESULT_COLUMNS)], auditkit.load(model).score(ledger()).rows
    )


def test_a_column_that_is_only_in_folder_names_is_scored(tmp_path, model):
    ledger().to_parquet(
        tmp_path / "ledger", partition_cols=["Item"], basename_template="{i}.parquet"
    )

    result = auditkit.load(model).score(tmp_path / "ledger", chunk_rows=ROWS)

    assert result.findings.accounts == auditkit.load(model).score(ledger()).findings.accounts
    report = strict_json(result.to_json(tmp_path / "report.json"))
    assert len({source["file"] for source in report["population"]["sources"]}) == 8


def test_score_a_dask_frame(model, client):
    import dask.dataframe as dd

    table = ledger().set_axis(range(5000, 5000 + ROWS))
    frame = dd.from_pandas(table, npartitions=5)
    kept = ~table.index.isin(range(5600, 6200))  # empties the second partition
    whole = auditkit.load(model).score(table[kept])

    result = auditkit.load(model).score(
        frame[~frame["Invoice"].isin(table["Invoice"][~kept].tolist())]
    )

    pd.testing.assert_frame_equal(result.rows.compute(), whole.rows, check_dtype=False)
    pd.testing.assert_frame_equal(result.flagged, whole.flagged, check_dtype=False)
    pd.testing.assert_frame_equal(result.parties, whole.parties, rtol=1e-9)
    assert result.findings.accounts == whole.findings.accounts
    for name, check in whole.checks.items():
        assert result.checks[name].summary == check.summary
    assert len(whole.checks["duplicates"].patterns) == 1


def test_a_worker_that_stops_mid_run_changes_nothing(tmp_path, model, client):
    folder, stopped = partitioned(tmp_path / "ledger", ".parquet"), []

    def stop_a_worker(step, done):
        if step == "Scoring" and done and not stopped:
            stopped.append(min(client.run(os.getpid).values()))
            os.kill(stopped[0], 9)

    scored = pipeline.score(load_model(model), folder, Settings(), (), stop_a_worker, client=client)
    written = pipeline.report(scored, tmp_path / "out")

    whole = auditkit.load(model).score(ledger())
    assert stopped[0] not in client.run(os.getpid, on_error="ignore").values()
    pd.testing.assert_frame_equal(pd.read_parquet(written.rows)[list(RESULT_COLUMNS)], whole.rows)
    assert written.findings.accounts == whole.findings.accounts


def test_a_folder_of_the_users_is_never_replaced_by_the_rows(tmp_path, model):
    mine = Path(tmp_path, "ledger.audit.rows", "notes.txt")
    mine.parent.mkdir()
    mine.write_text("mine")
    path = saved(ledger(), tmp_path / "ledger.csv")

    command("score", model, path, "--out", tmp_path, "--chunk-rows", 2000, status=2)

    assert mine.read_text() == "mine"


def test_a_partition_wholly_in_another_currency_is_noticed(tmp_path, model, client):
    import dask.dataframe as dd

    table = ledger().assign(Currency=["EUR"] * 2000 + ["USD"] * 1000)
    frame = dd.from_pandas(table, npartitions=3)
    files = [saved(rows, tmp_path / f"{name}.csv") for name, rows in table.groupby("Currency")]

    for source, workers in ((frame, None), (files, client)):
        with pytest.raises(auditkit.InputError, match="several currencies"):
            pipeline.score(load_model(model), source, Settings(), client=workers)
    accounts = [auditkit.audit(each, **COLUMNS).findings.accounts for each in (frame, table)]
    assert accounts[0] == accounts[1] and len(accounts[0]) == 2


def test_an_empty_partition_written_as_csv_is_passed_over(tmp_path, model, client):
    folder = partitioned(tmp_path / "ledger", ".csv")
    saved(ledger()[:0], folder / "empty.csv")

    scored = pipeline.score(load_model(model), folder, Settings(), client=client)

    assert auditkit.Result(scored).findings.population.records == ROWS


def test_numbered_parties_of_a_dask_frame_stay_numbers(model):
    import dask.dataframe as dd

    table = ledger().assign(Vendor=lambda table: table["Vendor"].str[7:].astype(int))

    parties = auditkit.load(model).score(dd.from_pandas(table, npartitions=2)).parties

    assert parties.index[0] == 3


def late_starters():
    """Ledgers whose first 500 rows give a false idea of one column."""
    table = ledger()
    early, late, amount = table.index < 500, table.index >= 2200, table["Amount"]
    sign = pd.Series("$", table.index).mask(late, "€").mask(early, "")
    sides = {"Debit": amount.mask(late), "Credit": -amount.where(late)}
    return {
        "blank, then numbers": table.assign(Boxes=table["Quantity"].mask(early)),
        "blank, then dates": table.assign(Cleared=table["Date"].mask(early)),
        "digits, then codes": table.assign(Depot=table["Item"].mask(early, "17")),
        "blank, then currencies": table.assign(Unit=sign.map({"$": "USD", "€": "EUR"})),
        "plain amounts, then signs": table.assign(Amount=sign + amount.astype("str")),
        "debits first": table.assign(Side=pd.Series("Debit", table.index).mask(late, "Credit")),
        "negative credits last": table.drop(columns="Amount").assign(**sides),
    }


@pytest.mark.parametrize("case", late_starters())
def test_a_column_is_told_by_all_its_chunks(tmp_path, case):
    path = saved(late_starters()[case], tmp_path / "ledger.parquet")

    whole, chunked = auditkit.inspect(path), auditkit.inspect(path, chunk_rows=500)

    assert chunked["columns"] == whole["columns"]


def test_a_worker_reads_its_file_again_if_the_first_chunk_misled(tmp_path, client):
    table = ledger().assign(Boxes=lambda table: table["Quantity"].where(table.index % 1500 > 1000))
    table = table.assign(Debit=table["Amount"], Credit=float("nan")).drop(columns="Amount")
    table.loc[[1400, 2800], ["Debit", "Credit"]] = [None, -12.5]
    files = [saved(table[at : at + 1500], tmp_path / f"{at}.parquet") for at in (0, 1500)]

    there = opening.open_ledger(files, Settings(chunk_rows=500), silent, None, client, tmp_path)

    assert (
        there.population().columns
        == opening.open_ledger(files, Settings(), silent).population().columns
    )


def test_a_cluster_refuses_files_whose_late_signs_differ(tmp_path, model, client):
    table = ledger().dropna(subset="Amount").astype({"Amount": "str"})
    table.loc[[1900, 2900], "Amount"] = ["€12.50", "£12.50"]
    files = [saved(table[at : at + 1000], tmp_path / f"{at}.parquet") for at in (0, 1000, 2000)]

    with pytest.raises(auditkit.InputError, match=r"EUR in 1000\.parquet, and GBP in 2000"):
        pipeline.score(load_model(model), files, Settings(chunk_rows=500), client=client)
