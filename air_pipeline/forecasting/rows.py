"""Forecast arrays as table rows, the same for a backtest and for an issued forecast."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from air_pipeline.forecasting.calibration import Calibration
from air_pipeline.forecasting.daily import exceedance_probability
from air_pipeline.models.contract import QUANTILES, Forecast, Forecaster
from air_pipeline.models.prediction import predict
from air_pipeline.store.tables import constant
from air_pipeline.windows.days import day_means
from air_pipeline.windows.inputs import Inputs
from air_pipeline.windows.windows import Windows

TIME = pa.timestamp("us", "UTC")
# The median is the column pm25. The 10 to 90% band comes first.
QUANTILE_COLUMNS = {f"pm25_q{100 * q:02.0f}": q for q in (0.1, 0.9, 0.02, 0.25, 0.75, 0.98)}
COLUMN_OF_LEVEL = {0.5: "pm25"} | {level: name for name, level in QUANTILE_COLUMNS.items()}

Columns = dict[str, pa.Array | np.ndarray]


@dataclass(frozen=True)
class Rows:
    steps: pa.Table  # `lead_h` counts to the *end* of a row's step
    days: pa.Table  # means of local days; `lead_day` 1 is the day of issue


def forecast_rows(
    model: Forecaster, windows: Windows[np.ndarray], threshold: float, labels: Mapping[str, str]
) -> Iterator[Rows]:
    """The rows of each chunk of issue times."""
    calibration = Calibration(model, windows) if model.wants_calibration else None
    labels = {**labels, "weather_mode": windows.weather_mode}

    def table(columns: Columns) -> pa.Table:
        rows = len(columns["pm25"])
        return pa.table(columns | {name: constant(text, rows) for name, text in labels.items()})

    for issues in windows.chunks():
        inputs = windows.inputs(issues)
        forecast = predict(model, inputs)
        if calibration:
            forecast = calibration.apply(issues, forecast)
        issued = windows.panel.times(issues).as_unit("us")
        means = day_means(windows.panel, model.context.task, issues, forecast.pm25)
        yield Rows(
            table(_steps(model, issued, forecast, inputs)),
            table(_days(model, issued, forecast.daily, means, threshold)),
        )


def _steps(
    model: Forecaster, issued: pd.DatetimeIndex, forecast: Forecast, inputs: Inputs[np.ndarray]
) -> Columns:
    step_h = model.context.task.step_h
    keys, batch, ahead = _keys(model, issued, forecast.pm25.shape)
    has_weather = np.zeros(len(batch), bool)
    if inputs.weather is not None:
        has_weather = ~np.isnan(inputs.weather).all(axis=-1).ravel()
    return {
        **keys,
        "time": pa.array(
            issued.tz_localize(None).to_numpy()[batch] + ahead * np.timedelta64(step_h, "h"), TIME
        ),
        "lead_h": (ahead + 1) * step_h,
        **_values(forecast.pm25, forecast.quantiles),
        "has_weather": has_weather,
    }


def _days(
    model: Forecaster,
    issued: pd.DatetimeIndex,
    quantiles: np.ndarray | None,
    means: np.ndarray,
    threshold: float,
) -> Columns:
    """A model without a distribution for the day stakes everything on the mean of its steps."""
    if quantiles is None:
        chance = means > threshold
    else:
        means = quantiles[..., QUANTILES.index(0.5)]
        chance = exceedance_probability(quantiles, threshold)
    keys, batch, ahead = _keys(model, issued, means.shape)
    today = issued.tz_convert(model.context.timezone).tz_localize(None).to_numpy().astype("M8[D]")
    return {
        **keys,
        "day": pa.array(today[batch] + ahead, pa.date32()),
        "lead_day": ahead + 1,
        **_values(means, quantiles),
        "threshold": np.full(len(batch), threshold, np.float32),
        "p_exceed": chance.ravel().astype(np.float32),
    }


def _keys(
    model: Forecaster, issued: pd.DatetimeIndex, shape: tuple[int, ...]
) -> tuple[Columns, np.ndarray, np.ndarray]:
    batch, ahead, station = np.indices(shape, np.int32).reshape(3, -1)
    stations = pa.DictionaryArray.from_arrays(station, pa.array(model.context.stations))
    return (
        {"station": stations, "issued": pa.array(issued.tz_localize(None).to_numpy()[batch], TIME)},
        batch,
        ahead,
    )


def _values(pm25: np.ndarray, quantiles: np.ndarray | None) -> Columns:
    columns: Columns = {"pm25": pm25.ravel().astype(np.float32)}
    for name, level in QUANTILE_COLUMNS.items():
        if quantiles is None:
            columns[name] = pa.nulls(pm25.size, pa.float32())
        else:
            columns[name] = quantiles[..., QUANTILES.index(level)].ravel().astype(np.float32)
    return columns
