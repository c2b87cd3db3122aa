"""Choose the regression's form by held-out error: its scale, and which numbers to log."""

from dataclasses import dataclass, replace

import numpy as np

from auditkit.model.arrays import some_rows
from auditkit.model.crossing import Crossing, find_crossing
from auditkit.model.design import learn_layout, learn_line
from auditkit.model.inputs import Inputs, Schema
from auditkit.model.outlook import Outlook
from auditkit.model.proportion import Proportion
from auditkit.model.regression import Regression, fit_regression
from auditkit.model.scale import Ruler, rounding_unit
from auditkit.model.signs import Signs, fit_signs, sign_class, sign_cost

MOST_ROWS = 5000
MOST_SWITCHED = 20
LEAST_GAIN = 0.02  # in a row's log-likelihood, before the plain form is given up
FREEDOM = 4
FARTHEST = 4  # spreads; a wrong row must not choose the scale


@dataclass(frozen=True)
class Form:
    ruler: Ruler
    logged: tuple[bool, ...]
    signs: Signs | None  # with these, the regression is of the amount's size alone
    crossing: Crossing | None = None
    proportion: Proportion | None = None  # with this, of the amount for each unit

    def response(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        response = self.ruler.response(np.abs(amounts) if self.signs else amounts)
        return response - self.proportion.offset(inputs) if self.proportion else response

    def regressors(self, inputs: Inputs) -> Inputs:
        return self.proportion.hidden(inputs) if self.proportion else inputs

    def outlook(
        self, inputs: Inputs, fitted: np.ndarray, spread: np.ndarray, own: np.ndarray | None = None
    ) -> Outlook:
        """`own` gives the amounts of normal rows, so that none vouches for its own sign."""
        if self.proportion:
            fitted = fitted + self.proportion.offset(inputs)
            spread = np.hypot(spread, self.proportion.gap(inputs))
        return Outlook(fitted, spread, self.chances(inputs, own))

    def fits(self, amounts: np.ndarray) -> np.ndarray:
        """The rows that have a size to learn from."""
        return (amounts != 0) | (self.signs is None)

    def chances(self, inputs: Inputs, own: np.ndarray | None = None) -> np.ndarray:
        if self.signs is None:
            return np.broadcast_to([0.0, 0.0, 1.0], (len(inputs), 3))
        return self.signs.chances(inputs, own)


def choose_form(
    schema: Schema, inputs: Inputs, amounts: np.ndarray, may_cross: bool, seed: int
) -> Form:
    unit, signs = rounding_unit(amounts), fit_signs(inputs, amounts)
    rows = some_rows(len(amounts), MOST_ROWS, seed)
    inputs, amounts = inputs.take(rows), amounts[rows]
    plain = Form(Ruler("plain", unit), (False,) * len(schema.numbers), None)
    if np.count_nonzero(amounts) < 5:
        return plain
    logged = tuple(
        not number.is_date and (number.lowest >= 0 or signs.number == at)
        for at, number in enumerate(schema.numbers)
    )
    others = [Form(Ruler("log", unit, float(np.log(unit))), logged, signs)]
    if np.bincount(sign_class(amounts)).max() < 0.99 * len(amounts):
        others.append(replace(plain, signs=signs))

    best, (best_costs, fit) = plain, _costs(plain, inputs, amounts, seed)
    if may_cross and (crossing := find_crossing(schema, inputs, fit.response - fit.fitted)):
        others.append(replace(plain, crossing=crossing))
    for form in others:
        costs, fit = _costs(form, inputs, amounts, seed)
        if form.ruler.scale == "log":
            other = replace(form, logged=_better_logs(schema, form, inputs, fit))
            if other.logged != form.logged:
                other_costs, _ = _costs(other, inputs, amounts, seed)
                if _clearly_lower(other_costs, costs):
                    form, costs = other, other_costs
        if _clearly_lower(costs, best_costs):
            best, best_costs = form, costs
    return best


def _clearly_lower(costs: np.ndarray, than: np.ndarray) -> bool:
    saved = than - costs
    doubt = (1.2 + 30 / len(saved)) * saved.std() / np.sqrt(len(saved))
    return bool(saved.mean() > max(LEAST_GAIN, doubt))


def _costs(
    form: Form, inputs: Inputs, amounts: np.ndarray, seed: int
) -> tuple[np.ndarray, Regression]:
    """How surprising each amount is, held out: its negative log-likelihood."""
    sized, rng = form.fits(amounts), np.random.default_rng(seed)
    design = learn_layout(inputs.take(sized), form.logged, form.crossing).design(inputs)
    fit = fit_regression(
        design, form.response(inputs, amounts), form.ruler, sized, True, seed, steps=2
    )
    folds = rng.permutation(len(amounts)) % (3 if len(amounts) > 300 else 10)
    fitted = np.empty(len(amounts))
    for fold in np.unique(folds):
        held = folds == fold
        fitted[held] = replace(fit, usable=fit.usable & ~held).solved().fitted[held]
    ruler, sizes = form.ruler, np.abs(amounts) if form.signs else amounts
    expected, relative = ruler.size(fitted), fit.noise.relative(fitted)
    errors = np.maximum(np.abs(ruler.residual(sizes, expected)), ruler.least_spread(sizes) / 2)
    spread = relative * np.quantile((errors / relative)[sized], 0.6)
    # Student's t, times the width of one rounding unit on the scale, so that scales compare.
    density = (
        0.375
        / spread
        * (1 + np.minimum(errors / spread, FARTHEST) ** 2 / FREEDOM) ** (-(FREEDOM + 1) / 2)
    )
    costs = -np.log(density * ruler.least_spread(sizes)) * sized
    if form.signs:
        costs += sign_cost(form.chances(inputs, amounts), amounts)
    return costs, fit


def _better_logs(schema: Schema, form: Form, inputs: Inputs, fit: Regression) -> tuple[bool, ...]:
    """Switch each number whose other form fits better, with the codes' effects held fixed."""
    root = np.sqrt(fit.weights * fit.usable)
    left = (fit.response - fit.design.indicators @ fit.effects) * root

    def error(logged: list[bool]) -> float:
        columns = zip(inputs.numbers.T, logged, strict=True)
        terms = [term for values, log in columns for term in learn_line(values, log).terms(values)]
        lines = np.column_stack([root, *((term - term.mean()) * root for term in terms)])
        return float(np.square(left - lines @ np.linalg.lstsq(lines, left)[0]).sum())

    logged = list(form.logged)
    least = error(logged)
    for at, number in enumerate(schema.numbers[:MOST_SWITCHED]):
        other = [*logged[:at], not logged[at], *logged[at + 1 :]]
        if not number.is_date and (found := error(other)) < 0.97 * least:
            logged, least = other, found
    return tuple(logged)
