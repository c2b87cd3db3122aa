"""A reviewer's notes on earlier leads, matched to today's records."""

from collections.abc import Mapping
from dataclasses import dataclass, field

STATUSES = ("Open", "Explained", "Error")

# Reviewed workbooks hold these names, so they cannot change.
FINDINGS_SHEET = "Findings"
EARLIER_SHEET = "Earlier notes"
ROWS_SHEET = "Lead rows"
LEDGER_SHEET = "Ledger"
KEYS_SHEET = "Ledger keys"
NOTE_HEADINGS = ("Status", "Explanation", "Evidence")
KEY_HEADING = "Review key"
ROW_HEADING = "Row"
RECORDED_HEADING = "Recorded"
STAKE_HEADING = "At stake"
REASON_HEADING = "Reason"
DESCRIPTION_HEADINGS = ("The lead as it was", "The row")  # in formats 2 and 1
POOLED = "pooled: "  # before the test of a pooled lead; no test's name has a colon


@dataclass(frozen=True)
class Note:
    """What a reviewer wrote beside one lead."""

    status: str = ""
    explanation: str = ""
    evidence: str = ""

    def has_status(self, status: str) -> bool:
        return self.status.strip().casefold() == status.strip().casefold()

    @property
    def concern(self) -> int:
        """Where notes disagree, the one with the most concern prevails."""
        return 2 if self.has_status("Error") else 0 if self.has_status("Explained") else 1


@dataclass(frozen=True)
class EarlierNote:
    """A note, and the lead as it was when the note was written."""

    note: Note
    tests: tuple[str, ...] = ()  # the checks that pointed to the lead
    # The key of each of its rows, and that row's record today; None if it has changed or gone.
    rows: Mapping[str, int | None] = field(default_factory=dict)
    subject: str = ""  # a digest that stands for a lead with no rows
    description: str = ""

    @property
    def records(self) -> list[int]:
        return [record for record in self.rows.values() if record is not None]

    @property
    def is_on_pool(self) -> bool:
        """Its lead showed only the first of many cases, so it vouches for none of their rows."""
        return any(test.startswith(POOLED) for test in self.tests)

    @property
    def is_lost(self) -> bool:
        return not self.subject and not self.records


@dataclass(frozen=True)
class Review:
    """The notes that an earlier workbook hands on to this run."""

    earlier: tuple[EarlierNote, ...] = ()
    notes: dict[int, Note] = field(default_factory=dict)  # by record, the note that governs it
    warnings: tuple[str, ...] = ()  # on notes that could not be carried; to be said first

    @property
    def unmatched(self) -> tuple[tuple[str, Note], ...]:
        """The notes whose rows have all changed or gone, each after a description of its lead."""
        return tuple((one.description, one.note) for one in self.earlier if one.is_lost)

    @property
    def carried(self) -> int:
        """How many notes found a row of this ledger."""
        return sum(bool(one.records) for one in self.earlier)

    def records(self, status: str) -> list[int]:
        return [record for record, note in self.notes.items() if note.has_status(status)]
