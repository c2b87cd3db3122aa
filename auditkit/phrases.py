"""How figures and lists are written in sentences."""

from collections.abc import Iterable
from decimal import Decimal

LONGEST_VALUE = 60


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
