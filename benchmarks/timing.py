"""Time and peak memory, of a call or of a whole command."""

import multiprocessing
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

SAMPLE_SECONDS = 0.1


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """The seconds that one call takes on the clock, and on the processor."""
    start, used = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start, time.process_time() - used


def whole_process(command: list[str]) -> tuple[float, float]:
    """Seconds of one run, and the peak megabytes of all its processes, as Linux shares them out."""
    start, sizes, ended = time.perf_counter(), [0], threading.Event()
    started = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    process = psutil.Process(started.pid)

    def watch() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                sizes.append(sum(member.memory_full_info().pss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    failed = started.wait()
    ended.set()
    if failed:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - start, max(sizes) / 2**20


def whole_audit(
    ledger: Path, out: Path, options: dict[str, Any], verb: str = "run"
) -> tuple[float, float]:
    """Seconds and peak megabytes of `auditkit run`, or of another subcommand."""
    flags = [
        f"--{name.replace('_', '-')}={value}"
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
    ]
    return whole_process(
        [sys.executable, "-m", "auditkit", verb, str(ledger), *flags, f"--out={out}"]
    )


def in_another_process(work: Callable[..., Any], *arguments: Any) -> Any:
    """For work that must start with nothing loaded, or that would leave much in memory."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)
