"""A sentence, in the ledger's own words, for each flagged row."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from auditkit.dates import holiday_names
from auditkit.model.currency_model import CurrencyModel
from auditkit.model.detector import Detector
from auditkit.model.inputs import NEW, Encoder, Inputs, amounts_of
from auditkit.model.tuning import FEWEST_ROWS
from auditkit.phrases import count, money, number, quoted, series

WIDEST_TELLING = 10  # the ratio of an item's highest price to its lowest
WORTH_SAYING = 0.05  # how far past the normal rows' range a number must be, as a share of it

Remarks = Iterator[tuple[int | np.integer, str]]


def reasons(detector: Detector, table: pd.DataFrame, judged: pd.DataFrame) -> pd.Series:
    """Why each row of `Detector.judge`'s frame is flagged or unscored; "" if it is clear."""
    columns, verdicts = detector.columns, judged["verdict"]
    no_model = detector.why_no_fit or (
        f"Its {columns.currency} has too few normal rows to learn from: "
        f"{FEWEST_ROWS} with differing amounts are needed."
    )
    sentences = ["", f"{columns.target} is empty.", no_model]
    unscored = (verdicts == "unscored").to_numpy()
    sentence_at = unscored * np.where(np.isnan(amounts_of(table, columns)), 1, 2)
    flagged = ~unscored & (verdicts != "clear").to_numpy()
    for model, rows in detector.rows_by_currency(table, flagged):
        if rows.size:
            sentence_at[rows] = len(sentences) + np.arange(len(rows))
            sentences += _explain(model, columns.target, table.iloc[rows], judged.iloc[rows])
    return pd.Series(pd.array(sentences, dtype="str").take(sentence_at), index=judged.index)


def _explain(
    model: CurrencyModel, target: str, table: pd.DataFrame, judged: pd.DataFrame
) -> list[str]:
    """`judged` holds the flagged rows of `table`, in the same order."""
    encoder, amounts = model.amount.encoder, table[target].to_numpy(dtype=float)
    inputs, outside = encoder.encode(table), (judged["verdict"] != "forest").to_numpy()
    write = _writer(model.amount.smooth.transform.unit)
    figures = judged[["expected", "low", "high"]].to_numpy().tolist()
    said = [
        _comparison(target, amount, row, is_outside, write)
        for amount, row, is_outside in zip(amounts.tolist(), figures, outside, strict=True)
    ]
    precedents = dict(_precedents(model, table, inputs, amounts, outside))
    bare = np.setdiff1d(np.flatnonzero(outside), list(precedents))
    remarks = (
        *precedents.items(),
        *_drivers(model.precedents.drivers, table, bare),
        *_holidays(encoder, table),
        *_novelties(encoder, table, inputs),
        *_rarities(model, table, inputs, amounts, np.flatnonzero(~outside)),
    )
    for row, remark in remarks:
        said[row] += f" {remark}"
    return said


def _writer(unit: float) -> Callable[[float], str]:
    """Amounts finer than cents, such as rates, keep their digits."""
    return (
        money
        if unit >= 0.01
        else lambda value: money(value) if abs(value) >= 10 else f"{value:z.4g}"
    )


def _comparison(
    target: str,
    amount: float,
    figures: list[float],
    outside: bool,
    write: Callable[[float], str],
) -> str:
    expected, low, high = figures
    span = f"{write(low)} to {write(high)}"
    if not outside:
        return f"{target} {write(amount)} is within the expected range of {span}."
    gap = f"{write(abs(amount - expected))} {'above' if amount > expected else 'below'}"
    return f"{target} {write(amount)} is {gap} the expected {write(expected)} (range {span})."


def _precedents(
    model: CurrencyModel,
    table: pd.DataFrame,
    inputs: Inputs,
    amounts: np.ndarray,
    outside: np.ndarray,
) -> Remarks:
    known, encoder = model.precedents, model.amount.encoder
    unit_price = known.unit_price
    if unit_price.item < 0 and unit_price.quantity < 0:
        return
    items, prices = unit_price.items(inputs), unit_price.prices(inputs, amounts)
    apart = (prices < known.lowest[items]) | (prices > known.highest[items])
    apart &= known.highest[items] <= WIDEST_TELLING * known.lowest[items]
    rows = np.flatnonzero(outside & apart & (known.rows[items] > 0) & (amounts > 0))
    whose = [""] * len(rows)
    if unit_price.item >= 0:
        column = encoder.codes[unit_price.item].column
        whose = [f" with {cell}" for cell in _cells(table[column].iloc[rows])]
    for row, of in zip(rows, whose, strict=True):
        item = items[row]
        span = " to ".join(dict.fromkeys(map(_price, (known.lowest[item], known.highest[item]))))
        others = f"{count(known.rows[item], 'normal row')}{of}"
        if unit_price.quantity < 0:
            yield row, f"{others} had {span}."
        else:
            per = encoder.numbers[unit_price.quantity].column
            yield row, f"{others} had {span} a unit of {per}; this one has {_price(prices[row])}."


def _drivers(columns: tuple[str, ...], table: pd.DataFrame, rows: np.ndarray) -> Remarks:
    cells = zip(*(_cells(table[column].iloc[rows]) for column in columns), strict=True)
    for row, named in zip(rows, cells, strict=False):
        yield row, f"The expectation rests on normal rows like this one, which has {series(named)}."


def _holidays(encoder: Encoder, table: pd.DataFrame) -> Remarks:
    for code in encoder.codes:
        if code.part == "holiday":
            for row, name in enumerate(holiday_names(table[code.column], encoder.country or "")):
                if name:
                    yield row, f"{code.column} is {name}, and the expectation allows for that."


def _novelties(encoder: Encoder, table: pd.DataFrame, inputs: Inputs) -> Remarks:
    for at in encoder.own_codes:
        rows = np.flatnonzero(inputs.codes[:, at] == NEW)
        for row, cell in zip(rows, _cells(table[encoder.codes[at].column].iloc[rows]), strict=True):
            yield row, f"No normal row has {cell}, so the range is wider."
    for values, seen in zip(inputs.numbers.T, encoder.numbers, strict=True):
        for row in np.flatnonzero(np.isnan(values)):
            yield row, f"{seen.column} is empty, so the range is wider."
        beyond = np.maximum(seen.lowest - values, values - seen.highest)
        if not seen.is_date:
            span = f"{number(seen.lowest)} to {number(seen.highest)}"
            for row in np.flatnonzero(beyond > WORTH_SAYING * (seen.highest - seen.lowest)):
                value = f"{seen.column} {number(values[row])}"
                yield row, f"{value} is beyond the normal rows' {span}, so the range is wider."


def _rarities(
    model: CurrencyModel, table: pd.DataFrame, inputs: Inputs, amounts: np.ndarray, rows: np.ndarray
) -> Remarks:
    if not rows.size:
        return
    causes = model.cross_check.causes(inputs[rows], amounts[rows])
    named = {name for names in causes for name in names}
    cells = {name: _cells(table[name].iloc[rows]) for name in named}
    cells[model.cross_check.names[0]] = ["an amount of this size"] * len(rows)
    for at, (row, names) in enumerate(zip(rows, causes, strict=True)):
        together = " together" if len(names) > 1 else ""
        yield (
            row,
            f"Yet few normal rows have {series(cells[name][at] for name in names)}{together}.",
        )


def _cells(values: pd.Series) -> list[str]:
    """Each cell with its column's name: Item 'Toner', Quantity 12."""
    name = values.name
    if pd.api.types.is_numeric_dtype(values):
        return [f"{name} {number(v)}" if v == v else f"an empty {name}" for v in values.tolist()]
    texts = values.astype("str").fillna("").str.strip().tolist()
    return [f"{name} {quoted(text)}" if text else f"an empty {name}" for text in texts]


def _price(price: float) -> str:
    """Two decimals, or as many as show three digits."""
    decimals = max(2, 2 - math.floor(math.log10(price))) if price > 0 else 2
    whole, _, fraction = f"{price:,.{min(decimals, 12)}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"
