"""The amount to test."""

import numpy as np

from auditkit.columns.profile import LARGE, Column
from auditkit.columns.relations.rounding import typical_size
from auditkit.columns.screen import rank_correlation
from auditkit.errors import InputError, find_name
from auditkit.phrases import series
from auditkit.records.columns import Relation
from auditkit.records.ledger import Choice, Ledger

HEADING_POINTS = {"outcome": 9, "money": 6, "": 2, "price": 3, "extra": 1, "baseline": 1}
SAME_THING = 0.95  # columns that correlate this well would give much the same findings


def resolve_target(ledger: Ledger, given: str) -> str:
    """The column that the user named, which must hold numbers."""
    if ledger.net and "," in given and given not in ledger.kinds:
        return ledger.net
    name = find_name(given, ledger.kinds, "column")
    if ledger.kinds[name] != "number":
        numbers = [repr(other) for other, kind in ledger.kinds.items() if kind == "number"]
        fix = f"one of {', '.join(numbers)}" if numbers else "a column of amounts"
        raise InputError(f"{name!r} does not hold numbers. Give --target {fix}.")
    return name


def choose_target(
    ledger: Ledger, numbers: list[Column], relations: tuple[Relation, ...]
) -> tuple[str, Choice]:
    name, why = _best(ledger, numbers, relations)
    return name, Choice("Amount", name, why, "--target")


def _best(
    ledger: Ledger, numbers: list[Column], relations: tuple[Relation, ...]
) -> tuple[str, str]:
    if ledger.net:
        return ledger.net, "debits and credits are tested together"
    candidates = [column for column in numbers if column.filled and column.meaning != "id"]
    # The totals are kept by currency, so they need an amount in that currency.
    candidates = [c for c in candidates if c.name not in ledger.converted] or candidates
    if not candidates:
        raise InputError(
            "No column holds amounts. See how the file was read with `auditkit inspect`, "
            "then name the amount with --target."
        )
    if len(candidates) == 1:
        return candidates[0].name, "the only column of amounts"
    points = {column.name: _points(column, relations) for column in candidates}
    best = _settle([c for c in candidates if points[c.name] == max(points.values())])
    if base := _before_extras(best, candidates):
        return base.name, "the amount before tax and other extras"
    if best.meaning in ("money", "outcome"):
        return best.name, "its heading best fits the amount of a row"
    return best.name, "its values best fit the amount of a row"


def _settle(tied: list[Column]) -> Column:
    """A tie is no real one if the columns are much the same, or if one is the total of the rest."""
    if all(rank_correlation(tied[0].numbers, other.numbers) > SAME_THING for other in tied[1:]):
        return tied[0]
    total = np.nansum([column.numbers for column in tied], axis=0)
    for column in tied:
        if typical_size(total - 2 * column.numbers) < 0.05 * column.typical and len(tied) > 2:
            return column
    names = series(repr(column.name) for column in tied[:10])
    raise InputError(
        f"Which column is the amount to test? {names} are equally likely. "
        f'Name one, as in --target "{tied[-1].name}".'
    )


def _points(column: Column, relations: tuple[Relation, ...]) -> float:
    """The heading counts most; the column's place in exact relations settles the rest."""
    faults = 4 * (column.filled < len(column.rows) / 2) + 8 * (column.distinct < 2)
    return _heading_points(column) + _relation_points(column, relations) - faults


def _heading_points(column: Column) -> float:
    said = column.senses
    points: float = HEADING_POINTS.get(column.meaning, 0)
    if column.meaning != "money":
        return points + 0.5 * column.has_cents + 0.25 * (column.decimals > 0)
    if not column.decimals and column.typical < LARGE and not said & {"amount", "money", "pay"}:
        points -= 2  # "Total visits" is a count.
    points += bool(said & {"amount", "total"}) + 0.5 * ("total" in said)
    points += 0.5 * bool(said & {"money", "pay"} and said & {"amount", "total"})
    return points - 0.5 * ({"net", "pay"} <= said)


def _relation_points(column: Column, relations: tuple[Relation, ...]) -> float:
    """An amount is a quantity times a price, or a total, and taxes and balances come from it."""
    points = 0.0
    for relation in relations:
        if relation.result == column.name:
            is_total = len(relation.terms) > 1 and -1 not in relation.signs
            worth = {"product": 2, "sum": int(is_total), "rate": 0, "balance": -2}
            points += worth[relation.operation]
        elif column.name in relation.terms and relation.operation in ("rate", "balance"):
            points += 0.25 * (not column.meaning and column.has_cents)
        elif relation.operation == "sum" and relation.terms[0] == column.name:
            points += 0.5 * (-1 in relation.signs)  # the gross that deductions come out of
    return points


def _before_extras(total: Column, candidates: list[Column]) -> Column | None:
    """The one amount that makes up most of a total whose other parts are tax, tips or freight.

    It is the more predictable of the two. Pay is the exception: tax comes out of it, not on top.
    """
    said = frozenset().union(*(column.senses for column in candidates))
    if "total" not in total.senses or "extra" not in said or said & {"pay", "deduction"}:
        return None
    parts = [
        column
        for column in candidates
        if column.meaning == "money" and column is not total and column.filled >= 0.9 * total.filled
    ]
    if len(parts) != 1 or (parts[0].position > total.position and "net" not in parts[0].senses):
        return None
    share = np.nansum(np.abs(parts[0].numbers)) / (np.nansum(np.abs(total.numbers)) or 1)
    return parts[0] if 0.55 < share <= 1 else None
