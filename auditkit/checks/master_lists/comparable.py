"""Ids, names and contact details in forms that are equal however they were typed.

Every function takes a column and gives text by the same index, with "" for a blank or a filler.
"""

from collections.abc import Callable, Collection
from functools import partial, wraps

import pandas as pd

from auditkit.lexicon import HEADINGS, LISTED, SHORT_FORMS, plain

SHORTEST_SERIAL, FEWEST_DIGITS = 5, 3  # of a bank account or a tax number
NATIONAL_DIGITS, LOCAL_DIGITS = 9, 7  # of a telephone number
SHORTEST_STREET = 4
_JOINING = rf" (?:{'|'.join(sorted(LISTED['joining']))}) "
_LEGAL_FORMS = rf"(?: (?:{'|'.join(sorted(HEADINGS['company'] | LISTED['legal_form']))}))+$"
Form = Callable[[pd.Series], pd.Series]


def _once_each(form: Form, fillers: Collection[str] = LISTED["filler"]) -> Form:
    """Applies `form` to each distinct cell, as words without case, accents or punctuation."""

    @wraps(form)
    def applied(cells: pd.Series) -> pd.Series:
        ids, distinct = pd.factorize(cells, use_na_sentinel=False)
        text = pd.Series(distinct).astype("str").fillna("").str.lower()
        foreign = ~text.str.isascii()
        text[foreign] = text[foreign].map(plain).astype("str")
        text = text.str.replace(r"^ *([0-9]+)\.0$", r"\1", regex=True)  # 6100 stored as 6100.0
        text = text.str.replace("[.'\u2019]", "", regex=True)
        text = text.str.replace(r"[^\pL\pN*]+", " ", regex=True).str.strip()
        formed = form(text.mask(_unspaced(text).isin(fillers), ""))
        return pd.Series(formed.array.take(ids), cells.index)

    return applied


# A payee or an account called Unknown or Various is looked up like any other.
_names_once_each = partial(_once_each, fillers=LISTED["blank"])


def _unspaced(text: pd.Series) -> pd.Series:
    return text.str.replace(" ", "", regex=False)


def _unjoined(text: pd.Series) -> pd.Series:
    return (" " + text).str.replace(_JOINING, " ", regex=True).str.strip()


def _digits(text: pd.Series) -> pd.Series:
    return text.str.replace("[^0-9]", "", regex=True)


def _one_digit_repeated(digits: pd.Series) -> pd.Series:
    return digits.str.fullmatch("|".join(f"{digit}*" for digit in range(10)))


@_once_each
def code(text: pd.Series) -> pd.Series:
    """A code without spaces, or the zeros in front that a spreadsheet drops."""
    return _unspaced(text).str.lstrip("0")


@_names_once_each
def firm(text: pd.Series) -> pd.Series:
    """An id, or a name without its legal form: "The Acme Co., Ltd" is "ACME"."""
    name = _unjoined(text).str.replace(_LEGAL_FORMS, "", regex=True)
    return _unspaced(name.where(name.str.contains(r"\pL"), text)).str.lstrip("0")


@_names_once_each
def account(text: pd.Series) -> pd.Series:
    """A code or a name. Loan Acme Ltd and Loan Acme Inc are two accounts."""
    return _unspaced(_unjoined(text)).str.replace("^0+(.)", r"\1", regex=True)


@_names_once_each
def person(text: pd.Series) -> pd.Series:
    """An id, or a name with its words in any order."""
    is_name = ~text.str.contains("[0-9]")
    names = text[is_name].map(lambda name: "".join(sorted(name.split()))).astype("str")
    return _unspaced(text).str.lstrip("0").mask(is_name, names)


@_once_each
def serial_digits(text: pd.Series) -> pd.Series:
    """The digits of a bank account or a tax number, unless masked or rounded: ***123, 1.2E+15."""
    digits = _digits(text)
    short = (_unspaced(text).str.len() < SHORTEST_SERIAL) | (digits.str.len() < FEWEST_DIGITS)
    filler = (
        short | _one_digit_repeated(digits) | text.str.contains(r"\*|xxx|^[0-9 ]+e [0-9]{1,2}$")
    )
    return digits.str.lstrip("0").mask(filler, "")


@_once_each
def letters(text: pd.Series) -> pd.Series:
    return text.str.replace(r"\PL", "", regex=True)


def _dialled(text: pd.Series) -> pd.Series:
    return _digits(text.str.replace(r"(?:x|ext|extension) ?[0-9]{1,5}$", "", regex=True))


@_once_each
def telephone(text: pd.Series) -> pd.Series:
    """The last digits, which are the same with or without the country's code."""
    digits = _dialled(text).str.lstrip("0").str[-NATIONAL_DIGITS:]
    filler = (digits.str.len() < LOCAL_DIGITS) | _one_digit_repeated(digits.str[-LOCAL_DIGITS:])
    return digits.mask(filler, "")


@_once_each
def dialling_prefix(text: pd.Series) -> pd.Series:
    """The digit before those of `telephone`. It is part of the area's code in longer numbers."""
    return _dialled(text).str[-NATIONAL_DIGITS - 1 : -NATIONAL_DIGITS].str.lstrip("0")


@_once_each
def street(text: pd.Series) -> pd.Series:
    for word, short in SHORT_FORMS.items():
        text = text.str.replace(rf"{word}\b", short, regex=True)
    text = _unspaced(text)
    filler = (text.str.len() < SHORTEST_STREET) | text.str.fullmatch("x*|[0-9]*")
    return text.mask(filler, "")
