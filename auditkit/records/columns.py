"""The part that each column plays."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Relation:
    """An exact relation that gives the `result` column from the `terms`.

    sum: the terms, each with its sign. product: `factor` x the terms. rate: the one term x any of
    the `rates`. balance: the result in the row before, plus the terms with their signs.
    """

    result: str
    operation: Literal["sum", "product", "rate", "balance"]
    terms: tuple[str, ...]
    signs: tuple[int, ...] = ()
    factor: float = 1.0
    # A product's term enters as 1 + step x term, unless its step is 0.
    steps: tuple[float, ...] = ()
    rates: tuple[float, ...] = ()
    newest_first: bool = False  # a balance that runs up the sheet
    within: str | None = None  # the column whose values each have their own balance
    tolerance: float = 0.0  # what rounding can explain
    slack: tuple[float, ...] = ()  # how far each term of a product may itself have been rounded

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.terms, self.result)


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
