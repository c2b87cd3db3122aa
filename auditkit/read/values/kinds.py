"""Whether a column holds numbers, dates, codes or free text, from its heading and its values."""

from collections import Counter

import numpy as np
import pyarrow.compute as pc

from auditkit.dates import EPOCH_1900
from auditkit.read.headings import meaning, words_of
from auditkit.read.values.cells import Cells, Shape
from auditkit.read.values.dates import dates_from_numbers
from auditkit.read.values.text import matches
from auditkit.records.ledger import Kind
from auditkit.words import word_set

ROWS_SAMPLED = 10_000
MEASURES = ("money", "balance", "rate", "quantity")
NARRATIVE = word_set(
    "description desc memo note notes narrative narration comment comments details "
    "remarks particulars text"
)
LONG_NUMBER = 1e11  # whole numbers this long, all of one length, are card or account numbers


def _tally(cells: Cells) -> Counter[str]:
    """Counts of the rows that show each trait, over an even sample of the filled ones."""
    filled = np.flatnonzero(~cells.values.blank[cells.codes])
    cells = cells.take(filled[:: len(filled) // ROWS_SAMPLED + 1]).compact()
    values, shape = cells.values, cells.values.shape
    amounts, dates = values.amounts, values.dates
    numbers = np.where(np.isnan(amounts.with_point), amounts.with_comma, amounts.with_point)
    whole = (numbers == np.floor(numbers)) & ~amounts.dressed & ~matches(values.text, r"\.\d\d")
    whole |= matches(values.text, r"^\d+e\d+$")
    dated = ~(np.isnat(dates.day_first) & np.isnat(dates.month_first))
    digits = np.floor(np.log10(numbers[numbers > 0]))
    traits = {
        "filled": (shape > Shape.FILLER) & (shape != Shape.ERROR),
        "numbers": shape == Shape.NUMBER,
        "stored": ~np.isnan(values.number),
        "whole": whole,
        "negative": numbers < 0,
        "long": whole & (np.ptp(digits) == 0 if len(digits) else False) & (numbers >= LONG_NUMBER),
        "padded": matches(values.text, r"^0\d+$"),
        "numbered": (shape == Shape.WORDS) & matches(values.text, r"^\S*\d\S*$"),
        "dates": dated & (shape == Shape.DATE),
        "stored dates": ~np.isnat(values.date),
        "months": dated & (shape != Shape.DATE),
        "day numbers": ~np.isnat(dates_from_numbers(numbers, EPOCH_1900)),
        "gaps": pc.count_substring(values.text, " ").to_numpy(),
    }
    counts = Counter({name: int(cells.counts @ trait) for name, trait in traits.items()})
    counts["distinct"] = int((cells.counts > 0).sum())
    return counts


def choose_kind(name: str, columns: list[Cells], typed: bool) -> Kind:
    """`typed`: the columns come from a DataFrame, where a number is meant as one."""
    seen = sum(map(_tally, columns), Counter[str]())
    says, filled = meaning(name), seen["filled"]
    if not filled:
        return "date" if says == "date" else "number" if says in MEASURES else "code"
    if _is_date(name, seen, typed):
        return "date"
    if _is_number(says, seen, typed):
        return "number"
    words = 1 + seen["gaps"] / filled
    narrative = not NARRATIVE.isdisjoint(words_of(name))
    return "text" if 2 * seen["distinct"] > filled and words >= (2 if narrative else 6) else "code"


def _is_date(name: str, seen: Counter[str], typed: bool) -> bool:
    says, filled = meaning(name), seen["filled"]
    if says == "identifier":  # a sort code looks like a date
        return 2 * seen["stored dates"] > filled
    if 2 * seen["dates"] > filled:
        return True
    if says != "date":
        return False
    numbers = 0 if typed and seen["stored"] else seen["day numbers"]
    mostly_days = 2 * numbers > seen["numbers"]
    return 5 * (seen["dates"] + seen["months"] + numbers * mostly_days) >= filled


def _is_number(says: str, seen: Counter[str], typed: bool) -> bool:
    numbers, filled = seen["numbers"], seen["filled"]
    if says in MEASURES:
        return 4 * numbers >= filled
    if 2 * numbers <= filled:
        return False
    if seen["whole"] < 0.98 * numbers:
        return says != "identifier" or (typed and seen["stored"] > 0) or seen["negative"] > 0
    if says in ("identifier", "entity"):
        return False
    if typed:
        return seen["stored"] > 0
    coded = seen["padded"] or 2 * seen["long"] > numbers
    return not coded and 50 * seen["numbered"] <= filled + 50
