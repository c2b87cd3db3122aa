"""Plots of figures that the audit has already summed: histograms, digits and sensitivity."""

import numpy as np
import pandas as pd

from auditkit.records.findings import Histogram
from auditkit.records.fit import Sensitivity
from auditkit.render.report.axes import Axis, bent_axis, even_axis, percent, share_axis
from auditkit.render.report.chart import Chart

GAP = 0.08  # between bars, as a share of their width


def residual_plot(residuals: Histogram) -> Chart:
    """Shares, so that the tested rows can be set against any number of normal ones."""
    tested, normal = (n / max(n.sum(), 1) for n in (residuals.tested, residuals.reference))
    x = even_axis("Score, + above and − below", residuals.edges[0], residuals.edges[-1])
    tallest = max(tested.max(), normal.max())
    y = share_axis("Share of rows", tallest * 1.05)
    if tallest > 0.5:  # on an even scale, that bar would be all there is to see
        y = Axis(y.title, 0, 1, bend=1e-3).labelled((0, 1e-3, 0.01, 0.1, 1), percent)
    return _histogram(Chart(x, y), residuals.edges, tested, normal)


def count_plot(x: Axis, counts: Histogram) -> Chart:
    """Counts on a logarithmic scale, so that a lone row in the tail still shows."""
    y = bent_axis("Rows", 0, max(counts.tested.max(), counts.reference.max(), 2) * 1.3, bend=1)
    return _histogram(Chart(x, y), counts.edges, counts.tested, counts.reference)


def _histogram(chart: Chart, edges: np.ndarray, tested: np.ndarray, normal: np.ndarray) -> Chart:
    gap = np.diff(edges) * GAP
    chart.bars("tested", edges[:-1] + gap, edges[1:] - gap, tested)
    if normal.any():
        chart.steps("normal", edges, normal)
    return chart


def benford_plot(table: pd.DataFrame) -> Chart:
    digits = table["digits"].to_numpy(int)
    two = digits.max() > 9
    x = Axis("First two digits" if two else "First digit", digits.min() - 0.6, digits.max() + 0.6)
    chart = Chart(
        x.labelled(digits[:: 10 if two else 1], str),
        share_axis("Share of amounts", table[["observed", "expected"]].max(axis=None) * 1.05),
    )
    chart.bars("tested", digits - 0.38, digits + 0.38, table["observed"])
    chart.line("normal", digits, table["expected"])
    return chart


def sensitivity_plot(sensitivity: Sensitivity) -> Chart:
    """The sizes are spaced evenly, as they were chosen to span small errors and large."""
    sizes = sensitivity.sizes
    at = np.arange(len(sizes))
    x = Axis("Size of the error", -0.3, len(sizes) - 0.7)
    chart = Chart(
        x.labelled(at[:: 1 + len(sizes) // 9], lambda step: f"{sizes[int(step)]:.0%}"),
        share_axis("Share that would be flagged", 1),
    )
    for style, shares in (("under", sensitivity.understated), ("over", sensitivity.overstated)):
        chart.line(style, at, shares)
        chart.cloud(style, at, shares)
    return chart
