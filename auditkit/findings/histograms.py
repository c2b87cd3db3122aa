"""Histograms of every scored row, on bins that depend on the model alone and so add up."""

import numpy as np
import pandas as pd

from auditkit.records.findings import Histogram

BINS = 60
CUTOFFS_SHOWN = 3  # the bins reach this many times the cutoff
RAREST_SHOWN = 4.0  # as -log10(forest_p)


def histograms(judged: pd.DataFrame, cutoff: float) -> tuple[Histogram, ...]:
    """Of the signed score, the score and -log10(forest_p)."""
    reach = CUTOFFS_SHOWN * cutoff
    score = judged["score"].to_numpy()
    rarity = -np.log10(judged["forest_p"].to_numpy().clip(min=10**-RAREST_SHOWN))
    tested = (judged["role"] == "tested").to_numpy()
    return (
        _histogram(signed_scores(judged), tested, -reach, reach),
        _histogram(score, tested, 0, reach),
        _histogram(rarity, tested, 0, RAREST_SHOWN),
    )


def signed_scores(judged: pd.DataFrame) -> np.ndarray:
    return np.copysign(judged["score"].to_numpy(), judged["difference"].to_numpy())


def add_histograms(one: Histogram, other: Histogram) -> Histogram:
    return Histogram(one.edges, one.reference + other.reference, one.tested + other.tested)


def _histogram(values: np.ndarray, tested: np.ndarray, least: float, most: float) -> Histogram:
    values = values.clip(least, most)
    reference, edges = np.histogram(values[~tested], BINS, (least, most))
    return Histogram(edges, reference, np.histogram(values[tested], BINS, (least, most))[0])
