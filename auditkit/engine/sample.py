"""Bounded samples of a ledger that come out the same however it was ordered or cut into chunks."""

from collections.abc import Iterable, Sequence
from functools import partial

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
    ones are kept. Rows that were left out beforehand have no influence on a draw by cells.
    """
    draw = _DrawByCells() if run == 1 else partial(_draw_in_runs, run)
    held: list[Ledger] = []
    keys = np.empty(0, dtype=np.uint64)
    for chunk in chunks:
        held = [concat([*held, chunk])]
        if len(held[0].table) > size:
            keys = np.concatenate([keys, draw(held[0].table.iloc[len(keys) :])])
            order = np.argsort(keys)
            rare = (order[_rare(_ranks(held[0].table[name], order), size // 2)] for name in codes)
            wanted = np.isin(np.arange(len(keys)), np.concatenate([order[:size], *rare]))
            held, keys = [held[0].take(wanted)], keys[wanted]
    if len(keys) <= size:
        return held[0]
    order, common = np.argsort(keys), np.ones(len(keys), dtype=bool)
    ranks = np.min([_ranks(held[0].table[name], order) for name in codes], axis=0)
    common[_rare(ranks, size // 2)] = False
    drawn = order[np.argsort(common, kind="stable")[:size]]
    return held[0].take(np.isin(np.arange(len(keys)), drawn))


def _draw_in_runs(run: int, table: pd.DataFrame) -> np.ndarray:
    """Sort keys that keep neighbours together."""
    records = table.index.to_numpy(np.uint64)
    return scramble(records // run) // run * run + records % run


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


def _ranks(values: pd.Series, order: np.ndarray) -> np.ndarray:
    """For the rows in that order, each one's place among the rows that have its code."""
    codes = code_ids(values)[0][order]
    return pd.Series(codes).groupby(codes, sort=False).cumcount().to_numpy()


def _rare(ranks: np.ndarray, room: int) -> np.ndarray:
    """The positions of one row of every code, then of a second, and so on while there is room."""
    early = np.flatnonzero(ranks < ROWS_PER_CODE)
    return early[np.argsort(ranks[early], kind="stable")[:room]]
