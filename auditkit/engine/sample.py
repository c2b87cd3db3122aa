"""Bounded samples of a ledger that come out the same however it was ordered or cut into chunks."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from auditkit.keys import code_ids, fingerprints
from auditkit.records.ledger import Ledger, concat

FIT_ROWS = 200_000
ROWS_PER_CODE = 5


def scramble(numbers: np.ndarray) -> np.ndarray:
    """A random-looking key for each whole number; no two numbers share one."""
    return pd.util.hash_array(numbers.astype(np.uint64))


def sample(
    chunks: Iterable[Ledger], codes: Sequence[str], size: int = FIT_ROWS, run: int = 1
) -> Ledger:
    """At most `size` records, in order, drawn by their cells or else in runs of `run` neighbours.

    Up to half the room goes to a few rows of every value of the `codes` columns, so that rare
    ones are kept. Rows that were left out beforehand have no influence on the draw.
    """
    draw = _DrawByCells() if run == 1 else _DrawInRuns(run)
    held: list[Ledger] = []
    keys = np.empty(0, dtype=np.uint64)
    for chunk in chunks:
        held = [concat([*held, chunk])]
        if len(held[0].table) > size:
            keys = np.concatenate([keys, draw(held[0].table.iloc[len(keys) :])])
            candidates = _lowest(size, keys)
            for name in codes:
                candidates |= _rare(_ranks(held[0].table[name], keys), keys, size // 2)
            held, keys = [held[0].take(candidates)], keys[candidates]
    if len(keys) <= size:
        return held[0]
    ranks = np.min([_ranks(held[0].table[name], keys) for name in codes], axis=0)
    return held[0].take(_lowest(size, keys, ~_rare(ranks, keys, size // 2)))


class _DrawInRuns:
    """Sort keys for the rows of successive tables, which keep neighbours together."""

    def __init__(self, run: int) -> None:
        self._run, self._seen = run, 0

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        order = np.arange(self._seen, self._seen + len(table), dtype=np.uint64)
        self._seen += len(table)
        return scramble(order // self._run) // self._run * self._run + order % self._run


class _DrawByCells:
    """Sort keys from the rows' cells. Equal rows are counted, so that each is drawn apart."""

    def __init__(self) -> None:
        self._seen = np.empty(0, dtype=np.uint64)  # in order

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        hashes = unit_free_hashes(table)
        order = np.argsort(hashes, kind="stable")
        ordered = hashes[order]
        place = self._seen.searchsorted(ordered)
        before = self._seen.searchsorted(ordered, side="right") - place
        copy = before + np.arange(len(order)) - ordered.searchsorted(ordered)
        self._seen = np.insert(self._seen, place, ordered)
        hashes[order] = scramble(ordered + copy.astype(np.uint64))
        return hashes


def unit_free_hashes(table: pd.DataFrame) -> np.ndarray:
    """A hash of each row that stays the same if a column of numbers is multiplied by 100."""
    digits = {}
    for name, values in table.select_dtypes("float").items():
        size = values.abs().where(values != 0)
        digits[name] = (size / 10 ** np.floor(np.log10(size) + 1e-12)).round(5)
    return fingerprints(table.assign(**digits), table.columns).to_numpy(copy=True)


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
