"""Finds the exact relations among columns: sums, products, rates and running balances.

Each kind has a quick way to guess at candidates from a few rows. `NumberSample` then tests a
candidate on more rows, allowing for rounding.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np
import pandas as pd

from auditkit.columns.profile import resolution, typical_size
from auditkit.columns.relations import PREVIOUS, Values, differences, opening_balances, stepped
from auditkit.model.arrays import some_rows
from auditkit.records.columns import Relation
from auditkit.records.ledger import Ledger

SAMPLE_ROWS, FEWEST_ROWS = 1500, 6
LEAST_SHARE = 0.9  # of the rows must keep a relation
FINEST = 1e-6  # the unit of numbers that are not rounded
WIDEST_TOLERANCE = 0.05  # of a typical result; beyond this a relation is not exact
DRAWS, SPARE_ROWS, MOST_RATED = 12, 5, 6  # in the search for sums
PRODUCT_ROWS, PAIR_ROWS, PAIRS_TRIED, MOST_TERMS, MOST_STEPPED = 256, 32, 3, 4, 6
RATE_ROWS, MOST_RATES = 40, 5
HIGHEST_MARKUP = 1.3  # several rates above this are a price list, which the model learns
BALANCE_ROWS, MOST_ROWS, MOST_GROUPINGS = 300, 50_000, 6

Equation = dict[str, int]  # the signed columns add up to zero
Factor = tuple[str, float]  # a column and its step
Groupings = Mapping[str | None, np.ndarray]  # each row's account by a column; None has only one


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


def find_relations(ledger: Ledger, normal: Values) -> tuple[tuple[Relation, ...], set[str]]:
    """The relations, and the columns that run as balances, even in too few rows for a relation.

    `normal` holds some normal rows of the columns to search, in the sheet's order.
    """
    names = [name for name in normal if name != ledger.net]
    if len(normal) < 2:
        return (), set()
    found, running = _balances(ledger, list(normal))
    rows = some_rows(len(normal[names[0]]), SAMPLE_ROWS, seed=0)
    rest = {
        name: np.where(np.isinf(normal[name][rows]), np.nan, normal[name][rows])
        for name in names
        if all(name != balance.result for balance in found)
    }
    if len(rows) < FEWEST_ROWS:
        return (), running
    if len(rest) > 1:
        found += _within_rows(NumberSample(rest))
    return tuple(sorted(found, key=lambda relation: names.index(relation.result))), running


def _within_rows(sample: NumberSample) -> list[Relation]:
    """The plainest kinds come first, and a column is the result of one relation only.

    So with Gross = Net + Tax and Tax = 20% of Net, Gross = 1.2 x Net is not stated as well.
    """
    found: list[Relation] = []

    def accept(relations: list[Relation]) -> None:
        for relation in relations:
            if _is_new(relation, found):
                found.append(relation)

    products = _products(sample)[::-1]
    accept([r for r in products if r.factor == 1 and max(r.steps) <= 0])
    sums = _sums(sample, [relation.result for relation in found])
    found += [r for r in sums if not any(set(r.columns) <= set(f.columns) for f in found)]
    accept([relation for relation in products if abs(relation.factor) in (1, 0.01)])
    for name in reversed(list(sample.values)):
        if all(name != relation.result for relation in found):
            accept(_rates(sample, name))
    accept(products)
    return found


def _is_new(relation: Relation, found: list[Relation]) -> bool:
    """Its result is neither given already nor among the columns that its terms come from."""
    sources = set(relation.terms)
    for _ in found:
        sources.update(*(other.terms for other in found if other.result in sources))
    return relation.result not in sources | {other.result for other in found}


# Sums


def _sums(sample: NumberSample, computed: Collection[str]) -> list[Relation]:
    """`computed` names the columns that other relations already give."""
    taken = set(computed)
    relations = []
    for equation in _shortened(_equations(sample)):
        relation = sample.with_rounding(_solved(equation, _subject(equation, sample, taken)))
        if sample.bears_out(relation):
            relations.append(relation)
            taken.add(relation.result)
    return relations


def _equations(sample: NumberSample) -> list[Equation]:
    """Solve small draws of rows exactly. Some draw will be free of broken rows."""
    names = list(sample.values)
    matrix = np.nan_to_num(np.column_stack(list(sample.values.values())))
    rng = np.random.default_rng(0)
    best: dict[str, tuple[float, Relation]] = {}
    tried = set()
    for draw in range(DRAWS):
        size = min(len(matrix), (len(names) + SPARE_ROWS) * (1 + (draw % 3 == 2)))
        rows = matrix[rng.choice(len(matrix), size, replace=False)]
        for result, signs in _dependencies(rows):
            if (key := (result, signs.tobytes())) in tried:
                continue
            tried.add(key)
            terms = tuple(names[term] for term in np.flatnonzero(signs))
            guess = Relation(names[result], "sum", terms, tuple(signs[signs != 0].tolist()))
            relation = sample.with_missing_terms(sample.with_rounding(guess))
            merit = sample.share(relation) - 1e-6 * len(relation.terms)
            if merit > best.get(relation.result, (0.8,))[0]:
                best[relation.result] = (merit, relation)
    found = [best[name][1] for name in names if name in best]
    return [{**dict(zip(r.terms, r.signs, strict=True)), r.result: -1} for r in found]


def _dependencies(rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each column that is the earlier ones added or subtracted, with their signs.

    Least squares cannot tell Net + Tax from 1.2 x Net where the tax is a fixed rate. So such
    columns stay out of the basis, and every choice of signs is tried for them.
    """
    lengths = np.linalg.norm(rows, axis=0)
    unexplained = np.zeros(len(lengths))
    unexplained[: min(rows.shape)] = np.abs(np.diagonal(np.linalg.qr(rows, mode="r")))
    basis: list[int] = []
    rated: list[int] = []
    for column in np.flatnonzero(lengths).tolist():
        if not basis or unexplained[column] > 0.02 * lengths[column]:
            basis.append(column)
            continue
        weights = np.linalg.lstsq(rows[:, basis], rows[:, [*rated, column]])[0]
        tried = np.array(list(product((0, 1, -1), repeat=len(rated))), dtype=int)
        signs = np.zeros((len(tried), len(lengths)), dtype=int)
        signs[:, rated] = tried
        signs[:, basis] = (weights[:, -1] - tried @ weights[:, :-1].T).round().clip(-1, 1)
        errors = np.linalg.norm(signs @ rows.T - rows[:, column], axis=1) / lengths[column]
        best = np.argmin(errors + 1e-9 * np.abs(signs).sum(axis=1))
        if errors[best] < 0.02:
            yield column, signs[best]
        unfitted = np.linalg.norm(rows[:, basis] @ weights[:, -1] - rows[:, column])
        if errors[best] * lengths[column] > 3 * unfitted + 1e-9 * lengths[column]:
            if unfitted < 0.001 * lengths[column]:
                rated = [*rated, column][-MOST_RATED:]
            else:
                basis.append(column)


def _shortened(equations: list[Equation]) -> list[Equation]:
    """Use a subtotal in place of its parts, and drop what merely repeats other equations."""
    for first, second in 2 * list(permutations(range(len(equations)), 2)):
        for sign in (1, -1):
            mixed = dict(equations[first])
            for name, weight in equations[second].items():
                mixed[name] = mixed.get(name, 0) + sign * weight
            mixed = {name: weight for name, weight in mixed.items() if weight}
            if len(mixed) < len(equations[first]) and set(mixed.values()) <= {1, -1}:
                equations[first] = mixed
    return [equation for equation in equations if len(equation) > 1]


def _subject(equation: Equation, sample: NumberSample, taken: Collection[str]) -> str:
    """The column that the sheet most likely works out from the others.

    That is a total of the rest or, failing one, the last. A first column that is mostly made up
    of the last is no total: it is gross pay, ahead of its deductions and the net. Nor is one that
    is often empty, such as the debits beside a signed amount.
    """
    names = [name for name in sample.values if name in equation]
    free = [name for name in names if name not in taken] or names
    used = {name: (np.abs(sample.values[name]) > 0).mean() for name in free}
    free = [name for name in free if used[name] > max(used.values()) - 0.2]
    signs = list(equation.values())
    totals = [name for name in free if signs.count(equation[name]) == 1]
    if not totals:
        return free[-1]
    remains = len(names) > 3 and sample.sizes[names[-1]] > sample.sizes[names[0]] / 2
    return free[-1] if totals[-1] == names[0] and remains else totals[-1]


def _solved(equation: Equation, result: str) -> Relation:
    signs = {name: -equation[result] * sign for name, sign in equation.items() if name != result}
    terms = sorted(signs, key=lambda name: -signs[name])
    return Relation(result, "sum", tuple(terms), tuple(signs[name] for name in terms))


# Products


def _products(sample: NumberSample) -> list[Relation]:
    factors = [(name, 0.0) for name in sample.values] + _stepped_factors(sample)
    with np.errstate(divide="ignore"):
        logs = np.log(np.abs([stepped(sample.values[name], step) for name, step in factors]))
    found = []
    for result, own in zip(sample.values, logs, strict=False):
        rows = np.flatnonzero(np.isfinite(own))
        rows = rows[some_rows(len(rows), PRODUCT_ROWS, seed=0)]
        others = [index for index, (name, _) in enumerate(factors) if name != result]
        if len(rows) < FEWEST_ROWS or len(others) < 2:
            continue
        probe = np.nan_to_num(logs[np.ix_(others, rows)], nan=-99, neginf=-99)
        options = [
            relation
            for picked in _likely_factors(own[rows], probe)
            if (relation := _product(sample, result, [factors[others[index]] for index in picked]))
        ]
        if options:
            found.append(max(options, key=lambda r: sample.share(r) - 0.002 * len(r.terms)))
    return found


def _stepped_factors(sample: NumberSample) -> list[Factor]:
    """Columns that could be a discount or a tax rate, as a fraction or a percentage."""
    factors = []
    for name, values in sample.values.items():
        distinct = np.unique(np.abs(values[~np.isnan(values)]))
        if len(distinct) and (distinct[-1] <= 1 or (distinct[-1] <= 100 and len(distinct) <= 40)):
            step = 1.0 if distinct[-1] <= 1 else 0.01
            factors.append((len(distinct), [(name, step), (name, -step)]))
    return [factor for _, pair in sorted(factors)[:MOST_STEPPED] for factor in pair]


def _likely_factors(result: np.ndarray, logs: np.ndarray) -> Iterator[list[int]]:
    """The sets of factors whose logarithms come closest to adding up to the result's."""
    first, second = np.triu_indices(len(logs), 1)
    few = slice(None, None, len(result) // PAIR_ROWS or 1)
    spreads = _spread(result[few] - logs[:, few][first] - logs[:, few][second])
    for pair in np.argsort(spreads, kind="stable")[:PAIRS_TRIED]:
        picked = [int(first[pair]), int(second[pair])]
        while len(picked) <= MOST_TERMS:
            left = result - logs[picked].sum(axis=0)
            if _spread(left) < 0.1:
                yield list(picked)
            misfits = _misfit(left - logs)
            if misfits.min() > 0.9 * _misfit(left):
                break
            picked.append(int(misfits.argmin()))


def _misfit(values: np.ndarray) -> np.ndarray:
    """How far each row of values is from constant. Unlike the spread, it sees a rare discount."""
    return np.sqrt(np.abs(values - np.median(values, axis=-1, keepdims=True))).mean(axis=-1)


def _spread(values: np.ndarray) -> np.ndarray:
    """The distance between the quartiles of each row of values."""
    ordered = np.sort(values, axis=-1)
    quarter = values.shape[-1] // 4
    return ordered[..., -1 - quarter] - ordered[..., quarter]


def _product(sample: NumberSample, result: str, factors: list[Factor]) -> Relation | None:
    """The product with the plainest constant that makes it hold."""
    order = list(sample.values)
    factors = sorted(factors, key=lambda factor: (factor[1] != 0, order.index(factor[0])))
    terms, steps = zip(*factors, strict=True)
    with np.errstate(all="ignore"):
        unscaled = np.prod([stepped(sample.values[name], step) for name, step in factors], axis=0)
        ratios = sample.values[result] / unscaled
    ratios = ratios[np.isfinite(ratios) & (ratios != 0)]
    if len(set(terms)) < len(terms) or not len(ratios):
        return None
    ratio = float(np.quantile(ratios, 0.5, method="nearest"))
    plain = [float(f"{ratio:.1g}"), 1 / (round(1 / ratio) or 1)]
    for constant in dict.fromkeys([*plain, *(float(f"{ratio:.{n}g}") for n in (2, 3, 4))]):
        product = Relation(result, "product", terms, factor=constant, steps=steps)
        product = sample.with_rounding(product)
        # With both a free constant and rounded terms, a rough fit would pass for an exact one.
        if (constant in plain or not product.slack) and sample.bears_out(product):
            return product
    return None


# Rates


def _rates(sample: NumberSample, result: str) -> list[Relation]:
    """The rates that give this column from each other one, the best first."""
    found = [_rates_of(sample, result, base) for base in _likely_bases(sample, result)]
    borne_out = [relation for relation in found if relation and sample.bears_out(relation)]
    return sorted(borne_out, key=lambda r: (-round(sample.share(r), 2), len(str(r.rates))))


def _likely_bases(sample: NumberSample, result: str) -> list[str]:
    """The columns whose ratio to the result keeps repeating."""
    rows = np.flatnonzero(np.abs(sample.values[result]) > 0)
    rows = rows[some_rows(len(rows), RATE_ROWS, seed=0)]
    others = [name for name in sample.values if name != result]
    if len(rows) < FEWEST_ROWS or not others:
        return []
    with np.errstate(all="ignore"):
        bases = np.array([sample.values[name][rows] for name in others])
        logs = np.sort(np.log(np.abs(sample.values[result][rows] / bases)), axis=1)
        repeats = (np.diff(logs, axis=1) < 0.004).mean(axis=1)
    return [others[index] for index in np.argsort(-repeats)[:6] if repeats[index] >= 0.5]


def _rates_of(sample: NumberSample, result: str, base: str) -> Relation | None:
    """Take the commonest rate among the rows still unexplained, again and again."""
    amounts, bases = sample.values[result], sample.values[base]
    unit = sample.units[result]
    tolerance = 1.001 * unit if unit < 0.05 * sample.sizes[result] else sample.cent(result)
    relation = Relation(result, "rate", (base,), rates=(0.0,), tolerance=tolerance)
    left = np.flatnonzero((np.abs(amounts) > 0) & (np.abs(bases) > 0))
    fewest = max(3, 0.005 * len(left))
    rates: list[float] = []
    while len(left) >= fewest and len(rates) < MOST_RATES:
        rate = _commonest_rate(amounts[left], bases[left], tolerance)
        fits = np.abs(amounts[left] - rate * bases[left]) <= tolerance
        if len(np.unique(bases[left][fits])) < 3 or fits.sum() < fewest or not rate:
            break
        rates.append(rate)
        left = left[~fits]
    if set(rates) <= {1, -1} or (len(rates) > 1 and max(map(abs, rates)) > HIGHEST_MARKUP):
        return None
    relation = sample.with_rounding(replace(relation, rates=tuple(sorted(rates))))
    exempt = (amounts == 0) & (np.abs(differences(relation, sample.values)) > 0)
    return replace(relation, rates=(0.0, *relation.rates)) if exempt.sum() >= 2 else relation


def _commonest_rate(amounts: np.ndarray, bases: np.ndarray, tolerance: float) -> float:
    """Of rates that fit about as many rows, the one with the fewest digits."""
    rows = some_rows(len(amounts), 200, seed=0)
    amounts, bases = amounts[rows], bases[rows]
    ratios = (amounts / bases)[np.argsort(-np.abs(bases))[:RATE_ROWS]]
    options = np.concatenate([ratios.round(places) for places in range(2, 7)])
    fits = (np.abs(amounts - options[:, None] * bases) <= tolerance).sum(axis=1)
    return float(options[np.argmax(fits >= 0.98 * fits.max())])


# Running balances


def _balances(ledger: Ledger, names: list[str]) -> tuple[list[Relation], set[str]]:
    """A balance needs neighbouring rows, so it is sought in all rows, not the normal ones."""
    head = ledger.table.head(BALANCE_ROWS)
    sample = NumberSample({name: head[name].to_numpy(float) for name in names})
    codes = (name for name, kind in ledger.kinds.items() if kind in ("code", "text"))
    keys = {name: pd.factorize(head[name])[0] for name in codes}
    # An account recurs, and the likeliest stays the same for longest.
    accounts = [name for name in keys if keys[name].max(initial=0) < len(head) / 3]
    accounts = sorted(accounts, key=lambda name: np.count_nonzero(np.diff(keys[name])))
    groupings = {None: np.zeros(len(head))} | {n: keys[n] for n in accounts[:MOST_GROUPINGS]}
    likely, found = _likely_balances(sample, groupings), []
    terms = {name: np.nan_to_num(sample.values[name]) for name in names if name != ledger.net}
    for name in (name for name in likely if name in terms):
        bare = Relation(name, "balance", (), within=likely[name], tolerance=sample.cent(name))
        options = (_with_terms(terms, head, replace(bare, newest_first=up)) for up in (False, True))
        merit, relation = max(options, key=lambda option: option[0])
        if merit > 0.5 and (best := _best_grouping(ledger, relation, groupings)):
            found.append(best)
    return found, set(likely)


def _likely_balances(sample: NumberSample, groupings: Groupings) -> dict[str, str | None]:
    """Columns whose steps often equal another column's value, and the grouping that shows it."""
    names = list(sample.values)
    matrix = np.column_stack(list(sample.values.values()))
    cents = np.array([sample.cent(name) for name in names])
    near = 0.6 * np.minimum.outer(cents, cents) * ~np.eye(len(names), dtype=bool)
    best: dict[str, tuple[float, str | None]] = {}
    for within, keys in groupings.items():
        ordered = matrix[np.argsort(keys, kind="stable")][:60]
        steps = np.abs(np.diff(ordered, axis=0))[:, :, None]
        for rows in (ordered[1:], ordered[:-1]):
            match = (np.abs(steps - np.abs(rows)[:, None, :]) < near) & (steps > 0)
            shares = match.any(axis=2).sum(axis=0) / max(len(steps), 1)
            for name, share in zip(names, shares, strict=True):
                if share > best.get(name, (0.5,))[0]:
                    best[name] = (share, within)
    return {name: within for name, (_, within) in best.items()}


def _with_terms(terms: Values, head: pd.DataFrame, bare: Relation) -> tuple[float, Relation]:
    recorded, opening = head[bare.result].to_numpy(float), opening_balances(bare, head)
    opened = NumberSample({**terms, bare.result: recorded, PREVIOUS: opening})
    relation = opened.with_missing_terms(bare)
    return (opened.share(relation) if relation.terms else 0.0), relation


def _best_grouping(ledger: Ledger, relation: Relation, groupings: Groupings) -> Relation | None:
    """The grouping that leaves the fewest breaks, as each account opens with its own balance."""
    table = ledger.table.head(MOST_ROWS)
    values = {name: table[name].to_numpy(float) for name in relation.columns}
    options = []
    for within in groupings:
        grouped = replace(relation, within=within)
        sample = NumberSample({**values, PREVIOUS: opening_balances(grouped, table)})
        if sample.bears_out(grouped):
            options.append((sample.tally(grouped)[1], grouped))
    return min(options, key=lambda option: option[0])[1] if options else None
