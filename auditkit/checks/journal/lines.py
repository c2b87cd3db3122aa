"""A journal's lines as each partition hands them back, and its columns of codes once joined.

Only the columns that have a role are kept. Arrays by line are few and narrow, and texts are held
once each, so that ten million lines fit in one process.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import Entries
from auditkit.checks.wording import named
from auditkit.columns.journal import times_of_day
from auditkit.engine.store import release_memory
from auditkit.keys import BLANK, as_text, code_hashes, joint_ids, sizes
from auditkit.lexicon import plain
from auditkit.records.columns import Columns

ROUNDING = 4  # units: less than a cent
SLICE = 250_000  # texts are worked on so many at a time, as each step copies them


class Codes(NamedTuple):
    """One column's values, numbered alike in any order of rows, whatever their case."""

    column: str
    ids: np.ndarray  # by line; BLANK for an empty cell
    spellings: pd.Series  # by number

    @classmethod
    def of(cls, column: str, at: np.ndarray, texts: pd.Series) -> "Codes":
        """From each line's position in `texts`, which may be BLANK."""
        ids, first = _numbered(np.concatenate([code_hashes(some) for some in _slices(texts)]))
        release_memory()
        return cls(column, ids[at], texts.iloc[first].reset_index(drop=True))

    def name(self, line: int) -> str:
        """Account '6100'."""
        if self.ids[line] == BLANK:
            return f"a blank {self.column}"
        return named(self.column, self.spellings.iat[self.ids[line]])

    def reduced(self, pattern: str) -> "Codes":
        """The values in lower case, with no accents, and without what the pattern finds."""
        texts = pd.concat(_without(pattern, some) for some in _slices(self.spellings))
        at, distinct = pd.factorize(texts)
        return Codes.of(
            self.column, np.append(at, BLANK).astype(np.int32)[self.ids], pd.Series(distinct)
        )

    def matches(self, pattern: str) -> np.ndarray:
        """By line: whether the pattern is found in its value."""
        return np.append(self.spellings.str.contains(pattern), False)[self.ids]


class Part(NamedTuple):
    """What one partition hands back: arrays by line, and the texts that those of codes point to."""

    lines: dict[str, np.ndarray]
    codes: dict[str, tuple[np.ndarray, pd.Series]]  # the entry's number comes first


def part_of(entries: Entries, columns: Columns, own: bool, names: tuple[str, ...] = ()) -> Part:
    """A reference is asked for the `names` of the ledger's codes, and may lack some."""
    table = entries.table
    roles = (columns.account, columns.description, columns.party, columns.user, columns.approver)
    coded = (n for n in columns.using if n in table and table[n].dtype.kind not in "fiuM")
    names = names or tuple(filter(None, (columns.entry, columns.currency, *roles, *coded)))
    # A date that stands in for the entry is no number.
    held = [n for n in dict.fromkeys((*names, columns.contra)) if n in table and n != columns.date]
    cells = table[held].reindex(columns=list(dict.fromkeys((*names, *held))))
    lines = {
        "record": entries.records.astype(np.int32) if own else np.full(len(table), -1, np.int32),
        "units": entries.units,
        "day": entries.day.astype(np.int32),
        "entered": _entered(table, columns),
        "tested": entries.tested,
        "known": np.broadcast_to(entries.results.get("known", False), len(table)),
    }
    if columns.contra in cells:  # each row is an entry, and gives its second line here
        lines["piece"] = entries.day + (np.arange(len(table)) << 32)
        lines = {name: np.tile(values, 2) for name, values in lines.items()}
        lines["units"][len(table) :] *= -1
        cells = pd.concat([cells, cells.assign(**{str(columns.account): cells[columns.contra]})])
    else:
        lines["piece"] = _pieces(entries, columns.entry == columns.date)
    return Part(lines, {name: _distinct(cells[name]) for name in names})


def joined_codes(column: str, parts: list[Part]) -> Codes:
    release_memory()
    at, texts = zip(*(part.codes.pop(column) for part in parts), strict=True)
    before = np.cumsum([0, *map(len, texts[:-1])], dtype=np.int32)
    for own, shift in zip(at, before, strict=True):
        own[own != BLANK] += shift
    return Codes.of(column, np.concatenate(at), pd.concat(texts, ignore_index=True))


def _slices(texts: pd.Series) -> Iterator[pd.Series]:
    return (texts.iloc[at : at + SLICE] for at in range(0, max(len(texts), 1), SLICE))


def _numbered(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each text, and then BLANK; and the position of a text with each number."""
    named = np.flatnonzero(hashes != code_hashes(pd.Series([""]))[0])
    ids = np.full(len(hashes) + 1, BLANK, dtype=np.int32)
    _, first, ids[named] = np.unique(hashes[named], return_index=True, return_inverse=True)
    return ids, named[first]


def _without(pattern: str, texts: pd.Series) -> pd.Series:
    texts = texts.str.lower()
    accented = ~texts.str.isascii()
    texts = texts.mask(accented, texts[accented].map(plain))
    left = texts.str.replace(pattern, " ", regex=True)
    return left.mask(left.str.isspace(), texts)


def _distinct(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    at, values = pd.factorize(cells)
    return at.astype(np.int32), as_text(pd.Series(values))


def _entered(table: pd.DataFrame, columns: Columns) -> np.ndarray:
    """A time of day in a column of its own belongs to the date of entry, or to the only date."""
    has_time = columns.entered_time in table
    day = columns.entered or (columns.date if has_time else None)
    entered = np.asarray(table.get(day, np.datetime64("NaT")), "datetime64[s]")
    if has_time:
        entered = entered.astype("datetime64[D]") + times_of_day(table[columns.entered_time])
    return np.broadcast_to(entered, len(table))


def _pieces(entries: Entries, by_date: bool) -> np.ndarray:
    """What tells apart the entries that share a number, or that have none.

    A number that starts anew each month or year is several entries if its lines balance on most
    of their days. Lines with no number are one entry a day, less any pairs that cancel.
    """
    number, units = entries.ids(entries.columns.entry), entries.units
    unnumbered, number = (number == BLANK) | by_date, number - BLANK
    dated = joint_ids(number, entries.day)
    balances = np.abs(np.bincount(dated, units))[dated] <= ROUNDING
    days, balancing = (np.bincount(number, share / sizes(dated))[number] for share in (1, balances))
    piece = np.where(unnumbered | (balancing > days / 2 - 0.01), entries.day, 0)
    at = np.flatnonzero(unnumbered)
    alike = joint_ids(dated[at], np.abs(units[at]))
    cancels = (sizes(alike) == 2) & (np.bincount(alike, units[at])[alike] == 0)
    piece[at] += np.abs(units[at]) * cancels << 20
    return piece
