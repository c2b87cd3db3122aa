"""An account that does not fit the line's description, its party or its other codes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from auditkit.checks.journal.book import Codes, Journal
from auditkit.checks.journal.habits import FEWEST, Habit, habit, of_lines, within
from auditkit.checks.journal.signs import EntryTest, Signs
from auditkit.checks.protocol import Skipped


class Clue(NamedTuple):
    """What one column says of each line's account."""

    codes: Codes
    likeness: str  # in what way the other entries have the same value
    habit: Habit
    strength: np.ndarray


def find(journal: Journal) -> Signs:
    clues = list(_clues(journal))
    if not clues:
        raise Skipped("No column holds a description or a party. Pass --description to name one.")
    best = np.argmax([clue.strength for clue in clues], axis=0)

    def describe(line: int) -> str:
        codes, likeness, usually, _ = clues[best[line]]
        usual, times = usually.usual(line)
        side = "debit" if journal.debit[line] else "credit"
        return (
            f"{journal.posted(line)} under {codes.name(line)}. Of the "
            f"{journal.others(usually.others[line])} with a {side} under {likeness}, {times:,} "
            f"went to {journal.account.name(usual)} and {usually.alike[line] or 'none'} to this "
            "account."
        )

    strength = np.max([clue.strength for clue in clues], axis=0)
    return of_lines(journal, strength, journal.money_of(journal.posting), describe)


def _clues(journal: Journal) -> Iterator[Clue]:
    def accounts_by(context: np.ndarray) -> Habit:
        usually = habit(journal, journal.entry, within(context, journal.debit), journal.posting)
        # What most entries have in common says nothing of their accounts.
        is_clue = usually.others <= journal.normal.sum() / 2
        return replace(usually, strength=usually.strength * is_clue)

    unknown = np.ones(len(journal.entry), dtype=bool)
    for likeness, context in journal.wordings.items():
        usually = accounts_by(context)  # the closest likeness that has enough entries decides
        yield Clue(journal.description, likeness, usually, usually.strength * unknown)
        unknown &= usually.others < FEWEST
    for codes in journal.further_codes:
        usually = accounts_by(codes.ids)
        yield Clue(codes, f"that {codes.column}", usually, usually.strength)


TEST = EntryTest(
    "coding",
    "Accounts that do not fit the description or party",
    find,
    "with an account that does not fit their description, party or other codes",
    needs=("account",),
    family="coding",
    explains=("pairings", "seldom-accounts"),
)
