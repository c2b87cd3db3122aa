"""The report's plots: of single rows, of summed figures, and of flagged rows beside the others."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from auditkit.records.findings import Findings, Histogram
from auditkit.records.leads import History
from auditkit.render.report.chart import (
    Axis,
    Chart,
    bent_axis,
    date_axis,
    days,
    number_axis,
    share_axis,
    short,
)

BAND_PARTS = 12
ROWS_PER_PART = 15
SMALLEST_CHANCE = 1e-9
GAP = 0.08  # between bars, as a share of their width
MOST_COMPARED = 12  # columns
MOST_CODES = 5
COMPARISON_TICKS = 3
COMPARISON_BINS = 16


class ColumnComparison(NamedTuple):
    """One column's values in the flagged rows and in the normal rows.

    Numbers and dates have a chart. A code has the values commonest among the flagged rows.
    """

    column: str
    chart: Chart | None = None
    codes: tuple[tuple[str, float, float], ...] = ()  # code, share of flagged, share of normal


def row_plots(findings: Findings, listed: pd.DataFrame) -> dict[str, Chart]:
    """Plots with a point for each row: a grey sample, and flagged rows in their lead's colour."""
    of_lead = {at: lead.priority for lead in reversed(findings.leads) for at in lead.records}
    listed = listed.assign(priority=[of_lead.get(at, "low") for at in listed.index.tolist()])
    plain = findings.sample[~findings.sample.index.isin(findings.flagged.index)]
    shown = ["recorded", "expected", "difference", "score", "forest_p"]
    rows = pd.concat([plain[shown], listed[shown]]).astype(float)

    def scatter(chart: Chart, x: pd.Series, y: pd.Series) -> Chart:
        across, up, split = np.asarray(x), np.asarray(y), len(plain)
        chart.cloud("plain", across[:split], up[:split])
        chart.flagged(listed, across[split:], up[split:])
        return chart

    signed_score = rows["score"] * np.sign(rows["difference"])
    time, when = _time(findings, rows.index)
    plots = {
        "expected": scatter(_against_expected(findings, rows), rows["expected"], rows["recorded"]),
        "time": scatter(_over_time(findings, time, signed_score), when, signed_score),
    }
    if rows["forest_p"].notna().any():
        rare = rarity(rows["forest_p"].to_numpy())
        plots["opinions"] = scatter(_two_opinions(findings, rows, rare), rows["score"], rare)
    return plots


def rarity(forest_p: ArrayLike) -> np.ndarray:
    """3 for a chance of 1 in 1,000."""
    return -np.log10(np.maximum(forest_p, SMALLEST_CHANCE))


def rarity_axis(rarest: float) -> Axis:
    powers = range(0, int(rarest) + 1, 1 if rarest < 6 else 2)
    axis = Axis("Rarity in the cross-check", 0, rarest)
    return axis.labelled(powers, lambda at: f"1 in {short(10**at)}")


def _against_expected(findings: Findings, rows: pd.DataFrame) -> Chart:
    target, amounts = findings.columns.target, rows[["expected", "recorded"]]
    chart = Chart(
        number_axis(f"Expected {target}", amounts), number_axis(f"Recorded {target}", amounts)
    )
    ranges = findings.sample[["expected", "low", "high"]].dropna().sort_values("expected")
    for side in (ranges[ranges["expected"] < 0], ranges[ranges["expected"] > 0]):
        if len(side) > 1:
            chart.band("range", *_typical_range(side.to_numpy(float)))
    ends = [chart.x.low, chart.x.high]
    chart.line("guide", ends, ends)
    return chart


def _typical_range(ranges: np.ndarray) -> np.ndarray:
    """Expected, low and high along the plot. Each row has its own range; this is the middle one."""
    parts = np.array_split(ranges, np.clip(len(ranges) // ROWS_PER_PART, 1, BAND_PARTS))
    spans = [(parts[0], ranges[0, 0])]
    spans += [(part, np.median(part[:, 0])) for part in parts] + [(parts[-1], ranges[-1, 0])]
    # A range is in proportion to the amount more often than not, so it is carried as a ratio.
    return np.transpose([at * np.median(part / part[:, :1], axis=0) for part, at in spans])


def _time(findings: Findings, records: pd.Index) -> tuple[Axis, np.ndarray]:
    date = findings.columns.date
    if date is not None and findings.cells[date].dtype.kind == "M":
        when = days(findings.cells.loc[records, date])
        return date_axis(date, when), when
    order = records.to_numpy(float) + 1
    return number_axis("Position in the ledger", order), order


def _over_time(findings: Findings, time: Axis, signed_score: pd.Series) -> Chart:
    cutoff = min(fit.cutoff for fit in findings.fits)
    scores = np.append(signed_score, [-cutoff, cutoff])
    wide = np.nanmax(np.abs(scores)) > 5 * cutoff
    chart = Chart(time, number_axis("Score, + above and − below", scores, 1 if wide else None))
    chart.band("range", [time.low, time.high], [-cutoff] * 2, [cutoff] * 2)
    chart.line("guide", [time.low, time.high], [0, 0])
    return chart


def _two_opinions(findings: Findings, rows: pd.DataFrame, rare: np.ndarray) -> Chart:
    cutoff = min(fit.cutoff for fit in findings.fits)
    threshold = float(rarity(findings.forest_threshold))
    chart = Chart(
        number_axis("Score", np.append(rows["score"], [0, cutoff * 1.5]), bend=1),
        rarity_axis(max(np.nanmax(rare), threshold) + 0.3),
    )
    chart.line("limit", [cutoff] * 2, [chart.y.low, chart.y.high])
    chart.line("limit", [chart.x.low, chart.x.high], [threshold] * 2)
    return chart


def history_plot(history: History) -> Chart:
    """A lead's rows among the other rows of its party or item."""
    amounts, own = history.amounts, history.in_lead
    if history.dates is None:
        when = np.arange(len(amounts)) + 1.0
        time = number_axis("In the ledger's order", when)
    else:
        when = days(history.dates)
        time = date_axis("", when)
    chart = Chart(time, number_axis("", np.append(amounts, 0)))
    chart.cloud("plain", when[~own], amounts[~own])
    chart.cloud("lead", when[own], amounts[own])
    return chart


def count_plot(x: Axis, counts: Histogram) -> Chart:
    """Counts on a logarithmic scale, so that a lone row in the tail still shows."""
    y = bent_axis("Rows", 0, max(counts.tested.max(), counts.reference.max(), 2) * 1.3, bend=1)
    chart, edges, gap = Chart(x, y), counts.edges, np.diff(counts.edges) * GAP
    chart.bars("tested", edges[:-1] + gap, edges[1:] - gap, counts.tested)
    if counts.reference.any():
        chart.line("normal", np.repeat(edges, 2), np.pad(np.repeat(counts.reference, 2), 1))
    return chart


def digits_plot(table: pd.DataFrame) -> Chart:
    """The observed and the expected share of each leading digit, or pair of digits."""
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


def column_comparisons(findings: Findings) -> list[ColumnComparison]:
    """Where in each column the flagged rows gather."""
    sample, columns = findings.sample, findings.columns
    plain = sample[~sample.index.isin(findings.flagged.index)]
    reference = plain[plain["role"] == "reference"]
    normal = (reference if len(reference) else plain).index
    if normal.empty or findings.flagged.empty:
        return []
    names = dict.fromkeys((columns.target, *columns.using, columns.date, columns.party))
    cells = findings.cells[[name for name in names if name is not None][:MOST_COMPARED]]
    flagged_cells, normal_cells = cells.loc[findings.flagged.index], cells.loc[normal]
    return [_compare(name, flagged_cells[name], normal_cells[name]) for name in cells]


def _compare(name: str, flagged: pd.Series, normal: pd.Series) -> ColumnComparison:
    if flagged.dtype.kind == "O":
        ours, theirs = (Counter(one.fillna("(empty)").tolist()) for one in (flagged, normal))
        common = ours.most_common(MOST_CODES)
        shares = ((code, n / len(flagged), theirs[code] / len(normal)) for code, n in common)
        return ColumnComparison(name, codes=tuple(shares))
    are_dates = flagged.dtype.kind == "M"
    both = [days(one) if are_dates else one.to_numpy(float) for one in (flagged, normal)]
    axis = (date_axis if are_dates else number_axis)("", np.concatenate(both))
    return ColumnComparison(name, _paired(axis, *both))


def _paired(axis: Axis, flagged: np.ndarray, normal: np.ndarray) -> Chart:
    """Two histograms whose bins are equally wide on `axis`, however that bends."""
    edges = np.linspace(0, 100, COMPARISON_BINS + 1)
    ours, theirs = (np.histogram(axis.place(v), edges)[0] / len(v) for v in (flagged, normal))
    ticks = axis.ticks[:: 1 + (len(axis.ticks) - 1) // COMPARISON_TICKS]
    chart = Chart(Axis("", 0, 100, ticks=ticks), share_axis("", max(ours.max(), theirs.max())))
    middles = (edges[:-1] + edges[1:]) / 2
    chart.bars("usual", edges[:-1] + 0.5, middles, theirs)
    chart.bars("flagged", middles, edges[1:] - 0.5, ours)
    return chart
