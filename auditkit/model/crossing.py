"""A slope for each value of a code, as in pay = hours x the grade's rate + expenses."""

from dataclasses import dataclass

import numpy as np

from auditkit.model.inputs import NEW, Inputs, Schema

MOST_LEVELS = 30
ROWS_PER_LEVEL = 8
MOST_COLUMNS = 12
LEAST_GAIN = 0.3  # the share of the squared residuals that the slopes must explain


@dataclass(frozen=True)
class Crossing:
    number: int
    code: int
    levels: int

    def terms(self, inputs: Inputs) -> list[np.ndarray]:
        values, codes = self._values(inputs), inputs.codes[:, self.code]
        return [values * (codes == level) for level in range(self.levels)]

    def gap(self, inputs: Inputs, slopes: np.ndarray) -> np.ndarray:
        """The variance that a new code adds, as its slope is unknown."""
        return (inputs.codes[:, self.code] == NEW) * self._values(inputs) ** 2 * slopes.var()

    def _values(self, inputs: Inputs) -> np.ndarray:
        return np.nan_to_num(inputs.numbers[:, self.number])


def find_crossing(schema: Schema, inputs: Inputs, residuals: np.ndarray) -> Crossing | None:
    """The number and code whose slopes explain most of the residuals, if that is much."""
    residuals = np.clip(residuals, *np.quantile(residuals, [0.02, 0.98]))
    numbers = [at for at, number in enumerate(schema.numbers) if not number.is_date]
    most = min(MOST_LEVELS, len(inputs) // ROWS_PER_LEVEL)
    codes = [at for at in schema.own_codes if 1 < len(schema.codes[at].levels) <= most]
    best, gain = None, LEAST_GAIN * (residuals @ residuals)
    for code in codes[:MOST_COLUMNS]:
        levels = inputs.codes[:, code]
        for number in numbers[:MOST_COLUMNS]:
            values = np.nan_to_num(inputs.numbers[:, number])
            values -= (np.bincount(levels, values) / np.maximum(np.bincount(levels), 1))[levels]
            products, squares = (np.bincount(levels, values * x) for x in (residuals, values))
            if (found := (products**2 / (squares + 1e-300)).sum()) > gain:
                best, gain = Crossing(number, code, len(schema.codes[code].levels)), found
    return best
