"""Numbers missing from a series that the client issues."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.detect.classic.entries import Entries
from auditkit.detect.classic.outcome import Listing, Outcome, Skipped, require
from auditkit.detect.keys import BLANK, code_ids, run_starts
from auditkit.detect.wording import named
from auditkit.phrases import count
from auditkit.records.checks import Pattern

DIGITS = "0123456789"
MOST_DIGITS = 18
FEWEST_NUMBERS = 5
UNBROKEN = 0.7  # of a series' numbers must be followed by the very next one
NEW_RANGE = 1000  # a jump this long, and longer than the series, starts a range such as a new year
ENDING = r"(\D+|\D\d{2,4})$"  # what may follow the counter: a letter, or a year
SAMPLE = 500


@dataclass(frozen=True)
class Gap:
    missing: int
    before: int  # the positions of the rows on each side
    after: int


def run(entries: Entries) -> Outcome:
    require(entries, "document")
    step = entries.parameters.gap_step
    at, stem, number = _counters(entries)
    own = list(_own_series(entries, at, stem, number))
    if not own:
        raise Skipped(
            f"{entries.columns.document} holds no unbroken series. Suppliers' own numbers have "
            "natural gaps; pass --document with a number that the client issues."
        )
    # Credit notes often take their numbers from the invoices' series, behind a letter.
    borrowed = np.unique(number[~np.isin(stem, [stem[rows[0]] for rows in own])])
    gaps = [gap for rows in own for gap in _gaps(entries, at[rows], number[rows], borrowed)]
    gaps.sort(key=lambda gap: -gap.missing)
    patterns = tuple(_pattern(entries, gap) for gap in gaps[: entries.parameters.listed])
    tested = count(len(own), "series", "series")
    summary = f"No number is missing beside a tested row in {tested} of {entries.columns.document}."
    if gaps:
        summary = (
            f"{count(len(gaps), 'gap')} in {tested} of {entries.columns.document}, with "
            f"{count(sum(gap.missing for gap in gaps), 'number')} missing."
        )
    return Outcome(summary, {"gap_step": str(step)}, Listing(patterns, len(gaps)))


def _counters(entries: Entries) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that end in a number, the text before it as an id, and it; in order of both."""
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
    return at, stem[at], number[at]


def _ending_first(text: pd.Series) -> pd.Series:
    """0042/2025 as /2025 0042, where nearly all the numbers have one of a few endings."""
    sample = text.iloc[:: max(len(text) // SAMPLE, 1)]
    sample = sample[sample != ""].drop_duplicates()
    endings = sample.str.extract(r"\d" + ENDING, expand=False)
    if len(sample) and endings.notna().mean() > 0.8 and endings.nunique() <= len(sample) / 5:
        return text.str.replace(r"^(.*\d)" + ENDING, r"\2 \1", regex=True)
    return text


def _own_series(
    entries: Entries, at: np.ndarray, stem: np.ndarray, number: np.ndarray
) -> Iterator[np.ndarray]:
    """Series that are nearly unbroken and, if there are several parties, shared among them."""
    starts = run_starts(stem)
    ends = np.append(starts[1:], len(stem))[: len(starts)]
    long = ends - starts >= FEWEST_NUMBERS
    several_parties = entries.party.max(initial=0) > 0
    for start, end in zip(starts[long], ends[long], strict=True):
        steps = np.diff(number[start:end])
        steps = steps[steps > 0]
        if (
            len(steps) + 1 < FEWEST_NUMBERS
            or (steps == entries.parameters.gap_step).mean() < UNBROKEN
        ):
            continue
        party = entries.party[at[start:end]]
        party = party[party != BLANK]
        # Where each party's numbers stand together, they are that party's own.
        mixed = (np.diff(party) != 0).sum() >= len(pd.unique(party)) or len(set(party[:9])) > 2
        if mixed or not several_parties or not len(party):
            yield np.arange(start, end)


def _gaps(
    entries: Entries, at: np.ndarray, number: np.ndarray, borrowed: np.ndarray
) -> Iterator[Gap]:
    starts = run_starts(number)
    tested = np.logical_or.reduceat(entries.tested[at], starts)
    at, number = at[starts], number[starts]
    missing = (np.diff(number) - 1) // entries.parameters.gap_step
    in_range = missing < max(NEW_RANGE, len(number))
    missing -= borrowed.searchsorted(number[1:]) - borrowed.searchsorted(number[:-1], side="right")
    for one in np.flatnonzero((missing > 0) & in_range & (tested[1:] | tested[:-1])):
        yield Gap(int(missing[one]), at[one], at[one + 1])


def _pattern(entries: Entries, gap: Gap) -> Pattern:
    before, after = (entries.document_text.iloc[row] for row in (gap.before, gap.after))
    reason = (
        f"{count(gap.missing, 'number')} {'is' if gap.missing == 1 else 'are'} missing between "
        f"{named(entries.columns.document, before)} and {named('', after).strip()}."
    )
    return Pattern(reason, (), 0.0)
