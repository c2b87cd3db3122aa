"""Document numbers taken apart into a stem, which names a series, and a counter."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.keys import BLANK, code_ids, run_starts

DIGITS = "0123456789"
MOST_DIGITS = 18
ENDING = r"(\D+|\D\d{2,4})$"  # what may follow the counter: a letter, or a year
SAMPLE = 500


class Counters(NamedTuple):
    """The rows whose number has a counter, in order of stem and counter."""

    at: np.ndarray
    stem: np.ndarray
    number: np.ndarray


def counters(entries: Entries) -> Counters:
    text = _ending_first(entries.document_text)
    stems = text.str.rstrip(DIGITS)
    start = stems.str.len().to_numpy()
    digits = text.str.len().to_numpy() - start
    stem = code_ids(stems)[0] + 1
    usable = (digits > 0) & (digits <= MOST_DIGITS)
    number = np.zeros(len(text), dtype=np.int64)
    for length in np.unique(start[usable]):
        rows = usable & (start == length)
        number[rows] = text[rows].str.slice(length).astype("int64[pyarrow]")
    at = np.flatnonzero(usable)
    at = at[np.lexsort((number[at], stem[at]))]
    return Counters(at, stem[at], number[at])


def issued_in(entries: Entries) -> np.ndarray:
    """For each row whose number has its own place in an unbroken run, the stem; else BLANK.

    A mistyped number either lands outside any run or on another party's number.
    """
    at, stem, number = entries.shared(counters)
    step = np.where(np.diff(stem) == 0, np.diff(number), -1)
    place = np.append(0, np.cumsum(step != 0))[: len(at)]
    starts = run_starts(place)
    follows = step[starts[1:] - 1] == 1
    party = entries.party[at]
    one_party = np.minimum.reduceat(party, starts) == np.maximum.reduceat(party, starts)
    placed = one_party & (np.append(False, follows) | np.append(follows, False))
    issued = np.full(len(entries.units), BLANK)
    issued[at] = np.where(placed[place], stem, BLANK)
    return issued


def _ending_first(text: pd.Series) -> pd.Series:
    """0042/2025 as /2025 0042, where nearly all the numbers have one of a few endings."""
    sample = text.iloc[:: max(len(text) // SAMPLE, 1)]
    sample = sample[sample != ""].drop_duplicates()
    endings = sample.str.extract(r"\d" + ENDING, expand=False)
    if len(sample) and endings.notna().mean() > 0.8 and endings.nunique() <= len(sample) / 5:
        return text.str.replace(r"^(.*\d)" + ENDING, r"\2 \1", regex=True)
    return text
