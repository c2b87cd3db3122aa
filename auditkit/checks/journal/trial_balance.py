"""The roll-forward: each account's opening balance and lines, against its closing balance.

A trial balance may give its balances signed, unsigned or as debit and credit columns, and may be
drawn up before the closing entries or after the opening ones. Its headings say which balance is
which. What they leave open is read in the way that makes most accounts agree, and is printed.
Subtotals, last year's result and rounding are allowed for only where the figures show them.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.journal.book import Journal, journal_of
from auditkit.checks.journal.lines import ROUNDING
from auditkit.checks.master_lists.lists import BALANCES, MasterList
from auditkit.checks.master_lists.matching import Match, best_match, how_to_name
from auditkit.checks.master_lists.pairing import keys_for
from auditkit.checks.protocol import Outcome, Unusable
from auditkit.checks.scope import Scope
from auditkit.checks.wording import named
from auditkit.errors import InputError
from auditkit.keys import as_text
from auditkit.lexicon import meaning, senses
from auditkit.phrases import count, money
from auditkit.records.evidence import Evidence, TableColumn
from auditkit.records.ledger import Choice, Ledger

FEW = 5  # with more accounts that differ, and over half of them, the files are at fault
UNOPENED = 0.1  # or over this share, if nothing opens: only the balance sheet would differ
FEWEST = 3  # accounts must show a way of drawing up a trial balance, for it to be believed
LEAST_MATCHED = 0.5  # of the accounts in the shorter of the two files
SIDED = {"": 1, ", credits positive": -1, ", each on its own side": None}
FEW_NEGATIVE = 0.1  # of unsigned balances, such as an overdraft
OPENS, CLOSES = 1, 2  # a line's stage, which is 0 in an ordinary entry
LEFT_OUT = {
    "": (),
    ", after the opening entries": (OPENS,),
    ", before the closing entries": (CLOSES,),
    ", between the opening and closing entries": (OPENS, CLOSES),
}
COLUMNS = (
    TableColumn("account", "Account", "label"),
    TableColumn("opening", "Opening balance", "money"),
    TableColumn("debits", "Debits", "money"),
    TableColumn("credits", "Credits", "money"),
    TableColumn("closing", "Closing balance", "money"),
    TableColumn("difference", "Difference", "money"),
)
Reading = tuple[str, pd.DataFrame]  # how the trial balance was read, and the roll-forward then


class Balances(NamedTuple):
    """One balance for each row of the trial balance, and where it was read."""

    where: str
    values: pd.Series


def roll_forward(scope: Scope, strength: float) -> Outcome:
    journal, balances = scope.shared(journal_of), scope.tables[BALANCES.option]
    if len(journal.currency.spellings) > 1:
        raise Unusable(
            "The trial balance was not used, as the lines are in several currencies. Pass --target "
            "with the booked amount."
        )
    match, lines = _matched(scope, journal, MasterList(BALANCES, balances, scope.parameters))
    how, table = min(_readings(lines, balances, match), key=lambda one: len(_differing(one[1])))
    for name, cells in balances.unreadable.items():
        if name in how:
            raise InputError(f"In --trial-balance: {next(iter(cells.values()))} Correct the cell.")
    out, listed = _differing(table), set(match.keys)
    summary = f"All {count(len(table), 'account')} agree with the trial balance."
    if len(out):
        summary = f"Accounts that differ from the trial balance: {len(out):,} of {len(table):,}."
    unopened = not table["opening"].any() and not (journal.opens & journal.own).any()
    found = [
        (_reason(match.column.name, row, row.Index in listed, unopened), abs(row.difference))
        for row in out.itertuples()
    ]
    if is_wholesale := len(out) > max(FEW, len(table) * (UNOPENED if unopened else 0.5)):
        why = "The two files may cover different periods."
        if unopened:
            why = "No opening balances were found: give --trial-balance a file of those too."
        reason = f"{len(out):,} of the {len(table):,} accounts differ from the trial balance. {why}"
        found = [(reason, out["difference"].abs().sum())]
    breach = partial(Evidence, strength=strength, among=1, material_by_nature=not is_wholesale)
    choice = Choice(
        "Trial balance", f"{match}, {how}", "most accounts agree so", how_to_name(BALANCES)
    )
    return Outcome(
        summary,
        evidence=[breach(reason, (), amount, journal.currency_of(0)) for reason, amount in found],
        table=table.reset_index(drop=True),
        table_title="Roll-forward",
        table_columns=COLUMNS,
        headline=summary,
        warnings=match.warnings,
        choices=(choice,),
    )


def _matched(scope: Scope, journal: Journal, listed: MasterList) -> tuple[Match, pd.DataFrame]:
    """The columns of accounts, and the journal's debits and credits by account and stage."""
    if match := best_match(scope, listed):
        stage = np.select([journal.opens, journal.closes], [OPENS, CLOSES])[journal.entry]
        at = (stage > 0) & (journal.records >= 0)
        stages = pd.Series(stage[at], journal.records[at]).groupby(level=0).first()
        lines = scope.add_up(_movements, match.column.name, stages).reset_index()
        lines = lines.set_index(keys_for(lines["account"], match.lookup.keys)).drop(
            "", errors="ignore"
        )
        own, known = set(lines.index), set(match.keys) - {""}
        if len(own & known) >= LEAST_MATCHED * max(min(len(own), len(known)), 2):
            return match, lines
    raise InputError(
        "No column of the trial balance holds the journal's accounts. Pass --account with the "
        "ledger's column of accounts, or name that and the trial balance's with "
        f"{how_to_name(BALANCES)}."
    )


def _movements(entries: Entries, column: str, stages: pd.Series) -> pd.DataFrame:
    columns, units = entries.columns, entries.units.astype(float)
    signs = {columns.account: 1, columns.contra: -1} if columns.contra else {column: 1}
    stage = stages.reindex(entries.records, fill_value=0).to_numpy()
    return pd.concat(
        pd.DataFrame({"debits": (sign * units).clip(0), "credits": (-sign * units).clip(0)})
        .assign(account=as_text(entries.table[name]).array, stage=stage)
        .groupby(["account", "stage"])
        .sum()
        for name, sign in signs.items()
    )


def _readings(lines: pd.DataFrame, balances: Ledger, match: Match) -> Iterator[Reading]:
    """The roll-forward under each reading, the plainest first."""
    pairs = _balances(balances, match.listed_in.name)
    # A row with no figure is a heading, or an account that is not in use.
    figured = np.any([each.values.notna() for pair in pairs for each in pair], axis=0)
    listed = as_text(match.cells).set_axis(match.keys)[figured].drop("", errors="ignore")
    names, order = pd.concat([lines["account"], listed]), listed.index.unique()
    if match.column.part.noun == "name":  # accounts that share it are added together
        names = match.column.part.of(names)
    names = names.groupby(level=0).first()
    sides = lines[["debits", "credits"]]
    moved = {
        when: sides[~lines["stage"].isin(stages)].groupby(level=0).sum() / UNITS
        for when, stages in LEFT_OUT.items()
        if set(stages) <= set(lines["stage"].unique())
    }
    for sided, (opening, closing), when in product(SIDED, pairs, moved):
        both = pd.DataFrame({"opening": opening.values, "closing": closing.values})
        table = both.groupby(match.keys.array).sum().join(moved[when], how="outer")
        table = table.reindex(names.index).fillna(0).assign(account=names)
        sign: int | np.ndarray | None = SIDED[sided]
        if sign is None:
            if (both < 0).mean(axis=None) > FEW_NEGATIVE:
                continue
            off = [_signed(table, each)["difference"].abs() for each in (1, -1)]
            sign = np.where(off[1] < off[0], -1, 1)
        how, table = f"from {opening.where} to {closing.where}{when}{sided}", _signed(table, sign)
        yield how, table
        for allowance in (partial(_without_subtotals, order), _after_year_end, _in_whole_units):
            if allowed := allowance(table):
                how, table = f"{how}, {allowed[0]}", allowed[1]
                yield how, table


def _without_subtotals(order: pd.Index, table: pd.DataFrame) -> Reading | None:
    """A subtotal has no lines, and moves by as much as a run of the accounts next to it."""
    moved = table.loc[order]
    has_lines = (moved["debits"] + moved["credits"] > 0).to_numpy()
    cents = np.rint(100 * (moved["closing"] - moved["opening"]).to_numpy())
    so_far = np.append(0, (cents * has_lines).cumsum())
    places = pd.Series(np.arange(len(so_far))).groupby(so_far)
    above, below = (
        places.min().reindex(so_far[1:] - cents),
        places.max().reindex(so_far[1:] + cents),
    )
    is_sum = (above.to_numpy() < np.arange(len(cents))) | (below.to_numpy() > np.arange(len(cents)))
    subtotals = order[is_sum & ~has_lines & (cents != 0)]
    if len(subtotals) < FEWEST:
        return None
    return f"without {len(subtotals):,} subtotals", table.drop(subtotals)


def _in_whole_units(table: pd.DataFrame) -> Reading | None:
    off = table["difference"]
    rounded = (off != 0) & (off.abs() < 1)
    if rounded.sum() < FEWEST or (table[["opening", "closing"]] % 1).any(axis=None):
        return None
    return "in whole units", table.assign(difference=off.mask(rounded, 0.0))


def _after_year_end(table: pd.DataFrame) -> Reading | None:
    """Last year's closing balances still hold its income and expenses, which start anew.

    That is believed only where one account's balance grew by exactly their sum.
    """
    opening, off = table["opening"], table["difference"]
    closed = opening * ((off + opening).abs() < off.abs())
    takes = ((off - closed.sum() + closed).abs() <= ROUNDING / UNITS) & (off != 0)
    if takes.sum() != 1 or ((opening != 0) & ((off + opening).round(3) == 0)).sum() < FEWEST:
        return None
    reopened = table.assign(opening=(opening - closed).mask(takes, opening + off).round(3))
    retained = table["account"][takes].item()
    return f"with last year's result closed to {retained}", _signed(reopened, 1)


def _signed(table: pd.DataFrame, sign: int | np.ndarray) -> pd.DataFrame:
    opening, closing = sign * table["opening"] + 0.0, sign * table["closing"] + 0.0
    difference = (closing - opening - table["debits"] + table["credits"]).round(3)
    difference = difference.where(difference.abs() > ROUNDING / UNITS, 0.0)
    table = table.assign(opening=opening, closing=closing, difference=difference)
    return table[[column.name for column in COLUMNS]]


def _differing(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["difference"] != 0]


def _balances(balances: Ledger, account: str) -> list[tuple[Balances, Balances]]:
    """The opening and closing balances that the headings allow."""
    table = balances.table
    numbers = [name for name, kind in balances.kinds.items() if kind == "number"]
    numbers = [n for n in numbers if n not in (account, balances.net) and meaning(n) != "id"]
    opening = _netted(table, [name for name in numbers if "opening" in senses(name)])
    closing = _netted(table, [name for name in numbers if "closing" in senses(name)])
    rest = [name for name in numbers if not senses(name) & {"opening", "closing"}]
    if not closing:
        closing = _netted(table, [name for name in rest if "balance" in senses(name)] or rest)
        if opening and len(closing) == 1:  # which may be the movement
            where, values = closing[0]
            closing += [Balances(f"that plus {where}", values.add(opening[0].values, fill_value=0))]
    if not closing:
        raise InputError(
            "The trial balance has no column of balances. Head its columns Opening balance and "
            "Closing balance."
        )
    if not opening and len(balances.sources) == 2:  # a file for each date
        source, (where, values) = balances.places["source"], closing[0]
        closing = [Balances(f"{where} in file {i + 1}", values.where(source == i)) for i in (0, 1)]
    nothing = Balances("nothing", pd.Series(np.nan, table.index))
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
        Balances(f"{dr} less {cr}", table[dr].sub(table[cr].abs(), fill_value=0))
        for dr, cr in pairs
    ]
    return netted + [Balances(n, table[n]) for n in names if not any(n in pair for pair in pairs)]


def _reason(column: str, row: pd.Series, is_listed: bool, unopened: bool) -> str:
    opens = "is given no opening balance" if unopened else f"opens at {money(row.opening)}"
    closes = f"closes it at {money(row.closing)}" if is_listed else "does not list it"
    return (
        f"{named(column, row.account)} {f'{opens} and ' * is_listed}has debits of "
        f"{money(row.debits)} and credits of {money(row.credits)}, but the trial balance {closes}: "
        f"a difference of {money(abs(row.difference))}."
    )
