"""A party that is paid on far more days in one month than its pace in the others allows."""

from dataclasses import replace

import numpy as np
from scipy import special

from auditkit.checks.history.payments import BUYER, PAIR, Found, Histories, scan_subjects
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import from_chance
from auditkit.checks.wording import when
from auditkit.keys import joint_ids, sizes
from auditkit.records.evidence import RARER_RISK

WINDOW, FEWEST_WINDOWS = 30, 4  # days; and the windows that the party's other payments must span
FEWEST_INSIDE, FEWEST_OUTSIDE, LEAST_RATIO = 5, 4, 3  # days with a payment; and the ratio of paces
LEAST_STRENGTH = 1.5


def run(scope: Scope) -> Outcome:
    # Projects and seasons make surges too.
    found = [
        replace(one, among=(one.among or 1) * RARER_RISK)
        for one in scan_subjects(scope, _scan, BUYER, PAIR)
    ]
    summary = summarise(found, "surge of payments", "surges of payments", "above the usual pace")
    return Outcome(summary, {"window": f"{WINDOW} days"}, found)


def _scan(rows: Histories) -> Found:
    days, day = rows.days, rows.day[rows.by_day.starts]
    moment = days.group * 2**33 + day
    within = moment.searchsorted(moment + WINDOW) - np.arange(len(day))
    first = days.best(within)
    inside = within[first]
    begin, end = day[days.starts], day[days.starts + days.lengths - 1] + 1
    span, clock = end - begin, rows.facts.share_before
    busy = (clock(day[first] + WINDOW) - clock(day[first])) / (clock(end) - clock(begin))
    share = np.maximum(WINDOW / span, busy).clip(max=1)
    usual = (days.lengths - inside) * share / np.maximum(1 - share, 0.01)
    compared = (days.lengths >= FEWEST_OUTSIDE) & (span >= FEWEST_WINDOWS * WINDOW)
    # The scan statistic's tail, nearly: the window might have begun at any payment.
    strength = from_chance(days.lengths * special.bdtrc(inside - 2, days.lengths - 1, share))
    listed = compared & (inside >= np.maximum(FEWEST_INSIDE, LEAST_RATIO * usual))
    listed &= rows.small & (days.lengths - inside >= FEWEST_OUTSIDE) & (strength >= LEAST_STRENGTH)
    start = day[first][rows.group]
    chosen = listed[rows.group] & (rows.day >= start) & (rows.day < start + WINDOW)
    # Where many buyers turn to a party at once, it is that party's season.
    buyer = rows.entries.ids(rows.entries.columns.buyer)[rows.at]
    own = np.where(chosen, sizes(joint_ids(rows.group, buyer, chosen)), 0)
    chosen &= (2 * np.maximum.reduceat(own, rows.starts) >= rows.total(chosen))[rows.group]

    def describe(items: np.ndarray) -> str:
        party = rows.group[items[0]]
        sentence = (
            f"{len(items):,} payments{when(rows.day[items])}, "
            f"{rows.money(rows.size[items].sum(), items[0])} in all, against only "
            f"{rows.lengths[party] - len(items):,} others in {span[party]:,} days."
        )
        return rows.lead_in(items[0], sentence)

    excess = rows.size * (1 - usual / inside)[rows.group]
    return rows.evidence(chosen, describe, strength, excess), int(compared.sum())


CHECK = Check("surge", "Surges of payments", run, ("party", "date"), family="timing")
