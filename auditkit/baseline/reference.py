"""Testing a ledger against the rows of another file."""

from dataclasses import replace
from functools import partial
from typing import Any

from auditkit.baseline.agreement import OPTIONAL, adapted, has_column
from auditkit.baseline.basis import Basis, how_many, learn, tested_roles, usual
from auditkit.baseline.plan import Plan, plan, survey
from auditkit.baseline.reviews import find_review
from auditkit.columns.marks import choose_marks
from auditkit.engine.chunks import Chunks, Progress
from auditkit.engine.opening import open_ledger
from auditkit.engine.sample import join, take
from auditkit.errors import InputError
from auditkit.findings.examine import Examiner, Roles, readable
from auditkit.keys import fingerprints
from auditkit.phrases import count, series
from auditkit.records.ledger import Kind, Ledger
from auditkit.records.review import Review
from auditkit.settings import Settings


def open_reference(settings: Settings, progress: Progress) -> Chunks:
    """It is read as the ledger is, unless it has no such sheet, header row or codes."""
    try:
        return open_ledger(settings.reference, settings, progress)
    except InputError:
        plain = replace(settings, sheet=(), header_row=None, codes=())
        if (settings.sheet, settings.header_row, settings.codes) == ((), None, ()):
            raise
        return open_ledger(settings.reference, plain, progress)


def kinds_in(reference: Chunks) -> dict[str, Kind]:
    """The kinds that the ledger should be read with. An empty column says nothing of its kind."""
    head = reference.head
    return {name: kind for name, kind in head.kinds.items() if head.table[name].notna().any()}


def reference_basis(
    chunks: Chunks,
    reference: Chunks,
    settings: Settings,
    review: Review,
    progress: Progress,
) -> Basis:
    """From the rows of `reference` that `fit` would learn from."""
    head, name = chunks.head, _name(reference.head)
    planned = _plan(reference, head, settings, find_review(reference, settings))
    columns = adapted(planned.columns, head, settings, name)
    roles = tested_roles(chunks, settings, review)
    document = columns.document if columns.document in reference.head.kinds else None
    alike = tuple(dict.fromkeys(filter(None, (columns.target, *columns.using, document))))

    rows = _apart(planned.rows_to_learn(reference))
    if roles.errors or settings.known is not None:
        bad = join(chunks.map(partial(_bad, roles), "Collecting the bad rows"))
        rows = take(rows, ~fingerprints(rows.table, alike).isin(fingerprints(bad.table, alike)))
    teachers = [rows]
    if roles.trusted:
        explained = chunks.fetch(roles.trusted)
        teachers += [take(explained, roles.reference(explained) & readable(explained, columns))]

    detector, held_out = learn(teachers, planned.columns, settings, True, progress)
    twins = held_out.loc[rows.table.index].set_axis(fingerprints(rows.table, alike))
    own, marks = held_out[held_out.index >= 0], planned.roles.marks
    return Basis(
        Examiner(detector, columns, roles, own, twins[~twins.index.duplicated()], alike),
        f"{how_many(rows)} in {name}" + (f" ({marks.basis})" if marks.marked else ""),
        tuple(dict.fromkeys((*head.choices, *planned.choices))),
        tuple(usual(ledger, held_out, detector) for ledger in teachers),
        later=True,
        warnings=tuple(f"In {name}: {warning}" for warning in reference.head.warnings),
        reference=reference.whole,
    )


def _plan(reference: Chunks, ledger: Ledger, settings: Settings, review: Review) -> Plan:
    """Chosen on the reference alone, among the columns that both files have."""
    surveyed = survey(reference, settings)
    absent = [name for name in surveyed.kinds if name not in ledger.kinds]
    try:
        planned = plan(surveyed, _for_reference(settings, surveyed), review, absent)
    except InputError as error:
        raise InputError(f"In {_name(surveyed)}: {error}") from None
    marks = planned.roles.marks
    others = tuple(one for one in planned.choices if one not in marks.choices)
    obvious = tuple(replace(one, flag="--normal none") for one in marks.choices if marks.marked)
    planned = replace(planned, choices=(*obvious, *others))
    if ledger.currency in surveyed.kinds:
        return replace(planned, columns=replace(planned.columns, currency=ledger.currency))
    return planned


def _for_reference(settings: Settings, reference: Ledger) -> Settings:
    """Without the options that speak of what only the tested ledger has."""
    given = {part: getattr(settings, part) for part in OPTIONAL}
    kept: dict[str, Any] = {
        part: name and (name if has_column(reference, name) else "none")
        for part, name in given.items()
    }
    known = settings.known if isinstance(settings.known, str) else None
    settings = replace(settings, reference=None, known=known, suspect=None, show=(), **kept)
    try:
        if known:
            choose_marks(reference, settings)
    except InputError:
        return replace(settings, known=None)
    return settings


def _bad(roles: Roles, chunk: Ledger) -> Ledger:
    return take(chunk, ~roles.eligible(chunk))


def _apart(rows: Ledger) -> Ledger:
    """With negative record numbers, which none of the ledger's own can have."""
    labels = -1 - rows.table.index
    return replace(rows, table=rows.table.set_axis(labels), places=rows.places.set_axis(labels))


def _name(reference: Ledger) -> str:
    files = list(dict.fromkeys(source.path.name for source in reference.sources if source.path))
    return (series(files) if len(files) <= 3 else count(len(files), "file")) or "the reference"
