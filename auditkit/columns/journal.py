"""Recognises a journal by its values, and chooses the columns that only a journal has.

A journal is a ledger whose lines fall into groups that balance. No heading makes one.
"""

from collections.abc import Callable, Iterable, Mapping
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
ENOUGH_LINES, FEWEST_DAYS = 50_000, 20  # to look at; whole days are taken, evenly spread
NAMES_EACH, NEARLY_ALL = 3, 0.9  # the most names that an account's code has on average; a share
NO_ENTRY = {"entry_text", "supplier", "customer", "ledger_account"}
FLAG = r"(?i)y|n|yes|no|true|false|0|1"

# Applies some work to every chunk of a ledger.
Scan = Callable[[Callable[[Ledger], Any]], Iterable[Any]]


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

    day = date.name if date else None
    labels = [c for c in profiles if c.name != target and c.is_label and c.distinct > 1]
    labels = [column for column in labels if not column.senses & NO_ENTRY]
    names = list(dict.fromkeys(c.name for c in (*labels, date) if c))
    days = day_numbers(ledger.table, day)
    distinct = np.sort(pd.unique(days))
    step = max(min(int(len(days) / share) // ENOUGH_LINES, len(distinct) // FEWEST_DAYS), 1)
    skipped = np.setdiff1d(distinct, distinct[::step])
    parts = list(scan(partial(_group_totals, names, target, day, skipped, share * step)))

    def balanced(column: ColumnProfile) -> int:
        """How many of its groups balance, within a day; 0 if too few for a journal."""
        groups = pd.concat(part[column.name] for part in parts).groupby(level=0).sum()
        several, found = groups["size"][groups["size"] > 1], (groups["sum"].abs() < ROUNDING).sum()
        named = column.whole.notna().to_numpy()[amounts != 0].mean()
        is_covered = named * several.sum() >= LEAST_COVER * groups["size"].sum()
        return int(found * (is_covered and found >= max(2, LEAST_BALANCED * len(several))))

    ranks = {c.name: found * _entry_rank(c, days) for c in labels if (found := balanced(c))}
    if best := max((name for name in ranks if ranks[name]), key=ranks.__getitem__, default=None):
        return best
    has_accounts = any(names_an_account(column) for column in profiles)
    if date and has_accounts and np.count_nonzero(amounts) >= LINES_BY_DAY and balanced(date):
        return date.name
    return None


def _amounts(ledger: Ledger, target: str) -> np.ndarray:
    return np.nan_to_num(ledger.table[target].to_numpy(float), posinf=0, neginf=0)


def _group_totals(
    names: list[str],
    target: str,
    date: str | None,
    skipped: np.ndarray,
    share: float,
    chunk: Ledger,
) -> dict[str, pd.DataFrame]:
    """For each column, the sum and size of that `share` of its groups, the same in every chunk."""
    amounts, days = _amounts(chunk, target), day_numbers(chunk.table, date)
    at = np.flatnonzero((amounts != 0) & ~np.isin(days, skipped))
    totals = {}
    for name in names:
        cells = pd.DataFrame({"code": chunk.table[name].iloc[at], "day": days[at]})
        groups = fingerprints(cells, cells.columns).to_numpy()
        kept = (groups / 2**64 <= share) & cells["code"].notna().to_numpy()
        totals[name] = pd.Series(amounts[at[kept]]).groupby(groups[kept]).agg(["sum", "size"])
    return totals


def _entry_rank(column: ColumnProfile, days: np.ndarray) -> float:
    """A user or a source also has lines that balance each day, but comes back day after day."""
    said, codes = column.senses, pd.factorize(column.whole)[0]
    days_each = (joint_ids(codes, days * (codes != BLANK)).max() + 1) / (np.ptp(codes) + 1)
    numbered = bool(said & {"journal_entry", "voucher"}) and "attribute" not in said
    if days_each > (12 if numbered and "id" in said else 2):
        return 0
    return 2 if "journal_entry" in said else 1.5 if numbered else 1


def names_an_account(column: ColumnProfile) -> bool:
    said = column.senses
    others = {"bank_account", "supplier", "customer", "person", "user"}
    return "ledger_account" in said and not said & others and column.is_label


def account_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    """In a journal, the code that most often differs between an entry's lines."""
    if column.filled < 0.8 * len(column.rows):
        return 0
    if "contra" in earlier:
        return _holds_accounts(column) and 1 - 0.1 * ("name" in column.senses)
    if column.distinct < 2:
        return 0
    if "entry" not in earlier:
        # An Account manager is a person.
        is_plain = all(word_senses(word) or len(word) == 1 for word in words(column.name))
        return is_plain and column.distinct <= column.filled / 3 and _holds_accounts(column)
    if column.senses & {"entry_text", "line"} or column.distinct > max(50, column.filled / 2):
        return 0
    differs = _share_differing(column, earlier["entry"])
    if not names_an_account(column):
        return differs * (differs > 0.5 and column.distinct > 3) * (1 - 0.2 / column.distinct)
    is_aside = "attribute" in column.senses or _is_other_side(column)
    return 1 + differs - 0.1 * _is_name(column) - 0.5 * is_aside


def account_code(account: ColumnProfile, entry: ColumnProfile, others: list[ColumnProfile]) -> str:
    """The account's column or, if that is of names, the code that they stand for.

    A name is typed and may vary, so each has one code, whatever that is headed. A fund or a class
    of accounts is told from the code by having far fewer values, or by differing in fewer entries.
    """

    def is_its_code(column: ColumnProfile) -> bool:
        return (
            "code" in column.senses
            and not column.senses & {"attribute", "name"}
            and column.is_label
            and column.filled >= account.filled
            and account.distinct / NAMES_EACH <= column.distinct <= account.distinct
            and (distinct_within(account.codes, column.codes) == 1).mean() >= NEARLY_ALL
            and _share_differing(column, entry) >= NEARLY_ALL * _share_differing(account, entry)
        )

    codes = filter(is_its_code, others) if _is_name(account) else ()
    return max(codes, key=lambda column: column.distinct, default=account).name


def _is_name(column: ColumnProfile) -> bool:
    return "name" in column.senses or "".join(words(column.name)).endswith("lib")


def contra_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    """A second account on every row. A list of parties' bills may have one, and stays a list."""
    if "party" in earlier or not (_is_other_side(column) and _holds_accounts(column)):
        return 0
    return column.filled >= 0.95 * len(column.rows) and 1 - 0.1 * ("name" in column.senses)


def _is_other_side(column: ColumnProfile) -> bool:
    return bool(column.senses & {"contra", "credit"})


def _holds_accounts(column: ColumnProfile) -> bool:
    """A bank statement's Account is a bank account's number, which no report should carry."""
    return names_an_account(column) and column.values.astype("str").str.count("[0-9]").median() < 8


def user_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    said = column.senses
    return "entry" in earlier and "user" in said and "approver" not in said and column.filled > 0


def approver_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    if "entry" not in earlier or "approver" not in column.senses:
        return 0
    return not column.values.dropna().astype("str").str.fullmatch(FLAG).all()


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
    posted = date is not None and "effective" in date.senses and "posted" in words(column.name)
    beside = date is not None and date is not column and words(column.name) == ["entry", "date"]
    return 2 * ("entered" in said) + _has_times(column) + posted + beside


def _has_times(dates: ColumnProfile) -> bool:
    return bool((dates.numbers % 1 > 0).mean() > 0.5)


def time_rank(column: ColumnProfile, earlier: Mapping[str, ColumnProfile]) -> float:
    """Times of day. Those without a colon, as 153000, need a heading that says so."""
    if "entry" not in earlier or "approver" in column.senses or not column.filled:
        return 0
    if "entered" in earlier and _has_times(earlier["entered"]):
        return 0
    cells, headed = column.values.dropna().head(200).astype("str"), "entered" in column.senses
    form = r"\d\d?:\d\d(:[\d.]+)?( ?[AaPp]\.?[Mm]\.?)?" + r"|[0-2]\d[0-5]\d[0-5]\d" * headed
    return (cells.str.strip().str.fullmatch(form).mean() > 0.9) * (1 + headed)


def times_of_day(cells: pd.Series) -> np.ndarray:
    """The time since midnight, to the minute; nothing where a cell holds no time."""
    at, times = pd.factorize(cells.astype("str").str.replace(r"(:\d\d):[\d.]+", r"\1", regex=True))
    parts = pd.Series(times).str.extract(r"(?i)^\s*(\d\d?):?(\d\d)(?:\d\d)?\s*([ap])?")
    hour, minute = (parts[n].astype(float).fillna(0) for n in (0, 1))
    hour = hour.where(parts[2].isna(), hour % 12 + 12 * (parts[2].str.lower() == "p"))
    return np.append(60 * hour + minute, 0).astype("timedelta64[m]")[at]


def _share_differing(column: ColumnProfile, entry: ColumnProfile) -> float:
    """Of the entries with several lines, the share in which the column has several values."""
    entries = joint_ids(pd.factorize(entry.whole)[0])
    first = np.unique(entries, return_index=True)[1]
    values = distinct_within(entries, code_ids(column.whole)[0])[first]
    return float((values > 1).sum() / max((np.bincount(entries) > 1).sum(), 1))
