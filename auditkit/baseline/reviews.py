"""Finds a reviewer's earlier work on a ledger."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from auditkit.baseline.plan import survey
from auditkit.columns.marks import choose_marks
from auditkit.engine.chunks import Chunks
from auditkit.engine.sample import join, take
from auditkit.errors import InputError
from auditkit.records.ledger import Ledger
from auditkit.records.review import Review
from auditkit.settings import Settings


def find_review(chunks: Chunks, settings: Settings, replaced: Sequence[Path] = ()) -> Review:
    """From `--reviewed` or, failing that, from the workbooks that are about to be replaced."""
    if not settings.reviewed and not any(path.exists() for path in replaced):
        return Review()
    from auditkit.store.review import earlier_review, load_review

    marks = _mark_columns(chunks, settings)
    match = partial(earlier_review, [path.absolute() for path in replaced], marks=marks)
    if settings.reviewed:
        match = partial(load_review, Path(settings.reviewed).absolute(), marks=marks)
    if chunks.whole is not None:
        return match(chunks.whole)
    if match(chunks.head) == Review():
        return Review()
    # Notes match one to one, which can be settled only with all the candidates together.
    return match(join(chunks.map(partial(_noted, match), "Matching the reviewer's notes")))


def _mark_columns(chunks: Chunks, settings: Settings) -> tuple[str, ...]:
    """A note stays with its row when these change."""
    try:
        return choose_marks(survey(chunks, settings), settings).columns
    except InputError:  # a run that needs the marks refuses them itself
        return ()


def _noted(match: Callable[[Ledger], Review], chunk: Ledger) -> Ledger:
    return take(chunk, chunk.table.index.isin(match(chunk).notes))
