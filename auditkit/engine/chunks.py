"""A ledger as it is read: in chunks that work is mapped over. One in memory is a single chunk."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from auditkit.engine.packing import pack_unscored
from auditkit.engine.partitions import SUMMING_UP, InMemory, Partitions, Stored
from auditkit.engine.store import DiskStore, release_memory
from auditkit.errors import fold
from auditkit.read.options import ReadOptions
from auditkit.read.reader import FrameSurvey, Hindsight, read_chunks, read_ledger
from auditkit.records.ledger import Kind, Ledger, Population, concat, population
from auditkit.records.scored import ScoredRows
from auditkit.settings import Settings
from auditkit.steps import READING

T = TypeVar("T")
Score = Callable[[Ledger], ScoredRows]
ReadPart = Callable[[pd.DataFrame, int], Ledger]  # some rows, and the place of the first


@dataclass(frozen=True)
class ReadPlan:
    """How to read a ledger so that it agrees with a model, or with its reference."""

    settings: Settings
    like: Mapping[str, Kind] = field(default_factory=dict)
    name: str | None = None
    preview: bool = False  # a doubt is a warning, not a refusal

    def whole(self, source: Sequence[Path] | pd.DataFrame) -> Ledger:
        return self._respelt(read_ledger(source, self.settings, self.like, preview=self.preview))

    def readings(self, files: Sequence[Path], rows: int) -> Iterator[Iterator[Ledger]]:
        """All the chunks, and all again while the first misled. Only the last reading counts."""
        hindsight = Hindsight(misled=True)
        while hindsight.misled:
            yield map(self._respelt, read_chunks(files, self.settings, self.like, rows, hindsight))

    def parts(self, survey: FrameSurvey) -> tuple[Ledger, ReadPart]:
        """A sample of a surveyed frame, and what reads each of its parts alike."""
        sample, reader = survey.read(ReadOptions(self.settings, self.like, self.preview))
        return self._respelt(sample), lambda rows, start: self._respelt(reader.part(rows, start))

    def _respelt(self, ledger: Ledger) -> Ledger:
        """A column that differs from `like` only in case or spaces takes its name."""
        spare = {fold(name): name for name in ledger.kinds if name not in self.like}
        missing = [name for name in self.like if name not in ledger.kinds]
        names = {spare[fold(name)]: name for name in missing if fold(name) in spare}

        def renamed(by_column: dict[str, T]) -> dict[str, T]:
            return {names.get(name, name): value for name, value in by_column.items()}

        return replace(
            ledger,
            name=self.name or ledger.name,
            table=ledger.table.rename(columns=names),
            kinds=renamed(ledger.kinds),
            unreadable=renamed(ledger.unreadable),
            sources=tuple(replace(one, positions=renamed(one.positions)) for one in ledger.sources),
            currency=ledger.currency and names.get(ledger.currency, ledger.currency),
            sides=tuple(names.get(name, name) for name in ledger.sides),
            converted=tuple(names.get(name, name) for name in ledger.converted),
            foreign={names.get(a, a): names.get(b, b) for a, b in ledger.foreign.items()},
            net=ledger.net and names.get(ledger.net, ledger.net),
        )


class Chunks(ABC):
    """An open ledger. Work that is mapped must pickle, as it may be sent to another machine."""

    whole: Ledger | None = None

    @property
    @abstractmethod
    def head(self) -> Ledger:
        """The first chunk, or some of it: enough to tell the columns."""

    @abstractmethod
    def map(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        """The result for each chunk, in order. `step` names the work in the progress shown."""

    def stream(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        """As `map`, but one chunk at a time, for work whose results are as large as the ledger."""
        return self.map(work, step)

    @abstractmethod
    def keep(self, score: Score, step: str) -> Partitions:
        """Scores every chunk once, and keeps the results for all later work."""

    def gather(self, kept: Partitions, work: Callable[[ScoredRows], pd.DataFrame]) -> Any:
        """One frame, with the input's index, from work that gives a row for each record."""
        return pd.concat(kept.map(work))

    def population(self) -> Population:
        return reduce(Population.merge, self.map(population, SUMMING_UP))

    def fetch(self, records: Iterable[int]) -> Ledger:
        wanted = np.unique(np.fromiter(records, dtype=np.int64))
        return concat(self.map(partial(_among, wanted), "Collecting the rows to show"))

    def as_given(self, column: str, values: pd.Index) -> pd.Index:
        """Values of one column as the user gave them."""
        return values

    def labels(self, records: pd.Index) -> pd.Index:
        """The input's own index labels for these records."""
        return records

    def originals(self, records: pd.Index) -> pd.DataFrame:
        """These records as the user gave them, in this order."""
        return self.fetch(records).table.loc[records]


def _among(records: np.ndarray, chunk: Ledger) -> Ledger:
    return chunk.take(chunk.table.index.isin(records))


class Whole(Chunks):
    """A workbook, a pandas frame or files small enough to hold at once."""

    whole: Ledger

    def __init__(self, source: Sequence[Path] | pd.DataFrame, reading: ReadPlan) -> None:
        # Results must not see later changes to the caller's frame.
        self.frame = source.copy(deep=False) if isinstance(source, pd.DataFrame) else None
        self.whole = reading.whole(source)
        release_memory()

    @property
    def head(self) -> Ledger:
        return self.whole

    def map(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        yield work(self.whole)

    def keep(self, score: Score, step: str) -> Partitions:
        return InMemory(score(self.whole))

    def gather(self, kept: Partitions, work: Callable[[ScoredRows], pd.DataFrame]) -> pd.DataFrame:
        (rows,) = kept.map(work)
        return rows if self.frame is None else rows.set_axis(self.frame.index)

    def as_given(self, column: str, values: pd.Index) -> pd.Index:
        """Codes are read as text; this turns them back into the frame's own, such as integers."""
        position = self.whole.sources[0].positions.get(column)
        if self.frame is None or position is None:
            return values
        read = self.whole.table[column].drop_duplicates()
        at = pd.Index(read).get_indexer(values)
        given = self.frame.iloc[read.index[at], position].to_numpy(object)
        return pd.Index(np.where(at >= 0, given, values).tolist(), name=values.name)

    def labels(self, records: pd.Index) -> pd.Index:
        return records if self.frame is None else self.frame.index[records]

    def originals(self, records: pd.Index) -> pd.DataFrame:
        return super().originals(records) if self.frame is None else self.frame.iloc[records]


@dataclass
class Streamed(Chunks):
    """CSV or Parquet files, which are read into a store: once, unless their first chunk misled."""

    files: Sequence[Path]
    reading: ReadPlan
    chunk_rows: int
    rows: int  # about how many there are in all
    store: DiskStore

    @cached_property
    def head(self) -> Ledger:
        first = Stored(self.store, self._kept.parts[:1])
        return next(first.map(partial(_on_ledger, first_rows), step="Reading the headings"))

    def map(self, work: Callable[[Ledger], T], step: str) -> Iterator[T]:
        return self._kept.map(partial(_on_ledger, work), step=step)

    def keep(self, score: Score, step: str) -> Partitions:
        return self._kept.changed(partial(_on_ledger, score), step)

    @cached_property
    def _kept(self) -> Stored:
        for chunks in self.reading.readings(self.files, self.chunk_rows):
            parts = self.store.keep(pack_unscored, READING, self._with_progress(chunks))
        return Stored(self.store, parts)

    def _with_progress(self, chunks: Iterator[Ledger]) -> Iterator[Ledger]:
        done = 0
        for chunk in chunks:
            done += len(chunk.table)
            self.store.progress(READING, min(done / max(self.rows, 1), 1.0))
            yield chunk


def first_rows(chunk: Ledger) -> Ledger:
    return chunk.take(np.arange(len(chunk.table)) < 1_000)


def _on_ledger(work: Callable[[Ledger], T], rows: ScoredRows) -> T:
    return work(rows.ledger)
