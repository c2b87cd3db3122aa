"""The background to the leads: totals of the whole ledger, and the history of a lead's subject."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.checks.entries import UNITS, Entries
from auditkit.checks.scope import Scope
from auditkit.checks.wording import named
from auditkit.keys import BLANK, NO_DAY, code_ids, joint_ids
from auditkit.lexicon import senses
from auditkit.phrases import count, number
from auditkit.records.findings import Breakdown, Profile
from auditkit.records.leads import History, Lead

KEY_ITEMS = 20  # for each currency
MOST_CODES = 25  # the others are added up in one line
LINE = ["label", "currency", "rows", "total"]
LEADS_PLOTTED = 100
MOST_POINTS = 150  # of a subject's other rows, and again of the lead's own

Subject = tuple[str, str, str]  # a column, the key of a code in it, and a currency


def population_profile(scope: Scope) -> Profile:
    """Totals by month, size, account and party; blanks and zeros; and the key items."""
    columns, counts = scope.columns, scope.counts
    accounts = (n for n in scope.names if "ledger_account" in senses(n) and n != columns.target)
    account = columns.account or next(accounts, None)
    codes = list(dict.fromkeys(filter(None, (account, columns.party))))
    blanks, largest, *sums = zip(*scope.map(_profile, codes), strict=True)
    months, sizes, *by_code = map(pd.concat, sums)
    by = "Debits by" if columns.sides_cancel else "By"
    breakdowns = [Breakdown(f"{by} month", None, _by_label(months, _month))] * bool(columns.date)
    breakdowns.append(Breakdown(f"{by} size", None, _by_label(sizes, _band)))
    for column, lines in zip(codes, by_code, strict=True):
        breakdowns.append(Breakdown(f"{by} {column}", column, _by_code(lines)))
    empty = pd.concat(blanks, axis=1).sum(axis=1)
    items = pd.concat(largest).sort_index().sort_values("size", ascending=False, kind="stable")
    return Profile(
        tuple(breakdowns),
        {name: int(empty[name]) for name in scope.names if empty.get(name)},
        counts.rows - counts.debits - counts.credits - int(empty[columns.target]),
        tuple(items.groupby("currency").head(KEY_ITEMS).index.tolist()),
    )


def _profile(entries: Entries, codes: list[str]) -> tuple[pd.Series | pd.DataFrame, ...]:
    """The blanks, the largest rows, and the totals by month, by size and by each of `codes`."""
    table, units, currencies = entries.table, entries.units, entries.currencies
    counted = units > 0 if entries.columns.sides_cancel else np.ones(len(units), dtype=bool)
    size = np.abs(units) * counted  # a journal's two sides would cancel

    def totals(values: np.ndarray | pd.Series) -> pd.DataFrame:
        ids, labels = pd.factorize(values, use_na_sentinel=False)
        cell = (ids * len(currencies) + entries.currency)[counted]
        rows, total = np.bincount(cell), np.bincount(cell, units[counted])
        label, currency = np.divmod(at := np.flatnonzero(rows), len(currencies))
        figures = labels.take(label), currencies[currency], rows[at], total[at]
        return pd.DataFrame(dict(zip(LINE, figures, strict=True)))

    largest = np.zeros(len(units), dtype=bool)
    for currency in range(len(currencies)):
        own = size * (entries.currency == currency)
        largest |= own >= np.sort(own)[-KEY_ITEMS:].min(initial=2**62).clip(1)
    items = {"size": size[largest], "currency": currencies[entries.currency[largest]]}
    # Band 1 is under 10, band 2 under 100, and so on. Credits have the negative bands.
    band = np.sign(units) * (np.searchsorted(10 ** np.arange(1, 16) * UNITS, size, "right") + 1)
    day, days = pd.factorize(entries.day)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return (
        len(table) - table.count(),
        pd.DataFrame(items, index=entries.records[largest]),
        totals(np.where(days == NO_DAY, NO_DAY, months)[day]),
        totals(band),
        *(totals(table[column]) for column in codes),
    )


def _month(month: int) -> str:
    return "(blank)" if month == NO_DAY else str(np.datetime64(month, "M"))


def _band(band: int) -> str:
    if not band:
        return "Zero or blank"
    top = number(10 ** abs(band))
    size = f"under {top}" if abs(band) == 1 else f"{number(10 ** (abs(band) - 1))} to under {top}"
    return f"Negative, {size}" if band < 0 else size[0].upper() + size[1:]


def _by_label(lines: pd.DataFrame, write: Callable[[int], str]) -> pd.DataFrame:
    sums: dict[tuple[str, int], np.ndarray] = {}
    for label, currency, *figures in lines.to_numpy(object):
        sums[currency, label] = np.add(sums.get((currency, label), 0), figures)
    return _table([(write(label), name, *sums[name, label]) for name, label in sorted(sums)])


def _by_code(lines: pd.DataFrame) -> pd.DataFrame:
    """The codes with the most money in each currency, and a line for all the others."""
    spellings = lines["label"].astype("str").fillna("").str.strip().to_numpy()
    code, table = code_ids(lines["label"])[0], []
    for currency, own in sorted(lines.groupby("currency").indices.items()):
        ids = joint_ids(code[own])
        rows, total = (np.bincount(ids, lines[name].to_numpy()[own]) for name in ("rows", "total"))
        order = np.argsort(-np.abs(total), kind="stable")
        for at in order[:MOST_CODES]:
            name = min(spellings[own[ids == at]]) or "(blank)"
            table.append((name, currency, rows[at], total[at]))
        if len(rest := order[MOST_CODES:]):
            table.append((count(len(rest), "other"), currency, rows[rest].sum(), total[rest].sum()))
    return _table(table)


def _table(lines: list[tuple]) -> pd.DataFrame:
    in_money = [(*names, int(rows), round(units / UNITS, 3)) for *names, rows, units in lines]
    return pd.DataFrame(in_money, columns=LINE)


def with_histories(
    leads: Sequence[Lead], cells: pd.DataFrame, scope: Scope, drivers: Sequence[str]
) -> tuple[Lead, ...]:
    """The first leads gain the history of the party or item that all their rows share.

    `cells` has the leads' rows, and `drivers` the columns that move the expectation most.
    """
    party, items = scope.columns.party, [n for n in drivers if cells[n].dtype.kind not in "fiuM"]
    codes = {column: code_ids(cells[column]) for column in filter(None, (party, *items))}
    subjects: dict[int, tuple[Subject, str]] = {}
    for place, lead in enumerate(leads[:LEADS_PLOTTED]):
        at = cells.index.get_indexer(np.array(lead.records, dtype=np.int64))
        rests_on_model = lead.signs[0].evidence.modelled
        for column in filter(None, (*items, party) if rests_on_model else (party, *items)):
            ids, keys = codes[column]
            if len(own := set(ids[at].tolist())) == 1 and BLANK not in own:
                name = named(column, cells[column].array[at[0]])
                subjects[place] = (column, keys[own.pop()], lead.currency), name
                break
    wanted = [(subject, leads[place].records) for place, (subject, _) in subjects.items()]
    parts, plotted = scope.map(_points, wanted), list(leads)
    for (place, (_, name)), *found in zip(subjects.items(), *parts, strict=True):
        rows, points = sum(rows for rows, _ in found), np.hstack([points for _, points in found])
        day, amounts, in_lead = _thinned(points)
        dates = day.astype(np.int64).astype("datetime64[D]") if (day != NO_DAY).any() else None
        history = History(name, dates, amounts, in_lead == 1, rows)
        plotted[place] = replace(leads[place], history=history)
    return tuple(plotted)


def _points(
    entries: Entries, wanted: list[tuple[Subject, tuple[int, ...]]]
) -> list[tuple[int, np.ndarray]]:
    """For each subject, its number of rows, and some of their days, amounts and lead marks."""
    amounts, found = entries.table[entries.columns.target].to_numpy(dtype=float), []
    for (column, key, currency), records in wanted:
        ids, keys = entries.codes(column)
        at = np.flatnonzero(ids == keys.get_loc(key)) if key in keys else ids[:0]
        at = at[entries.currencies[entries.currency[at]] == currency]
        points = np.array([entries.day[at], amounts[at], np.isin(entries.records[at], records)])
        found.append((len(at), _thinned(points[:, ~np.isnan(points[1])])))
    return found


def _thinned(points: np.ndarray) -> np.ndarray:
    """An even share of the lead's rows and of the others, in date order if any has a date."""
    if (dated := points[0] != NO_DAY).any():
        points = points[:, dated]
    sides = (np.flatnonzero(points[2] == own) for own in (0, 1))
    kept = np.concatenate([at[:: -(-len(at) // MOST_POINTS) or 1] for at in sides])
    return points[:, kept[np.lexsort((kept, points[0, kept]))]]
