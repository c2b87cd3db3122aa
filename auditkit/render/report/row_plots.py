"""Plots with a point for each row: a sample in grey, and the listed findings in colour."""

import numpy as np
import pandas as pd

from auditkit.records.findings import Findings
from auditkit.render.report.axes import Axis, date_axis, days, number_axis, short
from auditkit.render.report.chart import Chart

BAND_PARTS = 12
ROWS_PER_PART = 15
SMALLEST_CHANCE = 1e-9
RARITY_TITLE = "Rarity in the cross-check"


def row_plots(findings: Findings, listed: pd.DataFrame) -> dict[str, Chart]:
    plain = findings.sample[~findings.sample.index.isin(findings.flagged.index)]
    shown = ["recorded", "expected", "difference", "score", "forest_p"]
    rows = pd.concat([plain[shown], listed[shown]]).astype(float)

    def scatter(chart: Chart, x: pd.Series, y: pd.Series) -> Chart:
        across, up, split = np.asarray(x), np.asarray(y), len(plain)
        chart.cloud("plain", across[:split], up[:split])
        chart.findings(listed, across[split:], up[split:])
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


def rarity(forest_p: np.ndarray | float) -> np.ndarray:
    """3 for a chance of 1 in 1,000."""
    return -np.log10(np.maximum(forest_p, SMALLEST_CHANCE))


def rarity_axis(rarest: float) -> Axis:
    powers = range(0, int(rarest) + 1, 1 if rarest < 6 else 2)
    return Axis(RARITY_TITLE, 0, rarest).labelled(powers, lambda at: f"1 in {short(10**at)}")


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
    if date is not None and pd.api.types.is_datetime64_any_dtype(findings.cells[date]):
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
    chart.across("guide", 0)
    return chart


def _two_opinions(findings: Findings, rows: pd.DataFrame, rare: np.ndarray) -> Chart:
    cutoff = min(fit.cutoff for fit in findings.fits)
    threshold = float(rarity(findings.forest_threshold))
    chart = Chart(
        number_axis("Score", np.append(rows["score"], [0, cutoff * 1.5]), bend=1),
        rarity_axis(max(np.nanmax(rare), threshold) + 0.3),
    )
    chart.upright("limit", cutoff)
    chart.across("limit", threshold)
    return chart
