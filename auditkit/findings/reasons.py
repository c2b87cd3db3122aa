"""A reason for each flagged row, in the ledger's own words.

The first sentence sets the amount against its expectation. The second gives like rows, in figures
that a filter on the sheet gives again, or says why it cannot.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from auditkit.dates import EPOCH_1900, holiday_names
from auditkit.findings.like_rows import UNDATED, LikeRows, like_rows, price_texts
from auditkit.model.currency_model import CurrencyModel
from auditkit.model.detector import Detector
from auditkit.model.inputs import NEW, Encoder, Inputs, NumberColumn, amounts_of
from auditkit.model.precedents import NONE, Comparison
from auditkit.model.tuning import FEWEST_ROWS
from auditkit.phrases import count, money, number, quoted, row_noun, series
from auditkit.records.columns import Columns

WORTH_SAYING = 0.05  # how far past the normal rows' range a number must be, as a share of it

Remarks = Iterator[tuple[int, str]]


def reasons(
    detector: Detector, table: pd.DataFrame, judged: pd.DataFrame, learnt: np.ndarray, marked: bool
) -> tuple[pd.Series, np.ndarray]:
    """Why each row is flagged or unscored ("" if it is clear), and whether it is unsupported.

    An unsupported row is outside its range, but has no like rows or equals them. `learnt` marks
    the rows that the model learnt from, and `marked` is whether anyone called them normal.
    """
    columns, noun = detector.columns, row_noun(marked)
    outside, rare, unscored = (judged[name].to_numpy() for name in ("outside", "rare", "unscored"))
    no_model = detector.why_no_fit or (
        f"Its {columns.currency} has too few {noun}s to learn from: "
        f"{FEWEST_ROWS} with differing amounts are needed."
    )
    sentences = ["", f"{columns.target} is empty.", no_model]
    sentence_at = unscored * np.where(np.isnan(amounts_of(table, columns)), 1, 2)
    unsupported = np.zeros(len(table), dtype=bool)
    figures = np.column_stack([judged[name] for name in ("expected", "low", "high")])
    for model, flagged in detector.rows_by_currency(table, outside | rare):
        if len(at := flagged[outside[flagged]]):
            sentence_at[at] = len(sentences) + np.arange(len(at))
            some = table.iloc[at], figures[at], learnt[at]
            said, unsupported[at] = _outside(model, columns, *some, noun)
            sentences += said
        if len(at := flagged[~outside[flagged]]):
            sentence_at[at] = len(sentences) + np.arange(len(at))
            sentences += _rare(model, columns, table.iloc[at], figures[at], noun)
    return pd.Series(pd.array(sentences, dtype="str").take(sentence_at), table.index), unsupported


def _outside(
    model: CurrencyModel,
    columns: Columns,
    table: pd.DataFrame,
    figures: np.ndarray,
    learnt: np.ndarray,
    noun: str,
) -> tuple[list[str], np.ndarray]:
    """The reasons of rows outside their range, and which of them are unsupported."""
    encoder, comparisons = model.amount.encoder, model.precedents.comparisons
    inputs, amounts = encoder.encode(table), amounts_of(table, columns)
    write, target = _writer(model.amount.smooth.transform.unit), columns.target
    cells = [_cell_texts(table[code.column], code.part) for code in encoder.codes]
    currency = [_cell_texts(table[columns.currency])] if columns.currency else []
    holidays = dict(_holidays(encoder, table))
    asides = holidays | dict(_allowances(encoder, inputs, cells, noun))
    said = [
        f"{target} {write(amount)} is {_gap(amount, expected, write)} the expected "
        f"{write(expected)} (range {write(low)} to {write(high)}{asides.get(row, '')})."
        for row, (amount, expected, low, high) in enumerate(np.c_[amounts, figures].tolist())
    ]
    unsupported = np.zeros(len(table), dtype=bool)
    if comparisons:
        like = like_rows(comparisons, inputs, amounts, figures[:, 0], learnt)
        unsupported = like.against.copy()
        unsupported[list(holidays)] = False  # no day is like those
        drivers = [_cell_texts(table[name]) for name in model.precedents.drivers]
        prices = zip(*map(price_texts, (*like.span.T, like.price)), strict=True)
        each_row = map(LikeRows._make, zip(*(each.tolist() for each in like), strict=True))
        for row, (one, texts) in enumerate(zip(each_row, prices, strict=True)):
            if one.comparison == NONE or (one.against and row in holidays):
                source = series(each[row] for each in drivers)
                source = f"; the expectation comes mainly from {source}" * bool(source)
                said[row] += f" No filter finds {noun}s alike enough to show this{source}."
                continue
            comparison = comparisons[one.comparison]
            shared = [cells[code][row] for code in comparison.codes] + [c[row] for c in currency]
            said[row] += f" {_precedent(encoder, comparison, one, texts, shared, noun)}"
    item, alone = _without_precedent(model, inputs, learnt)
    for row in np.flatnonzero(alone).tolist():
        side = "high" if amounts[row] > figures[row, 0] else "low"
        cell = series(each[row] for each in (cells[item], *currency))
        said[row] = (
            f"No {'other ' * bool(learnt[row])}{noun} has {cell}, so nothing says what this one "
            f"should be. {target} {write(amounts[row])} is only {side} for the ledger at large."
        )
    return said, unsupported | alone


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


def _gap(amount: float, expected: float, write: Callable[[float], str]) -> str:
    """12.00 above, or a credit 12.00 larger than."""
    gap = write(abs(amount - expected))
    if max(amount, expected) < 0:
        return f"a credit {gap} {'smaller' if amount > expected else 'larger'} than"
    return f"{gap} {'above' if amount > expected else 'below'}"


def _precedent(
    encoder: Encoder,
    comparison: Comparison,
    like: LikeRows,
    prices: tuple[str, ...],
    shared: list[str],
    noun: str,
) -> str:
    """41 of the 44 normal rows with Item 'Toner' had 4.54 to 5.06 a unit of Quantity; ..."""
    if comparison.band != NONE:
        shared.append(_band(encoder.numbers[comparison.band], *comparison.bands[like.group]))
    whose = f" with {series(shared)}" * bool(shared)
    if like.against:
        return f"But other {noun}s{whose} had much the same, so the flag is weak."
    rows = count(int(like.others), f"other {noun}" if like.itself or noun == "row" else noun)
    rows = f"The {rows}" if like.inside == like.others else f"{like.inside:,} of the {rows}"
    lowest, highest, own = prices
    span = f"{lowest} to {highest}" if like.exact else f"between {lowest} and {highest}"
    per = ""
    if comparison.quantity != NONE:
        per = f" a unit of {encoder.numbers[comparison.quantity].column}"
    return (
        f"{rows}{whose} had {lowest if lowest == highest else span}{per}; this one "
        f"{'credits' if like.as_credit else 'has'} {own}."
    )


def _allowances(encoder: Encoder, inputs: Inputs, cells: list[list[str]], noun: str) -> Remarks:
    """What a row's range allows for. The last remark on a row matters most."""
    for at in encoder.own_codes:
        for new in np.flatnonzero(inputs.codes[:, at] == NEW).tolist():
            yield new, f", wider as no {noun} has {cells[at][new]}"
    for values, seen in zip(inputs.numbers.T, encoder.numbers, strict=True):
        beyond = np.maximum(seen.lowest - values, values - seen.highest) * (not seen.is_date)
        for far in np.flatnonzero(beyond > WORTH_SAYING * (seen.highest - seen.lowest)).tolist():
            side = "large" if values[far] > seen.highest else "small"
            yield far, f", wider as {seen.column} {number(values[far])} is unusually {side}"
        for empty in np.flatnonzero(np.isnan(values)).tolist():
            yield empty, f", wider as {seen.column} is empty"


def _holidays(encoder: Encoder, table: pd.DataFrame) -> Remarks:
    for code in encoder.codes:
        if code.part == "holiday":
            names = holiday_names(table[code.column], encoder.country or "")
            yield from ((row, f", allowing for {name}") for row, name in enumerate(names) if name)


def _rare(
    model: CurrencyModel, columns: Columns, table: pd.DataFrame, figures: np.ndarray, noun: str
) -> list[str]:
    """The reasons of rows that only the cross-check flags."""
    amounts, write = amounts_of(table, columns), _writer(model.amount.smooth.transform.unit)
    causes = model.cross_check.causes(model.amount.encoder.encode(table), amounts)
    cells = {
        name: _cell_texts(table[name]) for name in {name for names in causes for name in names}
    }
    cells[model.cross_check.names[0]] = ["an amount of this size"] * len(table)
    rows = zip(amounts.tolist(), figures.tolist(), causes, strict=True)
    return [
        f"{columns.target} {write(amount)} is within the expected range of {write(low)} to "
        f"{write(high)}. Yet the cross-check finds it unlike most {noun}s, for having "
        f"{series(cells[name][row] for name in names)}{' together' * (len(names) > 1)}."
        for row, (amount, (_, low, high), names) in enumerate(rows)
    ]


def peer_reasons(
    table: pd.DataFrame,
    figures: pd.DataFrame,
    target: str,
    codes: list[str],
    party: str | None,
    time: NumberColumn | None,
    quantity: NumberColumn | None,
) -> list[str]:
    """The reasons of rows that are far from their peers, which share their `codes`.

    `figures` has the rows' results, each with its `unit price` and QUOTE.
    """
    cells = {name: _cell_texts(table[name]) for name in filter(None, (*codes, party))}
    per = f" a unit of {quantity.column}" if quantity else ""
    median, own = (price_texts(figures[n].fillna(0).to_numpy()) for n in ("median", "unit price"))
    said = []
    for at, row in enumerate(figures.to_dict("records")):
        amount, due = row["recorded"], row["recorded"] - row["peer_difference"]
        first = (
            f"{target} {money(amount)} is {_gap(amount, due, money)} the {money(due)} that "
            f"comparable tested rows point to (the model alone gives {money(row['expected'])})."
        )
        if np.isnan(row["median"]):
            said.append(f"{first} No group of like rows bears this out, so the flag is weak.")
            continue
        shared = [cells[name][at] for name in (*codes, party if row["of party"] else None) if name]
        if time and row["first"] != UNDATED:
            shared.append(_band(time, row["first"], row["last"]))
        said.append(
            f"{first} The {count(int(row['rows quoted']), 'other tested row')}"
            f"{f' with {series(shared)}' * bool(shared)} had a median of {median[at]}{per}; "
            f"this one has {own[at]}."
        )
    return said


def _writer(unit: float) -> Callable[[float], str]:
    """Amounts finer than cents, such as rates, keep their digits."""
    if unit >= 0.01:
        return money
    return lambda value: money(value) if abs(value) >= 10 else f"{value:z.4g}"


def _cell_texts(values: pd.Series, part: str = "code") -> list[str]:
    """Each cell with its column's name: Item 'Toner', Quantity 12, Date on a Monday."""
    name, empty = values.name, f"an empty {values.name}"
    if part != "code":
        days = (
            "on a " + values.dt.day_name() if part == "weekday" else "in " + values.dt.month_name()
        )
        return (f"{name} " + days).fillna(empty).tolist()
    if values.dtype.kind in "fiu":
        return [f"{name} {number(cell)}" if cell == cell else empty for cell in values.tolist()]
    texts = map(str.strip, values.astype("str").to_numpy(na_value=""))
    return [f"{name} {quoted(text)}" if text else empty for text in texts]


def _band(column: NumberColumn, first: float, last: float) -> str:
    """Date 2025-01-06 to 2025-02-28. A number has every digit, as a filter needs it."""

    def write(value: float) -> str:
        if column.is_date:
            return str(EPOCH_1900.astype("datetime64[D]") + int(value))
        return f"{value:z,.15g}" if abs(value) >= 10_000 else f"{value:z.15g}"  # not 2,025

    return f"{column.column} {' to '.join(dict.fromkeys(map(write, (first, last))))}"
