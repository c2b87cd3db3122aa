"""Opens what a run was given: the ledger, any reference file, and a reviewer's earlier notes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from auditkit.columns.marks import choose_marks
from auditkit.engine.chunks import Chunks, Progress
from auditkit.engine.opening import open_ledger
from auditkit.engine.sample import sample
from auditkit.errors import InputError, fold
from auditkit.model.detector import Detector
from auditkit.money_options import resolve_amounts
from auditkit.phrases import count, series
from auditkit.records.ledger import Kind, Ledger, concat
from auditkit.records.review import Review
from auditkit.rules.parser import Rule, parse_rule
from auditkit.settings import COLUMN_ROLES, FILE_OPTIONS, Settings, flag

NEIGHBOURS = 500  # a running balance shows only in rows that follow each other
MOST_MARKS = 50  # a column with more values than this holds no review marks
TABLE_OPTIONS = tuple(name for name in FILE_OPTIONS if name not in ("reference", "earlier"))


@dataclass(frozen=True)
class AuditInputs:
    """The open ledger, with all else that the user brought to test it."""

    ledger: Chunks
    settings: Settings  # with its amounts read as the ledger's are
    progress: Progress
    reference: Chunks | None = None
    earlier: Chunks | None = None  # files in which to look for the first of two payments
    tables: Mapping[str, Ledger] = field(default_factory=dict)  # such as lists, by option
    rules: tuple[Rule, ...] = ()
    review: Review = Review()  # noqa: RUF009 - it is frozen

    @property
    def files(self) -> list[Path]:
        return [source.path for source in self.ledger.head.sources if source.path]

    def with_review(self, replaced: Sequence[Path] = ()) -> "AuditInputs":
        """With the notes of `--reviewed`, or else of the workbooks about to be replaced."""
        return replace(self, review=find_review(self.ledger, self.settings, replaced))


def open_inputs(
    source: Any, settings: Settings, progress: Progress, preview: bool = False
) -> AuditInputs:
    """A ledger that has a reference is read with the same kinds of column."""
    if settings.reference is None:
        ledger, reference = open_ledger(source, settings, progress, preview=preview), None
    else:
        reference = _open_alike(settings.reference, settings, settings.reference_sheet, progress)
        ledger = open_ledger(source, settings, progress, _kinds_in(reference.head), preview=preview)
        _refuse_self_reference(ledger.head, reference.head)
    return _inputs(ledger, settings, progress, reference)


def open_for_model(
    source: Any,
    detector: Detector,
    settings: Settings,
    progress: Progress,
    client: Any = None,
    out: Path | None = None,
) -> AuditInputs:
    """The ledger, read with the kinds of column that the model was learnt with."""
    columns = detector.columns
    kinds: dict[str, Kind] = {name: "number" for r in columns.relations for name in r.columns}
    kinds |= {name: COLUMN_ROLES[role].kind for role, name in columns.roles.items()}
    kinds |= {columns.currency: "code"} if columns.currency else {}
    reading = replace(settings, currency=columns.currency or settings.currency)
    ledger = open_ledger(source, reading, progress, kinds | detector.kinds, client, out)
    return _inputs(ledger, settings, progress)


def survey(chunks: Chunks, settings: Settings) -> Ledger:
    """The ledger or, if it is not in memory, a sample of it that keeps rare marks."""
    if chunks.whole is not None:
        return chunks.whole
    head = chunks.head
    rules = (settings.normal, settings.suspect, settings.known)
    named = {fold(rule.partition("=")[0]) for rule in rules if isinstance(rule, str)}
    distinct = head.table.nunique()
    codes = [name for name in head.kinds if distinct[name] <= MOST_MARKS or fold(name) in named]
    return sample(chunks.stream(_itself, "Looking over the ledger"), codes, run=NEIGHBOURS)


def find_review(chunks: Chunks, settings: Settings, replaced: Sequence[Path] = ()) -> Review:
    if not settings.reviewed and not any(path.exists() for path in replaced):
        return Review()
    from auditkit.store.review import open_review

    earlier = open_review(settings.reviewed, replaced)
    if not earlier.entries:
        return Review(warnings=earlier.warnings)
    marks = _mark_columns(chunks, settings)
    # Notes match one to one, which can be settled only with all the candidates together.
    candidates = partial(_where, partial(earlier.candidates, marks=marks))
    ledger = chunks.whole or concat(chunks.map(candidates, "Matching the reviewer's notes"))
    return earlier.match(ledger, marks)


def name_of(reference: Ledger) -> str:
    """The reference's files, for a sentence."""
    files = list(dict.fromkeys(source.path.name for source in reference.sources if source.path))
    return (series(files) if len(files) <= 3 else count(len(files), "file")) or "the reference"


def _inputs(
    ledger: Chunks, settings: Settings, progress: Progress, reference: Chunks | None = None
) -> AuditInputs:
    earlier = None
    if settings.earlier is not None:
        reading = replace(settings, currency=ledger.head.currency or settings.currency)
        earlier = _open_alike(settings.earlier, reading, (), progress, _kinds_in(ledger.head))
        if _sheets(ledger.head) & _sheets(earlier.head):
            raise InputError("The ledger is among the --earlier files too. Leave it out of those.")
    settings = resolve_amounts(settings, ledger.head.decimal)
    rules = tuple(parse_rule(rule, ledger.head) for rule in settings.rule)
    given = {name: getattr(settings, name) for name in TABLE_OPTIONS}
    tables = {
        name: _read_table(name, source, settings, progress)
        for name, source in given.items()
        if source is not None
    }
    return AuditInputs(ledger, settings, progress, reference, earlier, tables, rules)


def _read_table(option: str, source: Any, settings: Settings, progress: Progress) -> Ledger:
    """Of the ledger's options, only those that say how dates and numbers are written apply."""
    conventions = Settings(decimal=settings.decimal, day_first=settings.day_first, currency="none")
    try:
        return concat(open_ledger(source, conventions, progress).map(_itself, "Reading"))
    except InputError as error:
        raise InputError(f"In {flag(option)}: {error}") from None


def _open_alike(
    source: Any,
    settings: Settings,
    sheets: tuple[str, ...],
    progress: Progress,
    like: dict[str, Kind] | None = None,
) -> Chunks:
    """Another file, read as the ledger is, unless it has no such sheet, header row or codes."""
    alike = replace(settings, sheet=sheets or settings.sheet)
    plain = replace(settings, sheet=sheets, header_row=None, codes=())
    try:
        return open_ledger(source, alike, progress, like)
    except InputError:
        if (alike.sheet, alike.header_row, alike.codes) == (plain.sheet, None, ()):
            raise
        return open_ledger(source, plain, progress, like)


def _sheets(ledger: Ledger) -> set[tuple[str, str | None]]:
    return {(source.sha256, source.sheet) for source in ledger.sources if source.sha256}


def _kinds_in(reference: Ledger) -> dict[str, Kind]:
    """An empty column says nothing of its kind."""
    return {name: kind for name, kind in reference.kinds.items() if reference.table[name].count()}


def _refuse_self_reference(ledger: Ledger, reference: Ledger) -> None:
    if _sheets(ledger) and _sheets(ledger) <= _sheets(reference):
        sheet = ledger.sources[0].sheet
        what = f"Sheet {sheet!r}" if sheet else "The ledger"
        fix = "Name the reference's sheet with --reference-sheet" if sheet else "Give another file"
        raise InputError(
            f"{what} would be its own reference in {name_of(reference)}. {fix}, or leave "
            "--reference out to test the rows against each other."
        )


def _mark_columns(chunks: Chunks, settings: Settings) -> tuple[str, ...]:
    """A note stays with its row when these change."""
    try:
        return choose_marks(survey(chunks, settings), settings).columns
    except InputError:  # a run that needs the marks refuses them itself
        return ()


def _itself(chunk: Ledger) -> Ledger:
    return chunk


def _where(wanted: Callable[[Ledger], np.ndarray], chunk: Ledger) -> Ledger:
    return chunk.take(wanted(chunk))
