"""Settles which rows of a file are normal and what each column is, and collects those rows."""

from collections.abc import Iterable
from dataclasses import dataclass

from auditkit.baseline.agreement import with_full_names
from auditkit.columns import choose_columns
from auditkit.columns.marks import choose_marks
from auditkit.engine.chunks import Chunks
from auditkit.engine.sample import sample, take
from auditkit.errors import fold
from auditkit.findings.examine import Roles, readable
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Ledger
from auditkit.records.review import Review
from auditkit.settings import Settings

NEIGHBOURS = 500  # a running balance shows only in rows that follow each other
MOST_MARKS = 50  # a column with more values than this holds no review marks


@dataclass(frozen=True)
class Plan:
    """The marks and columns of one file, as given or as chosen."""

    roles: Roles
    columns: Columns
    choices: tuple[Choice, ...]

    def rows_to_learn(self, chunks: Chunks) -> Ledger:
        columns, kinds = self.columns, chunks.head.kinds
        named = dict.fromkeys(filter(None, (*columns.using, columns.party, columns.currency)))
        codes = [name for name in named if kinds[name] in ("code", "text")]
        return sample(chunks.stream(self._learnable, "Collecting the normal rows"), codes)

    def _learnable(self, chunk: Ledger) -> Ledger:
        roles = self.roles
        rows = roles.reference(chunk) if roles.marks.marked else roles.eligible(chunk)
        return take(chunk, rows & readable(chunk, self.columns))


def plan(surveyed: Ledger, settings: Settings, review: Review, absent: Iterable[str] = ()) -> Plan:
    """`absent` columns are not chosen, as the file to be tested lacks them."""
    marks = choose_marks(surveyed, settings)
    roles = Roles.of(marks, review, settings.trust_explained and marks.marked)
    normal = roles.reference(surveyed) if marks.marked else roles.eligible(surveyed)
    columns, choices = choose_columns(
        surveyed,
        None if normal.all() else normal,
        with_full_names(settings, surveyed),
        (*marks.columns, *absent),
    )
    return Plan(roles, columns, (*surveyed.choices, *marks.choices, *choices))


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


def _itself(chunk: Ledger) -> Ledger:
    return chunk
