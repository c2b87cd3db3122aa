"""The workbook's colours, styles and number formats."""

from typing import Any

import numpy as np
import pandas as pd

from auditkit.ooxml.styles import CellStyle

NAVY, GREY, RULE, PALE, ENTRY = "1F3552", "5A6472", "D5DAE1", "EEF1F5", "F3F8FF"
CAUTION = "FFF1D6"
FILLS = {"high": "F6B9B4", "medium": "FDE3A7", "low": "DCE3F5"}

TITLE = CellStyle(size=16, bold=True, color=NAVY)
SECTION = CellStyle(size=12, bold=True, color=NAVY, below=NAVY, vertical="bottom")
PROSE = CellStyle(wrap=True)
ASIDE = CellStyle(color=GREY, wrap=True)
WARNING = CellStyle(bold=True, color="7A3B00", fill=CAUTION, wrap=True)
HEADING = CellStyle(bold=True, color="FFFFFF", fill=NAVY, wrap=True, vertical="top")
SUBHEADING = CellStyle(bold=True, fill=PALE, below=RULE, wrap=True)

CELL = CellStyle(below=RULE)
WORDS = CELL._replace(wrap=True, horizontal="left", indent=1)
LINE = WORDS._replace(wrap=False)
BLANK = WORDS._replace(number="@", fill=ENTRY)  # for the reviewer to fill in
FIGURE = CELL._replace(horizontal="right")
WHOLE, COUNT, MONEY, TENTHS, SHARE, CHANCE = (
    FIGURE._replace(number=number)
    for number in ("0", "#,##0", "#,##0.00", "#,##0.0", "0.0%", '[<0.0001]"<0.0001";0.0000')
)

MOST_DECIMALS = 6
SAMPLE = 2_000
WRAPPED = range(16, 161)  # letters; longer text would make rows too tall to read down
LETTERS_PER_WIDTH = 1.12  # of 10-point text, with room for where words break
TALLEST = 409


def linked(style: CellStyle) -> CellStyle:
    return style._replace(color="0B57B0", underline=True)


def strong(style: CellStyle) -> CellStyle:
    return style._replace(bold=True)


def aligned(heading: CellStyle, body: CellStyle) -> CellStyle:
    """A heading that lines up with the cells below it."""
    return heading._replace(horizontal=body.horizontal, indent=body.indent)


def signed(style: CellStyle) -> CellStyle:
    return style._replace(number=f"+{style.number};-{style.number};{style.number}")


def amount_style(amounts: pd.Series) -> CellStyle:
    """Two decimals, or more for amounts so small that two would hide their differences."""
    typical = amounts[amounts != 0].abs().median()
    extra = min(int(-np.log10(typical)) + 1, MOST_DECIMALS) if typical < 1 else 0
    return MONEY._replace(number="#,##0.00" + "0" * extra)


def natural_style(values: pd.Series) -> CellStyle:
    """A style that shows a ledger's column as its owner would."""
    if values.dtype.kind == "M":
        moments = values.to_numpy()
        timed = (moments > moments.astype("M8[D]")).any()
        return LINE._replace(number="yyyy-mm-dd hh:mm" if timed else "yyyy-mm-dd")
    if values.dtype.kind == "O":
        return WORDS._replace(wrap=values.str.len().max() in WRAPPED)
    numbers = values.to_numpy(float)[:: len(values) // SAMPLE + 1]
    for decimals in (0, 2, 3, 4):
        if not (np.abs(numbers - numbers.round(decimals)) > 1e-13 * np.abs(numbers)).any():
            return FIGURE._replace(number="#,##0." + "0" * decimals if decimals else "0")
    return FIGURE


def row_height(letters: Any, width: float, style: CellStyle, breaks: Any = 0) -> Any:
    """In points, for text of this length; of one text or an array of them.

    Excel does not fit rows to merged cells, and LibreOffice does not always fit them on opening.
    """
    room = (width - style.indent - 1) * LETTERS_PER_WIDTH * (0.95 if style.bold else 1)
    lines = letters // room + 1 + breaks if style.wrap else 1
    return lines * round(style.size * 1.3) + 4
