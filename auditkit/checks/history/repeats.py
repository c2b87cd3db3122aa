"""An amount that a party is paid just twice, close together, though it seldom repeats an amount.

This finds the second payment of a bill where the numbers differ altogether, or there are none.
"""

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.history.payments import Found, Histories, ledger_facts, scan_histories
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import PARTY, AmountSizes, Scope
from auditkit.checks.strength import among_as_large, from_chance, rows_as_large
from auditkit.checks.typos import SHORTEST, in_one_batch, plain
from auditkit.checks.wording import date_of
from auditkit.keys import BLANK, joint_ids, sizes
from auditkit.phrases import count

ROUND = 10  # multiples of this are prices, which repeat more than sums do
LEDGER_WEIGHT = 3  # the ledger's habit counts as so many of a party's own amounts
COINCIDENCE = UNITS / 400  # over an amount: how often another like it matches to the cent
MONTH = range(27, 35)  # days after which the next charge is simply due
SOON = 7  # days; any shorter wait is no rarer
ONE_WITHIN_OTHER = 0.05  # the share of honest pairs, at most, where one number holds the other
TWO_PURCHASES = 3  # times likelier, where the details differ or the numbers follow on
MOST_BY_CHANCE = 30  # pairs of that size or more


def run(scope: Scope) -> Outcome:
    both = scope.with_earlier
    counts = both.add_up(Histories.scan, both.shared(ledger_facts), _habit, by=PARTY)
    usual = ((counts["repeated"] + 0.5) / (counts["amounts"] + 1)).to_numpy()
    found = among_as_large(scan_histories(scope, _scan, usual, scope.sizes)[0], scope.sizes)
    summary = summarise(found, "amount paid twice", "amounts paid twice", "in the second of each")
    return Outcome(summary, scope.parameters.printed("duplicate_days"), found)


def _is_round(rows: Histories) -> np.ndarray:
    return (rows.size % (ROUND * UNITS) == 0).astype(np.intp)


def _habit(rows: Histories) -> pd.DataFrame:
    """The parties' distinct amounts and how many of them repeat, for odd and for round ones."""
    again = sizes(joint_ids(rows.group, rows.size)) > 1
    amounts = rows.first_of_size & (rows.lengths > 1)[rows.group]
    counts = {"amounts": amounts, "repeated": amounts & again}
    return pd.DataFrame({name: np.bincount(_is_round(rows), of, 2) for name, of in counts.items()})


def _scan(rows: Histories, usual: np.ndarray, amounts: dict[str, AmountSizes]) -> Found:
    entries, charge = rows.entries, joint_ids(rows.group, rows.size)
    times = sizes(charge)
    twice = np.flatnonzero(times == 2)
    items = twice[np.argsort(charge[twice], kind="stable")].reshape(-1, 2)
    pairs, first = rows.at[items], items[:, 0]
    others = rows.distinct_sizes[rows.group[first]] - 1
    repeated = rows.total(rows.first_of_size & (times > 1))[rows.group[first]] - 1
    chance = (repeated + LEDGER_WEIGHT * usual[_is_round(rows)[first]]) / (others + LEDGER_WEIGHT)
    chance += others * COINCIDENCE / rows.size[first]
    chance *= _closeness(rows, pairs)
    by_chance = chance * rows_as_large(entries, pairs[:, 0], amounts)
    listed = by_chance * ONE_WITHIN_OTHER <= MOST_BY_CHANCE
    factor = _likeness(entries, pairs[listed])
    chance[listed] *= factor
    listed[listed] = by_chance[listed] * factor <= MOST_BY_CHANCE
    habits = dict(zip(pairs[:, 1].tolist(), zip(others, repeated, strict=True), strict=True))

    def describe(pair: np.ndarray) -> str:
        other, again = habits[pair[1]]
        habit = "It has no other amount."
        if other:
            repeats = f"{again:,.0f}" if again else "none"
            habit = f"Of its {count(other, 'other amount')}, {repeats} came more than once."
        amount = entries.money(entries.units[pair[0]], pair[0])
        one, two = (_occasion(entries, row, pair) for row in pair)
        return entries.lead_in(pair[0], f"{amount} is entered {one} and again {two}. {habit}")

    money, strength = np.abs(entries.units[pairs[listed]]) * [0, 1], from_chance(chance[listed])
    return entries.evidence_of_pairs(pairs[listed], money, describe, strength), 0


def _closeness(rows: Histories, pairs: np.ndarray) -> np.ndarray:
    """The share of honest repeats that come so soon. Too long a wait rules a pair out."""
    wait = np.ptp(rows.entries.day[pairs], axis=1)
    quarter = max(rows.facts.last_day - rows.facts.first_day, 1) / 4
    share = np.where(np.isin(wait, MONTH), 1, (np.maximum(wait, SOON) / quarter).clip(0.1, 1))
    return np.where(wait <= rows.entries.parameters.duplicate_days, share, np.inf)


def _likeness(entries: Entries, pairs: np.ndarray) -> np.ndarray:
    """How each pair's numbers and details change its chance; infinite for an exact duplicate."""
    one, other = pairs.T
    details = entries.agreeing(pairs.ravel(), entries.details, np.zeros(pairs.size)).reshape(-1, 2)
    alike, one_day = details[:, 0] == details[:, 1], entries.day[one] == entries.day[other]
    numbered = (entries.document[pairs] != BLANK).all(axis=1)
    exact = np.where(numbered, entries.document[one] == entries.document[other], one_day & alike)
    factor = np.where(exact, np.inf, np.where(alike, 1, TWO_PURCHASES))
    at = np.flatnonzero(numbered & ~exact)
    numbers = (plain(entries.document_text.iloc[side[at]]) for side in (one, other) if len(at))
    for pair, *both in zip(at, *numbers, strict=True):
        short, long = sorted(both, key=len)
        if in_one_batch(short, long):
            factor[pair] *= np.inf if one_day[pair] else TWO_PURCHASES
        elif len(short) >= SHORTEST and short in long:
            factor[pair] *= ONE_WITHIN_OTHER
    return factor


def _occasion(entries: Entries, row: int, pair: np.ndarray) -> str:
    """The row's day, with its number and the first detail in which the pair differs."""
    differing = [name for name in entries.details if np.ptp(entries.ids(name)[pair])]
    names = [entries.columns.document] * int(entries.document[row] != BLANK) + differing[:1]
    cells = ", ".join(entries.name(name, row) for name in names if entries.ids(name)[row] != BLANK)
    return f"on {date_of(entries.day[row])}" + f" ({cells})" * bool(cells)


CHECK = Check("repeats", "The same amount again", run, ("party", "date"), family="repeat")
