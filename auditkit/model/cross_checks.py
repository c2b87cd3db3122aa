"""The second opinion: is a row's combination of values rare among the normal rows?"""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from auditkit import worker
from auditkit.errors import find_name
from auditkit.model import forest
from auditkit.model.arrays import Standardiser, some_rows
from auditkit.model.calibration import Calibration, calibrate
from auditkit.model.design import Term, terms_of
from auditkit.model.inputs import Inputs
from auditkit.model.prediction import TargetTransform
from auditkit.model.training import Training
from auditkit.settings import CROSS_CHECKS, Settings

GROSS = 25  # spreads from the regression: such a row is not learnt from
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


class CrossCheckFit:
    """A cross-check that the worker process is fitting, while the expectation is trained.

    It learns from half the rows at most, and takes its chances from the rest.
    """

    def __init__(self, training: Training, target: str, settings: Settings) -> None:
        encoder, inputs, fit = training.encoder, training.inputs, training.regression
        names, terms, codes = [target], [], []
        for main, number in zip(fit.spec.main_terms, encoder.numbers, strict=True):
            if not number.is_date:
                names.append(number.column)
                terms.append(terms_of(inputs, main.number, main.function == "log")[0])
        for at in encoder.own_codes:
            names.append(encoder.codes[at].column)
            codes.append((at, fit.spec.by_level(at, fit.effects, len(encoder.codes[at].levels))))
        self._names, self._seed = tuple(names), settings.seed
        self._features = NoveltyFeatures(fit.transform, tuple(terms), tuple(codes))
        self._values = self._features.of(inputs, training.amounts)
        near = fit.usable & (np.abs(fit.residuals) < GROSS * fit.noise.at(fit.fitted))
        usual = np.flatnonzero(near | ~training.spec.has_size(training.amounts))
        self._standardiser = Standardiser.learn(self._values[usual])
        self._learnt = usual[some_rows(len(usual), min(len(usual) // 2, MOST_ROWS), self._seed)]
        x = self._standardiser.of(self._values[self._learnt])
        self._fits = [_submit(name, x, settings) for name in settings.cross_check]

    def result(self, outliers: np.ndarray) -> CrossCheck:
        rest = np.setdiff1d(np.flatnonzero(~outliers), self._learnt, assume_unique=True)
        x = self._standardiser.of(self._values[rest[some_rows(len(rest), MOST_ROWS, self._seed)]])
        fitted = (each.result() for each in self._fits)
        detectors = tuple((detector, calibrate(detector.score(x))) for detector in fitted)
        return CrossCheck(self._names, self._features, self._standardiser, detectors)


def fit_cross_check(name: str, x: np.ndarray, settings: Settings) -> NoveltyDetector:
    """Learns from normal rows, whose columns are finite and roughly standardised."""
    return _submit(name, np.asarray(x, dtype=float), settings).result()


def _submit(name: str, x: np.ndarray, settings: Settings) -> Future[NoveltyDetector]:
    name = find_name(name, CROSS_CHECKS, "cross-check")
    if name == "forest":
        return worker.submit(forest.fit_forest, x, settings.seed, dict(settings.forest_params))
    from auditkit.model.novelty import fit_novelty

    return worker.submit(fit_novelty, name, x, settings.seed)
