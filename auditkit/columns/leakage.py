"""Columns computed from the amount. They would predict a padded amount, and so hide it."""

import numpy as np

from auditkit.columns.profile import LARGE, Column
from auditkit.columns.screen import Screen
from auditkit.records.columns import Relation

DRIVERS = ("quantity", "calendar", "input")
FOLLOWS_IF_MONEY = 0.5
FOLLOWS_IF_UNNAMED = 0.8


def certain_giveaways(
    target: Column, numbers: list[Column], labels: list[Column], relations: tuple[Relation, ...]
) -> set[str]:
    """Those tied to the target by exact relations, and those whose heading gives them away."""
    by_name = {column.name: column for column in (target, *numbers)}
    kept = {column.name for column in numbers if _is_driver(column, target)}
    for relation in relations:
        kept |= _inputs(relation, target, by_name, labels)
    tied = {target.name}
    for _ in relations:
        for relation in relations:
            if tied & set(relation.columns):
                tied |= set(relation.columns) - kept
    evident = {
        column.name
        for column in numbers
        if _named_as_derived(column, target)
        or repeats(column, target)
        or _is_unit_price(column, target, numbers)
    }
    balances = {relation.result for relation in relations if relation.operation == "balance"}
    return (tied | evident | balances) - kept - {target.name}


def is_doubtful(column: Column, target: Column) -> bool:
    """Money that may or may not be derived. Sheets are worked out from left to right."""
    if _is_driver(column, target):
        return False
    like_money = column.has_cents or (not target.decimals and column.typical >= LARGE)
    if column.position > target.position:
        return column.meaning == "money" or (not column.meaning and like_money)
    # Advertising ahead of revenue is other money; a fare ahead of the amount paid is the same.
    same_money = (
        "amount" in column.senses or target.typical / 2 < column.typical < 2 * target.typical
    )
    return column.meaning == "money" and same_money


def is_band(column: Column, target: Column) -> bool:
    """Whether it is read off the amount's size, as an approval level or a value band is.

    Its values then cut the sorted amounts into runs that touch. Pay grades overlap, or leave gaps.
    """
    is_driver = column.kind == "number" and _is_driver(column, target)
    if column.position < target.position or is_driver:
        return False
    rows = np.flatnonzero(target.numbers > 0)
    rows = rows[np.argsort(target.numbers[rows])]
    steps, cuts = np.diff(np.log(target.numbers[rows])), np.diff(column.codes[rows]) != 0
    within = steps[~cuts & (steps > 0)]
    if not 0 < cuts.sum() <= min(1.5 * column.distinct, 2 * len(within) - 10):
        return False
    return bool(np.median(steps[cuts]) < 8 * np.median(within))


def follows_target(column: Column, screen: Screen) -> bool:
    """Whether a doubtful column rises when the amount is higher than the drivers explain."""
    return screen.moves_with(column) > (FOLLOWS_IF_MONEY if column.meaning else FOLLOWS_IF_UNNAMED)


def _is_driver(column: Column, target: Column) -> bool:
    """A tax or a commission is itself worked out from the amount to its left."""
    is_base = column.meaning == "money" and column.position < target.position
    return column.meaning in DRIVERS or (target.meaning == "extra" and is_base)


def _named_as_derived(column: Column, target: Column) -> bool:
    if column.meaning == "money":
        is_part = "total" in target.senses and _share(np.less_equal, column, target) > 0.9
        is_count = target.decimals and not column.decimals  # as in "Total visits"
        return not is_count and (is_part or bool(column.senses & {"total", "net"}))
    if column.meaning == "price":
        return target.meaning not in ("outcome", "quantity") and not _is_measure(column)
    return column.meaning in ("balance", "extra")


def repeats(column: Column, target: Column) -> bool:
    """Whether it mostly holds the amount itself, as the debit column of a net amount does."""
    return column.meaning != "baseline" and _share(np.equal, column, target) > 0.5


def _share(compare: np.ufunc, column: Column, target: Column) -> float:
    """The share of the column's entries whose size compares so with the amount's."""
    sizes = np.abs(column.numbers)
    entered = sizes > 0
    return compare(sizes, np.abs(target.numbers))[entered].sum() / max(entered.sum(), 1)


def _is_measure(column: Column) -> bool:
    """'Units per pack' is a quantity, where 'Price per unit' is not."""
    return column.senses & {"unit", "quantity"} != set() and not column.decimals


def _inputs(
    relation: Relation, target: Column, by_name: dict[str, Column], labels: list[Column]
) -> set[str]:
    """The columns of a relation that stay in the model: what was bought, or budgeted."""
    terms = [by_name[name] for name in relation.terms if name in by_name and name != target.name]
    if relation.operation == "sum":
        related = by_name.keys() & relation.columns
        return {name for name in related if by_name[name].meaning == "baseline"}
    unnamed = [column for column in terms if not column.meaning]
    if relation.operation == "rate":
        return {column.name for column in unnamed if not column.has_cents}
    if relation.operation != "product" or relation.result not in by_name or not unnamed:
        return set()
    if target.name in relation.terms or any(column.meaning == "quantity" for column in terms):
        return set()
    scaled = {name for name, step in zip(relation.terms, relation.steps, strict=False) if step}
    unnamed = [column for column in unnamed if column.name not in scaled]
    if not unnamed:
        return set()
    return {min(unnamed, key=lambda column: _price_likeness(column, labels)).name}


def _price_likeness(column: Column, labels: list[Column]) -> float:
    """A price is set by the item or the person, and is written in cents or finer."""
    screen = Screen(column)
    screen.add_useful(labels, most=1)
    return 2 * screen.explained + min(column.decimals, 2) / 2 + column.position / 1000


def _is_unit_price(column: Column, target: Column, numbers: list[Column]) -> bool:
    """Whether some quantity times this column comes close to the amount, if not exactly."""
    if column.meaning not in ("", "money") or not column.has_cents:
        return False
    counts = [
        other
        for other in numbers
        if other.meaning == "quantity" or (not other.meaning and other.decimals < 2)
    ]
    step = len(target.numbers) // 300 + 1
    for quantity in counts[:10]:
        with np.errstate(all="ignore"):
            each = np.log(np.abs(target.numbers[::step] / quantity.numbers[::step]))
            gap = each - np.log(np.abs(column.numbers[::step]))
        usable = np.isfinite(gap)
        if usable.sum() >= 8 and abs(np.median(gap[usable])) < 0.3:
            spreads = [np.ptp(np.quantile(x[usable], [0.25, 0.75])) for x in (gap, each)]
            if spreads[0] < spreads[1] / 2:
                return True
    return False
