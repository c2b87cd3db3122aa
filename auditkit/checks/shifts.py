"""Many rows with one cause, such as a price rise or a new branch, reported as one matter.

The sharper causes take their rows first: a party's own movement, the whole market's, a burst of
flags in the rows of one code, and last the flags that a few comparable rows share.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from auditkit.checks import movements
from auditkit.checks.entries import Entries
from auditkit.checks.parties import dearer_records
from auditkit.checks.protocol import Check, Outcome
from auditkit.checks.scope import Scope
from auditkit.checks.wording import LARGEST_SHARE, money_by_currency, named, when
from auditkit.keys import BLANK, NO_DAY, code_ids, joint_ids
from auditkit.phrases import count
from auditkit.records.evidence import RARER_RISK, Evidence
from auditkit.settings import THRESHOLDS

FEW_BURSTS, MOST_BURSTS = 3, 20
FALSE_ALARM = 0.001  # over every code and run of weeks that could have been chosen
WHOLE_LEDGER_SHARE = 0.5  # with no other rows to contrast with, most rows must have moved
FEWEST_FLAGS = 10
LEAST_SHARE = 0.2  # of the code's tested rows in those weeks
LEAST_CONTRAST = 4  # times the share flagged among the other tested rows
USUAL_SHARE = 0.005  # of normal rows lie beyond each end of a 99% range
LEEWAY = 1.3  # half-widths of its range that a row may lie from the shifted expectation
MOST_CAUSES = 12  # code columns in which a cause is looked for


def run(scope: Scope) -> Outcome:
    found = list(scope.shared(movements.party_movements))
    # A lead of the whole market would swallow that of a party within it.
    found += movements.market_movements(scope, _records(found) + dearer_records(scope))
    arrays, tables = zip(*scope.map(_flags, _records(found)), strict=True)
    flags, codes = np.concatenate(arrays), pd.concat(tables)
    bursts = list(islice(_bursts(scope, flags, codes), MOST_BURSTS))
    # Where many codes move, as in a ledger with seasons, that one does is no surprise.
    usual = max(len(bursts) / FEW_BURSTS, 1) ** 3
    found += [replace(one, among=(one.among or 1) * usual) for one in bursts]
    left = flags["shared"] & ~np.isin(flags["record"], _records(bursts))
    lesser = movements.lesser_movements(scope, flags[left], codes[left]) if left.any() else []
    summary = "No large group of flags shares a cause."
    if found:
        summary = (
            f"{count(len(_records(found)), 'row')} belong to {count(len(found), 'shift')}. One "
            "explanation, such as a new price, may cover all the rows of a shift."
        )
    if lesser:
        rows = count(int(left.sum()), "row")
        summary += f" Smaller movements that are shared with comparable rows hold {rows}."
    parameters = {"fewest rows": str(FEWEST_FLAGS), "least share": f"{LEAST_SHARE:.0%}"}
    return Outcome(summary, parameters, [*found, *lesser])


def _records(found: list[Evidence]) -> list[int]:
    return [record for one in found for record in one.records]


def _flags(entries: Entries, taken: list[int]) -> tuple[np.ndarray, pd.DataFrame]:
    """The flagged rows that no other cause has `taken`, and their codes that may be a cause.

    The direction is 0 for a row inside its range that the cross-check flags for a new code.
    """
    rows, table, columns = entries.rows, entries.table, entries.columns
    at = np.flatnonzero(rows["outside"] | rows["rare"] & rows["new_code"])
    at = at[~np.isin(entries.records[at], taken)]
    flags = movements.figures(
        entries,
        at,
        ("expected", "low", "high", "p_value", "shared"),
        direction=(np.sign(rows["difference"][at]) * rows["outside"][at]).astype(np.int8),
        tested=entries.tested[at],
    )
    codes = [name for name in columns.using if table[name].dtype.kind not in "fiuM"]
    causes = dict.fromkeys(filter(None, (columns.party, columns.buyer, columns.currency, *codes)))
    return flags, table[list(causes)].iloc[at]


class Cause(NamedTuple):
    """A code that many flags in one direction share. The whole ledger is one too."""

    subject: str
    flags: np.ndarray  # their positions
    tested: np.ndarray  # by week, the code's tested rows, flagged or not


class Burst(NamedTuple):
    """Weeks in which one code's rows are flagged far too often for chance, by a like amount."""

    weight: float  # the log of the likelihood ratio against chance
    members: np.ndarray  # positions among the flags, with the normal rows of those weeks
    share: float  # of the code's tested rows in those weeks


def _bursts(scope: Scope, flags: np.ndarray, codes: pd.DataFrame) -> Iterator[Evidence]:
    """Takes the weightiest burst, sets its flags aside, and goes on to the next."""
    if flags["tested"].sum() < FEWEST_FLAGS:
        return
    weeks = np.unique(_week(np.append(scope.counts.by_day.index, NO_DAY)))
    week, free = weeks.searchsorted(_week(flags["day"])), np.ones(len(flags), dtype=bool)
    causes = _causes(scope, flags, codes.iloc[:, :MOST_CAUSES], weeks)
    ledger_rows = int(causes[-1].tested.sum())
    ways = {way: flags["tested"] & (flags["direction"] == way) for way in (-1, 0, 1)}

    def burst_of(cause: Cause) -> Burst | None:
        at = cause.flags[free[cause.flags]]
        by_week = np.bincount(week[at], flags["tested"][at], len(weeks))
        first, end = _densest_weeks(by_week, cause.tested)
        if by_week[first:end].sum() < FEWEST_FLAGS:
            return None
        at = at[(first <= week[at]) & (week[at] < end)]
        at, tested = at[_share_a_change(flags[at])], int(cause.tested[first:end].sum())
        hits, others = int(flags["tested"][at].sum()), ledger_rows - tested
        elsewhere = np.count_nonzero(ways[flags["direction"][cause.flags[0]]] & free) - hits
        usual = max(elsewhere / max(others, 1), USUAL_SHARE)
        least = WHOLE_LEDGER_SHARE if others < tested / 10 else LEAST_SHARE
        if hits < max(FEWEST_FLAGS, least * tested, LEAST_CONTRAST * usual * tested):
            return None
        if special.bdtrc(hits - 1, tested, usual) * ledger_rows * len(weeks) > FALSE_ALARM:
            return None
        return Burst(float(_log_ratio(hits, tested, min(hits / tested, 0.99))), at, hits / tested)

    weighed = [(burst.weight, cause) for cause in causes if (burst := burst_of(cause))]
    for _, cause in sorted(weighed, key=lambda pair: (-pair[0], pair[1].subject)):
        while burst := burst_of(cause):
            free[burst.members] = False
            yield _evidence(cause.subject, flags[burst.members], burst.share)


def _causes(scope: Scope, flags: np.ndarray, codes: pd.DataFrame, weeks: np.ndarray) -> list[Cause]:
    """Those with enough flags. The whole ledger comes last, once for each direction."""
    groups, wanted = [], {}
    for column in codes:
        (ids, keys), names = code_ids(codes[column]), codes[column].to_numpy()
        kind = joint_ids(ids, flags["direction"])
        tested = np.bincount(kind, flags["tested"] & (ids != BLANK))
        many = np.flatnonzero(tested[kind] >= FEWEST_FLAGS)
        own = [many[at] for at in movements.groups(kind[many])]
        groups += [(named(column, min(names[at])), at) for at in own]
        if own:
            wanted[column] = keys[[ids[at[0]] for at in own]]
    *by_week, ledger = reduce(np.add, scope.map(_tested_by_week, wanted, weeks))
    whole = (np.flatnonzero(flags["direction"] == way) for way in (-1, 1))
    causes = [Cause(*group, rows) for group, rows in zip(groups, by_week, strict=True)]
    return causes + [Cause(scope.columns.target, at, ledger) for at in whole]


def _tested_by_week(entries: Entries, wanted: dict[str, pd.Index], weeks: np.ndarray) -> np.ndarray:
    """Codes x weeks: for each wanted code, and then for all rows."""
    tested = entries.tested & ~np.isnan(entries.rows["score"])
    week, counts = weeks.searchsorted(_week(entries.day[tested])), []
    for column, keys in wanted.items():
        ids, own = entries.codes(column)
        distinct = keys.unique()
        code = np.append(distinct.get_indexer(own), -1)[ids[tested]] + 1
        cells = np.bincount(code * len(weeks) + week, minlength=(len(distinct) + 1) * len(weeks))
        counts.append(cells.reshape(-1, len(weeks))[distinct.get_indexer(keys) + 1])
    return np.vstack([*counts, np.bincount(week, minlength=len(weeks))])


def _week(day: np.ndarray) -> np.ndarray:
    """Weeks that start on Monday. Rows with no date share a week after all others."""
    return (day + 3) // 7


def _densest_weeks(flags: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    """The run of weeks that fits a raised share of flags best, as the ends of a slice."""
    share, first, end = LEAST_SHARE, 0, 0
    for _ in range(2):
        total = np.append(0, np.cumsum(_log_ratio(flags, rows, share)))
        end = int(np.argmax(total - np.minimum.accumulate(total)))
        first = end - int(np.argmin(total[end::-1]))
        found = flags[first:end].sum() / max(rows[first:end].sum(), 1)
        share = min(max(found, LEAST_SHARE), 0.95)
    return first, end


def _log_ratio(flags: np.ndarray | int, rows: np.ndarray | int, share: float) -> np.ndarray:
    hit, missed = np.log(share / USUAL_SHARE), np.log((1 - share) / (1 - USUAL_SHARE))
    return flags * hit + (rows - flags) * missed


def _share_a_change(flags: np.ndarray) -> np.ndarray:
    """The flags that one percentage, or else one sum, explains. The others stay on their own."""
    difference, ratio = flags["difference"], _typical_ratio(flags)
    leeway = LEEWAY * (flags["high"] - flags["low"]) / 2 + 0.01
    scaled = np.abs(difference - ratio * np.abs(flags["expected"])) <= leeway * max(1 + ratio, 1)
    added = np.abs(difference - np.median(difference)) <= leeway
    return max(scaled, added, key=np.count_nonzero) | (flags["direction"] == 0)


def _typical_ratio(flags: np.ndarray) -> float:
    known = flags[flags["expected"] != 0]
    return float(np.median(known["difference"] / np.abs(known["expected"]))) if len(known) else 0.0


def _evidence(subject: str, rows: np.ndarray, share: float) -> Evidence:
    direction, ratio, dates = rows["direction"][0], _typical_ratio(rows), when(rows["day"])
    if direction:
        size = f"{abs(ratio):.0%}" if abs(ratio) < LARGEST_SHARE else f"{abs(ratio):,.0f} times"
        change, side = ("up", "above") if direction > 0 else ("down", "below")
        label, by = f"{subject} {change} {size}", size.replace("%", "% of")
        what = f"are {side} their range, typically by {by} the expectation. The differences"
    else:
        label = f"{subject} with a new code"
        rows["difference"] += rows["expected"]  # the whole amount is in question
        what = "are flagged as rare, with a code that the rows learnt from lack. Their amounts"
    reason = (
        f"{subject}: {count(len(rows), 'row')}{dates} {what} total "
        f"{money_by_currency(rows['difference'], rows['currency'])}. They include {share:.0%} of "
        f"its tested rows{' in those weeks' * bool(dates)}."
    )
    # A burst is far beyond chance, unless its rows are only rare or only large. Yet prices fall,
    # and rise a little, in most ledgers.
    sound = direction and rows["weak"].mean() < movements.MOST_WEAK
    found = movements.shift(reason, label, rows, -np.log10(FALSE_ALARM) if sound else 0.0)
    return replace(found, among=1 if sound and ratio > movements.ORDINARY_RISE else RARER_RISK**3)


CHECK = Check("shift", "Shifts", run, optional=False, family="size", depends_on=THRESHOLDS)
