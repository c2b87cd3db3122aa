"""The weeks in which one code's rows are flagged far too often for chance, and by a like amount."""

from dataclasses import dataclass

import numpy as np
from scipy import special

FEWEST_FLAGS = 10
LEAST_SHARE = 0.2  # of the code's tested rows in those weeks
LEAST_CONTRAST = 4  # times the share flagged among the other tested rows
USUAL_SHARE = 0.005  # of normal rows lie beyond each end of a 99% range
LEEWAY = 1.3  # half-widths of its range that a row may lie from the shifted expectation


@dataclass(frozen=True)
class Burst:
    members: np.ndarray  # positions among the flags
    tested: int  # the code's tested rows in those weeks, flagged or not
    weight: float  # the log of the likelihood ratio against chance


def densest_weeks(flag_weeks: np.ndarray, weeks: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    """The first and last position of the run of `weeks` that fits a raised share best."""
    flags = np.bincount(weeks.searchsorted(flag_weeks), minlength=len(weeks))
    share, first, last = LEAST_SHARE, 0, 0
    for _ in range(2):
        total = np.append(0, np.cumsum(log_ratio(flags, rows, share)))
        last = int(np.argmax(total[1:] - np.minimum.accumulate(total[:-1])))
        first = int(np.argmin(total[: last + 1]))
        found = flags[first : last + 1].sum() / rows[first : last + 1].sum()
        share = float(np.clip(found, LEAST_SHARE, 0.95))
    return first, last


def log_ratio(flags: np.ndarray | int, rows: np.ndarray | int, share: float) -> np.ndarray:
    hit, missed = np.log(share / USUAL_SHARE), np.log((1 - share) / (1 - USUAL_SHARE))
    return flags * hit + (rows - flags) * missed


def alike(difference: np.ndarray, expected: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """The rows that one common percentage, or else one common sum, explains."""
    ratio = typical_ratio(difference, expected)
    leeway = LEEWAY * tolerance + 0.01
    scaled = np.abs(difference - ratio * np.abs(expected)) <= leeway * max(1 + ratio, 1)
    added = np.abs(difference - np.median(difference)) <= leeway
    return scaled if scaled.sum() >= added.sum() else added


def typical_ratio(difference: np.ndarray, expected: np.ndarray) -> float:
    known = expected != 0
    return float(np.median(difference[known] / np.abs(expected[known]))) if known.any() else 0.0


def chance_of(burst: Burst, flags_elsewhere: int, rows_elsewhere: int) -> float:
    """The chance of so many flags at the rate of the other tested rows; 1 if it is no contrast."""
    flags = len(burst.members)
    usual = max(flags_elsewhere / max(rows_elsewhere, 1), USUAL_SHARE)
    if flags < FEWEST_FLAGS or flags < burst.tested * max(LEAST_SHARE, LEAST_CONTRAST * usual):
        return 1.0
    return float(special.bdtrc(flags - 1, burst.tested, usual))
