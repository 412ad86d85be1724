"""A toy atmosphere: sources emit, wind carries, and ventilation and rain clear the air."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from air_pipeline.graphs.distances import KM_PER_DEGREE
from air_pipeline.variables import POLLUTANTS
from air_pipeline.windows.degrading import persistent

FORECAST_H = 96
SPIN_UP = pd.Timedelta(days=20)


def simulated_stations(count: int, seed: int) -> pd.DataFrame:
    """Stations scattered at a city's density, around a point in the open Atlantic."""
    spread = 0.05 * np.sqrt(count)
    places = np.random.default_rng(seed).uniform(-spread, spread, (count, 2)) + np.array([35, -40])
    numbers = [f"{number:02}" for number in range(1, count + 1)]
    return pd.DataFrame(
        {
            "station": [f"sim-{number}" for number in numbers],
            "latitude": places[:, 0].round(4),
            "longitude": places[:, 1].round(4),
            "name": [f"Simulated station {number}" for number in numbers],
        }
    )


class Simulation:
    """Hourly readings and weather for [start, end). Each table is made when it is first used.

    Each day's noise is seeded by its date, so a later `end` only adds hours.
    """

    def __init__(
        self, stations: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp, seed: int
    ) -> None:
        first, last = (start - SPIN_UP).floor("D"), end.ceil("D") + pd.Timedelta(hours=FORECAST_H)
        self._hours = pd.date_range(first, last, freq="h", inclusive="left", unit="us")
        self._kept = (self._hours >= start) & (self._hours < end)
        self._stations, self._seed = pd.Index(stations["station"], dtype="str"), seed
        self._places = stations[["latitude", "longitude"]].to_numpy()
        self._drivers = _drift(_noise(self._hours, seed, 0, 5), memory_h=30)
        self._weather = _weather(self._hours, self._drivers)

    @cached_property
    def readings(self) -> pd.DataFrame:
        hours, kept, count = self._hours, self._kept, len(self._stations)
        pm25 = _transport(hours, self._weather, self._places, self._seed)
        keys = {
            "station": self._stations[np.tile(np.arange(count), kept.sum())],
            "time": hours[kept].repeat(count),
        }
        values = {name: v[kept].ravel() for name, v in _instruments(hours, pm25, self._seed)}
        return pd.DataFrame(keys | values, copy=False)

    @cached_property
    def weather(self) -> pd.DataFrame:
        rows = self._weather[self._kept].round(1)
        return self._at_mast(rows.assign(time=self._hours[self._kept]))

    @cached_property
    def weather_forecasts(self) -> pd.DataFrame:
        """Issued each midnight, and worse with every day of lead."""
        issues = np.flatnonzero(self._kept & (self._hours.hour == 0))
        return self._at_mast(_weather_forecasts(self._hours, self._drivers, issues, self._seed))

    def _at_mast(self, rows: pd.DataFrame) -> pd.DataFrame:
        latitude, longitude = self._places.mean(axis=0)
        return rows.assign(location="sim-mast", latitude=latitude, longitude=longitude)


def simulate(
    stations: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp, seed: int
) -> Simulation:
    return Simulation(stations, start, end, seed)


def _weather_forecasts(
    hours: pd.DatetimeIndex, drivers: np.ndarray, issues: np.ndarray, seed: int
) -> pd.DataFrame:
    valid = (issues[:, None] + np.arange(FORECAST_H)).ravel()
    days = (np.random.default_rng([seed, 9, day.toordinal()]) for day in hours[issues])
    errors = [_drift(day.standard_normal((FORECAST_H, 5)), memory_h=12) for day in days]
    size = np.linspace(0.2, 0.7, FORECAST_H)[:, None]
    wrong = drivers[valid] + (size * np.reshape(errors, (-1, FORECAST_H, 5))).reshape(-1, 5)
    times = {"time": hours[valid], "issued": hours[issues].repeat(FORECAST_H)}
    return _weather(hours[valid], wrong).round(1).assign(**times)


def _noise(hours: pd.DatetimeIndex, seed: int, stream: int, width: int) -> np.ndarray:
    days = (np.random.default_rng([seed, stream, day.toordinal()]) for day in hours[::24])
    return np.concatenate([day.standard_normal((24, width)) for day in days])


def _drift(noise: np.ndarray, memory_h: float) -> np.ndarray:
    """Noise of unit variance that forgets itself in about `memory_h` hours."""
    return persistent(noise, np.exp(-1 / memory_h))


def _weather(hours: pd.DatetimeIndex, drivers: np.ndarray) -> pd.DataFrame:
    u, v, warmth, moisture, high = drivers.T
    u, v = 2.2 * u + 0.5, 2.2 * v
    sun = np.cos(2 * np.pi * (hours.hour.to_numpy() - 14) / 24)
    summer = np.cos(2 * np.pi * (hours.day_of_year.to_numpy() - 200) / 365)
    return pd.DataFrame(
        {
            "temperature": 12 + 10 * summer + 4 * sun + 3 * warmth,
            "pressure": 1013 + 7 * high,
            "humidity": np.clip(62 + 15 * moisture - 12 * sun, 5, 100),
            "wind_speed": np.hypot(u, v),
            "wind_direction": np.degrees(np.arctan2(-u, -v)) % 360,
            "precipitation": 2 * np.maximum(moisture - 1.3, 0),
            "boundary_layer_height": 550 * np.exp(0.6 * sun - 0.3 * high),
        }
    )


def _transport(
    hours: pd.DatetimeIndex, weather: pd.DataFrame, places: np.ndarray, seed: int
) -> np.ndarray:
    """(time, station) PM2.5: a regional mass balance, plus plumes blown in from three sources."""
    speed, rain = weather["wind_speed"].to_numpy(), weather["precipitation"].to_numpy()
    origin = np.radians(weather["wind_direction"].to_numpy())
    towards = -np.stack([np.cos(origin), np.sin(origin)], axis=1)  # north, east

    rng = np.random.default_rng([seed, 1])
    sources = places.mean(axis=0) + rng.normal(0, 0.15, (3, 2))
    offset_km = (places[:, None] - sources) * KM_PER_DEGREE
    km = np.linalg.norm(offset_km, axis=-1) + 1
    downwind = np.einsum("tx,nsx->tns", towards, offset_km) / km
    plumes = (np.maximum(downwind, 0) ** 4 * np.exp(-km / 40)).sum(axis=-1)

    rush = 1 + 0.3 * np.cos(4 * np.pi * (hours.hour.to_numpy() - 8) / 24)
    activity = rush * np.where(hours.day_of_week < 5, 1, 0.8)
    mixing = np.sqrt(550 / weather["boundary_layer_height"].to_numpy())
    local = rng.uniform(0.7, 1.3, len(places))
    gain = (activity * mixing)[:, None] * (2.6 * local + 2.5 * plumes)
    kept = np.exp(-(0.015 + 0.008 * speed**2 + 0.15 * rain))

    pm25 = np.zeros_like(gain)
    for hour in range(1, len(hours)):
        pm25[hour] = kept[hour] * pm25[hour - 1] + gain[hour]
    return pm25


def _instruments(
    hours: pd.DatetimeIndex, pm25: np.ndarray, seed: int
) -> Iterator[tuple[str, np.ndarray]]:
    """What imperfect instruments report: noise, outages, dropped hours and error codes."""
    stations = pm25.shape[1]
    shares = {"pm25": 1.0, "pm10": 1.6, "no2": 0.6, "co": 0.015, "so2": 0.12}
    outage = _drift(_noise(hours, seed, 2, stations), memory_h=24) > 1.9
    for stream, name in enumerate(POLLUTANTS, start=3):
        true = 90 / (1 + pm25 / 40) if name == "o3" else shares[name] * pm25
        error, luck = np.split(_noise(hours, seed, stream, 2 * stations), 2, axis=1)
        values = (true * np.exp(0.12 * _drift(error, memory_h=3))).round(2)
        values[luck < -3.3] = -999
        values[outage | (luck > 2.2)] = np.nan
        yield name, values
