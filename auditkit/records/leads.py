"""Leads: the matters worth following up, each with its rows, its money and its evidence."""

from dataclasses import dataclass

import numpy as np

from auditkit.records.evidence import Evidence


@dataclass(frozen=True)
class Sign:
    """One piece of a lead's evidence, and the check that gave it."""

    test: str  # the check's name
    title: str
    evidence: Evidence


@dataclass(frozen=True)
class History:
    """The amounts of the party or item that a lead is about, to plot the lead's rows among."""

    subject: str  # Vendor 'Acme'
    dates: np.ndarray | None  # datetime64, in order; None if the ledger has no dates
    amounts: np.ndarray
    in_lead: np.ndarray
    rows: int  # of the subject; the arrays may hold a sample of them


@dataclass(frozen=True)
class Lead:
    """One matter to follow up. Evidence about the same rows is merged into one lead."""

    number: int  # its rank, from 1
    priority: str  # high, medium or low
    records: tuple[int, ...]  # all its rows; empty where none is at fault, as with a gap
    at_stake: float  # never negative
    currency: str
    reason: str
    signs: tuple[Sign, ...]  # the weightiest first
    pooled: bool = False  # it lists many weak cases together, each a matter of its own
    history: History | None = None  # only the first leads have one

    @property
    def tests(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(sign.test for sign in self.signs))

    @property
    def kind(self) -> str:
        """The title of the check that gave its weightiest evidence."""
        return self.signs[0].title

    def says(self, sign: Sign) -> bool:
        """Whether its reason has that sign's, even without the subject that they share."""
        subject, _, rest = sign.evidence.reason.partition("': ")
        return subject in self.reason and rest[1:] in self.reason


@dataclass(frozen=True)
class Stake:
    """The high and medium leads of one kind in one currency, and their money."""

    kind: str
    currency: str
    leads: int
    at_stake: float
