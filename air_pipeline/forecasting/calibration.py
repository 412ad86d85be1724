"""Widening or narrowing a model's quantiles by its recent errors, as known at each issue time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from air_pipeline.models.contract import QUANTILES, Forecast, Forecaster
from air_pipeline.models.prediction import predict_chunks
from air_pipeline.windows.days import day_means
from air_pipeline.windows.windows import Windows

MEMORY = pd.Timedelta(days=30)
HINDCAST_EVERY_H = 6
HALF_TRUST_DAYS = 2  # this much evidence moves the spread half way
FIRST_BAND_H = 6  # leads are calibrated in bands: up to this, then by day
LOW, MEDIAN, HIGH = (QUANTILES.index(level) for level in (0.1, 0.5, 0.9))
COVERAGE = QUANTILES[HIGH] - QUANTILES[LOW]
FACTORS = np.geomspace(1 / 4, 4, 81)


class Calibration:
    """Hindcasts the recent past, and notes how far each band had to stretch to hold the truth.

    Hindcasts start after the training period, where errors would flatter the model. The result
    depends only on what had arrived by an issue time, so a live forecast equals its backtest.
    """

    def __init__(self, model: Forecaster, windows: Windows[np.ndarray]) -> None:
        task, panel = model.context.task, windows.panel
        self.offset = model.context.scaler.log_offset[0]
        self.memory = MEMORY.days * task.steps_per_day
        self.half_trust = HALF_TRUST_DAYS * task.steps_per_day
        lead_h = (np.arange(task.horizon) + 1) * task.step_h
        self.band = np.where(lead_h <= FIRST_BAND_H, 0, (lead_h + 23) // 24)
        self.day_band = self.band.max() + 1 + np.arange(task.horizon_h // 24)

        earliest = [windows.issues[0] - self.memory - task.horizon, model.needs.reach]
        if model.context.trained_until:
            earliest.append(panel.step_at(model.context.trained_until))
        self.first = max(earliest)
        issues = np.arange(self.first, windows.issues[-1])
        issues = issues[panel.times(issues).hour % HINDCAST_EVERY_H == 0]

        # counts[k, band, i]: errors that became known at step k and needed FACTORS[i].
        delay = -(-task.delay_h // task.step_h)
        steps = max(0, windows.issues[-1] - self.first) + task.horizon + delay + 2
        bands = self.band.max() + 1 + len(self.day_band)
        self.counts = np.zeros((steps, bands, len(FACTORS)), np.int64)
        for chunk, forecast in predict_chunks(model, replace(windows, issues=issues)):
            assert forecast.quantiles is not None and forecast.daily is not None
            targets, start = windows.targets(chunk), chunk[:, None] - self.first + delay
            self._note(forecast.quantiles, targets, start + 1 + np.arange(task.horizon), self.band)
            hours_left = 24 * (np.arange(len(self.day_band)) + 1) - panel.hour[chunk, None]
            day_ends = start - (-hours_left // task.step_h)
            self._note(
                forecast.daily, day_means(panel, task, chunk, targets), day_ends, self.day_band
            )

    def apply(self, issues: np.ndarray, forecast: Forecast) -> Forecast:
        assert forecast.quantiles is not None and forecast.daily is not None
        factors = np.stack([self._factors(issue) for issue in issues])
        return Forecast(
            forecast.pm25,
            self._stretched(forecast.quantiles, factors[:, self.band]),
            self._stretched(forecast.daily, factors[:, self.day_band]),
        )

    def _note(
        self, quantiles: np.ndarray, truth: np.ndarray, known: np.ndarray, band: np.ndarray
    ) -> None:
        low, median, high = (np.log(quantiles[..., i] + self.offset) for i in (LOW, MEDIAN, HIGH))
        error = np.log(truth + self.offset) - median
        needed = np.abs(error) / (np.where(error > 0, high - median, median - low) + 1e-6)
        window, lead, _ = where = np.nonzero(~np.isnan(needed))
        index = FACTORS.searchsorted(needed[where]).clip(max=len(FACTORS) - 1)
        np.add.at(self.counts, (known[window, lead], band[lead], index), 1)

    def _factors(self, issue: int) -> np.ndarray:
        end = max(0, issue - self.first + 1)
        counts = self.counts[max(0, end - self.memory) : end]
        below = counts.sum(axis=0).cumsum(axis=-1)
        factors = FACTORS[(below >= COVERAGE * below[:, -1:]).argmax(axis=-1)]
        any_error = counts.any(axis=-1)
        evidence = np.logical_or.accumulate(any_error, axis=0).sum(axis=0)
        return factors ** (evidence / (evidence + self.half_trust))

    def _stretched(self, quantiles: np.ndarray, factors: np.ndarray) -> np.ndarray:
        median = quantiles[..., MEDIAN : MEDIAN + 1]
        ratio = (quantiles + self.offset) / (median + self.offset)
        stretch = ratio ** factors[..., None, None].astype(np.float32) - 1
        return np.maximum(median + (median + self.offset) * stretch, 0)
