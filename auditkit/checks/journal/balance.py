"""Whether debits equal credits, in the whole journal and in each entry."""

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.book import ROUNDING, Journal, journal_of
from auditkit.checks.protocol import Check, Outcome, quiet_note
from auditkit.checks.scope import Scope
from auditkit.checks.wording import money_by_currency
from auditkit.keys import distinct_within
from auditkit.phrases import count
from auditkit.records.evidence import Evidence, rarity

BREACH = 2.5  # the least strength of a failure that honest books never show
FEW, SMALL_SHARE = 5, 0.01  # with more unbalanced entries than both, the extract is at fault


def run(scope: Scope) -> Outcome:
    journal = scope.shared(journal_of)
    mixed = distinct_within(journal.entry, journal.currency.ids)[journal.starts] > 1
    out = journal.sum(journal.units)
    at = np.flatnonzero(journal.own & ~mixed & (np.abs(out) > ROUNDING))
    entries = int(journal.own.sum())
    is_rare = len(at) <= max(FEW, SMALL_SHARE * entries)
    strength = float(max(rarity(len(at), entries), BREACH * is_rare))
    evidence = [
        Evidence(
            f"{journal.name(entry)}: it does not balance, as its debits are "
            f"{journal.money(journal.debits[entry], entry)} and its credits "
            f"{journal.money(journal.credits[entry], entry)}, a difference of "
            f"{journal.money(abs(out[entry]), entry)}.",
            journal.records_of(entry),
            abs(out[entry]) / UNITS,
            journal.currency_of(entry),
            round(strength, 6),
            among=1 if is_rare else entries,
            material_by_nature=is_rare,
        )
        for entry in at.tolist()
    ]
    balance = "Every entry balances."
    if evidence:
        balance = f"{len(at):,} {'does' if len(at) == 1 else 'do'} not balance."
    if not is_rare:
        balance += " So many suggest that lines are missing from the extract: ask for a full one."
    headline = (
        f"The journal has {count(entries, 'entry', 'entries')}, with debits of "
        f"{_total(journal, 1)} and credits of {_total(journal, -1)}. {balance}"
    )
    notes = {
        "in several currencies, whose balance cannot be tested": mixed,
        "of opening balances, tested only for balance": journal.opens,
        "that closed accounts, tested only for balance": journal.closes,
    }
    summary = headline + "".join(
        quiet_note(int((which & journal.own).sum()), "entry", why, "entries")
        for why, which in notes.items()
    )
    return Outcome(summary, evidence=evidence, headline=headline)


def _total(journal: Journal, sign: int) -> str:
    side = pd.Series((sign * journal.units).clip(0) * (journal.records >= 0), dtype=float)
    totals = side.groupby(journal.currency.ids).sum() / UNITS
    return money_by_currency(totals, (journal.currency.spellings.get(i, "") for i in totals.index))


CHECK = Check("balance", "Entries that do not balance", run, optional=False, suits="journals")
