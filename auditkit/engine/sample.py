"""Bounded samples of a ledger that come out the same however it was cut into chunks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.keys import code_ids
from auditkit.records.ledger import Ledger

FIT_ROWS = 200_000
ROWS_PER_CODE = 5


def scramble(numbers: np.ndarray) -> np.ndarray:
    """A random-looking key for each whole number; no two numbers share one."""
    return pd.util.hash_array(numbers.astype(np.uint64))


def take(ledger: Ledger, wanted: np.ndarray) -> Ledger:
    """The records where `wanted` is true."""
    if wanted.all():
        return ledger
    return replace(ledger, table=ledger.table[wanted], places=ledger.places[wanted])


def join(chunks: Iterable[Ledger]) -> Ledger:
    """Some of each chunk's records as one ledger, described as the first chunk is."""
    first, *later = chunks
    if not later:
        return first
    sources = first.sources
    for chunk in later:
        sources += chunk.sources[len(sources) :]
    return replace(
        first,
        table=pd.concat([chunk.table for chunk in (first, *later)]),
        places=pd.concat([chunk.places for chunk in (first, *later)]),
        sources=sources,
    )


def sample(
    chunks: Iterable[Ledger], codes: Sequence[str], size: int = FIT_ROWS, run: int = 1
) -> Ledger:
    """At most `size` records, in order, drawn in runs of `run` neighbours.

    Up to half the room goes to a few rows of every value of the `codes` columns, so that rare
    ones are kept. The draw depends on the order of the records and not on their numbers, so rows
    that were left out beforehand have no influence on it.
    """
    held: list[Ledger] = []
    keys = np.empty(0, dtype=np.uint64)
    seen = 0
    for chunk in chunks:
        order = np.arange(seen, seen + len(chunk.table), dtype=np.uint64)
        seen += len(order)
        keys = np.concatenate([keys, scramble(order // run) // run * run + order % run])
        held = [join([*held, chunk])]
        if len(keys) > size:
            candidates = _lowest(size, keys)
            for name in codes:
                candidates |= _rare(_ranks(held[0].table[name], keys), keys, size // 2)
            held, keys = [take(held[0], candidates)], keys[candidates]
    if len(keys) <= size:
        return held[0]
    ranks = np.min([_ranks(held[0].table[name], keys) for name in codes], axis=0)
    return take(held[0], _lowest(size, keys, ~_rare(ranks, keys, size // 2)))


def _lowest(how_many: int, *keys: np.ndarray) -> np.ndarray:
    """Marks the first rows in the order of the last key, then of the one before it."""
    chosen = np.zeros(len(keys[0]), dtype=bool)
    chosen[np.lexsort(keys)[:how_many]] = True
    return chosen


def _ranks(values: pd.Series, keys: np.ndarray) -> np.ndarray:
    """Each row's place, by key, among the rows that have its code."""
    codes = code_ids(values)[0]
    order = np.argsort(keys)
    ranks = np.empty(len(keys), dtype=np.int64)
    ranks[order] = pd.Series(codes[order]).groupby(codes[order], sort=False).cumcount()
    return ranks


def _rare(ranks: np.ndarray, keys: np.ndarray, room: int) -> np.ndarray:
    """One row of every code, then a second of each, and so on while there is room."""
    chosen = ranks < ROWS_PER_CODE
    chosen[chosen] = _lowest(room, keys[chosen], ranks[chosen])
    return chosen
