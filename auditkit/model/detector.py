"""Fit the normal rows, then measure and judge any rows. A row's result depends on it alone."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from auditkit.errors import InputError
from auditkit.keys import code_key
from auditkit.model.fitting import fit_scorer
from auditkit.model.inputs import kind_of
from auditkit.model.normal_rows import amounts_of, by_currency, fit_to_learn
from auditkit.model.scorer import MEASURES, Scorer
from auditkit.phrases import count
from auditkit.records.columns import Columns
from auditkit.records.fit import Fit
from auditkit.records.ledger import Kind
from auditkit.settings import Settings

VERDICTS = ("clear", "residual", "forest", "both", "unscored")
BLOCK_ROWS = 100_000
POOR_BELOW = 0.5  # the share of doubled amounts that a usable model flags
MANY_NEW_CODES = 0.2
SHIFTED = 0.75  # spreads


@dataclass(frozen=True)
class Detector:
    columns: Columns
    kinds: dict[str, Kind]
    parties: tuple[str, ...]  # the keys of those that the normal rows had
    scorers: tuple[Scorer, ...]  # one for each currency
    forest_threshold: float = Settings.forest_threshold
    materiality: float = Settings.materiality
    why_no_fit: str = ""  # if there are no scorers

    def require_fit(self) -> None:
        """Refuses where there was too little to learn from."""
        if not self.scorers:
            raise InputError(self.why_no_fit)

    @property
    def fits(self) -> tuple[Fit, ...]:
        return tuple(scorer.fit for scorer in self.scorers)

    @property
    def drivers(self) -> tuple[str, ...]:
        """The columns that move the expectation most."""
        return self.scorers[0].precedents.drivers if self.scorers else ()

    @property
    def warnings(self) -> tuple[str, ...]:
        """Says where the columns explain the amount too poorly to test it."""
        said = []
        if not self.scorers:
            said.append(f"No row was compared with an expectation. {self.why_no_fit}")
        for scorer in self.scorers:
            caught = scorer.trial.doubled(scorer.expectation.cutoff(Settings.confidence))
            amount = self.columns.target + (
                f" in {scorer.fit.currency}" * bool(scorer.fit.currency)
            )
            if caught < POOR_BELOW:
                said.append(
                    f"The columns explain {amount} too poorly to test it well: even a doubled "
                    f"amount would be flagged only {count(round(100 * caught), 'time')} in 100. "
                    "Take little comfort from rows that are not flagged. If the ledger has a "
                    "column that drives the amount, such as a quantity, add it with --using."
                )
        return tuple(said)

    def measure(self, table: pd.DataFrame) -> pd.DataFrame:
        amounts = amounts_of(table, self.columns)
        measures = np.full((len(MEASURES), len(table)), np.nan)
        used = table[list(self.columns.using)]
        for scorer, rows in self.rows_by_currency(table, ~np.isnan(amounts)):
            for start in range(0, len(rows), BLOCK_ROWS):
                block = rows[start : start + BLOCK_ROWS]
                measures[:, block] = scorer.measure(used.iloc[block], amounts[block])
        return _frame(measures, table.index)

    def judge(self, table: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        """The measures with each row's range, difference, verdict and reason."""
        amounts = amounts_of(table, self.columns)
        expected, spread, score = (measures[n].to_numpy() for n in ("expected", "spread", "score"))
        low, high, cutoff, chance = np.full((4, len(table)), np.nan)
        shares = list(self.rows_by_currency(table, ~np.isnan(score)))
        for scorer, rows in shares:
            low[rows], high[rows] = scorer.limits(expected[rows], spread[rows])
            cutoff[rows] = scorer.fit.cutoff
            chance[rows] = scorer.chance(expected[rows], spread[rows], self.materiality)
        low = np.minimum(low, expected - self.materiality)
        high = np.maximum(high, expected + self.materiality)
        material = ~(np.abs(amounts - expected) < self.materiality)
        outside = material & (score > cutoff)
        rare = material & (measures["forest_p"].to_numpy() < self.forest_threshold)
        verdicts = np.where(np.isnan(score), VERDICTS.index("unscored"), outside + 2 * rare)
        judged = measures.assign(
            low=low,
            high=high,
            chance=chance,
            difference=amounts - expected,
            verdict=pd.array(VERDICTS, dtype="str").take(verdicts),
            weak=(low <= 2 * expected) & (2 * expected <= high) & (expected != 0),
        )
        from auditkit.findings.reasons import reasons

        return judged.assign(reason=reasons(self, table, judged))

    def cutoff_for(self, confidence: float) -> float:
        return max((one.expectation.cutoff(confidence) for one in self.scorers), default=np.inf)

    def with_cutoff(self, score: float) -> Self:
        return replace(self, scorers=tuple(scorer.with_cutoff(score) for scorer in self.scorers))

    def with_thresholds(self, settings: Settings, given: Collection[str]) -> Self:
        """Takes the thresholds named in `given`, and keeps the others as they were learnt."""
        names = {"forest_threshold", "materiality"} & set(given)
        detector = replace(self, **{name: getattr(settings, name) for name in names})
        if "min_score" in given and settings.min_score is not None:
            return detector.with_cutoff(settings.min_score)
        if "confidence" not in given:
            return detector
        scorers = (
            one.with_cutoff(one.expectation.cutoff(settings.confidence)) for one in self.scorers
        )
        return replace(detector, scorers=tuple(scorers))

    def drift(self, rows: int, new_codes: int, median_residual: float) -> tuple[str, ...]:
        """Warnings that a later file is unlike the normal rows."""
        said = []
        if new_codes > max(MANY_NEW_CODES * rows, 2):
            said.append(
                f"{new_codes:,} of the {count(rows, 'tested row')} have a code that is new: no "
                "normal row had it, so those rows are tested less closely. Check that the codes "
                "are written as before, or learn from more recent rows."
            )
        if rows and abs(median_residual) > SHIFTED + 3 / np.sqrt(rows):
            said.append(
                f"The amounts have shifted: {self.columns.target} is typically "
                f"{'above' if median_residual > 0 else 'below'} what the normal rows lead one to "
                "expect, so many flags may share one cause, such as new prices or another unit."
            )
        return tuple(said)

    def rows_by_currency(
        self, table: pd.DataFrame, wanted: np.ndarray
    ) -> Iterator[tuple[Scorer, np.ndarray]]:
        """Each scorer with the positions of its rows."""
        shares = {key: rows for key, (_, rows) in by_currency(table, self.columns, wanted).items()}
        keys = code_key(pd.Series([fit.currency for fit in self.fits]))
        return (
            (s, shares[key]) for s, key in zip(self.scorers, keys, strict=True) if key in shares
        )


def fit_detector(
    table: pd.DataFrame, columns: Columns, settings: Settings, marked: bool
) -> tuple[Detector, pd.DataFrame]:
    """The detector, and each row's measures from a fit that left the row out."""
    measures, scorers = np.full((len(MEASURES), len(table)), np.nan), []
    groups, why_no_fit = fit_to_learn(table, columns, marked)
    with threadpool_limits(1, "blas"):  # sums split among threads differ in their last digits
        for currency, rows in groups:
            scorer, held_out = fit_scorer(table.iloc[rows], columns, settings, marked, currency)
            scorers.append(scorer)
            measures[:, rows] = held_out
    kinds = {name: kind_of(table[name]) for name in (columns.target, *columns.using)}
    parties: list[str] = []
    if columns.party in table:
        parties = sorted(set(code_key(table[columns.party].drop_duplicates())))
    detector = Detector(columns, kinds, tuple(parties), tuple(scorers), why_no_fit=why_no_fit)
    return detector.with_thresholds(settings, vars(settings)), _frame(measures, table.index)


def _frame(measures: np.ndarray, index: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(measures.T, index=index, columns=list(MEASURES), copy=False)
    return frame.assign(new_code=frame["new_code"] == 1)
