"""The expected sign of an amount: whether a credit or a zero is ordinary for such a row."""

from dataclasses import dataclass, replace

import numpy as np

from auditkit.model import tuning
from auditkit.model.inputs import Inputs

SETTLED_PRIOR = 0.03


@dataclass(frozen=True)
class SignTable:
    """The sign to expect of a negative, a zero and a positive amount, by one column's value."""

    number: int  # that column's position among the numbers, or -1
    code: int  # or among the codes, or -1
    expected: np.ndarray  # groups x 3; the last group is for new codes

    def lookup(self, inputs: Inputs) -> np.ndarray:
        return self.expected[_groups(inputs, self.number, self.code)]


@dataclass(frozen=True)
class SignCounts:
    """Counts of negative, zero and positive amounts, by the one column that predicts them."""

    number: int
    code: int
    counts: np.ndarray  # groups x 3
    prior: float  # the weight of the whole ledger's shares, in rows
    settled: bool = False  # whether the column all but settles the sign
    fewest_credits: int = tuning.SIGN_WITNESSES  # before one can be ordinary

    def table(self) -> SignTable:
        return SignTable(self.number, self.code, _expected(self._chances(self.counts)))

    def held_out(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        """As `SignTable.lookup`, for the rows that were counted: none vouches for its own sign."""
        expected = np.array([_expected(chances) for chances in self._less_one_row()])
        return expected[sign_class(amounts), _groups(inputs, self.number, self.code)]

    def losses(self) -> np.ndarray:
        """Groups x 3: the negative log-likelihood of a counted row's sign, leaving the row out."""
        return -np.log(np.diagonal(self._less_one_row(), axis1=0, axis2=2))

    def loss(self, inputs: Inputs, amounts: np.ndarray) -> np.ndarray:
        return self.losses()[_groups(inputs, self.number, self.code), sign_class(amounts)]

    def _less_one_row(self) -> np.ndarray:
        """The chances without a credit, without a zero and without a charge."""
        return np.array([self._chances(np.maximum(self.counts - row, 0)) for row in np.eye(3)])

    def _chances(self, counts: np.ndarray) -> np.ndarray:
        overall = self.counts.sum(axis=0)
        witnessed = overall >= (self.fewest_credits, tuning.SIGN_WITNESSES, tuning.SIGN_WITNESSES)
        counts = counts * witnessed
        if self.settled:
            least = tuning.EXCEPTIONAL_SIGN * counts.sum(axis=1, keepdims=True)
            counts = counts * (counts >= least)
        shares = np.where(witnessed, overall / overall.sum(), 1e-6)
        chances = (counts + self.prior * shares) / (counts.sum(axis=1) + self.prior)[:, None]
        if not self.settled and shares[0] >= tuning.ORDINARY_SIGN / 2:
            # Where credit notes are a part of the business, any party may have its first.
            chances[:, 0] = np.maximum(chances[:, 0], tuning.ORDINARY_SIGN)
        return chances


ANY_SIGN = SignCounts(-1, -1, np.full((1, 3), 1000.0), 1.0)  # only sizes are compared
KEEP_SIGN = SignTable(-1, -1, np.ones((1, 3), dtype=np.int8))  # the regression gives the sign


def sign_class(amounts: np.ndarray) -> np.ndarray:
    """0 for a negative amount, 1 for a zero and 2 for a positive one."""
    return (amounts >= 0).astype(np.intp) + (amounts > 0)


def count_signs(inputs: Inputs, amounts: np.ndarray) -> SignCounts:
    """By whichever column best predicts the signs of held-out rows, if any does."""
    classes = sign_class(amounts)

    def counted(number: int, code: int, prior: float) -> SignCounts:
        groups = _groups(inputs, number, code)
        size = max(groups.max() + 2, 5)
        counts = np.bincount(groups * 3 + classes, minlength=size * 3).reshape(size, 3)
        return SignCounts(number, code, counts.astype(float), prior)

    def loss(signs: SignCounts) -> float:
        has_column = max(signs.number, signs.code) >= 0
        return tuning.SIGN_GAIN * has_column + (signs.losses() * signs.counts).sum()

    overall = counted(-1, -1, 1.0)
    if (np.bincount(classes) >= tuning.SIGN_WITNESSES).sum() < 2:
        # Even one return, with its negative quantity, shows how the ledger books them.
        agrees = (classes == 0).any() & ((inputs.numbers.T < 0) == (classes == 0)).all(axis=1)
        if agrees.any():
            return replace(
                counted(int(agrees.argmax()), -1, SETTLED_PRIOR), settled=True, fewest_credits=1
            )
        return overall
    columns = [(at, -1) for at in range(inputs.numbers.shape[1])]
    columns += [(-1, at) for at in range(inputs.codes.shape[1])]
    best = min((counted(*column, 1.0) for column in columns), key=loss, default=overall)
    chosen = min(overall, *(replace(best, prior=prior) for prior in tuning.SIGN_PRIORS), key=loss)
    if loss(chosen) >= loss(overall) / 2:
        return chosen
    return replace(chosen, prior=min(chosen.prior, SETTLED_PRIOR), settled=True)


def _expected(chances: np.ndarray) -> np.ndarray:
    """Each sign itself where it is ordinary, and otherwise the likeliest one."""
    likeliest = chances.argmax(axis=1)[:, None]
    return (np.where(chances >= tuning.ORDINARY_SIGN, np.arange(3), likeliest) - 1).astype(np.int8)


def _groups(inputs: Inputs, number: int, code: int) -> np.ndarray:
    if number >= 0:
        values = inputs.numbers[:, number]
        return np.where(np.isnan(values), 3, sign_class(values))
    return inputs.codes[:, code].astype(np.intp) if code >= 0 else np.zeros(len(inputs), np.intp)
