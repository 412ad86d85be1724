"""Figures on station coordinates. They need no map tiles."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from air_pipeline.graphs.distances import KM_PER_DEGREE
from air_pipeline.reports import words
from air_pipeline.reports.figures import axes
from air_pipeline.reports.figures.axes import Axis
from air_pipeline.reports.figures.chart import Chart
from air_pipeline.reports.figures.figure import Figure
from air_pipeline.reports.figures.style import GRID, INK, MUTED, ORANGE, Look, looks_of
from air_pipeline.reports.figures.svg import element

ERROR_COLOURS = ("#fde9c4", "#f7c173", "#e8893a", "#b9501c", "#6e2a0c")
MOST_NUMBERED = 60  # stations whose discs have room for a number
DISC_SHARE = 0.068  # of the map's width, which is a disc and a gap on a phone
RING = "M-9 0a9 9 0 1 0 18 0a9 9 0 1 0-18 0a9 9 0 1 1 18 0a9 9 0 1 1-18 0"  # there and back
LAND = "#f5f7f9"


class Map:
    """A sheet around the stations, on which a kilometre is as long either way at its middle."""

    def __init__(self, stations: pd.DataFrame, least_aspect: float = 1) -> None:
        longitude, self.north = (stations[c].to_numpy(float) for c in ("longitude", "latitude"))
        wrapped = longitude % 360  # for a network across the date line
        self.east = wrapped if np.ptp(wrapped) < np.ptp(longitude) - 1 else longitude
        middle = [(values.min() + values.max()) / 2 for values in (self.east, self.north)]
        self.squeeze = max(0.05, np.cos(np.radians(middle[1])))
        width, height = np.maximum([np.ptp(self.east) * self.squeeze, np.ptp(self.north)], 0.02)
        aspect = float(np.clip(width / height, least_aspect, 1.25))
        height = 1.16 * max(height, width / aspect)
        x, y = (
            Axis(centre - span / 2, centre + span / 2)
            for centre, span in zip(middle, (height * aspect / self.squeeze, height), strict=True)
        )
        self.chart = Chart(x, y, aspect=aspect, left=0)
        self.diameter = dot_diameter(len(stations))
        self._draw_sheet()

    def _draw_sheet(self) -> None:
        chart, x, y = self.chart, self.chart.x, self.chart.y
        chart.boxes((x.low, x.high), (y.low, y.high), LAND, stroke=GRID)
        rule, write = Look(GRID, width=1), partial(chart.text, halo=False, fill=MUTED, font_size=10)
        for east in _graticule(x):
            chart.segments((east, east), (y.low, y.high), rule)
            label = _degrees((east + 180) % 360 - 180, "EW")
            write(east, y.high, label, "start", (3, 8))
        for north in _graticule(y):
            chart.segments((x.low, x.high), (north, north), rule)
            write(x.low, north, _degrees(north, "NS"), "start", (3, -7))

    def with_scale(self, chart: Chart | None = None) -> Chart:
        chart = chart or self.chart
        across_km = (chart.x.high - chart.x.low) * self.squeeze * KM_PER_DEGREE
        km = axes.round_step(across_km / 12)
        start, end = f"{96 - 100 * km / across_km:.2f}%", "96%"
        chart.marks += [
            element("line", x1=start, x2=end, y1="97%", y2="97%", stroke=INK, stroke_width=2),
            element("text", f"{km:g} km", x=end, y="97%", dy=-6, text_anchor="end", data_km=km),
        ]
        return chart

    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        """The stations, pushed apart until numbered discs no longer overlap."""
        places = np.c_[self.east * self.squeeze, self.north]
        room = DISC_SHARE * (self.chart.x.high - self.chart.x.low) * self.squeeze
        places += np.random.default_rng(0).normal(0, room / 1000, places.shape)
        edges = np.array([[a.low, a.high] for a in (self.chart.x, self.chart.y)]).T
        edges = edges * (self.squeeze, 1) + [[room / 2], [-room / 2]]
        for _ in range(150):
            apart = places[:, None] - places
            distance = np.linalg.norm(apart, axis=-1, keepdims=True) + 1e-12
            push = 0.3 * (apart / distance * (room - distance).clip(0)).sum(axis=1)
            places = (places + push).clip(*edges)
        return places[:, 0] / self.squeeze, places[:, 1]


def dot_diameter(stations: int) -> float:
    return float(np.clip(110 / np.sqrt(stations), 4, 14))


def station_map(stations: pd.DataFrame) -> Chart:
    """A blank disc for each station, in their order, in a view that a script can enlarge."""
    sheet = Map(stations, least_aspect=1.08)
    chart, east, north = sheet.chart, sheet.east, sheet.north
    if is_numbered := len(stations) <= MOST_NUMBERED:
        east, north = sheet.spread()
        chart.segments((sheet.east, east), (sheet.north, north), Look(MUTED, width=0.7))
    for x, y in map(chart.at, east, north):
        number = [element("text", x=x, y=y, dy="0.35em")] * is_numbered
        chart.marks.append(
            element(
                "g",
                element("circle", cx=x, cy=y, r="2.7%" if is_numbered else None),
                *number,
                class_="station",
            )
        )
    view = element("svg", chart.svg(class_="view"), overflow="hidden")
    return sheet.with_scale(replace(chart, marks=[view]))


def error_map(stations: pd.DataFrame) -> Figure:
    """`stations` has each station's `mae`. The best and the worst are named."""
    sheet, mae = Map(stations), stations["mae"].to_numpy()
    edges = np.unique(np.quantile(mae, np.linspace(0, 1, len(ERROR_COLOURS) + 1)).round(1))
    classes = edges[1:-1].searchsorted(mae)
    legend = {}
    for level in np.unique(classes):
        chosen, size = classes == level, sheet.diameter * (0.7 + 0.15 * level)
        for colour, diameter in ((MUTED, size + 1), (ERROR_COLOURS[level], size)):
            sheet.chart.dots(sheet.east[chosen], sheet.north[chosen], colour, diameter)
        legend[f"{mae[chosen].min():.1f}–{mae[chosen].max():.1f}"] = ERROR_COLOURS[level]
    for row in {mae.argmin(), mae.argmax()}:
        label = f"{words.station_names(stations).iloc[row]}: {mae[row]:.1f}"
        side = 1 if sheet.chart.x.share(sheet.east[row]) < 0.5 else -1
        place = sheet.east[row], sheet.north[row]
        sheet.chart.markers(*place, Look(INK, RING))
        sheet.chart.text(*place, label, "start" if side > 0 else "end", (side * 13, 0))
    return Figure([sheet.with_scale()], legend)


def directed_graph(stations: pd.DataFrame, edges: pd.DataFrame) -> Figure:
    """A one-way edge is a wedge, which points to the station that reads."""
    sheet, ids = Map(stations), pd.Index(stations["station"])
    reader, read = (ids.get_indexer(edges[column]) for column in ("station", "neighbour"))
    mutual = np.isin(reader * len(ids) + read, read * len(ids) + reader)
    once, both = mutual & (reader < read), Look(MUTED, width=0.8)
    east, north = ((v[read[once]], v[reader[once]]) for v in (sheet.east, sheet.north))
    sheet.chart.segments(east, north, both)

    places = sheet.east * sheet.squeeze + 1j * sheet.north
    tail, tip = places[read[~mutual]], places[reader[~mutual]]
    half_width = (sheet.chart.y.high - sheet.chart.y.low) * sheet.diameter / 3000
    side = 1j * half_width * np.exp(1j * np.angle(tip - tail))
    wedges = np.c_[tail + side, tip, tail - side, tip * np.nan]
    sheet.chart.area(wedges.real / sheet.squeeze, wedges.imag, ORANGE, fill_opacity=0.6)
    sheet.chart.dots(sheet.east, sheet.north, INK, sheet.diameter / 2)
    return Figure([sheet.with_scale()], {"both ways": both, "one way": ORANGE})


def group_map(stations: pd.DataFrame) -> Figure:
    """`stations` has each station's most probable `group`."""
    sheet, groups = Map(stations), stations["group"].to_numpy()
    looks = looks_of(f"Group {group}" for group in np.unique(groups))
    for group, look in zip(np.unique(groups), looks.values(), strict=True):
        sheet.chart.markers(sheet.east[groups == group], sheet.north[groups == group], look)
    return Figure([sheet.with_scale()], {k: replace(v, width=0) for k, v in looks.items()})


def _graticule(axis: Axis) -> list[float]:
    ticks = axes.numbers([axis.low, axis.high], zero=False).labels
    return [tick for tick in ticks if 0.07 < axis.share(tick) < 0.9]


def _degrees(value: float, hemispheres: str) -> str:
    return f"{round(abs(value), 6):g}°{hemispheres[int(value < 0)]}"
