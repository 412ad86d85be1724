"""The forecast page's map, slider and station chart, and the numbers behind them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from air_pipeline.reports import words
from air_pipeline.reports.figures import axes, series
from air_pipeline.reports.figures.chart import SIDE
from air_pipeline.reports.figures.figure import Figure, scale_legend
from air_pipeline.reports.figures.maps import MOST_NUMBERED, dot_diameter, station_map
from air_pipeline.reports.figures.style import PALE_BLUE, Scale
from air_pipeline.reports.page import Explorer
from air_pipeline.windows.build import HOUR

PAST_H = 48  # of readings, before the forecast
LEAST_TOP = 50  # µg/m³, so that clean air looks flat


def explorer(
    steps: pd.DataFrame,
    readings: pd.DataFrame,
    stations: pd.DataFrame,
    scale: Scale,
    opening: tuple[str, pd.Timestamp],
    timezone: str,
) -> Explorer:
    """`stations` has each one's `name` and its `silence`. It opens on a station and a time."""
    median, low, high = (
        steps.pivot(index="station", columns="time", values=column)
        for column in ("pm25", "pm25_q10", "pm25_q90")
    )
    ids = median.max(axis=1).sort_values(kind="stable").index  # the worst are drawn last
    median, low, high = (table.loc[ids] for table in (median, low, high))
    stations, has_band = stations.loc[ids], bool(low.notna().any(axis=None))
    issued, step_h = median.columns[0].tz_convert(timezone), int(steps["lead_h"].min())
    ahead_h = step_h * median.shape[1]
    hours = (readings["time"] - issued) // HOUR
    observed = readings.assign(hour=hours).pivot(index="station", columns="hour", values="pm25")
    observed = observed.reindex(index=ids, columns=range(-PAST_H, 0))

    peaks = pd.concat([observed, median, high], axis=1).max(axis=1).clip(LEAST_TOP)
    tops = [axes.numbers([peak]).high for peak in np.ceil(peaks / 10) * 10]
    heights, frames = np.unique(tops, return_inverse=True)
    x = series.days_axis(issued, PAST_H, ahead_h)
    columns = {
        "name": stations["name"],
        "silence": stations["silence"],
        "frame": frames.tolist(),
        "levels": scale.levels(median.to_numpy()).tolist(),
        "observed": _whole(observed),
        "median": _whole(median),
        "low": _whole(low if has_band else low[[]]),
        "high": _whole(high if has_band else high[[]]),
    }
    data = {
        "stations": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
        "categories": [
            {"name": c.name, "colour": c.colour, "ink": c.ink} for c in scale.categories
        ],
        "times": [_span(time, step_h) for time in median.columns.tz_convert(timezone)],
        "station": ids.get_loc(opening[0]),
        "step": median.columns.get_loc(opening[1]),
        "step_h": step_h,
        "hours": [-PAST_H, ahead_h],
        "tops": heights.tolist(),
        "side": SIDE,
        "radius": 0.55 * dot_diameter(len(ids)),
    }
    typical = scale.levels(median.median().to_numpy())
    key: Mapping = series.PAIR | ({"likely range": PALE_BLUE} if has_band else {})
    return Explorer(
        _caption(scale, stations, step_h, has_band),
        Figure([station_map(stations.reset_index())], scale_legend(scale)),
        series.time_strip(series.days_axis(issued, 0, ahead_h), step_h, typical, scale),
        Figure([series.station_frame(x, axes.numbers([top]), scale) for top in heights], key),
        stations["name"].reset_index(drop=True).sort_values().to_dict(),
        data,
    )


def _whole(values: pd.DataFrame) -> list[list[int | None]]:
    numbers = values.to_numpy(float).round()
    return np.where(np.isnan(numbers), np.array(None), np.nan_to_num(numbers).astype(int)).tolist()


def _span(start: pd.Timestamp, step_h: int) -> str:
    return f"{words.short_day(start)}, {start:%H:%M}–{start + step_h * HOUR:%H:%M}"


def _caption(scale: Scale, stations: pd.DataFrame, step_h: int, has_band: bool) -> str:
    marks = "Larger, darker dots have worse air."
    if len(stations) <= MOST_NUMBERED:
        marks = "Discs that would overlap are moved apart, with a line to their true place."
    marks += " A dashed edge marks a silent station." * bool((stations["silence"] != "").any())
    rating = f"Colours follow the {scale.edition.title}."
    if scale.edition.period == "day":
        rating = (
            f"The index ({scale.edition.title}) rates whole days, so the category of "
            f"{'an hour' if step_h == 1 else f'{step_h} hours'} is only indicative."
        )
    band = " Eight outcomes in ten should fall in the likely range." * has_band
    return (
        f"PM2.5 in µg/m³. Choose a station on the map or from the list. {marks} The strip under "
        f"the slider shows the typical station. {rating}{band}"
    )
