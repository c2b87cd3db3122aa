"""Jobs that take turns, so that one pass over a large ledger can serve them all.

Each job is plain code in a thread of its own, and only one runs at a time. A job that needs a pass
leaves a request and pauses. Once all have paused, the requests are served and the jobs go on.
"""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, Future
from threading import Semaphore, Thread, current_thread
from typing import Any, TypeVar

T = TypeVar("T")
Request = tuple[Any, Future]  # what a job asks for, and where its answer goes


class Job(Thread):
    """A function that runs only between `resume` and its next `wait_for`."""

    def __init__(self, function: Callable[[], Any], requests: list[Request]) -> None:
        super().__init__(daemon=True)
        self._function, self._requests = function, requests
        self._go, self._paused = Semaphore(0), Semaphore(0)
        self.outcome: Future = Future()
        self.awaited: Future | None = None
        self.start()

    def run(self) -> None:
        self._go.acquire()
        _settle(self.outcome, self._function)
        self._paused.release()

    @property
    def ready(self) -> bool:
        return not self.outcome.done() and (self.awaited is None or self.awaited.done())

    def resume(self) -> None:
        self._go.release()
        self._paused.acquire()

    def wait_for(self, answer: Future) -> Any:
        if not answer.done():
            self.awaited = answer
            self._paused.release()
            self._go.acquire()
            self.awaited = None
        return answer.result()

    def ask(self, request: Any) -> Any:
        self._requests.append((request, Future()))
        return self.wait_for(self._requests[-1][1])


def current_job() -> Job | None:
    thread = current_thread()
    return thread if isinstance(thread, Job) else None


def take_turns(
    functions: Sequence[Callable[[], T]], serve: Callable[[list[Request]], None]
) -> list[T]:
    """Their results. `serve` answers at least one of the requests that it is given."""
    requests: list[Request] = []
    jobs = [Job(function, requests) for function in functions]
    while _advance(jobs, requests):
        try:
            serve(requests)
        except BaseException:
            while _advance(jobs, requests):  # so that no thread is left holding the ledger
                for _, answer in requests:
                    answer.set_exception(CancelledError())
            raise
    return [job.outcome.result() for job in jobs]


def _advance(jobs: list[Job], requests: list[Request]) -> bool:
    """Runs the jobs as far as they can go, and says whether any request is open."""
    requests[:] = [(request, answer) for request, answer in requests if not answer.done()]
    while job := next((job for job in jobs if job.ready), None):
        job.resume()
    return bool(requests)


def _settle(future: Future, function: Callable[[], Any]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)


def once(done: dict[Hashable, Future], key: Hashable, function: Callable[[], T]) -> T:
    """The function's result, remembered in `done`. A job waits if another is working it out."""
    job, future = current_job(), done.get(key)
    if future is None:
        future = done[key] = Future()
        _settle(future, function)
        if future.exception():
            del done[key]
    return job.wait_for(future) if job else future.result()
