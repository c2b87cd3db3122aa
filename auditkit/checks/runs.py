"""Runs the chosen tests on a whole ledger, or on chunks whose tallies merge."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from auditkit.checks.earlier import with_reference
from auditkit.checks.entries import Entries
from auditkit.checks.outcome import Outcome, Skipped
from auditkit.checks.registry import TallyTest, WholeTest, chosen_tests
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult
from auditkit.records.ledger import Ledger
from auditkit.settings import Settings

NEEDS_WHOLE = (
    "This test compares rows across the whole ledger, which was read in parts. "
    "Run it on a file that fits in memory, such as one month or one account."
)


@dataclass(frozen=True)
class TestPart:
    counts: pd.Series
    rows: pd.DataFrame
    tested: pd.Series


ClassicPart = dict[str, TestPart]  # by test


def run_classic(
    ledger: Ledger,
    columns: Columns,
    settings: Settings,
    tested: np.ndarray,
    reference: Ledger | None = None,
) -> tuple[CheckResult, ...]:
    """`tested` says which of the ledger's rows are not reference rows."""
    entries = Entries(ledger.table, tested, columns, settings)
    return _checks(_part(entries), columns, settings, entries, reference)


def classic_part(
    ledger: Ledger, columns: Columns, settings: Settings, tested: np.ndarray
) -> ClassicPart:
    return _part(Entries(ledger.table, tested, columns, settings))


def merge_classic(parts: Iterable[ClassicPart]) -> ClassicPart:
    parts = list(parts)
    return {name: _merge([part[name] for part in parts]) for name in parts[0]}


def finish_classic(
    part: ClassicPart, columns: Columns, settings: Settings
) -> tuple[CheckResult, ...]:
    return _checks(part, columns, settings)


def _part(entries: Entries) -> ClassicPart:
    columns = entries.columns
    names = dict.fromkeys((columns.target, columns.party, columns.date, columns.currency))
    table = entries.table[[name for name in names if name is not None]]
    part = {}
    for name, test in chosen_tests(entries.settings).items():
        if isinstance(test, TallyTest):
            tally = entries.shared(test.tally)
            rows = table.iloc[tally.kept]
            tested = pd.Series(entries.tested[tally.kept], index=rows.index)
            part[name] = TestPart(tally.counts, rows, tested)
    return part


def _merge(parts: list[TestPart]) -> TestPart:
    counts = pd.concat([part.counts for part in parts])
    return TestPart(
        counts.groupby(level=counts.index.names).sum(),
        pd.concat([part.rows for part in parts]).sort_index(),
        pd.concat([part.tested for part in parts]).sort_index(),
    )


def _checks(
    part: ClassicPart,
    columns: Columns,
    settings: Settings,
    whole: Entries | None = None,
    reference: Ledger | None = None,
) -> tuple[CheckResult, ...]:
    look_back = reference and partial(with_reference, reference=reference)

    def outcome(name: str, test: WholeTest | TallyTest) -> Outcome:
        if isinstance(test, TallyTest):
            kept = Entries(part[name].rows, part[name].tested.to_numpy(), columns, settings)
            return test.conclude(kept, part[name].counts)
        if whole is None:
            raise Skipped(NEEDS_WHOLE)
        return test.run(whole.shared(look_back) if look_back and test.looks_back else whole)

    return tuple(_check(name, test, outcome) for name, test in chosen_tests(settings).items())


def _check(name: str, test: WholeTest | TallyTest, run: Callable[..., Outcome]) -> CheckResult:
    try:
        outcome = run(name, test)
    except Skipped as why:
        return CheckResult(name, test.title, False, str(why))
    listing = outcome.listing
    return CheckResult(
        name,
        test.title,
        True,
        outcome.summary,
        outcome.parameters,
        listing.patterns,
        listing.found - len(listing.patterns),
        outcome.table,
        listing.hit,
    )
