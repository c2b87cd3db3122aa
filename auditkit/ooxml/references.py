"""Cell references such as B2:D9. Columns and rows count from 1."""

import re
from functools import cache

CORNER = re.compile(r"\$?([A-Za-z]+)\$?(\d+)")


@cache
def column_letters(number: int) -> str:
    more, last = divmod(number - 1, 26)
    return (column_letters(more) if more else "") + chr(ord("A") + last)


@cache
def column_number(letters: str) -> int:
    return sum((ord(one) - ord("A") + 1) * 26**at for at, one in enumerate(letters.upper()[::-1]))


def edges(cells: str) -> tuple[int, int, int, int]:
    """Left, top, right and bottom. A range that names no cell counts as A1."""
    corners = CORNER.findall(cells) or [("A", "1")]
    (left, top), (right, bottom) = corners[0], corners[-1]
    return column_number(left), int(top), column_number(right), int(bottom)


def absolute(cells: str) -> str:
    return CORNER.sub(r"$\1$\2", cells)
