"""A buyer who pays a party much more each time than the party's other buyers do."""

import numpy as np
from scipy import special

from auditkit.checks.history.payments import PAIR, Found, Histories, scan_histories
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import from_chance, tempered
from auditkit.keys import joint_ids
from auditkit.settings import THRESHOLDS

FEWEST_OWN, FEWEST_OTHERS = 3, 5  # days with a payment
NEEDS, LEAST_SPREAD = 0.4, 0.05  # honest buyers differ by this share of a party's spread, at least
OTHER_GOODS = 6  # times as much is rather a different purchase than a higher price
MOST_FREEDOM, LEAST_RATIO, LEAST_STRENGTH = 20, 1.15, 1.5


def run(scope: Scope) -> Outcome:
    found = tempered(*scan_histories(scope, _scan, roles=PAIR))
    summary = summarise(found, "buyer who pays more", "buyers who pay more", "above the others")
    return Outcome(summary, {"least ratio": str(LEAST_RATIO)}, found)


def _scan(rows: Histories) -> Found:
    entries, days, first = rows.entries, rows.days, rows.at[rows.starts]
    party = joint_ids(entries.party[first], entries.currency[first])
    own, own_sum, own_squares = days.lengths, days.total(rows.levels), days.total(rows.levels**2)
    others, other_sum, other_squares, other_rows, other_logs = (
        np.bincount(party, each)[party] - each
        for each in (own, own_sum, own_squares, rows.lengths, rows.total(np.log(rows.size)))
    )
    compared = (own >= FEWEST_OWN) & (others >= FEWEST_OTHERS)
    others = np.maximum(others, 1)
    freedom = np.maximum(own + others - 2, 1)
    error = own_squares - own_sum**2 / own + other_squares - other_sum**2 / others
    variance = error.clip(0) / freedom * (1 / own + 1 / others + NEEDS**2) + LEAST_SPREAD**2
    distance = (own_sum / own - other_sum / others) / np.sqrt(variance)
    strength = from_chance(special.stdtr(np.minimum(freedom, MOST_FREEDOM), -distance)).round(5)
    strength = rows.unless_explained(strength, np.ones(len(rows.at), dtype=bool))
    typical = np.exp(rows.total(np.log(rows.size)) / rows.lengths)
    usual = np.exp(other_logs / np.maximum(other_rows, 1))
    other_goods = typical > OTHER_GOODS * usual
    strength = np.where(other_goods, strength / 2, strength)
    compared &= rows.small | ~other_goods  # a standing account is no one's secret
    listed = compared & (strength >= LEAST_STRENGTH) & (typical >= LEAST_RATIO * usual)

    def describe(items: np.ndarray) -> str:
        pair = rows.group[items[0]]
        sentence = (
            f"its {len(items):,} payments are typically {rows.money(typical[pair], items[0])}, "
            f"against {rows.money(usual[pair], items[0])} for the {other_rows[pair]:,.0f} by other "
            "buyers (geometric means)."
        )
        return rows.lead_in(items[0], sentence)

    excess = (rows.size * (1 - usual / typical)[rows.group]).round()
    return rows.evidence(listed[rows.group], describe, strength, excess), int(compared.sum())


CHECK = Check(
    "buyer-pays-more",
    "Buyers who pay more",
    run,
    ("party", "buyer", "date"),
    family="size",
    depends_on=THRESHOLDS,
)
