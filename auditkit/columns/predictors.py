"""Selects the predictors: the columns that help to predict the target and do not leak it."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from auditkit.columns.forward_selection import ForwardSelection, same_groups
from auditkit.columns.leakage import (
    find_bases,
    find_leaks,
    follows_target,
    is_band,
    is_doubtful,
    repeats,
)
from auditkit.columns.profile import ColumnProfile, rank_correlation
from auditkit.columns.roles import PARTY_RANKS, names_a_document
from auditkit.keys import joint_ids, sizes
from auditkit.phrases import series
from auditkit.records.columns import Columns, Relation
from auditkit.records.ledger import Ledger

MOST_UNREADABLE = 0.05  # as a predictor, such a column would leave too many rows unscored
MOST_PREDICTORS = 10
FEW_NUMBERS = 6  # so few cost nothing to keep, and the cross-check can use them
MANY_NUMBERS = 30
EXPLAINS_NOTHING = 0.15
EXPLAINS_LITTLE = 0.5


def select_predictors(
    ledger: Ledger, chosen: Columns, profiles: list[ColumnProfile], balances: Collection[str]
) -> tuple[tuple[str, ...], str, dict[str, str]]:
    """The predictors, why they were chosen, and why each column that leaks does so.

    `chosen` has the target, the roles and the relations. `balances` are the running ones.
    """
    by_name = {column.name: column for column in profiles}
    target = by_name[chosen.target]
    if target.distinct < 2:
        return (), "the amount does not vary", {}
    numbers, labels, dates = _candidates(profiles, chosen, by_name)
    sides = ledger.sides if target.name == ledger.net else ()
    bases = find_bases(target, numbers, chosen.relations)
    leaky = find_leaks(target, numbers, labels, bases, chosen.relations)
    leaky |= {c.name: f"is one side of {target.name}" for c in numbers if c.name in sides}
    leaky |= {c.name: "is in another currency" for c in numbers if c.name in ledger.foreign}
    leaky |= {c.name: "is a running balance" for c in numbers if c.name in balances}

    def usable(columns: list[ColumnProfile]) -> list[ColumnProfile]:
        most = max(3, MOST_UNREADABLE * len(target.rows))
        return [c for c in columns if c.name not in leaky and c.unreadable <= most]

    numbers, labels, dates = usable(numbers), usable(labels), usable(dates)
    bands = [c for c in (*numbers, *labels) if c not in bases and is_band(c, target)]
    doubtful = [c for c in numbers if c not in bases + bands and is_doubtful(c, target)]
    numbers, labels = ([c for c in cs if c not in bands + doubtful] for cs in (numbers, labels))

    selection = ForwardSelection(target)
    if chosen.currency in by_name:
        selection.add(by_name[chosen.currency])
    baseline = selection.explained
    # The selection sees sizes only, so it is a poor judge of what moves an amount through zero.
    signed = 0.1 < (target.numbers < 0).mean() < 0.9
    most_trusted = MANY_NUMBERS if signed or target.meaning == "outcome" else FEW_NUMBERS
    using = _select(selection, numbers, labels, dates, chosen, most_trusted)
    explained = (selection.explained - baseline) / max(1 - baseline, 1e-9)

    if explained >= EXPLAINS_LITTLE:
        leaky |= {column.name: f"is read off the size of {target.name}" for column in bands}
        following = (column for column in doubtful if follows_target(column, selection))
        leaky |= {column.name: f"rises and falls with {target.name}" for column in following}
    leaky = {name: leaky[name] for name in by_name if name in leaky}
    hidden = [by_name[name] for name in leaky if by_name[name].kind == "number"]
    terms = _relation_terms(chosen, target, by_name) or _rough_parts(target, hidden)
    if explained < EXPLAINS_NOTHING and terms:
        why = "nothing else explains the amount, so its relation to these is the model"
        return terms, why, leaky
    using += selection.add_useful(usable(doubtful + bands), most=FEW_NUMBERS)
    signs = _tells_sign(target, labels, using)
    names = tuple(column.name for column in profiles if column in using + signs)
    sizing = [column.name for column in using if column.name not in sides]
    signing = [name for name in names if name not in sizing]
    return names, _why(sizing, signing, chosen.date, selection.explained > baseline), leaky


def _why(sizing: list[str], signing: list[str], date: str | None, helps: bool) -> str:
    """The date and a few numbers are taken on trust, so they may predict nothing."""
    reasons = [f"{series(signing)} tells debits from credits"] * bool(signing)
    if sizing == [date]:
        reasons.append("the date allows for any trend or season")
    elif sizing:
        who = "the others" if signing else "they"
        reasons.append(f"{who} {'help to' if helps else 'might'} predict the amount")
    return ", and ".join(reasons) or "no column helps to predict the amount"


def _candidates(
    profiles: list[ColumnProfile], chosen: Columns, by_name: Mapping[str, ColumnProfile]
) -> tuple[list[ColumnProfile], list[ColumnProfile], list[ColumnProfile]]:
    """The numbers, the codes and the dates that describe a row, and do not just identify it."""
    date, party, document = (
        by_name.get(n or "") for n in (chosen.date, chosen.party, chosen.document)
    )
    taken = (chosen.target, chosen.document, chosen.currency)
    free = [c for c in profiles if c.name not in taken and c.varies]
    free = [column for column in free if not _is_line_number(column, document)]
    numbers = [c for c in free if c.kind == "number" and c.meaning != "id" and c.distinct > 1]
    dates = [column for column in free if column.kind == "date" and column.distinct > 1]
    labels = [column for column in free if _is_usable_code(column, date)]
    if party is not None and party in labels:
        # Parties are compared by a fit without their column, so no alias may stand in for it.
        labels = [column for column in labels if column is party or not same_groups(column, party)]
    return numbers, labels, dates


def _is_line_number(column: ColumnProfile, document: ColumnProfile | None) -> bool:
    """Whether it counts 1, 2, 3 within each document, or is headed so and starts anew often."""
    if column.kind == "date" or column.senses & {"quantity", "calendar"}:
        return False
    if not {"line", "number_word"} <= column.senses:
        if document is None:
            return False
        several = (sizes(document.codes) > 1) & (document.codes > 0)
        repeated = sizes(joint_ids(document.codes, column.codes))[several] > 1
        if len(repeated) < 10 or repeated.mean() > 0.1:
            return False
    numbers = pd.to_numeric(column.values.drop_duplicates(), errors="coerce").dropna()
    if len(numbers) < column.distinct or (numbers % 1).any() or numbers.min() not in (0, 1, 10):
        return False
    if numbers.max() > 2 * len(numbers) * max(numbers.min(), 1):
        return False
    counts = column.values.value_counts()
    return bool(counts[column.values[numbers.idxmin()]] >= 0.9 * counts.max())


def _is_usable_code(column: ColumnProfile, date: ColumnProfile | None) -> bool:
    """Not a note, nor a document number, whose other lines would vouch for a padded one."""
    if column.kind not in ("code", "text") or "note" in column.senses or names_a_document(column):
        return False
    return 0 < column.distinct <= 0.7 * column.filled and not (date and _is_batch(column, date))


def _is_batch(column: ColumnProfile, date: ColumnProfile) -> bool:
    """Whether it numbers batches or shipments: many codes, each in use for a short while only."""
    if "id" not in column.senses or column.senses & PARTY_RANKS.keys() or column.distinct < 30:
        return False
    spreads = pd.Series(date.numbers).groupby(column.codes).std()
    return bool(spreads.median() < 0.05 * pd.Series(date.numbers).std())


def _select(
    selection: ForwardSelection,
    numbers: list[ColumnProfile],
    labels: list[ColumnProfile],
    dates: list[ColumnProfile],
    chosen: Columns,
    most_trusted: int,
) -> list[ColumnProfile]:
    """The date and a few numbers are taken on trust; the rest must earn their place.

    Where a product shows which quantity was charged for, only related numbers are trusted.
    """
    trusted = [column for column in dates if column.name == chosen.date]
    numbers = [c for c in numbers if not any(_is_part_of(c, each) for each in trusted)]
    must_earn = ("price", "calendar") if trusted else ("price",)
    plain = [column for column in numbers if column.meaning not in must_earn]
    near = {name for r in chosen.relations if chosen.target in r.columns for name in r.columns}
    if any(r.operation == "product" and r.result in near for r in chosen.relations):
        related = {name for relation in chosen.relations for name in relation.columns}
        plain = [column for column in plain if column.name in related]
    for column in plain if len(plain) <= most_trusted else ():
        alike = (rank_correlation(column.numbers, kept.numbers) > 0.9999 for kept in trusted)
        if column.meaning == "input" or not any(alike):
            trusted.append(column)
    for column in reversed(trusted):
        selection.add(column)
    names = {column.name for column in trusted}
    others = [column for column in (*numbers, *labels, *dates) if column.name not in names]
    # The party comes last, or it would stand in for columns that the fit without it needs.
    party = [column for column in others if column.name == chosen.party]
    others = [column for column in others if column.name != chosen.party]
    earned = selection.add_useful(others, most=max(MOST_PREDICTORS - len(trusted), 4))
    rest = [c for c in labels if c in others and not any(same_groups(c, e) for e in earned)]
    earned += selection.add_masked(rest)
    return trusted + earned + selection.add_useful(party, most=1)


def _tells_sign(
    target: ColumnProfile, labels: list[ColumnProfile], using: list[ColumnProfile]
) -> list[ColumnProfile]:
    """A code that sets credits apart, such as Type, which a selection by size cannot see."""
    negative, positive = target.numbers < 0, target.numbers > 0

    def mistakes(column: ColumnProfile) -> int:
        is_code = column.kind in ("code", "text")
        groups = column.codes if is_code else (column.numbers < 0).astype(int)
        wrong = np.minimum(np.bincount(groups, negative), np.bincount(groups, positive)).sum()
        return int(wrong + groups.max() / 2)  # enough codes would set anything apart

    best = min((*using, *labels), key=mistakes, default=None)
    if best is None or any(mistakes(column) <= mistakes(best) + 1 for column in using):
        return []
    return [best] if 4 * mistakes(best) < min(negative.sum(), positive.sum()) else []


def _is_part_of(column: ColumnProfile, date: ColumnProfile) -> bool:
    """Whether it repeats the date's year, month or day."""
    if not column.is_whole:
        return False
    step = len(column.numbers) // 200 + 1
    days = date.values[::step].dt
    parts = (days.year, days.month, days.day, days.quarter)
    return any((part.to_numpy() == column.numbers[::step]).mean() > 0.9 for part in parts)


def _relation_terms(
    chosen: Columns, target: ColumnProfile, by_name: dict[str, ColumnProfile]
) -> tuple[str, ...]:
    """The other columns of the relation that best defines the target, if they do not repeat it."""

    def defines(relation: Relation) -> bool:
        others = [by_name[name] for name in relation.columns if name != target.name]
        is_copy = all(repeats(other, target) for other in others)
        usable = relation.operation != "balance" and not is_copy and len(relation.rates) <= 1
        return usable and chosen.target in relation.columns

    relations = sorted(filter(defines, chosen.relations), key=lambda r: r.result != chosen.target)
    return tuple(name for r in relations[:1] for name in r.columns if name != chosen.target)


def _rough_parts(target: ColumnProfile, columns: list[ColumnProfile]) -> tuple[str, ...]:
    """The columns that add up to about the target, if there are any."""
    parts = [c for c in columns if c.meaning in ("money", "extra") and c.typical < target.typical]
    rest = target.numbers - np.nansum([column.numbers for column in parts], axis=0)
    adds_up = len(parts) > 1 and np.nanmedian(np.abs(rest)) < 0.1 * target.typical
    return tuple(column.name for column in parts) if adds_up else ()
