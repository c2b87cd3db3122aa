"""Chunks that Dask reads and scores: the partitions of a frame, or files on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import accumulate, combinations, compress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from auditkit.engine.chunks import Chunks, ReadPart, ReadPlan, Score, Streamed, first_rows
from auditkit.engine.packing import pack, pack_unscored
from auditkit.engine.partitions import Partitions, Stored, on_rows
from auditkit.engine.store import Numbered, Store, pickled, run
from auditkit.errors import InputError
from auditkit.read.reader import FrameSurvey
from auditkit.records.ledger import Ledger, currencies_differ
from auditkit.records.scored import ScoredRows, renumbered
from auditkit.steps import READING, Progress

try:
    import dask
    import dask.dataframe as dd
    from dask.delayed import Delayed
    from distributed import Client, KilledWorker
except ImportError:
    raise InputError(
        "Scoring on a cluster needs Dask. Install the 'dask' extra of auditkit-sheets."
    ) from None

T = TypeVar("T")
RECORDS_PER_FILE = 10**10  # files are read at once, so each numbers its records from its own start
PATIENCE = 10  # seconds


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one, or correct --scheduler."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=3 * PATIENCE)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers. Start some.") from None
        try:
            yield client
        except KilledWorker:
            raise InputError(
                "Workers kept stopping on one file, most likely for want of memory. "
                "Pass a smaller --chunk-rows."
            ) from None


class FileChunk(NamedTuple):
    """Which chunk a worker has stored."""

    file: int
    reading: int
    place: int
    currency: str | None  # of the whole file


class ClusterFiles(Streamed):
    """A task reads one file, so the workers need to see the files and the store's folder."""

    @cached_property
    def head(self) -> Ledger:
        for chunks in self.reading.readings(self.files[:1], self.chunk_rows):
            head = first_rows(next(chunks))
            deque(chunks, maxlen=0)  # to learn whether the first misled
        return head

    @cached_property
    def _kept(self) -> Stored:
        work = partial(_read_file, _like(self.reading, self.head), self.chunk_rows, self.head)
        files = [path.absolute() for path in self.files]
        parts = self.store.deal(work, READING, range(len(files)), files)
        last = {chunk.file: chunk for chunk in parts}
        stated = {chunk.currency: files[chunk.file].name for chunk in last.values()}
        for one, other in () if self.head.currency else combinations(stated, 2):
            if currencies_differ(one, other):
                raise InputError(
                    f"The ledger has several currencies: {one} in {stated[one]}, and {other} in "
                    f"{stated[other]}. Score those files apart, or pass --currency none."
                )
        kept = [part for chunk, part in parts.items() if chunk.reading == last[chunk.file].reading]
        return Stored(self.store, kept)


@dataclass
class DaskStore(Store):
    """Parts that Dask holds, on the current client's workers or else in this process."""

    progress: Progress

    def map(self, work: Callable[..., T], step: str, *inputs: Iterable) -> Iterator[T]:
        self.progress(step, None)
        return iter(dask.compute(*_tasks(work, *inputs)))

    def deal(self, work: Callable[..., Numbered], step: str, *inputs: Iterable) -> dict[Any, Any]:
        self.progress(step, None)
        senders = dask.persist(*_tasks(partial(_as_dict, work), *inputs))
        shares: dict[Any, list[Delayed]] = {}
        for sender, numbers in zip(senders, dask.compute(*_tasks(list, senders)), strict=True):
            for number in numbers:
                shares.setdefault(number, []).append(sender[number])
        parts = dask.persist(*(dask.delayed(shares[number]) for number in sorted(shares)))
        return dict(zip(sorted(shares), parts, strict=True))


class DaskFrame(Chunks):
    """The partitions of a Dask DataFrame, worked on by the current client or else in threads."""

    def __init__(self, frame: Any, reading: ReadPlan, progress: Progress) -> None:
        self.store, parts = DaskStore(progress), frame.to_delayed()
        survey = reduce(
            dask.delayed(_with_part), _tasks(FrameSurvey.examined, parts), FrameSurvey()
        )
        survey, *lengths = dask.compute(survey, *_tasks(len, parts))
        if not any(lengths):
            raise InputError("The Dask frame has no rows. Give one that has.")
        self.parts = list(compress(parts, lengths))
        self.starts = list(compress(accumulate(lengths, initial=0), lengths))
        self.dtypes = survey.rows.table.dtypes
        self._sample, self._read = reading.parts(survey)

    @property
    def head(self) -> Ledger:
        return self._sample

    def as_given(self, column: str, values: pd.Index) -> pd.Index:
        position = self.head.sources[0].positions.get(column)
        if position is None or (dtype := self.dtypes.iloc[position]).kind not in "iuf":
            return values
        return pd.Index(values.astype(dtype).tolist(), name=values.name)

    def map(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        return self.store.map(self._on_chunk(work), step, self.parts, self.starts)

    def stream(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        return (task.compute() for task in _tasks(self._on_chunk(work), self.parts, self.starts))

    def keep(self, score: Score, step: str) -> Partitions:
        work = self._on_chunk(lambda chunk: pack(score(chunk)))
        return Stored(self.store, self.store.keep(work, step, self.parts, self.starts))

    def gather(self, kept: Partitions, work: Callable[[ScoredRows], pd.DataFrame]) -> Any:
        assert isinstance(kept, Stored)
        frames = _tasks(partial(on_rows, work), kept.parts)
        return dd.from_delayed(_tasks(_with_index, frames, self.parts))

    def labels(self, records: pd.Index) -> pd.Index:
        return self.originals(records).index

    def originals(self, records: pd.Index) -> pd.DataFrame:
        ordered = records.sort_values()
        found = dask.compute(*_tasks(partial(_rows_at, ordered), self.parts, self.starts))
        return pd.concat(found).iloc[ordered.get_indexer(records)]

    def _on_chunk(self, work: Callable[[Ledger], T]) -> Callable[[pd.DataFrame, int], T]:
        return partial(_work_on_partition, work, self._read)


def _tasks(work: Callable[..., Any], *inputs: Iterable) -> list[Delayed]:
    """As one node of the graph, the work is sent once, and again only if a worker is lost."""
    whole = partial(dask.delayed, traverse=False)
    shared = whole(pickled(work))
    return [whole(run)(shared, *map(whole, each)) for each in zip(*inputs, strict=False)]


def _as_dict(work: Callable[..., Numbered], *arguments: Any) -> dict[Any, Any]:
    return dict(work(*arguments))


def _with_part(survey: FrameSurvey, examined: tuple) -> FrameSurvey:
    survey = deepcopy(survey)  # as Dask may run a task again
    survey.add(*examined)
    return survey


def _like(reading: ReadPlan, head: Ledger) -> ReadPlan:
    """Reads each file as the first was read, whatever its own values would suggest."""
    settings = replace(reading.settings, currency=head.currency or reading.settings.currency)
    return replace(reading, settings=settings, like=head.kinds, name=head.name)


def _read_file(reading: ReadPlan, rows: int, head: Ledger, number: int, path: Path) -> Numbered:
    readings = enumerate(map(enumerate, reading.readings([path], rows)))
    for attempt, place, chunk in ((at, *each) for at, chunks in readings for each in chunks):
        if missing := [name for name in head.kinds if name not in chunk.kinds]:
            raise InputError(
                f"{path.name} lacks the column {missing[0]!r} that the first file has. "
                "Give only files with the same columns."
            )
        chunk = replace(
            renumbered(chunk, chunk.table.index + number * RECORDS_PER_FILE),
            # Only its own place in the list is right; merging takes the others' from them.
            sources=chunk.sources * (number + 1),
            set_aside=tuple(replace(row, source=number) for row in chunk.set_aside),
        )
        places = chunk.places.assign(source=number)
        key = FileChunk(number, attempt, place, chunk.sole_currency)
        yield key, pack_unscored(replace(chunk, places=places))


def _work_on_partition(
    work: Callable[[Ledger], T], read: ReadPart, rows: pd.DataFrame, start: int
) -> T:
    return work(read(rows, start))


def _with_index(frame: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(rows.index)


def _rows_at(records: pd.Index, rows: pd.DataFrame, start: int) -> pd.DataFrame:
    return rows.iloc[records[(records >= start) & (records < start + len(rows))] - start]
