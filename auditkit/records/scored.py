"""Ledger rows together with what the model said of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auditkit.records.ledger import Ledger


@dataclass(frozen=True)
class ScoredRows:
    """Some or all of a ledger's records, and a frame of their results with the same index.

    Rows of an earlier file, which checks may look back into, have negative record numbers.
    """

    ledger: Ledger
    results: pd.DataFrame

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, name: str) -> np.ndarray:
        """One column of the results."""
        return self.results[name].to_numpy()

    @cached_property
    def tested(self) -> np.ndarray:
        return (self.results["role"] == "tested").to_numpy()

    def take(self, positions: np.ndarray) -> "ScoredRows":
        """Those records alone, without the file's other rows and its unreadable cells."""
        table, places = self.ledger.table.iloc[positions], self.ledger.places.iloc[positions]
        ledger = replace(
            self.ledger, table=table, places=places, set_aside=(), unreadable={}, colored=None
        )
        return ScoredRows(ledger, self.results.iloc[positions])

    @classmethod
    def concat(cls, parts: Sequence["ScoredRows"]) -> "ScoredRows":
        """The parts as one, in the ledger's order and with earlier files first."""
        if len(parts) == 1:
            return parts[0]
        table = pd.concat([part.ledger.table for part in parts])
        places = pd.concat([part.ledger.places for part in parts])
        results = pd.concat([part.results for part in parts])
        joined = cls(replace(parts[0].ledger, table=table, places=places), results)
        return joined.take(np.lexsort((np.abs(table.index), table.index >= 0)))


def renumbered(ledger: Ledger, records: pd.Index) -> Ledger:
    """The same rows under other record numbers."""
    old = ledger.table.index
    return replace(
        ledger,
        table=ledger.table.set_axis(records),
        places=ledger.places.set_axis(records),
        unreadable={
            name: dict(zip(records[old.get_indexer(list(cells))], cells.values(), strict=True))
            for name, cells in ledger.unreadable.items()
        },
        colored=None if ledger.colored is None else ledger.colored.set_axis(records),
    )
