"""Whether two document numbers are one number mistyped, or two numbers of a series."""

import re

import pandas as pd

from auditkit.checks.wording import date_of

SHORTEST = 4  # among shorter numbers, one edit is no coincidence worth a look
NEIGHBOURS = 99  # numbers this close were issued in one batch
MONTH = 26  # days, at least
CHANCY = ("in one character", "by two swapped characters")  # as numbers of one series may differ
DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{1,4}")
LAST_NUMBER = re.compile(r"(.*?)(\d{1,18})(\D*)", re.DOTALL)


def plain(numbers: pd.Series) -> pd.Series:
    """Numbers without case, punctuation, spaces or leading zeros."""
    bare = numbers.str.lower().str.replace(r"[\s!-/:-@\[-`{-~–—]+", "", regex=True)
    return bare.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def slip(one: str, other: str, day: int, later: int) -> str | None:
    """How two `plain` numbers of those days differ, if it is by a slip of the hand."""
    short, long = sorted((one, other), key=len)
    if len(long) < SHORTEST or one == other:
        return None
    if len(short) >= SHORTEST and short.isdigit() and short == re.sub(r"\D", "", long):
        return "only by letters"
    at = _first_difference(short, long)
    if len(short) < len(long):
        added = short[at:] == long[at + 1 :] and not in_one_batch(short, long)
        if added:
            return "by one added character"
        has_number = len(short) >= SHORTEST and any(map(str.isdigit, short))
        before, found, after = long.partition(short)
        return "by an added word" if has_number and found and (before + after).isalpha() else None
    if short[at + 1 :] == long[at + 1 :]:
        how = None if _counts_up(short, long, at, later - day) else "in one character"
    elif short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]:
        how = "by two swapped characters"
    else:
        return None
    return None if day != later and spells_date(one, day) and spells_date(other, later) else how


def in_one_batch(one: str, other: str) -> bool:
    """Whether the numbers are near neighbours in one series, as 1041 and 1042 or 7A and 7B are."""
    first, second = LAST_NUMBER.fullmatch(one), LAST_NUMBER.fullmatch(other)
    if first and second and (first[1], first[3]) == (second[1], second[3]):
        return abs(int(first[2]) - int(second[2])) <= NEIGHBOURS
    at = _first_difference(one, other)
    return len(one) == len(other) and one[at + 1 :] == other[at + 1 :]


def _first_difference(one: str, other: str) -> int:
    unlike = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unlike, min(len(one), len(other)))


def _counts_up(one: str, other: str, at: int, days_apart: int) -> bool:
    """Whether the one character that differs is a counter: a last digit, a part or a month."""
    if one[at].isdigit() != other[at].isdigit():
        return False
    step = abs(ord(one[at]) - ord(other[at]))
    if step <= 2 and days_apart >= MONTH:
        return True
    if not one[at].isdigit():
        return step == 1
    is_last = not one[at + 1 : at + 2].isdigit()
    return is_last and (step <= 2 or not 0 < days_apart < MONTH)


def spells_date(number: str, day: int) -> bool:
    """Whether the number is made from its own date, as many are where the supplier gave none."""
    *_, month, of_month = date_of(day).split("-")
    return bool(DATE.fullmatch(number)) or any(
        digits.lstrip("0") in number for digits in (month + of_month, of_month + month)
    )
