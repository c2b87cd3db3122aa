"""Whether the journal is whole: each entry balances, and each account adds up to the trial balance.

A trial balance may give its balances signed, unsigned or as debit and credit columns, and may be
drawn up before the closing entries or after the opening ones. Its headings say which balance is
which. What they leave open is read in the way that makes most accounts agree, and is printed.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS
from auditkit.checks.journal.book import Journal, journal_of
from auditkit.checks.journal.lines import ROUNDING
from auditkit.checks.protocol import Check, Outcome, Skipped, quiet_note
from auditkit.checks.scope import Scope
from auditkit.checks.wording import money_by_currency, named
from auditkit.errors import InputError
from auditkit.keys import BLANK, as_text, code_key
from auditkit.lexicon import meaning, senses
from auditkit.phrases import count, money
from auditkit.records.evidence import Evidence, TableColumn, rarity
from auditkit.records.ledger import Choice, Ledger

BREACH = 2.5  # the least strength of a failure that honest books never show
FEW, SMALL_SHARE = 5, 0.01  # with more unbalanced entries than both, the extract is at fault
LEAST_MATCHED = 0.5  # of the accounts in the shorter of the two files
SIDED = {"": 1, ", credits positive": -1, ", each on its own side": None}
FEW_NEGATIVE = 0.1  # of unsigned balances, such as an overdraft
COLUMNS = (
    TableColumn("account", "Account", "label"),
    TableColumn("opening", "Opening balance", "money"),
    TableColumn("debits", "Debits", "money"),
    TableColumn("credits", "Credits", "money"),
    TableColumn("closing", "Closing balance", "money"),
    TableColumn("difference", "Difference", "money"),
)


class Balances(NamedTuple):
    """One balance for each row of the trial balance, and where it was read."""

    where: str
    values: pd.Series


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
    journal, balances = scope.shared(journal_of), scope.tables["trial_balance"]
    if len(journal.currency.spellings) > 1:
        raise Skipped("The lines are in several currencies. Pass --target with the booked amount.")
    column = _account_column(journal, balances)
    readings = list(_readings(journal, balances, column))
    how, table = max(readings, key=lambda reading: (reading[1]["difference"] == 0).sum())
    out = table[table["difference"] != 0]
    summary = f"All {count(len(table), 'account')} agree with the trial balance."
    if len(out):
        summary = f"Accounts that differ from the trial balance: {len(out):,} of {len(table):,}."
    listed = code_key(out["account"]).isin(code_key(as_text(balances.table[column])))
    evidence = list(map(partial(_difference, journal), out.itertuples(), listed))
    if len(out) > max(FEW, len(table) / 2):
        reason = (
            f"{len(out):,} of the {len(table):,} accounts differ from the trial balance. The two "
            "files may cover different periods, or the opening balances may be missing."
        )
        evidence = [Evidence(reason, (), out["difference"].abs().sum(), "", BREACH, among=1)]
    choice = Choice(
        "Trial balance", f"{column}, {how}", "most accounts agree so", "--trial-balance"
    )
    return Outcome(
        summary, {}, evidence, table, "Roll-forward", COLUMNS, summary, choices=(choice,)
    )


def _account_column(journal: Journal, balances: Ledger) -> str:
    known = set(code_key(journal.account.spellings))
    keys = {name: set(code_key(as_text(cells))) - {""} for name, cells in balances.table.items()}
    shares = {
        name: len(own & known) / max(min(len(own), len(known)), 2) for name, own in keys.items()
    }
    best = max(keys, key=lambda name: len(keys[name] & known))
    if shares[best] < LEAST_MATCHED:
        raise InputError(
            f"No column of the trial balance holds the accounts in {journal.account.column!r}. "
            "Pass --account with the ledger's column that names them as the trial balance does."
        )
    return best


def _readings(
    journal: Journal, balances: Ledger, column: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The roll-forward under each reading, the plainest first."""
    names = as_text(balances.table[column])
    keys = code_key(names)
    spellings = pd.concat([journal.account.spellings, names])
    spellings = spellings.groupby(code_key(spellings).to_numpy()).first().drop("", errors="ignore")
    left_out = {
        "": np.zeros(journal.count, dtype=bool),
        ", after the opening entries": journal.opens,
        ", before the closing entries": journal.closes,
        ", between the opening and closing entries": journal.opens | journal.closes,
    }
    moved = {when: _movements(journal, entries) for when, entries in left_out.items()}
    for sided, (opening, closing), when in product(SIDED, _balances(balances, column), moved):
        both = pd.DataFrame({"opening": opening.values, "closing": closing.values})
        table = both.groupby(keys).sum().join(moved[when], how="outer").reindex(spellings.index)
        table = table.fillna(0).assign(account=spellings).reset_index(drop=True)
        sign: int | np.ndarray | None = SIDED[sided]
        if sign is None:
            if (both < 0).mean(axis=None) > FEW_NEGATIVE:
                continue
            off = [_signed(table, each)["difference"].abs() for each in (1, -1)]
            sign = np.where(off[1] < off[0], -1, 1)
        yield f"from {opening.where} to {closing.where}{when}{sided}", _signed(table, sign)


def _signed(table: pd.DataFrame, sign: int | np.ndarray) -> pd.DataFrame:
    opening, closing = sign * table["opening"] + 0.0, sign * table["closing"] + 0.0
    difference = (closing - opening - table["debits"] + table["credits"]).round(3)
    difference = difference.where(difference.abs() > ROUNDING / UNITS, 0.0)
    table = table.assign(opening=opening, closing=closing, difference=difference)
    return table[[column.name for column in COLUMNS]]


def _movements(journal: Journal, left_out: np.ndarray) -> pd.DataFrame:
    account = journal.account
    at = (journal.own & ~left_out)[journal.entry] & (account.ids != BLANK)
    units = journal.units[at].astype(float)
    sides = pd.DataFrame({"debits": units.clip(0), "credits": (-units).clip(0)})
    sums = sides.groupby(account.ids[at]).sum() / UNITS
    return sums.set_axis(code_key(account.spellings)[sums.index])


def _balances(balances: Ledger, account: str) -> list[tuple[Balances, Balances]]:
    """The opening and closing balances that the headings allow."""
    table = balances.table
    numbers = [name for name, kind in balances.kinds.items() if kind == "number"]
    numbers = [n for n in numbers if n not in (account, balances.net) and meaning(n) != "id"]
    opening = _netted(table, [name for name in numbers if "opening" in senses(name)])
    closing = _netted(table, [name for name in numbers if "closing" in senses(name)])
    rest = [name for name in numbers if not senses(name) & {"opening", "closing"}]
    closing = closing or _netted(table, [n for n in rest if "balance" in senses(n)] or rest)
    if not closing:
        raise InputError(
            "The trial balance has no column of balances. Head its columns Opening balance and "
            "Closing balance."
        )
    if not opening and len(balances.sources) == 2:  # a file for each date
        source, (where, values) = balances.places["source"], closing[0]
        closing = [Balances(f"{where} in file {i + 1}", values.where(source == i)) for i in (0, 1)]
    nothing = Balances("nothing", pd.Series(0.0, table.index))
    return [
        (first, last)
        for first, last in product(opening or [*closing, nothing], closing)
        if first is not last
    ]


def _netted(table: pd.DataFrame, names: list[str]) -> list[Balances]:
    """Each debit column less its credit column, and each other column as it stands."""
    debits, credits = ([n for n in names if side in senses(n)] for side in ("debit", "credit"))
    pairs = [(dr, cr) for dr, cr in zip(debits, credits, strict=False) if dr != cr]
    netted = [
        Balances(f"{dr} less {cr}", table[dr].fillna(0) - table[cr].fillna(0).abs())
        for dr, cr in pairs
    ]
    return netted + [Balances(n, table[n]) for n in names if not any(n in pair for pair in pairs)]


def _difference(journal: Journal, row: pd.Series, is_listed: bool) -> Evidence:
    opens = f"opens at {money(row.opening)} and " * is_listed
    closes = f"closes it at {money(row.closing)}" if is_listed else "does not list it"
    return Evidence(
        f"{named(journal.account.column, row.account)} {opens}has debits of {money(row.debits)} "
        f"and credits of {money(row.credits)}, but the trial balance {closes}: a difference of "
        f"{money(abs(row.difference))}.",
        (),
        abs(row.difference),
        journal.currency_of(0),
        BREACH,
        among=1,
        material_by_nature=True,
    )


CHECKS = (
    Check("balance", "Entries that do not balance", balance, optional=False, suits="journals"),
    Check(
        "roll-forward",
        "Roll-forward to the trial balance",
        roll_forward,
        ("account",),
        optional=False,
        suits="journals",
    ),
)
