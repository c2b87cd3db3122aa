"""Settles which rows are normal and what part each column plays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from auditkit.baseline.agreement import adapted, has_column, with_full_names
from auditkit.baseline.inputs import AuditInputs, find_review, name_of, survey
from auditkit.columns import choose
from auditkit.columns.marks import Marks, choose_marks
from auditkit.engine.chunks import Chunks
from auditkit.engine.sample import sample
from auditkit.errors import InputError
from auditkit.phrases import count, is_or_are, series
from auditkit.records.columns import Columns
from auditkit.records.ledger import Choice, Ledger
from auditkit.records.review import Review
from auditkit.settings import COLUMN_ROLES, Settings


@dataclass(frozen=True)
class RowSplit:
    """Divides any chunk into normal and tested rows, by its marks and a reviewer's notes."""

    marks: Marks
    errors: tuple[int, ...] = ()  # records that a reviewer found to be wrong
    trusted: tuple[int, ...] = ()  # records that a reviewer explained, with `trust_explained`

    @classmethod
    def of(cls, marks: Marks, review: Review, trust_explained: bool) -> "RowSplit":
        trusted = review.records("Explained") if trust_explained else []
        return cls(marks, tuple(review.records("Error")), tuple(trusted))

    def eligible(self, chunk: Ledger) -> np.ndarray:
        return ~self.marks.known(chunk) & ~chunk.table.index.isin(self.errors)

    def learnable(self, chunk: Ledger) -> np.ndarray:
        """The normal rows or, if nothing is marked, all that are not known to be bad."""
        return self.reference(chunk) if self.marks.marked else self.eligible(chunk)

    def reference(self, chunk: Ledger) -> np.ndarray:
        normal = self.marks.normal(chunk) | chunk.table.index.isin(self.trusted)
        return normal & self.eligible(chunk)


def unreadable(chunk: Ledger, columns: Columns) -> pd.Series:
    """By record, the sentences that name its modelled cells which could not be read."""
    reasons: dict[int, str] = {}
    for name in dict.fromkeys((columns.target, *columns.using)):
        for record, sentence in chunk.unreadable.get(name, {}).items():
            reasons[record] = f"{reasons.get(record, '')} {sentence}".lstrip()
    found = pd.Series(reasons, dtype="str")
    return found[found.index.isin(chunk.table.index)]


def readable(chunk: Ledger, columns: Columns) -> np.ndarray:
    """The rows that have an amount, and no modelled cell that could not be read."""
    has_amount = chunk.table[columns.target].notna().to_numpy()
    return has_amount & ~chunk.table.index.isin(unreadable(chunk, columns).index)


@dataclass(frozen=True)
class Plan:
    """The normal rows and the columns of one file, as given or as chosen."""

    split: RowSplit
    columns: Columns
    choices: tuple[Choice, ...]
    warnings: tuple[str, ...] = ()
    leaky: dict[str, str] = field(default_factory=dict)  # why a column gives the amount away
    reference: "Plan | None" = None  # that of a separate file to learn from

    def with_no_predictors(self) -> "Plan":
        choices = tuple(one for one in self.choices if one.what not in ("Predictors", "Left out"))
        return replace(self, columns=replace(self.columns, using=()), choices=choices)

    def rows_to_learn(self, chunks: Chunks) -> Ledger:
        columns, kinds = self.columns, chunks.head.kinds
        named = dict.fromkeys(filter(None, (*columns.using, columns.party, columns.currency)))
        codes = [name for name in named if kinds[name] in ("code", "text")]
        return sample(self.learnable(chunks), codes)

    def learnable(self, chunks: Chunks) -> Iterator[Ledger]:
        return chunks.stream(self._learnable, "Collecting the normal rows")

    def _learnable(self, chunk: Ledger) -> Ledger:
        return chunk.take(self.split.learnable(chunk) & readable(chunk, self.columns))


def is_by_entry(columns: Columns, settings: Settings) -> bool:
    """Whether this is a journal for whose lines no model was asked."""
    return bool(columns.entry) and settings.using is None and settings.model == "auto"


def make_plan(inputs: AuditInputs) -> Plan:
    if inputs.reference is not None:
        return _against_reference(inputs, inputs.reference)
    surveyed = survey(inputs.ledger, inputs.settings)
    return _plan(inputs.ledger, surveyed, inputs.settings, inputs.review)


def all_tested(inputs: AuditInputs) -> RowSplit:
    """The split of a ledger that is tested against something else, whatever marks it has."""
    settings, marks = inputs.settings, Marks()
    if settings.known is not None or settings.suspect is not None:
        unmarked = settings if settings.reference is not None else replace(settings, normal="none")
        marks = choose_marks(survey(inputs.ledger, settings), unmarked)
    return RowSplit.of(marks, inputs.review, settings.trust_explained)


def _plan(
    chunks: Chunks, surveyed: Ledger, settings: Settings, review: Review, absent: Iterable[str] = ()
) -> Plan:
    """`absent` columns are not chosen, as the file to be tested lacks them."""
    marks = choose_marks(surveyed, settings)
    split = RowSplit.of(marks, review, settings.trust_explained and marks.marked)
    normal = split.learnable(surveyed)
    chosen = choose(
        surveyed,
        None if normal.all() else normal,
        with_full_names(settings, surveyed),
        (*marks.columns, *absent),
        partial(chunks.map, step="Looking for journal entries"),
    )
    choices = (*surveyed.choices, *marks.choices, *chosen.choices)
    return Plan(split, chosen.columns, choices, chosen.warnings, dict(chosen.leaky))


def _against_reference(inputs: AuditInputs, reference: Chunks) -> Plan:
    """Chosen on the reference alone, among the columns that both files have."""
    ledger, settings, name = inputs.ledger.head, inputs.settings, name_of(reference.head)
    surveyed = survey(reference, settings)
    absent = [column for column in surveyed.kinds if column not in ledger.kinds]
    try:
        review = find_review(reference, settings)
        learnt = _plan(reference, surveyed, _for_reference(settings, surveyed), review, absent)
    except InputError as error:
        raise InputError(f"In {name}: {error}") from None
    if ledger.currency in surveyed.kinds:
        learnt = replace(learnt, columns=replace(learnt.columns, currency=ledger.currency))
    marks = learnt.split.marks
    choices = (
        *ledger.choices,
        *_how_read(surveyed, name),
        *(replace(one, flag="--normal none") for one in marks.choices if marks.marked),
        *(one for one in learnt.choices if one not in (*marks.choices, *surveyed.choices)),
    )
    warnings = (*learnt.warnings, *(f"In {name}: {each}" for each in reference.head.warnings))
    columns = adapted(learnt.columns, ledger, settings, name)
    plan = Plan(all_tested(inputs), columns, choices, warnings, learnt.leaky, learnt)
    return _noting_unshared(plan, inputs, surveyed, absent)


def _how_read(reference: Ledger, name: str) -> list[Choice]:
    sheets = series(repr(source.sheet) for source in reference.sources if source.sheet)
    read = [replace(one, what=f"{one.what} in {name}") for one in reference.choices]
    read = [one for one in read if one.flag != "--sheet"]
    if sheets:
        why = reference.sources[0].headings
        read.insert(0, Choice("Reference", f"{sheets} in {name}", why, "--reference-sheet"))
    return read


def _noting_unshared(
    plan: Plan, inputs: AuditInputs, reference: Ledger, only_in_reference: list[str]
) -> Plan:
    """Says which telling columns the reference lacks, and still gives them their roles."""
    ledger, name = inputs.ledger.head, name_of(reference)
    lacking = [column for column in ledger.kinds if column not in reference.kinds]
    if not lacking:
        return plan
    alone = replace(inputs.settings, reference=None, normal="none", suspect=None, known=None)
    try:
        own = _plan(inputs.ledger, ledger, alone, Review())
    except InputError:  # then any of them might have been chosen
        telling, roles, choices = lacking, {}, []
    else:
        roles = {r: column for r, column in own.columns.roles.items() if column in lacking}
        roles = {r: column for r, column in roles.items() if r not in plan.columns.roles}
        choices = [one for one in own.choices if one.flag.lstrip("-") in roles]
        telling = [column for column in lacking if column in own.columns.shared]
        telling = [column for column in telling if column not in own.columns.show]
    columns = replace(plan.columns, roles=plan.columns.roles | roles)
    plan = replace(plan, columns=columns, choices=(*plan.choices, *choices))
    if not telling:
        return plan
    instead = f" It has {series(map(repr, only_in_reference))} instead." * bool(only_in_reference)
    warning = (
        f"{series(map(repr, telling))} {is_or_are(len(telling))} missing from {name}, so nothing "
        f"was learnt from {'it' if len(telling) == 1 else count(len(telling), 'column')}.{instead} "
        "Give the two files the same headings to use every column."
    )
    return replace(plan, warnings=(warning, *plan.warnings))


def _for_reference(settings: Settings, reference: Ledger) -> Settings:
    """Without the options that speak of what only the tested ledger has."""
    given = {role: getattr(settings, role) for role in COLUMN_ROLES}
    kept: dict[str, Any] = {
        role: name and (name if has_column(reference, name) else "none")
        for role, name in given.items()
    }
    known = settings.known if isinstance(settings.known, str) else None
    settings = replace(settings, reference=None, known=known, suspect=None, show=(), **kept)
    try:
        if known:
            choose_marks(reference, settings)
    except InputError:
        return replace(settings, known=None)
    return settings
