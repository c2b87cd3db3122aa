"""Chunks that Dask reads and scores: the partitions of a frame, or files on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from auditkit.engine.chunks import Chunks, Reading, Streamed
from auditkit.errors import InputError
from auditkit.records.ledger import Ledger

try:
    import dask
    import dask.dataframe as dd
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


@dataclass
class Cluster(Streamed):
    """A task reads one file, so the workers need to see the files and the output folder."""

    client: Client

    def map(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        task = partial(
            _work_on_file, work, _like(self.reading, self.head), self.chunk_rows, self.head
        )
        files = list(enumerate(path.absolute() for path in self.files))
        for results in self.spread(task, files, step):
            yield from results

    def stream(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        return super().map(work, step)

    def spread(self, work: Callable[[Any], T], items: Sequence[Any], step: str) -> Iterator[T]:
        # As one node of the graph, the model is sent once, and again only if a worker is lost.
        shared = dask.delayed(work, traverse=False)
        futures = self.client.compute([dask.delayed(_call)(shared, item) for item in items])
        self.progress(step, 0.0)
        while futures:
            yield futures.pop(0).result()
            self.progress(step, 1 - len(futures) / len(items))


class DaskFrame(Chunks):
    def __init__(self, frame: Any, reading: Reading) -> None:
        parts = frame.to_delayed()
        glimpses = dask.compute(*map(dask.delayed(_glimpse), parts))
        lengths = [length for length, _ in glimpses]
        starts = accumulate(lengths, initial=0)
        partitions = zip(parts, starts, lengths, strict=False)
        self.partitions = [(one, start) for one, start, length in partitions if length]
        if not self.partitions:
            raise InputError("The Dask frame has no rows. Give one that has.")
        self.reading = reading
        self.first_rows = [row for length, row in glimpses if length]

    @cached_property
    def head(self) -> Ledger:
        """With a row of each later partition, which may be wholly in another currency."""
        return self.reading.whole(
            pd.concat([self.partitions[0][0].compute(), *self.first_rows[1:]])
        )

    def as_given(self, column: str, values: pd.Index) -> pd.Index:
        position = self.head.sources[0].positions.get(column)
        if (
            position is None
            or (dtype := self.first_rows[0].dtypes.iloc[position]).kind not in "iuf"
        ):
            return values
        return pd.Index(values.astype(dtype).tolist(), name=values.name)

    def map(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        return iter(dask.compute(*self._tasks(self._on_partition(work))))

    def stream(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        return (task.compute() for task in self._tasks(self._on_partition(work)))

    def gather(self, work: Callable[[Ledger], pd.DataFrame], step: str) -> Any:
        return dd.from_delayed(self._tasks(partial(_with_index, self._on_partition(work))))

    def originals(self, records: pd.Index) -> pd.DataFrame:
        ordered = records.sort_values()
        found = pd.concat(dask.compute(*self._tasks(partial(_rows_at, ordered))))
        return found.iloc[ordered.get_indexer(records)]

    def _on_partition(self, work: Callable[[Ledger], T]) -> Callable[[pd.DataFrame, int], T]:
        return partial(_work_on_partition, work, _like(self.reading, self.head))

    def _tasks(self, work: Callable[[pd.DataFrame, int], Any]) -> list[Any]:
        shared = dask.delayed(work, traverse=False)
        return [dask.delayed(_call)(shared, one, start) for one, start in self.partitions]


def _glimpse(rows: pd.DataFrame) -> tuple[int, pd.DataFrame]:
    return len(rows), rows.head(1).copy()


def _call(work: Callable[..., T], *arguments: Any) -> T:
    return work(*arguments)


def _like(reading: Reading, head: Ledger) -> Reading:
    """Reads each part as the first was read, whatever its own values would suggest."""
    settings = replace(reading.settings, currency=head.currency or reading.settings.currency)
    return replace(reading, settings=settings, like=head.kinds, name=head.name)


def _numbered_from(start: int, chunk: Ledger) -> Ledger:
    records = chunk.table.index + start
    return replace(
        chunk,
        table=chunk.table.set_axis(records),
        places=chunk.places.set_axis(records),
        unreadable={
            name: {start + record: sentence for record, sentence in cells.items()}
            for name, cells in chunk.unreadable.items()
        },
    )


def _work_on_file(
    work: Callable[[Ledger], T], reading: Reading, rows: int, head: Ledger, file: tuple[int, Path]
) -> list[T]:
    number, path = file
    results = []
    for chunk in reading.chunks([path], rows):
        if missing := [name for name in head.kinds if name not in chunk.kinds]:
            raise InputError(
                f"{path.name} lacks the column {missing[0]!r} that the first file has. "
                "Give only files with the same columns."
            )
        chunk = replace(
            _numbered_from(number * RECORDS_PER_FILE, chunk),
            # Only its own place in the list is right; merging takes the others' from them.
            sources=chunk.sources * (number + 1),
            set_aside=tuple(replace(row, source=number) for row in chunk.set_aside),
        )
        results.append(work(replace(chunk, places=chunk.places.assign(source=number))))
    return results


def _work_on_partition(
    work: Callable[[Ledger], T],
    reading: Reading,
    rows: pd.DataFrame,
    start: int,
) -> T:
    chunk = _numbered_from(start, reading.whole(rows))
    return work(replace(chunk, places=chunk.places.assign(row=chunk.places["row"] + start)))


def _with_index(work: Callable[..., pd.DataFrame], rows: pd.DataFrame, start: int) -> pd.DataFrame:
    return work(rows, start).set_axis(rows.index)


def _rows_at(records: pd.Index, rows: pd.DataFrame, start: int) -> pd.DataFrame:
    return rows.iloc[records[(records >= start) & (records < start + len(rows))] - start]
