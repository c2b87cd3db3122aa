"""The workbook's colours, styles and number formats."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from auditkit.ooxml.styles import CellStyle

NAVY, GREY, RULE, PALE, ENTRY = "1F3552", "5A6472", "D5DAE1", "EEF1F5", "F3F8FF"
FILLS = {"high": "F6B9B4", "medium": "FDE3A7", "low": "DCE3F5"}

TITLE = CellStyle(size=16, bold=True, color=NAVY)
SECTION = CellStyle(size=12, bold=True, color=NAVY, below=NAVY, vertical="bottom")
PROSE = CellStyle(wrap=True)
ASIDE = CellStyle(color=GREY, wrap=True)
WARNING = CellStyle(bold=True, color="7A3B00", fill="FFF1D6", wrap=True)
HEADING = CellStyle(bold=True, color="FFFFFF", fill=NAVY, wrap=True)
SUBHEADING = CellStyle(bold=True, fill=PALE, below=RULE, wrap=True)

CELL = CellStyle(below=RULE)
WORDS = replace(CELL, wrap=True, horizontal="left", indent=1)
LINE = replace(WORDS, wrap=False)
FIGURE = replace(CELL, horizontal="right")
WHOLE = replace(FIGURE, number="0")
COUNT = replace(FIGURE, number="#,##0")
MONEY = replace(FIGURE, number="#,##0.00")
TENTHS = replace(FIGURE, number="#,##0.0")
SHARE = replace(FIGURE, number="0%")
FINE_SHARE = replace(FIGURE, number="0.0%")
CHANCE = replace(FIGURE, number='[<0.0001]"<0.0001";0.0000')
BLANK = replace(WORDS, number="@", fill=ENTRY)  # for the reviewer to fill in

MOST_DECIMALS = 6
SAMPLE = 2_000
WRAPPED = range(16, 161)  # letters; longer text would make rows too tall to read down
LETTERS_PER_WIDTH = 1.12  # of 10-point text, with room for where words break
TALLEST = 409


def linked(style: CellStyle) -> CellStyle:
    return replace(style, color="0B57B0", underline=True)


def strong(style: CellStyle) -> CellStyle:
    return replace(style, bold=True)


def aligned(heading: CellStyle, body: CellStyle) -> CellStyle:
    """A heading that lines up with the cells below it."""
    return replace(heading, horizontal=body.horizontal, indent=body.indent)


def signed(style: CellStyle) -> CellStyle:
    return replace(style, number=f"+{style.number};-{style.number};{style.number}")


def amount_style(amounts: pd.Series) -> CellStyle:
    """Two decimals, or more for amounts so small that two would hide their differences."""
    typical = amounts[amounts != 0].abs().median()
    extra = min(int(-np.log10(typical)) + 1, MOST_DECIMALS) if typical < 1 else 0
    return replace(MONEY, number="#,##0.00" + "0" * extra)


def natural_style(values: pd.Series) -> CellStyle:
    """A style that shows a ledger's column as its owner would."""
    if pd.api.types.is_datetime64_dtype(values):
        timed = (values > values.dt.normalize()).any()
        return replace(LINE, number="yyyy-mm-dd hh:mm" if timed else "yyyy-mm-dd")
    if not pd.api.types.is_numeric_dtype(values):
        return replace(WORDS, wrap=values.str.len().max() in WRAPPED)
    numbers = spread_out(values).dropna().to_numpy(float)
    for decimals in (0, 2, 3, 4):
        if np.allclose(numbers, numbers.round(decimals), rtol=1e-13, atol=0):
            return replace(FIGURE, number="#,##0." + "0" * decimals if decimals else "0")
    return FIGURE


def spread_out(values: pd.Series) -> pd.Series:
    """Enough of a column to judge its looks by."""
    return values.iloc[:: len(values) // SAMPLE + 1]


def row_height(letters: Any, width: float, style: CellStyle, breaks: Any = 0) -> Any:
    """In points, for text of this length; of one text or an array of them.

    Excel does not fit rows to merged cells, and LibreOffice does not always fit them on opening.
    """
    room = (width - style.indent - 1) * LETTERS_PER_WIDTH * (0.95 if style.bold else 1)
    lines = np.maximum(np.ceil(letters / room), 1) + breaks if style.wrap else 1
    return np.minimum(lines * round(style.size * 1.3) + 4, TALLEST)
