"""Whether two document numbers are one number mistyped, or two numbers of a series."""

import re
from os.path import commonprefix

import pandas as pd

SHORTEST = 4  # among shorter numbers, one edit is no coincidence worth a look
NEIGHBOURS = 9  # numbers this close were issued in one batch
MONTH = 26  # days
LAST_NUMBER = re.compile(r"(.*?)(\d{1,18})(\D*)", re.DOTALL)


def plain(numbers: pd.Series) -> pd.Series:
    """Numbers without case, punctuation, spaces or leading zeros."""
    bare = numbers.str.lower().str.replace(r"[\s!-/:-@\[-`{-~–—]+", "", regex=True)
    return bare.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def slip(one: str, other: str, days_apart: int) -> str | None:
    """How two `plain` numbers differ, if it is by a slip of the hand."""
    short, long = sorted((one, other), key=len)
    if len(long) < SHORTEST or one == other:
        return None
    if len(short) >= SHORTEST and short.isdigit() and short == re.sub(r"\D", "", long):
        return "only by letters"
    at = len(commonprefix([short, long]))
    if len(short) < len(long):
        added = short[at:] == long[at + 1 :] and not in_one_batch(short, long)
        return "by one added character" if added else None
    if short[at + 1 :] == long[at + 1 :]:
        return None if _counts_up(short, long, at, days_apart) else "in one character"
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return "by two swapped characters" if swapped else None


def in_one_batch(one: str, other: str) -> bool:
    """Whether the numbers are near neighbours in one series, as 1041 and 1042 or 7A and 7B are."""
    first, second = LAST_NUMBER.fullmatch(one), LAST_NUMBER.fullmatch(other)
    if not first or not second or (first[1], first[3]) != (second[1], second[3]):
        at = len(commonprefix([one, other]))
        return len(one) == len(other) and one[at + 1 :] == other[at + 1 :]
    return abs(int(first[2]) - int(second[2])) <= NEIGHBOURS


def _counts_up(one: str, other: str, at: int, days_apart: int) -> bool:
    """Whether the one character that differs is a counter: a last digit, a month or a part."""
    if one[at].isdigit() != other[at].isdigit():
        return False
    next_in_line = abs(ord(one[at]) - ord(other[at])) == 1
    if not one[at].isdigit():
        return next_in_line
    return not one[at + 1 : at + 2].isdigit() or (next_in_line and days_apart >= MONTH)
