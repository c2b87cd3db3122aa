"""A reason for each flagged row, in the ledger's own words.

The first sentence sets the amount against its expectation. The second gives like rows, in figures
that a filter on the sheet gives again, or says why it cannot.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from auditkit.dates import EPOCH_1900, holiday_names
from auditkit.findings.like_rows import LikeRows, like_rows
from auditkit.model.currency_model import CurrencyModel
from auditkit.model.detector import Detector
from auditkit.model.inputs import NEW, Encoder, Inputs, amounts_of
from auditkit.model.precedents import NONE, Comparison, shown_decimals
from auditkit.model.tuning import FEWEST_ROWS
from auditkit.phrases import count, money, number, quoted, series
from auditkit.records.columns import Columns

WORTH_SAYING = 0.05  # how far past the normal rows' range a number must be, as a share of it

Remarks = Iterator[tuple[int, str]]


def reasons(
    detector: Detector,
    table: pd.DataFrame,
    judged: pd.DataFrame,
    learnt: np.ndarray | None = None,
    marked: bool = True,
) -> pd.DataFrame:
    """Why each row of `Detector.judge`'s frame is flagged or unscored, as `reason`; "" if clear.

    `unsupported` marks the rows outside their range that have no like rows, or equal them. `learnt`
    marks those that the model learnt from, and `marked` is whether anyone called them normal.
    """
    columns, verdicts = detector.columns, judged["verdict"]
    noun = "normal row" if marked else "row"
    learnt = np.zeros(len(table), dtype=bool) if learnt is None else learnt
    no_model = detector.why_no_fit or (
        f"Its {columns.currency} has too few {noun}s to learn from: "
        f"{FEWEST_ROWS} with differing amounts are needed."
    )
    sentences = ["", f"{columns.target} is empty.", no_model]
    unscored, rare = (verdicts == "unscored").to_numpy(), (verdicts == "forest").to_numpy()
    outside = ~unscored & ~rare & (verdicts != "clear").to_numpy()
    sentence_at = unscored * np.where(np.isnan(amounts_of(table, columns)), 1, 2)
    unsupported = np.zeros(len(table), dtype=bool)
    for model, flagged in detector.rows_by_currency(table, outside | rare):
        if len(rows := flagged[outside[flagged]]):
            sentence_at[rows] = len(sentences) + np.arange(len(rows))
            some = table.iloc[rows], judged.iloc[rows], learnt[rows]
            said, unsupported[rows] = _outside(model, columns, *some, noun)
            sentences += said
        if len(rows := flagged[rare[flagged]]):
            sentence_at[rows] = len(sentences) + np.arange(len(rows))
            sentences += _rare(model, columns, table.iloc[rows], judged.iloc[rows], noun)
    reason = pd.array(sentences, dtype="str").take(sentence_at)
    return pd.DataFrame({"reason": reason, "unsupported": unsupported}, index=judged.index)


def _outside(
    model: CurrencyModel,
    columns: Columns,
    table: pd.DataFrame,
    judged: pd.DataFrame,
    learnt: np.ndarray,
    noun: str,
) -> tuple[list[str], np.ndarray]:
    """The reasons of rows outside their range, and which of them are unsupported."""
    encoder, comparisons = model.amount.encoder, model.precedents.comparisons
    inputs, amounts = encoder.encode(table), amounts_of(table, columns)
    write, target = _writer(model.amount.smooth.transform.unit), columns.target
    currency = cell_texts(table[columns.currency]) if columns.currency else None
    cells = [_code_texts(table[code.column], code.part) for code in encoder.codes]
    asides = dict(_allowances(encoder, table, inputs, cells, noun))
    figures = judged[["expected", "low", "high"]].to_numpy().tolist()
    said = [
        _difference(target, amount, figures[row], asides.get(row, ""), write)
        for row, amount in enumerate(amounts.tolist())
    ]
    unsupported = np.zeros(len(table), dtype=bool)
    if comparisons:
        like = like_rows(comparisons, inputs, amounts, judged["expected"].to_numpy(), learnt)
        unsupported = like.against.copy()
        unsupported[[row for row, _ in _holidays(encoder, table)]] = False  # no day is like those
        drivers = [cell_texts(table[name]) for name in model.precedents.drivers]
        for row, at in enumerate(like.comparison.tolist()):
            if at == NONE or (like.against[row] and not unsupported[row]):
                said[row] += _no_filter([each[row] for each in drivers], noun)
                continue
            shared = [cells[code][row] for code in comparisons[at].codes]
            shared += [currency[row]] if currency else []
            said[row] += f" {_precedent(encoder, comparisons[at], like, row, shared, noun)}"
    item, alone = _without_precedent(model, inputs, learnt)
    for row in np.flatnonzero(alone).tolist():
        side = "high" if amounts[row] > figures[row][0] else "low"
        cell = series([cells[item][row], *([currency[row]] if currency else [])])
        said[row] = (
            f"No {'other ' * bool(learnt[row])}{noun} has {cell}, so nothing says what this one "
            f"should be. {target} {write(amounts[row])} is only {side} for the ledger at large."
        )
    return said, unsupported | alone


def _no_filter(drivers: list[str], noun: str) -> str:
    """Where like rows differ too much to speak either way, as when an amount sums its parts."""
    source = f"; the expectation comes mainly from {series(drivers)}" * bool(drivers)
    return f" No filter finds {noun}s alike enough to show this{source}."


def _without_precedent(
    model: CurrencyModel, inputs: Inputs, learnt: np.ndarray
) -> tuple[int, np.ndarray]:
    """The code that the amount depends on most, and the rows whose value no other row has."""
    encoder, known = model.amount.encoder, model.precedents
    codes = {encoder.codes[at].column: at for at in encoder.own_codes}
    items = [codes[name] for name in known.drivers if name in codes]
    only = np.zeros(len(inputs), dtype=bool)
    if known.comparisons:
        plainest = known.comparisons[0]
        items, (group, belongs) = list(plainest.codes), plainest.find(inputs)
        only = learnt & belongs & (plainest.rows[group] == 1)
    if not items:
        return NONE, np.zeros(len(inputs), dtype=bool)
    return items[0], only | (inputs.codes[:, items[0]] == NEW)


def _difference(
    target: str,
    amount: float,
    figures: list[float],
    aside: str,
    write: Callable[[float], str],
) -> str:
    expected, low, high = figures
    gap = write(abs(amount - expected))
    how = f"{gap} {'above' if amount > expected else 'below'}"
    if max(amount, expected) < 0:
        how = f"a credit {gap} {'smaller' if amount > expected else 'larger'} than"
    span = f"range {write(low)} to {write(high)}{aside}"
    return f"{target} {write(amount)} is {how} the expected {write(expected)} ({span})."


def _precedent(
    encoder: Encoder, comparison: Comparison, like: LikeRows, row: int, shared: list[str], noun: str
) -> str:
    """41 of the 44 normal rows with Item 'Toner' had 4.54 to 5.06 a unit of Quantity; ..."""
    if comparison.band != NONE:
        ends = comparison.bands[like.group[row]].tolist()
        band = " to ".join(dict.fromkeys(map(day_text if comparison.by_day else full_text, ends)))
        shared = [*shared, f"{encoder.numbers[comparison.band].column} {band}"]
    whose = f" with {series(shared)}" * bool(shared)
    if like.against[row]:
        return f"But other {noun}s{whose} had much the same, so the flag is weak."
    inside, others = int(like.inside[row]), int(like.others[row])
    rows = count(others, f"other {noun}" if like.itself[row] or noun == "row" else noun)
    rows = f"The {rows}" if inside == others else f"{inside:,} of the {rows}"
    lowest, highest = map(price_text, like.span[row])
    span = f"{lowest} to {highest}" if like.exact[row] else f"between {lowest} and {highest}"
    per = ""
    if comparison.quantity != NONE:
        per = f" a unit of {encoder.numbers[comparison.quantity].column}"
    return (
        f"{rows}{whose} had "
        f"{lowest if lowest == highest else span}{per}; this one "
        f"{'credits' if like.as_credit[row] else 'has'} {price_text(like.price[row])}."
    )


def _allowances(
    encoder: Encoder, table: pd.DataFrame, inputs: Inputs, cells: list[list[str]], noun: str
) -> Remarks:
    """What a row's range allows for. The last remark on a row matters most."""
    for row, name in _holidays(encoder, table):
        yield row, f", allowing for {name}"
    for at in encoder.own_codes:
        for new in np.flatnonzero(inputs.codes[:, at] == NEW).tolist():
            yield new, f", wider as no {noun} has {cells[at][new]}"
    for values, seen in zip(inputs.numbers.T, encoder.numbers, strict=True):
        beyond = np.maximum(seen.lowest - values, values - seen.highest)
        if not seen.is_date:
            for far in np.flatnonzero(
                beyond > WORTH_SAYING * (seen.highest - seen.lowest)
            ).tolist():
                side = "large" if values[far] > seen.highest else "small"
                yield far, f", wider as {seen.column} {number(values[far])} is unusually {side}"
        for empty in np.flatnonzero(np.isnan(values)).tolist():
            yield empty, f", wider as {seen.column} is empty"


def _holidays(encoder: Encoder, table: pd.DataFrame) -> Remarks:
    for code in encoder.codes:
        if code.part == "holiday":
            names = holiday_names(table[code.column], encoder.country or "")
            yield from ((row, name) for row, name in enumerate(names) if name)


def _rare(
    model: CurrencyModel, columns: Columns, table: pd.DataFrame, judged: pd.DataFrame, noun: str
) -> list[str]:
    """The reasons of rows that only the cross-check flags."""
    amounts, write = amounts_of(table, columns), _writer(model.amount.smooth.transform.unit)
    causes = model.cross_check.causes(model.amount.encoder.encode(table), amounts)
    cells = {name: cell_texts(table[name]) for name in {name for names in causes for name in names}}
    cells[model.cross_check.names[0]] = ["an amount of this size"] * len(table)
    figures = zip(amounts, judged["low"], judged["high"], causes, strict=True)
    return [
        f"{columns.target} {write(amount)} is within the expected range of {write(low)} to "
        f"{write(high)}. Yet the cross-check finds it unlike most {noun}s, for having "
        f"{series(cells[name][row] for name in names)}{' together' * (len(names) > 1)}."
        for row, (amount, low, high, names) in enumerate(figures)
    ]


def _writer(unit: float) -> Callable[[float], str]:
    """Amounts finer than cents, such as rates, keep their digits."""
    return (
        money
        if unit >= 0.01
        else lambda value: money(value) if abs(value) >= 10 else f"{value:z.4g}"
    )


def cell_texts(values: pd.Series) -> list[str]:
    """Each cell with its column's name: Item 'Toner', Quantity 12."""
    name = values.name
    if pd.api.types.is_numeric_dtype(values):
        return [f"{name} {number(v)}" if v == v else f"an empty {name}" for v in values.tolist()]
    texts = values.astype("str").fillna("").str.strip().tolist()
    return [f"{name} {quoted(text)}" if text else f"an empty {name}" for text in texts]


def _code_texts(values: pd.Series, part: str) -> list[str]:
    """As `cell_texts`, or the part of each date: Date on a Monday, Date in May."""
    if part == "code":
        return cell_texts(values)
    names = "on a " + values.dt.day_name() if part == "weekday" else "in " + values.dt.month_name()
    return (f"{values.name} " + names).fillna(f"an empty {values.name}").tolist()


def price_text(price: float) -> str:
    whole, _, fraction = f"{price:z,.{int(shown_decimals(np.array(price)))}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def full_text(value: float) -> str:
    """With every digit, as a filter needs it. A year has no comma."""
    return f"{value:z,.15g}" if abs(value) >= 10_000 else f"{value:z.15g}"


def day_text(serial: float) -> str:
    return str(EPOCH_1900.astype("datetime64[D]") + np.timedelta64(int(serial), "D"))
