from datetime import date

import numpy as np
import pandas as pd
import pytest

from auditkit import InputError
from auditkit.dates import date_part, holiday_names, regional_holiday_note, weekend_days


def dates(*days):
    return pd.Series(np.array(days, dtype="datetime64[s]"))


@pytest.mark.parametrize(
    ("country", "holidays"),
    [
        ("GB", [False, True, False, True, True]),
        ("gb-sct", [True, False, True, False, True]),
        ("GB-Scotland", [True, False, True, False, True]),
    ],
)
def test_a_country_has_the_holidays_of_most_of_its_regions(country, holidays):
    # Scotland keeps 2 January and early August, in place of Easter Monday and late August.
    days = dates("2024-01-02", "2024-04-01", "2024-08-05", "2024-08-26", "2024-12-25")

    assert list(holiday_names(days, country) != "") == holidays


@pytest.mark.parametrize("country", ["DE-Augsburg", "de-augsburg", " DE - AUGSBURG"])
def test_a_region_is_found_in_any_case(country):
    assert "Peace" in holiday_names(dates("2024-08-08"), country).item()


def test_only_a_country_whose_regions_differ_gets_a_note():
    days = dates("2024-05-01", "NaT")

    assert "GB-ENG, GB-NIR, GB-SCT, GB-WLS." in regional_holiday_note("gb", days)
    assert [regional_holiday_note(one, days) for one in ("GB-ENG", "IE", None)] == [""] * 3


@pytest.mark.parametrize(
    ("country", "message"),
    [("XX", "two-letter"), ("SUN", "two-letter"), ("GB-Scotlnd", "'Scotland'"), ("IE-D", "No reg")],
)
def test_an_unknown_country_or_region_is_refused(country, message):
    with pytest.raises(InputError, match=message):
        holiday_names(dates(), country)


def test_weekends_follow_the_country_and_the_year():
    assert {weekend_days(country) for country in ("SA", "QA", "KW", "BH", "OM")} == {(4, 5)}
    assert weekend_days("AE", date(2021, 6, 1)) == (4, 5)
    assert weekend_days("AE", date(2023, 6, 1)) == weekend_days("GB", date.min) == (5, 6)


def test_far_and_empty_dates_have_no_holiday():
    days = dates("0001-01-01", "9999-12-31", "10000-01-01", "NaT")

    assert list(holiday_names(days, "US")) == [""] * 4
    assert list(date_part(days[:2], "weekday", None)) == ["Monday", "Friday"]
