"""Row priorities, by the false discovery rate of the rows' own evidence: their peer scores."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from auditkit.engine.partitions import Partitions
from auditkit.records.evidence import CheckResult
from auditkit.records.findings import OUTSIDE, PRIORITIES, ROLES
from auditkit.records.scored import ScoredRows

FALSE_DISCOVERY_RATE = 0.1


def small_p_values(judged: pd.DataFrame, column: str = "peer_p") -> dict[str, np.ndarray]:
    """By role, the only p-values that can bear on the false discovery cut."""
    small = judged.loc[judged[column] <= FALSE_DISCOVERY_RATE, ["role", column]]
    return {role: small[column][small["role"] == role].to_numpy() for role in ROLES}


def discovery_cut(small: np.ndarray, scored: int) -> float:
    """The largest p-value that Benjamini and Hochberg's rule accepts, or -1 if it accepts none."""
    ordered = np.sort(small)
    ranks = np.arange(1, len(ordered) + 1)
    return float(ordered[ordered * scored <= FALSE_DISCOVERY_RATE * ranks].max(initial=-1))


def discovery_cuts(partitions: Partitions) -> dict[str, float]:
    """By role, the largest p-value of a high priority row."""
    parts = list(partitions.map(_small_and_scored))
    return {
        role: discovery_cut(
            np.concatenate([small[role] for small, _ in parts]),
            sum(int(scored.get(role, 0)) for _, scored in parts),
        )
        for role in ROLES
    }


def _small_and_scored(rows: ScoredRows) -> tuple[dict[str, np.ndarray], pd.Series]:
    results = rows.results
    return small_p_values(results), results["role"][results["p_value"].notna()].value_counts()


def is_flagged(judged: pd.DataFrame) -> np.ndarray:
    """The rows of high or medium priority: outside their range, or far from their peers."""
    return (judged["verdict"].isin(OUTSIDE) | judged["apart"]).to_numpy()


def high_from(judged: pd.DataFrame) -> np.ndarray:
    """The least false discovery cut at which each row is high."""
    cases = [judged[name].to_numpy(dtype=bool) for name in ("unsupported", "gross", "apart")]
    return np.select(cases, [np.inf, -np.inf, judged["peer_p"]], np.inf)


def prioritise(judged: pd.DataFrame, cuts: Mapping[str, float]) -> pd.DataFrame:
    cut = np.where(judged["role"] == "tested", cuts["tested"], cuts["reference"])
    levels = [high_from(judged) <= cut, is_flagged(judged), judged["verdict"] == "forest"]
    rank = np.select(levels, [0, 1, 2], 3)
    return judged.assign(priority=pd.array([*PRIORITIES, ""], dtype="str").take(rank))


def worst_first(rows: pd.DataFrame, checks: Iterable[CheckResult]) -> pd.DataFrame:
    """The flagged rows by priority, tested before reference, lone before shifts, by peer score.

    They gain `shift`, the label of any cause that the row shares with many others.
    """
    rows = rows[rows["priority"] != ""]
    shift = np.full(len(rows), "", dtype=object)
    for found in (each for check in checks for each in check.patterns if each.label):
        shift[rows.index.isin(found.records)] = found.label
    rank = pd.Index(PRIORITIES).get_indexer(rows["priority"])
    keys = (
        -rows["difference"].abs(),
        -rows["peer_score"],
        shift != "",
        rows["role"] != "tested",
        rank,
    )
    return rows.assign(shift=pd.array(shift, dtype="str")).iloc[np.lexsort(keys)]
