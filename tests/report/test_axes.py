import numpy as np
import pandas as pd
import pytest

from auditkit.records.findings import Histogram
from auditkit.render.report.chart import date_axis, days, even_axis, number_axis
from auditkit.render.report.plots import count_plot


def labels(axis):
    return [label for _, label in axis.ticks]


def test_even_amounts_get_round_evenly_spaced_ticks():
    axis = number_axis("", [1000, 2200, 3100, 5000])

    assert labels(axis) == ["1k", "2k", "3k", "4k", "5k"]
    assert axis.place(3000) == pytest.approx(50)


def test_one_huge_amount_does_not_crowd_the_rest_into_a_corner():
    axis = number_axis("", [*range(10, 1000), 5_000_000])

    assert axis.place(999) - axis.place(10) > 25


def test_credits_and_zeros_have_a_place_on_a_bent_axis():
    values = [-20_000, -15, 0, 12, 90, 150, 400, 3_000_000]
    axis = number_axis("", values)

    assert (np.diff(axis.place(values)) > 0).all()
    assert "0" in labels(axis)


@pytest.mark.parametrize("seed", range(60))
def test_any_amounts_get_a_few_distinct_ticks_and_lie_inside(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(rng.uniform(-6, 20), rng.choice([0, 0.01, 0.5, 2, 6]), 50)
    values *= rng.choice([1, -1, 0], 50, p=rng.permutation([0.9, 0.1, 0]))
    axis = number_axis("", [*values, np.nan])

    assert 2 <= len(set(labels(axis))) == len(axis.ticks) <= 7
    assert ((axis.place(values) > 0) & (axis.place(values) < 100)).all()


@pytest.mark.parametrize("middle", [2, 1_000])
def test_a_lone_row_in_the_tail_shows_beside_any_peak(middle):
    counts = np.array([1, middle, 2])

    chart = count_plot(even_axis("", 0, 3), Histogram(np.arange(4.0), 0 * counts, counts))

    assert 10 < chart.y.place(1) < chart.y.place(middle) < 100


def test_an_absurd_amount_lies_on_the_edge():
    assert number_axis("", [1e-300, 5, 80, 900, 1e300]).place(1e300) == 100


@pytest.mark.parametrize("stray", ["1900-01-01", "9999-12-31"])
def test_a_stray_date_does_not_stretch_the_axis(stray):
    dates = np.append(np.arange("2025-01-01", "2026-01-01", dtype="M8[D]"), np.datetime64(stray))
    axis = date_axis("", days(pd.Series(dates.astype("M8[s]"))))

    assert labels(axis) == ["Jan 2025", "Apr 2025", "Jul 2025", "Oct 2025", "Jan 2026"]


@pytest.mark.parametrize(
    "dates",
    [["0001-01-01"], ["9999-12-31"], ["0001-01-01", "9999-12-31"], ["9990-01-01", "9999-12-31"]],
)
def test_dates_at_the_ends_of_the_calendar_have_an_axis(dates):
    values = days(pd.Series(np.array(dates, "M8[s]")))
    axis = date_axis("", values)

    assert axis.ticks
    assert ((axis.place(values) > 0) & (axis.place(values) < 100)).all()
