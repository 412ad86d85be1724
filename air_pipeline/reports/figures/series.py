"""Values over time, and forecasts beside what happened."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from air_pipeline.reports import words
from air_pipeline.reports.figures import axes
from air_pipeline.reports.figures.axes import Axis
from air_pipeline.reports.figures.chart import Chart
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.style import (
    FORECAST,
    INK,
    MUTED,
    OBSERVED,
    ORANGE,
    Look,
    Looks,
    Scale,
)

DETAIL = pd.Timedelta(days=7)  # on either side of the peak
PAIR = {"observed": OBSERVED, "forecast": FORECAST}
EVENT = Look(ORANGE, dash="4 4", width=1.2)


def over_time(
    rows: pd.DataFrame, looks: Looks, title: str, x: Axis | None = None, y: Axis | None = None
) -> Chart:
    """`rows` are indexed by time, with a column for each of the looks."""
    days = axes.day_numbers(rows.index)
    chart = Chart(x or axes.dates(days), y or axes.numbers(rows[list(looks)]), title)
    for column, look in reversed(looks.items()):
        chart.line(days.clip(chart.x.low, chart.x.high), rows[column], look)
    return chart


def mark_events(chart: Chart, events: Mapping[pd.Timestamp, str]) -> None:
    """A line at each time on the chart. A label that would touch the one before is left out."""
    labelled = -1.0
    for day, label in sorted(zip(axes.day_numbers(list(events)), events.values(), strict=True)):
        if 0 <= (share := float(chart.x.share(day))) <= 1:
            chart.segments((day, day), (chart.y.low, chart.y.high), EVENT)
            if share > labelled + 0.08:
                chart.text(day, chart.y.high, label, "start", (3, 6), fill=ORANGE, font_weight=600)
                labelled = share


def observed_and_forecast(series: Mapping[str, pd.DataFrame]) -> Figure:
    """For each title the whole period and, if that is long, the fortnight around its peak."""
    panels, thinner = [], PAIR | {"forecast": Look(FORECAST.colour, width=1.8)}
    for title, rows in series.items():
        peak = rows["observed"].fillna(0).idxmax()
        panels.append(whole := over_time(rows, thinner, f"{title} (µg/m³)"))
        if rows.index[-1] - rows.index[0] > 3 * DETAIL:
            detail = rows[peak - DETAIL : peak + DETAIL]
            panels.append(over_time(detail, PAIR, "Around its peak", y=whole.y))
    return Figure(panels, PAIR, columns=2)


def days_axis(issued: pd.Timestamp, before_h: int, ahead_h: int) -> Axis:
    """Hours from the issue time, with a line between local days and each day's name."""
    hours = np.arange(-before_h, ahead_h + 0.25, 0.25)
    clock = (issued + pd.to_timedelta(hours, "h")).tz_localize(None)
    days = pd.Series(hours).groupby(clock.floor("D")).agg(["min", "max"])
    named = days[days["max"] - days["min"] >= 0.1 * np.ptp(hours)]
    if len(days) > axes.MOST_TICKS + 1:
        named = days.iloc[1 : -1 : -(-len(days) // axes.MOST_TICKS)]
    labels = {row.mean(): words.weekday(day) for day, row in named.iterrows()}
    return Axis(-before_h, ahead_h, labels, lines=list(days["min"][1:]))


def station_frame(x: Axis, y: Axis, scale: Scale) -> Chart:
    """The index's bands, and empty lines for a script to fill with a station's numbers."""
    chart = Chart(x, y, height=210, left=34)
    edge = x.high + 0.005 * (x.high - x.low), x.high + 0.025 * (x.high - x.low)
    for category in (c for c in scale.categories if c.low < y.high):
        span = category.low, min(category.high, y.high)
        chart.boxes((x.low, x.high), span, category.colour, fill_opacity=0.09)
        chart.boxes(edge, span, category.colour)
    chart.segments((0, 0), (0, y.high), Look(MUTED, dash="3 3", width=1))
    chart.area([], [], FORECAST.colour, fill_opacity=0.2, class_="band")
    chart.line([], [], OBSERVED, class_="observed")
    chart.line([], [], FORECAST, class_="median")
    chart.line([], [], Look(INK, width=1), class_="cursor")
    chart.line([], [], Look(FORECAST.colour, width=9), class_="point")
    return chart


def time_strip(x: Axis, step_h: int, levels: np.ndarray, scale: Scale) -> Chart:
    """A block for each step, in the colour of its level and as tall."""
    chart = Chart(x, Axis(0, len(scale.categories) + 1), height=22, left=10)
    for level, category in enumerate(scale.categories):
        starts = step_h * np.flatnonzero(levels == level)
        crisp = {"shape_rendering": "crispEdges"}
        chart.boxes((starts, starts + step_h), (0, level + 2), category.colour, **crisp)
    return chart


def network_forecast(steps: pd.DataFrame, timezone: str) -> Figure:
    """The stations' mean and their highest, at each step."""
    rows = steps.groupby("time")["pm25"].agg(["mean", "max"]).tz_convert(timezone)
    looks = {"mean of the stations": FORECAST, "highest": Look(ORANGE, dash="5 4")}
    return Figure([over_time(rows.set_axis(list(looks), axis=1), looks, "PM2.5 (µg/m³)")], looks)
