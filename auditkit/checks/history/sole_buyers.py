"""A party that only one buyer deals with, again and again, where others have several buyers."""

import numpy as np

from auditkit.checks.history.payments import Found, Histories, scan_histories
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import habits
from auditkit.checks.wording import when
from auditkit.keys import BLANK

FEWEST_DAYS, MOST_COUNTED = 4, 8


def run(scope: Scope) -> Outcome:
    found = habits(*scan_histories(scope, _scan))
    summary = summarise(found, "party with one buyer", "parties with one buyer")
    return Outcome(summary, {"fewest days": str(FEWEST_DAYS)}, found)


def _scan(rows: Histories) -> Found:
    entries = rows.entries
    buyer = entries.ids(entries.columns.buyer)[rows.at]
    first = buyer[rows.starts]
    compared = rows.days.lengths >= FEWEST_DAYS
    listed = (
        compared & rows.small & (first != BLANK) & (rows.total(buyer != first[rows.group]) == 0)
    )

    def describe(items: np.ndarray) -> str:
        at = rows.at[items]
        sentence = (
            f"all its {len(items):,} payments{when(rows.day[items])} have "
            f"{entries.name(entries.columns.buyer, at[0])}; {entries.in_all(at)}."
        )
        return entries.lead_in(at[0], sentence)

    measure = np.minimum(rows.days.lengths, MOST_COUNTED)
    return rows.evidence(listed[rows.group], describe, measure), int(compared.sum())


CHECK = Check("sole-buyer", "Parties with one buyer", run, ("party", "buyer", "date"))
