"""A charge that comes on a schedule, such as a rent or a salary, and is paid once too often."""

from dataclasses import replace

import numpy as np

from auditkit.checks.history.payments import Found, Histories, Runs, numbered, scan_histories
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import Scope
from auditkit.checks.strength import tempered
from auditkit.checks.wording import date_of
from auditkit.records.evidence import Evidence, rarity

FEWEST_WAITS, SETTLED_WAITS = 3, 6  # that kept to the schedule
SHORTEST_PERIOD = 6  # days
ON_TIME, REGULAR = 0.3, 0.7  # a wait within this share of the period; the share of such waits
EARLY, MOST_EXTRA, ADDS = 0.55, 2, 2.0
MAIN_CHARGE = 0.3  # of its party's payments
LIKE_AMOUNT = 1.25  # a party's amounts with no wider gap between them are one charge


def run(scope: Scope) -> Outcome:
    found = tempered(*scan_histories(scope, _scan))
    summary = summarise(found, "extra payment", money_is="in the extra ones")
    return Outcome(summary, {"shortest period": f"{SHORTEST_PERIOD} days"}, found)


def _scan(rows: Histories) -> Found:
    """A charge is one amount of a party, or a cluster of like amounts, as a meter's bills are."""
    by_size = np.lexsort((rows.size, rows.group))
    size, schedules = rows.size[by_size], 0
    found: dict[frozenset[int], Evidence] = {}
    for widest in (LIKE_AMOUNT, 1):
        charge = numbered(rows.group, np.cumsum(size > widest * np.roll(size, 1)))
        order = np.lexsort((rows.day[by_size], charge))
        charges = replace(rows, group=charge[order], at=rows.at[by_size[order]])
        # Among a party's many different bills, some will cluster and fall evenly by chance.
        share = charges.lengths / rows.lengths[rows.group[by_size[order]][charges.starts]]
        evidence, regular = _extras(charges, (share >= MAIN_CHARGE) | (widest == 1))
        found |= {frozenset(one.records): one for one in evidence}
        schedules += regular * (widest > 1)
    return list(found.values()), schedules


def _extras(rows: Histories, is_charge: np.ndarray) -> Found:
    day, group = rows.day, rows.group
    wait = day - rows.shifted(day, 1)
    periods = rows.median(wait)
    period = periods[group]
    short = wait <= EARLY * period
    early = short & _surplus(rows, day, period)
    # The ledger's first payment may be a late one for the period before.
    early &= ~np.roll(early, 1) & ((rows.place > 1) | (wait == 0))
    # The waits on either side of an extra payment are out of step because of it.
    judged = (rows.place > 0) & ~(early | np.roll(early, 1) | np.roll(early, -1))
    kept = rows.total(judged & (np.abs(wait - period) <= ON_TIME * period))
    punctual = kept / np.maximum(rows.total(judged), 1)
    regular = (kept >= FEWEST_WAITS) & (punctual >= REGULAR) & (periods >= SHORTEST_PERIOD)
    regular &= is_charge
    early &= (regular & (rows.total(early) <= MOST_EXTRA))[group]
    # A payment that makes up for one missed long before leaves the count right.
    due = np.rint(rows.total(np.nan_to_num(wait)) / np.maximum(periods, 1)) + 1
    settled = punctual**2 * np.minimum(kept / SETTLED_WAITS, 1)
    # By the rule of succession a schedule slips once in `kept` + 2 waits, and a slip adds a payment
    # only if it does not just bring one forward.
    strength = rarity(1, kept + 2) + settled * np.where(rows.lengths > due, ADDS, ADDS / 2)
    second = np.flatnonzero(early)
    second = second[~rows.entries.lines_of_one_document(rows.at[second - 1], rows.at[second])]
    pairs = np.column_stack([second - 1, second])
    item_of = dict(zip(rows.at[second].tolist(), second.tolist(), strict=True))

    def describe(pair: np.ndarray) -> str:
        item = item_of[pair[1]]
        one, other = (
            f"{rows.money(rows.size[n], n)} on {date_of(day[n])}" for n in (item - 1, item)
        )
        sentence = (
            f"{one} and {other} are one payment too many for a charge that comes about every "
            f"{period[item]:.0f} days, {rows.lengths[group[item]]:,} times in all."
        )
        return rows.entries.lead_in(pair[0], sentence)

    found = rows.entries.evidence_of_pairs(
        rows.at[pairs], rows.size[pairs] * [0, 1], describe, strength[group[second]]
    )
    return found, int(regular.sum())


def _surplus(rows: Runs, day: np.ndarray, period: np.ndarray) -> np.ndarray:
    """Whether the waits around each payment add up to about one period too few."""
    index, first = np.arange(len(day)), rows.starts[rows.group]
    low = np.maximum(index - 3, first)
    high = np.minimum(index + 2, first + rows.lengths[rows.group] - 1)
    return day[high] - day[low] <= (high - low - 0.5) * period


CHECK = Check("extra-payment", "Paid once too often", run, ("party", "date"), family="timing")
