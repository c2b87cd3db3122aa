"""The second opinion: is a row's combination of values rare among the normal rows?"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from auditkit.errors import find_name
from auditkit.model.arrays import Standardiser, some_rows
from auditkit.model.calibration import Calibration, calibrate
from auditkit.model.cross_checks.autoencoder import fit_autoencoder
from auditkit.model.cross_checks.envelope import fit_envelope
from auditkit.model.cross_checks.forest import fit_forest
from auditkit.model.cross_checks.ocsvm import fit_ocsvm
from auditkit.model.design import Term, terms_of
from auditkit.model.expectation import AmountModel
from auditkit.model.inputs import Inputs
from auditkit.model.transform import TargetTransform
from auditkit.settings import CROSS_CHECKS, Settings

MOST_ROWS = 10_000
MOST_CAUSES = 3


class NoveltyDetector(Protocol):
    """A fitted method that scores rows by how unlike the normal rows they are."""

    @property
    def note(self) -> str:
        """The method in a sentence or two, with any sampling or approximation."""

    def score(self, x: np.ndarray) -> np.ndarray:
        """Higher is odder. A row's score does not depend on the other rows."""


@dataclass(frozen=True)
class NoveltyFeatures:
    """The amount, the numbers and the codes' effects. Not dates: every later row has a new one."""

    transform: TargetTransform
    terms: tuple[Term, ...]
    codes: tuple[tuple[int, np.ndarray], ...]  # each code's position, and its effect by level

    def of(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        numbers = [term.of(inputs) for term in self.terms]
        codes = [effects[inputs.codes[:, at]] for at, effects in self.codes]
        return np.column_stack([self.transform.residual(amounts, np.zeros(1)), *numbers, *codes])


@dataclass(frozen=True)
class CrossCheck:
    """Novelty detectors, each with the calibration of its scores. They never see a residual."""

    names: tuple[str, ...]  # of the features
    features: NoveltyFeatures
    standardiser: Standardiser
    detectors: tuple[tuple[NoveltyDetector, Calibration], ...]

    @property
    def notes(self) -> list[str]:
        return [detector.note for detector, _ in self.detectors]

    def measure(self, inputs: Inputs, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first detector's score, and the least chance of any, allowing for their number."""
        if not self.detectors:
            return np.full(len(amounts), np.nan), np.full(len(amounts), np.nan)
        return self._measure(self.standardiser.of(self.features.of(inputs, amounts)))

    def causes(self, inputs: Inputs, amounts: np.ndarray) -> list[list[str]]:
        """For each row, the columns which, if they were usual, would make it least rare."""
        x = self.standardiser.of(self.features.of(inputs, amounts))
        rows, width = x.shape
        unusual = np.argsort(-np.abs(x), axis=1, kind="stable")[:, : 2 * MOST_CAUSES]
        variants = np.repeat(x[:, None], unusual.shape[1] + 1, axis=1)
        np.put_along_axis(variants[:, 1:], unusual[:, :, None], 0.0, axis=2)
        chances = np.log(self._measure(variants.reshape(-1, width))[1]).reshape(rows, -1)
        relief = chances[:, 1:] - chances[:, :1]
        order = np.argsort(-relief, axis=1, kind="stable")[:, :MOST_CAUSES]
        telling = np.take_along_axis(relief, order, 1) >= 0.4 * relief.max(axis=1, keepdims=True)
        telling[:, 0] = True
        names = np.array(self.names, dtype=object)[np.take_along_axis(unusual, order, 1)]
        return [list(row[kept]) for row, kept in zip(names, telling, strict=True)]

    def _measure(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = [(detector.score(x), calibration) for detector, calibration in self.detectors]
        chances = [calibration.chance(score) for score, calibration in scores]
        return scores[0][0], np.minimum(np.min(chances, axis=0) * len(chances), 1.0)


def learn_cross_check(
    model: AmountModel,
    inputs: Inputs,
    amounts: np.ndarray,
    usual: np.ndarray,
    target: str,
    settings: Settings,
) -> CrossCheck:
    """Learns from half the `usual` rows at most, and takes its chances from the rest."""
    encoder, linear = model.encoder, model.smooth.mean.linear
    names, terms, codes = [target], [], []
    for main, number in zip(linear.spec.main_terms, encoder.numbers, strict=True):
        if not number.is_date:
            names.append(number.column)
            terms.append(terms_of(inputs, main.number, main.function == "log")[0])
    for at in encoder.own_codes:
        names.append(encoder.codes[at].column)
        codes.append((at, linear.spec.by_level(at, linear.effects, len(encoder.codes[at].levels))))
    features = NoveltyFeatures(model.smooth.transform, tuple(terms), tuple(codes))
    values = features.of(inputs[usual], amounts[usual])
    standardiser = Standardiser.learn(values)
    x = standardiser.of(values)
    learning = some_rows(len(x), min(len(x) // 2, MOST_ROWS), settings.seed)
    rest = np.delete(x, learning, axis=0)
    rest = rest[some_rows(len(rest), MOST_ROWS, settings.seed)]
    fitted = (fit_cross_check(name, x[learning], settings) for name in settings.cross_check)
    detectors = tuple((detector, calibrate(detector.score(rest))) for detector in fitted)
    return CrossCheck(tuple(names), features, standardiser, detectors)


def fit_cross_check(name: str, x: np.ndarray, settings: Settings) -> NoveltyDetector:
    """Learns from normal rows, whose columns are finite and roughly standardised."""
    name = find_name(name, CROSS_CHECKS, "cross-check")
    x = np.asarray(x, dtype=float)
    if name == "forest":
        return fit_forest(x, settings.seed, settings.forest_params)
    others: dict[str, Callable[..., NoveltyDetector]] = {
        "ocsvm": fit_ocsvm,
        "envelope": fit_envelope,
        "autoencoder": fit_autoencoder,
    }
    with threadpool_limits(1):  # sums split among threads differ in their last digits
        return others[name](x, settings.seed)
