"""Gives a reviewer's earlier notes to today's leads.

Each row of a note picks, of the leads that now hold it, the one most like the lead that was noted.
So a note stays with a lead that gains or loses rows, goes to every part of one that splits, and
meets another note where two leads merge. It does not spread to another matter about the same row.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from auditkit.checks.journal.weights import WEIGHTS
from auditkit.phrases import count, is_or_are
from auditkit.records.leads import Lead
from auditkit.records.review import POOLED, EarlierNote, Note, Review

QUOTED = re.compile(r"(?<!\w)'.*?'(?!\w)")


@dataclass(frozen=True)
class LeadNote:
    """What a lead's line shows of the earlier review."""

    note: Note  # its `parts` as one
    change: str  # how the lead differs from what was reviewed; empty if it does not
    parts: tuple[EarlierNote, ...]


@dataclass(frozen=True)
class PlacedNotes:
    """Every earlier note: beside a lead, by the lead's number, or left over."""

    by_lead: dict[int, LeadNote]
    left_over: tuple[EarlierNote, ...]


def place_notes(review: Review, leads: Sequence[Lead]) -> PlacedNotes:
    numbered = {lead.number: lead for lead in leads}
    by_subject = {subject: number for number, subject in subjects(leads).items()}
    holding = defaultdict(list)
    for lead in leads if review.earlier else ():
        for record in lead.records:
            holding[record].append(lead.number)
    parts, left_over = defaultdict(list), []
    for earlier in review.earlier:
        shares = _shares(earlier, holding, numbered)
        if earlier.subject in by_subject:
            shares = {by_subject[earlier.subject]: earlier}
        for number, share in shares.items():
            parts[number].append(share)
        if not shares:
            left_over.append(earlier)
    by_lead = {
        number: LeadNote(_joined(own), _change(numbered[number], own), tuple(own))
        for number, own in sorted(parts.items())
    }
    return PlacedNotes(by_lead, tuple(left_over))


def own_tests(lead: Lead) -> tuple[str, ...]:
    """The checks that raised the lead, without those that only support it.

    A pool has a name of its own, so that its note does not go with a case that leaves it.
    """
    if lead.pooled:
        return (POOLED + lead.signs[0].test,)
    return tuple(dict.fromkeys(sign.test for sign in lead.signs if not sign.evidence.supporting))


def subjects(leads: Iterable[Lead]) -> dict[int, str]:
    """By number, what identifies each lead with no rows.

    That is its test and the cells that its reason quotes or, if they do not tell it from another
    lead, the whole reason. Reviewed workbooks hold these digests, so they cannot change.
    """
    signs = {lead.number: lead.signs[0] for lead in leads if not lead.records}
    quotes = {at: "".join(QUOTED.findall(sign.evidence.reason)) for at, sign in signs.items()}
    alike = Counter((signs[at].test, quoted) for at, quoted in quotes.items() if quoted)
    texts = {
        at: sign.test + (quotes[at] if alike[sign.test, quotes[at]] == 1 else sign.evidence.reason)
        for at, sign in signs.items()
    }
    return {at: f"{zlib.crc32(text.encode()):08x}" for at, text in texts.items()}


def _shares(
    earlier: EarlierNote, holding: Mapping[int, list[int]], leads: Mapping[int, Lead]
) -> dict[int, EarlierNote]:
    """The leads that a note goes to, each with its own rows of the note, and any in no lead."""
    records = earlier.records
    likeness = {}
    for number, shared in Counter(n for record in records for n in holding.get(record, ())).items():
        overlap = shared / (len(records) + len(leads[number].records) - shared)
        same_test = not _matters(earlier.tests).isdisjoint(_matters(own_tests(leads[number])))
        if same_test or overlap >= 0.5:
            likeness[number] = same_test, overlap
    picked: dict[int | None, dict[str, int | None]] = defaultdict(dict)
    for key, record in earlier.rows.items():
        choices = [] if record is None else [n for n in holding.get(record, ()) if n in likeness]
        picked[max(choices, key=likeness.__getitem__, default=None)][key] = record
    rest = picked.pop(None, {})
    return {
        number: replace(earlier, rows=rows | (rest if at == 0 else {}))
        for at, (number, rows) in enumerate(picked.items())
        if number is not None
    }


def _matters(tests: Iterable[str]) -> set[str]:
    """An entry of a journal is one matter, whichever of its signs is now the main one."""
    return {"entry" if test in WEIGHTS else test for test in tests}


def _joined(parts: Sequence[EarlierNote]) -> Note:
    """Several notes as one. Where their statuses differ, each explanation names its own."""
    notes = sorted((part.note for part in parts), key=lambda note: -note.concern)
    status = next((note.status for note in notes if note.status.strip()), "")
    if len({(note.explanation, note.evidence) for note in notes}) == 1:
        return replace(notes[0], status=status)
    agreed = all(note.has_status(status) for note in notes)
    explanations = (
        note.explanation if agreed else ": ".join(filter(None, (note.status, note.explanation)))
        for note in notes
    )
    return Note(status, _lines(explanations), _lines(note.evidence for note in notes))


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(filter(None, texts)))


def _change(lead: Lead, parts: Sequence[EarlierNote]) -> str:
    noted = {record for part in parts for record in part.records}
    new = len(set(lead.records) - noted)
    gone = len({key for part in parts for key, record in part.rows.items() if record is None})
    gone += len(noted.difference(lead.records))
    other_test = all(own_tests(lead)[0] not in part.tests for part in parts)
    remarks = (
        (new, f"{count(new, 'row')} {is_or_are(new)} not yet reviewed."),
        (gone, f"{count(gone, 'row')} left it."),
        (other_test and not new, "Another test now raises it."),
        (len(parts) > 1, f"It joins {len(parts)} notes."),
    )
    return " ".join(remark for applies, remark in remarks if applies)
