"""A reviewer's work on earlier findings, matched to today's records."""

from dataclasses import dataclass, field

STATUSES = ("Open", "Explained", "Error")

# Reviewed workbooks hold these names, so they cannot change.
FINDINGS_SHEET = "Findings"
EARLIER_SHEET = "Earlier notes"
LEDGER_SHEET = "Ledger"
KEYS_SHEET = "Ledger keys"
NOTE_HEADINGS = ("Status", "Explanation", "Evidence")
KEY_HEADING = "Review key"
ROW_HEADING = "Row"
RECORDED_HEADING = "Recorded"
DESCRIPTION_HEADING = "The row"


@dataclass(frozen=True)
class Note:
    """What a reviewer wrote beside one finding."""

    status: str
    explanation: str
    evidence: str


@dataclass(frozen=True)
class Review:
    """The notes that an earlier workbook hands on to this run."""

    notes: dict[int, Note] = field(default_factory=dict)  # by record
    # Notes whose row changed or vanished, each with a description of that row.
    unmatched: tuple[tuple[str, Note], ...] = ()
    # For each of those, the key by which a later run will know the row if it returns.
    unmatched_keys: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # on notes that could not be carried; to be said first

    def records(self, status: str) -> list[int]:
        wanted = status.casefold()
        return [at for at, note in self.notes.items() if note.status.strip().casefold() == wanted]
