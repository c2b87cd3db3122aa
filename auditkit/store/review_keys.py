"""The keys by which a note finds its rows again: a digest of each of a row's cells.

Reviewed workbooks hold these keys, so every later release must read them. A row's key is
`v1:<record>:<base64>`, with nine bytes for each column: the CRC-32 of its folded name, its part
(below), and the CRC-32 of the cell's canonical text, both big-endian.
"""

import base64
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.errors import fold

FIELD = np.dtype([("name", ">u4"), ("part", "u1"), ("value", ">u4")])
PLAIN, AMOUNT, COUNTER = range(3)
MOST_FIELDS = 2_500  # what fits in a cell


class RowKey(NamedTuple):
    """Where a row stood in its ledger, and a `FIELD` for each of its cells."""

    record: int
    fields: np.ndarray


def make_keys(table: pd.DataFrame, records: Sequence[int], target: str) -> list[str]:
    """A key for each of these records."""
    names = list(_names(table).items())[:MOST_FIELDS]
    rows = table.loc[records]
    fields = np.zeros((len(rows), len(names)), FIELD)
    for at, (name, column) in enumerate(names):
        part = AMOUNT if column == target else COUNTER if _counts_rows(table[column]) else PLAIN
        fields["name"][:, at], fields["part"][:, at] = name, part
        fields["value"][:, at] = _digests(rows[column])
    # Nine bytes make twelve letters, so the rows can be encoded at once and cut apart.
    text, step = base64.b64encode(fields.tobytes()).decode(), 12 * len(names)
    return [f"v1:{record}:{text[at * step : (at + 1) * step]}" for at, record in enumerate(records)]


def parse_key(text: str) -> RowKey | None:
    """None if the key is missing or was typed over."""
    if found := re.fullmatch(r"v1:(\d+):(\S+)", text):
        with suppress(ValueError):
            return RowKey(int(found[1]), np.frombuffer(base64.b64decode(found[2]), FIELD))
    return None


def match_keys(
    keys: Sequence[RowKey | None], table: pd.DataFrame, marks: Collection[str] = ()
) -> dict[int, int]:
    """Pair keys with records, one to one: position in `keys` -> record.

    Every column that the table still has must agree, bar two kinds. The `marks` are the auditor's
    and not the record's. Line numbers and running balances depend on the other rows, so they are
    dropped for the keys that find no row with them. Earlier keys are served first.
    """
    names = _names(table)
    layouts: dict[tuple[bytes, bytes], dict[int, RowKey]] = defaultdict(dict)
    for at, key in enumerate(keys):
        if key is not None:
            layouts[key.fields["name"].tobytes(), key.fields["part"].tobytes()][at] = key
    matched: dict[int, int] = {}
    for group in layouts.values():
        fields = next(iter(group.values())).fields
        present = np.isin(fields["name"], list(names))
        if not present[fields["part"] == AMOUNT].all() or present.mean() <= 0.5:
            continue
        shown = table[[names[name] for name in fields["name"][present]]]
        parts, is_mark = fields["part"][present], shown.columns.isin(marks)
        waiting = {at: RowKey(key.record, key.fields[present]) for at, key in group.items()}
        _pair(waiting, shown, ~is_mark, bool(present.all()), matched)
        waiting = {at: key for at, key in waiting.items() if at not in matched}
        if waiting and (moving := _moving(shown, parts)).any():
            _pair(waiting, shown, ~is_mark & ~moving, False, matched)
    return matched


def _pair(
    keys: dict[int, RowKey],
    table: pd.DataFrame,
    compared: np.ndarray,
    complete: bool,
    matched: dict[int, int],
) -> None:
    """Unless the comparison is `complete`, a surplus row may be one that was told apart before."""
    wanted = np.array([key.fields["value"][compared] for key in keys.values()], np.uint32)
    rows, taken = _rows_like(wanted, table.loc[:, compared]), set(matched.values())
    twins: dict[bytes, dict[int, RowKey]] = defaultdict(dict)
    for at, digests in zip(keys, wanted, strict=True):
        twins[digests.tobytes()][at] = keys[at]
    found = table.loc[[record for content in twins for record in rows[content]]]
    cells = np.column_stack([_digests(found[name]) for name in found]).astype(">u4")
    contents = dict(zip(found.index.tolist(), map(np.ndarray.tobytes, cells), strict=True))
    for content, notes in twins.items():
        free = {record: contents[record] for record in rows[content] if record not in taken}
        if complete or len(free) <= len(notes):
            matched.update(_share_out(notes, free))


def _share_out(notes: dict[int, RowKey], free: dict[int, bytes]) -> dict[int, int]:
    """Among rows that are alike, a note prefers its old place, and then its old marks."""
    given = {}
    for at, key in notes.items():
        if free.pop(key.record, None) is not None:
            given[at] = key.record
    alike = defaultdict(list)
    for record in reversed(free):
        alike[free[record]].append(record)
    for at, key in notes.items():
        if at not in given and (same := alike[key.fields["value"].tobytes()]):
            given[at] = same.pop()
            del free[given[at]]
    return given | dict(zip([at for at in notes if at not in given], free, strict=False))


def _moving(table: pd.DataFrame, parts: np.ndarray) -> np.ndarray:
    """The columns that change when other rows are added, corrected or re-sorted."""
    amounts = table.loc[:, parts == AMOUNT]
    return np.array(
        [
            _counts_rows(table[name])
            if part == COUNTER
            else part == PLAIN and any(_runs_on(table[name], amounts[one]) for one in amounts)
            for name, part in zip(table, parts, strict=True)
        ]
    )


def _runs_on(balance: pd.Series, amounts: pd.Series) -> bool:
    """Whether the column mostly steps by each row's amount, down the ledger or up it."""
    if not all(map(pd.api.types.is_numeric_dtype, (balance, amounts))) or len(balance) < 3:
        return False
    steps, sizes = np.abs(np.diff(balance.to_numpy(float))), np.abs(amounts.to_numpy(float))
    return any(
        ((np.abs(steps - size) < 0.011) & (steps > 0)).mean() > 0.5
        for size in (sizes[1:], sizes[:-1])
    )


def _rows_like(wanted: np.ndarray, table: pd.DataFrame) -> dict[bytes, list[int]]:
    """Records by their digests. Each column narrows the rows that the next one has to digest."""
    left, digests = np.arange(len(table)), np.zeros((len(table), 0), np.uint32)
    for at in range(table.shape[1]):
        column = _digests(table.iloc[left, at])
        keep = np.isin(column, wanted[:, at])
        left, digests = left[keep], np.column_stack([digests[keep], column[keep]])
    rows = defaultdict(list)
    for record, row in zip(table.index[left].tolist(), digests, strict=True):
        rows[row.tobytes()].append(record)
    return rows


def _names(table: pd.DataFrame) -> dict[int, str]:
    """Each column by the digest of its name. Names that fold alike are told apart by order."""
    names: dict[int, str] = {}
    for column in table.columns:
        digest = zlib.crc32(fold(column).encode())
        while digest in names:
            digest = zlib.crc32(b"+", digest)
        names[digest] = column
    return names


def _counts_rows(values: pd.Series) -> bool:
    """Whether the column is 1, 2, 3 down the ledger, or the like from 0 or 2."""
    if len(values) < 2 or values.dtype.kind == "M":
        return False
    for some in (values.iloc[:1], values):
        offsets = pd.to_numeric(some, errors="coerce").to_numpy(float) - some.index.to_numpy()
        if offsets[0] not in (0, 1, 2) or (offsets != offsets[0]).any():
            return False
    return True


def _digests(values: pd.Series) -> np.ndarray:
    """The same for a cell whichever format it was saved in, and whichever kind it was read as."""
    at, distinct = pd.factorize(values)
    if values.dtype.kind == "M":
        texts = np.datetime_as_string(distinct.round("s").to_numpy(), "s").tolist()
    elif values.dtype.kind != "O":
        texts = [f"{round(number, 6):z.15g}" for number in distinct.tolist()]
    else:
        texts = [" ".join(text.split()).casefold() for text in distinct.tolist()]
    return np.array([zlib.crc32(text.encode()) for text in (*texts, "")], np.uint32)[at]
