"""Opens what a run was given: the ledger, any reference file, and a reviewer's earlier notes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from auditkit.columns.marks import choose_marks
from auditkit.engine.chunks import Chunks
from auditkit.engine.opening import open_ledger
from auditkit.engine.sample import sample
from auditkit.errors import InputError, fold
from auditkit.keys import as_text
from auditkit.lexicon import senses
from auditkit.model.detector import Detector
from auditkit.money_options import resolve_amounts
from auditkit.phrases import count, series
from auditkit.records.ledger import Kind, Ledger, Population, concat
from auditkit.records.review import Review
from auditkit.settings import (
    COLUMN_ROLES,
    FILE_OPTIONS,
    FOR_FITTING,
    FOR_READING,
    Settings,
    flag,
    picked,
)
from auditkit.steps import READING, Memo, Progress

if TYPE_CHECKING:
    from auditkit.rules.parser import Rule

NEIGHBOURS = 500  # a running balance shows only in rows that follow each other
MOST_MARKS = 50  # a column with more values than this holds no review marks
LIKE_A_DATE = r" *(?:0?[1-9]\d*[-./ ]\w+[-./ ]|\w+ \d+, )\d\d|(?:19|20)\d\d[01]\d[0-3]\d$"
TABLE_OPTIONS = tuple(name for name in FILE_OPTIONS if name not in ("reference", "earlier"))

T = TypeVar("T")


@dataclass(frozen=True)
class AuditInputs:
    """The open ledger, with all else that the user brought to test it."""

    ledger: Chunks
    settings: Settings  # with its amounts read as the ledger's are
    progress: Progress
    reference: Chunks | None = None
    earlier: Chunks | None = None  # files in which to look for the first of two payments
    tables: Mapping[str, Ledger] = field(default_factory=dict)  # such as lists, by option
    rules: "tuple[Rule, ...]" = ()
    review: Review = Review()  # noqa: RUF009 - it is frozen
    memo: Memo = field(default_factory=Memo)  # of the steps taken on this reading of the ledger

    @property
    def files(self) -> list[Path]:
        return [source.path for source in self.ledger.head.sources if source.path]

    def populations(self) -> tuple[Population, Population | None]:
        """The records and totals of the ledger, and of any reference."""
        ledger = self.memo.reuse("population", (), self.ledger.population)
        if self.reference is None:
            return ledger, None
        return ledger, self.memo.reuse("reference", (), self.reference.population)

    def with_review(self, replaced: Sequence[Path] = ()) -> "AuditInputs":
        """With the notes of `--reviewed`, or else of the workbooks about to be replaced."""
        memo = Memo() if replaced else self.memo  # those workbooks change from run to run
        find = partial(find_review, self.ledger, self.settings, replaced)
        return replace(self, review=memo.reuse("review", self.settings.reviewed, find))

    def step(self, work: Callable[..., T], options: Iterable[str], *earlier: Any) -> T:
        """`work(inputs, *earlier)`, or its last result if none of these `options` has changed.

        The work is shown no other option, so it cannot come to depend on one unnoticed. `earlier`
        are the results of steps that depend on no more than these options. A result must not hold
        the inputs, as the circle would keep the ledger in memory.
        """
        shown = picked(self.settings, options)
        inputs = replace(self, settings=Settings(**shown))
        return self.memo.reuse(work.__name__, (shown, self.review), work, inputs, *earlier)

    def reuse(self, name: str, work: Callable[..., T], *arguments: Any) -> T:
        """`work(*arguments)`, or its last result if the ledger and the fit are the same."""
        key = picked(self.settings, FOR_FITTING), self.review
        return self.memo.reuse(name, key, work, *arguments)


def open_inputs(
    source: Any,
    settings: Settings,
    progress: Progress,
    memo: Memo | None = None,
    preview: bool = False,
) -> AuditInputs:
    """With the `memo` of earlier runs, files that they read the same way are not read again."""
    reading = picked(settings, FOR_READING)
    read = partial(_open, source, Settings(**reading), progress, preview)
    opened = (memo or Memo()).reuse("read", (source, reading, preview), read)
    return _completed(replace(opened, progress=progress), settings)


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
    return _completed(AuditInputs(ledger, settings, progress), settings)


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


def _open(source: Any, settings: Settings, progress: Progress, preview: bool) -> AuditInputs:
    """A ledger that has a reference is read with the same kinds of column."""
    if settings.reference is None:
        ledger = open_ledger(source, settings, progress, preview=preview)
        return AuditInputs(ledger, settings, progress)
    reference = _open_alike(settings.reference, settings, settings.reference_sheet, progress)
    ledger = open_ledger(source, settings, progress, _kinds_in(reference.head), preview=preview)
    _refuse_self_reference(ledger.head, reference.head)
    return AuditInputs(ledger, settings, progress, reference)


def _completed(opened: AuditInputs, given: Settings) -> AuditInputs:
    """With what can be read only once the ledger is: amounts, rules and the other files."""
    settings = resolve_amounts(given, opened.ledger.head.decimal)
    inputs = replace(opened, settings=settings)
    rules = tuple(_parsed(rule, inputs.ledger.head) for rule in settings.rule)
    earlier = inputs.step(_open_earlier, (*FOR_READING, "earlier"))
    tables = {
        name: inputs.memo.reuse(name, source, _read_table, name, source, settings, inputs.progress)
        for name in TABLE_OPTIONS
        if (source := getattr(settings, name)) is not None
    }
    return replace(inputs, earlier=earlier, tables=tables, rules=rules)


def _parsed(rule: str, ledger: Ledger) -> "Rule":
    from auditkit.rules.parser import parse_rule  # which a run with no rule need not load

    return parse_rule(rule, ledger)


def _open_earlier(inputs: AuditInputs) -> Chunks | None:
    settings, ledger = inputs.settings, inputs.ledger.head
    if settings.earlier is None:
        return None
    reading = replace(settings, currency=ledger.currency or settings.currency)
    earlier = _open_alike(settings.earlier, reading, (), inputs.progress, _kinds_in(ledger))
    if _sheets(ledger) & _sheets(earlier.head):
        raise InputError("The ledger is among the --earlier files too. Leave it out of those.")
    return earlier


def _read_table(option: str, source: Any, settings: Settings, progress: Progress) -> Ledger:
    """Of the ledger's options, only those that say how dates and numbers are written apply."""
    conventions = Settings(decimal=settings.decimal, day_first=settings.day_first, currency="none")

    def read(like: dict[str, Kind]) -> Ledger:
        return concat(open_ledger(source, conventions, progress, like).map(_itself, READING))

    try:
        table = read({})
        dates = _dates_among_words(table)
        return read(dict.fromkeys(dates, "date")) if dates else table
    except InputError as error:
        raise InputError(f"In {flag(option)}: {error}") from None


def _dates_among_words(table: Ledger) -> list[str]:
    """Columns such as a leaving date that is "Present" or 0 for most staff."""
    return [
        name
        for name, kind in table.kinds.items()
        if kind != "date"
        and senses(name) & {"hired", "ended", "created"}
        and as_text(table.table[name]).str.match(LIKE_A_DATE).any()
    ]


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
