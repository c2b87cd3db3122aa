"""Gives each row of a chunk its role, its measures and its verdict."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from auditkit.columns.marks import Marks
from auditkit.errors import InputError
from auditkit.keys import fingerprints
from auditkit.model.detector import Detector
from auditkit.records.columns import Columns
from auditkit.records.findings import ROLES
from auditkit.records.ledger import Ledger
from auditkit.records.review import Review


@dataclass(frozen=True)
class Roles:
    """Which rows are the reference, and which may be learnt from."""

    marks: Marks
    errors: tuple[int, ...] = ()  # records that a reviewer found to be wrong
    trusted: tuple[int, ...] = ()  # records that a reviewer explained, with `trust_explained`

    @classmethod
    def of(cls, marks: Marks, review: Review, trust_explained: bool) -> "Roles":
        trusted = review.records("Explained") if trust_explained else []
        return cls(marks, tuple(review.records("Error")), tuple(trusted))

    def eligible(self, chunk: Ledger) -> np.ndarray:
        return ~self.marks.known(chunk) & ~chunk.table.index.isin(self.errors)

    def reference(self, chunk: Ledger) -> np.ndarray:
        normal = self.marks.normal(chunk) | chunk.table.index.isin(self.trusted)
        return normal & self.eligible(chunk)


@dataclass(frozen=True)
class Examiner:
    """All that is needed to judge any chunk of one ledger, here or on another machine."""

    detector: Detector
    columns: Columns
    roles: Roles
    # The measures of the rows that were learnt from, each from a fit that left the row out:
    # the ledger's own by record, and another file's by the `fingerprints` of `twin_columns`.
    own: pd.DataFrame = field(default_factory=pd.DataFrame)
    twins: pd.DataFrame = field(default_factory=pd.DataFrame)
    twin_columns: tuple[str, ...] = ()

    def examine(self, chunk: Ledger) -> pd.DataFrame:
        """`Detector.judge`'s frame, with role, known, twin, recorded and currency."""
        table, currency = chunk.table, self.columns.currency
        measures, twin = self.measure(chunk)
        judged = self.detector.judge(table, measures)
        if len(unread := unreadable(chunk, self.columns)):
            judged.loc[unread.index, "reason"] = unread
        return judged.assign(
            role=pd.array(ROLES, dtype="str").take(self.roles.reference(chunk).astype(np.intp)),
            known=self.roles.marks.known(chunk),
            twin=twin,
            recorded=table[self.columns.target],
            currency=table[currency].fillna("") if currency else "",
        )

    def measure(self, chunk: Ledger) -> tuple[pd.DataFrame, np.ndarray]:
        """The measures, and which rows have a twin in the reference file.

        No row vouches for itself: one that was learnt from takes its held-out measures.
        """
        check_currency(chunk, self.columns)
        target, scorable = self.columns.target, readable(chunk, self.columns)
        table = chunk.table.assign(**{target: chunk.table[target].where(scorable)})
        own = table.index.isin(self.own.index)
        twin = np.zeros(len(table), dtype=bool)
        pieces = [self.own.loc[table.index[own]]]
        if len(self.twins):
            at = self.twins.index.get_indexer(fingerprints(table, self.twin_columns))
            twin = (at >= 0) & scorable & ~own
            pieces.append(self.twins.iloc[at[twin]].set_axis(table.index[twin]))
        others = ~own & ~twin
        if others.all():
            return self.detector.measure(table), twin
        if others.any():
            pieces.append(self.detector.measure(table[others]))
        return pd.concat([piece for piece in pieces if len(piece)]).reindex(table.index), twin


def check_currency(chunk: Ledger, columns: Columns) -> None:
    if chunk.currency not in (None, columns.currency):
        raise InputError(
            f"The ledger has several currencies in {chunk.currency!r}, and the rows learnt from "
            "do not. Learn from rows that have them, or pass --currency none."
        )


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
