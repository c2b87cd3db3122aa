"""The second opinion: how rare a row's amount and columns are together."""

from dataclasses import dataclass

import numpy as np

from auditkit.model.arrays import some_rows
from auditkit.model.cross_checks import CrossCheck, fit_cross_check
from auditkit.model.design import Line, learn_line
from auditkit.model.expectation import Learnt
from auditkit.model.inputs import Inputs
from auditkit.model.scale import Ruler
from auditkit.model.smooth import Features, learn_features
from auditkit.model.tail import Tail, fit_tail
from auditkit.settings import Settings

MOST_LEARNT = 10_000
MOST_CAUSES = 3


@dataclass(frozen=True)
class View:
    """The amount, the numbers and the codes' effects. Not dates: every later row has a new one."""

    names: tuple[str, ...]
    ruler: Ruler
    numbers: tuple[tuple[int, Line], ...]
    codes: tuple[tuple[int, np.ndarray], ...]

    def of(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        numbers = [line.terms(inputs.numbers[:, at])[0] for at, line in self.numbers]
        codes = [effects[inputs.codes[:, at]] for at, effects in self.codes]
        return np.column_stack([self.ruler.residual(amounts, np.zeros(1)), *numbers, *codes])


@dataclass(frozen=True)
class Opinion:
    view: View
    features: Features
    checks: tuple[CrossCheck, ...]
    tails: tuple[Tail, ...]

    def measure(self, inputs: Inputs, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first check's score, and the least chance of any check, allowing for their number."""
        if not self.checks:
            return np.full(len(amounts), np.nan), np.full(len(amounts), np.nan)
        return self._measure(self.features.of(self.view.of(inputs, amounts)))

    def causes(self, inputs: Inputs, amounts: np.ndarray) -> list[list[str]]:
        """For each row, the columns which, if they were usual, would make it least rare."""
        x = self.features.of(self.view.of(inputs, amounts))
        rows, width = x.shape
        unusual = np.argsort(-np.abs(x), axis=1, kind="stable")[:, : 2 * MOST_CAUSES]
        variants = np.repeat(x[:, None], unusual.shape[1] + 1, axis=1)
        np.put_along_axis(variants[:, 1:], unusual[:, :, None], 0.0, axis=2)
        chances = np.log(self._measure(variants.reshape(-1, width))[1]).reshape(rows, -1)
        relief = chances[:, 1:] - chances[:, :1]
        order = np.argsort(-relief, axis=1, kind="stable")[:, :MOST_CAUSES]
        telling = np.take_along_axis(relief, order, 1) >= 0.4 * relief.max(axis=1, keepdims=True)
        telling[:, 0] = True
        names = np.array(self.view.names, dtype=object)[np.take_along_axis(unusual, order, 1)]
        return [list(row[kept]) for row, kept in zip(names, telling, strict=True)]

    def _measure(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = [check.score(x) for check in self.checks]
        chances = [tail.chance(score) for tail, score in zip(self.tails, scores, strict=True)]
        return scores[0], np.minimum(np.min(chances, axis=0) * len(chances), 1.0)


def fit_opinion(learnt: Learnt, target: str, settings: Settings) -> Opinion:
    """Learns from half the normal rows at most, and takes its chances from the rest."""
    training, view = learnt.training, _view(learnt, target)
    values = view.of(training.inputs, training.amounts)
    features = learn_features(values[~learnt.odd])
    x = features.of(values[~learnt.odd])
    learning = np.zeros(len(x), dtype=bool)
    learning[some_rows(len(x), min(len(x) // 2, MOST_LEARNT), settings.seed)] = True
    checks = tuple(fit_cross_check(name, x[learning], settings) for name in settings.cross_check)
    rest = x[~learning][some_rows(int((~learning).sum()), MOST_LEARNT, settings.seed)]
    return Opinion(view, features, checks, tuple(fit_tail(check.score(rest)) for check in checks))


def _view(learnt: Learnt, target: str) -> View:
    training, effects = learnt.training, learnt.expectation.smooth.linear.effects
    schema, inputs = training.schema, training.inputs
    numbers = [at for at, number in enumerate(schema.numbers) if not number.is_date]
    names = [schema.numbers[at].column for at in numbers]
    names += [schema.codes[at].column for at in schema.own_codes]
    return View(
        (target, *names),
        training.form.ruler,
        tuple((at, learn_line(inputs.numbers[:, at], training.form.logged[at])) for at in numbers),
        tuple(
            (at, training.layout.by_level(at, effects, len(schema.codes[at].levels)))
            for at in schema.own_codes
        ),
    )
