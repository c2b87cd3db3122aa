"""Chunks that Dask reads and scores: the partitions of a frame, or files on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from auditkit.engine.chunks import Chunks, ReadPlan, Score, Streamed
from auditkit.engine.partitions import (
    Annotation,
    Partitions,
    Scratch,
    View,
    split_by_hash,
    unchanged,
)
from auditkit.errors import InputError
from auditkit.records.ledger import Ledger
from auditkit.records.scored import ScoredRows, renumbered

try:
    import dask
    import dask.bag as db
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
class ClusterFiles(Streamed):
    """A task reads one file, so the workers need to see the files and the output folder."""

    client: Client
    shared_folder: Path | None  # where scored rows are kept; by default the temporary folder

    def map(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        task = partial(
            _work_on_file, work, _like(self.reading, self.head), self.chunk_rows, self.head
        )
        files = list(enumerate(path.absolute() for path in self.files))
        for results in self._spread(task, files, step):
            yield from results

    def stream(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        return super().map(work, step)

    def _scratch(self) -> Scratch:
        return Scratch(self.shared_folder)

    def _spread(
        self, work: Callable[[Any], T], items: Sequence[Any], step: str = "Running the tests"
    ) -> Iterator[T]:
        # As one node of the graph, the model is sent once, and again only if a worker is lost.
        shared = dask.delayed(work, traverse=False)
        futures = self.client.compute([dask.delayed(_call)(shared, item) for item in items])
        self.progress(step, 0.0)
        while futures:
            yield futures.pop(0).result()
            self.progress(step, 1 - len(futures) / len(items))


class DaskFrame(Chunks):
    """The partitions of a Dask DataFrame, worked on by the current client or else in threads."""

    def __init__(self, frame: Any, reading: ReadPlan) -> None:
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

    def keep(self, score: Score, step: str) -> Partitions:
        tasks = self._tasks(partial(_as_list, self._on_partition(score)))
        return OnDask(_persisted(db.from_delayed(tasks)))

    def gather(self, kept: Partitions, work: Callable[[ScoredRows], pd.DataFrame]) -> Any:
        assert isinstance(kept, OnDask)
        pairs = zip(kept.bag.map(work).to_delayed(), self.partitions, strict=True)
        return dd.from_delayed([dask.delayed(_with_index)(rows, one) for rows, (one, _) in pairs])

    def labels(self, records: pd.Index) -> pd.Index:
        return self.originals(records).index

    def originals(self, records: pd.Index) -> pd.DataFrame:
        ordered = records.sort_values()
        found = pd.concat(dask.compute(*self._tasks(partial(_rows_at, ordered))))
        return found.iloc[ordered.get_indexer(records)]

    def _on_partition(self, work: Callable[[Ledger], T]) -> Callable[[pd.DataFrame, int], T]:
        return partial(_work_on_partition, work, _like(self.reading, self.head))

    def _tasks(self, work: Callable[[pd.DataFrame, int], Any]) -> list[Any]:
        shared = dask.delayed(work, traverse=False)
        return [dask.delayed(_call)(shared, one, start) for one, start in self.partitions]


class OnDask(Partitions):
    """Partitions that Dask holds, and regroups with its own shuffle."""

    def __init__(self, bag: db.Bag) -> None:
        self.bag = bag
        self._groupings: dict[str | None, db.Bag] = {None: bag}

    def map(
        self, work: Callable[[Any], T], by: str | None = None, view: View = unchanged
    ) -> Iterator[T]:
        if by is not None and by not in self._groupings:
            pieces = self.bag.map(partial(split_by_hash, by, self.bag.npartitions)).flatten()
            buckets = pieces.groupby(itemgetter(0), shuffle="tasks")
            self._groupings[by] = _persisted(buckets.map(_joined))
        return iter(self._groupings[by].map(view).map(work).compute(scheduler=_scheduler()))

    def including(self, other: Partitions, change: View) -> Partitions:
        added = [dask.delayed([change(rows)], traverse=False) for rows in other.parts()]
        return OnDask(db.concat([db.from_delayed(added), self.bag]))

    def changed(self, change: View) -> Partitions:
        return OnDask(self.bag.map(change))

    def annotated(self, annotation: Annotation) -> Partitions:
        parts, shared = self.bag.to_delayed(), dask.delayed(annotation, traverse=False)
        each = range(len(parts))
        sent = [shared.sent(len(parts), at, parts[at][0]) for at in each]
        back = [shared.returned(at, _shares(sent, at)) for at in each]
        merged = [dask.delayed(_merged)(shared, parts[at][0], _shares(back, at)) for at in each]
        return OnDask(_persisted(db.from_delayed(merged)))


def _shares(senders: list[Any], bucket: int) -> Any:
    return dask.delayed(_present)([sender.get(bucket) for sender in senders])


def _present(shares: list[pd.DataFrame | None]) -> list[pd.DataFrame]:
    return [share for share in shares if share is not None]


def _merged(
    annotation: Annotation, rows: ScoredRows, shares: list[pd.DataFrame]
) -> list[ScoredRows]:
    return [annotation.merge(rows, pd.concat(shares))]


def _scheduler() -> Any:
    """Left to itself, a bag with no client would start processes."""
    return dask.base.get_scheduler() or "threads"


def _persisted(bag: db.Bag) -> db.Bag:
    return bag.persist(scheduler=_scheduler())


def _joined(bucket: tuple[int, list[tuple[int, ScoredRows]]]) -> ScoredRows:
    return ScoredRows.concat([rows for _, rows in bucket[1]])


def _glimpse(rows: pd.DataFrame) -> tuple[int, pd.DataFrame]:
    return len(rows), rows.head(1).copy()


def _call(work: Callable[..., T], *arguments: Any) -> T:
    return work(*arguments)


def _like(reading: ReadPlan, head: Ledger) -> ReadPlan:
    """Reads each part as the first was read, whatever its own values would suggest."""
    settings = replace(reading.settings, currency=head.currency or reading.settings.currency)
    return replace(reading, settings=settings, like=head.kinds, name=head.name)


def _work_on_file(
    work: Callable[[Ledger], T], reading: ReadPlan, rows: int, head: Ledger, file: tuple[int, Path]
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
            renumbered(chunk, chunk.table.index + number * RECORDS_PER_FILE),
            # Only its own place in the list is right; merging takes the others' from them.
            sources=chunk.sources * (number + 1),
            set_aside=tuple(replace(row, source=number) for row in chunk.set_aside),
        )
        results.append(work(replace(chunk, places=chunk.places.assign(source=number))))
    return results


def _work_on_partition(
    work: Callable[[Ledger], T],
    reading: ReadPlan,
    rows: pd.DataFrame,
    start: int,
) -> T:
    chunk = reading.whole(rows)
    chunk = renumbered(chunk, chunk.table.index + start)
    return work(replace(chunk, places=chunk.places.assign(row=chunk.places["row"] + start)))


def _as_list(work: Callable[..., T], *arguments: Any) -> list[T]:
    return [work(*arguments)]


def _with_index(results: list[pd.DataFrame], rows: pd.DataFrame) -> pd.DataFrame:
    (frame,) = results
    return frame.set_axis(rows.index)


def _rows_at(records: pd.Index, rows: pd.DataFrame, start: int) -> pd.DataFrame:
    return rows.iloc[records[(records >= start) & (records < start + len(rows))] - start]
