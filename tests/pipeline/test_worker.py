"""The command's second process changes no result, and does not outlive the command."""

import os
import subprocess
import sys

import pytest
from supplies import FLAGS, command, saved, strict_json, supplies

from auditkit import worker

RUN = """
import multiprocessing, sys
multiprocessing.set_start_method({method!r})
{first}
from auditkit.cli import main
main(standalone_mode=False)
print("sklearn" in sys.modules)
"""
NO_PROCESS = """
def refuse(self): raise PermissionError
multiprocessing.Process.start = multiprocessing.process.BaseProcess.start = refuse
"""
KILLED = """
import os, signal
from auditkit import worker
with worker.running():
    print(worker.submit(os.getpid).result() != os.getpid(), flush=True)
    signal.raise_signal(signal.SIGKILL)
"""


@pytest.mark.parametrize(
    ("method", "first", "loads_it_itself"),
    [(None, "", "False"), ("spawn", "", "False"), (None, NO_PROCESS, "True")],
    ids=["default", "as on Windows and macOS", "where no process may start"],
)
def test_the_result_is_that_of_one_process(tmp_path, method, first, loads_it_itself):
    ledger = saved(supplies(), tmp_path / "ledger.csv")
    command("run", ledger, *FLAGS, "--out", tmp_path / "one")

    script = RUN.format(method=method, first=first)
    words = [sys.executable, "-c", script, "run", ledger, *FLAGS, "--out", tmp_path / "two"]
    ran = subprocess.run(words, capture_output=True, text=True, check=True)

    one, two = (strict_json(tmp_path / name / "ledger.audit.json") for name in ("one", "two"))
    assert one["flagged"] and (two["flagged"], two["leads"]) == (one["flagged"], one["leads"])
    assert ran.stdout.split()[-1] == loads_it_itself


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_the_worker_ends_when_the_command_is_killed():
    # The worker shares the pipe, so the output ends only when it does.
    ran = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, timeout=120)

    assert (ran.returncode, ran.stdout) == (-9, b"True\n")


def test_an_error_waits_until_the_result_is_asked_for():
    future = worker.submit(int, "twelve")

    with pytest.raises(ValueError, match="twelve"):
        future.result()


def die_unless_in(process):
    if os.getpid() != process:
        os._exit(1)
    return "done"


def test_the_work_of_a_worker_that_dies_is_done_on_the_spot():
    with worker.running():
        futures = [worker.submit(die_unless_in, os.getpid()), worker.submit(int, "12")]

        assert [future.result() for future in futures] == ["done", 12]
        assert worker.submit(os.getpid).result() == os.getpid()


def test_a_parameter_that_the_worker_cannot_use_is_refused_in_one_line(tmp_path):
    ledger, script = saved(supplies(), tmp_path / "ledger.csv"), RUN.format(method=None, first="")
    options = [*FLAGS, "--forest-params", "n_estimators=-1", "--out", tmp_path / "out"]

    words = [sys.executable, "-c", script, "run", ledger, *options]
    said = subprocess.run(words, capture_output=True, text=True).stderr

    assert "Error: " in said and "n_estimators" in said and "Traceback" not in said
