"""A scored ledger, kept in partitions that can be regrouped by the values of a column.

Work that compares rows with each other names the column by which it must see them together. Each
partition then holds all the rows of its values, so the work gives the same result whether there is
one partition in memory or there are many on disk.
"""

import pickle
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, gettempdir
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from auditkit.errors import InputError
from auditkit.keys import code_hashes
from auditkit.records.ledger import LARGEST_EXACT
from auditkit.records.scored import ScoredRows

T = TypeVar("T")
View = Callable[[ScoredRows], Any]
Spread = Callable[[Callable[[Any], T], Sequence[Any]], Iterable[T]]  # a `map`, here or elsewhere

SCRATCH_PREFIX = ".auditkit-scratch-"


def unchanged(rows: ScoredRows) -> ScoredRows:
    return rows


class Annotation(NamedTuple):
    """Work that adds results to each row, for which it must see other partitions' rows too."""

    key: str  # a column of hashes in the extract; rows that agree in it are seen together
    extract: Callable[[ScoredRows], pd.DataFrame]  # what the work needs, indexed by record
    work: Callable[[pd.DataFrame], pd.DataFrame]  # keeps the index
    merge: Callable[[ScoredRows, pd.DataFrame], ScoredRows]

    def sent(self, buckets: int, origin: int, rows: ScoredRows) -> dict[int, pd.DataFrame]:
        """The extract by bucket. Its own bucket gets a share even if that is empty."""
        frame = self.extract(rows).assign(origin=origin)
        shares = frame.groupby(frame[self.key].to_numpy() % np.uint64(buckets))
        return {origin: frame.iloc[:0]} | {int(bucket): share for bucket, share in shares}

    def returned(self, bucket: int, shares: Sequence[pd.DataFrame]) -> dict[int, pd.DataFrame]:
        """The work's results by origin, likewise."""
        frame = pd.concat(shares)
        done = self.work(frame.drop(columns="origin"))
        by_origin = done.groupby(frame["origin"].loc[done.index].to_numpy())
        return {bucket: done.iloc[:0]} | {int(origin): share for origin, share in by_origin}


class Partitions(ABC):
    """Scored rows to map work over. The work must pickle, as it may go to another machine."""

    @abstractmethod
    def map(
        self, work: Callable[[Any], T], by: str | None = None, view: View = unchanged
    ) -> Iterator[T]:
        """`work(view(rows))` for each partition.

        With `by`, rows that agree in that column, ignoring case and sign, share a partition.
        Without it, the partitions are the ledger's own chunks, in order.
        """

    @abstractmethod
    def including(self, other: "Partitions", change: View) -> "Partitions":
        """These partitions, and `change(rows)` for each of the other's."""

    @abstractmethod
    def changed(self, change: View) -> "Partitions":
        """`change(rows)` for each of these partitions."""

    @abstractmethod
    def annotated(self, annotation: Annotation) -> "Partitions":
        """These partitions with the annotation's results. Only its extracts are regrouped."""

    def parts(self) -> Iterator[ScoredRows]:
        return self.map(unchanged)


class InMemory(Partitions):
    """One partition, which holds all rows together whatever the key."""

    def __init__(self, rows: ScoredRows) -> None:
        self._rows = rows
        self._views: dict[View, Any] = {}

    def map(
        self, work: Callable[[Any], T], by: str | None = None, view: View = unchanged
    ) -> Iterator[T]:
        if view not in self._views:
            self._views[view] = view(self._rows)
        yield work(self._views[view])

    def including(self, other: Partitions, change: View) -> Partitions:
        if isinstance(other, InMemory):
            return InMemory(ScoredRows.concat([*other.map(change), self._rows]))
        scratch = Scratch()
        return OnDisk(scratch, [spill(scratch.path, self._rows)]).including(other, change)

    def changed(self, change: View) -> Partitions:
        return InMemory(change(self._rows))

    def annotated(self, annotation: Annotation) -> Partitions:
        _, extract, work, merge = annotation
        return InMemory(merge(self._rows, work(extract(self._rows))))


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
    """Where some scored rows, or an extract of them, lie in a scratch file."""

    path: Path
    start: int
    sizes: tuple[int, ...]  # in bytes, of a pickle and then of each of its arrays

    def load(self) -> Any:
        with self.path.open("rb") as file:
            file.seek(self.start)
            pickled, *arrays = (np.fromfile(file, np.uint8, size).data for size in self.sizes)
        return pickle.loads(pickled, buffers=arrays)


def spill(folder: Path, rows: ScoredRows) -> Piece:
    return _spill_all(folder, [rows])[0]


@contextmanager
def _space_needed(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot keep working files in {folder.parent}: {error.strerror}. A large ledger needs "
            "up to 3 KB a row there. Free some space, or set TMPDIR to another folder."
        ) from None


def _spill_all(folder: Path, parts: Iterable[Any]) -> list[Piece]:
    pieces = []
    with _space_needed(folder), NamedTemporaryFile(dir=folder, delete=False) as file:
        for rows in parts:
            arrays: list[pickle.PickleBuffer] = []  # kept apart, so that loading copies nothing
            pickled = pickle.dumps(rows, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
            start, blocks = file.tell(), [memoryview(pickled), *(one.raw() for one in arrays)]
            pieces.append(Piece(Path(file.name), start, tuple(file.write(b) for b in blocks)))
    return pieces


class OnDisk(Partitions):
    """Partitions in scratch files, of which one at a time is in a process's memory."""

    def __init__(self, scratch: Scratch, pieces: Sequence[Piece], spread: Spread = map) -> None:
        self._scratch, self._pieces, self._spread = scratch, pieces, spread
        self._groupings: dict[str | None, Sequence[Piece]] = {None: pieces}

    def map(
        self, work: Callable[[Any], T], by: str | None = None, view: View = unchanged
    ) -> Iterator[T]:
        if by is not None and by not in self._groupings:
            self._groupings[by] = self._regrouped(by)
        yield from self._spread(partial(_work_on_piece, work, view), self._groupings[by])

    def including(self, other: Partitions, change: View) -> Partitions:
        added = [spill(self._scratch.path, change(rows)) for rows in other.parts()]
        return OnDisk(self._scratch, [*added, *self._pieces], self._spread)

    def changed(self, change: View) -> Partitions:
        return OnDisk(self._scratch, [], self._spread).including(self, change)

    def annotated(self, annotation: Annotation) -> Partitions:
        folder, numbered = self._scratch.path, list(enumerate(self._pieces))
        sent = self._shuffled(partial(_send, folder, annotation, len(numbered)), numbered)
        back = self._shuffled(partial(_return, folder, annotation), list(sent.items()))
        pairs = [(piece, back[origin]) for origin, piece in numbered]
        merged = list(self._spread(partial(_merge, folder, annotation), pairs))
        _discard([*sent.values(), *back.values()])
        return OnDisk(self._scratch, merged, self._spread)

    def _regrouped(self, by: str) -> list[Piece]:
        split = partial(_split_piece, self._scratch.path, by, len(self._pieces))
        buckets = list(self._shuffled(split, self._pieces).values())
        joined = list(self._spread(partial(_join, self._scratch.path), buckets))
        _discard(buckets)
        return joined

    def _shuffled(
        self, split: Callable[[Any], dict[int, Piece]], items: Sequence[Any]
    ) -> dict[int, list[Piece]]:
        buckets: dict[int, list[Piece]] = {}
        for pieces in self._spread(split, items):
            for bucket, piece in pieces.items():
                buckets.setdefault(bucket, []).append(piece)
        return buckets


def _work_on_piece(work: Callable[[Any], T], view: View, piece: Piece) -> T:
    return work(view(piece.load()))


def _discard(buckets: Iterable[list[Piece]]) -> None:
    for path in {piece.path for pieces in buckets for piece in pieces}:
        path.unlink()


def _join(folder: Path, pieces: list[Piece]) -> Piece:
    return spill(folder, ScoredRows.concat([piece.load() for piece in pieces]))


def _split_piece(folder: Path, by: str, buckets: int, piece: Piece) -> dict[int, Piece]:
    return _spill_each(folder, dict(split_by_hash(by, buckets, piece.load())))


def _send(
    folder: Path, annotation: Annotation, buckets: int, numbered: tuple[int, Piece]
) -> dict[int, Piece]:
    return _spill_each(folder, annotation.sent(buckets, numbered[0], numbered[1].load()))


def _return(
    folder: Path, annotation: Annotation, bucket: tuple[int, list[Piece]]
) -> dict[int, Piece]:
    return _spill_each(folder, annotation.returned(bucket[0], [one.load() for one in bucket[1]]))


def _merge(folder: Path, annotation: Annotation, pair: tuple[Piece, list[Piece]]) -> Piece:
    results = pd.concat([piece.load() for piece in pair[1]])
    return spill(folder, annotation.merge(pair[0].load(), results))


def _spill_each(folder: Path, parts: dict[int, Any]) -> dict[int, Piece]:
    return dict(zip(parts, _spill_all(folder, parts.values()), strict=True))


def split_by_hash(by: str, buckets: int, rows: ScoredRows) -> list[tuple[int, ScoredRows]]:
    """The rows of each bucket that has any. A value has the same bucket in every process."""
    values = rows.ledger.table[by]
    if values.dtype.kind in "fiu":
        hashes = pd.util.hash_array(
            values.abs().fillna(0).clip(upper=LARGEST_EXACT).round(3).to_numpy(float)
        )
    else:
        hashes = code_hashes(values)
    groups = pd.Series(hashes).groupby(hashes % np.uint64(buckets)).indices
    return [(int(bucket), rows.take(at)) for bucket, at in groups.items()]
