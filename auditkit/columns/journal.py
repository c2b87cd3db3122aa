"""Recognises a journal by its values, and chooses the columns that only a journal has.

A journal is a ledger whose lines fall into groups that balance. No heading makes one.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from auditkit.columns.profile import ColumnProfile
from auditkit.keys import BLANK, code_ids, day_numbers, distinct_within, fingerprints, joint_ids
from auditkit.lexicon import word_senses, words
from auditkit.records.ledger import Ledger

ROUNDING = 0.004  # less than any coin
LEAST_COVER = 0.5  # of the lines must be in groups of several lines
LEAST_BALANCED = 0.6  # of those groups must balance; an extract may lack some lines
LINES_BY_DAY = 20  # fewer lines than this may balance day by day by chance
LEAST_SIDE = 0.05  # of a sample's lines on its smaller side, to look at the whole ledger

# Applies some work to every chunk of a ledger.
Scan = Callable[[Callable[[Ledger], Any]], Iterable[Any]]


@dataclass(frozen=True)
class Grouping:
    """The lines of a ledger, grouped by one column within each day."""

    column: ColumnProfile
    balanced: int  # groups
    is_journal: bool
    days_each: float  # on how many days a value is used, on average


def find_entry(
    ledger: Ledger,
    profiles: list[ColumnProfile],
    target: str,
    date: ColumnProfile | None,
    scan: Scan | None = None,
) -> str | None:
    """The column that numbers the entries, or the date if only whole days are seen to balance.

    A sample of a large ledger holds only part of each entry, so `scan` fetches whole ones.
    """
    amounts = _amounts(ledger, target)
    share = len(ledger.table) / (ledger.table.index.max() + 1) if len(amounts) else 1
    if scan is None or share == 1:
        scan, share = lambda work: [work(ledger)], 1
    # In a sample, a few large lines can upset the totals of the two sides.
    has_both = share < 1 and min((amounts > 0).mean(), (amounts < 0).mean()) > LEAST_SIDE
    debits, credits = amounts.clip(min=0).sum(), -amounts.clip(max=0).sum()
    if not (has_both or 0 < max(debits, credits) < 2 * min(debits, credits)):
        return None

    lines, day = amounts != 0, date.name if date else None
    labels = [c for c in profiles if c.name != target and c.is_label and c.distinct > 1]
    names = list(dict.fromkeys(c.name for c in (*labels, date) if c))
    parts = list(scan(partial(_group_totals, names, target, day, share)))

    def grouped(column: ColumnProfile) -> Grouping:
        groups = pd.concat(part[column.name] for part in parts).groupby(level=0).sum()
        several = groups["size"][groups["size"] > 1]
        balanced = int((groups["sum"].abs() < ROUNDING).sum())
        codes = pd.factorize(column.whole)[0][lines]
        named = codes != BLANK
        cover = named.mean() * several.sum() / max(groups["size"].sum(), 1)
        is_journal = cover >= LEAST_COVER and balanced >= max(2, LEAST_BALANCED * len(several))
        days = joint_ids(codes[named], day_numbers(ledger.table, day)[lines][named])
        return Grouping(column, balanced, is_journal, len(pd.unique(days)) / (codes.max() + 1 or 1))

    ranks = {each.column.name: _entry_rank(each) for each in map(grouped, labels)}
    if best := max((name for name in ranks if ranks[name]), key=ranks.__getitem__, default=None):
        return best
    has_accounts = any(names_an_account(column) for column in profiles)
    if date and has_accounts and lines.sum() >= LINES_BY_DAY and grouped(date).is_journal:
        return date.name
    return None


def _amounts(ledger: Ledger, target: str) -> np.ndarray:
    return np.nan_to_num(ledger.table[target].to_numpy(float), posinf=0, neginf=0)


def _group_totals(
    names: list[str], target: str, date: str | None, share: float, chunk: Ledger
) -> dict[str, pd.DataFrame]:
    """For each column, the sum and size of that `share` of its groups, the same in every chunk."""
    amounts, days = _amounts(chunk, target), day_numbers(chunk.table, date)
    totals = {}
    for name in names:
        cells = pd.DataFrame({"code": chunk.table[name], "day": days})
        groups = fingerprints(cells, cells.columns).to_numpy()
        kept = (groups / 2**64 <= share) & (amounts != 0) & cells["code"].notna().to_numpy()
        totals[name] = pd.Series(amounts[kept]).groupby(groups[kept]).agg(["sum", "size"])
    return totals


def _entry_rank(grouping: Grouping) -> float:
    """A user or a source also has lines that balance each day, but comes back day after day."""
    said = grouping.column.senses
    if not grouping.is_journal or said & {"entry_text", "supplier", "customer", "ledger_account"}:
        return 0
    numbered = bool(said & {"journal_entry", "voucher"}) and "attribute" not in said
    if grouping.days_each > (12 if numbered and "id" in said else 2):
        return 0
    return grouping.balanced * (2 if "journal_entry" in said else 1.5 if numbered else 1)


def names_an_account(column: ColumnProfile) -> bool:
    said = column.senses
    others = {"bank_account", "supplier", "customer", "person", "user"}
    return "ledger_account" in said and not said & others and column.is_label


def account_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    """In a journal, the code that most often differs between an entry's lines."""
    if column.distinct < 2 or column.filled < 0.8 * len(column.rows):
        return 0
    if "entry" not in earlier:
        # A bank statement's Account is the client's own number, which no report should carry.
        is_number = column.values.astype("str").str.count(r"\d").median() >= 8
        recurs = column.distinct <= column.filled / 3
        # An Account manager is a person.
        is_plain = all(word_senses(word) or len(word) == 1 for word in words(column.name))
        return names_an_account(column) and is_plain and recurs and not is_number
    if column.senses & {"entry_text", "line"} or column.distinct > max(50, column.filled / 2):
        return 0
    differs = _share_differing(column, earlier["entry"])
    if not names_an_account(column):
        return differs * (differs > 0.5 and column.distinct > 3) * (1 - 0.2 / column.distinct)
    is_name = "name" in column.senses or words(column.name)[-1].endswith("lib")
    return 1 + differs - 0.1 * is_name - 0.5 * ("attribute" in column.senses)


def user_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    said = column.senses
    return "entry" in earlier and "user" in said and "approver" not in said and column.filled > 0


def approver_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    is_flag = column.values.dropna().astype("str").str.fullmatch(r"(?i)y|n|yes|no|true|false|0|1")
    return "entry" in earlier and "approver" in column.senses and not is_flag.all()


def description_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    """A column headed so, unless it describes the account."""
    said = column.senses
    if "entry" not in earlier or "entry_text" not in said or "ledger_account" in said:
        return 0
    return column.filled / len(column.rows) + column.distinct / len(column.rows)


def entered_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    """A date headed so, one with times of day, or a posting date beside an effective one."""
    said, date = column.senses, earlier.get("date")
    if column.distinct < 2 or said & {"effective", "side_date", "life_date", "approver"}:
        return 0
    timed = (column.numbers % 1 > 0).mean() > 0.5
    posted = date is not None and "effective" in date.senses and "posted" in words(column.name)
    return 2 * ("entered" in said) + timed + posted


def _share_differing(column: ColumnProfile, entry: ColumnProfile) -> float:
    """Of the entries with several lines, the share in which the column has several values."""
    entries = joint_ids(pd.factorize(entry.whole)[0])
    first = np.unique(entries, return_index=True)[1]
    values = distinct_within(entries, code_ids(column.whole)[0])[first]
    return float((values > 1).sum() / max((np.bincount(entries) > 1).sum(), 1))
