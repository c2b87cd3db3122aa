"""The parts that a model file may hold, by the names under which they are stored.

These names and each part's fields are the file format. To change one, raise the format's
version and migrate the older files.
"""

from auditkit.model import cross_checks, learners
from auditkit.model.boosting import Trees
from auditkit.model.crossing import Crossing
from auditkit.model.design import Facet, Factor, Layout, Line
from auditkit.model.detector import Detector
from auditkit.model.expectation import Expectation
from auditkit.model.form import Form
from auditkit.model.inputs import Code, Number, Schema
from auditkit.model.linear import Linear, Noise
from auditkit.model.opinion import Opinion, View
from auditkit.model.precedents import Precedents
from auditkit.model.prices import PriceList, Pricing
from auditkit.model.proportion import Proportion
from auditkit.model.scale import Ruler
from auditkit.model.scorer import Peers, Scorer
from auditkit.model.sensitivity import Trial
from auditkit.model.signs import Signs
from auditkit.model.smooth import Features, Smooth, Substitute
from auditkit.model.tail import Tail
from auditkit.model.widths import Widths
from auditkit.records import columns, fit

_GROUPS: dict[str, tuple[type, ...]] = {
    "detector": (Detector, Scorer, Peers, Opinion, View, Precedents, Trial),
    "inputs": (Schema, Number, Code, Form, Ruler, Signs, Proportion, Features),
    "regression": (Layout, Line, Crossing, Factor, Facet, Linear, Noise),
    "expectation": (Expectation, Smooth, Substitute, Trees, Widths, PriceList, Pricing, Tail),
    "columns": (columns.Columns, columns.Relation),
    "fit": (
        *(fit.Fit, fit.Coefficient, fit.Quality, fit.Sensitivity),
        *(fit.Formula, fit.NumberTerm, fit.CodeTerm),
    ),
    "learner": learners.STORED,
    "cross-check": cross_checks.STORED,
}
PARTS = {f"{group}.{part.__name__}": part for group in _GROUPS for part in _GROUPS[group]}
