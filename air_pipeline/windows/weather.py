"""From weather at its own locations to weather at the stations."""

import numpy as np
import pandas as pd
import scipy

from air_pipeline.graphs.distances import distance_km, nearest
from air_pipeline.variables import WEATHER_CHANNELS, WEATHER_COLUMNS
from air_pipeline.windows.means import ratio

LOCATIONS_PER_STATION = 4
MAX_DISTANCE_KM = 150
SOFTENING_KM = 5  # keeps a location on top of a station from taking all the weight


class WeatherMapper:
    """Each station takes the inverse-square-distance mean of the nearest locations that report."""

    def __init__(self, rows: pd.DataFrame, coordinates: np.ndarray) -> None:
        self.location = pd.factorize(rows["location"], sort=True)[0]
        places = rows[["latitude", "longitude"]].groupby(self.location).first().to_numpy()
        self.weights = _weights(coordinates, places)
        self.channels = _channels(rows)

    def means(self, chosen: np.ndarray, step: np.ndarray, steps: int) -> np.ndarray:
        """A (time, station, channel) array from the chosen rows, each assigned to a step."""
        stations, locations = self.weights.shape
        result = np.empty((steps, stations, len(WEATHER_CHANNELS)), np.float32)
        inside = (step >= 0) & (step < steps)
        chosen = chosen[inside]
        cell = self.location[chosen] * steps + step[inside]
        for channel, column in enumerate(self.channels):
            values = column[chosen]
            present = ~np.isnan(values)
            total = np.bincount(cell[present], values[present], locations * steps)
            count = np.bincount(cell[present], minlength=locations * steps).reshape(-1, steps)
            means = total.reshape(-1, steps) / np.maximum(count, 1)
            result[..., channel] = ratio(self.weights @ means, self.weights @ (count > 0)).T
        return result


def weather_at_stations(
    rows: pd.DataFrame, row_step: np.ndarray, steps: int, coordinates: np.ndarray
) -> np.ndarray:
    if rows.empty:
        return np.full((steps, len(coordinates), len(WEATHER_CHANNELS)), np.nan, np.float32)
    return WeatherMapper(rows, coordinates).means(np.arange(len(rows)), row_step, steps)


def _channels(rows: pd.DataFrame) -> list[np.ndarray]:
    rows = rows.reindex(columns=list(WEATHER_COLUMNS))
    speed = rows["wind_speed"]
    origin = np.radians(rows["wind_direction"].mask(speed == 0, 0))
    rows = rows.assign(wind_u=-speed * np.sin(origin), wind_v=-speed * np.cos(origin))
    return [rows[name].to_numpy(float) for name in WEATHER_CHANNELS]


def _weights(stations: np.ndarray, places: np.ndarray) -> "scipy.sparse.csr_array":
    chosen = nearest(stations, places, LOCATIONS_PER_STATION)
    km = distance_km(stations[:, None], places[chosen])
    weight = (km <= MAX_DISTANCE_KM) / (km + SOFTENING_KM) ** 2
    station = np.repeat(np.arange(len(stations)), chosen.shape[1])
    return scipy.sparse.csr_array(
        (weight.ravel(), (station, chosen.ravel())), (len(stations), len(places))
    )
