"""One set of options behind the command, the API, the settings file and the page."""

from dataclasses import dataclass, field
from typing import Any

MODELS = ("auto", "ols", "robust", "tree", "svr", "boosting", "mlp")
CROSS_CHECKS = ("forest", "ocsvm", "envelope", "autoencoder")


@dataclass(frozen=True)
class Settings:
    """Each field is `--its-name` in the command and `its_name=` in the API."""

    # Reading
    sheet: tuple[str, ...] = ()  # ("all",) joins every sheet with the same columns
    header_row: int | None = None
    decimal: str | None = None  # "." or ","
    day_first: bool | None = None  # --day-first / --month-first
    codes: tuple[str, ...] = ()
    encoding: str | None = None
    currency: str | None = None  # a column, or "none"
    control_total: str | None = None

    # Columns
    target: str | None = None  # a column, or "Debit,Credit"
    using: tuple[str, ...] | None = None
    date: str | None = None  # a column, or "none"; likewise party and document
    party: str | None = None
    document: str | None = None
    show: tuple[str, ...] = ()

    # Normal rows
    normal: Any = None  # "Status=OK", "none", or a boolean Series
    normal_before: str | None = None
    normal_color: str | None = None
    reference: Any = None  # paths or a DataFrame
    suspect: Any = None  # as normal
    known: Any = None  # as normal

    # Model
    model: Any = "auto"  # one of MODELS, or a scikit-learn regressor
    cross_check: tuple[str, ...] = ("forest",)
    forest_params: dict[str, Any] = field(default_factory=dict)
    country: str | None = None  # "GB", or with a subdivision "US-CA"
    seed: int = 0

    # Thresholds
    confidence: float = 0.99
    min_score: float | None = None
    top: str | None = None  # "25" or "2%"
    forest_threshold: float = 0.01  # forest_p below this flags
    materiality: float = 0.0

    # Classic tests
    tests: tuple[str, ...] | None = None  # None runs all that apply; ("none",) runs none
    approval_limit: float | None = None
    test_params: dict[str, Any] = field(default_factory=dict)  # such as round_unit=500

    # Review
    reviewed: str | None = None
    trust_explained: bool = False
    objective: str = ""
