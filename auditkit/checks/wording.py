"""Phrases that the patterns of several checks share."""

import numpy as np
import pandas as pd

from auditkit.keys import NO_DAY
from auditkit.phrases import money, quoted, series

MOST_RECORDS = 50  # named by one pattern


def named(column: str | None, value: object) -> str:
    """Vendor 'Acme'."""
    whole = isinstance(value, float) and value.is_integer()
    text = f"{value:.0f}" if whole else str(value).strip()
    return f"{column} {quoted(text)}"


def date_of(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


def when(days: np.ndarray) -> str:
    """' on 2025-03-03', or ' from 2025-03-03 to 2025-03-09'; empty if no row has a date."""
    days = days[days != NO_DAY]
    if not len(days):
        return ""
    first, last = date_of(days.min()), date_of(days.max())
    return f" on {first}" if first == last else f" from {first} to {last}"


def money_by_currency(amounts: np.ndarray, currencies: np.ndarray) -> str:
    """'1,200.00 EUR and 90.00 USD'."""
    totals = pd.Series(amounts).groupby(currencies).sum()
    return series(money(total, str(currency)) for currency, total in totals.items())


def first_records(records: np.ndarray) -> tuple[int, ...]:
    return tuple(records[:MOST_RECORDS].tolist())
