"""The rows most like each flagged one, of those learnt from, for a reviewer to compare it with."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditkit.baseline.learning import Baseline
from auditkit.columns.profile import typical_size
from auditkit.keys import code_ids, joint_ids
from auditkit.records.columns import Columns
from auditkit.records.places import place_names

MOST_COMPARED = 1_000  # flagged rows, from the first lead down
HOW_MANY = 3
REACH = 6  # candidates on each side of a row, in the order of its codes and then its numbers
NONE = -1

# Distances are in standard deviations of a number column.
DATE_WEIGHT = 0.2
OTHER_CODE = 0.3  # for each code that differs
FURTHEST = 20.0
EMPTY = -5.0  # an empty cell is near other empty cells, and far from most values
APART = 1e4  # further than numbers and dates can put two rows
TIE = 1e-5 / 2.0**64  # scales a hash to less than a day among dates
SAME_SIZE = 0.05  # rows this near in the first number are ordered by the second


def comparisons(
    cells: pd.DataFrame, flagged: pd.Index, baseline: Baseline
) -> tuple[dict[int, tuple[int, ...]], pd.DataFrame, pd.Series]:
    """By flagged record the labels of similar rows, then those rows' cells and places."""
    tables = [ledger.table for ledger in baseline.normal]
    pool, wanted = pd.concat(tables or [cells[:0]]), cells.loc[flagged[:MOST_COMPARED]]
    pool = pool[~pool.index.isin(flagged)]
    found = similar_rows(pool, wanted, baseline.plan.columns, baseline.detector.drivers).tolist()
    labels = pd.Index(sorted({label for row in found for label in row}), dtype="int64")
    places: dict[int, str] = {}
    for ledger in baseline.normal:
        own = labels[labels.isin(ledger.table.index)]
        # The rows of another file have negative labels, and are named with that file.
        names = place_names(ledger.sources, ledger.places.loc[own], bool((own < 0).any()))
        places.update(zip(own, names, strict=True))
    return (
        dict(zip(wanted.index.tolist(), found, strict=True)),
        pool.reindex(index=labels, columns=cells.columns),
        pd.Series(places, index=labels, dtype="str"),
    )


def similar_rows(
    normal: pd.DataFrame, wanted: pd.DataFrame, columns: Columns, drivers: Sequence[str] = ()
) -> pd.Series:
    """Up to three of `normal`'s index labels for each wanted row, the most similar first.

    Rows are alike if they share their leading code, such as the item, and then if they are near
    in the other columns. Codes among the model's `drivers` lead, then the most specific. The
    amount plays no part, the currency always agrees, and no row is matched with its own label.
    """
    if not len(normal) or not len(wanted):
        return pd.Series([()] * len(wanted), index=wanted.index, dtype=object)
    search = NeighbourSearch(normal, wanted, columns, drivers)
    found, pending = np.full((len(wanted), HOW_MANY), NONE), np.arange(len(wanted))
    # Among rows with all the same codes, then with each code alone, then with none.
    for tried, shared in enumerate((search.codes, *([code] for code in search.codes), [])):
        candidates = np.hstack([found[pending], search.candidates(pending, shared)])
        found[pending] = search.best(pending, candidates)
        pending = pending[(found[pending, -1] == NONE) | (not tried and len(shared) > 1)]
        if not len(pending):
            break
    labels, counts = normal.index.to_numpy()[found].tolist(), (found != NONE).sum(axis=1).tolist()
    matches = [tuple(row[:count]) for row, count in zip(labels, counts, strict=True)]
    return pd.Series(matches, index=wanted.index, dtype=object)


class NeighbourSearch:
    """The normal rows and then the wanted ones, as arrays of codes and of standardised numbers."""

    def __init__(
        self, normal: pd.DataFrame, wanted: pd.DataFrame, columns: Columns, drivers: Sequence[str]
    ) -> None:
        self.normal, self.own = len(normal), normal.index.get_indexer(wanted.index)
        self.currency = np.zeros(len(normal) + len(wanted), dtype=np.int64)
        codes, numbers, dates = {}, [], []
        for name in dict.fromkeys((*drivers, *columns.using, columns.date, columns.currency)):
            if name == columns.target or name not in normal or name not in wanted:
                continue
            values = pd.concat([normal[name], wanted[name]], ignore_index=True)
            if name == columns.currency:
                self.currency = code_ids(values)[0]
            elif values.dtype.kind == "M":
                days = (values - values.min()) / pd.Timedelta(days=1)
                dates.append(DATE_WEIGHT * _standardised(days.to_numpy()))
            elif values.dtype.kind in "fiu":
                numbers.append(_standardised(_by_ratio(values.to_numpy(dtype=float))))
            else:
                codes[name] = code_ids(values)[0]
        specific = sorted(codes, key=lambda name: -codes[name].max())
        leading = dict.fromkeys(name for name in (*drivers, *specific) if name in codes)
        self.codes, self.measures = [codes[name] for name in leading], numbers + dates
        # A number from 0 to 1 that orders rows by their first measure, roughly, then by the second.
        # A hash of the amount settles ties, so that the file's order does not.
        first, second = (self.measures * 2 or [np.zeros(len(self.currency))] * 2)[:2]
        steps = (first + FURTHEST) // SAME_SIZE + (second + FURTHEST) / (4 * FURTHEST)
        if columns.target in normal:
            steps[: self.normal] += pd.util.hash_array(normal[columns.target].to_numpy()) * TIE
        self.order = steps / (2 * FURTHEST / SAME_SIZE + 1)

    def candidates(self, pending: np.ndarray, shared: list[np.ndarray]) -> np.ndarray:
        """For each pending row, near normal rows with the same currency and `shared` codes."""
        group, asked = joint_ids(self.currency, *shared), self.normal + pending
        key = group + self.order
        offered = np.flatnonzero(np.isin(group[: self.normal], group[asked], kind="table"))
        offered = offered[np.argsort(key[offered])]
        places = key[offered].searchsorted(key[asked])[:, None] + np.arange(-REACH, REACH)
        near = np.append(offered, NONE)[places.clip(-1, len(offered))]
        return np.where(group[near] == group[asked, None], near, NONE)

    def best(self, pending: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """The most similar of each row's candidates, without repeats or the row itself."""
        candidates, asked = np.sort(candidates, axis=1), self.normal + pending[:, None]
        cost = np.zeros(candidates.shape)
        for measure in self.measures:
            cost += np.square(measure[candidates] - measure[asked])
        unmatched = np.ones(candidates.shape, dtype=bool)
        for code in self.codes:
            differs = code[candidates] != code[asked]
            unmatched &= differs
            cost += OTHER_CODE**2 * differs + APART**2 * unmatched
        useless = (np.diff(candidates, prepend=NONE) == 0) | (candidates == self.own[pending, None])
        candidates[useless], cost[useless] = NONE, np.inf
        order = np.lexsort((self.order[candidates], cost))
        return np.take_along_axis(candidates, order[:, :HOW_MANY], axis=1)


def _by_ratio(values: np.ndarray) -> np.ndarray:
    """Like a logarithm, as 100 is nearer to 110 than 1 is to 11, but with zeros and credits."""
    return np.arcsinh(values / (typical_size(values) / 10 or 1))


def _standardised(values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)]
    if not len(known):
        return np.zeros(len(values))
    distances = (values - known.mean()) / (known.std() or 1)
    return np.nan_to_num(distances.clip(-FURTHEST, FURTHEST), nan=EMPTY)
