"""Numbers missing from a series that the client issues."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.numbering import counters
from auditkit.checks.outcome import Listing, Outcome, Skipped, require
from auditkit.checks.wording import named
from auditkit.keys import run_starts
from auditkit.phrases import count, is_or_are
from auditkit.records.evidence import Evidence

FEWEST_NUMBERS = 5
UNBROKEN = 0.7  # of a series' numbers must be followed by the very next one
LEAST_COVER = 0.1  # with fewer of the rows, unbroken runs are batches from suppliers
NEW_RANGE = 1000  # a jump this long, and longer than the series, starts a range such as a new year


@dataclass(frozen=True)
class Gap:
    missing: int
    before: int  # the positions of the rows on each side
    after: int


def run(entries: Entries) -> Outcome:
    require(entries, "document")
    step = entries.parameters.gap_step
    at, stem, number = entries.shared(counters)
    own = list(_own_series(entries, at, stem, number))
    if not own or sum(map(len, own)) < LEAST_COVER * len(at):
        raise Skipped(
            f"{entries.columns.document} holds no unbroken series that the parties share, and "
            "suppliers' own numbers have natural gaps. Pass --document with a number that the "
            "client issues, and --party none if each party has its own series."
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
        follows, numbers = steps == entries.parameters.gap_step, (steps > 0).sum() + 1
        if numbers < FEWEST_NUMBERS or follows.sum() < UNBROKEN * (numbers - 1):
            continue
        party = entries.party[at[start:end]]
        if not several_parties or (follows & (np.diff(party) != 0)).any():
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


def _pattern(entries: Entries, gap: Gap) -> Evidence:
    before, after = (entries.document_text.iloc[row] for row in (gap.before, gap.after))
    reason = (
        f"{count(gap.missing, 'number')} {is_or_are(gap.missing)} missing between "
        f"{named(entries.columns.document, before)} and {named('', after).strip()}."
    )
    return Evidence(reason, (), 0.0)
