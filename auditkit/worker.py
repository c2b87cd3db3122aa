"""A second process, so that a command can use a second core.

Loading scikit-learn takes as long as a small ledger's whole audit, and threads cannot load
libraries side by side. So a command starts a worker, which loads it while the ledger is read.
Where none was started, as in the API, submitted work is done on the spot, with the same result.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_pool: ProcessPoolExecutor | None = None


def submit(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """Call a top-level function in the worker. Its arguments and its result must pickle.

    The worker takes calls one at a time, in order. Errors are raised by the future's `result`.
    """
    if _pool is not None:
        # Pickled now: the pool would do it later, on a thread, while the arguments are in use.
        return _pool.submit(_call, pickle.dumps(partial(function, *args, **kwargs)))
    done: Future[T] = Future()
    try:
        done.set_result(function(*args, **kwargs))
    except Exception as error:
        done.set_exception(error)
    return done


@contextmanager
def running() -> Iterator[None]:
    """Keep a worker for the length of the block. Enter it before any thread is started."""
    global _pool
    try:
        pool = ProcessPoolExecutor(1, initializer=_follow_parent, initargs=gc.get_threshold()[:1])
        pool.submit(_load, "sklearn.ensemble")
    except (OSError, NotImplementedError):  # a locked-down machine may allow no second process
        yield
        return
    _pool = pool
    try:
        yield
    finally:
        stop()


def stop() -> None:
    """End the worker, and free its memory. Later work is done on the spot."""
    global _pool
    if _pool is not None:
        for process in multiprocessing.active_children():
            process.kill()  # nobody waits for what it may still be doing
        _pool.shutdown()
        _pool = None


def _call(pickled: bytes) -> Any:
    return pickle.loads(pickled)()


def _load(module: str) -> None:
    import_module(module)


def _follow_parent(gc_threshold: int) -> None:
    """Leave Ctrl+C to the command, and end when it ends, even if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    gc.set_threshold(gc_threshold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
