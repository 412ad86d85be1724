"""Air-quality indices of PM2.5 alone. Their bands are data, in indices.toml."""

import tomllib
from collections.abc import Mapping
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np
import pandas as pd

from air_pipeline.forecasting.daily import local_days
from air_pipeline.forecasting.zones import zone_days
from air_pipeline.networks.operation import Scheme
from air_pipeline.networks.schema import Network
from air_pipeline.networks.strict import Strict
from air_pipeline.store.forecasts import Part

Rounding = Literal["down", "nearest", "up"]
COLUMNS = ["aqi", "aqi_category", "aqi_scheme"]


class Edition(Strict):
    scheme: Scheme
    title: str
    since: date = date.min
    period: Literal["day", "hour"]  # of the means that it rates
    categories: tuple[str, ...]
    tops: tuple[float, ...]
    values: tuple[int, ...]
    step: float
    concentration: Rounding = "nearest"
    gaps: bool = False
    rounding: Rounding | None = None
    extrapolates: bool = False

    def band(self, pm25: np.ndarray) -> np.ndarray:
        """The position in `categories` of each concentration."""
        return self._tops[:-1].searchsorted(self._steps(pm25))

    def index(self, pm25: np.ndarray) -> np.ndarray:
        band, values = self.band(pm25), np.array(self.values)
        if self.rounding is None:
            return values[band]
        low, low_value = (np.append(0, ends[:-1] + self.gaps) for ends in (self._tops, values))
        slope = (values - low_value) / (self._tops - low)
        exact = low_value[band] + slope[band] * (self._steps(pm25) - low[band])
        return _whole(exact, self.rounding).clip(0, None if self.extrapolates else values[-1])

    @property
    def _tops(self) -> np.ndarray:
        return _whole(np.array(self.tops) / self.step, "nearest")

    def _steps(self, pm25: np.ndarray) -> np.ndarray:
        return _whole(np.asarray(pm25, float) / self.step, self.concentration)


@cache
def editions() -> list[Edition]:
    text = files("air_pipeline.evaluation").joinpath("indices.toml").read_text(encoding="utf-8")
    return [Edition(**edition) for edition in tomllib.loads(text)["edition"]]


def edition_on(scheme: Scheme, day: date) -> Edition:
    begun = (e for e in editions() if e.scheme == scheme and e.since <= day)
    return max(begun, key=lambda edition: edition.since)


def rated(pm25: pd.Series, days: pd.Series, scheme: Scheme) -> pd.DataFrame:
    """`COLUMNS`, by the edition in force on each day."""
    index = np.zeros(len(pm25), np.int16)
    category, title = np.empty((2, len(pm25)), object)
    for day, rows in days.groupby(days).indices.items():
        edition, values = edition_on(scheme, pd.Timestamp(day).date()), pm25.to_numpy()[rows]
        index[rows], title[rows] = edition.index(values), edition.title
        category[rows] = np.array(edition.categories, object)[edition.band(values)]
    columns = index, pd.array(category, "str"), pd.array(title, "str")
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)), pm25.index)


def with_index(
    tables: Mapping[Part, pd.DataFrame], network: Network, scheme: Scheme
) -> dict[Part, pd.DataFrame]:
    """One forecast's tables, rated.

    A daily index rates the days' means. An hourly one rates the steps, and each day by its worst
    step to come.
    """
    tables = {part: rows.drop(columns=COLUMNS, errors="ignore") for part, rows in tables.items()}
    steps = tables["steps"]
    day = local_days(steps["time"], network.timezone).astype("date32[pyarrow]")
    values: dict[Part, pd.Series] = {p: rows["pm25"] for p, rows in tables.items() if p != "steps"}
    if edition_on(scheme, date.max).period == "hour":
        worst = steps["pm25"].groupby([steps["station"], day]).max()
        values = {"steps": steps["pm25"], "days": _looked_up(worst, tables["days"], "station")}
        if "zones" in tables:
            days = tables["days"].assign(pm25=values["days"])
            zones = zone_days(days, network.zones).set_index(["zone", "day"])["pm25"]
            values["zones"] = _looked_up(zones, tables["zones"], "zone")
    return {
        part: rows.assign(**rated(values[part], rows.get("day", day), scheme))
        if part in values
        else rows
        for part, rows in tables.items()
    }


def _looked_up(values: pd.Series, rows: pd.DataFrame, place: str) -> pd.Series:
    return values.reindex(pd.MultiIndex.from_frame(rows[[place, "day"]])).set_axis(rows.index)


def _whole(values: np.ndarray, rounding: Rounding) -> np.ndarray:
    """Single precision holds 35.4 as 35.400002 and 9.1 as 9.0999994, so noise goes first."""
    values = values.round(3)
    whole = np.ceil(values) if rounding == "up" else np.floor(values + (rounding == "nearest") / 2)
    return whole.astype(np.int64)
