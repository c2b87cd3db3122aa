"""Fit the normal rows, then measure and judge any rows. A row's result depends on it alone."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from auditkit.errors import InputError
from auditkit.keys import canonical_order, code_key
from auditkit.model import tuning
from auditkit.model.currency_model import MEASURES, CurrencyModel, fit_currency
from auditkit.model.inputs import amounts_of, kind_of
from auditkit.model.sensitivity import how_often
from auditkit.phrases import count, number, series
from auditkit.records.columns import Columns
from auditkit.records.fit import Fit
from auditkit.records.ledger import Kind
from auditkit.settings import Settings

VERDICTS = ("clear", "residual", "forest", "both", "unscored")
BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class Detector:
    """A model for each currency, and the thresholds by which rows are flagged."""

    columns: Columns
    kinds: dict[str, Kind]
    parties: tuple[str, ...]  # the keys of those that the normal rows had
    models: tuple[CurrencyModel, ...]  # one for each currency
    forest_threshold: float = Settings.forest_threshold
    materiality: float = Settings.materiality
    why_no_fit: str = ""  # if there are no models

    def require_fit(self) -> None:
        """Refuses where there was too little to learn from."""
        if not self.models:
            raise InputError(self.why_no_fit)

    @property
    def fits(self) -> tuple[Fit, ...]:
        return tuple(model.fit for model in self.models)

    @property
    def drivers(self) -> tuple[str, ...]:
        """The columns that move the expectation most."""
        return self.models[0].precedents.drivers if self.models else ()

    @property
    def warnings(self) -> tuple[str, ...]:
        """Says where the columns explain the amount too poorly to test it."""
        if not self.models:
            return (f"No row was compared with an expectation. {self.why_no_fit}",)
        caught = {
            one.fit.currency: float(
                np.mean(one.power.doubled > one.amount.cutoff(Settings.confidence))
            )
            for one in self.models
        }
        poor = [currency for currency, share in caught.items() if share < tuning.POOR_BELOW]
        if not poor:
            return ()
        some = len(poor) < len(caught)
        where = f" in {series(name or 'rows with no currency' for name in poor)}" * some
        return (  # The models are in order of their rows, so the figure is of the largest.
            f"The columns explain {self.columns.target}{where} too poorly to test it well: at the "
            f"default threshold, a doubled amount would be flagged {how_often(caught[poor[0]])}. "
            "Take little comfort from rows that are not flagged. If the ledger has a "
            "column that drives the amount, such as a quantity, add it with --using.",
        )

    def measure(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each row's MEASURES, which depend on no threshold. NaN where it cannot be scored."""
        amounts = amounts_of(table, self.columns)
        measures = np.full((len(MEASURES), len(table)), np.nan)
        used = table[list(self.columns.using)]
        for model, rows in self.rows_by_currency(table, ~np.isnan(amounts)):
            for start in range(0, len(rows), BLOCK_ROWS):
                block = rows[start : start + BLOCK_ROWS]
                measures[:, block] = model.measure(used.iloc[block], amounts[block])
        return _frame(measures, table.index)

    def judge(self, table: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        """The measures with each row's range, difference and verdict, and its chance of a flag."""
        amounts = amounts_of(table, self.columns)
        expected, spread, score = (measures[n].to_numpy() for n in ("expected", "spread", "score"))
        low, high, cutoff, chance = np.full((4, len(table)), np.nan)
        no_credits = np.zeros(len(table), dtype=bool)
        for model, rows in self.rows_by_currency(table, ~np.isnan(score)):
            low[rows], high[rows] = model.limits(expected[rows], spread[rows])
            chance[rows] = model.chance(expected[rows], spread[rows], self.materiality)
            cutoff[rows], no_credits[rows] = model.fit.cutoff, model.credit_score is not None
        material = ~(np.abs(amounts - expected) < self.materiality)
        outside = material & (score > cutoff)
        weak = (low <= 2 * expected) & (2 * expected <= high) & (expected != 0)
        low = np.minimum(low, expected - self.materiality)
        high = np.maximum(high, expected + self.materiality)
        # The range ends at zero, except around a credit that the thresholds let pass.
        floored = no_credits & (outside | (amounts >= 0))
        low = np.where(floored, np.maximum(low, np.minimum(expected, 0)), low)
        rare = material & (measures["forest_p"].to_numpy() < self.forest_threshold)
        verdicts = np.where(np.isnan(score), VERDICTS.index("unscored"), outside + 2 * rare)
        return measures.assign(
            low=low,
            high=high,
            chance=chance,
            difference=table[self.columns.target].to_numpy(float, na_value=np.nan) - expected,
            verdict=pd.array(VERDICTS, dtype="str").take(verdicts),
            weak=weak,
        )

    def cutoff_for(self, confidence: float) -> float:
        return max((one.amount.cutoff(confidence) for one in self.models), default=np.inf)

    def with_cutoff(self, score: float) -> Self:
        return replace(self, models=tuple(model.with_cutoff(score) for model in self.models))

    def recounted(self, tables: Iterable[pd.DataFrame]) -> Self:
        """After a fit to a sample: with all the normal rows in the counts that reasons quote."""
        known = {model.fit.currency: model.precedents.uncounted() for model in self.models}
        for table in tables:
            amounts = amounts_of(table, self.columns)
            for model, rows in self.rows_by_currency(table, ~np.isnan(amounts)):
                inputs, name = model.amount.encoder.encode(table.iloc[rows]), model.fit.currency
                known[name] = known[name].counting(inputs, amounts[rows])
        models = (replace(one, precedents=known[one.fit.currency]) for one in self.models)
        return replace(self, models=tuple(models))

    def with_thresholds(self, settings: Settings, given: Collection[str]) -> Self:
        """Takes the thresholds named in `given`, and keeps the others as they were learnt."""
        names = {"forest_threshold", "materiality"} & set(given)
        detector = replace(self, **{name: getattr(settings, name) for name in names})
        if "min_score" in given and settings.min_score is not None:
            return detector.with_cutoff(settings.min_score)
        if "confidence" not in given:
            return detector
        models = (one.with_cutoff(one.amount.cutoff(settings.confidence)) for one in self.models)
        return replace(detector, models=tuple(models))

    def drift(self, rows: int, new_codes: int, median_residual: float) -> tuple[str, ...]:
        """Warnings that a later file is unlike the normal rows."""
        said = []
        if new_codes > max(tuning.MANY_NEW_CODES * rows, 2):
            said.append(
                f"{new_codes:,} of the {count(rows, 'tested row')} have a code that is new: no "
                "normal row had it, so those rows are tested less closely. Check that the codes "
                "are written as before, or learn from more recent rows."
            )
        if rows and abs(median_residual) > tuning.SHIFTED_BY + 3 / np.sqrt(rows):
            said.append(
                f"The amounts have shifted: {self.columns.target} is typically "
                f"{'above' if median_residual > 0 else 'below'} what the normal rows lead one to "
                "expect, so many flags may share one cause, such as new prices or another unit."
            )
        return tuple(said)

    def rows_by_currency(
        self, table: pd.DataFrame, wanted: np.ndarray
    ) -> Iterator[tuple[CurrencyModel, np.ndarray]]:
        """Each model with the positions of its rows."""
        shares = {key: rows for key, (_, rows) in _by_currency(table, self.columns, wanted).items()}
        keys = code_key(pd.Series([fit.currency for fit in self.fits]))
        return ((s, shares[key]) for s, key in zip(self.models, keys, strict=True) if key in shares)


def fit_detector(
    table: pd.DataFrame, columns: Columns, settings: Settings, marked: bool
) -> tuple[Detector, pd.DataFrame]:
    """The detector, and each row's measures from a fit that left the row out."""
    measures, models = np.full((len(MEASURES), len(table)), np.nan), []
    groups, why_no_fit = rows_to_learn(table, columns, marked)
    with threadpool_limits(1, "blas"):  # sums split among threads differ in their last digits
        used = table[list(dict.fromkeys((columns.target, *columns.using)))]
        for currency, rows in groups:
            model, held_out = fit_currency(used.iloc[rows], columns, settings, marked, currency)
            models.append(model)
            measures[:, rows] = held_out
    kinds = {name: kind_of(table[name]) for name in (columns.target, *columns.using)}
    parties: list[str] = []
    if columns.party in table:
        parties = sorted(set(code_key(table[columns.party].drop_duplicates())))
    detector = Detector(columns, kinds, tuple(parties), tuple(models), why_no_fit=why_no_fit)
    return detector.with_thresholds(settings, vars(settings)), _frame(measures, table.index)


def _by_currency(
    table: pd.DataFrame, columns: Columns, wanted: np.ndarray
) -> dict[str, tuple[str, np.ndarray]]:
    """By each currency's key: how the ledger writes it, and the positions of its wanted rows."""
    rows = np.flatnonzero(wanted)
    if columns.currency is None:
        return {"": ("", rows)}
    names = table[columns.currency].iloc[rows].astype("str").fillna("")
    groups = names.groupby(code_key(names).to_numpy()).indices
    return {str(key): (names.iloc[at[0]], rows[at]) for key, at in groups.items()}


def rows_to_learn(
    table: pd.DataFrame, columns: Columns, marked: bool
) -> tuple[list[tuple[str, np.ndarray]], str]:
    """Each currency that can be modelled, the commonest first, or else why none can.

    The rows are sorted by their values, so that their order in the ledger changes no fit.
    """
    amounts, target = amounts_of(table, columns), columns.target
    order = canonical_order(table, (target, *columns.using))
    currencies = table[[columns.currency] if columns.currency else []].iloc[order]
    found = _by_currency(currencies, columns, ~np.isnan(amounts[order])).values()
    groups = sorted(((name, order[at]) for name, at in found), key=lambda g: -len(g[1]))
    enough = [(currency, rows) for currency, rows in groups if len(rows) >= tuning.FEWEST_ROWS]
    kind = "normal row" if marked else "row"
    if not enough:
        most = count(len(groups[0][1]) if groups else 0, kind)
        where = " in any one currency" if columns.currency else ""
        fix = "Take more rows as normal." if marked else "Use a longer ledger."
        return [], (
            f"Too few {kind}s to learn from: {most} with a figure in {target}{where}, and at least "
            f"{tuning.FEWEST_ROWS} are needed. {fix}"
        )
    varied = [(currency, rows) for currency, rows in enough if np.ptp(amounts[rows]) > 0]
    if not varied:
        return [], (
            f"{target} is constant: it is {number(amounts[enough[0][1][0]])} in every {kind}, so "
            "there is nothing to learn. Choose another column with --target."
        )
    return varied, ""


def _frame(measures: np.ndarray, index: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(measures.T, index=index, columns=list(MEASURES), copy=False)
    return frame.assign(new_code=frame["new_code"] == 1)
