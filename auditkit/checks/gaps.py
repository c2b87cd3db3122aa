"""Numbers missing from a series that the client issues."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.numbering import at_places, counters, has_endings
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.checks.strength import counted
from auditkit.checks.wording import named
from auditkit.keys import Runs, code_hashes, sort_order
from auditkit.phrases import count, is_or_are, quoted
from auditkit.records.evidence import Evidence, TableColumn

FEWEST_NUMBERS = 5
UNBROKEN = 0.7  # of a series' numbers must be followed by the very next one
LEAST_COVER = 0.1  # with fewer of the rows, unbroken runs are batches from suppliers
NEW_RANGE = 1000  # a jump this long, and longer than the series, starts a range such as a new year
MOST_LEADS = 50
TABLE_COLUMNS = (
    TableColumn("before", "Last before the gap", "label"),
    TableColumn("after", "First after it", "label"),
    TableColumn("missing", "Numbers missing", "count"),
)


class Stretches(NamedTuple):
    """Unbroken stretches of numbers, each in the series of one stem."""

    stem: np.ndarray
    first: np.ndarray
    last: np.ndarray
    rows: np.ndarray
    least_party: np.ndarray  # hashes, which differ if several parties share the stretch
    most_party: np.ndarray

    def take(self, at: np.ndarray) -> "Stretches":
        return Stretches(*(each[at] for each in self))

    def numbers(self, step: int) -> np.ndarray:
        return (self.last - self.first) // step + 1

    def merged(self, step: int) -> "Stretches":
        """With those that overlap or follow on joined, in order of stem and number."""
        stem, first, last, rows, least, most = self.take(sort_order(self.stem, self.first))
        reach = pd.Series(last).groupby(Runs(stem).group).cummax().to_numpy()
        joined = Runs(stem, np.cumsum(first - np.roll(reach, 1) > step))
        extent = stem[joined.starts], first[joined.starts], reach[joined.ends]
        return Stretches(*extent, joined.total(rows), joined.lowest(least), joined.highest(most))

    def count_up_to(self, numbers: np.ndarray, step: int) -> np.ndarray:
        """For each number, how many in the stretches of one series are no higher."""
        started = self.first.searchsorted(numbers, side="right")
        beyond = np.maximum(np.append(0, self.last)[started] - numbers, 0)
        return np.append(0, self.numbers(step).cumsum())[started] - -(-beyond // step)


def run(scope: Scope) -> Outcome:
    step, document = scope.parameters.gap_step, scope.columns.document
    parts = scope.map(_stretches, scope.shared(has_endings))
    every = Stretches(*map(np.concatenate, zip(*parts, strict=True))).merged(step)
    is_own = _in_own_series(every, step)
    own, others = every.take(is_own), every.take(~is_own)
    if not is_own.any() or own.rows.sum() < LEAST_COVER * every.rows.sum():
        raise Skipped(
            f"{document} holds no unbroken series that the parties share, and suppliers' own "
            "numbers have natural gaps. Pass --document with a number that the client issues, "
            "and --party none if each party has its own series."
        )
    # Credit notes often take their numbers from the invoices' series, behind a letter.
    borrowed = others._replace(stem=0 * others.stem).merged(step)
    gaps = _beside_tested_rows(scope, *_gaps(own, borrowed, step))
    tested = f"{count(len(np.unique(own.stem)), 'series', 'series')} of {document}"
    parameters = {"gap_step": str(step)}
    if not gaps:
        return Outcome(f"No number is missing beside a tested row in {tested}.", parameters)
    missing = count(sum(numbers for _, _, numbers in gaps), "number")
    summary = f"{count(len(gaps), 'gap')} in {tested}, with {missing} missing."
    found = [
        Evidence(
            f"{count(numbers, 'number')} {is_or_are(numbers)} missing between "
            f"{named(document, before)} and {quoted(after)}.",
            records=(),
            amount=0.0,
            strength=numbers,
            supporting=place >= MOST_LEADS,
        )
        for place, (before, after, numbers) in enumerate(gaps)
    ]
    table = None
    if len(gaps) > MOST_LEADS:
        summary += f" The {MOST_LEADS} longest are leads, and the table of gaps has them all."
        table = pd.DataFrame(gaps, columns=[column.name for column in TABLE_COLUMNS])
    found = counted(found, int(every.rows.sum()))
    return Outcome(summary, parameters, found, table, "Gaps", TABLE_COLUMNS)


def _stretches(entries: Entries, endings: bool) -> Stretches:
    """Each row starts as a stretch of its own."""
    at, stem, number = entries.shared(counters, endings)
    party = entries.columns.party
    hashed = code_hashes(entries.table[party])[at] if party else np.zeros(len(at), np.uint64)
    rows = Stretches(stem, number, number, np.ones_like(at), hashed, hashed)
    return rows.merged(entries.parameters.gap_step)


def _in_own_series(every: Stretches, step: int) -> np.ndarray:
    """Series that are nearly unbroken and, if there are several parties, shared among them."""
    series, lengths = Runs(every.stem), every.numbers(step)
    shared = (every.least_party != every.most_party) & (lengths > 1)
    shared |= (every.least_party == every.most_party.max(initial=0)).all()
    numbers = series.total(lengths)
    unbroken = numbers - series.lengths >= UNBROKEN * (numbers - 1)
    return (unbroken & (numbers >= FEWEST_NUMBERS) & series.highest(shared))[series.group]


def _gaps(own: Stretches, borrowed: Stretches, step: int) -> tuple[np.ndarray, np.ndarray]:
    """How many numbers each gap lacks, and the `Counters.place` on either side of it."""
    series = Runs(own.stem)
    after = np.flatnonzero(series.place > 0)
    low, high = own.last[after - 1], own.first[after]
    missing = (high - low - 1) // step
    listed = missing < np.maximum(NEW_RANGE, series.total(own.numbers(step)))[series.group[after]]
    # A book's own range starts on a round thousand, or just after it.
    listed &= (high % NEW_RANGE > step) | (missing < NEW_RANGE / 10)
    missing -= borrowed.count_up_to(high - 1, step) - borrowed.count_up_to(low, step)
    listed &= missing > 0
    return missing[listed], (own.stem[after, None] + np.column_stack([low, high]))[listed]


def _beside_tested_rows(
    scope: Scope, missing: np.ndarray, sides: np.ndarray
) -> list[tuple[str, str, int]]:
    """Those gaps, the longest first: the numbers on either side, and how many are missing."""
    if not len(missing):
        return []
    endings = scope.shared(has_endings)
    entries = scope.select(at_places, sides.ravel(), endings)
    numbered = counters(entries, endings)
    order = sort_order(numbered.place, ~entries.tested[numbered.at])
    rows = numbered.at[order][numbered.place[order].searchsorted(sides)]
    listed = sort_order(-missing)
    listed = listed[entries.tested[rows[listed]].any(axis=1)]
    before, after = entries.document_text.to_numpy()[rows[listed].T]
    return list(zip(before, after, missing[listed].tolist(), strict=True))


CHECK = Check("gaps", "Gaps in a numbered series", run, needs=("document",), suits="both")
