"""Reads a reviewer's notes from an earlier workbook and matches them to today's records."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import cast

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from auditkit.errors import InputError, fold
from auditkit.phrases import count, money, series
from auditkit.records.ledger import Ledger
from auditkit.records.review import (
    DESCRIPTION_HEADING,
    EARLIER_SHEET,
    FINDINGS_SHEET,
    KEY_HEADING,
    KEYS_SHEET,
    LEDGER_SHEET,
    NOTE_HEADINGS,
    RECORDED_HEADING,
    ROW_HEADING,
    Note,
    Review,
)
from auditkit.store.review_keys import RowKey, match_keys, parse_key

ROWS_ABOVE_HEADINGS = 30
LEAST_OVERLAP = 0.5  # the share of their rows that two versions of one ledger have in common


@dataclass(frozen=True)
class KeyedNote:
    """A note as a workbook holds it: with its row's key, and that row in words."""

    key: str
    description: str
    note: Note


@dataclass(frozen=True)
class ReviewedWorkbook:
    """The notes in an earlier workbook, and enough of its rows to recognise its ledger."""

    name: str = ""
    entries: tuple[KeyedNote, ...] = ()
    sample: tuple[RowKey, ...] = ()  # of the rows of the ledger that it was written for
    warnings: tuple[str, ...] = ()
    requested: bool = False  # the user named it, so its notes carry whatever its ledger

    def candidates(self, chunk: Ledger, marks: Collection[str] = ()) -> np.ndarray:
        """Which rows of a chunk `match` needs to see. The last one tells the ledger's length."""
        found = [
            match_keys(keys, chunk.table, marks).values() for keys in (self._keys, self.sample)
        ]
        return chunk.table.index.isin([*found[0], *found[1], *chunk.table.index[-1:]])

    def match(self, ledger: Ledger, marks: Collection[str] = ()) -> Review:
        """Give each note to its record. The `marks` columns may have changed since."""
        if self.entries and not self.requested and not self._is_of(ledger, marks):
            cause = (
                "appears to be another ledger's workbook: most of its rows are not in this one"
                if self.sample
                else f"has lost its {KEY_HEADING} column, which tells whose notes they are"
            )
            warning = _not_carried(self.name, len(self.entries), f"it {cause}")
            return Review(warnings=(warning, *self.warnings))
        keys = self._keys
        records = match_keys(keys, ledger.table, marks)
        left = [entry for at, entry in enumerate(self.entries) if at not in records]
        keyless = sum(key is None for key in keys)
        causes = {
            "the row has changed or gone": len(left) - keyless,
            f"the hidden {KEY_HEADING} beside it was deleted or typed over": keyless,
        }
        unmatched = (
            f"{count(notes, 'earlier note')} could not be matched to a row, as {cause}. "
            f"The workbook lists each under {EARLIER_SHEET}."
            for cause, notes in causes.items()
            if notes
        )
        return Review(
            notes={record: self.entries[at].note for at, record in sorted(records.items())},
            unmatched=tuple((entry.description, entry.note) for entry in left),
            unmatched_keys=tuple(entry.key for entry in left),
            warnings=(*self.warnings, *unmatched),
        )

    @property
    def _keys(self) -> list[RowKey | None]:
        return [parse_key(entry.key) for entry in self.entries]

    def _is_of(self, ledger: Ledger, marks: Collection[str]) -> bool:
        """Whether the shorter of its ledger and this one lies mostly within the longer."""
        found = len(match_keys(self.sample, ledger.table, marks))
        if not found:
            return False
        then, now = max(key.record for key in self.sample) + 1, ledger.table.index.max() + 1
        return found >= LEAST_OVERLAP * len(self.sample) * min(1, now / then)


def open_review(named: Path | str | None, replaced: Iterable[Path] = ()) -> ReviewedWorkbook:
    """The workbook that the user named or, failing that, the newest of those to be replaced.

    Its warnings tell of the notes in the others, and of any workbook that cannot be read.
    """
    books = [_requested(Path(named))] if named else []
    warnings = []
    paths = (path for path in replaced if path.is_file() and not (named and path.samefile(named)))
    for path in sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True):
        if book := _read_workbook(path):
            books.append(book)
        else:
            warnings.append(
                f"No notes were carried from the earlier {path.name}, as it cannot be read or has "
                f"lost its {FINDINGS_SHEET} sheet. Any that it holds remain in it, or in its dated "
                "copy. Repair that in Excel and pass it as --reviewed."
            )
    chosen, *others = books or [ReviewedWorkbook()]
    carried = {(entry.key, entry.note) for entry in chosen.entries}
    for other in others:
        if left := sum((entry.key, entry.note) not in carried for entry in other.entries):
            source = "the reviewed workbook that you gave" if named else f"the newer {chosen.name}"
            warnings.append(_not_carried(other.name, left, f"notes are taken from {source}"))
    return replace(chosen, warnings=(*chosen.warnings, *warnings))


def _not_carried(name: str, notes: int, cause: str) -> str:
    return (
        f"{count(notes, 'note')} in the earlier {name} could not be carried, as {cause}. "
        "That workbook, or its dated copy, still holds every note. To carry them even so, "
        "pass it as --reviewed."
    )


def _requested(path: Path) -> ReviewedWorkbook:
    fix = "Pass --reviewed the .audit.xlsx in which the statuses were filled in."
    if not path.is_file():
        raise InputError(f"There is no reviewed workbook at {path}. {fix}")
    book = _read_workbook(path)
    if book is None:
        raise InputError(f"{path.name} is not a workbook with auditkit's Findings sheet. {fix}")
    return replace(book, requested=True)


@dataclass(frozen=True)
class NoteSheet:
    """A sheet with columns for notes, from its row of headings down."""

    name: str
    headings: list[str]
    rows: Sequence[Sequence[object]]

    def position(self, heading: str) -> int | None:
        folded = [fold(one) for one in self.headings]
        return folded.index(fold(heading)) if fold(heading) in folded else None

    def column(self, heading: str) -> list[str]:
        """Its cells as text, or blanks if there is no such column."""
        at = self.position(heading)
        return ["" if at is None else _text(row[at]) for row in self.rows]

    def entries(self) -> Iterator[KeyedNote]:
        first, last = self.position(ROW_HEADING) or 0, self.position(RECORDED_HEADING) or 0
        columns = map(self.column, (KEY_HEADING, DESCRIPTION_HEADING, *NOTE_HEADINGS))
        for row, key, described, *texts in zip(self.rows, *columns, strict=True):
            if any(text.strip() for text in texts):
                shown = list(zip(self.headings, row, strict=True))[first : max(first, last) + 1]
                yield KeyedNote(key.strip(), described or describe(shown), Note(*texts))


def _read_workbook(path: Path) -> ReviewedWorkbook | None:
    """None if this is no workbook of ours."""
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = _note_sheets(workbook)
            named = [name for name in workbook.sheet_names if KEYS_SHEET in name]
            stored = [str(row[0]) for name in named for row in _rows(workbook, name)]
    except CalamineError:
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}. Close it and run again.") from error
    if not sheets:
        return None
    # With no sheet of keys, the findings stand for the ledger, or else the earlier notes do.
    sources = (stored, *(sheet.column(KEY_HEADING) for sheet in sheets))
    samples = (tuple(filter(None, map(parse_key, keys))) for keys in sources)
    warnings = tuple(
        f"The {sheet.name} sheet of the earlier {path.name} has no column headed {series(lost)}, "
        "so nothing written there was carried. Restore the heading in that workbook, or in its "
        "dated copy, and pass it as --reviewed."
        for sheet in sheets
        if (lost := [heading for heading in NOTE_HEADINGS if sheet.position(heading) is None])
    )
    entries = tuple(entry for sheet in sheets for entry in sheet.entries())
    return ReviewedWorkbook(path.name, entries, next(filter(None, samples), ()), warnings)


def _note_sheets(workbook: CalamineWorkbook) -> list[NoteSheet]:
    """The findings, then any earlier notes. Headings identify them; names say where to look."""
    names = workbook.sheet_names
    likeliest_last = sorted(names, key=lambda name: FINDINGS_SHEET in name)
    for name in reversed(likeliest_last):
        if findings := _note_sheet(workbook, name, ROW_HEADING):
            # Renamed, the earlier notes are still where they were written: straight after.
            others = [other for other in names if EARLIER_SHEET in other]
            others += [
                other for other in names[names.index(name) + 1 :][:1] if other != LEDGER_SHEET
            ]
            earlier = (
                _note_sheet(workbook, one, DESCRIPTION_HEADING) for one in dict.fromkeys(others)
            )
            return [findings, *filter(None, earlier)]
    return []


def _note_sheet(workbook: CalamineWorkbook, name: str, heading: str) -> NoteSheet | None:
    rows = _rows(workbook, name)
    wanted = {fold(one) for one in (heading, *NOTE_HEADINGS)}
    for at, row in enumerate(rows[:ROWS_ABOVE_HEADINGS]):
        found = {fold(cell) for cell in row}
        if wanted <= found or {fold(heading), fold(KEY_HEADING)} <= found:
            return NoteSheet(name, [_text(cell) for cell in row], rows[at + 1 :])
    return None


def _rows(workbook: CalamineWorkbook, name: str) -> Sequence[Sequence[object]]:
    return workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()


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
