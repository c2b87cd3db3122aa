"""A scored ledger, kept in partitions that can be regrouped by the values of a column.

Work that compares rows with each other names the column by which it must see them together. Each
partition then holds all the rows of its values, so the work gives the same result whether there is
one partition in memory or there are many in a store. It must pickle, as it may go to another
machine.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from auditkit.engine.packing import GroupBy, Packed, pack, pack_by, unpack
from auditkit.engine.store import DiskStore, Numbered, Store
from auditkit.engine.turns import Request, current_job, take_turns
from auditkit.records.scored import ScoredRows

T = TypeVar("T")
By = GroupBy | None
View = Callable[[ScoredRows], Any]
SUMMING_UP, COMPARING = "Summing up", "Comparing the rows with each other"


def unchanged(rows: ScoredRows) -> ScoredRows:
    return rows


class Annotation(NamedTuple):
    """Work that adds results to each row, for which it must see other partitions' rows too."""

    key: str  # a column of hashes in the extract; rows that agree in it are seen together
    extract: Callable[[ScoredRows], pd.DataFrame]  # what the work needs, indexed by record
    work: Callable[[pd.DataFrame], pd.DataFrame]  # keeps the index
    merge: Callable[[ScoredRows, pd.DataFrame], ScoredRows]


class InMemory:
    """One partition, which holds all rows together whatever the key. See `Stored` for the rest."""

    def __init__(self, rows: ScoredRows) -> None:
        self._rows = rows
        self._views: WeakKeyDictionary[View, Any] = WeakKeyDictionary()

    def __iter__(self) -> Iterator[ScoredRows]:
        yield self._rows

    def map(
        self, work: Callable[..., T], by: By = None, view: View = unchanged, step: str = ""
    ) -> Iterator[T]:
        if view not in self._views:
            self._views[view] = view(self._rows)
        yield work(self._views[view])

    def including(self, other: "Partitions", change: View) -> "Partitions":
        if isinstance(other, Stored):
            return Stored.of([self._rows]).including(other, change)
        return InMemory(ScoredRows.concat([*map(change, other), self._rows]))

    def changed(self, change: View) -> "InMemory":
        return InMemory(change(self._rows))

    def annotated(self, annotation: Annotation) -> "InMemory":
        _, extract, work, merge = annotation
        return InMemory(merge(self._rows, work(extract(self._rows))))


@dataclass(frozen=True, eq=False)
class Stored:
    """Partitions that are `Packed` in a store, and in memory only while they are worked on."""

    store: Store
    parts: Sequence[Any]

    @classmethod
    def of(cls, chunks: Sequence[ScoredRows]) -> "Stored":
        store = DiskStore()
        return cls(store, store.keep(pack, SUMMING_UP, chunks))

    def __iter__(self) -> Iterator[ScoredRows]:
        return self.store.map(unpack, SUMMING_UP, self.parts)

    def map(
        self, work: Callable[..., T], by: By = None, view: View = unchanged, step: str = ""
    ) -> Iterator[T]:
        """`work(view(rows))` for each partition. `step` names the work in the progress shown.

        Without `by`, the partitions are the ledger's own chunks, in order.
        """
        if job := current_job():
            return iter(job.ask(((self, by), (view, work))))
        viewed = partial(on_rows, lambda rows: work(view(rows)))
        return self.store.map(viewed, step or SUMMING_UP, self.regrouped(by).parts)

    def including(self, other: "Partitions", change: View) -> "Stored":
        """These partitions, and `change(rows)` for each of the other's."""
        added = self.store.keep(pack, "Adding the earlier rows", map(change, other))
        return Stored(self.store, [*added, *self.parts])

    def changed(self, change: View, step: str = SUMMING_UP) -> "Stored":
        """`change(rows)` for each of these partitions."""
        work = partial(on_rows, lambda rows: pack(change(rows)))
        return Stored(self.store, self.store.keep(work, step, self.parts))

    def annotated(self, annotation: Annotation) -> "Stored":
        """These partitions with the annotation's results. Only its extracts are regrouped."""
        store, each = self.store, range(len(self.parts))
        sent = store.deal(partial(_send, annotation, len(each)), COMPARING, each, self.parts)
        back = store.deal(partial(_answer, annotation), COMPARING, each, list(sent.values()))
        del sent  # which frees its room in the store
        merge = partial(_merge, annotation)
        return Stored(store, store.keep(merge, COMPARING, self.parts, list(back.values())))

    def regrouped(self, by: By) -> "Stored":
        if by is None:
            return self
        split = partial(on_rows, partial(pack_by, by, len(self.parts)))
        buckets = self.store.deal(split, f"Grouping the rows by {by.column}", self.parts)
        return Stored(self.store, list(buckets.values()) or self.parts)


Partitions = InMemory | Stored
Grouping = tuple[Stored, By]


def together(jobs: Sequence[Callable[[], T]], step: str, *over: Partitions) -> list[T]:
    """The results of functions that map work `over` partitions, and that share their passes."""
    if all(isinstance(one, InMemory) for one in over):
        return [job() for job in jobs]
    return take_turns(jobs, SharedPasses(step).serve)


class SharedPasses:
    """Serves jobs' requests with as few passes and regroupings as it can."""

    def __init__(self, step: str) -> None:
        self._steps = (f"{step}, pass {number}" for number in count(1))
        self._held: dict[Grouping, Stored] = {}  # one at most, as each is a copy of the ledger
        self._made: set[Grouping] = set()

    def serve(self, requests: list[Request]) -> None:
        """One pass, for all the requests that need the same grouping."""
        asked = [grouping for (grouping, _), _ in requests]
        chosen = max(asked, key=lambda one: (*self._preference(one), asked.count(one)))
        if chosen[1] is not None and chosen not in self._held:
            self._held.clear()
            self._held[chosen] = chosen[0].regrouped(chosen[1])
            self._made.add(chosen)
        stored = self._held.get(chosen, chosen[0])
        works, answers = zip(*((w, to) for (g, w), to in requests if g == chosen), strict=True)
        found = list(stored.store.map(partial(_each, works), next(self._steps), stored.parts))
        for answer, results in zip(answers, zip(*found, strict=True), strict=True):
            if errors := [one for one in results if isinstance(one, Exception)]:
                answer.set_exception(errors[0])
            else:
                answer.set_result(results)

    def _preference(self, grouping: Grouping) -> tuple[bool, ...]:
        """Requests pile up for a costly pass while the cheaper ones are made."""
        return grouping[1] is None, grouping in self._held, grouping not in self._made


def on_rows(work: Callable[[ScoredRows], T], pieces: Iterable[Packed]) -> T:
    return work(unpack(pieces))


def _each(works: Sequence[tuple[View, Callable]], pieces: Iterable[Packed]) -> list[Any]:
    """Each work's result, or its error, which is for its own job to deal with."""
    rows, results = unpack(pieces), []
    viewed = cache(lambda view: view(rows))
    for view, work in works:
        try:
            results.append(work(viewed(view)))
        except Exception as error:
            results.append(error)
    return results


def _send(annotation: Annotation, buckets: int, origin: int, pieces: Iterable[Packed]) -> Numbered:
    frame = annotation.extract(unpack(pieces)).assign(origin=origin)
    return _shares(frame, frame[annotation.key].to_numpy() % np.uint64(buckets), origin)


def _answer(annotation: Annotation, bucket: int, shares: Iterable[pd.DataFrame]) -> Numbered:
    frame = pd.concat(shares)
    done = annotation.work(frame.drop(columns="origin"))
    return _shares(done, frame["origin"].loc[done.index].to_numpy(), bucket)


def _merge(
    annotation: Annotation, pieces: Iterable[Packed], shares: Iterable[pd.DataFrame]
) -> Packed:
    return pack(annotation.merge(unpack(pieces), pd.concat(shares)))


def _shares(frame: pd.DataFrame, numbers: np.ndarray, own: int) -> Numbered:
    """The sender's `own` number always gets a share, if only an empty one, so none is missing."""
    return ({own: frame.iloc[:0]} | {int(n): share for n, share in frame.groupby(numbers)}).items()
