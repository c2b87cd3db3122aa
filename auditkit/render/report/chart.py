"""Charts as SVG, on axes that stay readable with skewed amounts, credits, zeros and stray dates.

Everything is placed in percentages of the plot, so a chart fills any width while its text, dots
and lines keep their size. `templates/report/parts.html` adds the frame.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import ArrayLike

CROWD = 400  # more dots than this are drawn smaller
MOST_TICKS = 6
MARGIN = 0.03
SMALLEST, LARGEST = 1e-9, 1e15  # a scale does not stretch to tell sizes beyond these apart
SKEW = 8  # a largest value this many times the median calls for a logarithmic scale
SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
DAYS = (-719_162, 2_932_896)  # since 1970, of the years 1 to 9999
# The spacings that a date axis may use, finest first: step, NumPy's unit, days, label.
CALENDAR = (
    *((n, "D", n, "%d %b") for n in (1, 2, 7, 14)),
    *((n, "M", 30 * n, "%b %Y") for n in (1, 2, 3, 6)),
    *((n, "Y", 365 * n, "%Y") for n in (1, 2, 5, 10, 50, 500)),
)


class Axis(NamedTuple):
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
        straight = _straighten(np.append([self.low, self.high], values), self.bend)
        shares = (straight[2:] - straight[0]) / (straight[1] - straight[0])
        return (shares.clip(0, 1) * 100).reshape(np.shape(values))

    def labelled(self, values: Iterable[float], label: Callable[[float], str]) -> "Axis":
        inside = [value for value in values if self.low <= value <= self.high]
        ticks = zip(self.place(inside).tolist(), map(label, inside), strict=True)
        return self._replace(ticks=tuple(ticks))


class Chart:
    """A pair of axes, and the marks drawn on them so far."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x, self.y = x, y
        self.paths: list[tuple[str, str]] = []  # CSS class and path data
        self.dots = Markup()

    def cloud(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        """Many points as one path, whose round line ends draw them.

        They are sorted, so that the file does not tell which row each stands for.
        """
        points = sorted(set(self._points(x, y)))
        self.paths.append((f"cloud {style}", "".join(f"M{at}h.01" for at in points)))

    def line(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        if points := self._points(x, y):
            self.paths.append((style, "M" + "L".join(points)))

    def band(self, style: str, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> None:
        self.line(style, np.append(x, np.flip(x)), np.append(low, np.flip(high)))

    def bars(self, style: str, left: ArrayLike, right: ArrayLike, heights: ArrayLike) -> None:
        sides = zip(self.x.place(left), self.x.place(right), self.y.place(heights), strict=True)
        bars = (f"M{a:.2f} 100V{100 - top:.1f}H{b:.2f}V100" for a, b, top in sides if top)
        self.paths.append((style, "".join(bars)))

    def flagged(self, rows: pd.DataFrame, x: ArrayLike, y: ArrayLike) -> None:
        """A dot to click for each flagged row, with the worst on top."""
        parts = (rows.index, rows["priority"], self.x.place(x), self.y.place(y))
        marks = zip(*(part.tolist() for part in parts), strict=True)
        radius = 2.2 if len(rows) > CROWD else 3.5
        dots = [
            f'<circle class="{priority}" cx="{across:.1f}%" cy="{100 - up:.1f}%" r="{radius}"'
            f' data-record="{record:d}"/>'
            for record, priority, across, up in marks
            if across + up >= 0  # false for NaN
        ]
        self.dots = Markup("".join(reversed(dots)))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        points = zip(self.x.place(x).tolist(), self.y.place(y).tolist(), strict=True)
        return [f"{across:.1f} {100 - up:.1f}" for across, up in points if across + up >= 0]


def short(value: float) -> str:
    """2.5k for 2,500."""
    for size, suffix in SUFFIXES:
        if abs(value) >= size:
            return f"{value / size:.6g}{suffix}"
    return f"{value:z.6g}"


def round_step(span: float, most: int) -> float:
    """The smallest of 1, 2, 5, 10, 20... that cuts `span` into at most `most` parts."""
    unit = 10.0 ** math.floor(math.log10(span / most))
    return next(unit * times for times in (1, 2, 5, 10, 20) if span / (unit * times) <= most)


def even_axis(title: str, low: float, high: float, label: Callable[[float], str] = short) -> Axis:
    step = round_step(high - low, MOST_TICKS)
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
    return Axis(title, low, high).labelled((round(at * step, 12) for at in multiples), label)


def share_axis(title: str, largest: float) -> Axis:
    return even_axis(title, 0, max(largest, 0.01), lambda share: f"{share * 100:.3g}%")


def bent_axis(title: str, low: float, high: float, bend: float) -> Axis:
    """Labelled at powers of ten, or at 1, 2 and 5 times them where there is room."""
    first, last = round(math.log10(bend)), math.ceil(math.log10(max(-low, high, bend)))
    spacings = [((1, 2, 5), 1), ((1, 3), 1), *(((1,), stride) for stride in (1, 2, 3, 6, 12, 99))]
    for multiples, stride in spacings:
        powers = range(first + stride - 1, last + 1, stride)
        sizes = [times * 10.0**power for power in powers for times in multiples]
        ticks = [at for at in sorted([0, *sizes, *(-size for size in sizes)]) if low <= at <= high]
        if len(ticks) <= MOST_TICKS + 1:
            break
    return Axis(title, low, high, bend).labelled(ticks, short)


def number_axis(title: str, values: ArrayLike, bend: float | None = None) -> Axis:
    """An axis that holds all of `values`, and bends if a few large ones would crowd the rest."""
    finite = _finite(values)
    sizes = np.sort(np.abs(finite[np.abs(finite) >= SMALLEST]))
    if bend is None and len(sizes) and sizes[-1] > SKEW * _quantile(sizes, 0.5):
        bend = 10.0 ** math.floor(math.log10(_quantile(sizes, 0.03)))
    low, high = _straighten(finite[[0, -1]], bend).tolist()
    margin = max((high - low) * MARGIN, abs(high) * 1e-4, SMALLEST)
    if bend is None:
        return even_axis(title, low - margin, high + margin)
    low, high = math.sinh(low - margin) * bend, math.sinh(high + margin) * bend
    return bent_axis(title, low, high, bend)


def days(dates: ArrayLike) -> np.ndarray:
    return (np.asarray(dates, "M8[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def date_axis(title: str, values: ArrayLike) -> Axis:
    """An axis of `days`. A stray date, such as one in 1900, does not stretch it."""
    finite = _finite(values)
    early, late = _quantile(finite, 0.02), _quantile(finite, 0.98)
    usual = finite[(finite >= 2 * early - late) & (finite <= 2 * late - early)]
    margin = max((usual[-1] - usual[0]) * MARGIN, 1)
    low, high = float(usual[0] - margin), float(usual[-1] + margin)
    finest = (high - low) / (MOST_TICKS - 1)
    step, unit, _, form = next((one for one in CALENDAR if one[2] >= finest), CALENDAR[-1])
    ends = np.array([max(low, DAYS[0]), min(high, DAYS[1])], np.int64).astype("M8[D]")
    first, last = ends.astype(f"M8[{unit}]").astype(np.int64).tolist()
    marks = np.arange(first + -first % step, last + 1, step).astype(f"M8[{unit}]")
    names = dict(zip(days(marks).tolist(), marks.tolist(), strict=True))
    return Axis(title, low, high).labelled(names, lambda day: names[day].strftime(form))


def _finite(values: ArrayLike) -> np.ndarray:
    """The finite values in order, or a zero if there are none."""
    numbers = np.asarray(values, float).ravel()
    finite = np.sort(numbers[np.isfinite(numbers)]).clip(-LARGEST, LARGEST)
    return finite if len(finite) else np.zeros(1)


def _quantile(ordered: np.ndarray, share: float) -> float:
    return float(ordered[round(share * (len(ordered) - 1))])


def _straighten(values: ArrayLike, bend: float | None) -> np.ndarray:
    numbers = np.asarray(values, float)
    return numbers if bend is None else np.arcsinh(numbers / bend)
