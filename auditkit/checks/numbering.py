"""Document numbers taken apart into a stem, which names a series, and a counter."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.scope import Scope
from auditkit.keys import BLANK, code_hashes, run_starts

DIGITS = "0123456789"
MOST_DIGITS = 18
ENDING = r"(\D+|\D\d{2,4})$"  # what may follow the counter: a letter, or a year
SAMPLE = 500


class Counters(NamedTuple):
    """The rows whose number has a counter, in order of stem and counter."""

    at: np.ndarray
    stem: np.ndarray  # a hash, which is the same in every partition
    number: np.ndarray


def counters(entries: Entries, ending_first: bool) -> Counters:
    """With `ending_first`, 0042/2025 counts as number 42 of the series /2025."""
    text = entries.document_text
    if ending_first:
        text = text.str.replace(r"^(.*\d)" + ENDING, r"\2 \1", regex=True)
    stems = text.str.rstrip(DIGITS)
    start = stems.str.len().to_numpy()
    digits = text.str.len().to_numpy() - start
    stem = code_hashes(stems).view(np.int64)
    usable = (digits > 0) & (digits <= MOST_DIGITS)
    number = np.zeros(len(text), dtype=np.int64)
    for length in np.unique(start[usable]):
        rows = usable & (start == length)
        number[rows] = text[rows].str.slice(length).astype("int64[pyarrow]")
    at = np.flatnonzero(usable)
    at = at[np.lexsort((number[at], stem[at]))]
    return Counters(at, stem[at], number[at])


def issued_in(entries: Entries, ending_first: bool) -> np.ndarray:
    """For each row whose number has its own place in an unbroken run, the stem; else BLANK.

    A mistyped number either lands outside any run or on another party's number.
    """
    at, stem, number = counters(entries, ending_first)
    step = np.where(stem[1:] == stem[:-1], np.diff(number), -1)
    place = np.append(0, np.cumsum(step != 0))[: len(at)]
    starts = run_starts(place)
    follows = step[starts[1:] - 1] == 1
    party = entries.party[at]
    one_party = np.minimum.reduceat(party, starts) == np.maximum.reduceat(party, starts)
    placed = one_party & (np.append(False, follows) | np.append(follows, False))
    issued = np.full(len(entries.units), BLANK)
    issued[at] = np.where(placed[place], stem, BLANK)
    return issued


def has_endings(scope: Scope) -> bool:
    """Whether nearly all the numbers have one of a few endings, as in 0042/2025."""
    sample = pd.concat(scope.map(_sample)).drop_duplicates().sort_index().head(SAMPLE)
    endings = sample.str.extract(r"\d" + ENDING, expand=False)
    return bool(
        len(sample) and endings.notna().mean() > 0.8 and endings.nunique() <= len(sample) / 5
    )


def _sample(entries: Entries) -> pd.Series:
    """The distinct numbers that hash lowest, by hash."""
    numbers = entries.document_text[entries.document_text != ""].drop_duplicates()
    hashes = pd.util.hash_array(numbers.to_numpy(object), categorize=False)
    return numbers.set_axis(hashes).iloc[np.argsort(hashes)[:SAMPLE]]
