"""Reads a reviewer's notes from an earlier workbook and matches them to today's records."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import cast

from python_calamine import CalamineError, CalamineWorkbook

from auditkit.errors import InputError, fold
from auditkit.phrases import money
from auditkit.records.ledger import Ledger
from auditkit.records.review import Note, Review
from auditkit.store.review_keys import match_keys, parse_key

# Reviewed workbooks hold these names, so they cannot change.
FINDINGS_SHEET = "Findings"
EARLIER_SHEET = "Earlier notes"
LEDGER_SHEET = "Ledger"
NOTE_HEADINGS = ("Status", "Explanation", "Evidence")
KEY_HEADING = "Review key"
ROW_HEADING = "Row"
RECORDED_HEADING = "Recorded"
DESCRIPTION_HEADING = "The row"
ROWS_ABOVE_HEADINGS = 30


@dataclass(frozen=True)
class Entry:
    key: str
    description: str
    note: Note


@dataclass(frozen=True)
class Listing:
    """A sheet of notes."""

    headings: list[str]
    rows: Sequence[Sequence[object]]

    def position(self, heading: str) -> int | None:
        folded = [fold(one) for one in self.headings]
        return folded.index(fold(heading)) if fold(heading) in folded else None


def load_review(path: Path | str, ledger: Ledger, marks: Collection[str] = ()) -> Review:
    """The notes in a workbook that the user names. The `marks` columns may have changed."""
    path = Path(path)
    fix = "Pass --reviewed the .audit.xlsx in which the statuses were filled in."
    if not path.is_file():
        raise InputError(f"There is no reviewed workbook at {path}. {fix}")
    entries = _entries(path)
    if entries is None:
        raise InputError(f"{path.name} is not a workbook with auditkit's Findings sheet. {fix}")
    return _matched(entries, ledger, marks)


def earlier_review(paths: Iterable[Path], ledger: Ledger, marks: Collection[str] = ()) -> Review:
    """The notes in the newest of these outputs, if there is one and it holds any."""
    found = [path for path in paths if path.is_file()]
    newest = max(found, key=lambda path: path.stat().st_mtime, default=None)
    return _matched((_entries(newest) if newest else None) or [], ledger, marks)


def _matched(entries: list[Entry], ledger: Ledger, marks: Collection[str]) -> Review:
    records = match_keys([parse_key(entry.key) for entry in entries], ledger.table, marks)
    left = [entry for at, entry in enumerate(entries) if at not in records]
    return Review(
        notes={record: entries[at].note for at, record in sorted(records.items())},
        unmatched=tuple((entry.description, entry.note) for entry in left),
        unmatched_keys=tuple(entry.key for entry in left),
    )


def _entries(path: Path) -> list[Entry] | None:
    """The notes on findings, then the earlier ones. None if this is no workbook of ours."""
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            listings = _listings(workbook)
    except CalamineError:
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}. Close it and run again.") from error
    return [entry for listing in listings for entry in _read(listing)] if listings else None


def _listings(workbook: CalamineWorkbook) -> list[Listing]:
    """The sheets are known by their headings. Their names only say where to look first."""
    names = workbook.sheet_names
    likeliest_last = sorted(names, key=lambda name: FINDINGS_SHEET in name)
    for name in reversed(likeliest_last):
        if findings := _listing(workbook, name, ROW_HEADING):
            # Renamed, the earlier notes are still where they were written: straight after.
            others = [other for other in names if EARLIER_SHEET in other]
            others += [
                other for other in names[names.index(name) + 1 :][:1] if other != LEDGER_SHEET
            ]
            earlier = (
                _listing(workbook, one, DESCRIPTION_HEADING) for one in dict.fromkeys(others)
            )
            return [findings, *filter(None, earlier)]
    return []


def _listing(workbook: CalamineWorkbook, name: str, heading: str) -> Listing | None:
    rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
    wanted = {fold(one) for one in (heading, *NOTE_HEADINGS)}
    for at, row in enumerate(rows[:ROWS_ABOVE_HEADINGS]):
        found = {fold(cell) for cell in row}
        if wanted <= found or {fold(heading), fold(KEY_HEADING)} <= found:
            return Listing([_text(cell) for cell in row], rows[at + 1 :])
    return None


def _read(listing: Listing) -> Iterator[Entry]:
    key, described, *parts = map(
        listing.position, (KEY_HEADING, DESCRIPTION_HEADING, *NOTE_HEADINGS)
    )
    first, last = listing.position(ROW_HEADING) or 0, listing.position(RECORDED_HEADING) or 0
    for row in listing.rows:
        texts = ["" if at is None else _text(row[at]) for at in parts]
        if not any(text.strip() for text in texts):
            continue
        if described is None:
            shown = list(zip(listing.headings, row, strict=True))[first : max(first, last) + 1]
            description = describe(shown)
        else:
            description = _text(row[described])
        yield Entry("" if key is None else _text(row[key]).strip(), description, Note(*texts))


def describe(cells: Iterable[tuple[str, object]]) -> str:
    """A row in one line, from its headings and values."""
    return "; ".join(
        f"{heading}: {money(cast(float, cell)) if _is_amount(heading, cell) else _text(cell)}"
        for heading, cell in cells
        if cell != "" and cell == cell
    )


def _is_amount(heading: str, cell: object) -> bool:
    return heading == RECORDED_HEADING and isinstance(cell, float)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, date) else str(cell)
