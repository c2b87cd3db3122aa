"""Dates as Excel counts them, and as a country's calendar names them."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from auditkit.errors import InputError, find_name

if TYPE_CHECKING:
    from holidays import HolidayBase

# Day zero in each of Excel's two calendars.
EPOCH_1900 = np.datetime64("1899-12-30")
EPOCH_1904 = np.datetime64("1904-01-01")
MOST_REGIONS_NAMED = 4


def serial_days(dates: pd.Series, epoch: np.datetime64 = EPOCH_1900) -> np.ndarray:
    """Dates as Excel counts them; NaN where empty."""
    return (dates.to_numpy(dtype="datetime64[us]") - epoch) / np.timedelta64(1, "D")


def holiday_names(dates: pd.Series, country: str) -> pd.Series:
    """The public holiday on each date, or "". `country` is as in "GB" or "US-CA".

    A country named without a region has its national holidays and those that most of its regions
    keep. `regional_holiday_note` says so.
    """
    _calendar(country)  # an unknown country is refused even if there are no dates
    at, days = pd.factorize(dates.to_numpy(dtype="datetime64[D]"))
    # numpy gives an int for a day outside the years 1 to 9999.
    names = [
        _holidays(country, day.year).get(day, "") if isinstance(day, date) else ""
        for day in days.tolist()
    ]
    return pd.Series(np.array([*names, ""], dtype=object)[at], index=dates.index, dtype="str")


def regional_holiday_note(country: str | None, dates: pd.Series) -> str:
    """What a country named without a region leaves untested in the years of `dates`, or ""."""
    if country is None:
        return ""
    calendar, years = _calendar(country), dates.dt.year.dropna().unique().astype(int).tolist()
    if not any(_regional_holidays(country, year) for year in years):
        return ""
    regions = [f"{calendar.country}-{region}" for region in calendar.subdivisions]
    examples = ", ".join(regions[:MOST_REGIONS_NAMED])
    return (
        f"Public holidays in {calendar.country} differ by region. The national ones and those that "
        f"most regions keep were used. For one region's own, pass --country with it: {examples}"
        f"{' and so on' if len(regions) > MOST_REGIONS_NAMED else ''}."
    )


def weekend_days(country: str, around: date | None = None) -> tuple[int, ...]:
    """The days of the weekend, with Monday as 0, in the week of `around` or else of today.

    The date matters where the weekend has moved, as it did in the Emirates in 2022.
    """
    calendar = _calendar(country)
    last = max(around or date.today(), date.min + timedelta(6))
    week = (last - timedelta(back) for back in range(7))
    return tuple(sorted(day.weekday() for day in week if calendar.is_weekend(day)))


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


@cache
def _holidays(country: str, year: int) -> dict[date, str]:
    regions = len(_calendar(country).subdivisions)
    usual = {
        day: Counter(names).most_common(1)[0][0]
        for day, names in _regional_holidays(country, year).items()
        if 2 * len(names) > regions
    }
    return usual | dict(_calendar(country, year))


@cache
def _regional_holidays(country: str, year: int) -> dict[date, list[str]]:
    """Each day that is not a national holiday, with its name in every region that keeps it."""
    national, kept = _calendar(country, year), defaultdict(list)
    for region in () if national.subdiv else national.subdivisions:
        for day, name in _calendar(f"{national.country}-{region}", year).items():
            if day not in national:
                kept[day].append(name)
    return dict(kept)


def _calendar(country: str, year: int | None = None) -> "HolidayBase":
    """A country, or a region given by its code or its name: "GB", "gb-sct", "GB-Scotland"."""
    import holidays

    code, _, region = country.partition("-")
    code = code.strip().upper()
    if code not in _country_codes():
        raise InputError(
            f"No holidays are known for {country!r}. "
            "Pass --country a two-letter code such as GB, or one with a region such as US-CA."
        )
    subdivision = None
    if region.strip():
        whole = holidays.country_holidays(code)
        codes = {name: name for name in whole.subdivisions} | dict(whole.subdivisions_aliases)
        if not codes:
            raise InputError(f"No regions are known in {code}. Pass --country {code}.")
        subdivision = codes[find_name(region, codes, f"region of {code} for --country called")]
    return holidays.country_holidays(code, subdivision, year, language="en_US")


@cache
def _country_codes() -> frozenset[str]:
    from holidays.registry import EntityLoader

    return frozenset((*EntityLoader.get_country_codes(), *EntityLoader.get_financial_codes()))
