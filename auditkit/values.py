"""Parses the values of options, as typed in a command, a settings file or a script.

Each function raises ValueError with what it expected, to follow the words "must be".
"""

import csv
import json
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import PurePath
from typing import Any

GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
LONGEST_FILE_NAME = 255


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def text(value: Any) -> str:
    if _is_several(value):
        raise ValueError("a single value")
    if "\0" in str(value):
        raise ValueError("text without control characters")
    return value.isoformat() if isinstance(value, date) else str(value)


def file(value: Any) -> str:
    if any(len(part) > LONGEST_FILE_NAME for part in PurePath(text(value)).parts):
        raise ValueError("the path of a file")
    return str(value)


def joined(value: Any) -> str:
    """One name, or several written as the command takes them."""
    return ",".join(several(value))


def several(value: Any) -> tuple[str, ...]:
    items = list(value) if _is_several(value) else [value]
    if isinstance(value, Mapping) or any(isinstance(item, list | dict) for item in items):
        raise ValueError("a name or a list of names")
    return tuple(dict.fromkeys(map(str, items)))


def names(value: Any) -> tuple[str, ...]:
    """A list, or text with commas between the names and quotes around a name that has one."""
    if isinstance(value, str):
        line = value.replace("\n", " ").replace("\r", "")
        try:
            parts = next(csv.reader([line], skipinitialspace=True))
        except csv.Error:
            raise ValueError("names with commas between them") from None
        value = [part.strip() for part in parts if part.strip()]
    return several(value)


def rules(value: Any) -> tuple[str, ...]:
    items = list(value) if _is_several(value) else [value]
    if isinstance(value, Mapping) or not all(isinstance(item, str) for item in items):
        raise ValueError('text such as "Large: Amount > 5000", or a list of such texts')
    return tuple(dict.fromkeys(text(item).strip() for item in items if item.strip()))


def switch(value: Any) -> bool:
    spellings = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if str(value).casefold() not in spellings:
        raise ValueError("true or false")
    return spellings[str(value).casefold()]


def _number(value: Any) -> float:
    """A count, score or share as a float. Anything else gives NaN, which fails every comparison."""
    typed = str(value).strip()
    with suppress(ValueError):
        return float(typed.replace(",", "") if GROUPED.fullmatch(typed) else typed)
    return math.nan


def amount(value: Any) -> float:
    if not 0 <= _number(value) < math.inf:
        raise ValueError("a number of zero or more, such as 1500.50")
    return _number(value)


def positive(value: Any) -> float:
    if not 0 < _number(value) < math.inf:
        raise ValueError("a number above zero, such as 1500.50")
    return _number(value)


def money(value: Any) -> float | str:
    """A number as it is. Text is kept, to be read as the ledger's amounts are."""
    if isinstance(value, str):
        return value.strip()
    if not math.isfinite(_number(value)):
        raise ValueError("an amount, such as 1500.50")
    return float(value)


def totals(value: Any) -> float | str | dict[str, float | str]:
    """One amount, or a mapping of currencies to amounts."""
    if isinstance(value, Mapping):
        return {str(currency): money(total) for currency, total in value.items()}
    return money(value)


def whole(least: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not (least <= _number(value) < 2**31 and _number(value).is_integer()):
            raise ValueError(f"a whole number from {least} to {2**31 - 1:,}")
        return int(_number(value))

    return parse


def share(value: Any) -> float:
    typed = str(value).strip()
    part = round(_number(typed[:-1]) / 100, 12) if typed.endswith("%") else _number(typed)
    if not 0 < part < 1:
        raise ValueError("between 0 and 1, or a percentage with its % sign")
    return part


def share_or_zero(value: Any) -> float:
    return 0.0 if _number(str(value).strip().removesuffix("%")) == 0 else share(value)


def rows_or_share(value: Any) -> str:
    with suppress(ValueError):
        if _number(value) >= 1:
            return str(whole(1)(value))
        return f"{share(value) * 100:.10g}%"
    raise ValueError("a number of rows, such as 25, or a share of them, such as 2%")


def one_of(choices: tuple[str, ...]) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if str(value).strip().casefold() not in choices:
            raise ValueError(f"one of {', '.join(map(repr, choices))}")
        return str(value).strip().casefold()

    return parse


def some_of(choices: tuple[str, ...]) -> Callable[[Any], tuple[str, ...]]:
    return lambda value: several(map(one_of(choices), names(value) or [""]))


def model(choices: tuple[str, ...]) -> Callable[[Any], Any]:
    """One of these names, or a scikit-learn regressor."""

    def parse(value: Any) -> Any:
        is_regressor = hasattr(value, "fit") and not isinstance(value, type)
        return value if is_regressor else one_of(choices)(value)

    return parse


def rows(value: Any) -> Any:
    """Rows picked by a condition in words, or by one boolean for each row."""
    if not isinstance(value, Iterable) or isinstance(value, Mapping):
        raise ValueError('a condition such as "Status=OK", or a boolean for each row')
    return value


def tables(value: Any) -> Any:
    """A DataFrame as it is, and files as a tuple of paths."""
    if hasattr(value, "columns"):
        return value
    paths = list(value) if _is_several(value) else [value]
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise ValueError("a file, a list of files or a DataFrame")
    return several(map(file, paths))


def parameters(value: Any, as_typed: Collection[str] = ()) -> dict[str, Any]:
    """A mapping, or text such as "n_estimators=200,bootstrap=true".

    Values in text become numbers and booleans, except those of the names in `as_typed`.
    """
    if isinstance(value, Mapping):
        return {str(name): item for name, item in value.items()}
    pairs = [pair for part in several(value) for pair in re.split(r",(?=\s*[\w-]+\s*=)", part)]
    if not all("=" in pair for pair in pairs):
        raise ValueError("written as NAME=VALUE,NAME=VALUE")
    split = (pair.split("=", 1) for pair in pairs)
    typed = {name.strip().replace("-", "_"): item.strip() for name, item in split}
    return {
        name: item if name.casefold() in as_typed else _literal(item)
        for name, item in typed.items()
    }


def _literal(typed: str) -> Any:
    with suppress(ValueError):
        return json.loads(typed.lower() if typed in ("True", "False") else typed)
    return typed
