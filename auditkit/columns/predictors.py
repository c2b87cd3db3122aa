"""The columns that the expectation is built from."""

import numpy as np
import pandas as pd

from auditkit.columns.leakage import (
    certain_giveaways,
    follows_target,
    is_band,
    is_doubtful,
    repeats,
)
from auditkit.columns.profile import Column
from auditkit.columns.roles import PARTY_RANKS, names_a_document
from auditkit.columns.screen import Screen, rank_correlation, same_groups
from auditkit.phrases import series
from auditkit.records.columns import Columns, Relation
from auditkit.records.ledger import Choice

MOST_PREDICTORS = 10
FEW_NUMBERS = 6  # so few cost nothing to keep, and the cross-check can use them
MANY_NUMBERS = 30
EXPLAINS_NOTHING = 0.15
EXPLAINS_LITTLE = 0.5


def choose_predictors(
    chosen: Columns, target: Column, columns: list[Column], barred: set[str], sides: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[Choice, ...]]:
    """Columns that help to predict the target and are not computed from it."""
    if target.distinct < 2:
        return (), ()
    by_name = {column.name: column for column in columns}
    taken = (target.name, chosen.document, chosen.currency, *barred)
    free = [column for column in columns if column.name not in taken and column.varies]
    numbers = [c for c in free if c.kind == "number" and c.meaning != "id" and c.distinct > 1]
    dates = [column for column in free if column.kind == "date" and column.distinct > 1]
    labels = _labels(free, chosen.party, by_name.get(chosen.date or ""))

    left_out = certain_giveaways(target, numbers, labels, chosen.relations)
    left_out |= {column.name for column in numbers if column.name in sides}
    numbers = [column for column in numbers if column.name not in left_out]
    bands = {column.name for column in (*numbers, *labels) if is_band(column, target)}
    doubts = bands | {column.name for column in numbers if is_doubtful(column, target)}
    doubtful = [column for column in (*numbers, *labels) if column.name in doubts]
    numbers, labels = ([c for c in some if c.name not in doubts] for some in (numbers, labels))

    screen = Screen(target)
    if chosen.currency in by_name:
        screen.add(by_name[chosen.currency])
    baseline = screen.explained
    # The screen sees sizes only, so it is a poor judge of what moves an amount through zero.
    signed = 0.1 < (target.numbers < 0).mean() < 0.9
    most_trusted = MANY_NUMBERS if signed or target.meaning == "outcome" else FEW_NUMBERS
    using = _select(screen, numbers, labels, dates, chosen, most_trusted)
    explained = (screen.explained - baseline) / max(1 - baseline, 1e-9)

    hidden = [column for column in free if column.name in left_out]
    terms = _relation_terms(chosen, target, by_name) or _rough_parts(target, hidden)
    if explained < EXPLAINS_NOTHING and terms:
        why = "nothing else explains the amount, so its relation to these is the model"
        return terms, (Choice("Predictors", ", ".join(terms), why, "--using"),)
    if explained >= EXPLAINS_LITTLE:
        left_out |= {c.name for c in doubtful if c.name in bands or follows_target(c, screen)}
    doubtful = [column for column in doubtful if column.name not in left_out]
    using += screen.add_useful(doubtful, most=FEW_NUMBERS)
    using += _tells_sign(target, labels, using)
    names = tuple(column.name for column in sorted(using, key=lambda column: column.position))
    return names, _choices(names, [name for name in by_name if name in left_out])


def _labels(columns: list[Column], party: str | None, date: Column | None) -> list[Column]:
    """Parties are compared by a fit without their column, so no alias may stand in for it."""
    labels = [column for column in columns if _is_usable_code(column, date)]
    named = next((column for column in labels if column.name == party), None)
    return [c for c in labels if named is None or c is named or not same_groups(c, named)]


def _is_usable_code(column: Column, date: Column | None) -> bool:
    """Not a note, nor a document number, whose other lines would vouch for a padded one."""
    if column.kind not in ("code", "text") or "note" in column.senses or names_a_document(column):
        return False
    return 0 < column.distinct <= 0.7 * column.filled and not (date and _is_batch(column, date))


def _is_batch(column: Column, date: Column) -> bool:
    """Whether it numbers batches or shipments: many codes, each in use for a short while only."""
    if "id" not in column.senses or column.senses & PARTY_RANKS.keys() or column.distinct < 30:
        return False
    spreads = pd.Series(date.numbers).groupby(column.codes).std()
    return bool(spreads.median() < 0.05 * pd.Series(date.numbers).std())


def _select(
    screen: Screen,
    numbers: list[Column],
    labels: list[Column],
    dates: list[Column],
    chosen: Columns,
    most_trusted: int,
) -> list[Column]:
    """The date and a few numbers are taken on trust; the rest must earn their place.

    Where a product shows which quantity was charged for, only related numbers are trusted.
    """
    trusted = [column for column in dates if column.name == chosen.date]
    numbers = [c for c in numbers if not any(_is_part_of(c, each) for each in trusted)]
    plain = [column for column in numbers if column.meaning != "calendar" or not trusted]
    near = {name for r in chosen.relations if chosen.target in r.columns for name in r.columns}
    if any(r.operation == "product" and r.result in near for r in chosen.relations):
        related = {name for relation in chosen.relations for name in relation.columns}
        plain = [column for column in plain if column.name in related]
    for column in plain if len(plain) <= most_trusted else ():
        alike = (rank_correlation(column.numbers, kept.numbers) > 0.9999 for kept in trusted)
        if column.meaning == "input" or not any(alike):
            trusted.append(column)
    for column in reversed(trusted):
        screen.add(column)
    names = {column.name for column in trusted}
    others = [column for column in (*numbers, *labels, *dates) if column.name not in names]
    # The party comes last, or it would stand in for columns that the fit without it needs.
    party = [column for column in others if column.name == chosen.party]
    others = [column for column in others if column.name != chosen.party]
    earned = screen.add_useful(others, most=max(MOST_PREDICTORS - len(trusted), 4))
    return trusted + earned + screen.add_useful(party, most=1)


def _tells_sign(target: Column, labels: list[Column], using: list[Column]) -> list[Column]:
    """A code that sets credits apart, such as Type, which the screen of sizes cannot see."""
    negative, positive = target.numbers < 0, target.numbers > 0

    def mistakes(column: Column) -> int:
        is_code = column.kind in ("code", "text")
        groups = column.codes if is_code else (column.numbers < 0).astype(int)
        wrong = np.minimum(np.bincount(groups, negative), np.bincount(groups, positive)).sum()
        return int(wrong + groups.max() / 2)  # enough codes would set anything apart

    best = min((*using, *labels), key=mistakes, default=None)
    if best is None or any(mistakes(column) <= mistakes(best) + 1 for column in using):
        return []
    return [best] if 4 * mistakes(best) < min(negative.sum(), positive.sum()) else []


def _is_part_of(column: Column, date: Column) -> bool:
    """Whether it repeats the date's year, month or day."""
    if column.decimals:
        return False
    days = date.values.head(200).dt
    parts = (days.year, days.month, days.day, days.quarter)
    return any((part.to_numpy() == column.numbers[:200]).mean() > 0.9 for part in parts)


def _relation_terms(chosen: Columns, target: Column, by_name: dict[str, Column]) -> tuple[str, ...]:
    """The other columns of the relation that best defines the target, if they do not repeat it."""

    def defines(relation: Relation) -> bool:
        others = [by_name[name] for name in relation.columns if name != target.name]
        is_copy = all(repeats(other, target) for other in others)
        usable = relation.operation != "balance" and not is_copy and len(relation.rates) <= 1
        return usable and chosen.target in relation.columns

    relations = sorted(filter(defines, chosen.relations), key=lambda r: r.result != chosen.target)
    return tuple(name for r in relations[:1] for name in r.columns if name != chosen.target)


def _rough_parts(target: Column, columns: list[Column]) -> tuple[str, ...]:
    """The columns that add up to about the target, if there are any."""
    parts = [c for c in columns if c.meaning in ("money", "extra") and c.typical < target.typical]
    rest = target.numbers - np.nansum([column.numbers for column in parts], axis=0)
    adds_up = len(parts) > 1 and np.nanmedian(np.abs(rest)) < 0.1 * target.typical
    return tuple(column.name for column in parts) if adds_up else ()


def _choices(using: tuple[str, ...], left_out: list[str]) -> tuple[Choice, ...]:
    why = "they help to predict the amount" if using else "no column helps to predict the amount"
    choices = [Choice("Predictors", ", ".join(using) or "none", why, "--using")]
    if left_out:
        why = "they follow from the amount, so they would hide a padded one"
        choices.append(Choice("Left out", series(left_out), why, "--using"))
    return tuple(choices)
