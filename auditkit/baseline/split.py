"""Which rows are normal, which are tested, and which cannot be scored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.columns.marks import Marks
from auditkit.records.columns import Columns
from auditkit.records.ledger import Ledger
from auditkit.records.review import Review


@dataclass(frozen=True)
class RowSplit:
    """Divides any chunk into reference and tested rows, by its marks and a reviewer's notes."""

    marks: Marks
    errors: tuple[int, ...] = ()  # records that a reviewer found to be wrong
    trusted: tuple[int, ...] = ()  # records that a reviewer explained, with `trust_explained`

    @classmethod
    def of(cls, marks: Marks, review: Review, trust_explained: bool) -> "RowSplit":
        trusted = review.records("Explained") if trust_explained else []
        return cls(marks, tuple(review.records("Error")), tuple(trusted))

    def eligible(self, chunk: Ledger) -> np.ndarray:
        return ~self.marks.known(chunk) & ~chunk.table.index.isin(self.errors)

    def learnable(self, chunk: Ledger) -> np.ndarray:
        """The reference rows or, if nothing is marked, all that are not known to be bad."""
        return self.reference(chunk) if self.marks.marked else self.eligible(chunk)

    def reference(self, chunk: Ledger) -> np.ndarray:
        normal = self.marks.normal(chunk) | chunk.table.index.isin(self.trusted)
        return normal & self.eligible(chunk)


def unreadable(chunk: Ledger, columns: Columns) -> pd.Series:
    """By record, the sentences that name its modelled cells which could not be read."""
    reasons: dict[int, str] = {}
    for name in dict.fromkeys((columns.target, *columns.using)):
        for record, sentence in chunk.unreadable.get(name, {}).items():
            reasons[record] = f"{reasons.get(record, '')} {sentence}".lstrip()
    found = pd.Series(reasons, dtype="str")
    return found[found.index.isin(chunk.table.index)]


def readable(chunk: Ledger, columns: Columns) -> np.ndarray:
    """The rows that have an amount, and no modelled cell that could not be read."""
    has_amount = chunk.table[columns.target].notna().to_numpy()
    return has_amount & ~chunk.table.index.isin(unreadable(chunk, columns).index)
