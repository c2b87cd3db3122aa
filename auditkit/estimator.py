"""The residual test as a scikit-learn outlier detector."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from auditkit.baseline.learning import HeldOut
from auditkit.engine.sample import FIT_ROWS
from auditkit.errors import InputError, find_name
from auditkit.model.arrays import some_rows
from auditkit.model.detector import fit_detector
from auditkit.read import read_ledger
from auditkit.read.layout.header import column_names
from auditkit.records.columns import Columns
from auditkit.settings import Settings, parse_settings


class ResidualDetector(OutlierMixin, BaseEstimator):
    """Finds the rows whose amount differs from what the other columns predict.

    The amount is one of the columns of `X`, and `y` is ignored.

    Parameters
    ----------
    target : str or int, default=-1
        The amount's column, by name or position.
    using : list of str or int, default=None
        The columns that should explain it. None takes all the others.
    codes : list of str or int, default=None
        Columns of digits that are codes, not quantities.
    model : str or regressor, default="auto"
        As in `auditkit.audit`.
    confidence : float, default=0.99
        The share of normal rows that should be inliers.
    contamination : "auto" or float, default="auto"
        A share, up to 0.5, replaces `confidence`: that share of the fitted rows are outliers.
    country : str, default=None
        Whose public holidays apply to date columns, such as "GB".
    random_state : int, RandomState or None, default=0
        The seed.

    Attributes
    ----------
    target_ : str
        The amount's column. The columns of an array are named x0, x1 and so on.
    offset_ : float
        Rows whose `score_samples` is below this are outliers.
    """

    def __init__(
        self,
        target: str | int = -1,
        *,
        using: Sequence[str | int] | None = None,
        codes: Sequence[str | int] | None = None,
        model: Any = "auto",
        confidence: float = 0.99,
        contamination: str | float = "auto",
        country: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.target = target
        self.using = using
        self.codes = codes
        self.model = model
        self.confidence = confidence
        self.contamination = contamination
        self.country = country
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learns from rows that are mostly normal. The odd ones among them are left out."""
        share = self._outlier_share()
        frame = self._frame(X, reset=True)
        names = list(frame.columns)
        self.target_ = _column(self.target, names)
        using = names if self.using is None else _columns(self.using, names)
        columns = Columns(self.target_, tuple(name for name in using if name != self.target_))
        settings = self._settings(names)
        table = read_ledger(frame[list(columns.shared)], settings, {self.target_: "number"}).table
        if len(table) and table[self.target_].isna().all():
            raise InputError(
                f"{self.target_} holds no amounts. Give the amount's column as target."
            )
        learnt = table.iloc[some_rows(len(table), FIT_ROWS, settings.seed)]
        self._detector, held_out = fit_detector(learnt, columns, settings, marked=False)
        self._detector.require_fit()
        self._held_out = HeldOut.by_cells(held_out[["score"]], learnt, columns.shared)
        if share is None:
            self.offset_ = -self._detector.fits[0].cutoff
        else:
            self.offset_ = float(np.nanquantile(self._scores(frame), share))
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Minus each row's distance from its expectation, in spreads. NaN if it has no amount."""
        check_is_fitted(self, "offset_")
        return self._scores(self._frame(X, reset=False))

    def decision_function(self, X: Any) -> np.ndarray:
        """Negative for the rows outside their range."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """+1 for a row inside its range. -1 for a row outside it, or with no amount."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _scores(self, frame: pd.DataFrame) -> np.ndarray:
        detector = self._detector
        table = read_ledger(frame[list(detector.columns.shared)], Settings(), detector.kinds).table
        # A fitted row would vouch for itself, so it keeps its score from a fit that left it out.
        scores = self._held_out.find(table)["score"].combine_first(detector.measure(table)["score"])
        return -scores.reindex(frame.index).to_numpy(dtype=float)

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """`X`, checked as scikit-learn does, under the column names that it was fitted with."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            fewest = 2 if reset else 1
            X = validate_data(
                self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=fewest
            )
        positions = range(X.shape[1])
        headings = getattr(self, "feature_names_in_", [f"x{at}" for at in positions])
        names = column_names(dict(enumerate(headings)), positions).values()
        return pd.DataFrame(X).set_axis(list(names), axis="columns").reset_index(drop=True)

    def _settings(self, names: list[str]) -> Settings:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        options = {
            "target": self.target_,
            "codes": None if self.codes is None else _columns(self.codes, names),
            "currency": "none",
            "model": self.model,
            "confidence": self.confidence,
            "country": self.country,
            "seed": int(seed),
        }
        return replace(parse_settings(options), cross_check=())

    def _outlier_share(self) -> float | None:
        share = self.contamination
        if share == "auto":
            return None
        if isinstance(share, Real) and 0 < float(share) <= 0.5:
            return float(share)
        raise InputError(f"contamination cannot be {share!r}. Give 'auto' or a share up to 0.5.")


def _columns(wanted: Any, names: list[str]) -> list[str]:
    several = [wanted] if isinstance(wanted, str | int) else wanted
    return list(dict.fromkeys(_column(each, names) for each in several))


def _column(wanted: str | int, names: list[str]) -> str:
    if not isinstance(wanted, int | np.integer):
        return find_name(wanted, names, "column")
    if not -len(names) <= wanted < len(names):
        raise InputError(f"There is no column {wanted}. Give a position below {len(names)}.")
    return names[wanted]
