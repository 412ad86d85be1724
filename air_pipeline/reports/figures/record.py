"""What the record holds: its gaps, its calendar, its cycles and its winds."""

import calendar

import numpy as np
import pandas as pd

from air_pipeline.reports.figures import axes
from air_pipeline.reports.figures.axes import Axis
from air_pipeline.reports.figures.chart import Chart
from air_pipeline.reports.figures.figure import Figure, scale_legend
from air_pipeline.reports.figures.style import (
    FORECAST,
    GRID,
    INK,
    MUTED,
    PAPER,
    Look,
    Scale,
)
from air_pipeline.reports.survey import SECTORS
from air_pipeline.windows.days import MIN_DAY_SHARE

COVERAGE = {"18 hours or more": "#dcebf4", "fewer": "#e8893a", "none": "#3a2a22"}
MOST_NAMED, MOST_ROWS = 60, 200
NAME_LENGTH = 14


def coverage_grid(hours: pd.DataFrame) -> Figure:
    """`hours` with PM2.5, by station name and day. Of too many stations, it takes every few."""
    grid = hours.to_numpy(float)[
        np.unique(np.linspace(0, len(hours) - 1, MOST_ROWS).round().astype(int))
    ]
    levels = (grid < MIN_DAY_SHARE * 24).astype(int) + (grid == 0)

    days = axes.day_numbers(hours.columns)
    edges = np.linspace(days[0], days[-1] + 1, grid.shape[1] + 1)
    if len(hours) <= MOST_NAMED:
        names = [n if len(n) <= NAME_LENGTH else f"{n[: NAME_LENGTH - 1]}…" for n in hours.index]
        chart = Chart(
            axes.dates(edges), axes.rows(names), height=15 * len(names), left=axes.room_for(names)
        )
    else:
        ends: dict[float, str] = {0: "most", len(grid) - 1: "least"}
        chart = Chart(axes.dates(edges), Axis(len(grid) - 0.5, -0.5, ends, lines=()), height=400)
    full, *others = COVERAGE.values()
    chart.boxes((edges[0], edges[-1]), (chart.y.low, chart.y.high), full)
    half = 0.44 if len(hours) <= MOST_NAMED else 0.5
    for level, colour in enumerate(others, start=1):
        changes = np.diff(np.pad(levels == level, ((0, 0), (1, 1))).astype(int))
        (row, start), (_, end) = np.nonzero(changes > 0), np.nonzero(changes < 0)
        chart.boxes((edges[start], edges[end]), (row - half, row + half), colour)
    return Figure([chart], COVERAGE)


def calendar_plot(means: pd.Series, scale: Scale) -> Figure:
    """A panel per month, with each day's mean written on its category's colour."""
    x = Axis(-0.5, 6.5, lines=())
    panels = []
    for month, days in means.groupby(means.index.to_period("M")):
        chart = Chart(x, Axis(5.5, -1.3), month.strftime("%B %Y"), height=150, left=0)
        for column, name in enumerate(calendar.day_abbr):
            chart.text(column, -0.95, name[0], halo=False, fill=MUTED, font_size=10)
        days = days.reindex(pd.date_range(month.start_time, periods=month.days_in_month))
        row, column = np.divmod(np.arange(len(days)) + month.start_time.weekday(), 7)
        levels = np.where(days.isna(), -1, scale.levels(days.to_numpy()))
        for level in np.unique(levels):
            across, down = column[levels == level], row[levels == level]
            colour = scale.categories[level].colour if level >= 0 else "#f1f3f5"
            chart.boxes(
                (across - 0.5, across + 0.5), (down - 0.5, down + 0.5), colour, stroke=PAPER
            )
        for day in np.flatnonzero(levels >= 0):
            ink, value = scale.categories[levels[day]].ink, f"{days.iloc[day]:.0f}"
            chart.text(column[day], row[day], value, halo=False, fill=ink, font_size=11)
        panels.append(chart)
    return Figure(panels, scale_legend(scale), columns=4)


def cycles(hourly: pd.Series) -> Figure:
    """The network's hourly mean, by local time. Months appear once the record has half of them."""
    time = hourly.index
    kinds = {
        "By hour of the day": (time.hour, Axis(0, 23, {h: f"{h:02}:00" for h in range(0, 24, 6)})),
        "By day of the week": (time.day_of_week, axes.places(list(calendar.day_abbr))),
    }
    if time.month.nunique() >= 6:
        kinds["By month"] = time.month - 1, axes.places([m[0] for m in calendar.month_abbr[1:]])
    looks, panels = {"mean": FORECAST, "median": Look(MUTED, dash="5 4", width=1.5)}, []
    for title, (key, x) in kinds.items():
        rows = hourly.groupby(key).agg(list(looks))
        chart = Chart(x, axes.numbers(rows, zero=False), f"{title} (µg/m³)")
        for column, look in looks.items():
            chart.line(rows.index, rows[column], look)
        panels.append(chart)
    return Figure(panels, looks, columns=len(panels))


def pollution_rose(winds: pd.DataFrame, scale: Scale) -> Figure:
    """`winds` has the `hours` at each whole `pm25`, by `sector` clockwise from north."""
    levels = scale.levels(winds["pm25"].to_numpy())
    hours = np.zeros((SECTORS, len(scale.categories)))
    np.add.at(hours, (winds["sector"], levels), winds["hours"])
    stacked = hours.cumsum(axis=1) / hours.sum()
    colours = [category.colour for category in scale.categories]
    totals = np.bincount(winds["sector"], winds["pm25"] * winds["hours"], SECTORS)
    means = totals / hours.sum(axis=1).clip(1)
    panels = [
        _rose("Share of hours", stacked, colours, ".0%"),
        _rose("Mean PM2.5 (µg/m³)", means[:, None], ["#8dbbdb"], ",g"),
    ]
    return Figure(panels, scale_legend(scale), columns=2)


def _rose(title: str, lengths: np.ndarray, colours: list[str], form: str) -> Chart:
    """`lengths` are (sector, colour), each reaching from the centre."""
    rings = axes.numbers(lengths, form=form)
    axis = Axis(-1.14 * rings.high, 1.14 * rings.high)
    chart, around = Chart(axis, axis, title, aspect=1, left=8), np.linspace(0, 2 * np.pi, 73)
    for radius in rings.labels:
        chart.line(radius * np.sin(around), radius * np.cos(around), Look(GRID, width=1))
    angles = (np.arange(SECTORS)[:, None] + np.linspace(-0.43, 0.43, 7)) * 2 * np.pi / SECTORS
    reach = np.array([0, 1, 1, 1, 1, 1, 1, 1, 0, np.nan])
    angles = np.pad(angles, ((0, 0), (1, 2)))
    for length, colour in reversed(list(zip(lengths.T, colours, strict=True))):
        radii = length[:, None] * reach
        chart.area(
            radii * np.sin(angles), radii * np.cos(angles), colour, stroke=PAPER, stroke_width=0.5
        )
    emptiest = 2 * np.pi / SECTORS * (lengths[:, -1].argmin() + 0.5)
    for radius, label in list(rings.labels.items())[:0:-2]:
        chart.text(radius * np.sin(emptiest), radius * np.cos(emptiest), label, fill=MUTED)
    for name, (east, north) in {"N": (0, 1), "E": (1, 0), "S": (0, -1), "W": (-1, 0)}.items():
        chart.text(
            0.95 * axis.high * east, 0.95 * axis.high * north, name, fill=INK, font_weight=600
        )
    return chart
