"""The rows that outputs show, kept within bounds however long the ledger is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.engine.sample import scramble
from auditkit.findings.priority import is_flagged
from auditkit.records.findings import RESULT_COLUMNS

SAMPLE_ROWS = 2_000
NEAR_ROWS = 1_000  # for each of the two thresholds
KEPT = [*(name for name in RESULT_COLUMNS if name != "priority"), "recorded", "currency", "sign"]
FOR_PRIORITY = ["peer_p", "apart", "gross", "unsupported"]


@dataclass(frozen=True)
class Shortlist:
    """The flagged and unscored rows, those nearest a threshold, and an even sample of all."""

    rows: pd.DataFrame  # KEPT, FOR_PRIORITY and `draw`, the key that picks the even sample
    limit: int | None  # of flagged rows, and again of unscored rows
    near_score: float  # the highest of the tested rows that were let go
    near_forest_p: float  # the lowest

    @classmethod
    def of(cls, judged: pd.DataFrame, places: pd.DataFrame, limit: int | None) -> "Shortlist":
        place = places["source"].to_numpy(np.int64) * 2**40 + places["row"].to_numpy(np.int64)
        rows = judged[KEPT + FOR_PRIORITY].assign(draw=scramble(place))
        return cls(rows, limit, 0.0, 1.0)._trimmed()

    def merge(self, other: "Shortlist") -> "Shortlist":
        return Shortlist(
            pd.concat([self.rows, other.rows]),
            self.limit,
            max(self.near_score, other.near_score),
            min(self.near_forest_p, other.near_forest_p),
        )._trimmed()

    def flagged(self) -> np.ndarray:
        """The highest peer scores, and the rows that only the cross-check flags after those."""
        outside = is_flagged(self.rows)
        flagged = outside | (self.rows["verdict"] == "forest").to_numpy()
        score = self.rows["peer_score"]
        return _lowest(self.limit, flagged, (-score).where(outside, 1 / (1 + score)))

    def unscored(self) -> np.ndarray:
        return _lowest(self.limit, self.rows["verdict"] == "unscored", self.rows.index)

    def sample(self) -> np.ndarray:
        return _lowest(SAMPLE_ROWS, self.rows["verdict"] != "unscored", self.rows["draw"])

    def clear(self) -> np.ndarray:
        """The tested rows that are not flagged."""
        return (
            (self.rows["role"] == "tested")
            & (self.rows["verdict"] == "clear")
            & ~self.rows["apart"]
            & self.rows["score"].notna()
        ).to_numpy()

    def _trimmed(self) -> "Shortlist":
        rows, clear = self.rows, self.clear()
        near = _lowest(NEAR_ROWS, clear, -rows["score"]) | _lowest(
            NEAR_ROWS, clear, rows["forest_p"]
        )
        listed = self.flagged()
        keep = listed | near | self.unscored() | self.sample()
        unlisted = (rows["role"] == "tested").to_numpy() & ~listed & ~(keep & clear)
        return Shortlist(
            rows[keep],
            self.limit,
            float(np.fmax.reduce(rows["score"].to_numpy()[unlisted], initial=self.near_score)),
            float(
                np.fmin.reduce(rows["forest_p"].to_numpy()[unlisted], initial=self.near_forest_p)
            ),
        )


def _lowest(how_many: int | None, among: np.ndarray | pd.Series, keys: pd.Series) -> np.ndarray:
    """Marks the rows with the lowest keys. Of equals, the earlier row is taken."""
    chosen = np.array(among, dtype=bool)
    if how_many is not None and chosen.sum() > how_many:
        values = keys.to_numpy()[chosen]
        last = np.partition(values, how_many - 1)[how_many - 1]
        lower, equal = values < last, values == last
        chosen[chosen] = lower | (equal & (equal.cumsum() <= how_many - lower.sum()))
    return chosen
