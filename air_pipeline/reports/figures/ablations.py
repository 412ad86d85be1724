"""Differences in error, with their intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from air_pipeline.models.studies import Sweep
from air_pipeline.reports.figures import axes
from air_pipeline.reports.figures.axes import Axis
from air_pipeline.reports.figures.chart import Chart
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.style import INK, Look, Looks, looks_of

ZERO = Look(INK, width=1)


def intervals(differences: pd.DataFrame, title: str) -> Figure:
    """Under each label, its change in MAE at each horizon. Marks beyond noise are filled."""
    labels, looks = differences["label"].unique(), _horizons(differences)
    block = len(looks) + 2.1  # rows: the label, its horizons and a gap
    y = Axis(block * len(labels), 0)
    chart = Chart(_changes(differences, title), y, height=round(12 * y.low), left=16)
    odd = block * np.arange(0, len(labels), 2)
    chart.boxes((chart.x.low, chart.x.high), (odd, odd + block), INK, fill_opacity=0.035)
    chart.segments((0, 0), (y.low, y.high), ZERO)
    for position, label in enumerate(labels):
        chart.text(chart.x.low, block * position + 0.9, label, "start", (4, 0), font_weight=600)
        rows = differences[differences["label"] == label].sort_values("hours")
        for place, (row, look) in enumerate(zip(rows.itertuples(), looks.values(), strict=True)):
            level = block * position + 2.2 + place
            chart.segments((row.low, row.high), (level, level), look)
            chart.markers(row.estimate, level, look, row.verdict not in ("better", "worse"))
    return Figure([chart], looks)


def sweep_curves(differences: pd.DataFrame, sweeps: Sequence[Sweep]) -> Figure:
    looks, y, panels = _horizons(differences), _changes(differences), []
    for sweep in sweeps:
        x = axes.places([f"{value:g}" for value in sweep.values], sweep.title)
        chart = Chart(x, y, "Change in MAE (µg/m³)")
        chart.segments((x.low, x.high), (0, 0), ZERO)
        for index, (_, rows) in enumerate(differences.groupby("hours")):
            rows = rows.set_index("label").loc[list(map(sweep.label, sweep.values))]
            along = np.arange(len(rows)) + 0.1 * (index - (len(looks) - 1) / 2)
            look = list(looks.values())[index]
            chart.segments((along, along), (rows["low"], rows["high"]), Look(look.colour, width=1))
            chart.line(along, rows["estimate"], look)
        panels.append(chart)
    return Figure(panels, looks, columns=len(panels))


def _horizons(differences: pd.DataFrame) -> Looks:
    return looks_of(f"to {hours} h" for hours in sorted(differences["hours"].unique()))


def _changes(differences: pd.DataFrame, title: str = "") -> Axis:
    return axes.numbers(differences[["estimate", "low", "high"]], title, "+g")
