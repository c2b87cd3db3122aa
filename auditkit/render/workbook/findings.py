"""The sheets that hold a reviewer's notes: a line for each lead, and notes that now have none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.findings.notes import own_tests, subjects
from auditkit.ooxml.sheet import Worksheet
from auditkit.records import review
from auditkit.records.leads import Lead
from auditkit.records.review import EarlierNote, Note
from auditkit.render.workbook import styles
from auditkit.render.workbook.table import (
    SheetColumn,
    fill_where,
    narrow,
    priority_fills,
    table_sheet,
    words,
)
from auditkit.render.workbook.workpaper import Workpaper
from auditkit.store.note_keys import write_key
from auditkit.store.review_keys import make_keys

KEYED_ROWS = 100
NOTE_WIDTHS = (11, 20, 11)


class ReviewSheets:
    """Makes the two sheets of notes, and then the hidden sheet that their keys rely on."""

    def __init__(self, paper: Workpaper) -> None:
        self._paper, findings = paper, paper.findings
        records = np.sort(findings.cells.index)
        in_leads = np.isin(records, paper.lead_rows.index)
        quiet = records if in_leads.all() else records[~in_leads]  # least likely to be corrected
        spread = quiet[np.linspace(0, len(quiet) - 1, min(len(quiet), KEYED_ROWS)).astype(int)]
        noted = [at for one in findings.review.earlier for at in one.records]
        keyed = records[in_leads | np.isin(records, [*spread, *noted])].tolist()
        keys = make_keys(findings.cells, keyed, findings.columns.target)
        self._row_keys: dict[int | None, str] = dict(zip(keyed, keys, strict=True))
        self._sample = [self._row_keys[record] for record in spread.tolist()]
        self._overflow: dict[str, list[str]] = {}

    def findings(self, row_links: pd.Series) -> Worksheet:
        """A line for each lead. What a reviewer works with is printed; details lie to its right.

        `row_links` has, by a lead's number, where all its rows are listed.
        """
        paper, leads = self._paper, self._paper.leads
        numbers = pd.Series([lead.number for lead in leads], dtype=int)
        priorities = [lead.priority for lead in leads]
        sizes = pd.Series([len(lead.records) for lead in leads], dtype=int)
        priority = words("Priority", [one.capitalize() for one in priorities], 10)
        front = [
            SheetColumn("Lead", numbers, styles.strong(styles.WHOLE), 6),
            priority._replace(fills=priority_fills(priorities)),
            SheetColumn("All rows", sizes, styles.COUNT, 6, links=row_links.reindex(numbers)),
            *paper.place_columns(pd.Index([next(iter(one.records), -1) for one in leads], int)),
        ]
        at_stake = pd.Series([lead.at_stake for lead in leads], dtype=float)
        middle = [
            SheetColumn(review.STAKE_HEADING, at_stake, styles.strong(paper.money)),
            *([words("In", [one.currency for one in leads])] if paper.several_currencies else []),
            words(review.REASON_HEADING, [lead.reason for lead in leads], 46),
            *self._notes_beside(leads),
        ]
        figures = _common(paper.lead_rows[["recorded", "expected", "difference"]], sizes.to_numpy())
        tests = ["; ".join(dict.fromkeys(sign.title for sign in one.signs)) for one in leads]
        details = [  # which are not wrapped, so that they make no line taller
            words("Tests", tests, style=styles.LINE),
            *paper.figure_columns(figures),
            words("Further signs", list(map(_further_signs, leads)), style=styles.LINE),
            _key_column(self._lead_keys(leads)),
        ]
        names = [name for name in paper.labels if name != paper.findings.columns.currency]
        cells = _common(paper.findings.cells[names].loc[paper.lead_rows.index], sizes.to_numpy())
        labels = paper.ledger_columns(cells, names, [*front, *middle, *details])
        printed, name = [*front, *map(narrow, labels), *middle], paper.name(review.FINDINGS_SHEET)
        return table_sheet(paper.book, name, [*printed, *details], len(printed), frozen=(1, 2))

    def earlier_notes(self) -> Worksheet | None:
        left = self._paper.notes.left_over
        if not left:
            return None
        gone, quiet = "Its rows changed, or are not in this ledger", "It is not among the leads"
        columns = [
            words("Why it is here", [gone if one.is_lost else quiet for one in left], 24),
            words(review.DESCRIPTION_HEADINGS[0], [one.description for one in left], 70),
            *_note_columns([one.note for one in left]),
            _key_column([self._key(self._rekeyed(one)) for one in left]),
        ]
        return table_sheet(self._paper.book, self._paper.name(review.EARLIER_SHEET), columns)

    def keys(self) -> Worksheet:
        """Keys of rows from all through the ledger, by which a later run recognises it."""
        pieces = (piece for own in self._overflow.values() for piece in own)
        keys = [*self._sample, *pieces]
        column = words("Keys of some of the ledger's rows", keys, style=styles.CELL)
        book, name = self._paper.book, self._paper.name(review.KEYS_SHEET)
        return table_sheet(book, name, [column], filtered=False, frozen=(0, 0), hidden=True)

    def _notes_beside(self, leads: Sequence[Lead]) -> list[SheetColumn]:
        placed = [self._paper.notes.by_lead.get(lead.number) for lead in leads]
        columns = _note_columns([one.note if one else Note() for one in placed])
        changes = [one.change if one else "" for one in placed]
        if any(changes):
            fills = fill_where(list(map(bool, changes)), styles.CAUTION)
            columns.append(words("Since the note", changes, 15)._replace(fills=fills))
        return columns

    def _lead_keys(self, leads: Sequence[Lead]) -> list[str]:
        keys, named, blank = [], subjects(leads), Note()
        for lead in leads:
            placed = self._paper.notes.by_lead.get(lead.number)
            rows = {self._row_keys[record]: record for record in lead.records}
            note = placed.note if placed else blank
            today = EarlierNote(note, own_tests(lead), rows, named.get(lead.number, ""))
            carried = placed.parts if placed and placed.change else ()
            keys.append(self._key(today, [self._rekeyed(one) for one in carried]))
        return keys

    def _rekeyed(self, one: EarlierNote) -> EarlierNote:
        """With today's key for each row that is still there, so that no row has two."""
        return replace(one, rows={self._row_keys.get(at, old): at for old, at in one.rows.items()})

    def _key(self, lead: EarlierNote, carried: Sequence[EarlierNote] = ()) -> str:
        key, pieces = write_key(lead, carried)
        if pieces:
            self._overflow[key] = pieces
        return key


def _common(rows: pd.DataFrame, sizes: np.ndarray) -> pd.DataFrame:
    """For each lead, the values on which all its rows agree. The leads take `sizes` rows each."""
    lead, first, common = np.repeat(np.arange(len(sizes)), sizes), sizes.cumsum() - sizes, {}
    for name, values in rows.items():
        codes, _ = pd.factorize(values)
        agree = np.bincount(lead, codes != codes[first[lead]], len(sizes)) == 0
        common[name] = values.array.take(np.where(agree & (sizes > 0), first, -1), allow_fill=True)
    return pd.DataFrame(common)


def _further_signs(lead: Lead) -> str:
    """What its reason leaves unsaid. A row's own difference is given beside that row."""
    signs = (sign for sign in lead.signs[1:] if sign.test != "residual" and not lead.says(sign))
    return " ".join(dict.fromkeys(sign.evidence.reason for sign in signs))


def _note_columns(notes: Sequence[Note]) -> list[SheetColumn]:
    parts = zip(review.NOTE_HEADINGS, vars(Note()), NOTE_WIDTHS, strict=True)
    status, *texts = (
        words(heading, [getattr(note, part) for note in notes], width, styles.BLANK)
        for heading, part, width in parts
    )
    return [status._replace(choices=review.STATUSES), *texts]


def _key_column(keys: Sequence[str]) -> SheetColumn:
    """Hidden, but inside the filter's range, so that it moves with its line."""
    return words(review.KEY_HEADING, keys, 0, styles.CELL)
