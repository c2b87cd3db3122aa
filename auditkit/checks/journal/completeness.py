"""Whether the journal is whole: each entry balances, and each account agrees with its balance."""

import numpy as np

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.book import Journal, journal_of
from auditkit.checks.journal.lines import ROUNDING
from auditkit.checks.protocol import Check, Outcome, Skipped, quiet_note
from auditkit.checks.scope import Scope
from auditkit.checks.wording import money_by_currency
from auditkit.keys import BLANK
from auditkit.phrases import count
from auditkit.records.evidence import Evidence, rarity

BREACH = 2.5  # the least strength of a failure that honest books never show
FEW, SMALL_SHARE = 5, 0.01  # with more unbalanced entries than both, the extract is at fault


def balance(scope: Scope) -> Outcome:
    journal = scope.shared(journal_of)
    currency, out = journal.currency.ids, journal.sum(journal.units)
    mixed = journal.sum(currency != currency[journal.starts][journal.entry]) > 0
    at = np.flatnonzero(journal.own & ~mixed & (np.abs(out) > ROUNDING))
    entries = int(journal.own.sum())
    is_rare = len(at) <= max(FEW, SMALL_SHARE * entries)
    strength = float(max(rarity(len(at), entries), BREACH * is_rare))
    evidence = [
        Evidence(
            f"{journal.name(entry)}: it does not balance, as its debits are "
            f"{journal.money(journal.size[entry] + min(out[entry], 0), entry)} and its credits "
            f"{journal.money(journal.size[entry] - max(out[entry], 0), entry)}, a difference of "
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
    verdict = "Every entry balances."
    if evidence:
        verdict = f"{len(at):,} {'does' if len(at) == 1 else 'do'} not balance."
    warning = (
        f"{len(at):,} of the {entries:,} entries do not balance. So many suggest that lines are "
        "missing from the extract: ask for a full one."
    )
    headline = (
        f"The journal has {count(entries, 'entry', 'entries')}, with debits of "
        f"{_total(journal, 1)} and credits of {_total(journal, -1)}. {verdict}"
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
    return Outcome(
        summary, evidence=evidence, headline=headline, warnings=() if is_rare else (warning,)
    )


def _total(journal: Journal, sign: int) -> str:
    currency, side = journal.currency, (sign * journal.units).clip(0) * (journal.records >= 0)
    ids = currency.ids - BLANK
    totals, names = np.bincount(ids, side) / UNITS, ["", *currency.spellings]
    used = np.flatnonzero(np.bincount(ids))
    return money_by_currency(totals[used], (names[each] for each in used))


def roll_forward(scope: Scope) -> Outcome:
    if "trial_balance" not in scope.tables:
        raise Skipped("Pass --trial-balance to agree each account to its closing balance.")
    from auditkit.checks.journal import trial_balance  # which a run without one need not load

    return trial_balance.roll_forward(scope, BREACH)


CHECKS = (
    Check("balance", "Entries that do not balance", balance, optional=False, suits="journals"),
    Check(
        "roll-forward",
        "Roll-forward to the trial balance",
        roll_forward,
        optional=False,
        suits="journals",
    ),
)
