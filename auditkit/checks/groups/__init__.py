"""Patterns in the residuals: parties that differ, new parties and shifts.

`group_part` sums up any chunk, `merge_groups` joins parts, and `finish_groups` draws the findings,
so a ledger gives the same result whole, in chunks or on a cluster.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pandas as pd

from auditkit.checks.groups.flags import Flags, gather_flags, merge_flags
from auditkit.checks.groups.new_parties import new_parties
from auditkit.checks.groups.parties import party_check, rank_parties
from auditkit.checks.groups.party_sums import PartySums, merge_sums, sum_by_party
from auditkit.checks.groups.shifts import find_shifts
from auditkit.records.columns import Columns
from auditkit.records.evidence import CheckResult

__all__ = ["GroupPart", "Groups", "finish_groups", "group_part", "merge_groups"]


@dataclass(frozen=True)
class GroupPart:
    parties: PartySums
    flags: Flags


@dataclass(frozen=True)
class Groups:
    parties: pd.DataFrame  # as `Findings.parties`
    checks: tuple[CheckResult, ...]
    shift_of: pd.Series  # by record, the label of the shift that a flagged row belongs to


def group_part(table: pd.DataFrame, judged: pd.DataFrame, columns: Columns) -> GroupPart:
    """`judged` holds the columns of `Detector.judge` and `role`; both are indexed by record."""
    return GroupPart(sum_by_party(table, judged, columns), gather_flags(table, judged, columns))


def merge_groups(parts: Iterable[GroupPart]) -> GroupPart:
    parts = list(parts)
    if len(parts) == 1:
        return parts[0]
    return GroupPart(
        merge_sums([part.parties for part in parts]), merge_flags([part.flags for part in parts])
    )


def finish_groups(part: GroupPart, columns: Columns, known_parties: Collection[str]) -> Groups:
    """`known_parties` holds the `code_key` of each party in the reference, if there is one."""
    parties = rank_parties(part.parties)
    shifts, shift_of = find_shifts(part.flags, columns)
    checks = (
        party_check(parties, part.parties, part.flags, columns),
        new_parties(part.parties, part.flags, columns, known_parties),
        shifts,
    )
    table = parties.drop(columns="ground").set_index("party").rename_axis(columns.party)
    return Groups(table, checks, shift_of)
