"""The normal rows most like each finding, for a reviewer to compare it with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.columns.profile import typical_size
from auditkit.keys import canonical_order, code_ids, joint_ids
from auditkit.model.inputs import kind_of
from auditkit.records.columns import Columns
from auditkit.records.ledger import Ledger
from auditkit.records.places import place_names

MOST_COMPARED = 20_000  # the findings, from the worst down, that are given similar rows
HOW_MANY = 3
CANDIDATES = 8
MOST_SEARCHED = 6  # numbers and dates; a search tree is slow with more, so the rest only rank
SLACK = 0.1  # a candidate may be this much further away than the true nearest
NONE = -1

# Distances are in standard deviations of a number column.
DATE_WEIGHT = 0.2
OTHER_CODE = 0.3  # for each code that differs
FURTHEST = 20.0
EMPTY = -5.0  # an empty cell is near other empty cells, and far from most values
APART = 1e4  # further than numbers and dates can put two rows


@dataclass(frozen=True)
class _Rows:
    """The normal rows, followed by the wanted ones."""

    normal: int
    currency: np.ndarray
    codes: list[np.ndarray]  # the leading one first
    measures: list[np.ndarray]


def comparisons(
    wanted: pd.DataFrame, normal: Sequence[Ledger], columns: Columns, drivers: Sequence[str]
) -> tuple[pd.Series, pd.DataFrame, pd.Series]:
    """For each wanted row the labels of similar rows, then those rows' cells and places."""
    pool = pd.concat([ledger.table for ledger in normal]) if normal else wanted.iloc[:0]
    pool = pool[~pool.index.isin(wanted.index)].reindex(columns=wanted.columns.union(pool.columns))
    pool = pool.iloc[canonical_order(pool, columns.shared)]
    found = similar_rows(pool, wanted.head(MOST_COMPARED), columns, drivers).tolist()
    labels = pd.Index(sorted({label for row in found for label in row}), dtype="int64")
    places = [_places(ledger, labels[labels.isin(ledger.table.index)]) for ledger in normal]
    return (
        pd.Series(found + [()] * (len(wanted) - len(found)), index=wanted.index, dtype=object),
        pool.loc[labels, wanted.columns],
        pd.concat(places).loc[labels] if places else pd.Series(dtype="str"),
    )


def _places(ledger: Ledger, labels: pd.Index) -> pd.Series:
    """A separate reference's rows, which have negative labels, are named with their file."""
    names = place_names(ledger.sources, ledger.places.loc[labels], bool((labels < 0).any()))
    return pd.Series(names, index=labels, dtype="str")


def similar_rows(
    normal: pd.DataFrame, wanted: pd.DataFrame, columns: Columns, drivers: Sequence[str] = ()
) -> pd.Series:
    """Up to three of `normal`'s index labels for each wanted row, the most similar first.

    Rows are alike if they share their leading code, such as the item, and then if they are near
    in the other columns. Codes among the model's `drivers` lead, then the most specific. The
    amount plays no part, the currency always agrees, and no row is matched with its own label.
    """
    found = np.full((len(wanted), HOW_MANY), NONE)
    if len(normal) and len(wanted):
        own = normal.index.get_indexer(wanted.index)
        found = _search(_describe(normal, wanted, columns, drivers), own)
    labels = normal.index.to_numpy()[found].tolist() if len(normal) else [[]] * len(wanted)
    counts = (found != NONE).sum(axis=1).tolist()
    matches = [tuple(row[:count]) for row, count in zip(labels, counts, strict=True)]
    return pd.Series(matches, index=wanted.index, dtype=object)


def _describe(
    normal: pd.DataFrame, wanted: pd.DataFrame, columns: Columns, drivers: Sequence[str]
) -> _Rows:
    currency = np.zeros(len(normal) + len(wanted), dtype=np.int64)
    codes, measures = {}, []
    for name in dict.fromkeys((*columns.using, columns.date, columns.currency)):
        if name == columns.target or name not in normal or name not in wanted:
            continue
        values = pd.concat([normal[name], wanted[name]], ignore_index=True)
        if name == columns.currency:
            currency = code_ids(values)[0]
        elif kind_of(values) == "date":
            days = (values - values.min()) / pd.Timedelta(days=1)
            measures.append(DATE_WEIGHT * _standardised(days.to_numpy(), len(normal)))
        elif kind_of(values) == "number":
            sizes = _by_ratio(values.to_numpy(dtype=float), len(normal))
            measures.append(_standardised(sizes, len(normal)))
        else:
            codes[name] = code_ids(values)[0]
    specific = sorted(codes, key=lambda name: -len(pd.unique(codes[name][: len(normal)])))
    order = dict.fromkeys(name for name in (*drivers, *specific) if name in codes)
    return _Rows(len(normal), currency, [codes[name] for name in order], measures)


def _by_ratio(values: np.ndarray, normal: int) -> np.ndarray:
    """Like a logarithm, as 100 is nearer to 110 than 1 is to 11, but with zeros and credits."""
    return np.arcsinh(values / (typical_size(values[:normal]) / 10 or 1))


def _standardised(values: np.ndarray, normal: int) -> np.ndarray:
    known = values[:normal][np.isfinite(values[:normal])]
    if not len(known):
        return np.zeros(len(values))
    distances = (values - known.mean()) / (known.std() or 1)
    return np.nan_to_num(distances.clip(-FURTHEST, FURTHEST), nan=EMPTY)


def _search(rows: _Rows, own: np.ndarray) -> np.ndarray:
    """Looks among rows with all the same codes, then with each code alone, then with none."""
    found = np.full((len(own), HOW_MANY), NONE)
    pending = np.arange(len(own))
    if len(rows.codes) > 1:
        found = _best(rows, pending, _nearest(rows, pending, rows.codes), own)
    for shared in (*([code] for code in rows.codes), []):
        candidates = np.hstack([found[pending], _nearest(rows, pending, shared)])
        found[pending] = _best(rows, pending, candidates, own)
        pending = pending[found[pending, -1] == NONE]
        if not len(pending):
            break
    return found


def _nearest(rows: _Rows, pending: np.ndarray, shared: list[np.ndarray]) -> np.ndarray:
    """For each pending row, near normal rows with the same currency and `shared` codes."""
    from scipy.spatial import KDTree

    group = joint_ids(rows.currency, *shared)
    points = np.column_stack([group * APART, *rows.measures[:MOST_SEARCHED]])
    asked = rows.normal + pending
    offered = np.flatnonzero(np.isin(group[: rows.normal], group[asked], kind="table"))
    # A search tree cannot split equal points, and would compare each wanted row with them all.
    prints = pd.util.hash_pandas_object(pd.DataFrame(points[offered]), index=False)
    offered = offered[prints.groupby(prints.to_numpy(), sort=False).cumcount() < CANDIDATES]
    tree = KDTree(points[offered], balanced_tree=False)
    _, nearest = tree.query(points[asked], CANDIDATES, SLACK, distance_upper_bound=APART / 2)
    return np.append(offered, NONE)[nearest]


def _best(rows: _Rows, pending: np.ndarray, candidates: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The most similar of each row's candidates, without repeats or the row itself."""
    candidates = np.sort(candidates, axis=1)
    asked = rows.normal + pending[:, None]
    cost = np.zeros(candidates.shape)
    for measure in rows.measures:
        cost += np.square(measure[candidates] - measure[asked])
    unmatched = np.ones(candidates.shape, dtype=bool)
    for code in rows.codes:
        differs = code[candidates] != code[asked]
        unmatched &= differs
        cost += OTHER_CODE**2 * differs + APART**2 * unmatched
    useless = (np.diff(candidates, prepend=NONE) == 0) | (candidates == own[pending, None])
    candidates[useless], cost[useless] = NONE, np.inf
    return np.take_along_axis(candidates, cost.argsort(kind="stable")[:, :HOW_MANY], axis=1)
