"""Group headings, such as an account's name on a row of its own above its lines."""

import re

import numpy as np
import pandas as pd

from auditkit.read.cells import Shape
from auditkit.read.layout.judge import NOTE, RECORD, REPEATED
from auditkit.read.layout.table import Body, Table

HEADING = "a group heading"
NAMED = re.compile(r"([^\W\d][\w ]{1,20}?) ?: *(\S.*)")  # Account: 6100 Travel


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
        if not len(notes):
            return
        if notes[0] > records[0]:
            # Where each group has its own header, the first heading stands above the first header.
            titles = table.header.titles
            follows = why[notes[0] : records[records.searchsorted(notes[0])]]
            if not titles or REPEATED not in follows:
                return
            self.current = " ".join(titles[-1].values())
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
        """A heading's words, without an opening balance beside them."""
        cells = [
            (one.label(row), shape)
            for one, shape in zip(body.columns.values(), body.shapes[row], strict=True)
            if shape
        ]
        return " ".join(
            text for n, (text, shape) in enumerate(cells) if not n or shape != Shape.NUMBER
        )

    def _value(self, text: str | None) -> str | None:
        named = NAMED.fullmatch(text or "")
        return named[2] if named and named[1] == self.prefix else text

    def carry(self, body: Body, why: np.ndarray, last: bool) -> pd.Series:
        """Each row's heading. The headings' own rows get their reason in `why`."""
        notes = self._headings(why) if last else np.flatnonzero(why == NOTE)
        why[notes] = HEADING
        texts = [self.current, *(self._text(body, note) for note in notes.tolist())]
        self.current = texts[-1]
        values = pd.Series(map(self._value, texts), dtype="str")
        return values.take(notes.searchsorted(np.arange(len(why)), side="right"))
