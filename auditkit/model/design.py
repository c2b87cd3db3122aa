"""The design matrix of the regression: numeric terms, and factors with an effect for each level."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from auditkit.model import tuning
from auditkit.model.arrays import dots
from auditkit.model.inputs import NEW, Inputs

GROUPS = 1 << 24  # a pair of groups is keyed as first * GROUPS + second


@dataclass(frozen=True)
class Term:
    """A column of the design matrix: a function of one number, perhaps for one code only."""

    number: int  # its position among the numbers
    function: Literal["value", "log", "is empty", "is zero"]
    if_empty: float = 0.0
    if_zero: float = 0.0  # for a log
    only: tuple[int, int] | None = None  # a code's position and a level; other rows get 0
    lowest: float = 0.0  # of the term among the normal rows, like the next two
    highest: float = 0.0
    deviation: float = 0.0
    within: tuple[float, float] | None = None  # it is held between these

    @property
    def is_stopped(self) -> bool:
        """Whether it is held at the ends of the normal rows."""
        return self.within == (self.lowest, self.highest)

    def of(self, inputs: Inputs) -> np.ndarray:
        values = self.apply(inputs.numbers[:, self.number])
        values = values.clip(*self.within) if self.within else values
        return values * (inputs.codes[:, self.only[0]] == self.only[1]) if self.only else values

    def apply(self, values: np.ndarray) -> np.ndarray:
        if self.function == "is empty":
            return np.isnan(values)
        if self.function == "is zero":
            return values == 0
        if self.function == "log":
            zeros = np.full(len(values), self.if_zero)
            values = np.log(np.abs(values), out=zeros, where=values != 0)
        return np.where(np.isnan(values), self.if_empty, values)

    def beyond(self, inputs: Inputs) -> np.ndarray:
        """How far each row is outside the normal rows' range, in widths of that range."""
        values, width = self.apply(inputs.numbers[:, self.number]), self.highest - self.lowest
        return np.abs(values - values.clip(self.lowest, self.highest)) / (width or np.inf)


def terms_of(inputs: Inputs, number: int, logged: bool) -> list[Term]:
    """A number's main term, then indicators of its empty cells and logged zeros, if it has any."""
    values = inputs.numbers[:, number]
    empty, zero = np.isnan(values), (values == 0) & logged
    known = values[~(empty | zero)]
    known = (np.log(np.abs(known)) if logged else known) if known.size else np.zeros(1)
    middle, lowest, highest = map(float, np.quantile(known, [0.5, 0, 1]))
    main = Term(number, "value", middle, 0.0, None, lowest, highest, float(known.std()))
    if logged:
        main = replace(main, function="log", if_zero=lowest - float(np.log(2)))
    indicators = (Term(number, "is empty"), empty), (Term(number, "is zero"), zero)
    return [main, *(term for term, rows in indicators if rows.any())]


@dataclass(frozen=True)
class Binning:
    """A way to group rows: by a code, by bands of a number, or by periods of a date."""

    source: int  # the position among the codes, or else among the numbers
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
        return np.where(np.isnan(values), 0, bands + 1).astype(np.int64) % GROUPS


def group_keys(groupings: tuple[Binning, ...], inputs: Inputs) -> np.ndarray:
    keys = groupings[0].groups(inputs)
    return keys if len(groupings) == 1 else keys * GROUPS + groupings[1].groups(inputs)


@dataclass(frozen=True)
class Factor:
    """A categorical variable: the groups, or pairs of groups, that the normal rows have."""

    groupings: tuple[Binning, ...]
    keys: np.ndarray  # sorted

    @classmethod
    def learn(cls, groupings: tuple[Binning, ...], inputs: Inputs) -> Self:
        return cls(groupings, np.sort(pd.unique(group_keys(groupings, inputs))))

    def levels(self, inputs: Inputs) -> np.ndarray:
        """Each row's position in `keys`, or len(keys) for a new level."""
        rows, keys = pd.factorize(group_keys(self.groupings, inputs))
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, at, len(self.keys))[rows]


@dataclass(frozen=True)
class Design:
    """The design matrix of some rows. Each level of each factor has a slot for its effect."""

    dense: np.ndarray  # rows x columns, uncorrelated and of unit size; the first is the constant
    slots: np.ndarray  # rows x factors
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

    @cached_property
    def members(self) -> sparse.csc_array:
        """Slots x rows."""
        return self.indicators.T

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` in each slot."""
        return self.members @ values

    def within(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`values` less their weighted mean, overall and at each level of each factor."""
        values = values - np.average(values, weights=weights)
        for slots in self.slots.T:
            totals = np.bincount(slots, weights)
            values = values - (np.bincount(slots, weights * values) / (totals + 1e-12))[slots]
        return values

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.dense[rows], self.slots.T[:, rows].T, self.sizes)


@dataclass(frozen=True)
class DesignSpec:
    """How any rows become a design matrix."""

    terms: tuple[Term, ...]
    centre: np.ndarray
    rotation: np.ndarray  # centred terms -> uncorrelated columns; it drops what is collinear
    factors: tuple[Factor, ...]  # first the codes, in order, then any combinations

    @classmethod
    def learn(cls, terms: list[Term], inputs: Inputs) -> Self:
        values = term_values(terms, inputs)
        centre, varies = values.mean(axis=0), np.ptp(values, axis=0) > 0
        weight = np.divide(1, values.std(axis=0), out=np.zeros(len(centre)), where=varies)
        triangle = np.linalg.qr((values - centre) * weight / np.sqrt(len(values)), mode="r")
        _, strengths, directions = np.linalg.svd(triangle, full_matrices=False)
        kept = strengths > 1e-7
        rotation = weight[:, None] * directions[kept].T / strengths[kept]
        factors = (Factor.learn((Binning(at),), inputs) for at in range(inputs.codes.shape[1]))
        return cls(tuple(terms), centre, rotation, tuple(factors))

    def design(self, inputs: Inputs) -> Design:
        dense = np.ones((len(inputs), 1 + self.rotation.shape[1]))
        dense[:, 1:] = dots(term_values(self.terms, inputs) - self.centre, self.rotation.T)
        sizes = tuple(len(factor.keys) + 1 for factor in self.factors)
        slots = np.empty((len(inputs), len(sizes)), dtype=np.intp, order="F")
        for at, factor in enumerate(self.factors):
            slots[:, at] = sum(sizes[:at]) + factor.levels(inputs)
        return Design(dense, slots, sizes)

    @cached_property
    def main_terms(self) -> list[Term]:
        """For each number, its own value or log."""
        return [t for t in self.terms if t.function in ("value", "log") and not t.only]

    def coefficients(self, slopes: np.ndarray) -> tuple[float, np.ndarray]:
        """The intercept and each term's coefficient, from the slopes of the dense columns."""
        coefficients = self.rotation @ slopes[1:]
        return float(slopes[0] - self.centre @ coefficients), coefficients

    def main_slopes(self, slopes: np.ndarray) -> np.ndarray:
        """The coefficient of each number's main term."""
        return self.coefficients(slopes)[1][[self.terms.index(term) for term in self.main_terms]]

    def swings(self, slopes: np.ndarray) -> np.ndarray:
        """How far each number usually moves the expectation."""
        return np.abs(self.main_slopes(slopes)) * [term.deviation for term in self.main_terms]

    def unknowns(self, slopes: np.ndarray) -> tuple[tuple[Term, float], ...]:
        """What empty cells and a new code's unknown slope add: terms, each with its deviation."""
        swings = enumerate(tuning.EMPTY_INFLATION * self.swings(slopes))
        found = [(Term(number, "is empty"), float(swing)) for number, swing in swings]
        if own := [at for at, term in enumerate(self.terms) if term.only]:
            term, deviation = self.terms[own[0]], self.coefficients(slopes)[1][own].std()
            found.append((replace(term, only=term.only and (term.only[0], NEW)), float(deviation)))
        return tuple(found)

    def by_level(self, code: int, values: np.ndarray, levels: int) -> np.ndarray:
        """A code's share of `values`, which are by slot, in its levels' order and then for NEW."""
        start = sum(len(factor.keys) + 1 for factor in self.factors[:code])
        keys, found = self.factors[code].keys, np.zeros(levels + 1)
        found[keys - 1] = values[start : start + len(keys)]
        return found


def term_values(terms: list[Term] | tuple[Term, ...], inputs: Inputs) -> np.ndarray:
    """Rows x terms."""
    values = np.array([term.of(inputs) for term in terms], dtype=float)
    return values.reshape(len(terms), len(inputs)).T
