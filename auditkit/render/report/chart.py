"""Draws points, lines and bars as SVG.

Everything is placed in percentages of the plot, so a chart fills any width while its text, dots
and lines keep their size. `templates/report/chart.html` adds the frame.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from markupsafe import Markup
from numpy.typing import ArrayLike

from auditkit.render.report.axes import Axis

CROWD = 400  # more dots than this are drawn smaller


@dataclass
class Chart:
    """A pair of axes, and the marks drawn on them so far."""

    x: Axis
    y: Axis
    paths: list[tuple[str, str]] = field(default_factory=list)  # CSS class and path data
    dots: Markup = field(default_factory=Markup)

    def cloud(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        """Many points as one path, whose round line ends draw them.

        They are sorted, so that the file does not tell which row each stands for.
        """
        points = sorted(set(self._points(x, y)))
        self.paths.append((f"cloud {style}", "".join(f"M{at}h.01" for at in points)))

    def line(self, style: str, x: ArrayLike, y: ArrayLike) -> None:
        if points := self._points(x, y):
            self.paths.append((style, "M" + "L".join(points)))

    def across(self, style: str, y: float) -> None:
        self.line(style, [self.x.low, self.x.high], [y, y])

    def upright(self, style: str, x: float) -> None:
        self.line(style, [x, x], [self.y.low, self.y.high])

    def band(self, style: str, x: ArrayLike, low: ArrayLike, high: ArrayLike) -> None:
        self.line(style, np.append(x, np.flip(x)), np.append(low, np.flip(high)))

    def bars(self, style: str, left: ArrayLike, right: ArrayLike, heights: ArrayLike) -> None:
        sides = zip(self.x.place(left), self.x.place(right), self.y.place(heights), strict=True)
        bars = (f"M{a:.2f} 100V{100 - top:.1f}H{b:.2f}V100" for a, b, top in sides if top)
        self.paths.append((style, "".join(bars)))

    def steps(self, style: str, edges: np.ndarray, heights: ArrayLike) -> None:
        """The outline of a histogram."""
        self.line(style, np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1))

    def findings(self, rows: pd.DataFrame, x: ArrayLike, y: ArrayLike) -> None:
        """A dot to click for each flagged row, with the worst on top."""
        marks = zip(rows.index, rows["priority"], self.x.place(x), self.y.place(y), strict=True)
        radius = 2.2 if len(rows) > CROWD else 3.5
        dots = [
            f'<circle class="{priority}" cx="{across:.1f}%" cy="{100 - up:.1f}%" r="{radius}"'
            f' data-record="{record:d}"/>'
            for record, priority, across, up in marks
            if across + up >= 0  # false for NaN
        ]
        self.dots = Markup("".join(reversed(dots)))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        points = np.column_stack([self.x.place(x), 100 - self.y.place(y)])
        return [f"{a:.1f} {b:.1f}" for a, b in points[np.isfinite(points).all(axis=1)].tolist()]
