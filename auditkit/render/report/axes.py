"""The axes of plots, which stay readable on skewed amounts, credits, zeros and stray dates."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

MOST_TICKS = 6
MARGIN = 0.03
SMALLEST, LARGEST = 1e-9, 1e15  # a scale does not stretch to tell sizes beyond these apart
SKEW = 8  # a largest value this many times the median calls for a logarithmic scale
SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
EPOCH = pd.Timestamp("1970-01-01")
# The spacings that a date axis may use, finest first: pandas frequency, days, label.
CALENDAR = (
    *((f"{n}D", n, "%d %b") for n in (1, 2, 7, 14)),
    *((f"{n}MS", 30 * n, "%b %Y") for n in (1, 2, 3, 6)),
    *((f"{n}YS", 365 * n, "%Y") for n in (1, 2, 5, 10, 50, 500)),
)


@dataclass(frozen=True)
class Axis:
    """One axis of a plot, with its range and its labelled ticks.

    With a `bend`, the scale is even within that distance of zero and logarithmic beyond.
    """

    title: str
    low: float
    high: float
    bend: float | None = None
    ticks: tuple[tuple[float, str], ...] = ()  # place and label

    def place(self, values: ArrayLike) -> np.ndarray:
        """Percentages of the axis's length. Values beyond either end lie on it."""
        low, high = _straighten([self.low, self.high], self.bend)
        return np.clip((_straighten(values, self.bend) - low) / (high - low), 0, 1) * 100

    def labelled(self, values: Iterable[float], label: Callable[[float], str]) -> "Axis":
        inside = (value for value in values if self.low <= value <= self.high)
        return replace(self, ticks=tuple((float(self.place(at)), label(at)) for at in inside))


def short(value: float) -> str:
    """2.5k for 2,500."""
    for size, suffix in SUFFIXES:
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{value:z.6g}"


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def round_step(span: float, most: int) -> float:
    """The smallest of 1, 2, 5, 10, 20... that cuts `span` into at most `most` parts."""
    unit = 10.0 ** math.floor(math.log10(span / most))
    return next(unit * times for times in (1, 2, 5, 10, 20) if span / (unit * times) <= most)


def even_axis(title: str, low: float, high: float, label: Callable[[float], str] = short) -> Axis:
    step = round_step(high - low, MOST_TICKS)
    multiples = np.arange(math.floor(low / step), math.ceil(high / step) + 1)
    return Axis(title, low, high).labelled(np.round(multiples * step, 12), label)


def share_axis(title: str, largest: float) -> Axis:
    return even_axis(title, 0, max(largest, 0.01), percent)


def bent_axis(title: str, low: float, high: float, bend: float) -> Axis:
    """Labelled at powers of ten, or at 1, 2 and 5 times them where there is room."""
    axis = Axis(title, low, high, bend)
    first, last = round(math.log10(bend)), math.ceil(math.log10(max(-low, high, bend)))
    spacings = [((1, 2, 5), 1), ((1, 3), 1), *(((1,), stride) for stride in (1, 2, 3, 6, 12, 99))]
    for multiples, stride in spacings:
        powers = range(first + stride - 1, last + 1, stride)
        sizes = [times * 10.0**power for power in powers for times in multiples]
        axis = axis.labelled(sorted([0, *sizes, *(-size for size in sizes)]), short)
        if len(axis.ticks) <= MOST_TICKS + 1:
            break
    return axis


def number_axis(title: str, values: ArrayLike, bend: float | None = None) -> Axis:
    """An axis that holds all of `values`, and bends if a few large ones would crowd the rest."""
    finite = _finite(values)
    sizes = np.abs(finite[np.abs(finite) >= SMALLEST])
    if bend is None and len(sizes) and sizes.max() > SKEW * np.median(sizes):
        bend = 10.0 ** math.floor(math.log10(np.quantile(sizes, 0.03)))
    low, high = _straighten([finite.min(), finite.max()], bend)
    margin = max((high - low) * MARGIN, abs(high) * 1e-4, SMALLEST)
    if bend is None:
        return even_axis(title, low - margin, high + margin)
    low, high = np.sinh([low - margin, high + margin]) * bend
    return bent_axis(title, low, high, bend)


def days(dates: pd.Series) -> np.ndarray:
    return (dates.to_numpy("datetime64[s]") - EPOCH.as_unit("s").asm8) / np.timedelta64(1, "D")


def date_axis(title: str, values: ArrayLike) -> Axis:
    """An axis of `days`. A stray date, such as one in 1900, does not stretch it."""
    finite = _finite(values)
    early, late = np.quantile(finite, [0.02, 0.98], method="nearest")
    usual = finite[(finite >= 2 * early - late) & (finite <= 2 * late - early)]
    margin = max(np.ptp(usual) * MARGIN, 1)
    axis = Axis(title, usual.min() - margin, usual.max() + margin)
    finest = (axis.high - axis.low) / (MOST_TICKS - 1)
    frequency, _, form = next((step for step in CALENDAR if step[1] >= finest), CALENDAR[-1])
    marks = pd.date_range(_date(axis.low), _date(axis.high), freq=frequency)
    return axis.labelled(days(marks.to_series()), lambda day: _date(day).strftime(form))


def _date(day: float) -> pd.Timestamp:
    return pd.Timestamp(np.datetime64(int(np.clip(day, -719_162, 2_932_896)), "D"))  # years 1-9999


def _finite(values: ArrayLike) -> np.ndarray:
    numbers = np.asarray(values, float).ravel()
    finite = numbers[np.isfinite(numbers)].clip(-LARGEST, LARGEST)
    return finite if len(finite) else np.zeros(1)


def _straighten(values: ArrayLike, bend: float | None) -> np.ndarray:
    numbers = np.asarray(values, float)
    return numbers if bend is None else np.arcsinh(numbers / bend)
