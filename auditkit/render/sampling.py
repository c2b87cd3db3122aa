"""A sample's plan and its evaluation in words and figures, for the terminal, workbook and page."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal

from auditkit.phrases import count, money
from auditkit.render.passage import COUNT, LABEL, MONEY, Cell, Passage, TotalLine
from auditkit.sampling.plan import planned_bound, reliability_factor
from auditkit.sampling.records import (
    CONTROL,
    FAIL,
    KEY_ITEMS,
    PASS,
    RANDOM,
    REVIEWED,
    STRATIFIED,
    UNITS,
    AmountEvaluation,
    ControlEvaluation,
    Evaluation,
    SampleDesign,
)
from auditkit.store.sample_file import AUDITED, RESULT, SAMPLE_SHEET

METHODS = {
    UNITS: "by monetary units",
    RANDOM: "at random",
    STRATIFIED: "at random within strata of amount",
    CONTROL: "at random",
}


def sample_passages(design: SampleDesign) -> list[Passage]:
    return [_plan(design), _tie_out(design), _what_to_do(design)]


def evaluation_passages(found: Evaluation) -> list[Passage]:
    own = [_control(found)] if isinstance(found, ControlEvaluation) else _amounts(found)
    return [*own, _plan(found.design), _tie_out(found.design)]


def _percent(share: float) -> str:
    return f"{share * 100:.6g}%"


def _plan(design: SampleDesign) -> Passage:
    plan = design.plan
    what = f"{design.target} in {design.source}" if design.target else design.source
    opening = (
        f"{count(len(design.items), 'item')} to examine from {what}, selected "
        f"{METHODS[plan.method]} with seed {plan.seed}."
    )
    steps = _control_size(design) if plan.method == CONTROL else _amount_size(design)
    return Passage("Plan", [opening, *steps])


def _control_size(design: SampleDesign) -> Iterator[str]:
    plan, (whole,) = design.plan, design.strata
    yield (
        f"The tolerable rate of failure is {_percent(plan.tolerable)}, the expected rate "
        f"{_percent(plan.expected)} and the confidence {_percent(plan.confidence)}."
    )
    allowed = math.ceil(round(whole.examined * plan.expected, 6))
    if plan.size:
        yield f"You set the size at {plan.size:,}."
    elif whole.examined == whole.records:
        yield "No sample would be enough, so every record is examined."
    else:
        yield (
            f"Were {_percent(plan.tolerable)} of the {count(whole.records, 'record')} to fail, "
            f"{whole.examined:,} is the smallest sample whose chance of showing at most "
            f"{count(allowed, 'failure')} is within {_percent(1 - plan.confidence)} "
            "(hypergeometric)."
        )


def _amount_size(design: SampleDesign) -> Iterator[str]:
    plan, currency = design.plan, design.currency
    yield (
        f"Materiality is {money(plan.tolerable, currency)}, the expected error "
        f"{money(plan.expected, currency)} and the confidence {_percent(plan.confidence)}."
    )
    strata = [one for one in design.strata if one.examined and one.name != REVIEWED]
    size = sum(one.examined for one in strata)
    total = sum(float(one.total or 0) for one in strata)
    if plan.size:
        yield f"You set the size at {plan.size:,}."
    if not design.interval:
        yield "No record is left to sample: every amount above zero is examined."
        return
    if not plan.size:
        interval = total / size if plan.method == UNITS else design.interval
        errors = plan.expected / interval
        rule = (
            f"{money(total)} / {size:,} items gives an interval of {money(interval)}."
            if plan.method == UNITS
            else f"With {count(size, 'item')}, none stands for more than {money(interval)}."
        )
        case = f"an expected error of {errors:.3g} times that" if errors else "no expected error"
        yield (
            f"{rule} For {case}, the Poisson factor "
            f"is {reliability_factor(errors, plan.confidence):.4f}. The two multiply to "
            f"{money(planned_bound(interval, plan))}; with an item fewer, that would exceed "
            "materiality."
            if size > 1
            else "Materiality is so far above the total that one item is enough."
        )
    keys = design.items["recorded"][design.items["stratum"] == KEY_ITEMS]
    if len(keys):
        taken = f"{count(len(keys), 'key item')}, of {money(keys.min())} or more"
        shorter = " That shortens the interval for the rest." * (plan.method == UNITS)
        yield f"The largest amounts are all taken: {taken}.{shorter}"
    drawn, records = int(design.drawn.sum()), sum(one.records for one in design.sampled)
    yield f"From {count(records, 'smaller record' if len(keys) else 'record')}, " + (
        f"in shuffled order, one unit in every {money(design.interval)} picks {drawn:,}."
        if plan.method == UNITS
        else f"chance picks {drawn:,}."
    )
    if plan.method != UNITS and not plan.size:
        factor = reliability_factor(plan.expected / design.interval, plan.confidence)
        if (by_units := math.ceil(total * factor / plan.tolerable)) < size:
            yield f"Selecting by monetary units would need about {by_units:,}."


def _tie_out(design: SampleDesign) -> Passage:
    examined = ("Examined", COUNT)
    if design.target is None:
        rows: list[Sequence[Cell]] = [("All records", s.records, s.examined) for s in design.strata]
        return Passage("Tie-out", [], [("Part", LABEL), ("Records", COUNT), examined], rows)
    own = [one for one in design.strata if one.currency == design.currency]
    others = [one for one in design.strata if one not in own]
    whole = (
        f"All in {design.currency}" if others else "All records",
        sum(one.records for one in own),
        sum((one.total or 0 for one in own), Decimal(0)),
        len(design.items),
    )
    rows = [(one.name, one.records, one.total, one.examined or "set apart") for one in own + others]
    rows.insert(len(own), TotalLine(whole))
    apart = sum(one.records for one in design.strata if not one.examined)
    said = [f"The sample says nothing of the {count(apart, 'record')} set apart."] * bool(apart)
    total = f"Total {design.currency}" if design.currency and not others else "Total"
    columns = [("Part", LABEL), ("Records", COUNT), (total, MONEY), examined]
    return Passage("Tie-out", said, columns, rows)


def _what_to_do(design: SampleDesign) -> Passage:
    entry = (
        f"{PASS} or {FAIL} under {RESULT}"
        if design.target is None
        else f"what it should have been under {AUDITED}, also where it is right"
    )
    sentences = [
        f"For every item on the {SAMPLE_SHEET} sheet, enter {entry}. Then save the workbook and "
        "add it on the page, or run: auditkit evaluate FILE"
    ]
    if any(one.name == REVIEWED for one in design.strata):
        sentences.append(
            "Errors in reviewed leads are counted and not projected. A lead marked Explained is "
            "entered as correct; change that if its amount was not examined. One marked Error "
            "still needs its audited amount."
        )
    return Passage("What to do", sentences)


def _control(found: ControlEvaluation) -> Passage:
    plan, (whole,) = found.design.plan, found.design.strata
    verdict = "is within" if found.upper <= plan.tolerable else "exceeds"
    upper = math.ceil(round(found.upper * 10_000, 6)) / 10_000
    return Passage(
        "Conclusion",
        [
            f"{found.known:,} of {count(whole.examined, 'item')} failed, or {found.projected:.2%}.",
            f"With {_percent(plan.confidence)} confidence, at most {upper:.2%} of the records fail "
            f"the control. That {verdict} the tolerable rate of {_percent(plan.tolerable)}.",
            f"The limit is exact: {round(found.upper * whole.records):,} / {whole.records:,} "
            "records. With any more failing, the chance of finding so few would be "
            f"{_percent(1 - plan.confidence)} or less (hypergeometric).",
        ],
    )


def _amounts(found: AmountEvaluation) -> list[Passage]:
    design, plan = found.design, found.design.plan
    over, under = (int((sign * found.errors["error"] > 0).sum()) for sign in (1, -1))
    materiality = f"materiality of {money(plan.tolerable, design.currency)}"
    if found.upper <= plan.tolerable:
        verdict = f"That is within {materiality}."
    elif found.projected > plan.tolerable:
        verdict = f"The projected error itself exceeds {materiality}."
    else:
        verdict = f"That exceeds {materiality}, so the sample does not rule out a material error."
    sentences = [
        f"With {_percent(plan.confidence)} confidence, the amounts above zero are overstated by at "
        f"most {money(found.upper, design.currency)}. {verdict}"
    ]
    if (found.errors["audited"] < 0).any():
        sentences.append(
            "An item is overstated by more than its own amount. The bound allows for no worse an "
            "error than the worst found, so look for the cause."
        )
    if under:
        sentences.append("Understatements are shown apart below, and do not reduce these figures.")
    rows = [
        (f"Known error, in {over:,} of {count(len(design.items), 'item')}", found.known),
        ("Projected error, the known included", found.projected),
        ("Allowance for sampling risk", found.upper - found.projected),
        TotalLine(("Upper bound (Stringer)", found.upper)),
        ("Materiality", plan.tolerable),
    ]
    amount = ("Amount", MONEY)
    passages = [Passage("Conclusion", sentences, [("Overstatement", LABEL), amount], rows)]
    if found.classical and over:
        caution = (
            "The projected error is the difference estimate. Neither estimate gives a bound: where "
            "errors are few or uneven, a limit set from its standard error is too low too often."
        )
        estimates = [
            (name.capitalize(), one.total, one.standard_error)
            for name, one in found.classical.items()
        ]
        columns = [("Estimate", LABEL), ("Overstatement", MONEY), ("Standard error", MONEY)]
        passages.append(Passage("Classical estimates", [caution], columns, estimates))
    if under:
        caution = "They have no bound: an amount that is too small, or missing, is seldom drawn."
        rows = [
            (f"Known, in {count(under, 'item')}", found.known_understatement),
            ("Projected, the known included", found.projected_understatement),
        ]
        columns = [("Understatement", LABEL), amount]
        passages.append(Passage("Understatements", [caution], columns, rows))
    return passages
