"""The part that each column plays."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Relation:
    """An exact relation among columns: result = factor x (sum or product of the terms)."""

    result: str
    operation: Literal["sum", "product"]
    terms: tuple[str, ...]
    signs: tuple[int, ...]  # +1 or -1 for each term of a sum
    factor: float = 1.0


@dataclass(frozen=True)
class Columns:
    target: str
    using: tuple[str, ...]
    date: str | None = None
    party: str | None = None
    document: str | None = None
    currency: str | None = None
    show: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()

    @property
    def shared(self) -> tuple[str, ...]:
        """The only columns that the HTML and the JSON may carry, as they get forwarded."""
        names = (self.document, self.date, self.party, *self.using, self.currency, self.target)
        return tuple(dict.fromkeys(name for name in (*names, *self.show) if name is not None))
