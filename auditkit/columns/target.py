"""Chooses the target: the column of amounts to test."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from auditkit.columns.profile import MONEY_DIGITS, ColumnProfile, rank_correlation, typical_size
from auditkit.errors import InputError, find_name
from auditkit.lexicon import meaning, senses
from auditkit.phrases import quoted, series
from auditkit.records.columns import Relation
from auditkit.records.ledger import Choice, Ledger

HEADING_POINTS = {"outcome": 9, "money": 6, "": 2, "price": 3, "extra": 1, "baseline": 1}
# A short cell with a figure in it, and one whose figure has cents.
FIGURE = r"\D{0,6}\d[\d.,' ]*\D{0,6}"
FIGURE_WITH_CENTS = r"\D{0,6}\d[\d.,' ]*[.,]\d\d\D{0,6}"
CELLS_TRIED = 200
SAME_THING = 0.95  # columns that correlate this well would give much the same leads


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


def likely_balances(ledger: Ledger, numbers: list[ColumnProfile]) -> Iterator[str]:
    """The running balances of a dated extract, whose arithmetic fails as rows are missing.

    With no telling heading, one is a large, steady level after a column that swings through zero.
    """
    for movement, level in pairwise(numbers if "date" in ledger.kinds.values() else ()):
        if not level.meaning and level.looks_like_money and (movement.numbers < 0).any():
            swing, drift = (typical_size(c.whole.diff().to_numpy()) for c in (movement, level))
            large = level.typical > 3 * movement.typical
            if large and swing > movement.typical / 2 and drift < level.typical / 4:
                yield level.name


def choose_target(
    ledger: Ledger, columns: list[ColumnProfile], relations: tuple[Relation, ...]
) -> tuple[Choice, tuple[str, ...]]:
    """The best of these columns, and a warning for each rival that could not be read."""
    if ledger.net:
        why = "debits and credits are tested together"
        return Choice("Amount", ledger.net, why, "--target"), ()
    numbers = [c for c in columns if c.kind == "number" and c.filled and c.meaning != "id"]
    unreadable = [column for column in columns if _is_unreadable_money(column)]
    named = [column for column in unreadable if meaning(column.name) == "money"]
    if all(column.meaning not in ("money", "outcome") for column in numbers):
        if named or (unreadable and not any(column.looks_like_money for column in numbers)):
            fault = _cannot_read(ledger, (named or unreadable)[0])
            raise InputError(f"{fault} Correct the cells, or name another column with --target.")
        named = unreadable
    name, why = _best(ledger, numbers, relations)
    warnings = tuple(f"{_cannot_read(ledger, c)} {name} was tested instead." for c in named)
    return Choice("Amount", name, why, "--target"), warnings


def _is_unreadable_money(column: ColumnProfile) -> bool:
    """Whether it seems meant to hold amounts, though none was read from it."""
    said = meaning(column.name)
    if column.kind == "date" or said not in ("money", ""):
        return False
    if column.kind == "number":
        return column.unreadable > 0 and not column.filled
    plainly = said and column.senses & {"amount", "total", "net", "pay"}
    matches = (
        column.values.dropna()
        .head(CELLS_TRIED)
        .str.fullmatch(FIGURE if plainly else FIGURE_WITH_CENTS)
    )
    return 2 * matches.sum() > len(matches)


def _cannot_read(ledger: Ledger, column: ColumnProfile) -> str:
    if cells := ledger.unreadable.get(column.name):
        return f"No cell of {column.name!r} can be read as an amount. {next(iter(cells.values()))}"
    example = quoted(column.values.dropna().iloc[0])
    return f"The cells of {column.name!r}, such as {example}, cannot be read as amounts."


def _best(
    ledger: Ledger, candidates: list[ColumnProfile], relations: tuple[Relation, ...]
) -> tuple[str, str]:
    if not candidates:
        raise InputError(
            "No column holds amounts. See how the file was read with `auditkit inspect`, "
            "then name the amount with --target."
        )
    # Totals are kept by currency, so they need an amount that was booked in that currency.
    unbooked = (*ledger.converted, *ledger.foreign)
    candidates = [column for column in candidates if column.name not in unbooked] or candidates
    if len(candidates) == 1:
        return candidates[0].name, "the only column of amounts"
    points = {column.name: _points(column, relations) for column in candidates}
    best = _settle([c for c in candidates if points[c.name] == max(points.values())])
    if base := _before_extras(ledger, best, candidates):
        return base.name, "the amount before tax and other extras"
    if best.meaning in ("money", "outcome"):
        return best.name, "its heading best fits the amount of a row"
    return best.name, "its values best fit the amount of a row"


def _settle(tied: list[ColumnProfile]) -> ColumnProfile:
    """A tie is no real one if the columns are much the same, or if one is the total of the rest.

    Under headings that say nothing, the money has more digits, and varies as an id does not.
    """
    if all(_much_the_same(tied[0].sizes, other.sizes) for other in tied[1:]):
        return max(tied, key=_entered)
    total = np.nansum([column.numbers for column in tied], axis=0)
    for column in tied:
        if typical_size(total - 2 * column.numbers) < 0.05 * column.typical and len(tied) > 2:
            return column
    *coarser, finest = sorted(tied, key=lambda column: column.digits)
    varies = np.ptp(np.nanquantile(finest.numbers, [0.25, 0.75])) > finest.typical / 10
    if not finest.meaning and varies and coarser[-1].digits + 1 < finest.digits < np.inf:
        return finest
    names = series(repr(column.name) for column in tied[:10])
    raise InputError(
        f"Which column is the amount to test? {names} are equally likely. "
        f'Name one, as in --target "{tied[-1].name}".'
    )


def _much_the_same(first: np.ndarray, other: np.ndarray) -> bool:
    return (
        np.array_equal(first, other, equal_nan=True) or rank_correlation(first, other) > SAME_THING
    )


def _entered(column: ColumnProfile) -> int:
    """Unreadable cells count, so that a column is not passed over for them."""
    return column.filled + column.unreadable


def _points(column: ColumnProfile, relations: tuple[Relation, ...]) -> float:
    """The heading counts most; the column's place in exact relations settles the rest."""
    faults = 4.0 * (_entered(column) < len(column.rows) / 2) + 3 * (column.distinct < 2)
    faults += 0.75 * ((column.sizes > 0).mean() < 0.75 and not column.unreadable)
    faults += 8 * (column.typical == 0) + 0.25 * ("foreign" in column.senses)
    return _heading_points(column) + _relation_points(column, relations) - faults


def _heading_points(column: ColumnProfile) -> float:
    said = column.senses
    points: float = HEADING_POINTS.get(column.meaning, 0)
    if column.meaning != "money":
        return points + 0.5 * column.looks_like_money + 0.25 * (column.digits >= MONEY_DIGITS)
    points += bool(said & {"amount", "total"}) + 0.5 * ("total" in said)
    points += 0.5 * bool(said & {"money", "pay"} and said & {"amount", "total"})
    return points - 0.5 * ({"net", "pay"} <= said) - 2 * ("principal" in said)


def _relation_points(column: ColumnProfile, relations: tuple[Relation, ...]) -> float:
    """An amount is a quantity times a price, or a total, and taxes and balances come from it."""
    points = 0.0
    for relation in relations:
        if relation.result == column.name:
            is_total = len(relation.terms) > 1 and -1 not in relation.signs
            points += {"product": 2, "sum": int(is_total)}.get(relation.operation, 0)
        elif column.name in relation.terms and relation.operation in ("rate", "balance"):
            points += 0.25 * (not column.meaning and column.looks_like_money)
        elif relation.operation == "sum" and relation.terms[0] == column.name:
            points += 0.5 * (-1 in relation.signs)  # the gross that deductions come out of
    return points


def _before_extras(
    ledger: Ledger, total: ColumnProfile, candidates: list[ColumnProfile]
) -> ColumnProfile | None:
    """The one amount that makes up most of a total whose other parts are tax, tips or freight.

    It is the more predictable of the two. Pay is the exception: tax comes out of it, not on top.
    """
    said = frozenset().union(
        *(senses(name) for name, kind in ledger.kinds.items() if kind == "number")
    )
    if "total" not in total.senses or "extra" not in said or said & {"pay", "deduction"}:
        return None
    parts = [
        column
        for column in candidates
        if column.meaning == "money" and column is not total and column.filled >= 0.9 * total.filled
    ]
    if len(parts) != 1 or (parts[0].position > total.position and "net" not in parts[0].senses):
        return None
    share = np.nansum(parts[0].sizes) / (np.nansum(total.sizes) or 1)
    return parts[0] if 0.55 < share <= 1 else None
