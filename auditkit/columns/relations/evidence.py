"""Tests a candidate relation on a sample of rows, allowing for rounding."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditkit.columns.relations.arithmetic import PREVIOUS, Values, differences
from auditkit.columns.relations.rounding import FINEST, resolution, typical_size
from auditkit.records.columns import Relation

LEAST_SHARE = 0.9
FEWEST_ROWS = 6
WIDEST_TOLERANCE = 0.05  # of a typical result; beyond this a relation is not exact


@dataclass(frozen=True)
class NumberSample:
    """Some rows of the number columns, in the sheet's order of columns."""

    values: Values

    @cached_property
    def units(self) -> dict[str, float]:
        return {name: resolution(column) or FINEST for name, column in self.values.items()}

    @cached_property
    def sizes(self) -> dict[str, float]:
        return {name: typical_size(column) for name, column in self.values.items()}

    def tally(self, relation: Relation) -> tuple[int, int]:
        """The rows that keep the relation and those that break it. Zero from zero is neither."""
        difference = differences(relation, self.values)
        holds = (difference == 0) & (self.values[relation.result] != 0)
        return int(holds.sum()), int((np.abs(difference) > 0).sum())

    def share(self, relation: Relation) -> float:
        holds, breaks = self.tally(relation)
        return holds / max(holds + breaks, 1)

    def cent(self, name: str) -> float:
        """A difference too small to report: one in the last digit, if that is slight."""
        return 1.001 * min(self.units[name], 1, self.sizes[name] / 500)

    def with_rounding(self, relation: Relation) -> Relation:
        """Allow one cent, or what rounding every column could do if the rows need that."""
        unit = self.units[relation.result]
        tight = replace(relation, tolerance=self.cent(relation.result), slack=())
        loose = replace(tight, tolerance=1.001 * unit)
        if relation.operation == "product":
            options = [replace(loose, slack=slack) for slack in self._slacks(relation)]
            loose = max(options, key=self.share)
        elif relation.operation == "sum":
            units = [self.units[name] for name in relation.terms]
            rounded = sum(each for each in units if each <= unit)
            loose = replace(loose, tolerance=1.001 * max(unit, (unit + rounded) / 2))
        if loose.tolerance > WIDEST_TOLERANCE * self.sizes[relation.result]:
            return tight
        return loose if self.share(loose) > self.share(tight) + 0.01 else tight

    def _slacks(self, product: Relation) -> list[tuple[float, ...]]:
        """How far each term may have been rounded. Discounts and multipliers such as 1.5 are exact.

        So are counts. But where the money is in whole units, any one term could be the price.
        """

        def slack(term: str, step: float, price: str) -> float:
            unit = self.units[term]
            few = self.sizes[term] < 100 * unit and len(np.unique(self.values[term])) < 20
            return 0.0 if step or few or (unit >= 1 and term != price) else unit / 2

        finest_first = sorted(product.terms, key=lambda name: -self.sizes[name] / self.units[name])
        return [
            tuple(slack(*each, price) for each in zip(product.terms, product.steps, strict=True))
            for price in (finest_first if self.units[product.result] >= 1 else [""])
        ]

    def bears_out(self, relation: Relation) -> bool:
        """It holds in nearly every row, and not by luck: each column matters to it."""
        holds, breaks = self.tally(relation)
        if holds < max(FEWEST_ROWS, LEAST_SHARE * (holds + breaks)):
            return False
        rng = np.random.default_rng(0)
        for name in relation.columns:
            shuffled = NumberSample({**self.values, name: rng.permutation(self.values[name])})
            needed = holds / 2 if name == relation.result else 2
            if holds - shuffled.tally(relation)[0] < needed:
                return False
        return True

    def with_missing_terms(self, relation: Relation) -> Relation:
        """Add to a sum any column that accounts for its breaks, such as a seldom-used charge."""
        while others := [n for n in self.values if n not in (*relation.columns, PREVIOUS)]:
            difference = differences(relation, self.values)
            broken = np.abs(difference) > 0
            cells = np.column_stack([self.values[name][broken] for name in others])
            gaps = np.abs(difference[broken, None, None] - cells[:, :, None] * np.array([1, -1]))
            mended = (gaps <= relation.tolerance).sum(axis=0)
            spoilt = [(np.abs(self.values[name][difference == 0]) > 0).sum() for name in others]
            gains = mended - np.array(spoilt)[:, None]
            if gains.max() < 2:
                break
            best, side = np.unravel_index(gains.argmax(), gains.shape)
            terms, signs = (*relation.terms, others[best]), (*relation.signs, 1 - 2 * int(side))
            relation = replace(relation, terms=terms, signs=signs)
        return relation
