"""A large ledger is read once, and its tests share their passes over a store of modest size."""

import gc
import threading

import numpy as np
import pandas as pd
import pytest
from pattern_ledgers import as_ledger, columns_of, ordinary, scope_of
from supplies import COLUMNS, saved, supplies

from auditkit import pipeline
from auditkit.checks import run_checks
from auditkit.checks.scope import DOCUMENT, PARTY
from auditkit.engine import chunks, store
from auditkit.engine.packing import GroupBy, pack, pack_by, unpack
from auditkit.errors import InputError
from auditkit.records.scored import ScoredRows
from auditkit.settings import parse_settings


def cut(table, steps=None):
    scope = scope_of(as_ledger(table), columns_of(table), chunk_rows=len(table) // 4)
    if steps is not None:
        scope.partitions.store.progress = lambda step, done: done == 1 and steps.append(step)
    return scope


def rows_in(entries):
    return len(entries.records)


def refuse(entries):
    raise InputError("No.")


def test_a_file_is_read_once_and_its_working_files_are_small_and_removed(tmp_path, monkeypatch):
    path, folder = saved(supplies(20_000), tmp_path / "ledger.csv"), tmp_path / "scratch"
    read_chunks, read, sizes = chunks.read_chunks, [], [0]

    def counted(*arguments):
        for chunk in read_chunks(*arguments):
            read.append(len(chunk.table))
            yield chunk

    def weigh(step, done):
        if done == 1:
            sizes.append(sum(file.stat().st_size for file in folder.glob("*/*")))

    monkeypatch.setattr(chunks, "read_chunks", counted)
    monkeypatch.setattr(store, "gettempdir", lambda: folder)
    settings = parse_settings({**COLUMNS, "normal": "Status=OK", "chunk_rows": 5_000})

    pipeline.run(path, settings, tmp_path / "out", weigh)

    assert sum(read) == 20_000
    assert 100 < max(sizes) / 20_000 < 500
    gc.collect()
    assert list(folder.iterdir()) == []


def test_all_the_tests_share_a_few_passes():
    steps = []

    checks = run_checks(cut(ordinary(), steps))

    assert sum(check.ran for check in checks) > 20
    assert sum(step.startswith("Running the tests") for step in steps) <= 12
    assert steps.count("Grouping the rows by Vendor") == 1


def test_shared_work_is_done_once_and_an_error_reaches_only_its_own_job():
    steps, calls = [], []
    scope = cut(ordinary(400), steps)

    def total(scope):
        calls.append(1)
        return sum(scope.map(rows_in, by=PARTY))

    def refused():
        with pytest.raises(InputError, match="No"):
            scope.map(refuse, by=PARTY)
        return "caught"

    jobs = [lambda: scope.shared(total), refused, lambda: scope.shared(total)]

    assert scope.together(jobs, "Adding") == [400, "caught", 400]
    assert (calls, steps) == ([1], ["Grouping the rows by Vendor", "Adding, pass 1"])


def test_an_interrupted_pass_leaves_no_job_waiting_and_can_be_made_again():
    scope, before = cut(ordinary(400)), set(threading.enumerate())

    def interrupt(step, done):
        raise KeyboardInterrupt

    scope.partitions.store.progress = interrupt
    with pytest.raises(KeyboardInterrupt):
        run_checks(scope)

    for job in (one for one in set(threading.enumerate()) - before if one.daemon):
        job.join(5)
        assert not job.is_alive()
    scope.partitions.store.progress = lambda step, done: None
    assert scope.counts.rows == 400


def test_rows_without_a_document_do_not_pile_up_in_one_partition():
    table = ordinary(400)
    table.loc[40:, "Invoice"] = None

    assert max(cut(table).map(rows_in, by=DOCUMENT)) < 120


def test_rows_come_back_from_their_pieces_as_they_were():
    table = ordinary(3000).astype({"Date": "datetime64[s]"})
    table["Note"] = pd.array([None] * 2000 + [f"Note {n}" for n in range(1000)], dtype="str")
    score = np.append(np.zeros(2999), np.nan)
    results = pd.DataFrame({"score": score, "copy": score, "late": score[::-1], "flag": score > 0})
    rows = ScoredRows(as_ledger(table), results.assign(nearly=np.zeros(3000)))

    for pieces in ([pack(rows)], [piece for _, piece in pack_by(GroupBy("Vendor"), 7, rows)]):
        back = unpack(pieces)
        pd.testing.assert_frame_equal(back.ledger.table, table)
        pd.testing.assert_frame_equal(back.results, rows.results)
