"""Turns `--top` into the score that a row must exceed."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from auditkit.baseline.basis import Basis
from auditkit.engine.chunks import Chunks
from auditkit.findings.examine import Examiner
from auditkit.records.ledger import Ledger


def with_top(basis: Basis, chunks: Chunks, top: str | None) -> Basis:
    """Flags that many tested rows or, if no row is tested, that many normal ones."""
    if top is None:
        return basis
    examiner = basis.examiner
    found = list(chunks.map(partial(_scores, examiner), "Finding the top rows"))
    tested, reference = (np.concatenate(scores) for scores in zip(*found, strict=True))
    detector = examiner.detector.with_cutoff(top_cutoff(tested if len(tested) else reference, top))
    return replace(basis, examiner=replace(examiner, detector=detector))


def top_cutoff(scores: np.ndarray, top: str) -> float:
    """Half way from the last of the top rows to the next. Rows that tie stay together."""
    wanted = math.ceil(round(len(scores) * float(top[:-1]) / 100, 6)) if "%" in top else int(top)
    if wanted >= len(scores):
        return 0.0
    last = np.partition(scores, -wanted)[-wanted]
    return float(last + scores[scores < last].max(initial=0)) / 2


def _scores(examiner: Examiner, chunk: Ledger) -> tuple[np.ndarray, np.ndarray]:
    """Of the tested rows, then of the others. An immaterial difference takes no place."""
    measures, _ = examiner.measure(chunk)
    difference = (chunk.table[examiner.columns.target] - measures["expected"]).abs()
    scores = measures["score"].mask(difference < examiner.detector.materiality, 0).to_numpy()
    reference, scored = examiner.roles.reference(chunk), ~np.isnan(scores)
    return scores[scored & ~reference], scores[scored & reference]
