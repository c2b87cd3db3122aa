"""A journal that writes an entry's number, date and so on only on the entry's first line.

It is known by the lines from one such number or date to the next, which balance.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditkit.lexicon import heading_type, senses
from auditkit.read.layout.totals import HALF_CENT
from auditkit.read.net import Net, NetSearch
from auditkit.records.ledger import Kind

LEAST_BLANK = 0.1  # of a column's cells; of several files, only one may leave them out
LEAST_BALANCED, NEARLY_ALL = 0.8, 0.9
RESTARTS = 12  # the most entries that share a number, as when it starts anew each month
ENOUGH_LINES, BLOCK = 60_000, 5_000  # to look at, and how many of them in a row
OF_A_LINE = {"debit", "credit", "line"}
NO_NUMBER = {"entry_text", "supplier", "customer", "ledger_account", "user", "approver", "calendar"}


@dataclass(frozen=True)
class EntryHeads:
    """The columns that are filled only where an entry starts, to be copied to its other lines."""

    date: str | None  # each of these two is None unless it shows where entries start
    number: str | None
    day: str | None  # a date on every line, whose change shows an entry that has no number
    columns: tuple[str, ...] = ()

    def starts(self, lines: pd.DataFrame) -> pd.Series:
        written = lines[list(filter(None, (self.date, self.number)))].notna().any(axis=1)
        return written | _changes(lines[self.day].ffill()) if self.day else written

    def fill(self, lines: pd.DataFrame, above: pd.DataFrame | None) -> pd.DataFrame:
        """The lines `above` hold the start of an entry that runs on into these."""
        both = pd.concat([above, lines]).reindex(columns=[*self.columns, *filter(None, [self.day])])
        if self.date:  # which may be written only once a day
            both[self.date] = both[self.date].ffill().where(self.starts(both))
        first = np.maximum.accumulate(np.arange(len(both)) * self.starts(both).to_numpy())
        heads = both.iloc[first[len(both) - len(lines) :]].set_axis(lines.index)
        return lines.assign(**{n: lines[n].fillna(heads[n]) for n in self.columns if n in lines})


def find_heads(lines: pd.DataFrame, kinds: dict[str, Kind], net: Net | None) -> EntryHeads | None:
    """The index is each line's place in the ledger, so `lines` may be a sample of runs of them."""
    some = lines[lines.index // BLOCK % (len(lines) // ENOUGH_LINES + 1) == 0]
    shared = [name for name, kind in kinds.items() if _may_be_shared(some[name], kind)]
    gappy = [name for name in shared if some[name].isna().mean() >= LEAST_BLANK]
    date = next((name for name in shared if kinds[name] == "date"), None)
    numbers = [name for name in shared if kinds[name] != "date" and not senses(name) & NO_NUMBER]
    openers = [n for n in gappy if n == date or (n in numbers and _is_numbering(some[n]))]
    if not openers:
        return None
    net = net or NetSearch(some, kinds).found()
    amounts = some[[name for name in kinds if kinds[name] == "number" and name not in shared]]
    amounts = net.of(some).to_frame() if net else amounts
    openers = [name for name in openers if _balanced(amounts, some[name].notna())]
    number = _entry_number(some[numbers], some.get(date), amounts) if openers else None
    codes = [
        name for name in kinds if kinds[name] != "number" or heading_type(name) == "identifier"
    ]
    if date in openers:
        heads = EntryHeads(date, number if number in openers else None, day=None)
    elif number in openers and _has_accounts(some[codes], some[number].isna()):
        heads = EntryHeads(None, number, day=date)
    else:
        return None
    later = ~heads.starts(lines)
    columns = (name for name in gappy if name != heads.day and not lines[name][later].count())
    return replace(heads, columns=tuple(columns))


def _has_accounts(labels: pd.DataFrame, later: pd.Series) -> bool:
    """Whether an entry's `later` lines name other accounts. An invoice's payment does not."""
    accounts = (name for name in labels if "ledger_account" in senses(name) or not senses(name))
    return any(_changes(labels[name])[later].mean() > 0.5 for name in accounts)


def _entry_number(
    labels: pd.DataFrame, dates: pd.Series | None, amounts: pd.DataFrame
) -> str | None:
    """The column that tells most entries apart. A cheque's number is missing on some days."""
    ranks = {
        name: _balanced(amounts, _changes(cells)) * (1 + ("journal_entry" in senses(name)))
        for name, cells in labels.items()
        if _is_numbering(cells)
        and (dates is None or cells[_changes(dates)].notna().mean() >= NEARLY_ALL)
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def _may_be_shared(cells: pd.Series, kind: Kind) -> bool:
    """Whether a column may say something of a whole entry, as an amount or an account does not."""
    name = str(cells.name)
    if not cells.count() or senses(name) & OF_A_LINE:
        return False
    if kind != "number":
        return True
    values = cells.dropna()
    counts_on = values.diff().isin([0, 1]).mean() > 0.5
    return counts_on and heading_type(name) in ("", "identifier", "entity") and values.min() > 0


def _changes(cells: pd.Series) -> pd.Series:
    return cells.notna() & cells.ne(cells.shift())


def _is_numbering(cells: pd.Series) -> bool:
    written = cells[_changes(cells)]
    distinct = written.drop_duplicates().astype("str")
    return (
        RESTARTS * len(distinct) >= len(written) > 1
        and distinct.str.contains(r"\d").mean() >= NEARLY_ALL
    )


def _balanced(amounts: pd.DataFrame, starts: pd.Series) -> int:
    """How many runs of several lines balance, from one start to the next. 0 unless most do."""
    skips = np.diff(amounts.index, prepend=-1) != 1
    run = (starts.to_numpy() | skips).cumsum()
    cut = np.append(run[skips & ~starts], run[skips] - 1)  # where a sample leaves lines out
    whole = ~np.isin(run, cut)
    runs = amounts.where(amounts != 0)[whole].groupby(run[whole])
    moves = runs.count().gt(0)[runs.size() > 1]  # an entry of zeros shows nothing
    found = (runs.sum().abs().lt(HALF_CENT).loc[moves.index] & moves).sum()
    return int(found[found >= LEAST_BALANCED * moves.sum()].to_numpy().max(initial=0))
