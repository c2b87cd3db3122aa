"""Where a large ledger's partitions wait between passes, and what runs the work on them."""

import pickle
import shutil
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, gettempdir
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
from filelock import FileLock, Timeout

from auditkit.errors import InputError
from auditkit.steps import Progress, silent

T = TypeVar("T")
Numbered = Iterable[tuple[Any, Any]]  # values, each after the number of the part that it goes to

SCRATCH_PREFIX = ".auditkit-scratch-"
THREADS = 2  # each holds a partition, so more would cost memory


class Store(ABC):
    """Holds values in parts, and runs work on them.

    As with the built-in `map`, `work` is called with one item of each of the `inputs`. An item
    that is a part arrives as an iterable of its values. `step` names the work in the progress.
    """

    @abstractmethod
    def map(self, work: Callable[..., T], step: str, *inputs: Iterable) -> Iterator[T]:
        """The results, in order."""

    @abstractmethod
    def deal(self, work: Callable[..., Numbered], step: str, *inputs: Iterable) -> dict[Any, Any]:
        """New parts in the order of their numbers, each with the values that `work` gave it."""

    def keep(self, work: Callable[..., Any], step: str, *inputs: Iterable) -> list[Any]:
        """A new part for each result."""
        return list(self.deal(partial(_to_own_part, work), step, count(), *inputs).values())


def _to_own_part(work: Callable[..., Any], number: int, *arguments: Any) -> Numbered:
    return [(number, work(*arguments))]


class Scratch:
    """A private temporary folder, removed with its last user or else by the next run."""

    def __init__(self, parent: Path | None = None) -> None:
        parent = (parent or Path(gettempdir())).absolute()
        parent.mkdir(parents=True, exist_ok=True)
        for lock in parent.glob(f"{SCRATCH_PREFIX}*/lock"):
            _remove_if_abandoned(lock)
        self._folder = TemporaryDirectory(None, SCRATCH_PREFIX, parent, True)
        self.path = Path(self._folder.name)
        self._lock = FileLock(self.path / "claim", thread_local=False)
        self._lock.acquire()
        (self.path / "lock").touch()  # only now may other runs ask whether it is abandoned

    def __del__(self) -> None:
        if hasattr(self, "_lock"):
            self._lock.release()
            self._folder.cleanup()


def _remove_if_abandoned(lock: Path) -> None:
    try:
        with FileLock(lock.with_name("claim"), timeout=0):
            pass
    except (Timeout, OSError):
        return
    shutil.rmtree(lock.parent, ignore_errors=True)


class Piece(NamedTuple):
    """Where one pickled value lies in a scratch file."""

    path: str
    start: int
    size: int


class DiskPart:
    """Values in scratch files, which last as long as any of their parts does."""

    def __init__(self, pieces: list[Piece], weight: float, scratch: Scratch) -> None:
        self.pieces, self._scratch = pieces, scratch
        self.weight = weight  # its size, as a multiple of an ordinary part's

    def __getstate__(self) -> dict[str, Any]:
        """A worker that is sent the part does not own the files."""
        return {"pieces": self.pieces}

    def __iter__(self) -> Iterator[Any]:
        for piece in self.pieces:
            with Path(piece.path).open("rb") as file:
                file.seek(piece.start)
                yield pickle.load(file)


@dataclass
class DiskStore(Store):
    """Parts in scratch files. Work runs in threads, or on the workers of a Dask `client`."""

    progress: Progress = silent
    folder: Path | None = None  # by default the temporary folder
    client: Any = None

    def map(self, work: Callable[..., T], step: str, *inputs: Iterable) -> Iterator[T]:
        total = min((len(one) for one in inputs if isinstance(one, Sized)), default=0)
        for done, result in enumerate(self._results(work, zip(*inputs, strict=False)), 1):
            if total:
                self.progress(step, done / total)
            yield result

    def deal(
        self, work: Callable[..., Numbered], step: str, *inputs: Iterable
    ) -> dict[Any, DiskPart]:
        scratch = Scratch(self.folder)
        pieces: dict[Any, list[Piece]] = {}
        files = list(self.map(partial(_write, scratch.path, work), step, *inputs))
        for number, piece in (each for file in files for each in file):
            pieces.setdefault(number, []).append(piece)
        sizes = {number: sum(piece.size for piece in own) for number, own in pieces.items()}
        usual = sum(sizes.values()) / max(len(files), 1)
        return {n: DiskPart(pieces[n], sizes[n] / usual, scratch) for n in sorted(pieces)}

    def _results(self, work: Callable[..., T], calls: Iterable[tuple]) -> Iterator[T]:
        """Only a few calls are under way at once, and a very large part is worked on alone."""
        task, submit, room = partial(run, pickled(work)), self._threads.submit, THREADS + 1.5
        if self.client is not None:
            submit = partial(self.client.submit, pure=False)
            room = 4 * sum(self.client.nthreads().values())
        pending: deque[tuple[Any, float]] = deque()
        for arguments in calls:
            weight = max([1.0, *(one.weight for one in arguments if isinstance(one, DiskPart))])
            while pending and weight + sum(each for _, each in pending) > room:
                yield pending.popleft()[0].result()
            if not pending:
                release_memory()
            pending.append((submit(task, *arguments), weight))
        while pending:
            yield pending.popleft()[0].result()

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        """The same ones for every pass, as new threads would not reuse the memory of old ones."""
        return ThreadPoolExecutor(THREADS)


def release_memory() -> None:
    """Give freed memory back to the system, as other threads and larger arrays cannot reuse it."""
    pa.system_memory_pool().release_unused()


def pickled(work: Callable[..., Any]) -> bytes:
    """Each `run` takes a copy of the work, as threads cannot safely share a pandas index."""
    import cloudpickle

    return cloudpickle.dumps(work)


def run(work: bytes, *arguments: Any) -> Any:
    return pickle.loads(work)(*arguments)


def _write(folder: Path, work: Callable[..., Numbered], *arguments: Any) -> list[tuple[Any, Piece]]:
    pieces = []
    try:
        with NamedTemporaryFile(dir=folder, delete=False) as file:
            for number, value in work(*arguments):
                start = file.tell()
                pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
                pieces.append((number, Piece(file.name, start, file.tell() - start)))
    except OSError as error:
        raise InputError(
            f"Cannot keep working files in {folder.parent}: {error.strerror}. A large ledger needs "
            "up to 500 bytes a row there. Free some space, or set TMPDIR to another folder."
        ) from None
    return pieces
