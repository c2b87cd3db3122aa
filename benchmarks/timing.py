"""Time and peak memory, of a call or of a whole process."""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """The seconds that one call takes on the clock, and on the processor."""
    start, used = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start, time.process_time() - used


def whole_process(command: list[str]) -> tuple[float, float]:
    """Seconds and peak megabytes of one run."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def whole_audit(ledger: Path, out: Path, options: dict[str, Any]) -> tuple[float, float]:
    """Seconds and peak megabytes of `auditkit run`."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = [sys.executable, "-m", "auditkit", "run", str(ledger), *flags, f"--out={out}"]
    return whole_process(command)


def in_another_process(work: Callable[..., Any], *arguments: Any) -> Any:
    """For heavy work between timings: a child's peak memory starts from its parent's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)
