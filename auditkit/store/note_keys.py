"""The hidden cell beside a note, which says what the note is about.

Reviewed workbooks hold these keys, so every later release must read them. In format 1 a note was
about one flagged row, and the cell is that row's key (see `review_keys`). In format 2 it is `v2:`
and a JSON object:

    lead     the lead on that line: `tests`, and the keys of its `rows` or else its `subject`;
             the test of a pooled lead is written `pooled: <test>`
    carried  only where the lead is not what was reviewed: each earlier note's own lead and `status`
    shown    with `carried`: a digest of the note that the line was given

While the line still holds that note, it stands for the carried notes, so a row that joins a lead
is never taken as reviewed. Once it is edited, it speaks for the whole lead.

A key too long for a cell is `v2:#<digest>`, and its JSON is on the hidden sheet of keys, in
consecutive cells of the form `#<digest> <piece>|`.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, replace
from typing import Any

from auditkit.errors import InputError
from auditkit.records.review import EarlierNote, Note
from auditkit.store.review_keys import parse_key

VERSION = 2
LONGEST = 32_000  # characters; a cell holds a few more


def write_key(lead: EarlierNote, carried: Sequence[EarlierNote] = ()) -> tuple[str, list[str]]:
    """The key of a line that shows `lead.note`, and any cells that it needs on the hidden sheet."""
    key: dict[str, Any] = {"lead": _stored(lead)}
    if carried:
        key["carried"] = [_stored(one) | {"status": one.note.status} for one in carried]
        key["shown"] = _note_digest(lead.note)
    text = json.dumps(key, separators=(",", ":"))
    if len(text) <= LONGEST:
        return f"v{VERSION}:{text}", []
    name = f"#{_digest(text)}"
    pieces = [f"{name} {text[at : at + LONGEST]}|" for at in range(0, len(text), LONGEST)]
    return f"v{VERSION}:{name}", pieces


def read_overflow(cells: Iterable[str]) -> dict[str, str]:
    """The keys that were too long for a cell, by the names that stand for them."""
    pieces = defaultdict(list)
    for cell in cells:
        name, _, piece = cell.partition(" ")
        pieces[name].append(piece.removesuffix("|"))
    return {name: "".join(own) for name, own in pieces.items()}


def read_key(text: str, note: Note, overflow: Mapping[str, str]) -> list[EarlierNote]:
    """The notes that one line stands for. If its key is lost, the note is about nothing."""
    version = re.match(r"v(\d+):", text)
    if version and int(version[1]) > VERSION:
        raise InputError(
            "The reviewed workbook was written by a newer auditkit. Upgrade auditkit to read it."
        )
    if parse_key(text):
        return [EarlierNote(note, ("residual",), {text: None})]
    try:
        stored = text.removeprefix("v2:")
        key = json.loads(overflow.get(stored, stored))
        lead = _restored(key["lead"], note)
        carried = [_restored(one, note) for one in key.get("carried", ())]
    except (ValueError, LookupError, TypeError):
        return [EarlierNote(note)]
    if key.get("shown") == _note_digest(note):
        return carried
    # Rows that left the lead keep their status for as long as the line does.
    kept = {row: None for one in carried if one.note.has_status(note.status) for row in one.rows}
    return [replace(lead, rows={**lead.rows, **kept}) if note.status.strip() else lead]


def _stored(one: EarlierNote) -> dict[str, Any]:
    about = {"subject": one.subject} if one.subject else {"rows": list(one.rows)}
    return {"tests": one.tests, **about}


def _restored(stored: Mapping[str, Any], note: Note) -> EarlierNote:
    return EarlierNote(
        replace(note, status=stored.get("status", note.status)),
        tuple(stored["tests"]),
        dict.fromkeys(stored.get("rows", ())),
        stored.get("subject", ""),
    )


def _note_digest(note: Note) -> str:
    """Spreadsheet programs may change line ends and spaces."""
    return _digest("|".join("".join(text.split()) for text in astuple(note)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
