"""Scores every row of a ledger, and hands the scored rows to the tests with any earlier ones."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from auditkit.baseline.agreement import check_currency
from auditkit.baseline.inputs import AuditInputs, name_of
from auditkit.baseline.learning import Baseline
from auditkit.baseline.plan import Plan, RowSplit, readable, unreadable
from auditkit.checks.scope import EarlierRows, Scope, missing_columns
from auditkit.engine.chunks import Chunks
from auditkit.engine.partitions import Partitions
from auditkit.errors import InputError
from auditkit.findings.later_power import tested_fits
from auditkit.findings.peer_scores import item_column, with_peers, without_peers
from auditkit.findings.priority import Cuts, discovery_cuts
from auditkit.findings.reasons import reasons
from auditkit.phrases import series
from auditkit.records.columns import Columns
from auditkit.records.findings import OUTSIDE, ROLES
from auditkit.records.fit import Fit
from auditkit.records.ledger import Ledger, Source
from auditkit.records.scored import ScoredRows, renumbered
from auditkit.steps import SCORING

AFTER_REFERENCE = 10**15  # where the record numbers of `--earlier` files start


@dataclass(frozen=True)
class ScoredLedger:
    """A ledger whose every row has been scored, with what it was scored against."""

    inputs: AuditInputs
    baseline: Baseline
    partitions: Partitions

    @property
    def columns(self) -> Columns:
        return self.baseline.plan.columns

    @cached_property
    def cuts(self) -> Cuts:
        return discovery_cuts(self.partitions)

    @cached_property
    def fits(self) -> tuple[Fit, ...]:
        """With the sensitivity of the rows that were tested, if they come later."""
        detector = self.baseline.detector
        return tested_fits(detector, self.partitions, item_column(detector))

    @cached_property
    def scope(self) -> Scope:
        """The ledger as the tests reach it."""
        inputs, baseline = self.inputs, self.baseline
        has_history = baseline.later or baseline.plan.split.marks.marked
        same_party = self.columns.party == baseline.detector.columns.party
        known = baseline.detector.parties if has_history and same_party else ()
        reference = None if inputs.reference is None else _keep_rows(inputs.reference)
        return Scope(
            self.partitions,
            tuple(inputs.ledger.head.kinds),
            self.columns,
            inputs.settings,
            known,
            _earlier_rows(inputs, self.columns, reference),
            inputs.tables,
            _reference_scope(inputs, baseline.plan, reference),
            rules=inputs.rules,
            item=item_column(baseline.detector),
        )


def score_rows(inputs: AuditInputs, baseline: Baseline) -> Partitions:
    partitions = inputs.ledger.keep(RowScorer.of(inputs, baseline).score, SCORING)
    return with_peers(partitions, baseline, only_outside=inputs.settings.top is not None)


def with_top(inputs: AuditInputs, baseline: Baseline) -> Baseline:
    """With the cutoff that flags the `--top` tested rows or, if no row is tested, normal ones."""
    if inputs.settings.top is None:
        return baseline
    scorer = RowScorer.of(inputs, baseline)
    found = inputs.ledger.map(scorer.material_scores, "Finding the top rows")
    tested, normal = (np.concatenate(scores) for scores in zip(*found, strict=True))
    cutoff = _top_cutoff(tested if len(tested) else normal, inputs.settings.top)
    return replace(baseline, detector=baseline.detector.with_cutoff(cutoff))


@dataclass(frozen=True)
class RowScorer:
    """All that is needed to score any chunk of one ledger, here or on another machine."""

    baseline: Baseline
    measured: pd.DataFrame | None = None  # of a ledger in memory; no threshold changes them

    @classmethod
    def of(cls, inputs: AuditInputs, baseline: Baseline) -> "RowScorer":
        scorer, whole = cls(replace(baseline, normal=())), inputs.ledger.whole
        return replace(scorer, measured=whole and inputs.reuse("measures", scorer._measures, whole))

    def score(self, chunk: Ledger) -> ScoredRows:
        """`Detector.judge`'s frame, with each row's reason, role, amount and currency.

        `known` marks the known bad rows, `copy` those that the file of normal rows has too, and
        `immaterial` those that only the materiality keeps inside their range.
        """
        baseline, table, measures = self.baseline, chunk.table, self._measures(chunk)
        detector, columns, split = baseline.detector, baseline.plan.columns, baseline.plan.split
        judged, immaterial = detector.judge(table, measures), np.zeros(len(table), dtype=bool)
        if detector.materiality:
            regardless = replace(detector, materiality=0.0).judge(table, measures)
            immaterial = regardless["verdict"].isin(OUTSIDE) & ~judged["verdict"].isin(OUTSIDE)
        if baseline.by_entry:
            judged["verdict"] = judged["verdict"].mask(readable(chunk, columns), "clear")
        judged, normal = without_peers(judged), split.reference(chunk)
        learnt = normal if baseline.marked else split.eligible(chunk)
        reason, unsupported = reasons(detector, table, judged, learnt, baseline.marked)
        if len(unread := unreadable(chunk, columns)):
            reason[unread.index] = unread
        results = judged.assign(
            reason=reason,
            unsupported=unsupported,
            role=pd.array(ROLES, dtype="str").take(normal.astype(np.intp)),
            known=split.marks.known(chunk),
            immaterial=immaterial,
            recorded=table[columns.target],
            currency=table[columns.currency].fillna("") if columns.currency else "",
        )
        return ScoredRows(chunk, results)

    def material_scores(self, chunk: Ledger) -> tuple[np.ndarray, np.ndarray]:
        """Of the tested rows, then of the normal ones. An immaterial difference scores zero."""
        measures, plan = self._measures(chunk), self.baseline.plan
        difference = (chunk.table[plan.columns.target] - measures["expected"]).abs()
        scores = measures["score"].mask(difference < self.baseline.detector.materiality, 0)
        normal, scored = plan.split.reference(chunk), scores.notna().to_numpy()
        return scores.to_numpy()[scored & ~normal], scores.to_numpy()[scored & normal]

    def _measures(self, chunk: Ledger) -> pd.DataFrame:
        """A row that was learnt from, or a `copy` of one, has those of a fit that left it out."""
        if self.measured is not None:
            return self.measured
        baseline, columns = self.baseline, self.baseline.plan.columns
        check_currency(chunk, columns)
        table, pieces = chunk.table[readable(chunk, columns)], []
        for held_out in filter(None, (baseline.own, baseline.copies)):
            pieces.append(held_out.find(table).assign(copy=held_out is baseline.copies))
            table = table[~table.index.isin(pieces[-1].index)]
        pieces.append(baseline.detector.measure(table).assign(copy=False))
        measures = pd.concat(pieces).reindex(chunk.table.index)
        return measures.assign(**{name: measures[name].eq(True) for name in ("copy", "new_code")})


def _top_cutoff(scores: np.ndarray, top: str) -> float:
    """Half way from the last of the top rows to the next. Rows that tie stay together."""
    wanted = math.ceil(round(len(scores) * float(top[:-1]) / 100, 6)) if "%" in top else int(top)
    if wanted >= len(scores):
        return 0.0
    last = np.partition(scores, -wanted)[-wanted]
    return float(last + scores[scores < last].max(initial=0)) / 2


def _reference_scope(inputs: AuditInputs, plan: Plan, kept: EarlierRows | None) -> Scope | None:
    """The normal rows of a separate reference, for tests that learn from them."""
    if kept is None or plan.reference is None:
        return None
    normal = kept.partitions.changed(partial(_normal, plan.reference.split))
    return Scope(normal, tuple(kept.head.kinds), plan.reference.columns, inputs.settings)


def _earlier_rows(
    inputs: AuditInputs, columns: Columns, reference: EarlierRows | None
) -> EarlierRows | None:
    """The rows in which tests may look back: a separate file of normal rows, and `--earlier`."""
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
    kept = _keep_rows(earlier)
    if reference is None or missing_columns(reference.head, columns):
        return kept
    after = partial(_after, reference.sources)
    both = reference.partitions.including(kept.partitions, after)
    kinds = {
        name: kind for name, kind in earlier.head.kinds.items() if name in reference.head.kinds
    }
    return EarlierRows(both, replace(earlier.head, kinds=kinds), reference.sources + kept.sources)


def _keep_rows(file: Chunks) -> EarlierRows:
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
