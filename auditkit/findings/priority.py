"""Row priorities, by the false discovery rate of the rows' own evidence: their peer scores."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.engine.partitions import Partitions
from auditkit.model.tuning import LEAST_MOVE
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import PRIORITIES
from auditkit.records.scored import ScoredRows

FALSE_DISCOVERY_RATE = 0.1
# New prices are common where the rows that are outside their range together with their peers are
# this many times all that chance would put outside, of the rows that have peers.
REPRICED = 2
HIGH, MEDIUM, LOW, CLEAR = range(4)


class Cuts(NamedTuple):
    """The largest p-value of a high priority row, or -1 if there is none."""

    tested: float
    normal: float
    peerless: float  # a later row whose item has too few others to show whether it was repriced


def discovery_cuts(partitions: Partitions) -> Cuts:
    tested, normal, counts = zip(*partitions.map(_small_p_values), strict=True)
    tested_rows, normal_rows, moved, by_chance = np.sum(counts, axis=0)
    cut = _benjamini_hochberg(np.concatenate(tested), tested_rows)
    return Cuts(
        cut,
        _benjamini_hochberg(np.concatenate(normal), normal_rows),
        -1 if moved > REPRICED * by_chance else cut,
    )


def _small_p_values(rows: ScoredRows) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Those that can bear on the cuts, of tested rows and of normal ones, and four counts."""
    p_values, tested = rows["peer_p"], rows.tested
    small, scored = p_values <= FALSE_DISCOVERY_RATE, ~np.isnan(p_values)
    moved = rows["shared"] & (np.abs(rows["residual"]) >= LEAST_MOVE)
    by_chance = np.nansum(rows["chance"][tested & ~rows["peerless"]])
    counts = [(scored & tested).sum(), (scored & ~tested).sum(), moved.sum(), by_chance]
    return p_values[small & tested], p_values[small & ~tested], counts


def _benjamini_hochberg(small: np.ndarray, scored: float) -> float:
    ordered = np.sort(small)
    ranks = np.arange(1, len(ordered) + 1)
    return float(ordered[ordered * scored <= FALSE_DISCOVERY_RATE * ranks].max(initial=-1))


def priority_ranks(rows: ScoredRows, cuts: Cuts) -> np.ndarray:
    """HIGH, MEDIUM, LOW or CLEAR for each row."""
    cut = np.select([rows["peerless"], rows.tested], [cuts.peerless, cuts.tested], cuts.normal)
    # Where prices are often cut, a row with no peers is gross only if it is too high.
    gross = rows["gross"] & ((cut == cuts.tested) | (rows["peer_difference"] > 0))
    high = (gross | rows["apart"] & (rows["peer_p"] <= cut)) & ~rows["unsupported"]
    flagged = rows["outside"] | rows["apart"]
    return np.select([high, flagged, rows["rare"]], [HIGH, MEDIUM, LOW], CLEAR)


def prioritise(rows: ScoredRows, cuts: Cuts) -> pd.DataFrame:
    """The results with `priority`, which is "" for a row that is not flagged."""
    names = pd.array([*PRIORITIES, ""], dtype="str")
    return rows.results.assign(priority=names.take(priority_ranks(rows, cuts)))


def worst_first(rows: pd.DataFrame, checks: Iterable[CheckResult]) -> pd.DataFrame:
    """Flagged rows by priority, tested before normal, lone before shifts, then by peer score.

    They gain `shift`, the label of any cause that the row shares with many others.
    """
    shift = np.full(len(rows) + 1, "", dtype=object)  # the last takes records that are not flagged
    for found in (each for check in checks for each in check.patterns if each.label):
        shift[rows.index.get_indexer(np.array(found.records))] = found.label
    shift = shift[:-1]
    keys = (
        -np.abs(rows["difference"].to_numpy()),
        -rows["peer_score"].to_numpy(),
        shift != "",
        rows["role"] != "tested",
        pd.Index(PRIORITIES).get_indexer(rows["priority"]),
    )
    return rows.assign(shift=pd.array(shift, dtype="str")).iloc[np.lexsort(keys)]
