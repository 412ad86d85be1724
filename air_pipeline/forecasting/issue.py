"""One forecast from clean readings. The CLI, the pipeline and a served model all come here."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from air_pipeline.errors import UserError
from air_pipeline.forecasting.calibration import MEMORY
from air_pipeline.forecasting.rows import Rows, forecast_rows
from air_pipeline.models.contract import Forecaster
from air_pipeline.networks.task import Task
from air_pipeline.windows.build import HOUR, build_panel, step_start
from air_pipeline.windows.issued import IssuedWeather
from air_pipeline.windows.outlook import Outlook
from air_pipeline.windows.windows import Windows

FILL_MARGIN = pd.Timedelta(days=14)  # read before a model's oldest input, to fill its gaps from
REPORTING = pd.Timedelta(hours=24)  # a station further behind the newest has no say in the time
WORTH_WAITING = pd.Timedelta(hours=3)


def last_common_hour(last_readings: pd.Series) -> pd.Timestamp:
    """From each station's newest hour, the one to forecast from.

    Going on from the one earliest station would leave all the others a gap to fill. So half of
    them must have reached it or, rather than go far back for that, over a quarter.
    """
    hours = last_readings[last_readings >= last_readings.max() - REPORTING]
    newest_first = hours.sort_values(ascending=False)
    half, quarter = newest_first.iloc[[(len(hours) - 1) // 2, len(hours) // 4]]
    return half if quarter - half <= WORTH_WAITING else quarter


def newest_issue_time(last_reading: pd.Timestamp, task: Task) -> pd.Timestamp:
    """The issue time at which the hour that starts at `last_reading` has just arrived."""
    return step_start(last_reading + (1 + task.delay_h) * HOUR, task.step_h, grid=last_reading)


def history_span(model: Forecaster, issued: pd.Timestamp) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The measuring times (start, exclusive end) that a forecast may and does read."""
    task = model.context.task
    end = issued - task.delay_h * HOUR
    start = end - model.needs.reach * task.step_h * HOUR - FILL_MARGIN
    if model.wants_calibration:
        start -= MEMORY + task.horizon_h * HOUR
    return start, end


def issue_forecast(
    model: Forecaster,
    readings: pd.DataFrame,
    weather: pd.DataFrame | None,
    issued: pd.Timestamp,
    threshold: float,
    labels: Mapping[str, str],
) -> Rows:
    """With the real weather forecasts that were available by `issued`, if there are any."""
    task = model.context.task
    start, end = history_span(model, issued)
    recent = readings["time"].between(end - task.history_h * HOUR, end, "left")
    known = readings["station"].isin(model.context.stations)
    if readings["pm25"][recent & known].isna().all():
        raise UserError(
            f"There is no PM2.5 reading in the {task.history_h} h before {end:%Y-%m-%d %H:%M} UTC "
            "to forecast from. Choose a time that the readings reach."
        )

    span = start, issued + task.horizon_h * HOUR
    windows = windows_over(model, readings, weather, span, [issued])
    if "issued" in windows.weather_modes():
        windows = replace(windows, weather_mode="issued")
    return next(forecast_rows(model, windows, threshold, labels))


def windows_over(
    model: Forecaster,
    readings: pd.DataFrame,
    weather: pd.DataFrame | None,
    span: tuple[pd.Timestamp, pd.Timestamp],
    issues: Iterable[pd.Timestamp],
) -> Windows[np.ndarray]:
    """The model's windows at these issue times, on a panel of just that span."""
    context = model.context
    panel = build_panel(readings, weather, context, span)
    steps = np.array(list(map(panel.step_at, issues)))
    windows = Windows(panel, model.needs, context.task.horizon, steps)
    if weather is None:
        return windows
    real = IssuedWeather(weather, panel, context)
    return replace(windows, outlook=Outlook(context.scaler.weather_std, real))
