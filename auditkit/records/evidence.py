"""What the checks found: pieces of evidence, and each check's result.

Every check weighs its evidence on one scale, so that `findings.leads` can rank them together.

`strength` is rarity, in powers of ten: 2 means that one in 100 comparable subjects of this ledger
shows the sign as strongly, and 0 that it is usual here. It is counted (see `rarity`), or read from
a distribution that was fitted to this ledger. It is never a weight given to a rule, and money has
no part in it. Compare like with like: a repeat by a vendor that always repeats has no strength.

`among` is the number of subjects, such as rows, parties or entries, that could have shown the sign
innocently. Chance alone then gives about `among / 10 ** strength` such signs. A counted rarity
cannot bring that below one, so it takes a second, independent sign to make a lead high. A breach
that honest rows never show, such as a sum that fails, has `among=1`. Where a direction is the rarer
risk, as understatement is, multiply `among` by `RARER_RISK`.

Many rows with one cause are one piece of evidence, or several pieces that name the same `cause`.
`records` are the rows at fault, not the history that they were compared with.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd

from auditkit.records.ledger import Choice

RARER_RISK = 5


def rarity(alike: Any, comparable: Any) -> Any:
    """The strength of a sign that `alike` of the `comparable` subjects show, itself included."""
    return np.log10(np.maximum(comparable, 1) / np.clip(alike, 1, np.maximum(comparable, 1)))


@dataclass(frozen=True)
class Evidence:
    """One matter that a check points to, such as a set of duplicates or a price rise."""

    reason: str  # names only `Columns.shared` values, as it reaches the HTML and the JSON
    records: tuple[int, ...]  # all its rows; empty where none is at fault, as with a gap
    amount: float  # the money in question: the second payment, the excess, the size of an entry
    currency: str = ""
    strength: float = 0.0
    label: str = ""  # a short name for a cause that many flagged rows share
    modelled: bool = False  # it rests on the model's expectation
    among: float | None = None  # None stands for all the ledger's rows
    supporting: bool = False  # it strengthens a lead about the same rows, but makes none
    cause: str = ""  # a check's pieces with one cause and money of like size make one lead
    material_by_nature: bool = False  # it needs an answer even if little money is in question

    @property
    def rows(self) -> int:
        return len(self.records)

    def surprise(self, ledger_rows: int) -> float:
        """Chance alone gives such a sign once in `10 ** surprise` ledgers like this one."""
        return round(self.strength - math.log10(self.among or max(ledger_rows, 1)), 6)


def as_one(cases: Sequence[Evidence], reason: str) -> Evidence:
    """The first of several cases in one currency, with the rows and the money of them all."""
    records = tuple(dict.fromkeys(chain.from_iterable(one.records for one in cases)))
    amount = round(math.fsum(abs(one.amount) for one in cases), 3)
    return replace(cases[0], reason=reason, records=records, amount=amount)


@dataclass(frozen=True)
class TableColumn:
    """How the outputs head and write one column of a check's table."""

    name: str
    heading: str
    kind: Literal["label", "count", "share", "money", "number"]


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check of the whole ledger."""

    name: str
    title: str
    ran: bool
    summary: str  # the result in a sentence or two, or why the check was skipped
    parameters: dict[str, str] = field(default_factory=dict)
    patterns: tuple[Evidence, ...] = ()  # weightiest first
    left_out: int = 0  # further patterns that are counted in the summary but not listed
    table: pd.DataFrame | None = None  # figures behind the summary, such as counts of digits
    table_title: str = ""  # checks with the same title share a sheet
    table_columns: tuple[TableColumn, ...] = ()
    headline: str = ""  # a sentence for the overall result, if the check has earned one
    family: str = ""  # see `Check.family`
    warnings: tuple[str, ...] = ()  # to be said before any result
    choices: tuple[Choice, ...] = ()  # what the check chose for the user

    @cached_property
    def hit(self) -> np.ndarray:
        """Every record that a pattern names, in order."""
        records = chain.from_iterable(pattern.records for pattern in self.patterns)
        return np.unique(np.fromiter(records, dtype=np.int64))
