"""One invoice number entered on two days with amounts that are close but not equal.

A corrected invoice that is paid beside the original looks like this, and so does one paid with tax
and without. Instalments look like it too, so it counts only where the party seldom does it.
"""

import numpy as np

from auditkit.checks.history.payments import Found, Histories, scan_histories
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import UNSEEN, among_as_large, capped_by_ledger
from auditkit.checks.wording import date_of
from auditkit.keys import BLANK, distinct_within, joint_ids, sizes
from auditkit.records.evidence import rarity

CLOSE = 1.28  # the larger amount over the smaller; no rate of VAT is higher


def run(scope: Scope) -> Outcome:
    found = capped_by_ledger(scan_histories(scope, _scan)[0], scope.counts.rows)
    found = among_as_large(found, scope.sizes)
    summary = summarise(
        found, "number with two amounts", "numbers with two amounts", "in the second"
    )
    return Outcome(summary, scope.parameters.printed("duplicate_days"), found)


def _scan(rows: Histories) -> Found:
    entries = rows.entries
    items = np.flatnonzero(entries.document[rows.at] != BLANK)
    document = joint_ids(rows.group[items], entries.document[rows.at[items]])
    again = distinct_within(document, rows.day[items]) > 1
    reused = np.bincount(rows.group[items], again / sizes(document), len(rows.starts)).round()
    twice = again & (sizes(document) == 2)
    pairs = items[twice][np.argsort(document[twice], kind="stable")].reshape(-1, 2)
    low, high = np.sort(rows.size[pairs], axis=1).T
    soon = np.ptp(rows.day[pairs], axis=1) <= entries.parameters.duplicate_days
    alike = (high <= CLOSE * low) | (_digits(low) == _digits(high)).all(axis=1)
    pairs = pairs[soon & (low < high) & alike]
    party = rows.group[pairs[:, 0]]

    def describe(pair: np.ndarray) -> str:
        one, other = (
            f"{entries.money(entries.units[row], row)} on {date_of(entries.day[row])}"
            for row in pair
        )
        number = entries.name(entries.columns.document, pair[0])
        return entries.lead_in(pair[0], f"{number} is entered for {one} and again for {other}.")

    strength = rarity(reused[party] ** 1.5, rows.lengths[party] + UNSEEN)
    money = rows.size[pairs] * [0, 1]
    return entries.evidence_of_pairs(rows.at[pairs], money, describe, strength, by_party=True), 0


def _digits(units: np.ndarray) -> np.ndarray:
    """Each amount's digits in rising order, which a transposition leaves the same."""
    return np.sort(units.astype(np.int64)[:, None] // 10 ** np.arange(19) % 10, axis=1)


CHECK = Check(
    "reissues", "One number with two amounts", run, ("party", "date", "document"), family="repeat"
)
