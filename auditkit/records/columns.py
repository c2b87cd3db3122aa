"""The part that each column plays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from auditkit.settings import COLUMN_ROLES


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


@dataclass(frozen=True, init=False)
class Columns:
    """The amount under test, its predictors, and the column in each role that has one.

    Each role of `COLUMN_ROLES` is also a keyword and an attribute: `Columns(..., party="Vendor")`
    has `.party == "Vendor"`, and `.date is None`.
    """

    target: str
    using: tuple[str, ...]
    currency: str | None  # the column that tells currencies apart, if there are several
    sole_currency: str | None  # else the one currency, where the file states it
    show: tuple[str, ...]
    relations: tuple[Relation, ...]
    roles: dict[str, str]

    def __init__(
        self,
        target: str,
        using: tuple[str, ...],
        *,
        currency: str | None = None,
        sole_currency: str | None = None,
        show: tuple[str, ...] = (),
        relations: tuple[Relation, ...] = (),
        roles: Mapping[str, str | None] | None = None,
        **named: str | None,
    ) -> None:
        given = {**(roles or {}), **named}
        if unknown := given.keys() - COLUMN_ROLES.keys():
            raise TypeError(f"{sorted(unknown)} are not column roles.")
        filled = {role: given[role] for role in COLUMN_ROLES if given.get(role) is not None}
        vars(self).update(
            target=target,
            using=using,
            currency=currency,
            sole_currency=sole_currency,
            show=show,
            relations=relations,
            roles=filled,
        )

    def __getattr__(self, role: str) -> str | None:
        if role not in COLUMN_ROLES:
            raise AttributeError(role)
        return self.roles.get(role)

    @property
    def sides_cancel(self) -> bool:
        """Whether it is a journal with a row for each side of an entry."""
        return self.entry is not None and self.contra is None

    @property
    def shared(self) -> tuple[str, ...]:
        """The only columns that the HTML and the JSON may carry, as they get forwarded."""
        names = (self.document, *self.roles.values(), *self.using, self.currency, self.target)
        return tuple(dict.fromkeys(name for name in (*names, *self.show) if name is not None))
