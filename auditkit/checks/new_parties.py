"""Parties that the normal rows never had. An invented one has no history to differ from."""

from collections.abc import Collection

import numpy as np

from auditkit.checks.entries import Entries
from auditkit.checks.protocol import Check, Outcome, Skipped, total
from auditkit.checks.scope import PARTY, Scope
from auditkit.checks.wording import date_of
from auditkit.keys import BLANK, NO_DAY, code_ids
from auditkit.phrases import count, is_or_are
from auditkit.records.evidence import Evidence


def run(scope: Scope) -> Outcome:
    party = scope.columns.party
    if not len(scope.known_parties):
        raise Skipped(f"There are no normal rows to say which values of {party} are known.")
    parts = scope.map(_scan, scope.known_parties, by=PARTY)
    found, new = [each for evidence, _ in parts for each in evidence], sum(n for _, n in parts)
    if not found:
        return Outcome(f"Every tested {party} is also in the normal rows.")
    summary = (
        f"{count(new, 'value')} of {party} {is_or_are(new)} not in the normal rows: "
        f"{count(sum(each.rows for each in found), 'row')}, totalling {total(found)}."
    )
    return Outcome(summary, evidence=found)


def _scan(entries: Entries, known: Collection[str]) -> tuple[list[Evidence], int]:
    """The evidence, and how many parties are new."""
    party, keys = code_ids(entries.table[entries.columns.party])
    # A model may have learnt from a sample, so the ledger's own normal rows count as well.
    seen = np.append(keys.isin(list(known)), True)[party] | np.isin(party, party[~entries.tested])
    at = entries.in_date_order(np.flatnonzero(~seen & (party != BLANK)))

    def describe(members: np.ndarray) -> str:
        first, day = members[0], entries.day[members[0]]
        since = "" if day == NO_DAY else f" It first appears on {date_of(day)}."
        return (
            f"{entries.name(entries.columns.party, first)} is not in the normal rows.{since} "
            f"It has {count(len(members), 'row')}, totalling "
            f"{entries.money(entries.units[members].sum(dtype=float), first)}."
        )

    return entries.evidence(at, party[at], entries.units[at], describe), len(np.unique(party[at]))


CHECK = Check("new-party", "New parties", run, needs=("party",), optional=False, family="party")
