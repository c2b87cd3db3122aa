"""Target leakage: columns that change when the amount is padded, and so would hide the padding.

A heading can raise the suspicion, but the values decide. Headings and the order of the columns
settle only what values cannot, such as which factor of a product is the price.
"""

from collections.abc import Collection, Mapping

import numpy as np

from auditkit.columns.forward_selection import ForwardSelection
from auditkit.columns.profile import ColumnProfile, rank_correlation
from auditkit.phrases import series
from auditkit.records.columns import Columns, Relation

DRIVERS = ("quantity", "calendar", "input")
# Rank correlations with the amount. "Beyond" is once the other predictors are allowed for.
RELATED = 0.3
BEYOND_IF_NAMED = 0.5
BEYOND_IF_UNNAMED = 0.8


def find_bases(
    target: ColumnProfile, numbers: list[ColumnProfile], relations: tuple[Relation, ...]
) -> list[ColumnProfile]:
    """Money of which the amount is a fraction: the sales under a commission, a loan's principal."""
    lent = any("interest" in column.senses and column.meaning == "price" for column in numbers)
    computed = {relation.result for relation in relations if target.name in relation.terms}

    def is_base(column: ColumnProfile) -> bool:
        ahead = column.position < target.position
        if target.meaning == "extra" and column.meaning == "money" and ahead:
            return True
        derived = column.name in computed or column.senses & {"total", "interest"}
        if derived or column.meaning not in ("money", "balance", "extra", ""):
            return False
        owed = lent or "principal" in column.senses or (column.meaning == "balance" and ahead)
        larger = owed and column.typical > 3 * target.typical
        beyond_luck = max(RELATED, 3 / np.sqrt(column.filled))
        return larger and _correlation(column, target) > beyond_luck

    return [column for column in numbers if is_base(column)]


def find_leaks(
    target: ColumnProfile,
    numbers: list[ColumnProfile],
    labels: list[ColumnProfile],
    bases: list[ColumnProfile],
    relations: tuple[Relation, ...],
) -> dict[str, str]:
    """The numbers that leak whatever else is in the model, each with a reason."""
    by_name = {column.name: column for column in (target, *numbers)}
    inputs = {column.name for column in numbers if column.meaning in DRIVERS or column in bases}
    factors = {
        name
        for r in relations
        if r.result == target.name and r.operation == "product"
        for name in r.terms
    }
    for relation in relations:
        is_product = relation.operation == "product" and relation.result == target.name
        if is_product and any(base.name in relation.terms for base in bases):
            inputs.update(relation.terms)
        # Where a price is itself a product, there is no telling which of its factors is padded.
        if relation.result == target.name or relation.result not in factors:
            inputs.update(_inputs(relation, target, by_name, labels))
    tied = {target.name}
    for _ in relations:
        for relation in relations:
            if tied & set(relation.columns):
                tied |= set(relation.columns) - inputs

    free = [column for column in numbers if column.name not in tied]
    prices = _unit_prices(target, [column for column in free if column not in bases], labels)
    drivers = [c for c in free if c.meaning in ("quantity", "") and not is_doubtful(c, target)]

    def reason(column: ColumnProfile) -> str:
        if column.name in tied:
            return f"is tied to {target.name} by an exact relation"
        if repeats(column, target):
            return f"repeats {target.name}"
        is_rate = column.meaning == "price" and not _is_extra(column)
        # A rate on a base of money is a ratio, such as interest or commission, and no price.
        if column in prices or (is_rate and not bases and _is_factor(column, target, drivers)):
            return f"is a price that {target.name} is worked out from"
        if not is_rate and _is_derived(column, target):
            return f"follows from {target.name}, or is part of it"
        return ""

    return {c.name: why for c in numbers if c.name not in inputs and (why := reason(c))}


def is_doubtful(column: ColumnProfile, target: ColumnProfile) -> bool:
    """Money that may or may not be derived. Sheets are worked out from left to right."""
    if column.meaning == "extra" or (column.meaning == "price" and _is_extra(column)):
        return True
    if column.position > target.position:
        return column.meaning == "money" or (not column.meaning and column.looks_like_money)
    # Advertising ahead of revenue is other money; a fare ahead of the amount paid is the same.
    same_size = target.typical / 2 < column.typical < 2 * target.typical
    return column.meaning == "money" and (same_size or "amount" in column.senses)


def follows_target(column: ColumnProfile, selection: ForwardSelection) -> bool:
    """Whether a doubtful column rises when the amount is higher than the drivers explain."""
    least = BEYOND_IF_NAMED if column.meaning else BEYOND_IF_UNNAMED
    return selection.partial_correlation(column) > least


def is_band(column: ColumnProfile, target: ColumnProfile) -> bool:
    """Whether it is read off the amount's size, as an approval level or a value band is.

    Its values then cut the sorted amounts into runs that touch. Pay grades overlap, or leave gaps.
    """
    is_driver = column.kind == "number" and column.meaning in DRIVERS
    if column.position < target.position or is_driver:
        return False
    rows = np.flatnonzero(target.numbers > 0)
    rows = rows[np.argsort(target.numbers[rows], kind="stable")]
    if np.count_nonzero(np.bincount(column.codes[rows]) >= 5) < 2:
        return False  # a few stray values in a column that is otherwise constant
    steps, cuts = np.diff(np.log(target.numbers[rows])), np.diff(column.codes[rows]) != 0
    within = steps[~cuts & (steps > 0)]
    if cuts.sum() > min(1.5 * column.distinct, 2 * len(within) - 10):
        return False
    return bool(np.median(steps[cuts]) < 8 * np.median(within))


def repeats(column: ColumnProfile, target: ColumnProfile) -> bool:
    """Whether it mostly holds the amount itself, as the debit column of a net amount does."""
    return column.meaning != "baseline" and _share(np.equal, column, target) > 0.5


def leakage_warning(columns: Columns, leaky: Mapping[str, str]) -> tuple[str, ...]:
    """What the reader must be told first, if any predictor leaks."""
    used = [name for name in columns.using if name in leaky]
    if not used:
        return ()
    target, one = columns.target, len(used) == 1
    tested = "Only" if _is_determined(target, columns) else "Little more than"
    return (
        f"{tested} the arithmetic of {target} was tested. It is predicted from {series(used)}, "
        f"which {'changes' if one else 'change'} with it, so a padded amount passes if "
        f"{'that was' if one else 'those were'} changed to match. To test whether the amounts are "
        "reasonable, give --using only columns that set them, such as the item and the quantity.",
    )


def _is_determined(target: str, columns: Columns) -> bool:
    """Whether the exact relations give the target from the predictors."""
    known = set(columns.using)
    for _ in columns.relations:
        for relation in columns.relations:
            if len(set(relation.columns) - known) == 1:
                known.update(relation.columns)
    return target in known


def _is_extra(column: ColumnProfile) -> bool:
    return bool(column.senses & {"extra", "deduction"})


def _is_derived(column: ColumnProfile, target: ColumnProfile) -> bool:
    """A tax, a balance, a total, a part of one, or the same money in another currency."""
    is_part = "total" in target.senses and column.meaning != "price"
    is_part = is_part and _share(np.less_equal, column, target) > 0.9
    if column.meaning == "money":
        # An exchange rate hardly moves. Last year's sales differ by more from row to row.
        ratios = _logs(column) - _logs(target)
        steady = _spread(ratios) < min(0.03, _spread(_logs(target)) / 10)
        same = steady and is_doubtful(column, target)
        return is_part or same or bool(column.senses & {"total", "net"})
    if column.meaning in ("extra", "price"):
        overall = rank_correlation(np.nan_to_num(column.sizes), target.sizes)
        return is_part or max(overall, _correlation(column, target)) > RELATED
    return column.meaning == "balance"


def _is_factor(rate: ColumnProfile, target: ColumnProfile, drivers: list[ColumnProfile]) -> bool:
    """Whether the amount may rise in proportion to a column that is headed as a price or rate.

    The elasticity of an amount to its price is 1. That of an instalment to its interest rate is
    far less. Where a driver such as the quantity is missing, a price's elasticity seems lower too.
    """
    if target.meaning in ("outcome", "quantity"):
        return False
    others = [column for column in drivers if (column.sizes > 0).mean() > 0.9][:10]
    logs = np.column_stack([_logs(column) for column in (target, rate, *others)])
    logs = logs[np.isfinite(logs).all(axis=1)]
    spare = len(logs) - logs.shape[1]
    if spare < 5:
        return True
    logs -= logs.mean(axis=0)
    y, x = (logs[:, :2] - logs[:, 2:] @ np.linalg.lstsq(logs[:, 2:], logs[:, :2])[0]).T
    if x @ x < 1e-12:
        return True
    elasticity = x @ y / (x @ x)
    unexplained = np.square(y - elasticity * x).sum()
    upper = elasticity + 2 * np.sqrt(unexplained / spare / (x @ x))
    return bool(upper > (0.8 if unexplained < 0.05 * np.square(logs[:, 0]).sum() else 0.3))


def _unit_prices(
    target: ColumnProfile, numbers: list[ColumnProfile], labels: list[ColumnProfile]
) -> list[ColumnProfile]:
    """The columns that come close to the amount when multiplied by a quantity, if not exactly."""
    step = len(target.numbers) // 300 + 1
    logs = {column: _logs(column)[::step] for column in (target, *numbers)}

    def multiply(price: ColumnProfile, quantity: ColumnProfile) -> bool:
        gap = logs[target] - logs[quantity] - logs[price]
        if np.isfinite(gap).sum() < 8 or abs(np.nanmedian(gap)) > 0.3:
            return False
        if _spread(gap) >= _spread(gap + logs[price]) / 2:
            return False
        named = price.meaning or quantity.meaning
        return bool(named) or _price_likeness(price, labels) > _price_likeness(quantity, labels)

    counts = [column for column in numbers if column.meaning in ("quantity", "")]
    counts = sorted(counts, key=lambda column: (not column.meaning, column.digits))[:10]
    prices = [c for c in numbers if c.meaning in ("", "money", "price")]
    return [p for p in prices if any(multiply(p, each) for each in counts if each is not p)]


def _inputs(
    relation: Relation,
    target: ColumnProfile,
    by_name: Mapping[str, ColumnProfile],
    labels: list[ColumnProfile],
) -> Collection[str]:
    """The columns of a relation that stay in the model: what was bought, or budgeted."""
    if relation.operation == "sum":
        related = by_name.keys() & relation.columns
        return {name for name in related if by_name[name].meaning == "baseline"}
    terms = [by_name[name] for name in relation.terms if name in by_name and name != target.name]
    scales_target = relation.operation == "product" and target.name in relation.terms
    if relation.operation == "rate" or scales_target:
        return {c.name for c in terms if not c.meaning and not c.looks_like_money}
    if relation.operation != "product" or relation.result not in by_name:
        return ()
    if any(column.meaning == "quantity" for column in terms):
        return ()
    scaled = {name for name, step in zip(relation.terms, relation.steps, strict=False) if step}
    unnamed = [column for column in terms if not column.meaning and column.name not in scaled]
    return [c.name for c in sorted(unnamed, key=lambda c: _price_likeness(c, labels))[:1]]


def _price_likeness(column: ColumnProfile, labels: list[ColumnProfile]) -> float:
    """A price is set by the item or the person, and is written with more digits than a count."""
    selection = ForwardSelection(column)
    selection.add_useful(labels, most=1)
    steady = 2 * selection.explained - np.abs(selection.residual).mean()
    return steady + min(column.digits, 4) / 2 + column.position / 1000


def _correlation(column: ColumnProfile, target: ColumnProfile) -> float:
    """Between the sizes of the column's entries and of the amounts beside them."""
    entered = column.numbers != 0
    return rank_correlation(column.sizes[entered], target.sizes[entered])


def _logs(column: ColumnProfile) -> np.ndarray:
    """The logarithms of the sizes, with NaN for zero."""
    return np.log(np.where((column.sizes > 0) & (column.sizes < np.inf), column.sizes, np.nan))


def _spread(values: np.ndarray) -> float:
    """The interquartile range, or infinity if too few values are present to tell."""
    present = values[~np.isnan(values)]
    return float(np.ptp(np.quantile(present, [0.25, 0.75]))) if len(present) > 2 else np.inf


def _share(compare: np.ufunc, column: ColumnProfile, target: ColumnProfile) -> float:
    """The share of the column's entries whose size compares so with the amount's."""
    entered = column.sizes > 0
    return compare(column.sizes, target.sizes)[entered].sum() / max(entered.sum(), 1)
