"""Every classic test, by the name that `--tests` takes."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from auditkit.checks import (
    benford,
    duplicates,
    gaps,
    near_duplicates,
    reversals,
    round_amounts,
    size_factor,
    splits,
    under_limit,
    weekend,
)
from auditkit.checks.entries import Entries
from auditkit.checks.outcome import Outcome, Tally
from auditkit.checks.parameters import read_parameters
from auditkit.errors import find_name, says_none
from auditkit.settings import Settings


@dataclass(frozen=True)
class WholeTest:
    """Compares rows with each other, so it needs them all at once."""

    title: str
    run: Callable[[Entries], Outcome]
    looks_back: bool = False  # into a separate reference too


@dataclass(frozen=True)
class TallyTest:
    """Tallies each chunk, then concludes from the summed counts and the rows that were kept."""

    title: str
    tally: Callable[[Entries], Tally]
    conclude: Callable[[Entries, pd.Series], Outcome]


REGISTRY: dict[str, WholeTest | TallyTest] = {
    "duplicates": WholeTest("Duplicates", duplicates.run, looks_back=True),
    "near-duplicates": WholeTest("Near duplicates", near_duplicates.run, looks_back=True),
    "reversals": WholeTest("Reversals", reversals.run),
    "splits": WholeTest("Split purchases", splits.run),
    "under-limit": TallyTest("Just under the limit", under_limit.tally, under_limit.conclude),
    "gaps": WholeTest("Gaps in a numbered series", gaps.run),
    "round": TallyTest("Round amounts", round_amounts.tally, round_amounts.conclude),
    "weekend": WholeTest("Weekend and holiday postings", weekend.run),
    "size-factor": WholeTest("Relative size factor", size_factor.run),
    "benford": TallyTest("Benford's law: first digit", benford.tally, benford.first_digit),
    "benford-two": TallyTest("Benford's law: first two digits", benford.tally, benford.first_two),
}
TESTS = tuple(REGISTRY)


def chosen_tests(settings: Settings) -> dict[str, WholeTest | TallyTest]:
    if settings.tests is None:
        return REGISTRY
    spellings = (str(name).replace("_", "-") for name in settings.tests if not says_none(name))
    names = {find_name(name, (*TESTS, "all"), "classic test") for name in spellings}
    if "benford" in names:
        names.add("benford-two")
    return {name: test for name, test in REGISTRY.items() if names & {name, "all"}}


def check_tests(settings: Settings) -> None:
    """Refuses an unknown test or parameter, so that a run can stop before it reads the file."""
    chosen_tests(settings)
    read_parameters(settings)
