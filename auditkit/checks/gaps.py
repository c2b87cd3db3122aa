"""Numbers missing from a series that the client issues."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.numbering import counters, has_endings
from auditkit.checks.protocol import Check, Outcome, Skipped
from auditkit.checks.scope import Scope
from auditkit.checks.strength import counted
from auditkit.checks.wording import named
from auditkit.keys import code_hashes
from auditkit.phrases import count, is_or_are, quoted
from auditkit.records.evidence import Evidence

FEWEST_NUMBERS = 5
UNBROKEN = 0.7  # of a series' numbers must be followed by the very next one
LEAST_COVER = 0.1  # with fewer of the rows, unbroken runs are batches from suppliers
NEW_RANGE = 1000  # a jump this long, and longer than the series, starts a range such as a new year


def run(scope: Scope) -> Outcome:
    step, document = scope.parameters.gap_step, scope.columns.document
    runs = _merged(pd.concat(scope.map(_runs, scope.shared(has_endings))), step)
    own = _in_own_series(runs, step)
    if not own.any() or runs["rows"][own].sum() < LEAST_COVER * runs["rows"].sum():
        raise Skipped(
            f"{document} holds no unbroken series that the parties share, and suppliers' own "
            "numbers have natural gaps. Pass --document with a number that the client issues, "
            "and --party none if each party has its own series."
        )
    # Credit notes often take their numbers from the invoices' series, behind a letter.
    gaps = _gaps(runs[own], _merged(runs[~own].assign(stem=0), step), step)
    tested = count(runs["stem"][own].nunique(), "series", "series")
    summary = f"No number is missing beside a tested row in {tested} of {document}."
    if len(gaps):
        summary = (
            f"{count(len(gaps), 'gap')} in {tested} of {document}, with "
            f"{count(int(gaps['missing'].sum()), 'number')} missing."
        )
    return Outcome(
        summary, {"gap_step": str(step)}, counted(_evidence(scope, gaps), runs["rows"].sum())
    )


def _runs(entries: Entries, endings: bool) -> pd.DataFrame:
    """Unbroken runs of numbers. Each row starts as a run of its own."""
    at, stem, number = counters(entries, endings)
    party = entries.columns.party
    hashed = code_hashes(entries.table[party])[at] if party else np.zeros(len(at), np.uint64)
    end = {"number": number, "record": entries.records[at], "tested": entries.tested[at]}
    ends = {f"{side}_{name}": values for side in ("first", "last") for name, values in end.items()}
    rows = {"stem": stem, "rows": 1, "least_party": hashed, "most_party": hashed, **ends}
    return _merged(pd.DataFrame(rows), entries.parameters.gap_step)


def _merged(runs: pd.DataFrame, step: int) -> pd.DataFrame:
    """Joins the runs of a series that overlap or follow on, in order of stem and number."""
    runs = runs.iloc[np.lexsort((~runs["first_tested"], runs["first_number"], runs["stem"]))]
    stem, reach = runs["stem"].to_numpy(), runs.groupby("stem")["last_number"].cummax().to_numpy()
    apart = (stem[1:] != stem[:-1]) | (runs["first_number"].to_numpy()[1:] - reach[:-1] > step)
    starts = np.flatnonzero(np.append(len(runs) > 0, apart))
    if len(starts) == len(runs):
        return runs.reset_index(drop=True)
    ends = np.append(starts[1:], len(runs)) - 1
    joined = np.cumsum(np.append(0, apart))
    last = runs.iloc[np.lexsort((runs["last_tested"], runs["last_number"], joined))[ends]]
    return (
        runs.iloc[starts]
        .reset_index(drop=True)
        .assign(
            **{
                name: last[name].to_numpy()
                for name in ("last_number", "last_record", "last_tested")
            },
            rows=np.add.reduceat(runs["rows"].to_numpy(), starts),
            least_party=np.minimum.reduceat(runs["least_party"].to_numpy(), starts),
            most_party=np.maximum.reduceat(runs["most_party"].to_numpy(), starts),
        )
    )


def _numbers(runs: pd.DataFrame, step: int) -> pd.Series:
    return (runs["last_number"] - runs["first_number"]) // step + 1


def _in_own_series(runs: pd.DataFrame, step: int) -> pd.Series:
    """Series that are nearly unbroken and, if there are several parties, shared among them."""
    numbers = _numbers(runs, step)
    shared = (runs["least_party"] != runs["most_party"]) & (numbers > 1)
    one_party = runs["least_party"].min() == runs["most_party"].max()
    series = pd.DataFrame({"numbers": numbers, "follow": numbers - 1, "shared": shared | one_party})
    series = series.groupby(runs["stem"]).transform("sum")
    unbroken = series["follow"] >= UNBROKEN * (series["numbers"] - 1)
    return unbroken & (series["numbers"] >= FEWEST_NUMBERS) & (series["shared"] > 0)


def _gaps(runs: pd.DataFrame, borrowed: pd.DataFrame, step: int) -> pd.DataFrame:
    """How many numbers each gap lacks, and the records before and after it."""
    before, after = runs.iloc[:-1].reset_index(), runs.iloc[1:].reset_index()
    low, high = before["last_number"].to_numpy(), after["first_number"].to_numpy()
    missing = (high - low - 1) // step
    length = _numbers(runs, step).groupby(runs["stem"]).transform("sum").to_numpy()[1:]
    in_range = (before["stem"] == after["stem"]) & (missing < np.maximum(NEW_RANGE, length))
    missing -= _count_up_to(borrowed, high - 1, step) - _count_up_to(borrowed, low, step)
    gaps = {"missing": missing, "before": before["last_record"], "after": after["first_record"]}
    listed = in_range & (missing > 0) & (before["last_tested"] | after["first_tested"])
    return pd.DataFrame(gaps)[listed]


def _count_up_to(runs: pd.DataFrame, numbers: np.ndarray, step: int) -> np.ndarray:
    """For each number, how many in the runs are no higher."""
    started = runs["first_number"].searchsorted(numbers, side="right")
    beyond = np.maximum(np.append(0, runs["last_number"])[started] - numbers, 0)
    return np.append(0, _numbers(runs, step).cumsum())[started] - -(-beyond // step)


def _evidence(scope: Scope, gaps: pd.DataFrame) -> list[Evidence]:
    sides = gaps[["before", "after"]].to_numpy()
    entries = scope.select(Entries.among, sides.ravel())
    numbers = entries.document_text.to_numpy()[entries.positions(sides)]
    return [
        Evidence(
            f"{count(missing, 'number')} {is_or_are(missing)} missing between "
            f"{named(scope.columns.document, before)} and {quoted(after)}.",
            (),
            0.0,
            strength=missing,
        )
        for missing, (before, after) in zip(gaps["missing"].tolist(), numbers, strict=True)
    ]


CHECK = Check("gaps", "Gaps in a numbered series", run, needs=("document",), suits="both")
