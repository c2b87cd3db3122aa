"""Flagged rows beside normal rows, column by column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditkit.records.findings import Findings
from auditkit.render.report.axes import Axis, date_axis, days, number_axis, share_axis
from auditkit.render.report.chart import Chart

MOST_COLUMNS = 12
MOST_CODES = 5
MOST_TICKS = 3
BINS = 16


@dataclass(frozen=True)
class Profile:
    """A chart for numbers and dates; for codes, those commonest among the flagged rows."""

    column: str
    chart: Chart | None = None
    codes: tuple[tuple[str, float, float], ...] = ()  # code, share of flagged, share of normal


def profiles(findings: Findings) -> list[Profile]:
    sample, columns = findings.sample, findings.columns
    plain = sample[~sample.index.isin(findings.flagged.index)]
    reference = plain[plain["role"] == "reference"]
    normal = (reference if len(reference) else plain).index
    if normal.empty or findings.flagged.empty:
        return []
    names = dict.fromkeys((columns.target, *columns.using, columns.date, columns.party))
    cells = findings.cells[[name for name in names if name is not None][:MOST_COLUMNS]]
    flagged_cells, normal_cells = cells.loc[findings.flagged.index], cells.loc[normal]
    return [_profile(name, flagged_cells[name], normal_cells[name]) for name in cells]


def _profile(name: str, flagged: pd.Series, normal: pd.Series) -> Profile:
    if pd.api.types.is_datetime64_any_dtype(flagged):
        both = days(flagged), days(normal)
        return Profile(name, _paired(date_axis("", np.concatenate(both)), *both))
    if pd.api.types.is_numeric_dtype(flagged):
        both = flagged.to_numpy(float), normal.to_numpy(float)
        return Profile(name, _paired(number_axis("", np.concatenate(both)), *both))
    ours, theirs = (
        codes.fillna("(empty)").value_counts(normalize=True) for codes in (flagged, normal)
    )
    common = ours.head(MOST_CODES).items()
    return Profile(name, codes=tuple((code, share, theirs.get(code, 0)) for code, share in common))


def _paired(axis: Axis, flagged: np.ndarray, normal: np.ndarray) -> Chart:
    """Two histograms whose bins are equally wide on `axis`, however that bends."""
    edges = np.linspace(0, 100, BINS + 1)
    ours, theirs = (np.histogram(axis.place(v), edges)[0] / len(v) for v in (flagged, normal))
    ticks = axis.ticks[:: 1 + (len(axis.ticks) - 1) // MOST_TICKS]
    chart = Chart(Axis("", 0, 100, ticks=ticks), share_axis("", max(ours.max(), theirs.max())))
    middles = (edges[:-1] + edges[1:]) / 2
    chart.bars("usual", edges[:-1] + 0.5, middles, theirs)
    chart.bars("flagged", middles, edges[1:] - 0.5, ours)
    return chart
