"""Document numbers: their series and counters, and the slips of the hand that change them."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.scope import DOCUMENT, PARTY, Scope
from auditkit.checks.wording import date_of
from auditkit.keys import BLANK, Runs, code_hashes, joint_ids, sort_order

MOST_DIGITS = 18
ENDING = r"\D+|\D\d{2,4}"  # what may follow the counter: a letter, or a year
ENDED, MOST_ENDINGS = 0.8, 100  # the share of numbers that have one, and how many kinds there are
SHORTEST = 4  # among shorter numbers, one edit is no coincidence worth a look
NEIGHBOURS = 99  # numbers this close were issued in one batch
MONTH = 26  # days, at least
CHANCY = ("in one character", "by two swapped characters")  # as numbers of one series may differ
# Spaces, punctuation and dashes. With \s in it, pandas would match it row by row in Python.
SEPARATORS = "[\t-/:-@\\[-`{-~\xa0\u2000-\u2015\u202f\u3000]+"
DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{1,4}")
LAST_NUMBER = re.compile(r"(.*?)(\d{1,18})(\D*)", re.DOTALL)


class Counters(NamedTuple):
    """The rows whose number has a counter, with that counter and the stem that names its series."""

    at: np.ndarray
    stem: np.ndarray  # a hash, which is the same in every partition
    number: np.ndarray

    @property
    def place(self) -> np.ndarray:
        """One value for both, so that neighbours in a series differ by one."""
        return self.stem + self.number


def counters(entries: Entries, ending_first: bool) -> Counters:
    """With `ending_first`, 0042/2025 counts as number 42 of the series /2025."""
    text = entries.document_text
    if ending_first:
        text = text.str.replace(rf"^(.*\d)({ENDING})$", r"\2 \1", regex=True)
    stems = text.str.rstrip("0123456789")
    start = stems.str.len().to_numpy()
    digits = text.str.len().to_numpy() - start
    at = np.flatnonzero((digits > 0) & (digits <= MOST_DIGITS))
    at = at[sort_order(start[at])]
    alike, text, number = Runs(start[at]), text.iloc[at], np.zeros(len(at), dtype=np.int64)
    for first, end in zip(alike.starts, alike.ends + 1, strict=True):
        number[first:end] = text.iloc[first:end].str[start[at[first]] :].astype("int64[pyarrow]")
    return Counters(at, code_hashes(stems).view(np.int64)[at], number)


def at_places(entries: Entries, places: np.ndarray, ending_first: bool) -> np.ndarray:
    """The rows whose `Counters.place` is among those."""
    numbered = entries.shared(counters, ending_first)
    return numbered.at[pd.Index(numbered.place).isin(places)]


def has_endings(scope: Scope) -> bool:
    """Whether nearly all the numbers have one of a few endings, as in 0042/2025."""
    ended, numbered = np.sum(scope.map(_count_endings), axis=0)
    if ended <= ENDED * numbered:
        return False
    numbers = scope.add_up(_numbers_by_ending, by=PARTY + DOCUMENT)
    few = min(MOST_ENDINGS, numbers.sum() // 5)
    return bool(numbers.nlargest(few).sum() > ENDED * numbers.sum())


def _count_endings(entries: Entries) -> tuple[int, int]:
    ended = entries.document_text.str.contains(rf"\d(?:{ENDING})$")
    return int(ended.sum()), int((entries.document != BLANK).sum())


def _numbers_by_ending(entries: Entries) -> pd.Series:
    at = np.unique(joint_ids(entries.party, entries.document), return_index=True)[1]
    text = entries.document_text.iloc[at[entries.document[at] != BLANK]].str.lower()
    return text.str.replace(rf"^.*?\d({ENDING})$", r"\1", regex=True).value_counts()


def plain(numbers: pd.Series) -> pd.Series:
    """Numbers without case, punctuation, spaces or leading zeros."""
    bare = numbers.str.lower().str.replace(SEPARATORS, "", regex=True)
    return bare.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def slip(one: str, other: str, day: int, later: int) -> str | None:
    """How two `plain` numbers of those days differ, if it is by a slip of the hand."""
    short, long = sorted((one, other), key=len)
    if len(long) < SHORTEST or one == other:
        return None
    at = _first_difference(short, long)
    if len(short) < len(long):
        telling = len(short) >= SHORTEST and any(map(str.isdigit, short))
        if telling and short == re.sub(r"\D", "", long):
            return "only by letters"
        if short[at:] == long[at + 1 :] and not in_one_batch(short, long):
            return "by one added character"
        before, found, after = long.partition(short)
        return "by an added word" if telling and found and (before + after).isalpha() else None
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
    at, shorter = 0, min(len(one), len(other))
    while at < shorter and one[at] == other[at]:
        at += 1
    return at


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
