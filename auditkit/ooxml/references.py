"""Column letters and numbers, which count from 1.

Reading a ledger needs only these two functions, and so is spared the import of openpyxl.
"""

from functools import cache


@cache
def column_letters(number: int) -> str:
    more, last = divmod(number - 1, 26)
    return (column_letters(more) if more else "") + chr(ord("A") + last)


@cache
def column_number(letters: str) -> int:
    return sum((ord(one) - ord("A") + 1) * 26**at for at, one in enumerate(letters.upper()[::-1]))
