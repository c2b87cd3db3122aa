"""How figures and lists are written in sentences."""

import re
from collections.abc import Iterable
from decimal import Decimal

LONGEST_VALUE = 60
QUOTED = re.compile(r"'[^']*'")


def money(amount: float | Decimal, currency: str = "") -> str:
    """1,840.00, or 1,840.00 EUR."""
    return f"{amount:z,.2f} {currency}".rstrip()


def number(value: float) -> str:
    """A quantity with no idle zeros: 1,200 or 0.0425."""
    if abs(value) < 1:
        return f"{value:z.3g}"
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def count(how_many: int, noun: str, plural: str = "") -> str:
    """1 row, 1,200 rows."""
    return f"{how_many:,} {noun if how_many == 1 else plural or noun + 's'}"


def row_noun(marked: bool) -> str:
    """What to call a row that was learnt from. It is normal only if someone marked it so."""
    return "normal row" if marked else "row"


def series(items: Iterable[str]) -> str:
    """A, B and C."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def is_or_are(how_many: int) -> str:
    return "is" if how_many == 1 else "are"


def quoted(cell: str) -> str:
    """'Toner', cut short if it would swamp the sentence."""
    return f"'{cell}'" if len(cell) <= LONGEST_VALUE else f"'{cell[: LONGEST_VALUE - 3]}...'"


def joined_reasons(reasons: list[str]) -> str:
    """The first, and if that is one sentence, the next that is too. A subject is named once."""
    first, *others = reasons
    second = next((one for one in others if ". " not in QUOTED.sub("", one)), "")
    if not second or ". " in QUOTED.sub("", first):
        return first
    subject, named, rest = second.partition("': ")
    if named and subject in first:
        second = rest[0].upper() + rest[1:]
    return f"{first} {second}"
