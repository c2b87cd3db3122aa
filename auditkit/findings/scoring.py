"""Scores every row of a ledger against its baseline: role, measures, verdict and reason."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auditkit.baseline.agreement import check_currency
from auditkit.baseline.held_out import HeldOut
from auditkit.baseline.inputs import AuditInputs
from auditkit.baseline.learning import Baseline
from auditkit.baseline.split import RowSplit, readable, unreadable
from auditkit.checks.scope import Scope
from auditkit.engine.partitions import Partitions
from auditkit.findings.earlier import earlier_rows, keep_rows, reference_scope
from auditkit.findings.later_power import tested_fits
from auditkit.findings.peer_scores import item_column, with_peers, without_peers
from auditkit.findings.reasons import reasons
from auditkit.model.detector import Detector
from auditkit.records.columns import Columns
from auditkit.records.findings import OUTSIDE, ROLES
from auditkit.records.fit import Fit
from auditkit.records.ledger import Ledger
from auditkit.records.scored import ScoredRows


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
    def fits(self) -> tuple[Fit, ...]:
        """With the sensitivity of the rows that were tested, if they come later."""
        detector = self.baseline.detector
        return tested_fits(detector, self.partitions, item_column(detector))

    @cached_property
    def scope(self) -> Scope:
        """The ledger as the checks reach it."""
        inputs, baseline = self.inputs, self.baseline
        has_history = baseline.later or baseline.plan.split.marks.marked
        same_party = self.columns.party == baseline.detector.columns.party
        known = baseline.detector.parties if has_history and same_party else ()
        reference = None if inputs.reference is None else keep_rows(inputs.reference)
        return Scope(
            self.partitions,
            tuple(inputs.ledger.head.kinds),
            self.columns,
            inputs.settings,
            known,
            earlier_rows(inputs, self.columns, reference),
            inputs.tables,
            reference_scope(inputs, baseline.plan, reference),
            rules=inputs.rules,
            item=item_column(baseline.detector),
        )


def score_rows(inputs: AuditInputs, baseline: Baseline) -> ScoredLedger:
    if inputs.ledger.whole is not None:
        inputs.progress("Scoring", None)
    partitions = inputs.ledger.keep(RowScorer.of(baseline).score, "Scoring")
    if baseline.detector.models:
        partitions = with_peers(partitions, baseline, only_outside=inputs.settings.top is not None)
    return ScoredLedger(inputs, baseline, partitions)


def with_top(inputs: AuditInputs, baseline: Baseline) -> Baseline:
    """With the cutoff that flags the `--top` tested rows or, if no row is tested, normal ones."""
    if inputs.settings.top is None:
        return baseline
    found = list(inputs.ledger.map(RowScorer.of(baseline).material_scores, "Finding the top rows"))
    tested, reference = (np.concatenate(scores) for scores in zip(*found, strict=True))
    cutoff = _top_cutoff(tested if len(tested) else reference, inputs.settings.top)
    return replace(baseline, detector=baseline.detector.with_cutoff(cutoff))


@dataclass(frozen=True)
class RowScorer:
    """All that is needed to score any chunk of one ledger, here or on another machine."""

    detector: Detector
    columns: Columns
    split: RowSplit
    own: HeldOut | None
    copies: HeldOut | None
    by_entry: bool
    marked: bool  # whether anyone took the rows learnt from as normal

    @classmethod
    def of(cls, baseline: Baseline) -> "RowScorer":
        plan = baseline.plan
        return cls(
            baseline.detector,
            plan.columns,
            plan.split,
            baseline.own,
            baseline.copies,
            baseline.by_entry,
            baseline.marked,
        )

    def score(self, chunk: Ledger) -> ScoredRows:
        """`Detector.judge`'s frame, with each row's reason, role, amount and currency.

        `known` marks the known bad rows, `copy` those that the reference has too, and
        `immaterial` those that only the materiality keeps inside their range.
        """
        table, currency, detector = chunk.table, self.columns.currency, self.detector
        measures, copy = self._measure(chunk)
        judged = regardless = detector.judge(table, measures)
        if detector.materiality:
            regardless = replace(detector, materiality=0.0).judge(table, measures)
        if self.by_entry:
            judged["verdict"] = judged["verdict"].mask(readable(chunk, self.columns), "clear")
        learnt = self.split.reference(chunk) if self.marked else self.split.eligible(chunk)
        said = reasons(detector, table, judged, learnt, self.marked)
        if len(unread := unreadable(chunk, self.columns)):
            said.loc[unread.index, "reason"] = unread
        results = without_peers(judged).assign(
            reason=said["reason"],
            unsupported=said["unsupported"],
            role=pd.array(ROLES, dtype="str").take(self.split.reference(chunk).astype(np.intp)),
            known=self.split.marks.known(chunk),
            copy=copy,
            immaterial=regardless["verdict"].isin(OUTSIDE) & ~judged["verdict"].isin(OUTSIDE),
            recorded=table[self.columns.target],
            currency=table[currency].fillna("") if currency else "",
        )
        return ScoredRows(chunk, results)

    def material_scores(self, chunk: Ledger) -> tuple[np.ndarray, np.ndarray]:
        """Of the tested rows, then of the others. An immaterial difference scores zero."""
        measures, _ = self._measure(chunk)
        difference = (chunk.table[self.columns.target] - measures["expected"]).abs()
        scores = measures["score"].mask(difference < self.detector.materiality, 0).to_numpy()
        reference, scored = self.split.reference(chunk), ~np.isnan(scores)
        return scores[scored & ~reference], scores[scored & reference]

    def _measure(self, chunk: Ledger) -> tuple[pd.DataFrame, np.ndarray]:
        """The measures, and which rows have a copy in the reference file."""
        check_currency(chunk, self.columns)
        target, scorable = self.columns.target, readable(chunk, self.columns)
        table = chunk.table.assign(**{target: chunk.table[target].where(scorable)})
        pieces = [self.own.find(table)] if self.own else []
        done = table.index.isin(pieces[0].index) if pieces else np.zeros(len(table), dtype=bool)
        copy = np.zeros(len(table), dtype=bool)
        if self.copies:
            pieces.append(self.copies.find(table[scorable & ~done]))
            copy = table.index.isin(pieces[-1].index)
        others = ~done & ~copy
        if others.all():
            return self.detector.measure(table), copy
        if others.any():
            pieces.append(self.detector.measure(table[others]))
        return pd.concat([piece for piece in pieces if len(piece)]).reindex(table.index), copy


def _top_cutoff(scores: np.ndarray, top: str) -> float:
    """Half way from the last of the top rows to the next. Rows that tie stay together."""
    wanted = math.ceil(round(len(scores) * float(top[:-1]) / 100, 6)) if "%" in top else int(top)
    if wanted >= len(scores):
        return 0.0
    last = np.partition(scores, -wanted)[-wanted]
    return float(last + scores[scores < last].max(initial=0)) / 2
