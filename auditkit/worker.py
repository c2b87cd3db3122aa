"""A second process, so that a command can use a second core.

Loading scikit-learn takes as long as a small ledger's whole audit, and threads cannot load
libraries side by side. So a command starts a worker, which loads it while the ledger is read.
Where none was started, as in the API, or it has died, the work is done here, with the same result.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Worker:
    """The second process, and a thread that hands it one call at a time."""

    def __init__(self) -> None:
        self._pipe, its_end = multiprocessing.Pipe()
        self._process = multiprocessing.Process(None, _serve, args=(its_end, gc.get_threshold()))
        with its_end:  # closed here, so that the pipe breaks if the process dies
            self._process.start()
        self._stopped, self.thread = False, ThreadPoolExecutor(1)

    def call(self, pickled: bytes) -> Any:
        try:
            self._pipe.send_bytes(pickled)
            result, error = self._pipe.recv()
        except (OSError, EOFError):
            return None if self._stopped else pickle.loads(pickled)()
        if error:
            raise error
        return result

    def stop(self) -> None:
        self._stopped = True
        self._process.kill()  # nobody waits for what it may still be doing
        self._process.join()
        self.thread.shutdown()
        self._pipe.close()


_worker: Worker | None = None


def submit(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """Call a top-level function in the worker. Its arguments and its result must pickle.

    The worker takes calls one at a time, in order. Errors are raised by the future's `result`.
    """
    if _worker is not None:
        # Pickled now, as the arguments may be in use by the time that the call is sent.
        return _worker.thread.submit(_worker.call, pickle.dumps(partial(function, *args, **kwargs)))
    done: Future[T] = Future()
    try:
        done.set_result(function(*args, **kwargs))
    except Exception as error:
        done.set_exception(error)
    return done


@contextmanager
def running() -> Iterator[None]:
    """Keep a worker for the length of the block. Enter it before any thread is started."""
    global _worker
    with suppress(OSError):  # a locked-down machine may allow no second process
        _worker = Worker()
    try:
        yield
    finally:
        stop()


def stop() -> None:
    """End the worker, and free its memory. Later work is done on the spot."""
    global _worker
    ending, _worker = _worker, None
    if ending is not None:
        ending.stop()


def _serve(pipe: Any, gc_threshold: tuple[int, ...]) -> None:
    """Leaves Ctrl+C to the command. Any fault but a call's own ends it, and in silence."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(*gc_threshold)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(Exception):
        import_module("sklearn.ensemble")
        while True:
            pipe.send(_outcome(pickle.loads(pipe.recv_bytes())))


def _outcome(work: Callable[[], T]) -> tuple[T | None, Exception | None]:
    try:
        return work(), None
    except Exception as error:
        error.add_note(traceback.format_exc())  # which pickling would lose
        return None, error


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
