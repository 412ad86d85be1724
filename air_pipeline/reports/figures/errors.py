"""How large the errors are: by model, by lead and by station."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from air_pipeline.reports.figures import axes
from air_pipeline.reports.figures.axes import Axis
from air_pipeline.reports.figures.chart import Chart
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.style import (
    BASELINE_LOOKS,
    BLUE,
    GRID,
    INK,
    MUTED,
    PALE_BLUE,
    STAR,
    Look,
    Looks,
)

TITLES = {
    "mae": "Mean error, MAE (µg/m³)",
    "rmse": "RMSE (µg/m³)",
    "wape": "WAPE",
    "bias": "Bias (µg/m³)",
    "correlation": "Correlation",
    "skill": "Share of persistence's error removed",
    "coverage": "Outcomes inside the 10–90% band",
    "crps": "CRPS (µg/m³)",
}
AIMS = {"bias": 0, "skill": 0, "coverage": 0.8}  # each is drawn as a line
RULE = Look(MUTED, width=1)
ROW_HEIGHT = 28


def ranking_bars(errors: pd.Series, title: str) -> Figure:
    """`errors` by label, the best first."""
    x = Axis(0, 1.15 * errors.max() or 1)
    chart = Chart(
        x,
        axes.rows(errors.index),
        title,
        ROW_HEIGHT * len(errors),
        left=axes.room_for(errors.index),
    )
    for row, (label, error) in enumerate(errors.items()):
        colour = BLUE if row == 0 else "#c9ced6" if label in BASELINE_LOOKS else PALE_BLUE
        chart.boxes((0, error), (row - 0.35, row + 0.35), colour)
        chart.text(error, row, f"{error:.1f}", "start", (6, 0), font_weight=400 if row else 700)
    return Figure([chart])


def by_lead(scores: pd.DataFrame, looks: Looks, metrics: list[str]) -> Figure:
    """A panel per metric, with a curve per `label`."""
    curves = dict(list(scores.sort_values("lead_h").groupby("label")))
    panels = []
    for metric in metrics:
        values = [*scores[metric], AIMS.get(metric, 0)]
        y = axes.numbers(values, form=".0%" if metric == "skill" else ",g")
        if metric == "coverage":
            y = axes.shares(low=np.nanmin([*values, 0.6]))
        chart = Chart(axes.leads(int(scores["lead_h"].max())), y, TITLES[metric], left=44)
        if metric in AIMS:
            chart.segments((0, chart.x.high), (AIMS[metric], AIMS[metric]), RULE)
        for label in reversed(looks):
            chart.line(curves[label]["lead_h"], curves[label][metric], looks[label])
        panels.append(chart)
    return Figure(panels, looks, columns=min(2, len(panels)))


def station_boxes(by_station: pd.DataFrame, labels: list[str]) -> Figure:
    panels, row = [], np.arange(len(labels))
    for metric in ("mae", "rmse", "wape", "correlation"):
        spread = (
            by_station.groupby("label")[metric].quantile([0.05, 0.25, 0.5, 0.75, 0.95]).unstack()
        )
        least, low, median, high, most = spread.reindex(labels).to_numpy().T
        x = axes.numbers([least, most], zero=False)
        chart = Chart(
            x, axes.rows(labels), TITLES[metric], 24 * len(labels), left=axes.room_for(labels)
        )
        chart.segments((least, most), (row, row), RULE)
        chart.boxes((low, high), (row - 0.3, row + 0.3), PALE_BLUE, stroke=BLUE)
        chart.segments((median, median), (row - 0.3, row + 0.3), Look(INK))
        panels.append(chart)
    return Figure(panels, columns=2)


def taylor_diagram(scores: pd.DataFrame, looks: Mapping[str, Look]) -> Figure:
    """Radius is the forecast's standard deviation, and angle its correlation with the truth."""
    observed = scores["observed_std"].iloc[0]
    radii = axes.numbers([1.05 * observed, scores["forecast_std"].max()])
    reach, least = radii.high, min(0, np.floor(10 * scores["correlation"].fillna(0).min()) / 10)
    x = Axis(1.1 * least * reach, 1.1 * reach, radii.labels, "Standard deviation (µg/m³)", ())
    chart = Chart(x, Axis(0, 1.1 * reach), aspect=1 - least, left=16)

    sweep, faint = np.linspace(0, np.arccos(least), 60), Look(GRID, width=1)
    for radius in list(radii.labels)[1:]:
        chart.line(radius * np.cos(sweep), radius * np.sin(sweep), faint)
        half = np.linspace(0, np.pi, 90)
        across, up = observed + radius * np.cos(half), radius * np.sin(half)
        inside = (np.hypot(across, up) <= reach) & (across >= least * np.hypot(across, up))
        chart.line(across, np.where(inside, up, np.nan), Look(MUTED, dash="2 4", width=1))
        if inside.any():
            middle = np.flatnonzero(inside)[inside.sum() // 3]
            chart.text(across[middle], up[middle], radii.labels[radius], fill=MUTED)
    for cosine in (0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99, 1):
        across, up = reach * cosine, reach * np.sqrt(1 - cosine**2)
        chart.segments((0, across), (0, up), faint)
        if cosine < 1:
            chart.text(1.05 * across, 1.05 * up, f"{cosine:g}", fill=MUTED)
    chart.text(0.76 * reach, 0.8 * reach, "Correlation", "start", fill=MUTED)

    points = {"observed": Look(INK, STAR, width=0)}
    chart.markers(observed, 0, points["observed"])
    for row in scores.set_index("label").loc[list(looks)].itertuples():
        angle = np.arccos(np.clip(np.nan_to_num(row.correlation), -1, 1))
        look = points[row.Index] = Look(looks[row.Index].colour, looks[row.Index].marker, width=0)
        chart.markers(row.forecast_std * np.cos(angle), row.forecast_std * np.sin(angle), look)
    return Figure([chart], points)
