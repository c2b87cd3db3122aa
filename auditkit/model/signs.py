"""Whether a credit or a zero is ordinary for a row."""

from dataclasses import dataclass, replace

import numpy as np

from auditkit.model.inputs import Inputs

ORDINARY = 0.006  # a sign that such rows have this often needs no explanation
EXCEPTIONAL = 0.05  # but where a column all but settles the sign, one this rare does
WITNESSES = 3  # rows that must have a sign before it can be ordinary
STRENGTHS = (0.01, 1.0, 10.0, 100.0)
LEAST_GAIN = 4.0  # in log-likelihood, before a column is believed


@dataclass(frozen=True)
class Signs:
    """Counts of negative, zero and positive amounts, by the one column that foretells them."""

    number: int  # that column's position among the numbers, or -1
    code: int  # or among the codes, or -1
    counts: np.ndarray  # groups x 3; the last group is for new codes
    strength: float  # the weight of the whole ledger's shares, in rows
    settled: bool = False  # whether the column all but settles the sign

    def chances(self, inputs: Inputs, own: np.ndarray | None = None) -> np.ndarray:
        """Rows x 3. `own` gives the amounts of rows that were counted, to leave each out."""
        counts = self.counts[_groups(inputs, self.number, self.code)]
        if own is not None:
            counts = counts - np.eye(3)[sign_class(own)]
        overall = self.counts.sum(axis=0)
        counts = counts * (overall >= WITNESSES)
        if self.settled:
            counts = counts * (counts >= EXCEPTIONAL * counts.sum(axis=1, keepdims=True))
        shares = np.where(overall >= WITNESSES, overall / overall.sum(), 1e-6)
        chances = (counts + self.strength * shares) / (counts.sum(axis=1) + self.strength)[:, None]
        if not self.settled and shares[0] >= ORDINARY / 2:
            # Where credit notes are a part of the business, any party may have its first.
            chances[:, 0] = np.maximum(chances[:, 0], ORDINARY)
        return chances


# Every sign is ordinary, so that only sizes are compared.
ANY_SIGN = Signs(-1, -1, np.full((1, 3), 1000.0), 1.0)


def sign_class(amounts: np.ndarray) -> np.ndarray:
    return (amounts >= 0).astype(np.intp) + (amounts > 0)


def expected_sign(chances: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """The recorded sign where that is ordinary, otherwise the likeliest one."""
    own = sign_class(recorded)
    ordinary = chances[np.arange(len(own)), own] >= ORDINARY
    return np.where(ordinary, own, chances.argmax(axis=1)) - 1.0


def sign_cost(chances: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    return -np.log(chances[np.arange(len(recorded)), sign_class(recorded)])


def fit_signs(inputs: Inputs, amounts: np.ndarray) -> Signs:
    classes = sign_class(amounts)

    def counted(number: int, code: int, strength: float) -> Signs:
        groups = _groups(inputs, number, code)
        size = max(groups.max() + 2, 5)
        counts = np.bincount(groups * 3 + classes, minlength=size * 3).reshape(size, 3)
        return Signs(number, code, counts.astype(float), strength)

    def cost(signs: Signs) -> float:
        believed = LEAST_GAIN * (max(signs.number, signs.code) >= 0)
        return believed + sign_cost(signs.chances(inputs, amounts), amounts).sum()

    candidates = [counted(-1, -1, 1.0)]
    if (np.bincount(classes) >= WITNESSES).sum() < 2:
        return candidates[0]
    columns = [(at, -1) for at in range(inputs.numbers.shape[1])]
    columns += [(-1, at) for at in range(inputs.codes.shape[1])]
    best = min((counted(*column, 1.0) for column in columns), key=cost, default=candidates[0])
    candidates += [counted(best.number, best.code, strength) for strength in STRENGTHS]
    chosen = min(candidates, key=cost)
    if cost(chosen) >= cost(candidates[0]) / 2:
        return chosen
    return replace(chosen, strength=min(chosen.strength, 0.03), settled=True)


def _groups(inputs: Inputs, number: int, code: int) -> np.ndarray:
    if number >= 0:
        values = inputs.numbers[:, number]
        return np.where(np.isnan(values), 3, sign_class(values))
    return inputs.codes[:, code].astype(np.intp) if code >= 0 else np.zeros(len(inputs), np.intp)
