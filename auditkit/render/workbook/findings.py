"""The sheets that hold a reviewer's notes: a line for each lead, and notes that now have none."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.findings.notes import own_tests, subjects
from auditkit.ooxml.references import column_letters
from auditkit.ooxml.sheet import Worksheet
from auditkit.records import review
from auditkit.records.leads import Lead
from auditkit.records.review import EarlierNote, Note
from auditkit.render.workbook import styles
from auditkit.render.workbook.table import SheetColumn, narrow, table_sheet, words
from auditkit.render.workbook.workpaper import Workpaper
from auditkit.store.note_keys import write_key
from auditkit.store.review_keys import make_keys

KEYED_ROWS = 100
NOTE_WIDTHS = (11, 20, 11)


class ReviewSheets:
    """Makes the two sheets of notes, and then the hidden sheet that their keys rely on."""

    def __init__(self, paper: Workpaper) -> None:
        self._paper, findings = paper, paper.findings
        records = findings.cells.index.sort_values()
        quiet = records.difference(paper.lead_rows.index)  # the least likely to be corrected
        quiet = quiet if len(quiet) else records
        spread = quiet[np.linspace(0, len(quiet) - 1, min(len(quiet), KEYED_ROWS)).astype(int)]
        noted = records.isin([at for one in findings.review.earlier for at in one.records])
        keyed = records[noted | records.isin(spread) | records.isin(paper.lead_rows.index)].tolist()
        keys = make_keys(findings.cells, keyed, findings.columns.target)
        self._row_keys: dict[int | None, str] = dict(zip(keyed, keys, strict=True))
        self._sample = [self._row_keys[record] for record in spread.tolist()]
        self._overflow: dict[str, list[str]] = {}

    def findings(self, row_links: pd.Series) -> Worksheet:
        """A line for each lead. What a reviewer works with is printed; details lie to its right.

        `row_links` has, by a lead's number, where all its rows are listed.
        """
        paper, leads = self._paper, self._paper.leads
        numbers = pd.Index([lead.number for lead in leads], dtype=int)
        priority = pd.Series([lead.priority for lead in leads], dtype="str")
        first = pd.Index([(*lead.records, -1)[0] for lead in leads], dtype=int)
        sizes = pd.Series([len(lead.records) for lead in leads], dtype=int)
        priorities = words("Priority", priority.str.capitalize(), 10)
        front = [
            SheetColumn("Lead", numbers.to_series(), styles.strong(styles.WHOLE), 6),
            replace(priorities, fills=priority.map(styles.FILLS)),
            SheetColumn("All rows", sizes, styles.COUNT, 6, links=row_links.reindex(numbers)),
            *paper.place_columns(first),
        ]
        at_stake = pd.Series([lead.at_stake for lead in leads], dtype=float)
        currency = words("In", [lead.currency for lead in leads])
        middle = [
            SheetColumn(review.STAKE_HEADING, at_stake, styles.strong(paper.money)),
            *([currency] if paper.several_currencies else []),
            words(review.REASON_HEADING, [lead.reason for lead in leads], 46),
            *self._notes_beside(leads),
        ]
        figures = _common(paper, paper.lead_rows[["recorded", "expected", "difference"]], numbers)
        details = [
            _unwrapped("Tests", [dict.fromkeys(sign.title for sign in one.signs) for one in leads]),
            *paper.figure_columns(figures),
            _unwrapped("Further signs", map(_further_signs, leads)),
            _key_column(self._lead_keys(leads)),
        ]
        names = [name for name in paper.labels if name != paper.findings.columns.currency]
        cells = _common(paper, paper.findings.cells.loc[paper.lead_rows.index, names], numbers)
        labels = paper.ledger_columns(cells, names, [*front, *middle, *details])
        printed = [*front, *map(narrow, labels), *middle]
        return table_sheet(
            paper.book,
            paper.name(review.FINDINGS_SHEET),
            [*printed, *details],
            frozen=(1, 2),
            choices=_status_choices(printed),
            print_area=f"A1:{column_letters(len(printed))}{len(leads) + 1}",
        )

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
        name = self._paper.name(review.EARLIER_SHEET)
        return table_sheet(self._paper.book, name, columns, choices=_status_choices(columns))

    def keys(self) -> Worksheet:
        """Keys of rows from all through the ledger, by which a later run recognises it."""
        pieces = (piece for own in self._overflow.values() for piece in own)
        keys = pd.Series([*self._sample, *pieces], dtype="str")
        column = SheetColumn("Keys of some of the ledger's rows", keys, styles.CELL)
        book, name = self._paper.book, self._paper.name(review.KEYS_SHEET)
        return table_sheet(book, name, [column], filtered=False, frozen=(0, 0), hidden=True)

    def _notes_beside(self, leads: Sequence[Lead]) -> list[SheetColumn]:
        placed = [self._paper.notes.by_lead.get(lead.number) for lead in leads]
        columns = _note_columns([one.note if one else Note() for one in placed])
        changes = words("Since the note", [one.change if one else "" for one in placed], 15)
        changed = changes.values != ""
        fills = changed.map({True: styles.WARNING.fill})
        return [*columns, replace(changes, fills=fills)] if changed.any() else columns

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


def _common(paper: Workpaper, values: pd.DataFrame, leads: pd.Index) -> pd.DataFrame:
    """For each lead, the values on which all its rows agree. `values` follow `paper.lead_rows`."""
    by_lead = values.groupby(paper.lead_rows["lead"].to_numpy())
    return by_lead.first().where(by_lead.nunique(dropna=False) == 1).reindex(leads)


def _further_signs(lead: Lead) -> list[str]:
    """What its reason leaves unsaid. A row's own difference is given beside that row."""
    reasons = (sign.evidence.reason for sign in lead.signs[1:] if sign.test != "residual")
    return [reason for reason in dict.fromkeys(reasons) if reason not in lead.reason]


def _unwrapped(heading: str, lists: Iterable[Iterable[str]]) -> SheetColumn:
    """A detail, which must not make its line any taller."""
    return replace(words(heading, ["; ".join(texts) for texts in lists]), style=styles.LINE)


def _note_columns(notes: Sequence[Note]) -> list[SheetColumn]:
    parts = zip(review.NOTE_HEADINGS, vars(Note()), NOTE_WIDTHS, strict=True)
    return [
        replace(words(heading, [getattr(note, part) for note in notes], width), style=styles.BLANK)
        for heading, part, width in parts
    ]


def _key_column(keys: Sequence[str]) -> SheetColumn:
    """Hidden, but inside the filter's range, so that it moves with its line."""
    return SheetColumn(review.KEY_HEADING, pd.Series(keys, dtype="str"), styles.CELL, 0)


def _status_choices(columns: Sequence[SheetColumn]) -> dict[str, Sequence[str]]:
    at = [column.heading for column in columns].index(review.NOTE_HEADINGS[0])
    letter = column_letters(at + 1)
    return {f"{letter}2:{letter}{max(len(columns[0].values), 1) + 1}": review.STATUSES}
