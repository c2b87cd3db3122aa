"""The code and the name in a cell that holds both, such as "6100 · Rent" or "Rent (6100)"."""

from typing import NamedTuple

import pandas as pd

from auditkit.keys import as_text

_GAP, _SEGMENT = r"[^\pL\pN]", r"\w*\d\w*"
_CODE = rf"(?:[A-Z]{{1,3}}-)?{_SEGMENT}(?:[./-]{_SEGMENT})*"
# The first passes over any parents, as in "6000 Premises:6100 Rent".
_CODE_FIRST = rf"(?s)^(?:.*:)?{_GAP}*({_CODE}){_GAP}+(.*\pL.*)$"
_CODE_LAST = rf"(?s)^(.*?\pL.*?){_GAP}+({_CODE}){_GAP}*$"


class CellPart(NamedTuple):
    """One group of a pattern. A cell that does not fit the pattern stays whole."""

    noun: str = ""
    pattern: str = ""
    group: int = 0

    def of(self, cells: pd.Series) -> pd.Series:
        if self == WHOLE:
            return cells
        ids, distinct = pd.factorize(as_text(cells))
        parts = distinct.str.replace(self.pattern, rf"\{self.group}", regex=True)
        return pd.Series(parts.take(ids), cells.index)


WHOLE = CellPart()
_LAYOUTS = (
    (CellPart("code", _CODE_FIRST, 1), CellPart("name", _CODE_FIRST, 2)),
    (CellPart("code", _CODE_LAST, 2), CellPart("name", _CODE_LAST, 1)),
)


def parts_in(cells: pd.Series) -> tuple[CellPart, ...]:
    """The whole and, if most of the values have both, the code and the name.

    Both must vary: in Shop 1, Shop 2 and Shop 3, the number is part of the name.
    """
    values = as_text(cells.dropna().drop_duplicates())
    fitting = {layout: values[layout[0].of(values) != values] for layout in _LAYOUTS}
    layout, both = max(fitting.items(), key=lambda each: len(each[1]))
    vary = all(part.of(both).nunique() ** 2 >= len(both) for part in layout)
    return (WHOLE, *layout) if vary and 2 * len(both) > len(values) else (WHOLE,)
