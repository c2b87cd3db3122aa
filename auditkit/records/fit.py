"""What a reviewer is told about a fitted model."""

from dataclasses import dataclass
from typing import Literal

Scale = Literal["plain", "log"]
Part = Literal["code", "month", "weekday", "holiday", "day off"]  # all but the first, of a date


@dataclass(frozen=True)
class Coefficient:
    """A line of the regression table.

    The last three figures are statsmodels'. They are NaN unless the model is `ols` or `robust`,
    its design is small enough, and the rows can tell this coefficient from the others.
    """

    term: str
    estimate: float
    standard_error: float
    t: float
    p_value: float


@dataclass(frozen=True)
class NumberTerm:
    """Adds coefficient x value; on the log scale, coefficient x ln(abs(value)).

    A date's value is its Excel serial number (1900 system). An empty cell adds `if_empty`, and
    on the log scale a zero adds `if_zero`.
    """

    column: str
    scale: Scale
    coefficient: float
    if_empty: float
    if_zero: float
    within: tuple[float, float] | None = None  # the value is held between these


@dataclass(frozen=True)
class CodeTerm:
    """Adds the effect of the row's code, found by `code_key`. An unlisted code adds nothing."""

    column: str
    part: Part  # never "day off"
    effects: dict[str, float]


@dataclass(frozen=True)
class Formula:
    """The expectation of a linear model, in a form that a spreadsheet can reperform.

    The terms and the intercept are summed. The expectation is that sum, or on the log scale
    exp(sum), times the row's `sign` in `Findings.flagged`.
    """

    scale: Scale
    intercept: float
    numbers: tuple[NumberTerm, ...]
    codes: tuple[CodeTerm, ...]
    country: str | None


@dataclass(frozen=True)
class Quality:
    """How well held-out normal rows were predicted."""

    rows: int
    r_squared: float  # on the model's scale
    typical_error: float  # the median absolute difference, in the target's unit


@dataclass(frozen=True)
class Sensitivity:
    """What happened to errors planted in held-out normal rows."""

    sizes: tuple[float, ...]  # 0.2 is an error of 20%
    overstated: tuple[float, ...]  # the share flagged, for each size
    understated: tuple[float, ...]  # NaN where the size is 100% or more
    material: float  # the error, in money, that `covered` speaks of
    covered: float  # the share of the money in rows where such an error would be flagged
    statements: tuple[str, ...]  # the result in sentences, and where the model is blind


@dataclass(frozen=True)
class Fit:
    """The model of one currency."""

    currency: str  # "" if the ledger has only one
    model: str
    scale: Scale
    description: tuple[str, ...]  # the method, in sentences
    coefficients: tuple[Coefficient, ...]  # of the linear part
    regression_r_squared: float  # of that table's regression
    before: Quality  # held out, with every normal row
    after: Quality  # held out, without the odd normal rows
    cutoff: float  # a score above this is outside the range
    chance: float  # the share of normal rows expected above the cutoff, whatever the materiality
    sensitivity: Sensitivity
    formula: Formula | None  # for `ols` and `robust`
