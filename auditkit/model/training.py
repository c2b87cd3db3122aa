"""Fit the smooth model, and foresee every normal row from a fit that left it out."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from auditkit.model.assess import Bench
from auditkit.model.boosting import MANY_ROWS, MOST_FOLDS, Trees, boost
from auditkit.model.combinations import find_combinations
from auditkit.model.design import Layout, learn_layout
from auditkit.model.form import Form
from auditkit.model.inputs import Inputs, Schema
from auditkit.model.learners import fit_learner
from auditkit.model.outlook import Clues, gather_clues, join_clues
from auditkit.model.proportion import find_proportion
from auditkit.model.regression import Regression, fit_regression
from auditkit.model.smooth import Smooth, Substitute, learn_features, plain_columns
from auditkit.model.widths import fit_widths

SMALL = 400  # rows up to which more folds are worth their cost
SMALL_FOLDS = 20
LEAST_GAIN = 0.02
MOST_QUANTITIES = 4
MOST_THREADS = 3
NEAR_ONE = 0.15
MOST_SEARCHED = 50_000
CORRECTIONS = {
    "objective": "huber",
    "alpha": 3.0,
    "num_leaves": 31,
    "min_data_in_leaf": 20,
    "lambda_l2": 5,
}


@dataclass(frozen=True)
class Recipe:
    """The parts that a `--model` is made of."""

    robust: bool = True
    boosting: bool = False
    searching: bool = False  # for combinations of columns, a proportion and a price list
    learner: Any = None

    @property
    def is_linear(self) -> bool:
        return not self.boosting and self.learner is None


def recipe_for(model: Any) -> Recipe:
    recipes = {
        "auto": Recipe(boosting=True, searching=True),
        "ols": Recipe(robust=False),
        "robust": Recipe(),
        "boosting": Recipe(boosting=True),
    }
    return recipes[model] if isinstance(model, str) and model in recipes else Recipe(learner=model)


@dataclass(frozen=True)
class Training:
    """The normal rows, and the linear fit that every model starts from."""

    schema: Schema
    form: Form
    inputs: Inputs
    amounts: np.ndarray
    layout: Layout
    regression: Regression
    seed: int

    @cached_property
    def seen(self) -> Inputs:
        return self.form.regressors(self.inputs)

    @property
    def slopes(self) -> np.ndarray:
        """Of each number, in its own unit."""
        return self.layout.number_slopes(self.regression.slopes)

    @property
    def quantities(self) -> list[int]:
        """The numbers that an amount may be a price per unit of, with -1 for none."""
        if self.form.proportion:
            return [self.form.proportion.number]
        near_one = (np.abs(self.slopes - 1) < NEAR_ONE) & np.array(self.form.logged, dtype=bool)
        if near_one.sum() == 1:
            return [int(near_one.argmax())]
        strongest = np.argsort(-self.layout.swings(self.regression.slopes), kind="stable").tolist()
        return [
            *[at for at in strongest if not self.schema.numbers[at].is_date][:MOST_QUANTITIES],
            -1,
        ]

    @property
    def leading_codes(self) -> list[int]:
        """The ledger's code columns, by how much of the amount each explains."""
        fit = self.regression
        variance = fit.effects[fit.design.slots[:, : len(self.schema.codes)]].var(axis=0)
        return sorted(self.schema.own_codes, key=lambda at: -variance[at])

    def with_proportion(self) -> "Training":
        form = self.form
        found = find_proportion(self.schema, form.logged, self.inputs, self.regression, self.slopes)
        if found is None:
            return self
        form = replace(form, proportion=found)
        return start_training(self.schema, form, self.inputs, self.amounts, self.seed)

    def with_combinations(self) -> Self:
        fit = self.regression
        residuals = (fit.response - fit.fitted) / fit.noise.at(fit.fitted)
        rows = np.random.default_rng(self.seed).permutation(np.flatnonzero(fit.usable))
        found = find_combinations(
            self.schema, self.seen, residuals, rows[:MOST_SEARCHED], self.leading_codes
        )
        if not found:
            return self
        layout = self.layout.extended([factor for factor, _ in found])
        fit = fit.extended(layout.design(self.seen), [penalty for _, penalty in found])
        return replace(self, layout=layout, regression=fit)

    def without(self, odd: np.ndarray, robust: bool) -> Self:
        fit = self.regression
        if robust:
            fit = replace(fit, usable=fit.usable & ~odd).solved().refined(2)
        else:
            usable = self.form.fits(self.amounts) & ~odd
            fit = fit_regression(fit.design, fit.response, fit.ruler, usable, False, self.seed)
        return replace(self, regression=fit)

    def finish(self, recipe: Recipe) -> tuple[Smooth, Bench]:
        """The model, and the normal rows as fits that left them out foresee them."""
        fit, form, inputs = self.regression, self.form, self.inputs
        order = np.random.default_rng(self.seed).permutation(len(inputs))
        folds = order % (SMALL_FOLDS if len(inputs) <= SMALL else MOST_FOLDS)
        clues, linear = self._held_out_clues(folds), fit.finished()
        fitted, corrections, substitute = clues.fitted, None, None
        if recipe.boosting:
            corrections, fitted = self._corrections(clues, folds)
        if recipe.learner is not None:
            substitute, fitted = self._substitute(recipe.learner, clues, folds % MOST_FOLDS)

        def bench(spread: np.ndarray) -> Bench:
            return Bench(form.ruler, inputs, form.outlook(inputs, fitted, spread, self.amounts))

        # Rows that were chosen by their amount say little about each item's own spread.
        features = (
            None
            if form.proportion
            else clues.for_spread(self.seen, self.form.ruler.origin, fit.noise.sigma, fitted)
        )
        widths, factors = fit_widths(
            bench(clues.spread), self.amounts, features, fit.usable, folds, self.seed
        )
        smooth = Smooth(form, self.layout, linear, corrections, substitute, widths)
        return smooth, bench(clues.spread * factors)

    def _held_out_clues(self, folds: np.ndarray) -> Clues:
        fit = self.regression

        def foresee(held: np.ndarray) -> Clues:
            part = fit.leaving_out(held).finished()
            return gather_clues(self.layout, part, self.seen.take(held), fit.design.take(held))

        rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        with ThreadPoolExecutor(1 if len(folds) < MANY_ROWS else MOST_THREADS) as pool:
            return join_clues(list(pool.map(foresee, rows)), rows)

    def _corrections(self, clues: Clues, folds: np.ndarray) -> tuple[Trees | None, np.ndarray]:
        fit, unit = self.regression, clues.unit
        residuals = (fit.response - clues.fitted) / unit
        features = clues.for_expectation(self.seen, self.form.ruler.origin, fit.noise.sigma)
        trees, held_out = boost(features, residuals, fit.usable, folds, CORRECTIONS, LEAST_GAIN)
        return trees, clues.fitted + held_out * unit

    def _substitute(
        self, learner: Any, clues: Clues, folds: np.ndarray
    ) -> tuple[Substitute, np.ndarray]:
        fit, columns = self.regression, plain_columns(self.layout, self.seen, clues)
        features = learn_features(columns[fit.usable])
        x, fitted = features.of(columns), np.empty(len(columns))
        for fold in np.unique(folds):
            rest = fit.usable & (folds != fold)
            trial = fit_learner(learner, x[rest], fit.response[rest], self.seed)
            fitted[folds == fold] = trial.predict(x[folds == fold])
        final = fit_learner(learner, x[fit.usable], fit.response[fit.usable], self.seed)
        return Substitute(features, final), fitted


def start_training(
    schema: Schema, form: Form, inputs: Inputs, amounts: np.ndarray, seed: int
) -> Training:
    usable, seen = form.fits(amounts), form.regressors(inputs)
    layout = learn_layout(seen.take(usable), form.logged, form.crossing)
    response = form.response(inputs, amounts)
    regression = fit_regression(layout.design(seen), response, form.ruler, usable, True, seed)
    return Training(schema, form, inputs, amounts, layout, regression, seed)
