"""Reads a reviewer's notes from an earlier workbook and matches them to today's records."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from auditkit.errors import InputError, fold
from auditkit.phrases import count, money, series
from auditkit.records.ledger import Ledger
from auditkit.records.review import (
    DESCRIPTION_HEADINGS,
    EARLIER_SHEET,
    FINDINGS_SHEET,
    KEY_HEADING,
    KEYS_SHEET,
    LEDGER_SHEET,
    NOTE_HEADINGS,
    REASON_HEADING,
    RECORDED_HEADING,
    ROW_HEADING,
    ROWS_SHEET,
    STAKE_HEADING,
    EarlierNote,
    Note,
    Review,
)
from auditkit.store.note_keys import read_key, read_overflow
from auditkit.store.review_keys import RowKey, match_keys, parse_key

ROWS_ABOVE_HEADINGS = 30
LEAST_OVERLAP = 0.5  # the share of their rows that two versions of one ledger have in common


@dataclass(frozen=True)
class ReviewedWorkbook:
    """The notes in an earlier workbook, and enough of its rows to recognise its ledger."""

    name: str = ""
    entries: tuple[EarlierNote, ...] = ()  # with no record for any row yet
    # By key, the rows of the leads that have no note, and how many rows the smallest such lead has.
    unreviewed: Mapping[str, int] = field(default_factory=dict)
    sample: tuple[RowKey, ...] = ()  # of the rows of the ledger that it was written for
    warnings: tuple[str, ...] = ()
    requested: bool = False  # the user named it, so its notes carry whatever its ledger

    def candidates(self, chunk: Ledger, marks: Collection[str] = ()) -> np.ndarray:
        """Which rows of a chunk `match` needs to see. The last one tells the ledger's length."""
        wanted = (list(self._keys.values()), self.sample)
        found = [match_keys(keys, chunk.table, marks).values() for keys in wanted]
        return chunk.table.index.isin([*found[0], *found[1], *chunk.table.index[-1:]])

    def match(self, ledger: Ledger, marks: Collection[str] = ()) -> Review:
        """Find each note's records. The `marks` columns may have changed since."""
        if self.entries and not self.requested and not self._is_of(ledger, marks):
            cause = (
                "appears to be another ledger's workbook: most of its rows are not in this one"
                if self.sample
                else f"has lost its {KEY_HEADING} column, which tells whose notes they are"
            )
            warning = _not_carried(self.name, len(self.entries), f"it {cause}")
            return Review(warnings=(warning, *self.warnings))
        found = match_keys(list(self._keys.values()), ledger.table, marks)
        records = {key: found.get(at) for at, key in enumerate(self._keys)}
        earlier = tuple(
            replace(one, rows={key: records[key] for key in one.rows}) for one in self.entries
        )
        lost = [one for one in earlier if one.is_lost]
        keyless = sum(not one.rows for one in lost)
        causes = {
            "the row has changed or gone": len(lost) - keyless,
            f"the hidden {KEY_HEADING} beside it was deleted or typed over": keyless,
        }
        unmatched = (
            f"{count(notes, 'earlier note')} could not be matched to a row, as {cause}. "
            f"The workbook lists each under {EARLIER_SHEET}."
            for cause, notes in causes.items()
            if notes
        )
        return Review(earlier, self._by_record(earlier), (*self.warnings, *unmatched))

    @cached_property
    def _keys(self) -> dict[str, RowKey | None]:
        return {key: parse_key(key) for entry in self.entries for key in entry.rows}

    def _by_record(self, earlier: Iterable[EarlierNote]) -> dict[int, Note]:
        """An Error holds for all its rows. Otherwise a row goes by its smallest lead, noted or not.

        So to explain 300 round amounts is not to explain the padded one among them.
        """
        notes = {}
        for one in sorted(earlier, key=_precedence):
            size, is_error = len(one.rows), one.note.has_status("Error")
            if one.is_on_pool and not is_error:
                continue
            for key, record in one.rows.items():
                if record is not None and (is_error or size <= self.unreviewed.get(key, size)):
                    notes[record] = one.note
        return dict(sorted(notes.items()))

    def _is_of(self, ledger: Ledger, marks: Collection[str]) -> bool:
        """Whether the shorter of its ledger and this one lies mostly within the longer."""
        found = len(match_keys(self.sample, ledger.table, marks))
        if not found:
            return False
        then, now = max(key.record for key in self.sample) + 1, ledger.table.index.max() + 1
        return found >= LEAST_OVERLAP * len(self.sample) * min(1, now / then)


def _precedence(one: EarlierNote) -> tuple[bool, int, int]:
    return one.note.has_status("Error"), -len(one.rows), one.note.concern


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
    carried = set(map(_identity, chosen.entries))
    for other in others:
        if left := sum(_identity(entry) not in carried for entry in other.entries):
            source = "the reviewed workbook that you gave" if named else f"the newer {chosen.name}"
            warnings.append(_not_carried(other.name, left, f"notes are taken from {source}"))
    return replace(chosen, warnings=(*chosen.warnings, *warnings))


def _identity(entry: EarlierNote) -> tuple:
    return entry.note, entry.subject, *entry.rows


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

    def lines(self, overflow: Mapping[str, str]) -> Iterator[EarlierNote]:
        """What each line holds, whether or not anything was written in it."""
        keys, *descriptions = map(self.column, (KEY_HEADING, *DESCRIPTION_HEADINGS))
        first = self.position(ROW_HEADING) or 0
        ends = (self.position(heading) for heading in (RECORDED_HEADING, REASON_HEADING))
        shown = slice(first, min(filter(None, ends), default=first) + 1)
        notes = map(Note, *map(self.column, NOTE_HEADINGS))
        for row, key, note, *texts in zip(self.rows, keys, notes, *descriptions, strict=True):
            described = "".join(texts)
            if not described and not _is_blank(note):
                described = _describe(zip(self.headings[shown], row[shown], strict=True))
            for part in read_key(key.strip(), note, overflow):
                yield replace(part, description=described)


def _is_blank(note: Note) -> bool:
    return not (note.status + note.explanation + note.evidence).strip()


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
    overflow = read_overflow(stored)
    lines = [list(sheet.lines(overflow)) for sheet in sheets]
    # With no sheet of keys, the leads stand for the ledger, or else the earlier notes do.
    sources = (stored, *((key for line in own for key in line.rows) for own in lines))
    samples = (tuple(filter(None, map(parse_key, keys))) for keys in sources)
    warnings = tuple(
        f"The {sheet.name} sheet of the earlier {path.name} has no column headed {series(lost)}, "
        "so nothing written there was carried. Restore the heading in that workbook, or in its "
        "dated copy, and pass it as --reviewed."
        for sheet in sheets
        if (lost := [heading for heading in NOTE_HEADINGS if sheet.position(heading) is None])
    )
    entries = tuple(line for own in lines for line in own if not _is_blank(line.note))
    blank = sorted((line.rows for line in lines[0] if _is_blank(line.note)), key=len, reverse=True)
    unreviewed = {key: len(rows) for rows in blank for key in rows}
    sample = next(filter(None, samples), ())
    return ReviewedWorkbook(path.name, entries, unreviewed, sample, warnings)


def _note_sheets(workbook: CalamineWorkbook) -> list[NoteSheet]:
    """The leads, then any earlier notes. Headings identify them; names say where to look."""
    names = workbook.sheet_names
    likeliest_last = sorted(names, key=lambda name: FINDINGS_SHEET in name)
    for name in reversed(likeliest_last):
        if findings := _note_sheet(workbook, name, [ROW_HEADING]):
            # Renamed, the earlier notes are still where they were written: straight after.
            others = [other for other in names if EARLIER_SHEET in other]
            after = names[names.index(name) + 1 :][:1]
            others += [other for other in after if other not in (ROWS_SHEET, LEDGER_SHEET)]
            earlier = (
                _note_sheet(workbook, one, DESCRIPTION_HEADINGS) for one in dict.fromkeys(others)
            )
            return [findings, *filter(None, earlier)]
    return []


def _note_sheet(workbook: CalamineWorkbook, name: str, telling: Sequence[str]) -> NoteSheet | None:
    """The sheet, if it has one of the `telling` headings, and those of the notes or their keys."""
    rows = _rows(workbook, name)
    for at, row in enumerate(rows[:ROWS_ABOVE_HEADINGS]):
        found = {fold(cell) for cell in row}
        has_notes = found.issuperset(map(fold, NOTE_HEADINGS)) or fold(KEY_HEADING) in found
        if has_notes and not found.isdisjoint(map(fold, telling)):
            return NoteSheet(name, [_text(cell) for cell in row], rows[at + 1 :])
    return None


def _rows(workbook: CalamineWorkbook, name: str) -> Sequence[Sequence[object]]:
    return workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()


def _describe(cells: Iterable[tuple[str, object]]) -> str:
    """A line of a sheet in words, from its headings and values."""
    return "; ".join(
        f"{heading}: {money(cast(float, cell)) if _is_amount(heading, cell) else _text(cell)}"
        for heading, cell in cells
        if cell != ""
    )


def _is_amount(heading: str, cell: object) -> bool:
    return heading in (RECORDED_HEADING, STAKE_HEADING) and isinstance(cell, float)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, date) else str(cell)
