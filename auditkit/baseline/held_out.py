"""The measures of rows that were learnt from, each taken from a fit that left the row out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.keys import fingerprints


@dataclass(frozen=True)
class HeldOut:
    """Held-out measures, found again by record number or else by the cells in `columns`.

    A row that was learnt from would vouch for itself, so these replace its ordinary measures.
    """

    measures: pd.DataFrame
    columns: tuple[str, ...] = ()

    @classmethod
    def by_cells(
        cls, measures: pd.DataFrame, table: pd.DataFrame, columns: tuple[str, ...]
    ) -> "HeldOut":
        """Equal rows vouch for each other, so all of them take the highest of their scores."""
        keyed = measures.set_axis(fingerprints(table, columns))
        keyed = keyed.sort_values("score", ascending=False, kind="stable")
        return cls(keyed[~keyed.index.duplicated()], columns)

    def find(self, table: pd.DataFrame) -> pd.DataFrame:
        """The measures of those rows of `table` that were learnt from, with its index."""
        keys = fingerprints(table, self.columns) if self.columns else table.index
        at: np.ndarray = self.measures.index.get_indexer(keys)
        return self.measures.iloc[at[at >= 0]].set_axis(table.index[at >= 0])
