"""Dates written as text, or as numbers that stand for dates."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditkit.lexicon import MONTHS
from auditkit.read.values.text import each_distinct, matches

STAMP = "datetime64[us]"
NO_DATE = np.datetime64("NaT", "us")
SERIALS = (18_000, 73_000)  # about 1950 to 2100
LAST_SHORT_YEAR = 49  # 49 is 2049 and 50 is 1950

MONTH = rf"(?:{'|'.join(MONTHS)})[a-zà-žά-я]{{0,9}}"
GAP = r"(?:[-/., ]{1,3}| de )"
ORDINAL = r"\d{1,2}(?:st|nd|rd|th|er)?"
YEAR = r"(?:\d{4}|\d\d)"
DAY_PART = "|".join(
    (
        r"\d{4}(?:[-/]|\. ?)\d{1,2}(?:[-/]|\. ?)\d{1,2}",
        r"\d{4}[年년] ?\d{1,2}[月월] ?\d{1,2}[日일]",
        rf"\d{{1,2}}(?:[-/]|\. ?)\d{{1,2}}(?:[-/']|\. ?){YEAR}",
        rf"{ORDINAL}{GAP}?{MONTH}{GAP}?{YEAR}",
        rf"{MONTH}{GAP}{ORDINAL}{GAP}{YEAR}",
        rf"\d{{4}}{GAP}{MONTH}{GAP}\d{{1,2}}",
    )
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[,.]? )?"
TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
ZONE = r"(?: ?(?:[a-z]{3,4}|z)?(?: ?[-+]\d\d(?::?\d\d)?)?)"
DATE = rf"^{WEEKDAY}(?P<day>{DAY_PART})(?: ?[гr])?\.?(?:(?:[T:]|,? +)(?P<time>{TIME}){ZONE})?$"
ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
PERIOD = rf"^(?:{MONTH}{GAP}{YEAR}|\d{{4}}[-/]\d\d|\d{{1,2}}/\d{{4}})$"  # a month: Jan-24, 2024-01
LIKE_PERIOD = r"^\D+[-/., ]\d{2,4}$|^\d+[-/]\d+$"  # quicker to compile


@dataclass(frozen=True)
class Dates:
    """Each entry read day first and month first; NaT where it cannot be."""

    day_first: np.ndarray
    month_first: np.ndarray


def _day(year: str, month: int | str, day: int | str) -> np.datetime64:
    century = 0 if len(year) == 4 else 2000 if int(year) <= LAST_SHORT_YEAR else 1900
    try:
        return np.datetime64(date(century + int(year), int(month), int(day)), "us")
    except ValueError:
        return NO_DATE


def _both_orders(text: str) -> tuple[np.datetime64, np.datetime64]:
    """A day or a month, read day first and month first."""
    numbers = re.findall(r"\d+", text)
    year_first = len(numbers[0]) == 4
    year = numbers.pop(0 if year_first else -1)
    starts = (name[:size] for name in re.findall(r"[^\W\d]+", text) for size in range(9, 2, -1))
    named = [MONTHS[start] for start in starts if start in MONTHS]
    if named:
        numbers.insert(0, str(named[0]))
    first, second = (*numbers, "1")[:2]
    if named or year_first or len(numbers) == 1:
        return (_day(year, first, second),) * 2
    return _day(year, second, first), _day(year, first, second)


def _time_of_day(text: str) -> np.timedelta64:
    numbers = re.findall(r"\d+(?:\.\d+)?", text.replace(",", "."))
    hours, minutes, seconds = (*map(float, numbers), 0, 0, 0)[:3]
    if text.endswith("m"):
        hours = hours % 12 + 12 * text.endswith("pm")
    return np.timedelta64(round((hours * 3600 + minutes * 60 + seconds) * 1e6), "us")


def read_dates(text: pa.Array, candidates: np.ndarray) -> Dates:
    """Read the `candidates`, which match `DATE`, and months. Times stay as written, in any zone."""
    both = np.full((len(text), 2), NO_DATE)
    iso = candidates & matches(text, ISO)
    with suppress(pa.ArrowInvalid):  # one impossible date sends them all the slow way
        stamps = text.filter(iso).cast(pa.timestamp("us"))
        both[iso] = stamps.to_numpy(zero_copy_only=False)[:, None]
        candidates = candidates & ~iso
    if candidates.any():
        parts = pc.extract_regex(pc.utf8_lower(text.filter(candidates)), f"(?i){DATE}")
        days = each_distinct(parts.field("day"), _both_orders, STAMP)
        times = each_distinct(parts.field("time"), _time_of_day, "timedelta64[us]")
        both[candidates] = days + times[:, None]
    if matches(text, LIKE_PERIOD).any() and (periods := matches(text, PERIOD)).any():
        both[periods] = each_distinct(pc.utf8_lower(text.filter(periods)), _both_orders, STAMP)
    return Dates(both[:, 0], both[:, 1])


def from_serials(serials: np.ndarray, epoch: np.datetime64) -> np.ndarray:
    """Excel's day counts as dates, to the second."""
    return epoch + (np.rint(serials * 86_400) * 1e6).astype("timedelta64[us]")


def dates_from_numbers(numbers: np.ndarray, epoch: np.datetime64) -> np.ndarray:
    """20240131, and the day counts that Excel shows when a date loses its format."""
    dates = np.full(len(numbers), NO_DATE)
    serial = (numbers >= SERIALS[0]) & (numbers <= SERIALS[1])
    dates[serial] = from_serials(numbers[serial], epoch)
    numbers = np.where(numbers > 1e13, numbers // 1e6, numbers)  # 20240131235959
    packed = (numbers >= 1900_01_01) & (numbers <= 2100_12_31) & (numbers == np.floor(numbers))
    packed |= numbers == 9999_12_31  # how many systems write "never"
    digits = pa.array(numbers[packed].astype(np.int64)).cast(pa.string())
    dates[packed] = each_distinct(digits, lambda s: _day(s[:4], s[4:6], s[6:]), STAMP)
    return dates
