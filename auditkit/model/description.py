"""The fitted model in words."""

import numpy as np

from auditkit.model.design import Facet
from auditkit.model.expectation import Learnt
from auditkit.model.inputs import Schema
from auditkit.phrases import count, series

PERIOD_NAMES = {730: "two years", 365: "year", 91: "quarter", 28: "four weeks", 7: "week", 1: "day"}


def describe(learnt: Learnt, target: str) -> list[str]:
    expectation, odd = learnt.expectation, int(np.count_nonzero(learnt.odd))
    schema, smooth = expectation.schema, expectation.smooth
    used = [number.column for number in schema.numbers] + [code.column for code in schema.codes]
    columns = series(dict.fromkeys(used))
    kind = "A robust" if learnt.training.regression.robust else "A least-squares"
    response = f"the logarithm of {target}" if smooth.form.ruler.scale == "log" else target
    said = [f"{kind} regression of {response} on {columns or 'a constant alone'}."]
    if proportion := smooth.form.proportion:
        quantity = schema.numbers[proportion.number].column
        said.append(f"{target} is taken as proportional to {quantity}.")
    if crossing := smooth.form.crossing:
        slope, code = schema.numbers[crossing.number], schema.codes[crossing.code]
        said.append(f"{slope.column} has its own slope for each {code.column}.")
    if combined := smooth.layout.factors[len(schema.codes) :]:
        names = (" with ".join(_name(schema, f) for f in factor.facets) for factor in combined)
        said.append(f"It also has an effect for each {'; '.join(dict.fromkeys(names))}.")
    if smooth.corrections:
        said.append("Boosted trees correct what the regression leaves.")
    if smooth.substitute:
        said.append(f"Another model gives the expectation. {smooth.substitute.learner.note}")
    if expectation.prices:
        item = expectation.prices.pricing.item
        whose = f" of the same {schema.codes[item].column}" if item >= 0 else ""
        said.append(f"A price that other normal rows{whose} have is accepted as expected.")
    said.append(
        "A second model gives each row its own usual spread."
        if smooth.widths.trees
        else "The usual spread is wider for rare codes and for rows unlike the normal ones."
    )
    if odd:
        said.append(f"The fit leaves out {count(odd, 'row')} too far from the rest to learn from.")
    said.append("The range is set by how far normal rows fall from fits that left them out.")
    return said


def _name(schema: Schema, facet: Facet) -> str:
    if facet.is_code:
        return schema.codes[facet.source].column
    period = PERIOD_NAMES[facet.days] if facet.days else "band"
    return f"{period} of {schema.numbers[facet.source].column}"
