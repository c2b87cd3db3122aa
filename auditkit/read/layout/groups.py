"""Group headings, such as an account's name on a row of its own above its lines."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from auditkit.read.layout.judge import NOTE, RECORD, REPEATED, TOTAL
from auditkit.read.layout.labels import BALANCE_LINE
from auditkit.read.layout.table import Body, Table
from auditkit.read.values.cells import Shape

HEADING = "a group heading"
FIGURE = re.compile(r"\W*\d[\d.,' ]*\W*(?:[CD][Rr])?")
NAMED = re.compile(r"([^\W\d][\w ]{1,20}?) ?: *(\S.*)")  # Account: 6100 Travel


def _words(cells: list[str]) -> str:
    """A heading's words, without an opening balance beside them."""
    first, *rest = filter(None, cells)
    kept = takewhile(lambda text: not re.search(BALANCE_LINE, text, re.IGNORECASE), rest)
    return " ".join((first, *(text for text in kept if not FIGURE.fullmatch(text))))


def _named_once(body: Body, why: np.ndarray) -> str | None:
    """The first column, if it is filled just where each subtotalled group starts, as in a pivot."""
    rows = np.flatnonzero((why == RECORD) | (why == TOTAL))
    records = why[rows] == RECORD
    starts = np.append(True, ~records[:-1])[: len(rows)][records]
    shapes = body.shapes[rows[records], 0]
    fits = 1 < starts.sum() < len(starts) and np.array_equal(shapes >= Shape.FILLER, starts)
    return next(iter(body.columns)) if fits and Shape.DATE not in shapes else None


class Groups:
    """Carries each heading down to its records. `column` is None if the table has no headings.

    Notes count as headings only if the very first record has one, as otherwise they are more
    likely to be descriptions that ran on to a second line.
    """

    def __init__(self, table: Table, why: np.ndarray) -> None:
        self.table = table
        self.column: str | None = None
        self.current: str | None = None
        self.prefix = ""
        body, records = table.first, np.flatnonzero(why == RECORD)
        notes = self._headings(why)
        self.inline = None if len(notes) else _named_once(body, why)
        if not len(notes):
            self.column = self.inline
            return
        if notes[0] > records[0]:
            # Where each group has its own header, the first heading stands above the first header.
            titles = table.header.titles
            follows = why[notes[0] : records[records.searchsorted(notes[0])]]
            if not titles or REPEATED not in follows:
                return
            self.current = _words(list(titles[-1].values()))
        self.column = self._name(body, notes, records)

    @staticmethod
    def _headings(why: np.ndarray) -> np.ndarray:
        """The notes that records follow."""
        notes = np.flatnonzero(why == NOTE)
        return notes[notes < np.flatnonzero(why == RECORD).max(initial=-1)]

    def _name(self, body: Body, notes: np.ndarray, records: np.ndarray) -> str:
        """A column kept for the headings, or the word that they all start with, or "Group"."""
        names = list(body.columns)
        first = int((body.shapes[notes[0]] >= Shape.FILLER).argmax())
        if names[first] in self.table.headings and not body.shapes[records, first].any():
            return names[first]
        named = [NAMED.fullmatch(self._text(body, note)) for note in notes[:100]]
        prefixes = {one[1] if one else "" for one in named}
        self.prefix = prefixes.pop() if len(prefixes) == 1 else ""
        name = self.prefix or "Group"
        return f"{name} (heading)" if name in names else name

    def _text(self, body: Body, row: int) -> str:
        return _words([one.label(row) for one in body.columns.values()])

    def _value(self, text: str | None) -> str | None:
        named = NAMED.fullmatch(text or "")
        return named[2] if named and named[1] == self.prefix else text

    def carry(self, body: Body, why: np.ndarray, last: bool) -> pd.Series:
        """Each row's heading. The headings' own rows get their reason in `why`."""
        if self.inline:
            cells = body.columns[self.inline]
            notes = np.flatnonzero((why == RECORD) & (cells.shapes >= Shape.FILLER))
            texts = [self.current, *map(cells.label, notes.tolist())]
        else:
            notes = self._headings(why) if last else np.flatnonzero(why == NOTE)
            why[notes] = HEADING
            texts = [self.current, *(self._text(body, note) for note in notes.tolist())]
        self.current = texts[-1]
        values = pd.Series(map(self._value, texts), dtype="str")
        return values.take(notes.searchsorted(np.arange(len(why)), side="right"))
