"""Dates as Excel counts them, and as a country's calendar names them."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from auditkit.errors import InputError

if TYPE_CHECKING:
    from holidays import HolidayBase

# Day zero in each of Excel's two calendars.
EPOCH_1900 = np.datetime64("1899-12-30")
EPOCH_1904 = np.datetime64("1904-01-01")


def serial_days(dates: pd.Series, epoch: np.datetime64 = EPOCH_1900) -> np.ndarray:
    """Dates as Excel counts them; NaN where empty."""
    return (dates.to_numpy(dtype="datetime64[us]") - epoch) / np.timedelta64(1, "D")


def holiday_names(dates: pd.Series, country: str) -> pd.Series:
    """The public holiday on each date, or "". `country` is as in "GB" or "US-CA"."""
    calendar = _calendar(country)
    at, days = pd.factorize(dates.dt.normalize())
    names = np.array([*(calendar.get(day.date(), "") for day in days), ""], dtype=object)
    return pd.Series(names[at], index=dates.index, dtype="str")


def weekend_days(country: str) -> tuple[int, ...]:
    """The whole country's weekend, with Monday as 0. An unknown region is still refused."""
    return tuple(sorted(_calendar(_calendar(country).country).weekend))


def date_part(dates: pd.Series, part: str, country: str | None) -> pd.Series:
    """The month, the weekday, the holiday or whether it is a day off, as a code."""
    at, distinct = pd.factorize(dates.dt.normalize(), use_na_sentinel=False)
    days = pd.Series(distinct)
    if part == "month":
        names = days.dt.month_name()
    elif part == "weekday":
        names = days.dt.day_name()
    else:
        names = holiday_names(days, country or "")
        if part == "day off":
            names = names.where(names == "", "any holiday")
    return pd.Series(names.astype("category").array[at], index=dates.index)


def _calendar(country: str) -> "HolidayBase":
    import holidays

    code, _, region = country.strip().upper().partition("-")
    try:
        return holidays.country_holidays(code, subdiv=region or None, language="en_US")
    except NotImplementedError:
        raise InputError(
            f"No holidays are known for {country!r}. "
            "Pass --country a two-letter code such as GB, or one with a region such as US-CA."
        ) from None
