"""The model of one currency: it measures rows, and judges them against a threshold."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditkit.model.assess import Assessment, Bench
from auditkit.model.expectation import Expectation
from auditkit.model.inputs import NEW, Inputs
from auditkit.model.opinion import Opinion
from auditkit.model.precedents import Precedents
from auditkit.model.sensitivity import Trial
from auditkit.model.smooth import Smooth
from auditkit.records.fit import Fit

MEASURES = (
    *("expected", "score", "p_value", "forest_score", "forest_p", "sign", "spread", "new_code"),
    *("peer_expected", "peer_residual", "peer_spread"),
)


@dataclass(frozen=True)
class Peers:
    """A fit that cannot see the party, so that no party is excused by its name."""

    code: int  # the party's position among the codes
    smooth: Smooth


def without_code(inputs: Inputs, code: int) -> Inputs:
    codes = inputs.codes.copy()
    codes[:, code] = 0
    return replace(inputs, codes=codes)


@dataclass(frozen=True)
class Scorer:
    expectation: Expectation
    peers: Peers | None  # needed only if the party is one of the columns used
    opinion: Opinion
    precedents: Precedents
    trial: Trial
    fit: Fit

    def measure(self, table: pd.DataFrame, amounts: np.ndarray) -> np.ndarray:
        """MEASURES x rows."""
        inputs = self.expectation.schema.encode(table)
        bench = peers = self.expectation.bench(inputs)
        if self.peers:
            outlook = self.peers.smooth.outlook(without_code(inputs, self.peers.code))
            peers = Bench(bench.ruler, inputs, outlook)
        return self.measures(bench.assess(amounts), peers, inputs, amounts)

    def measures(
        self, own: Assessment, peers: Bench, inputs: Inputs, amounts: np.ndarray
    ) -> np.ndarray:
        # A price list would excuse a party's habitual price as surely as its name would.
        peer = peers.assess_smoothly(amounts)
        new = (inputs.codes[:, self.expectation.schema.own_codes] == NEW).any(axis=1)
        return np.array(
            [
                *(own.expected, own.score, self.expectation.tail.chance(own.score)),
                *self.opinion.measure(inputs, amounts),
                *(own.sign, own.spread, new, peer.expected, peer.residual, peer.spread),
            ]
        )

    def limits(self, expected: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ruler, reach = self.expectation.smooth.form.ruler, self.fit.cutoff * spread
        return ruler.shifted(expected, -reach), ruler.shifted(expected, reach)

    def chance(self, expected: np.ndarray, spread: np.ndarray, materiality: float) -> np.ndarray:
        """The chance that a normal row is outside its range by a material amount."""
        if not materiality:
            return np.full(len(expected), self.fit.chance)
        ruler = self.expectation.smooth.form.ruler
        sides = [ruler.residual(expected + way * materiality, expected) for way in (-1, 1)]
        scores = np.maximum(np.abs(sides) / spread, self.fit.cutoff)
        return self.expectation.tail.chance(scores).mean(axis=0)

    def with_cutoff(self, cutoff: float) -> "Scorer":
        chance = float(self.expectation.tail.chance(np.array(cutoff)))
        sensitivity = self.trial.at(cutoff, self.fit.currency)
        return replace(
            self, fit=replace(self.fit, cutoff=cutoff, chance=chance, sensitivity=sensitivity)
        )
