"""What a check is, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from auditkit.checks.scope import Scope
from auditkit.checks.wording import money_by_currency
from auditkit.phrases import count
from auditkit.records.evidence import Evidence, TableColumn
from auditkit.records.ledger import Choice

# What a sign is about: the size of an amount, a second payment, an approval limit, an amount's
# digits, a date, who a party is, or a journal's entry as a whole.
Family = Literal["", "size", "repeat", "limit", "digits", "timing", "party", "entry"]


class Skipped(Exception):
    """The check does not apply. The message says why."""


class Unusable(Skipped):
    """The check cannot use a file that was given for it, so the message is also a warning."""


@dataclass(frozen=True)
class Outcome:
    """A check's conclusion, the parameters behind it, and its evidence in any order."""

    summary: str
    parameters: dict[str, str] = field(default_factory=dict)
    evidence: Sequence[Evidence] = ()
    table: pd.DataFrame | None = None
    table_title: str = ""
    table_columns: tuple[TableColumn, ...] = ()
    headline: str = ""
    warnings: tuple[str, ...] = ()
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Check:
    """One test of a ledger.

    `run` reaches the rows only through its `Scope`, saying by which key it must see them
    together. It therefore works unchanged in memory, in chunks and on a cluster.
    """

    name: str  # as `--tests` and `Result.checks` spell it
    title: str
    run: Callable[[Scope], Outcome]
    needs: tuple[str, ...] = ()  # column roles, without which it is skipped
    optional: bool = True  # whether `--tests` can leave it out
    chosen_with: str = ""  # another check whose name in `--tests` chooses this one too
    # Checks of one family see one fact in different ways, so only the strongest counts in a lead.
    # A check with none is independent of all others.
    family: Family = ""
    # In a journal each amount has its opposite, which a test of payments would take for a reversal.
    suits: Literal["lists", "journals", "both"] = "lists"
    # Which of the thresholds and rules can change its result: `THRESHOLDS` if it reads verdicts or
    # ranges. A rerun that changes only the others uses the last result again.
    depends_on: tuple[str, ...] = ()


def summarise(
    evidence: Sequence[Evidence], noun: str, plural: str = "", money_is: str = "in all"
) -> str:
    """'3 reversals: 6 rows, 120.00 in all.'"""
    if not evidence:
        return f"No {plural or noun + 's'} among the tested rows."
    rows = len({record for each in evidence for record in each.records})
    return (
        f"{count(len(evidence), noun, plural)}: {count(rows, 'row')}, {total(evidence)} {money_is}."
    )


def total(evidence: Sequence[Evidence]) -> str:
    """The money in question, by currency."""
    return money_by_currency([e.amount for e in evidence], [e.currency for e in evidence])


def quiet_note(how_many: int, noun: str, why: str, plural: str = "") -> str:
    """A sentence on look-alikes that were passed over, to follow a summary."""
    return f" Not listed: {count(how_many, noun, plural)} {why}." if how_many else ""
