"""The one summary that every output renders. Writers compute no statistics of their own."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.phrases import row_noun
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.fit import Fit
from auditkit.records.leads import Lead, Stake
from auditkit.records.ledger import Choice, Population
from auditkit.records.review import Review

ROLES = ("tested", "reference")
PRIORITIES = ("high", "medium", "low")
OUTSIDE = ("both", "residual")  # the verdicts of a row outside its range
RARE = ("both", "forest")  # and of one that the cross-check flags
RESULT_COLUMNS = (
    "role",
    "expected",
    "low",
    "high",
    "difference",
    "score",
    "peer_score",
    "p_value",
    "forest_score",
    "forest_p",
    "verdict",
    "priority",
    "reason",
)


@dataclass(frozen=True)
class Total:
    """A number of rows and their exact amount."""

    rows: int
    amount: Decimal

    def __add__(self, other: "Total") -> "Total":
        return Total(self.rows + other.rows, self.amount + other.amount)


@dataclass(frozen=True)
class Reconciliation:
    """The tie-out and the money at stake, in one currency."""

    currency: str  # "" if the ledger has only one
    records: Total  # = reference + tested + unscored, in recorded amounts
    reference: Total
    tested: Total
    unscored: Total
    debits: Total  # the records above zero
    credits: Total  # and those below
    control_difference: Decimal | None  # records less `--control-total`
    weakly_tested: Total  # tested rows whose range is too wide to show a doubled amount
    above: Total  # tested rows above their range, and the sum of their differences
    below: Total
    unflagged_difference: Decimal  # the net difference of the other tested rows

    @property
    def is_two_sided(self) -> bool:
        """Whether debits and credits all but cancel, so that only their own totals mean much."""
        return 20 * abs(self.records.amount) < self.debits.amount


@dataclass(frozen=True)
class FlagCount:
    """Flags among the rows of one role."""

    role: str
    scored: int
    high: int
    medium: int
    low: int
    outside_by_chance: float  # to set beside high + medium, less `inside`
    cross_check: int  # verdict `both` or `forest`
    cross_check_by_chance: float
    inside: int = 0  # of high + medium: inside their range, but far from their peers


@dataclass(frozen=True)
class Histogram:
    """Every scored row, binned. The last bin also takes all that lies beyond it."""

    edges: np.ndarray
    reference: np.ndarray
    tested: np.ndarray


@dataclass(frozen=True)
class KnownCatch:
    """How many `--known` rows one threshold catches."""

    threshold: str
    flagged: int
    caught: int
    known: int


@dataclass(frozen=True)
class Breakdown:
    """Rows and totals by one attribute, such as the month. Its lines add up to the ledger's."""

    title: str  # "By month"
    column: str | None  # the ledger's column whose values are the labels, if they are its cells
    table: pd.DataFrame  # label, currency, rows, total


@dataclass(frozen=True)
class Profile:
    """Totals by month, size band, account and party; blanks and zeros; and the key items."""

    breakdowns: tuple[Breakdown, ...]
    blanks: dict[str, int]  # by column, the rows with no value
    zeros: int  # rows whose amount is zero
    key_items: tuple[int, ...]  # the records with the largest amounts of each currency


@dataclass(frozen=True)
class Findings:
    """A finished audit. It holds only the rows that outputs show, so any size of ledger fits.

    `flagged`, `unscored`, `near` and `sample` are indexed by record and hold RESULT_COLUMNS,
    `recorded`, `currency` and `sign` (see `Formula`). `flagged` adds `similar` (a tuple of up to
    three labels of `similar_cells`), `also` (a tuple with the titles of the tests that hit the
    row) and `shift` (the label of the shift that the row belongs to, or "").
    """

    name: str
    version: str
    created: datetime
    settings: str  # TOML that repeats the run
    objective: str
    warnings: tuple[str, ...]  # to be said before anything else
    headline: tuple[str, ...]  # what was tested, against what, what was found, how much money
    leads: tuple[Lead, ...]  # in rank order
    stakes: tuple[Stake, ...]
    profile: Profile
    choices: tuple[Choice, ...]
    population: Population
    reference: Population | None  # a separate file that was learnt from, as it was read
    columns: Columns
    accounts: tuple[Reconciliation, ...]
    counts: tuple[FlagCount, ...]
    marked: bool  # whether other rows set the tested rows' range, so that chance is a yardstick
    fits: tuple[Fit, ...]
    forest_threshold: float
    materiality: float
    flagged: pd.DataFrame  # by priority, tested before reference, lone before shifts, by score
    unscored: pd.DataFrame
    results: pd.DataFrame  # of every record of every lead, with `sign` and without `priority`
    near: pd.DataFrame  # the unflagged tested rows nearest each threshold, a few thousand at most
    sample: pd.DataFrame  # an even sample of the scored rows, 2,000 at most
    # The ledger's rows and places for every record above, in a lead, a key item or with a note.
    cells: pd.DataFrame
    places: pd.DataFrame
    similar_cells: pd.DataFrame  # the rows that `similar` points to; they may be another file's
    similar_places: pd.Series  # for each of those, where it is: "row 12", "2025.xlsx row 12"
    residuals: Histogram  # of `score`, signed as the difference is; the first bin is open too
    scores: Histogram
    forest_scores: Histogram  # of -log10(forest_p)
    checks: tuple[CheckResult, ...]
    # By party, strongest evidence first: rows, recorded, difference, low, high (its interval),
    # excess, p_value, flagged, currency. Empty if there is no party column.
    parties: pd.DataFrame
    known: tuple[KnownCatch, ...]
    review: Review
    all_rows_at: str | None = (
        None  # where every row's result is, when the workbook cannot hold them
    )
    # Every tested row with a higher score, or a lower forest_p, is in `flagged` or `near`.
    near_score: float = 0.0
    near_forest_p: float = 1.0

    @property
    def row_noun(self) -> str:
        """What every output calls a row that was learnt from."""
        return row_noun(self.marked)

    def reaches(self, priority: str) -> bool:
        """Whether a lead has this priority or a higher one, as `--fail-on` asks."""
        if any(
            PRIORITIES.index(lead.priority) <= PRIORITIES.index(priority) for lead in self.leads
        ):
            return True
        if not self.counts[0].scored and (self.unscored["role"] == "tested").any():
            raise InputError("No row could be scored, so --fail-on cannot pass. Mend the ledger.")
        return False
