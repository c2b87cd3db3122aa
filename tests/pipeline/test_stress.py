"""Whatever stops a run, the earlier outputs stay whole."""

import os
import subprocess
import sys

import pytest
from supplies import FLAGS, command, saved, strict_json, supplies

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# Signals the run when the report and the JSON are staged, and the workbook is not.
SIGNAL = """
from auditkit.render import outputs as writing
writing.write_workbook = lambda *_: signal.raise_signal(signal.{})
"""
STOPS = {
    "Ctrl-C": (
        "signal.signal(signal.SIGINT, signal.default_int_handler)" + SIGNAL.format("SIGINT"),
        130,
    ),
    "killed": (SIGNAL.format("SIGKILL"), -9),
    "no room": ("resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))", 2),
}


def start(*words, first="", threads="1"):
    script = f"import resource, signal\nfrom auditkit.cli import main\n{first}\nmain()"
    counts = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
    return subprocess.Popen(
        [sys.executable, "-B", "-c", script, *map(str, words)],
        env=os.environ | counts,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.glob("ledger.*/**/*")} | {
        path: path.read_bytes() for path in folder.glob("ledger.*") if path.is_file()
    }


def test_a_run_that_is_stopped_leaves_the_earlier_outputs(tmp_path):
    ledger, out = saved(supplies(), tmp_path / "ledger.csv"), tmp_path / "out"
    words = ["run", ledger, *FLAGS, "--out", out, "--chunk-rows", 400]
    command(*words)
    before = contents(out)
    saved(supplies(seed=1), ledger)

    for first, status in STOPS.values():
        run = start(*words, first=first)
        assert "Traceback" not in run.communicate()[1]
        assert run.returncode == status and contents(out) == before

    command(*words)
    assert not list(out.glob(".*"))
    assert len(list(out.glob("ledger.audit.2*"))) == 4  # the other input's, with its rows


def test_two_runs_into_one_folder_agree_whatever_their_threads(tmp_path):
    table, out = supplies(4000), tmp_path / "out"
    ledgers = [saved(table, tmp_path / name) for name in ("ledger.csv", "ledger.parquet")]

    runs = [
        start("run", ledger, *FLAGS, "--out", out, threads=threads)
        for ledger, threads in zip(ledgers, "14", strict=True)
    ]

    assert [(run.communicate()[1].count("Error"), run.returncode) for run in runs] == [(0, 0)] * 2
    last, first = map(strict_json, [out / "ledger.audit.json", *out.glob("ledger.audit.2*.json")])
    assert last["population"]["sources"][0]["sha256"] in (out / "ledger.audit.html").read_text()
    assert last["flagged"] and last["fits"] == first["fits"]
    for one, other in zip(last["flagged"], first["flagged"], strict=True):
        assert one | {"file": None} == other | {"file": None}
