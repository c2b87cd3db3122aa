"""What a report writes once for several records: in a heading above them, or on their first line.

Each class here carries such values down to the records that they belong to.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from auditkit.read.layout.labels import BALANCE_LINE, PAGE_LINE
from auditkit.read.layout.rows import HEADING, NOTE, PAGE, RECORD, REPEATED, TOTAL
from auditkit.read.layout.table import Body, Table
from auditkit.read.values.cells import Shape

FIGURE = re.compile(r"\W*\d[\d.,' ]*\W*(?:[CD][Rr])?")
NAMED = re.compile(r"([^\W\d][\w ]{1,20}?) ?: *(\S.*)")  # Account: 6100 Travel
FIELD = re.compile(r"([^\W\d][\w ./]{1,24}?)(?: ?: *|  +)(\S.*)")  # also Vendor    700010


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


class GroupHeadings:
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

    def carry(self, body: Body, why: np.ndarray) -> dict[str, ArrayLike]:
        """Each row's heading. The headings' own rows get their reason in `why`."""
        if self.column is None:
            return {}
        if self.inline:
            cells = body.columns[self.inline]
            rows = np.flatnonzero((why == RECORD) & (cells.shapes >= Shape.FILLER))
            texts = [self.current, *map(cells.label, rows.tolist())]
        else:
            rows = self._headings(why) if body.grid.last else np.flatnonzero(why == NOTE)
            why[rows] = HEADING
            texts = [self.current, *(self._text(body, note) for note in rows.tolist())]
        self.current = texts[-1]
        return {self.column: _carried(list(map(self._value, texts)), rows, len(why))}


def _carried(values: Sequence[str | None], rows: ArrayLike, size: int) -> ArrayLike:
    """A column that has the first value from the top, and changes to the next at each of `rows`."""
    return pd.array(values, dtype="str").take(np.searchsorted(rows, np.arange(size), side="right"))


def _field(cells: list[str]) -> tuple[str, str] | None:
    found = FIELD.fullmatch("  ".join(cells)) if 0 < len(cells) <= 2 else None
    return (found[1], " ".join(found[2].split())) if found else None


class BlockHeadings:
    """Carries down the fields, such as Vendor and Name, that stand above each repeat of the header.

    `columns` has those whose value changes from block to block, and is empty if none does.
    """

    def __init__(self, table: Table, why: np.ndarray) -> None:
        fields = (_field(list(title.values())) for title in table.header.titles)
        self.current = dict(filter(None, fields))
        above = why[: np.flatnonzero(why == REPEATED).max(initial=0)]
        found = self._fields(table.first, above).values()
        changing = {name for name, value in found if value != self.current[name]}
        self.columns = {
            name: f"{name} (heading)" if name in table.positions else name
            for name in self.current
            if name in changing
        }

    def _fields(self, body: Body, why: np.ndarray) -> dict[int, tuple[str, str]]:
        rows = np.flatnonzero((why == NOTE) | (why == PAGE)).tolist() if self.current else []
        fields = {row: _field(body.text(row)) for row in rows}
        return {
            row: one
            for row, one in fields.items()
            if one
            and one[0] in self.current
            and not re.search(PAGE_LINE, " ".join(one), re.IGNORECASE)
        }

    def carry(self, body: Body, why: np.ndarray) -> dict[str, ArrayLike]:
        """Each row's values. The fields' own rows get their reason in `why`."""
        fields = self._fields(body, why)
        why[list(fields)] = HEADING
        carried = {}
        for name, column in self.columns.items():
            given = {row: value for row, (key, value) in fields.items() if key == name}
            values = [self.current[name], *given.values()]
            self.current[name] = values[-1]
            carried[column] = _carried(values, list(given), len(why))
        return carried
