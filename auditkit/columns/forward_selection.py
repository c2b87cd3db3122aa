"""Forward selection of predictors, on an additive model that is quick enough to try every column.

The model is fitted by backfitting, and each row is predicted without its own value, so
a column cannot look useful by memorising rows.
"""

from functools import cache, partial

import numpy as np

from auditkit.columns.profile import ColumnProfile, rank_correlation, typical_size

LEAST_GAIN = 0.005  # the share of the remaining error that a column must remove
SHORTLIST = 24
FEW_LEVELS = 12


class ForwardSelection:
    """An additive model of the logarithm of the target, to which columns are added one by one."""

    def __init__(self, target: ColumnProfile) -> None:
        self._rows = ~np.isnan(target.numbers)
        scaled = _compress(target.numbers[self._rows])
        self.residual = self._target = scaled - np.median(scaled)
        self._first_error = _error(self.residual)
        self._least_gain = max(LEAST_GAIN, 0.4 / np.sqrt(len(scaled)))  # beyond luck
        self._effects: dict[ColumnProfile, np.ndarray] = {}
        self._terms = cache(partial(_terms, self._rows))

    @property
    def explained(self) -> float:
        """Like R squared, from absolute errors, so that a few wild rows do not decide it."""
        return 1 - (_error(self.residual) / self._first_error) ** 2 if self._first_error else 0.0

    def add(self, column: ColumnProfile) -> None:
        self._effects[column] = np.zeros_like(self.residual)
        for each in (column, *self._effects):
            left = self.residual + self._effects[each]
            self._effects[each] = _effect(self._terms(each), left)
            self.residual = left - self._effects[each]

    def add_useful(self, columns: list[ColumnProfile], most: int) -> list[ColumnProfile]:
        """Add the best column again and again, while one still helps."""
        added: list[ColumnProfile] = []
        while columns and len(added) < most and _error(self.residual) > 1e-9:
            gains = {c: self._gain(_effect(self._terms(c), self.residual)) for c in columns}
            best, *rest = sorted(columns, key=lambda column: -round(gains[column], 3))
            if gains[best] < self._least_gain:
                break
            self.add(best)
            added.append(best)
            columns = [column for column in rest[:SHORTLIST] if not same_groups(column, best)]
        return added

    def add_masked(self, columns: list[ColumnProfile]) -> list[ColumnProfile]:
        """Add the codes whose effect the added columns have absorbed in most rows, but not all.

        Most part-timers have job titles of their own, so the title seems to explain their pay.
        The others show only in the added-variable regression: residual on the code's residual.
        """
        added = []
        most_levels = min(FEW_LEVELS, len(self.residual) / 50)
        for column in [c for c in columns if c.distinct <= most_levels][:SHORTLIST]:
            (levels,) = self._terms(column)
            alone = (np.bincount(levels, self._target) / np.bincount(levels).clip(1))[levels]
            novel = self._unexplained(alone, slice(None))
            if _error(self.residual) < 1e-9 or novel.var() <= 1e-3 * alone.var():
                continue
            if self._gain(_line(novel, self.residual)) >= 2 * self._least_gain:
                self.add(column)
                added.append(column)
        return added

    def partial_correlation(self, column: ColumnProfile) -> float:
        """How closely a number follows the target, beyond what the added columns explain."""
        values = column.numbers[self._rows]
        present = ~np.isnan(values) & (values != 0)
        if present.sum() < 5:
            return 0.0
        left = self._unexplained(_compress(values[present]), present)
        return rank_correlation(left, self.residual[present])

    def _unexplained(self, values: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        for terms in 2 * list(map(self._terms, self._effects)):
            values = values - _effect([term[rows] for term in terms], values)
        return values

    def _gain(self, effect: np.ndarray) -> float:
        after = self.residual - effect
        # Squared errors notice a column that matters much, but to few rows.
        squared = np.sqrt(_dot(after, after) / _dot(self.residual, self.residual))
        return 1 - (_error(after) / _error(self.residual) + squared) / 2


def _terms(rows: np.ndarray, column: ColumnProfile) -> list[np.ndarray]:
    """Floats are fitted with a line, and integers as groups."""
    if column.kind not in ("number", "date"):
        return [column.codes[rows]]
    present = ~np.isnan(column.numbers)
    values = np.where(present, column.numbers, np.median(column.numbers[present]))
    if column.kind == "date":
        days = np.floor(values[rows]).astype(int)
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(int)
        return [values[rows], days % 7, months % 12]
    bands = np.quantile(values[:: len(values) // 1000 + 1], np.linspace(0, 1, 9)[1:-1])
    return [_compress(values)[rows], np.where(present, np.searchsorted(bands, values), 8)[rows]]


def _compress(values: np.ndarray) -> np.ndarray:
    """Like the logarithm of the size, and defined at zero."""
    return np.log(np.abs(values) + (typical_size(values) or 1) / 100)


def _effect(terms: list[np.ndarray], residual: np.ndarray) -> np.ndarray:
    effect = np.full_like(residual, residual.mean())
    for term in terms:
        left = residual - effect
        effect += _line(term, left) if term.dtype.kind == "f" else _group_means(term, left)
    return effect


def _line(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x = x - x.mean()
    others = _dot(x, x) - x * x
    return x * (_dot(x, y) - x * y) / np.maximum(others, 1e-12)


def _group_means(groups: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean of the rest of each row's group, shrunk as a random effect is."""
    counts, sums = np.bincount(groups), np.bincount(groups, y)
    seen = np.count_nonzero(counts)
    total = _dot(y, y)
    within = (total - (sums**2 / np.maximum(counts, 1)).sum()) / max(len(y) - seen, 1)
    between = total / len(y) - within
    if between <= 0:
        return np.zeros_like(y)
    return (sums[groups] - y) / (counts[groups] - 1 + max(within / between, 1e-3))


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    """Without BLAS, whose threads cost far more than they save on vectors this short."""
    return np.einsum("i,i", first, second)


def _error(residual: np.ndarray) -> float:
    return float(np.abs(residual).mean())


def same_groups(column: ColumnProfile, chosen: ColumnProfile) -> bool:
    """Whether a code only renames a chosen one, as a description does an item number."""
    if {column.kind, chosen.kind} & {"number", "date"}:
        return False
    if abs(column.distinct - chosen.distinct) > 0.1 * chosen.distinct:
        return False
    pairs = np.unique(column.codes * (chosen.distinct + 1) + chosen.codes)
    return len(pairs) <= 1.1 * max(column.distinct, chosen.distinct)
