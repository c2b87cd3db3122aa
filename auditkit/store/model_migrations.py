"""Turn the contents of an older model file into those of the next version.

A step maps data to data, and imports nothing from the model. The numbers in it are the constants
that the older version scored with.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Part = dict[str, Any]
Limit = Callable[[float], float]

# Version 1 named its parts by class. These keep their members, and change only their name.
V1_RENAMED = {
    "columns.Relation": "relation",
    "inputs.Schema": "inputs",
    "inputs.Number": "number",
    "inputs.Code": "code",
    "inputs.Ruler": "transform",
    "inputs.Features": "standardiser",
    "regression.Facet": "grouping",
    "regression.Noise": "noise",
    "expectation.Pricing": "unit price",
    "expectation.Tail": "calibration",
    "learner.Line": "line",
    "learner.ModelTree": "model tree",
    "learner.Split": "branch",
    "learner.SupportVectors": "support vectors",
    "learner.Perceptron": "perceptron",
    "learner.Network": "network",
    "cross-check.Network": "network",
    "cross-check.OneClassSvm": "one-class svm",
    "cross-check.Envelope": "envelope",
    "cross-check.Autoencoder": "autoencoder",
    "fit.Fit": "report",
    "fit.Coefficient": "coefficient",
    "fit.Quality": "quality",
    "fit.Sensitivity": "sensitivity",
    "fit.Formula": "formula",
    "fit.NumberTerm": "formula number",
    "fit.CodeTerm": "formula code",
}
V1_CONSTANTS: dict[str, Part] = {
    "transform": {"base": 1.0},
    "noise": {"floor": 0.2},
    "unit price": {"widest_match": 0.002},
    "network": {"reach": 6.0},
    "amount model": {"most_widened": 1.4, "step_days": 10, "trend_doubt": 0.1},
    "price list": {"firm_below": 0.05, "short_list": 4, "nearness": 0.8, "narrowing": 0.35}
    | {"least_off_list": 1e-3},
}


def from_version_1(model: Part) -> Part:
    old = _flat(model)
    roles = {role: old["columns"][role] for role in ("date", "party", "document")}
    filled = {role: column for role, column in roles.items() if column is not None}
    columns = _part("columns", old["columns"], sole_currency=None, roles={"mapping": filled})
    return _part("detector", old, columns=columns, models=list(map(_currency, old["scorers"])))


def from_version_2(value: Any) -> Any:
    """A term could be held only within its own range."""
    if isinstance(value, list):
        return [from_version_2(item) for item in value]
    if not isinstance(value, dict) or "mapping" in value:
        return value
    if value.get("clipped"):
        return value | {"within": [value["lowest"], value["highest"]]}
    return {key: from_version_2(item) for key, item in value.items()}


MIGRATIONS = {1: from_version_1, 2: from_version_2}  # by the version they read


def _part(name: str, kept: Part | None = None, /, **members: Any) -> Part:
    """Members that the type does not have are left in, and are never read."""
    return {**(kept or {}), **V1_CONSTANTS.get(name, {}), **members, "type": name}


def _flat(value: Any) -> Any:
    if isinstance(value, list):
        return [_flat(item) for item in value]
    if not isinstance(value, dict) or "mapping" in value:
        return value
    members = {key: _flat(item) for key, item in value["fields"].items()}
    return _part(V1_RENAMED.get(value["part"]) or value["part"], members)


def _currency(old: Part) -> Part:
    was, peers, prices = old["expectation"], old["peers"], old["expectation"]["prices"]
    inputs, trial, report = was["schema"], old["trial"], old["fit"]
    amount = _part(
        "amount model",
        inputs=inputs,
        smooth=_smooth(was["smooth"], inputs),
        prices=prices and _part("price list", prices, unit_price=prices["pricing"]),
        prices_lapse=was["prices_move"],
        calibration=was["tail"],
    )
    if report["model"] != "ols" or inputs["codes"]:  # its standard errors were approximate
        blank = dict.fromkeys(("standard_error", "t", "p_value"), np.nan)
        report = report | {"coefficients": [line | blank for line in report["coefficients"]]}
    doubled = trial["overstated"][trial["sizes"].index(1.0)]
    material = doubled[doubled > 0] if doubled.any() else np.array([np.inf])
    return _part(
        "currency model",
        amount=amount,
        party_blind=peers and _part("party blind", peers, smooth=_smooth(peers["smooth"], inputs)),
        cross_check=_cross_check(old["opinion"]),
        precedents=_part("precedents", old["precedents"], unit_price=old["precedents"]["pricing"]),
        power=_part("power", trial, doubled=material),
        report=report,
        credit_score=None,
    )


def _smooth(old: Part, inputs: Part) -> Part:
    form, substitute, widths = old["form"], old["substitute"], old["widths"]
    regression, proportion = _regression(old["layout"], old["linear"]), form["proportion"]
    # Version 1 rounded most columns before its trees saw them. Their limits now allow for that.
    sigma, factors = old["linear"]["noise"]["sigma"], len(old["layout"]["factors"])
    limits = [float] * len(inputs["numbers"]) + [_unrounded(sigma / 2)] * (1 + factors)
    limits += [_unrounded(1, logged=True)] * (len(inputs["codes"]) + factors)
    limits += [_unrounded(sigma, logged=True), _unrounded(0.5)]
    mean = _part(
        "mean",
        regression=regression,
        corrections=_trees(old["corrections"], limits),
        learner=substitute and [substitute["features"], substitute["learner"]],
    )
    return _part(
        "location and scale",
        transform=form["ruler"],
        signs=_sign_table(form["signs"]),
        offset=proportion and _part("offset", term=_main(proportion["number"], proportion["line"])),
        mean=mean,
        scale=_part("scale", widths, trees=_trees(widths["trees"], limits)),
    )


def _regression(layout: Part, linear: Part) -> Part:
    coefficients = layout["rotation"] @ linear["slopes"][1:]
    terms: list[Part] = []
    unknowns = []
    for number, line in enumerate(layout["lines"]):
        swing = 1.3 * abs(coefficients[len(terms)]) * line["deviation"]
        unknowns.append([_term(number, "is empty"), swing])
        terms += [_main(number, line)] + [_term(number, "is empty")] * line["marks_empty"]
        terms += [_term(number, "is zero")] * line["marks_zero"]
    if crossing := layout["crossing"]:
        number, code, levels = crossing["number"], crossing["code"], crossing["levels"]
        terms += [_term(number, "value", only=[code, level]) for level in range(levels)]
        unknowns.append([_term(number, "value", only=[code, -1]), coefficients[-levels:].std()])
    factors = [_part("factor", each, groupings=each["facets"]) for each in layout["factors"]]
    return _part(
        "regression",
        linear,
        design=_part("design", layout, terms=terms, factors=factors),
        slope_covariance=linear["slope_doubts"],
        effect_variances=linear["doubts"],
        inflation=linear["wildness"],
        unknowns=unknowns,
    )


def _term(number: int, function: str, **members: Any) -> Part:
    zeros = dict.fromkeys(("if_empty", "if_zero", "lowest", "highest", "deviation"), 0.0)
    plain = zeros | {"only": None, "clipped": False}
    return _part("term", plain, number=number, function=function, **members)


def _main(number: int, line: Part) -> Part:
    figures = {name: line[name] for name in ("if_empty", "lowest", "highest", "deviation")}
    if line["logged"]:
        return _term(number, "log", if_zero=line["lowest"] - np.log(2), **figures)
    return _term(number, "value", **figures)


def _sign_table(signs: Part | None) -> Part:
    if signs is None:
        return _part("sign table", number=-1, code=-1, expected=np.ones((1, 3), dtype=np.int8))
    overall, strength = signs["counts"].sum(axis=0), signs["strength"]
    counts = signs["counts"] * (overall >= 3)
    if signs["settled"]:
        counts = counts * (counts >= 0.05 * counts.sum(axis=1, keepdims=True))
    shares = np.where(overall >= 3, overall / overall.sum(), 1e-6)
    chances = (counts + strength * shares) / (counts.sum(axis=1) + strength)[:, None]
    if not signs["settled"] and shares[0] >= 0.003:
        chances[:, 0] = np.maximum(chances[:, 0], 0.006)
    expected = np.where(chances >= 0.006, np.arange(3), chances.argmax(axis=1)[:, None]) - 1
    return _part("sign table", signs, expected=expected.astype(np.int8))


def _unrounded(step: float, logged: bool = False) -> Limit:
    def limit(rounded: float) -> float:
        edge = np.floor(min(rounded, 1e200)) + 0.5
        return step * (np.exp(min(edge / 2, 400)) - 0.01 if logged else edge)

    return limit


def _trees(old: Part | None, limits: list[Limit]) -> Part | None:
    """From LightGBM's text format, where a child below 0 is a leaf."""
    if old is None:
        return None

    def nodes(tree: dict[str, list[str]], at: int) -> Iterator[tuple[int, float, bool]]:
        if at < 0:
            yield -1, float(tree["leaf_value"][~at]), False
            return
        column, limit = int(tree["split_feature"][at]), float(tree["threshold"][at])
        empty_right = {"8": True, "10": False}.get(tree["decision_type"][at], limit < 0)
        yield column, limits[column](limit), empty_right
        yield from nodes(tree, int(tree["left_child"][at]))
        yield from nodes(tree, int(tree["right_child"][at]))

    trees = []
    for text in old["text"].split("end of trees")[0].split("\nTree=")[1:]:
        lines = (line.partition("=") for line in text.splitlines())
        tree = {name: values.split() for name, _, values in lines}
        trees.append(list(nodes(tree, 0 if tree["split_feature"] else -1)))
    every = zip(*(node for tree in trees for node in tree), strict=True)
    arrays = dict(zip(("columns", "values", "empty_right"), map(np.array, every), strict=True))
    return _part("trees", arrays, sizes=np.array([len(tree) for tree in trees]))


def _cross_check(old: Part) -> Part:
    view, detectors = old["view"], []
    for check, calibration in zip(old["checks"], old["tails"], strict=True):
        if check["type"] == "cross-check.Forest":
            trees = _part("trees", check, empty_right=np.zeros(len(check["columns"]), dtype=bool))
            check = _part("forest", check, trees=trees)
        detectors.append([check, calibration])
    terms = [_main(number, line) for number, line in view["numbers"]]
    features = _part("novelty features", view, transform=view["ruler"], terms=terms)
    return _part(
        "cross-check",
        names=view["names"],
        features=features,
        standardiser=old["features"],
        detectors=detectors,
    )
