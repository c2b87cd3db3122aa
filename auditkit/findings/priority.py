"""Priorities: the one part of a row's result that depends on the other rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from auditkit.records.findings import OUTSIDE, PRIORITIES, ROLES

FALSE_DISCOVERY_RATE = 0.1


def small_p_values(judged: pd.DataFrame) -> dict[str, np.ndarray]:
    """By role, the only p-values that can bear on the false discovery cut."""
    small = judged.loc[judged["p_value"] <= FALSE_DISCOVERY_RATE, ["role", "p_value"]]
    return {role: small["p_value"][small["role"] == role].to_numpy() for role in ROLES}


def discovery_cut(small: np.ndarray, scored: int) -> float:
    """The largest p-value that Benjamini and Hochberg's rule accepts, or -1 if it accepts none."""
    ordered = np.sort(small)
    ranks = np.arange(1, len(ordered) + 1)
    return float(ordered[ordered * scored <= FALSE_DISCOVERY_RATE * ranks].max(initial=-1))


def discovery_cuts(judged: pd.DataFrame) -> dict[str, float]:
    """By role, for a ledger that is all at hand."""
    scored = judged["role"][judged["p_value"].notna()].value_counts()
    small = small_p_values(judged)
    return {role: discovery_cut(small[role], int(scored.get(role, 0))) for role in ROLES}


def prioritise(judged: pd.DataFrame, cuts: Mapping[str, float]) -> pd.DataFrame:
    outside = judged["verdict"].isin(OUTSIDE).to_numpy()
    cut = np.where(judged["role"] == "tested", cuts["tested"], cuts["reference"])
    survives = judged["p_value"].to_numpy() <= cut
    rank = np.select([outside & survives, outside, judged["verdict"] == "forest"], [0, 1, 2], 3)
    return judged.assign(priority=pd.array([*PRIORITIES, ""], dtype="str").take(rank))


def worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    """The flagged rows by priority, tested before reference, lone before shifts, then by score."""
    rows = rows[rows["priority"] != ""]
    in_shift = rows["shift"] != "" if "shift" in rows else np.zeros(len(rows))
    rank = pd.Index(PRIORITIES).get_indexer(rows["priority"])
    return rows.iloc[np.lexsort((-rows["score"], in_shift, rows["role"] != "tested", rank))]
