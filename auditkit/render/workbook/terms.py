"""Each term of a linear model as a piece of an Excel formula, over the Coefficients sheet."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from auditkit.dates import EPOCH_1900
from auditkit.ooxml.cells import FIRST_DAY
from auditkit.ooxml.sheet import location
from auditkit.records.fit import CodeTerm, NumberTerm

# Excel's lookup takes * ? ~ as wildcards, collapses spaces, equates some accented letters and
# fails past 255 characters. It is exact for printable ASCII words with single spaces.
PLAIN_CODE = re.compile(r"(?=.{1,255}\Z)[!-)+->@-}]+(?: [!-)+->@-}]+)*")
CYCLES = {
    "month": (
        "MONTH({})",
        "january february march april may june july august september october november december",
    ),
    "weekday": ("WEEKDAY({},2)", "monday tuesday wednesday thursday friday saturday sunday"),
}
EMPTY = "(none)"


@dataclass(frozen=True)
class Piece:
    """One term for each finding: as formula text, and what Excel will make of it."""

    text: pd.Series
    value: pd.Series


@dataclass
class Listing:
    """The lines of the Coefficients sheet: currency, column, term, coefficient."""

    sheet: str
    currency: str = ""
    lines: list[tuple[str, str, str, float]] = field(default_factory=list)

    def add(self, column: str, term: str, coefficient: float) -> str:
        """Add a line, and return its coefficient's cell."""
        self.lines.append((self.currency, column, term, coefficient))
        return location(self.sheet, f"$C${len(self.lines) + 1}")

    def block(self, column: str, effects: dict[str, float], first: str) -> str:
        """Add lines, and return their range from column `first` to the coefficients."""
        top = len(self.lines) + 2
        self.lines += [(self.currency, column, *effect) for effect in effects.items()]
        return location(self.sheet, f"${first}${top}:$C${len(self.lines) + 1}")


def number_piece(
    listing: Listing, term: NumberTerm, values: pd.Series, cells: pd.Series, epoch: np.datetime64
) -> Piece:
    """`cells` are the references of `values`. Only branches that some finding takes are written."""
    operand, unit, empty = cells, "Per unit", values.isna()
    if pd.api.types.is_datetime64_dtype(values):
        day, unit = np.timedelta64(1, "D"), "Per day since 1899-12-30"
        values = (values.where(values >= max(epoch, FIRST_DAY)) - EPOCH_1900) / day
        if epoch != EPOCH_1900:
            operand = "(" + cells + f"+{(epoch - EPOCH_1900) // day})"
    zero = values == 0
    if term.scale == "log":
        operand, unit = "LN(ABS(" + operand + "))", "Per unit of its logarithm"
        values = np.log(values.abs().mask(zero))
    text = listing.add(term.column, unit, term.coefficient) + "*" + operand
    value = term.coefficient * values
    cases = [("If it is empty", '=""', empty, term.if_empty)]
    cases += [("If it is zero", "=0", zero, term.if_zero)] if term.scale == "log" else []
    for label, test, rows, effect in reversed(cases):
        if rows.any():
            text = "IF(" + cells + f"{test},{listing.add(term.column, label, effect)}," + text + ")"
            value = value.mask(rows, effect)
    return Piece(text, value)


def code_piece(listing: Listing, term: CodeTerm, keys: pd.Series, cells: pd.Series) -> Piece:
    """Codes are looked up where that is exact. Any other points straight at its coefficient."""
    column = term.column if term.part == "code" else f"{term.column} ({term.part})"
    text = pd.Series("0", keys.index)
    if term.part in CYCLES:
        position, names = CYCLES[term.part]
        plain = {name: term.effects.get(name, 0.0) for name in names.split()}
        before, _, after = position.partition("{}")
        lookup = f"INDEX({listing.block(column, plain, 'C')},{before}" + cells + f"{after})"
        text = text.mask(keys != "", lookup)
    else:
        findable = term.effects if term.part == "code" else {}
        plain = {key: findable[key] for key in sorted(findable) if PLAIN_CODE.fullmatch(key)}
        if plain:
            table = listing.block(column, plain, "B")
            lookup = "IFERROR(VLOOKUP(TRIM(" + cells + f"),{table},2,FALSE),0)"
            text = text.mask(keys.map(PLAIN_CODE.fullmatch).notna(), lookup)
    direct = {
        key: listing.add(column, key or EMPTY, effect)
        for key, effect in term.effects.items()
        if key not in plain
    }
    return Piece(keys.map(direct).astype("str").fillna(text), keys.map(term.effects).fillna(0.0))
