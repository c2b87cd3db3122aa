"""Sums and differences of any number of columns, such as Net pay = Gross - Tax - Pension."""

from collections.abc import Collection, Iterator
from itertools import permutations, product

import numpy as np

from auditkit.columns.relations.evidence import NumberSample
from auditkit.records.columns import Relation

DRAWS = 12
SPARE_ROWS = 5
MOST_RATED = 6
Equation = dict[str, int]  # the signed columns add up to zero


def find_sums(sample: NumberSample, computed: Collection[str]) -> list[Relation]:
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
