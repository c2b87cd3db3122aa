"""Gathers the other files in which checks may look back: the reference and any `--earlier`."""

from dataclasses import replace
from functools import partial

import pandas as pd

from auditkit.baseline.agreement import check_currency
from auditkit.baseline.inputs import AuditInputs, name_of
from auditkit.baseline.plan import Plan
from auditkit.baseline.split import RowSplit
from auditkit.checks.scope import EarlierRows, Scope, missing_columns
from auditkit.engine.chunks import Chunks
from auditkit.errors import InputError
from auditkit.phrases import series
from auditkit.records.columns import Columns
from auditkit.records.ledger import Ledger, Source
from auditkit.records.scored import ScoredRows, renumbered

AFTER_REFERENCE = 10**15  # where the record numbers of `--earlier` files start


def reference_scope(inputs: AuditInputs, plan: Plan, kept: EarlierRows | None) -> Scope | None:
    """The normal rows of a separate reference, for checks that learn from them."""
    if kept is None or plan.reference is None:
        return None
    normal = kept.partitions.changed(partial(_normal, plan.reference.split))
    return Scope(normal, tuple(kept.head.kinds), plan.reference.columns, inputs.settings)


def earlier_rows(
    inputs: AuditInputs, columns: Columns, reference: EarlierRows | None
) -> EarlierRows | None:
    earlier = inputs.earlier
    if earlier is None:
        return reference
    if missing := missing_columns(earlier.head, columns):
        raise InputError(
            f"{name_of(earlier.head)} in --earlier lacks {series(map(repr, missing))}, so repeats "
            "cannot be looked for in it. Give it the same headings as the ledger."
        )
    check_currency(
        inputs.ledger.head, replace(columns, sole_currency=earlier.head.sole_currency), "--earlier"
    )
    kept = keep_rows(earlier)
    if reference is None or missing_columns(reference.head, columns):
        return kept
    after = partial(_after, reference.sources)
    both = reference.partitions.including(kept.partitions, after)
    kinds = {
        name: kind for name, kind in earlier.head.kinds.items() if name in reference.head.kinds
    }
    return EarlierRows(both, replace(earlier.head, kinds=kinds), reference.sources + kept.sources)


def keep_rows(file: Chunks) -> EarlierRows:
    partitions = file.keep(_unscored, "Reading the earlier rows")
    # Each chunk lists the files read so far, so the longest list has them all.
    return EarlierRows(partitions, file.head, max(partitions.map(_sources), key=len))


def _sources(rows: ScoredRows) -> tuple[Source, ...]:
    return rows.ledger.sources


def _normal(split: RowSplit, rows: ScoredRows) -> ScoredRows:
    normal = rows.ledger.take(split.learnable(rows.ledger))
    return ScoredRows(normal, pd.DataFrame({"role": "reference"}, index=normal.table.index))


def _unscored(chunk: Ledger) -> ScoredRows:
    return ScoredRows(chunk, pd.DataFrame(index=chunk.table.index))


def _after(sources: tuple[Source, ...], rows: ScoredRows) -> ScoredRows:
    """The rows, with their records and their files numbered after the reference's."""
    chunk = renumbered(rows.ledger, rows.results.index + AFTER_REFERENCE)
    places = chunk.places.assign(source=chunk.places["source"] + len(sources))
    return _unscored(replace(chunk, places=places, sources=(*sources, *chunk.sources)))
