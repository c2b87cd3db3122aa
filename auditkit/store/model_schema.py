"""The schema of a model file: its types of part, and the members that each holds.

The names in quotes are the format, which docs/model-file.md describes. The classes are free to
change: after renaming a field, list its member as "stored_name=new_field". To change what is
stored, raise `model_file.VERSION` and add a step to `model_migrations`.
"""

from auditkit.model import (
    cross_checks,
    design,
    expectation,
    forest,
    inputs,
    learners,
    novelty,
    prices,
    regression,
)
from auditkit.model.arrays import Standardiser
from auditkit.model.calibration import Calibration
from auditkit.model.currency_model import CurrencyModel, PartyBlindModel
from auditkit.model.detector import Detector
from auditkit.model.nonlinear import Network
from auditkit.model.precedents import Comparison, Precedents
from auditkit.model.prediction import TargetTransform
from auditkit.model.scale import ScaleModel
from auditkit.model.sensitivity import PowerCurve
from auditkit.model.signs import SignTable
from auditkit.model.trees import TreeEnsemble
from auditkit.records import columns, fit

_PARTS: dict[str, tuple[type, str]] = {
    "detector": (Detector, "columns kinds parties models forest_threshold materiality"),
    "columns": (columns.Columns, "target using currency sole_currency show relations roles"),
    "relation": (
        columns.Relation,
        "result operation terms signs factor steps rates newest_first within tolerance slack",
    ),
    "currency model": (
        CurrencyModel,
        "amount party_blind cross_check precedents power report=fit credit_score",
    ),
    # From a row to its range
    "amount model": (
        expectation.AmountModel,
        "inputs=encoder smooth prices prices_lapse calibration most_widened step_days "
        "trend_doubt drift",
    ),
    "inputs": (inputs.Encoder, "numbers codes country"),
    "number": (inputs.NumberColumn, "column is_date lowest highest is_period"),
    "code": (inputs.CodeColumn, "column part levels"),
    "location and scale": (expectation.LocationScaleModel, "transform signs offset mean scale"),
    "transform": (TargetTransform, "scale unit base widest"),
    "sign table": (SignTable, "number code expected"),
    "offset": (expectation.Offset, "term"),
    "mean": (expectation.MeanModel, "regression=linear corrections learner"),
    "regression": (
        regression.LinearModel,
        "design=spec slopes slope_covariance effects effect_variances counts roughness inflation "
        "noise unknowns",
    ),
    "design": (design.DesignSpec, "terms centre rotation factors"),
    "term": (design.Term, "number function if_empty if_zero only lowest highest deviation within"),
    "factor": (design.Factor, "groupings keys"),
    "grouping": (design.Binning, "source edges days"),
    "noise": (regression.Noise, "sigma power typical floor largest"),
    "scale": (ScaleModel, "overall trees contrast"),
    "trees": (TreeEnsemble, "sizes columns values empty_right"),
    "price list": (
        prices.PriceList,
        "unit_price items prices counts rows misses narrows "
        "firm_below short_list nearness narrowing least_off_list",
    ),
    "unit price": (prices.UnitPrice, "quantity item unit widest_match"),
    "calibration": (Calibration, "scores log_chances"),
    "party blind": (PartyBlindModel, "code smooth"),
    # Learners and cross-checks
    "standardiser": (Standardiser, "centre deviation"),
    "line": (learners.StraightLine, "intercept slopes"),
    "model tree": (learners.ModelTree, "root note"),
    "branch": (learners.Branch, "column limit below above"),
    "support vectors": (learners.SupportVectors, "line centres weights gamma note"),
    "perceptron": (learners.Perceptron, "line network unit note"),
    "network": (Network, "weights biases reach"),
    "cross-check": (cross_checks.CrossCheck, "names features standardiser detectors"),
    "novelty features": (cross_checks.NoveltyFeatures, "transform terms codes"),
    "forest": (forest.Forest, "trees usual_length note"),
    "one-class svm": (novelty.OneClassSvm, "centres weights gamma note"),
    "envelope": (novelty.Envelope, "centre axes note"),
    "autoencoder": (novelty.Autoencoder, "network note"),
    # What is told of a row or of the fit
    "precedents": (Precedents, "unit_price drivers comparisons"),
    "comparison": (Comparison, "codes band by_day quantity exact keys bands spans rows inside"),
    "power": (PowerCurve, "sizes overstated understated doubled material material_scores blind"),
    "report": (
        fit.Fit,
        "currency model scale description coefficients regression_r_squared before after cutoff "
        "chance sensitivity formula",
    ),
    "coefficient": (fit.Coefficient, "term estimate standard_error t p_value"),
    "quality": (fit.Quality, "rows r_squared typical_error"),
    "sensitivity": (fit.Sensitivity, "sizes overstated understated material covered statements"),
    "formula": (fit.Formula, "scale intercept numbers codes country"),
    "formula number": (fit.NumberTerm, "column scale coefficient if_empty if_zero within"),
    "formula code": (fit.CodeTerm, "column part effects"),
}

# For each type of part: the class that stands for it, and that class's field for each member.
SCHEMA: dict[str, tuple[type, dict[str, str]]] = {
    name: (kind, {each.split("=")[0]: each.split("=")[-1] for each in members.split()})
    for name, (kind, members) in _PARTS.items()
}
