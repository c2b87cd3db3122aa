"""A sample as it is planned, drawn and evaluated."""

from dataclasses import dataclass
from decimal import Decimal

import pandas as pd

from auditkit.records.ledger import Choice

# Sample workbooks hold these names, so they cannot change.
UNITS, RANDOM, STRATIFIED, CONTROL = "units", "random", "stratified", "control"
PASS, FAIL = "Pass", "Fail"
KEY_ITEMS, REVIEWED = "Key items", "Reviewed leads"


@dataclass(frozen=True)
class SamplePlan:
    """What the auditor asks of a sample: limits in money or, for a control, shares of records."""

    method: str
    confidence: float
    tolerable: float
    expected: float = 0.0
    size: int | None = None  # in place of the size that follows from the limits
    seed: int = 0


@dataclass(frozen=True)
class Stratum:
    """A part of the ledger, and how many of its records are examined: all, some or none."""

    name: str
    records: int
    total: Decimal | None  # None where there are no amounts
    examined: int = 0
    currency: str = ""


@dataclass(frozen=True)
class SampleDesign:
    """A drawn sample, with all that is needed to evaluate it.

    `items` is indexed by item number, from 1. It holds each item's `place` in words, its `recorded`
    amount, the name of its `stratum`, and its `weight`: how many such items it stands for.
    """

    plan: SamplePlan
    source: str  # the ledger's files, in words
    target: str | None  # None for a control
    currency: str
    strata: tuple[Stratum, ...]  # every record of the ledger is in one
    interval: float  # the most money that one sampled item could stand for; 0 if none is sampled
    items: pd.DataFrame
    reading: tuple[str, ...] = ()  # sentences on the files, such as their hashes
    choices: tuple[Choice, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def sampled(self) -> list[Stratum]:
        """The strata whose errors are projected."""
        return [
            one for one in self.strata if one.examined and one.name not in (KEY_ITEMS, REVIEWED)
        ]

    @property
    def drawn(self) -> pd.Series:
        """Which items were selected by chance."""
        return ~self.items["stratum"].isin((KEY_ITEMS, REVIEWED))


@dataclass(frozen=True)
class ClassicalEstimate:
    """An estimate of a total from a random or stratified sample."""

    total: float
    standard_error: float


@dataclass(frozen=True)
class AmountEvaluation:
    """What a sample says of the overstatement in a ledger.

    `errors` has a line for each misstated item: those of `SampleDesign.items`, and `audited`,
    `error` (positive if overstated), `projected`, and the Stringer `factor` by which that enters
    the bound. Sampled overstatements come first, largest projection first.
    """

    design: SampleDesign
    errors: pd.DataFrame
    known: float
    projected: float  # includes the known error
    upper: float
    interval: float  # the design's, unless an error stands for more
    basic_factor: float  # times the interval, the bound had no error been found
    known_understatement: float
    projected_understatement: float
    classical: dict[str, ClassicalEstimate]  # of the whole overstatement, by estimator


@dataclass(frozen=True)
class ControlEvaluation:
    """What a sample says of the share of records that fail a control."""

    design: SampleDesign
    errors: pd.DataFrame  # the items that failed
    known: int
    projected: float
    upper: float


Evaluation = AmountEvaluation | ControlEvaluation
