"""Fit the model of one currency, and measure its normal rows from fits that left them out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.model.assess import Assessment, Bench
from auditkit.model.description import describe
from auditkit.model.expectation import Learnt, learn_expectation
from auditkit.model.inputs import learn_schema
from auditkit.model.opinion import fit_opinion
from auditkit.model.precedents import learn_precedents
from auditkit.model.scorer import Peers, Scorer, without_code
from auditkit.model.sensitivity import try_errors
from auditkit.model.signs import ANY_SIGN
from auditkit.model.table import formula, regression_table
from auditkit.model.training import recipe_for, start_training
from auditkit.records.columns import Columns
from auditkit.records.fit import Fit, Quality
from auditkit.settings import Settings


def learn(table: pd.DataFrame, columns: Columns, settings: Settings) -> Learnt:
    recipe, amounts = recipe_for(settings.model), table[columns.target].to_numpy(dtype=float)
    schema = learn_schema(table, columns.using, settings.country, not recipe.is_linear)
    return learn_expectation(schema, schema.encode(table), amounts, recipe, settings.seed)


def fit_scorer(
    table: pd.DataFrame, columns: Columns, settings: Settings, marked: bool, currency: str
) -> tuple[Scorer, np.ndarray]:
    learnt = learn(table, columns, settings)
    expectation, training = learnt.expectation, learnt.training
    inputs, amounts, linear = training.inputs, training.amounts, expectation.smooth.linear
    cutoff = expectation.cutoff(Settings.confidence)
    held_out, is_linear = learnt.held_out.assess(amounts), recipe_for(settings.model).is_linear
    if is_linear and not marked:
        held_out = _on_the_formula(held_out, expectation.bench(inputs).assess(amounts))
    opinion = fit_opinion(learnt, columns.target, settings)
    trial = try_errors(learnt, table, settings.materiality, cutoff, settings.seed)
    fit = Fit(
        currency,
        settings.model if isinstance(settings.model, str) else type(settings.model).__name__,
        training.form.ruler.scale,
        (*describe(learnt, columns.target), *(check.note for check in opinion.checks)),
        *regression_table(training, linear, table),
        quality(learnt.first, amounts, np.ones(len(amounts), dtype=bool)),
        quality(learnt.held_out, amounts, ~learnt.odd),
        cutoff,
        1 - Settings.confidence,
        trial.at(cutoff, currency),
        formula(training, linear) if is_linear else None,
    )
    peers, peer_bench = _peers(learnt, columns.party, settings)
    precedents = learn_precedents(learnt, held_out.score <= cutoff)
    scorer = Scorer(expectation, peers, opinion, precedents, trial, fit)
    return scorer, scorer.measures(held_out, peer_bench, inputs, amounts)


def quality(bench: Bench, amounts: np.ndarray, rows: np.ndarray) -> Quality:
    """Of the smooth expectation: a list price is chosen after seeing the amount."""
    expected = bench.assess_smoothly(amounts).expected[rows]
    recorded, ruler = amounts[rows], bench.ruler
    sizes, foreseen = recorded, expected
    if ruler.scale == "log":
        sizes, foreseen = (ruler.response(np.abs(x[recorded != 0])) for x in (recorded, expected))
    explained = 1 - np.square(sizes - foreseen).mean() / sizes.var() if sizes.var() else 0.0
    return Quality(len(recorded), float(explained), float(np.median(np.abs(recorded - expected))))


def _peers(learnt: Learnt, party: str | None, settings: Settings) -> tuple[Peers | None, Bench]:
    training, schema = learnt.training, learnt.training.schema
    code = next((at for at in schema.own_codes if schema.codes[at].column == party), None)
    if code is None:
        return None, learnt.held_out
    form, inputs = training.form, without_code(training.inputs, code)
    if form.signs and form.signs.code == code:  # with the party hidden, nothing tells the sign
        form = replace(form, signs=ANY_SIGN)
    blind = start_training(schema, form, inputs, training.amounts, settings.seed)
    recipe = recipe_for(settings.model)
    blind = blind.with_combinations() if recipe.searching else blind
    smooth, bench = blind.finish(recipe_for("robust" if recipe.is_linear else "boosting"))
    return Peers(code, smooth), bench


def _on_the_formula(held_out: Assessment, final: Assessment) -> Assessment:
    """Show rows against the final fit, which a reviewer can reperform.

    A far row keeps its held-out score: as with studentised residuals, its spread shrinks by as
    much as it pulled the fit. A row that all but made its own fit stays as it was held out.
    """
    far = np.maximum(held_out.score, final.score) > 1
    pull = np.divide(
        final.residual,
        held_out.residual,
        out=np.ones(len(far)),
        where=far & (held_out.residual != 0),
    )
    moved = (pull > 0.1) & (pull < 4)
    return Assessment(
        np.where(moved, final.expected, held_out.expected),
        np.where(moved, final.sign, held_out.sign),
        np.where(moved, final.residual, held_out.residual),
        held_out.spread * np.where(moved, pull, 1.0),
    )
