"""Phrases that the reasons of several checks share."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from auditkit.keys import NO_DAY
from auditkit.phrases import money, quoted, series

LARGEST_SHARE = 10  # past this, a percentage says nothing that the money does not


def named(column: str | None, value: object) -> str:
    """Vendor 'Acme'."""
    whole = isinstance(value, float) and value.is_integer()
    text = f"{value:.0f}" if whole else str(value).strip()
    return f"{column} {quoted(text)}"


@lru_cache(maxsize=4096)
def date_of(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def when(days: np.ndarray) -> str:
    """' on 2025-03-03', or ' from 2025-03-03 to 2025-03-09'; empty if no row has a date."""
    dated = set(days.tolist()) - {NO_DAY}
    if not dated:
        return ""
    first, last = date_of(min(dated)), date_of(max(dated))
    return f" on {first}" if first == last else f" from {first} to {last}"


def money_by_currency(amounts: Iterable[float], currencies: Iterable[str]) -> str:
    """'1,200.00 EUR and 90.00 USD'."""
    by_currency: dict[str, list[float]] = {}
    for amount, currency in zip(amounts, currencies, strict=True):
        by_currency.setdefault(currency, []).append(amount)
    return series(money(math.fsum(by_currency[name]), name) for name in sorted(by_currency))
