"""An amount that a party is paid just twice, close together, though it seldom repeats an amount.

This finds the second payment of a bill where the numbers differ altogether, or there are none.
"""

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS
from auditkit.checks.histories import Found, Histories, ledger_facts, scan_histories
from auditkit.checks.protocol import Check, Outcome, summarise
from auditkit.checks.scope import PARTY, AmountSizes, Scope
from auditkit.checks.strength import among_as_large, from_chance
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
    first, second = twice[np.argsort(charge[twice], kind="stable")].reshape(-1, 2).T
    one, other, party = rows.at[first], rows.at[second], rows.group[first]
    wait = rows.day[second] - rows.day[first]
    others, repeated = rows.distinct_sizes[party] - 1, rows.total(rows.first_of_size & (times > 1))
    chance = repeated[party] - 1 + LEDGER_WEIGHT * usual[_is_round(rows)[first]]
    chance /= others + LEDGER_WEIGHT
    chance += others * COINCIDENCE / rows.size[first]
    period = max(rows.facts.last_day - rows.facts.first_day, 1)
    chance *= np.where(
        np.isin(wait, MONTH), 1, np.clip(np.maximum(wait, SOON) / period * 4, 0.1, 1)
    )
    numbered = (entries.document[one] != BLANK) & (entries.document[other] != BLANK)
    # The duplicates test has the rows of one document, and of one day where there is none.
    listed = np.where(numbered, entries.document[one] != entries.document[other], wait > 0)
    listed &= wait <= entries.parameters.duplicate_days
    for name in entries.details:
        listed &= entries.ids(name)[one] == entries.ids(name)[other]
    for currency, name in enumerate(entries.currencies):
        if name in amounts:
            by_chance = chance * amounts[name].at_least(np.abs(entries.units[one]))
            listed &= (entries.currency[one] != currency) | (by_chance <= MOST_BY_CHANCE)
    at = np.flatnonzero(listed & numbered)
    numbers = (plain(entries.document_text.iloc[side[at]]) for side in (one, other) if len(at))
    for pair, *both in zip(at, *numbers, strict=True):
        short, long = sorted(both, key=len)
        listed[pair] = not in_one_batch(short, long)
        if len(short) >= SHORTEST and short in long:
            chance[pair] *= ONE_WITHIN_OTHER
    note = dict(zip(other.tolist(), others.tolist(), strict=True))
    again = dict(zip(other.tolist(), (repeated[party] - 1).tolist(), strict=True))

    def describe(pair: np.ndarray) -> str:
        paid = [
            f"on {date_of(entries.day[row])}"
            + (
                f" ({entries.name(entries.columns.document, row)})"
                if entries.document[row] != BLANK
                else ""
            )
            for row in pair
        ]
        habit = "It has no other amount."
        if note[pair[1]]:
            repeats = f"{again[pair[1]]:,.0f}" if again[pair[1]] else "none"
            habit = f"Of its {count(note[pair[1]], 'other amount')}, {repeats} came more than once."
        amount = entries.money(entries.units[pair[0]], pair[0])
        return entries.lead_in(
            pair[0], f"{amount} is entered {paid[0]} and again {paid[1]}. {habit}"
        )

    pairs = np.column_stack([one, other])[listed]
    money = np.abs(entries.units[pairs]) * [0, 1]
    return entries.evidence_of_pairs(pairs, money, describe, from_chance(chance[listed])), 0


CHECK = Check("repeats", "The same amount again", run, ("party", "date"), family="repeat")
