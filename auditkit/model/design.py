"""The regression's terms: a straight line for each number, an effect for each level of a factor."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from auditkit.model.arrays import dots
from auditkit.model.crossing import Crossing
from auditkit.model.inputs import Inputs

FACET_SIZE = 1 << 24
LOPSIDED = 1.3  # quantities are skewed, so an unknown one strays further than its deviation says


@dataclass(frozen=True)
class Line:
    """One number's term. Empty cells, and zeros under a log, are marked if normal rows had any."""

    logged: bool
    if_empty: float
    lowest: float  # of the term, among the normal rows
    highest: float
    deviation: float  # of the term: how much an empty cell leaves unknown
    marks_empty: bool
    marks_zero: bool

    def terms(self, values: np.ndarray) -> list[np.ndarray]:
        empty, zero = np.isnan(values), (values == 0) & self.logged
        if self.logged:
            values = np.log(np.abs(np.where(zero, 1.0, values)))
        marks = [empty] * self.marks_empty + [zero] * self.marks_zero
        return [np.select([empty, zero], [self.if_empty, self.lowest - np.log(2)], values), *marks]

    def beyond(self, values: np.ndarray) -> np.ndarray:
        """How far each value is outside the normal rows' range, in widths of that range."""
        term = self.terms(values)[0]
        return np.abs(term - term.clip(self.lowest, self.highest)) / (
            self.highest - self.lowest or np.inf
        )


def learn_line(values: np.ndarray, logged: bool) -> Line:
    empty, zero = np.isnan(values), (values == 0) & logged
    known = values[~(empty | zero)]
    known = (np.log(np.abs(known)) if logged else known) if known.size else np.zeros(1)
    middle, lowest, highest = map(float, np.quantile(known, [0.5, 0, 1]))
    marks = bool(empty.any()), bool(zero.any())
    return Line(logged, middle, lowest, highest, float(known.std()), *marks)


@dataclass(frozen=True)
class Facet:
    """A way to group rows: by a code, by bands of a number, or by periods of a date."""

    source: int  # the position among the codes, or among the numbers if banded
    edges: np.ndarray | None = None
    days: int = 0

    @property
    def is_code(self) -> bool:
        return self.edges is None and not self.days

    def groups(self, inputs: Inputs) -> np.ndarray:
        if self.is_code:
            return inputs.codes[:, self.source].astype(np.int64) + 1
        values = inputs.numbers[:, self.source]
        bands = values // self.days if self.edges is None else np.searchsorted(self.edges, values)
        return np.where(np.isnan(values), 0, bands + 1).astype(np.int64) % FACET_SIZE


@dataclass(frozen=True)
class Factor:
    """The combinations of one or two facets that the normal rows have."""

    facets: tuple[Facet, ...]
    keys: np.ndarray  # sorted

    def levels(self, inputs: Inputs) -> np.ndarray:
        """Each row's position in `keys`, or len(keys) for a new combination."""
        keys = combine(self.facets, inputs)
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, at, len(self.keys))


def combine(facets: tuple[Facet, ...], inputs: Inputs) -> np.ndarray:
    keys = facets[0].groups(inputs)
    return keys if len(facets) == 1 else keys * FACET_SIZE + facets[1].groups(inputs)


def learn_factor(facets: tuple[Facet, ...], inputs: Inputs) -> Factor:
    return Factor(facets, np.unique(combine(facets, inputs)))


@dataclass(frozen=True)
class Design:
    """Rows laid out for the regression."""

    lines: np.ndarray  # rows x terms, uncorrelated and of unit size; the first is the constant
    slots: np.ndarray  # rows x factors: positions in the one vector of all factors' effects
    sizes: tuple[int, ...]  # slots for each factor; the last of each is for new levels

    @cached_property
    def indicators(self) -> sparse.csr_array:
        rows, factors = self.slots.shape
        parts = np.ones(self.slots.size), self.slots.ravel(), np.arange(rows + 1) * factors
        return sparse.csr_array(parts, shape=(rows, sum(self.sizes)))

    @cached_property
    def owners(self) -> np.ndarray:
        """The factor of each slot."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` in each slot."""
        return self.indicators.T @ values

    def within(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`values` less their weighted mean, overall and at each level of each factor."""
        values = values - np.average(values, weights=weights)
        for slots in self.slots.T:
            totals = np.bincount(slots, weights)
            values = values - (np.bincount(slots, weights * values) / (totals + 1e-12))[slots]
        return values

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.lines[rows], self.slots[rows], self.sizes)


@dataclass(frozen=True)
class Layout:
    lines: tuple[Line, ...]
    crossing: Crossing | None  # its terms come last
    centre: np.ndarray
    rotation: np.ndarray  # centred terms -> uncorrelated ones; it drops what is collinear
    factors: tuple[Factor, ...]  # first the codes, in order, then any combinations

    def terms(self, inputs: Inputs) -> np.ndarray:
        return _terms(self.lines, self.crossing, inputs)

    def design(self, inputs: Inputs) -> Design:
        lines = np.ones((len(inputs), 1 + self.rotation.shape[1]))
        lines[:, 1:] = dots(self.terms(inputs) - self.centre, self.rotation.T)
        sizes = tuple(len(factor.keys) + 1 for factor in self.factors)
        slots = np.empty((len(inputs), len(sizes)), dtype=np.int32)
        for at, factor in enumerate(self.factors):
            slots[:, at] = sum(sizes[:at]) + factor.levels(inputs)
        return Design(lines, slots, sizes)

    @property
    def starts(self) -> np.ndarray:
        """Where each number's own term is among the terms; its marks follow it."""
        widths = [1 + line.marks_empty + line.marks_zero for line in self.lines]
        return np.cumsum([0, *widths])[:-1]

    def coefficients(self, slopes: np.ndarray) -> tuple[float, np.ndarray]:
        """The intercept and each term's coefficient, from the slopes of a design."""
        coefficients = self.rotation @ slopes[1:]
        return float(slopes[0] - self.centre @ coefficients), coefficients

    def number_slopes(self, slopes: np.ndarray) -> np.ndarray:
        return self.coefficients(slopes)[1][self.starts]

    def swings(self, slopes: np.ndarray) -> np.ndarray:
        """How far each number usually moves the expectation."""
        return np.abs(self.number_slopes(slopes)) * [line.deviation for line in self.lines]

    def by_level(self, code: int, values: np.ndarray, levels: int) -> np.ndarray:
        """A code's share of `values`, which are by slot, in its levels' order and then for NEW."""
        start = sum(len(factor.keys) + 1 for factor in self.factors[:code])
        keys, found = self.factors[code].keys, np.zeros(levels + 1)
        found[keys - 1] = values[start : start + len(keys)]
        return found

    def gaps(self, inputs: Inputs, slopes: np.ndarray) -> np.ndarray:
        """The variance that a row's empty cells, or an unknown slope, add to its expectation."""
        variance = dots(
            np.isnan(inputs.numbers).astype(float), (LOPSIDED * self.swings(slopes))[None] ** 2
        )[:, 0]
        if self.crossing:
            own = self.coefficients(slopes)[1][-self.crossing.levels :]
            variance += self.crossing.gap(inputs, own)
        return variance

    def extended(self, factors: list[Factor]) -> Self:
        return replace(self, factors=(*self.factors, *factors))


def learn_layout(inputs: Inputs, logged: tuple[bool, ...], crossing: Crossing | None) -> Layout:
    lines = tuple(learn_line(inputs.numbers[:, at], log) for at, log in enumerate(logged))
    terms = _terms(lines, crossing, inputs)
    centre = terms.mean(axis=0)
    varies = np.ptp(terms, axis=0) > 0
    weight = np.divide(1, terms.std(axis=0), out=np.zeros(len(centre)), where=varies)
    triangle = np.linalg.qr((terms - centre) * weight / np.sqrt(len(terms)), mode="r")
    _, strengths, directions = np.linalg.svd(triangle, full_matrices=False)
    kept = strengths > 1e-7
    rotation = weight[:, None] * directions[kept].T / strengths[kept]
    factors = (learn_factor((Facet(at),), inputs) for at in range(inputs.codes.shape[1]))
    return Layout(lines, crossing, centre, rotation, tuple(factors))


def _terms(lines: tuple[Line, ...], crossing: Crossing | None, inputs: Inputs) -> np.ndarray:
    terms = [term for at, line in enumerate(lines) for term in line.terms(inputs.numbers[:, at])]
    terms += crossing.terms(inputs) if crossing else []
    return np.array(terms, dtype=float).reshape(len(terms), len(inputs)).T
