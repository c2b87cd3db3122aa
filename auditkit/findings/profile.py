"""Works out the profile of the population: totals by month, size, account and party."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.scope import Scope
from auditkit.keys import NO_DAY, code_key
from auditkit.lexicon import senses
from auditkit.phrases import count, number
from auditkit.records.profile import Breakdown, Profile

KEY_ITEMS = 20  # for each currency
MOST_CODES = 25  # the others are added up in one line
BLANK = "(blank)"


def population_profile(scope: Scope) -> Profile:
    columns = scope.columns
    breakdowns, by = [], "Debits by" if columns.entry else "By"
    if columns.date is not None:
        breakdowns.append(
            Breakdown(f"{by} month", None, _labelled(scope.add_up(_by_month), _month))
        )
    breakdowns.append(Breakdown(f"{by} size", None, _labelled(scope.add_up(_by_size), _band)))
    for column in dict.fromkeys(filter(None, (_account_column(scope), columns.party))):
        breakdowns.append(
            Breakdown(f"{by} {column}", column, _largest(scope.add_up(_by_code, column)))
        )
    counts = scope.add_up(_blanks)
    largest = pd.concat(scope.map(_key_items)).sort_index()
    return Profile(
        tuple(breakdowns),
        {name: int(counts[name]) for name in scope.names if counts.get(name)},
        scope.counts.rows
        - scope.counts.debits
        - scope.counts.credits
        - int(counts[columns.target]),
        tuple(_first_by_size(largest).index.tolist()),
    )


def _account_column(scope: Scope) -> str | None:
    """The column in the account's role, or else the first that is headed as an account."""
    named = (name for name in scope.names if "ledger_account" in senses(name))
    return scope.columns.roles.get("account") or next(
        (n for n in named if n != scope.columns.target), None
    )


def _totals(entries: Entries, labels: np.ndarray) -> pd.DataFrame:
    """Rows and units of money, by currency and label. A journal's two sides would cancel."""
    at = entries.units > 0 if entries.columns.entry else slice(None)
    units = pd.Series(entries.units[at].astype(float))
    sums = units.groupby([entries.currency[at], labels[at]]).agg(["size", "sum"])
    currency, label = (sums.index.get_level_values(level) for level in (0, 1))
    return sums.set_axis(pd.MultiIndex.from_arrays([entries.currencies[currency], label]))


def _by_month(entries: Entries) -> pd.DataFrame:
    months = entries.day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return _totals(entries, np.where(entries.day == NO_DAY, NO_DAY, months))


def _month(month: int) -> str:
    return BLANK if month == NO_DAY else str(np.datetime64(int(month), "M"))


def _by_size(entries: Entries) -> pd.DataFrame:
    """Band 1 is under 10, band 2 under 100, and so on. Credits have the negative bands."""
    digits = np.searchsorted(10 ** np.arange(1, 16) * UNITS, np.abs(entries.units), side="right")
    return _totals(entries, np.sign(entries.units) * (digits + 1))


def _band(band: int) -> str:
    if not band:
        return "Zero or blank"
    top = number(10 ** abs(band))
    size = f"under {top}" if abs(band) == 1 else f"{number(10 ** (abs(band) - 1))} to under {top}"
    return f"Negative, {size}" if band < 0 else size[0].upper() + size[1:]


def _by_code(entries: Entries, column: str) -> pd.DataFrame:
    spelling, spellings = pd.factorize(entries.table[column], use_na_sentinel=False)
    sums = _totals(entries, spelling)
    labels = pd.Series(spellings).astype("str").str.strip().fillna("").to_numpy()
    currency, at = (sums.index.get_level_values(level) for level in (0, 1))
    return sums.set_axis(pd.MultiIndex.from_arrays([currency, labels[at]]))


def _labelled(sums: pd.DataFrame, write: Callable[[int], str]) -> pd.DataFrame:
    lines = _lines(sums)
    return lines.assign(label=lines["label"].map(write))


def _lines(sums: pd.DataFrame) -> pd.DataFrame:
    lines = sums.rename_axis(["currency", "label"]).reset_index().rename(columns={"size": "rows"})
    return lines.assign(total=(lines["sum"] / UNITS).round(3))[
        ["label", "currency", "rows", "total"]
    ]


def _largest(sums: pd.DataFrame) -> pd.DataFrame:
    """The codes with the most money in each currency, and a line for all the others."""
    lines = _lines(sums)
    merged = lines.groupby(
        [lines["currency"].rename(None), code_key(lines["label"]).rename(None)]
    ).agg({"label": "first", "currency": "first", "rows": "sum", "total": "sum"})
    merged = merged.reset_index(drop=True).replace({"label": {"": BLANK}})
    tables = [merged[:0]]
    for currency, own in merged.groupby("currency"):
        own = own.sort_values("total", key=abs, ascending=False, kind="stable")
        tables.append(own[:MOST_CODES])
        if len(rest := own[MOST_CODES:]):
            line = (count(len(rest), "other"), currency, rest["rows"].sum(), rest["total"].sum())
            tables.append(pd.DataFrame([line], columns=own.columns))
    return pd.concat(tables, ignore_index=True).round({"total": 3})


def _blanks(entries: Entries) -> pd.Series:
    return len(entries.table) - entries.table.count()


def _key_items(entries: Entries) -> pd.DataFrame:
    at = np.flatnonzero(entries.units > 0 if entries.columns.entry else entries.units)
    items = {
        "size": np.abs(entries.units[at]),
        "currency": entries.currencies[entries.currency[at]],
    }
    return _first_by_size(pd.DataFrame(items, index=entries.records[at]))


def _first_by_size(items: pd.DataFrame) -> pd.DataFrame:
    ordered = items.sort_values("size", ascending=False, kind="stable")
    return ordered.groupby("currency").head(KEY_ITEMS)
