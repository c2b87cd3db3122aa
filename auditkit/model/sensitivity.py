"""Errors planted in held-out normal rows: to choose between fits, and to say what a test misses."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.model import tuning
from auditkit.model.prediction import Prediction
from auditkit.phrases import count, money, series
from auditkit.records.fit import Sensitivity

SIZES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0, 9.0)
QUANTILES = (np.arange(200) + 0.5) / 200
MOST_ROWS = 2000
FEWEST_IN_GROUP = 5
MOST_BLIND_NAMED = 3


def misstated(amounts: np.ndarray) -> np.ndarray:
    """Each amount wrong by anything from a tenth to tenfold, either way.

    Steps of the golden ratio spread the errors more evenly over the rows than chance would.
    """
    place = 2 * (np.arange(1, len(amounts) + 1) * (np.sqrt(5) - 1) / 2 % 1) - 1
    least, most = np.log(1.1), np.log(10)
    return amounts * np.exp(np.sign(place) * least * (most / least) ** np.abs(place))


def average_precision(prediction: Prediction, amounts: np.ndarray, wrong: np.ndarray) -> float:
    """Of the scores, if a small share of the rows had their `wrong` amounts."""
    wrong, rate = prediction.transform.rounded(wrong), tuning.PLANTED_RATE
    changed = np.abs(wrong - amounts) > prediction.transform.unit / 2
    honest = np.sort(prediction.residuals(amounts).score)
    planted = np.sort(prediction.residuals(wrong).score[changed])
    if not planted.size:
        return 0.0
    found = rate * (1 - np.searchsorted(planted, planted) / len(planted))
    false = (1 - rate) * (1 - np.searchsorted(honest, planted) / len(honest))
    return float(np.mean(found / (found + false)))


@dataclass(frozen=True)
class PowerCurve:
    """Quantiles of the scores of planted errors, from which the power at any cutoff follows.

    An error that was immaterial when the model was fitted scores 0, except in `doubled`.
    """

    sizes: tuple[float, ...]
    overstated: np.ndarray  # sizes x quantiles
    understated: np.ndarray
    doubled: np.ndarray
    material: float
    material_scores: np.ndarray  # quantiles by money
    blind: str  # a sentence on where a doubled amount passed the default range, or ""
    trial: "Trial | None" = field(default=None, compare=False, repr=False)  # never saved

    def at(self, cutoff: float, currency: str) -> Sensitivity:
        over, under = (
            (scores > cutoff).mean(axis=1) for scores in (self.overstated, self.understated)
        )
        covered = float(np.mean(self.material_scores > cutoff))
        return described(self.sizes, over, under, self.material, covered, self.blind, currency)


def described(
    sizes: tuple[float, ...],
    overstated: np.ndarray,
    understated: np.ndarray,
    material: float,
    covered: float,
    blind: str,
    currency: str,
) -> Sensitivity:
    """The shares of planted errors that were flagged, by size, with sentences that tell them."""
    over = dict(zip(sizes, overstated.tolist(), strict=True))
    under = np.where(np.array(sizes) < 1, understated, np.nan)
    statements = [
        f"An overstatement of 20% would be flagged {how_often(over[0.2])}; one of 5%, "
        f"{how_often(over[0.05])}; a doubled amount, {how_often(over[1.0])}.",
        f"An overstatement of {money(material, currency)} would be flagged in rows that "
        f"hold {covered:.0%} of the money.",
        blind,
    ]
    said = tuple(filter(None, statements))
    return Sensitivity(sizes, (*over.values(),), (*under.tolist(),), material, covered, said)


class Trial(NamedTuple):
    """Held-out rows in which errors can be planted."""

    held_out: Prediction
    amounts: np.ndarray
    codes: pd.DataFrame  # the columns by which blind spots are named, the most telling first
    cutoff: float

    def power(self, materiality: float) -> PowerCurve:
        sizes, ranks = np.abs(self.amounts), (QUANTILES * len(self.amounts)).astype(int)

        def scores(size: float | np.ndarray, least: float = materiality) -> np.ndarray:
            wrong = self.held_out.transform.rounded(self.amounts * (1 + size))
            found = self.held_out.residuals(wrong)
            return np.where(np.abs(wrong - found.expected) > least, found.score, 0.0)

        material = materiality or float(f"{np.median(sizes):.1g}")
        return PowerCurve(
            SIZES,
            np.sort([scores(size) for size in SIZES])[:, ranks],
            np.sort([scores(-size) for size in SIZES])[:, ranks],
            np.sort(scores(1.0, least=0.0))[ranks],
            material,
            np.quantile(scores(material / sizes), QUANTILES, weights=sizes, method="inverted_cdf"),
            blind_spots(self.codes, sizes, scores(1.0) <= self.cutoff),
            self,
        )


def blind_spots(codes: pd.DataFrame, sizes: np.ndarray, missed: np.ndarray) -> str:
    """A sentence on where a doubled amount was `missed`, or "" if it seldom was."""
    if missed.mean() < 0.02:
        return ""
    share, groups = sizes[missed].sum() / sizes.sum(), []
    passed = "nearly all" if 0.995 <= missed.mean() < 1 else f"{missed.mean():.0%}"
    said = f"A doubled amount passed in {passed} of the rows tried, with {share:.0%} of their money"
    for column in codes.columns[:MOST_BLIND_NAMED]:
        code, labels = pd.factorize(codes[column])
        rows, misses, lost = (np.bincount(code + 1, x)[1:] for x in (None, missed, sizes * missed))
        weak = np.flatnonzero((misses > rows / 2) & (rows >= FEWEST_IN_GROUP))
        groups += [(lost[at], f"{column} '{labels[at]}'") for at in weak]
    names = [name for _, name in sorted(groups, reverse=True)[:MOST_BLIND_NAMED]]
    return f"{said}, above all in {series(names)}." if names else f"{said}."


def how_often(share: float) -> str:
    """'7 times in 10', 'almost never'."""
    if share >= 0.995 or share <= 0.005:
        return "nearly always" if share > 0.5 else "almost never"
    if share >= 0.95 or share <= 0.05:
        return f"{count(round(100 * share), 'time')} in 100"
    return f"{count(round(10 * share), 'time')} in 10"
