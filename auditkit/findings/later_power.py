"""Measures the sensitivity on later rows themselves, as wider ranges and peers both change it.

Errors of each size are planted in a sample of the rows, one at a time and only in a copy. Each is
then judged as a real one would be: by its range, and against its unchanged peers.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from auditkit.engine.partitions import Partitions
from auditkit.model.detector import Detector
from auditkit.model.inputs import amounts_of
from auditkit.model.peers import PeerGroups
from auditkit.model.sensitivity import SIZES, blind_spots, described
from auditkit.model.tuning import INSIDE_CUTOFF
from auditkit.records.findings import OUTSIDE
from auditkit.records.fit import Fit
from auditkit.records.scored import ScoredRows

SAMPLE_ROWS, FEWEST_ROWS = 500, 20
CHANGES = np.array([*SIZES, *(-size for size in SIZES if size < 1)])  # then one material error
ERRORS = len(CHANGES) + 1
FIGURES = ["residual", "price", "score", "recorded", "outside"]


def sampled(rows: pd.DataFrame, tested: int) -> np.ndarray:
    """Positions, chosen by the rows' own figures so that their order does not matter."""
    draw = pd.util.hash_array(rows["residual"].to_numpy().round(6) + 0.0) ^ rows["item"].to_numpy()
    draw += pd.util.hash_array(rows["time"].to_numpy() + rows["by quantity"].to_numpy())
    usable = rows["residual"].notna() & (rows["unit price"] != 0)
    return np.flatnonzero(usable & (draw % np.uint64(tested) < SAMPLE_ROWS))


def planted(detector: Detector, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each row once for each error, and what the model says of those."""
    amounts = amounts_of(table, detector.columns)
    wrong = amounts[:, None] * (1 + np.append(CHANGES, 0))
    for model, at in detector.rows_by_currency(table, np.ones(len(table), dtype=bool)):
        wrong[at, -1] += np.copysign(model.power.material, amounts[at])
        wrong[at] = model.amount.smooth.transform.rounded(wrong[at])
    copies = table.iloc[np.arange(len(table)).repeat(ERRORS)].reset_index(drop=True)
    copies[detector.columns.target] = wrong.ravel()
    judged = detector.judge(copies, detector.measure(copies))
    return copies, judged.assign(recorded=wrong.ravel())


def packed(
    rows: pd.DataFrame, at: np.ndarray, figures: pd.DataFrame, judged: pd.DataFrame
) -> np.ndarray:
    """For each row None, or if it is among those `at`, an array of ERRORS x FIGURES."""
    figures = figures.assign(recorded=judged["recorded"], outside=judged["verdict"].isin(OUTSIDE))
    arrays = figures[FIGURES].to_numpy(dtype=float).reshape(len(at), ERRORS, len(FIGURES))
    cells = np.full(len(rows), None)
    for row, array in zip(at, arrays, strict=True):
        cells[row] = array
    return cells


def caught(groups: PeerGroups, materiality: float) -> np.ndarray:
    """For each sampled row, a bit for each error that would be flagged. NaN for the others."""
    rows = groups.rows
    at, bits = np.flatnonzero(rows["planted"].notna()), np.full(len(rows), np.nan)
    if len(at):
        errors = pd.DataFrame(np.concatenate(rows["planted"].to_numpy()[at]), columns=FIGURES)
        score, own = groups.scores(errors, at.repeat(ERRORS))
        apart = score > INSIDE_CUTOFF * rows["cutoff"].to_numpy()[at].repeat(ERRORS)
        apart &= np.abs(errors["recorded"].to_numpy() * np.expm1(-own)) >= materiality
        flagged = apart | (errors["outside"].to_numpy() == 1)
        bits[at] = flagged.reshape(-1, ERRORS) @ 2.0 ** np.arange(ERRORS)
    return bits


def tested_fits(detector: Detector, partitions: Partitions, item: str | None) -> tuple[Fit, ...]:
    """The detector's fits. One with too few sampled rows keeps the normal rows' sensitivity."""
    names = list(dict.fromkeys(filter(None, (item, detector.columns.currency))))
    tables, results = map(pd.concat, zip(*partitions.map(partial(_sample, names)), strict=True))
    fits = {fit.currency: fit for fit in detector.fits}
    for model, at in detector.rows_by_currency(tables, np.ones(len(tables), dtype=bool)):
        if len(at) < FEWEST_ROWS:
            continue
        fit, money = model.fit, results["recorded"].abs().to_numpy()[at]
        flagged = results["caught"].to_numpy(dtype=np.int64)[at, None] >> np.arange(ERRORS) & 1 == 1
        shares = flagged.mean(axis=0)
        over, under = shares[: len(SIZES)], np.resize(shares[len(SIZES) : -1], len(SIZES))
        covered = round(float(np.average(flagged[:, -1], weights=money)), 9)
        codes = tables[[item] if item else []].iloc[at]
        blind = blind_spots(codes, money, ~flagged[:, SIZES.index(1.0)])
        found = described(SIZES, over, under, model.power.material, covered, blind, fit.currency)
        said = (*found.statements, "These figures are from errors planted in the tested rows.")
        fits[fit.currency] = replace(fit, sensitivity=replace(found, statements=said))
    return tuple(fits.values())


def _sample(names: list[str], rows: ScoredRows) -> tuple[pd.DataFrame, pd.DataFrame]:
    at = np.flatnonzero(~np.isnan(rows["caught"]))
    return rows.ledger.table[names].iloc[at], rows.results[["recorded", "caught"]].iloc[at]
