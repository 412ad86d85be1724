"""Means and spreads of the training period, for standardising."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from air_pipeline.variables import POLLUTANTS, WEATHER_CHANNELS
from air_pipeline.windows.panel import Panel

OFFSET_SHARE = 0.2
MIN_SPREAD = 1e-3
MAX_LOG = 10.0  # e^10 is far above any real concentration, and keeps a gradient finite


@dataclass(frozen=True)
class Scaler:
    """One value per channel, NaN for a channel with no observation in the training period."""

    mean: np.ndarray
    std: np.ndarray
    log_offset: np.ndarray  # a share of the mean, so that log(c + offset) suits clean air too
    log_mean: np.ndarray
    log_std: np.ndarray
    weather_mean: np.ndarray
    weather_std: np.ndarray

    @classmethod
    def fit(cls, training: Panel[np.ndarray]) -> Self:
        pollutants = []
        for channel in range(len(POLLUTANTS)):
            values = training.readings[..., channel][training.observed[..., channel]]
            mean, std = _moments(values)
            offset = np.maximum(OFFSET_SHARE * mean, MIN_SPREAD)
            pollutants.append((mean, std, offset, *_moments(np.log(values + offset))))
        channels = np.moveaxis(training.weather, -1, 0)
        weather = [_moments(values[~np.isnan(values)]) for values in channels]
        return cls(*np.array(pollutants, np.float32).T, *np.array(weather, np.float32).T)

    @property
    def weather_channels(self) -> tuple[str, ...]:
        """The weather channels that the training period has."""
        known = ~np.isnan(self.weather_mean)
        return tuple(name for name, has in zip(WEATHER_CHANNELS, known, strict=True) if has)


def _moments(values: np.ndarray) -> tuple[float, float]:
    if not values.size:
        return np.nan, np.nan
    return values.mean(dtype=float), max(values.std(dtype=float), MIN_SPREAD)
