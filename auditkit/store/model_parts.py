"""The parts that a model file may hold, by the names under which they are stored.

These names and each part's fields are the file format. To change one, raise the format's
version and migrate the older files.
"""

from auditkit.detect import cross_checks, learners
from auditkit.detect.detector import Detector
from auditkit.detect.model.boosting import Trees
from auditkit.detect.model.crossing import Crossing
from auditkit.detect.model.design import Facet, Factor, Layout, Line
from auditkit.detect.model.expectation import Expectation
from auditkit.detect.model.form import Form
from auditkit.detect.model.inputs import Code, Number, Schema
from auditkit.detect.model.linear import Linear, Noise
from auditkit.detect.model.prices import PriceList, Pricing
from auditkit.detect.model.proportion import Proportion
from auditkit.detect.model.scale import Ruler
from auditkit.detect.model.signs import Signs
from auditkit.detect.model.smooth import Features, Smooth, Substitute
from auditkit.detect.model.tail import Tail
from auditkit.detect.model.widths import Widths
from auditkit.detect.opinion import Opinion, View
from auditkit.detect.precedents import Precedents
from auditkit.detect.scorer import Peers, Scorer
from auditkit.detect.sensitivity import Trial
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
