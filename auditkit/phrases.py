"""How figures and lists are written in sentences."""

from collections.abc import Iterable
from decimal import Decimal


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


def series(items: Iterable[str]) -> str:
    """A, B and C."""
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last
