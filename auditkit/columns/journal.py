"""Recognises a journal by its values, and chooses the columns that only a journal has.

A journal is a ledger whose lines fall into groups that balance. No heading makes one.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.columns.profile import ColumnProfile
from auditkit.keys import BLANK, code_ids, day_numbers, distinct_within, joint_ids
from auditkit.lexicon import word_senses, words
from auditkit.records.ledger import Ledger

ROUNDING = 0.004  # less than any coin
LEAST_COVER = 0.5  # of the lines must be in groups of several lines
LEAST_BALANCED = 0.6  # of those groups must balance; an extract may lack some lines
LINES_BY_DAY = 20  # fewer lines than this may balance day by day by chance


@dataclass(frozen=True)
class Grouping:
    """The lines of a ledger, grouped by one column within each day."""

    column: ColumnProfile
    balanced: int  # groups
    is_journal: bool
    days_each: float  # on how many days a value is used, on average


def find_entry(
    ledger: Ledger, profiles: list[ColumnProfile], target: str, date: ColumnProfile | None
) -> str | None:
    """The column that numbers the entries, or the date if only whole days are seen to balance."""
    amounts = np.nan_to_num(ledger.table[target].to_numpy(float), posinf=0, neginf=0)
    debits, credits = amounts.clip(min=0).sum(), -amounts.clip(max=0).sum()
    if not 0 < max(debits, credits) < 2 * min(debits, credits):
        return None
    lines = amounts != 0
    amounts, days = amounts[lines], day_numbers(ledger.table, date.name if date else None)[lines]
    # A large ledger is seen through a sample, which holds only part of many entries.
    seen = len(ledger.table) / (ledger.table.index.max() + 1)

    def grouped(column: ColumnProfile) -> Grouping:
        codes = pd.factorize(column.whole)[0][lines]
        named = codes != BLANK
        groups = joint_ids(codes[named], days[named])
        several = np.bincount(groups)
        balanced = int((np.abs(np.bincount(groups, amounts[named])) < ROUNDING).sum())
        covered = several[several > 1].sum() >= LEAST_COVER * seen * len(amounts)
        enough = balanced >= max(2, LEAST_BALANCED * (several > 1).sum() * seen)
        return Grouping(column, balanced, covered and enough, len(several) / (codes.max() + 1 or 1))

    labels = (c for c in profiles if c.name != target and c.is_label and c.distinct > 1)
    ranks = {each.column.name: _entry_rank(each) for each in map(grouped, labels)}
    if best := max((name for name in ranks if ranks[name]), key=ranks.__getitem__, default=None):
        return best
    has_accounts = any(names_an_account(column) for column in profiles)
    if date and has_accounts and len(amounts) >= LINES_BY_DAY and grouped(date).is_journal:
        return date.name
    return None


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
